"""Loads files. It is safe in any thread."""

import errno
import os
import stat
import time
from collections.abc import Hashable
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import editorconfig

from editd.core.edit.draft import too_large
from editd.core.text import text
from editd.core.text.version import State, Version
from editd.protocol.errors import Refusal
from editd.system import paths
from editd.system.linux.files import NAME_ONLY, path_of

# FAT has the coarsest timestamps, 2 s. Until a file's are older than that, it can change again without moving them.
SETTLED_NS = 2_050_000_000

_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_STEP = 1 << 18
_LEASE_WAITS = 500
_KINDS = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a FIFO", stat.S_IFSOCK: "a socket", stat.S_IFLNK: "a symlink loop"}


class Stamp(NamedTuple):
    """The parts of `lstat` by which a change to a file shows."""

    device: int
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int
    links: int
    mode: int


class Loaded(NamedTuple):
    """A file's bytes and mode, with the stamp that it had when they were read."""

    state: State
    stamp: Stamp
    is_settled: bool = False  # Whether any later change must show in the stamp.


def stamp_of(found: os.stat_result) -> Stamp:
    values = found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_nlink
    return tuple.__new__(Stamp, (*values, found.st_mode))  # Half the time of Stamp(), twice on every request.


def look(real: str) -> Stamp | None:
    """The stamp of whatever has that name, without following a symlink."""
    try:
        return stamp_of(os.lstat(real))
    except FileNotFoundError:
        return None


def still_has(real: str, stamp: Stamp) -> bool:
    try:
        return stamp_of(os.lstat(real)) == stamp
    except OSError:
        return False


def identity(real: str) -> Hashable:
    """What changes take turns by: the path, or for hard links the file that they share."""
    try:
        found = os.lstat(real)
    except OSError:
        return real
    return (found.st_dev, found.st_ino) if found.st_nlink > 1 else real


def load(real: str, stamp: Stamp, limit: int, known: Version | None = None, *, may_wait: bool = True) -> Loaded | None:
    """Reads the file or symlink that `look` found. It returns `known` as the version if the bytes are the same.

    It raises BlockingIOError if another program holds a lease on the file: at once, or with `may_wait` after 0.5 s.
    """
    if stat.S_ISLNK(stamp.mode):
        return Loaded(State(Version(os.readlink(os.fsencode(real))), stamp.mode), stamp)
    require_file(real, stamp, limit)
    now = time.time_ns()
    try:
        descriptor = open_waiting(real) if may_wait else os.open(real, _READING)
    except FileNotFoundError:
        return None
    try:
        if known and len(known.data) == stamp.size and holds(descriptor, known.data, only=True):
            version = known  # Nothing new was read, so nothing can have come from outside the workspace.
        elif _is_still_there(descriptor, real):
            stamp = stamp_of(os.fstat(descriptor))
            require_file(real, stamp, limit)
            version = Version(read_all(descriptor, stamp.size, limit))
        else:
            return None
    finally:
        os.close(descriptor)
    if len(version.data) > limit:
        raise too_large(f"{os.path.basename(real)} has", len(version.data), limit)
    return Loaded(State(version, stamp.mode), stamp, now - stamp.ctime_ns > SETTLED_NS)


def confirms(real: str, loaded: Loaded) -> bool:
    """For a file that still has the stamp of `loaded`: whether `load` would give just that again."""
    stamp = loaded.stamp
    if not stat.S_ISREG(stamp.mode) or loaded.is_settled != (time.time_ns() - stamp.ctime_ns > SETTLED_NS):
        return False
    try:
        descriptor = os.open(real, _READING)
    except FileNotFoundError:
        return False
    try:
        return loaded.state.mode == stamp.mode and holds(descriptor, loaded.state.version.data, only=True)
    finally:
        os.close(descriptor)


def holds(descriptor: int, data: bytes, *, only: bool = False) -> bool:
    """Whether the file starts with `data`, or has `only` that. Comparing in steps spares a large file's copy."""
    if len(data) < _STEP:
        return os.pread(descriptor, len(data) + only, 0) == data
    for at in range(0, len(data) + only, _STEP):
        found = os.pread(descriptor, min(_STEP, len(data) + only - at), at)
        if len(found) != min(_STEP, len(data) - at) or not data.startswith(found, at):
            return False
    return True


