"""One file's records in order, followed back through its moves."""

import os
import sqlite3
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from editd.system.history import queries
from editd.system.history.database import within
from editd.system.history.records import Author, RecordedFile


class Revision(NamedTuple):
    """One record of the file. In a move, `file.before` is what the file was under its old name."""

    id: int
    author: Author
    file: RecordedFile


class Lineage(NamedTuple):
    """`digests` stand for the records of each name that the file has had, with their authors."""

    revisions: list[Revision]  # Oldest first.
    digests: dict[str, int]


def of(db: sqlite3.Connection, real: str, known: Lineage | None = None) -> Lineage:
    """It gives `known` itself if no record of the file has come, gone or got another author since."""
    if known and all(hash(_rows(db, name)) == digest for name, digest in known.digests.items()):
        return known
    found = Lineage([], {})

    def revisions_of(name: str) -> list[Revision]:
        rows = _rows(db, name)
        found.digests[name] = hash(rows)
        return [Revision(row[0], queries.author_in(row[1:5]), queries.file_in((name, *row[5:]))) for row in rows]

    waiting = revisions_of(real)
    while waiting:
        id, author, file = waiting.pop()
        # A move onto an existing file is a change of that file.
        earlier = revisions_of(file.moved_from) if file.moved_from and not file.before else []
        if (earlier := [one for one in earlier if one.id <= id]) and earlier[-1].id == id:
            file, waiting = file._replace(before=earlier[-1].file.before), earlier[:-1]
        else:
            file = file._replace(moved_from=None)
        found.revisions.append(Revision(id, author, file))
    found.revisions.reverse()
    return found


def touched_by(
    db: sqlite3.Connection, names: Collection[str], under: Sequence[str], *, only_standing: bool = False
) -> dict[str, int]:
    """The files that those authors have changed, or may have, each with the latest such change."""
    (is_theirs, values), (inside, bounds) = queries.made_by(names, or_maybe=True), within("+path", under)
    sql = f"""
        SELECT path, max(id) FROM changes JOIN files ON change = id
        WHERE {is_theirs} AND {inside} {"AND NOT undone AND method NOT IN ('undo', 'git')" * only_standing}
        GROUP BY +path"""
    return {os.fsdecode(path): id for path, id in db.execute(sql, [*values, *bounds])}


def with_later_names(db: sqlite3.Connection, reals: Collection[str]) -> set[str]:
    """Those files, and the names that they were moved to."""
    found = set(reals)
    for old, new in db.execute("SELECT moved_from, path FROM files WHERE moved_from NOT NULL ORDER BY change"):
        if os.fsdecode(old) in found:
            found.add(os.fsdecode(new))
    return found


def standing(db: sqlite3.Connection, revisions: Sequence[Revision]) -> list[Revision]:
    """Those that no undo has taken back."""
    changes = ((one, queries.by_id(db, one.id, one.file.real)) for one in revisions)
    return [
        one for one, change in changes if change and not (change.is_undone or any(f.is_undone for f in change.files))
    ]


def _rows(db: sqlite3.Connection, real: str) -> tuple[Any, ...]:
    sql = """
        SELECT id, author, method, inferred, maybe, before, before_mode, after, after_mode, moved_from, note, time
        FROM files JOIN changes ON id = change WHERE path = ? ORDER BY change"""
    return tuple(db.execute(sql, (os.fsencode(real),)))
