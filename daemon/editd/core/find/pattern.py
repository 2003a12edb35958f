"""A pattern as ripgrep reads it, and its matches in UTF-8 text."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from editd.core.find import dialects, syntax
from editd.core.find.boundaries import CheckedProgram, character_after
from editd.core.find.clues import clues_of
from editd.core.find.programs import Compiler, Program, Runner, Spans
from editd.core.find.superset import Superset, superset
from editd.core.text import lines
from editd.core.text.text import given
from editd.protocol.errors import Refusal

MAX_PATTERN = 10_000
_MAX_FILTERED_TOKENS = 2000
_SURELY_FITS = 400  # The size of a program for ASCII whose form for Unicode is still small enough.


class Pattern:
    r"""Making one may take a moment, so do it in a thread. Any thread may then use it.

    A match lies within one line unless the pattern is `multiline`. CRLF counts as `\n`. Only with `groups` do matches
    tell where their groups are, which takes longer.
    """

    def __init__(
        self,
        pattern: str,
        *,
        fixed: bool = False,
        case_sensitive: bool = True,
        word: bool = False,
        multiline: bool = False,
        groups: bool = False,
        runner: Runner | None = None,
    ) -> None:
        if len(given(pattern)) > MAX_PATTERN:
            raise Refusal("too_large", f"A pattern may have {MAX_PATTERN:,} bytes. Look for a part of it.")
        if fixed:
            pattern = syntax.escape(pattern.replace("\r\n", "\n"))
        if pattern.startswith("(?i)") and pattern[4:5] not in "*+?{":
            pattern, case_sensitive = pattern[4:], False
        tokens = syntax.tokens_of(pattern)
        dialects.refuse_misread(tokens)
        compiler = Compiler(runner or Runner(), "", multiline, groups)
        compiler.compile(syntax.for_ascii(tokens))  # The reason for a refusal should quote only what the caller wrote.
        self._can_filter = len(tokens) <= _MAX_FILTERED_TOKENS and syntax.is_read_by_tokens(tokens)
        self._ignores_case = not case_sensitive or syntax.has_flag(tokens, "i")
        self.clues = clues_of(tokens, self._ignores_case) if self._can_filter else [[]]
        self._compiler = compiler._replace(flags="(?m)" if case_sensitive else "(?mi)")
        self._tokens = tokens = syntax.simplified(syntax.as_word(tokens) if word else tokens)
        plain = self._compiler.compile(syntax.for_ascii(tokens))
        self.group_count, self.group_names = plain.group_count, plain.group_names
        self._size = plain.size

        self._multiline = multiline
        self._depends_on_unicode = any(map(syntax.depends_on_unicode, tokens))
        self._exact_for_ascii: Program | CheckedProgram = plain
        if syntax.for_ascii(tokens) != "".join(tokens):
            self._exact_for_ascii = CheckedProgram(tokens, self._compiler, only_for_ascii=True)

    @property
    def fell_back_to_ascii(self) -> bool:
        r"""Whether `\w`, `\d` and `\s` have been taken as ASCII in other text, to keep the program small enough."""
        return "_unicode" in vars(self) and not self._unicode.has_unicode_classes

    @cached_property
    def superset(self) -> Superset | None:
        """For ripgrep. A pattern that may fall back to ASCII has none, since any file can make a search say so."""
        if not self._can_filter or (self._depends_on_unicode and self._size > _SURELY_FITS):
            return None
        return superset(self._tokens, ignores_case=self._ignores_case, multiline=self._multiline)

    def occurs_in(self, body: bytes) -> bool:
        return next(self.in_lines(body)[1], None) is not None

    def in_lines(self, body: bytes) -> tuple[bytes, Iterator[int]]:
        """The text with LF for CRLF, and a place in each of its lines that match."""
        bare = _with_bare_breaks(body)
        return bare, self._in_each_line(bare) if self._multiline else self._in_single_lines(bare)

    def occurrences(self, body: bytes) -> Iterator[Spans]:
        """All matches, none overlapping, in a text that may have CRLF. None begins or ends between CR and LF."""
        bare = _with_bare_breaks(body)
        if len(bare) == len(body):
            yield from self._all(body)
            return
        # Where, in the bare text, each LF stands that has lost its CR.
        shortened = [found.start() - count for count, found in enumerate(re.finditer(b"\r\n", body))]
        for spans in self._all(bare):
            yield [(start + bisect_left(shortened, start), end + bisect_left(shortened, end)) for start, end in spans]

    def _all(self, body: bytes) -> Iterator[Spans]:
        program, at, last_end = self._program_for(body), 0, -1
        while at <= len(body) and (spans := program.search(body, at, len(body))):
            start, at = spans[0]
            is_past_last_line = start == len(body) and body[-1:] in (b"", b"\n")
            if start < at or not (start == last_end or is_past_last_line):
                yield spans
            last_end, at = at, at if start < at else character_after(body, at)

    def _in_single_lines(self, body: bytes) -> Iterator[int]:
        program, at, last = self._program_for(body), 0, len(body) - body.endswith(b"\n") if body else -1
        while at <= last and (spans := program.search(body, at, last)):
            yield spans[0][0]
            at = body.find(b"\n", spans[0][0]) + 1 or last + 1

    def _in_each_line(self, body: bytes) -> Iterator[int]:
        next_line = 0
        for (start, end), *_ in self._all(body):
            at = max(start, next_line)
            while at < end or at == start >= next_line:
                self._compiler.runner.check()
                yield at
                at = next_line = body.find(b"\n", at) + 1 or len(body) + 1

    def _program_for(self, text: bytes) -> Program | CheckedProgram:
        return self._unicode if self._depends_on_unicode and not text.isascii() else self._exact_for_ascii

    @cached_property
    def _unicode(self) -> CheckedProgram:
        return CheckedProgram(self._tokens, self._compiler)


def _with_bare_breaks(body: bytes) -> bytes:
    """LF for each CRLF."""
    if lines.find(body, b"\r") < 0:
        return body
    return b"".join(piece.replace(b"\r\n", b"\n") for piece in _pieces(body))


def _pieces(body: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(body):
        end = lines.end_of(body, at + lines.STEP)
        yield body[at:end]
        at = end
