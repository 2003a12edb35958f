"""What the reader asks of the disk, and the disk as the earlier parts of a command will have left it."""

import posixpath
from enum import Enum, auto
from typing import Protocol

_MAX_NAMES = 10_000  # In all the folders that one command has listed.


class NotUnderstood(Exception):
    """This part of the command may write anything."""


class Entry(Enum):
    MISSING = auto()
    FILE = auto()
    FOLDER = auto()
    LINK = auto()


class Tracked(Protocol):
    """The paths in a worktree's index, as they were when this was made."""

    def tracks(self, real: str) -> bool: ...

    def tracks_beneath(self, folder: str) -> bool: ...


class Disk(Protocol):
    @property
    def home(self) -> str: ...

    def entry(self, path: str) -> Entry:
        """What is there. A final symlink is not followed."""

    def names(self, folder: str, most: int) -> list[str]:
        """Up to `most` of the folder's entries, or none if it is not a folder."""

    def real(self, path: str) -> str: ...

    def top(self, folder: str) -> str | None:
        """The top of the worktree that holds this real folder."""

    def has_ref(self, top: str, name: str) -> bool:
        """Whether the repository has a branch or a tag of that name."""

    def is_on_branch(self, top: str, name: str) -> bool: ...

    def tracked(self, top: str) -> Tracked:
        """This one and the two above may start git."""


class Forecast:
    """In `mkdir d && cp a d`, the copy finds a folder that is not there yet. So each part notes here what it makes.

    Where the text does not show what will be there, as behind a new symlink, a question raises `NotUnderstood`.
    """

    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        self._expected: dict[str, Entry] = {}
        self._new_names: dict[str, set[str]] = {}
        self._new_links: tuple[str, ...] = ()
        self._unlisted: tuple[str, ...] = ()
        self._removed: tuple[str, ...] = ()
        self._new_tops: list[str] = []
        self._names_left = _MAX_NAMES

    def expect(self, real: str, entry: Entry) -> None:
        self._expected[real] = entry
        if entry is Entry.MISSING:
            self._removed += (real + "/",)
        else:
            folder, name = posixpath.split(real)
            self._new_names.setdefault(folder, set()).add(name)
        if entry is Entry.LINK:
            self._new_links += (real + "/",)

    def expect_unknown_names(self, real: str) -> None:
        self._unlisted += (real.rstrip("/") + "/",)

    def expect_worktree(self, real: str) -> None:
        self._new_tops.append(real)
        self.expect(real, Entry.FOLDER)

    def top(self, folder: str) -> str | None:
        """A folder that is not there yet may become a repository of its own, as by `git clone`."""
        tops = [top for top in self._new_tops if f"{folder}/".startswith(top + "/")]
        if self.disk.entry(folder) is Entry.FOLDER and (top := self.disk.top(folder)):
            tops.append(top)
        return max(tops, key=len, default=None)

    def is_expected(self, real: str) -> bool:
        return real in self._expected

    def real(self, path: str, *, follows: bool = True) -> str:
        """Unless it `follows`, a final symlink is meant itself."""
        folder, name = posixpath.split(path)
        if not follows and name not in ("", ".", ".."):
            return posixpath.join(self.real(folder), name)
        real = self.disk.real(path)
        if self._new_links and any(f"{form}/".startswith(self._new_links) for form in (real, posixpath.normpath(path))):
            raise NotUnderstood
        return real

    def entry(self, real: str) -> Entry:
        return self._expected.get(real) or (Entry.MISSING if real.startswith(self._removed) else self.disk.entry(real))

    def names(self, real: str) -> list[str]:
        """Names that an earlier part removes are still listed, since that part may not have run."""
        if f"{real}/".startswith(self._unlisted):
            raise NotUnderstood
        names = self.disk.names(real, max(self._names_left, 1))
        self._names_left -= len(names) + 10
        if self._names_left <= 0:
            raise NotUnderstood
        return sorted({*names, *self._new_names.get(real, ())})
