"""Cuts a change to Python down to the statements around it, as a program that is quick to compile.

The excerpt is a run of whole statements of the module, or of a class at its top level. If the old text is valid, then
its excerpt compiles, and the new text is valid if the new excerpt compiles. Only two things reach from one such
statement to another: a `__future__` import, which is put above every excerpt, and `global`, which rules one out.

A line of a string can look like a statement, so the old text is scanned from its start. It may be taken to be valid,
since nothing is reported otherwise. For instance, a `def` outside strings is then never inside brackets.
"""

import re

from editd.core.code.verdicts import TextChange, unpaired
from editd.core.text import lines

_STRING = rb"|".join(
    rb"Q{3}(?:[^Q\\]++|\\.|Q(?!QQ))*+Q{3}|Q(?!QQ)(?:[^Q\\\n]++|\\\r?+.)*+Q".replace(b"Q", quote)
    for quote in (b'"', b"'")
)
_NOT_CODE = re.compile(rb"#[^\n]*+|" + _STRING, re.DOTALL)
_CLOSED = re.compile(rb"""(?:[^"'#]++|""" + _NOT_CODE.pattern + rb")*+", re.DOTALL)  # It stops at an open string.
_DEFINITION = rb"(?:async[ \t]++def|def|class)[ \t]"
_STATEMENT = re.compile(
    rb"(?<!\\\n)(?<!\\\r\n)(?P<indent>[ \t]*+)"
    rb"(?:(?P<definition>" + _DEFINITION + rb")|(?P<decorator>@)|(?=[A-Za-z_])(?!(?:else|elif|except|finally)\b))"
)
_GLOBAL = re.compile(rb"global\b((?:[\w\x80-\xff \t,]|\\\r?\n)++)(?![^\r\n;#])")
_MAX_TRIES = 8  # Of lines that look like a statement, and lie inside brackets.


def around(change: TextChange) -> tuple[bytes, bytes] | None:
    """The excerpts of the old and the new text, or None if only the whole texts will do."""
    before, after, prefix, _ = change
    if before is None or any(b"\r" in text and text.count(b"\r") != text.count(b"\r\n") for text in (before, after)):
        return None
    future = before.rfind(b"__future__")
    header = b"" if future < 0 else before[: _next_statement(before, 0, future, b"")]
    if prefix < len(header):
        return None
    found = _in_class(change, before) or _in_module(change, before, len(header))
    if found is None or b"__future__" in found[1]:
        return None
    names = (name for declared in _GLOBAL.findall(after) for name in re.findall(rb"[\w\x80-\xff]++", declared))
    return None if any(name in found[1] for name in names) else (header + found[0], header + found[1])


def _in_class(change: TextChange, text: bytes) -> tuple[bytes, bytes] | None:
    """From the method in which the change begins."""
    top = text.rfind(b"\nclass ", 0, change.prefix) + 1
    if not text.startswith(b"class ", top):
        return None
    first = re.compile(rb"\n([ \t]++)" + _DEFINITION).search(text, top, change.prefix)
    if first is None:
        return None
    indent = first[1]
    start = 1 + max(text.rfind(b"\n" + indent + word, top, change.prefix) for word in (b"def ", b"async def "))
    if start <= top or not (
        _STATEMENT.match(text, start) and _is_closed(text, 0, top) and _is_closed(text, top, start)
    ):
        return None
    leaves_class = re.compile(rb"\n(?!" + indent + rb")[ \t\f]*+[^\s#)\]}]").search
    end = _next_statement(text, start, len(text) - change.suffix, indent)
    if leaves_class(text, top, end) or leaves_class(change.after, start, end + len(change.after) - len(text)):
        return None
    return _programs(change, text, b"class _:\n", start, end)


def _in_module(change: TextChange, text: bytes, lowest: int) -> tuple[bytes, bytes] | None:
    """From the top-level statement in which the change begins. `lowest` is known to be the start of one."""
    start, tries = lines.start_of(text, change.prefix), 0
    while start > lowest:
        found = text[start : start + 1] not in b" \t\n" and _STATEMENT.match(text, start)
        # A keyword that follows a decorator has to stay.
        if found and found.end() <= change.prefix:
            if (closed := _closed_until(text, lowest, start)) < start:
                start = closed + 1
            elif found["definition"] or _is_outside_brackets(text, lowest, start):
                break
            elif (tries := tries + 1) > _MAX_TRIES:
                return None
        start = lines.start_of(text, start - 1)
    return _programs(change, text, b"", start, _next_statement(text, start, len(text) - change.suffix, b""))


def _next_statement(text: bytes, start: int, at: int, indent: bytes) -> int:
    """The first statement after `at` that is indented no deeper than `indent`. One begins at `start`."""
    closed, tries = start, 0
    for line in re.compile(rb"\n[ \t]{0,%d}[A-Za-z_@]" % len(indent)).finditer(text, at):
        end = line.start() + 1
        if end < closed or not (found := _STATEMENT.match(text, end)):
            continue
        if (closed := _closed_until(text, closed, end)) < end:
            closed = string.end() if (string := _NOT_CODE.match(text, closed)) else len(text)
        elif found["definition"] or (tries < _MAX_TRIES and _is_outside_brackets(text, start, end)):
            return end
        else:
            tries += 1
    return len(text)


def _programs(change: TextChange, text: bytes, above: bytes, start: int, end: int) -> tuple[bytes, bytes]:
    """A last line stands for what follows, so that the excerpt fails if that would not fit."""
    below = b""
    if following := _STATEMENT.match(text, end):
        may_be_decorated = following["definition"] or following["decorator"]
        below = following["indent"] + (b"class _: 0\n" if may_be_decorated else b"if 0: 0\n")
    return above + text[start:end] + below, above + change.after[start : end + len(change.after) - len(text)] + below


def _closed_until(text: bytes, start: int, end: int) -> int:
    found = _CLOSED.match(text, start, end)
    return found.end() if found else start


def _is_closed(text: bytes, start: int, end: int) -> bool:
    return _closed_until(text, start, end) == end


def _is_outside_brackets(text: bytes, start: int, end: int) -> bool:
    return not any(unpaired(_NOT_CODE.sub(b"", text[start:end])))
