"""Reloads held files that may have changed: soon after an event, and by polling where no event can come."""

import asyncio
from collections import deque
from typing import TYPE_CHECKING

from editd.service.tasks.threads import spawn
from editd.system import paths

if TYPE_CHECKING:
    from editd.service.hub import Hub

POLL_S = 0.5
# A file that is being written, or replaced in steps, is given this long to be finished.
_GRACE_S = 0.05
_BYTES_A_SECOND = 20e6  # A large file that changes all the time is reloaded less often.
_SWEPT_A_POLL = 10


class Refresher:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._due: dict[str, None] = {}
        self._awaited: set[str] = set()  # Those that have had an event.
        self._running: set[asyncio.Task[None]] = set()
        self._worker: asyncio.Task[None] | None = None
        self._sweep: deque[str] = deque()

    def is_held(self, real: str) -> bool:
        hub = self._hub
        return real in hub.files.cache or real in hub.claims or real in hub.buffers or real in hub.files.turns

    def is_awaited(self, real: str) -> bool:
        return real in self._awaited

    def schedule(self, real: str, *, is_complete: bool = False) -> None:
        hub = self._hub
        self._awaited.add(real)
        if is_complete and (real in hub.claims or real in hub.buffers) and real not in hub.files.turns:
            self._start(real)
        elif real not in self._timers:
            entry = hub.files.cache.entry(real)
            size = entry.loaded.stamp.size if entry and entry.loaded and real not in hub.claims else 0
            delay = _GRACE_S + size / _BYTES_A_SECOND
            self._timers[real] = asyncio.get_running_loop().call_later(delay, self._make_due, real)

    def recheck(self, folder: str, *, only_uncovered: bool = False) -> None:
        """For when events beneath `folder` may have been missed."""
        claimed = (real for real in self._hub.claims.files if paths.is_within(real, folder))
        for real in {*self._hub.files.cache.under(folder), *claimed}:
            if not (only_uncovered and self._is_covered(real)):
                self._make_due(real)

    async def catch_up(self) -> None:
        for real in list(self._timers):
            self._make_due(real)
        if self._due:
            await self._work(list(self._due))
        if self._running:
            await asyncio.wait(self._running)

    def poll(self) -> bool:
        """Checks each claimed file that no watch covers, and says whether there is one.

        A few of the others are checked too, in case one has gained a hard link.
        """
        hub = self._hub
        if not self._sweep:
            self._sweep.extend(hub.claims.files)
        swept = [self._sweep.popleft() for _ in range(min(_SWEPT_A_POLL, len(self._sweep)))]
        uncovered = [real for real in hub.claims.files if not self._is_covered(real)]
        for real in (*swept, *uncovered):
            if real in hub.claims and real not in self._timers and not hub.files.trusted(real):
                self._make_due(real)
        return bool(uncovered)

    def _is_covered(self, real: str) -> bool:
        entry = self._hub.files.cache.entry(real)
        return not (entry and entry.loaded and entry.loaded.stamp.links > 1) and self._hub.workspaces.covers(real)

    def _make_due(self, real: str) -> None:
        if timer := self._timers.pop(real, None):
            timer.cancel()
        self._due[real] = None
        if self._worker is None or self._worker.done():
            self._worker = spawn(self._work_until_done())

    async def _work_until_done(self) -> None:
        while self._due:
            await self._work(list(self._due))

    async def _work(self, reals: list[str]) -> None:
        """Starts one refresh for each turn of the event loop, so that requests get theirs in between."""
        for real in reals:
            if real in self._due:
                if real in self._awaited or not self._hub.files.trusted(real):
                    self._start(real)
                self._due.pop(real, None)
                await asyncio.sleep(0)

    def _start(self, real: str) -> None:
        self._due.pop(real, None)
        if timer := self._timers.pop(real, None):
            timer.cancel()
        self._running.add(task := spawn(self._refresh(real)))
        task.add_done_callback(self._running.discard)

    async def _refresh(self, real: str) -> None:
        self._awaited.discard(real)
        await self._hub.files.refresh(real)
