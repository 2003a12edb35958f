"""One author's share of a file's difference from a base, as whole states of the file."""

from collections.abc import Collection
from typing import NamedTuple

from editd.core.authorship import content
from editd.core.authorship.separation import Difference, IsMine, Part
from editd.core.authorship.weave import Origin
from editd.core.code import syntax
from editd.core.text.version import State


class Share(NamedTuple):
    """The parts that are one author's alone, and the base with just those."""

    parts: frozenset[Part]
    base_with_work: State | None
    tangles: dict[Origin, int]  # The others' changes from which more of its work cannot be told, each with a line.


def share_of(name: str, difference: Difference, base: State | None, now: State | None, is_mine: IsMine) -> Share:
    """`name` tells the language. Work whose patch has a syntax error that neither side has is entangled too."""
    own, tangles = list[Part](), dict[Origin, int]()
    for part in difference.parts:
        if any(map(is_mine, part.origins)):
            others = part.others(is_mine)
            tangles = dict.fromkeys(others, part.line) | tangles
            own += [] if others else [part]
    parts = frozenset(own)
    if not parts or len(parts) == len(difference.parts):
        return Share(parts, now if parts else base, tangles)
    patched = state_between(difference.base_with(parts), base, now)
    if (line := broken_line(name, patched, base, now)) is None:
        return Share(parts, patched, tangles)
    others_parts = [part for part in difference.parts if part not in parts]
    nearest = min(others_parts, key=lambda part: abs(part.line - line))
    at = min((part.line for part in own), key=lambda start: abs(start - nearest.line))
    return Share(frozenset(), base, dict.fromkeys(nearest.others(is_mine), at) | tangles)


def file_without(difference: Difference, parts: Collection[Part], base: State | None, now: State) -> State | None:
    """The file stays as long as it has somebody else's lines."""
    lines = difference.file_without(parts)
    if any(map(content.is_text, lines)) and content.EXISTS not in lines:
        lines.insert(0, content.EXISTS)
    return state_between(lines, now, base)


def state_between(lines: list[bytes], one: State | None, other: State | None) -> State | None:
    """The file that has those lines, each of which is from one of two states. The first gives the permissions."""
    states = [state for state in (one, other) if state]
    versions = {state.version.hash: state.version for state in states}
    return content.state_of(lines, states[0].mode, versions.get) if states else None


def broken_line(name: str, made: State | None, *sides: State | None) -> int | None:
    """The line of a syntax error in `made`, if none of the `sides` has one."""
    if made is None or not content.has_lines(made, *sides):
        return None
    problem = syntax.broken_by(name, None, made.version.data)
    if problem is None or any(side and syntax.broken_by(name, None, side.version.data) for side in sides):
        return None
    return problem["line"]
