"""One MCP host's connection.

The SDK does the protocol: the handshake or discovery, listing, pings, and every error. It takes longer over a call than
the tool does, so once it has accepted a host, well-formed calls in that same revision go straight to the tool.
"""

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
from editd.server.mcp import tools
from editd.server.mcp.answering import Answerer
from editd.server.mcp.sdk import Sdk
from editd.server.mcp.sizes import Sizes
from editd.service.clients.client import Client
from editd.service.clients.clients import real_folder
from editd.service.hub import Hub

_RESERVED = "io.modelcontextprotocol/"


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
    _tell_relay(connection, {"version": VERSION})
    await session.run()


def _tell_relay(connection: Connection, message: Mapping[str, str]) -> None:
    connection.write(RELAY_PREFIX + jsonrpc.encode(message) + b"\n")


class _Session:
    """Reads the host's messages. Tool calls go into the lane, and all else is answered at once."""

    def __init__(self, hub: Hub, connection: Connection, opening: _Opening) -> None:
        self._hub, self._connection, self._opening = hub, connection, opening
        self._tools = tools.chosen(opening.tools)
        self._sdk = Sdk(self._tools, tools.instructions(real_folder(opening.root)))
        self._lane = Lane(connection)
        connection.on_gone = self._on_gone
        self._client: Client | None = None
        self._answerer: Answerer | None = None
        # The envelope that the SDK has accepted (empty after a handshake), and what it adds to each result under it.
        self._envelope: dict[str, Any] | None = None
        self._stamp: dict[str, Any] = {}

    async def run(self) -> None:
        try:
            async for message, size in jsonrpc.messages(self._connection, self._hub.settings.limits):
                if not (isinstance(message, dict) and "method" not in message and message.keys() & {"result", "error"}):
                    await self._dispatch(message, size)
            await self._lane.finish()
        finally:
            self._leave()
            await self._sdk.close()

    def _on_gone(self) -> None:
        self._lane.stop_reads()
        self._leave()

    def _leave(self) -> None:
        if self._client:
            self._hub.clients.leave(self._client)

    async def _dispatch(self, message: object, size: int) -> None:
        try:
            request = jsonrpc.request(message)
            client = self._client or self._join(request)
        except (BadMessage, Refusal) as error:
            bad = error if isinstance(error, BadMessage) else BadMessage(error.as_error(), request.id)
            self._connection.write(jsonrpc.failure(bad.id, bad.error) + b"\n")
            return
        if request.method == "notifications/cancelled" and request.is_notification:
            if isinstance(request.params, dict):
                self._lane.cancel(request.params.get("requestId"))
        elif (client and self._is_plain_call(request)) or await self._ask_sdk(request):
            name, given = request.params["name"], request.params.get("arguments")
            assert client is not None
            caller = self._hub.callers.of_call(client, request.params.get("_meta"), name, given)
            run = partial(self._answer_call, request.id, caller, name, given, self._stamp)
            await self._lane.add(Job(run, self._tools[name], given, request.id, size))

    def _is_plain_call(self, request: Request) -> bool:
        given = request.params
        return (
            request.method == "tools/call"
            and isinstance(request.id, int | str)
            and isinstance(given, dict)
            and given.keys() <= {"name", "arguments", "_meta"}
            and isinstance(given.get("name"), str)
            and given["name"] in self._tools
            and isinstance(given.get("arguments") or {}, dict)
            and self._envelope is not None
            and _envelope(request) == self._envelope
        )

    async def _answer_call(
        self, id: jsonrpc.Id, caller: Client, name: str, given: object, stamp: dict[str, Any]
    ) -> None:
        assert self._answerer
        result = await self._answerer.answer(caller, name, given)
        self._connection.write(jsonrpc.success(id, result | stamp) + b"\n")

    async def _ask_sdk(self, request: Request) -> bool:
        """Answers the request, unless it is a tool call that the SDK accepts. Returns whether it is."""
        if (response := await self._sdk.ask(request)) is None:
            return False
        if "result" in response and request.method == "tools/call":
            self._envelope = _envelope(request)
            self._stamp = {key: value for key, value in response["result"].items() if key in ("resultType", "_meta")}
            return True
        if "result" in response and request.method == "initialize":
            self._envelope, self._stamp = {}, {}
        self._connection.write(jsonrpc.encode({"jsonrpc": "2.0", "id": request.id, **response}) + b"\n")
        return False

    def _join(self, request: Request) -> Client | None:
        """The client comes into being with the first request that can say the host's name."""
        if request.is_notification or request.method == "ping":
            return None
        opening, host = self._opening, _host_name(request)
        name = opening.name or host or "mcp"
        hello = params.Hello(
            root=opening.root, name=name, path_env=opening.path_env, resume=opening.resume, label=opening.label
        )
        client = self._hub.agents.join_relay(hello, host, self._connection.peer.pid, is_named=bool(opening.name))
        self._client = self._lane.client = client
        client.notify = self._on_notice
        self._answerer = Answerer(self._hub, Sizes.for_host(host, opening.max_size), opening.compact)
        _tell_relay(self._connection, {"client": client.name})
        return client

    def _on_notice(self, method: str, notice: Mapping[str, Any]) -> None:
        """A host would not show a notification to its model, so a stale claim becomes news."""
        if self._client and method == "claims/invalidated":
            real = os.path.join(self._client.root, notice["path"])
            self._hub.news.note_stale_claim(self._client, real, notice["known_hash"], notice["by"])


def _host_name(request: Request) -> str:
    """The name in `clientInfo`, from a handshake or from a stateless request, or ""."""
    given = request.params if isinstance(request.params, dict) else {}
    host = given.get("clientInfo") or _envelope(request).get(_RESERVED + "clientInfo")
    name = host.get("name") if isinstance(host, dict) else None
    return name if isinstance(name, str) else ""


def _envelope(request: Request) -> dict[str, Any]:
    meta = request.params.get("_meta") if isinstance(request.params, dict) else None
    return {key: value for key, value in meta.items() if key.startswith(_RESERVED)} if isinstance(meta, dict) else {}
