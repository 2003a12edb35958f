"""`editd lsp`: copies bytes between an editor's stdio and the socket, until either side ends."""

import _socket
import _thread
import contextlib
import os
import re

from editd.protocol import locations
from editd_client.cli.grammar import Values
from editd_client.cli.streams import read_some, write_all
from editd_client.connect import connect
from editd_client.link import CHUNK, dial, unreachable

# Inside a buffer's text the quotes would be escaped, so this finds only messages.
_ENDING = re.compile(rb'"method"\s*:\s*"(shutdown|exit)"')
_OVERLAP_BYTES = 64  # Kept from one chunk for the next, in case a match spans both.


def lsp(values: Values) -> None:
    address = locations.socket_path()
    # LSP has no say in the daemon's version, so a native connection sees to that first.
    connect(address, lambda link: link.ask("status", {}))[0].close()
    if (link := dial(address)) is None:
        raise unreachable("The daemon stopped just now. Start the language server again.")
    link.socket.setblocking(True)
    endings: list[bytes] = []
    _thread.start_new_thread(_to_daemon, (link.socket, endings))
    with contextlib.suppress(ConnectionError):
        while chunk := link.socket.recv(CHUNK):
            write_all(1, chunk)
    status = 1 if endings == [b"exit"] else 0  # LSP's rule for an exit with no shutdown before it.
    os._exit(status)  # The other thread may be in the middle of a read.


def _to_daemon(socket: _socket.socket, endings: list[bytes]) -> None:
    """Passes on the editor's bytes, and adds to `endings` the first `shutdown` or `exit` among them."""
    recent = b""
    with contextlib.suppress(OSError):
        while chunk := read_some(0):
            recent = recent[-_OVERLAP_BYTES:] + chunk
            if not endings and (found := _ENDING.search(recent)):
                endings.append(found[1])
            socket.sendall(chunk)
    with contextlib.suppress(OSError):
        socket.shutdown(_socket.SHUT_WR)  # The daemon answers what it has, and closes.
