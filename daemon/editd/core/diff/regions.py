"""Groups the hunks of two sides that touch one another, and settles the overlaps that are no true conflict."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from editd.core.diff import nesting
from editd.core.diff.comparison import Comparison, LineChange
from editd.core.text import lines
from editd.core.text.line_index import Lines


class Region(NamedTuple):
    """Some lines of the base, with no hunk across their ends. `mine` and `theirs` are what each side made of them."""

    my_hunks: list[LineChange]
    their_hunks: list[LineChange]
    mine: LineChange
    theirs: LineChange
    place: int  # The line of the current text at which `theirs.new` starts.

    def united(self) -> list[bytes] | None:
        """If both sides made a change alike: the lines of the side that has all of the other's change."""
        old, mine, theirs = self.mine.old, self.mine.new, self.theirs.new
        if not self.their_hunks:
            return None
        if mine == theirs or _includes(mine, old, theirs):
            return mine
        return theirs if _includes(theirs, old, mine) else None

    def side_by_side(self, base: Lines) -> list[bytes] | None:
        """If the sides overlap only in blank lines, and just one can go above those: the lines with both changes.

        One side may have added a method to the end of a class, and the other a function after that class.
        """
        if not self.their_hunks:
            return None
        mine, theirs = _narrowed(self.mine, self.my_hunks), _narrowed(self.theirs, self.their_hunks)
        orders = (self._around_blanks(base, mine, theirs), self._around_blanks(base, theirs, mine))
        possible = [order for order in orders if order is not None]
        return possible[0] if len(possible) == 1 else None

    def _around_blanks(self, base: Lines, upper: LineChange, lower: LineChange) -> list[bytes] | None:
        """Both changes in that order, if each can be moved along blank lines until some are left between them."""
        tail, head = _shared_blanks(upper.old[::-1], upper.new[::-1]), _shared_blanks(lower.old, lower.new)
        upper = LineChange(upper.start, upper.old[: len(upper.old) - tail], upper.new[: len(upper.new) - tail])
        lower = LineChange(lower.start + head, lower.old[head:], lower.new[head:])
        between = base[upper.end : lower.start]
        if not between or not all(map(bytes.isspace, between)) or nesting.would_stray(base, upper, lower):
            return None
        return base[self.mine.start : upper.start] + upper.new + between + lower.new + base[lower.end : self.mine.end]


def regions(ours: Comparison, theirs: Comparison) -> Iterator[Region]:
    """In order, each region in which `ours` changes something."""
    index = 0
    while index < len(ours.hunks):
        end = ours.hunks[index].start
        start = min([end, *(hunk.start for hunk in theirs.touching(end, end))])
        while (reach := max(hunk.end for side in (ours, theirs) for hunk in side.touching(end, end))) > end:
            end = reach
        old, my_hunks = ours.base[start:end], ours.touching(start, end)
        (_, mine), (place, other) = ours.made_of(start, end), theirs.made_of(start, end)
        yield Region(
            my_hunks, theirs.touching(start, end), LineChange(start, old, mine), LineChange(start, old, other), place
        )
        index += len(my_hunks)


def _includes(larger: list[bytes], old: list[bytes], smaller: list[bytes]) -> bool:
    """Whether `smaller` changes only the start or the end of `old`, and `larger` starts or ends with that change."""
    if len(smaller) < len(old):
        return False  # The lines that it removes could be among those that `larger` edits.
    if not set(old).difference(smaller).isdisjoint(larger):
        return False
    changed_start = smaller[: len(smaller) - lines.shared_ends(old[::-1], smaller[::-1])[0]]
    if larger[: len(changed_start)] == changed_start:
        return True
    changed_end = smaller[lines.shared_ends(old, smaller)[0] :]
    above = larger[: max(len(larger) - len(changed_end), 0)]
    return above + changed_end == larger and nesting.last_header(above, nesting.first_depth(changed_end)) is None


def _narrowed(whole: LineChange, hunks: list[LineChange]) -> LineChange:
    """What one side made of a region, from its first hunk to its last."""
    head, tail = hunks[0].start - whole.start, whole.end - hunks[-1].end
    return LineChange(hunks[0].start, whole.old[head : len(whole.old) - tail], whole.new[head : len(whole.new) - tail])


def _shared_blanks(a: list[bytes], b: list[bytes]) -> int:
    """With how many equal blank lines both begin."""
    return len(list(takewhile(bytes.isspace, a[: lines.shared_ends(a, b)[0]])))
