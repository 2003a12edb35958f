"""The outline of YAML: its keys, two levels deep, and the list entries there that have a `name`."""

from dataclasses import dataclass, field

import yaml

from editd.core.code import doc_comments, yaml_events
from editd.core.code.definition import Definition, Span, placed

_LEVELS = 2


@dataclass
class _Node:
    """A scalar or a collection. A mapping's children are its keys and values in turn."""

    start: int
    end: int
    is_mapping: bool = False
    children: list["_Node"] = field(default_factory=list)

    def pairs(self) -> list[tuple["_Node", "_Node"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True)) if self.is_mapping else []


def definitions(body: bytes) -> list[Definition]:
    documents = _documents(body)
    spans: list[Span] = []
    for number, document in enumerate(documents, 1):
        if len(documents) == 1:
            spans += _members(body, document, (), ())
        elif document.children:
            title = f"document {number}"
            spans.append(Span("document", title, (title,), document.start, document.end, document.start))
            spans += _members(body, document, (title,), ())
    return placed(body, spans)


def _documents(body: bytes) -> list[_Node]:
    around = [_Node(0, 0)]
    for event, start, end in yaml_events.events(body):
        if isinstance(event, yaml.NodeEvent):
            # A block scalar's event includes the blank lines after it.
            node = _Node(start, start + len(body[start:end].rstrip()), isinstance(event, yaml.MappingStartEvent))
            around[-1].children.append(node)
            if isinstance(event, yaml.CollectionStartEvent):
                around.append(node)
        elif isinstance(event, yaml.CollectionEndEvent):
            # A block has no closing bracket. Its event lies at the next key, after that key's comments.
            node = around.pop()
            node.end = end if end > start or not node.children else node.children[-1].end
    return around[0].children


def _members(body: bytes, node: _Node, document: tuple[str, ...], outer: tuple[str, ...]) -> list[Span]:
    if node.is_mapping:
        named = [("key", key, key.start, value) for key, value in node.pairs() if not key.children]
    else:
        named = [
            ("entry", value, _dash_before(body, entry.start), entry)
            for entry in node.children
            for key, value in entry.pairs()
            if _text(body, key) == "name" and not value.children
        ]
    spans = []
    for kind, name, start, value in named:
        path = (*outer, _text(body, name))
        span = Span(kind, ".".join(path), (*document, *path), start, max(value.end, name.end), name.start)
        spans.append(span._replace(doc_start=doc_comments.above_key(body, start)))
        if len(path) < _LEVELS:
            spans += _members(body, value, document, path)
    return spans


def _dash_before(body: bytes, start: int) -> int:
    """An entry begins at its dash, which may stand alone on the line above."""
    low = max(start - 200, 0)
    before = body[low:start].rstrip()
    return low + len(before) - 1 if before.endswith(b"-") else start


def _text(body: bytes, scalar: _Node) -> str:
    text = " ".join(body[scalar.start : scalar.end].decode(errors="replace").split())
    return text[1:-1] if text.startswith(("'", '"')) else text
