"""Splices: the one form that every change to a text takes."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

_STEP = 1 << 18


class Splice(NamedTuple):
    """Replaces bytes `start` to `end` with `new`. In a list, splices ascend and do not overlap."""

    start: int
    end: int
    new: bytes


def apply(body: bytes, splices: Sequence[Splice]) -> bytes:
    """A large result is written in steps, so that neither the GIL is held for long nor the text copied twice."""
    view = memoryview(body)
    if len(splices) == 1 and len(body) + len(splices[0].new) <= _STEP:
        return b"".join((view[: splices[0].start], splices[0].new, view[splices[0].end :]))
    result, at = BytesIO(bytes(len(body) + growth(splices))), 0
    for start, end, new in (*splices, Splice(len(body), len(body), b"")):
        for step in range(at, start, _STEP):
            result.write(view[step : min(step + _STEP, start)])
        result.write(new)
        at = end
    result.truncate()
    return result.getvalue()


def growth(splices: Sequence[Splice]) -> int:
    return sum(len(new) - (end - start) for start, end, new in splices)
