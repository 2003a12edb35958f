r"""What a text must hold if a pattern is to match in it.

`def \w+_timeout\(` can match only where both `def ` and `_timeout(` occur. Such clues let a search pass over most
files. Whatever is not understood here gives no clue, so clues may let too much through, but never too little.
"""

import re
from functools import partial
from itertools import pairwise
from typing import TypeAlias

from editd.core.find import syntax
from editd.core.text import encodings
from editd.core.text.text import is_binary

Run: TypeAlias = tuple[bytes, ...]  # Consecutive bytes of a text: for each, the values that it may have.
Clues: TypeAlias = list[list[Run]]  # A matching text holds all the runs of at least one of these lists.

_MAX_CHOICES, _MAX_DEPTH, _MAX_RUN, _MAX_TOKENS = 64, 6, 48, 2000
_FLAGS = re.compile(r"\(\?[a-zA-Z-]*[:)]")
_CHARACTER = re.compile(r"\\[ -/:-@\[-`{-~]|[^\\.^$*+?()[\]{}|\r\n]")
_PLAIN_CLASS = re.compile(r"""\[(?:\w-\w|[\w .,;=+*/'"#@<>(){}])++\]""", re.ASCII)
_AT_LEAST_ONCE = re.compile(r"(?:\+|\{([1-9][0-9]{0,2})(,(?:[1-9][0-9]{0,2})?)?\})\??")
_OTHER_CASES_OF_ASCII = "\N{KELVIN SIGN}".encode(), "\N{LATIN SMALL LETTER LONG S}".encode()


def apply_to(data: bytes) -> bool:
    """Whether clues can be looked for in a file's bytes as they are, without decoding them."""
    if b"\0" in data or is_binary(data):
        return False
    return data.isascii() or (encodings.is_utf8(data) and not any(odd in data for odd in _OTHER_CASES_OF_ASCII))


def clues_of(pattern: str, *, case_sensitive: bool) -> Clues:
    """For a valid pattern. `[[]]` says that any text may match."""
    tokens = syntax.tokens_of(pattern)
    # RE2 takes a repeat after `(?i)` for one of the item before it.
    has_stray_repeat = any(one[0] == "(" and syntax.is_repeat(other) for one, other in pairwise(tokens))
    if has_stray_repeat or len(tokens) > _MAX_TOKENS:
        return [[]]
    ignores_case = not case_sensitive or any("i" in token for token in tokens if _FLAGS.fullmatch(token))
    return _of_choices(tokens, ignores_case, _MAX_DEPTH)


def _of_choices(tokens: list[str], ignores_case: bool, depth: int) -> Clues:
    of_sequence = partial(_of_sequence, ignores_case=ignores_case, depth=depth)
    found = [runs for items in syntax.choices(tokens) for runs in of_sequence(items)]
    return found if all(found) and len(found) <= _MAX_CHOICES else [[]]


def _of_sequence(items: list[list[str]], ignores_case: bool, depth: int) -> Clues:
    found: Clues = [[]]
    runs: list[Run] = [()]
    for item, repeat in _with_repeats(items):
        least, is_exact = _count(repeat)
        places = _places(item[0], ignores_case) * least
        runs[-1] += places
        if not (places and is_exact):
            runs.append(places)  # The last repetitions stand right before what follows.
        if len(item) > 1 and least and depth:
            inner = _of_choices(item[1:-1], ignores_case, depth - 1)
            if len(found) * len(inner) <= _MAX_CHOICES:
                found = [outer + more for outer in found for more in inner]
    return [more + [run[:_MAX_RUN] for run in runs if run] for more in found]


def _with_repeats(items: list[list[str]]) -> list[tuple[list[str], str]]:
    """Each item with the operators that follow it."""
    found: list[tuple[list[str], str]] = []
    for item in items:
        if found and syntax.is_repeat(item[0]):
            found[-1] = found[-1][0], found[-1][1] + item[0]
        else:
            found.append((item, ""))
    return found


def _count(repeat: str) -> tuple[int, bool]:
    """How often an item is sure to occur, and whether it cannot occur more often."""
    if not repeat:
        return 1, True
    if not (found := _AT_LEAST_ONCE.fullmatch(repeat)):
        return 0, False
    least = int(found[1] or 1)
    return min(least, _MAX_RUN), bool(found[1] and not found[2]) and least <= _MAX_RUN


def _places(token: str, ignores_case: bool) -> Run:
    """The bytes that one token matches, or nothing if they are not known."""
    if _PLAIN_CLASS.fullmatch(token):
        values = b"".join(re.findall(token.encode(), bytes(range(128))))
    elif not _CHARACTER.fullmatch(token):
        return ()
    elif token.isascii():
        values = token[-1].encode()
    else:
        return () if ignores_case else tuple(bytes([value]) for value in token.encode())
    return (bytes(sorted({*values.lower(), *values.upper()})) if ignores_case else values,)
