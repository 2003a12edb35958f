"""One watched folder: turns its events into an up-to-date tree, a change feed, and reloads of held files."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Container, Sequence
from functools import partial
from itertools import chain
from typing import TypeAlias

from editd.service.files.events import DISK, ChangeEvent, ChangeStream, Source
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import in_thread
from editd.service.watch.feed import Feed, FeedEntry
from editd.service.watch.refresher import Refresher
from editd.service.watch.signatures import Signatures
from editd.system import paths
from editd.system.git.listing import IGNORE_FILE, Repository
from editd.system.ignores import Ignores
from editd.system.linux import watcher
from editd.system.linux.watcher import Watcher, WatchEvent, WatchKind
from editd.system.tree import Cause, Tree

log = logging.getLogger(__name__)

_SLICE_S = 0.0002  # A scan runs on the event loop, in slices this long, so that the tree needs no lock.
_MAX_PAUSE_S = 0.01
_MAX_READS = 1000  # Enough to empty a full kernel queue, and an end if events never stop.

RawListener: TypeAlias = Callable[["Workspace", WatchEvent], None]
Progress: TypeAlias = Callable[[str, int], None]  # It gets a stage, and how much of that is done.


def quietly(stage: str, done: int) -> None:
    pass


class Workspace:
    """One watched root. It reads the watcher's events on the event loop, and scans each folder that appears.

    An event updates the tree, and each file that enters or leaves the tree goes into the feed. A file that is not
    cached is published as changed at once. A held file goes to the refresher, which compares its bytes. If a rule
    changes which files are listed, their folder is published as LOST. When events are lost, the workspace starts anew.
    """

    def __init__(
        self,
        root: str,
        ignore: Sequence[str],
        cache: Container[str],
        refresher: Refresher,
        events: ChangeStream,
        raw_listeners: Sequence[RawListener],
    ) -> None:
        self._ignore, self._cache, self._refresher, self._events = ignore, cache, refresher, events
        self.root = root
        self.feed = Feed()
        self.being_filled: set[str] = set()  # Folders that a large save may make. They are watched once it is over.
        self._raw_listeners = raw_listeners
        self._outdated: set[str] = set()  # Folders whose repository git must be asked about again.
        self._relisted: str | None = None  # A folder above all files that rules have let in or out during this scan.
        self._published: str | None = None  # The file whose change event is being followed, and needs no second one.
        self._scans_all = False
        self._scanner: asyncio.Task[None] | None = None
        self._resume_timer: asyncio.TimerHandle | None = None
        self._failure: OSError | None = None  # Why the tree cannot be trusted until it is scanned again.
        self._start()

    @property
    def is_watched(self) -> bool:
        """Whether every change beneath the root makes an event."""
        return self.tree.is_watched and self._identity is not None and self._failure is None

    @property
    def is_listing(self) -> bool:
        """Whether some folder is still to be listed, so that not all of its files have been reported."""
        return self._scanner is not None

    def covers(self, real: str) -> bool:
        watching = self.tree.watcher
        return watching is not None and not self._is_remote and watching.covers(real.rpartition("/")[0] or "/")

    def stop(self) -> None:
        self.signatures.stop()
        if self._scanner:
            self._scanner.cancel()
            self._scanner = None
        if watching := self.tree.watcher:
            asyncio.get_running_loop().remove_reader(watching.descriptor)
            self.tree.watcher = None
            spawn(in_thread(watching.close))  # The kernel takes milliseconds over it.

    def pause_events(self) -> None:
        """Leaves events unread until `resume_events`, but only briefly. `drain` still gets them."""
        if self.tree.watcher and not self._resume_timer:
            self.tree.watcher.mute(True)
            self._resume_timer = asyncio.get_running_loop().call_later(_MAX_PAUSE_S, self.resume_events)

    def resume_events(self) -> None:
        if self._resume_timer:
            self._resume_timer.cancel()
            self._resume_timer = None
            if self.tree.watcher:
                self.tree.watcher.mute(False)

    def end_filling(self, folders: set[str]) -> None:
        self.being_filled -= folders
        for real in folders:
            self._on_folder(WatchEvent(WatchKind.CREATED, real, True))
        self._start_scanner()

    def check_root(self) -> None:
        """A root that was moved with a folder above it, or that has come back, makes no event."""
        if self._failure or _identity(self.root) != self._identity:
            self._restart()

    def check_rules(self) -> None:
        """git's index, its config and the ignore files outside the root are not watched. A few stats tell of them."""
        self._outdated.update(folder for folder, known in self.tree.ignores.repositories.items() if known.is_outdated)
        self._start_scanner()

    def drain(self) -> None:
        for _ in range(_MAX_READS):
            if not self.read_events():
                return

    async def list_all(self, progress: Progress = quietly) -> None:
        """Returns once the tree shows every change that was complete before the call."""
        self.check_root()
        self.drain()
        await self._await_scanner(progress)  # What git told a scan that is under way may be outdated already.
        if not self.is_watched:
            self._scans_all = True
            self.tree.rescan(self.root)
        self.check_rules()
        await self._await_scanner(progress)
        if self._failure:
            raise self._failure

    async def list_some(self) -> None:
        """As `list_all`, for a use that can do with a part of a large tree."""
        self.drain()
        if self._scanner:
            await asyncio.wait([self._scanner], timeout=0.1)

    async def catch_up(self, progress: Progress = quietly) -> None:
        """Returns once the feed, too, has every such change."""
        await self.list_all(progress)
        await self._refresher.catch_up([self.root])

    def record(self, real: str, by: str, *, is_update: bool) -> None:
        """Notes a change that the watcher may be yet to report. An update leaves a file where there was one."""
        self.signatures.forget(real)
        try:
            self._published = real
            if not (is_update and self.tree.lists(real)):
                self.tree.update(real)
            self.feed.record_writer(real, by, self.tree.lists(real))
            self._start_scanner()
        except OSError as error:  # The change is made, and must be acknowledged all the same.
            self._failure = error
        finally:
            self._published = None

    def _start(self) -> None:
        self._identity, self._failure, self.has_moved_away = _identity(self.root), None, False
        self._is_remote, watching = True, None
        try:
            self._is_remote, watching = watcher.is_remote(self.root), Watcher(hides=paths.is_temporary)
            asyncio.get_running_loop().add_reader(watching.descriptor, self.read_events)
        except OSError as error:
            log.warning("%s cannot be watched (%s), so it is polled. Run editd doctor.", self.root, error.strerror)
        self.tree = Tree(self.root, Ignores(self.root, self._ignore), watching, self._on_listing, self._on_ignored)
        self.signatures = Signatures(lambda real: self.tree.lists_regular(real) and self.covers(real))
        self.tree.is_watched &= not self._is_remote
        self._scans_all = True
        self._start_scanner()

    def _restart(self) -> None:
        self.stop()
        self.feed.reset()
        self._start()
        self._events.publish(ChangeEvent(self.root, Source.LOST))

    def read_events(self) -> bool:
        watching = self.tree.watcher
        events = watching.events() if watching else None
        try:
            for event in events or ():
                if event.kind is WatchKind.LOST or (event.kind is WatchKind.UNWATCHED and event.real == self.root):
                    self._restart()
                    self.has_moved_away = event.source is not None and self._identity is None
                    break
                (self._on_folder if event.is_folder else self._on_file)(event)
            self._start_scanner()
        except OSError as error:
            self._failure = error
        return events is not None

    def _on_file(self, event: WatchEvent) -> None:
        kind, real = event.kind, event.real
        self.signatures.forget(real)
        if kind in (WatchKind.CREATED, WatchKind.MOVED_IN):
            self.signatures.note_new_name(real)
        self._tell_raw(event)
        if kind is WatchKind.ATTRIBUTES:
            return
        if kind not in (WatchKind.CLOSED, WatchKind.WRITTEN):
            self.tree.update(real)
        if kind is not WatchKind.CLOSED and self.tree.lists(real):
            self._report_unread(real)
        if self._refresher.is_held(real):
            self._refresher.schedule(real, is_complete=kind in (WatchKind.CLOSED, WatchKind.MOVED_IN))
        if real.endswith(("/.git", "/" + IGNORE_FILE)):
            self.tree.rescan(os.path.dirname(real))
            self.tree.update(os.path.dirname(real))  # It may have become a worktree.

    def _on_folder(self, event: WatchEvent) -> None:
        kind, real = event.kind, event.real
        if kind is WatchKind.CREATED and real in self.being_filled:
            return
        if kind is WatchKind.MOVED_IN and event.source:
            self._tell_raw(event)
        if kind in (WatchKind.REMOVED, WatchKind.UNWATCHED):
            self.tree.remove(real)
        self.tree.update(real)
        if kind in (WatchKind.CREATED, WatchKind.MOVED_IN) and real.endswith("/.git"):
            self.tree.rescan(os.path.dirname(real))
        elif kind is WatchKind.ATTRIBUTES and self.tree.watcher and not self.tree.watcher.covers(real):
            self.tree.rescan(real)  # It may have become readable.

    def _on_listing(self, real: str, is_listed: bool, cause: Cause) -> None:
        if cause is Cause.FIRST_SCAN:
            return
        self.signatures.forget(real)
        if is_listed:  # It may have come with its folder, and so without an event of its own.
            self.signatures.note_new_name(real)
        self.feed.record(real, FeedEntry(not is_listed, is_listed, was_ignored=is_listed and cause is Cause.RULE))
        if cause is Cause.DISK and real == self._published:
            return
        if cause is Cause.DISK:
            self._report_unread(real)
            if real in self._cache:
                self._tell_raw(WatchEvent(WatchKind.LISTED, real, False))
            if self._refresher.is_held(real):
                self._refresher.schedule(real)
        elif not (self._relisted and paths.is_within(real, self._relisted)):
            self._relisted = os.path.commonpath([os.path.dirname(real), self._relisted or real])

    def _on_ignored(self, real: str) -> None:
        self._tell_raw(WatchEvent(WatchKind.IGNORED, real, False))

    def _tell_raw(self, event: WatchEvent) -> None:
        for listener in self._raw_listeners:
            listener(self, event)

    def _report_unread(self, real: str) -> None:
        if real not in self._cache:  # A cached file is published once its bytes are seen to differ.
            self.feed.record_writer(real, DISK, self.tree.lists(real))
            self._events.publish(ChangeEvent(real, Source.UNREAD))

    def _start_scanner(self) -> None:
        if not self._scanner and (self.tree.needs_scan or self._outdated or self._relisted):
            self._scanner = spawn(self._run_scans())

    async def _await_scanner(self, progress: Progress) -> None:
        while scanner := self._scanner:
            if not (await asyncio.wait([scanner], timeout=0.1))[0]:
                progress("scan", self.tree.size)

    async def _run_scans(self) -> None:
        try:
            await self._scan_until_done()
        except OSError as error:
            self._failure = error
        finally:
            if self._scanner is asyncio.current_task():
                self._scanner = None
        relisted, self._relisted = self._relisted, None
        if unwatched := self.root if self._scans_all else relisted:  # Held files there may have changed unnoticed.
            self._refresher.recheck(unwatched)
        self._scans_all = False
        if relisted:
            self._events.publish(ChangeEvent(relisted, Source.LOST))

    async def _scan_until_done(self) -> None:
        pause_at = time.monotonic() + _SLICE_S
        while self._outdated or self.tree.needs_scan:
            if self._outdated:
                await self._ask_git(self._outdated.pop())
                continue
            if self.tree.ignores.lacks_repository(folder := self.tree.next_to_scan()):
                await self._ask_git(folder)
                continue  # It waits for its scan again.
            with contextlib.closing(self.tree.scan(folder)) as steps:
                for _ in chain(steps, [None]):
                    if time.monotonic() > pause_at:
                        await asyncio.sleep(0)
                        pause_at = time.monotonic() + _SLICE_S

    async def _ask_git(self, folder: str) -> None:
        ignores = self.tree.ignores
        earlier = ignores.repositories.get(folder)
        if earlier and not earlier.is_outdated:
            return
        repository = await in_thread(partial(Repository, folder, looks_above=folder == self.root))
        differences = await in_thread(repository.tracked_by_one, earlier) if earlier else []
        if self.tree.has_folder(folder):
            for affected in ignores.adopt(repository, differences):
                self.tree.rescan(affected)


def _identity(root: str) -> tuple[int, int] | None:
    try:
        found = os.lstat(root)
    except OSError:
        return None
    return found.st_dev, found.st_ino
