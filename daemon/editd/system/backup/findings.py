"""The last part of a scan: writes what it has found, unless a client's change has overtaken it."""

import sqlite3
from typing import NamedTuple

from editd.core.text.version import Version
from editd.system.backup.budget import Budget
from editd.system.backup.order import Order, Outcome
from editd.system.backup.survey import Suspect
from editd.system.history import changes, manifest, marks, queries, versions
from editd.system.history.manifest import Entry
from editd.system.history.records import DISK, Author, RecordedFile
from editd.system.history.store import ROW_BYTES, Store
from editd.system.history.versions import Packed

# An edit's record waits for the batch that is being written, so batches are small.
_BATCH_FILES, _BATCH_BYTES = 128, 1 << 20
_FLUSH_BYTES = 2 << 20


class Copy(NamedTuple):
    """A content that the store is to have."""

    version: Version
    base: Version | None = None
    packed: Packed | None = None  # None if the store had that content already.


class Finding(NamedTuple):
    """What to write for one file."""

    suspect: Suspect
    entry: Entry | None  # The new one.
    record: RecordedFile | None = None
    copies: tuple[Copy, ...] = ()
    earlier: RecordedFile | None = None  # It goes into a change of its own, just before.


class Writer:
    """Writes findings in batches. Files that have to be left to the next scan go into the `outcome`."""

    def __init__(self, store: Store, order: Order, outcome: Outcome, author: Author, budget: Budget) -> None:
        self._store, self._order, self._outcome = store, order, outcome
        self._author, self._budget = author, budget
        self._batch: list[Finding] = []
        self._batch_bytes = self._unflushed = 0

    def add(self, finding: Finding) -> None:
        self._batch.append(finding)
        self._batch_bytes += sum(copy.version.size for copy in finding.copies)
        if len(self._batch) >= _BATCH_FILES or self._batch_bytes >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        if not batch:
            return
        self._store.write(self._write_all, batch)
        self._budget.note_written()
        size = sum(len(copy.packed.data) for finding in batch for copy in finding.copies if copy.packed)
        size += len(batch) * ROW_BYTES
        self._store.note_growth(size)
        self._unflushed += size
        if self._unflushed > _FLUSH_BYTES:
            self._unflushed = 0
            self._store.flush()

    def _write_all(self, db: sqlite3.Connection, batch: list[Finding]) -> None:
        order, deferred = self._order, self._outcome.deferred
        for finding in batch:
            suspect, new = finding.suspect, finding.entry
            is_first_copy = self._outcome.is_first and not (suspect.entry or finding.record)
            if _is_outdated(db, suspect) or (order.is_busy(suspect.real) and not is_first_copy):
                deferred.append(suspect.real)
            elif is_first_copy and new and order.is_being_recorded(suspect.real):
                # The copy may show the file after that change, whose record would take this for an outside change.
                # The file needs an entry all the same, or it would count as new if the save fails.
                manifest.put(db, suspect.real, new._replace(hash=None))
                deferred.append(suspect.real)
            else:
                self._write(db, finding)

    def _write(self, db: sqlite3.Connection, finding: Finding) -> None:
        real = finding.suspect.real
        for version, base, packed in finding.copies:
            versions.keep(db, version, base, packed)
        if finding.entry:
            manifest.put(db, real, finding.entry)
        else:
            manifest.remove(db, real)
        if finding.earlier:
            changes.add_file(db, self._order.id - 1, DISK, finding.earlier)
        if finding.record:
            changes.add_file(db, self._order.id, self._author, finding.record)
        if finding.suspect.forgotten_as:
            marks.put(db, marks.key_of(marks.FORGOTTEN, real), None)


def _is_outdated(db: sqlite3.Connection, suspect: Suspect) -> bool:
    """Whether a change to the file has been recorded since the survey. A delete leaves no entry to show that."""
    now, then = manifest.entry(db, suspect.real), suspect.entry
    if now and then:
        return (now.hash, now.change) != (then.hash, then.change)
    return now != then or queries.latest(db, suspect.real) != suspect.latest
