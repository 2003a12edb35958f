"""Groups the hunks of two sides that touch one another, and settles the overlaps that are no true conflict."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from editd.core.diff import nesting
from editd.core.diff.comparison import Comparison, Hunk
from editd.core.text import lines


class Region(NamedTuple):
    """Some lines of the base, with no hunk across their ends. `mine` and `theirs` are what each side made of them."""

    my_hunks: list[Hunk]
    mine: Hunk
    theirs: Hunk
    place: int  # The line of the current text at which `theirs.new` starts.

    def united(self) -> list[bytes] | None:
        """If both sides made a change alike: the lines of the side that has all of the other's change."""
        old, mine, theirs = self.mine.old, self.mine.new, self.theirs.new
        if theirs == old:
            return None
        if mine == theirs or _includes(mine, old, theirs):
            return mine
        return theirs if _includes(theirs, old, mine) else None

    def side_by_side(self, base: list[bytes]) -> list[bytes] | None:
        """If the sides overlap only in blank lines, and just one can go above those: the lines with both changes.

        One side may have added a method to the end of a class, and the other a function after that class.
        """
        orders = (_around_blanks(base, self.mine, self.theirs), _around_blanks(base, self.theirs, self.mine))
        possible = [order for order in orders if order is not None]
        return possible[0] if len(possible) == 1 else None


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
        yield Region(my_hunks, Hunk(start, old, mine), Hunk(start, old, other), place)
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


def _around_blanks(base: list[bytes], upper: Hunk, lower: Hunk) -> list[bytes] | None:
    """Both changes in that order, if each can be moved along blank lines until some are left between them."""
    old = upper.old
    end = len(old) - _shared_blanks(old[::-1], upper.new[::-1])
    start = _shared_blanks(old, lower.new)
    if end >= start:
        return None
    upper = Hunk(upper.start, old[:end], upper.new[: end - len(old)])
    lower = Hunk(lower.start + start, old[start:], lower.new[start:])
    return None if nesting.would_stray(base, upper, lower) else upper.new + old[end:start] + lower.new


def _shared_blanks(a: list[bytes], b: list[bytes]) -> int:
    """With how many equal blank lines both begin."""
    return len(list(takewhile(bytes.isspace, a[: lines.shared_ends(a, b)[0]])))
