"""When a file came into being, and the kernel's clocks.

A rename keeps a file's time of birth, so that tells a new file from one that only has a new name.
"""

import ctypes
import os
import struct
import time
from pathlib import Path

_CLOCK_REALTIME_COARSE = 5
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_BTIME_OFFSET = 80
_Statx = ctypes.c_char * 256

_statx = getattr(ctypes.CDLL(None), "statx", None)  # Python has no binding.


def now() -> int:
    """Microseconds since 1970, by the clock that stamps files. It runs a few milliseconds behind the precise one."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) // 1000


def since_boot() -> int:
    """Microseconds, by a clock that cannot be set, and that runs on while the machine sleeps."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1000


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def of(real: str) -> int | None:
    """Microseconds since 1970, or None if the file is gone or its filesystem does not say."""
    found = _Statx()
    if _statx is None or _statx(_AT_FDCWD, os.fsencode(real), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found):
        return None
    (mask,), (seconds, nanoseconds) = struct.unpack_from("I", found), struct.unpack_from("qI", found, _BTIME_OFFSET)
    return seconds * 10**6 + nanoseconds // 1000 if mask & _STATX_BTIME and seconds else None


def is_since(real: str, moment: int) -> bool:
    """Whether the file was created at or after `moment`. Where that is unknown, its last write stands in.

    One that seems to come from the future was made before the clock was set back, which leaves its age in doubt.
    """
    try:
        return moment <= (of(real) or os.lstat(real).st_mtime_ns // 1000) <= time.time_ns() // 1000
    except OSError:
        return False


def identity(real: str) -> str:
    """What a rename keeps, and nothing else has. It is empty if the file is gone or its filesystem does not say."""
    try:
        return f"{os.lstat(real).st_ino} {born}" if (born := of(real)) else ""
    except OSError:
        return ""
