"""Outlines of JSON: its outermost keys, or a notebook's cells. The text may have comments, or end early."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from editd.core.code.definition import Definition, Span, placed
from editd.core.text.text import shown

_TOKEN = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?|//.*|/\*(?s:.*?)(?:\*/|\Z)|[][{}:,]|[\w.+-]++')
_FIRST_LINE = re.compile(rb'\s*+\[?+\s*+(?:"(?:\\n| )*+",\s*+)*+"(?:\\n| )*+((?:[^"\\]|\\[^n]){0,60})')


class _Member(NamedTuple):
    """A key with its value, or an array's element, which has no key."""

    key: bytes | None
    start: int
    value_start: int
    end: int


def keys(body: bytes) -> list[Definition]:
    named = ((shown(key), start, end) for key, start, _, end in _members(body, 0, len(body)) if key is not None)
    return placed(body, [Span("key", name, (name,), start, end, start + 1) for name, start, end in named])


def cells(body: bytes) -> list[Definition]:
    """A cell's lines are those of its `source`. Its outputs, which may be megabytes of images, are left out."""
    spans = []
    listed = (member for member in _members(body, 0, len(body)) if member.key == b"cells")
    each = (cell for member in listed for cell in _members(body, member.value_start, member.end))
    for number, cell in enumerate(each, 1):
        fields = {field.key: field for field in _members(body, cell.start, cell.end)}
        if (source := fields.get(b"source")) and (cell_type := fields.get(b"cell_type")):
            kind = shown(body[cell_type.value_start : cell_type.end].strip(b' \t\r\n"')[:20])
            first_line = _FIRST_LINE.match(body, source.value_start, source.end)
            title = re.sub(r'\\(["\\])', r"\1", first_line[1].decode(errors="ignore")) if first_line else ""
            name = f"cell {number}: {title.strip()}".removesuffix(": ")
            spans.append(Span(kind, name, (f"cell {number}",), source.start, source.end, source.start))
    return placed(body, spans)


def _members(body: bytes, start: int, end: int) -> Iterator[_Member]:
    """The members of the object or array in that range."""
    depth, member = 0, None
    for match in _TOKEN.finditer(body, start, end):
        token = body[match.start()]
        if token == ord("/"):
            continue
        if depth == 1 and token in b",]}":
            if member:
                yield member
            member = None
        elif depth == 1 and token == ord(":") and member:
            member = member._replace(key=body[member.start : member.end].strip(b'"'), value_start=match.end())
        elif depth >= 1:
            member = _Member(*(member[:3] if member else (None, match.start(), match.start())), match.end())
        depth += (token in b"[{") - (token in b"]}")
    if member:
        yield member
