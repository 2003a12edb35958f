"""The syntax check by tree-sitter. Recent trees are kept, so that the next edit parses only what it changed."""

import re
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import xxhash

from editd.core.bounded import Bounded
from editd.core.code import grammars
from editd.core.code.verdicts import Fault, TextChange, unpaired
from editd.core.text import lines

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

_SECONDS = 0.5
_KEPT_SOURCE_BYTES = 512 * 1024  # A tree takes about 25 times the size of its source.
_KEPT_TREES = 32
_NEAR = 2  # Lines of code.
_BRACKETS = ("(", ")", "[", "]", "{", "}", "${")
_CONDITIONAL = re.compile(rb"(?m)^[ \t]*+#[ \t]*+(?:if|el)")
_NOT_CODE = re.compile(rb"`(?:[^`\\]|\\(?s:.))*+`|" + grammars.STRING_OR_COMMENT)
# Rust's strings may span lines, and a quote may begin a lifetime.
_NOT_RUST_CODE = re.compile(rb"""(?s)\bb?r(#*+)".*?"\1|"(?:[^"\\]|\\.)*+"|'(?:[^\\]|\\.)'|//[^\n]*+|/\*.*?\*/""")

# Valid code that a grammar rejects. An error near a changed line that has any of this is not reported.
_SCRIPT = rb"\bimport\s+(?:defer|source)\s|\b(?:with|assert)\s*\{\s*type\b|\busing\s+\w|\baccessor\s|^\s*\[\.\.\."
_TYPESCRIPT = _SCRIPT + (
    rb"|\bexport\s+type\s+\*|(?:^|[<,])\s*(?:in|out)\s+\w|\bimport\s*\(|\b(?:abstract|declare|override|unique|global)\b"
    rb"|>\s*`|\bsatisfies\b|^\s*<(?:\w.*>\(|\s*$)|^\s*(?:in|instanceof)\??[:(]"
)
_JSX_TEXT = rb"|&(?![&=])|\sclass="
_UNKNOWN_TO_GRAMMAR = {
    "python": rb"\b(?:def|class|type)\s+\w+\[[^]]*=|^\s*lazy\s|[\[({]\*",
    "javascript": _SCRIPT + _JSX_TEXT + rb"|\b(?:import|export)\s+type\b",
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT + _JSX_TEXT,
    "go": rb"\b(?:new|make)\(|\bfunc\s*\([^)]*\)\s*\w+\[",
    "rust": rb"\bunsafe\s+extern\b|\bsafe\s+(?:fn|static)\b|~const\b|\bconst (?:trait|impl)\b|\bimpl\b.*\bconst\b"
    rb"|\[const\]|\$|\bmacro\s|#\[(?!test|derive|inline)|\df(?:16|128)|&_\)|\b(?:raw|try|gen)\b",
    "java": rb"\bimport\s+module\b|\bcase\s.*[(,]|\binstanceof\s.*\(|@\w+\s*\.\.\.|\b(?:this|super)\(",
    # Macros can stand for anything, and a .h file may be C++.
    "c": rb"\b[A-Z][A-Z0-9_]{2,}\b|\w_[A-Z]{2}|\b_[_A-Z]|^\s*#(?!include)"
    rb"|\b(?!(?:if|for|while|switch)\b)\w*(?:each|_for|for_)\w*\s*\("
    rb"|\b(?:va_arg|typeof|container_of|\w+_entry|class|namespace|template|using|operator|asm)\b|::|\.\.\.",
}
LANGUAGES = [language for language in _UNKNOWN_TO_GRAMMAR if language != "python"]  # Python has its own check.

_recent: "Bounded[tuple[str, int], tuple[Tree, int]]" = Bounded(_KEPT_SOURCE_BYTES, weigh=lambda kept: kept[1])
_lock = threading.Lock()


def new_fault(language: str, change: TextChange) -> Fault | None:
    """It raises TimeoutError if a text takes too long to parse."""
    return None if _is_settled_by_kept_tree(language, change) else _whole_verdict(language, change)


def _is_settled_by_kept_tree(language: str, change: TextChange) -> bool:
    """Whether the new text parses, or the old one did not. Where an error lies can depend on the earlier tree."""
    before, after, prefix, suffix = change
    earlier = _take(language, before) if before else None
    was_broken = earlier is not None and earlier.root_node.has_error
    if before and earlier:
        _edit(earlier, before, after, prefix, suffix)
    tree = _parse(language, after, earlier)
    is_broken = tree.root_node.has_error
    _keep(language, after, tree)
    return was_broken or not is_broken


