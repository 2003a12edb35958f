"""Outlines that need no grammar: Markdown's headings, JSON's outer keys, a notebook's cells, TOML's tables."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from editd.core.code.definition import MAX_NAME, Definition
from editd.core.text import lines
from editd.core.text.text import shown

_FENCE = re.compile(rb"\s*+(`{3,}+(?!.*`)|~{3,}+)(.*)")
_HEADING = re.compile(rb" {0,3}(#{1,6})(?:[ \t](.*)|$)")
_UNDERLINE = re.compile(rb" {0,3}(=++|-++)[ \t]*+$")
_NO_PARAGRAPH = re.compile(rb"\s*+$|    |\t| *+(?:[-*+] |\d++[.)] |[>|<])")

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"?'
_JSON_TOKEN = re.compile(_STRING + rb"|//.*|/\*(?s:.*?)(?:\*/|\Z)|[][{}:,]|[\w.+-]++")
_LONG_STRING = rb'"""(?s:\\.|.)*?(?:"{3,5}|\Z)' + rb"|'{3}(?s:.*?)(?:'{3,5}|\Z)"
_TOML_TOKEN = re.compile(_LONG_STRING + b"|" + _STRING + rb"|'[^'\n]*+'?|#.*|[][=\n]")


class _Span(NamedTuple):
    kind: str
    name: bytes
    start: int
    end: int


def _placed(body: bytes, spans: list[_Span]) -> list[Definition]:
    firsts = lines.numbers(body, (span.start for span in spans))
    lasts = lines.numbers(body, (max(span.start, span.end - 1) for span in spans))
    names = (shown(span.name[: 4 * MAX_NAME])[:MAX_NAME] for span in spans)
    return [
        Definition(kind, name, (name,), start, end, first, last, max(start, body.find(written, start, end)))
        for (kind, written, start, end), name, first, last in zip(spans, names, firsts, lasts, strict=True)
    ]


def _sections(body: bytes, headers: Iterable[tuple[str, bytes, int]]) -> list[Definition]:
    """Each header's kind, name and start. A section reaches to the next header whose kind sorts no later."""
    spans: list[_Span] = []
    unclosed: list[int] = []
    for kind, name, start in headers:
        while unclosed and spans[unclosed[-1]].kind >= kind:
            closed = unclosed.pop()
            spans[closed] = spans[closed]._replace(end=start)
        unclosed.append(len(spans))
        spans.append(_Span(kind, name, start, len(body)))
    return _placed(body, spans)


def _headings(body: bytes) -> Iterator[tuple[str, bytes, int]]:
    paragraph, previous = b"", 0
    for start, line in _prose(body):
        if heading := _HEADING.match(line):
            title = (heading[2] or b"").strip()
            unclosed = title.rstrip(b"#")
            yield f"h{len(heading[1])}", unclosed.strip() if unclosed.endswith(b" ") else title, start
        elif (underline := _UNDERLINE.match(line)) and paragraph:
            yield "h1" if b"=" in underline[1] else "h2", paragraph, previous
        paragraph = b"" if heading or _UNDERLINE.match(line) or _NO_PARAGRAPH.match(line) else line.strip()
        previous = start


def _prose(body: bytes) -> Iterator[tuple[int, bytes]]:
    """Each line's start and text, with front matter left out and fenced code blanked."""
    front_matter = re.match(rb"---\r?\n(?s:.*?)^---\r?$\n?", body, re.MULTILINE)
    start, opened = front_matter.end() if front_matter else 0, b""
    for line in lines.split(body[start:]):
        fence = _FENCE.match(line)
        yield start, b"" if opened or fence else line.rstrip(b"\r\n")
        if fence and not opened:
            opened = fence[1]
        elif fence and fence[1].startswith(opened) and not fence[2].strip():
            opened = b""
        start += len(line)


def _members(body: bytes, start: int, end: int) -> Iterator[tuple[bytes, int, int, int]]:
    """The members of the JSON object or array in that range: each one's key, start, start of its value, and end."""
    depth, key, first, value, last = 0, b"", -1, -1, -1
    for match in _JSON_TOKEN.finditer(body, start, end):
        token = body[match.start()]
        if token == ord("/"):
            continue
        if depth == 1 and token in b",]}":
            if first >= 0:
                yield key, first, value, last
            key, first = b"", -1
        elif depth == 1 and token == ord(":") and first >= 0:
            key, value = body[first:last], match.end()
        elif depth >= 1:
            first, value = (first, value) if first >= 0 else (match.start(), match.start())
            last = match.end()
        depth += (token in b"[{") - (token in b"]}")
    if first >= 0:  # The text ends early.
        yield key, first, value, last


def _json(body: bytes) -> list[Definition]:
    members = _members(body, 0, len(body))
    return _placed(body, [_Span("key", key.strip(b'"'), start, end) for key, start, _, end in members if key])


def _tables(body: bytes) -> Iterator[tuple[str, bytes, int]]:
    depth, in_value = 0, False
    for match in _TOML_TOKEN.finditer(body):
        token, start = match[0], match.start()
        if token == b"[" and depth == 0 and not in_value:
            yield "table", body[start : start + MAX_NAME].partition(b"]")[0].strip(b"[ \t"), lines.start_of(body, start)
        depth += (token == b"[") - (token == b"]")
        in_value = token == b"=" or (in_value and (token != b"\n" or depth > 0))


OUTLINERS: dict[str, Callable[[bytes], list[Definition]]] = {
    "markdown": lambda body: _sections(body, _headings(body)),
    "json": _json,
    "toml": lambda body: _sections(body, _tables(body)),
}
