"""Says who made a change that no client announced: an agent's shell command, git, or nobody known.

Each file is judged by itself, and twice. When it is recorded, its change is by `disk`, and `maybe` by each agent whose
running command could have written it. When a command's "after" comes, the files that it alone names become its agent's.
So a command that never ran owns nothing, and a daemon that is killed in between has claimed nothing.

git writes files first and moves HEAD last, so its files are known only at the end of their burst.

The functions that take the store block.
"""

import contextlib
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from editd.core.authorship.formatting import is_formatting
from editd.core.shell.reading import Reading, Relation
from editd.protocol import worktrees
from editd.service.backup import gits_part, placeholders
from editd.service.history.history import head_moved_at
from editd.system.git import GitError, entries, forms, head
from editd.system.history import (
    DISK,
    Author,
    Query,
    Recorded,
    RecordedFile,
    Store,
    attribution,
    changes,
    manifest,
    queries,
)
from editd.system.history.records import GIT, ID_STEP, Note

PAUSE_US = 500_000  # A burst ends at a pause this long.

_SHELL = "shell"
_MOVE_TIME_ERROR_US = 2 * 10**6
_COMPARED_AT_ONCE = 500


@dataclass(eq=False)
class Command:
    """An agent's shell command that may write. `began` and `ended` are ids."""

    name: str  # The agent's.
    reading: Reading
    roots: Collection[str]
    began: int = 0
    ended: int = 1 << 62
    # The workspaces whose backup it did not wait for, and whether that had not even listed the files.
    outran: dict[str, bool] = field(default_factory=dict)
    others: list["Command"] = field(default_factory=list)  # Other agents' commands that ran beside it.


class _Step(NamedTuple):
    """One file's record, as the reader of commands asks about it."""

    file: RecordedFile
    is_formatting: Callable[[], bool] = lambda: False
    is_gits_version: Callable[[], bool] = lambda: False

    @property
    def existed(self) -> bool:
        return self.file.before is not None

    @property
    def exists(self) -> bool:
        return self.file.after is not None

    @property
    def is_mode_only(self) -> bool:
        before, after = self.file.before, self.file.after
        return bool(before and after and before.hash == after.hash and before.mode != after.mode)


def of_outside_change(commands: Sequence[Command], file: RecordedFile) -> Author:
    """The first judgement. A file that has arrived with no event of its own has only stopped being ignored."""
    if not commands or (file.note is Note.ARRIVED and not file.time):
        return DISK
    relations = [(one.name, one.reading.relation(file.real, _Step(file))) for one in commands]
    names = {name for name, relation in relations if relation is not Relation.CANNOT}
    if placeholders.may_be(file):
        names = {name for name, relation in relations if relation is Relation.NAMES}
    return DISK._replace(maybe=tuple(sorted(names)))


def end_burst(store: Store, root: str, ids: Sequence[int], earlier: Sequence[int], is_start: bool) -> str:
    """Marks the files that git has rewritten, and makes one change of a burst's batches. Gives HEAD's position, if new.

    `earlier` are batches that git may have written too, though their burst is over.
    """
    rewrites = _rewrites(store, root, None if is_start else min((*ids, *earlier), default=0))
    if not rewrites.paths and len(ids) < 2:
        return rewrites.position
    found = [
        change for id in sorted({*ids, *earlier}) for change in _by_disk(store, after=id - 1, before=id + ID_STEP - 1)
    ]
    last = changes.slot_of(max((change.id for change in found), default=0))
    for change in reversed(found):  # So that, of one file's records, the latest is the one that joins.
        slot = last if changes.slot_of(change.id) in ids else 0
        gits = {file.real for file in change.files if _is_rewritten(store, rewrites, file)}
        others = [file for file in change.files if file.real not in gits]
        merged = set(gits_part.split_off(store, rewrites, change.id, change.author, others))
        store.write(attribution.give, change.id, {file.real for file in others} - merged, change.author, slot)
        if gits or merged:
            store.write(attribution.give, change.id, gits | merged, change.author._replace(method=GIT.method), slot)
            store.write(manifest.mark_in_git, gits)
    if len(found) > 1:  # The two names of a moved file may have come to rest at different times.
        store.write(changes.pair_moves, last)
    return rewrites.position


def end_command(store: Store, command: Command, has_run: bool) -> list[RecordedFile]:
    """The second judgement, which also makes one change of all that has one author. Returns the agent's own files."""
    found = _by_disk(store, under=list(command.roots), after=command.began, before=command.ended)
    found = [change for change in found if command.name in change.author.maybe]
    own = _Judge(store, command, found).own() if has_run else set()
    last, given = changes.slot_of(found[-1].id if found else 0), list[RecordedFile]()
    for change in reversed(found):
        files = {file.real: file for file in change.files}
        named = {real for real in files if (change.id, real) in own}
        store.write(attribution.give, change.id, files.keys() - named, change.author, last)
        if named:
            author = Author(command.name, GIT.method if change.author.method == GIT.method else _SHELL, True)
            given += (files[real] for real in store.write(attribution.give, change.id, named, author, last))
    _review_marks(store, command)
    return given[::-1]


