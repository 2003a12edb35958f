"""A BM25 index of files by their words, in SQLite's FTS5. It lives in memory, and keeps words but no text."""

import sqlite3
import threading
from collections.abc import Container
from typing import NamedTuple

from editd.core.find import words
from editd.system import paths

FILE_BYTES = 2 << 20
TOTAL_BYTES = 256 << 20
_NAME_WEIGHT = 3.0
_MAX_OUTDATED = 0.25


class _Row(NamedTuple):
    number: int
    hash: str
    size: int
    is_whole: bool


class SearchIndex:
    """Any thread may call. A table without content cannot delete, so an outdated row is only disowned."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("PRAGMA temp_store = MEMORY")
        self._db.execute("CREATE VIRTUAL TABLE files USING fts5(name, body, content='', tokenize='porter unicode61')")
        self._lock = threading.Lock()
        self._rows: dict[str, _Row] = {}
        self._owners: list[str | None] = []  # By row number.
        self._bytes = self._outdated_bytes = 0

    def __del__(self) -> None:
        self._db.close()

    @property
    def is_worn(self) -> bool:
        """Whether outdated rows distort the ranking or waste memory enough to start afresh."""
        outdated = len(self._owners) - len(self._rows)
        return outdated > _MAX_OUTDATED * len(self._owners) or self._outdated_bytes > _MAX_OUTDATED * self._bytes

    def has(self, real: str, hash: str) -> bool:
        return (row := self._rows.get(real)) is not None and row.hash == hash

    def is_whole(self, real: str) -> bool:
        return (row := self._rows.get(real)) is not None and row.is_whole

    def add(self, real: str, hash: str, name: str, body: bytes) -> None:
        with self._lock:
            self._disown(real)
            taken = body[: min(FILE_BYTES, TOTAL_BYTES - self._bytes + self._outdated_bytes)]
            row = _Row(len(self._owners), hash, len(taken), len(taken) == len(body))
            # Nothing is committed: FTS5 would write a segment for each file, and there is no disk to reach.
            values = row.number, words.indexed(name.encode(errors="replace")), words.indexed(taken)
            self._db.execute("INSERT INTO files(rowid, name, body) VALUES (?, ?, ?)", values)
            self._rows[real] = row
            self._owners.append(real)
            self._bytes += row.size

    def keep_only(self, reals: Container[str], folder: str) -> None:
        """Removes the other files beneath `folder`."""
        with self._lock:
            for real in [real for real in self._rows if real not in reals and paths.is_within(real, folder)]:
                self._disown(real)

    def rank(self, wanted: list[str], among: Container[str], most: int) -> list[tuple[str, float]]:
        """The best of the files `among` that hold any of the words, with their scores."""
        query = " OR ".join('"' + word.replace('"', '""') + '"' for word in wanted)
        select = "SELECT rowid, -bm25(files, ?, 1.0) FROM files WHERE files MATCH ?"
        with self._lock:
            scored = [(self._owners[row], score) for row, score in self._db.execute(select, (_NAME_WEIGHT, query))]
        found = [(real, score) for real, score in scored if real is not None and real in among]
        return sorted(found, key=lambda entry: (-entry[1], entry[0]))[:most]

    def _disown(self, real: str) -> None:
        if row := self._rows.pop(real, None):
            self._owners[row.number] = None
            self._outdated_bytes += row.size
