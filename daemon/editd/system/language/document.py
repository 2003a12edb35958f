"""A file's text as a server is shown it, and LSP's ways to name a file and a place."""

import bisect
import os
import re
from functools import cached_property
from urllib.parse import quote, unquote_to_bytes, urlsplit

from editd.system.language.messages import Position

_LINE_END = re.compile(rb"\r\n?|\n")
_UNDECODED = re.compile("[\udc80-\udcff]")


def uri_of(real: str) -> str:
    return "file://" + quote(os.fsencode(real))


def path_of(uri: str) -> str | None:
    """The path in a server's URI, or None if it names no file on this machine."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    path = os.fsdecode(unquote_to_bytes(parts.path))
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return os.path.normpath(path) if is_local and path.startswith("/") and "\0" not in path else None


class ServerText:
    """Converts between offsets in `body`, a text's UTF-8, and a server's positions.

    A byte that is not UTF-8 is shown as one U+FFFD, so positions after it stay right. Unlike editd, LSP also ends a
    line at a lone CR. `hash` is that of the version which the text comes from, if there is one.
    """

    def __init__(self, body: bytes, hash: str = "") -> None:
        self.body = body
        self.hash = hash

    def text(self) -> str:
        text = _decoded(self.body)
        return text if text.isascii() else _UNDECODED.sub("\ufffd", text)

    def position(self, offset: int) -> Position:
        line = bisect.bisect_right(self._line_starts, offset) - 1
        return Position(line, len(_utf16(self.body[self._line_starts[line] : offset])) // 2)

    def offset(self, position: Position) -> int:
        """As LSP says, a position past the end of a line or of the text means that end."""
        starts = self._line_starts[position.line : position.line + 2] or [len(self.body)]
        line = self.body[starts[0] : starts[1] if len(starts) > 1 else None].rstrip(b"\r\n")
        if line.isascii():
            return starts[0] + min(position.character, len(line))
        before = _utf16(line)[: 2 * position.character].decode("utf-16-le", "surrogatepass")
        if "\ud800" <= before[-1:] <= "\udbff":  # It points into the middle of a character.
            before = before[:-1]
        return starts[0] + len(before.encode("utf-8", "surrogateescape"))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in _LINE_END.finditer(self.body))]


def _decoded(body: bytes) -> str:
    return body.decode("utf-8", "surrogateescape")


def _utf16(body: bytes) -> bytes:
    return _decoded(body).encode("utf-16-le", "surrogatepass")
