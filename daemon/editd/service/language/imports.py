"""Which TypeScript and JavaScript files a change can affect, judged by their text.

tsc checks one file at a time, and takes seconds over a whole project. So it is asked only about the changed files and
those that import them, directly or not. Whatever cannot be followed counts as a dependency, so the set may be too
large, but not too small: an import through an alias may lead to any file, and a global declaration affects all.
"""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

_SPECIFIER = re.compile(rb"""(?:\b(?:from|import|require)[\s(]{0,20}|<reference path=)["'`]([^"'`\s]{1,300})["'`]""")
_MODULE = re.compile(rb"^(?:import|export)[\s{*]", re.MULTILINE)
_AUGMENTS = re.compile(rb"declare\s+(?:global|module)\b|export\s+as\s+namespace\b")
_ENDING = re.compile(r"(?:\.[^/]*)?$")


class Imports(NamedTuple):
    specifiers: frozenset[str]
    is_global: bool  # It declares things that files see without importing it.


def imports_in(body: bytes) -> Imports:
    specifiers = frozenset(map(os.fsdecode, _SPECIFIER.findall(body)))
    return Imports(specifiers, not _MODULE.search(body) or bool(_AUGMENTS.search(body)))


def affected(changed: Iterable[str], files: Mapping[str, Imports]) -> set[str]:
    """Those of `files` that may depend on the changed ones, and these themselves. Call it in a thread."""
    is_installed = cache(_is_installed)
    importers: dict[str, list[str]] = {}
    waiting = list(changed)
    known = {name for real in files for name in _names(real)}
    for real, imports in files.items():
        folder = os.path.dirname(real)
        for specifier in imports.specifiers:
            if not specifier.startswith("."):
                waiting += [] if is_installed(folder, specifier) else [real]
            elif (name := _stem(target := os.path.normpath(f"{folder}/{specifier}"))) in known:
                importers.setdefault(name, []).append(real)
            elif name == target:  # Not a style sheet or an image. It may be a folder whose package.json leads on.
                waiting.append(real)
    found: set[str] = set()
    while waiting:
        if (real := waiting.pop()) not in found:
            found.add(real)
            if real in files and files[real].is_global:
                return found | set(files)
            waiting += (importer for name in _names(real) for importer in importers.pop(name, ()))
    return found


def _stem(path: str) -> str:
    """A path without its extensions, since `./a`, `./a.js` and `./a.d.ts` may all mean one file."""
    return _ENDING.sub("", path, 1)


def _names(real: str) -> list[str]:
    """What an import of this file can resolve to: the file, or its folder if it is the index."""
    folder, name = os.path.split(_stem(real))
    return [f"{folder}/{name}", _stem(folder)] if name == "index" else [f"{folder}/{name}"]


def _is_installed(folder: str, specifier: str) -> bool:
    """Whether an import in `folder` names a part of Node.js, or a package that is no link to the project's own code."""
    package = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
    while folder != "/" and not specifier.startswith("node:"):
        for name in (package, f"@types/{package}", f"@types/node/{package}.d.ts"):
            if os.path.exists(path := f"{folder}/node_modules/{name}"):
                return "/node_modules/" in os.path.realpath(path)
        folder = os.path.dirname(folder)
    return specifier.startswith("node:")
