"""One workspace's pending files and bursts, from which it makes batches. The package's first lines have the rules."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from editd.core.text.version import State, size_of
from editd.service.backup import authors
from editd.service.backup.authors import Command
from editd.service.backup.batch import Batch, Pending
from editd.service.backup.recorder import Recorder
from editd.service.backup.scan import Outcome
from editd.service.history.history import History
from editd.service.watch.workspace import Progress, Workspace, quietly
from editd.system import disk, paths, subtree
from editd.system.git import head
from editd.system.history import DISK, changes, manifest
from editd.system.history.records import Missed
from editd.system.linux import birth
from editd.system.linux.watcher import WatchKind

_LOOK_EVERY_S = 0.2
_MAX_WAIT_US = 30 * 10**6  # A file that never rests is recorded this often, and no burst is longer.
_RETRY_S = 30  # After a failure, and between comparisons of a workspace that cannot be watched.
_MAX_PENDING, _MAX_CACHED_BYTES = 200_000, 64 << 20
_MAX_BEING_WRITTEN = 10_000
_MAX_QUEUED = 8  # While more batches wait, files that have rested stay pending.


class Tracker:
    """Without a backup it works the same way, but can record only the files that the cache has seen."""

    def __init__(self, workspace: Workspace, history: History, inner_roots: Callable[[str], list[str]]) -> None:
        self.workspace, self.root, self._history = workspace, workspace.root, history
        self._pending: dict[str, Pending] = {}
        self.recorder = Recorder(workspace, history, self._pending, inner_roots, self._follow_up)
        self.backup_id, self.opened_at = manifest.backup_id(self.root), history.clock.now()
        self.has_backup = False
        self.commands: tuple[Command, ...] = ()  # Those that are running here.
        self._being_written: set[str] = set()  # Files that have not been closed since they were last written.
        self._cached_bytes = 0
        # A file that is older than this, and is not yet pending, has not just been created.
        self._seen_until = self._polled_at = birth.now()
        self._burst: list[int] | None = None  # The batches of the open burst.
        self._burst_began = self._active_at = 0
        self._timer: asyncio.TimerHandle | None = None
        self._feed_clock = workspace.feed.clock()
        self._linked: dict[str, list[str]] = {}  # Files with hard links, each with all its names in the workspace.
        self._has_left_files = False
        self._compared_at = 0.0

    @property
    def is_behind(self) -> bool:
        """Once the queue is done: whether a scan has failed, or has left a file to the next one."""
        return self.has_backup and (self._has_left_files or not self.recorder.is_in_step)

    @property
    def has_news(self) -> bool:
        return any(pending.is_reported for pending in self._pending.values())

    def start_backup(self) -> None:
        self._end_burst()
        self.has_backup = True
        self._start_anew()

    def has_moved_away(self) -> bool:
        """Whether the root has been renamed, and no other folder has taken its name."""
        self.workspace.drain()
        self.workspace.check_root()
        return self.workspace.has_moved_away

    def lists(self, real: str) -> bool:
        """Whether a search would list the file, if it existed."""
        tree = self.workspace.tree
        try:
            return tree.lists(real) or tree.admits(real)
        except OSError:
            return False

    def other_names(self, real: str) -> list[str]:
        """The file's hard links in this workspace, as of the last scan."""
        return [name for name in self._linked.get(real, ()) if name != real]

    def pending(self, real: str) -> Pending | None:
        return self._pending.get(real)

    def look_at(self, real: str) -> Pending:
        """Makes a file pending that need not have changed. That opens no burst."""
        id = self._history.clock.new_id()
        if (pending := self._pending.get(real)) is None:
            pending = self._pending[real] = Pending(self._seen_until, id, id)
            self._timer = self._timer or asyncio.get_running_loop().call_later(_LOOK_EVERY_S, self._on_timer)
        elif not pending.is_reported:
            pending.last_id = id
        return pending

    def touch(self, real: str) -> Pending:
        """A file has changed. The root stands for any file."""
        if len(self._pending) >= _MAX_PENDING and real not in self._pending:
            real = self.root
        pending = self.look_at(real)
        if pending.is_reported:
            pending.last_id = self._history.clock.new_id()
        else:
            pending.first_id, pending.is_reported = pending.last_id, True
        if not pending.is_restless:
            self._active_at = pending.last_id
            if self._burst is None:
                self._burst, self._burst_began = [], pending.last_id
        return pending

    def note_versions(self, real: str, before: State | None, after: State | None) -> Pending:
        """The cache has seen a file change."""
        if self._cached_bytes > _MAX_CACHED_BYTES:
            self._queue_files(list(self._pending))
        pending = self.touch(real)
        if self._pending.get(real) is not pending:
            return Pending(0, 0, 0, before_last_write=before)
        self._cached_bytes += 0 if pending.is_cached else size_of(before, after)
        pending.note_versions(before, after)
        return pending

    def note_move(self, source: str, real: str, is_folder: bool) -> None:
        """A new file that is renamed before it is on record was still created."""
        moved = [one for one in self._pending if paths.is_within(one, source)] if is_folder else [source]
        for old in moved[:_MAX_BEING_WRITTEN]:
            if (earlier := self._pending.get(old)) and earlier.is_reported:
                pending = self.look_at(subtree.moved(old, source, real))
                pending.created_since = min(pending.created_since, earlier.created_since)

    def note_open(self, real: str, kind: WatchKind) -> None:
        if kind in (WatchKind.CREATED, WatchKind.WRITTEN) and len(self._being_written) < _MAX_BEING_WRITTEN:
            self._being_written.add(real)
        elif kind in (WatchKind.CLOSED, WatchKind.REMOVED):
            self._being_written.discard(real)

    def hand_over(self, real: str) -> Missed | None:
        """For a change that is about to be recorded: what the file may have gone through that is not on record yet."""
        if (
            self.recorder.is_recording
            and not self.workspace.tree.lists(real)
            and self.lists(real)
            and os.path.isfile(real)
        ):
            self.touch(real)  # Its folder is new, and is still being listed.
        if any(pending and pending.is_reported for pending in map(self._pending.get, (real, self.root))):
            self._end_burst()
        summary = self.recorder.summary
        if self.has_backup and not (summary and summary.is_complete):
            return None
        for batch in reversed(self.recorder.queue):
            own = batch.files.get(real)
            if pending := own if own and own.is_reported else batch.files.get(self.root):
                since = summary.seen if batch.is_start and summary else pending.created_since
                return Missed(
                    batch.id, pending.last_id, pending.earlier_text, birth.is_since(real, since), batch.author_of
                )
        if pending := self._pending.get(real):
            return Missed(0, 0, None, birth.is_since(real, pending.created_since), lambda file: DISK)
        return None

    async def catch_up(self, progress: Progress = quietly, *, may_wait: bool = True) -> None:
        """Returns once every change that was complete before the call is at least pending.

        Unless it `may_wait`, it leaves out what only the first listing of the tree would show.
        """
        asked_at = birth.now()
        if self.has_backup and (may_wait or not self.recorder.is_starting):
            await self.workspace.catch_up(progress)
        else:
            self.workspace.drain()
        if self.workspace.is_watched:
            self._see_until(asked_at)

    async def flush(self, progress: Progress = quietly, *, may_wait: bool = True, is_thorough: bool = False) -> None:
        """Catches up, queues every pending file and ends the burst. `is_thorough` distrusts the events."""
        asked_at = birth.now()
        if self.has_backup and self.recorder.needs_new_start():
            self._end_burst()
            self._start_anew()
        elif self.has_backup and (is_thorough or not self.workspace.is_watched):
            self.touch(self.root)
        await self.catch_up(progress, may_wait=may_wait)
        self.flush_known()
        self._see_until(asked_at)

    def flush_known(self) -> None:
        """As `flush`, for the events that have been read."""
        for real in self._linked:
            self.look_at(real)
        self._has_left_files = False
        self._end_burst()

    def note_checkpoint(self, id: int) -> None:
        """No file from before it counts as created from now on, whatever its name is due for, nor after a restart."""
        self._see_until(after := self._history.clock.time_of_day(id) + 1)
        later = (batch.files for batch in self.recorder.queue if batch.id > id)
        for pending in (pending for files in (self._pending, *later) for pending in files.values()):
            pending.created_since = max(pending.created_since, after)
        if self.recorder.is_recording:
            self._history.write_later(manifest.mark_seen, self.root, after)

    def poll(self) -> None:
        # An event can be a moment late, so only what came before the last poll counts as seen.
        if self.workspace.is_watched and not self.workspace.is_listing:
            self._see_until(self._polled_at)
        self._polled_at = birth.now()
        if self.has_backup and not self.recorder.queue and time.monotonic() - self._compared_at > _RETRY_S:
            self._compared_at = time.monotonic()
            if self.recorder.needs_new_start():
                self._start_anew()
            elif not self.workspace.is_watched:
                self.touch(self.root)
            elif self.recorder.is_store_full:
                self.recorder.fill()

    def _see_until(self, moment: int) -> None:
        """It goes back only with the clock."""
        if not moment < self._seen_until <= time.time_ns() // 1000:
            self._seen_until = moment

    def _start_anew(self) -> None:
        id = self._history.clock.new_id()
        self.recorder.add(Batch(id, {self.root: Pending(self._seen_until, id, id, True)}, is_start=True, burst=[id]))

    def _on_timer(self) -> None:
        """Queues the files that have rested, and ends the burst at a pause."""
        # Events are read last. On a busy machine the pause may have been the daemon's, and git may end at any moment.
        now, is_git = self._history.clock.now(), self._burst is not None and head.is_at_work(self.root)
        self.workspace.drain()
        self._timer = None
        # A root that is gone may only have been renamed. That it was removed is recorded when someone asks.
        if len(self.recorder.queue) <= _MAX_QUEUED and os.path.isdir(self.root):
            has_paused = now - self._active_at >= authors.PAUSE_US and not (is_git or self.workspace.is_listing)
            is_over = self._burst is not None and (has_paused or now - self._burst_began > _MAX_WAIT_US)
            due = [real for real, pending in self._pending.items() if self._is_due(real, pending, now, is_git)]
            self._queue_files(list(self._pending) if self.root in due else due, ends_burst=is_over)
        if (self._pending or self._burst is not None) and not self.recorder.is_stopped:
            left = (self._active_at + authors.PAUSE_US - now) / 1e6
            delay = left + 0.001 if 0 < left < _LOOK_EVERY_S else _LOOK_EVERY_S
            self._timer = self._timer or asyncio.get_running_loop().call_later(delay, self._on_timer)

    def _is_due(self, real: str, pending: Pending, now: int, is_git_at_work: bool) -> bool:
        """A file that a program has emptied or git has removed, and that is yet to be filled, has no text to copy."""
        if not pending.is_reported and self._history.is_being_saved(real):
            return False
        if now - pending.first_id > _MAX_WAIT_US:
            return True
        if now - pending.last_id < authors.PAUSE_US or (is_git_at_work and not self.workspace.tree.lists(real)):
            return False
        return not (real in self._being_written and _is_empty(real))

    def _end_burst(self) -> None:
        self._queue_files(list(self._pending), ends_burst=True)

    def _queue_files(self, reals: Iterable[str], *, ends_burst: bool = False) -> None:
        """Those that need not have changed get a batch of their own, so as to delay no change's place in the log."""
        files = {real: self._pending.pop(real) for real in reals}
        self._being_written.difference_update(files if self._pending else list(self._being_written))
        self._cached_bytes *= bool(self._pending)
        for real, pending in files.items():
            pending.was_listed = self.workspace.tree.lists(real)
        reported = {real: pending for real, pending in files.items() if pending.is_reported}
        others = {real: pending for real, pending in files.items() if not pending.is_reported and self.has_backup}
        author_of = partial(authors.of_outside_change, self.commands)
        parts = filter(None, (reported, others))
        batches = [Batch(max(one.place for one in part.values()), part, author_of, self.has_backup) for part in parts]
        if reported and not self.has_backup and self._changed_unnamed(reported):
            self._history.write_later(changes.open_change, batches[0].id + 1, DISK, self.root)
        ids = [batch.id for batch in batches]
        if self._burst is not None:
            self._burst += ids
        if ends_burst or (reported and self._burst is None):
            batches = batches or [Batch(0, {}, has_backup=self.has_backup)]
            batches[-1].burst, self._burst = self._burst or ids, None
        for batch in batches:
            self.recorder.add(batch)

    def _changed_unnamed(self, files: Mapping[str, Pending]) -> bool:
        """With no backup: whether a file that existed has changed, and will not be in the record."""
        feed = self.workspace.feed
        unnamed = [real for real, pending in files.items() if not pending.is_cached]
        changed = feed.since(self._feed_clock) if unnamed else None
        if not self.has_news:
            self._feed_clock = feed.clock()
        return any(not changed or (real in changed.notes and changed.notes[real].existed) for real in unnamed)

    def _follow_up(self, batch: Batch, outcome: Outcome) -> None:
        for real in outcome.again:
            pending, earlier = self.look_at(real), batch.files.get(real) or batch.files.get(self.root)
            pending.created_since = min(pending.created_since, (earlier or pending).created_since)
        is_whole = self.root in batch.files
        # A file that has gained a hard link may have it in this workspace, under a name that had no event.
        if has_new_links := bool(outcome.linked.keys() - self._linked.keys()) and not is_whole:
            self.touch(self.root)
        elif is_whole:
            self._linked, self._compared_at = _by_name(outcome.linked), time.monotonic()
        for real in batch.files.keys() & self._linked.keys() - outcome.linked.keys():
            self._linked.pop(real).remove(real)
        self._has_left_files |= has_new_links or bool(outcome.again)


def _is_empty(real: str) -> bool:
    with contextlib.suppress(OSError):
        return (stamp := disk.look(real)) is not None and stamp.size == 0
    return False


def _by_name(inodes: Mapping[str, tuple[int, int]]) -> dict[str, list[str]]:
    """Each file with all the names that its inode has among them."""
    names: dict[tuple[int, int], list[str]] = {}
    for real, inode in inodes.items():
        names.setdefault(inode, []).append(real)
    return {real: names[inode] for real, inode in inodes.items()}
