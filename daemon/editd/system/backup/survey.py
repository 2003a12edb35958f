"""The first part of a scan: finds, by their stamps alone, the files that may differ from the manifest."""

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

_Known = tuple[str, Entry | None, tuple[int, RecordedFile] | None, str | None]  # A suspect's facts from the store.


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
        self.linked: dict[str, tuple[int, int]] = {}
        self.uncommitted: dict[str, Stamp] = {}  # Unchanged files that git did not have when that was last asked.

    def add(self, reals: Sequence[str], *, are_listed: bool) -> None:
        for start in range(0, len(reals), _BATCH):
            if self._is_stopped():
                return
            # The store is read first. A save that is recorded after that shows when the finding is written.
            known = self._store.read(_known, reals[start : start + _BATCH])
            self.suspects += self._suspects_in(known, are_listed)

    def _suspects_in(self, known: list[_Known], are_listed: bool) -> Iterator[Suspect]:
        for real, entry, latest, forgotten_as in known:
            try:
                stamp = self._stamp(real)
            except OSError as error:
                if error.errno in OUT_OF_RESOURCES:
                    raise
                continue  # Its folder is closed or unreadable, which says nothing about the file.
            if stamp and not are_listed:
                if entry and entry.backup == self._backup and not entry.unlisted:
                    yield Suspect(real, stamp, False, entry)
                continue
            if stamp and stamp.links > 1:
                self.linked[real] = stamp.device, stamp.inode
            is_same = stamp and entry and entry.hash and entry.is_surely(stamp) and not entry.unlisted
            if not (is_same and stamp and entry and entry.backup == self._backup):
                yield Suspect(real, stamp, are_listed, entry, latest, forgotten_as)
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


def _known(db: sqlite3.Connection, reals: Sequence[str]) -> list[_Known]:
    return [
        (real, entry, None, None)
        if (entry := manifest.entry(db, real))
        else (real, None, queries.latest(db, real), marks.get(db, marks.key_of(marks.FORGOTTEN, real)))
        for real in reals
    ]
