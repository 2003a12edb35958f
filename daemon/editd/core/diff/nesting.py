"""Which block a line belongs to, judged without knowing the language.

A line's *header* is the nearest line above it that is less indented. `[section]` and `## Heading` lines count as less
indented than any other. These rules only ever refuse a change, so a wrong guess costs one retry.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from editd.core.diff.comparison import Comparison, LineChange
from editd.core.text.line_index import Lines

_SECTION = re.compile(rb"\[[^\n]*\]\s*$|##+ ")
_DECORATOR = re.compile(rb"\s*(?:@\w|#\[)")
_SECTION_DEPTH, _END_DEPTH = -1, -2


def depth(line: bytes) -> int:
    return _SECTION_DEPTH if _SECTION.match(line) else len(line) - len(line.lstrip(b" \t"))


def first_depth(lines: Sequence[bytes], start: int = 0) -> int:
    """The depth of the first line from `start` on that is not blank. The end of the text closes every block."""
    return next((depth(lines[n]) for n in range(start, len(lines)) if not lines[n].isspace()), _END_DEPTH)


def headers(lines: Sequence[bytes], end: int, inner: int) -> Iterator[int]:
    """The lines before `end` that enclose a line of depth `inner` there, the nearest first."""
    for n in reversed(range(end)):
        if inner <= _SECTION_DEPTH:
            return
        if not lines[n].isspace() and depth(lines[n]) < inner:
            inner = depth(lines[n])
            yield n


def last_header(lines: Sequence[bytes], inner: int) -> bytes | None:
    """The one of `lines` that would be the header of a line of depth `inner` after them."""
    return next((lines[n] for n in headers(lines, len(lines), inner)), None)


def would_stray(base: Lines, upper: LineChange, lower: LineChange) -> bool:
    """Whether two neighbouring hunks, one from each side, would together put a line into another block."""
    return _loses_header(base, upper, lower) or _loses_definition(upper, lower)


def _loses_header(base: Lines, upper: LineChange, lower: LineChange) -> bool:
    """Whether `lower` adds lines to the end of a block that `upper` removes, replaces or closes."""
    inner = first_depth(lower.new)
    if inner <= first_depth(base, lower.start):
        return False  # The block goes on below, so the lines there show where the new ones belong.
    before, after = last_header(upper.old, inner), last_header(upper.new, inner)
    if before is None or after is None:
        return before is not after
    is_renamed = [after if line == before else line for line in upper.old] == upper.new
    return not is_renamed and _name(before) != _name(after)


def _loses_definition(upper: LineChange, lower: LineChange) -> bool:
    """Whether `upper` adds a decorator to a definition that `lower` removes or pushes down."""
    if upper.end != lower.start or not upper.new or not _DECORATOR.match(upper.new[-1]) or upper.new[-1] in upper.old:
        return False
    if lower.new and _DECORATOR.match(lower.new[0]) and all(map(_DECORATOR.match, lower.old)):
        return not all(map(_DECORATOR.match, lower.new))
    is_renamed = len(lower.old) == len(lower.new) == 1
    return not (is_renamed or (lower.old and lower.new and _name(lower.old[0]) == _name(lower.new[0])))


def _name(header: bytes) -> bytes:
    """A header without its parameters."""
    return header.partition(b"(")[0].strip()


def moved_lines(side: Comparison) -> set[bytes]:
    """The lines that occur once in each version, and that one hunk removes and another adds."""
    removed = _only_in((hunk.old, hunk.new) for hunk in side.hunks)
    added = _only_in((hunk.new, hunk.old) for hunk in side.hunks)
    moved = {line for line in removed & added if not line.isspace()}
    for version in (side.base, side.version) if moved else ():
        counts = Counter(line for line in version if line in moved)
        moved = {line for line in moved if counts[line] == 1}
    return moved


def _only_in(pairs: Iterable[tuple[list[bytes], list[bytes]]]) -> set[bytes]:
    return set[bytes]().union(*(set(these).difference(others) for these, others in pairs))


def swapped_bodies(side: Comparison, moved: set[bytes]) -> Iterator[tuple[LineChange, range]]:
    """Base lines that seem to be kept although their header has moved, with the hunk that moved it.

    When two functions with equal bodies change places, the shortest diff swaps only their first lines.
    """
    base = side.base
    for hunk in side.hunks if moved else ():
        inner = first_depth(base, hunk.end)
        enclosing = (lines[n] for lines in (hunk.old, hunk.new) for n in headers(lines, len(lines), inner))
        if depths := [depth(header) for header in enclosing if header in moved]:
            outer = min(depths)
            closing = (n for n in range(hunk.end, len(base)) if not base[n].isspace() and depth(base[n]) <= outer)
            yield hunk, range(hunk.end, next(closing, len(base)))
