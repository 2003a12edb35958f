"""A version, seen as text.

Anchors, diffs and patches work on `body`: the content in UTF-8, without a BOM. For UTF-8 and for an unknown encoding
that is the file's own bytes. For any other encoding it is a translation, in which each unit that does not decode is
the byte 0xFF. Either way such bytes are shown as U+FFFD, and no anchor matches them.

In a file with CRs and no LF, `body` has an LF for each CR, so that no other code needs to know of a third line end.
`stored` is the text with the file's own line ends. Offsets in the two are the same.

A change goes back as splices of the original bytes, so the rest of the file is never encoded again.
"""

import codecs
import copy
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from editd.core.text import encodings, lines, splice, supersets
from editd.core.text.encodings import UTF8, Configured
from editd.core.text.splice import Splice
from editd.core.text.supersets import Charset
from editd.core.text.version import Version
from editd.protocol.errors import Refusal

T = TypeVar("T")

SNIFFED = 8192
_UTF8 = Charset(UTF8, UTF8)
_UNDECODED = "\udcff"
_PDF = re.compile(rb"%PDF-\d\.\d")
_CONTROLS = re.compile(r"\x00+|[\x01-\x08\x0e-\x1a\x1c-\x1f]")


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


def _unconfigured() -> None:
    return None


def is_binary(data: bytes, encoding: str | None = None, configured: Configured = _unconfigured) -> bool:
    """A PDF is, and so is a file with a NUL near its start, unless it is UTF-16 or -32.

    `encoding` is the codec that the caller named. It opens such a file if that is otherwise text.
    """
    if data.find(0, 0, SNIFFED) < 0 and not _PDF.match(data):
        return False
    marked = encodings.by_bom(data)
    if encodings.unit(marked[1] if marked else encoding or UTF8) > 1:
        return False
    if encoding is None:
        return encodings.unmarked_utf16(data[:SNIFFED], configured) is None
    start = encodings.decoded_start(data[:SNIFFED], encoding)
    # A tenth of compressed data is control characters, and more of most other binary data.
    return start is None or len(_CONTROLS.findall(start)) > 8 + len(start) // 32


def is_plain(version: Version) -> bool:
    """Whether `Text.of` has found that the bytes are their own body, as they are unless an encoding is named."""
    return bool(version.facts.get("plain"))


def has_stray_nul(data: bytes) -> bool:
    """Whether a file that counts as binary looks like lines of UTF-8 with a few NULs in them."""
    start = data[:SNIFFED]
    return 0 < 16 * start.count(0) < len(start) and b"\n" in start and not is_binary(start, UTF8)


