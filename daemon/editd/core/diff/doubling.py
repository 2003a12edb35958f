"""Tells whether a hunk adds text that the other side has added too, so that carrying it would double that text.

Equal lines are not always the same text: two functions may each gain a `return None`. So the further apart two hunks
are, the more they must share.
"""

import re
from collections import defaultdict
from functools import cached_property
from itertools import islice

from editd.core.diff import nesting
from editd.core.diff.comparison import Comparison, LineChange
from editd.core.text import lines

_WORD = re.compile(rb"[\w\x80-\xff]")
_NEARBY_LINES = 10
_MAX_SUSPECTS = 20
_MAX_PLACES = 8  # A line that one side added in more places than this is boilerplate.


class Additions:
    """The text that the other side added to the base, indexed by line."""

    def __init__(self, theirs: Comparison) -> None:
        self._theirs = theirs
        self._new_lines = {line for hunk in theirs.hunks for line in hunk.new}
        self._has_grown = any(hunk.grows for hunk in theirs.hunks)

    def has(self, mine: LineChange, neighbours: list[LineChange]) -> bool:
        """Whether they added what `mine` adds. `neighbours` are their hunks that only blank lines part from it."""
        if not (mine.grows or self._has_grown):
            return False  # Two lines that were edited into the same text are still two lines.
        added = _added(mine)
        if mine.grows and any(_either_contains(added, _added(hunk)) for hunk in neighbours if hunk.grows):
            return True
        if self._new_lines.isdisjoint(added):
            return False
        outermost = min(map(nesting.depth, added), default=0)
        shared = ((line, hunk) for line in added for hunk in self._by_line.get(line, ()) if mine.grows or hunk.grows)
        suspects = islice(((line, hunk) for line, hunk in shared if nesting.depth(line) == outermost), _MAX_SUSPECTS)
        return any(hunk in neighbours or self._is_same(line, mine, hunk) for line, hunk in suspects)

    @cached_property
    def _by_line(self) -> dict[bytes, list[LineChange]]:
        """Their hunks, by each of their lines that the base has nowhere."""
        found = defaultdict(list)
        for hunk in self._theirs.hunks:
            for line in set(_added(hunk)):
                found[line].append(hunk)
        old = found.keys() & self._theirs.base
        return {line: hunks for line, hunks in found.items() if line not in old and len(hunks) <= _MAX_PLACES}

    def _is_same(self, line: bytes, mine: LineChange, theirs: LineChange) -> bool:
        """Whether two hunks that are apart, and both add `line`, add the same text to the same block."""
        start, end = sorted((mine.start, theirs.start))
        is_nearby = end - start <= _NEARBY_LINES and not any(map(bytes.isspace, self._theirs.base[start:end]))
        is_alike = is_nearby or _with_next(line, mine) == _with_next(line, theirs) != [line]
        return is_alike and self._header(line, mine) == self._header(line, theirs)

    def _header(self, line: bytes, hunk: LineChange) -> bytes | int | None:
        """The header of a line that `hunk` adds: its text if the hunk has it, or else its number in the base."""
        inner = nesting.depth(line)
        own = nesting.last_header(hunk.new[: hunk.new.index(line)], inner)
        return own or next(nesting.headers(self._theirs.base, hunk.start, inner), None)


def _added(hunk: LineChange) -> list[bytes]:
    """The hunk's new lines that say something: neither blank, nor only brackets."""
    head, tail = lines.shared_ends(hunk.old, hunk.new)
    return [line for line in hunk.new[head : len(hunk.new) - tail] if _WORD.search(line)]


def _either_contains(a: list[bytes], b: list[bytes]) -> bool:
    short, long = (b"\n" + b"".join(side) for side in sorted((a, b), key=len))
    return bool(a and b) and short in long


def _with_next(line: bytes, hunk: LineChange) -> list[bytes]:
    """`line`, and the new line after it."""
    added = _added(hunk)
    return added[added.index(line) :][:2]
