"""A file's definitions, in the order in which they begin."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from editd.core.code import grammars, outline_text
from editd.protocol.errors import Refusal
from editd.protocol.replies import Definition

if TYPE_CHECKING:
    from tree_sitter import Node, Query

MAX_BYTES = 4 << 20
_SECONDS = 5.0
_MAX_NAME = 200

# Each pattern captures a definition under the name of its kind, and what names it as @name.
_FUNCTION_VALUE = "[(arrow_function) (function_expression) (generator_function)]"
_SCRIPT = f"""
    (function_declaration name: (_) @name) @function
    (generator_function_declaration name: (_) @name) @function
    (class_declaration name: (_) @name) @class
    (method_definition name: (_) @name) @method
    (variable_declarator name: (identifier) @name value: {_FUNCTION_VALUE}) @function
    (variable_declarator name: (identifier) @name value: (class)) @class
    (pair key: (_) @name value: {_FUNCTION_VALUE}) @method
    (expression_statement (assignment_expression left: (_) @name right: {_FUNCTION_VALUE})) @function
    (export_statement "default" @name value: {_FUNCTION_VALUE}) @function
    (export_statement "default" @name value: (class)) @class
    (export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
"""
_TYPESCRIPT = f"""{_SCRIPT}
    (public_field_definition name: (_) @name value: {_FUNCTION_VALUE}) @method
    (abstract_class_declaration name: (_) @name) @class
    (interface_declaration name: (_) @name) @interface
    (type_alias_declaration name: (_) @name) @type
    (enum_declaration name: (_) @name) @enum
    (internal_module name: (_) @name) @namespace
    (module name: (_) @name) @namespace
    (function_signature name: (_) @name) @function
    (method_signature name: (_) @name) @method
    (abstract_method_signature name: (_) @name) @method
"""
_PATTERNS = {
    "python": """
        (class_definition name: (_) @name) @class
        (function_definition name: (_) @name) @function
    """,
    "javascript": f"{_SCRIPT} (field_definition property: (_) @name value: {_FUNCTION_VALUE}) @method",
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "go": """
        (function_declaration name: (_) @name) @function
        (method_declaration name: (_) @name) @method
        (type_spec name: (_) @name type: (struct_type)) @struct
        (type_spec name: (_) @name type: (interface_type)) @interface
        (type_spec name: (_) @name) @type
        (type_alias name: (_) @name) @type
    """,
    "rust": """
        (function_item name: (_) @name) @function
        (function_signature_item name: (_) @name) @function
        (struct_item name: (_) @name) @struct
        (union_item name: (_) @name) @union
        (enum_item name: (_) @name) @enum
        (trait_item name: (_) @name) @trait
        (impl_item type: (_) @name) @impl
        (mod_item name: (_) @name) @module
        (type_item name: (_) @name) @type
        (const_item name: (_) @name) @constant
        (static_item name: (_) @name) @constant
        (macro_definition name: (_) @name) @macro
    """,
    "c": """
        (function_definition declarator: (_) @name) @function
        (declaration declarator: [
            (function_declarator declarator: (identifier))
            (pointer_declarator declarator: (function_declarator declarator: (identifier)))
        ] @name) @prototype
        (struct_specifier name: (_) @name body: (_)) @struct
        (union_specifier name: (_) @name body: (_)) @union
        (enum_specifier name: (_) @name body: (_)) @enum
        (type_definition declarator: (_) @name) @type
        (preproc_function_def name: (_) @name) @macro
    """,
    "java": """
        (class_declaration name: (_) @name) @class
        (record_declaration name: (_) @name) @record
        (interface_declaration name: (_) @name) @interface
        (annotation_type_declaration name: (_) @name) @interface
        (enum_declaration name: (_) @name) @enum
        (method_declaration name: (_) @name) @method
        (constructor_declaration name: (_) @name) @constructor
    """,
}
_OWNERS_OF_METHODS = ("class", "impl", "trait")


def outline(name: str, body: bytes) -> list[Definition]:
    """`body` is UTF-8. A definition inside another is named `Outer.inner`."""
    language = grammars.language_of(name)
    if language is None:
        raise Refusal(
            "invalid_params",
            f"There is no outline for {name}: only for Python, JavaScript, TypeScript, Go, Rust, C, Java, Markdown, "
            "JSON and TOML. Read a part with offset and limit, or grep it.",
        )
    if len(body) <= MAX_BYTES:
        if language not in _PATTERNS:
            return outline_text.OUTLINERS[language](body.decode(errors="replace"))
        if tree := grammars.parse(language, body, _SECONDS):
            return list(_definitions(language, tree.root_node, body))
    raise Refusal("too_large", f"{name} is too large to outline. Read a part with offset and limit, or grep it.")


@cache
def _query(language: str) -> "Query":
    from tree_sitter import Query

    return Query(grammars.grammar(language), _PATTERNS[language])


def _captures(language: str, root: "Node") -> list[tuple[str, "Node", "Node"]]:
    """Each definition's kind, node and name. Where several patterns fit one node, the first counts."""
    from tree_sitter import QueryCursor

    found: dict[int, tuple[str, Node, Node]] = {}
    for _, captured in sorted(QueryCursor(_query(language)).matches(root), key=lambda match: match[0]):
        kind = next(kind for kind in captured if kind != "name")
        found.setdefault(captured[kind][0].id, (kind, captured[kind][0], captured["name"][0]))
    return sorted(found.values(), key=lambda entry: (entry[1].start_byte, -entry[1].end_byte))


def _definitions(language: str, root: "Node", body: bytes) -> Iterator[Definition]:
    around: list[tuple[int, str, str]] = []
    for kind, node, name_node in _captures(language, root):
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        name = _name(node, name_node, body)
        if around and language != "c":
            _, outer_kind, outer_name = around[-1]
            name = f"{outer_name}.{name}"[-_MAX_NAME:]
            kind = "method" if kind == "function" and outer_kind in _OWNERS_OF_METHODS else kind
        around.append((node.end_byte, kind, name))
        if trait := node.child_by_field_name("trait"):
            name = f"{_text(trait, body)} for {name}"
        end_row, end_column = node.end_point
        yield {"line": _first_line(node), "end_line": end_row + (end_column > 0), "kind": kind, "name": name}


def _first_line(node: "Node") -> int:
    """Decorators count, so that replacing the lines replaces the whole definition."""
    decorated = node.parent and node.parent.type == "decorated_definition" and node.parent
    return (decorated or node).start_point[0] + 1


def _name(definition: "Node", name: "Node", body: bytes) -> str:
    name = _bare(name)
    receivers = definition.child_by_field_name("receiver")
    if receivers and receivers.named_children and (owner := receivers.named_children[0].child_by_field_name("type")):
        return f"{_text(_bare(owner), body)}.{_text(name, body)}"
    return _text(name, body)


def _bare(node: "Node") -> "Node":
    """The name inside `*name(int)` or `Name<T>`."""
    while node.named_children and (node.type.endswith("_declarator") or node.type in ("generic_type", "pointer_type")):
        node = node.child_by_field_name("declarator") or node.named_children[0]
    return node


def _text(node: "Node", body: bytes) -> str:
    text = body[node.start_byte : min(node.end_byte, node.start_byte + _MAX_NAME)]
    return " ".join(text.decode(errors="replace").split())
