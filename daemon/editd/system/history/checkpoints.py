"""Checkpoints. Each is only a name for a place in the log, so it costs no copy."""

import os
import sqlite3


def put(db: sqlite3.Connection, roots: list[str], name: str, id: int) -> None:
    """A name that is taken moves to the new place."""
    db.executemany(
        "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", [(os.fsencode(root), name, id) for root in roots]
    )


def find(db: sqlite3.Connection, root: str, name: str) -> int | None:
    sql = "SELECT id FROM checkpoints WHERE root = ? AND name = ?"
    row = db.execute(sql, (os.fsencode(root), name.encode(errors="replace").decode())).fetchone()
    return row[0] if row else None


def newest(db: sqlite3.Connection, root: str, after: int, limit: int) -> list[tuple[str, int]]:
    sql = "SELECT name, id FROM checkpoints WHERE root = ? AND id > ? ORDER BY id DESC LIMIT ?"
    return db.execute(sql, (os.fsencode(root), after, limit)).fetchall()


def all_ids(db: sqlite3.Connection) -> dict[str, list[int]]:
    """By workspace, in order."""
    found: dict[str, list[int]] = {}
    for root, id in db.execute("SELECT root, id FROM checkpoints ORDER BY id"):
        found.setdefault(os.fsdecode(root), []).append(id)
    return found


def drop_before(db: sqlite3.Connection, root: str, id: int) -> None:
    db.execute("DELETE FROM checkpoints WHERE root = ? AND id < ?", (os.fsencode(root), id))
