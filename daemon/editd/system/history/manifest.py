"""The backups, and their manifest: what each file held when it was last seen.

A path has one entry, however many workspaces reach it, so that no change is recorded twice. A secret, or an ignored
file or folder that tools do not make again, has an entry with no copy, so that its loss can be named.
"""

import os
import sqlite3
import stat
import time
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import xxhash

from editd.core.text.version import State
from editd.protocol import worktrees
from editd.system import paths, subtree
from editd.system.disk import Stamp
from editd.system.history.database import within
from editd.system.history.records import Ref
from editd.system.linux import birth

# Added to the digest if the stamp was so old, when the file was read, that any later change must show in it.
SETTLED = 1
NO_STAMP = 0  # No file has this digest, so the next scan takes the file for changed.

_ENTRY = "backup, hash, mode, size, inode, stamp, change, in_git, unlisted"
_PATHS = (
    ("manifest", "path"),
    ("files", "path"),
    ("files", "moved_from"),
    ("undone_files", "path"),
    ("changes", "root"),
    ("checkpoints", "root"),
)


class Entry(NamedTuple):
    """One file of the manifest."""

    backup: int
    hash: str | None  # None if there is no copy.
    mode: int
    size: int
    inode: int = 0
    stamp: int | None = None  # See `digest`. None after a save through editd.
    change: int = 0  # The change that made it so, if one did.
    in_git: bool = False  # git has it as it is, so its copy is the first to make room.
    unlisted: int = 0  # Since when it is ignored or a secret. An earlier copy may stay: the rule may be the accident.

    @property
    def ref(self) -> Ref:
        return Ref(self.hash, self.mode)

    @property
    def is_folder(self) -> bool:
        """Only an ignored folder has an entry."""
        return stat.S_ISDIR(self.mode)

    def has_stamp(self, stamp: Stamp) -> bool:
        return self.stamp is not None and self.stamp & ~SETTLED == digest(stamp)

    def is_surely(self, stamp: Stamp) -> bool:
        """Whether the stamp alone shows that the file has not changed."""
        return self.stamp == digest(stamp) | SETTLED


class Summary(NamedTuple):
    """One workspace's backup. Times are in microseconds since 1970."""

    started: int  # From when on the record of this workspace is whole.
    seen: int  # Up to when every change to it has been looked at.
    is_complete: bool = False  # The first copy of all files has been made.
    files: int = 0
    skipped: int = 0
    bytes: int = 0
    head: str = ""  # Where git's HEAD was at the end of the last burst.
    is_outrun: bool = False  # A command started before all earlier changes were recorded, and they still are not.


def digest(stamp: Stamp) -> int:
    """An even number that stands for a stamp. The device is left out, since it may differ after a restart."""
    return xxhash.xxh3_64_intdigest(b"%d %d %d %d %d %d" % stamp[1:]) >> 2 << 1


def digest_of_folder(real: str) -> int:
    """The same for an ignored folder. It changes only if another folder takes the name."""
    return xxhash.xxh3_64_intdigest(birth.identity(real).encode()) >> 2 << 1


def backup_id(root: str) -> int:
    return xxhash.xxh3_64_intdigest(os.fsencode(root)) >> 17


def summary(db: sqlite3.Connection, root: str) -> Summary | None:
    sql = "SELECT started, seen, complete, files, skipped, bytes, head, outrun FROM backups WHERE id = ?"
    row = db.execute(sql, (backup_id(root),)).fetchone()
    return row and Summary(*row)._replace(is_complete=bool(row[2]))


class Folder(NamedTuple):
    """What a workspace is known by once it has been renamed or removed."""

    identity: str
    repository: str  # The git folder that it shares with other worktrees, if it is one.

    @staticmethod
    def at(root: str) -> "Folder":
        return Folder(birth.identity(root), found.shared if (found := worktrees.at(root)) else "")

    def moved(self, old: str, new: str) -> "Folder":
        is_moved = paths.is_within(self.repository, old)
        return self._replace(repository=subtree.moved(self.repository, old, new)) if is_moved else self


