"""The native dialect: JSON-RPC 2.0, one message a line."""

from functools import partial
from typing import Any

from editd.protocol import PROTOCOL, VERSION, arguments, methods, params, replies
from editd.protocol.declare import Method
from editd.protocol.errors import INVALID_REQUEST, METHOD_NOT_FOUND, Refusal
from editd.server import jsonrpc
from editd.server.connection import Connection
from editd.server.jsonrpc import BadMessage, Request
from editd.server.lane import Job, Lane
from editd.service.hub import Hub
from editd.service.methods import call
from editd.service.methods.status import status
from editd.service.tasks.background import start_eagerly


async def serve(hub: Hub, connection: Connection) -> None:
    await _Session(hub, connection).run()


class _Session:
    """One native connection. `ping` and `status` are answered at once. Other requests go through the lane."""

    def __init__(self, hub: Hub, connection: Connection) -> None:
        self._hub, self._connection = hub, connection
        self._limits = hub.settings.limits
        self._lane, self._batch_lane = Lane(connection, hub.clients), Lane(connection, hub.clients)

    async def run(self) -> None:
        await jsonrpc.serve(self._connection, self._lane, self._limits, self._dispatch)

    def _dispatch(self, message: Any, size: int) -> None:
        if isinstance(message, list):
            self._lane.add(Job(lambda: self._reply_to_batch(message), size=size))
        elif (method := _method_of(message)) in (None, methods.PING, methods.STATUS):
            start_eagerly(self._reply(message))
        else:
            self._lane.add(Job(lambda: self._reply(message), method, message.get("params"), size=size))

    async def _reply_to_batch(self, batch: list[Any]) -> None:
        self._send(await self._batch(batch))

    async def _reply(self, message: object) -> None:
        self._send(await self._answer(message))

    def _send(self, answer: bytes | None) -> None:
        if answer:
            self._connection.write(answer + b"\n")

    async def _batch(self, batch: list[Any]) -> bytes | None:
        if not batch:
            return jsonrpc.failure(None, {"code": INVALID_REQUEST, "message": "The batch is empty. Add a request."})
        if len(batch) > self._limits.operations:
            message = f"The batch has {len(batch)} requests, and the limit is {self._limits.operations}. Split it."
            return jsonrpc.failure(None, Refusal("too_large", message).as_error())
        answers: list[bytes] = []

        async def run(message: object) -> None:
            if answer := await self._answer(message, is_overfull=sum(map(len, answers)) > self._limits.message_bytes):
                answers.append(answer)

        for message in batch:
            self._batch_lane.add(Job(partial(run, message), _method_of(message)))
            await self._batch_lane.finish()
        return b"[" + b",".join(answers) + b"]" if answers else None

    async def _answer(self, message: object, *, is_overfull: bool = False) -> bytes | None:
        try:
            request = jsonrpc.request(message)
        except BadMessage as bad:
            return jsonrpc.failure(bad.id, bad.error)
        try:
            if is_overfull:
                raise Refusal("too_large", "The replies to this batch are too large already. Send this one again.")
            answer = jsonrpc.success(request.id, await self._call(request))
        except Refusal as refusal:
            answer = jsonrpc.failure(request.id, refusal.as_error())
        except BadMessage as bad:
            answer = jsonrpc.failure(request.id, bad.error)
        return None if request.is_notification else answer

    async def _call(self, request: Request) -> object:
        method = methods.METHODS.get(request.method)
        if method is None:
            meant = arguments.suggestion(request.method, methods.METHODS)
            message = f"There is no method {request.method[:100]!r}.{meant} See docs/reference/protocol.md."
            raise BadMessage({"code": METHOD_NOT_FOUND, "message": message})
        if method.scope != "daemon":
            if self._lane.client is None:
                raise Refusal("invalid_params", "Send hello with your root first.")
            return await call(self._hub, self._lane.client, method.name, request.params)
        asked = arguments.parse(method.params, request.params, self._limits.operations)
        if isinstance(asked, params.Hello):
            return self._hello(asked)
        if method is methods.SHUTDOWN:
            self._hub.stopping.set()
        return status(self._hub) if method is methods.STATUS else {}

    def _hello(self, asked: params.Hello) -> replies.Hello:
        clients, pid = self._hub.clients, self._connection.peer.pid
        if asked.shell:
            client = clients.join_shell(asked, self._hub.hooks.commands.owner_of(pid))
        else:
            client = clients.join(asked, "native")
        self._lane.leave()
        self._lane.client = client
        client.notify = lambda method, notice: self._send(jsonrpc.notification(method, notice))
        client.pid = pid
        client.drain = self._connection.drain
        reply: replies.Hello = {"protocol": PROTOCOL, "version": VERSION, "client": client.name, "root": client.root}
        if client.agent:
            reply["agent"] = True
        return reply


def _method_of(message: object) -> Method[..., Any] | None:
    name = message.get("method") if isinstance(message, dict) else None
    return methods.METHODS.get(name) if isinstance(name, str) else None
