"""The dialect of `editd hook`: one line with an event, and one line with the verdict."""

import msgspec

from editd.protocol import HOOK_PREFIX
from editd.protocol.errors import Refusal
from editd.server import jsonrpc
from editd.server.connection import Connection, TooLong
from editd.server.jsonrpc import BadMessage
from editd.service.hooks.events import HookEvent, Verdict
from editd.service.hub import Hub
from editd.service.tasks.background import log_failure


async def serve(hub: Hub, connection: Connection) -> None:
    """Whatever is not understood or goes wrong gets an empty verdict, so that the host goes on."""
    pid, limits = connection.peer.pid, hub.settings.limits
    verdict: Verdict = {}
    try:
        line = await connection.read_line(limits.message_bytes)
        event = msgspec.convert(jsonrpc.decode(line.removeprefix(HOOK_PREFIX), limits), HookEvent, strict=False)
        verdict = await hub.hooks.answer(event, pid)
    except (EOFError, TooLong, BadMessage, msgspec.ValidationError, UnicodeError, Refusal, OSError):
        pass
    except Exception as error:
        log_failure("A hook", error)
    connection.write(jsonrpc.encode(verdict) + b"\n")
