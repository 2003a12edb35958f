"""What one side did to a base text, as hunks of whole lines."""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import NamedTuple

from editd.core.diff import alignment, diff
from editd.core.text.line_index import Lines


class LineChange(NamedTuple):
    """From line `start` of the base, counted from 0, the lines `old` became `new`."""

    start: int
    old: list[bytes]
    new: list[bytes]

    @property
    def end(self) -> int:
        return self.start + len(self.old)

    @property
    def grows(self) -> bool:
        return len(self.new) > len(self.old)


class Comparison:
    """The hunks between a base and another version, in order and with at least one kept line between any two.

    A hunk covers every line whose fate is in doubt. A function that was added between two blank lines could be said to
    start at either, so its hunk has the blank line on both its `old` and its `new` side.

    If the versions are too different to tell which lines are kept, the whole text is one hunk. With `may_guess`, one
    likely diff is used instead.
    """

    def __init__(self, base: Lines, version: Lines, *, may_guess: bool = False) -> None:
        self.base, self.version = base, version
        runs = alignment.kept_runs(base, version)
        is_guess = runs is None and may_guess
        blocks = diff.blocks_between(base, version) if is_guess else diff.gaps(runs or [], len(base), len(version))
        self.hunks = [LineChange(i, base[i:j], version[k:m]) for i, j, k, m in blocks]
        self._starts = [hunk.start for hunk in self.hunks]
        self._ends = [hunk.end for hunk in self.hunks]
        self._shifts = list(accumulate((len(hunk.new) - len(hunk.old) for hunk in self.hunks), initial=0))

    def inside(self, start: int, end: int) -> list[LineChange]:
        """The hunks that change a base line from `start` up to `end`, or insert between two of them."""
        return self.hunks[bisect_right(self._ends, start) : bisect_left(self._starts, end)]

    def touching(self, start: int, end: int) -> list[LineChange]:
        """The hunks that are inside that range, or directly beside it."""
        return self.hunks[bisect_left(self._ends, start) : bisect_right(self._starts, end)]

    def place(self, line: int) -> int:
        """Where a kept line of the base is now. For a line of a hunk, it is where the hunk's new lines start."""
        index = bisect_right(self._ends, line)
        return min([line, *self._starts[index : index + 1]]) + self._shifts[index]

    def place_after(self, end: int) -> int:
        """Where the base lines before `end` now end, with all of a hunk that holds the last of them."""
        index = bisect_left(self._starts, end)
        return max(end, self._ends[index - 1] if index else 0) + self._shifts[index]

    def made_of(self, start: int, end: int) -> tuple[int, list[bytes]]:
        """The place and the lines that stand for a range of the base, with insertions at its ends. It cuts no hunk."""
        first = start + self._shifts[bisect_left(self._ends, start)]
        return first, self.version[first : end + self._shifts[bisect_right(self._starts, end)]]
