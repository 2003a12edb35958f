"""Finds the lines that a hunk's `@@` heading may mean, and how far each one's text reaches.

A heading that is a definition, such as `def unlock():` or `[section]`, reaches to the next definition that is not
inside it. Any other heading reaches to the end of the file.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from editd.core.diff import nesting

_DEFINITION = re.compile(
    rb"(?!(?:if|elif|else|for|while|do|switch|case|match|with|catch|except|assert|return|raise|throw|await|yield)\b)"
    rb"(?:(?:\w+(?:\(\w+\))? )*(?:def|class|fn|func|function|impl|struct|enum|trait|interface)\b[^;]*[^.;\s]"
    rb"|\w[\w *&:<>,\[\]]* [*&]*[\w:~]+\([^;]*[(),{]"  # A type, a name and parameters, as in C and Java.
    rb"|\w+\(.*\{"  # A method in JavaScript.
    rb"|\[[^\n]*\])"
)
_MAX_LINE_BYTES = 200


class Scopes(NamedTuple):
    """The lines that a heading may mean, in order, and for each the line at which its reach ends."""

    starts: list[int]
    ends: list[int]
    depth: int | None  # How far the heading is indented at most, if it is a definition.


def is_definition(line: bytes) -> bool:
    stripped = line[:_MAX_LINE_BYTES].strip()
    return bool(_DEFINITION.fullmatch(stripped)) and not (stripped.startswith(b"[") and line[:1].isspace())


class Headings:
    """Looks up a patch's headings in one file: all in one pass, when the first is asked for."""

    def __init__(self, lines: list[bytes], headings: Iterable[bytes]) -> None:
        self._lines = lines
        self._wanted = {form for heading in headings for form in (heading, _name(heading))}
        self._found: dict[bytes, list[int]] | None = None
        self._scopes: dict[tuple[bytes, ...], Scopes] = {}

    def has_name(self, heading: bytes) -> bool:
        """Whether the file has that definition, perhaps with other parameters."""
        return bool(self._like(_name(heading)))

    def scopes(self, headings: Sequence[bytes]) -> Scopes:
        """Those of the last heading, each heading being looked for in the reach of the one before it."""
        if (key := tuple(headings)) not in self._scopes:
            starts = self._like(headings[0])
            for heading in headings[1:]:
                inner = self._like(heading)
                firsts = ((bisect_left(inner, start + 1), self._end(start)) for start in starts)
                starts = sorted({inner[index] for index, end in firsts if index < len(inner) and inner[index] < end})
            depths = [nesting.depth(self._lines[start]) for start in starts if is_definition(self._lines[start])]
            self._scopes[key] = Scopes(starts, list(map(self._end, starts)), max(depths, default=None))
        return self._scopes[key]

    def _like(self, heading: bytes) -> list[int]:
        """The lines that equal `heading` apart from indentation, or else those that begin with it."""
        if self._found is None:
            self._found = self._find_all()
        return self._found.get(heading, [])

    def _find_all(self) -> dict[bytes, list[int]]:
        equal: dict[bytes, list[int]] = defaultdict(list)
        beginning: dict[bytes, list[int]] = defaultdict(list)
        sizes = sorted(set(map(len, self._wanted)))
        openings = {heading[: sizes[0]] for heading in self._wanted}
        for number, text in enumerate(map(bytes.strip, self._lines)):
            if text[: sizes[0]] in openings:
                for size in sizes[: bisect_right(sizes, len(text))]:
                    if text[:size] in self._wanted:
                        (equal if size == len(text) else beginning)[text[:size]].append(number)
        return beginning | equal

    def _end(self, start: int) -> int:
        lines = self._lines
        if not is_definition(lines[start]):
            return len(lines)
        depth = nesting.depth(lines[start])
        outer = (n for n in range(start + 1, len(lines)) if nesting.depth(lines[n]) <= depth)
        return next((n for n in outer if is_definition(lines[n])), len(lines))


def _name(heading: bytes) -> bytes:
    """A heading up to its parameters."""
    return b"".join(heading.partition(b"(")[:2])
