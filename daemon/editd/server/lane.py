"""Runs one client's requests side by side, except where their order matters."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, NamedTuple

from editd.protocol.declare import Method
from editd.protocol.errors import Refusal
from editd.protocol.methods import READ
from editd.service.clients.client import Client
from editd.service.tasks.threads import spawn
from editd.system.disk import identity

_MAX_RUNNING = 16


class _Job(NamedTuple):
    method: Method[..., Any]
    arguments: object


class Lane:
    def __init__(self) -> None:
        self._running: dict[asyncio.Task[None], _Job] = {}

    async def start(
        self, client: Client, method: Method[..., Any], arguments: object, run: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        """Returns once the request has been started, after every earlier one that it could overtake has ended."""
        if method is READ and not self._running:
            return await run()  # It is short, and the commonest by far: a task would cost a fifth of it.
        job = _Job(method, arguments)
        while len(self._running) >= _MAX_RUNNING:
            await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
        if earlier := [task for task, other in self._running.items() if _must_follow(client, job, other)]:
            await asyncio.wait(earlier)
        task = spawn(run())
        self._running[task] = job
        return task.add_done_callback(self._running.__delitem__)

    async def finish(self) -> None:
        if self._running:
            await asyncio.wait(self._running)


def _must_follow(client: Client, job: _Job, other: _Job) -> bool:
    if not (job.method.changes or other.method.changes):
        return False
    if job.method.scope != "file" or other.method.scope != "file" or "delete" in (job.method.name, other.method.name):
        return True
    return _file(client, job) == _file(client, other)


def _file(client: Client, job: _Job) -> Hashable:
    path = job.arguments.get("path") or job.arguments.get("file_path") if isinstance(job.arguments, dict) else None
    try:
        return identity(client.resolve(path)) if isinstance(path, str) else None
    except (Refusal, OSError):
        return None
