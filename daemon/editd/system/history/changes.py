"""Writes the log of changes.

Ids come in *slots*: a multiple of `ID_STEP`, and the ids after it. A client's change has the first id of its slot. What
other programs did at one moment shares a slot, with one change for each author. So when an author is learnt late,
`attribution` moves the file's record to another change of the same slot, and the order of the log stays as it is.

A file's records are in the order of their changes' ids, and each starts from what the one before it led to. If a save
finds something else than the manifest has, another program came first, and `record` writes that down first.
"""

import contextlib
import os
import sqlite3
from collections.abc import Mapping, Sequence
from itertools import product

from editd.core.authorship import content
from editd.core.text.version import State, Version, is_folder
from editd.system import disk, subtree
from editd.system.history import manifest, queries, versions
from editd.system.history.records import (
    DISK,
    ID_STEP,
    Author,
    Change,
    FileChange,
    Note,
    RecordedFile,
    Ref,
    Undoes,
    ref_of,
)
from editd.system.history.versions import Packed

SAVE = "save"  # The method of an editor's own save.

_MAX_PREPACKED_BYTES = 32 << 20
_MAX_COMPARED_FILES, _MAX_COMPARED_BYTES, _MIN_SHARED_LINES = 20, 256 << 10, 4
_EMPTY = Version(b"").hash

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
    slots_with_new_names = set()
    for position, file in enumerate(change.files):
        if file.real not in change.secrets:
            _keep_versions(db, file, prepacked)
        if not file.is_buffer_only:
            slots_with_new_names.add(_update_manifest(db, change, file))
        _insert_file(db, change.id, position, as_recorded(change, file))
        if change.author.method == SAVE:
            mark_saved(db, file.real)
    for slot in filter(None, slots_with_new_names):
        pair_moves(db, slot)
    _follow_folders(db, change)
    if change.undoes:
        _mark_undone(db, change.id, change.undoes)


def pair_moves(db: sqlite3.Connection, slot: int) -> None:
    """A new name with the very text that another file lost in the same slot is that file: moved, if that is gone.

    So is one that has arrived from a name that it left in this slot.
    """
    names = "SELECT path FROM files WHERE change BETWEEN ?1 AND ?2"
    sql = f"""
        UPDATE files SET note = 0, moved_from = CASE WHEN moved_from IN ({names} AND NOT after_mode) THEN moved_from END
        WHERE change BETWEEN ?1 AND ?2 AND note = {Note.ARRIVED} AND moved_from IN ({names})"""
    db.execute(sql, (slot, slot + ID_STEP - 1))
    sql = """
        SELECT change, path, before, before_mode, after, after_mode, moved_from FROM files
        WHERE change BETWEEN ? AND ? AND coalesce(before, after) != ?"""
    rows = db.execute(sql, (slot, slot + ID_STEP - 1, _EMPTY)).fetchall()
    taken = {source for *_, source in rows}
    sources = {(row[2], row[3]): row for row in rows if row[2] and row[1] not in taken}
    for id, path, _, before_mode, after, after_mode, source in rows:
        if not (before_mode or source) and (old := sources.get((after, after_mode))):
            is_move = old[0] == id and not old[5]
            sql = "UPDATE files SET note = 0, moved_from = ? WHERE path = ? AND change = ?"
            db.execute(sql, (old[1] if is_move else None, path, id))
            if is_move:
                del sources[after, after_mode]
    _pair_changed_moves(db, slot)


def _pair_changed_moves(db: sqlite3.Connection, slot: int) -> None:
    """As in git, a name that is new is also a file that has gone at once, if the two share most of their lines."""
    ours = "change BETWEEN :slot AND :last AND NOT note"
    sql = f"""
        SELECT change, path, before FROM files WHERE {ours} AND before NOT NULL AND NOT after_mode
        AND path NOT IN (SELECT moved_from FROM files WHERE {ours} AND moved_from NOT NULL) LIMIT :most + 1"""
    values = {"slot": slot, "last": slot + ID_STEP - 1, "most": _MAX_COMPARED_FILES}
    gone = db.execute(sql, values).fetchall()
    sql = f"""
        SELECT change, path, after FROM files f WHERE {ours} AND after NOT NULL AND NOT before_mode
        AND moved_from IS NULL AND NOT EXISTS (SELECT 1 FROM files WHERE path = f.path AND change < f.change)
        LIMIT :most + 1"""
    new = db.execute(sql, values).fetchall() if gone else []
    if not new or max(len(gone), len(new)) > _MAX_COMPARED_FILES:
        return
    lines = {hash: _telling_lines(db, hash) for *_, hash in (*gone, *new)}
    pairs = (
        (len(lines[before] & lines[after]), max(len(lines[before]), len(lines[after])), id, old, path)
        for (old_id, old, before), (id, path, after) in product(gone, new)
        if old_id == id
    )
    taken = set[bytes]()
    for shared, most, id, old, path in sorted(pairs, reverse=True):
        if shared >= _MIN_SHARED_LINES and 2 * shared > most and taken.isdisjoint((old, path)):
            taken |= {old, path}
            db.execute("UPDATE files SET moved_from = ? WHERE path = ? AND change = ?", (old, path, id))


