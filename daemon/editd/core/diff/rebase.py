"""Carries a change from the version that its author saw, the base, to the current one.

An edit names its place, so `Rebase` carries its splices as they are. A whole new text names none, so `merge` first
works out its hunks. Either is carried only if the other side left its lines alone, no line would end up in another
block, and no text would be doubled.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from editd.core.diff import conflicts, diff, nesting
from editd.core.diff.comparison import Comparison, LineChange
from editd.core.diff.conflicts import Conflict, Theirs
from editd.core.diff.regions import Region, regions
from editd.core.text import lines
from editd.core.text.line_index import lines_of, offsets_of
from editd.core.text.splice import Splice

__all__ = ["Conflict", "Merged", "Rebase", "merge", "merge_hunks"]


class Merged(NamedTuple):
    """The splices of the current text for the hunks that could be carried, and a conflict for each of the others."""

    splices: list[Splice]
    conflicts: list[Conflict]


class Rebase:
    """Carries an edit's splices, and the ends of its scope, from `base` to `current`."""

    def __init__(self, base: bytes, current: bytes) -> None:
        self._base = base
        self._theirs = Theirs(base, current)
        self._offsets = offsets_of(self._theirs.base)

    def carry(self, splices: Iterable[Splice]) -> list[Splice]:
        """Each splice must replace at least one byte, as those of an anchor or a range of lines do."""
        theirs, offsets = self._theirs, self._offsets
        carried = []
        checked = (0, 0)
        for start, end, new in splices:
            first, stop = self._line(start), self._line(end - 1) + 1
            leaves_break = new.endswith(b"\n") if new else start == offsets[first]
            joins_next_line = self._base[end - 1] == 0x0A and not leaves_break
            theirs.check_lines(first, stop + joins_next_line)
            if (first, stop) != checked:  # One long line may have thousands of matches.
                made = self._base[offsets[first] : start] + new + self._base[end : offsets[stop]]
                hunk, checked = LineChange(first, theirs.base[first:stop], lines.split(made)), (first, stop)
                theirs.check_not_doubled(hunk)
                theirs.check_nesting(hunk)
            shift = theirs.growth_above(first)
            carried.append(Splice(start + shift, end + shift, new))
        return carried

    def span(self, start: int | None, end: int | None) -> tuple[int, int]:
        """Where whole lines are now. If the first or last is not kept, all up to the next kept line counts."""
        theirs = self._theirs
        first = 0 if start is None else theirs.place(self._line(start))
        last = len(theirs.version) if end is None else theirs.place_after(self._line(end - 1) + 1)
        return theirs.offsets[first], theirs.offsets[last]

    def _line(self, offset: int) -> int:
        return bisect_right(self._offsets, offset) - 1


def merge(base: bytes, mine: bytes, current: bytes, *, allow_alike: bool = False) -> list[Splice]:
    """Splices of `current` that add to it all that `mine` did to `base`. It raises Conflict if it cannot."""
    merged = merge_hunks(base, mine, current, allow_alike=allow_alike)
    if merged.conflicts:
        raise merged.conflicts[0]
    return merged.splices


def merge_hunks(base: bytes, mine: bytes, current: bytes, *, allow_alike: bool = False) -> Merged:
    """Carries to `current` each hunk of `mine` that can be carried, and reports the others.

    A change that both sides made alike is a conflict, since two increments of a counter are not one. With `allow_alike`
    it counts as made, provided that `mine` changes something else as well.
    """
    if base in (current, mine):
        return Merged(diff.splices_between(base, mine), [])
    return _Merge(base, mine, current, allow_alike).result()


class _Merge:
    """One three-way merge. It sorts our hunks into those that are carried, refused, or made by both sides."""

    def __init__(self, base: bytes, mine: bytes, current: bytes, allow_alike: bool) -> None:
        self._theirs = Theirs(base, current)
        self._ours = Comparison(self._theirs.base, lines_of(mine), may_guess=True)
        self._allow_alike = allow_alike
        self._moved = nesting.moved_lines(self._ours)
        self._swapped = {hunk.start: body for hunk, body in nesting.swapped_bodies(self._ours, self._moved)}
        self._carried: dict[int, tuple[LineChange, Splice]] = {}  # By their first line in the base.
        self._refused: list[tuple[LineChange, Conflict]] = []
        self._alike: list[Conflict] = []

    def result(self) -> Merged:
        for region in regions(self._ours, self._theirs):
            self._take(region)
        self._refuse_half_moves()
        if not (self._carried or self._refused):
            return Merged([], self._alike)
        refusals = sorted(self._refused, key=lambda refusal: refusal[0].start)
        return Merged([splice for _, splice in self._carried.values()], [conflict for _, conflict in refusals])

    def _take(self, region: Region) -> None:
        mine = region.mine
        if (united := region.united()) is not None:
            self._alike.append(Conflict.at(mine.start, conflicts.ALIKE))
            if not self._allow_alike:
                self._refused.append((mine, self._alike[-1]))
            elif united != region.theirs.new:
                self._carry(mine, region.place, region.theirs.new, united)
            return
        both = region.side_by_side(self._theirs.base)
        for hunk in region.my_hunks if both is None else [mine]:
            try:
                self._check(hunk, needs_own_place=both is None)
            except Conflict as conflict:
                self._refused.append((hunk, conflict))
                continue
            if both is None:
                self._carry(hunk, self._theirs.place(hunk.start), hunk.old, hunk.new)
            else:
                self._carry(hunk, region.place, region.theirs.new, both)

    def _check(self, hunk: LineChange, needs_own_place: bool) -> None:
        theirs = self._theirs
        if needs_own_place:
            theirs.check_lines(hunk.start, hunk.end)
            theirs.check_nesting(hunk)
            theirs.check_edges(hunk)
        else:
            theirs.check_header(hunk.start, hunk.end)
        theirs.check_not_doubled(hunk)
        if (body := self._swapped.get(hunk.start)) and theirs.touching(body.start, body.stop):
            raise Conflict.at(hunk.start, conflicts.STRAYS)

    def _carry(self, hunk: LineChange, place: int, now: list[bytes], new: list[bytes]) -> None:
        """Replaces the lines `now`, at `place` in the current text, apart from those that `new` starts or ends with."""
        head, tail = lines.shared_ends(now, new)
        start, end = self._theirs.offsets[place + head], self._theirs.offsets[place + len(now) - tail]
        self._carried[hunk.start] = hunk, Splice(start, end, b"".join(new[head : len(new) - tail]))

    def _refuse_half_moves(self) -> None:
        """If one end of a move is refused, so is the other. Alone, it would lose the moved lines or double them."""
        starts = defaultdict(list)
        for start, (hunk, _) in self._carried.items():
            for line in self._moved.intersection(hunk.old + hunk.new):
                starts[line].append(start)
        for hunk, _ in self._refused:  # The list grows meanwhile, since a hunk may be an end of several moves.
            for start in {start for line in hunk.old + hunk.new for start in starts.get(line, ())}:
                if other := self._carried.pop(start, None):
                    self._refused.append((other[0], Conflict.at(start, conflicts.HALF_MOVED)))
