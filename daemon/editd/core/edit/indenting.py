"""Gives a replacement the indentation of the definition that it replaces, if that is all that it lacks.

Either all of its lines lack the indentation, or only the first does, as when a copy starts at the keyword.
The lines inside a string are its value. They stay, unless it is a docstring or the old text has them indented.
"""

import re

from editd.core.code import conditionals, grammars
from editd.core.text import lines

_SECONDS = 2.0
_STRING = re.compile(r"\w*string(?:_literal)?|heredoc\w*|nowdoc|text_block|\w*string_expression")
_CLOSES = re.compile(rb"\s*+(?:[)\]{}]|end\b)")
_LEADS = re.compile(rb"[@#\[]|/[/*]|--")


def like_old(language: str | None, body: bytes, start: int, end: int, new: bytes) -> bytes:
    """`new`, which is to take the place of the whole lines from `start` to `end`."""
    old, rows = body[start:end], lines.split(new)
    indent = _indent_of(old)
    filled = [number for number, row in enumerate(rows) if row.strip()]
    if not (indent and filled) or _indent_of(rows[filled[0]]):
        return new
    fixed = _fixed_rows(language, body, start, end, new, indent)
    first, *rest = filled
    if first in fixed:
        return new
    rest = [number for number in rest if number not in fixed]
    is_in_place = _is_in_place(language, rows[first], [rows[number] for number in rest], old)
    lacking = {first} if is_in_place else {first, *rest}
    return b"".join(indent + row if number in lacking else row for number, row in enumerate(rows))


def _indent_of(row: bytes) -> bytes:
    return row[: len(row) - len(row.lstrip(b" \t"))]


def _is_in_place(language: str | None, first: bytes, rest: list[bytes], old: bytes) -> bool:
    """Whether the lines after the first are indented already."""
    depth = len(_indent_of(old))
    outermost = min(rest, key=lambda row: len(_indent_of(row)), default=b"")
    if (least := len(_indent_of(outermost))) < depth:
        return False
    # A bracket that ends a Python body may be as deep as the definition was.
    is_closed = language != "python" and len(_indent_of(rest[-1])) == depth and _CLOSES.match(rest[-1])
    if is_closed or _LEADS.match(first) or _CLOSES.match(outermost):
        return True
    inner = (len(_indent_of(row)) for row in lines.split(old) if row.strip())
    return least >= min((each for each in inner if each > depth), default=depth + 1)


def _fixed_rows(language: str | None, body: bytes, start: int, end: int, new: bytes, indent: bytes) -> set[int]:
    """The numbers of the lines of `new`, from 0, that stay where they are."""
    rows = lines.split(new)
    old = lines.with_lf(body[start:end])
    had = set(old.split(b"\n"))
    fixed = set()
    for number, row in enumerate(rows):
        text = row.rstrip(b"\r\n")
        is_directive = language in conditionals.LANGUAGES and text.startswith(b"#")
        # A label or a comment that the old text has further left than the definition.
        is_further_left = text in had and not text.startswith(indent)
        if (is_directive or is_further_left) and indent + text not in had:
            fixed.add(number)
    for first, last in _strings(language, body[:start] + new + b"\n" + body[end:], start, start + len(new)):
        inside = [row.rstrip(b"\r\n") for row in rows[first : last + 1]]
        is_docstring = language == "python" and re.match(rb"\s*+[rR]?(?:\"\"\"|''')", rows[first - 1])
        was_indented = all(indent + row in had for row in inside if row.strip())
        if not was_indented and (not is_docstring or b"\n".join((b"", *inside)) in old):
            fixed.update(range(first, last + 1))
    return fixed


def _strings(language: str | None, text: bytes, start: int, end: int) -> list[tuple[int, int]]:
    """For each string in that range, the first and last of the lines that begin inside it, counted from `start`."""
    if language not in grammars.SOURCE_CODE or (tree := grammars.parse(language, text, _SECONDS)) is None:
        return []
    found, pending = [], [tree.root_node]
    while pending:
        node = pending.pop()
        if node.start_byte < start or node.type == "concatenated_string" or not _STRING.fullmatch(node.type):
            pending += (child for child in node.named_children if child.end_byte > start and child.start_byte < end)
            continue
        # A heredoc's text and its closing word may each begin at the start of a line.
        opened = node.start_byte - (node.type in ("heredoc_body", "heredoc_end") and text[node.start_byte - 1] == 0x0A)
        first, last = (lines.count(text, b"\n", start, at) for at in (opened, node.end_byte - 1))
        if last > first:
            found.append((first + 1, last))
    return found
