"""What Linux says about the other end of a Unix socket."""

import select
import socket
import struct
from collections.abc import Callable
from typing import NamedTuple


class Peer(NamedTuple):
    """The process that connected."""

    pid: int
    uid: int


def peer_of(connected: socket.socket) -> Peer:
    pid, uid, _ = struct.unpack("iII", connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return Peer(pid, uid)


def is_readable(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))


class Hangups:
    """Reports peers that have closed their socket altogether.

    To a reader, such a peer looks like one that has only stopped sending and still waits for answers. epoll tells the
    two apart. Call `report` whenever `descriptor` is readable.
    """

    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._callbacks: dict[int, Callable[[], None]] = {}
        self.descriptor = self._epoll.fileno()

    def watch(self, descriptor: int, on_hangup: Callable[[], None]) -> None:
        self._epoll.register(descriptor, 0)  # A hang-up is reported whatever is asked for.
        self._callbacks[descriptor] = on_hangup

    def unwatch(self, descriptor: int) -> None:
        if self._callbacks.pop(descriptor, None):
            self._epoll.unregister(descriptor)

    def report(self) -> None:
        for descriptor, _ in self._epoll.poll(0):
            on_hangup = self._callbacks[descriptor]
            self.unwatch(descriptor)
            on_hangup()
