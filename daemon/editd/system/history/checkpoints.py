"""Checkpoints. Each is only a name for a place in the log, so it costs no copy."""

import os
import sqlite3

from editd.system.history import manifest


def put(db: sqlite3.Connection, root: str, name: str, id: int, seen_until: int | None) -> manifest.Summary | None:
    """A name that is taken moves to the new place. Returns how the workspace's backup stands."""
    db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", (os.fsencode(root), name, id))
    if seen_until:
        manifest.mark_seen(db, root, seen_until)
    return manifest.summary(db, root)


def find(db: sqlite3.Connection, root: str, name: str) -> int | None:
    sql = "SELECT id FROM checkpoints WHERE root = ? AND name = ?"
    row = db.execute(sql, (os.fsencode(root), name.encode(errors="replace").decode())).fetchone()
    return row[0] if row else None


def newest(db: sqlite3.Connection, root: str, after: int, limit: int) -> list[tuple[str, int]]:
    sql = "SELECT name, id FROM checkpoints WHERE root = ? AND id > ? ORDER BY id DESC LIMIT ?"
    return db.execute(sql, (os.fsencode(root), after, limit)).fetchall()


def drop_before(db: sqlite3.Connection, root: str, id: int) -> None:
    db.execute("DELETE FROM checkpoints WHERE root = ? AND id < ?", (os.fsencode(root), id))
