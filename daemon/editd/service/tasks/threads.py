"""Moves work off the event loop."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


# Work on fewer bytes than this is quicker done at once than handed to a thread.
SMALL = 256 << 10

_MAX_SAVE_THREADS = 16


class _Job(NamedTuple):
    future: asyncio.Future[Any]
    work: Callable[[], object]
    afterwards: Callable[[], object]


class _SavePool:
    """Threads for saves. A ThreadPoolExecutor's locks and second future would add a tenth to a small edit."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._threads = self._busy = 0

    def run(self, work: Callable[[], T], afterwards: Callable[[], object]) -> asyncio.Future[T]:
        self._busy += 1
        if self._threads < min(self._busy, _MAX_SAVE_THREADS):
            try:
                threading.Thread(target=self._serve, name="save", daemon=True).start()
                self._threads += 1
            except RuntimeError:  # No more threads can be had, so those there will have to do.
                if not self._threads:
                    raise MemoryError from None
        job = _Job(asyncio.get_running_loop().create_future(), work, afterwards)
        self._jobs.put(job)
        return job.future

    def _serve(self) -> None:
        while True:
            self._do(self._jobs.get())

    def _do(self, job: _Job) -> None:
        result, error = None, None
        try:
            result = None if job.future.cancelled() else job.work()
        except Exception as caught:
            error = caught
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            job.future.get_loop().call_soon_threadsafe(self._finish, job.future, result, error)
        del result, error
        job.afterwards()

    def _finish(self, future: asyncio.Future[Any], result: object, error: Exception | None) -> None:
        self._busy -= 1
        if not future.cancelled():
            future.set_exception(error) if error else future.set_result(result)


# Saves and scans have threads of their own, so that no number of searches can hold up a read or a change.
_saves, _scans, _heavy = _SavePool(), ThreadPoolExecutor(64, "scan"), ThreadPoolExecutor(64, "heavy")


async def in_thread(job: Callable[..., T], *arguments: Any) -> T:
    return await _submit(_heavy, job, arguments)


async def in_scan_thread(job: Callable[..., T], *arguments: Any) -> T:
    """For work that may take many seconds, such as matching a pattern against many files."""
    return await _submit(_scans, job, arguments)


def in_save_thread(job: Callable[[], T], afterwards: Callable[[], object]) -> asyncio.Future[T]:
    """`afterwards` runs in that thread once the result is on its way, and must not raise."""
    return _saves.run(job, afterwards)


async def offload(size: int, job: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Runs a job on `size` bytes, in a thread if that is much."""
    if size <= SMALL:
        return job(*arguments, **named)
    return await in_thread(lambda: job(*arguments, **named))


def _submit(pool: ThreadPoolExecutor, job: Callable[..., T], arguments: tuple[Any, ...]) -> asyncio.Future[T]:
    try:
        return asyncio.get_running_loop().run_in_executor(pool, job, *arguments)
    except RuntimeError:  # No further thread can be started.
        raise MemoryError from None
