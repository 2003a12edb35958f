"""Finds the lines that a hunk's `@@` heading may mean, and how far each one's text reaches.

A heading that is a definition, such as `def unlock():` or `[section]`, reaches to the next definition that is not
inside it. Any other heading reaches to the end of the file.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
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
    """Looks up headings in one file. The file is indexed when the first is asked for."""

    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines
        self._by_text: dict[bytes, list[int]] = defaultdict(list)
        self._texts: list[bytes] = []
        self._scopes: dict[tuple[bytes, ...], Scopes] = {}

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
        if not self._texts:
            for number, line in enumerate(self._lines):
                self._by_text[line.strip()].append(number)
            self._texts = sorted(self._by_text)
        if heading in self._by_text:
            return self._by_text[heading]
        later = (self._texts[n] for n in range(bisect_left(self._texts, heading), len(self._texts)))
        return sorted(
            n for text in takewhile(lambda text: text.startswith(heading), later) for n in self._by_text[text]
        )

    def _end(self, start: int) -> int:
        lines = self._lines
        if not is_definition(lines[start]):
            return len(lines)
        depth = nesting.depth(lines[start])
        outer = (n for n in range(start + 1, len(lines)) if nesting.depth(lines[n]) <= depth)
        return next((n for n in outer if is_definition(lines[n])), len(lines))
