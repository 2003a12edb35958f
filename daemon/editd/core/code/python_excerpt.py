"""Cuts a change to Python down to the statements around it, as a program that is quick to compile.

The excerpt is a run of whole statements of the module, or of a class at its top level. If the old text is valid, then
its excerpt compiles, and the new text is valid if the new excerpt compiles. Only two things reach from one such
statement to another: a `__future__` import, which is put above every excerpt, and `global`, which rules one out.

Within a long function even that is slow. So where simple statements take the place of simple statements, the new ones
are a program too. If that compiles, the new text is valid. If not, it says nothing: they may need what is around them.

A line of a string can look like a statement, so the old text is scanned from its start. It may be taken to be valid,
since nothing is reported otherwise. For instance, a `def` outside strings is then never inside brackets.
"""

import re
from typing import NamedTuple

from editd.core.code.verdicts import TextChange, unpaired
from editd.core.text import lines


def _run_without(excluded: bytes) -> bytes:
    """`re` makes a table of a class like this one, and scans with it twice as fast as with `[^…]`."""
    return b"[%b]++" % re.escape(bytes(range(256)).translate(None, excluded))


_STRING = rb"|".join(
    rb"Q{3}(?:%b|\\.|Q(?!QQ))*+Q{3}|Q(?!QQ)(?:[^Q\\\n]++|\\\r?+.)*+Q".replace(b"Q", quote) % _run_without(quote + b"\\")
    for quote in (b'"', b"'")
)
_NOT_CODE = re.compile(rb"#[^\n]*+|" + _STRING, re.DOTALL)
# It stops at an open string.
_CLOSED = re.compile(b"(?:%b|%b)*+" % (_run_without(b"\"'#"), _NOT_CODE.pattern), re.DOTALL)
_BRACKET = re.compile(b"%b|%b|(.)" % (_run_without(b"\"'#()[]{}"), _NOT_CODE.pattern), re.DOTALL)
_DEFINITION = rb"(?:async[ \t]++def|def|class)[ \t]"
_STATEMENT = re.compile(
    rb"(?<!\\\n)(?<!\\\r\n)(?P<indent>[ \t]*+)"
    rb"(?:(?P<definition>" + _DEFINITION + rb")|(?P<decorator>@)|(?=[A-Za-z_])(?!(?:else|elif|except|finally)\b))"
)
_GLOBAL = re.compile(rb"global\b((?:[\w\x80-\xff \t,]|\\\r?\n)++)(?![^\r\n;#])")
_SIMPLE = re.compile(
    rb"([ \t]++)(?!(?:if|elif|else|for|while|with|try|except|finally|def|class|match|case)\b)[A-Za-z_][^\\\"']*+"
)
_NEEDS_SCOPE = re.compile(rb"await|async|import|global|:=")  # What a module allows, and a function or class may not.
_MAX_SIMPLE_BYTES = 2000
_MAX_TRIES = 8  # Of lines that look like a statement, and lie inside brackets.


class Excerpts(NamedTuple):
    """The programs that stand for the two texts, and the new statements alone if they are simple."""

    old: bytes
    new: bytes
    simple: bytes | None


def around(change: TextChange) -> Excerpts | None:
    """None if only the whole texts will do."""
    before, after, prefix, _ = change
    if before is None or any(b"\r" in text and text.count(b"\r") != text.count(b"\r\n") for text in (before, after)):
        return None
    future = before.rfind(b"__future__")
    header = b"" if future < 0 else before[: _next_statement(before, 0, future, b"")]
    if prefix < len(header):
        return None
    found = _in_class(change, before) or _in_module(change, before, len(header))
    if found is None or b"__future__" in found.new:
        return None
    names = (name for declared in _GLOBAL.findall(after) for name in re.findall(rb"[\w\x80-\xff]++", declared))
    if any(name in found.new for name in names):
        return None
    return Excerpts(header + found.old, header + found.new, found.simple and header + found.simple)


def _in_class(change: TextChange, text: bytes) -> Excerpts | None:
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


def _in_module(change: TextChange, text: bytes, lowest: int) -> Excerpts | None:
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


def _programs(change: TextChange, text: bytes, above: bytes, start: int, end: int) -> Excerpts:
    """A last line stands for what follows, so that the excerpt fails if that would not fit."""
    below = b""
    if following := _STATEMENT.match(text, end):
        may_be_decorated = following["definition"] or following["decorator"]
        below = following["indent"] + (b"class _: 0\n" if may_be_decorated else b"if 0: 0\n")
    old, new = text[start:end], change.after[start : end + len(change.after) - len(text)]
    simple = None if b"nonlocal" in old or b"nonlocal" in new else _simple_program(change, text, start)
    return Excerpts(above + old + below, above + new + below, simple)


def _simple_program(change: TextChange, text: bytes, start: int) -> bytes | None:
    """The changed lines, if before and after they are simple statements of one block. A statement begins at `start`."""
    (old, new), first = change.changed_lines(), lines.start_of(text, change.prefix)
    if len(old + new) > _MAX_SIMPLE_BYTES or _NEEDS_SCOPE.search(old + new):
        return None
    if (indent := _simple_indent(old)) is None or _simple_indent(new) != indent:
        return None
    is_continued = text.endswith((b"\\\n", b"\\\r\n"), 0, first)
    is_statement = not is_continued and _is_closed(text, start, first) and _is_outside_brackets(text, start, first)
    return b"if 0:\n" + new if is_statement else None


def _simple_indent(part: bytes) -> bytes | None:
    """The one indentation of lines that are each a whole simple statement, or blank."""
    code = _NOT_CODE.sub(lambda found: b"" if found[0].startswith(b"#") else b"_", part)
    rows = [row for row in code.split(b"\n") if row.strip()]
    indents = {found[1] if (found := _SIMPLE.fullmatch(row)) and not any(unpaired(row)) else None for row in rows}
    return indents.pop() if len(indents) == 1 else None


def _closed_until(text: bytes, start: int, end: int) -> int:
    found = _CLOSED.match(text, start, end)
    return found.end() if found else start


def _is_closed(text: bytes, start: int, end: int) -> bool:
    return _closed_until(text, start, end) == end


def _is_outside_brackets(text: bytes, start: int, end: int) -> bool:
    return not any(unpaired(b"".join(_BRACKET.findall(text, start, end))))
