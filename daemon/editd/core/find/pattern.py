"""A pattern as ripgrep reads it, and its matches in UTF-8 text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property

from editd.core.find import dialects, syntax
from editd.core.find.boundaries import CheckedProgram, character_after
from editd.core.find.clues import clues_of
from editd.core.find.programs import Compiler, Program, Runner, Spans
from editd.core.find.spotter import Spotter
from editd.core.text import lines
from editd.core.text.text import given
from editd.protocol.errors import Refusal

MAX_PATTERN = 10_000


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
        self.clues = clues_of(tokens, case_sensitive=case_sensitive, multiline=multiline)
        self.spotter = Spotter(self.clues) if self.clues else None
        self._leads_are_matches = self.spotter is not None and self.spotter.finds_matches and not word
        self._compiler = compiler._replace(flags="(?m)" if case_sensitive else "(?mi)")
        self._tokens = tokens = syntax.simplified(syntax.as_word(tokens) if word else tokens)
        plain = self._compiler.compile(syntax.for_ascii(tokens))
        self.group_count, self.group_names = plain.group_count, plain.group_names

        self._multiline = multiline
        self._depends_on_unicode = any(map(syntax.depends_on_unicode, tokens))
        self._exact_for_ascii: Program | CheckedProgram = plain
        if syntax.for_ascii(tokens) != "".join(tokens):
            self._exact_for_ascii = CheckedProgram(tokens, self._compiler, only_for_ascii=True)

    @property
    def fell_back_to_ascii(self) -> bool:
        r"""Whether `\w`, `\d` and `\s` have been taken as ASCII in other text, to keep the program small enough."""
        return "_unicode" in vars(self) and not self._unicode.has_unicode_classes

    def occurs_in(self, body: bytes) -> bool:
        return any(next(matches, None) is not None for _, _, matches in self.among([body]))

    def among(self, bodies: Iterable[bytes]) -> Iterator[tuple[int, bytes, Iterator[int]]]:
        """For each body that may match: its index, its text with LF for CRLF, and a place in each matching line."""
        for index, body in enumerate(bodies):
            leads, are_all = self.spotter.leads(body) if self.spotter else ([], False)
            if leads or not are_all:
                bare = _with_bare_breaks(body)
                if self._multiline:
                    yield index, bare, self._in_each_line(bare)
                    continue
                if self.spotter and bare is not body:
                    leads, are_all = self.spotter.leads(bare)
                yield index, bare, self._in_single_lines(bare, leads, are_all)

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

    def _in_single_lines(self, body: bytes, leads: list[int], are_all: bool) -> Iterator[int]:
        """Tries the lines in which `leads` end. Unless those are all, it then scans the rest."""
        at, last = 0, len(body) - body.endswith(b"\n") if body else -1
        for lead in leads:
            if lead > at:
                end = found if (found := body.find(b"\n", lead)) >= 0 else last
                if self._leads_are_matches:
                    yield lead - 1
                else:
                    start = lines.start_of(body, lead)
                    if spans := self._program_for(body[start:end]).search(body, start, end):
                        yield spans[0][0]
                at = end + 1
        if not are_all:
            program = self._program_for(body)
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
