"""Finds where the old lines of a file's hunks occur: all of them in one pass, so that time grows with the file once.

Matching is exact, apart from line ends: a bare LF in a hunk also matches CRLF, and a last line that has no break.
"""

from collections.abc import Iterable
from itertools import accumulate

from editd.core.text import lines
from editd.core.text.text import Text

Pattern = tuple[bytes, ...]  # A hunk's old lines.

_TREE_DEPTH = 16  # Among equal lines, following a long pattern from each of them would take too long.


class _Node:
    """Stands for the lines on the way to it from the root of a tree of patterns."""

    __slots__ = ("following", "starts")

    def __init__(self) -> None:
        self.following: dict[bytes, _Node] = {}
        self.starts: list[int] | None = None  # Where those lines occur, if a pattern ends here.


class FileLines:
    """A text's lines, and where some patterns occur in them. Lines count from 0."""

    def __init__(self, text: Text, patterns: Iterable[Pattern]) -> None:
        self.lines = lines.split(text.body)
        self.offsets = list(accumulate(map(len, self.lines), initial=0))
        self.plain = list(map(_plain, self.lines)) if text.eol else [*self.lines[:-1], *map(_plain, self.lines[-1:])]
        root = _Node()
        self._candidates = {pattern: _add(root, pattern) for pattern in patterns if pattern}
        self._matches: dict[Pattern, list[int]] = {}
        for start, line in enumerate(self.plain):
            if line in root.following:
                self._follow(root, start)

    def matches(self, pattern: Pattern) -> list[int]:
        """The first line of each match, in order."""
        if pattern not in self._matches:
            starts = self._candidates[pattern]
            if len(pattern) > _TREE_DEPTH or any(line != _plain(line) for line in pattern):
                plain = list(map(_plain, pattern))
                exact = [(n, line) for n, line in enumerate(pattern) if line != plain[n]]
                starts = [start for start in starts if self.plain[start : start + len(plain)] == plain]
                starts = [start for start in starts if all(self.lines[start + n] == line for n, line in exact)]
            self._matches[pattern] = starts
        return self._matches[pattern]

    def has(self, some: list[bytes], start: int) -> bool:
        """Whether those lines are there from `start` on, with whatever line ends."""
        return start >= 0 and self.plain[start : start + len(some)] == list(map(_plain, some))

    def _follow(self, node: _Node, start: int) -> None:
        for line in self.plain[start : start + _TREE_DEPTH]:
            if line not in node.following:
                return
            node = node.following[line]
            if node.starts is not None:
                node.starts.append(start)


def _add(node: _Node, pattern: Pattern) -> list[int]:
    """Adds a pattern's first lines to the tree, and returns the list in which their matches will be gathered."""
    for line in pattern[:_TREE_DEPTH]:
        node = node.following.setdefault(_plain(line), _Node())
    if node.starts is None:
        node.starts = []
    return node.starts


def _plain(line: bytes) -> bytes:
    """The line, ending in a bare LF."""
    return line[:-2] + b"\n" if line.endswith(b"\r\n") else line if line.endswith(b"\n") else line + b"\n"
