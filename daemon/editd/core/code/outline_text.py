"""Outlines of files that headers divide into sections: Markdown's headings, and TOML's tables."""

import re
from collections.abc import Iterable, Iterator

from editd.core.code import doc_comments
from editd.core.code.definition import MAX_NAME, Definition, Span, placed
from editd.core.text import lines
from editd.core.text.text import shown

_FENCE = re.compile(rb"\s*+(`{3,}+(?!.*`)|~{3,}+)(.*)")
_HEADING = re.compile(rb" {0,3}(#{1,6})(?:[ \t](.*)|$)")
_UNDERLINE = re.compile(rb" {0,3}(=++|-++)[ \t]*+$")
_NO_PARAGRAPH = re.compile(rb"\s*+$|    |\t| *+(?:[-*+] |\d++[.)] |[>|<])")

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"?'
_LONG_STRING = rb'"""(?s:\\.|.)*?(?:"{3,5}|\Z)' + rb"|'{3}(?s:.*?)(?:'{3,5}|\Z)"
_TOML_TOKEN = re.compile(_LONG_STRING + b"|" + _STRING + rb"|'[^'\n]*+'?|#.*|[][=\n]")


def headings(body: bytes) -> list[Definition]:
    return _sections(body, _headings(body))


def tables(body: bytes) -> list[Definition]:
    """A table ends above the next one's comment."""
    spans: list[Span] = []
    for written, start, comments_start in _tables(body):
        doc_start = doc_comments.above_key(body, body.index(b"[", start), comments_start)
        if spans:
            spans[-1] = spans[-1]._replace(end=start if doc_start is None else doc_start)
        name = shown(written)
        spans.append(Span("table", name, (name,), start, len(body), body.find(written, start), True, doc_start))
    return placed(body, spans)


def _sections(body: bytes, headers: Iterable[tuple[str, bytes, int]]) -> list[Definition]:
    """Each header's kind, name and start. A section reaches to the next header whose kind sorts no later."""
    spans: list[Span] = []
    unclosed: list[int] = []
    for kind, written, start in headers:
        while unclosed and spans[unclosed[-1]].kind >= kind:
            closed = unclosed.pop()
            spans[closed] = spans[closed]._replace(end=start)
        unclosed.append(len(spans))
        name = shown(written)
        spans.append(Span(kind, name, (name,), start, len(body), body.find(written, start)))
    return placed(body, spans)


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


def _tables(body: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each header's name and start, and the end of the last string above it."""
    depth, in_value, string_end = 0, False, 0
    for match in _TOML_TOKEN.finditer(body):
        token, start = match[0], match.start()
        if token == b"[" and depth == 0 and not in_value:
            name = body[start : start + MAX_NAME].partition(b"]")[0].strip(b"[ \t")
            yield name, lines.start_of(body, start), string_end
        elif token.startswith((b'"', b"'")):
            string_end = match.end()
        depth += (token == b"[") - (token == b"]")
        in_value = token == b"=" or (in_value and (token != b"\n" or depth > 0))
