r"""Unicode classes and word boundaries, on top of RE2.

RE2's `\b` knows only ASCII, and it has no `\<`. So each assertion is replaced by an empty group, which tells where it
stood in a match, and is checked afterwards. If one fails, other matches from the same start are tried. That is exact at
a pattern's ends. In its middle, a match may be missed, but a wrong one is never given.
"""

import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from editd.core.find import syntax
from editd.core.find.programs import Compiler, Program, Spans
from editd.core.text.text import shown
from editd.protocol.errors import Refusal

# Each assertion, given whether a word character comes before its place, and whether one comes after.
_HOLDS: dict[str, Callable[[bool, bool], bool]] = {
    syntax.BOUNDARY: lambda before, after: before != after,
    syntax.NO_BOUNDARY: lambda before, after: before == after,
    syntax.WORD_START: lambda before, after: after and not before,
    syntax.WORD_END: lambda before, after: before and not after,
    syntax.NO_WORD_BEFORE: lambda before, after: not before,
    syntax.NO_WORD_AFTER: lambda before, after: not after,
}


class _Place(NamedTuple):
    offset: int
    assertion: str


class CheckedProgram:
    """Searches as a `Program` does, with every assertion checked. One that is `only_for_ascii` is quicker."""

    def __init__(self, tokens: list[str], compiler: Compiler, *, only_for_ascii: bool = False) -> None:
        self._tokens, self._compiler, self._only_for_ascii = tokens, compiler, only_for_ascii
        self._prefix = "mark"  # Of the added groups' names. It must be in none of the caller's.
        while any(self._prefix in token for token in tokens):
            self._prefix += "_"
        self.has_unicode_classes = not only_for_ascii  # Also False if they make the program too large, as \w{900} does.
        try:
            self._unchecked = self._compile()
        except Refusal:
            self.has_unicode_classes = False
            self._unchecked = self._compile()
        names = sorted(self._unchecked.group_names.items(), key=lambda entry: entry[1])
        self._marks = {
            number: tokens[int(name[len(self._prefix) :])] for name, number in names if name.startswith(self._prefix)
        }
        self._own_groups = [group for group in range(self._unchecked.group_count + 1) if group not in self._marks]

    def search(self, body: bytes, start: int, end: int) -> Spans | None:
        while start <= end and (first := self._unchecked.search(body, start, end)):
            failure = self._failure(body, first)
            if spans := self._alternative(body, first, failure, end) if failure else first:
                return [spans[group] for group in self._own_groups]
            if not (later := self._with_neighbours.search(body, first[0][0], end)):
                break
            start = max(character_after(body, first[0][0]), later[0][0])
        return None

    def _alternative(self, body: bytes, failed: Spans, failure: _Place, limit: int) -> Spans | None:
        others = filter(None, self._from_same_start(body, failed, failure, limit))
        return next((spans for spans in others if not self._failure(body, spans)), None)

    def _from_same_start(self, body: bytes, failed: Spans, failure: _Place, limit: int) -> Iterator[Spans | None]:
        """The match that ASCII boundaries give, and then those that end elsewhere."""
        start, end = failed[0]
        if not self._only_for_ascii:
            yield self._with_ascii_boundaries.match(body, start, limit)
        if failure.offset == end and (longest := self._longest.match(body, start, limit)):
            for other in chain(range(end + 1, longest[0][1] + 1), range(end - 1, start - 1, -1)):
                self._compiler.runner.check()
                if not _is_inside_character(body, other) and _holds(failure.assertion, body, other):
                    yield self._unchecked.fullmatch(body, start, other)

    def _failure(self, body: bytes, spans: Spans) -> _Place | None:
        """The first assertion of a match that does not hold."""
        for group, assertion in self._marks.items():
            if (offset := spans[group][0]) >= 0 and not _holds(assertion, body, offset):
                return _Place(offset, assertion)
        return None

    @cached_property
    def _with_ascii_boundaries(self) -> Program:
        return self._compile(keeps_boundaries=True)

    @cached_property
    def _with_neighbours(self) -> Program:
        """It skips most places where a check would fail, far more quickly than the checks do."""
        tokens = syntax.with_neighbours(self._tokens)
        try:
            return self._compiler.compile(syntax.for_unicode(tokens, lambda _: "(?:)", widens=self.has_unicode_classes))
        except Refusal:  # It is too large.
            return self._unchecked

    @cached_property
    def _longest(self) -> Program:
        return self._compile(longest=True)

    def _compile(self, *, keeps_boundaries: bool = False, longest: bool = False) -> Program:
        def mark(at: int) -> str:
            is_kept = keeps_boundaries or self._only_for_ascii or syntax.implies_ascii_boundary(self._tokens, at)
            return f"(?P<{self._prefix}{at}>{syntax.for_ascii([self._tokens[at]]) if is_kept else ''})"

        source = syntax.for_unicode(self._tokens, mark, widens=self.has_unicode_classes)
        return self._compiler.compile(source, longest=longest)


def character_after(body: bytes, offset: int) -> int:
    """Where the character after the one at `offset` starts."""
    return next((at for at in range(offset + 1, offset + 4) if not _is_inside_character(body, at)), offset + 4)


def _is_inside_character(body: bytes, offset: int) -> bool:
    return offset < len(body) and body[offset] & 0xC0 == 0x80


def _holds(assertion: str, body: bytes, offset: int) -> bool:
    before, after = shown(body[max(offset - 4, 0) : offset])[-1:], shown(body[offset : offset + 4])[:1]
    return _HOLDS[assertion](_is_word(before), _is_word(after))


@lru_cache(maxsize=4096)
def _is_word(character: str) -> bool:
    category = unicodedata.category(character or " ")
    return category[0] in "LM" or category in ("Nd", "Nl", "Pc") or character in ("\u200c", "\u200d")