def _telling_lines(db: sqlite3.Connection, hash: str) -> set[bytes]:
    is_small = db.execute("SELECT 1 FROM versions WHERE hash = ? AND size <= ?", (hash, _MAX_COMPARED_BYTES)).fetchone()
    version = versions.load(db, hash) if is_small else None
    found = version.data.splitlines(keepends=True) if version and version.size <= _MAX_COMPARED_BYTES else []
    return set(filter(content.is_telling, found))


def slot_of(id: int) -> int:
    return id - id % ID_STEP


def id_for(
    db: sqlite3.Connection, slot: int, author: Author, among: Sequence[int] = range(1, ID_STEP - 1)
) -> int | None:
    """The id of the author's change in a slot, or else a free one. The slot's last id is for what precedes the next."""
    sql = "SELECT id - ?1, author, method, inferred, maybe, undone FROM changes WHERE id BETWEEN ?1 AND ?2"
    taken = {step: tuple(rest) for step, *rest in db.execute(sql, (slot, slot + ID_STEP - 1))}
    own = [step for step in among if taken.get(step) == (*columns(author), 0)]
    return next((slot + step for step in own or [step for step in among if step not in taken]), None)


def open_change(
    db: sqlite3.Connection, id: int, author: Author, partial_in: str | None = None, undoes: Sequence[int] = ()
) -> None:
    """Adds a change without files, unless it is there."""
    sql = """
        INSERT OR IGNORE INTO changes (id, author, method, inferred, maybe, undoes, partial)
        VALUES (?, ?, ?, ?, ?, ?, 0)"""
    db.execute(sql, (id, *columns(author), " ".join(map(str, undoes))))
    if partial_in:
        db.execute("UPDATE changes SET partial = 1, root = ? WHERE id = ?", (os.fsencode(partial_in), id))


def drop_empty(db: sqlite3.Connection, id: int) -> None:
    db.execute("DELETE FROM changes WHERE id = ? AND NOT EXISTS (SELECT 1 FROM files WHERE change = id)", (id,))


def add_file(db: sqlite3.Connection, id: int, author: Author, file: RecordedFile) -> None:
    open_change(db, id, author)
    _insert_file(db, id, next_position(db, id), file)


def add_to_slot(db: sqlite3.Connection, slot: int, author: Author, file: RecordedFile) -> int:
    """Returns the change's id. In a slot that is full of other authors, the file is nobody's."""
    id = id_for(db, slot, author)
    add_file(db, id or slot, author if id else DISK, file)
    return id or slot


def add_copy(db: sqlite3.Connection, real: str, hash: str) -> None:
    """The file's latest record had no copy of its result. Now there is one."""
    if (latest := queries.latest(db, real)) and (after := latest[1].after) and not after.hash:
        db.execute("UPDATE files SET after = ? WHERE path = ? AND change = ?", (hash, os.fsencode(real), latest[0]))


def columns(author: Author) -> tuple[str, str, int, str]:
    return author.name, author.method, int(author.is_inferred), "\n".join(author.maybe)


def _versions(file: FileChange) -> list[Version]:
    return [state.version for state in (file.before, file.after) if state]


def as_recorded(change: Change, file: FileChange) -> RecordedFile:
    before, after = ref_of(file.before), ref_of(file.after)
    if file.real in change.secrets:
        before, after = (ref and Ref(None, ref.mode) for ref in (before, after))
    return RecordedFile(file.real, before, after, file.moved_from, Note.UNSAVED if file.is_buffer_only else Note.NONE)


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


def next_position(db: sqlite3.Connection, id: int) -> int:
    return int(db.execute("SELECT coalesce(max(position) + 1, 0) FROM files WHERE change = ?", (id,)).fetchone()[0])


