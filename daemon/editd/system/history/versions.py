"""Stored contents. Each is stored once, compressed: whole, or as its difference from the version that it replaced."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import zstandard

from editd.core.diff.diff import common_ends
from editd.core.text.version import Version

MAX_CHAIN_LENGTH = 100

_MAX_SMALL_BYTES = 128 << 10
_DAMAGE = (zstandard.ZstdError, TypeError, MemoryError)


class _Codecs(threading.local):
    """Making one costs more than a small edit's difference does, and each serves one thread at a time."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


class Stored(NamedTuple):
    """Where a version is, and how many differences lie between it and a whole one."""

    id: int
    depth: int


class Packed(NamedTuple):
    """A version as `prefix` bytes of its base, then `data` uncompressed, then `suffix` bytes of its base."""

    data: bytes
    prefix: int = 0
    suffix: int = 0

    @property
    def is_whole(self) -> bool:
        return not (self.prefix or self.suffix)


def find(db: sqlite3.Connection, hash: str) -> Stored | None:
    row = db.execute("SELECT id, depth FROM versions WHERE hash = ?", (hash,)).fetchone()
    return row and Stored(*row)


def find_both(db: sqlite3.Connection, one: str, other: str) -> dict[str, Stored]:
    """Those of two versions that are stored, by hash."""
    select = "SELECT hash, id, depth FROM versions WHERE hash = ?"
    return {hash: Stored(id, depth) for hash, id, depth in db.execute(f"{select} UNION ALL {select}", (one, other))}


def pack(version: Version, base: Version | None) -> Packed:
    data = version.data
    prefix, suffix = common_ends(base.data, data) if base else (0, 0)
    if prefix + suffix < len(data) // 2:
        prefix = suffix = 0
    return Packed(_codecs.compressor.compress(memoryview(data)[prefix : len(data) - suffix]), prefix, suffix)


def may_be_base(stored: Stored | None) -> bool:
    return stored is not None and stored.depth < MAX_CHAIN_LENGTH


def keep(db: sqlite3.Connection, version: Version, base: Version | None = None, packed: Packed | None = None) -> None:
    """Stores a version unless it is there."""
    if not find(db, version.hash):
        add(db, version, base, find(db, base.hash) if base else None, packed)


def add(
    db: sqlite3.Connection, version: Version, base: Version | None, stored_base: Stored | None, packed: Packed | None
) -> Stored:
    """Stores a version that is not there. `packed` is what `pack` gave for it and that base, if that is done."""
    if not may_be_base(stored_base):
        base = stored_base = None
    if packed is None or not (packed.is_whole or stored_base):
        packed = pack(version, base)
    base_id, depth = (stored_base.id, stored_base.depth + 1) if stored_base and not packed.is_whole else (None, 0)
    values = (version.hash, base_id, depth, len(packed.data), packed.prefix, packed.suffix, packed.data)
    row = db.execute("INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
    assert row is not None
    return Stored(row, depth)


def load(db: sqlite3.Connection, hash: str) -> Version | None:
    """None if it is not stored, or is damaged."""
    if not (row := db.execute("SELECT base, data FROM versions WHERE hash = ?", (hash,)).fetchone()):
        return None
    return unpack(b"", _chain(db, hash) if row[0] else [(row[1], 0, 0)], hash)


def small_differences(db: sqlite3.Connection, hashes: Sequence[str]) -> dict[tuple[str, str], Packed]:
    """Those of the versions that are stored as a small difference, by their own hash and their base's."""
    sql = f"""
        SELECT v.hash, b.hash, v.data, v.prefix, v.suffix FROM versions v JOIN versions b ON b.id = v.base
        WHERE v.hash IN ({", ".join("?" * len(hashes))}) AND v.size <= {_MAX_SMALL_BYTES}"""
    return {(hash, base): Packed(data, prefix, suffix) for hash, base, data, prefix, suffix in db.execute(sql, hashes)}


def unpack(base: bytes, steps: Iterable[tuple[bytes, int, int]], hash: str) -> Version | None:
    """None if the steps do not lead from `base` to that hash: damaged history must never reach a file."""
    data = bytearray(base)
    try:
        for middle, prefix, suffix in steps:
            data[prefix : len(data) - suffix] = _codecs.decompressor.decompress(middle)
    except _DAMAGE:
        return None
    version = Version(bytes(data))
    return version if version.hash == hash else None


def discard(db: sqlite3.Connection, hash: str) -> None:
    """Removes a damaged version. The backup reads each file that had it again."""
    db.execute("DELETE FROM versions WHERE hash = ?", (hash,))
    db.execute("UPDATE manifest SET stamp = NULL WHERE hash = ?", (hash,))


def collect(db: sqlite3.Connection) -> None:
    """Removes every version that neither a change nor the manifest names. One that rests on it is made whole first."""
    sql = """
        SELECT id FROM versions INDEXED BY versions_by_hash WHERE hash NOT IN (
            SELECT before FROM files WHERE before NOT NULL UNION SELECT after FROM files WHERE after NOT NULL
            UNION SELECT hash FROM manifest WHERE hash NOT NULL)"""
    if not (unused := {id for (id,) in db.execute(sql)}):
        return
    differences = db.execute("SELECT id, hash, base FROM versions INDEXED BY versions_by_hash WHERE base NOT NULL")
    for id, hash in [(id, hash) for id, hash, base in differences if base in unused and id not in unused]:
        if version := load(db, hash):
            data = pack(version, None).data
            sql = "UPDATE versions SET base = NULL, depth = 0, size = ?, prefix = 0, suffix = 0, data = ? WHERE id = ?"
            db.execute(sql, (len(data), data, id))
    db.executemany("DELETE FROM versions WHERE id = ?", ((id,) for id in unused))


def _chain(db: sqlite3.Connection, hash: str) -> Iterator[tuple[bytes, int, int]]:
    """The steps from a whole version to that one. A base is always the older row, so damage cannot make a loop."""
    sql = """
        WITH RECURSIVE links AS (
            SELECT id, base FROM versions WHERE hash = ?
            UNION ALL SELECT v.id, v.base FROM versions v, links WHERE v.id = links.base AND v.id < links.id
        ) SELECT data, prefix, suffix FROM versions WHERE id IN (SELECT id FROM links) ORDER BY id"""
    return db.execute(sql, (hash,))
