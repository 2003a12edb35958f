"""Sets of byte ranges, such as the parts of a file that a client has been shown."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from editd.core.text.splice import Splice

Spans: TypeAlias = tuple[tuple[int, int], ...]  # Each is a start and an end. They ascend, and do not touch.


def united(spans: Iterable[tuple[int, int]]) -> Spans:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)


def covers(spans: Spans, start: int, end: int) -> bool:
    index = bisect_right(spans, start, key=lambda span: span[0])
    return index > 0 and end <= spans[index - 1][1]


def without(spans: Spans, holes: Sequence[tuple[int, int]]) -> Spans:
    """What is left of `spans`. The holes ascend, and do not overlap."""
    left = []
    for start, end in spans:
        index = bisect_right(holes, start, key=lambda hole: hole[1])
        while index < len(holes) and holes[index][0] < end:
            left.append((start, holes[index][0]))
            start, index = holes[index][1], index + 1
        left.append((start, end))
    return tuple(span for span in left if span[0] < span[1])


class Shifts(NamedTuple):
    """How a list of splices moves the offsets of a text. It keeps none of their text."""

    replaced: Spans
    growth: tuple[int, ...]  # Of the text before each splice, and last of the whole text.

    @staticmethod
    def of(splices: Sequence[Splice]) -> "Shifts":
        growth = accumulate((len(new) - (end - start) for start, end, new in splices), initial=0)
        return Shifts(tuple((start, end) for start, end, _ in splices), tuple(growth))

    def moved(self, start: int, end: int) -> tuple[int, int] | None:
        """Where that range is afterwards, or None if a splice has changed it."""
        index = bisect_right(self.replaced, start, key=lambda span: span[1])
        if index < len(self.replaced) and self.replaced[index][0] < end:
            return None
        return start + self.growth[index], end + self.growth[index]

    def kept(self, spans: Spans) -> Spans:
        """Where the parts of `spans` that no splice has changed are afterwards."""
        return tuple(moved for span in without(spans, self.replaced) if (moved := self.moved(*span)))
