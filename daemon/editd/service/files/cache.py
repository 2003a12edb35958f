"""Versions in memory: the latest of each file, and recent older ones. The least recently used go first."""

from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from editd.core.bounded import Bounded
from editd.core.text.version import State, Version
from editd.system import paths
from editd.system.disk import Loaded, Stamp

_OVERHEAD = 1000  # Bytes that Python spends on an entry besides the text.


class CachedFile(NamedTuple):
    """What a path held when it was last loaded."""

    loaded: Loaded | None  # None if the file was found missing.
    by: str  # The author of its last change.

    @property
    def state(self) -> State | None:
        return self.loaded.state if self.loaded else None


class Cache:
    """Holds at most `limit` bytes. The latest version of a file is what an outside change is compared with, so
    `on_drop` is told when one goes. Older versions serve diffs and rebases.
    """

    def __init__(self, limit: int, on_drop: Callable[[str, CachedFile], None]) -> None:
        self._limit = limit
        self._on_drop = on_drop
        self._latest: OrderedDict[str, CachedFile] = OrderedDict()
        # Older versions get a quarter, so that neither edits nor searches can push the other's text out.
        self._older: Bounded[tuple[str, str], Version] = Bounded(limit // 4, weigh=_cost)
        self._latest_bytes = 0

    def __contains__(self, real: object) -> bool:
        return real in self._latest

    @property
    def files(self) -> int:
        return sum(entry.loaded is not None for entry in self._latest.values())

    @property
    def bytes(self) -> int:
        return self._latest_bytes + self._older.weight

    def entry(self, real: str) -> CachedFile | None:
        """Safe in any thread."""
        return self._latest.get(real)

    def use(self, real: str) -> Loaded | None:
        if entry := self._latest.get(real):
            self._latest.move_to_end(real)
        return entry.loaded if entry else None

    def under(self, folder: str) -> list[str]:
        return [real for real in self._latest if paths.is_within(real, folder)]

    def links_to(self, stamp: Stamp) -> list[tuple[str, State]]:
        held = ((real, entry.loaded) for real, entry in self._latest.items() if entry.loaded)
        return [
            (real, loaded.state) for real, loaded in held if loaded.stamp.links > 1 and loaded.stamp[:2] == stamp[:2]
        ]

    def version(self, real: str, hash: str) -> Version | None:
        state = entry.state if (entry := self._latest.get(real)) else None
        if state and state.version.hash == hash:
            return state.version
        return self._older.use((real, hash))

    def put(self, real: str, loaded: Loaded | None, by: str) -> None:
        entry = self._latest.get(real)
        if entry and entry.loaded == loaded and entry.by == by:
            self._latest.move_to_end(real)
            return
        self.retire(real, loaded.state.version if loaded else None)
        self._latest[real] = CachedFile(loaded, by)
        self._latest_bytes += _cost(loaded.state.version if loaded else None)
        self._trim()

    def retire(self, real: str, successor: Version | None = None) -> None:
        """Makes the file's latest version an older one."""
        if entry := self._latest.pop(real, None):
            version = entry.state.version if entry.state else None
            self._latest_bytes -= _cost(version)
            if version and version is not successor:
                self.remember(real, version)

    def remember(self, real: str, version: Version) -> None:
        if self._older.use((real, version.hash)) is None:
            self._older[real, version.hash] = version
        self._trim()

    def clear(self, folder: str) -> int:
        """Drops all versions of what is at or beneath `folder`, and returns the number of files."""
        entries = [self._drop(real) for real in self.under(folder)]
        for key in [key for key in self._older if paths.is_within(key[0], folder)]:
            del self._older[key]
        return sum(entry.loaded is not None for entry in entries)

    def _trim(self) -> None:
        while self.bytes > self._limit:
            self._drop(next(iter(self._latest)))

    def _drop(self, real: str) -> CachedFile:
        entry = self._latest.pop(real)
        self._latest_bytes -= _cost(entry.state.version if entry.state else None)
        self._on_drop(real, entry)
        return entry


def _cost(version: Version | None) -> int:
    return _OVERHEAD + (len(version.data) if version else 0)
