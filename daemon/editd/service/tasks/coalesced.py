"""Background work that need only be done once, however often it is asked for."""

import asyncio
from collections.abc import Awaitable, Callable

from editd.service.tasks.threads import spawn


class CoalescedTask:
    """Runs `work` after each `wake`, never twice at once. Wakes that come before it starts count as one."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self._task: asyncio.Task[None] | None = None
        self._is_wanted = self._is_stopped = False

    def wake(self) -> None:
        """If the work is under way, it runs once more afterwards."""
        self._is_wanted = True
        if self._task is None:
            self._task = spawn(self._run())

    def stop(self) -> None:
        """Prevents further runs. A run that is under way finishes."""
        self._is_stopped = True

    async def _run(self) -> None:
        try:
            while self._is_wanted and not self._is_stopped:
                self._is_wanted = False
                await self._work()
        finally:
            self._task = None