class Text:
    """One version of a file, decoded. It also turns a changed body back into that file's kind of bytes.

    Make one with `Text.of`, or with `Text.blank` for a file that does not exist yet.
    """

    __slots__ = ("_charset", "_configured", "_is_named", "body", "bom", "encoding", "stored", "version")

    def __init__(
        self,
        version: Version,
        encoding: Charset | str | None,
        bom: bytes = b"",
        configured: Configured | None = None,
        is_named: bool = False,
    ) -> None:
        self.version = version
        self._charset = Charset(encoding, encoding) if isinstance(encoding, str) else encoding
        self.encoding = self._charset.codec if self._charset else None  # None if it is unknown.
        self.bom = bom
        self._configured = configured  # Set if neither a BOM nor the caller chose the encoding.
        self._is_named = is_named
        self.stored = self.body = _decoded(version.data[len(bom) :], self.encoding)
        if b"\n" not in self.stored and b"\r" in self.stored:
            self.body = self.stored.replace(b"\r", b"\n")

    @staticmethod
    def of(version: Version, encoding: str | None = None, configured: Configured = _unconfigured) -> "Text":
        """`encoding` is the codec that the caller named."""
        data = version.data
        if not encoding and is_plain(version):
            return Text(version, _UTF8, configured=configured)
        if marked := encodings.by_bom(data):
            return Text(version, marked[1], marked[0], is_named=bool(encoding))
        if encoding in supersets.MULTIBYTE and encodings.decoded_start(data, encoding) is None:
            return Text(version, Charset.widened(encoding), is_named=True)
        if encoding:
            return Text(version, encodings.WITH_BOM.get(encoding, encoding), is_named=True)
        is_utf8 = _fact(version, "utf8", lambda: encodings.is_utf8(data))
        if is_utf8 and data.find(0, 0, SNIFFED) < 0:
            version.facts["plain"] = (b"\n" in data or b"\r" not in data) and not _PDF.match(data)
        elif utf16 := encodings.unmarked_utf16(data[:SNIFFED], configured):
            return Text(version, utf16)
        return Text(version, _UTF8 if is_utf8 else encodings.declared(data, configured), configured=configured)

    @staticmethod
    def blank(encoding: str | None, configured: Configured) -> "Text":
        """The start of a new file."""
        bom = "".encode(encoding) if encoding in encodings.WITH_BOM and encoding else b""
        return Text.of(Version(bom), encoding, configured)

    @property
    def is_binary(self) -> bool:
        is_wide = encodings.unit(self.encoding or UTF8) > 1
        return not is_wide and is_binary(self.version.data, self.encoding if self._is_named else None)

    @property
    def label(self) -> str | None:
        """What `read` says of the encoding. It can be passed back as `encoding`."""
        if self.encoding == UTF8:
            return "utf-8-sig" if self.bom else None
        if (charset := self._charset) is None:
            return "unknown"
        return _fact(self.version, f"name {charset}", lambda: charset.name_for(self.version.data))

    @property
    def total_lines(self) -> int:
        return _fact(self.version, f"lines {self.encoding} {self._has_cr_lines}", lambda: lines.total(self.body))

    @property
    def eol(self) -> str | None:
        """How lines end: "crlf", "mixed", "cr", or None if all end in a bare LF."""
        return "cr" if self._has_cr_lines else _fact(self.version, f"eol {self.encoding}", self._find_eol)

    @property
    def _has_cr_lines(self) -> bool:
        return self.body is not self.stored

    def as_stored(self) -> "Text":
        """This text as git sees it: a CR ends no line, and a new LF is stored as it is."""
        if not self._has_cr_lines:
            return self
        plain = copy.copy(self)
        plain.body = self.stored
        return plain

    def with_own_breaks(self, new: bytes) -> bytes:
        """A whole new body, with the line ends that all lines of this one have."""
        if self._has_cr_lines:
            return lines.with_lf(new)
        return lines.with_breaks(new, b"\r\n") if self.eol == "crlf" else new

    def check_new(self, new: bytes) -> None:
        if self.encoding is None and not new.isascii():
            raise Refusal("encoding", f"The new text is not ASCII. {self.how_to_name_encoding()}")

    def how_to_name_encoding(self) -> str:
        """Advice for a text with bytes that do not decode. It suggests no encoding: a wrong one would be believed."""
        if self.encoding:
            return f"Parts of the file are not {self.label or UTF8}. If it has another encoding, pass that."
        return (
            "The file is not UTF-8, and declares no other encoding. Read it with encoding set to the usual one for its "
            "language, and use that if the text reads right. Or set charset in .editorconfig."
        )

    def encode(self, body: bytes) -> bytes:
        """The bytes of a file of this kind that holds `body`."""
        return self._encode_stored(self._to_store(body))

    def spliced(self, splices: Sequence[Splice]) -> bytes:
        """The file's bytes after `splices` of its body."""
        if self._has_cr_lines:
            splices = [change._replace(new=self._to_store(change.new)) for change in splices]
        if self._charset and self.encoding != UTF8:
            return self._spliced_in_place(splices, self._charset)
        stored = splice.apply(self.stored, splices)
        # ASCII is valid in most encodings, so the first other character follows what the file declares.
        if self._configured and not (self.stored and all(new.isascii() for _, _, new in splices)):
            return self._encode_stored(stored)
        return self.bom + stored

    def hand_down(self, spliced: Version, splices: Sequence[Splice]) -> None:
        """Spares the next version a scan: ASCII spliced into UTF-8 at whole characters is UTF-8."""
        if self.label is None and self.version.facts.get("utf8") and all(new.isascii() for _, _, new in splices):
            spliced.facts["utf8"] = True

    def _to_store(self, new: bytes) -> bytes:
        return lines.with_lf(new).replace(b"\n", b"\r") if self._has_cr_lines else new

    def _encode_stored(self, stored: bytes) -> bytes:
        if stored == self.stored:
            return self.version.data
        charset = self._charset
        if self._configured and not self.stored and (form := encodings.for_new_file(stored, self._configured)):
            return _encoded(stored.removeprefix(codecs.BOM_UTF8) if form == "utf-8-sig" else stored, form)
        # Unless the file shows itself to be UTF-8, it will be read by what its new text declares.
        may_declare = charset and not stored.isascii() and (self.encoding != UTF8 or encodings.is_ascii(self.stored))
        if self._configured and may_declare:
            charset = encodings.declared(stored, self._configured)
        if charset is None or charset.codec == UTF8:
            return self.bom + stored
        text = shown(charset.respelt(stored))
        charset.require_fit(shown(self.stored), text)
        data = _encoded(text.encode(), charset.codec)
        if data.decode(charset.codec, "replace") != text:
            raise Refusal("encoding", f"In {charset.codec}, the text would read back as other characters. Use others.")
        return self.bom + data

    def _spliced_in_place(self, splices: Sequence[Splice], charset: Charset) -> bytes:
        data, codec = self.version.data, charset.codec
        splices = [change._replace(new=charset.respelt(change.new)) for change in splices]
        removed = b"".join(self.stored[start:end] for start, end, _ in splices)
        charset.require_fit(shown(removed), shown(b"".join(new for _, _, new in splices)))
        moved: list[Splice] = []
        at, offset = 0, len(self.bom)
        for start, end, new in splices:
            first = min(offset + _encoded_size(self.stored[at:start], codec), len(data))
            at, offset = end, min(first + _encoded_size(self.stored[start:end], codec), len(data))
            moved.append(Splice(first, offset, _encoded(new, codec)))
        result, expected = splice.apply(data, moved), splice.apply(self.stored, splices)
        if _decoded(result[len(self.bom) :], codec) == expected:
            return result
        # An encoding with shift states cannot be spliced. Encoding it all is safe if that reproduces the old file.
        if encodings.is_utf8(self.stored) and self.bom + _encoded(self.stored, codec) == data:
            result = _encoded(expected, codec)
            if _decoded(result, codec) == expected:
                return self.bom + result
        raise Refusal(
            "encoding",
            f"In {codec}, the new text would not read back as it was sent, or would change its neighbours. "
            "Check the encoding, or replace the whole line.",
        )

    def _find_eol(self) -> str | None:
        if lines.find(self.body, b"\r") < 0 or not (crlf := lines.count(self.body, b"\r\n")):
            return None
        return "crlf" if crlf == lines.count(self.body, b"\n") else "mixed"


def comparable(*texts: Text) -> Sequence[Text]:
    """Versions of one file, for a diff or a merge. If they differ in CR against LF, their bodies then show that."""
    return [text.as_stored() for text in texts] if any(b"\n" in text.stored for text in texts) else texts


def _fact(version: Version, name: str, learn: Callable[[], T]) -> T:
    if name not in version.facts:
        version.facts[name] = learn()
    fact: T = version.facts[name]
    return fact


def _decoded(data: bytes, codec: str | None) -> bytes:
    if codec is None or codec == UTF8:
        return data
    return data.decode(codec, "editd.mark").encode(UTF8, "surrogateescape")


def _encoded_size(body: bytes, codec: str) -> int:
    return len(body.replace(b"\xff", b"?").decode().encode(codec, "replace"))


def _encoded(body: bytes, codec: str) -> bytes:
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
