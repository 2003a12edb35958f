r"""What a text must hold if a pattern is to match in it.

`def \w+_timeout\(` can match only where `def ` is followed by `_timeout(`. Such clues let a search pass over most files
and lines. Whatever is not understood here gives no clue, so clues may let too much through, but never too little.
"""

import re
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from editd.core.find import syntax
from editd.core.text import encodings
from editd.core.text.text import is_binary

Run: TypeAlias = tuple[bytes, ...]  # Consecutive bytes of a text: for each, the values that it may have.
Choices: TypeAlias = list[list[Run]]  # A match holds all the runs of one of these lists, in order. `[[]]` says nothing.

OTHER_CASES_OF_ASCII = "\N{KELVIN SIGN}".encode(), "\N{LATIN SMALL LETTER LONG S}".encode()
_MAX_CHOICES, _MAX_DEPTH, _MAX_RUN, _MAX_TOKENS = 64, 6, 48, 2000
_FLAGS = re.compile(r"\(\?[a-zA-Z-]*[:)]")
_CHARACTER = re.compile(r"\\[ -/:-@\[-`{-~]|[^\\.^$*+?()[\]{}|\r\n]")
_PLAIN_CLASS = re.compile(r"""\[(?:\w-\w|[\w .,;=+*/'"#@<>(){}])++\]""", re.ASCII)
_AT_LEAST_ONCE = re.compile(r"(?:\+|\{([1-9][0-9]{0,2})(,(?:[1-9][0-9]{0,2})?)?\})\??")
_WITHIN_A_LINE, _NOT_ASCII = bytes(range(128)).replace(b"\n", b""), bytes(range(128, 256))


class Clues(NamedTuple):
    """Where case is ignored, a match may have one of `OTHER_CASES_OF_ASCII` in place of a run's letter."""

    choices: Choices
    ignores_case: bool = False
    are_whole: bool = False  # Each choice is one run, and that run is a match.

    def __bool__(self) -> bool:
        return all(self.choices)


def apply_to(data: bytes) -> bool:
    """Whether clues can be looked for in a file's bytes as they are, without decoding them."""
    return b"\0" not in data and not is_binary(data) and (data.isascii() or encodings.is_utf8(data))


def clues_of(tokens: list[str], *, case_sensitive: bool, multiline: bool) -> Clues:
    """For a valid pattern."""
    # RE2 takes a repeat after `(?i)` for one of the item before it.
    has_stray_repeat = any(one[0] == "(" and syntax.is_repeat(other) for one, other in pairwise(tokens))
    if has_stray_repeat or len(tokens) > _MAX_TOKENS:
        return Clues([[]])
    ignores_case = not case_sensitive or any("i" in token for token in tokens if _FLAGS.fullmatch(token))
    plain = _Reader(ignores_case, classes=())
    if all(choices := plain.choices(tokens)):
        return Clues(choices, ignores_case, not ignores_case and plain.reads_all(tokens))
    # These classes know Unicode. Either a match has only their ASCII members, or it has a byte that is not ASCII.
    choices = _Reader(ignores_case, (r"\d", r"\w") if multiline else (r"\d", r"\w", r"\s")).choices(tokens)
    return Clues([*choices, [(_NOT_ASCII,)]] if all(choices) else [[]], ignores_case)


class _Reader(NamedTuple):
    """Finds the runs in a pattern's tokens. It takes the given `classes` for their ASCII members."""

    ignores_case: bool
    classes: tuple[str, ...]

    def choices(self, tokens: list[str], depth: int = _MAX_DEPTH) -> Choices:
        found = [runs for items in syntax.choices(tokens) for runs in self._of_sequence(items, depth)]
        return found if all(found) and len(found) <= _MAX_CHOICES else [[]]

    def reads_all(self, tokens: list[str]) -> bool:
        """Whether the runs leave nothing of the pattern out."""
        for items in syntax.choices(tokens):
            counted = [(self._places(item[0]), *_count(repeat)) for item, repeat in _with_repeats(items)]
            size = sum(len(places) * least for places, least, _ in counted)
            if size > _MAX_RUN or not all(places and is_exact for places, _, is_exact in counted):
                return False
        return True

    def _of_sequence(self, items: list[list[str]], depth: int) -> Choices:
        found: Choices = [[]]
        run: Run = ()
        for item, repeat in _with_repeats(items):
            least, is_exact = _count(repeat)
            places = self._places(item[0]) * least
            # Of an open repeat, the first repetitions end a run, or else the last ones start the next.
            goes_on = bool(places) and (is_exact or not run)
            run += places
            if not goes_on:
                found, run = _with_run(found, run), ()
            if len(item) > 1 and least and depth:
                inner = self.choices(item[1:-1], depth - 1)
                if len(found) * len(inner) <= _MAX_CHOICES:
                    found = [outer + more for outer in found for more in inner]
        return _with_run(found, run)

    def _places(self, token: str) -> Run:
        """The bytes that one token matches, or nothing if they are not known."""
        if token in self.classes or _PLAIN_CLASS.fullmatch(token):
            values = b"".join(re.findall(token.encode(), _WITHIN_A_LINE))
        elif not _CHARACTER.fullmatch(token):
            return ()
        elif token.isascii():
            values = token[-1].encode()
        else:
            return () if self.ignores_case else tuple(bytes([value]) for value in token.encode())
        return (bytes(sorted({*values.lower(), *values.upper()})) if self.ignores_case else values,)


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
