"""Keeps the store within its age and size, and forgets files on request.

When room is short, what is least likely to be missed goes first: old copies of files that programs keep rewriting,
then of any one file that takes much of the room, then of any outside change, and only then the oldest changes
themselves. A change whose copies have gone stays in the log, and shows that they have.
"""

import contextlib
import os
import sqlite3
from collections.abc import Collection

from editd.system import disk
from editd.system.history import checkpoints, manifest, marks, versions
from editd.system.history.database import used_bytes, within
from editd.system.history.records import DISK

BACKUPS_SHARE = 0.6  # Of `max_bytes`. The log needs the rest.

_PRUNE_ABOVE, _PRUNE_TO = 0.85, 0.75  # The rest is room for the write-ahead log, and for records until next time.
_PRUNED_KEPT_US = 90 * 86400 * 10**6
_OUTSIDE = f"(author = '{DISK.name}' OR inferred)"
_COPIES = "files JOIN changes c ON c.id = change JOIN versions v INDEXED BY versions_by_hash ON v.hash = before"
# A mode without a hash stands for a file that has no copy. What the backup holds anyway stays named.
_DROP_COPIES = """
    UPDATE files SET before = NULL, before_mode = max(before_mode, before NOT NULL),
        after = (SELECT hash FROM manifest m WHERE m.path = files.path AND hash = after),
        after_mode = max(after_mode, after NOT NULL)"""


def expire(db: sqlite3.Connection, oldest: int) -> bool:
    """Drops the records that are older than the id `oldest`, and says whether there were any."""
    changes_so_far = db.total_changes
    _drop_changes(db, oldest - 1)
    db.execute("DELETE FROM checkpoints WHERE id < ?", (oldest,))
    db.execute("DELETE FROM manifest WHERE unlisted BETWEEN 1 AND ?", (oldest,))
    db.execute("DELETE FROM pruned WHERE latest < ?", (oldest - _PRUNED_KEPT_US,))
    for (root,) in db.execute("SELECT root FROM backups WHERE seen < ?", (oldest,)).fetchall():
        if not os.path.isdir(root):
            manifest.drop(db, os.fsdecode(root))
    marks.trim(db)
    return db.total_changes > changes_so_far


def is_full(db: sqlite3.Connection, max_bytes: int) -> bool:
    return used_bytes(db) > max_bytes * _PRUNE_ABOVE


def shrink(db: sqlite3.Connection, max_bytes: int, open_roots: Collection[str]) -> bool:
    """Takes one step towards the size that is aimed at, and says whether another may be needed."""
    versions.collect(db)
    if (used := used_bytes(db)) <= max_bytes * _PRUNE_TO:
        return False
    if manifest.held_bytes(db) > max_bytes * BACKUPS_SHARE and manifest.drop_oldest(db, open_roots):
        return True
    has_thinned = _thin_generated(db, used) or _thin_largest(db, used) or _thin_outside(db, used)
    return has_thinned or _drop_oldest(db) or _drop_largest_copies(db)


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
    versions.collect(db)
    return count


def _thin_generated(db: sqlite3.Connection, used: int) -> bool:
    """Drops the older copies of files that other programs have rewritten several times, if they take much room."""
    sql = f"SELECT path, total(size) FROM {_COPIES} WHERE {_OUTSIDE} GROUP BY path HAVING count(*) > 2 ORDER BY 2 DESC"
    busy = db.execute(sql).fetchall()
    if (total := sum(size for _, size in busy)) < used / 8:
        return False
    for path, size in busy:
        if size >= total / len(busy) / 2:  # A source file that was saved a few times is spared.
            _drop_older_copies(db, path, _OUTSIDE)
    return True


def _thin_largest(db: sqlite3.Connection, used: int) -> bool:
    """The same for one file by any author, so that a busy log evicts only itself."""
    sql = f"SELECT path, total(size) FROM {_COPIES} GROUP BY path ORDER BY 2 DESC LIMIT 1"
    largest = db.execute(sql).fetchone()
    if not largest or largest[1] <= used / 4:
        return False
    _drop_older_copies(db, largest[0], "1")
    return True


def _thin_outside(db: sqlite3.Connection, used: int) -> bool:
    """The same for all outside changes but the latest, since a build may give its output a new name each time."""
    latest = f"SELECT max(id) FROM changes WHERE {_OUTSIDE}"
    sql = f"SELECT change, total(size) FROM {_COPIES} WHERE {_OUTSIDE} AND change < ({latest}) GROUP BY 1 ORDER BY 1"
    sizes = db.execute(sql).fetchall()
    if sum(size for _, size in sizes) <= used / 4:
        return False
    older = f"change <= ? AND change IN (SELECT id FROM changes WHERE {_OUTSIDE})"
    db.execute(f"{_DROP_COPIES} WHERE {older}", (sizes[len(sizes) // 4][0],))
    return True


def _drop_older_copies(db: sqlite3.Connection, path: bytes, condition: str) -> None:
    sql = f"SELECT change FROM {_COPIES} WHERE path = ? AND {condition} ORDER BY change"
    ids = db.execute(sql, (path,)).fetchall()
    older = f"SELECT change FROM files JOIN changes ON id = change WHERE path = ? AND change <= ? AND {condition}"
    db.execute(f"{_DROP_COPIES} WHERE path = ? AND change IN ({older})", (path, path, ids[(len(ids) - 1) // 2][0]))


def _drop_oldest(db: sqlite3.Connection) -> bool:
    sql = "SELECT id FROM changes ORDER BY id LIMIT 1 OFFSET (SELECT count(*) / 8 FROM changes)"
    row = db.execute(sql).fetchone()
    if row:
        _drop_changes(db, row[0])
    return row is not None


def _drop_largest_copies(db: sqlite3.Connection) -> bool:
    """The last resort, for when `max_bytes` has been lowered or edits have filled the backups that are in use."""
    sql = """
        UPDATE manifest SET hash = NULL WHERE path IN (
            SELECT path FROM manifest WHERE hash NOT NULL ORDER BY in_git DESC, size DESC
            LIMIT (SELECT count(hash) / 8 + 1 FROM manifest))"""
    return db.execute(sql).rowcount > 0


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
