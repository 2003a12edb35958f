"""Reads the log of changes."""

import os
import sqlite3
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from editd.core.text.version import Version
from editd.system.history import versions
from editd.system.history.database import within
from editd.system.history.records import Author, Note, Query, Recorded, RecordedFile, Ref, has_copy, is_folder_ref

_FILE = "path, before, before_mode, after, after_mode, moved_from, note, time"
_ON_DISK = f"note NOT IN ({Note.UNSAVED}, {Note.SAVED_LATER})"
_FEW_RECORDS = 2000
_NOTES = {note.value: note for note in Note}  # Calling the enum would take a third of the time for a row.


class Past(NamedTuple):
    """A file that has changed since a point: what it was then, and what the record last saw on disk."""

    then: Ref | None
    now: Ref | None
    has_arrived: bool = False  # It was missing from the record then, but was not created since.
    unsaved: tuple[RecordedFile, ...] = ()  # Later changes that are only in an editor's buffer, oldest first.
    is_disk_unchanged: bool = False  # There are no others, so `then` and `now` say nothing.
    why_no_copy: str = "It was ignored, a secret, too large or over the backup's budget, or its copy has been pruned."

    @property
    def kept(self) -> bool:
        return not self.has_arrived and has_copy(self.then)


_UNCHANGED = Past(None, None, is_disk_unchanged=True)


def find(db: sqlite3.Connection, query: Query) -> list[Recorded]:
    """Newest first."""
    conditions, values = ["id > ? AND id < ?"], list[object]([query.after, query.before])
    if query.id is not None:
        conditions.append("id = ?")
        values.append(query.id)
    if query.by is not None:
        is_by, names = made_by(query.by, query.or_maybe)
        conditions.append(is_by)
        values += names
    conditions += ["NOT undone"] * query.only_standing + ["method != 'undo'"] * query.without_undos
    if query.under is not None:
        touches, bounds = _touching(db, query.under)
        if query.with_unnamed:
            in_roots, roots = within("root", query.under)
            # Format 1 did not note the workspace of a change that names no file, but its author may be asked for.
            unplaced = "partial AND root IS NULL AND NOT EXISTS (SELECT 1 FROM files WHERE change = id)"
            touches, bounds = f"({touches} OR {in_roots} OR {unplaced if query.by else 0})", bounds + roots
        conditions.append(touches)
        values += bounds
    sql = f"""
        SELECT id, author, method, inferred, maybe, undoes, partial, undone FROM changes
        WHERE {" AND ".join(conditions)} ORDER BY id DESC LIMIT ?"""
    only = query.under if query.only_files_under else None
    return [_recorded(db, row, only) for row in db.execute(sql, [*values, query.limit]).fetchall()]


def by_id(db: sqlite3.Connection, id: int, only: str | None = None) -> Recorded | None:
    """With `only`, the change has just that file."""
    sql = "SELECT id, author, method, inferred, maybe, undoes, partial, undone FROM changes WHERE id = ?"
    row = db.execute(sql, (id,)).fetchone()
    return row and _recorded(db, row, [only] if only else None)


def around(db: sqlite3.Connection, real: str, id: int) -> list[tuple[int, RecordedFile] | None]:
    """A file's last record on disk before that id, and its first one after it, each with its change's id."""
    select = f"SELECT change, {_FILE} FROM files WHERE path = ? AND {_ON_DISK} AND change"
    orders = ("< ? ORDER BY change DESC", "> ? ORDER BY change")
    rows = (db.execute(f"{select} {order} LIMIT 1", (os.fsencode(real), id)).fetchone() for order in orders)
    return [row and (row[0], file_in(row[1:])) for row in rows]


def latest(db: sqlite3.Connection, real: str) -> tuple[int, RecordedFile] | None:
    """The last change of a file on disk, with its id."""
    sql = f"SELECT change, {_FILE} FROM files WHERE path = ? AND {_ON_DISK} ORDER BY change DESC LIMIT 1"
    row = db.execute(sql, (os.fsencode(real),)).fetchone()
    return row and (row[0], file_in(row[1:]))


