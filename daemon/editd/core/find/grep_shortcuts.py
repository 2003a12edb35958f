"""Cheaper patterns that find every line that a regular expression matches, and a few more.

RE2 skips through text much faster when a pattern begins with a rare character. Whatever matches `\\w+Error\\(` also
matches its tail `Error\\(`, so that tail can find the lines worth trying.
"""

import re
from itertools import chain, takewhile

from editd.core.find import syntax

_MAX_SHORTCUTS = 4
_MAX_LENGTH = 1000
_SETS_FLAGS = re.compile(r"\(\?[a-zA-Z-]+[:)]")
_PLAIN = re.compile(r"\\\W|[^\\.^$*+?()[\]{}|]")
# Per mille of source code. Any other character counts as 2.
_FREQUENCY = {
    **dict.fromkeys("etsr", 55),
    **dict.fromkeys("anilo", 38),
    **dict.fromkeys("cdfpum_.,()'", 18),
    **dict.fromkeys('hgb="0:', 9),
    **dict.fromkeys("ywvx12-#E", 5),
    " ": 280,
}


def shortcuts(tokens: list[str]) -> list[list[str]]:
    """Patterns of which at least one matches within each match of a valid one. Empty if none is known."""
    if len(tokens) > _MAX_LENGTH or any(map(_SETS_FLAGS.match, tokens)):
        return []
    return _for_choices(tokens)


def _for_choices(tokens: list[str]) -> list[list[str]]:
    found = [_for_sequence(items) for items in syntax.choices(tokens)]
    return [tail for tails in found for tail in tails] if all(found) and sum(map(len, found)) <= _MAX_SHORTCUTS else []


def _for_sequence(items: list[list[str]]) -> list[list[str]]:
    texts = ["".join(item) for item in items]
    repeated = [syntax.is_repeat(text) for text in texts[1:]] + [False]
    plain = [bool(_PLAIN.fullmatch(text)) and not repeats for text, repeats in zip(texts, repeated, strict=False)]
    if starts := [index for index, is_plain in enumerate(plain) if is_plain]:
        best = min(starts, key=lambda index: _cost(texts[index][-1], plain, index))
        return [list(chain(*items[best:]))]
    groups = (item for item, repeats in zip(items, repeated, strict=False) if 1 < len(item) < 200 and not repeats)
    return next(filter(None, (_for_choices(group[1:-1]) for group in groups)), [])


def _cost(first: str, plain: list[bool], start: int) -> int:
    """A scan stops at each `first`. A short run after it often passes, and a short tail gives false leads."""
    run = len(list(takewhile(bool, plain[start : start + 4])))
    return _FREQUENCY.get(first, 2) + (60, 25, 4, 0)[run - 1] + 6 * max(0, 10 - sum(plain[start:]))
