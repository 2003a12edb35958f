"""The MCP host's side of the relay: whole lines from stdin, and a queue to stdout."""

from __future__ import annotations

import os

from editd_client.link import CHUNK

_KEPT_END_BYTES = 4096  # Of each end of an oversized line, to find its id there.


class Host:
    """Neither direction blocks. `ended` says that stdin is closed, and `unwritten` is what stdout has yet to take."""

    def __init__(self, unwritten: bytes = b"", partial: bytes = b"", oversized: bool = False) -> None:
        self.ended = False
        self.unwritten = bytearray(unwritten)
        self._partial = bytearray(partial)
        self._oversized = oversized

    def state(self) -> tuple[bytes, bytes, bool]:
        return bytes(self.unwritten), bytes(self._partial), self._oversized

    def read(self, limit: int) -> list[tuple[bytes, bool]]:
        """The lines that one read completes, and whether each is whole. Of an oversized one only the ends are kept."""
        try:
            chunk = os.read(0, CHUNK)
        except BlockingIOError:
            return []
        except OSError:
            chunk = b""
        self.ended = not chunk
        if not self._partial and chunk.startswith(b"{") and chunk.find(b"\n") == len(chunk) - 1:
            return [(chunk, True)]
        *endings, rest = (chunk or b"\n").split(b"\n")
        lines = []
        for ending in endings:
            self._hold(ending, limit)
            if self._partial and not self._partial.isspace():
                lines.append((b"".join((self._partial, b"\n")), not self._oversized))
            self._partial.clear()
            self._oversized = False
        self._hold(rest, limit)
        return lines

    def _hold(self, piece: bytes, limit: int) -> None:
        self._partial += piece
        if self._oversized or len(self._partial) > max(limit, CHUNK):
            self._oversized = True
            del self._partial[_KEPT_END_BYTES:-_KEPT_END_BYTES]

    def write(self, line: bytes) -> None:
        self.unwritten += line

    def flush(self) -> None:
        """Writes as much as the host takes now. ConnectionError means that it is gone."""
        if self.unwritten:
            try:
                del self.unwritten[: os.write(1, self.unwritten)]
            except BlockingIOError:
                return
