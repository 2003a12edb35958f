r"""Unicode classes and word boundaries, on top of RE2.

RE2's `\b` knows only ASCII, and it has no `\<`. So each assertion is replaced by an empty group, which tells where it
stood in a match, and is checked afterwards. If one fails, other matches from the same start are tried. That is exact at
a pattern's ends. In its middle, a match may be missed, but a wrong one is never given.
"""

import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain

from editd.core.find import syntax
from editd.core.find.programs import Compiler, Program, Spans
from editd.core.text.text import shown
from editd.protocol.errors import Refusal

_MARK = "editd_boundary_"
# Each assertion, given whether a word character comes before its place, and whether one comes after.
_HOLDS: dict[str, Callable[[bool, bool], bool]] = {
    syntax.BOUNDARY: lambda before, after: before != after,
    syntax.NO_BOUNDARY: lambda before, after: before == after,
    syntax.WORD_START: lambda before, after: after and not before,
    syntax.WORD_END: lambda before, after: before and not after,
    syntax.NO_WORD_BEFORE: lambda before, after: not before,
    syntax.NO_WORD_AFTER: lambda before, after: not after,
}


class UnicodeProgram:
    """Searches as a `Program` does, in any text."""

    def __init__(self, tokens: list[str], compiler: Compiler) -> None:
        self._tokens, self._compiler = tokens, compiler
        self.has_unicode_classes = True  # False if they would make the program too large, as \w{900} does.
        try:
            self._unchecked = self._compile()
        except Refusal:
            self.has_unicode_classes = False
            self._unchecked = self._compile()
        names = self._unchecked.group_names.items()
        self._marks = {number: tokens[int(name[len(_MARK) :])] for name, number in names if name.startswith(_MARK)}

    def search(self, body: bytes, start: int, end: int) -> Spans | None:
        while start <= end and (first := self._unchecked.search(body, start, end)):
            for spans in chain([first], self._alternatives(body, first, end)):
                if spans and self._failure(body, spans) is None:
                    return [span for group, span in enumerate(spans) if group not in self._marks]
            start = character_after(body, first[0][0])
        return None

    def _alternatives(self, body: bytes, failed: Spans, limit: int) -> Iterator[Spans | None]:
        """Other matches from the same start: the one that ASCII boundaries give, and then those that end elsewhere."""
        start, end = failed[0]
        yield self._with_ascii_boundaries.match(body, start, limit)
        if self._failure(body, failed) == end and (longest := self._longest.match(body, start, limit)):
            for other in chain(range(end + 1, longest[0][1] + 1), range(end - 1, start - 1, -1)):
                if not _is_inside_character(body, other):
                    yield self._unchecked.fullmatch(body, start, other)

    def _failure(self, body: bytes, spans: Spans) -> int | None:
        """The first place in a match where an assertion does not hold."""
        places = ((spans[group][0], _HOLDS[token]) for group, token in self._marks.items())
        return min((at for at, holds in places if at >= 0 and not holds(*_words_around(body, at))), default=None)

    @cached_property
    def _with_ascii_boundaries(self) -> Program:
        return self._compile(keeps_boundaries=True)

    @cached_property
    def _longest(self) -> Program:
        return self._compile(longest=True)

    def _compile(self, *, keeps_boundaries: bool = False, longest: bool = False) -> Program:
        def mark(at: int) -> str:
            return f"(?P<{_MARK}{at}>{syntax.for_ascii([self._tokens[at]]) if keeps_boundaries else ''})"

        source = syntax.for_unicode(self._tokens, mark, widens=self.has_unicode_classes)
        return self._compiler.compile(source, longest=longest)


def character_after(body: bytes, offset: int) -> int:
    """Where the character after the one at `offset` starts."""
    return next((at for at in range(offset + 1, offset + 4) if not _is_inside_character(body, at)), offset + 4)


def _is_inside_character(body: bytes, offset: int) -> bool:
    return offset < len(body) and body[offset] & 0xC0 == 0x80


def _words_around(body: bytes, offset: int) -> tuple[bool, bool]:
    return _is_word(shown(body[max(offset - 4, 0) : offset])[-1:]), _is_word(shown(body[offset : offset + 4])[:1])


def _is_word(character: str) -> bool:
    category = unicodedata.category(character or " ")
    return category[0] in "LM" or category in ("Nd", "Nl", "Pc") or character in ("\u200c", "\u200d")
