"""The syntax check by tree-sitter. Recent trees are kept, so that the next edit parses only what it changed."""

import re
import threading
from functools import partial
from typing import TYPE_CHECKING

import xxhash

from editd.core.bounded import Bounded
from editd.core.code import grammars
from editd.core.code.verdicts import Fault, TextChange, Verdicts, unpaired
from editd.core.text import lines

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

_SECONDS = 0.5
_KEPT_SOURCE_BYTES = 512 * 1024  # A tree takes about 25 times the size of its source.
_KEPT_TREES = 32
_MAX_FUNCTION_BYTES = 3000  # Parsing more afresh takes longer than parsing a kept tree's changes.
_NEAR = 2  # Lines of code.

# Valid code that a grammar rejects. An error near a changed line that has any of this is not reported.
_SCRIPT = rb"\bimport\s+(?:defer|source)\s|\b(?:with|assert)\s*\{\s*type\b|\busing\s+\w|\baccessor\s|^\s*\[\.\.\."
_TYPESCRIPT = _SCRIPT + (
    rb"|\bexport\s+type\s+\*|[<,]\s*(?:in|out)\s+\w|\bimport\s*\(|\b(?:abstract|declare|override|unique|global)\b"
    rb"|>\s*`|\bsatisfies\b|^\s*<(?:\w.*>\(|\s*$)"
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
    "c": rb"\b[A-Z][A-Z0-9_]{2,}\b|\w_[A-Z]{2}|\b_[_A-Z]|^\s*#(?!include)"
    rb"|\b(?!(?:if|for|while|switch)\b)\w*(?:each|_for|for_)\w*\s*\("
    rb"|\b(?:va_arg|typeof|container_of|\w+_entry|class|namespace|template|using|operator|asm)\b|::|\.\.\.",
}
LANGUAGES = [language for language in _UNKNOWN_TO_GRAMMAR if language != "python"]  # Python has its own check.

_recent: "Bounded[tuple[str, int], tuple[Tree, int]]" = Bounded(_KEPT_SOURCE_BYTES, weigh=lambda kept: kept[1])
_lock = threading.Lock()


def new_fault(language: str, change: TextChange) -> Fault | None:
    """It raises TimeoutError if a text takes too long to parse."""
    before, after, prefix, suffix = change
    verdicts = _VERDICTS[language]
    if verdicts.stays_broken(change) or (language == "c" and _changed_function_parses(change)):
        return None
    earlier = _take(language, before) if before else None
    if before and earlier:
        _edit(earlier, before, after, prefix, suffix)
    tree = _parse(language, after, earlier)
    fault = _first_fault(tree.root_node, after)
    verdicts.remember(after, fault)
    may_be_valid = fault and _beyond_grammar(language, change, fault, tree.root_node)
    _keep(language, after, tree)
    return None if fault is None or may_be_valid or verdicts.of(before) else fault


def may_parse(language: str, body: bytes) -> bool:
    tree = grammars.parse(language, body, _SECONDS)
    return tree is None or not tree.root_node.has_error


def _changed_function_parses(change: TextChange) -> bool:
    """Whether C parses from the last closing brace at a line's start above the change, to the first one below it."""
    before, after, prefix, suffix = change
    above, below = after.rfind(b"\n}\n", 0, prefix), after.find(b"\n}\n", len(after) - suffix)
    start, end = above + 3 if above >= 0 else 0, below + 3
    if before is None or below < 0 or end - start > _MAX_FUNCTION_BYTES:
        return False
    old, new = before[start : end + len(before) - len(after)], after[start:end]
    # Otherwise the old part may have opened or closed something for the text around it.
    is_alike = unpaired(old) == unpaired(new) and all(
        old.count(mark) == new.count(mark) for mark in (b"#", b"/*", b"*/")
    )
    return is_alike and not _parse("c", new).root_node.has_error


def _parse(language: str, body: bytes, earlier: "Tree | None" = None) -> "Tree":
    if (tree := grammars.parse(language, body, _SECONDS, earlier)) is None:
        raise TimeoutError
    return tree


def _fault_in(language: str, body: bytes) -> Fault | None:
    return _first_fault(_parse(language, body).root_node, body)


_VERDICTS = {language: Verdicts(partial(_fault_in, language)) for language in _UNKNOWN_TO_GRAMMAR}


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
    path = [root]
    while inner := next((child for child in path[-1].children if child.has_error), None):
        path.append(inner)
    node, reach = path[-1], _reach(path, body)
    if node.is_missing:
        return Fault(node.start_point[0] + 1, f"missing {node.type if node.is_named else repr(node.type)}", *reach)
    # Recovery wraps whole statements together with what it could not place.
    node = next((child for child in node.children if child.child_count == 0 and not child.is_extra), node)
    near = body[node.start_byte : node.start_byte + 60].partition(b"\n")[0].decode(errors="replace").strip()
    return Fault(node.start_point[0] + 1, f"invalid syntax at or after {near!r}", *reach)


def _reach(path: list["Node"], body: bytes) -> tuple[int, int]:
    """The range in which a change could mend the error that `path` leads to: its top-level item, and two neighbours.

    An unpaired bracket or quote could be matched from anywhere.
    """
    if path[0].is_error:
        return 0, len(body)
    item = path[1] if len(path) > 1 else path[0]
    text = body[item.start_byte : item.end_byte]
    if any(unpaired(text)) or text.count(b"`") % 2 or text.count(b'"') % 2 or text.count(b"/*") != text.count(b"*/"):
        return 0, len(body)
    above, below = item.prev_named_sibling, item.next_named_sibling
    return above.start_byte if above else 0, below.end_byte if below else len(body)


def _beyond_grammar(language: str, change: TextChange, fault: Fault, root: "Node") -> bool:
    """Whether the changed lines may be valid though the grammar rejects them. Only #if excuses an unpaired bracket."""
    before, after = change.before or b"", change.after
    if change.before is None:
        # Among all the strings and comments of a file, some bracket is usually unpaired.
        leaves_unpaired = any(unpaired(re.sub(grammars.STRING_OR_COMMENT, b"", after))) and (
            root.is_error or "missing" in fault.message
        )
    else:
        leaves_unpaired = unpaired(before) != unpaired(after)
    if leaves_unpaired and after.count(b"#el") == before.count(b"#el"):
        return False
    unknown = re.compile(_UNKNOWN_TO_GRAMMAR[language])
    return any(unknown.search(line[:500]) for line in _suspects(change, fault.line))


def _suspects(change: TextChange, error_line: int) -> list[bytes]:
    """The changed lines that may have caused the error: those near it, or all if it shows somewhere else."""
    _, after, prefix, suffix = change
    start = lines.start_of(after, prefix)
    text = after[start : lines.end_of(after, max(start, len(after) - suffix - 1))]
    changed = re.sub(grammars.STRING_OR_COMMENT, _without_comment, text).split(b"\n")
    index = error_line - lines.number(after, start)
    if not 0 <= index < lines.total(text):
        return changed
    above, below = ([line for line in part if line.strip()] for part in (changed[:index], changed[index + 1 :]))
    return [*above[-_NEAR:], changed[index], *below[:_NEAR]]


def _without_comment(found: re.Match[bytes]) -> bytes:
    return b"\n" * found[0].count(b"\n") if found[0].startswith(b"/") else found[0]
