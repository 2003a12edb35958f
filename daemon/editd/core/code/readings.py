"""Parses source code so that no definition is hidden from the tree.

Some valid code defeats its grammar, or is passed over by it. Such code is parsed with spaces in its place, so that
offsets stay the same. Each text that is parsed is a reading, and a file with C#'s `#else` needs more than one.
"""

import re
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from editd.core.code import conditionals, grammars

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_READINGS = 12
_MACRO = rb"([A-Z][A-Z0-9]*+_\w*+(?:\([^()\n]*+\))?+)"
_BLANKED = {  # Each pattern's group.
    "cpp": (
        # `class EXPORT Name {`, `void f() REQUIRES(lock);` and `MY_API void f();`.
        rb"\b(?:class|struct)[ \t]++([A-Z]\w*+(?:\([^()\n]*+\))?+)(?=[ \t]++(?!final\b)\w++\s*+(?:final\b|[:{]))",
        rb"(?:\)|\bconst|\boverride|\w_)\s++" + _MACRO + rb"(?=\s*+[{;])",
        rb"(?m)^[ \t]*+([A-Z0-9_]+_(?:API|EXPORT|INLINE|CONSTEXPR\d*))(?=[ \t]++\w++[\s:<*&])",
    ),
    # The line break between a class's name and its constructor, with any comment there.
    "kotlin": (rb"\bclass \w++(?:<[^\n{]{0,200}>)?((?:\s++|//.*+)++)(?=[@\w \t]{0,100}?\bconstructor\()",),
}
_KOTLIN_TOKEN = re.compile(
    rb'"""(?s:.*?)"{3,}|`[^`\n]*+`|' + grammars.STRING_OR_COMMENT + rb"|(?<![\w@])@(?!file:)(?:\w++:)?+[\w.]++\(?|[()]"
)
_RUST_ITEM = re.compile(rb"(?m)^[ \t]*+(?:pub\S*+ )?(?:(?:const|async|unsafe) )*+(?:fn|struct|enum|trait) \w")

_Range = tuple[int, int]


class Readings(NamedTuple):
    """The trees of one text."""

    roots: list["Node"]
    annotations: dict[int, int]  # Those that are in no tree: where each starts, by its end.
    unread: list[int]  # Where there is code that no tree covers.
    branch_edges: list[int]  # Where a Rust macro that makes code conditional was left out.


def of(language: str, body: bytes, seconds: float) -> Readings:
    """It raises TimeoutError if parsing takes more than `seconds`."""
    deadline = time.thread_time() + seconds

    def parsed(text: bytes) -> "Node":
        if (tree := grammars.parse(language, text, deadline - time.thread_time())) is None:
            raise TimeoutError
        return tree.root_node

    if language == "c_sharp":
        left_out, unread = conditionals.choices(body, _MAX_READINGS)
        return Readings([parsed(_blanked(body, ranges)) for ranges in left_out], {}, unread, [])
    annotations = list(_kotlin_annotations(body)) if language == "kotlin" else []
    matches = (match for pattern in _BLANKED.get(language, ()) for match in re.finditer(pattern, body))
    text = _blanked(body, [*annotations, *(match.span(1) for match in matches)])
    root, unread = parsed(text), []
    edges: list[int] = []
    for _ in range(_MAX_READINGS if language == "rust" else 0):
        macros = list(_macros_with_items(root, text))
        unread = [macro.start_byte for macro in macros]
        if not (wrappers := [part for macro in macros for part in _cfg_wrapper(macro, text)]):
            break
        edges += (start for start, _ in wrappers)
        root = parsed(text := _blanked(text, wrappers))
    return Readings([root], {end: start for start, end in annotations}, unread, edges)


def _blanked(body: bytes, ranges: Iterable[_Range]) -> bytes:
    blanked = bytearray(body)
    for start, end in ranges:
        blanked[start:end] = b" " * (end - start)
    return bytes(blanked)


def _kotlin_annotations(body: bytes) -> Iterator[_Range]:
    """At the top level, the grammar takes an annotation for an expression, and sometimes the class below it too."""
    start = depth = 0
    for token in _KOTLIN_TOKEN.finditer(body):
        if depth:
            depth += (token[0] == b"(" or (token[0].startswith(b"@") and token[0].endswith(b"("))) - (token[0] == b")")
        elif token[0].startswith(b"@"):
            start, depth = token.start(), int(token[0].endswith(b"("))
        else:
            continue
        if not depth:
            yield start, token.end()


def _macros_with_items(root: "Node", text: bytes) -> Iterator["Node"]:
    """Rust's macro calls outside functions that seem to hold definitions. To the grammar, those are mere tokens."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "macro_invocation" and _RUST_ITEM.search(text, node.start_byte, node.end_byte):
            yield node
        elif node.type in ("source_file", "mod_item", "impl_item", "trait_item", "declaration_list"):
            pending += node.named_children


def _cfg_wrapper(macro: "Node", text: bytes) -> list[_Range]:
    """All but the items of `cfg_if! { if #[cfg(a)] { items } else { items } }`, or of `cfg_name! { items }`."""
    name, tokens = macro.children[0], macro.children[-1]
    called = text[name.start_byte : name.end_byte].rpartition(b"::")[2]
    if not called.startswith(b"cfg_") or macro.has_error:
        return []
    blocks = (
        [tokens] if called != b"cfg_if" else [one for one in tokens.children[1:] if text[one.start_byte] == ord("{")]
    )
    edges = [macro.start_byte, *(at for one in blocks for at in (one.start_byte + 1, one.end_byte - 1)), macro.end_byte]
    return list(zip(edges[::2], edges[1::2], strict=True))
