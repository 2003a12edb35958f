"""Changes a file in place, for when it must stay the same file: hard links, a mount point, an open log.

The journal holds the old bytes meanwhile. What another program appends is moved along behind the new text.
"""

import contextlib
import enum
import errno
import fcntl
import os
import time

from editd.core.diff.diff import common_ends
from editd.system import disk
from editd.system.linux import leases
from editd.system.saving import calls, metadata
from editd.system.saving.folders import Folders
from editd.system.saving.step import Interference, Step

_QUIET_S = 0.02
_SECTOR = 512


class _Progress(enum.Enum):
    UNTOUCHED = enum.auto()
    TORN = enum.auto()
    WRITTEN = enum.auto()


class Rewrite:
    """One file that is changed in place. It has the same stages as `Swap`."""

    def __init__(self, step: Step, folders: Folders) -> None:
        assert step.before and step.after
        self.real, self._folders = step.real, folders
        self.parent, self._name = os.path.split(step.real)
        self.unsynced: int | None = None  # The file, from `switch` until `synced`.
        self._written: os.stat_result | None = None
        self._before, self._after = step.before, step.after
        self._file = -1
        self._mode = step.before.mode
        self._progress = _Progress.UNTOUCHED

    @property
    def is_started(self) -> bool:
        return self._progress is not _Progress.UNTOUCHED

    def prepare(self) -> None:
        try:
            self._open()
        except OSError as error:
            raise Interference if error.errno in (errno.ELOOP, errno.EAGAIN) else error from None

    def synced(self) -> None:
        self.unsynced = None

    def switch(self) -> None:
        if self._file < 0:
            self.prepare()
        old, new = self._before.version.data, self._after.version.data
        self._written = os.fstat(self._file)
        self._mode = self._written.st_mode
        if not leases.take(self._file, leases.WRITE) and len(new) < len(old):
            self._require_quiet()
        if not disk.holds(self._file, old):
            raise Interference
        self._progress = _Progress.TORN
        _replace(self._file, old, new)
        self._progress = _Progress.WRITTEN
        leases.end(self._file)  # After a failure it lasts, so that nobody opens a torn file.
        if self._before.mode != self._after.mode:
            metadata.set_mode(self._file, self._after.mode)
        else:
            self._keep_mode()
        self.unsynced = self._file

    def verify(self) -> None:
        if not self._has_its_name():
            raise Interference

    def take_back(self) -> None:
        old, new = self._before.version.data, self._after.version.data
        if self._file < 0:
            if not self._has_its_name():
                return
            self._open()
        if self._progress is _Progress.WRITTEN:
            leases.take(self._file, leases.WRITE)
        if self._progress is _Progress.TORN:
            restore(self._file, old)
        elif disk.holds(self._file, new):  # If not, another program has written its own text, which is kept.
            self._progress = _Progress.TORN
            _replace(self._file, new, old)
            os.fsync(self._file)
        self._keep_mode()
        self._progress = _Progress.UNTOUCHED

    def finish(self) -> None:
        """Nothing is left to remove."""

    def release(self) -> None:
        if self._file >= 0:
            calls.close(self._file)
        self._file, self.unsynced = -1, None

    pause = release

    def _open(self) -> None:
        flags = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK
        self._file = os.open(self._name, flags, dir_fd=self._folders.open(self.parent))

    def _has_its_name(self) -> bool:
        assert self._written is not None
        try:
            found = os.stat(self._name, dir_fd=self._folders.open(self.parent), follow_symlinks=False)
        except FileNotFoundError:
            return False
        return os.path.samestat(found, self._written)

    def _keep_mode(self) -> None:
        with contextlib.suppress(PermissionError):  # A write clears the set-id bits, which only the owner can set.
            metadata.set_mode(self._file, self._mode)

    def _require_quiet(self) -> None:
        """Shortening a file would cut off a line that is appended in the same instant, so a busy log is refused."""
        size = os.fstat(self._file).st_size
        time.sleep(_QUIET_S)
        if os.fstat(self._file).st_size != size:
            raise Interference


def restore(file: int, old: bytes) -> None:
    """Puts `old` back, writing only what differs: on a full disk that is the part which could be written."""
    found = os.pread(file, len(old), 0)
    calls.write_all(file, memoryview(old)[len(found) :], len(found))  # It grows first, as `is_torn` expects.
    prefix, suffix = common_ends(old[: len(found)], found)
    calls.write_all(file, memoryview(old)[prefix : len(found) - suffix], prefix)
    os.ftruncate(file, len(old))
    os.fsync(file)


def is_torn(found: bytes, old: bytes, new: bytes) -> bool:
    """Whether `found` is what a crash in `_replace` or `restore` can leave, rather than someone's later change."""
    short, long = sorted((old, new), key=len)
    grown = short + long[len(short) :]
    if len(found) not in (len(short), len(long)):
        return len(found) > len(short) and grown.startswith(found)
    blocks = (slice(at, min(at + _SECTOR, len(found))) for at in range(0, len(found), _SECTOR))
    return all(_is_spliced(found[block], grown[block], long[block]) for block in blocks)


def _is_spliced(found: bytes, one: bytes, other: bytes) -> bool:
    """Whether it starts as one of the two, and ends as either."""
    if found in (one, other):
        return True
    return any(end.endswith(found[common_ends(found, start)[0] :]) for start, end in ((one, other), (other, one)))


def _replace(file: int, old: bytes, new: bytes) -> None:
    """Replaces `old`, with which the file starts, and keeps whatever follows it."""
    prefix, suffix = common_ends(old, new)
    if len(new) > len(old):
        # Growing by an append claims the room first: a full disk stops here, and other appends land behind it.
        theirs = os.pread(file, _append(file, new[len(old) :]) - len(new), len(old))
        calls.write_all(file, new[prefix:] + theirs if theirs else memoryview(new)[prefix : len(old)], prefix)
    elif len(new) == len(old):
        calls.write_all(file, memoryview(new)[prefix : len(new) - suffix], prefix)
    else:
        calls.write_all(file, memoryview(new)[prefix:], prefix)
        moved = 0
        while theirs := os.pread(file, 1 << 20, len(old) + moved):
            calls.write_all(file, theirs, len(new) + moved)
            moved += len(theirs)
        os.ftruncate(file, len(new) + moved)


def _append(file: int, data: bytes) -> int:
    """Returns the offset after `data`."""
    flags = fcntl.fcntl(file, fcntl.F_GETFL)
    fcntl.fcntl(file, fcntl.F_SETFL, flags | os.O_APPEND)
    try:
        left = memoryview(data)
        while left:
            left = left[os.write(file, left) :]
        return os.lseek(file, 0, os.SEEK_CUR)
    finally:
        calls.twice(lambda: fcntl.fcntl(file, fcntl.F_SETFL, flags))
