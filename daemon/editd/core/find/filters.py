"""grep's `glob` and `exclude`, which narrow the files beneath a folder as ripgrep's `--glob` does."""

from collections.abc import Sequence
from typing import NamedTuple

from editd.core.find.globs import Glob


class Anchored(NamedTuple):
    """A glob over the real paths beneath `folder`."""

    folder: str
    glob: Glob

    def lists(self, real: str) -> bool:
        return self._holds(real) and self.glob.lists(real[len(self.folder) :])

    def matches(self, real: str) -> bool:
        return self._holds(real) and self.glob.matches(real[len(self.folder) :])

    def names(self, real: str) -> bool:
        return self._holds(real) and self.glob.names(real[len(self.folder) :])

    def _holds(self, real: str) -> bool:
        return real.startswith(self.folder.rstrip("/") + "/")


class Filter:
    """A file passes if it matches one of the `wanted` globs, or there are none, and matches none that is excluded.

    A wanted glob that starts with `!` excludes. A glob with no slash matches at any depth beneath `top`. Tools differ
    on where one with a slash starts, so it may start at `top` or at the `root`.
    """

    def __init__(self, root: str, top: str, wanted: Sequence[str] = (), excluded: Sequence[str] = ()) -> None:
        self._root, self._top = root, top
        negated = [pattern for pattern in wanted if pattern.startswith("!")]
        self.wanted = self._anchor([pattern for pattern in wanted if not pattern.startswith("!")])
        self._excluded = self._anchor([pattern.removeprefix("!") for pattern in (*negated, *excluded)])

    def __bool__(self) -> bool:
        return bool(self.wanted or self._excluded)

    def passes(self, real: str) -> bool:
        return (not self.wanted or any(glob.lists(real) for glob in self.wanted)) and not self.excludes(real)

    def excludes(self, real: str) -> bool:
        return any(glob.matches(real) for glob in self._excluded)

    def _anchor(self, patterns: list[str]) -> list[Anchored]:
        found = []
        for pattern in filter(None, patterns):
            if pattern.startswith("/"):
                folders = {self._root}
                pattern = "/" + pattern.removeprefix(f"{self._root}/")
            else:
                folders = {self._top, self._root} if "/" in pattern.rstrip("/") else {self._top}
            glob = Glob(pattern, any_depth=True)
            found += [Anchored(folder, glob) for folder in folders]
        return found
