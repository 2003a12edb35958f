"""Which encoding a file has: by its BOM, by name, or by what it declares. Nothing here guesses."""

import codecs
import re
from collections.abc import Callable
from typing import TypeAlias

from editd.core.text.lines import STEP, with_lf
from editd.core.text.supersets import Charset
from editd.protocol.errors import Refusal

UTF8 = "utf-8"

# Looks up a file's `charset` in .editorconfig. That reads the disk, so it is called only when the answer matters.
Configured: TypeAlias = Callable[[], str | None]

# UTF-32 comes first: its little-endian BOM starts with that of UTF-16.
_BOMS = (
    (codecs.BOM_UTF8, UTF8),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_ANY_BOM = tuple(bom for bom, _ in _BOMS)
# Names that ask for a BOM in a new file, and the codec that each stands for without one.
WITH_BOM = {"utf-8-sig": UTF8, "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_NOT_FOR_FILES = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "charmap"}
_OTHER_NAMES = {
    "utf-8-bom": "utf-8-sig",
    "windows-31j": "cp932",
    "x-sjis": "shift_jis",
    "windows-874": "cp874",
    "windows-949": "cp949",
    "x-gbk": "gbk",
}
_EMACS_ENDING = re.compile(r"-(unix|dos|mac)$")
_DECLARATIONS = (
    re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["']([-\w.]+)"""),
    re.compile(rb"(?:[^\n]*\n)??[ \t\f]*(?:#|//|/\*|;|%|--|<!--)[^\n]*?coding[:=][ \t]*([-\w.]+)"),
)
_DECLARATIONS_FOR_BROWSERS = (
    re.compile(rb"""@charset "([-\w.]+)";"""),
    re.compile(rb"""(?is)\s*(?=<).*?<meta[^>]{0,200}?charset\s*=\s*["']?([-\w.]+)"""),
)
_HTML = re.compile(rb"(?i)<!doctype\s+html|<html[\s>]")


def by_bom(data: bytes) -> tuple[bytes, str] | None:
    return next(found for found in _BOMS if data.startswith(found[0])) if data.startswith(_ANY_BOM) else None


def unit(codec: str) -> int:
    """The bytes in a code unit."""
    return 2 if codec.startswith("utf-16") else 4 if codec.startswith("utf-32") else 1


def named(name: str | None) -> str | None:
    """The codec for an `encoding` parameter. A caller that echoes "unknown" has named none."""
    if name is None or name == "unknown":
        return None
    if codec := _lookup(name):
        return codec
    raise Refusal("invalid_params", f"{name[:60]!r} is no encoding. Pass one such as utf-8, cp1252 or shift_jis.")


def declared(data: bytes, configured: Configured) -> Charset | None:
    """What `data` declares, or else .editorconfig, if that extends ASCII. Forms of Unicode show in the bytes."""
    match = _declaration(data)
    codec = _lookup(match[1].decode() if match else configured())
    if codec is None or codec == "ascii" or codec.startswith("utf") or "<a=1\n".encode(codec) != b"<a=1\n":
        return None
    is_for_browsers = (match and match.re in _DECLARATIONS_FOR_BROWSERS) or _HTML.search(data, 0, 1024)
    return Charset.widened(codec, bool(is_for_browsers))


def for_new_file(body: bytes, configured: Configured) -> str | None:
    """The form of Unicode, other than plain UTF-8, that .editorconfig asks for, unless `body` declares its own."""
    codec = _lookup(configured())
    if codec not in ("utf-8-sig", "utf-16-le", "utf-16-be"):
        return None
    match = _declaration(body)
    return codec if not match or codec.startswith(_lookup(match[1].decode()) or "") else None


def unmarked_utf16(sample: bytes, configured: Configured) -> str | None:
    """The UTF-16 codec that .editorconfig gives a file with no BOM, if the file's start is text in that codec."""
    possible = [codec for codec in ("utf-16-le", "utf-16-be") if "\0" not in (decoded_start(sample, codec) or "\0")]
    return codec if possible and (codec := _lookup(configured())) in possible else None


def decoded_start(sample: bytes, codec: str) -> str | None:
    """The text of a file's first bytes, which may end inside a character. None if they are not in that encoding."""
    try:
        return codecs.getincrementaldecoder(codec)().decode(sample)
    except UnicodeError:
        return None


def is_multibyte(codec: str) -> bool:
    """Whether the later bytes of a character can look like ASCII, as in Shift_JIS."""
    return codec.startswith(("shift_jis", "cp932", "cp949", "cp950", "gbk", "gb18030", "big5", "johab"))


def is_ascii(data: bytes) -> bool:
    return all(data[at : at + 4 * STEP].isascii() for at in range(0, len(data), 4 * STEP))


def is_utf8(data: bytes) -> bool:
    at = 0
    try:
        while at < len(data):
            at += codecs.utf_8_decode(data[at : at + STEP], "strict", at + STEP >= len(data))[1]
    except UnicodeDecodeError:
        return False
    return True


def _declaration(data: bytes) -> re.Match[bytes] | None:
    """An XML declaration, a coding line, `@charset` or an HTML `meta`."""
    start = with_lf(data[:1024])
    patterns = (*_DECLARATIONS, *_DECLARATIONS_FOR_BROWSERS)
    return next(filter(None, (pattern.match(start) for pattern in patterns)), None)


def _lookup(name: str | None) -> str | None:
    if not name:
        return None
    name = _EMACS_ENDING.sub("", name[:60].lower())
    try:
        codec = codecs.lookup(_OTHER_NAMES.get(name, name)).name
        return codec if codec not in _NOT_FOR_FILES and "a".encode(codec) else None
    except (LookupError, ValueError):
        return None
