"""Runs one client's requests side by side, except where their order matters."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Hashable
from contextvars import copy_context
from typing import Any, NamedTuple

from editd.protocol.arguments import path_in
from editd.protocol.declare import Method
from editd.protocol.errors import Refusal
from editd.protocol.methods import READ
from editd.server.connection import Connection
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.tasks.background import spawn, start_eagerly
from editd.service.tasks.requests import cancel_unless_protected, on_unblock
from editd.system.disk import identity

_MAX_RUNNING = 16
_MAX_WAITING = 1000
_MAX_WAITING_BYTES = 4 << 20


class Job(NamedTuple):
    """One request. `run` carries it out and answers it. Without a `method` it runs alone, as a batch does."""

    run: Callable[[], Coroutine[Any, Any, None]]
    method: Method[..., Any] | None = None
    arguments: object = None
    id: object = None
    size: int = 0

    @property
    def only_reads(self) -> bool:
        return self.method is not None and not self.method.changes and self.method.scope != "daemon"


class Lane:
    """A queue of one connection's requests. They start in order, each once nothing that it must follow is running.

    The session goes on reading while requests wait here, so that it sees a ping or a cancellation at once. Only a
    full queue makes it wait. The session sets `client`, by which two paths are found to be one file,
    and which leaves when the connection is gone.
    """

    def __init__(self, connection: Connection, clients: Clients) -> None:
        self._connection, self._clients = connection, clients
        connection.on_gone.append(self._on_gone)
        self.client: Client | None = None
        self._waiting: deque[Job] = deque()
        self._waiting_bytes = 0
        self._running: dict[asyncio.Task[None], Job] = {}
        self._unblocked: set[asyncio.Task[None]] = set()  # Running, but later requests need not follow them.

    @property
    def is_full(self) -> bool:
        """The last request does not count, so that even a large one can be cancelled while it waits."""
        if not (waiting := self._waiting):
            return False
        return len(waiting) > _MAX_WAITING or self._waiting_bytes - waiting[-1].size > _MAX_WAITING_BYTES

    async def wait_for_room(self) -> None:
        while self.is_full:
            await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)

    def add(self, job: Job) -> None:
        self._waiting.append(job)
        self._waiting_bytes += job.size
        self._start_ready()

    async def finish(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    def cancel(self, id: object) -> None:
        """Drops or stops the request with that id, unless it is a change that has begun."""
        self._stop(lambda job: job.id == id and type(job.id) is type(id))

    def _on_gone(self) -> None:
        """Nobody is left to read the answers. Changes that the client has sent are still made."""
        self._stop(lambda job: job.only_reads)
        self.leave()

    def leave(self) -> None:
        if self.client:
            self._clients.leave(self.client)

    def _stop(self, is_meant: Callable[[Job], bool]) -> None:
        self._waiting = deque(job for job in self._waiting if not is_meant(job))
        self._waiting_bytes = sum(job.size for job in self._waiting)
        for task, job in self._running.items():
            if is_meant(job):
                cancel_unless_protected(task)
        self._start_ready()

    def _start_ready(self) -> None:
        while self._waiting and len(self._running) < _MAX_RUNNING:
            job = self._waiting[0]
            for task, other in self._running.items():
                if self._must_follow(job, other, task in self._unblocked):
                    return
            self._waiting_bytes -= self._waiting.popleft().size
            if not (self._connection.is_stopping or (self._connection.is_gone and job.only_reads)):
                self._start(job)

    def _start(self, job: Job) -> None:
        task: asyncio.Task[None] | None
        on_unblock.set(self._unblock)
        if self._connection.is_behind:
            task = spawn(self._run_when_read(job))
        elif job.method is READ or (job.method and job.method.scope == "daemon"):
            # A read is short, and the commonest by far: a task would add a fifth. It still needs a context of its own.
            task = copy_context().run(start_eagerly, job.run())
        else:
            task = spawn(job.run())
        if task:
            self._running[task] = job
            task.add_done_callback(self._on_done)

    async def _run_when_read(self, job: Job) -> None:
        """A client that does not read its replies gets no more of them for now."""
        await self._connection.drain()
        await job.run()

    def _unblock(self) -> None:
        if (task := asyncio.current_task()) and task in self._running:
            self._unblocked.add(task)
            self._start_ready()

    def _on_done(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._unblocked.discard(task)
        self._start_ready()

    def _must_follow(self, job: Job, other: Job, is_unblocked: bool) -> bool:
        if not (job.method and other.method) or "daemon" in (job.method.scope, other.method.scope):
            return True
        if is_unblocked or not (job.method.changes or other.method.changes):
            return False
        if {job.method.scope, other.method.scope} != {"file"} or "delete" in (job.method.name, other.method.name):
            return True
        return self._file(job) == self._file(other)

    def _file(self, job: Job) -> Hashable:
        try:
            path = job.method and path_in(job.method.params, job.arguments)
            return identity(self.client.resolve(path)) if self.client and path else None
        except (Refusal, OSError):
            return None
