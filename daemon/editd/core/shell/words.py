"""Expands a word as bash does: quotes, variables, braces, `~`, splitting and globs.

Text that only running the command would give stands as `UNKNOWN`, or as `UNKNOWN_WORDS` if it may be split into several
words. While a word is expanded, its quoted special characters are moved to a private plane of Unicode, so that each
step can take the ones that it finds as unquoted.
"""

import fnmatch
import posixpath
import re
from collections.abc import Iterator
from typing import Protocol

from editd.core.shell.disk import Entry, Forecast, NotUnderstood

UNKNOWN, UNKNOWN_WORDS = "\0", "\0\1"
_QUOTES = "\2"  # It keeps `""` a word.
_MAX_WORDS = 2000
_MAX_VALUE = 1 << 18
_HIDE = {ord(mark): 0x10FF00 + ord(mark) for mark in "*?[]{},~ \t\n"}
_HIDE_IN_VALUE = {ord(mark): _HIDE[ord(mark)] for mark in "{},~"}
_SHOW = {hidden: code for code, hidden in _HIDE.items()} | {ord(_QUOTES): None}
_SHOW_IN_GLOB = {**_SHOW, **{_HIDE[ord(mark)]: f"[{mark}]" for mark in "*?["}}
RESERVED = re.compile("[\0-\2\r\U0010ff00-\U0010ffff]")

_PLAIN = re.compile(rb"[\w./:=@%+,^-]+")
_EXPANSIONS = rb"""
    | \$(?P<name>[A-Za-z_]\w*|[\d@*?$!\#-])
    | \$\{(?P<braced>\w+|[@*])(?:(?P<operator>%%?|\#\#?|:-)(?P<operand>[\w./*?-]*))?\}
    | (?P<sum>\$\(\([\w\s$*/%+-]*\)\))
    | (?P<substitution>\$\((?!\()|[<>]\()
    | `(?P<backticks>[^`\\]*)`
    | (?P<quote>") | (?P<joint>\\\n)
"""
_UNQUOTED = re.compile(
    rb"""(?P<bare>[^\s'"\\$`<>()|&;]+|\$$) | '(?P<text>[^']*)' | \\(?P<escaped>[^\n]) | \$'(?P<ansi>(?:[^'\\]|\\.)*)'"""
    + _EXPANSIONS,
    re.VERBOSE,
)
_QUOTED = re.compile(
    rb"""(?P<text>[^"\\$`]+|\\(?![$`"\\\n])|\$(?![\w{(\[@*?$!\#-])) | \\(?P<escaped>[$`"\\])""" + _EXPANSIONS,
    re.VERBOSE,
)
_BRACES = re.compile(r"\{(?:([^{},]*+,[^{}]*+)|(0|[1-9]\d{0,2})\.\.(0|[1-9]\d{0,2}))\}")
_OTHER_BRACES = re.compile(r"\{[^{]*?(?:,|\.\.)[^{]*?\}")
_WILD = re.compile(r"[*?]|\[[^\[]+\]")


class Context(Protocol):
    @property
    def folder(self) -> str | None: ...

    def variable(self, name: str) -> str: ...

    def substitute(self, start: int) -> tuple[str, int]:
        """Reads the `$(…)` or `<(…)` that starts there. Gives what it prints, and where it ends."""

    def run(self, script: str) -> str:
        """Reads a command, and gives what it prints."""


def is_known(word: str) -> bool:
    return UNKNOWN not in word


def value(source: bytes, start: int, end: int, context: Context) -> str:
    """The value of an assignment, which is neither split nor taken as a glob."""
    text = _with_home(_unquoted(source, start, end, context), context).translate(_SHOW)
    return text.replace(UNKNOWN_WORDS, UNKNOWN) if len(text) < _MAX_VALUE and ":~" not in text else UNKNOWN


def expand(source: bytes, start: int, end: int, context: Context, forecast: Forecast) -> list[str]:
    if _PLAIN.fullmatch(source, start, end):
        return [source[start:end].decode()]
    words = []
    for choice in _choices(_unquoted(source, start, end, context)):
        for word in filter(None, re.split("[ \t\n]+", choice)):
            words += _matches(_with_home(word, context), context.folder, forecast)
            if len(words) > _MAX_WORDS:
                return [UNKNOWN_WORDS]
    return words


