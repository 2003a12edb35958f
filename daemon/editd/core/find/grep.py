"""The lines of a text that match a pattern, in time linear in the text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from editd.core.find.grep_shortcuts import shortcuts
from editd.core.text import lines
from editd.core.text.text import Text, given, is_binary, shown
from editd.core.text.version import Version
from editd.protocol.errors import Refusal

MAX_PATTERN = 10_000
LINE_BYTES = 500
_BEFORE_MATCH = 150
_FALSE_LEADS = 16
_JOINED_BYTES = 4 << 20
_FILE_ANCHOR = re.compile(r"\\[Az]|\(\?\w*-")


def searchable(version: Version, configured: Callable[[], str | None]) -> bytes | None:
    """The content in UTF-8, or None for a binary file."""
    if "searchable as it is" in version.facts:
        return version.data
    if is_binary(version.data):
        return None
    text = Text.of(version, None, configured)
    if text.label is None:
        version.facts["searchable as it is"] = True
    return text.body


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


class _Lead(NamedTuple):
    """Where a shortcut matches next."""

    offset: int
    regex: Any


class Pattern:
    """Any thread may use it. RE2 lets other threads run while it scans."""

    def __init__(self, pattern: str, *, fixed: bool = False, case_sensitive: bool = True) -> None:
        if len(given(pattern)) > MAX_PATTERN:
            raise Refusal("too_large", f"A pattern may have {MAX_PATTERN:,} bytes. Look for a part of it.")
        if fixed:
            pattern = re.sub(r"[\\.^$*+?()[\]{}|]", r"\\\g<0>", pattern)
        if pattern.startswith("(?i)") and pattern[4:5] not in "*+?{":
            pattern, case_sensitive = pattern[4:], False
        _compile(pattern, "")  # The reason for a refusal should quote only what the caller wrote.
        flags = "(?m)" if case_sensitive else "(?mi)"
        self._regex = _compile(pattern, flags)
        tails = shortcuts(pattern)
        self._shortcuts = [_compile(tail, flags) for tail in tails]
        self._leads_are_matches = "|".join(tails) == pattern

        self._needs_whole_file = _FILE_ANCHOR.search(pattern) is not None
        self._sees_line_ends = "$" in pattern

    def among(self, bodies: Sequence[bytes]) -> Iterator[tuple[int, bytes, Iterator[int]]]:
        """For each body that may match: its index, its text with LF for CRLF, and its `matches`."""
        if self._needs_whole_file or len(bodies) < 2 or sum(map(len, bodies)) > _JOINED_BYTES:
            leads: dict[int, list[_Lead]] = {}
            candidates: Iterable[int] = range(len(bodies))
        else:
            bodies = [_with_bare_breaks(body) for body in bodies] if self._sees_line_ends else bodies
            candidates = sorted(leads := self._first_leads(bodies))
        for index in candidates:
            body = bodies[index] if leads and self._sees_line_ends else _with_bare_breaks(bodies[index])
            yield index, body, self.matches(body, leads.get(index) if body is bodies[index] else None)

    def matches(self, body: bytes, leads: list[_Lead] | None = None) -> Iterator[int]:
        """Where the first match of each matching line begins. The lines of `body` end in a bare LF."""
        at = 0
        if self._shortcuts:
            leads = leads or [_Lead(_find(shortcut, body, 0), shortcut) for shortcut in self._shortcuts]
            at = yield from self._follow(body, leads)
        while at < len(body) and (match := self._regex.search(body, at)):
            if match.start() == len(body) and body.endswith(b"\n"):
                return
            yield match.start()
            at = lines.end_of(body, match.start())

    def _first_leads(self, bodies: Sequence[bytes]) -> dict[int, list[_Lead]]:
        """One scan of many small texts together is much cheaper than a scan of each."""
        starts = list(accumulate((len(body) + 1 for body in bodies), initial=0))
        joined, found = b"\n".join(bodies), dict[int, list[_Lead]]()
        for regex in self._shortcuts or [self._regex]:
            at = 0
            while at < len(joined) and (match := regex.search(joined, at)):
                index = bisect_right(starts, match.start()) - 1
                found.setdefault(index, []).append(_Lead(match.start() - starts[index], regex))
                at = starts[index + 1]
        return found

    def _follow(self, body: bytes, leads: list[_Lead]) -> Generator[int, None, int]:
        """Tries the lines that shortcuts find, until too many fail. Returns where a plain scan must go on."""
        missed = 0
        while (offset := min(lead.offset for lead in leads)) < len(body):
            start, end = lines.start_of(body, offset), lines.end_of(body, offset)
            if missed == _FALSE_LEADS:
                return start
            if self._leads_are_matches:
                yield offset
            elif match := self._regex.search(body, start, end - body.endswith(b"\n", start, end)):
                yield match.start()
            else:
                missed += 1
            leads = [old if old.offset >= end else _Lead(_find(old.regex, body, end), old.regex) for old in leads]
        return len(body)


def _find(regex: Any, body: bytes, at: int) -> int:
    match = regex.search(body, at)
    return match.start() if match else len(body)


def _compile(pattern: str, flags: str) -> Any:
    import re2

    options = re2.Options()
    options.never_nl = options.never_capture = True
    options.log_errors = False
    try:
        return re2.compile((flags + pattern).encode(), options)
    except re2.error as error:
        reason = shown(error.args[0]) if isinstance(error.args[0], bytes) else str(error)
        raise Refusal(
            "invalid_params",
            f"The pattern is not valid ({reason[:200]}). It is RE2, without look-around or backreferences. "
            "Escape special characters, or set fixed_string.",
        ) from None


def listing(body: bytes, matches: Sequence[int], context: int, most: int) -> Iterator[str]:
    """The first `most` matching lines as `12:text`, and the lines around them as `13-text`, each once."""
    numbers = list(lines.numbers(body, matches))
    at, number = 0, 1
    for index, (match, line) in enumerate(zip(matches[:most], numbers, strict=False)):
        if line - context > number:
            at, number = lines.backward(body, match, context), line - context
        last = min([line + context, *(following - 1 for following in numbers[index + 1 : index + 2])])
        while number <= last and at < len(body):
            yield f"{number}:{excerpt(body, match)}" if number == line else f"{number}-{excerpt(body, at)}"
            at, number = lines.end_of(body, at), number + 1


def excerpt(body: bytes, offset: int, size: int = LINE_BYTES) -> str:
    """The line that holds `offset`. A long one is cut around that place, with … for what is left out."""
    start, end = lines.start_of(body, offset), lines.end_of(body, offset)
    end -= body.endswith(b"\n", start, end)
    if end - start <= size:
        return shown(body[start:end])
    first = max(start, min(offset - min(_BEFORE_MATCH, size // 3), end - size))
    last = first + size
    piece = body[_character_start(body, first) : _character_start(body, last)]
    return "…" * (first > start) + shown(piece) + "…" * (last < end)


def _character_start(body: bytes, offset: int) -> int:
    starts = (at for at in range(offset, max(offset - 4, -1), -1) if at == len(body) or body[at] & 0xC0 != 0x80)
    return next(starts, offset)
