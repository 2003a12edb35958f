"""Which entries a workspace leaves out: those that `git ls-files -co --exclude-standard` does, and the settings' own.

An entry is left out if an ignore file excludes it or a folder above it, unless git tracks it or something in it.
A submodule or nested repository starts afresh with its own rules. Outside a repository, .gitignore files still count.
Another worktree within the workspace is left out whatever the rules say.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from editd.core.find.gitignore import IgnoreRules
from editd.protocol import worktrees
from editd.system import paths
from editd.system.git.listing import Repository, may_be_top, read_ignore_file

_MAX_EXAMINED = 300  # When more files than this enter or leave the index, a scan is quicker than a look at each.


class _IgnoreFile(NamedTuple):
    skipped: int  # The length of its folder's path, with the slash.
    rules: IgnoreRules


class _Scope(NamedTuple):
    """What decides about the entries of one folder."""

    repository: Repository | None = None
    files: tuple[_IgnoreFile, ...] = ()  # The first that speaks of an entry wins.
    is_ignored: bool = False  # The folder is entered only for its tracked files.

    def with_file(self, folder: str, text: str) -> "_Scope":
        ignores_case = bool(self.repository and self.repository.ignores_case)
        if not (rules := text and IgnoreRules(os.fsencode(text), ignores_case=ignores_case)):
            return self
        return self._replace(files=(_IgnoreFile(len(os.fsencode(folder.rstrip("/"))) + 1, rules), *self.files))

    def verdict(self, real: str, is_folder: bool) -> bool | None:
        path = os.fsencode(real)
        for skipped, rules in self.files:
            if (verdict := rules.verdict(path[skipped:], is_folder)) is not None:
                return verdict
        return self.is_ignored or None


class Ignores:
    """Reads .gitignore files as they are needed. It never runs git: its owner makes each `Repository`, in a thread."""

    def __init__(self, root: str, patterns: Sequence[str]) -> None:
        self._root = root
        self._settings = _Scope().with_file(root, "\n".join(patterns))
        self._scopes: dict[str, _Scope] = {}
        self.repositories: dict[str, Repository] = {}  # For the root, and for each folder that has had a .git.

    def excludes(self, real: str, is_folder: bool) -> bool:
        """Whether an entry is left out, given that its folder is not."""
        folder, _, name = real.rpartition("/")
        if is_never_listed(name) or (is_folder and worktrees.is_inner(real)):
            return True
        if self._settings.files and (verdict := self._settings.verdict(real, is_folder)) is not None:
            return verdict
        scope = self._scope(folder or "/")
        if not scope.verdict(real, is_folder):
            return False
        owner = scope.repository
        return not (owner and (owner.tracks(real) or (is_folder and owner.tracks_beneath(real))))

    def may_exclude_any(self, folder: str, names: list[str]) -> bool:
        """False if no rule speaks of any of these files in one folder. That takes a third of the time of `excludes`."""
        scope, stem = self._scope(folder), os.fsencode(folder.rstrip("/") + "/")
        if scope.is_ignored or any(map(is_never_listed, names)):
            return True
        raw = os.fsencode("/".join(names)).split(b"/")
        return any(rules.speaks_of_any(stem[skipped:], raw) for skipped, rules in (*self._settings.files, *scope.files))

    def ignores_folder(self, folder: str) -> bool:
        """Whether a folder that is not left out would be, were it not for tracked files."""
        return self._scope(folder).is_ignored

    def lacks_repository(self, folder: str) -> bool:
        return folder not in self.repositories and (folder == self._root or may_be_top(folder))

    def adopt(self, repository: Repository, tracked_anew: list[str]) -> set[str]:
        """Takes what git says now, and returns the folders whose listing that may change.

        `tracked_anew` has the paths that have entered or left the index since it was last asked.
        """
        folder, earlier = repository.folder, self.repositories.get(repository.folder)
        if earlier and earlier.has_rules_of(repository) and len(tracked_anew) <= _MAX_EXAMINED:
            affected = set(filter(None, (self._affected_by_tracking(real, folder) for real in tracked_anew)))
            # Most changes of the index affect nothing. The scopes stay, and with them the compiled rules.
            self._scopes = {
                known: scope._replace(repository=repository) if scope.repository is earlier else scope
                for known, scope in self._scopes.items()
            }
        else:
            affected = {folder}
        self.repositories[folder] = repository
        return affected

    def forget(self, folder: str) -> None:
        """Has the .gitignore files at and beneath `folder` read again."""
        self._scopes = {known: scope for known, scope in self._scopes.items() if not paths.is_within(known, folder)}

    def reread(self, folder: str) -> None:
        """As `forget`, for this folder alone."""
        self._scopes.pop(folder, None)

    def drop(self, folder: str) -> None:
        self.reread(folder)
        self.repositories.pop(folder, None)

    def _affected_by_tracking(self, real: str, top: str) -> str | None:
        """The folder above the outermost part of `real` that is ignored, or is another repository."""
        for folder, entry in steps_down(top, real):
            is_folder = entry != real or os.path.isdir(real)
            if entry in self.repositories or self._scope(folder).verdict(entry, is_folder):
                return folder
            if not os.path.isdir(entry):
                break
        return None

    def _scope(self, folder: str) -> _Scope:
        if scope := self._scopes.get(folder):
            return scope
        if outer := self._scopes.get(os.path.dirname(folder)):
            return self._enter(folder, outer)
        scope = self._scopes.get(self._root) or self._enter(self._root, _Scope())
        for _, inner in steps_down(self._root, folder):
            scope = self._scopes.get(inner) or self._enter(inner, scope)
        return scope

    def _enter(self, folder: str, outer: _Scope) -> _Scope:
        own, scope = self.repositories.get(folder), outer
        if own and own.top and not (outer.repository and outer.repository.tracks_beneath(folder)):
            scope = _first_scope(own, own.top)
        elif outer.verdict(folder, True) and self._settings.verdict(folder, True) is None:
            scope = _Scope(outer.repository, is_ignored=True)
        if not scope.is_ignored:
            scope = scope.with_file(folder, read_ignore_file(folder, in_repository=scope.repository is not None))
        self._scopes[folder] = scope
        return scope


def is_never_listed(name: str) -> bool:
    return name in paths.STORES or paths.is_temporary(name)


def steps_down(top: str, real: str) -> list[tuple[str, str]]:
    """Each folder from `top` on, with its entry on the way to `real`."""
    steps = []
    for name in filter(None, paths.relative(real, top).split("/")):
        steps.append((top, top := f"{top.rstrip('/')}/{name}"))
    return steps


def _first_scope(repository: Repository, top: str) -> _Scope:
    """The rules from outside the repository's folder. They are void if they ignore it: a root is named outright."""
    scope = _Scope(repository)
    for folder, text in [*repository.ignore_files, (repository.folder, "")]:
        if folder != top and scope.verdict(folder, True):
            return _Scope(repository)
        scope = scope.with_file(folder, text)
    return scope
