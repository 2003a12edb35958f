"""Reloads held files that may have changed: soon after an event, and by polling where no event can come."""

import asyncio
from collections import deque
from collections.abc import Callable, Container

from editd.service.clients.claims import Claims
from editd.service.files.events import DISK
from editd.service.files.files import Files
from editd.service.tasks.background import CoalescedTask, spawn
from editd.system import paths

POLL_S = 0.5
# A file that is being written, or replaced in steps, is given this long to be finished.
_GRACE_S = 0.05
_BYTES_A_SECOND = 20e6  # A large file that changes all the time is reloaded less often.
_SWEPT_A_POLL = 10


class Refresher:
    """Decides when a held file is loaded again. A file is held if it is cached, claimed, open or being saved.

    A reported file waits on a timer, then becomes due, and due files are started one in each turn of the event loop.
    """

    def __init__(self, files: Files, claims: Claims, open_files: Container[str]) -> None:
        self._files, self._claims, self._open_files = files, claims, open_files
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._due: dict[str, None] = {}
        self._running: dict[asyncio.Task[None], str] = {}
        self._worker = CoalescedTask(lambda: self._work(list(self._due)))
        self._sweep: deque[str] = deque()

    def is_held(self, real: str) -> bool:
        return (
            real in self._files.cache
            or real in self._claims
            or real in self._open_files
            or self._files.is_arriving(real)
        )

    def schedule(self, real: str, *, is_complete: bool = False) -> None:
        self._files.reported.add(real)
        if is_complete and (real in self._claims or real in self._open_files) and real not in self._files.turns:
            self._start(real)
        elif real not in self._timers:
            entry = self._files.cache.entry(real)
            size = entry.loaded.stamp.size if entry and entry.loaded and real not in self._claims else 0
            delay = _GRACE_S + size / _BYTES_A_SECOND
            self._timers[real] = asyncio.get_running_loop().call_later(delay, self._make_due, real)

    def recheck(self, folder: str, is_watched: Callable[[str], bool] = lambda real: False) -> None:
        """Looks again at the held files beneath `folder`, except those whose every change is known to be reported."""
        claimed = (real for real in self._claims.files if paths.is_within(real, folder))
        for real in {*self._files.cache.under(folder), *claimed}:
            if not self._is_covered(real, is_watched):
                self._make_due(real)

    async def catch_up(self, folders: list[str]) -> None:
        """Returns once every reported file beneath `folders` has been compared. It waits for no others."""

        def is_wanted(real: str) -> bool:
            return any(paths.is_within(real, folder) for folder in folders)

        for real in list(filter(is_wanted, self._timers)):
            self._make_due(real)
        await self._work(list(filter(is_wanted, self._due)))
        if running := [task for task, real in self._running.items() if is_wanted(real)]:
            await asyncio.wait(running)

    def poll(self, is_watched: Callable[[str], bool]) -> bool:
        """Checks each claimed file that no watch covers, and says whether there is one.

        A few of the others are checked too, in case one has gained a hard link.
        """
        if not self._sweep:
            self._sweep.extend(self._claims.files)
        swept = [self._sweep.popleft() for _ in range(min(_SWEPT_A_POLL, len(self._sweep)))]
        uncovered = [real for real in self._claims.files if not self._is_covered(real, is_watched)]
        for real in (*swept, *uncovered):
            if real in self._claims and real not in self._timers and not self._files.trusted(real):
                self._make_due(real)
        return bool(uncovered)

    def _is_covered(self, real: str, is_watched: Callable[[str], bool]) -> bool:
        entry = self._files.cache.entry(real)
        return not (entry and entry.loaded and entry.loaded.stamp.links > 1) and is_watched(real)

    def _make_due(self, real: str) -> None:
        if timer := self._timers.pop(real, None):
            timer.cancel()
        self._due[real] = None
        self._worker.wake()

    async def _work(self, reals: list[str]) -> None:
        """Starts one refresh for each turn of the event loop, so that requests get theirs in between."""
        for real in reals:
            if real in self._due:
                if real in self._files.reported or not self._files.trusted(real):
                    self._start(real)
                self._due.pop(real, None)
                await asyncio.sleep(0)

    def _start(self, real: str) -> None:
        self._due.pop(real, None)
        if timer := self._timers.pop(real, None):
            timer.cancel()
        self._running[task := spawn(self._refresh(real))] = real
        task.add_done_callback(self._running.pop)

    async def _refresh(self, real: str) -> None:
        if await self._files.refresh(real):
            self._claims.changed(real, "", DISK)  # It is too large to have a hash, so no claim can be current.
