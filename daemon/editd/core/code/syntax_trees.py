"""The syntax check by tree-sitter. Recent trees are kept, so that the next edit parses only what it changed."""

import re
import threading
from collections import OrderedDict
from typing import TYPE_CHECKING

import xxhash

from editd.core.code import grammars
from editd.core.diff.diff import common_ends
from editd.core.text import lines
from editd.protocol.replies import SyntaxProblem

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

_SECONDS = 0.5
_KEPT_SOURCE_BYTES = 512 * 1024  # A tree takes about 25 times the size of its source.
_KEPT_TREES = 32
_NEAR = 2  # Lines.

# Valid code that a grammar rejects. An error near a changed line that has any of this is not reported.
_SCRIPT = rb"\bimport\s+(?:defer|source)\s|\b(?:with|assert)\s*\{\s*type\b|\busing\s+\w|\baccessor\s"
_TYPESCRIPT = _SCRIPT + (
    rb"|\bexport\s+type\s+\*|[<,]\s*(?:in|out)\s+\w|\bimport\s*\(|\b(?:abstract|declare|override|unique|global)\b"
    rb"|>\s*`|\bsatisfies\b|^\s*<\w.*>\("
)
_JSX_TEXT = rb"|&(?![&=])|\sclass="
_UNKNOWN_TO_GRAMMAR = {
    "python": rb"\b(?:def|class|type)\s+\w+\[[^]]*=|^\s*lazy\s|[\[({]\*",
    "javascript": _SCRIPT + _JSX_TEXT + rb"|\b(?:import|export)\s+type\b",
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT + _JSX_TEXT,
    "go": rb"\b(?:new|make)\(|\bfunc\s*\([^)]*\)\s*\w+\[",
    "rust": rb"\bunsafe\s+extern\b|\bsafe\s+(?:fn|static)\b|~const\b|\[const\]|\$|\bmacro\s|#\[|\b(?:raw|try|gen)\b",
    "java": rb"\bimport\s+module\b|\bcase\s.*[(,]|\binstanceof\s.*\(|@\w+\s*\.\.\.|\b(?:this|super)\(",
    # Macros can stand for anything, and a .h file may be C++.
    "c": rb"\b[A-Z][A-Z0-9_]{2,}\b|\b_[_A-Z]|^\s*#|\b(?!(?:if|for|while|switch)\b)\w*(?:each|_for|for_)\w*\s*\("
    rb"|\b(?:va_arg|typeof|container_of|\w+_entry|class|namespace|template|using|operator|asm)\b|::|\.\.\.",
}

_recent: "OrderedDict[tuple[str, int], tuple[Tree, int]]" = OrderedDict()
_lock = threading.Lock()


def broken_by(language: str, before: bytes, after: bytes) -> SyntaxProblem | None:
    prefix, suffix = common_ends(before, after)
    earlier = _take(language, before)
    had_error = earlier and earlier.root_node.has_error
    if earlier:
        _edit(earlier, before, after, prefix, suffix)
    if (tree := grammars.parse(language, after, _SECONDS, earlier)) is None:
        return None
    problem = _first_problem(tree.root_node, after) if tree.root_node.has_error else None
    _keep(language, after, tree)
    if problem is None or had_error:
        return None
    if _beyond_grammar(language, before, after, _suspects(after, prefix, suffix, problem["line"])):
        return None
    earlier = earlier or grammars.parse(language, before, _SECONDS)
    return problem if earlier and not earlier.root_node.has_error else None


def _take(language: str, body: bytes) -> "Tree | None":
    """Removes the tree from the cache, so that no other thread sees it being edited."""
    with _lock:
        return _recent.pop((language, xxhash.xxh3_64_intdigest(body)), (None, 0))[0]


def _keep(language: str, body: bytes, tree: "Tree") -> None:
    if len(body) > _KEPT_SOURCE_BYTES:
        return
    with _lock:
        _recent[language, xxhash.xxh3_64_intdigest(body)] = tree, len(body)
        while len(_recent) > _KEPT_TREES or sum(size for _, size in _recent.values()) > _KEPT_SOURCE_BYTES:
            _recent.popitem(last=False)


def _edit(tree: "Tree", before: bytes, after: bytes, prefix: int, suffix: int) -> None:
    old_end, new_end = len(before) - suffix, len(after) - suffix
    tree.edit(prefix, old_end, new_end, _point(before, prefix), _point(before, old_end), _point(after, new_end))


def _point(body: bytes, offset: int) -> tuple[int, int]:
    return body.count(b"\n", 0, offset), offset - body.rfind(b"\n", 0, offset) - 1


def _first_problem(node: "Node", body: bytes) -> SyntaxProblem:
    """The innermost error: an outer one may span the whole file."""
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    if node.is_missing:
        return {
            "line": node.start_point[0] + 1,
            "message": f"missing {node.type if node.is_named else repr(node.type)}",
        }
    # Recovery wraps whole statements together with what it could not place.
    node = next((child for child in node.children if child.child_count == 0 and not child.is_extra), node)
    near = body[node.start_byte : node.start_byte + 60].partition(b"\n")[0].decode(errors="replace").strip()
    return {"line": node.start_point[0] + 1, "message": f"invalid syntax at or after {near!r}"}


def _suspects(after: bytes, prefix: int, suffix: int, error_line: int) -> list[bytes]:
    """The changed lines that may have caused the error: those near it, or all if it shows somewhere else."""
    start = lines.start_of(after, prefix)
    changed = after[start : lines.end_of(after, max(start, len(after) - suffix - 1))].splitlines()
    index = error_line - lines.number(after, start)
    return changed[max(0, index - _NEAR) : index + _NEAR + 1] if 0 <= index < len(changed) else changed


def _beyond_grammar(language: str, before: bytes, after: bytes, suspects: list[bytes]) -> bool:
    """Whether those lines may be valid though the grammar rejects them. Unpaired brackets are only under `#if`."""
    if _unpaired(before) != _unpaired(after) and after.count(b"#el") == before.count(b"#el"):
        return False
    unknown = re.compile(_UNKNOWN_TO_GRAMMAR[language])
    return any(unknown.search(line[:500]) for line in suspects)


def _unpaired(body: bytes) -> list[int]:
    return [body.count(pair[:1]) - body.count(pair[1:]) for pair in (b"()", b"[]", b"{}")]