def read_all(descriptor: int, size: int, limit: int) -> bytes:
    """Reads to the end, or to just past `limit`. `size` is what is expected."""
    data = os.pread(descriptor, size + 1, 0)
    if len(data) == size:
        return data
    grown = bytearray(data)
    while len(grown) <= limit and (more := os.pread(descriptor, 1 << 16, len(grown))):
        grown += more
    return bytes(grown)


def require_file(real: str, stamp: Stamp, limit: int) -> None:
    if not stat.S_ISREG(stamp.mode):
        kind = _KINDS.get(stat.S_IFMT(stamp.mode), "a device")
        advice = "List it with glob." if stat.S_ISDIR(stamp.mode) else "Name a regular file."
        raise Refusal("not_a_file", f"{os.path.basename(real)} is {kind}, not a file. {advice}")
    if stamp.size > limit:
        raise too_large(f"{os.path.basename(real)} has", stamp.size, limit)


def pin(real: str) -> int | None:
    """A descriptor that only keeps the file's blocks in use, if one can be had."""
    try:
        return os.open(real, NAME_ONLY | os.O_NOFOLLOW)
    except OSError:
        return None


def is_writable(real: str, mode: int) -> bool:
    """A file with no write bit is read-only even for root, who could write it."""
    return stat.S_ISLNK(mode) or bool(mode & 0o222 and os.access(real, os.W_OK))


def configured_charset(real: str) -> str | None:
    """What .editorconfig says."""
    above = accumulate(real.split("/")[:-1], lambda folder, name: f"{folder}/{name}")
    files = [file for folder in above if os.access(file := f"{folder}/.editorconfig", os.F_OK)]
    if not files or not all(map(os.path.isfile, files)):  # Opening a FIFO would hang.
        return None
    for file in files:  # The library's own open would sleep until another program's lease ends.
        paths.read_small(file, 0)
    try:
        charset: str | None = editorconfig.get_properties(real).get("charset")
    except (editorconfig.EditorConfigError, ValueError, OSError, RecursionError):
        return None
    return charset


def refusal_for(error: OSError, name: str) -> Refusal:
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ETXTBSY):
        return Refusal("permission", f"{name}: {error.strerror}. Check its permissions, and its folder's.", path=name)
    if error.errno in (errno.ENOTDIR, errno.EISDIR, errno.ELOOP):
        return Refusal("not_a_file", f"{name}: {error.strerror}. A part of that path is not a folder.", path=name)
    if error.errno == errno.EAGAIN:
        return Refusal("io", f"{name}: another program holds a lease on a file. Try again in a moment.", path=name)
    if error.errno == errno.ENAMETOOLONG:
        return Refusal("invalid_params", f"{name[:100]}…: the name is too long. Use at most 255 bytes.")
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    advice = "Free some space, and try again." if is_full else "Try again."
    return Refusal("io", f"{name}: {error.strerror or error}. Nothing was changed. {advice}", path=name)


def swapped(real: str) -> Refusal:
    name = os.path.basename(real)
    return Refusal("outside_root", f"A folder above {name} was moved or replaced by a symlink just now. Try again.")


def open_waiting(real: str) -> int:
    """Opens a file for reading, and waits briefly for a lease to end. A blocking open could hang on a FIFO."""
    for _ in range(_LEASE_WAITS):
        try:
            return os.open(real, _READING)
        except BlockingIOError:
            time.sleep(0.001)
    return os.open(real, _READING)


def _is_still_there(descriptor: int, real: str) -> bool:
    """Confinement was checked on `real`. This proves that no folder has become a symlink since."""
    folder = real.rpartition("/")[0]
    if path_of(descriptor).rpartition("/")[0] == folder:
        return True
    if paths.real(folder) != folder:
        raise swapped(real)
    return False


def is_binary(real: str) -> bool:
    """Tells by its first bytes, without loading the rest."""
    descriptor = open_waiting(real)
    try:
        return text.is_binary(os.pread(descriptor, text.SNIFFED, 0), None, partial(configured_charset, real))
    finally:
        os.close(descriptor)