def _unquoted(source: bytes, at: int, end: int, context: Context) -> str:
    text, is_quoted = "", False
    while at < end:
        if not (token := (_QUOTED if is_quoted else _UNQUOTED).match(source, at, end)) or len(text) > _MAX_VALUE:
            raise NotUnderstood
        at, kind = token.end(), token.lastgroup or ""
        if kind == "quote":
            text, is_quoted = text + _QUOTES, not is_quoted
        elif kind == "bare":
            text += token[kind].decode()
        elif kind in ("text", "escaped", "ansi"):
            piece = token[kind].decode()
            text += _QUOTES + (UNKNOWN if kind == "ansi" and "\\" in piece else piece.translate(_HIDE))
        elif kind != "joint":
            piece, at = (
                context.substitute(token.start()) if kind == "substitution" else (_expansion(token, context), at)
            )
            text += (
                piece.translate(_HIDE) if is_quoted else piece.translate(_HIDE_IN_VALUE).replace(UNKNOWN, UNKNOWN_WORDS)
            )
    if is_quoted or at > end:
        raise NotUnderstood
    return text


def _expansion(token: re.Match[bytes], context: Context) -> str:
    if token["backticks"] is not None:
        return context.run(token["backticks"].decode())
    if token["sum"]:
        if b"++" in token["sum"] or b"--" in token["sum"]:
            raise NotUnderstood
        return UNKNOWN
    name = (token["name"] or token["braced"]).decode()
    text = UNKNOWN_WORDS if name == "@" else context.variable(name)
    if not token["operator"] or not is_known(text):
        return text
    return _trimmed(text, token["operator"].decode(), token["operand"].decode())


def _trimmed(text: str, operator: str, operand: str) -> str:
    if operator == ":-":
        return text or operand
    if len(text) > 1000:
        return UNKNOWN
    cuts = range(len(text) + 1)
    for cut in reversed(cuts) if operator in ("%", "##") else cuts:
        kept, dropped = (text[:cut], text[cut:]) if operator[0] == "%" else (text[cut:], text[:cut])
        if fnmatch.fnmatchcase(dropped, operand):
            return kept
    return text


def _choices(word: str) -> list[str]:
    if "{" not in word:
        return [word]
    choices, at = [""], 0
    for found in _BRACES.finditer(word):
        first, last = int(found[2] or 0), int(found[3] or 0)
        parts = found[1].split(",") if found[1] else [str(number) for number in range(first, last + 1)]
        if not 0 < len(choices) * len(parts) <= min(_MAX_WORDS, _MAX_VALUE // len(word)):
            return [UNKNOWN_WORDS]
        choices, at = [choice + word[at : found.start()] + part for choice in choices for part in parts], found.end()
    choices = [choice + word[at:] for choice in choices]
    return [UNKNOWN_WORDS] if len(word) > 4096 or _OTHER_BRACES.search(choices[0]) else choices


def _with_home(word: str, context: Context) -> str:
    if word == "~" or word.startswith("~/"):
        return context.variable("HOME").translate(_HIDE) + word[1:]
    return UNKNOWN if word.startswith("~") or re.match(r"\w+=~", word) else word


def _matches(word: str, folder: str | None, forecast: Forecast) -> list[str]:
    plain = word.translate(_SHOW)
    if not _WILD.search(word):
        return [plain]
    # `**` goes down into folders in some shells, and not in others.
    if not is_known(word) or folder is None or "**" in word or "[:" in word or len(word) > 4096:
        return [UNKNOWN_WORDS]
    try:
        return list(_beneath("", word.split("/"), folder, forecast)) or [plain]
    except NotUnderstood:
        return [UNKNOWN_WORDS]


def _beneath(start: str, parts: list[str], folder: str, forecast: Forecast) -> Iterator[str]:
    part, *rest = parts
    if _WILD.search(part):
        pattern = part.replace("[^", "[!").translate(_SHOW_IN_GLOB)
        listed = fnmatch.filter(forecast.names(forecast.real(posixpath.join(folder, start))), pattern)
        names = [name for name in listed if not name.startswith(".") or pattern.startswith(".")]
    else:
        names = [part.translate(_SHOW)]
        if not rest:
            entry = forecast.entry(forecast.real(posixpath.join(folder, start, names[0]), follows=False))
            names = names if (entry is not Entry.MISSING if part else entry is Entry.FOLDER) else []
    for name in names:
        yield from _beneath(f"{start}{name}/", rest, folder, forecast) if rest else [start + name]
