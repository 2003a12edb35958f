"""Which files a change can affect, judged by their text. Most of this is about TypeScript and JavaScript.

tsc checks one file at a time, and takes many seconds over a large project. So it is asked only about the changed files
and those that import them, directly or not. In doubt a file counts as affected:

- An alias such as `@/lib/url` leads to every file of that last name, and if there is none, to any file at all.
- A script, or a file with `declare global` or `declare module`, affects all files, unless it is a test.
- In C, an `#include` leads to every file of that last name. In Python, so does each word of an import.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from editd.core.code import grammars

# Examples in comments import too. Only JSDoc's types count there.
_COMMENT_LINE = re.compile(rb"^[ \t]*+(?:\*(?!/| as |.*(?:@import|import\())|//(?!/)).*", re.MULTILINE)
_SPECIFIER = re.compile(
    rb"""(?:\bfrom\s*+|\b(?:import|require)\s*+(?:\(\s*+(?:/\*[^*]*+\*/\s*+)?)?|<reference path=)"""
    rb"""["'`]([^"'`\n]{1,300})["'`]"""
)
_MODULE = re.compile(rb"^(?:import|export)[\s{*]|\brequire\(|\bmodule\.exports\b", re.MULTILINE)
_AUGMENTS = re.compile(rb"declare\s++(?:global|module)\b|export\s++as\s++namespace\b")
_ENDING = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_TEST = re.compile(r"\.(?:test|spec)\.\w+$")
_ANY_FILE = ""
_INCLUDE = re.compile(
    rb"""^[ \t]*+#[ \t]*+(?:include|import)\w*+[ \t]*+(?:["<](?:[^">\n]*/)?([^">/\n]++))?""", re.MULTILINE
)
_PYTHON_IMPORT = re.compile(rb"(?m)(?:^|[:;])[ \t]*+((?:from|import)\b(?:\\\r?\n|\((?:#.*+|[^)])*+|[^\n#])*+)")
_FROM_OWN_PACKAGE = re.compile(rb"\bfrom\s*+\.++\s*+import\b")
_GO_PACKAGE = re.compile(rb"^package\s++(\w+?)(?:_test)?\b", re.MULTILINE)
_GO_COMMON = frozenset((b"func", b"type", b"var", b"const", b"struct", b"string", b"int", b"bool", b"error", b"_"))
_WORD = re.compile(rb"[\w\x80-\xff]++")
_PARSE_S = 2
COMPONENTS = (".vue", ".svelte", ".astro")  # They import TypeScript, but tsc does not read them.


class Imports(NamedTuple):
    """What one TypeScript file imports, as its text names the modules."""

    specifiers: frozenset[str]
    is_global: bool  # It declares things that files see without importing it.


def imports_in(body: bytes) -> Imports:
    code = _COMMENT_LINE.sub(b"", body)
    specifiers = frozenset(map(os.fsdecode, _SPECIFIER.findall(code)))
    return Imports(specifiers, not _MODULE.search(code) or bool(_AUGMENTS.search(code)))


def affected(changed: Collection[str], files: Mapping[str, Imports]) -> tuple[set[str], set[str]]:
    """The changed files with their direct importers, and all other files that may depend on them. It blocks."""
    importers = _importers(files)

    def importing(reals: Iterable[str]) -> set[str]:
        return {importer for real in reals for name in _names(real) for importer in importers.pop(name, ())}

    near = {*changed, *importing(changed)}
    found = newest = near.union(importers.get(_ANY_FILE, ()))
    while newest:
        if any(files[real].is_global and (real in changed or not _TEST.search(real)) for real in newest):
            return near, files.keys() - near
        newest = importing(newest) - found
        found = found | newest
    return near, found - near


def includers(changed: Collection[str], bodies: Mapping[str, bytes]) -> set[str]:
    """The changed C files, and those that include one, directly or not. A macro in a name's place may mean any."""
    included = {real: set(map(os.fsdecode, _INCLUDE.findall(body))) for real, body in bodies.items()}
    return _reaching(changed, included, os.path.basename)


def python_importers(changed: Collection[str], bodies: Mapping[str, bytes]) -> set[str]:
    """The changed Python files, and those that may import one, directly or not."""
    if any(_module_name(real).strip("_") == "builtins" for real in changed):
        return {*changed, *bodies}
    named = {}
    for real, body in bodies.items():
        statements = b" ".join(_PYTHON_IMPORT.findall(body))
        named[real] = set(map(os.fsdecode, _WORD.findall(statements)))
        if _FROM_OWN_PACKAGE.search(statements):
            named[real].update(real.split("/")[:-1])
    return _reaching(changed, named, _module_name)


def _module_name(real: str) -> str:
    folder, stem = os.path.split(os.path.splitext(real)[0])
    return os.path.basename(folder).removesuffix("-stubs") if stem == "__init__" else stem


def _reaching(changed: Collection[str], named: Mapping[str, set[str]], name_of: Callable[[str], str]) -> set[str]:
    """`named` has the names by which each file refers to others."""
    found = newest = set(changed)
    while newest:
        names = {_ANY_FILE, *map(name_of, newest)}
        newest = {real for real in named.keys() - found if names & named[real]}
        found = found | newest
    return found


def go_users(changed: str, before: bytes, after: bytes, bodies: Mapping[str, bytes]) -> set[str]:
    """The Go files that can reach the changed file's package, and that hold a name whose declaration has changed."""
    package, folder = _GO_PACKAGE.findall(before or after)[:1], os.path.dirname(changed)
    last_names = b"|".join(map(re.escape, (os.fsencode(os.path.basename(folder)), *package)))
    importing = re.compile(rb'["/](?:%s)(?:/v\d+)?"' % last_names)
    old, new = _go_declarations(before), _go_declarations(after)
    names = {name for text in old.keys() ^ new.keys() for name in (old[text] if text in old else new[text])}
    return {
        real
        for real, body in bodies.items()
        if (importing.search(body) or (os.path.dirname(real), _GO_PACKAGE.findall(body)[:1]) == (folder, package))
        and not names.isdisjoint(_WORD.findall(body))
    }


def _go_declarations(body: bytes) -> dict[bytes, list[bytes]]:
    """The names in each declaration, by its text. A function's body is left out, since it can break no other file."""
    if not (tree := grammars.parse("go", body, _PARSE_S)):
        return {body: _WORD.findall(body)}
    found = {}
    for node in tree.root_node.named_children:
        if node.type not in ("comment", "import_declaration", "package_clause"):
            block, name = node.child_by_field_name("body"), node.child_by_field_name("name")
            text = body[node.start_byte : block.start_byte if block else node.end_byte]
            words = _WORD.findall(body[node.start_byte : name.end_byte] if name else text)
            found[text] = [word for word in words if word not in _GO_COMMON]
    return found


def _importers(files: Mapping[str, Imports]) -> dict[str, list[str]]:
    """For each of the files' `_names`, the files that import it."""
    known = {name for real in files for name in _names(real)}
    package_of = cache(_package_of)
    importers: dict[str, list[str]] = {}
    for real, imports in files.items():
        folder = os.path.dirname(real)
        for specifier in imports.specifiers:
            if specifier.startswith("node:"):
                continue
            if specifier.startswith("."):
                target = os.path.normpath(f"{folder}/{specifier}")
            elif (package := package_of(folder, specifier)) is None:
                target = os.path.basename(specifier)
            elif "/node_modules/" in package:
                continue
            else:
                target = _ANY_FILE  # A link to the project's own code, which its package.json leads into.
            if (name := _stem(target)) in known:
                importers.setdefault(name, []).append(real)
            elif not os.path.splitext(name)[1]:  # It is no style sheet or image.
                importers.setdefault(_ANY_FILE, []).append(real)
    return importers


def _stem(path: str) -> str:
    """A path without its extension, since `./a`, `./a.js` and `./a.d.ts` may all mean one file."""
    return _ENDING.sub("", path, 1)


def _names(real: str) -> list[str]:
    """What an import of this file can come down to: its path, an index's folder, or the last part of either."""
    folder, name = os.path.split(_stem(real))
    paths = [f"{folder}/{name}", _stem(folder)] if name == "index" else [f"{folder}/{name}"]
    return [*paths, *filter(None, map(os.path.basename, paths))]


def _package_of(folder: str, specifier: str) -> str | None:
    """The real path of the installed package, or part of Node.js, that an import in `folder` names."""
    package = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
    while package and folder != "/":
        for name in (package, f"@types/{package}", f"@types/node/{package}.d.ts"):
            if os.path.exists(path := f"{folder}/node_modules/{name}"):
                return os.path.realpath(path)
        folder = os.path.dirname(folder)
    return None
