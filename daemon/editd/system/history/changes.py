"""Writes the log of changes."""

import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from editd.core.text.version import State, Version, is_folder, size_of
from editd.system.history import manifest, queries, versions
from editd.system.history.records import (
    DISK,
    ID_STEP,
    Author,
    Change,
    FileChange,
    Note,
    Overtaken,
    RecordedFile,
    Ref,
    Undoes,
    ref_of,
)
from editd.system.history.versions import Packed

SAVE = "save"  # The method of an editor's own save.

_MAX_PREPACKED_BYTES = 32 << 20

Prepacked = Mapping[tuple[str, str | None], Packed]  # By the hashes of a version and of its base.


def prepack(db: sqlite3.Connection, files: Sequence[FileChange]) -> Prepacked:
    """Compresses versions ahead of `record`, so that other clients' records do not wait for that."""
    packed: dict[tuple[str, str | None], Packed] = {}
    for file in files:
        base = None
        for version in _versions(file):
            if not (stored := versions.find(db, version.hash)):
                packed[version.hash, base.hash if base else None] = versions.pack(version, base)
            base = version if stored is None or versions.may_be_base(stored) else None
        if sum(len(one.data) for one in packed.values()) > _MAX_PREPACKED_BYTES:
            break
    return packed


def record(db: sqlite3.Connection, change: Change, prepacked: Prepacked) -> None:
    """Adds a change to the log, and its results to the manifest."""
    open_change(db, change.id, change.author, change.partial_in, change.undoes.whole if change.undoes else ())
    sources = _removed_by_bursts(db, change) if change.overtaken else {}
    for position, file in enumerate(change.files):
        _keep_versions(db, file, prepacked)
        note = Note.UNSAVED if file.is_buffer_only else Note.NONE
        recorded = RecordedFile(file.real, ref_of(file.before), ref_of(file.after), file.moved_from, note)
        _insert_file(db, change.id, position, recorded)
        if not file.is_buffer_only:
            _update_manifest(db, change, file, sources)
        if change.author.method == SAVE:
            _mark_saved(db, os.fsencode(file.real))
    if change.undoes:
        _mark_undone(db, change.id, change.undoes)


def record_or_take_over(db: sqlite3.Connection, change: Change, prepacked: Prepacked) -> None:
    """As `record`, for an outside change whose author has become known, and which may be on record as by `disk`."""
    fresh, taken = [], []
    for file in change.files:
        after = file.after.version.hash if file.after else None
        if found := _anonymous(db, file.real, after):
            taken.append((*found, file.before))
        else:
            fresh.append(file)
            _drop_first_copy_of(db, change, file)
    # It keeps its place in time if it can, for a checkpoint may have been set since.
    id = (not fresh and taken and _free_id_after(db, max(old for old, _, _ in taken))) or change.id
    if fresh or change.partial_in:
        record(db, change._replace(id=id, files=fresh), prepacked)
    for old, recorded, before in taken:
        _move_file(db, old, id, change.author, recorded, before)


def take_over(db: sqlite3.Connection, real: str, hash: str, author: Author) -> None:
    """Gives the file's latest change to `author`, if it is by `disk` and led to `hash`."""
    if (found := _anonymous(db, real, hash)) and (id := _free_id_after(db, found[0])):
        _move_file(db, found[0], id, author, found[1], None)


def relabel(db: sqlite3.Connection, ids: Iterable[int], author: Author) -> None:
    """Gives changes by `disk` to the agent whose shell command made them. One that moved git's HEAD stays git's."""
    sql = """
        UPDATE changes SET author = ?, method = CASE method WHEN 'git' THEN method ELSE ? END, inferred = ?, maybe = ?
        WHERE id = ? AND author = ?"""
    values = (author.name, author.method, author.is_inferred, "\n".join(author.maybe))
    db.executemany(sql, ((*values, id, DISK.name) for id in ids))


def open_change(
    db: sqlite3.Connection, id: int, author: Author, partial_in: str | None = None, undoes: Sequence[int] = ()
) -> None:
    """Adds a change without files, unless it is there: a burst is recorded in several steps."""
    undone = " ".join(map(str, undoes))
    values = (id, author.name, author.method, undone, int(author.is_inferred), "\n".join(author.maybe))
    db.execute("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, 0, 0, ?, ?, NULL)", values)
    if partial_in:
        db.execute("UPDATE changes SET partial = 1, root = ? WHERE id = ?", (os.fsencode(partial_in), id))


def add_file(db: sqlite3.Connection, id: int, author: Author, file: RecordedFile) -> None:
    open_change(db, id, author)
    (position,) = db.execute("SELECT coalesce(max(position) + 1, 0) FROM files WHERE change = ?", (id,)).fetchone()
    _insert_file(db, id, position, file)


def _versions(file: FileChange) -> list[Version]:
    return [state.version for state in (file.before, file.after) if state]


def _keep_versions(db: sqlite3.Connection, file: FileChange, prepacked: Prepacked) -> None:
    """The version after the change is stored as a difference from the one before."""
    both = _versions(file)
    found = versions.find_both(db, both[0].hash, both[-1].hash) if both else {}
    base, stored = None, None
    for version in both:
        if version.hash not in found:
            packed = prepacked.get((version.hash, base.hash if base else None))
            found[version.hash] = versions.add(db, version, base, stored, packed)
        base, stored = version, found[version.hash]


