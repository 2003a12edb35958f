"""Gathers one workspace's outside changes into bursts."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse

from editd.core.text.version import State, hash_in
from editd.service.backup.burst import Burst
from editd.service.backup.recorder import Progress, Recorder, quietly
from editd.service.history.history import History
from editd.service.tasks.threads import spawn
from editd.service.watch.workspace import Workspace
from editd.system.backup.order import Outcome
from editd.system.git import head
from editd.system.history import DISK, FileChange, changes, manifest
from editd.system.history.records import Overtaken
from editd.system.linux import birth

PAUSE_S = 0.5

_MAX_BURST_S = 30  # Or a log that never stops growing would keep every other file from being copied.
_MAX_CACHED_BYTES = 64 << 20
_MAX_SEALED = 8  # While more wait to be recorded, a pause ends no burst.
_RETRY_S = 30  # After a failure, and between comparisons of a workspace that cannot be watched.


@dataclass(eq=False)
class Command:
    """An agent's shell command. While it runs, a pause ends no burst."""

    root: str
    name: str
    started: int
    uncopied: list[Burst]  # Earlier bursts that the backup had not finished with when it started.
    overlapping: set[str] = field(default_factory=set)  # Other agents whose commands ran meanwhile.
    bursts: list[Burst] = field(default_factory=list)

    def may_have_outrun_backup(self, burst: Burst) -> bool:
        """Whether a burst of this command changed a file that was not cached, and was still waiting for its copy."""
        shared = (real for earlier in self.uncopied for real in earlier.touched & burst.touched)
        return any(real in burst.unread for real in shared)


class Tracker:
    """Events go into the open burst. A pause or a question seals it, and the `recorder` takes it from there.

    With a backup, a burst's files are compared with their copies. Without one, only cached files can be recorded.
    `inner_roots` gives the workspaces within this one that have backups of their own.
    """

    def __init__(self, workspace: Workspace, history: History, inner_roots: Callable[[str], list[str]]) -> None:
        self.workspace, self.root = workspace, workspace.root
        self._history = history
        self.recorder = Recorder(workspace, history, inner_roots, lambda: self.open, self._after_scan)
        self.backup_id = manifest.backup_id(self.root)
        self.has_backup = False
        self._has_deferred = False  # The last scan left files to the next.
        self.commands: list[Command] = []
        self.open: Burst | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._clock = workspace.feed.clock()
        self.opened_at = self.seen_until = self._polled_at = birth.now()
        self._recheck: set[str] = set()  # Files for the next scan, though they open no burst.
        self._is_quiet = True  # None has been added since the last poll.
        self._linked: dict[str, list[str]] = {}  # Files with hard links, each with all its names in the workspace.

    @property
    def is_behind(self) -> bool:
        return self.has_backup and (self._has_deferred or not self.recorder.is_in_step)

    def start_backup(self) -> None:
        self.seal()
        self.has_backup = True
        self.recorder.start_anew()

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
        if self.recorder.is_ready and not lists(real) and os.path.lexists(real):
            self.touch(real)  # Its folder is new, and is still being listed.
        if self.open and real in self.open:
            self.seal()
        burst = next((burst for burst in reversed(self.recorder.sealed) if real in burst), None)
        summary = self.recorder.summary
        if burst is None or not (summary and summary.is_complete):
            return None
        burst.overtaken.add(real)
        versions = burst.cached.pop(real, None)
        is_creation = birth.is_since(real, burst.seen_until or summary.seen)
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

    async def end_burst(self, progress: Progress = quietly, *, is_thorough: bool = False) -> None:
        """Seals a burst with every change that was complete before the call. `is_thorough` distrusts the events."""
        asked_at = birth.now()
        await self._catch_up(progress)
        if self.has_backup:
            if self.recorder.needs_new_start():
                self.recorder.start_anew()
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
        if self._changed_unnamed(burst) or any(command.may_have_outrun_backup(burst) for command in self.commands):
            self._history.write_later(changes.open_change, burst.id, DISK, self.root)
        if self.has_backup:
            burst.rechecked, self._recheck = self._recheck | self._linked.keys(), set()
            self.recorder.add(burst)
        else:
            self._record_cached(burst)

    def poll(self) -> None:
        # An event can be a moment late, so only what came before the last poll counts as seen.
        if self.open is None and self.workspace.is_watched:
            self.seen_until = max(self.seen_until, self._polled_at)
        self._polled_at = birth.now()
        if self._recheck and self._is_quiet and not (self.open or self.commands):
            self.seal()
        self._is_quiet = True
        if self.has_backup and not self.recorder.sealed and time.monotonic() - self.recorder.compared_at > _RETRY_S:
            if self.recorder.needs_new_start():
                self.recorder.start_anew()
            elif not self.workspace.is_watched:
                self.touch(None)

    def _on_timer(self) -> None:
        self._timer = None
        if self._has_paused():
            spawn(self._seal_after_pause())

    async def _seal_after_pause(self) -> None:
        """On a busy machine, the pause may have been the daemon's. Then there are events still to be read."""
        asked_at = birth.now()
        with contextlib.suppress(OSError):  # The scan then fails too, and is repeated later.
            await self._catch_up(quietly)
        if self._has_paused():
            self.seal()
            self.seen_until = max(self.seen_until, asked_at)

    def _has_paused(self) -> bool:
        """Whether the open burst is over. If it is not, the timer is set again."""
        if not (burst := self.open):
            return False
        now = time.monotonic()
        active_at = now if head.is_at_work(self.root) else burst.last_event_at
        left = min(active_at + PAUSE_S, burst.opened_at + _MAX_BURST_S) - now
        if self.commands or len(self.recorder.sealed) > _MAX_SEALED:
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

    def _after_scan(self, burst: Burst, outcome: Outcome) -> None:
        """Hands what the scan has left undone to the next one."""
        # A file that has gained a hard link may have it in this workspace, under a name that had no event.
        has_new_links = bool(outcome.linked.keys() - self._linked.keys()) and not burst.is_whole
        self._linked, self._has_deferred = _by_name(outcome.linked), has_new_links or bool(outcome.deferred)
        for real in outcome.deferred:
            if outcome.is_first or real in burst.overtaken:
                self.recheck(real)  # A new burst would be overtaken by the next edit, and so on: a scan for each.
            else:
                self.touch(real)
        if has_new_links:
            self.touch(None)


def _by_name(inodes: Mapping[str, tuple[int, int]]) -> dict[str, list[str]]:
    """Each file with all the names that its inode has among them."""
    names: dict[tuple[int, int], list[str]] = {}
    for real, inode in inodes.items():
        names.setdefault(inode, []).append(real)
    return {real: names[inode] for real, inode in inodes.items()}
