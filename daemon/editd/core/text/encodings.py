"""Which encoding a file has: by its BOM, by name, or by what it declares."""

import codecs
import re

from editd.core.text.lines import STEP
from editd.protocol.errors import Refusal

UTF8 = "utf-8"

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
_OTHER_NAMES = {"utf-8-bom": "utf-8-sig", "windows-31j": "cp932", "x-sjis": "shift_jis"}
_EMACS_ENDING = re.compile(r"-(unix|dos|mac)$")
_DECLARATIONS = (
    re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["']([-\w.]+)"""),
    re.compile(rb"(?:[^\n]*\n)??[ \t\f]*(?:#|//|/\*|;|%|--|<!--)[^\n]*?coding[:=][ \t]*([-\w.]+)"),
    re.compile(rb"""@charset "([-\w.]+)";"""),
    re.compile(rb"""(?is)\s*<.*?<meta[^>]{0,200}?charset\s*=\s*["']?([-\w.]+)"""),
)
_COMMON = ("shift_jis", "euc_kr", "gb18030", "cp1252")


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


def declared_in(data: bytes) -> str | None:
    """What a coding line, an XML declaration, `@charset` or an HTML `meta` declares."""
    match = next(filter(None, (pattern.match(data, 0, 1024) for pattern in _DECLARATIONS)), None)
    return match[1].decode() if match else None


def legacy(declared: str | None) -> str | None:
    """The codec for a declared name, if it extends ASCII and is no form of Unicode: those show in the bytes."""
    codec = _lookup(declared) if declared else None
    if codec is None or codec == "ascii" or codec.startswith("utf"):
        return None
    return codec if "<a=1\n".encode(codec) == b"<a=1\n" else None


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


def candidates(data: bytes) -> list[str]:
    """Common encodings in which the start of `data` decodes. They are suggestions, never used for writing."""
    sample = data[:STEP]
    if not re.search(rb"[\x80-\xff]{2}", sample):  # Accents among ASCII letters, rather than another script.
        return ["cp1252"]
    return [codec for codec in _COMMON if "\ufffd" not in sample.decode(codec, "replace")[:-1]]


def _lookup(name: str) -> str | None:
    name = _EMACS_ENDING.sub("", name[:60].lower())
    try:
        codec = codecs.lookup(_OTHER_NAMES.get(name, name)).name
        return codec if codec not in _NOT_FOR_FILES and "a".encode(codec) else None
    except (LookupError, ValueError):
        return None
