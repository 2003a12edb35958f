"""Finds the changes that have removed uncommitted work, for a person who sits in an editor.

It looks at the record once the files have been quiet for a moment, so a stash that is popped at once is never seen. As
for an agent (`losses`), it compares whose changes a file had before a change with whose it had after. A removal stays
listed until its work is back or it is undone, which is checked whenever one of its files changes.

An owner's work in a file counts as removed if none of it is left, or if an agent's command took a part of another's.
It does not if its owner has edited it away, or if the file has only moved or followed HEAD.
"""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from editd.core.authorship.weave import Origin
from editd.core.bounded import Bounded
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.tool_made import is_tool_made
from editd.service.clients.client import Client
from editd.service.guard import losses
from editd.service.history.history import History, head_moved_at
from editd.service.review.authorship import Authorship
from editd.service.tasks.background import CoalescedTask
from editd.service.tasks.threads import in_thread
from editd.system import paths
from editd.system.history import DISK, Query, Recorded, RecordedFile, Ref, queries
from editd.system.history.changes import SAVE
from editd.system.history.records import GIT, is_folder_ref

_HELD_S = 2.0  # A younger change is left for the next look.
_QUIET_S, _MAX_WAIT_S = 2.5, 15.0  # A look ends the burst that is under way, so it waits for that, though not for ever.
_SOON_S = 0.3  # After a change to a file whose work is listed as removed.
_LATE_US = 5 * 10**6  # A change may be recorded that long after it got its id.
_SCRATCH_US = 60 * 10**6  # What one unknown program writes and one removes within that time is no work.
_MAX_REMOVALS, _MAX_EXCUSED, _MAX_LATER = 5, 1000, 10
_EMPTY = Version(b"").hash


class Removal(NamedTuple):
    """A change, and for each file in which it removed work, whose that was."""

    change: Recorded
    owners: Mapping[str, frozenset[str]]

    @property
    def reals(self) -> list[str]:
        """What it takes to bring the work back: those files, and all others that were deleted with them."""
        deleted = (file.real for file in self.change.files if file.after is None and not file.is_undone)
        return sorted({*self.owners, *deleted} - {file.moved_from for file in self.change.files})


class Removals:
    """For one editor. `is_person` tells the names of its user, whose own changes need no notice."""

    def __init__(
        self,
        history: History,
        backups: Backups,
        authorship: Authorship,
        client: Callable[[], Client | None],
        is_person: Callable[[str], bool],
        show: Callable[[list[Removal]], object],
    ) -> None:
        self._history, self._backups, self._authorship = history, backups, authorship
        self._client, self._is_person, self._show = client, is_person, show
        self._began = self._after = history.clock.now()
        self._listed: dict[int, Removal] = {}
        self._touched: set[int] = set()  # The listed changes whose files have changed since the last look.
        self._excused = Bounded[str, int](_MAX_EXCUSED)  # What the person has deleted in the editor, and when.
        self._first_at: float | None = None  # Of the changes since the last look.
        self._timer: asyncio.TimerHandle | None = None
        self._looking = CoalescedTask(self._look)

    def on_change(self, real: str, by_client: bool) -> None:
        if (client := self._client()) and any(paths.is_within(real, root) for root in client.roots):
            self._touched.update(id for id, removal in self._listed.items() if real in removal.owners)
            self._look_in(_SOON_S if self._touched else _QUIET_S)

    def excuse(self, real: str) -> None:
        self._excused[real] = self._history.clock.now()

    def find(self, id: int) -> Removal | None:
        return self._listed.get(id)

    def stop(self) -> None:
        self._looking.stop()
        if self._timer:
            self._timer.cancel()

    def _look_in(self, seconds: float) -> None:
        now = time.monotonic()
        self._first_at = self._first_at or now
        if self._timer:
            self._timer.cancel()
        delay = min(seconds, self._first_at + _MAX_WAIT_S - now)
        self._timer = asyncio.get_running_loop().call_later(delay, self._looking.wake)

    async def _look(self) -> None:
        self._first_at, touched, self._touched = None, self._touched, set()
        if (client := self._client()) is None:
            return
        with contextlib.suppress(Refusal, OSError):  # Without a record, nothing could be brought back.
            await self._backups.settle(client)
            held = self._history.clock.now() - int(_HELD_S * 1e6)
            changes = await self._history.find(Query(client.roots, after=self._after, only_standing=True))
            if any(change.id > held for change in changes) and self._first_at is None:
                self._look_in(_QUIET_S)
            changes = [change for change in changes if change.id <= held and change.id not in self._listed]
            for id in touched:
                changes += await self._history.find(Query(id=id, only_standing=True))
            found = await self._removals(client, changes)
            found += (one for id, one in self._listed.items() if id not in touched)
            if self._touched or (self._first_at is not None and len(found) > len(self._listed)):
                self._touched.update(one.change.id for one in found)  # Its files may have changed during this look.
            self._after = max(self._began, held - _LATE_US)
            listed = {one.change.id: one for one in sorted(found, key=lambda one: one.change.id)[-_MAX_REMOVALS:]}
            if listed != self._listed:
                self._listed = listed
                self._show(list(listed.values()))

    async def _removals(self, client: Client, changes: list[Recorded]) -> list[Removal]:
        excused, others = dict(self._excused.items()), self._backups.roots.others_within(client)
        by_others = [one for one in changes if not self._is_person(one.author.name)]
        suspects = await in_thread(
            lambda: [(one, file) for one in by_others for file in _suspects(client.roots, one, excused, others)]
        )
        befores: dict[str, list[Ref | None]] = {}
        for _, file in suspects:
            befores.setdefault(file.real, []).append(file.before)
        # A file that was as in HEAD, as most of a deleted tree is, needs no more than this.
        had = await self._authorship.uncommitted_in_each(client.root, befores)
        suspects = [(one, file) for one, file in suspects if any(had.get(file.real, ()))]
        later = await self._history.read(_later_versions, suspects)
        versions: dict[str, dict[Ref | None, None]] = {}
        for (_, file), since in zip(suspects, later, strict=True):
            if file.before not in since:
                versions.setdefault(file.real, {}).update(dict.fromkeys([file.before, file.after, *since]))
        if not versions:
            return []
        origins = await self._authorship.uncommitted_in_each(client.root, {r: list(v) for r, v in versions.items()})
        moved_at = await in_thread(lambda: max(head_moved_at(self._history.clock, root) for root in client.roots))
        owners: dict[int, dict[str, frozenset[str]]] = {}
        for (change, file), since in zip(suspects, later, strict=True):
            if file.real in origins and file.before not in since:
                of = dict(zip(versions[file.real], origins[file.real], strict=True))
                is_same_head = moved_at < (file.time or change.id) - _LATE_US
                gone = of[file.before].difference(of[file.after], *(of[ref] for ref in since))
                if lost := _losers(change, file, gone, of[file.after], is_same_head):
                    owners.setdefault(change.id, {})[file.real] = lost
        return [Removal(change, owners[change.id]) for change in changes if change.id in owners]


