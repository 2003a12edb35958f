"""One connection to the daemon's socket."""

from __future__ import annotations

import _socket  # `socket` spends 4 ms on building enums.
import os
import select
import sys
import time

from editd.protocol import locations
from editd_client import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from editd_client.errors import Unreachable

CHUNK = 1 << 16
PATIENCE_S = 30.0  # For what a healthy daemon does at once: start, greet, stop.


class Link:
    """A non-blocking socket, and the bytes received from it. Deadlines are on the monotonic clock."""

    def __init__(self, socket: _socket.socket) -> None:
        self.socket = socket
        self.received = bytearray()
        self.ended = False
        self._searched = 0

    def close(self) -> None:
        self.socket.close()

    def peer(self) -> tuple[int, int]:
        """The pid and uid of the process that began to listen, which may be systemd."""
        found = self.socket.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
        return int.from_bytes(found[:4], sys.byteorder), int.from_bytes(found[4:8], sys.byteorder)

    def pull(self) -> bool:
        """Takes in what has arrived, without waiting, and says whether there was anything."""
        try:
            chunk = self.socket.recv(CHUNK)
        except BlockingIOError:
            return False
        except ConnectionError:
            chunk = b""
        self.received += chunk
        self.ended = not chunk
        return not self.ended

    def next_line(self) -> bytes | None:
        """The next whole line that was taken in, with its line break."""
        end = self.received.find(b"\n", self._searched) + 1
        if not end:
            self._searched = len(self.received)
            return None
        line = bytes(self.received[:end])
        del self.received[:end]
        self._searched = 0
        return line

    def read_line(self, deadline: float | None) -> bytes:
        while (line := self.next_line()) is None:
            if self.ended:
                raise ConnectionResetError
            self._wait(select.POLLIN, deadline)
            self.pull()
        return line

    def push(self, data: memoryview) -> memoryview:
        """Sends as much as the socket takes now, and returns the rest."""
        try:
            return data[self.socket.send(data, _socket.MSG_NOSIGNAL) :]
        except BlockingIOError:
            return data

    def send(self, data: bytes, deadline: float | None) -> None:
        rest = memoryview(data)
        while rest := self.push(rest):
            self._wait(select.POLLIN | select.POLLOUT, deadline)
            self.pull()  # The daemon may not read on until its own output is taken.

    def ask(self, method: str, params: dict[str, Any], seconds: float = PATIENCE_S) -> Any:
        """One request on a link that is otherwise silent."""
        deadline = time.monotonic() + seconds
        self.send(codec.encode({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}), deadline)
        while "method" in (reply := codec.decode(self.read_line(deadline))):
            pass
        if "error" in reply:
            from editd_client.errors import refusal

            raise refusal(reply["error"])
        return reply["result"]

    def _wait(self, events: int, deadline: float | None) -> None:
        poller = select.poll()
        poller.register(self.socket, events)
        if not poller.poll(milliseconds_until(deadline)):
            raise TimeoutError


def milliseconds_until(deadline: float | None) -> float | None:
    return None if deadline is None else min(max(0.0, deadline - time.monotonic()) * 1000, 2**31 - 1)


def dial(address: str) -> Link | None:
    """A link to this user's daemon, or None if nothing listens."""
    if problem := locations.socket_problem(address):
        raise unreachable(problem)
    link = Link(_socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM))
    try:
        _connect(link.socket, address)
    except OSError as error:
        link.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        raise unreachable(f"The socket {address} cannot be used ({error.strerror}). Run `editd doctor`.") from None
    if (uid := link.peer()[1]) != os.geteuid():
        link.close()
        raise unreachable(f"Another user (uid {uid}) listens on {address}. Set EDITD_SOCKET to a private path.")
    return link


def _connect(socket: _socket.socket, address: str) -> None:
    socket.setblocking(False)
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return socket.connect(address)
        except BlockingIOError:  # The backlog is full, and a Unix socket cannot be polled for room in it.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def silent(address: str) -> Unreachable:
    return unreachable(f"The daemon on {address} does not answer. Run `editd doctor`.")


def unreachable(message: str) -> Unreachable:
    """Saves a command that succeeds from loading the exceptions."""
    from editd_client.errors import Unreachable

    return Unreachable(message)
