"""Tells a binary file by its first bytes, without loading the rest."""

import os

from editd.core.text import text


def is_binary(real: str) -> bool:
    descriptor = os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        return text.is_binary(os.pread(descriptor, text.SNIFFED, 0))
    finally:
        os.close(descriptor)