def roots(db: sqlite3.Connection) -> dict[str, Folder]:
    """The workspaces that have a backup, the longest unused first."""
    rows = db.execute("SELECT root, identity, repository FROM backups ORDER BY seen")
    return {os.fsdecode(root): Folder(identity, os.fsdecode(repository)) for root, identity, repository in rows}


def start(db: sqlite3.Connection, root: str, now: int, folder: Folder) -> Summary:
    """The workspace's backup, which starts now if there is none."""
    id, identity = backup_id(root), folder.identity
    db.execute(
        "INSERT OR IGNORE INTO backups (id, root, started, seen) VALUES (?, ?, ?, 0)", (id, os.fsencode(root), now)
    )
    for column, value in (("identity", identity), ("repository", os.fsencode(folder.repository))):
        if value:
            db.execute(f"UPDATE backups SET {column} = ?1 WHERE id = ?2 AND {column} != ?1", (value, id))
    return summary(db, root) or Summary(now, 0)


def rename(db: sqlite3.Connection, old: str, new: str) -> None:
    """Gives all that is stored beneath a folder its new name, unless that has a backup of its own."""
    if (taken := summary(db, new)) and taken.files:
        return
    for root, folder in roots(db).items():
        if paths.is_within(root, old):
            moved = subtree.moved(root, old, new)
            drop(db, moved)
            kept = "started, seen, complete, identity, head, outrun"  # The triggers move the totals.
            sql = f"INSERT INTO backups (id, root, repository, {kept}) SELECT ?, ?, ?, {kept} FROM backups WHERE id = ?"
            repository = os.fsencode(folder.moved(old, new).repository)
            db.execute(sql, (backup_id(moved), os.fsencode(moved), repository, backup_id(root)))
            db.execute("UPDATE manifest SET backup = ? WHERE backup = ?", (backup_id(moved), backup_id(root)))
            db.execute("DELETE FROM backups WHERE id = ?", (backup_id(root),))
    for table, column in _PATHS:
        inside, bounds = within(column, [old])
        renamed = f"CAST(? || substr({column}, ?) AS BLOB)"
        values = (os.fsencode(new), len(os.fsencode(old)) + 1, *bounds)
        db.execute(f"UPDATE OR REPLACE {table} SET {column} = {renamed} WHERE {inside}", values)


