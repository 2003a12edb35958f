"""The connections to the database, and what happens when it fails."""

import contextlib
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from editd.core.text.version import State, Version, size_of
from editd.protocol import settings
from editd.system.history import attribution, changes, database, pruning, versions
from editd.system.history.clock import Clock
from editd.system.history.records import Change, Ref

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)

_EXPIRE_EVERY_S = 3600
_MIGRATE_AGAIN_S = 60
_LARGE_BYTES = 1 << 20  # Versions of a file that together are larger are compressed before the writer's lock is taken.
_FAILURES = (sqlite3.Error, OSError, database.NewerFormat, database.MigrationFailed)
ROW_BYTES = 400  # Roughly what one file's rows take, without its versions.


class Unavailable(Exception):
    """The store cannot be used just now. The message says why."""


class Store:
    """Runs functions of a connection, and turns any failure into `Unavailable`, so that none stops editing.

    One connection writes and another reads, so a long query holds up no edit's record.
    """

    def __init__(self, state_folder: str, limits: settings.History) -> None:
        self._path = os.path.join(state_folder, "history.db")
        self.limits = limits
        self.clock = Clock()
        self.problem: str | None = None  # The latest failure, for the user.
        self.failures = 0
        self.prunings = 0  # Grows whenever records may have gone.
        self.writes = 0  # While it stays the same, so does all that is stored.
        self.open_roots: frozenset[str] = frozenset()  # Their backups are never dropped to make room.
        # Whoever needs both locks takes the reader's first.
        self._reader_lock, self._writer_lock = threading.RLock(), threading.Lock()
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        self._is_closed = False
        self._unmeasured = 0  # Roughly the most that can have been added since the size was checked.
        self._expired_at, self._migrate_at = 0, 0.0

    @property
    def is_failing(self) -> bool:
        """Whether the last attempt to use it failed."""
        return self._writer is None

    def read(self, job: Callable[Concatenate[sqlite3.Connection, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        """Runs a job that sees one state of the store throughout."""
        failures = self.failures
        try:
            with self._reader_lock:
                if self._reader is None:
                    with self._writer_lock:
                        self._connect()
                    self._reader = database.connect_reader(self._path)
                with self._reader as db:
                    db.execute("BEGIN")
                    return job(db, *arguments, **named)
        except _FAILURES as error:
            raise self._failed(error, failures) from None

    def write(self, job: Callable[Concatenate[sqlite3.Connection, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        """Runs a job as one transaction."""
        failures = self.failures
        try:
            with self._writer_lock, self._writer or self._connect() as db:
                db.execute("BEGIN IMMEDIATE")
                result = job(db, *arguments, **named)
                db.execute("COMMIT")  # The connection's own commit would parse this statement each time.
                self.writes += 1
                return result
        except _FAILURES as error:
            raise self._failed(error, failures) from None

    def record(self, change: Change, *, is_late: bool = False) -> None:
        copied = [file for file in change.files if file.real not in change.secrets]
        sizes = [size_of(file.before, file.after) for file in copied]
        large = [file for file, size in zip(copied, sizes, strict=True) if size > _LARGE_BYTES]
        prepacked = self.read(changes.prepack, large) if large else {}
        self.write(attribution.record_late if is_late else changes.record, change, prepacked)
        self.note_growth(sum(sizes) + ROW_BYTES * len(change.files))

    def version(self, hash: str) -> Version | None:
        """None if it is not stored, or is damaged."""
        version = self.read(versions.load, hash)
        if version is None and self.read(versions.find, hash):
            self.write(versions.discard, hash)
            self.problem = f"A copy in {self._path} was damaged, so one version of a file is lost. Check the disk."
        return version

    def state(self, ref: Ref | None) -> State | None:
        """None if the file was missing, and also if there is no copy."""
        version = self.version(ref.hash) if ref and ref.hash else None
        return State(version, ref.mode) if version and ref else None

    def note_growth(self, most_bytes: int) -> None:
        """Makes room if the store has become too large."""
        self._unmeasured += most_bytes
        if self._unmeasured > self.limits.max_bytes / 32:
            self._unmeasured = 0
            with contextlib.suppress(Unavailable):  # What made it grow is on record all the same.
                self._shrink_if_full()

    def is_due(self) -> bool:
        return self.clock.now() - self._expired_at > _EXPIRE_EVERY_S * 1e6

    def expire(self) -> None:
        is_start, self._expired_at = not self._expired_at, self.clock.now()
        # Looking for unused versions takes a while in a large store, and would hold up every start.
        if self.write(pruning.expire, int(self._expired_at - self.limits.days * 86400e6)) or not is_start:
            self.write(versions.collect)
        self.prunings += 1
        self._shrink_if_full()
        self._maintain("PRAGMA incremental_vacuum")

    def forget(self, real: str) -> int:
        count = self.write(pruning.forget, real)
        self.prunings += 1
        with self._reader_lock:  # A reader would keep the old pages in the write-ahead log.
            self._maintain("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
        return count

    def flush(self) -> None:
        """Moves the write-ahead log into the database. Otherwise a commit does, and an edit waits for its sync."""
        with self._reader_lock, contextlib.suppress(sqlite3.Error):
            if self._reader:
                self._reader.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        with self._reader_lock, self._writer_lock:
            self._is_closed = True
            self._disconnect()

    def _shrink_if_full(self) -> None:
        most = self.limits.max_bytes
        if self.write(pruning.is_full, most):
            self.write(versions.collect)
            while self.write(pruning.shrink, most, self.read(pruning.heaviest, most), self.open_roots):
                time.sleep(0)  # Lets a waiting record have the lock.
            self.prunings += 1
            self._maintain("PRAGMA incremental_vacuum")

    def _maintain(self, script: str) -> None:
        failures = self.failures
        try:
            with self._writer_lock:
                self._connect().executescript(script)
        except _FAILURES as error:
            raise self._failed(error, failures) from None

    def _connect(self) -> sqlite3.Connection:
        if self._is_closed or time.monotonic() < self._migrate_at:
            raise Unavailable(self.problem or "The daemon is stopping. Try again.")
        self._writer = self._writer or database.connect(self._path, self.limits.max_bytes)
        return self._writer

    def _failed(self, error: Exception, failures_before: int) -> Unavailable:
        with self._reader_lock, self._writer_lock:
            if self.problem and self.failures != failures_before:
                return Unavailable(self.problem)  # Another thread met it first, and may have started a new store.
            self._disconnect()
            problem = self._explain(error)
            if problem != self.problem:
                log.warning("%s", problem)
            self.problem = problem
            self.failures += 1
            self.writes += 1  # A damaged store has been set aside.
        return Unavailable(problem)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, database.NewerFormat):
            return (
                f"The history in {self._path} has format {error.found}, from a newer editd, and is left alone. "
                "Upgrade editd to use it; until then no change is recorded."
            )
        if isinstance(error, database.MigrationFailed):
            self._migrate_at = time.monotonic() + _MIGRATE_AGAIN_S
            return (
                f"The history in {self._path} could not be brought to the new format ({_code(error.__cause__)}). It is "
                "whole, but no change is recorded until that works. Free twice its size on the disk."
            )
        if database.is_damage(error):
            with contextlib.suppress(OSError):
                return (
                    f"The history was damaged ({_code(error)}), and is set aside as {database.set_aside(self._path)}."
                )
        return (
            f"The history in {self._path} failed ({_code(error)}), so a change may be missing. Check the disk's space."
        )

    def _disconnect(self) -> None:
        for db in (self._reader, self._writer):
            if db is not None:
                with contextlib.suppress(sqlite3.Error):
                    db.close()
        self._reader = self._writer = None


def _code(error: BaseException | None) -> str:
    """What went wrong, without the exception's message: SQLite's can quote a row, and so a file."""
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return str(getattr(error, "sqlite_errorname", type(error).__name__))
