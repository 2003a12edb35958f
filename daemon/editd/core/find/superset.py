r"""A regex for ripgrep that matches in a file wherever a pattern does, and perhaps elsewhere too.

ripgrep never sees the caller's pattern, so dialects and Unicode tables cannot differ. It gets groups, repeats and
anchors around bytes in hex. RE2 is asked which ASCII characters each token matches, and a token that may match any
other character is taken to match all of them. So `\d+é` becomes `(?:[0-9]|ANY_NOT_ASCII)+(?:\xc3\xa9)`.

The regex runs on UTF-8 with the file's own line ends, which may be CRLF or CR.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from editd.core.find import syntax
from editd.core.find.programs import Compiler, Runner

_ASCII = bytes(range(128))
_ANY_NOT_ASCII = r"[\xc0-\xff][\x80-\xbf]+"
_ONLY_ASCII = re.compile(
    r"[^.\\\x80-\U0010ffff]|\\[ -/:-@\[-`{-~nrt]|\[(?!\^)(?:\\[ -/:-@\[-`{-~nrt]|[ -\[_-~])*\]", re.DOTALL
)
_NEVER_BOM = re.compile(rf"(?![$])(?:{_ONLY_ASCII.pattern})|\w|\\[wds]")
_REPEAT = re.compile(r"[*+?]|\{(?:0|[1-9][0-9]{0,3})(?:,(?:0|[1-9][0-9]{0,3})?)?\}")
_LINE_START, _LINE_END = "(?mR:^)", "(?mR:$)"  # With R, a CR ends a line too.
_OPERATORS = {"^": _LINE_START, r"\A": _LINE_START, "$": _LINE_END, r"\z": _LINE_END, "|": "|", ")": ")"}


class Superset(NamedTuple):
    regex: str
    multiline: bool
    may_need_bom: bool  # A match may be empty, or start with U+FEFF.


def superset(tokens: list[str], *, ignores_case: bool, multiline: bool) -> Superset | None:
    """For a valid pattern, of which some part may ignore case. None if it has a token that is not understood."""
    flags = ["", *["(?i)"] * ignores_case, *["(?s)"] * syntax.has_flag(tokens, "s")]
    parts = []
    for at, token in enumerate(tokens):
        if token in syntax.ASSERTIONS:
            part = syntax.BOUNDARY if syntax.implies_ascii_boundary(tokens, at) else "(?:)"
        elif token[0] == "(":
            part = "(?:" * syntax.depth_change(token)
        elif not (part := _OPERATORS.get(token) or _other(token, tuple(flags), multiline)):
            return None
        parts.append(part)
    return Superset("".join(parts), multiline, may_need_bom=not syntax.starts_with(tokens, _NEVER_BOM))


@lru_cache(maxsize=1024)
def _other(token: str, flags: tuple[str, ...], multiline: bool) -> str:
    """A repeat, or what matches one character under any of the `flags`."""
    if syntax.is_repeat(token) or token == r"\C":
        return token if _REPEAT.fullmatch(token) else ""
    ignores_case = "(?i)" in flags
    if len(token) == 1 and not token.isascii() and (not ignores_case or unicodedata.category(token) == "Lo"):
        return f"(?:{_hex(token.encode())})"
    program = Compiler(Runner(), multiline=multiline).compile("|".join(f"(?:{flag}{token})" for flag in flags))
    values = {value for value in _ASCII if program.match(_ASCII, value, value + 1)}
    choices = [f"[{_hex(bytes(sorted(values)))}]"] if values else []
    if ord("\n") in values:
        choices.append(r"\r\n?")
    if not _ONLY_ASCII.fullmatch(token):
        choices.append(_ANY_NOT_ASCII)
    elif ignores_case:
        choices += [_hex(other) for letter, other in syntax.OTHER_CASES_OF_ASCII.items() if ord(letter) in values]
    return f"(?:{'|'.join(choices)})" if choices else ""


def _hex(data: bytes) -> str:
    return "".join(rf"\x{value:02x}" for value in data)
