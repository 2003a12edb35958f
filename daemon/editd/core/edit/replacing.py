"""The rules of `replace`: what a replacement means, and what it makes of one text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from editd.core.find.pattern import Pattern
from editd.core.find.programs import Spans
from editd.core.text import lines
from editd.core.text.splice import Splice
from editd.core.text.text import Text, given
from editd.protocol.errors import Refusal
from editd.protocol.params import Replace

MAX_MATCHES_A_FILE = 2_000_000

_SPECIAL = re.compile(
    r"""\$(?P<dollar>[0-9]+) | \$\{(?P<braced>\w+)\} | \\(?P<backslash>[0-9]) | \\g<(?P<python>\w+)>
      | \$(?P<bare>[A-Za-z_]\w*) | (?P<escape>\$[$&] | \\[$\\nt])""",
    re.VERBOSE | re.ASCII,
)
_WORDS = re.compile(r"\\[bBwW<>]")
_ESCAPES: dict[str, bytes | int] = {"$$": b"$", "$&": 0, r"\$": b"$", "\\\\": b"\\", r"\n": b"\n", r"\t": b"\t"}

_Parts = list[bytes | int]  # Literal texts, and numbers of groups.


class Replaced(NamedTuple):
    """What a replacement makes of one text."""

    splices: list[Splice]
    doubtful: int  # Matches that were left, because an undecoded byte beside them may be a letter.


class Replacer:
    """A pattern and its replacement. New line breaks follow the line that the match starts on; groups keep theirs."""

    def __init__(self, pattern: Pattern, asked: Replace) -> None:
        self._pattern = pattern
        self._knows_words = asked.word or (asked.regex and _WORDS.search(asked.pattern) is not None)
        parts: _Parts = list(_parse(asked.replacement, pattern)) if asked.regex else [given(asked.replacement)]
        self._literal = b"".join(part for part in parts if isinstance(part, bytes))
        self._parts = {
            line_break: [lines.with_breaks(part, line_break) if isinstance(part, bytes) else part for part in parts]
            for line_break in (b"\n", b"\r\n")
        }

    def replace(self, text: Text, size_limit: int) -> Replaced:
        body, splices, doubtful = text.body, list[Splice](), 0
        parts, line_end, new_bytes = self._parts[b"\n"], -1, 0
        for spans in self._pattern.occurrences(body):
            start, end = spans[0]
            if self._knows_words and text.encoding is None and not body[max(start - 1, 0) : end + 1].isascii():
                doubtful += 1
                continue
            if start >= line_end and b"\n" in self._literal:  # Once for each line, however many matches it has.
                line_end = body.find(b"\n", start) + 1 or len(body) + 1
                parts = self._parts[lines.break_at(body, start)]
            splices.append(Splice(start, end, new := _expand(parts, body, spans)))
            new_bytes += len(new)
            if len(splices) > MAX_MATCHES_A_FILE or new_bytes > size_limit:
                raise Refusal("too_large", "There is too much to replace in one file. Use a shell tool on it.")
        if splices:
            text.check_new(self._literal)
        return Replaced(splices, doubtful)


def _expand(parts: _Parts, body: bytes, spans: Spans) -> bytes:
    return b"".join([part if isinstance(part, bytes) else body[slice(*spans[part])] for part in parts])


def _parse(replacement: str, pattern: Pattern) -> Iterator[bytes | int]:
    """A `$` or a backslash that starts nothing special is itself, as in `$HOME` or `\\d`."""
    at = 0
    for found in _SPECIAL.finditer(replacement):
        if found["bare"] and found["bare"] not in pattern.group_names:
            continue
        yield given(replacement[at : found.start()])
        yield _ESCAPES[found[0]] if found["escape"] else _group(found, pattern)
        at = found.end()
    yield given(replacement[at:])


def _group(found: re.Match[str], pattern: Pattern) -> int:
    name = found[found.lastgroup or 0]
    number = int(name[:9]) if name.isdigit() else pattern.group_names.get(name)
    if number is None or number > pattern.group_count:
        raise Refusal(
            "invalid_params",
            f"The replacement has {found[0][:40]}, but the pattern has no such group. Write $$ for a dollar sign, "
            "\\\\ for a backslash, and ${1}0 for a group before a digit.",
        )
    return number