def _whole_verdict(language: str, change: TextChange) -> Fault | None:
    if change.before and _parse(language, change.before).root_node.has_error:
        return None
    root = _parse(language, change.after).root_node
    fault = _first_fault(root, change.after)
    return None if fault is None or _beyond_grammar(language, change, fault, root) else fault


def may_parse(language: str, body: bytes) -> bool:
    tree = grammars.parse(language, body, _SECONDS)
    return tree is None or not tree.root_node.has_error


def _parse(language: str, body: bytes, earlier: "Tree | None" = None) -> "Tree":
    if (tree := grammars.parse(language, body, _SECONDS, earlier)) is None:
        raise TimeoutError
    return tree


def _take(language: str, body: bytes) -> "Tree | None":
    """Removes the tree from the cache, so that no other thread sees it being edited."""
    with _lock:
        return _recent.pop((language, xxhash.xxh3_64_intdigest(body)), (None, 0))[0]


def _keep(language: str, body: bytes, tree: "Tree") -> None:
    if len(body) > _KEPT_SOURCE_BYTES:
        return
    with _lock:
        _recent[language, xxhash.xxh3_64_intdigest(body)] = tree, max(len(body), _KEPT_SOURCE_BYTES // _KEPT_TREES)


def _edit(tree: "Tree", before: bytes, after: bytes, prefix: int, suffix: int) -> None:
    old_end, new_end = len(before) - suffix, len(after) - suffix
    tree.edit(prefix, old_end, new_end, _point(before, prefix), _point(before, old_end), _point(after, new_end))


def _point(body: bytes, offset: int) -> tuple[int, int]:
    return body.count(b"\n", 0, offset), offset - body.rfind(b"\n", 0, offset) - 1


def _first_fault(root: "Node", body: bytes) -> Fault | None:
    """The innermost error: an outer one may span the whole file."""
    if not root.has_error:
        return None
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    if node.is_missing:
        return Fault(node.start_point[0] + 1, f"missing {node.type if node.is_named else repr(node.type)}")
    # Recovery wraps whole statements together with what it could not place.
    node = next((child for child in node.children if child.child_count == 0 and not child.is_extra), node)
    near = body[node.start_byte : node.start_byte + 60].partition(b"\n")[0].decode(errors="replace").strip()
    return Fault(node.start_point[0] + 1, f"invalid syntax at or after {near!r}")


def _beyond_grammar(language: str, change: TextChange, fault: Fault, root: "Node") -> bool:
    """Whether the new text may be valid though the grammar rejects it."""
    if _leaves_bracket_unpaired(language, change, root):
        return False
    unknown = re.compile(_UNKNOWN_TO_GRAMMAR[language])
    return any(unknown.search(line[:500]) for line in _suspects(change, fault.line, root))


def _leaves_bracket_unpaired(language: str, change: TextChange, root: "Node") -> bool:
    """No grammar's gap explains that, though an #if can. After an error the parser may take a string for code, and
    a pattern may take code for a string, so both have to see it.
    """
    before, after = change.before or b"", change.after
    if len(_CONDITIONAL.findall(before)) != len(_CONDITIONAL.findall(after)):
        return False
    tokens = (node.type for outer in _with_errors(root) for node in outer.children if not node.is_missing)
    brackets = "".join(token[-1] for token in tokens if token in _BRACKETS).encode()
    not_code = _NOT_RUST_CODE if language == "rust" else _NOT_CODE
    old, new = (unpaired(not_code.sub(b"", text)) for text in (before, after))
    return any(unpaired(brackets)) and old != new


def _with_errors(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += (child for child in node.children if child.has_error)


def _suspects(change: TextChange, error_line: int, root: "Node") -> list[bytes]:
    """The lines that may have caused the error.

    They are the error's own line, and the changed lines near it or in what the parser skipped. If the error shows
    somewhere else, they are all changed lines.
    """
    _, after, prefix, suffix = change
    rows = re.sub(grammars.STRING_OR_COMMENT, _without_comment, after).split(b"\n")
    changed = range(lines.number(after, prefix) - 1, lines.number(after, max(prefix, len(after) - suffix - 1)))
    at = error_line - 1
    if at not in changed:
        return rows[changed.start : changed.stop] + rows[at : at + 1]
    above, below = ([row for row in part if row.strip()] for part in (rows[:at], rows[at + 1 :]))
    errors = (node for node in _with_errors(root) if node.is_error)
    skipped = {number for node in errors for number in range(node.start_point[0], node.end_point[0] + 1)}
    return [*above[-_NEAR:], rows[at], *below[:_NEAR], *(rows[number] for number in skipped if number in changed)]


def _without_comment(found: re.Match[bytes]) -> bytes:
    return b"\n" * found[0].count(b"\n") if found[0].startswith(b"/") else found[0]
