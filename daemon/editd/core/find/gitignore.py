"""The patterns of one ignore file, read as git reads them: byte by byte, and the last one that matches decides.

Libraries for this differ from git on `dir/**/` and `[[:digit:]]`. A test compares this module with git itself.
"""

import re
import string

_TOKEN = re.compile(rb"\*+|\[[!^]?+\]?+(?:\[:[a-z]*:\]|\\.|[^]])*+\]?|\\.|.", re.DOTALL)
_CLASS = re.compile(rb"\[([!^]?+)(\]?+(?:\[:[a-z]*:\]|\\.|[^]])*+)\]", re.DOTALL)
_MEMBER = re.compile(rb"\[:([a-z]*):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_WITHOUT_TRAILING_SPACES = re.compile(rb"(?: *+(?:\\.|[^ ]))*+", re.DOTALL)
_NAMED = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, [*range(32), 127])),
    b"digit": string.digits,
    b"graph": string.ascii_letters + string.digits + string.punctuation,
    b"lower": string.ascii_lowercase,
    b"print": string.ascii_letters + string.digits + string.punctuation + " ",
    b"punct": string.punctuation,
    b"space": " \t\n\r",
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}


class IgnoreRules:
    """All of a file's patterns, matched by RE2 in one pass."""

    def __init__(self, text: bytes, *, ignores_case: bool = False) -> None:
        import re2

        options = re2.Options()
        options.encoding, options.dot_nl, options.log_errors = re2.Options.Encoding.LATIN1, True, False
        options.max_mem, options.case_sensitive = 64 << 20, not ignores_case
        self._set = re2.Set.FullMatchSet(options)
        self._excludes: list[bool] = []
        for line in text.split(b"\n"):
            try:
                if not line.startswith(b"#") and (pattern := _trimmed(line).removeprefix(b"!")):
                    self._set.Add(_regex(pattern))
                    self._excludes.append(not line.startswith(b"!"))
            except (ValueError, re2.error):
                continue  # git, too, passes over a pattern that it cannot read.
        self._set.Compile()

    def __bool__(self) -> bool:
        return bool(self._excludes)

    def verdict(self, path: bytes, is_folder: bool) -> bool | None:
        """Whether the entry at this path, from the file's folder on, is ignored. None if no pattern speaks of it."""
        found = self._set.Match((b"d" if is_folder else b"f") + path)
        return self._excludes[max(found)] if found else None

    def speaks_of_any(self, folder: bytes, names: list[bytes]) -> bool:
        """Whether some of these files has a verdict. `folder` is the start of their paths."""
        return any(map(self._set.Match, map((b"f" + folder).__add__, names)))


def _trimmed(line: bytes) -> bytes:
    kept = _WITHOUT_TRAILING_SPACES.match(line.removesuffix(b"\r"))
    return kept[0] if kept else b""


def _regex(pattern: bytes) -> bytes:
    kind = b"d" if pattern.endswith(b"/") else b"."
    pattern = pattern.removesuffix(b"/")
    tokens = _TOKEN.findall(pattern.removeprefix(b"/") if b"/" in pattern else b"**/" + pattern)
    parts, at = [kind], 0
    while at < len(tokens):
        token, following = tokens[at], tokens[at + 1 : at + 2]
        spans_folders = token.startswith(b"**") and (at == 0 or tokens[at - 1] == b"/") and following in ([], [b"/"])
        parts.append((b"(?:.*/)?" if following else b".*") if spans_folders else _one(token))
        at += 1 + spans_folders
    return b"".join(parts)


def _one(token: bytes) -> bytes:
    if token[:1] in b"*?":
        return b"[^/]" if token == b"?" else b"[^/]*"
    if token[:1] != b"[" and token != b"\\":
        return b"\\x%02x" % token[-1]
    if not (found := _CLASS.fullmatch(token)):
        raise ValueError("the pattern ends too early")
    members: set[int] = set()
    for name, low, high in _MEMBER.findall(found[2]):
        if not low and name not in _NAMED:
            raise ValueError("there is no such class")
        members.update([low[0], *range(low[0], (high or low)[0] + 1)] if low else _NAMED[name].encode())
    members = set(range(256)) - members if found[1] else members
    return b"[\\x00" + b"".join(b"\\x%02x" % byte for byte in members - {ord("/")}) + b"]"  # No name has a NUL.
