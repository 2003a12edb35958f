"""What one client has been shown of each file."""

import contextlib
from collections import OrderedDict
from collections.abc import ItemsView, Iterator

from editd.core.edit.sight import Sight

MAX_FILES_PER_CLIENT = 100_000

_NOTHING = Sight()


class Sights:
    """A `Sight` for each real path. Past the bound, the file that the client has not touched for longest goes.

    Files that were only listed, as by a wide grep, go before those that were read.
    """

    def __init__(self) -> None:
        self._read: OrderedDict[str, Sight] = OrderedDict()
        self._listed: OrderedDict[str, Sight] = OrderedDict()
        self._recordings: dict[int, dict[str, Sight]] = {}

    def __contains__(self, real: str) -> bool:
        return real in self._read or real in self._listed

    def __len__(self) -> int:
        return len(self._read) + len(self._listed)

    def __getitem__(self, real: str) -> Sight:
        return self._read.get(real) or self._listed.get(real, _NOTHING)

    def __setitem__(self, real: str, sight: Sight) -> None:
        for earlier in self._recordings.values():
            earlier.setdefault(real, self[real])
        self._read.pop(real, None)
        self._listed.pop(real, None)
        sights = self._listed if sight.known is None else self._read
        sights[real] = sight
        if len(sights) > MAX_FILES_PER_CLIENT:
            sights.popitem(last=False)

    def items(self) -> ItemsView[str, Sight]:
        """The files that the client has read or changed."""
        return self._read.items()

    @contextlib.contextmanager
    def recording(self) -> Iterator[dict[str, Sight]]:
        """Collects the earlier sight of each file that changes meanwhile, for a reply that may yet be cut."""
        earlier: dict[str, Sight] = {}
        self._recordings[id(earlier)] = earlier
        try:
            yield earlier
        finally:
            del self._recordings[id(earlier)]

    def saw(self, real: str, hash: str | None) -> None:
        """The client has all of that version, or with None has found the file missing."""
        self[real] = self[real].after_whole(hash)

    def listed(self, real: str, hash: str, *, gives_hash: bool = False) -> None:
        """The client has line numbers of that version. With `gives_hash`, the same reply has its `file_hash`."""
        self[real] = self[real].after_listing(hash, gives_hash=gives_hash)
