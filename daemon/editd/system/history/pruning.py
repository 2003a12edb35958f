"""Keeps the store within its age and size, and forgets files on request.

When room is short, copies go first, and the heaviest of them first. A copy weighs its own size and that of the file's
later copies, so the old versions of a file that keeps being rewritten are heavy. One that a checkpoint needs weighs far
less. A change whose copies have gone stays in the log, and shows that they have. The oldest changes themselves go only
when it is their number that fills the store.
"""

import contextlib
import os
import sqlite3
from bisect import bisect_left
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter

from editd.system import disk, paths
from editd.system.history import checkpoints, labels, manifest, marks, room, versions
from editd.system.history.database import used_bytes, within

_PRUNE_ABOVE, _PRUNE_TO = 0.85, 0.75  # The rest is room for the write-ahead log, and for records until next time.
_PRUNED_KEPT_US = 90 * 86400 * 10**6
_NEEDED_IS_LIGHTER = 32


def expire(db: sqlite3.Connection, oldest: int) -> bool:
    """Drops the records that are older than the id `oldest`, and says whether there were any."""
    changes_so_far = db.total_changes
    _drop_changes(db, oldest - 1)
    db.execute("DELETE FROM checkpoints WHERE id < ?", (oldest,))
    db.execute("UPDATE manifest SET hash = NULL WHERE hash NOT NULL AND unlisted BETWEEN 1 AND ?", (oldest,))
    db.execute("DELETE FROM pruned WHERE latest < ?", (oldest - _PRUNED_KEPT_US,))
    for (root,) in db.execute("SELECT root FROM backups WHERE seen < ?", (oldest,)).fetchall():
        if not os.path.isdir(root):
            manifest.drop(db, os.fsdecode(root))
    marks.trim(db)
    return db.total_changes > changes_so_far


def is_full(db: sqlite3.Connection, max_bytes: int) -> bool:
    return used_bytes(db) > max_bytes * _PRUNE_ABOVE


def heaviest(db: sqlite3.Connection, max_bytes: int) -> list[str]:
    """The hashes of the copies that should go next. None do if they are not what takes the room."""
    used, points = used_bytes(db), checkpoints.all_ids(db)
    sql = "SELECT hash, size FROM versions INDEXED BY versions_by_hash WHERE hash NOT IN "
    sizes: dict[str, int] = dict(db.execute(sql + "(SELECT hash FROM manifest WHERE hash NOT NULL)"))
    if used <= max_bytes * _PRUNE_TO or sum(sizes.values()) < max_bytes / 16:
        return []
    ranks: dict[str, tuple[int, int]] = {}  # Of about equal weights, the older goes first.
    rows = db.execute("SELECT path, change, before, after FROM files ORDER BY path DESC, change DESC")
    for path, group in groupby(rows, itemgetter(0)):
        records, later = list(group), 0
        ids = sorted(id for root, own in points.items() if paths.is_within(os.fsdecode(path), root) for id in own)
        for (_, id, before, after), earlier in zip(records, [*(row[1] for row in records[1:]), 0], strict=True):
            later += sizes.get(before, 0)
            is_needed = bisect_left(ids, earlier) < bisect_left(ids, id)
            weights = {after: sizes.get(after, 0)} if id == records[0][1] else {}
            weights[before] = sizes.get(before, 0) // _NEEDED_IS_LIGHTER if is_needed else later
            for hash in weights.keys() & sizes.keys():
                rank = (weights[hash].bit_length(), -id)
                ranks[hash] = min(rank, ranks.get(hash, rank))
    chosen, excess = [], used - max_bytes * _PRUNE_TO
    for hash in sorted(sizes, key=lambda hash: ranks.get(hash, (sizes[hash].bit_length(), 0)), reverse=True):
        chosen.append(hash)
        if (excess := excess - sizes[hash]) <= 0:
            break
    return chosen


def shrink(db: sqlite3.Connection, max_bytes: int, hashes: Collection[str], open_roots: Collection[str]) -> bool:
    """Takes one step towards the size that is aimed at, given the `heaviest` copies. Says whether it has taken one."""
    if used_bytes(db) <= max_bytes * _PRUNE_TO:
        return False
    has_shrunk = room.enforce_share(db, max_bytes, open_roots) or _drop_copies(db, hashes) or _drop_oldest(db)
    versions.collect(db)
    return has_shrunk


def forget(db: sqlite3.Connection, real: str) -> int:
    """Removes all that is stored of a file or folder, and returns the number of its records."""
    under, values = within("path", [real])
    touching = f"id IN (SELECT change FROM files WHERE {under})"
    touching_more = f"id IN (SELECT change FROM files WHERE NOT {under})"
    count = db.execute(f"UPDATE changes SET partial = 1 WHERE {touching}", values).rowcount
    db.execute(f"DELETE FROM changes WHERE {touching} AND NOT {touching_more}", values * 2)
    for file in manifest.paths_under(db, real):
        with contextlib.suppress(OSError):
            stamp = manifest.digest(disk.stamp_of(os.lstat(file)))
            marks.put(db, marks.key_of(marks.FORGOTTEN, file), str(stamp))
    for table in ("files", "undone_files", "manifest"):
        db.execute(f"DELETE FROM {table} WHERE {under}", values)
    db.execute(f"UPDATE files SET moved_from = NULL WHERE {within('moved_from', [real])[0]}", values)
    labels.drop_unused(db)
    versions.collect(db)
    return count


def _drop_copies(db: sqlite3.Connection, hashes: Collection[str]) -> bool:
    """A mode without a hash stands for a file that has no copy."""
    db.execute("CREATE TEMP TABLE IF NOT EXISTS dropped (hash TEXT PRIMARY KEY) WITHOUT ROWID")
    db.executemany("INSERT INTO dropped VALUES (?)", zip(hashes))
    db.execute("DELETE FROM dropped WHERE hash IN (SELECT hash FROM manifest WHERE hash NOT NULL)")
    for side in ("before", "after"):
        db.execute(f"UPDATE files SET {side} = NULL, {side}_mode = max({side}_mode, 1) WHERE {side} IN dropped")
    return db.execute("DELETE FROM dropped WHERE true").rowcount > 0


def _drop_oldest(db: sqlite3.Connection) -> bool:
    sql = "SELECT id FROM changes ORDER BY id LIMIT 1 OFFSET (SELECT count(*) / 8 FROM changes)"
    row = db.execute(sql).fetchone()
    if row:
        _drop_changes(db, row[0])
    return row is not None


def _drop_changes(db: sqlite3.Connection, last: int) -> None:
    """Drops the changes up to `last`. Points before them can no longer be restored, and their authors are noted."""
    for (root,) in db.execute("SELECT root FROM backups").fetchall():
        under, bounds = within("+path", [os.fsdecode(root)])  # The plus has SQLite go by the change, not the path.
        sql = f"SELECT max(change) FROM files WHERE change <= ? AND {under}"
        if latest := db.execute(sql, [last, *bounds]).fetchone()[0]:
            db.execute("UPDATE backups SET started = max(started, ?) WHERE root = ?", (latest, root))
            checkpoints.drop_before(db, os.fsdecode(root), latest)
    sql = (
        "INSERT OR REPLACE INTO pruned SELECT author, max(id) FROM changes WHERE id <= ? AND NOT undone GROUP BY author"
    )
    db.execute(sql, (last,))
    for table, column in (("changes", "id"), ("files", "change"), ("undone_files", "change")):
        db.execute(f"DELETE FROM {table} WHERE {column} <= ?", (last,))
    labels.drop_unused(db)
