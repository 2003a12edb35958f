"""One MCP host's connection, through its relay."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from editd.protocol import RELAY_PREFIX, VERSION, arguments, params
from editd.protocol.declare import Minimum, Record
from editd.protocol.errors import Refusal
from editd.server import jsonrpc
from editd.server.connection import Connection, TooLong
from editd.server.jsonrpc import BadMessage, Request
from editd.server.lane import Job, Lane
from editd.server.mcp import revisions, tools
from editd.server.mcp.answering import Answerer
from editd.server.mcp.fitting import Sizes
from editd.service.clients.client import Client
from editd.service.clients.clients import real_folder
from editd.service.hub import Hub


class _Opening(Record):
    """The relay's first line."""

    root: str
    name: str | None = None
    tools: str = "default"
    max_size: Annotated[int | None, Minimum(1)] = None
    path_env: str | None = None
    resume: str | None = None
    label: str | None = None
    compact: bool = False


async def serve(hub: Hub, connection: Connection) -> None:
    try:
        line = await connection.read_line(1 << 20)
        given = jsonrpc.decode(line.removeprefix(RELAY_PREFIX), hub.settings.limits)
        session = _Session(hub, connection, arguments.parse(_Opening, given, 1))
    except (TooLong, BadMessage, Refusal) as error:
        reason = error.message if isinstance(error, Refusal) else "The first line is not a relay's. Use editd mcp."
        _tell_relay(connection, {"error": reason, "version": VERSION})
        return
    reads = [name for name, method in session.tools.items() if not method.changes]
    _tell_relay(connection, {"version": VERSION, "reads": reads, "message_bytes": hub.settings.limits.message_bytes})
    await session.run()


def _tell_relay(connection: Connection, message: Mapping[str, object]) -> None:
    connection.write(RELAY_PREFIX + jsonrpc.encode(message) + b"\n")


class _Session:
    """Reads the host's messages. Tool calls go into the lane, and all else is answered at once."""

    def __init__(self, hub: Hub, connection: Connection, opening: _Opening) -> None:
        self._hub, self._connection, self._opening = hub, connection, opening
        self.tools = tools.chosen(opening.tools)
        self._revisions = revisions.Revisions(self.tools, tools.instructions(real_folder(opening.root)))
        self._lane = Lane(connection, hub.clients)
        self._answerer: Answerer | None = None

    async def run(self) -> None:
        await jsonrpc.serve(self._connection, self._lane, self._hub.settings.limits, self._dispatch)

    def _dispatch(self, message: object, size: int) -> None:
        if jsonrpc.is_response(message):
            return
        try:
            request = jsonrpc.request(message)
            if not request.is_notification:
                self._answer(request, size)
            elif request.method == "notifications/cancelled" and isinstance(request.params, dict):
                self._lane.cancel(request.params.get("requestId"))
        except Refusal as refusal:
            self._connection.write(jsonrpc.failure(request.id, refusal.as_error()) + b"\n")

    def _answer(self, request: Request, size: int) -> None:
        result = self._revisions.result(request)
        if self._lane.client is None and request.method != "ping":
            self._join(revisions.host_name(request))
        if self._lane.client and request.method == "tools/call":
            name, given = request.params["name"], request.params.get("arguments")
            caller = self._hub.callers.of_call(self._lane.client, request.params.get("_meta"), name, given)
            caller.notify = partial(self._on_notice, caller)
            run = partial(self._answer_call, request.id, caller, name, given, result)
            self._lane.add(Job(run, self.tools[name], given, request.id, size))
        else:
            self._connection.write(jsonrpc.success(request.id, result) + b"\n")

    async def _answer_call(
        self, id: jsonrpc.Id, caller: Client, name: str, given: object, stamp: dict[str, Any]
    ) -> None:
        assert self._answerer
        result = await self._answerer.answer(caller, name, given)
        self._connection.write(jsonrpc.success(id, result | stamp) + b"\n")

    def _join(self, host: str) -> None:
        """The client comes into being with the first request that can say the host's name."""
        opening = self._opening
        name = opening.name or host.removesuffix("-mcp-client").removesuffix("-cli") or "mcp"
        hello = params.Hello(
            root=opening.root, name=name, path_env=opening.path_env, resume=opening.resume, label=opening.label
        )
        self._hub.agents.join_relay(hello, host, self._connection.peer.pid, opening.name, self._on_client)
        self._answerer = Answerer(self._hub, Sizes.for_host(host, opening.max_size), opening.compact)

    def _on_client(self, client: Client) -> None:
        self._lane.client = client
        _tell_relay(self._connection, {"client": client.name})

    def _on_notice(self, client: Client, method: str, notice: Mapping[str, Any]) -> None:
        """A host would not show a notification to its model, so a stale claim becomes news."""
        if method == "claims/invalidated":
            real = os.path.join(client.root, notice["path"])
            self._hub.news.note_stale_claim(client, real, notice["known_hash"], notice["by"])
