"""Reads a file quickly, for a filter. Never show or cache the bytes: only `disk.load` checks where they came from."""

import os
import stat
from typing import NamedTuple

from editd.core.text.text import SNIFFED

_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_SMALL = 256 << 10


class Plain(NamedTuple):
    """A file's bytes, and what `fstat` said of it. Of a large file that has a NUL near its start, only that start."""

    data: bytes
    found: os.stat_result


def read(real: str, limit: int) -> Plain | None:
    """For a file that is listed as regular. None if anything at all is amiss."""
    try:
        descriptor = os.open(real, _READING)
        try:
            found = os.fstat(descriptor)
            size = found.st_size
            if not stat.S_ISREG(found.st_mode) or size > limit:
                return None
            if size > _SMALL and b"\0" in (start := os.pread(descriptor, SNIFFED, 0)):
                return Plain(start, found)
            data = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return Plain(data, found) if len(data) == size else None