def _later_versions(db: sqlite3.Connection, suspects: list[tuple[Recorded, RecordedFile]]) -> list[list[Ref | None]]:
    """For each, the latest versions that the file has had since. Work that any of them has is not removed."""
    found = []
    for change, file in suspects:
        later = queries.find(db, Query([file.real], after=change.id, only_files_under=True, limit=_MAX_LATER))
        found.append([one.after for each in later for one in each.files if one.real == file.real and one.is_kept])
    return found


def _suspects(roots: list[str], change: Recorded, excused: dict[str, int], others: list[str]) -> Iterator[RecordedFile]:
    """Blocks. The files in which the change may have removed work. `others` are worktrees within the roots."""
    if change.author.method in (GIT.method, SAVE):
        return
    moved = {file.moved_from for file in change.files}
    spared = [*others, *(top for top, at in excused.items() if abs(change.id - at) < _MAX_WAIT_S * 1e6 + _LATE_US)]
    for file in change.files:
        # An empty file holds no work, and the record cannot tell its move from a deletion.
        had_text = file.before and file.before.hash != _EMPTY and not is_folder_ref(file.before)
        is_plain = had_text and file.is_on_disk and file.is_kept
        is_spared = file.is_undone or file.real in moved or any(paths.is_within(file.real, top) for top in spared)
        root = next((root for root in roots if paths.is_within(file.real, root)), None)
        if is_plain and root and not is_spared and not is_tool_made(root, file.real, False):
            yield file


def _losers(
    change: Recorded, file: RecordedFile, gone: Collection[Origin], after: Collection[Origin], is_same_head: bool
) -> frozenset[str]:
    """The owners of what is `gone` from the file, as far as that counts as removed work."""
    by, is_command = change.author.name, losses.is_command(change)
    is_by_agent = by != DISK.name or bool(change.author.maybe)

    def is_work(origin: Origin) -> bool:
        if origin.by is None:  # It is older than the record, unless it is only what a later HEAD has changed.
            return is_same_head and (file.after is None or (is_command and not after))
        age = change.id - origin.change_id
        return age > (0 if is_by_agent or origin.by != DISK.name else _SCRATCH_US)

    lost = frozenset(origin.by or DISK.name for origin in gone if is_work(origin))
    left = {origin.by or DISK.name for origin in after}
    if file.after is None:
        return lost
    if not is_command:
        return lost - left - {by}
    return lost - (left & {by, DISK.name, *change.author.maybe} if is_by_agent else left)
