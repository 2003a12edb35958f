"""The real disk, as the reader of shell commands asks about it."""

import itertools
import os
import stat

from editd.core.shell.disk import Entry, NotUnderstood
from editd.protocol import worktrees
from editd.system import paths
from editd.system.git import program
from editd.system.git.listing import Repository


class ShellDisk:
    """What asks git blocks, so read a command that may run git in a thread."""

    def __init__(self) -> None:
        self._repository: Repository | None = None  # The latest that was asked about.

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    def entry(self, path: str) -> Entry:
        try:
            mode = os.lstat(path).st_mode
        except (FileNotFoundError, NotADirectoryError):
            return Entry.MISSING
        return Entry.FOLDER if stat.S_ISDIR(mode) else Entry.LINK if stat.S_ISLNK(mode) else Entry.FILE

    def names(self, folder: str, most: int) -> list[str]:
        try:
            with os.scandir(folder) as entries:
                return [entry.name for entry in itertools.islice(entries, most)]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []

    def real(self, path: str) -> str:
        # `paths.real` would take a missing name for one that looks the same, which a shell does not.
        return paths.real(path) if os.path.exists(path) else os.path.realpath(path)

    def top(self, folder: str) -> str | None:
        return worktrees.top_of(folder)

    def has_ref(self, top: str, name: str) -> bool:
        refs = [f"refs/{kind}/{name}" for kind in ("heads", "tags", "remotes", "remotes/origin")]
        return not set(refs).isdisjoint(_lines_from_git(top, "for-each-ref", "--format=%(refname)", *refs))

    def is_on_branch(self, top: str, name: str) -> bool:
        return _lines_from_git(top, "symbolic-ref", "--quiet", "HEAD") == [f"refs/heads/{name}"]

    def tracked(self, top: str) -> Repository:
        known = self._repository
        if known is None or known.folder != top or known.is_outdated:
            known = self._repository = Repository(top, looks_above=False)
        if known.problem:
            raise NotUnderstood
        return known


def _lines_from_git(top: str, *words: str) -> list[str]:
    """Empty if git fails, as it does in a repository that the same command is yet to make."""
    try:
        return os.fsdecode(program.run(top, *words)).splitlines()
    except (program.GitError, ValueError):  # A name may hold a NUL.
        return []
