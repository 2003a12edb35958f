"""The files that a client's path or glob stands for, and a quick way to find the scopes that cover a file."""

import os
from collections.abc import Hashable, Iterator
from typing import Generic, NamedTuple, TypeVar

from editd.core.find.globs import Glob, escape, is_glob, split_glob
from editd.service.clients.client import Client
from editd.system import paths

T = TypeVar("T", bound=Hashable)


class Scope(NamedTuple):
    """A glob of real paths, all of which lie at or beneath `top`."""

    top: str
    glob: Glob

    def overlaps(self, other: "Scope") -> bool:
        return paths.are_nested(self.top, other.top) and self.glob.overlaps(other.glob)

    def covers(self, real: str) -> bool:
        return self.glob.matches(real) or self.glob.pattern == real + "/"


def scope_of(client: Client, pattern: str, *, any_depth: bool = False) -> Scope:
    """A client's path or glob, as a glob of real paths."""
    if any_depth and "/" not in pattern.rstrip("/") and pattern not in (".", ".."):
        pattern = "**/" + pattern
    if is_glob(pattern) and not os.path.lexists(os.path.join(client.root, pattern)):
        folder, rest = split_glob(pattern)
        top = client.resolve(folder)
        return Scope(top, Glob(f"{escape(top)}/{rest}"))
    real = client.resolve(pattern)
    return Scope(real, Glob(escape(real) + ("/" if os.path.isdir(real) or pattern.endswith("/") else "")))


class ScopeIndex(Generic[T]):
    """Things that each have a scope, listed by its top, so that a file is compared only with the scopes above it."""

    def __init__(self) -> None:
        self._by_top: dict[str, dict[T, Scope]] = {}

    def add(self, thing: T, scope: Scope) -> None:
        self._by_top.setdefault(scope.top, {})[thing] = scope

    def remove(self, thing: T, scope: Scope) -> None:
        del self._by_top[scope.top][thing]
        if not self._by_top[scope.top]:
            del self._by_top[scope.top]

    def covering(self, real: str) -> Iterator[T]:
        top = real
        while self._by_top:
            yield from (thing for thing, scope in self._by_top.get(top, {}).items() if scope.covers(real))
            if top == "/":
                break
            top = top.rpartition("/")[0] or "/"
