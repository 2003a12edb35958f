"""Between a file's bytes and the text that an editor shows for them.

An editor strips a BOM, may change line ends, and decodes in its own way. None of that is a modification.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from editd.core.diff import rebase
from editd.core.text import encodings, lines, splice
from editd.core.text.encodings import UTF8
from editd.core.text.text import Text, is_binary
from editd.core.text.version import Version, hash_of

_BOM = "\ufeff".encode()
_REPLACEMENT = "\ufffd".encode()
_REPLACEMENTS = re.compile(b"(?:%s)+" % _REPLACEMENT)
# An editor may have chosen one of these by itself. One counts only if it gives exactly the editor's text.
_COMMON_CODECS = ("cp1252", "shift_jis", "euc_kr", "gb18030")


class Display(NamedTuple):
    """How one editor decodes one file."""

    codec: str = UTF8
    bom: bytes = b""

    def shown(self, version: Version | None) -> bytes:
        data = version.data.removeprefix(self.bom) if version else b""
        if self.codec == UTF8 and encodings.is_utf8(data):
            return data
        return data.decode(self.codec, "replace").encode()

    def saved(self, text: bytes) -> Version | None:
        """What the editor would write, or None if the codec cannot hold `text`."""
        text = text.removeprefix(_BOM) if self.bom else text
        try:
            return Version(self.bom + (text if self.codec == UTF8 else text.decode().encode(self.codec)))
        except UnicodeError:
            return None

    def text_for(self, version: Version) -> bytes | None:
        """The text that the editor would save as `version`, if there is one."""
        text = version.data.removeprefix(self.bom) if self.codec == UTF8 else self.shown(version)
        saved = self.saved(text)
        return text if saved and saved.hash == version.hash else None


def fingerprint(text: bytes) -> str:
    """Equal for texts that differ only in what editors change by themselves."""
    return hash_of(plain(text))


def display_of(fingerprint_: str, version: Version) -> Display | None:
    """The way in which a text with that fingerprint shows `version`, or None if it shows something else."""
    if "displays" not in version.facts:
        ways = [(fingerprint(display.shown(version)), display) for display in _displays(version)]
        version.facts["displays"] = {fingerprint(version.data): Display(), **dict(reversed(ways))}
    display: Display | None = version.facts["displays"].get(fingerprint_)
    return display


def may_show(text: bytes, version: Version) -> bool:
    """As `display_of`, but allows for a final line break that the editor adds, and for a codec that is not known."""
    if any(display_of(fingerprint(each), version) for each in (text, plain(text).removesuffix(b"\n"))):
        return True
    if Text.of(version).encoding:
        return False
    ours, theirs = lines.split(plain(text)), lines.split(plain(version.data))
    return len(ours) == len(theirs) and all(a == b or not b.isascii() for a, b in zip(ours, theirs, strict=True))


def likely_display(version: Version | None, text: bytes = b"") -> Display:
    """For a buffer of `text` that was never seen to show its file."""
    if version is None:
        return Display()
    display = next(_displays(version))
    return Display() if not display.bom and _REPLACEMENT in text else display


def with_ends_of(text: bytes, version: Version) -> bytes:
    """`text` with the line ends of an all-CRLF file, which some editors hide."""
    return lines.with_breaks(text, b"\r\n") if Text.of(version).eol == "crlf" else text


def is_crlf(text: bytes) -> bool:
    return 0 < lines.count(text, b"\r\n") == lines.count(text, b"\n")


def has_same_form(before: Version, after: Version) -> bool:
    """Whether only the text differs: not the encoding, the BOM, or the kind of line ends."""
    old, new = Text.of(before), Text.of(after)
    return not new.is_binary and (old.encoding, old.bom, old.eol) == (new.encoding, new.bom, new.eol)


def carried(before: bytes, after: bytes, onto: bytes, *, allow_alike: bool = False) -> bytes | None:
    """`onto` with the change from `before` to `after`, or None if it lacks the lines that the change touches."""
    try:
        return splice.apply(onto, rebase.merge(before, after, onto, allow_alike=allow_alike))
    except rebase.Conflict:
        return None


def has_change(text: bytes, before: bytes, after: bytes) -> bool:
    """Whether `text` has what the change from `before` to `after` made. It does if that could be undone in it."""
    return carried(plain(after), plain(before), plain(text)) is not None


def plain(text: bytes) -> bytes:
    """`text` without the differences that editors make by themselves."""
    text = text.removeprefix(_BOM)
    if b"\r" in text:
        text = lines.with_lf(text)
    # Looking for one byte is many times quicker than looking for three.
    return _REPLACEMENTS.sub(_REPLACEMENT, text) if _REPLACEMENT[0] in text else text


def _displays(version: Version) -> Iterator[Display]:
    """The likeliest first."""
    text = Text.of(version)
    if text.encoding:
        yield Display(text.encoding, text.bom)
    if text.encoding == UTF8 or text.bom:
        return
    yield Display("latin-1")
    yield Display()
    if not is_binary(version.data):
        yield from map(Display, _COMMON_CODECS)
