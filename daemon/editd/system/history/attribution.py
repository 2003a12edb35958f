"""Stores an author who is learnt late: of a host's edit, an editor's save, a shell command or a move of git's HEAD.

There is one way to do so. `give` moves files' records out of their change, into one by that author.
"""

import os
import sqlite3
from collections.abc import Collection, Sequence

from editd.system import paths
from editd.system.history import changes, queries, versions
from editd.system.history.changes import SAVE, Prepacked, slot_of
from editd.system.history.records import ID_STEP, Author, Change, RecordedFile, Ref


def record_late(db: sqlite3.Connection, change: Change, prepacked: Prepacked) -> None:
    """As `record`, for what another program has done. Any of its files may be on record already, without the author."""
    fresh = []
    for file in change.files:
        step, (last, following) = changes.as_recorded(change, file), queries.around(db, file.real, change.id)
        # A secret's versions cannot be compared, so only its record from the burst that has just ended can be meant.
        earliest = change.missed[file.real].slot if file.real in change.missed else change.id
        found = [one for one in (following, last) if one and _is_same_text(one[1].after, step.after)]
        if found and (file.real not in change.secrets or found[0][0] >= earliest):
            if file.before and step.before and step.before.hash:
                versions.keep(db, file.before.version)
            _give_step(db, *found[0], step, change.author)
        elif following is None:
            fresh.append(file)
    if fresh:
        changes.record(db, change._replace(files=fresh), prepacked)


def give(db: sqlite3.Connection, id: int, reals: Collection[str], author: Author, slot: int = 0) -> list[str]:
    """Gives some files of a change to an author, and returns those that it could give.

    With a later `slot`, they move there, to be one change with others. A file stays in its own slot if another record
    of it, or a checkpoint, lies in between. Both names of a moved file go together, and what is undone stays.
    """
    change = queries.by_id(db, id)
    if change is None or change.is_undone:
        return []
    chosen = _whole_moves(change.files, {file.real for file in change.files if not file.is_undone} & {*reals})
    moving = _whole_moves(change.files, chosen - _held_back(db, id, slot, chosen)) if slot > id else set()
    given = list(moving) if moving and _move(db, id, moving, author, slot) else []
    if staying := chosen.difference(given):
        if author != change.author and len(staying) + len(given) == len(change.files) and not change.is_partial:
            sql = "UPDATE changes SET (author, method, inferred, maybe) = (?, ?, ?, ?) WHERE id = ?"
            db.execute(sql, (*changes.columns(author), id))
        elif author != change.author and not _move(db, id, staying, author, slot_of(id)):
            staying = set()
        given += staying
    for real in given if author.method == SAVE else ():
        changes.mark_saved(db, real)
    return given


def split(db: sqlite3.Connection, id: int, rest: RecordedFile, author: Author) -> bool:
    """Ends a file's record where `rest` starts, and adds that as a later one. False if the slot has no id left."""
    # From the top of the slot, so that the earlier part can still get an author of its own.
    new = changes.id_for(db, slot_of(id), author, range(ID_STEP - 2, id % ID_STEP, -1))
    if new is None or rest.before is None:
        return False
    sql = "UPDATE files SET after = ?, after_mode = ? WHERE path = ? AND change = ?"
    db.execute(sql, (*rest.before, os.fsencode(rest.real), id))
    changes.add_file(db, new, author, rest)
    return True


def _is_same_text(one: Ref | None, other: Ref | None) -> bool:
    return one.hash == other.hash if one and other else one is other


def _give_step(db: sqlite3.Connection, id: int, recorded: RecordedFile, step: RecordedFile, author: Author) -> None:
    """Gives the end of a record to its author. What happened to the file before that step stays whose it is."""
    change = queries.by_id(db, id, recorded.real)
    if not (change and change.is_outside) or change.is_undone or change.files[0].is_undone:
        return
    values, where = (os.fsencode(recorded.real), id), "WHERE path = ? AND change = ?"
    if step.before and (recorded.before is None or recorded.before.hash not in (None, step.before.hash)):
        if split(db, id, step._replace(time=recorded.time), author) and author.method == SAVE:
            changes.mark_saved(db, step.real)
        return
    if step.before:
        db.execute(f"UPDATE files SET before = ?, before_mode = ? {where}", (*step.before, *values))
    # The host says whether this is a move, and its two names come here one at a time.
    db.execute("UPDATE files SET moved_from = NULL WHERE ? IN (path, moved_from) AND change = ?", values)
    if give(db, id, [recorded.real], author):
        sql = "UPDATE files SET moved_from = ?, note = 0 WHERE path = ? AND change BETWEEN ? AND ? AND after IS ?"
        slot, source = slot_of(id), step.moved_from and os.fsencode(step.moved_from)
        db.execute(sql, (source, values[0], slot, slot + ID_STEP - 1, step.after and step.after.hash))


def _whole_moves(files: Sequence[RecordedFile], reals: set[str]) -> set[str]:
    """Without the moves of which only one name is among them."""
    named = {file.real for file in files}
    pairs = ({file.real, file.moved_from} for file in files if file.moved_from and file.moved_from in named)
    return reals.difference(*(pair for pair in pairs if not pair <= reals))


def _held_back(db: sqlite3.Connection, id: int, slot: int, reals: Collection[str]) -> set[str]:
    """The files that cannot move from a change to a later slot without passing a record of theirs or a checkpoint."""
    between = (id + 1, slot + ID_STEP - 1)
    held = {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM files WHERE change BETWEEN ? AND ?", between)}
    for (root,) in db.execute("SELECT DISTINCT root FROM checkpoints WHERE id BETWEEN ? AND ?", between).fetchall():
        held.update(real for real in reals if paths.is_within(real, os.fsdecode(root)))
    return held


def _move(db: sqlite3.Connection, id: int, reals: Collection[str], author: Author, slot: int) -> bool:
    """False if the slot has no id left that keeps each file's records in order."""
    sql = "SELECT change, path FROM files WHERE change BETWEEN ? AND ? AND change != ?"
    others = [one for one, path in db.execute(sql, (slot, slot + ID_STEP - 1, id)) if os.fsdecode(path) in reals]
    low = max((one - slot for one in others if one < id), default=0)
    high = min((one - slot for one in others if one > id), default=ID_STEP - 1)
    if (new := changes.id_for(db, slot, author, range(low + 1, high))) is None:
        return False
    changes.open_change(db, new, author)
    sql = """
        UPDATE files INDEXED BY files_by_path
        SET change = ?, position = ?, time = CASE time WHEN 0 THEN change ELSE time END
        WHERE path = ? AND change = ?"""
    numbered = enumerate(sorted(reals), changes.next_position(db, new))
    db.executemany(sql, ((new, position, os.fsencode(real), id) for position, real in numbered))
    emptied = "NOT partial AND NOT EXISTS (SELECT 1 FROM files WHERE change = id)"
    db.execute(f"DELETE FROM changes WHERE id = ? AND {emptied}", (id,))
    return True
