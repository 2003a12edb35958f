"""MCP's own messages, in each revision that editd speaks.

In the handshake revisions a host sends `initialize` once, before any request but `ping`. In the stateless revision each
request names its revision in `_meta`, each result is stamped with the server's name, and `server/discover` takes the
place of `initialize`. A request is judged by its own form, so a host may try one way and fall back on the other.
"""

from collections.abc import Collection
from typing import Any, NoReturn

import msgspec

from editd.protocol import VERSION, arguments
from editd.protocol.errors import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND
from editd.server.jsonrpc import BadMessage, Json, Request
from editd.server.mcp import tools

HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS = ("2026-07-28",)

_UNSUPPORTED_REVISION = -32022
_RESERVED = "io.modelcontextprotocol/"
_SERVER = {"name": "editd", "version": VERSION}
_STAMP = {"resultType": "complete", "_meta": {_RESERVED + "serverInfo": _SERVER}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}


class _Host(msgspec.Struct):
    name: str
    version: str


class _Initialize(msgspec.Struct, rename="camel"):
    protocol_version: str
    capabilities: Json
    client_info: _Host


class _Envelope(msgspec.Struct):
    revision: str = msgspec.field(name=_RESERVED + "protocolVersion")
    capabilities: Json = msgspec.field(name=_RESERVED + "clientCapabilities")


class Revisions:
    """Checks one host's requests, and answers all but its tool calls."""

    def __init__(self, names: Collection[str], instructions: str) -> None:
        self._names = names
        self._offer = {"capabilities": {"tools": {"listChanged": False}}, "instructions": instructions}
        self._is_initialized = False

    def result(self, request: Request) -> Json:
        """For a tool call, this is only what its revision adds to the tool's result. It raises BadMessage."""
        if not isinstance(request.id, int | str) or not isinstance(request.params, dict | None):
            _refuse(request, INVALID_REQUEST, "An id is a string or an integer, and params an object. Correct them.")
        try:
            return self._stateless(request) if _is_stateless(request) else self._with_handshake(request)
        except (msgspec.ValidationError, UnicodeError) as error:  # The second is for a lone surrogate in a key.
            _refuse(request, INVALID_PARAMS, f"{error}. Correct the request's params.")

    def _with_handshake(self, request: Request) -> Json:
        if request.method == "initialize":
            asked = msgspec.convert(request.params, _Initialize).protocol_version
            self._is_initialized = True
            revision = asked if asked in HANDSHAKE else HANDSHAKE[-1]
            return {"protocolVersion": revision, "serverInfo": _SERVER, **self._offer}
        if request.method == "ping":
            return {}
        result = self._about_tools(request)
        if not self._is_initialized:
            _refuse(request, INVALID_PARAMS, "Send initialize first, or name the revision in _meta.")
        return result

    def _stateless(self, request: Request) -> Json:
        if (asked := msgspec.convert(_meta(request), _Envelope).revision) not in STATELESS:
            data = {"supported": STATELESS, "requested": asked}
            _refuse(request, _UNSUPPORTED_REVISION, "Unsupported protocol version. Use a supported one.", data=data)
        if request.method == "server/discover":
            return {"supportedVersions": STATELESS, **self._offer, **_UNCACHED, **_STAMP}
        return self._about_tools(request) | (_UNCACHED if request.method == "tools/list" else {}) | _STAMP

    def _about_tools(self, request: Request) -> Json:
        if request.method == "tools/list":
            return {"tools": [tools.described(name) for name in self._names]}
        if request.method != "tools/call":
            _refuse(request, METHOD_NOT_FOUND, f"There is no method {request.method[:100]!r}. editd has only tools.")
        given = request.params or {}
        if not isinstance(name := given.get("name"), str) or not isinstance(given.get("arguments") or {}, dict):
            _refuse(request, INVALID_PARAMS, "A call has a tool's name, and its arguments as an object. Correct it.")
        if name not in self._names:
            meant = arguments.suggestion(name, self._names)
            _refuse(request, INVALID_PARAMS, f"There is no tool {name[:100]!r}.{meant} See tools/list.")
        return {}


def host_name(request: Request) -> str:
    """The name in `clientInfo`, from a handshake or from a stateless request, or ""."""
    host = (request.params or {}).get("clientInfo") or _meta(request).get(_RESERVED + "clientInfo")
    name = host.get("name") if isinstance(host, dict) else None
    return name if isinstance(name, str) else ""


def _is_stateless(request: Request) -> bool:
    return request.method != "initialize" and _RESERVED + "protocolVersion" in _meta(request)


def _meta(request: Request) -> Json:
    meta = (request.params or {}).get("_meta")
    return meta if isinstance(meta, dict) else {}


def _refuse(request: Request, code: int, message: str, **more: Any) -> NoReturn:
    raise BadMessage({"code": code, "message": message, **more}, request.id)
