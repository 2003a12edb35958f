"""Outlines of source code, from its tree-sitter tree."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from editd.core.code import grammars
from editd.core.code.definition import MAX_NAME, Outline, Span, placed
from editd.core.code.outline_queries import QUERIES
from editd.core.text import lines

if TYPE_CHECKING:
    from tree_sitter import Node, Query

_SECONDS = 5.0
_MAX_DEPTH = 32
_OWNERS_OF_METHODS = ("class", "struct", "impl", "trait", "interface", "object", "enum")
# Languages in which a whole file is usually in one namespace. Repeating it in each name would say nothing.
_SHORT_NAMES = ("cpp", "c_sharp", "php")
# Nodes that hold a definition together with its decorators, or with keywords such as `export`.
_WRAPPERS = ("decorated_definition", "export_statement", "ambient_declaration", "template_declaration")
# Nodes that belong to the definition after them.
_DECORATORS = ("decorator", "attribute_item")
# Nodes that hold a name together with something else: `*name(int)`, `Name<T>`.
_AROUND_NAME = re.compile(r"\w+_declarator|generic_type|pointer_type|template_(?:type|function|method)")
# Nodes that hold a path of names: `A::b`, `a.b`, `a:b`.
_PATHS = re.compile(
    r"qualified_(?:identifier|name)|nested_\w+|namespace_name|scope_resolution|\w+_index_expression|member_expression"
)
_BLANK_LINE = re.compile(rb"\n[ \t\r]*+\n")
_BRACE_TOKEN = re.compile(rb"[{}]|" + grammars.STRING_OR_COMMENT)

# Valid code that a grammar cannot place. Each pattern's group is parsed as spaces, so that offsets stay the same.
_MACRO = rb"([A-Z][A-Z0-9]*+_\w*+(?:\([^()\n]*+\))?+)"
_BLANKED = {
    "cpp": (
        # `class EXPORT Name {`, `void f() REQUIRES(lock);` and `MY_API void f();`.
        rb"\b(?:class|struct)[ \t]++([A-Z]\w*+(?:\([^()\n]*+\))?+)(?=[ \t]++(?!final\b)\w++\s*+(?:final\b|[:{]))",
        rb"(?:\)|\bconst|\boverride|\w_)\s++" + _MACRO + rb"(?=\s*+[{;])",
        rb"(?m)^[ \t]*+([A-Z0-9_]+_(?:API|EXPORT|INLINE|CONSTEXPR\d*))(?=[ \t]++\w++[\s:<*&])",
    ),
    # The line break between a class's name and its constructor, with any comment there.
    "kotlin": (rb"\bclass \w++(?:<[^\n{]{0,200}>)?((?:\s++|//.*+)++)(?=[@\w \t]{0,100}?\bconstructor\()",),
}


def outline(language: str, body: bytes) -> Outline | None:
    """None if parsing takes too long."""
    if (tree := grammars.parse(language, _parsable(language, body), _SECONDS)) is None:
        return None
    definitions = placed(body, list(_nested(language, tree.root_node, body)))
    lost_at = [found.line for found in definitions if not found.is_certain]
    lost_at += (lines.number(body, start) for start in islice(_skipped_by_parser(tree.root_node), 1))
    return Outline(definitions, min(lost_at, default=None))


def _parsable(language: str, body: bytes) -> bytes:
    blanked = bytearray(body)
    for pattern in _BLANKED.get(language, ()):
        for match in re.finditer(pattern, body):
            blanked[match.start(1) : match.end(1)] = b" " * len(match[1])
    return bytes(blanked)


def _skipped_by_parser(root: "Node") -> Iterator[int]:
    """Where each error that spans several lines starts. A shorter one hides no definition of any size."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_error and node.end_point[0] > node.start_point[0] + 1:
            yield node.start_byte
        pending += (child for child in reversed(node.children) if child.has_error)


@cache
def _query(language: str) -> "Query":
    from tree_sitter import Query

    return Query(grammars.grammar(language), QUERIES[language])


