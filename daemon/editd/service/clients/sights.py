"""What one client has been shown of each file."""

from collections import OrderedDict

MAX_FILES_PER_CLIENT = 100_000


class Sights:
    """The hash that each file had when the client last read or wrote it, or None if it was missing."""

    def __init__(self) -> None:
        self._seen: OrderedDict[str, str | None] = OrderedDict()

    def __contains__(self, real: str) -> bool:
        return real in self._seen

    def __len__(self) -> int:
        return len(self._seen)

    def saw(self, real: str, hash: str | None) -> None:
        self._seen[real] = hash
        self._seen.move_to_end(real)
        if len(self._seen) > MAX_FILES_PER_CLIENT:
            self._seen.popitem(last=False)

    def is_behind(self, real: str, hash: str | None) -> bool:
        return self._seen.get(real, hash) != hash
