"""A version, seen as text.

Anchors, diffs and patches work on `body`: the content in UTF-8, without a BOM. For UTF-8 and for an unknown encoding
that is the file's own bytes. For any other encoding it is a translation, in which each unit that does not decode is
the byte 0xFF. Either way such bytes are shown as U+FFFD, and no anchor matches them.

A change goes back as splices of the original bytes, so the rest of the file is never encoded again.
"""

import codecs
from collections.abc import Callable, Sequence
from typing import TypeVar

from editd.core.text import encodings, lines, splice
from editd.core.text.encodings import UTF8
from editd.core.text.splice import Splice
from editd.core.text.version import Version
from editd.protocol.errors import Refusal

T = TypeVar("T")

SNIFFED = 8192
_UNDECODED = "\udcff"


def _mark_undecoded(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _UNDECODED, min(error.start + encodings.unit(error.encoding), len(error.object))


codecs.register_error("editd.mark", _mark_undecoded)


def shown(body: bytes) -> str:
    return body.decode(UTF8, "replace")


def given(text: str) -> bytes:
    """A caller's text, in the form of a body."""
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        code = ord(text[error.start])
        raise Refusal("encoding", f"The text has a lone surrogate, U+{code:04X}. Send whole characters.") from None


def is_binary(data: bytes, encoding: str | None = None) -> bool:
    if data.find(0, 0, SNIFFED) < 0:
        return False
    marked = encodings.by_bom(data)
    return encodings.unit(marked[1] if marked else encoding or UTF8) == 1


class Text:
    __slots__ = ("_configured", "body", "bom", "encoding", "version")

    def __init__(
        self,
        version: Version,
        encoding: str | None,
        bom: bytes = b"",
        configured: Callable[[], str | None] | None = None,
    ) -> None:
        self.version = version
        self.encoding = encoding  # None if it is unknown.
        self.bom = bom
        self._configured = configured  # Set if neither a BOM nor the caller chose the encoding.
        self.body = self._body_of(version.data[len(bom) :])

    @staticmethod
    def of(
        version: Version, encoding: str | None = None, configured: Callable[[], str | None] = lambda: None
    ) -> "Text":
        """`encoding` is the codec that the caller named; `configured` looks up the charset in .editorconfig."""
        data = version.data
        if marked := encodings.by_bom(data):
            return Text(version, marked[1], marked[0])
        if encoding:
            return Text(version, encodings.WITH_BOM.get(encoding, encoding))
        if _fact(version, "utf8", lambda: encodings.is_utf8(data)):
            return Text(version, UTF8, configured=configured)
        return Text(version, encodings.legacy(encodings.declared_in(data) or configured()), configured=configured)

    @staticmethod
    def blank(encoding: str | None, configured: Callable[[], str | None]) -> "Text":
        """The start of a new file."""
        bom = "".encode(encoding) if encoding in encodings.WITH_BOM and encoding else b""
        return Text.of(Version(bom), encoding, configured)

    @property
    def label(self) -> str | None:
        """What `read` says of the encoding. It can be passed back as `encoding`."""
        if self.encoding == UTF8:
            return "utf-8-sig" if self.bom else None
        return self.encoding or "unknown"

    @property
    def total_lines(self) -> int:
        return _fact(self.version, f"lines {self.encoding}", lambda: lines.total(self.body))

    @property
    def eol(self) -> str | None:
        """ "crlf", "mixed", or None if no line ends in CRLF."""
        return _fact(self.version, f"eol {self.encoding}", self._find_eol)

    def check_new(self, new: bytes) -> None:
        if self.encoding is None and not new.isascii():
            raise Refusal("encoding", f"The new text is not ASCII. {self.how_to_name_encoding()}")

    def how_to_name_encoding(self) -> str:
        guesses = " or ".join(encodings.candidates(self.version.data)) or "cp1252"
        return (
            "The file is not UTF-8 and declares no encoding. "
            f"Pass encoding (perhaps {guesses}; read with it first to check), or set charset in .editorconfig."
        )

    def encode(self, body: bytes) -> bytes:
        """The bytes of a file of this kind that holds `body`."""
        if body == self.body:
            return self.version.data
        codec = self.encoding
        # Unless the file shows itself to be UTF-8, it will be read by what its new text declares.
        if self._configured and codec and not body.isascii() and (codec != UTF8 or encodings.is_ascii(self.body)):
            codec = encodings.legacy(encodings.declared_in(body) or self._configured()) or UTF8
        data = _encoded(body, codec)
        if codec not in (UTF8, None) and data.decode(str(codec), "replace") != shown(body):
            raise Refusal("encoding", f"In {codec}, the text would read back as other characters. Use others.")
        return self.bom + data

    def spliced(self, splices: Sequence[Splice]) -> bytes:
        """The file's bytes after `splices` of its body."""
        body = splice.apply(self.body, splices)
        if self.encoding not in (UTF8, None):
            return self._spliced_in_place(splices, body, self.encoding)
        # ASCII is valid in most encodings, so the first other character follows what the file declares.
        if self._configured and not all(new.isascii() for _, _, new in splices):
            return self.encode(body)
        return self.bom + body

    def hand_down(self, spliced: Version, splices: Sequence[Splice]) -> None:
        """Spares the next version a scan: ASCII spliced into UTF-8 at whole characters is UTF-8."""
        if self.label is None and self.version.facts.get("utf8") and all(new.isascii() for _, _, new in splices):
            spliced.facts["utf8"] = True

    def _spliced_in_place(self, splices: Sequence[Splice], body: bytes, codec: str) -> bytes:
        data = self.version.data
        moved: list[Splice] = []
        at, offset = 0, len(self.bom)
        for start, end, new in splices:
            first = min(offset + _encoded_size(self.body[at:start], codec), len(data))
            at, offset = end, min(first + _encoded_size(self.body[start:end], codec), len(data))
            moved.append(Splice(first, offset, _encoded(new, codec)))
        result = splice.apply(data, moved)
        if self._body_of(result[len(self.bom) :]) == body:
            return result
        # An encoding with shift states cannot be spliced. Encoding it all is safe if that reproduces the old file.
        if encodings.is_utf8(self.body) and self.bom + _encoded(self.body, codec) == data:
            result = _encoded(body, codec)
            if self._body_of(result) == body:
                return self.bom + result
        raise Refusal(
            "encoding",
            f"In {codec}, the new text would not read back as it was sent, or would change its neighbours. "
            "Check the encoding, or replace the whole line.",
        )

    def _body_of(self, data: bytes) -> bytes:
        if self.encoding is None or self.encoding == UTF8:
            return data
        return data.decode(self.encoding, "editd.mark").encode(UTF8, "surrogateescape")

    def _find_eol(self) -> str | None:
        if lines.find(self.body, b"\r") < 0 or not (crlf := lines.count(self.body, b"\r\n")):
            return None
        return "crlf" if crlf == lines.count(self.body, b"\n") else "mixed"


def _fact(version: Version, name: str, learn: Callable[[], T]) -> T:
    if name not in version.facts:
        version.facts[name] = learn()
    fact: T = version.facts[name]
    return fact


def _encoded_size(body: bytes, codec: str) -> int:
    return len(body.replace(b"\xff", b"?").decode().encode(codec, "replace"))


def _encoded(body: bytes, codec: str | None) -> bytes:
    if codec is None or codec == UTF8:
        return body
    text = shown(body)
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        character = text[error.start]
        raise Refusal(
            "encoding",
            f"The file's encoding, {codec}, cannot hold {character!r} (U+{ord(character):04X}). "
            'Use another character or an escape, or write the whole file with encoding "utf-8".',
        ) from None
