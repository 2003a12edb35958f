"""Carries splices from the version that a caller saw to the current one.

A splice is carried if the lines that it touches are kept, and still together. When in doubt it is refused: a
refusal costs one retry, and a change on a line that merely looks the same costs much more.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from editd.core.diff import diff
from editd.core.diff.alignment import Alignment
from editd.core.text import lines
from editd.core.text.splice import Splice, apply

_MAX_SLID = 100


class Conflict(Exception):
    """The reason why a change cannot be carried, as a clause."""


class Rebase:
    def __init__(self, base: bytes, current: bytes) -> None:
        self._base, self._current = base, current
        # An empty line stands for the end of each text, so that it can be touched like any other line.
        old, new = [*lines.split(base), b""], [*lines.split(current), b""]
        self._alignment = Alignment(old, new)
        self._old = list(accumulate(map(len, old[:-1]), initial=0))
        self._new = list(accumulate(map(len, new[:-1]), initial=0))

    def carry(self, splices: Iterable[Splice]) -> list[Splice]:
        carried: list[Splice] = []
        for splice in splices:
            shift = self._shift(splice)
            if carried and splice.start + shift < carried[-1].end:
                raise Conflict("its places are no longer in the same order")
            carried.append(Splice(splice.start + shift, splice.end + shift, splice.new))
        return carried

    def span(self, start: int | None, end: int | None) -> tuple[int, int]:
        """Where whole lines are now. If the first or last is not kept, all up to the next kept line counts."""
        first, last = self._line(start or 0), self._line((end or 1) - 1)
        (above, top), (below, bottom) = self._kept(first, -1), self._kept(last, 1)
        return (
            0 if start is None else self._new[top + (above != first)],
            len(self._current) if end is None else self._new[bottom + (below == last)],
        )

    def _line(self, offset: int) -> int:
        return bisect_right(self._old, offset) - 1

    def _kept(self, line: int, step: int) -> tuple[int, int]:
        """The nearest kept line from `line` on, and its place. The top and the end always count."""
        while 0 <= line < len(self._old) - 1:
            if (place := self._alignment.place(line)) is not None:
                return line, place
            line += step
        return (-1, -1) if line < 0 else (len(self._old) - 1, len(self._new) - 1)

    def _shift(self, splice: Splice) -> int:
        start, end, new = splice
        first = self._line(start)
        if start == end:
            return self._gap(first, new) - start
        last = self._line(end - 1)
        leaves_break = new.endswith(b"\n") if new else start == self._old[first]
        if self._base[end - 1] == 0x0A and not leaves_break:
            last += 1  # The next line is joined to this one, and so is touched too.
        place = self._alignment.place(first)
        if place is None or any(self._alignment.place(n) != place + n - first for n in range(first, last + 1)):
            raise Conflict(f"the text at line {first + 1} has changed, or it is unclear where it went")
        return self._new[place] - self._old[first]

    def _gap(self, line: int, new: bytes) -> int:
        """Where lines that were to go before `line` go now: beside whichever neighbour is kept."""
        (above, top), (below, bottom) = self._kept(line - 1, -1), self._kept(line, 1)
        start, end = self._new[top + 1], self._new[bottom]
        place = start if above == line - 1 else end
        if (above == line - 1) == (below == line):
            is_clear = above == line - 1 and start == end  # If others put lines there too, the order is unknown.
        else:
            is_clear = b"\n" + new not in b"\n" + self._current[start:end]  # They may have added these very lines.
        follows_break = place == 0 or self._current[place - 1] == 0x0A
        if is_clear and follows_break and (new.endswith(b"\n") or place == len(self._current)):
            return place
        raise Conflict(f"the text around line {line + 1} has changed")


def merge(base: bytes, mine: bytes, current: bytes) -> Sequence[Splice]:
    """Splices of `current` that add to it what `mine` did to `base`."""
    splices = diff.splices_between(base, mine)
    if base == current:
        return splices
    rebase = Rebase(base, current)
    carried = rebase.carry(splices)
    try:
        others = rebase.carry(_slid_up(base, splices))
    except Conflict:
        return carried
    if others != carried and apply(current, others) != apply(current, carried):
        raise Conflict("it is unclear which of several equal lines is meant")
    return carried


def _slid_up(base: bytes, splices: Iterable[Splice]) -> Iterator[Splice]:
    """The same change, with each removal or insertion among equal lines as early as it can be."""
    floor = 0
    for start, end, new in splices:
        following = end
        for _ in range(_MAX_SLID if (start == end) != (not new) else 0):
            above = base[lines.start_of(base, start - 1) : start] if start > floor else b""
            if not above or not (b"\n" + (new or base[start:end])).endswith(b"\n" + above):
                break
            start, end, new = start - len(above), end - len(above), new and above + new[: -len(above)]
        floor = following
        yield Splice(start, end, new)
