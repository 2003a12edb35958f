"""Bounds the number of values in JSON text before it is parsed.

A limit on bytes is not enough: `[],` is 3 bytes of text, and about 30 times that in memory once parsed.
"""

from editd.protocol.errors import Refusal

_VALUES_PER_OPERATION = 400


def require_few(text: bytes, operations: int) -> None:
    most = _VALUES_PER_OPERATION * operations
    if len(text) > 2 * most and _punctuation(text) > most and _count(text, most) > most:
        raise Refusal("too_large", f"The request has more than {most} values. Split it.")


def _count(text: bytes, most: int) -> int:
    """About how many values there are, by the punctuation outside strings."""
    pieces = text.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * most)
    return len(pieces) if len(pieces) > 4 * most else _punctuation(b"".join(pieces[::2]))


def _punctuation(text: bytes) -> int:
    step = 1 << 16  # Other threads get their turn in between.
    return sum(text.count(mark, at, at + step) for at in range(0, len(text), step) for mark in b",[{")
