"""JSON-RPC with a server, over its stdin and stdout."""

import asyncio
import itertools
import re
from collections.abc import Callable
from typing import Any, cast

import msgspec

from editd.protocol.errors import METHOD_NOT_FOUND
from editd.system.language.messages import Envelope
from editd.system.language.process import Launch, guarded
from editd.system.linux.processes import processor_ticks

_MAX_HEADER_BYTES = 1024
_MAX_MESSAGE_BYTES = 64 << 20
_MAX_UNREAD_BYTES = 256 << 20
_MAX_REASON = 300
_LENGTH = re.compile(rb"^content-length: *(\d{1,12})\r$", re.IGNORECASE | re.MULTILINE)
_TRY_AGAIN = (-32800, -32801, -32802)  # The server gave up on the request, because a file changed.
_TRY_AGAIN_AFTER_S = 0.02
# A server that owes the answer to a cancelled request has hung once it idles for one period, or after the last.
_WATCH_PERIOD_S, _WATCH_PERIODS = 3, 40
_IDLE_TICKS = 3


def brief(reason: str) -> str:
    """A server's words, fit to be quoted in a message."""
    return " ".join(reason[:_MAX_REASON].split())


class ServerFailure(Exception):
    """The server cannot be used any more. The message follows its name in a sentence."""


class ServerDeclined(Exception):
    """The server answered a request with an error."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(brief(reason))
        self.is_unsupported = code == METHOD_NOT_FOUND


class ServerConnection(asyncio.SubprocessProtocol):
    """Matches replies to requests. After the first failure, every request raises it, and `run` ends the process.

    `answer` gives the result for a request from the server, by its method and parameters. It hears notifications too.
    """

    def __init__(self, answer: Callable[[str, msgspec.Raw], object]) -> None:
        self._answer = answer
        self._numbers = itertools.count(1)
        self._awaited: dict[int | str, asyncio.Future[Envelope | None]] = {}
        self._received = bytearray()
        self._stdin: asyncio.WriteTransport | None = None
        self._pid = 0
        self._watch: asyncio.Task[None] | None = None
        self._started, self.ended = asyncio.Event(), asyncio.Event()
        self.failure: str | None = None
        self.on_failure: Callable[[], None] = lambda: None

    async def run(self, launch: Launch) -> None:
        try:
            if not self.failure:
                async with guarded(launch, self):
                    await self.ended.wait()
        except (OSError, ValueError) as error:
            self.fail(f"could not be started ({error})")
        finally:
            self.fail("was stopped")

    def fail(self, reason: str) -> ServerFailure:
        self.failure = self.failure or reason
        self._started.set()
        self.ended.set()
        while self._awaited:
            self._awaited.popitem()[1].set_result(None)
        self.on_failure()
        return ServerFailure(self.failure)

    def notify(self, method: str, params: object = msgspec.UNSET) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: object, shape: Any) -> Any:
        """The result, as `shape`. It raises ServerDeclined or ServerFailure, and has no time limit of its own."""
        await self._started.wait()
        while (reply := await self._exchange(method, params)).error:
            if reply.error.code not in _TRY_AGAIN:
                raise ServerDeclined(reply.error.code, reply.error.message)
            await asyncio.sleep(_TRY_AGAIN_AFTER_S)
        try:
            return msgspec.json.decode(reply.result, type=shape)
        except (ValueError, RecursionError):
            raise self.fail(f"sent a reply to {method} that makes no sense") from None

    async def settled(self) -> None:
        """Returns once every cancelled request has been answered, or the server has been killed for not answering."""
        if self._awaited:
            await asyncio.wait(self._awaited.values())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        process = cast(asyncio.SubprocessTransport, transport)
        self._pid, self._stdin = process.get_pid(), cast(asyncio.WriteTransport, process.get_pipe_transport(0))
        self._started.set()

    def pipe_data_received(self, fd: int, data: bytes | bytearray) -> None:
        self._received += data
        try:
            while not self.failure and (body := self._next_body()) is not None:
                self._dispatch(msgspec.json.decode(body, type=Envelope))
        except (ValueError, RecursionError):
            self.fail("sent something that is not LSP")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.process_exited()

    def process_exited(self) -> None:
        self.fail("has exited")

    async def _exchange(self, method: str, params: object) -> Envelope:
        if self.failure:
            raise ServerFailure(self.failure)
        number = next(self._numbers)
        awaited = self._awaited[number] = asyncio.Future[Envelope | None]()
        self._send(id=number, method=method, params=params)
        try:
            reply = await asyncio.shield(awaited)
        except asyncio.CancelledError:
            self.notify("$/cancelRequest", {"id": number})
            if self._watch is None or self._watch.done():
                self._watch = asyncio.create_task(self._kill_if_hung())
            raise
        if reply is None:
            raise ServerFailure(self.failure)
        return reply

    async def _kill_if_hung(self) -> None:
        """LSP has a server answer even a cancelled request. One that is loading a project does so late."""
        await asyncio.sleep(0)  # The rest of the requests are being cancelled too.
        owed = list(self._awaited.values())
        for _ in range(_WATCH_PERIODS):
            ticks = await asyncio.to_thread(processor_ticks, self._pid)
            if not owed or not (await asyncio.wait(owed, timeout=_WATCH_PERIOD_S))[1]:
                return
            if await asyncio.to_thread(processor_ticks, self._pid) - ticks < _IDLE_TICKS:
                break
        self.fail("has hung")

    def _send(self, **fields: object) -> None:
        if self._stdin and not self.failure:
            given = {name: value for name, value in fields.items() if value is not msgspec.UNSET}
            body = msgspec.json.encode({"jsonrpc": "2.0", **given})
            self._stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            if self._stdin.get_write_buffer_size() > _MAX_UNREAD_BYTES:
                self.fail("has stopped reading")

    def _next_body(self) -> bytearray | None:
        """Takes a whole message out of what was received, if there is one."""
        end = self._received.find(b"\r\n\r\n", 0, _MAX_HEADER_BYTES)
        if end < 0 and len(self._received) < _MAX_HEADER_BYTES:
            return None
        start = end + 4
        length = _LENGTH.search(self._received, 0, start)
        if not length or (size := int(length[1])) > _MAX_MESSAGE_BYTES:
            raise ValueError
        if len(self._received) < start + size:
            return None
        body = self._received[start : start + size]
        del self._received[: start + size]
        return body

    def _dispatch(self, message: Envelope) -> None:
        if message.method is not None:
            result = self._answer(message.method, message.params)
            if message.id is not None:
                self._send(id=message.id, result=result)
        elif message.id is None:
            return
        elif (awaited := self._awaited.pop(message.id, None)) is None:
            raise ValueError
        else:
            awaited.set_result(message)
