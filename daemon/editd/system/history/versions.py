"""Stored versions: each is compressed whole, or as its difference from the version that it replaced."""

import sqlite3
import threading
from typing import NamedTuple

import zstandard

from editd.core.diff.diff import common_ends
from editd.core.text.version import Version

MAX_CHAIN_LENGTH = 100

_local = threading.local()  # A compressor serves one thread at a time.


class ChainLink(NamedTuple):
    id: int
    chain: int
    depth: int


class Packed(NamedTuple):
    """A version as `prefix` bytes of its base, then `data` uncompressed, then `suffix` bytes of its base."""

    data: bytes
    prefix: int = 0
    suffix: int = 0


def find(db: sqlite3.Connection, path: bytes, hash: str) -> ChainLink | None:
    sql = "SELECT id, coalesce(chain, id), depth FROM versions WHERE path = ? AND hash = ?"
    row = db.execute(sql, (path, hash)).fetchone()
    return row and ChainLink(*row)


def pack(version: Version, base: Version | None) -> Packed:
    if not hasattr(_local, "compressor"):
        _local.compressor = zstandard.ZstdCompressor(level=1)
    data = version.data
    prefix, suffix = common_ends(base.data, data) if base else (0, 0)
    if prefix + suffix < len(data) // 2:
        prefix = suffix = 0
    return Packed(_local.compressor.compress(memoryview(data)[prefix : len(data) - suffix]), prefix, suffix)


def insert(db: sqlite3.Connection, path: bytes, hash: str, packed: Packed, base: ChainLink | None) -> ChainLink:
    base = base if packed.prefix or packed.suffix else None
    place = (base.id, base.chain, base.depth + 1) if base else (None, None, 0)
    sql = "INSERT INTO versions (path, hash, base, chain, depth, prefix, suffix, data) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    row = db.execute(sql, (path, hash, *place, packed.prefix, packed.suffix, packed.data)).lastrowid
    assert row is not None
    return ChainLink(row, base.chain if base else row, place[2])


def chain(db: sqlite3.Connection, path: bytes, hash: str) -> list[Packed]:
    """What `unpack` needs, from the whole version on. It is empty if the version is not stored."""
    sql = """
        WITH RECURSIVE links AS (
            SELECT base, depth, data, prefix, suffix FROM versions WHERE path = ? AND hash = ?
            UNION ALL
            SELECT v.base, v.depth, v.data, v.prefix, v.suffix FROM versions v, links
            WHERE v.id = links.base AND v.depth < links.depth
        ) SELECT data, prefix, suffix FROM links ORDER BY depth"""
    return [Packed(*row) for row in db.execute(sql, (path, hash))]


def unpack(links: list[Packed], hash: str) -> Version | None:
    """None unless the result has that hash: damaged history must never reach a file."""
    data = bytearray()
    try:
        for middle, prefix, suffix in links:
            data[prefix : len(data) - suffix] = zstandard.decompress(middle)
    except (zstandard.ZstdError, TypeError, MemoryError):
        return None
    version = Version(bytes(data))
    return version if links and version.hash == hash else None
