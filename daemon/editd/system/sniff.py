"""Tells a binary file by its first bytes, without loading the rest."""

import os
from functools import partial

from editd.core.text import text
from editd.system import disk


def is_binary(real: str) -> bool:
    descriptor = disk.open_waiting(real)
    try:
        return text.is_binary(os.pread(descriptor, text.SNIFFED, 0), None, partial(disk.configured_charset, real))
    finally:
        os.close(descriptor)
