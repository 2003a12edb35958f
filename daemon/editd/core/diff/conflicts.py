"""The rules that a hunk must pass to be carried over what the other side did.

When in doubt a hunk is refused: a refusal costs one retry, and a change in the wrong place costs much more.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from rapidfuzz import fuzz

from editd.core.diff import nesting
from editd.core.diff.comparison import Comparison, LineChange
from editd.core.diff.doubling import Additions
from editd.core.text import lines
from editd.core.text.line_index import lines_of, offsets_of

_RESEMBLANCE = 70  # In percent. From there on, a new line is taken for an edit of the old line that it replaces.
_COMPARED_BYTES = 400
_MAX_BLANK_LINES = 10  # Between two hunks that count as neighbours.

CHANGED = "the text at line {} has changed, or it is unclear where it went"
SURROUNDINGS = "the text around line {} has changed"
STRAYS = "the block around line {} has changed, so lines would end up in another block"
DOUBLED = "the text to be added at line {} has been added already"
ALIKE = "the same change has been made at line {} already"
HALF_MOVED = "the text at line {} was moved, and the other end of that move is in conflict"


class Conflict(Exception):
    """The reason why a change cannot be carried, as a clause. `line` is its place in the base, from 1, if known."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line

    @staticmethod
    def at(start: int, reason: str) -> "Conflict":
        """`start` counts from 0, and `reason` is one of this module's."""
        return Conflict(reason.format(start + 1), start + 1)


class Theirs(Comparison):
    """What the other side did to the base. Each `check` method raises Conflict if a hunk of ours does not fit that."""

    def __init__(self, base: bytes, current: bytes) -> None:
        super().__init__(lines_of(base), lines_of(current))
        growth = (sum(map(len, hunk.new)) - sum(map(len, hunk.old)) for hunk in self.hunks)
        self._growth = list(accumulate(growth, initial=0))
        self._additions = Additions(self)
        self._swapped = {line for _, body in nesting.swapped_bodies(self, nesting.moved_lines(self)) for line in body}

    @cached_property
    def offsets(self) -> Sequence[int]:
        """Of each line in the current text."""
        return offsets_of(self.version)

    def growth_above(self, line: int) -> int:
        """By how many bytes a kept line of the base has moved."""
        return self._growth[bisect_right(self._ends, line)]

    def check_lines(self, start: int, end: int) -> None:
        """Those lines of the base must be kept, and together."""
        if self.inside(start, end):
            raise Conflict.at(start, CHANGED)
        self.check_header(start, end)

    def check_header(self, start: int, end: int) -> None:
        """Those lines of the base must not be mistaken for equal lines of another block."""
        if (start if start < end else start - 1) in self._swapped:
            raise Conflict.at(start, STRAYS)

    def check_not_doubled(self, mine: LineChange) -> None:
        if self._additions.has(mine, self._neighbours(mine)):
            raise Conflict.at(mine.start, DOUBLED)

    def check_nesting(self, mine: LineChange) -> None:
        if any(nesting.would_stray(self.base, *_in_order(mine, hunk)) for hunk in self._neighbours(mine)):
            raise Conflict.at(mine.start, STRAYS)

    def check_edges(self, mine: LineChange) -> None:
        """Lines that `mine` inserts must have a certain place. An edit needs no such check: its anchor is the place."""
        if not all(_may_touch(mine, hunk) for hunk in self.touching(mine.start, mine.end)):
            raise Conflict.at(mine.start, SURROUNDINGS)

    def _neighbours(self, mine: LineChange) -> list[LineChange]:
        """Their hunks that touch `mine`, or that only blank lines part from it."""
        start, end = mine.start, mine.end
        while start > max(mine.start - _MAX_BLANK_LINES, 0) and self.base[start - 1].isspace():
            start -= 1
        while end < min(mine.end + _MAX_BLANK_LINES, len(self.base)) and self.base[end].isspace():
            end += 1
        return self.touching(start, end)


def _in_order(mine: LineChange, theirs: LineChange) -> tuple[LineChange, LineChange]:
    return (mine, theirs) if (mine.start, mine.end) <= (theirs.start, theirs.end) else (theirs, mine)


def _may_touch(mine: LineChange, theirs: LineChange) -> bool:
    """Whether it is certain where the lines of `mine` belong, although `theirs` changes the line beside it."""
    upper, lower = _in_order(mine, theirs)
    if upper.new and lower.new and not upper.new[-1].endswith(b"\n"):
        return False
    my_edge, their_edge = (-1, 0) if mine is upper else (0, -1)
    if not mine.grows or _resembles(mine, my_edge):
        return True
    if _only_inserts(theirs):
        return not _only_inserts(mine)  # Two insertions at one place have no order.
    # The inserted lines need their neighbour, if only in an edited form.
    return _resembles(theirs, their_edge) or (len(theirs.old) == 1 and _keeps_depth(theirs, their_edge))


def _only_inserts(hunk: LineChange) -> bool:
    return sum(lines.shared_ends(hunk.old, hunk.new)) == len(hunk.old)


def _keeps_depth(hunk: LineChange, edge: int) -> bool:
    """Whether the hunk's first lines (0) or last lines (-1) are indented alike before and after it."""
    return bool(hunk.old and hunk.new) and nesting.depth(hunk.old[edge]) == nesting.depth(hunk.new[edge])


def _resembles(hunk: LineChange, edge: int) -> bool:
    """Whether the line at that edge of the hunk was edited at most."""
    if not _keeps_depth(hunk, edge):
        return False
    return fuzz.ratio(*(side[edge][:_COMPARED_BYTES].strip() for side in (hunk.old, hunk.new))) >= _RESEMBLANCE
