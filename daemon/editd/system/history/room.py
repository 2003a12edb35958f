"""Decides which files the backups have room for.

A workspace's copies may take `backup_bytes`, and those of all workspaces a share of the store. One order serves both
limits: a file gets room from copies that rank after it, and from no others. Small files rank before large ones. Within
each of those, the lighter ranks first, and a file weighs its size:

- far more if git has it as it is, since git can bring it back;
- more if its workspace is closed;
- less if it has not changed since its workspace's latest checkpoint, which needs it.
"""

import os
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from editd.protocol import settings
from editd.system.history import manifest
from editd.system.history.database import used_bytes
from editd.system.history.manifest import Entry

SHARE = 0.6  # Of `max_bytes`. The log needs the rest.
ENTRY_BYTES = 200

_SMALL_BYTES = 256 << 10
_IN_GIT, _CLOSED, _UNNEEDED = 32, 4, 4  # What a file's weight is multiplied by.

Rank = tuple[bool, int]


class _Copy(NamedTuple):
    rank: Rank
    path: bytes
    hash: str
    size: int  # What dropping it frees.


class Ranking:
    """The order of files, as things stand now."""

    def __init__(self, db: sqlite3.Connection, small_bytes: int, open_roots: Collection[str]) -> None:
        self._small_bytes, self._open = small_bytes, set(map(manifest.backup_id, open_roots))
        latest = db.execute("SELECT root, max(id) FROM checkpoints GROUP BY root")
        self._needed_until = {manifest.backup_id(os.fsdecode(root)): id for root, id in latest}

    def of(self, backup: int, size: int, in_git: bool, change: int) -> Rank:
        is_needed = change < self._needed_until.get(backup, 0)
        weight = size * (_IN_GIT if in_git else 1) * (1 if backup in self._open else _CLOSED)
        return size > self._small_bytes, weight * (1 if is_needed else _UNNEEDED)

    def of_entry(self, entry: Entry) -> Rank:
        return self.of(entry.backup, entry.size, entry.in_git, entry.change)

    def in_backup(self, db: sqlite3.Connection, backup: int) -> list[_Copy]:
        """One workspace's copies, the first to go last."""
        sql = "SELECT path, hash, size, backup, size, in_git, change FROM manifest WHERE hash NOT NULL AND NOT unlisted"
        return sorted(_Copy(self.of(*row[3:]), *row[:3]) for row in db.execute(f"{sql} AND backup = ?", (backup,)))

    def in_store(self, db: sqlite3.Connection) -> list[_Copy]:
        """The same for all workspaces. Files with one content share what it takes in the store."""
        sql = """
            SELECT path, hash, v.size / count(*) OVER (PARTITION BY hash), backup, m.size, in_git, change
            FROM manifest m JOIN versions v INDEXED BY versions_by_hash USING (hash)"""
        return sorted(_Copy(self.of(*row[3:]), *row[:3]) for row in db.execute(sql))


class Room:
    """What one scan may still copy. The copies that it displaces go with `drop_displaced`."""

    def __init__(
        self, db: sqlite3.Connection, limits: settings.History, root: str, open_roots: Collection[str]
    ) -> None:
        self.ranking = Ranking(db, min(_SMALL_BYTES, limits.backup_bytes // 16), open_roots)
        summary = manifest.summary(db, root)
        self._backup, self._share = manifest.backup_id(root), int(limits.max_bytes * SHARE)
        self._left = limits.backup_bytes - (summary.bytes if summary else 0)  # In bytes of the files themselves.
        self._left_in_store = self._share - used_bytes(db)  # An underestimate, until `_everyones` is read.
        self._unwritten = 0
        self.is_store_full = False  # It has refused a file for want of room in the store.
        self._own: list[_Copy] | None = None
        self._everyones: list[_Copy] | None = None
        self._displaced: list[_Copy] = []

    def is_ample(self, size: int) -> bool:
        return size <= min(self._left, self._left_in_store)

    def may_take(self, db: sqlite3.Connection, entry: Entry, growth: int) -> bool:
        """Whether the workspace's budget has room for a file, or can make it."""
        return self._to_displace(db, entry, growth) is not None

    def take(self, db: sqlite3.Connection, entry: Entry, growth: int, stored: int) -> bool:
        """Takes room for a file that adds `growth` to the workspace's copies, and `stored` to the store."""
        if (own := self._to_displace(db, entry, growth)) is None:
            return False
        if stored > max(self._left_in_store, 0) and self._everyones is None:
            self._everyones = self.ranking.in_store(db)
            self._left_in_store = self._share - manifest.held_bytes(db) - self._unwritten
        others = _last(self._everyones or [], self.ranking.of_entry(entry), stored, self._left_in_store)
        if others is None:
            self.is_store_full = True
            return False
        self._left += sum(copy.size for copy in own) - growth
        self._left_in_store += sum(copy.size for copy in others) - stored
        self._unwritten += stored
        for copies, gone in ((self._own, own), (self._everyones, others)):
            if copies and gone:
                del copies[-len(gone) :]
                self._displaced += gone
        return True

    def drop_displaced(self, db: sqlite3.Connection) -> None:
        """Call it in the transaction that writes the copies."""
        _drop(db, self._displaced)
        self._displaced, self._unwritten = [], 0

    def _to_displace(self, db: sqlite3.Connection, entry: Entry, growth: int) -> list[_Copy] | None:
        if growth > max(self._left, 0) and self._own is None:
            self._own = self.ranking.in_backup(db, self._backup)
        return _last(self._own or [], self.ranking.of_entry(entry), growth, self._left)


def enforce_share(db: sqlite3.Connection, max_bytes: int, open_roots: Collection[str]) -> bool:
    """For when `max_bytes` has been lowered, or edits have filled the backups. Says whether it has dropped anything."""
    if (excess := manifest.held_bytes(db) - int(max_bytes * SHARE)) <= 0:
        return False
    copies = Ranking(db, _SMALL_BYTES, open_roots).in_store(db)
    if sum(copy.size for copy in copies) < max_bytes * SHARE / 2 and manifest.drop_oldest(db, open_roots):
        return True  # It is the lists of names that take the room.
    _drop(db, _last(copies, (False, -1), excess, 0) or copies)
    return bool(copies)


def _last(copies: list[_Copy], rank: Rank, wanted: int, left: int) -> list[_Copy] | None:
    """The copies that must go for `wanted` bytes to fit. None if those that rank after `rank` are not enough."""
    going: list[_Copy] = []
    for copy in reversed(copies):
        if wanted <= max(left, 0) or copy.rank <= rank:
            break
        going.append(copy)
        left += copy.size
    return going if wanted <= max(left, 0) else None


def _drop(db: sqlite3.Connection, copies: list[_Copy]) -> None:
    db.executemany("UPDATE manifest SET hash = NULL WHERE path = ? AND hash = ?", (copy[1:3] for copy in copies))
