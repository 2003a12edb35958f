"""One watched folder: turns its events into an up-to-date tree, a change feed, and reloads of held files."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Container, Sequence

from editd.service.files.events import DISK, ChangeEvent, ChangeStream, Source
from editd.service.tasks.threads import in_thread, spawn
from editd.service.watch.feed import Feed, Note
from editd.service.watch.refresher import Refresher
from editd.system import ignores, watcher
from editd.system.tree import Tree
from editd.system.watcher import Watcher, WatchEvent, WatchKind

log = logging.getLogger(__name__)

_SLICE_S = 0.0002  # A scan runs on the event loop, in slices this long, so that the tree needs no lock.
_MAX_PAUSE_S = 0.01
_MAX_READS = 1000  # Enough to empty a full kernel queue, and an end if events never stop.


class Workspace:
    """One watched root. It reads the watcher's events on the event loop, and scans each folder that appears.

    An event updates the tree. For a file that is not cached it also goes into the feed and the change stream as it is.
    A held file is handed to the refresher instead. When events are lost, the workspace starts afresh.
    """

    def __init__(
        self, root: str, ignore: Sequence[str], cache: Container[str], refresher: Refresher, events: ChangeStream
    ) -> None:
        self._ignore, self._cache, self._refresher, self._events = ignore, cache, refresher, events
        self.root = root
        self.feed = Feed()
        self._scans: dict[str, bool] = {}  # Folders to scan, and whether what is found there is new.
        self._scanner: asyncio.Task[None] | None = None
        self._resume_timer: asyncio.TimerHandle | None = None
        self._failure: OSError | None = None  # Why the tree cannot be trusted until it is scanned again.
        self._start()

    @property
    def is_watched(self) -> bool:
        """Whether every change beneath the root makes an event."""
        return self.tree.is_watched and self._identity is not None and self._failure is None

    def covers(self, real: str) -> bool:
        watching = self.tree.watcher
        return watching is not None and not self._is_remote and watching.covers(real.rpartition("/")[0] or "/")

    def stop(self) -> None:
        self._scans.clear()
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
            loop = asyncio.get_running_loop()
            loop.remove_reader(self.tree.watcher.descriptor)
            self._resume_timer = loop.call_later(_MAX_PAUSE_S, self.resume_events)

    def resume_events(self) -> None:
        if self._resume_timer:
            self._resume_timer.cancel()
            self._resume_timer = None
            if self.tree.watcher:
                asyncio.get_running_loop().add_reader(self.tree.watcher.descriptor, self._read_events)

    def check_root(self) -> None:
        """A root that was moved with a folder above it, or that has come back, makes no event."""
        if self._failure or _identity(self.root) != self._identity:
            self._restart()

    def drain(self) -> None:
        for _ in range(_MAX_READS):
            if not self._read_events():
                return

    async def list_all(self, progress: Callable[[str, int], None]) -> None:
        """Returns once the tree shows every change that was complete before the call."""
        self.check_root()
        self.drain()
        if not self.is_watched and not self._scanner:
            self.tree.ignores.forget(self.root)
            self._scan(self.root, is_new=False)
        while scanner := self._scanner:
            if not (await asyncio.wait([scanner], timeout=0.1))[0]:
                progress("scan", self.tree.size)
        if self._failure:
            raise self._failure

    async def list_some(self) -> None:
        """As `list_all`, for a use that can do with a part of a large tree."""
        self.drain()
        if self._scanner:
            await asyncio.wait([self._scanner], timeout=0.1)

    async def catch_up(self, progress: Callable[[str, int], None]) -> None:
        """Returns once the feed, too, has every such change."""
        await self.list_all(progress)
        await self._refresher.catch_up([self.root])

    def record(self, real: str, note: Note) -> None:
        try:
            if self.tree.admits(real):
                self.tree.note(real, note.exists)
                self.feed.record(real, note)
        except OSError as error:  # The change is made, and must be acknowledged all the same.
            self._failure = error

    def _start(self) -> None:
        self._identity, self._failure = _identity(self.root), None
        self._is_remote, watching = True, None
        try:
            self._is_remote, watching = watcher.is_remote(self.root), Watcher()
            asyncio.get_running_loop().add_reader(watching.descriptor, self._read_events)
        except OSError as error:
            log.warning("%s cannot be watched (%s), so it is polled. Run editd doctor.", self.root, error.strerror)
        self.tree = Tree(self.root, ignores.Ignores(self.root, self._ignore), watching)
        self.tree.is_watched &= not self._is_remote
        self._scan(self.root, is_new=False)

    def _restart(self) -> None:
        self.stop()
        self.feed.reset()
        self._start()
        self._events.publish(ChangeEvent(self.root, Source.LOST))

    def _report_unread(self, real: str, existed: bool, exists: bool) -> None:
        self.feed.record(real, Note(existed, exists, DISK))
        self._events.publish(ChangeEvent(real, Source.UNREAD))

    def _read_events(self) -> bool:
        watching = self.tree.watcher
        events = watching.events() if watching else None
        try:
            for event in events or ():
                if event.kind is WatchKind.LOST or (event.kind is WatchKind.UNWATCHED and event.real == self.root):
                    self._restart()
                    break
                (self._on_folder if event.is_folder else self._on_file)(event)
        except OSError as error:
            self._failure = error
        return events is not None

    def _on_file(self, event: WatchEvent) -> None:
        kind, real, _ = event
        is_held = self._refresher.is_held(real)
        if kind is not WatchKind.CLOSED and not self.tree.ignores.excludes(real, False):
            existed = self.tree.lists(real) if kind is WatchKind.MOVED_IN else kind is not WatchKind.CREATED
            exists = (kind is WatchKind.WRITTEN and self.tree.lists(real)) or os.path.lexists(real)
            self.tree.note(real, exists)
            if real not in self._cache:  # A held file is recorded once its bytes are seen to differ.
                self._report_unread(real, existed, exists)
        if is_held:
            self._refresher.schedule(real, is_complete=kind in (WatchKind.CLOSED, WatchKind.MOVED_IN))
        if real.endswith("/" + ignores.FILE):
            self.tree.ignores.forget(os.path.dirname(real))
            self._scan(os.path.dirname(real), is_new=False)

    def _on_folder(self, event: WatchEvent) -> None:
        kind, real, _ = event
        if kind in (WatchKind.REMOVED, WatchKind.UNWATCHED):
            gone = self.tree.drop(real)
            for file in gone:
                if file not in self._cache:
                    self._report_unread(file, True, False)
                if self._refresher.is_held(file):
                    self._refresher.schedule(file)
        if kind is not WatchKind.WRITTEN and os.path.isdir(real) and not os.path.islink(real):
            self._scan(real, is_new=True)

    def _scan(self, folder: str, *, is_new: bool) -> None:
        self._scans[folder] = is_new or self._scans.get(folder, False)
        self._scanner = self._scanner or spawn(self._run_scans())

    async def _run_scans(self) -> None:
        try:
            while self._scans:
                folder = next(iter(self._scans))
                is_new = self._scans.pop(folder)
                if self.tree.admits(folder, is_folder=True):
                    await self._run_scan(folder, is_new)
        except OSError as error:
            self._failure = error
        finally:
            if self._scanner is asyncio.current_task():
                self._scanner = None

    async def _run_scan(self, folder: str, is_new: bool) -> None:
        pause_at = time.monotonic() + _SLICE_S
        with contextlib.closing(self.tree.scan(folder)) as steps:
            for real in steps:
                if real and is_new and not self.feed.is_noted(real):
                    self.feed.record(real, Note(False, True, DISK))
                if real and is_new and real not in self._cache:
                    self._events.publish(ChangeEvent(real, Source.UNREAD))
                if real and is_new and self._refresher.is_held(real):
                    self._refresher.schedule(real)
                if time.monotonic() > pause_at:
                    await asyncio.sleep(0)
                    pause_at = time.monotonic() + _SLICE_S
        if not is_new:
            self._refresher.recheck(folder)


def _identity(root: str) -> tuple[int, int] | None:
    try:
        found = os.lstat(root)
    except OSError:
        return None
    return found.st_dev, found.st_ino
