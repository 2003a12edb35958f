"""The queue of one workspace's batches. One worker records them in order, and makes missing copies in between."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Mapping
from itertools import chain

from editd.core.bounded import Bounded
from editd.protocol import worktrees
from editd.service.backup import authors, scan
from editd.service.backup.batch import Batch, Listing, Pending
from editd.service.backup.filling import Filling
from editd.service.backup.scan import Departure, Outcome, Scan
from editd.service.history.history import History
from editd.service.tasks.background import CoalescedTask, spawn
from editd.service.tasks.threads import in_scan_thread
from editd.service.watch.workspace import Progress, Workspace, quietly
from editd.system.git import head
from editd.system.history import DISK, Unavailable, manifest
from editd.system.history.manifest import Summary

_LISTING_WAIT_S = 0.2
_MAX_DEPARTURES = 10_000


class Recorder:
    """`pending` is the tracker's table. `inner_roots` gives the workspaces within this one with their own backups."""

    def __init__(
        self,
        workspace: Workspace,
        history: History,
        pending: Mapping[str, Pending],
        inner_roots: Callable[[str], list[str]],
        on_scanned: Callable[[Batch, Outcome], None],
    ) -> None:
        self._workspace, self._root = workspace, workspace.root
        self._history, self._store = history, history.store
        self._pending, self._inner_roots, self._on_scanned = pending, inner_roots, on_scanned
        self.queue: deque[Batch] = deque()  # The first is being scanned.
        self.summary: Summary | None = None  # As of the last scan.
        self.forgotten: set[str] = set()
        self.is_in_step = False  # The manifest has all that came before the pending and queued files.
        self.is_waited_out = False  # A hook has waited in vain for the first backup, so later ones need not.
        self.is_store_full = self.is_stopped = False
        self._worker = CoalescedTask(self._work)
        self._job: Scan | Filling | None = None
        self._filled = asyncio.Event()  # It is clear while some file may still get a copy.
        self._filled.set()
        self._is_first_filling, self._has_uncopied_change = True, False
        self._unlabelled: list[int] = []  # Batches of a burst that ended while git was still at work.
        self._store_failures = history.store.failures
        self._departures = Bounded[int, Departure](_MAX_DEPARTURES)

    @property
    def is_starting(self) -> bool:
        """Whether the first backup's listing, or the comparison after a time unwatched, is under way."""
        return any(batch.is_start for batch in self.queue)

    @property
    def is_recording(self) -> bool:
        return self.is_in_step and self.summary is not None and self.summary.is_complete

    @property
    def is_ready(self) -> bool:
        return self.is_recording and self._filled.is_set()

    @property
    def owes_copies(self) -> bool:
        """Whether a question about the record should wait for copies. Those of unchanged files may take long."""
        return self._has_uncopied_change or not self.is_waited_out

    def add(self, batch: Batch) -> None:
        if batch.is_start:
            self._store_failures = self._store.failures
        if batch.files or batch.has_backup or batch.burst:
            self.queue.append(batch)
            self._worker.wake()

    def stop(self) -> None:
        """What is left unrecorded is found when the workspace is next opened."""
        self.is_stopped = True
        if isinstance(self._job, Scan):
            self._job.is_stopped = True

    async def wait(self, progress: Progress = quietly, *, for_copies: bool = True) -> None:
        """Returns once the batches that are queued by now are recorded."""
        for event in [*(batch.recorded for batch in list(self.queue)[-1:]), *[self._filled] * for_copies]:
            while not event.is_set():
                try:
                    await asyncio.wait_for(event.wait(), 0.1)
                except TimeoutError:
                    progress("backup", self._job.done if self._job else 0)

    def outrun(self) -> None:
        """Someone goes on without waiting for the queued batches. The mark outlives the daemon."""
        self.is_waited_out |= self.is_starting or self._is_first_filling
        if self.queue and self.queue[-1].has_backup:
            for batch in self.queue:
                batch.outrun_at = batch.outrun_at or time.time_ns() // 1000
            self._history.write_later(manifest.mark_outrun, self._root, True)

    def fill(self) -> None:
        """Copies the files that have no copy, if there is room by now."""
        if self.summary and self.summary.skipped:
            self._filled.clear()
            self._worker.wake()

    def needs_new_start(self) -> bool:
        """After a failure of the store, the manifest may be behind, or gone."""
        if self._store_failures != self._store.failures:
            self.is_in_step = False
        return not self.is_in_step and not self.is_starting

    async def _work(self) -> None:
        """Batches come first. Copies that are still missing are made in between."""
        while self.queue or not self._filled.is_set():
            batch = self.queue[0] if self.queue else None
            try:
                await (self._record(batch) if batch else self._copy_missing())
            except (Unavailable, OSError):
                self.is_in_step = False
                if batch and any(pending.is_reported for real, pending in batch.files.items() if real != self._root):
                    self._history.note_unrecorded(self._root, DISK.name, batch.id)
                self._filled.set()
            finally:
                self._job = None
                if batch:
                    self.queue.popleft()
                    batch.recorded.set()

    async def _record(self, batch: Batch) -> None:
        await self._history.catch_up()
        if not batch.has_backup:
            if batch.files:
                await in_scan_thread(scan.record_cached, self._history, batch)
        elif self.is_stopped:
            return
        elif not (self.is_in_step or batch.is_start):
            raise Unavailable  # After a failure, a batch alone would take the files that were missed for new ones.
        elif batch.files:
            await self._scan(batch)
        if batch.burst is not None:
            await self._end_burst(batch.burst, batch.is_start)
        if (batch.outrun_at or batch.is_start) and not any(later.outrun_at for later in list(self.queue)[1:]):
            self._history.write_later(manifest.mark_outrun, self._root, False)

    async def _end_burst(self, ids: list[int], is_start: bool) -> None:
        """HEAD may have moved since the burst ended. The move's files are then in the next, which must see it too."""
        earlier, self._unlabelled = self._unlabelled, ids if head.is_at_work(self._root) else []
        if position := await in_scan_thread(authors.end_burst, self._store, self._root, ids, earlier, is_start):
            self._workspace.drain()
            later = chain(self._pending.values(), *(batch.files.values() for batch in list(self.queue)[1:]))
            if all(pending.is_restless for pending in later):
                await in_scan_thread(self._store.write, manifest.mark_head, self._root, position)

    async def _scan(self, batch: Batch) -> None:
        is_whole, before = self._root in batch.files, self.summary
        if batch.is_start:
            self.is_in_step = False
            self.summary = await in_scan_thread(self._store.read, manifest.summary, self._root)
        # A few files need only the latest ignore rules, and not a large new folder's whole listing.
        listing = spawn(self._workspace.list_all())
        await asyncio.wait([listing], timeout=None if is_whole else _LISTING_WAIT_S)
        if listing.done():
            listing.result()
        self._job = Scan(self._history, self._root, batch, self._listing(batch), self._departures)
        outcome = await in_scan_thread(self._job.run)
        self.summary, self.is_in_step = outcome.summary, True
        self.forgotten = outcome.forgotten | (set() if is_whole else self.forgotten - batch.files.keys())
        self._has_uncopied_change |= outcome.lacks_copies and not batch.is_start
        if is_whole or outcome.lacks_copies or (before and self.summary.bytes < before.bytes):
            self.fill()
        self._on_scanned(batch, outcome)

    def _listing(self, batch: Batch) -> Listing:
        tree = self._workspace.tree
        if self._root in batch.files:
            listed, ignored = set(tree.files_under(self._root)), {real for real, _ in tree.ignored_under(self._root)}
        else:
            listed = set(filter(tree.lists, batch.files))
            ignored = set(filter(None, map(tree.hidden_by, batch.files.keys() - listed)))
        ignored = {real for real in ignored if not worktrees.is_inner(real)}  # Those have backups of their own.
        folders = set(filter(tree.ignores_folder, set(map(os.path.dirname, ignored))))
        return Listing(listed, ignored, folders, self._inner_roots(self._root), time.time_ns() // 1000)

    async def _copy_missing(self) -> None:
        self._job = filling = Filling(self._history, self._root)
        if self.is_stopped or await in_scan_thread(filling.run, lambda: bool(self.queue) or self.is_stopped):
            if not self.is_stopped:
                self.summary = await in_scan_thread(self._store.read, manifest.summary, self._root)
            self.is_store_full, self.is_waited_out, self._is_first_filling = filling.is_store_full, False, False
            self._filled.set()
