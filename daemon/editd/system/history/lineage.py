"""One file's records in order, followed back through its moves."""

import os
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from editd.system.history import queries
from editd.system.history.database import within
from editd.system.history.records import Author, RecordedFile


class Revision(NamedTuple):
    """One record of the file. In a move, `file.before` is what the file was under its old name."""

    id: int
    author: Author
    file: RecordedFile

    @property
    def is_move(self) -> bool:
        return self.file.moved_from is not None


def of(db: sqlite3.Connection, real: str) -> list[Revision]:
    """Oldest first."""
    found: list[Revision] = []
    records, authors = queries.of_file(db, real)[::-1], queries.authors_of_file(db, real)
    while records:
        id, file = records.pop()
        if source := file.moved_from:
            of_source = [record for record in queries.of_file(db, source) if record[0] <= id]
            if of_source and of_source[0][0] == id:
                file, records = file._replace(before=of_source[0][1].before), of_source[:0:-1]
                authors |= queries.authors_of_file(db, source)
            else:
                file = file._replace(moved_from=None)
        found.append(Revision(id, authors[id], file))
    return found[::-1]


def touched_by(db: sqlite3.Connection, names: Sequence[str], root: str) -> set[str]:
    """The files beneath `root` that those authors have a record of, and the names that these were moved to later."""
    inside, bounds = within("+path", [root])
    sql = f"""
        SELECT DISTINCT path FROM changes JOIN files ON change = id
        WHERE author IN ({", ".join("?" * len(names))}) AND {inside}"""
    reals = {os.fsdecode(path) for (path,) in db.execute(sql, [*names, *bounds])}
    for _, old, new in sorted(queries.moves_after(db, 0)) if reals else ():
        if old in reals:
            reals.add(new)
    return reals