def _captures(language: str, root: "Node") -> list[tuple[str, "Node", list["Node"]]]:
    """Each definition's kind, node and name, with outer ones before those inside them."""
    from tree_sitter import QueryCursor

    found: dict[int, tuple[str, Node, list[Node]]] = {}
    for _, captured in sorted(QueryCursor(_query(language)).matches(root), key=lambda match: match[0]):
        kind = next(kind for kind in captured if kind not in ("name", "owner"))
        found.setdefault(captured[kind][0].id, (kind, captured[kind][0], captured.get("owner", []) + captured["name"]))
    return sorted(found.values(), key=lambda entry: (entry[1].start_byte, -entry[1].end_byte))


def _nested(language: str, root: "Node", body: bytes) -> Iterator[Span]:
    around: list[tuple[Span, int]] = []  # Each with how much of its path is left out of names.
    for kind, node, names in _captures(language, root):
        if kind == "skip":
            continue
        while around and around[-1][0].end <= node.start_byte:
            around.pop()
        parts = [part for name in names for part in _parts(name)]
        path, hidden = tuple(_text(part, body) for part in parts), 0
        if around and language != "c":
            outer, hidden = around[-1]
            path = (*outer.path, *path)[-_MAX_DEPTH:]
            kind = "method" if kind == "function" and outer.kind in _OWNERS_OF_METHODS else kind
        name = ".".join(path[hidden:])[-MAX_NAME:]
        if trait := node.child_by_field_name("trait"):
            name = f"{_text(trait, body)} for {name}"
        is_certain = _is_certain(node, parts[0], body)
        found = Span(kind, name, path, _first_node(node).start_byte, node.end_byte, parts[-1].start_byte, is_certain)
        is_hidden = kind == "namespace" and language in _SHORT_NAMES
        around.append((found, min(len(path), _MAX_DEPTH - 1) if is_hidden else hidden))
        yield found


def _is_certain(node: "Node", name: "Node", body: bytes) -> bool:
    """An error in a definition or beside it may have moved one of its ends. Matching braces show that it has not."""
    # C's grammar takes a macro on a line of its own for the type of the next function.
    if _BLANK_LINE.search(body, node.start_byte, name.start_byte):
        return False
    if any(near and near.is_error for near in (node.prev_sibling, node.next_sibling)):
        return False
    if not node.has_error:
        return True
    block = node.child_by_field_name("body")
    if block is None or any(child.has_error for child in node.children if child != block):
        return False
    return (
        body[block.start_byte] == ord("{") and _closing_brace(body, block.start_byte, block.end_byte) == block.end_byte
    )


def _closing_brace(body: bytes, start: int, end: int) -> int | None:
    depth = 0
    for token in _BRACE_TOKEN.finditer(body, start, end):
        depth += (token[0] == b"{") - (token[0] == b"}")
        if depth == 0:
            return token.end()
    return None


def _first_node(node: "Node") -> "Node":
    """Where a definition begins. Decorators count, so that replacing its lines replaces all of it."""
    while (parent := node.parent) and parent.type in _WRAPPERS:
        node = parent
    first, earlier = node, node.prev_named_sibling
    while earlier and (earlier.type in _DECORATORS or earlier.is_extra):
        first, earlier = first if earlier.is_extra else earlier, earlier.prev_named_sibling
    return first


def _parts(name: "Node") -> list["Node"]:
    """`A` and `b`, of `*A<T>::b(int)`."""
    parts, pending = [], [name]
    while pending:
        node = pending.pop()
        if node.named_children and _AROUND_NAME.fullmatch(node.type):
            pending.append(node.child_by_field_name("declarator") or node.named_children[0])
        elif node.named_children and _PATHS.fullmatch(node.type):
            pending += reversed(node.named_children)
        else:
            parts.append(node)
    return parts


def _text(node: "Node", body: bytes) -> str:
    text = body[node.start_byte : min(node.end_byte, node.start_byte + MAX_NAME)]
    if node.type == "operator_cast":
        text = text.partition(b"(")[0]
    return " ".join(text.decode(errors="replace").split())
