"""Outlines of source code, from its tree-sitter tree."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from editd.core.code import grammars
from editd.core.code.definition import MAX_NAME, Definition
from editd.core.code.outline_queries import QUERIES

if TYPE_CHECKING:
    from tree_sitter import Node, Query

_SECONDS = 5.0
_MAX_DEPTH = 32
_OWNERS_OF_METHODS = ("class", "impl", "trait")
# Nodes that hold a definition together with its decorators or keywords, such as `export`.
_WRAPPERS = ("decorated_definition", "export_statement", "ambient_declaration")
# Nodes that belong to the definition after them.
_DECORATORS = ("decorator", "attribute_item")


def definitions(language: str, body: bytes) -> list[Definition] | None:
    """None if parsing takes too long."""
    tree = grammars.parse(language, body, _SECONDS)
    return list(_nested(language, tree.root_node, body)) if tree else None


@cache
def _query(language: str) -> "Query":
    from tree_sitter import Query

    return Query(grammars.grammar(language), QUERIES[language])


def _captures(language: str, root: "Node") -> list[tuple[str, "Node", "Node"]]:
    """Each definition's kind, node and name, with outer ones before those inside them."""
    from tree_sitter import QueryCursor

    found: dict[int, tuple[str, Node, Node]] = {}
    for _, captured in sorted(QueryCursor(_query(language)).matches(root), key=lambda match: match[0]):
        kind = next(kind for kind in captured if kind != "name")
        found.setdefault(captured[kind][0].id, (kind, captured[kind][0], captured["name"][0]))
    return sorted(found.values(), key=lambda entry: (entry[1].start_byte, -entry[1].end_byte))


def _nested(language: str, root: "Node", body: bytes) -> Iterator[Definition]:
    around: list[Definition] = []
    for kind, node, name_node in _captures(language, root):
        while around and around[-1].end <= node.start_byte:
            around.pop()
        parts = [*_receiver(node), *_parts(name_node)]
        path = tuple(_text(part, body) for part in parts)
        if around and language != "c":
            path = (*around[-1].path, *path)[-_MAX_DEPTH:]
            kind = "method" if kind == "function" and around[-1].kind in _OWNERS_OF_METHODS else kind
        name = ".".join(path)[-MAX_NAME:]
        if trait := node.child_by_field_name("trait"):
            name = f"{_text(trait, body)} for {name}"
        first, (end_row, end_column) = _first_node(node), node.end_point
        line, end_line = first.start_point[0] + 1, end_row + (end_column > 0)
        around.append(
            Definition(kind, name, path, first.start_byte, node.end_byte, line, end_line, parts[-1].start_byte)
        )
        yield around[-1]


def _first_node(node: "Node") -> "Node":
    """Where a definition begins. Decorators count, so that replacing its lines replaces all of it."""
    while (parent := node.parent) and parent.type in _WRAPPERS:
        node = parent
    first, earlier = node, node.prev_named_sibling
    while earlier and (earlier.type in _DECORATORS or earlier.is_extra):
        first, earlier = first if earlier.is_extra else earlier, earlier.prev_named_sibling
    return first


def _receiver(definition: "Node") -> list["Node"]:
    """The type that a Go method belongs to."""
    receivers = definition.child_by_field_name("receiver")
    if receivers and receivers.named_children and (owner := receivers.named_children[0].child_by_field_name("type")):
        return _parts(owner)
    return []


def _parts(node: "Node") -> list["Node"]:
    """The name inside `*name(int)` or `Name<T>`."""
    while node.named_children and (node.type.endswith("_declarator") or node.type in ("generic_type", "pointer_type")):
        node = node.child_by_field_name("declarator") or node.named_children[0]
    return [node]


def _text(node: "Node", body: bytes) -> str:
    text = body[node.start_byte : min(node.end_byte, node.start_byte + MAX_NAME)]
    return " ".join(text.decode(errors="replace").split())
