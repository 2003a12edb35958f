"""Which language a file is in, and its tree-sitter grammar, loaded on first use."""

import importlib
import time
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Tree

_EXTENSIONS = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "c": "c h",
    "java": "java",
    "markdown": "md markdown mdx",
    "json": "json jsonc",
    "toml": "toml",
}
_LANGUAGES = {extension: language for language, names in _EXTENSIONS.items() for extension in names.split()}
_PIECE = 16 * 1024


def language_of(name: str) -> str | None:
    _, dot, extension = name.rpartition(".")
    return _LANGUAGES.get(extension.lower()) if dot else None


@cache
def grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(importlib.import_module(f"tree_sitter_{language}").language())


def parse(language: str, body: bytes, seconds: float, earlier: "Tree | None" = None) -> "Tree | None":
    """The tree of `body`, or None if that takes this thread more than `seconds`, as recovery from errors can.

    The text is fed in pieces, between which other threads get to run. Take text from `body`, not from the nodes.
    """
    from tree_sitter import Parser

    deadline = time.thread_time() + seconds

    def piece(offset: int, _point: object) -> bytes:
        return body[offset : offset + _PIECE] if time.thread_time() < deadline else b""

    parser = Parser(grammar(language))
    tree = parser.parse(piece, earlier) if earlier else parser.parse(piece)
    return tree if time.thread_time() < deadline else None
