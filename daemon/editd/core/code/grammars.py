"""Which language a file is in, and its tree-sitter grammar, loaded on first use."""

import importlib
import re
import time
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query, Tree

_EXTENSIONS = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "c": "c h",
    "cpp": "cc cpp cxx c++ hh hpp hxx h++ ipp tpp inl cu cuh ino",
    "c_sharp": "cs csx",
    "java": "java",
    "kotlin": "kt kts",
    "ruby": "rb rake gemspec ru",
    "php": "php phtml",
    "bash": "sh bash",
    "lua": "lua",
    "markdown": "md markdown mdx",
    "json": "json jsonc",
    "toml": "toml",
    "yaml": "yaml yml",
    "notebook": "ipynb",
}
_LANGUAGES = {extension: language for language, names in _EXTENSIONS.items() for extension in names.split()}
SOURCE_CODE = _EXTENSIONS.keys() - {"markdown", "json", "toml", "yaml", "notebook"}
_NAMES = {"Rakefile": "ruby", "Gemfile": "ruby", ".bashrc": "bash", ".bash_profile": "bash"}
_INTERPRETERS = {b"python": "python", b"node": "javascript", b"ruby": "ruby", b"php": "php", b"lua": "lua"}
_SHEBANG = re.compile(rb"#![^\n]{0,100}?\b(python|node|ruby|php|lua|bash|dash|sh)[\d.]*(?:\s|\Z)")
_CPP_ONLY = re.compile(
    rb"^[ \t]*+(?:namespace\b[\w:\s]{0,200}+\{|template[ \t]*+<|class [\w \t]++(?:[:;]|\s*+\{)|(?:public|private):)",
    re.MULTILINE,
)
# Packages that hold several grammars.
_PACKAGES = {"typescript": "typescript", "tsx": "typescript", "php": "php"}
# As C writes them, and the languages that look like it.
STRING_OR_COMMENT = rb""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.){0,100}+'|//.*|/\*(?s:.*?)(?:\*/|\Z)"""
_PIECE = 16 * 1024


def language_of(name: str, body: bytes = b"") -> str | None:
    """By the extension. `body` tells C++ from C in a .h file, and names the interpreter of a file that has none."""
    base = name.rpartition("/")[2]
    stem, _, extension = base.lower().rpartition(".")
    if extension == "h" and stem and _CPP_ONLY.search(body, 0, 1 << 18):
        return "cpp"
    if "." in base and extension in _LANGUAGES:
        return _LANGUAGES[extension]
    if not stem and (shebang := _SHEBANG.match(body)):
        return _INTERPRETERS.get(shebang[1], "bash")
    return _NAMES.get(base)


@cache
def grammar(language: str) -> "Language":
    from tree_sitter import Language

    if package := _PACKAGES.get(language):
        return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), f"language_{language}")())
    return Language(importlib.import_module(f"tree_sitter_{language}").language())


def matches(language: str, query: str, root: "Node") -> list[tuple[int, dict[str, list["Node"]]]]:
    """Each match of a query: the number of its pattern, and what that captured."""
    from tree_sitter import QueryCursor

    return QueryCursor(_compiled(language, query)).matches(root)


@cache
def _compiled(language: str, query: str) -> "Query":
    from tree_sitter import Query

    return Query(grammar(language), query)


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