def mark_outrun(db: sqlite3.Connection, command: Command) -> None:
    """Until the command is judged, and for good if the daemon is killed first, its changes count as incomplete."""
    for mark, root in zip(_marks(command), command.outran, strict=False):
        changes.open_change(db, mark, DISK._replace(maybe=(command.name,)), root)


def suspect(store: Store, command: Command) -> None:
    """The first judgement, made late. There is no second, since nobody knows which other commands ran."""
    for change in _by_disk(store, under=list(command.roots), after=command.began, before=command.ended):
        reals = [file.real for file in change.files if of_outside_change([command], file).maybe]
        author = change.author._replace(maybe=tuple(sorted({*change.author.maybe, command.name})))
        store.write(attribution.give, change.id, reals, author)


class _Judge:
    """Finds the records that one command alone names."""

    def __init__(self, store: Store, command: Command, found: Sequence[Recorded]) -> None:
        self._store, self._command = store, command
        self._records: dict[str, list[tuple[int, RecordedFile]]] = defaultdict(list)
        for change in found:
            for file in change.files:
                self._records[file.real].append((change.id, file._replace(time=file.time or change.id)))

    def own(self) -> set[tuple[int, str]]:
        """A file that changes in two separate bursts may have had two writers."""
        return {
            (id, real)
            for real, records in self._records.items()
            if all(later.time - earlier.time < PAUSE_US for (_, earlier), (_, later) in pairwise(records))
            for id, file in records
            if self._is_named(file, self._command)
            and not any(one.began < file.time < one.ended and self._is_named(file, one) for one in self._command.others)
        }

    def _is_named(self, file: RecordedFile, command: Command) -> bool:
        step = _Step(file, lambda: self._is_formatting(file), lambda: file in self._gits_versions)
        return command.reading.relation(file.real, step) is Relation.NAMES

    def _is_formatting(self, file: RecordedFile) -> bool:
        before, after = (self._store.state(ref) for ref in (file.before, file.after))
        return bool(before and after and is_formatting(before.version.data, after.version.data))

    @cached_property
    def _gits_versions(self) -> set[RecordedFile]:
        """The records that lead to a text that git has, or to the absence of a file that it does not track."""
        by_top: dict[str | None, list[RecordedFile]] = defaultdict(list)
        tops: dict[str, str | None] = {}
        for real, records in self._records.items():
            if (folder := os.path.dirname(real)) not in tops:
                tops[folder] = worktrees.top_of(folder)
            by_top[tops[folder]] += (file for _, file in records)
        found = set[RecordedFile]()
        for top, files in by_top.items():
            with contextlib.suppress(GitError):
                found.update(self._known_to_git(top, files) if top else ())
        return found

    def _known_to_git(self, top: str, files: list[RecordedFile]) -> Iterable[RecordedFile]:
        tracked = entries.in_index(top, entries.folder_around(top, [file.real for file in files])).blobs
        yield from (file for file in files if file.after is None and file.real not in tracked)
        for start in range(0, len(files), _COMPARED_AT_ONCE):
            # Of a file's several records in one burst, the last counts.
            some = {file.real: file for file in files[start : start + _COMPARED_AT_ONCE]}
            states = {real: state for real, file in some.items() if (state := self._store.state(file.after))}
            # Any repository may have the empty blob.
            states = {real: state for real, state in states.items() if state.version.size or real in tracked}
            yield from (some[real] for real in entries.having(top, forms.to_git(top, states)))


def _by_disk(store: Store, *, after: int, before: int, under: list[str] | None = None) -> list[Recorded]:
    """Oldest first."""
    return store.read(queries.find, Query(under, [DISK.name], after=after, before=before, only_standing=True))[::-1]


def _rewrites(store: Store, root: str, began: int | None) -> head.Rewrites:
    """What HEAD's moves since the last burst did. A move that is older than this burst has written none of it."""
    summary, top = store.read(manifest.summary, root), worktrees.top_of(root)
    if summary is None or top is None or (position := head.position(top)) in ("", summary.head):
        return head.Rewrites("")
    is_recent = began is None or (began and head_moved_at(store.clock, top) + _MOVE_TIME_ERROR_US > began)
    if not is_recent:
        return head.Rewrites(position)
    # HEAD may move while a first backup is made.
    return head.rewrites_since(top, summary.head or head.position_before(top, store.clock.time_of_day(summary.started)))


def _is_rewritten(store: Store, rewrites: head.Rewrites, file: RecordedFile) -> bool:
    if file.real not in rewrites.paths:
        return False
    state = store.state(file.after)
    return rewrites.has_made(file.real, state and state.version.data) if state or not file.after else True


def _review_marks(store: Store, command: Command) -> None:
    """Scans have named what the command outran. But what it removed before it was even listed has left no trace."""
    for mark, (root, was_unlisted) in zip(_marks(command), command.outran.items(), strict=False):
        query = Query([root], [command.name], or_maybe=True, after=command.began, before=command.ended)
        may_have_lost = was_unlisted and command.reading.may_write
        found = store.read(queries.find, query) if may_have_lost else []
        for change in found:
            store.write(changes.open_change, change.id, change.author, root)
        if found or not may_have_lost:
            store.write(changes.drop_empty, mark)


def _marks(command: Command) -> range:
    return range(command.began + 1, command.began + ID_STEP - 1)
