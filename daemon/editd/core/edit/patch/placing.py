"""Picks the one place in a file that each hunk means, or refuses.

A hunk *with a line number* follows GNU patch: the nearest match wins, and the distance at which one hunk was found
carries over to the next. A hunk *without one* follows Codex: it is looked for below its heading, and below the hunk
before it. Both programs take a match even when others are as likely. Here that is `ambiguous`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import islice

from editd.core.diff import nesting
from editd.core.edit import anchors, hints
from editd.core.edit.patch.headings import Headings, Scopes, is_definition
from editd.core.edit.patch.matching import FileLines
from editd.core.edit.patch.model import KEEP, Hunk
from editd.core.text.text import Text, shown
from editd.protocol.errors import Refusal


class _Matches:
    """Where one hunk's old lines occur. With `scopes`, only the matches that its heading allows count."""

    def __init__(self, hunk: Hunk, starts: list[int], scopes: Scopes | None = None) -> None:
        self.starts, self._size, self._scopes = starts, len(hunk.old), scopes
        self._is_confined = scopes is not None and _lies_inside(hunk, scopes.depth)

    def between(self, low: int, high: int, *, one_a_heading: bool = False) -> Iterator[int]:
        """The matches that start from `low` to `high`. `one_a_heading` gives only the first below each heading."""
        starts, scopes = self.starts, self._scopes
        index = bisect_left(starts, low)
        while index < len(starts) and (start := starts[index]) <= high:
            index += 1
            if scopes is None:
                yield start
                continue
            above = bisect_left(scopes.starts, start + self._size)  # A match may have its heading among its lines.
            is_allowed = above > 0 and (not self._is_confined or start < scopes.ends[above - 1])
            if is_allowed:
                yield start
            if one_a_heading or not is_allowed:
                if above == len(scopes.starts):
                    return
                index = bisect_right(starts, scopes.starts[above] - self._size, index)

    def last_before(self, limit: int) -> int | None:
        """No match that ends by `limit` starts later than this."""
        high = limit - self._size
        if self._scopes and self._is_confined:
            high = min(high, self._scopes.ends[-1] - 1)
        return self.starts[index - 1] if (index := bisect_right(self.starts, high)) else None


