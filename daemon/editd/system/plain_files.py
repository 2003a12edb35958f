"""Reads a file quickly, for a filter. Never show or cache the bytes: only `disk.load` checks where they came from."""

import os
import stat

from editd.core.find import clues
from editd.core.text.text import SNIFFED

_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_SMALL = 256 << 10


def read(real: str, limit: int) -> tuple[bytes, os.stat_result] | None:
    """For a file that is listed as regular. None if clues do not apply to it, or if anything at all is amiss."""
    try:
        descriptor = os.open(real, _READING)
        try:
            found = os.fstat(descriptor)
            size = found.st_size
            if not stat.S_ISREG(found.st_mode) or size > limit:
                return None
            if size > _SMALL and b"\0" in os.pread(descriptor, SNIFFED, 0):
                return None
            data = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return (data, found) if len(data) == size and clues.apply_to(data) else None
