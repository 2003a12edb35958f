"""Makes copies: those that a scan needs, and afterwards those that the manifest still lacks. It blocks."""

import contextlib
import errno
import sqlite3
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.history.history import History
from editd.system import disk
from editd.system.disk import Stamp
from editd.system.history import Store, changes, manifest, versions
from editd.system.history.manifest import Entry
from editd.system.history.room import ENTRY_BYTES, Room
from editd.system.history.store import ROW_BYTES
from editd.system.history.versions import Packed

T = TypeVar("T")

OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)  # These fail a whole scan, and not one file.

_MIN_BASE_BYTES = 16 << 10  # A smaller file is stored whole, which is quicker than fetching its last version.
_MAX_COMPARED_BYTES = 64 << 20
# An edit's record waits for the transaction that is under way, so those are small.
_FILES_AT_ONCE, _BYTES_AT_ONCE = 128, 1 << 20
_FLUSH_BYTES = 2 << 20
_MAX_REFUSALS = 8  # After so many files in a row had no room, those that rank after them will have none either.


class Copy(NamedTuple):
    """A content that the store is to have."""

    version: Version
    base: Version | None = None
    packed: Packed | None = None  # None if the store had that content already.


class Copier:
    """Reads and compresses files as far as there is room for them, and writes in small transactions."""

    def __init__(self, store: Store, root: str) -> None:
        self._store = store
        self.room = store.read(Room, store.limits, root, store.open_roots)
        self._held = self._packed = self._unflushed = 0

    def read(
        self, real: str, stamp: Stamp, bare: Entry, old: Entry | None = None, *, is_wanted: bool = False
    ) -> tuple[Entry, Copy | None]:
        """The file's entry, with a copy if it may have one. It may raise BlockingIOError, FileNotFoundError or Refusal.

        A file with a copy is compared with that, room or not. One that `is_wanted` is copied, room or not.
        """
        store, had = self._store, old and old.hash
        growth = stamp.size - (old.size if old and had and not old.unlisted else 0)
        may_fit = stamp.size <= store.limits.backup_file_bytes and store.read(self.room.may_take, bare, growth)
        if not (may_fit or had or is_wanted) or not (loaded := self._load(real, stamp)):
            return bare, None
        version, digest = loaded.state.version, manifest.digest(loaded.stamp) | loaded.is_settled
        kept = bare._replace(hash=version.hash, mode=loaded.state.mode, size=version.size, stamp=digest)
        if version.hash == had:
            return kept, None if store.read(versions.find, version.hash) else Copy(version)
        if not (may_fit or is_wanted):
            return bare, None
        copy = Copy(version)
        if not store.read(versions.find, version.hash):
            base = store.version(had) if had and stamp.size >= _MIN_BASE_BYTES else None
            copy = Copy(version, base, versions.pack(version, base))
        packed = len(copy.packed.data) if copy.packed else 0
        if not store.read(self.room.take, kept, growth, 0 if had else packed + ENTRY_BYTES) and not is_wanted:
            return bare, None
        self._held += version.size
        self._packed += packed
        return kept, copy

    def is_due(self, waiting: int) -> bool:
        return waiting >= _FILES_AT_ONCE or self._held >= _BYTES_AT_ONCE

    def write(self, job: Callable[[sqlite3.Connection, list[T]], None], waiting: list[T]) -> None:
        """Has `job` write what is `waiting`, and empties that."""

        def write(db: sqlite3.Connection) -> None:
            self.room.drop_displaced(db)
            job(db, waiting)

        if waiting:
            self._store.write(write)
            size, self._held, self._packed = self._packed + len(waiting) * ROW_BYTES, 0, 0
            waiting.clear()
            self._store.note_growth(size)
            self._unflushed += size
            if self._unflushed > _FLUSH_BYTES:
                self._unflushed = 0
                self._store.flush()

    def _load(self, real: str, stamp: Stamp) -> disk.Loaded | None:
        """None if the file cannot be read, or is too large even to be compared."""
        if stamp.size > (limit := max(self._store.limits.backup_file_bytes, _MAX_COMPARED_BYTES)):
            return None
        try:
            loaded = disk.load(real, stamp, limit, may_wait=False)
        except OSError as error:
            if error.errno in OUT_OF_RESOURCES or isinstance(error, BlockingIOError):
                raise
            return None
        if loaded is None:
            raise FileNotFoundError
        return loaded


class Filling:
    """Copies the files that are on record without a copy, as long as they are still as they were recorded."""

    def __init__(self, history: History, root: str) -> None:
        self._history, self._store, self._root = history, history.store, root
        self.done = 0
        self.is_store_full = False

    def run(self, should_pause: Callable[[], bool]) -> bool:
        """Says whether it got through all of them. It raises as a scan does."""
        lacking = self._store.read(manifest.to_copy, self._root, self._store.limits.backup_file_bytes)
        if not lacking:
            return True
        copier, copied, refusals = Copier(self._store, self._root), list[tuple[str, Entry, Entry, Copy]](), 0
        # If all fit, what git lacks is safe first.
        is_ample, rank = copier.room.is_ample(sum(one.size for one in lacking.values())), copier.room.ranking.of_entry
        order = sorted(lacking.items(), key=lambda item: (is_ample and item[1].in_git, rank(item[1]), item[0]))
        for self.done, (real, old) in enumerate(order):
            with contextlib.suppress(BlockingIOError, FileNotFoundError, NotADirectoryError, PermissionError, Refusal):
                if (stamp := disk.look(real)) and old.has_stamp(stamp) and not self._history.secrets.recognise(real):
                    new, copy = copier.read(real, stamp, old)
                    refusals = 0 if copy or is_ample else refusals + 1
                    if copy and new.has_stamp(stamp) and disk.still_has(real, stamp):
                        copied.append((real, old, new, copy))
            if refusals >= _MAX_REFUSALS:
                break
            if copier.is_due(len(copied)):
                copier.write(self._write, copied)
                if should_pause():
                    return False
        copier.write(self._write, copied)
        self.is_store_full = copier.room.is_store_full
        return True

    def _write(self, db: sqlite3.Connection, copied: list[tuple[str, Entry, Entry, Copy]]) -> None:
        for real, old, new, copy in copied:
            if manifest.entry(db, real) == old and not self._history.is_being_saved(real):
                versions.keep(db, *copy)
                manifest.put(db, real, new)
                if old.change:
                    changes.add_copy(db, real, copy.version.hash)