class Placer:
    """Places the hunks of one file. Call `place` for each, in the order of the patch."""

    def __init__(self, text: Text, hunks: list[Hunk], caller_is_behind: bool) -> None:
        self._text, self._hunks, self._is_behind = text, hunks, caller_is_behind
        self._at_end = [hunk.without_last_blank() for hunk in hunks]
        self.file = FileLines(text, (hunk.old for hunk in (*hunks, *self._at_end) if hunk))
        self._headings = Headings(self.file.plain, (heading for hunk in hunks for heading in hunk.headings))
        self._size = len(self.file.lines)
        self._limits = self._find_limits()
        self._offset = 0  # How far below its line number the last hunk was found.
        self._floor = 0  # The line after the last hunk.
        self._last: Hunk | None = None

    def place(self, index: int) -> tuple[Hunk, int]:
        """The hunk as it is to be applied, and the line at which its old lines start, from 0."""
        hunk, at_end = self._hunks[index], self._at_end[index]
        if not hunk.old:
            return hunk, self._insertion_place(hunk)
        if at_end and self._starts(at_end) and self._starts(hunk)[-1:] < [self._floor]:
            hunk = at_end
        if not self._starts(hunk):
            raise self._no_match(hunk)
        if hunk.number is None:
            start = self._by_order(hunk, self._limits[index])
        else:
            start = self._by_number(hunk, hunk.number - 1, self._limits[index])
            self._offset = start - (hunk.number - 1)
        self._floor, self._last = start + len(hunk.old), hunk
        return hunk, start

    def _starts(self, hunk: Hunk) -> list[int]:
        starts = self.file.matches(hunk.old)
        return [start for start in starts[-1:] if start + len(hunk.old) == self._size] if hunk.at_end else starts

    def _matches(self, hunk: Hunk) -> _Matches:
        """Its matches, within its heading's reach if the file has that heading."""
        scopes = self._headings.scopes(hunk.headings) if hunk.headings else None
        return _Matches(hunk, self._starts(hunk), scopes if scopes and scopes.starts else None)

    def _find_limits(self) -> list[int]:
        """For each hunk, the line by which it must end if the later hunks are to fit below it."""
        limits, limit = [], self._size
        for hunk, at_end in zip(self._hunks[::-1], self._at_end[::-1], strict=True):
            limits.append(limit)
            if hunk.old:
                lasts = (self._matches(form).last_before(limit) for form in (hunk, at_end) if form)
                limit = max((last for last in lasts if last is not None), default=self._size)
        return limits[::-1]

    def _in_order(self, hunk: Hunk, matches: _Matches, limit: int, *, one_a_heading: bool = False) -> list[int]:
        """Its first matches between the hunks before and after it, or failing that, below the one before it."""
        for high in (limit - len(hunk.old), self._size):
            if starts := list(islice(matches.between(self._floor, high, one_a_heading=one_a_heading), 2)):
                return starts
        return []

    def _by_order(self, hunk: Hunk, limit: int) -> int:
        scopes = self._headings.scopes(hunk.headings) if hunk.headings else None
        if scopes and not scopes.starts:
            raise _no_heading(hunk)
        matches = self._matches(hunk)
        starts = self._in_order(hunk, matches, limit, one_a_heading=True)
        if len(starts) == 2 and not scopes and self._follows_last(hunk, *starts):
            return starts[0]
        if len(starts) == 1:
            return starts[0]
        if starts:
            raise _ambiguous(matches.between(self._floor, self._size, one_a_heading=True))
        # The hunks are out of order, so the match must be beyond doubt by itself.
        anywhere = list(islice(matches.between(0, self._size), 2))
        if scopes and (len(scopes.starts) > 1 or not anywhere):
            raise _not_below(hunk, matches.starts[0], is_out_of_order=bool(anywhere))
        if len(anywhere) > 1:
            raise _ambiguous(matches.between(0, self._size))
        return anywhere[0]

    def _follows_last(self, hunk: Hunk, first: int, second: int) -> bool:
        """Whether the last hunk serves as a heading that tells the first match from the second."""
        if self._last is None:
            return False
        if all(mark == KEEP for mark, _ in self._last.rows):
            return True  # Such a hunk has no other use.
        lines, depth = self.file.plain, nesting.first_depth(hunk.old)
        closing = (n for n in range(self._floor, second) if is_definition(lines[n]) and nesting.depth(lines[n]) < depth)
        return first < next(closing, first)

    def _by_number(self, hunk: Hunk, number: int, limit: int) -> int:
        everywhere, expected = _Matches(hunk, self._starts(hunk)), number + self._offset
        is_trusted = not self._is_behind
        if is_trusted and everywhere.starts == [expected]:
            return expected
        matches = self._matches(hunk)
        if next(matches.between(0, self._size), None) is None:
            if _lies_inside(hunk, self._headings.scopes(hunk.headings).depth):
                raise _not_below(hunk, matches.starts[0], is_out_of_order=False)
            matches = everywhere
        is_in_order = self._last is None or (self._last.number or 0) <= number
        has_match_below = next(matches.between(self._floor, self._size), None) is not None
        low = self._floor if is_in_order and has_match_below else 0
        if is_trusted:
            return _nearest(matches, expected, low, self._size)
        self._require_definition(hunk)
        starts = self._in_order(hunk, matches, limit) if low == self._floor else []
        starts = starts or list(islice(matches.between(0, self._size), 2))
        if len(starts) > 1:
            advice = "The file has changed since you read it, so line numbers cannot choose. Add more context."
            raise _ambiguous(matches.between(low, self._size), advice)
        return starts[0]

    def _require_definition(self, hunk: Hunk) -> None:
        """Refuses a hunk from inside a definition that is gone: its match is in another. Parameters may differ."""
        for heading in filter(is_definition, hunk.headings):
            if _lies_inside(hunk, nesting.depth(heading)) and not self._headings.has_name(heading):
                raise _no_heading(hunk)

    def _insertion_place(self, hunk: Hunk) -> int:
        """For a hunk that has no old lines: after its line number, after its heading, or at the end."""
        if hunk.number is not None and self._size:
            if not 0 <= hunk.number + self._offset <= self._size:
                raise anchors.out_of_range(self._text, "Its line number", hunk.number + self._offset)
            return hunk.number + self._offset
        if hunk.number is not None or hunk.at_end or not hunk.headings:
            return self._size
        if not (starts := self._headings.scopes(hunk.headings).starts):
            raise _no_heading(hunk)
        first = bisect_left(starts, self._floor) if starts[-1] >= self._floor else 0
        if first < len(starts) - 1:
            raise _ambiguous(iter(starts[first:]))
        self._floor, self._last = starts[-1] + 1, hunk
        return self._floor

    def _no_match(self, hunk: Hunk) -> Refusal:
        if hunk.at_end and (starts := self.file.matches(hunk.old)):
            message = f"It says that the file ends there, but its lines are at line {starts[-1] + 1}, and more follow."
            return Refusal("no_match", f"{message} Read the file again.")
        whole = (0, len(self._text.body))
        hint = hints.near_miss(self._text, b"".join(hunk.old), b"".join(hunk.new), whole, whole_lines=True)
        closest = {"closest": hint.closest} if hint.closest else {}
        return Refusal("no_match", f"Its context was not found. {hint.advice}", **closest)


def _lies_inside(hunk: Hunk, depth: int | None) -> bool:
    """Whether the hunk starts in the body of a definition of that depth, and shows no other before its first change."""
    if depth is None or nesting.first_depth(hunk.old) <= depth:
        return False
    return not any(nesting.depth(line) <= depth and is_definition(line) for line in hunk.leading(KEEP))


def _nearest(matches: _Matches, expected: int, low: int, high: int) -> int:
    """The match nearest to `expected`. There must be one from `low` to `high`."""
    radius = 0
    while not (starts := list(matches.between(max(expected - radius, low), min(expected + radius, high)))):
        radius = 2 * radius + 1
    least = min(abs(start - expected) for start in starts)
    nearest = [start for start in starts if abs(start - expected) == least]
    if len(nearest) > 1:
        raise _ambiguous(iter(nearest))
    return nearest[0]


def _ambiguous(starts: Iterator[int], advice: str = "Add more context.") -> Refusal:
    numbers = [start + 1 for start in starts]
    message = f"It matches {len(numbers)} places (lines {', '.join(map(str, numbers[:10]))}). {advice}"
    return Refusal("ambiguous", message, match_count=len(numbers), line_numbers=numbers[: anchors.LISTED])


def _no_heading(hunk: Hunk) -> Refusal:
    return Refusal("no_match", f"Its @@ line, {_heading(hunk)}, is not in the file. Read it, and copy that exactly.")


def _not_below(hunk: Hunk, start: int, *, is_out_of_order: bool) -> Refusal:
    if is_out_of_order:
        return Refusal("no_match", "Its lines are not below the hunk before it. Put the hunks in the file's order.")
    message = f"Its lines are not under its @@ line, {_heading(hunk)}, but elsewhere (line {start + 1})."
    return Refusal("no_match", f"{message} Read the file again, or correct the @@ line.")


def _heading(hunk: Hunk) -> str:
    return repr(shown(hunk.headings[-1][:80]))
