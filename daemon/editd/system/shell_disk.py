"""The real disk, as the reader of shell commands asks about it."""

import itertools
import os
import stat

from editd.core.shell.disk import Entry, NotUnderstood
from editd.protocol import worktrees
from editd.system import paths
from editd.system.git.listing import Repository


class ShellDisk:
    """`tracked` blocks, so read a command that may run git in a thread."""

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
        if (worktree := worktrees.claimed_by(top)) is None:
            return False
        refs = [f"refs/{kind}/{name}" for kind in ("heads", "tags", "remotes", "remotes/origin")]
        if ".." not in name and any(os.path.isfile(os.path.join(worktree.shared, ref)) for ref in refs):
            return True
        packed = paths.read_small(os.path.join(worktree.shared, "packed-refs"))
        return any(f" {ref}\n" in packed for ref in refs)

    def is_on_branch(self, top: str, name: str) -> bool:
        worktree = worktrees.claimed_by(top)
        return worktree is not None and paths.read_small(f"{worktree.own}/HEAD") == f"ref: refs/heads/{name}\n"

    def tracked(self, top: str) -> Repository:
        known = self._repository
        if known is None or known.folder != top or known.is_outdated:
            known = self._repository = Repository(top, looks_above=False)
        if known.problem:
            raise NotUnderstood
        return known
