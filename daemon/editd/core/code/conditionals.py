"""The branches of `#if`, as C, C++ and C# write them."""

import re
from typing import NamedTuple

LANGUAGES = ("c", "cpp", "c_sharp")
_DIRECTIVE = re.compile(rb"(?m)^[ \t]*+#[ \t]*+(if|el|endif)(?:n?def|if\w*+|se)?+\b[^\n]*+")

# For each `#if` around a place, outermost first: where it starts, and which of its branches the place is in.
Branches = tuple[tuple[int, int], ...]


class _Stretch(NamedTuple):
    """The text between two directives."""

    start: int
    end: int
    branches: Branches


def choices(body: bytes, most: int) -> tuple[list[list[tuple[int, int]]], list[int]]:
    """Ways to choose one branch of each `#if`, so that every branch is in one of them.

    Each is given as the ranges to leave out. The second list has the starts of what `most` ways did not reach.
    """
    stretches = _stretches(body)
    directives = [found.span() for found in _DIRECTIVE.finditer(body)]
    waiting = stretches
    ways: list[list[tuple[int, int]]] = []
    while waiting and len(ways) < most:
        chosen: dict[int, int] = {}
        for stretch in waiting:
            if all(chosen.get(start, branch) == branch for start, branch in stretch.branches):
                chosen.update(stretch.branches)
        left_out = {one for one in stretches if any(chosen.get(start, 0) != branch for start, branch in one.branches)}
        ways.append(directives + [(one.start, one.end) for one in left_out])
        waiting = [one for one in waiting if one in left_out]
    return ways, [one.start for one in waiting]


def branches_at(body: bytes, offset: int) -> Branches:
    return _stretches(body[:offset])[-1].branches


def are_whole(body: bytes, start: int, end: int) -> bool:
    """Whether each `#if` with a directive in that range lies wholly within it."""
    depth = 0
    for found in _DIRECTIVE.finditer(body, start, end):
        if depth == 0 and found[1] != b"if":
            return False
        depth += (found[1] == b"if") - (found[1] == b"endif")
    return depth == 0


def _stretches(body: bytes) -> list[_Stretch]:
    stretches, start = [], 0
    branches: Branches = ()
    for found in _DIRECTIVE.finditer(body):
        stretches.append(_Stretch(start, found.start(), branches))
        start = found.end()
        if found[1] == b"if":
            branches = (*branches, (found.start(), 0))
        elif branches:
            *outer, (opened, branch) = branches
            branches = (*outer, (opened, branch + 1)) if found[1] == b"el" else tuple(outer)
    return [*stretches, _Stretch(start, len(body), branches)]
