"""Gathers one workspace's outside changes into bursts, and records each."""

import asyncio
import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import filterfalse

from editd.core.text.version import State, hash_in
from editd.service.history.burst import Burst
from editd.service.history.history import History
from editd.service.tasks.threads import in_scan_thread, spawn
from editd.service.watch.workspace import Workspace
from editd.system import birth, paths
from editd.system.history import DISK, FileChange, Unavailable, changes, manifest, repository
from editd.system.history.manifest import Summary
from editd.system.history.order import Order, Outcome
from editd.system.history.records import Overtaken
from editd.system.history.scan import Scan

PAUSE_S = 0.5

_MAX_BURST_S = 30  # Or a log that never stops growing would keep every other file from being copied.
_MAX_CACHED_BYTES = 64 << 20
_MAX_SEALED = 8  # While more wait to be recorded, a pause ends no burst.
_RETRY_S = 30  # After a failure, and between comparisons of a workspace that cannot be watched.

Progress = Callable[[str, int], None]


@dataclass(eq=False)
class Command:
    """An agent's shell command. While it runs, a pause ends no burst."""

    root: str
    name: str
    started: int
    overlapping: set[str] = field(default_factory=set)  # Other agents whose commands ran meanwhile.
    bursts: list[Burst] = field(default_factory=list)


def _quietly(stage: str, done: int) -> None:
    pass


