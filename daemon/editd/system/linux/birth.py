"""When a file came into being. A rename keeps that time, so it tells a new file from one that only has a new name."""

import ctypes
import os
import struct
import time

_CLOCK_REALTIME_COARSE = 5
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80

_statx = getattr(ctypes.CDLL(None), "statx", None)  # Python has no binding.


def now() -> int:
    """Microseconds since 1970, by the clock that stamps files. It runs a few milliseconds behind the precise one."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) // 1000


def of(real: str) -> int | None:
    """Microseconds since 1970, or None if the file is gone or its filesystem does not say."""
    found = ctypes.create_string_buffer(_STATX_SIZE)
    if _statx is None or _statx(_AT_FDCWD, os.fsencode(real), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found):
        return None
    (mask,), (seconds, nanoseconds) = struct.unpack_from("I", found), struct.unpack_from("qI", found, _BTIME_OFFSET)
    return seconds * 10**6 + nanoseconds // 1000 if mask & _STATX_BTIME and seconds else None


def is_since(real: str, moment: int) -> bool:
    """Whether the file was created at or after `moment`. Where that is unknown, its last write stands in."""
    try:
        return (of(real) or os.lstat(real).st_mtime_ns // 1000) >= moment
    except OSError:
        return False