def changed_since(
    db: sqlite3.Connection, after: int, under: Sequence[str], *, by_time: bool = False
) -> dict[str, Past]:
    """Every file at or beneath those paths that has a record later than `after`.

    `by_time` goes by each file's own time, for a moment that may lie in the middle of a burst.
    """
    inside, bounds = within("path", under)
    later = "change > ?1 AND (time = 0 OR time > ?1)" if by_time else "change > ?1"
    found: dict[str, Past] = {}
    for row in db.execute(f"SELECT {_FILE} FROM files WHERE {later} AND {inside} ORDER BY change", [after, *bounds]):
        file = file_in(row)
        if is_folder_ref(file.before) or is_folder_ref(file.after):
            file = file._replace(before=_unless_folder(file.before), after=_unless_folder(file.after))
        past = found.get(file.real, _UNCHANGED)
        if file.note is Note.UNSAVED:
            found[file.real] = past._replace(unsaved=(*past.unsaved, file))
        elif file.is_on_disk:
            then = file.before if past.is_disk_unchanged else past.then
            found[file.real] = Past(then, file.after, past.has_arrived, past.unsaved)
            if then is None and file.before is None:
                found[file.real] = found[file.real]._replace(has_arrived=_has_arrived(file, found))
    return found


def _unless_folder(ref: Ref | None) -> Ref | None:
    return None if is_folder_ref(ref) else ref


def _has_arrived(file: RecordedFile, earlier: dict[str, Past]) -> bool:
    """A file that had another name after the point has arrived only if it had under that name."""
    source = earlier.get(file.moved_from) if file.moved_from else None
    return source.has_arrived if source else file.note is Note.ARRIVED


def of_file(db: sqlite3.Connection, real: str) -> list[tuple[int, RecordedFile]]:
    """Every record of one file with its change's id, newest first."""
    rows = db.execute(f"SELECT change, {_FILE} FROM files WHERE path = ? ORDER BY change DESC", (os.fsencode(real),))
    return [(row[0], file_in(row[1:])) for row in rows]


def knows(db: sqlite3.Connection, real: str) -> bool:
    """Whether the log or a backup has that file, or one beneath that folder."""
    inside, bounds = within("path", [real])
    sql = f"SELECT 1 FROM files WHERE {inside} UNION ALL SELECT 1 FROM manifest WHERE {inside} LIMIT 1"
    return db.execute(sql, bounds * 2).fetchone() is not None


def shows_creation(db: sqlite3.Connection, real: str) -> bool:
    """Whether the record has seen the file that is there now come into being."""
    birth = next((file for _, file in of_file(db, real) if file.before is None), None)
    return birth is not None and birth.note is not Note.ARRIVED


def unsaved(db: sqlite3.Connection, real: str) -> tuple[RecordedFile, ...]:
    return tuple(file for _, file in reversed(of_file(db, real)) if file.note is Note.UNSAVED)


def moves_after(db: sqlite3.Connection, after: int) -> list[tuple[int, str, str]]:
    """Each later move, oldest first: the change's id, the old path and the new. A move and its undo cancel out."""
    sql = """
        SELECT change, moved_from, path FROM files f JOIN changes c ON c.id = change
        WHERE change > ? AND moved_from NOT NULL AND NOT undone AND method != 'undo'
        AND EXISTS (
            SELECT 1 FROM files INDEXED BY files_by_path
            WHERE path = f.moved_from AND change = f.change AND after IS NULL AND after_mode = 0)
        AND NOT EXISTS (
            SELECT 1 FROM undone_files u JOIN changes d ON d.id = undo
            WHERE u.change = f.change AND u.path = f.path AND NOT d.undone)
        ORDER BY change"""
    return [(id, os.fsdecode(old), os.fsdecode(new)) for id, old, new in db.execute(sql, (after,))]


def has_partial(db: sqlite3.Connection, root: str, after: int) -> bool:
    """Whether a later change in the workspace left a file out of the record."""
    sql = "SELECT 1 FROM changes WHERE id > ? AND root = ? LIMIT 1"
    return db.execute(sql, (after, os.fsencode(root))).fetchone() is not None


def version_of(db: sqlite3.Connection, real: str, hash: str) -> Version | None:
    """A version, if that very file has had it. Contents are shared, but a hash must not open another file's text."""
    sql = """
        SELECT 1 FROM manifest WHERE path = :path AND hash = :hash
        UNION ALL SELECT 1 FROM files WHERE path = :path AND :hash IN (before, after) LIMIT 1"""
    return versions.load(db, hash) if db.execute(sql, {"path": os.fsencode(real), "hash": hash}).fetchone() else None