class Tracker:
    """Events go into the open burst. A pause or a question seals it, and one task records sealed bursts in order.

    With a backup, a burst's files are compared with their copies. Without one, only cached files can be recorded.
    `inner_roots` gives the workspaces within this one that have backups of their own.
    """

    def __init__(self, workspace: Workspace, history: History, inner_roots: Callable[[str], list[str]]) -> None:
        self.workspace, self.root = workspace, workspace.root
        self._history, self._inner_roots = history, inner_roots
        self.backup_id = manifest.backup_id(self.root)
        self.has_backup = False
        self._has_deferred = False  # The last scan left files to the next.
        self.summary: Summary | None = None  # As of the last scan.
        self.forgotten: set[str] = set()
        self.commands: list[Command] = []
        self.open: Burst | None = None
        self._sealed: deque[Burst] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._scan: Scan | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._clock = workspace.feed.clock()
        self.opened_at = self.seen_until = self._polled_at = birth.now()
        self._recheck: set[str] = set()  # Files for the next scan, though they open no burst.
        self._is_quiet = True  # None has been added since the last poll.
        self._linked: set[str] = set()
        self._is_in_step = False  # The manifest has all that came before the open and the sealed bursts.
        self._store_failures = history.store.failures
        self._compared_at = 0.0
        self._is_stopped = False

    @property
    def is_ready(self) -> bool:
        return self._is_in_step and self.summary is not None and self.summary.is_complete

    @property
    def is_behind(self) -> bool:
        return self.has_backup and (self._has_deferred or not self._is_in_step)

    @property
    def is_starting(self) -> bool:
        """Whether the first backup, or the comparison after a time unwatched, is under way."""
        return bool(self._sealed) and self._sealed[0].seen_until is None

    def start_backup(self) -> None:
        self.seal()
        self.has_backup = True
        self._start_anew()

    def lists(self, real: str) -> bool:
        """Whether a search would list the file, if it existed."""
        tree = self.workspace.tree
        try:
            return tree.lists(real) or tree.admits(real)
        except OSError:
            return False

    def touch(self, real: str | None) -> Burst:
        """Adds a file to the open burst. None stands for any file."""
        now = time.monotonic()
        if self.open and self.open.cached_bytes > _MAX_CACHED_BYTES:
            self.seal()
        burst = self.open = self.open or Burst(self.seen_until, now)
        burst.id, burst.last_event_at = self._history.new_id(), now
        if real is None:
            burst.is_whole = True
        else:
            burst.add(real)
        self._timer = self._timer or asyncio.get_running_loop().call_later(PAUSE_S, self._on_timer)
        return burst

    def recheck(self, real: str) -> None:
        """For a file that was saved, or whose bytes the cache will compare: its stamp in the manifest is outdated."""
        if self.has_backup:
            self._recheck.add(real)
            self._is_quiet = False

    def overtake(self, real: str) -> Overtaken | None:
        """Hands a file over to a change that is about to be made, if a burst that is not yet recorded has it."""
        lists = self.workspace.tree.lists
        if self.is_ready and not lists(real) and os.path.lexists(real):
            self.touch(real)  # Its folder is new, and is still being listed.
        if self.open and real in self.open:
            self.seal()
        burst = next((burst for burst in reversed(self._sealed) if real in burst), None)
        if burst is None or not (self.summary and self.summary.is_complete):
            return None
        burst.overtaken.add(real)
        versions = burst.cached.pop(real, None)
        is_creation = birth.is_since(real, burst.seen_until or self.summary.seen)
        if burst.gone is None:
            burst.gone = list(filterfalse(lists, burst.touched | burst.rechecked))
        first = versions.first if versions and real not in burst.unread else None
        return Overtaken(burst.id, first, is_creation, burst.gone)

    def give_up(self, real: str, before: State | None) -> None:
        """Takes the file's last write out of the open burst, since it has an author. It started from `before`."""
        if not (burst := self.open):
            return
        versions = burst.cached.pop(real, None)
        if versions and hash_in(versions.first) != hash_in(before):
            burst.cached[real] = versions._replace(last=before)
        elif real not in burst.unread:  # Or else the burst also has an earlier write, of which the cache knows nothing.
            burst.touched.discard(real)
            self.recheck(real)

    async def end_burst(self, progress: Progress = _quietly, *, is_thorough: bool = False) -> None:
        """Seals a burst with every change that was complete before the call. `is_thorough` distrusts the events."""
        asked_at = birth.now()
        await self._catch_up(progress)
        if self.has_backup:
            if self._needs_new_start():
                self._start_anew()
            elif is_thorough or not self.workspace.is_watched:
                self.touch(None)
        self.seal()
        self.seen_until = asked_at

    def seal(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self.open is None and not (self._recheck or self._linked):
            return
        burst, self.open = self.open or Burst(self.seen_until, 0, self._history.new_id()), None
        for command in self.commands:
            command.bursts.append(burst)
        if self._changed_unnamed(burst):
            self._history.write_later(changes.open_change, burst.id, DISK, self.root)
        if self.has_backup:
            burst.rechecked, self._recheck = self._recheck | self._linked, set()
            self._queue(burst)
        else:
            self._record_cached(burst)

    async def wait(self, progress: Progress = _quietly) -> None:
        """Returns once the bursts that are sealed by now are recorded."""
        last = self._sealed[-1].recorded if self._sealed else None
        while last and not last.is_set():
            try:
                await asyncio.wait_for(last.wait(), 0.1)
            except TimeoutError:
                progress("backup", self._scan.done if self._scan else 0)

    def poll(self) -> None:
        # An event can be a moment late, so only what came before the last poll counts as seen.
        if self.open is None and self.workspace.is_watched:
            self.seen_until = max(self.seen_until, self._polled_at)
        self._polled_at = birth.now()
        if self._recheck and self._is_quiet and not (self.open or self.commands):
            self.seal()
        self._is_quiet = True
        if self.has_backup and not self._sealed and time.monotonic() - self._compared_at > _RETRY_S:
            if self._needs_new_start():
                self._start_anew()
            elif not self.workspace.is_watched:
                self.touch(None)

    def stop(self) -> None:
        """What is left unrecorded is found when the workspace is next opened."""
        self._is_stopped = True

    def _needs_new_start(self) -> bool:
        """After a failure of the store, the manifest may be behind, or gone."""
        if self._store_failures != self._history.store.failures:
            self._is_in_step = False
        return not self._is_in_step and not self.is_starting

    def _start_anew(self) -> None:
        self._store_failures = self._history.store.failures
        self._queue(Burst(None, time.monotonic(), self._history.new_id(), is_whole=True))

    def _on_timer(self) -> None:
        self._timer = None
        if self._has_paused():
            spawn(self._seal_after_pause())

    async def _seal_after_pause(self) -> None:
        """On a busy machine, the pause may have been the daemon's. Then there are events still to be read."""
        asked_at = birth.now()
        with contextlib.suppress(OSError):  # The scan then fails too, and is repeated later.
            await self._catch_up(_quietly)
        if self._has_paused():
            self.seal()
            self.seen_until = max(self.seen_until, asked_at)

    def _has_paused(self) -> bool:
        """Whether the open burst is over. If it is not, the timer is set again."""
        if not (burst := self.open):
            return False
        now = time.monotonic()
        active_at = now if repository.is_at_work(self.root) else burst.last_event_at
        left = min(active_at + PAUSE_S, burst.opened_at + _MAX_BURST_S) - now
        if self.commands or len(self._sealed) > _MAX_SEALED:
            left = PAUSE_S
        if left > 0:
            self._timer = self._timer or asyncio.get_running_loop().call_later(left, self._on_timer)
        return left <= 0

    async def _catch_up(self, progress: Progress) -> None:
        """Without a backup there is no need to wait for the tree to be listed."""
        if self.has_backup:
            await self.workspace.catch_up(progress)
        else:
            self.workspace.drain()

    def _changed_unnamed(self, burst: Burst) -> bool:
        """Whether a file that existed has changed, and will not be in the record."""
        secrets = self._history.secrets
        unnamed = [real for real in burst.touched if real in secrets or not (self.has_backup or real in burst.cached)]
        changed = self.workspace.feed.since(self._clock) if unnamed else None
        self._clock = self.workspace.feed.clock()
        for real in unnamed:
            if real in secrets and not os.path.lexists(real):
                burst.touched.discard(real)
                secrets.discard(real)
        return any(not changed or (real in changed.notes and changed.notes[real].existed) for real in unnamed)

    def _record_cached(self, burst: Burst) -> None:
        files = [
            FileChange(real, first, last)
            for real, (first, _, last) in sorted(burst.cached.items())
            if first and hash_in(first) != hash_in(last)
        ]
        if files:
            self._history.record_later(self.root, DISK, files, burst.id)
        burst.recorded.set()

    def _queue(self, burst: Burst) -> None:
        self._sealed.append(burst)
        if self._worker is None or self._worker.done():
            self._worker = spawn(self._record_sealed())

    async def _record_sealed(self) -> None:
        while self._sealed:
            burst = self._sealed[0]
            was_in_step, self._is_in_step = self._is_in_step, self._is_in_step and burst.seen_until is not None
            try:
                # After a failure, a burst alone would take the files that were missed for new ones.
                if (was_in_step or burst.seen_until is None) and not self._is_stopped:
                    await self._compare(burst)
                    self._is_in_step = True
            except (Unavailable, OSError):
                self._is_in_step = False
            finally:
                if not self._is_in_step and burst.touched:
                    self._history.note_unrecorded(self.root, DISK.name, burst.id)
                if burst.is_whole:
                    self._compared_at = time.monotonic()
                self._sealed.popleft()
                burst.cached = {}
                burst.recorded.set()

    async def _compare(self, burst: Burst) -> None:
        history, store = self._history, self._history.store
        if self.summary is None:
            self.summary = await in_scan_thread(store.read, manifest.summary, self.root)
        await self.workspace.list_all(_quietly)
        tree, inner = self.workspace.tree, self._inner_roots(self.root)
        touched = list(burst.touched | burst.rechecked)
        listed = list(tree.files_under(self.root) if burst.is_whole else filter(tree.lists, touched))
        cached = {real: versions.first for real, versions in burst.cached.items() if real not in burst.unread}
        glimpsed = {real: versions.first for real, versions in burst.cached.items() if real in burst.unread}
        listed_at, listed_exactly_at = birth.now(), time.time_ns() // 1000

        def is_in_later_burst(real: str) -> bool:
            later = self.open
            return later is not None and real in later.touched and real not in burst.touched

        def scan() -> Outcome:
            if burst.is_whole:
                history.secrets.remember_in({self.root, *map(os.path.dirname, listed)})
            known = store.read(manifest.paths_under, self.root) if burst.is_whole else touched
            unlisted = set(known).difference(listed)
            self._scan = Scan(
                store,
                Order(
                    self.root,
                    burst.id,
                    self._without_private(_outside(listed, inner), set(known)),
                    _outside(unlisted, inner),
                    listed_at,
                    listed_exactly_at,
                    burst.seen_until,
                    burst.is_whole,
                    cached,
                    glimpsed,
                    history.is_being_recorded,
                    is_in_later_burst,
                    lambda: self._is_stopped,
                ),
            )
            return self._scan.run()

        try:
            self._note(burst, await in_scan_thread(scan))
        finally:
            self._scan = None

    def _without_private(self, reals: list[str], known: set[str]) -> list[str]:
        """Runs in the scan's thread. A file that has become a secret leaves the manifest."""
        history, public = self._history, []
        for real in reals:
            if not (history.is_own(real) or history.secrets.recognise(real)):
                public.append(real)
            elif real in known:
                history.store.write(manifest.remove, real)
        return public

    def _note(self, burst: Burst, outcome: Outcome) -> None:
        self.summary = outcome.summary
        self.forgotten = outcome.forgotten | (
            set() if burst.is_whole else self.forgotten - burst.touched - burst.rechecked
        )
        # A file that has gained a hard link may have it in this workspace, under a name that had no event.
        has_new_links = bool(outcome.linked.keys() - self._linked) and not burst.is_whole
        self._linked, self._has_deferred = set(outcome.linked), has_new_links or bool(outcome.deferred)
        if not self._is_stopped:
            for real in [*outcome.deferred, *[None] * has_new_links]:
                if real and (outcome.is_first or real in burst.overtaken):
                    self.recheck(real)  # A new burst would be overtaken by the next edit, and so on: a scan for each.
                else:
                    self.touch(real)


def _outside(reals: Iterable[str], folders: list[str]) -> list[str]:
    return sorted(real for real in reals if not (folders and any(paths.is_within(real, top) for top in folders)))
