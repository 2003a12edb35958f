"""Accepts connections, and hands each to the dialect that its first bytes choose."""

import asyncio
import contextlib
import gc
import os
import resource
import socket
import time
from collections.abc import Awaitable, Callable
from functools import cache

from editd.protocol import HOOK_PREFIX, RELAY_PREFIX
from editd.protocol.errors import Refusal
from editd.server import hook, jsonrpc, mcp, native
from editd.server.connection import Connection
from editd.service.hub import Hub
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import in_thread
from editd.system.linux.sockets import Hangups

Dialect = Callable[[Hub, Connection], Awaitable[None]]

_LSP_PREFIX = b"content-"
_FINISHING_S = 25
_FLUSHING_S = 1


class Listener:
    """Runs a session for each connection of the daemon's own user."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._sessions: dict[Connection, asyncio.Task[None]] = {}
        self._ended_at = time.monotonic()

    async def start(self, listening: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        hangups = Hangups()
        loop.add_reader(hangups.descriptor, hangups.report)
        self._server = await loop.create_server(lambda: Connection(self._accept, hangups), sock=listening, backlog=8)
        # asyncio also accepts that many in one turn, before any can be refused, which could take every descriptor.
        listening.listen(1024)

    def idle_since(self) -> float:
        return time.monotonic() if self._sessions else self._ended_at

    async def stop(self) -> None:
        """Takes no more requests, finishes those under way, and sends their replies."""
        self._server.close()
        connections = list(self._sessions)
        for connection in connections:
            connection.stop_reading()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._hub.turns.all_taken(), _FINISHING_S)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(each.closed.wait() for each in connections)), _FLUSHING_S)

    def _accept(self, connection: Connection) -> None:
        if connection.peer.uid != os.geteuid() or self._hub.stopping.is_set():
            connection.abort()
        elif len(self._sessions) >= resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2:
            # The other half of the descriptors is for the files of those who are connected.
            refusal = Refusal("io", "The daemon has too many connections. Close some, or raise ulimit -n.")
            connection.write(jsonrpc.failure(None, refusal.as_error()) + b"\n")
            connection.close()
        else:
            self._sessions[connection] = spawn(self._serve(connection))

    async def _serve(self, connection: Connection) -> None:
        try:
            with contextlib.suppress(EOFError):
                dialect = await _dialect(await connection.peek(len(_LSP_PREFIX)))
                await dialect(self._hub, connection)
        finally:
            connection.close()
            del self._sessions[connection]
            self._ended_at = time.monotonic()


async def _dialect(opening: bytes) -> Dialect:
    if opening.lower() == _LSP_PREFIX:
        return await in_thread(_load_lsp)
    if opening.startswith(RELAY_PREFIX):
        return mcp.serve
    return hook.serve if opening.startswith(HOOK_PREFIX) else native.serve


@cache
def _load_lsp() -> Dialect:
    """pygls takes a second and tens of megabytes, so it waits until an editor connects."""
    from editd.server.lsp import serve

    gc.freeze()
    return serve
