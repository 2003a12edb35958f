"""Keeps the versions of a large change out of memory."""

import os
import tempfile
import weakref

from editd.core.text.version import Version
from editd.system.saving import calls


class Spool:
    """A file without a name, to which versions are appended. It is freed when the last of them is dropped."""

    def __init__(self, folder: str) -> None:
        os.makedirs(folder, 0o700, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, calls.close, self._descriptor)
        self._kept: dict[str, int] = {}  # Each hash's offset.
        self._end = 0

    def keep(self, version: Version) -> "Spooled":
        if version.hash not in self._kept:
            calls.write_all(self._descriptor, version.data, self._end)
            self._kept[version.hash] = self._end
            self._end += version.size
        return Spooled(version, self, self._kept[version.hash])

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, offset)


class Spooled(Version):
    """A version whose bytes are not in memory. Each use of `data` reads them anew."""

    __slots__ = ("_offset", "_spool")

    def __init__(self, version: Version, spool: Spool, offset: int) -> None:
        self.hash, self.size, self.facts = version.hash, version.size, version.facts
        self._spool, self._offset = spool, offset

    def __getattr__(self, name: str) -> bytes:
        """Python calls this for `data`, because that slot is left empty."""
        if name != "data":
            raise AttributeError(name)
        return self._spool.read(self._offset, self.size)