def authors(db: sqlite3.Connection, under: Sequence[str] | None = None) -> list[str]:
    """Who has a record, or is named in one as `maybe`: of a file at or beneath one of those paths, or of any."""
    touches, bounds = _touching(db, under) if under else ("1", [])
    in_roots, roots = within("root", under) if under else ("1", [])
    rows = db.execute(f"SELECT DISTINCT author, maybe FROM changes WHERE {touches} OR {in_roots}", bounds + roots)
    return list(dict.fromkeys(name for author, maybe in rows for name in (author, *maybe.split("\n")) if name))


def last_id(db: sqlite3.Connection) -> int:
    sql = "SELECT max(id) FROM changes UNION ALL SELECT max(id) FROM checkpoints"
    return max(id or 0 for (id,) in db.execute(sql))


def first_id(db: sqlite3.Connection, root: str) -> int | None:
    touches, bounds = _touching(db, [root])
    row = db.execute(f"SELECT id FROM changes WHERE {touches} ORDER BY id LIMIT 1", bounds).fetchone()
    return row[0] if row else None


def last_pruned(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(latest), 0) FROM pruned").fetchone()[0])


def was_pruned(db: sqlite3.Connection, names: Collection[str], after: int) -> bool:
    """Whether a change later than `after`, by one of those authors, is no longer on record."""
    sql = "SELECT 1 FROM pruned WHERE author = ? AND latest > ?"
    return any(db.execute(sql, (name, after)).fetchone() for name in names)


def made_by(names: Collection[str], or_maybe: bool) -> tuple[str, list[str]]:
    """A condition on `changes`, with its values."""
    values = [name.encode(errors="replace").decode() for name in names]  # SQLite takes no lone surrogate.
    among = [f"\n{name}\n" for name in values if or_maybe]
    maybe = " OR instr(char(10) || maybe || char(10), ?)" * len(among)
    return f"(author IN ({', '.join('?' * len(values))}){maybe})", values + among


def _touching(db: sqlite3.Connection, under: Sequence[str]) -> tuple[str, list[bytes]]:
    """A condition on `changes`. Paths with few records are looked up in the index; for others any change soon fits."""
    inside, bounds = within("path", under)
    sql = f"SELECT count(*) FROM (SELECT 1 FROM files WHERE {inside} LIMIT {_FEW_RECORDS})"
    if db.execute(sql, bounds).fetchone()[0] < _FEW_RECORDS:
        return f"id IN (SELECT change FROM files WHERE {inside})", bounds
    return f"EXISTS (SELECT 1 FROM files WHERE change = id AND {within('+path', under)[0]})", bounds


def _recorded(db: sqlite3.Connection, row: Sequence[Any], only: Sequence[str] | None) -> Recorded:
    id, _, method, _, _, undoes, partial, undone = row
    sql = "SELECT path FROM undone_files JOIN changes ON id = undo WHERE change = ? AND NOT undone"
    undone_paths = {path for (path,) in db.execute(sql, (id,))}
    inside, bounds = within("path", only) if only else ("1", [])
    table = "files INDEXED BY files_by_path" if only else "files"
    rows = db.execute(f"SELECT {_FILE} FROM {table} WHERE {inside} AND change = ? ORDER BY position", (*bounds, id))
    files = [file_in(row, row[0] in undone_paths) for row in rows]
    partly = db.execute("SELECT DISTINCT change FROM undone_files WHERE undo = ?", (id,)) if method == "undo" else ()
    taken_back = (*map(int, undoes.split()), *(change for (change,) in partly))
    return Recorded(id, author_in(row[1:5]), taken_back, bool(partial), bool(undone), files)


def author_in(row: Sequence[Any]) -> Author:
    name, method, inferred, maybe = row
    return Author(name, method, bool(inferred), tuple(maybe.split("\n")) if maybe else ())


def file_in(row: Sequence[Any], is_undone: bool = False) -> RecordedFile:
    path, before, before_mode, after, after_mode, source, note, time = row
    return RecordedFile(
        os.fsdecode(path),
        Ref(before, before_mode) if before or before_mode else None,
        Ref(after, after_mode) if after or after_mode else None,
        source and os.fsdecode(source),
        _NOTES[note],
        is_undone,
        time,
    )
