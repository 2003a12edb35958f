"""Which TypeScript and JavaScript files a change can affect, judged by their text.

tsc checks one file at a time, and takes many seconds over a large project. So it is asked only about the changed files
and those that import them, directly or not. In doubt a file counts as affected:

- An alias such as `@/lib/url` leads to every file of that last name, and if there is none, to any file at all.
- A script, or a file with `declare global` or `declare module`, affects all files, unless it is a test.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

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
