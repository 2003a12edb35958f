"""The first half of a scan: finds, by their stamps alone, the files that may differ from the manifest."""

import errno
import os
import sqlite3
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from editd.system import disk, paths
from editd.system.disk import Stamp
from editd.system.history import manifest, marks, queries
from editd.system.history.manifest import Entry
from editd.system.history.records import RecordedFile
from editd.system.history.store import Store

OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)  # These fail a whole scan, and not one file.

_BATCH = 500


class Suspect(NamedTuple):
    """A file that has to be looked at more closely."""

    real: str
    stamp: Stamp | None  # None if no file or symlink has that name.
    is_listed: bool
    entry: Entry | None
    # What else the store knows of a file that has no entry:
    latest: tuple[int, RecordedFile] | None = None
    forgotten_as: str | None = None


class Survey:
    """Takes the stamp of each file, and collects the suspects and the files that have several hard links."""

    def __init__(self, store: Store, backup: int, is_stopped: Callable[[], bool]) -> None:
        self._store, self._backup, self._is_stopped = store, backup, is_stopped
        self._is_real: dict[str, bool] = {}
        self.suspects: list[Suspect] = []
        self.linked: set[str] = set()
        self.uncommitted: dict[str, Stamp] = {}  # Unchanged files that git did not have when that was last asked.

    def add(self, reals: Sequence[str], *, are_listed: bool) -> None:
        for start in range(0, len(reals), _BATCH):
            if self._is_stopped():
                return
            # The entries are read first. A save that comes between shows when they are compared again.
            batch = reals[start : start + _BATCH]
            entries = self._store.read(manifest.entries, batch)
            found = list(self._suspects_in(batch, entries, are_listed))
            self.suspects += self._store.read(_completed, found) if found else ()

    def _suspects_in(self, reals: Sequence[str], entries: dict[str, Entry], are_listed: bool) -> Iterator[Suspect]:
        for real in reals:
            try:
                stamp, entry = self._stamp(real), entries.get(real)
            except OSError as error:
                if error.errno in OUT_OF_RESOURCES:
                    raise
                continue  # Its folder is closed or unreadable, which says nothing about the file.
            if stamp and not are_listed:
                if entry and entry.backup == self._backup and not entry.unlisted:
                    yield Suspect(real, stamp, False, entry)
                continue
            if stamp and stamp.links > 1:
                self.linked.add(real)
            is_same = stamp and entry and entry.hash and entry.is_surely(stamp) and not entry.unlisted
            if not (is_same and stamp and entry and entry.backup == self._backup):
                yield Suspect(real, stamp, are_listed, entry)
            elif not entry.in_git:
                self.uncommitted[real] = stamp

    def _stamp(self, real: str) -> Stamp | None:
        """A name beneath a folder that has become a symlink is gone, though it can still be opened."""
        folder = os.path.dirname(real)
        if folder not in self._is_real:
            self._is_real[folder] = paths.real(folder) == folder
        try:
            stamp = disk.look(real) if self._is_real[folder] else None
        except OSError as error:
            if error.errno in (errno.ENOTDIR, errno.ELOOP):
                return None
            raise
        return stamp if stamp and (stat.S_ISREG(stamp.mode) or stat.S_ISLNK(stamp.mode)) else None


def _completed(db: sqlite3.Connection, suspects: list[Suspect]) -> list[Suspect]:
    return [
        suspect
        if suspect.entry
        else Suspect(
            *suspect[:4], queries.latest(db, suspect.real), marks.get(db, marks.key_of(marks.FORGOTTEN, suspect.real))
        )
        for suspect in suspects
    ]
