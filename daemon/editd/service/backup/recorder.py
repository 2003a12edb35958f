"""Records one workspace's sealed bursts, by comparing their files with the backup."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Iterable

from editd.service.backup.burst import Burst
from editd.service.history.history import History
from editd.service.tasks.threads import in_scan_thread, spawn
from editd.service.watch.workspace import Workspace
from editd.system import paths
from editd.system.backup.order import Order, Outcome
from editd.system.backup.scan import Scan
from editd.system.history import DISK, Unavailable, manifest
from editd.system.history.manifest import Summary
from editd.system.linux import birth

Progress = Callable[[str, int], None]


def quietly(stage: str, done: int) -> None:
    pass


class Recorder:
    """One task scans the bursts in order. The first backup, and a new start after a failure, are bursts of all files.

    `open_burst` gives the burst that is still gathering events. `after_scan` is told what each scan has found.
    """

    def __init__(
        self,
        workspace: Workspace,
        history: History,
        inner_roots: Callable[[str], list[str]],
        open_burst: Callable[[], Burst | None],
        after_scan: Callable[[Burst, Outcome], None],
    ) -> None:
        self._workspace, self._root, self._history = workspace, workspace.root, history
        self._inner_roots, self._open_burst, self._after_scan = inner_roots, open_burst, after_scan
        self.sealed: deque[Burst] = deque()  # The first is being scanned.
        self.summary: Summary | None = None  # As of the last scan.
        self.forgotten: set[str] = set()
        self.is_in_step = False  # The manifest has all that came before the open and the sealed bursts.
        self.compared_at = 0.0  # When all files were last compared.
        self._worker: asyncio.Task[None] | None = None
        self._scan: Scan | None = None
        self._store_failures = history.store.failures
        self._is_stopped = False

    @property
    def is_ready(self) -> bool:
        return self.is_in_step and self.summary is not None and self.summary.is_complete

    @property
    def is_starting(self) -> bool:
        """Whether the first backup, or the comparison after a time unwatched, is under way."""
        return bool(self.sealed) and self.sealed[0].seen_until is None

    def needs_new_start(self) -> bool:
        """After a failure of the store, the manifest may be behind, or gone."""
        if self._store_failures != self._history.store.failures:
            self.is_in_step = False
        return not self.is_in_step and not self.is_starting

    def start_anew(self) -> None:
        self._store_failures = self._history.store.failures
        self.add(Burst(None, time.monotonic(), self._history.new_id(), is_whole=True))

    def add(self, burst: Burst) -> None:
        self.sealed.append(burst)
        if self._worker is None or self._worker.done():
            self._worker = spawn(self._record_sealed())

    async def wait(self, progress: Progress = quietly) -> None:
        """Returns once the bursts that are sealed by now are recorded."""
        last = self.sealed[-1].recorded if self.sealed else None
        while last and not last.is_set():
            try:
                await asyncio.wait_for(last.wait(), 0.1)
            except TimeoutError:
                progress("backup", self._scan.done if self._scan else 0)

    def stop(self) -> None:
        """What is left unrecorded is found when the workspace is next opened."""
        self._is_stopped = True

    async def _record_sealed(self) -> None:
        while self.sealed:
            burst = self.sealed[0]
            was_in_step, self.is_in_step = self.is_in_step, self.is_in_step and burst.seen_until is not None
            try:
                # After a failure, a burst alone would take the files that were missed for new ones.
                if (was_in_step or burst.seen_until is None) and not self._is_stopped:
                    await self._compare(burst)
                    self.is_in_step = True
            except (Unavailable, OSError):
                self.is_in_step = False
            finally:
                if not self.is_in_step and burst.touched:
                    self._history.note_unrecorded(self._root, DISK.name, burst.id)
                if burst.is_whole:
                    self.compared_at = time.monotonic()
                self.sealed.popleft()
                burst.cached = {}
                burst.recorded.set()

    async def _compare(self, burst: Burst) -> None:
        if self.summary is None:
            self.summary = await in_scan_thread(self._history.store.read, manifest.summary, self._root)
        await self._workspace.list_all(quietly)
        try:
            outcome = await in_scan_thread(self._run_scan, self._order_for(burst), self._inner_roots(self._root))
        finally:
            self._scan = None
        self.summary = outcome.summary
        not_scanned = set() if burst.is_whole else self.forgotten - burst.touched - burst.rechecked
        self.forgotten = outcome.forgotten | not_scanned
        if not self._is_stopped:
            self._after_scan(burst, outcome)

    def _order_for(self, burst: Burst) -> Order:
        """All that has to be read on the loop. `_run_scan` narrows the files down."""

        def is_in_later_burst(real: str) -> bool:
            later = self._open_burst()
            return later is not None and real in later.touched and real not in burst.touched

        tree, touched, seen = self._workspace.tree, list(burst.touched | burst.rechecked), burst.cached.items()
        return Order(
            self._root,
            burst.id,
            listed=list(tree.files_under(self._root) if burst.is_whole else filter(tree.lists, touched)),
            unlisted=touched,
            listed_at=birth.now(),
            listed_exactly_at=time.time_ns() // 1000,
            seen_until=burst.seen_until,
            is_whole=burst.is_whole,
            cached={real: versions.first for real, versions in seen if real not in burst.unread},
            glimpsed={real: versions.first for real, versions in seen if real in burst.unread},
            is_being_recorded=self._history.is_being_recorded,
            is_in_later_burst=is_in_later_burst,
            is_stopped=lambda: self._is_stopped,
        )

    def _run_scan(self, order: Order, inner_roots: list[str]) -> Outcome:
        """Blocks. Secrets, and the files of inner workspaces, are left out."""
        store = self._history.store
        if order.is_whole:
            self._history.secrets.remember_in({self._root, *map(os.path.dirname, order.listed)})
        known = set(store.read(manifest.paths_under, self._root) if order.is_whole else order.unlisted)
        listed = self._without_private(_outside(order.listed, inner_roots), known)
        unlisted = _outside(known.difference(order.listed), inner_roots)
        self._scan = Scan(store, order._replace(listed=listed, unlisted=unlisted))
        return self._scan.run()

    def _without_private(self, reals: list[str], known: set[str]) -> list[str]:
        """A file that has become a secret leaves the manifest."""
        history, public = self._history, []
        for real in reals:
            if not (history.is_own(real) or history.secrets.recognise(real)):
                public.append(real)
            elif real in known:
                history.store.write(manifest.remove, real)
        return public


def _outside(reals: Iterable[str], folders: list[str]) -> list[str]:
    return sorted(real for real in reals if not (folders and any(paths.is_within(real, top) for top in folders)))
