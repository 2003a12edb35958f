"""What a repository adds to its .gitignore files: tracked files, further ignore files, and the rules above a folder.

Asking git for these takes milliseconds, so the files that the answer came from are remembered, and git is asked again
only when one of them has changed. Without git, or in a repository that it distrusts, no file counts as tracked.
"""

import os
import stat
import time
from bisect import bisect_left
from collections.abc import Hashable

from editd.protocol import locations
from editd.system import disk, git, paths

IGNORE_FILE = ".gitignore"
_CONFIG_TIMEOUT_S = 10
_COMPARED_BYTES = 1 << 16


class Repository:
    """The repository that holds `folder`, as it was at one time. Making one runs git, so do that in a thread.

    `top` is None if there is none. Unless it `looks_above`, only one that starts at `folder` counts.
    """

    def __init__(self, folder: str, *, looks_above: bool) -> None:
        self.folder = folder
        self.ignore_files: list[tuple[str, str]] = []  # The folder that each speaks of, and its text. The last wins.
        self.ignores_case = False
        self.problem: str | None = None  # Why git did not name the tracked files.
        self._tracked = b""  # Paths from `folder` on, sorted, each followed by a NUL. A set would take thrice the room.
        self._sources = _Sources()
        self.top, own = self._find_top(looks_above)
        if self.top and own:
            self._ask_git(self.top, own)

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
        return [os.path.join(self.folder, os.fsdecode(name)) for name in names]

    def _name(self, real: str) -> bytes:
        return os.fsencode(paths.relative(real, self.folder))

    def _has_prefix(self, prefix: bytes) -> bool:
        def entry_around(offset: int) -> bytes:
            return self._tracked[self._tracked.rfind(b"\0", 0, offset) + 1 : self._tracked.find(b"\0", offset) + 1]

        return self._tracked.startswith(prefix, bisect_left(range(len(self._tracked)), prefix, key=entry_around))

    def _find_top(self, looks_above: bool) -> tuple[str | None, str | None]:
        """The top of the worktree, and its own git folder."""
        top = self.folder
        while True:
            link = self._sources.add(os.path.join(top, ".git"))
            if os.path.lexists(link):
                pointer = paths.read_small(link, 4096).partition("\n")[0].removeprefix("gitdir: ").replace("\0", "")
                own = os.path.join(top, pointer.rstrip() or ".git")
                needed = os.path.join(own, "HEAD"), os.path.join(paths.git_folder(top) or own, "objects")
                if all(os.path.exists(self._sources.add(path)) for path in needed):
                    return top, own
            if top == "/" or not looks_above:
                return None, None
            top = os.path.dirname(top)

    def _ask_git(self, top: str, own: str) -> None:
        shared = paths.git_folder(top) or own
        for file in (*_user_configs(), f"{shared}/config", f"{own}/config.worktree", f"{own}/index"):
            self._sources.add(file)
        config: dict[str, str] = {}
        try:
            config = self._read_config(top)
            self._tracked = git.run(self.folder, "ls-files", "-z")
        except git.GitError as error:
            if isinstance(error.__context__, OSError) and paths.is_transient(error.__context__):
                raise error.__context__ from None
            self.problem = str(error)
        self.ignores_case = config.get("core.ignorecase", "false").lower() not in ("false", "no", "off", "0")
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
        fields = git.fields(git.run(top, "config", "-z", "--list", "--show-origin", timeout=_CONFIG_TIMEOUT_S))
        for origin, setting in zip(fields[::2], fields[1::2], strict=False):
            key, _, value = setting.partition("\n")
            config[key] = value
            if origin.startswith("file:"):
                file = self._sources.add(os.path.join(top, origin.removeprefix("file:")))
                if key.startswith("include") and key.endswith(".path"):
                    self._sources.add(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
        return config


def read_ignore_file(folder: str, *, in_repository: bool) -> str:
    """A folder's .gitignore. git does not follow one that is a symlink."""
    file = os.path.join(folder, IGNORE_FILE)
    text = paths.read_small(file)
    return "" if text and in_repository and os.path.islink(file) else text


def _user_configs() -> list[str]:
    own = [os.path.expanduser("~/.gitconfig"), os.path.join(locations.config_home(), "git", "config")]
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    return [os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"), *([chosen] if chosen else own)]


class _Sources:
    """Tells whether any of some files has changed, come or gone. Add each before it is read.

    A file can change again within one tick of its timestamps. While that may be so, its last bytes are compared too:
    all of a small file, and the checksum of an index.
    """

    def __init__(self) -> None:
        self._stamps: dict[str, Hashable] = {}
        self._recent: dict[str, tuple[bytes, int]] = {}  # The last bytes, and when the timestamps will have settled.

    def add(self, file: str) -> str:
        if file not in self._stamps:
            stamp = self._stamps[file] = _stamp(file)
            if isinstance(stamp, disk.Stamp) and time.time_ns() < (settled := stamp.ctime_ns + disk.SETTLED_NS):
                self._recent[file] = _last_bytes(file), settled
        return file

    def have_changed(self) -> bool:
        now = time.time_ns()
        if any(_stamp(file) != stamp for file, stamp in self._stamps.items()):
            return True
        if any(_last_bytes(file) != last for file, (last, _) in self._recent.items()):
            return True
        self._recent = {file: entry for file, entry in self._recent.items() if now < entry[1]}
        return False


def _stamp(path: str) -> Hashable:
    """Of anything but a file, only which one it is."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return disk.stamp_of(found) if stat.S_ISREG(found.st_mode) else found.st_ino


def _last_bytes(file: str) -> bytes:
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as opened:
            opened.seek(max(os.fstat(opened.fileno()).st_size - _COMPARED_BYTES, 0))
            return opened.read(_COMPARED_BYTES)
    except OSError:
        return b""
