"""One client's byte stream, with a bound on what is buffered in each direction."""

import asyncio
from collections.abc import Callable
from typing import cast

from editd.system.linux.sockets import Hangups, is_readable, peer_of

_MAX_UNREAD_BYTES = 4 << 20
_MAX_UNSENT_BYTES = 1 << 20
_DROP_AT_UNSENT_BYTES = 512 << 20  # Unsent bytes at which a client that does not read is dropped.

_inbox = memoryview(bytearray(1 << 18))  # Shared: its bytes are copied out before the loop reads another socket.


class TooLong(Exception):
    """A line was longer than the limit. `head` is its start; the next read skips the rest."""

    def __init__(self, head: bytes) -> None:
        self.head = head


def _leave_line(line: bytes) -> bool:
    return False


class Connection(asyncio.BufferedProtocol):
    """Lines and bytes from one client, and replies to it.

    Reads raise EOFError once the client has sent all that it will. The client may then still wait for answers, so
    those in `on_gone` are called only when it has closed its end altogether.

    Most clients send one line and wait. If `read_line` is waiting for just such a line, it is offered to `take_line`,
    which spares it a turn of the event loop. If that returns true, the line is done with, and `read_line` waits on.
    """

    def __init__(self, on_open: "Callable[[Connection], None]", hangups: Hangups) -> None:
        self._on_open, self._hangups = on_open, hangups
        self.on_gone: list[Callable[[], None]] = []
        self.take_line: Callable[[bytes], bool] = _leave_line
        self.is_gone = False
        self.is_stopping = False  # The daemon is stopping, and starts no more of this client's requests.
        self._loop = asyncio.get_running_loop()
        self._buffer = bytearray()
        self._is_ended = self._is_skipping = self._is_paused = False
        self._more: asyncio.Future[None] | None = None  # Set while the reader waits.
        self._writable = asyncio.Event()
        self._writable.set()
        self.closed = asyncio.Event()

    @property
    def is_behind(self) -> bool:
        return not self._writable.is_set()

    @property
    def has_new_input(self) -> bool:
        """Whether the client has sent bytes that the reader will get within two turns of the event loop."""
        return self._more is not None and (self._more.done() or is_readable(self._descriptor))

    async def peek(self, size: int) -> bytes:
        """The next `size` bytes, or fewer if a line ends first. They stay to be read."""
        while len(self._buffer) < size and b"\n" not in self._buffer:
            await self._wait()
        return bytes(self._buffer[:size])

    async def read_line(self, limit: int) -> bytes:
        """A line with its LF. A last line may lack it."""
        while self._is_skipping:
            end = self._buffer.find(b"\n") + 1
            del self._buffer[: end or None]
            self._is_skipping = not end
            if not end:
                await self._wait()
        searched = 0
        while not (end := self._buffer.find(b"\n", searched) + 1) and len(self._buffer) <= limit:
            searched = len(self._buffer)
            if self._is_ended and searched:
                return self._take(searched)
            await self._wait()
        if not end or end > limit + 1:
            self._is_skipping = True
            raise TooLong(bytes(self._buffer[:1024]))
        return self._take(end)

    async def read_exactly(self, size: int) -> bytes:
        while len(self._buffer) < size:
            await self._wait()
        return self._take(size)

    def write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)
            if self._transport.get_write_buffer_size() > _DROP_AT_UNSENT_BYTES:
                self._transport.abort()

    async def drain(self) -> None:
        """Waits while the client is behind in reading."""
        await self._writable.wait()

    def stop_reading(self) -> None:
        """Ends the input here. What was not yet read is dropped."""
        self.is_stopping = True
        self._buffer.clear()
        self._transport.pause_reading()
        self.eof_received()

    def close(self) -> None:
        self._transport.close()

    def abort(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(_MAX_UNSENT_BYTES)
        self.peer = peer_of(transport.get_extra_info("socket"))
        self._descriptor: int = transport.get_extra_info("socket").fileno()
        self._hangups.watch(self._descriptor, self._note_gone)
        self._on_open(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return _inbox

    def buffer_updated(self, nbytes: int) -> None:
        data = _inbox[:nbytes].tobytes()
        is_awaited = self._more and not (self._more.done() or self._buffer or self._is_skipping)
        if is_awaited and data.find(b"\n") == nbytes - 1 and self.take_line(data):
            return
        self._buffer += data
        if len(self._buffer) > _MAX_UNREAD_BYTES:
            self._is_paused = True
            self._transport.pause_reading()
        self._wake()

    def eof_received(self) -> bool:
        self._is_ended = True
        self._wake()
        return True  # Replies can still be sent.

    def connection_lost(self, exc: Exception | None) -> None:
        self.take_line = _leave_line  # Or the session would wait for the garbage collector.
        self.eof_received()
        self._writable.set()
        self.closed.set()
        self._hangups.unwatch(self._descriptor)
        self._note_gone()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def _note_gone(self) -> None:
        self.is_gone = True
        while self.on_gone:
            self.on_gone.pop(0)()  # Removed, or the session would wait for the garbage collector.

    def _take(self, size: int) -> bytes:
        with memoryview(self._buffer) as view:
            data = bytes(view[:size])
        del self._buffer[:size]
        return data

    async def _wait(self) -> None:
        if self._is_ended:
            raise EOFError
        if self._is_paused:
            self._is_paused = False
            self._transport.resume_reading()
        self._more = self._loop.create_future()
        try:
            await self._more
        finally:
            self._more = None

    def _wake(self) -> None:
        if self._more and not self._more.done():
            self._more.set_result(None)
