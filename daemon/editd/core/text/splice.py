"""Splices: the one form that every change to a text takes."""

from collections.abc import Sequence
from typing import NamedTuple

_LARGE = 1 << 18


class Splice(NamedTuple):
    """Replaces bytes `start` to `end` with `new`. In a list, splices ascend and do not overlap."""

    start: int
    end: int
    new: bytes


def apply(body: bytes, splices: Sequence[Splice]) -> bytes:
    pieces: list[bytes] = []
    at = 0
    for start, end, new in (*splices, Splice(len(body), len(body), b"")):
        while start - at > _LARGE:  # Joining releases the GIL, but slicing does not.
            pieces.append(body[at : at + _LARGE])
            at += _LARGE
        pieces += (body[at:start], new)
        at = end
    return b"".join(pieces)


def growth(splices: Sequence[Splice]) -> int:
    return sum(len(new) - (end - start) for start, end, new in splices)
