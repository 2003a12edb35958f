"""Opens the database, and sets a damaged one aside."""

import contextlib
import os
import sqlite3
from collections.abc import Sequence

from editd.system.history import schema


class NewerFormat(Exception):
    """A later release of editd wrote the store."""

    def __init__(self, found: int) -> None:
        self.found = found


class MigrationFailed(Exception):
    """The store is still whole, in its earlier format. The cause is an error of SQLite's."""


def connect(path: str, max_bytes: int) -> sqlite3.Connection:
    """The connection that writes. It creates or migrates the store if need be."""
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    if not os.path.exists(path):
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))  # SQLite gives its other files the same mode.
    db = connect_reader(path)
    try:
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) > schema.FORMAT:
            raise NewerFormat(found)
        if not found:
            # An edit's record rewrites a page of each table and index that it touches, so small pages make it cheaper.
            db.executescript("PRAGMA page_size = 2048; PRAGMA auto_vacuum = INCREMENTAL")
        # NORMAL survives a crash of the daemon. A power cut may lose the last records, but never the files' changes.
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        log_bytes = min(max_bytes // 32, 4 << 20)
        log_pages = max(log_bytes // db.execute("PRAGMA page_size").fetchone()[0], 1)
        db.executescript(f"PRAGMA journal_size_limit = {log_bytes}; PRAGMA wal_autocheckpoint = {log_pages}")
        if found < schema.FORMAT:
            _migrate(db, found)
        db.execute("PRAGMA temp_store = MEMORY")  # Not before: a migration's scratch data is as large as the store.
    except BaseException:
        db.close()
        raise
    return db


def connect_reader(path: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
    try:
        db.execute("PRAGMA cache_size = -2048")
    except BaseException:
        db.close()
        raise
    return db


def _migrate(db: sqlite3.Connection, found: int) -> None:
    try:
        schema.migrate(db, found)
    except sqlite3.Error as error:
        if not found or is_damage(error):
            raise
        raise MigrationFailed from error


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such " in str(error)


def set_aside(path: str) -> str:
    """Moves a damaged store out of the way, in place of any earlier one."""
    aside = path + ".damaged"
    for ending in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(aside + ending)
        with contextlib.suppress(FileNotFoundError):
            os.rename(path + ending, aside + ending)
    return aside


def within(column: str, reals: Sequence[str]) -> tuple[str, list[bytes]]:
    """A condition that `column` is one of `reals` or lies beneath one, with its values."""
    values: list[bytes] = []
    for real in reals:
        stem = os.fsencode(real).rstrip(b"/")
        values += (stem, stem + b"/", stem + b"0")  # "0" follows "/".
    return "(" + " OR ".join([f"{column} = ? OR {column} > ? AND {column} < ?"] * len(reals)) + ")", values


def used_bytes(db: sqlite3.Connection) -> int:
    sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
    return int(db.execute(sql + "pragma_page_size").fetchone()[0])
