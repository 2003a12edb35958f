"""editd answers MCP's own messages as a server built on the official SDK does, in every revision."""

import anyio
import mcp_types as types
import pytest
from mcp import MCPError
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage
from mcp_types import version

from editd.protocol import VERSION
from editd.server.mcp import revisions, tools

ME = {"name": "host", "version": "1"}
REQUESTS = [
    *((method, {}) for method in ("ping", "tools/list", "server/discover", "resources/list", "prompts/list", "x")),
    ("tools/list", {"cursor": "1"}),
    ("logging/setLevel", {"level": "info"}),
    ("tools/call", {"name": "release"}),
    ("tools/call", {"name": "release", "arguments": None}),
    ("tools/call", {"name": "release", "arguments": [1]}),
    ("tools/call", {"name": "shutdown", "arguments": {}}),
    ("tools/call", {"name": ["release"]}),
    ("tools/call", {}),
]


def _handshake(revision):
    hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": ME}
    incomplete = [("initialize", {name: hello[name] for name in hello if name != left_out}) for left_out in hello]
    return [*REQUESTS, *incomplete, ("tools/list", {}), ("initialize", hello), *REQUESTS]


def _stateless(revision):
    def envelope(**fields):
        return {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in fields.items()}}

    right = envelope(protocolVersion=revision, clientCapabilities={}, clientInfo=ME)
    wrong = [envelope(protocolVersion=other, clientCapabilities={}) for other in ("2025-11-25", "2999-01-01", 7)]
    wrong += [envelope(protocolVersion=revision), {}]
    return [*((method, params | right) for method, params in REQUESTS), *(("tools/list", each) for each in wrong)]


def _oracle(root):
    async def on_list(context, params):
        return types.ListToolsResult.model_validate({"tools": [tools.described("release")]})

    async def on_call(context, params):
        if params.name != "release":
            raise MCPError(types.INVALID_PARAMS, "")
        return types.CallToolResult(content=[types.TextContent(text='{"released":[]}')])

    about = tools.instructions(str(root))
    return Server("editd", version=VERSION, instructions=about, on_list_tools=on_list, on_call_tool=on_call)


def _less_wording(response):
    if error := response.get("error"):
        return error["code"], error["data"] if isinstance(error.get("data"), dict) else None
    return response["result"]


def test_editd_speaks_the_revisions_that_the_sdk_knows():
    assert (*revisions.HANDSHAKE, *revisions.STATELESS) == version.KNOWN_PROTOCOL_VERSIONS


@pytest.mark.parametrize("revision", [*version.KNOWN_PROTOCOL_VERSIONS, "1999-01-01"])
async def test_each_answer_is_the_sdks(relay, daemon, work, revision):
    host, server = relay(daemon, "--tools", "release"), _oracle(work.root)
    requests, inbound = anyio.create_memory_object_stream(1)
    outbound, responses = anyio.create_memory_object_stream(1)
    async with anyio.create_task_group() as group, responses, requests:
        group.start_soon(server.run, inbound, outbound, server.create_initialization_options())
        for method, params in (_stateless if revision in revisions.STATELESS else _handshake)(revision):
            request = types.JSONRPCRequest(jsonrpc="2.0", id=host.send(method, **params), method=method, params=params)
            await requests.send(SessionMessage(request))
            expected = (await responses.receive()).message.model_dump()
            assert _less_wording(host.receive()) == _less_wording(expected), (method, params)


def test_a_host_may_fall_back_on_the_handshake(relay, daemon):
    host = relay(daemon)
    method, params = _stateless(revisions.STATELESS[-1])[2]
    assert host.call(method, **params)["supportedVersions"]
    assert "clock" in host.initialize().tool("changes")


@pytest.mark.parametrize("fields", [b'"id":1.5', b'"id":null', b'"id":1,"params":[]'])
def test_a_request_of_the_wrong_shape_is_invalid(relay, daemon, fields):
    host = relay(daemon)
    host.write(b'{"jsonrpc":"2.0","method":"tools/list",%s}' % fields)
    assert host.receive()["error"]["code"] == -32600
