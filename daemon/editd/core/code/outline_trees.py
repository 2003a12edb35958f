"""Outlines of source code, from its tree-sitter tree."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from editd.core.code import conditionals, doc_comments, grammars, readings
from editd.core.code.definition import MAX_NAME, Outline, Span, placed
from editd.core.code.outline_queries import QUERIES
from editd.core.text import lines

if TYPE_CHECKING:
    from tree_sitter import Node

_SECONDS = 5.0
_MAX_DEPTH = 32
_OWNERS_OF_METHODS = ("class", "struct", "impl", "trait", "interface", "object", "enum")
# Languages in which a whole file is usually in one namespace. Repeating it in each name would say nothing.
_SHORT_NAMES = ("cpp", "c_sharp", "php")
# Nodes that hold a definition together with its decorators, or with keywords such as `export`.
_WRAPPERS = ("decorated_definition", "export_statement", "ambient_declaration", "template_declaration")
# Nodes that hold a list of definitions, and count as a wrapper if the list has only one.
_LISTS = ("lexical_declaration", "variable_declaration", "type_declaration")
# Nodes that belong to the definition after them. So does a signature for Ruby's type checker.
_DECORATORS = ("decorator", "attribute_item")
_RUBY_SIGNATURE = re.compile(rb"sig(?:\(.*\))? *+(?:\{|do\b)")
_SIGNATURES = ("function_signature", "method_signature", "abstract_method_signature")
_OVERLOAD = re.compile(rb"(?m)^[ \t]*+@(?:\w++\.)?overload\b")
# Nodes that hold a name together with something else: `*name(int)`, `Name<T>`.
_AROUND_NAME = re.compile(r"\w+_declarator|generic_type|pointer_type|template_(?:type|function|method)")
# Nodes that hold a path of names: `A::b`, `a.b`, `a:b`.
_PATHS = re.compile(
    r"qualified_(?:identifier|name)|nested_\w+|namespace_name|scope_resolution|\w+_index_expression|member_expression"
)
_BLANK_LINE = re.compile(rb"\n[ \t\r]*+\n")
_BRACE_TOKEN = re.compile(rb"[{}]|" + grammars.STRING_OR_COMMENT)


class Located(NamedTuple):
    """A definition in a tree. `statement` is `node`, or the outermost wrapper around it."""

    span: Span
    node: "Node"
    statement: "Node"


def outline(language: str, body: bytes) -> Outline | None:
    """None if parsing takes too long."""
    try:
        read = readings.of(language, body, _SECONDS)
    except TimeoutError:
        return None
    spans: dict[int, Span] = {}  # By where the name is, since most are in every reading.
    for root in read.roots:
        for span in _with_signatures(located(language, root, read.annotations, body), body):
            span = span._replace(doc_start=doc_comments.above(language, root, body, span.start))
            spans[span.name_start] = _widest(span, spans.get(span.name_start, span))
    ordered = sorted(spans.values(), key=lambda span: (span.start, -span.end))
    if language in conditionals.LANGUAGES:
        ordered = [_with_whole_conditionals(span, body) for span in ordered]
    lost_at = [*read.unread, *(span.start for span in ordered if not span.is_certain)]
    lost_at += (start for root in read.roots for start in islice(_skipped_by_parser(root), 1))
    return Outline(placed(body, ordered), lines.number(body, min(lost_at)) if lost_at else None)


def _widest(one: Span, other: Span) -> Span:
    first = min(other, one, key=lambda span: span.start)
    return first._replace(end=max(one.end, other.end), is_certain=one.is_certain and other.is_certain)


def _with_whole_conditionals(span: Span, body: bytes) -> Span:
    """An attribute or a last line may be conditional. A definition that still has half of an `#if` is uncertain."""
    above, below = lines.backward(body, span.start, 1), lines.forward(body, span.end, 2)
    for start, end in ((span.start, span.end), (above, span.end), (span.start, below)):
        if conditionals.are_whole(body, start, end):
            return span if start == span.start and end == span.end else span._replace(start=start, end=end)
    return span._replace(is_certain=False)


def _with_signatures(found: list[Located], body: bytes) -> list[Span]:
    """Joins each signature that has no body to the definition of the same name directly below it."""
    spans: list[Span] = []
    signature = None
    for one in found:
        span = one.span
        if signature and signature.span.path == span.path and _follows(one, signature.statement):
            above = spans.pop()
            span = span._replace(start=above.start, is_certain=above.is_certain and span.is_certain)
        spans.append(span)
        is_accessor = any(child.type in ("get", "set") for child in one.node.children[:4])
        has_no_body = one.node.type in _SIGNATURES or (
            one.statement.type == "decorated_definition"
            and _OVERLOAD.search(body, lines.start_of(body, one.span.start), one.node.start_byte)
        )
        signature = one if has_no_body and not is_accessor else None
    return spans


def _follows(one: Located, earlier: "Node") -> bool:
    node = one.statement.prev_named_sibling
    while node and (node.is_extra or node.type in _DECORATORS) and not node.is_error:
        node = node.prev_named_sibling
    return node == earlier


def _skipped_by_parser(root: "Node") -> Iterator[int]:
    """Where each error that spans several lines starts. A shorter one hides no definition of any size."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_error and node.end_point[0] > node.start_point[0] + 1:
            yield node.start_byte
        pending += (child for child in reversed(node.children) if child.has_error)