def _insert_file(db: sqlite3.Connection, id: int, position: int, file: RecordedFile) -> None:
    sides = (*(file.before or (None, 0)), *(file.after or (None, 0)))
    source = file.moved_from and os.fsencode(file.moved_from)
    values = (id, position, os.fsencode(file.real), *sides, source, int(file.note), file.time)
    db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def _update_manifest(db: sqlite3.Connection, change: Change, file: FileChange) -> int | None:
    """Returns the slot, if another program's change came first and gave the file its name."""
    before, after = None if is_folder(file.before) else file.before, None if is_folder(file.after) else file.after
    is_secret = file.real in change.secrets
    if before and after and not is_secret and manifest.note_save(db, file.real, before, after, change.id):
        return None
    entry = manifest.entry(db, file.real)
    slot = None if is_secret else _record_missed(db, change, file.real, entry, before, after)
    if after is None:
        if entry:
            manifest.remove(db, file.real)
    elif backup := entry.backup if entry else change.backups.get(file.real):
        unlisted = (entry.unlisted if entry else 0) or change.id * is_secret
        hash, size = None if unlisted else after.version.hash, after.version.size
        new = manifest.Entry(backup, hash, after.mode, size, change=change.id, unlisted=unlisted)
        manifest.put(db, file.real, new)
    return slot


def _record_missed(
    db: sqlite3.Connection,
    change: Change,
    real: str,
    entry: manifest.Entry | None,
    found: State | None,
    after: State | None,
) -> int | None:
    """Records how the file got from its entry to what the change has found, if another program did that."""
    missed, known = change.missed.get(real), entry.ref if entry else None
    latest = queries.latest(db, real) if missed and not entry else None
    if missed and (entry.change if entry else latest[0] if latest else 0) >= missed.slot > 0:
        missed = None  # Its batch's part is on record already.
    is_reported = bool(missed and missed.slot)
    if entry and not (found or entry.change) and _is_of_present_file(entry, real):
        return None  # The first backup has listed the file that this change made, before the change was known.
    if entry and entry.hash:
        if not (is_reported or entry.change) and known == ref_of(after):
            return None  # The first backup has copied what this change left, before the change was known.
    elif missed and missed.first and (entry or real not in change.backups):
        versions.keep(db, missed.first.version)
        add_copy(db, real, missed.first.version.hash)
        known = ref_of(missed.first)
    elif entry and (entry.unlisted or not is_reported):
        if found and not entry.unlisted:
            add_copy(db, real, found.version.hash)
        return None
    elif not (entry or (missed and real in change.backups)) or (latest and latest[1].after == ref_of(found)):
        return None
    if known == ref_of(found):
        return None
    note = Note.NONE if known or (missed and missed.is_created) else Note.ARRIVED
    if not (missed and missed.slot):
        add_file(db, change.id - 1, DISK, RecordedFile(real, known, ref_of(found), None, note))
        return None
    file = RecordedFile(real, known, ref_of(found), None, note, time=missed.time)
    add_to_slot(db, missed.slot, missed.author_of(file), file)
    return None if known else missed.slot


def _is_of_present_file(entry: manifest.Entry, real: str) -> bool:
    with contextlib.suppress(OSError):
        if stamp := disk.look(real):
            return entry.inode == stamp.inode if entry.stamp == manifest.NO_STAMP else entry.has_stamp(stamp)
    return False


def _follow_folders(db: sqlite3.Connection, change: Change) -> None:
    """Names the files that have moved or gone with a folder, though the change never read them."""
    for real in change.swept:
        if (entry := manifest.entry(db, real)) and not os.path.lexists(real):
            manifest.remove(db, real)
            add_file(db, change.id, change.author, RecordedFile(real, entry.ref, None))
    moves = [(file.moved_from, file.real) for file in change.files if is_folder(file.after) and file.moved_from]
    own = {file.real for file in change.files} if moves else ()
    for source, target in sorted(moves, reverse=True):
        for old, entry in manifest.under(db, source).items():
            new = subtree.moved(old, source, target)
            has_moved = not (entry.hash or old in own or os.path.lexists(old)) and os.path.lexists(new)
            if has_moved and not manifest.entry(db, new):
                manifest.remove(db, old)
                manifest.put(db, new, entry._replace(change=change.id))
                add_file(db, change.id, change.author, RecordedFile(old, entry.ref, None))
                add_file(db, change.id, change.author, RecordedFile(new, None, entry.ref, old))


def mark_saved(db: sqlite3.Connection, real: str) -> None:
    sql = f"UPDATE files SET note = {Note.SAVED_LATER} WHERE path = ? AND note = {Note.UNSAVED}"
    db.execute(sql, (os.fsencode(real),))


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
