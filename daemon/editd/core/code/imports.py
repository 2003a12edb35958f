"""What a text imports, name by name, so that two imports can be compared."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from editd.core.code import grammars
from editd.core.code.verdicts import TextChange

if TYPE_CHECKING:
    from tree_sitter import Node

# Each pattern captures a @statement, one @item that it imports, and maybe what all its items come @from.
# A @call has to be one of `require`.
_SCRIPT = """
    (import_statement (import_clause [(identifier) (namespace_import)] @item) source: (_) @from) @statement
    (import_statement (import_clause (named_imports (import_specifier) @item)) source: (_) @from) @statement
    (export_statement (export_clause (export_specifier) @item) source: (_) @from) @statement
    (import_statement . source: (_) @item) @statement
    (_ (variable_declarator name: (_) @item value: (call_expression function: (identifier) @call) @from)) @statement
"""
_INCLUDE = "(preproc_include path: (_) @item) @statement"
_QUERIES = {
    "python": """
        (import_statement name: (_) @item) @statement
        (import_from_statement module_name: (_) @from name: (_) @item) @statement
        (import_from_statement module_name: (_) @from (wildcard_import) @item) @statement
        (future_import_statement "__future__" @from name: (_) @item) @statement
    """,
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
    "go": "(import_declaration [(import_spec) @item (import_spec_list (import_spec) @item)]) @statement",
    "rust": "(use_declaration argument: (_) @item) @statement",
    "c": _INCLUDE,
    "cpp": _INCLUDE,
    "c_sharp": "(using_directive) @item @statement",
    "java": "(import_declaration) @item @statement",
    "kotlin": "(import (qualified_identifier)) @item @statement",
    "php": """
        (namespace_use_declaration (namespace_use_clause) @item) @statement
        (namespace_use_declaration (namespace_name) @from body: (_ (namespace_use_clause) @item)) @statement
    """,
    "ruby": """
        (call !receiver method: (identifier) @from @call arguments: (_ (string) @item)) @statement
    """,
    "lua": """
        (variable_declaration (assignment_statement (variable_list) @item
            (expression_list . (function_call name: (identifier) @call) @from .))) @statement
    """,
}
_KEYWORD = re.compile(
    rb"(?m)^[ \t]*+(?:from \S++ |pub\S*+ |global )?(?:import|use|using(?! ?\(| var ))\b"
    rb"|#[ \t]*+include|\brequire[ (_\"']|^export (?:type )?\{"
)
_WORD = re.compile(rb"[\w$\x80-\xff]++|\*")
_REINCLUDED = (b'.def"', b'.inc"', b'.x"', b"assert.h>", b"<cassert>")  # Meant to be included again.
_REQUIRE = (b"require", b"require_relative")
_LONGEST_LIST = 4000  # Bytes.


def may_be_added(language: str, change: TextChange) -> bool:
    """Whether the changed lines have gained a word, and hold an import or lie in the brackets of one."""
    if language not in _QUERIES:
        return False
    old, new = change.changed_lines()
    if not (_KEYWORD.search(new) or _is_in_list(change.after, change.prefix)):
        return False
    return bool(Counter(_WORD.findall(new)) - Counter(_WORD.findall(old)))


def _is_in_list(text: bytes, offset: int) -> bool:
    lowest = max(offset - _LONGEST_LIST, 0)
    start = max(text.rfind(word, lowest, offset) for word in (b"import ", b"use ", b"export {"))
    if start < 0:
        return False
    above = text[start:offset]
    return any(above.count(pair[:1]) > above.count(pair[1:]) for pair in (b"()", b"{}")) and not re.search(
        rb"\)\s*\n|\}\s*(?:;|from\b)|;", above
    )


def in_tree(language: str, root: "Node", body: bytes) -> Iterator[tuple[Hashable, "Node", int]]:
    """For each imported name, in order: a key, its statement, and where it is written."""

    def text(node: "Node") -> bytes:
        return b" ".join(body[node.start_byte : node.end_byte].replace(b"'", b'"').split()).rstrip(b";")

    matches = (
        [captured for _, captured in grammars.matches(language, _QUERIES[language], root)]
        if language in _QUERIES
        else []
    )
    for captured in sorted(matches, key=lambda captured: captured["item"][0].start_byte):
        statement, item = captured["statement"][0], captured["item"][0]
        if statement.has_error or any(text(call) not in _REQUIRE for call in captured.get("call", ())):
            continue
        source = b"".join(map(text, captured.get("from", ())))
        if language == "rust":
            if not _has_attribute(statement):
                yield from ((path, statement, at) for path, at in _rust_paths(item, b"", body))
        elif language == "php":
            yield (source + b"\\" + text(item)).lstrip(b"\\"), statement, item.start_byte
        elif not text(item).endswith(_REINCLUDED):
            yield (source, item.type, text(item).removeprefix(b"type ")), statement, item.start_byte


def _has_attribute(statement: "Node") -> bool:
    earlier = statement.prev_named_sibling
    while earlier and earlier.is_extra:
        earlier = earlier.prev_named_sibling
    return earlier is not None and earlier.type == "attribute_item"


def _rust_paths(node: "Node", prefix: bytes, body: bytes) -> Iterator[tuple[bytes, int]]:
    """`a::b` and `a::c::d`, of `a::{b, c::d}`."""
    path, items = node.child_by_field_name("path"), node.child_by_field_name("list")
    if items:
        yield from _rust_paths(items, prefix + body[path.start_byte : path.end_byte] + b"::" if path else prefix, body)
    elif node.type == "use_list":
        for item in node.named_children:
            yield from _rust_paths(item, prefix, body)
    elif not node.is_extra:
        yield (prefix + body[node.start_byte : node.end_byte]).removesuffix(b"::self"), node.start_byte