def _captures(language: str, root: "Node") -> list[tuple[str, "Node", list["Node"]]]:
    """Each definition's kind, node and name, with outer ones before those inside them."""
    found: dict[int, tuple[str, Node, list[Node]]] = {}
    for _, captured in sorted(grammars.matches(language, QUERIES[language], root), key=lambda match: match[0]):
        kind = next(kind for kind in captured if kind not in ("name", "owner"))
        found.setdefault(captured[kind][0].id, (kind, captured[kind][0], captured.get("owner", []) + captured["name"]))
    return sorted(found.values(), key=lambda entry: (entry[1].start_byte, -entry[1].end_byte))


def located(language: str, root: "Node", annotations: dict[int, int], body: bytes) -> list[Located]:
    """The definitions in one reading, in the order in which they begin."""
    definitions = []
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
        statement = _statement(node)
        start = _start(statement, annotations, body)
        # C's grammar takes a macro on a line of its own for the type of the next function.
        follows_macro = language in ("c", "cpp") and _BLANK_LINE.search(body, node.start_byte, parts[0].start_byte)
        is_certain = not follows_macro and _is_certain(node, body)
        found = Span(kind, name, path, start, statement.end_byte, parts[-1].start_byte, is_certain)
        is_hidden = kind == "namespace" and language in _SHORT_NAMES
        around.append((found, min(len(path), _MAX_DEPTH - 1) if is_hidden else hidden))
        definitions.append(Located(found, node, statement))
    return definitions


def _is_certain(node: "Node", body: bytes) -> bool:
    """An error in a definition or beside it may have moved one of its ends. Matching braces show that it has not."""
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


def _statement(node: "Node") -> "Node":
    while parent := node.parent:
        if parent.type not in _WRAPPERS and not (parent.type in _LISTS and _is_only_child(node, parent)):
            break
        node = parent
    return node


def _is_only_child(node: "Node", parent: "Node") -> bool:
    return parent.named_child_count == 1 and node.end_point[0] == parent.end_point[0]


def _start(statement: "Node", annotations: dict[int, int], body: bytes) -> int:
    """Where a definition begins. Annotations count, so that replacing its lines replaces all of it."""
    start, earlier = statement.start_byte, statement.prev_named_sibling
    while earlier and not earlier.is_error:
        if earlier.type in _DECORATORS or (earlier.type == "call" and _RUBY_SIGNATURE.match(body, earlier.start_byte)):
            start = earlier.start_byte
        elif not earlier.is_extra:
            break
        earlier = earlier.prev_named_sibling
    at = start
    while annotations:  # Those that the reading has left out, and the comments between them.
        while at and body[at - 1] in b" \t\r\n":
            at -= 1
        if at in annotations:
            start = at = annotations[at]
        elif comment := _comment_before(statement, at):
            at = comment.start_byte
        else:
            break
    return start


def _comment_before(node: "Node", end: int) -> "Node | None":
    while node.parent and node.start_byte >= end:
        node = node.parent
    found = node.descendant_for_byte_range(end - 1, end) if end else None
    return found if found and found.is_extra and not found.is_error else None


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
