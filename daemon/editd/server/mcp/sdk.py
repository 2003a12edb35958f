"""The official SDK's server for one connection, driven one message at a time."""

import asyncio
from collections.abc import Collection
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from editd.protocol import VERSION, arguments
from editd.protocol.errors import INVALID_PARAMS, INVALID_REQUEST
from editd.server.jsonrpc import Request
from editd.server.mcp import tools
from editd.service.tasks.threads import spawn


class Sdk:
    """Checks and answers MCP's own messages. It runs no tool: a call that it accepts gets an empty result at once.

    The session then runs the tool itself, so that a slow tool never holds up a ping or a cancellation.
    """

    def __init__(self, names: Collection[str], instructions: str) -> None:
        async def on_list(context: object, params: object) -> Any:
            return types.ListToolsResult.model_validate({"tools": [tools.described(name) for name in names]})

        async def on_call(context: object, params: types.CallToolRequestParams) -> Any:
            if params.name not in names:
                meant = arguments.suggestion(params.name, names)
                raise MCPError(INVALID_PARAMS, f"There is no tool {params.name[:100]!r}.{meant} See tools/list.")
            return types.CallToolResult(content=[])

        server: Server[Any] = Server(
            "editd", version=VERSION, instructions=instructions, on_list_tools=on_list, on_call_tool=on_call
        )
        self._input, inbound = anyio.create_memory_object_stream[SessionMessage | Exception](1)
        outbound, self._output = anyio.create_memory_object_stream[SessionMessage](1)
        self._running = spawn(server.run(inbound, outbound, server.create_initialization_options()))

    async def ask(self, request: Request) -> dict[str, Any] | None:
        """The response's `result` or `error`, under that key. A notification has none."""
        fields = {"jsonrpc": "2.0", "method": request.method, "params": request.params}
        try:
            message = (
                types.JSONRPCNotification.model_validate(fields)
                if request.is_notification
                else types.JSONRPCRequest.model_validate({**fields, "id": request.id})
            )
        except ValidationError:
            error = {"code": INVALID_REQUEST, "message": "An id is a string or an integer, and params an object."}
            return None if request.is_notification else {"error": error}
        await self._input.send(SessionMessage(message))
        while not request.is_notification:
            response = (await self._output.receive()).message
            if isinstance(response, types.JSONRPCResponse):
                return {"result": response.result}
            if isinstance(response, types.JSONRPCError):
                # Where `data` is only text, it repeats the request. In editd's errors it is an object or absent.
                has_data = isinstance(response.error.data, dict)
                return {"error": response.error.model_dump(exclude=None if has_data else {"data"})}
        return None

    async def close(self) -> None:
        self._input.close()
        await asyncio.wait([self._running])
        self._output.close()
