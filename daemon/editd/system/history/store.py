"""Records changes and finds them again. It is safe in any thread, and its failures never stop editing."""

import contextlib
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator

from editd.core.text.version import Version, hash_in, size_of
from editd.protocol import settings
from editd.system.history import database, pruning, versions
from editd.system.history.records import Change, FileChange, Query, Recorded, RecordedFile
from editd.system.history.versions import Packed

log = logging.getLogger(__name__)

_LARGE = 1 << 20
_PRUNE_EVERY_S = 3600

_Prepacked = dict[tuple[str, str | None], Packed]


class Unavailable(Exception):
    """The store cannot be used just now. The message says why."""


class Store:
    def __init__(self, state_folder: str, limits: settings.History) -> None:
        self._path = os.path.join(state_folder, "history.db")
        self._limits = limits
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._unpruned = 0
        self._pruned_at = 0.0
        self.problem: str | None = None

    def open(self) -> tuple[set[str], int]:
        """Returns the authors on record, and the latest id."""
        for _ in range(2):  # A damaged store is set aside by the first attempt.
            with contextlib.suppress(Unavailable), self._using() as db:
                self._prune(db)
                rows = db.execute("SELECT author, max(id) FROM changes GROUP BY author").fetchall()
                return {author for author, _ in rows}, max((latest for _, latest in rows), default=0)
        return set(), 0

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def record(self, change: Change) -> None:
        prepacked = self._prepack(change.files)
        with self._using() as db:
            with db:
                db.execute("BEGIN IMMEDIATE")
                row = (change.id, change.by, change.method, " ".join(map(str, change.undoes)), change.is_partial)
                db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, 0)", row)
                for position, file in enumerate(change.files):
                    self._insert(db, change.id, position, file, prepacked)
                _mark_undone(db, change.undoes)
            if self._unpruned > self._limits.max_bytes / 32:
                self._prune(db)

    def is_due(self) -> bool:
        return time.time() - self._pruned_at > _PRUNE_EVERY_S

    def expire(self) -> None:
        self._pruned_at = time.time()
        with self._using() as db:
            self._prune(db)

    def find(self, query: Query) -> list[Recorded]:
        """Newest first."""
        if query.by and query.by.encode(errors="replace").decode() != query.by:
            return []  # No author has a lone surrogate, and SQLite cannot take one.
        conditions, values = ["id > ?"], list[object]([query.after])
        for condition, value in (("author = ?", query.by), ("id = ?", query.id)):
            if value is not None:
                conditions.append(condition)
                values.append(value)
        conditions += ["NOT undone"] * query.only_standing + ["undoes = ''"] * query.without_undos
        if query.under is not None:
            under, bounds = database.within("path", query.under)
            conditions.append(f"EXISTS (SELECT 1 FROM files WHERE change = id AND {under})")
            values += bounds
        sql = f"SELECT * FROM changes WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?"
        with self._using() as db:
            return [_recorded(db, *row) for row in db.execute(sql, [*values, query.limit]).fetchall()]

    def authors(self, under: list[str]) -> list[str]:
        """Who has a record of a file at or beneath one of those paths."""
        within, bounds = database.within("path", under)
        sql = f"SELECT DISTINCT author FROM changes WHERE EXISTS (SELECT 1 FROM files WHERE change = id AND {within})"
        with self._using() as db:
            return [author for (author,) in db.execute(sql, bounds)]

    def version(self, real: str, hash: str) -> Version | None:
        with self._using() as db:
            links = versions.chain(db, os.fsencode(real), hash)
        return versions.unpack(links, hash)

    def attribute(self, real: str, hash: str, old: str, new: str) -> None:
        """Gives the file's latest change to author `new`, if `old` made it and it led to `hash`."""
        latest = self.find(Query(under=[real], limit=1))
        if latest and latest[0].by == old and latest[0].files[0].after == hash:
            with self._using() as db:
                db.execute("UPDATE changes SET author = ?, method = 'save' WHERE id = ?", (new, latest[0].id))

    def forget(self, real: str) -> int:
        with self._using() as db:
            return pruning.forget(db, real)

    @contextlib.contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._db = self._db or database.connect(self._path, self._limits.max_bytes)
                yield self._db
            except (sqlite3.Error, OSError, database.NewerFormat) as error:
                self._disconnect()
                problem = self._explain(error)
                if problem != self.problem:
                    log.warning("%s", problem)
                self.problem = problem
                raise Unavailable(problem) from error

    def _explain(self, error: Exception) -> str:
        if isinstance(error, database.NewerFormat):
            return (
                f"The history in {self._path} has format {error}, from a newer editd, and is left alone. "
                "Upgrade editd to use it; until then no change is recorded."
            )
        if database.is_damage(error):
            with contextlib.suppress(OSError):
                return f"The history was damaged ({error}), and is set aside as {database.set_aside(self._path)}."
        return f"The history in {self._path} failed ({error}), so a change may be missing. Check the disk's space."

    def _disconnect(self) -> None:
        if self._db is not None:
            with contextlib.suppress(sqlite3.Error):
                self._db.close()
            self._db = None

    def _prune(self, db: sqlite3.Connection) -> None:
        self._unpruned, self._pruned_at = 0, time.time()
        pruning.prune(db, int((self._pruned_at - self._limits.days * 86400) * 1e6), self._limits.max_bytes)

    def _prepack(self, files: list[FileChange]) -> _Prepacked:
        """Compresses large versions outside the lock, so that other clients' records do not wait for that."""
        packed: _Prepacked = {}
        for real, before, after in files:
            if size_of(before, after) < _LARGE:
                continue
            with self._using() as db:
                stored = before and versions.find(db, os.fsencode(real), before.version.hash)
            if before and not stored:
                packed[before.version.hash, None] = versions.pack(before.version, None)
            if after:
                base = before.version if before and not (stored and stored.depth >= versions.MAX_CHAIN_LENGTH) else None
                packed[after.version.hash, base.hash if base else None] = versions.pack(after.version, base)
        return packed

    def _insert(self, db: sqlite3.Connection, id: int, position: int, file: FileChange, prepacked: _Prepacked) -> None:
        path, (_, before, after) = os.fsencode(file.real), file
        row = (hash_in(before), before.mode if before else 0, hash_in(after), after.mode if after else 0)
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", (id, position, path, *row))
        self._unpruned += 4 * len(path) + 200
        base, link = None, None
        for version in (state.version for state in (before, after) if state):
            if not (found := versions.find(db, path, version.hash)):
                base = base if link and link.depth < versions.MAX_CHAIN_LENGTH else None
                packed = prepacked.get((version.hash, base.hash if base else None)) or versions.pack(version, base)
                found = versions.insert(db, path, version.hash, packed, link)
                self._unpruned += len(packed.data)
            base, link = version, found


def _recorded(
    db: sqlite3.Connection, id: int, by: str, method: str, undoes: str, partial: int, undone: int
) -> Recorded:
    rows = db.execute("SELECT path, before, before_mode, after, after_mode FROM files WHERE change = ?", (id,))
    files = [RecordedFile(os.fsdecode(path), *rest) for path, *rest in rows]
    return Recorded(id, by, method, tuple(map(int, undoes.split())), bool(partial), bool(undone), files)


def _mark_undone(db: sqlite3.Connection, ids: tuple[int, ...]) -> None:
    """Marks changes as undone. What they had undone stands again, and so on down."""
    work = [(id, True) for id in reversed(ids)]
    while work:
        id, is_undone = work.pop()
        db.execute("UPDATE changes SET undone = ? WHERE id = ?", (is_undone, id))
        for (undoes,) in db.execute("SELECT undoes FROM changes WHERE id = ?", (id,)).fetchall():
            work += ((int(earlier), not is_undone) for earlier in undoes.split())
