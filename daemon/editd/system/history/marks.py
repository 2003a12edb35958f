"""Small facts with no table of their own. One about a file is kept under a digest, since its name may be forgotten."""

import os
import sqlite3
import time

import xxhash

MAX_MARKS = 200_000

# The kinds of mark, each of which is the first letter of its keys.
SECRET_PATH = "p"  # The file at that path is a secret under a harmless name.
SECRET_INODE = "i"  # That device and inode are a secret's. The value is its time of birth, since inodes are reused.
FORGOTTEN = "f"  # The file at that path was forgotten, and is not copied while it has the stamp that the value gives.
WRITING = "w"  # An agent's call that ended at that time. The value has its times, and digests of what it may write.
CLOCK = "c"  # The whole key. The value is what the log's clock needs to go on after a restart.


def key_of(kind: str, name: str) -> str:
    return kind + xxhash.xxh3_64_hexdigest(os.fsencode(name))


def load(db: sqlite3.Connection, kind: str) -> dict[str, str]:
    """Oldest first."""
    return dict(db.execute("SELECT digest, value FROM marks WHERE digest GLOB ? ORDER BY time", (f"{kind}*",)))


def get(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT value FROM marks WHERE digest = ?", (key,)).fetchone()
    return row[0] if row else None


def put(db: sqlite3.Connection, key: str, value: str | None) -> None:
    if value is None:
        db.execute("DELETE FROM marks WHERE digest = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", (key, value, time.time_ns() // 1000))


def trim(db: sqlite3.Connection) -> None:
    db.execute(
        f"DELETE FROM marks WHERE time <= (SELECT time FROM marks ORDER BY time DESC LIMIT 1 OFFSET {MAX_MARKS})"
    )
