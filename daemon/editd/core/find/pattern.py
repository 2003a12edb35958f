"""A pattern as ripgrep reads it, and its matches in UTF-8 text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from editd.core.find import dialects, syntax
from editd.core.find.boundaries import CheckedProgram, character_after
from editd.core.find.clues import clues_of
from editd.core.find.grep_shortcuts import shortcuts
from editd.core.find.programs import Compiler, Program, Runner, Spans
from editd.core.text import lines
from editd.core.text.text import given
from editd.protocol.errors import Refusal

MAX_PATTERN = 10_000
# Trying a line costs about as much as scanning this many bytes. After a few that lie closer, a plain scan takes over.
_BYTES_A_LEAD, _FREE_LEADS = 2000, 2
_JOINED_BYTES, _JOINED_BYTES_A_FILE = 4 << 20, 24 << 10  # Copying larger files costs more than a scan of each.
_FILE_ANCHOR = re.compile(r"\\[Az]|\(\?\w*-")


class _Lead(NamedTuple):
    """Where a shortcut matches next."""

    offset: int
    shortcut: Program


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
        self.clues = clues_of("".join(tokens), case_sensitive=case_sensitive)
        self._compiler = compiler._replace(flags="(?m)" if case_sensitive else "(?mi)")
        self._tokens = tokens = syntax.simplified(syntax.as_word(tokens) if word else tokens)
        plain = self._compiler.compile(syntax.for_ascii(tokens))
        self.group_count, self.group_names = plain.group_count, plain.group_names

        self._multiline = multiline
        self._depends_on_unicode = any(map(syntax.depends_on_unicode, tokens))
        self._exact_for_ascii: Program | CheckedProgram = plain
        if syntax.for_ascii(tokens) != "".join(tokens):
            self._exact_for_ascii = CheckedProgram(tokens, self._compiler, only_for_ascii=True)
        self._needs_whole_file = multiline or _FILE_ANCHOR.search(pattern) is not None
        self._sees_line_ends = "$" in pattern
        tails = [] if multiline else shortcuts(tokens) or [tokens]
        self._shortcuts = [self._compiler.compile(syntax.loosely(tail)) for tail in tails]
        self._leads_are_matches = (
            "|".join(map(syntax.loosely, tails)) == "".join(tokens) and not self._depends_on_unicode
        )

    @property
    def fell_back_to_ascii(self) -> bool:
        r"""Whether `\w`, `\d` and `\s` have been taken as ASCII in other text, to keep the program small enough."""
        return "_unicode" in vars(self) and not self._unicode.has_unicode_classes

    def occurs_in(self, body: bytes) -> bool:
        return next(self.matches(_with_bare_breaks(body)), None) is not None

    def among(self, bodies: Sequence[bytes]) -> Iterator[tuple[int, bytes, Iterator[int]]]:
        """For each body that may match: its index, its text with LF for CRLF, and its `matches`."""
        joinable = min(_JOINED_BYTES, _JOINED_BYTES_A_FILE * len(bodies))
        if self._needs_whole_file or len(bodies) < 2 or sum(map(len, bodies)) > joinable:
            leads: dict[int, list[_Lead]] = {}
            candidates: Iterable[int] = range(len(bodies))
        else:
            bodies = [_with_bare_breaks(body) for body in bodies] if self._sees_line_ends else bodies
            candidates = sorted(leads := self._first_leads(bodies))
        for index in candidates:
            body = bodies[index] if leads and self._sees_line_ends else _with_bare_breaks(bodies[index])
            yield index, body, self.matches(body, leads.get(index) if body is bodies[index] else None)

    def matches(self, body: bytes, leads: list[_Lead] | None = None) -> Iterator[int]:
        """For each line that a match touches, the first place where one does. The lines of `body` end in a bare LF."""
        if self._multiline:
            yield from self._in_each_line(body)
            return
        end = len(body) - body.endswith(b"\n") if body else -1
        leads = leads or [_Lead(_find(shortcut, body, 0), shortcut) for shortcut in self._shortcuts]
        if (at := (yield from self._follow(body, leads, end))) <= end:
            program = self._program_for(body)
            while at <= end and (spans := program.search(body, at, end)):
                yield spans[0][0]
                at = body.find(b"\n", spans[0][0]) + 1 or end + 1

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

    def _first_leads(self, bodies: Sequence[bytes]) -> dict[int, list[_Lead]]:
        """One scan of many small texts together is much cheaper than a scan of each."""
        starts = list(accumulate((len(body) + 1 for body in bodies), initial=0))
        joined, found = b"\n".join(bodies), dict[int, list[_Lead]]()
        for shortcut in self._shortcuts:
            at = 0
            while at <= len(joined) and (spans := shortcut.search(joined, at, len(joined))):
                index = bisect_right(starts, spans[0][0]) - 1
                found.setdefault(index, []).append(_Lead(spans[0][0] - starts[index], shortcut))
                at = starts[index + 1]
        return found

    def _follow(self, body: bytes, leads: list[_Lead], last: int) -> Generator[int, None, int]:
        """Tries the lines that shortcuts find, while those are few. Returns where a plain scan must go on."""
        tried = 0
        while (offset := min(lead.offset for lead in leads)) <= last:
            start, end = lines.start_of(body, offset), body.find(b"\n", offset)
            end = last if end < 0 else end
            if (tried := tried + 1) > _FREE_LEADS + offset // _BYTES_A_LEAD:
                return start
            if self._leads_are_matches:
                yield offset
            elif spans := self._program_for(body[start:end]).search(body, start, end):
                yield spans[0][0]
            leads = [
                old if old.offset > end else _Lead(_find(old.shortcut, body, end + 1), old.shortcut) for old in leads
            ]
        return last + 1


def _find(program: Program, body: bytes, at: int) -> int:
    """Where the next match starts, or an offset past the end."""
    spans = at <= len(body) and program.search(body, at, len(body))
    return spans[0][0] if spans else len(body) + 1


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
