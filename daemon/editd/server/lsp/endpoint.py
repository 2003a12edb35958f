"""pygls's JSON-RPC endpoint on one connection.

pygls's own reading loop and `LanguageServer` are not used. The first has no bounds, and leaves a request that it
cannot parse unanswered. The second keeps a copy of every buffer, and ends the process on `exit`.
"""

import asyncio
import inspect
import logging
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCNotification, JsonRPCProtocol, JsonRPCRequestMessage, JsonRPCResponseMessage
from pygls.server import JsonRPCServer

from editd.protocol.errors import Refusal
from editd.server import jsonrpc
from editd.server.connection import Connection
from editd.server.jsonrpc import BadMessage, Request
from editd.server.lsp.framing import frame
from editd.server.lsp.wording import sentence
from editd.service.buffers.editor_link import EditorDeclined
from editd.service.tasks.background import log_failure, spawn

_pygls_log = logging.getLogger("pygls")  # It quotes messages, and with them people's text.
_pygls_log.propagate = False
_pygls_log.setLevel(logging.CRITICAL + 1)

_MAX_RUNNING = 8

_converter = converters.get_converter()


class _Writer:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def write(self, data: bytes) -> None:
        self._connection.write(frame(data))

    def close(self) -> None:
        self._connection.close()


class LspEndpoint(JsonRPCServer):
    """Runs the handlers for an editor's messages, and matches its responses to the daemon's own requests.

    A plain handler runs at once, so that typing stays in order. An async one runs as a task, a few at a time.
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__(JsonRPCProtocol, lambda: _converter)
        self._writer = _Writer(connection)
        self._asked: dict[str, Future[Any]] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._is_ended = False
        self.protocol.set_writer(self._writer, include_headers=False)

    def handle(self, handlers: dict[str, Callable[[Any], object]]) -> None:
        for method, handler in handlers.items():
            self.protocol.fm.add_builtin_feature(method, handler)

    def dispatch(self, request: Request) -> None:
        if inspect.iscoroutinefunction(self.protocol.fm.builtin_features.get(request.method)):
            self._start(request)
        elif not request.is_notification:
            id: Any = request.id
            self.protocol.handle_message(JsonRPCRequestMessage(id, request.method, "2.0", request.params))
        elif request.method != types.CANCEL_REQUEST:
            self.protocol.handle_message(JsonRPCNotification(request.method, "2.0", request.params))

    async def answered(self) -> None:
        if self._running:
            await asyncio.wait(self._running)

    def take_response(self, response: dict[str, Any]) -> None:
        id = response.get("id")
        if not isinstance(id, str) or id not in self._asked or self._asked[id].done():
            return
        if response.get("error") is None:
            self.protocol.handle_message(JsonRPCResponseMessage(id, "2.0", response.get("result")))
        else:
            self._asked[id].set_exception(EditorDeclined())

    def refuse(self, id: jsonrpc.Id, error: dict[str, Any]) -> None:
        self._writer.write(jsonrpc.failure(id, error))

    def notify(self, method: str, params: object) -> None:
        self.protocol.notify(method, params)

    async def ask(self, method: str, params: object) -> object:
        if self._is_ended:
            raise ConnectionError
        id = uuid.uuid4().hex
        self._asked[id] = self.protocol.send_request(method, params, msg_id=id)
        try:
            return await asyncio.wrap_future(self._asked[id])
        finally:
            self._asked.pop(id).cancel()

    def end(self) -> None:
        self._is_ended = True
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(ConnectionError())

    def _start(self, request: Request) -> None:
        """pygls would start any number of slow requests, and let the editor cancel an undo half-way."""
        if request.is_notification:
            return
        if len(self._running) >= _MAX_RUNNING:
            raise BadMessage(
                Refusal("too_large", "Too many requests wait. Send it again later.").as_error(), request.id
            )
        self._running.add(task := spawn(self._answer(request)))
        task.add_done_callback(self._running.discard)

    async def _answer(self, request: Request) -> None:
        try:
            result = await self.protocol.fm.builtin_features[request.method](request.params)
        except Refusal as refusal:
            self.refuse(request.id, {**refusal.as_error(), "message": sentence(refusal.message)})
        except JsonRpcException as error:
            self.refuse(request.id, {"code": error.code, "message": error.message})
        else:
            self._writer.write(jsonrpc.success(request.id, result))

    def report_server_error(self, error: Exception, source: Any) -> None:
        """pygls wraps what a handler raised."""
        cause = sys.exception() or error
        if not isinstance(cause, JsonRpcException):
            log_failure("An editor's message", cause)
