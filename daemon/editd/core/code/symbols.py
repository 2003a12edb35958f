"""Finds the definition that a symbol names: `Login.check`, or `check` if only one definition is called that."""

import re
from collections.abc import Sequence

from editd.core.code import outline
from editd.core.code.definition import MAX_NAME, Definition, Outline
from editd.protocol.errors import Refusal

_LISTED = 10
_MAX_LINE_NUMBERS = 50
# Kinds that only mention a name. They are meant only if nothing else has that name.
_MENTIONS = ("prototype", "impl")


def find(name: str, body: bytes, symbol: str, line: int | None = None) -> Definition:
    """The definition of `symbol` in the file `name`. `line`, any of its lines, chooses among several of one name."""
    return choose(name, outline.outline(name, body), symbol, line)


def choose(name: str, listed: Outline, symbol: str, line: int | None = None) -> Definition:
    """As `find`, in an outline that is made already. A refusal carries the outline's hint."""
    definitions = listed.definitions
    there = [found for found in definitions if line is None or found.line <= line <= found.end_line]
    candidates = _outermost(_named(there, symbol.strip()))
    candidates = [found for found in candidates if found.kind not in _MENTIONS] or candidates
    if len(candidates) == 1:
        return candidates[0]
    refusal = _ambiguous(name, symbol, candidates) if candidates else _not_found(name, symbol, definitions, line)
    if listed.hint:
        raise Refusal(refusal.kind, f"{refusal.message} {listed.hint}", **refusal.data, hint=listed.hint)
    raise refusal


def _named(definitions: Sequence[Definition], symbol: str) -> list[Definition]:
    """Those whose whole name is `symbol`, or else those whose name ends so. `A::b` and `A#b` mean `A.b`."""
    dotted = re.sub(r"::|->|[:#\\]", ".", symbol.removesuffix("()"))
    for spelling in dict.fromkeys((symbol, dotted)):
        if exact := [found for found in definitions if found.name == spelling]:
            return exact
        if ending := [found for found in definitions if _ends_with(found.path, spelling)]:
            return ending
    return []


def _ends_with(path: tuple[str, ...], symbol: str) -> bool:
    return symbol.endswith(path[-1]) and any(".".join(path[start:]) == symbol for start in range(len(path)))


def _outermost(candidates: list[Definition]) -> list[Definition]:
    """`typedef struct a {…} a;` is one definition, and so is a class with a constructor of its name."""
    kept: list[Definition] = []
    for found in candidates:
        if not (kept and found.end <= kept[-1].end and (found.path == kept[-1].path or found.kind == "constructor")):
            kept.append(found)
    return kept


def _ambiguous(name: str, symbol: str, candidates: list[Definition]) -> Refusal:
    differ = len({found.name for found in candidates}) > 1
    listed = ", ".join(
        f"{found.name if differ else '.'.join(found.path)[-MAX_NAME:]} (lines {found.line}-{found.end_line})"
        for found in candidates[:_LISTED]
    )
    has_own_name = differ or len({found.path for found in candidates}) > 1
    return Refusal(
        "ambiguous",
        f"{symbol[:MAX_NAME]!r} names {len(candidates)} definitions in {name}: "
        f"{listed}{', …' if len(candidates) > _LISTED else ''}. "
        + ("Give one of these names, or its lines." if has_own_name else "Choose one by its lines."),
        match_count=len(candidates),
        line_numbers=[found.line for found in candidates[:_MAX_LINE_NUMBERS]],
    )


def _not_found(name: str, symbol: str, definitions: Sequence[Definition], line: int | None) -> Refusal:
    similar = _similar(symbol[:MAX_NAME], definitions)
    advice = f"Similar: {', '.join(similar)}." if similar else "Read it with outline to see what it defines."
    place = name if line is None else f"line {line} of {name}"
    return Refusal(
        "not_found", f"There is no definition of {symbol[:MAX_NAME]!r} in {place}. {advice}", similar=similar
    )


def _similar(symbol: str, definitions: Sequence[Definition]) -> list[str]:
    """The names nearest to `symbol`, by their last part first."""
    from rapidfuzz import fuzz

    whole, last = symbol.lower(), symbol.lower().rpartition(".")[2]
    scores = {
        found.name: (fuzz.WRatio(last, found.path[-1].lower()), fuzz.ratio(whole, found.name.lower()))
        for found in definitions
    }
    near = [name for name, score in scores.items() if max(score) >= 65]
    return sorted(near, key=lambda name: -sum(scores[name]))[:5]