def mark_seen(db: sqlite3.Connection, root: str, until: int) -> None:
    """It goes back only with the clock."""
    sql = "UPDATE backups SET seen = CASE WHEN seen BETWEEN ?1 AND ?2 THEN seen ELSE ?1 END, complete = 1 WHERE id = ?3"
    db.execute(sql, (until, time.time_ns() // 1000, backup_id(root)))


def mark_head(db: sqlite3.Connection, root: str, position: str) -> None:
    db.execute("UPDATE backups SET head = ? WHERE id = ?", (position, backup_id(root)))


def mark_outrun(db: sqlite3.Connection, root: str, is_outrun: bool) -> None:
    db.execute("UPDATE backups SET outrun = ? WHERE id = ?", (is_outrun, backup_id(root)))


def entry(db: sqlite3.Connection, real: str) -> Entry | None:
    row = db.execute(f"SELECT {_ENTRY} FROM manifest WHERE path = ?", (os.fsencode(real),)).fetchone()
    return row and Entry(*row)


def entries(db: sqlite3.Connection, reals: Sequence[str]) -> dict[str, Entry]:
    """Of at most some hundreds of files."""
    sql = f"SELECT path, {_ENTRY} FROM manifest WHERE path IN ({', '.join('?' * len(reals))})"
    return {os.fsdecode(path): Entry(*rest) for path, *rest in db.execute(sql, list(map(os.fsencode, reals)))}


def under(db: sqlite3.Connection, folder: str) -> dict[str, Entry]:
    return _select(db, folder, "1")


def paths_under(db: sqlite3.Connection, folder: str) -> list[str]:
    inside, bounds = within("path", [folder])
    return [os.fsdecode(path) for (path,) in db.execute(f"SELECT path FROM manifest WHERE {inside}", bounds)]


def without_copy(db: sqlite3.Connection, folder: str, limit: int) -> dict[str, Entry]:
    """The largest files that are skipped."""
    return _select(db, folder, f"hash IS NULL AND NOT unlisted ORDER BY size DESC LIMIT {limit}")


def uncopied(db: sqlite3.Connection, real: str) -> dict[str, Entry]:
    """What has no copy at or beneath a path, for whatever reason."""
    return _select(db, real, "hash IS NULL")


def to_copy(db: sqlite3.Connection, root: str, most_bytes: int) -> dict[str, Entry]:
    """The files that have no copy, and could have one."""
    sql = f"SELECT path, {_ENTRY} FROM manifest WHERE backup = ? AND size <= ? AND hash IS NULL AND NOT unlisted"
    return {os.fsdecode(path): Entry(*rest) for path, *rest in db.execute(sql, (backup_id(root), most_bytes))}


def copied_by_inode(db: sqlite3.Connection, root: str) -> dict[int, str]:
    """The files with a copy. One that has just been saved is left out, since its entry has the inode from before."""
    sql = "SELECT inode, path FROM manifest WHERE backup = ? AND hash NOT NULL AND stamp NOT NULL AND NOT unlisted"
    return {inode: os.fsdecode(path) for inode, path in db.execute(sql, (backup_id(root),))}


def unlisted(db: sqlite3.Connection, folder: str) -> dict[str, Entry]:
    return _select(db, folder, "unlisted")


def put(db: sqlite3.Connection, real: str, new: Entry) -> None:
    values = (*new, os.fsencode(real))
    if not db.execute(f"UPDATE manifest SET ({_ENTRY}) = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE path = ?", values).rowcount:
        db.execute(f"INSERT INTO manifest ({_ENTRY}, path) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def note_save(db: sqlite3.Connection, real: str, before: State, after: State, change: int) -> bool:
    """Says whether the file's entry showed `before`. If not, nothing changes.

    The size is left to the next scan, which spares each edit a write to the backup's totals.
    """
    sql = """
        UPDATE manifest SET hash = ?, mode = ?, stamp = NULL, change = ?, in_git = 0
        WHERE path = ? AND hash = ? AND mode = ? AND NOT unlisted"""
    values = (after.version.hash, after.mode, change, os.fsencode(real), before.version.hash, before.mode)
    return db.execute(sql, values).rowcount > 0


def remove(db: sqlite3.Connection, real: str) -> None:
    db.execute("DELETE FROM manifest WHERE path = ?", (os.fsencode(real),))


def mark_in_git(db: sqlite3.Connection, reals: Iterable[str]) -> None:
    db.executemany("UPDATE manifest SET in_git = 1 WHERE path = ? AND NOT in_git", ((os.fsencode(r),) for r in reals))


def held_bytes(db: sqlite3.Connection) -> int:
    """What all backups take in the store."""
    copies = "SELECT total(size) FROM versions INDEXED BY versions_by_hash WHERE hash IN (SELECT hash FROM manifest)"
    return int(db.execute(f"SELECT ({copies}) + total(length(path) + 60) FROM manifest").fetchone()[0])


def drop_oldest(db: sqlite3.Connection, besides: Collection[str]) -> bool:
    """Removes the backup that has gone unused the longest, and says whether there was one."""
    for root in roots(db):
        if root not in besides:
            drop(db, root)
            return True
    return False


def drop(db: sqlite3.Connection, root: str) -> None:
    db.execute("DELETE FROM backups WHERE id = ?", (backup_id(root),))
    db.execute("DELETE FROM manifest WHERE backup = ?", (backup_id(root),))
    db.execute("DELETE FROM checkpoints WHERE root = ?", (os.fsencode(root),))


def _select(db: sqlite3.Connection, folder: str, condition: str) -> dict[str, Entry]:
    inside, bounds = within("path", [folder])
    rows = db.execute(f"SELECT path, {_ENTRY} FROM manifest WHERE {inside} AND {condition}", bounds)
    return {os.fsdecode(path): Entry(*rest) for path, *rest in rows}
