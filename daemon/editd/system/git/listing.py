"""What a repository adds to its .gitignore files: tracked files, further ignore files, and the rules above a folder.

Without git, or in a repository that it distrusts, no file counts as tracked.
"""

import os
from bisect import bisect_left

from editd.protocol import locations
from editd.protocol.worktrees import Worktree
from editd.system import paths
from editd.system.git import program
from editd.system.git.sources import Sources

IGNORE_FILE = ".gitignore"
_CONFIG_TIMEOUT_S = 10


class Repository:
    """The repository that holds `folder`, as it was at one time. Making one runs git, so do that in a thread.

    `top` is None if there is none. Unless it `looks_above`, only one that starts at `folder` counts.
    """

    def __init__(self, folder: str, *, looks_above: bool) -> None:
        self.folder = folder
        self.ignore_files: list[tuple[str, str]] = []  # The folder that each speaks of, and its text. The last wins.
        self.ignores_case = False
        self.problem: str | None = None  # Why git did not name the tracked files.
        self._tracked = b""  # Paths from `top` on, sorted, each followed by a NUL. A set would take thrice the room.
        self._sources = Sources()
        worktree = self._sources.worktree(folder, looks_above=looks_above)
        self.top = worktree.top if worktree else None
        if worktree:
            self._ask_git(worktree)

    @property
    def is_outdated(self) -> bool:
        return self._sources.have_changed()

    def has_rules_of(self, other: "Repository") -> bool:
        """Whether the two can differ only in their tracked files."""
        return (self.top, self.ignore_files, self.ignores_case) == (other.top, other.ignore_files, other.ignores_case)

    def tracks(self, real: str) -> bool:
        """Whether the index has this very path, as a file or a submodule."""
        return self._has_prefix(self._name(real) + b"\0")

    def tracks_beneath(self, folder: str) -> bool:
        return self._has_prefix(self._name(folder) + b"/")

    def tracked_by_one(self, other: "Repository") -> list[str]:
        """The real paths that only one of the two tracks."""
        if self._tracked == other._tracked:
            return []
        names = set(self._tracked.split(b"\0")).symmetric_difference(other._tracked.split(b"\0"))
        return [os.path.join(self.top or self.folder, os.fsdecode(name)) for name in names]

    def _name(self, real: str) -> bytes:
        return os.fsencode(paths.relative(real, self.top or self.folder))

    def _has_prefix(self, prefix: bytes) -> bool:
        def entry_around(offset: int) -> bytes:
            return self._tracked[self._tracked.rfind(b"\0", 0, offset) + 1 : self._tracked.find(b"\0", offset) + 1]

        return self._tracked.startswith(prefix, bisect_left(range(len(self._tracked)), prefix, key=entry_around))

    def _ask_git(self, worktree: Worktree) -> None:
        top, own, shared = worktree.top, worktree.own, worktree.shared
        for file in (*user_configs(), f"{shared}/config", f"{own}/index"):
            self._sources.add(file)
        config: dict[str, str] = {}
        try:
            config = self._read_config(top)
            self._tracked = program.run(top, "ls-files", "-z", "--", self.folder)
        except program.GitError as error:
            if isinstance(error.__context__, OSError) and paths.is_transient(error.__context__):
                raise error.__context__ from None
            self.problem = str(error)
        self.ignores_case = program.is_true(config.get("core.ignorecase", "false"))
        users = config.get("core.excludesfile", os.path.join(locations.config_home(), "git", "ignore"))
        for file in (os.path.join(top, os.path.expanduser(users)), f"{shared}/info/exclude"):
            self.ignore_files.append((top, paths.read_small(self._sources.add(file))))
        above = top
        for name in filter(None, paths.relative(self.folder, top).split("/")):
            self._sources.add(os.path.join(above, IGNORE_FILE))
            self.ignore_files.append((above, read_ignore_file(above, in_repository=True)))
            above = os.path.join(above, name)

    def _read_config(self, top: str) -> dict[str, str]:
        config = {}
        fields = program.fields(program.run(top, "config", "-z", "--list", "--show-origin", timeout=_CONFIG_TIMEOUT_S))
        for origin, setting in zip(fields[::2], fields[1::2], strict=False):
            key, value = program.key_and_value(setting)
            config[key] = value
            if origin.startswith("file:"):
                file = self._sources.add(os.path.join(top, origin.removeprefix("file:")))
                if key.startswith("include") and key.endswith(".path"):
                    self._sources.add(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
        return config


def may_be_top(folder: str) -> bool:
    """Whether to make a `Repository` for it. One for a `.git` that is still empty notices when that is filled."""
    return os.path.lexists(f"{folder}/.git")


def read_ignore_file(folder: str, *, in_repository: bool) -> str:
    """A folder's .gitignore. git does not follow one that is a symlink."""
    file = os.path.join(folder, IGNORE_FILE)
    text = paths.read_small(file)
    return "" if text and in_repository and os.path.islink(file) else text


def user_configs() -> list[str]:
    own = [os.path.expanduser("~/.gitconfig"), os.path.join(locations.config_home(), "git", "config")]
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    return [os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"), *([chosen] if chosen else own)]
