"""Tasks that nobody need await, and the logging of their failures."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, TypeVar

T = TypeVar("T")

log = logging.getLogger(__name__)

_HANDED_ON = object()
_tasks: set[asyncio.Task[Any]] = set()


def log_failure(what: str, error: BaseException) -> None:
    """Logs a bug without the exception's message, which may quote a user's file."""
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s. Traceback:\n%s", what, type(error).__name__, place)


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Starts a task that nobody need await: it is kept alive, and its failure is logged."""
    task = asyncio.get_running_loop().create_task(work)
    _tasks.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        log_failure("A background task", error)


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


def start_eagerly(work: Coroutine[Any, Any, None]) -> asyncio.Task[None] | None:
    """Starts a coroutine at once, and makes a task of it only if it has to wait. Python 3.12 has this built in.

    Returns None if `work` has finished. Until it first waits, `work` must not use `asyncio.timeout`.
    """
    try:
        awaited = work.send(None)
    except StopIteration:
        return None
    return spawn(_Started(work, awaited))


class _Started(Coroutine[Any, Any, None]):
    """A coroutine that has already run to its first wait. The task's first step is told what it waits for."""

    def __init__(self, work: Coroutine[Any, Any, None], awaited: object) -> None:
        self._work, self._awaited = work, awaited

    def send(self, value: Any) -> Any:
        awaited, self._awaited = self._awaited, _HANDED_ON
        return self._work.send(value) if awaited is _HANDED_ON else awaited

    def throw(self, *error: Any) -> Any:
        self._awaited = _HANDED_ON
        return self._work.throw(*error)

    def close(self) -> None:
        self._work.close()

    def __await__(self) -> Generator[Any, None, None]:
        raise TypeError("Await its task instead.")
