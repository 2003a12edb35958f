"""The folders that a save works in."""

import contextlib
import os
from collections.abc import Iterable

from editd.core.bounded import Bounded
from editd.protocol.errors import Refusal
from editd.system.linux import files
from editd.system.saving import calls


class Folders:
    """Opens folders by their real paths, keeps the latest few open, and syncs those that have changed.

    A save names every file relative to one of these descriptors, so it never follows a folder that became a symlink.
    """

    def __init__(self) -> None:
        self._open: Bounded[str, int] = Bounded(calls.BATCH, on_drop=calls.close)
        self._changed: set[str] = set()

    def open(self, real: str) -> int:
        """The descriptor lasts until a batch of other folders has been opened."""
        if (descriptor := self._open.use(real)) is None:
            descriptor = self._open[real] = calls.open_folder(real)
        return descriptor

    def entry(self, real: str) -> tuple[int, str]:
        """The folder that holds `real`, and its name there."""
        parent, name = os.path.split(real)
        return self.open(parent), name

    def is_there(self, real: str) -> bool:
        """False if the folder is gone, or has become a file or a symlink."""
        try:
            self.open(real)
        except (FileNotFoundError, NotADirectoryError, Refusal):
            return False
        return True

    def has(self, real: str) -> bool:
        """Whether anything has that name."""
        return self.is_there(os.path.dirname(real)) and calls.exists(*self.entry(real))

    def make(self, real: str, mode: int = 0o777) -> bool:
        """False if the name is taken."""
        folder, name = self.entry(real)
        with contextlib.suppress(FileExistsError):
            os.mkdir(name, mode, dir_fd=folder)
            self.changed(os.path.dirname(real))
            return True
        return False

    def remove_empty(self, reals: Iterable[str]) -> None:
        for real in reals:
            if self.has(real):
                calls.remove_if_empty(*self.entry(real))
                self.changed(os.path.dirname(real))
                if real in self._open:
                    calls.close(self._open.pop(real))

    def changed(self, real: str) -> None:
        self._changed.add(real)

    def sync(self) -> None:
        for batch in calls.batches(list(self._changed)):
            calls.sync_together(calls.sync_folder, [self.open(real) for real in batch if self.is_there(real)])
        self._changed.clear()

    def sync_filesystems(self, reals: Iterable[str]) -> None:
        """Syncs all that was written in those folders, and whatever else their filesystems have waiting."""
        for real in {os.fstat(self.open(real)).st_dev: real for real in reals}.values():
            files.sync_filesystem(self.open(real))

    def close(self) -> None:
        """It can be used again afterwards, as it must be once a folder has been renamed."""
        self._open.drop_all()


def sweep(reals: Iterable[str], emptied: Iterable[str]) -> None:
    """Removes files that are no loss, and then their folders. It is no part of a save: whatever fails stays."""
    with contextlib.closing(Folders()) as folders:
        for real in reals:
            with contextlib.suppress(OSError, Refusal):
                folder, name = folders.entry(real)
                os.unlink(name, dir_fd=folder)
        with contextlib.suppress(OSError, Refusal):
            folders.remove_empty(sorted(emptied, reverse=True))
