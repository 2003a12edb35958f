"""The files of a workspace that are not ignored, with a watch on each of their folders."""

import contextlib
import os
from collections.abc import Generator, Iterator

from editd.system import paths
from editd.system.ignores import Ignores
from editd.system.watcher import Watcher

MAX_FILES = 2_000_000


class Tree:
    def __init__(self, root: str, ignores: Ignores, watcher: Watcher | None) -> None:
        self.root = root
        self.ignores = ignores
        self.watcher = watcher
        self.is_watched = watcher is not None  # Whether every folder has its watch.
        self.size = 0
        self._files: dict[str, set[str]] = {}  # Names, by real folder.
        self._subfolders: dict[str, set[str]] = {}  # Real paths, by real folder.

    def lists(self, real: str) -> bool:
        folder, _, name = real.rpartition("/")
        return name in self._files.get(folder or "/", ())

    def admits(self, real: str, is_folder: bool = False) -> bool:
        """Whether the entry belongs in the tree, whether or not it is there."""
        while real != self.root:
            if self.ignores.excludes(real, is_folder):
                return False
            real, is_folder = os.path.dirname(real), True
            if real in self._files:
                break
        return True

    def note(self, real: str, exists: bool) -> None:
        folder, name = os.path.split(real)
        if exists and name not in (names := self._enter(folder)):
            names.add(name)
            self.size += 1
        elif not exists and name in self._files.get(folder, ()):
            self._files[folder].remove(name)
            self.size -= 1

    def files_under(self, top: str) -> Iterator[str]:
        for folder in self._folders_under(top):
            stem = folder.rstrip("/") + "/"
            yield from [stem + name for name in self._files.get(folder, ())]

    def named(self, name: str) -> list[str]:
        return [os.path.join(folder, name) for folder, names in self._files.items() if name in names]

    def scan(self, top: str) -> Generator[str | None, None, None]:
        """Brings `top` up to date, one entry a step. It yields each file that belongs, and None for other entries."""
        waiting = [top]
        while waiting and self.size < MAX_FILES:
            folder = waiting.pop()
            if folder != self.root and os.path.dirname(folder) not in self._files:
                continue  # It went away while the scan paused.
            yield from self._scan_one(folder, waiting)
            yield None
        self.is_watched &= not waiting

    def drop(self, top: str) -> list[str]:
        """Removes a folder, and returns the files that were beneath it."""
        gone = list(self.files_under(top))
        for folder in list(self._folders_under(top)):
            del self._files[folder], self._subfolders[folder]
            self.ignores.drop(folder)
            if self.watcher:
                self.watcher.unwatch(folder)
        self._subfolders.get(os.path.dirname(top), set()).discard(top)
        self.size -= len(gone)
        return gone

    def _scan_one(self, folder: str, waiting: list[str]) -> Iterator[str | None]:
        # The watch comes first, so that a file is either listed here or reported later.
        if self.watcher and not self.watcher.watch(folder):
            self.is_watched = False
        names = self._enter(folder)
        unseen_files, unseen_folders = set(names), set(self._subfolders[folder])
        with _unless_unreadable(), os.scandir(folder) as entries:
            for entry in entries:
                if self._files.get(folder) is not names:
                    return
                is_folder, file = entry.is_dir(follow_symlinks=False), None
                if self.ignores.excludes(entry.path, is_folder):
                    pass
                elif is_folder:
                    unseen_folders.discard(entry.path)
                    waiting.append(entry.path)
                elif entry.name in names:
                    unseen_files.discard(entry.name)
                    file = entry.path
                elif os.access(entry.path, os.F_OK, follow_symlinks=False):  # It may have gone while the scan paused.
                    names.add(entry.name)
                    self.size, file = self.size + 1, entry.path
                yield file
        # What has gone is left to its events where there are any, since only they reach the change feed.
        for real in (os.path.join(folder, name) for name in unseen_files):
            if not self.is_watched or self.ignores.excludes(real, False):
                self.note(real, False)
        for real in unseen_folders:
            if not self.is_watched or self.ignores.excludes(real, True):
                self.drop(real)

    def _enter(self, folder: str) -> set[str]:
        missing = []
        known = folder
        while known not in self._files:
            missing.append(known)
            if known == self.root:
                break
            known = os.path.dirname(known)
        for new in reversed(missing):
            self._files[new], self._subfolders[new] = set(), set()
            if new != self.root:
                self._subfolders[os.path.dirname(new)].add(new)
        return self._files[folder]

    def _folders_under(self, top: str) -> Iterator[str]:
        waiting = [top]
        while waiting:
            if (folder := waiting.pop()) in self._files:
                waiting += self._subfolders[folder]
                yield folder


@contextlib.contextmanager
def _unless_unreadable() -> Iterator[None]:
    """A folder that is gone or forbidden is empty."""
    try:
        yield
    except OSError as error:
        if paths.is_transient(error):
            raise