def _insert_file(db: sqlite3.Connection, id: int, position: int, file: RecordedFile) -> None:
    sides = (*(file.before or (None, 0)), *(file.after or (None, 0)))
    source = file.moved_from and os.fsencode(file.moved_from)
    values = (id, position, os.fsencode(file.real), *sides, source, int(file.note))
    db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def _update_manifest(db: sqlite3.Connection, change: Change, file: FileChange, sources: Mapping[Ref, str]) -> None:
    """If the manifest does not show what the change found, an outside change came first, and is recorded first."""
    before, after = None if is_folder(file.before) else file.before, None if is_folder(file.after) else file.after
    if before and after and manifest.note_save(db, file.real, after, change.id, only_from=before):
        return
    entry, backup = manifest.entry(db, file.real), change.backups.get(file.real)
    known: Ref | None
    overtaken, found = change.overtaken.get(file.real), ref_of(before)
    if entry and entry.hash and not entry.unlisted:
        overtaken, known = overtaken or Overtaken(change.id - 1), entry.ref
    elif overtaken and overtaken.before:
        versions.keep(db, overtaken.before.version)
        known = ref_of(overtaken.before)
    else:
        known = entry.ref if entry else None
    if overtaken and known != found:
        source = sources.get(found) if found and size_of(before) and not known else None
        note = Note.NONE if known or source or overtaken.is_creation else Note.ARRIVED
        add_file(db, overtaken.id, DISK, RecordedFile(file.real, known, found, source, note))
    if entry and after:
        manifest.note_save(db, file.real, after, change.id)
    elif entry:
        manifest.remove(db, file.real)
    elif after and backup is not None:
        new = manifest.Entry(backup, after.version.hash, after.mode, after.version.size, change=change.id)
        manifest.put(db, file.real, new)


def _drop_first_copy_of(db: sqlite3.Connection, change: Change, file: FileChange) -> None:
    """The first backup may have copied what the change left. That must not pass for what the file was before."""
    entry = manifest.entry(db, file.real)
    if entry and not entry.change and entry.ref == ref_of(file.after) and file.real not in change.overtaken:
        manifest.put(db, file.real, entry._replace(hash=None))


def _removed_by_bursts(db: sqlite3.Connection, change: Change) -> dict[Ref, str]:
    """By content: the files that overtaken bursts have removed, on record yet or not. A new name may be one, moved."""
    removed = {}
    for id, gone in {one.id: one.gone for one in change.overtaken.values()}.items():
        removed.update({entry.ref: real for real, entry in manifest.entries(db, gone).items() if entry.hash})
        sql = "SELECT before, before_mode, path FROM files WHERE change = ? AND before NOT NULL AND after_mode = 0"
        removed.update({Ref(hash, mode): os.fsdecode(path) for hash, mode, path in db.execute(sql, (id,))})
    return removed


def _anonymous(db: sqlite3.Connection, real: str, after: str | None) -> tuple[int, RecordedFile] | None:
    """The file's latest record, if it led to `after` and its author is unknown or only inferred."""
    if not (latest := queries.latest(db, real)):
        return None
    id, file = latest
    sql = "SELECT 1 FROM changes WHERE id = ? AND (author = ? OR inferred) AND NOT undone"
    fits = file.after is None if after is None else file.after and file.after.hash == after
    return latest if fits and db.execute(sql, (id, DISK.name)).fetchone() else None


def _move_file(
    db: sqlite3.Connection, old: int, new: int, author: Author, file: RecordedFile, before: State | None
) -> None:
    """Moves a file from one change to another. What happened to it up to `before` stays in the old change."""
    path, where = os.fsencode(file.real), "WHERE path = ? AND change = ?"
    if before:
        versions.keep(db, before.version)
    if before and (file.before is None or file.before.hash not in (None, before.version.hash)):
        db.execute(f"UPDATE files SET after = ?, after_mode = ? {where}", (before.version.hash, before.mode, path, old))
        file = file._replace(note=Note.NONE)
    else:
        db.execute(f"DELETE FROM files {where}", (path, old))
        emptied = "NOT partial AND NOT EXISTS (SELECT 1 FROM files WHERE change = id)"
        db.execute(f"DELETE FROM changes WHERE id = ? AND {emptied}", (old,))
    add_file(db, new, author, file._replace(before=ref_of(before) or file.before))
    if author.method == SAVE:
        _mark_saved(db, path)


def _free_id_after(db: sqlite3.Connection, id: int) -> int | None:
    last = id - id % ID_STEP + ID_STEP - 2  # The one after it is for what the next change may overtake.
    (taken,) = db.execute("SELECT max(id) FROM changes WHERE id BETWEEN ? AND ?", (id, last)).fetchone()
    return taken + 1 if taken and taken < last else None


def _mark_saved(db: sqlite3.Connection, path: bytes) -> None:
    db.execute(f"UPDATE files SET note = {Note.SAVED_LATER} WHERE path = ? AND note = {Note.UNSAVED}", (path,))


def _mark_undone(db: sqlite3.Connection, undo: int, undoes: Undoes) -> None:
    """Marks changes as undone. What they had undone stands again, and so on down."""
    files = ((id, os.fsencode(real), undo) for id, real in undoes.files)
    db.executemany("INSERT OR IGNORE INTO undone_files VALUES (?, ?, ?)", files)
    work = [(id, True) for id in reversed(undoes.whole)]
    while work:
        id, is_undone = work.pop()
        db.execute("UPDATE changes SET undone = ? WHERE id = ?", (is_undone, id))
        for (earlier,) in db.execute("SELECT undoes FROM changes WHERE id = ?", (id,)).fetchall():
            work += ((int(one), not is_undone) for one in earlier.split())
