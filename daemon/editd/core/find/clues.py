r"""What a text must hold if a pattern is to match in it.

`def \w+_timeout\(` can match only where `def ` is followed by `_timeout(`. Signatures rule files out by such clues.
Whatever is not understood here gives no clue, so clues may let too much through, but never too little.
"""

import re
from typing import TypeAlias

from editd.core.find import syntax
from editd.core.text import encodings
from editd.core.text.text import is_binary

Run: TypeAlias = tuple[bytes, ...]  # Consecutive bytes of a text: for each, the values that it may have.
Choices: TypeAlias = list[list[Run]]  # A match holds all the runs of one of these lists, in order. `[[]]` says nothing.

_MAX_CHOICES, _MAX_DEPTH, _MAX_RUN = 64, 6, 48
_CHARACTER = re.compile(r"\\[ -/:-@\[-`{-~]|[^\\.^$*+?()[\]{}|\r\n]")
_PLAIN_CLASS = re.compile(r"""\[(?:\w-\w|[\w .,;=+*/'"#@<>(){}])++\]""", re.ASCII)
_AT_LEAST_ONCE = re.compile(r"(?:\+|\{([1-9][0-9]{0,2})(,(?:[1-9][0-9]{0,2})?)?\})\??")
_ASCII = bytes(range(128))


def apply_to(data: bytes) -> bool:
    """Whether clues can be looked for in a file's bytes as they are, without decoding them."""
    return b"\0" not in data and not is_binary(data) and (data.isascii() or encodings.is_utf8(data))


def clues_of(tokens: list[str], ignores_case: bool, depth: int = _MAX_DEPTH) -> Choices:
    """For a valid pattern. They hold in any case of ASCII letters, but not for `syntax.OTHER_CASES_OF_ASCII`."""
    found = [runs for items in syntax.choices(tokens) for runs in _of_sequence(items, ignores_case, depth)]
    return found if all(found) and len(found) <= _MAX_CHOICES else [[]]


def _of_sequence(items: list[list[str]], ignores_case: bool, depth: int) -> Choices:
    found: Choices = [[]]
    run: Run = ()
    for item, repeat in _with_repeats(items):
        least, is_exact = _count(repeat)
        places = _places(item[0], ignores_case) * least
        # Of an open repeat, the first repetitions end a run, or else the last ones start the next.
        goes_on = bool(places) and (is_exact or not run)
        run += places
        if not goes_on:
            found, run = _with_run(found, run), ()
        if len(item) > 1 and least and depth:
            inner = clues_of(item[1:-1], ignores_case, depth - 1)
            if len(found) * len(inner) <= _MAX_CHOICES:
                found = [outer + more for outer in found for more in inner]
    return _with_run(found, run)


def _places(token: str, ignores_case: bool) -> Run:
    """The bytes that one token matches, or nothing if they are not known."""
    if _PLAIN_CLASS.fullmatch(token):
        return (b"".join(re.findall(token.encode(), _ASCII)),)
    if not _CHARACTER.fullmatch(token) or (ignores_case and not token.isascii()):
        return ()
    return tuple(bytes([value]) for value in token[-1].encode())


def _with_run(found: Choices, run: Run) -> Choices:
    return [[*runs, run[:_MAX_RUN]] for runs in found] if run else found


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
