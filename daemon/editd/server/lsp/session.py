"""One editor's connection, from its first message to its last."""

import asyncio
import contextlib
import time
from typing import Any

from lsprotocol import types

from editd.protocol.errors import INVALID_REQUEST
from editd.server import jsonrpc
from editd.server.connection import Connection
from editd.server.jsonrpc import BadMessage, Request
from editd.server.lsp.endpoint import LspEndpoint
from editd.server.lsp.framing import BadFrame, read_message
from editd.server.lsp.handlers import Handlers
from editd.server.lsp.link import LspLink
from editd.service.hub import Hub

_SLICE_S = 0.002  # A flood never has to wait for input, and would otherwise keep the event loop.


async def serve(hub: Hub, connection: Connection) -> None:
    await _Session(hub, connection).run()


class _Session:
    def __init__(self, hub: Hub, connection: Connection) -> None:
        self._hub, self._connection = hub, connection
        self._endpoint = LspEndpoint(connection)
        self._endpoint.handle({types.INITIALIZE: self._initialize, types.SHUTDOWN: self._shut_down})
        self._link = LspLink(connection, self._endpoint)
        self._handlers: Handlers | None = None
        self._is_shut_down = self._has_exited = False

    async def run(self) -> None:
        try:
            with contextlib.suppress(EOFError):
                await self._read_all()
        except BadFrame as bad:
            self._endpoint.refuse(None, bad.error)
        finally:
            self._endpoint.end()
            await self._endpoint.answered()
            self._shut_down(None)

    async def _read_all(self) -> None:
        busy_s = 0.0
        while not self._has_exited:
            try:
                message = await read_message(self._connection, self._hub.settings.limits)
                started = time.monotonic()
                is_answered = self._take(message)
                busy_s += time.monotonic() - started
            except BadMessage as bad:
                self._endpoint.refuse(bad.id, bad.error)
                is_answered, busy_s = True, _SLICE_S
            if is_answered:
                await self._connection.drain()  # Not after typing, which counts even if the editor reads nothing.
            if busy_s >= _SLICE_S:
                busy_s, self._link.has_backlog = 0.0, True
                await asyncio.sleep(0)
                self._link.has_backlog = False

    def _take(self, message: Any) -> bool:
        """Returns whether it calls for an answer."""
        if jsonrpc.is_response(message):
            self._note_alive()
            self._endpoint.take_response(message)
            return False
        request = jsonrpc.request(message)
        if request.method in (types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_SAVE):
            self._note_alive()
        if request.method == types.EXIT:
            self._has_exited = True
        elif not (problem := self._out_of_turn(request)):
            self._endpoint.dispatch(request)
        elif not request.is_notification:
            raise BadMessage(problem, request.id)
        return not request.is_notification

    def _note_alive(self) -> None:
        """Not every message shows that: an extension whose window has closed may still send requests."""
        if self._handlers:
            self._handlers.editor.silence.end()

    def _out_of_turn(self, request: Request) -> dict[str, Any] | None:
        if self._is_shut_down:
            return {"code": INVALID_REQUEST, "message": "This connection is shut down. Send exit."}
        if request.method != types.INITIALIZE and not self._handlers:
            return {"code": types.ErrorCodes.ServerNotInitialized.value, "message": "Send initialize first."}
        if request.method == types.INITIALIZE and self._handlers:
            return {"code": INVALID_REQUEST, "message": "This connection is initialized. Send initialize only once."}
        return None

    def _initialize(self, params: object) -> types.InitializeResult:
        self._handlers = Handlers(self._hub, self._link, params)
        self._endpoint.handle(self._handlers.table())
        return self._handlers.introduction()

    def _shut_down(self, params: object) -> None:
        if self._handlers and not self._is_shut_down:
            self._handlers.leave()
        self._is_shut_down = True
