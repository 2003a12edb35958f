"""The comment that documents a definition: the one directly above it, on lines of its own.

Where a language marks its doc comments, only those count. Python's lies inside the definition.
"""

import re
from typing import TYPE_CHECKING

from editd.core.text import lines

if TYPE_CHECKING:
    from tree_sitter import Node

_STARS, _SLASHES = rb"/\*\*(?![*/])", rb"///(?!/|\s*+<reference)"
_MARKED = {
    **dict.fromkeys(("javascript", "typescript", "tsx", "kotlin", "php"), _STARS),
    **dict.fromkeys(("rust", "c_sharp", "java"), _STARS + b"|" + _SLASHES),
}
_ANY = {
    **dict.fromkeys(("c", "cpp", "go"), rb"/[/*]"),
    **dict.fromkeys(("ruby", "bash", "yaml", "toml"), rb"#|=begin"),
    "lua": rb"--",
}
_MARKS = {language: re.compile(mark) for language, mark in (_MARKED | _ANY).items()}
_PLAIN_COMMENTS = re.compile(rb"(?:\s*+//(?!/).*+)*+\s*+")
# What belongs to the file, even if no blank line sets it apart.
_OF_THE_FILE = re.compile(
    rb"(?i)\A#!|\bcopyright\b|\bSPDX-|@(?:license|file|module|typedef)\b|frozen_string_literal|-\*-|\$schema=|#:schema"
)


def above(language: str, root: "Node", body: bytes, start: int) -> int | None:
    """Where the doc comment starts, for a definition that begins at `start`."""
    mark, found = _MARKS.get(language), None
    top = lines.start_of(body, start)
    while mark and (comment := _ending_above(root, body, top)) is not None:
        text, top = body[comment:top], lines.start_of(body, comment)
        if _OF_THE_FILE.search(text):
            return found if language in _MARKED or text.startswith((b"#!", b"/*")) else None
        if mark.match(text):
            if found is not None and text.startswith(b"/*"):
                break
            found = comment
            if text.startswith(b"/*"):
                break
        elif found is not None:
            break
    return found


def above_key(body: bytes, start: int, lowest: int = 0) -> int | None:
    """As `above`, for YAML and TOML. A comment is indented as the key is, and begins after `lowest`."""
    top = line = lines.start_of(body, start)
    if (opening := body[line:start] + b"#").strip() != b"#":
        return None
    while top and (earlier := lines.start_of(body, top - 1)) >= lowest and body.startswith(opening, earlier):
        top = earlier
    return None if top == line or _OF_THE_FILE.search(body[top:line]) else top


def begins(language: str | None, text: bytes) -> bool:
    """Whether `text` begins with a doc comment."""
    mark = _MARKS.get(language or "")
    lead = _PLAIN_COMMENTS.match(text) if language in _MARKED else re.match(rb"\s*+", text)
    return bool(mark and lead and mark.match(text, lead.end()))


def _ending_above(root: "Node", body: bytes, line: int) -> int | None:
    """The start of the comment that ends on the line above the one that starts at `line`, and begins a line."""
    start = lines.start_of(body, line - 1) if line else 0
    end = start + len(body[start:line].rstrip())
    node = root.descendant_for_byte_range(end - 1, end) if end > start else None
    while node and not node.is_extra:
        node = node.parent
    if node is None or not node.type.endswith("comment") or node.end_byte > line:
        return None
    return None if body[lines.start_of(body, node.start_byte) : node.start_byte].strip() else node.start_byte
