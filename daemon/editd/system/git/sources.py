"""Tells whether any of the files that an answer came from has changed, come or gone."""

import os
import stat
import time
from collections.abc import Hashable

from editd.protocol import worktrees
from editd.protocol.worktrees import Worktree
from editd.system import disk

_COMPARED_BYTES = 1 << 16


class Sources:
    """Add each file before it is read.

    A file can change again within one tick of its timestamps. While that may be so, its last bytes are compared too:
    all of a small file, and the checksum of an index.
    """

    def __init__(self) -> None:
        self._stamps: dict[str, Hashable] = {}
        self._recent: dict[str, tuple[bytes, int]] = {}  # The last bytes, and when the timestamps will have settled.

    def add(self, file: str) -> str:
        if file not in self._stamps:
            stamp = self._stamps[file] = _stamp(file)
            if isinstance(stamp, disk.Stamp) and time.time_ns() < (settled := stamp.ctime_ns + disk.SETTLED_NS):
                self._recent[file] = _last_bytes(file), settled
        return file

    def worktree(self, folder: str, *, looks_above: bool = True) -> Worktree | None:
        """`worktrees.around`, or else `worktrees.at`, with the files that it reads added."""
        while True:
            for path in worktrees.evidence(folder):
                self.add(path)
            if (found := worktrees.at(folder)) or folder == "/" or not looks_above:
                return found
            folder = os.path.dirname(folder)

    def have_changed(self) -> bool:
        now = time.time_ns()
        if any(_stamp(file) != stamp for file, stamp in self._stamps.items()):
            return True
        if any(_last_bytes(file) != last for file, (last, _) in self._recent.items()):
            return True
        self._recent = {file: entry for file, entry in self._recent.items() if now < entry[1]}
        return False


def written_at(path: str) -> int:
    """In microseconds, or 0 if there is no such file."""
    return stamp.mtime_ns // 1000 if isinstance(stamp := _stamp(path), disk.Stamp) else 0


def _stamp(path: str) -> Hashable:
    """Of anything but a file, only which one it is."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return disk.stamp_of(found) if stat.S_ISREG(found.st_mode) else found.st_ino


def _last_bytes(file: str) -> bytes:
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as opened:
            opened.seek(max(os.fstat(opened.fileno()).st_size - _COMPARED_BYTES, 0))
            return opened.read(_COMPARED_BYTES)
    except OSError:
        return b""
