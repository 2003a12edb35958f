"""JSON-RPC batches, which MCP has in its revision 2025-03-26 alone.

The relay takes a batch apart and gathers the answers. The daemon sees single messages, so a request in a batch is
ordered, cancelled and sent again after a restart like any other.
"""

from __future__ import annotations

from editd_client import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_MESSAGES = 1000
# The code is spelt out, because importing protocol.errors would slow every relay's start.
_INVALID = {"code": -32600, "message": "An entry of this batch is no JSON-RPC message. Correct it."}


class _Batch:
    def __init__(self) -> None:
        self.awaited: list[object] = []  # The ids of its requests that have no answer yet.
        self.answers: list[bytes] = []


class Batches:
    """The batches that are not yet fully answered. `write` sends a line to the host."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._open: list[_Batch] = []

    def split(self, line: bytes) -> list[bytes]:
        """The messages for the daemon. A line that is no usable batch goes on as it is, and the daemon refuses it."""
        try:
            entries = codec.decode(line)
        except ValueError:
            return [line]
        if not isinstance(entries, list) or not 0 < len(entries) <= _MAX_MESSAGES:
            return [line]
        batch, messages = _Batch(), []
        for entry in entries:
            if _is_call(entry):
                messages.append(codec.encode(entry))
                batch.awaited += [entry["id"]] if "id" in entry else []
            elif not (isinstance(entry, dict) and entry.keys() & {"result", "error"}):
                batch.answers.append(codec.encode({"jsonrpc": "2.0", "id": None, "error": _INVALID}))
        self._open.append(batch)
        self._finish_if_answered(batch)
        return messages

    def answer(self, request_id: object, line: bytes | None) -> None:
        """Sends an answer to the host, with its batch if it belongs to one. A cancelled request has no `line`."""
        batch = next((batch for batch in self._open if request_id in batch.awaited), None)
        if batch:
            batch.awaited.remove(request_id)
            batch.answers += [line] if line else []
            self._finish_if_answered(batch)
        elif line:
            self._write(line)

    def _finish_if_answered(self, batch: _Batch) -> None:
        if not batch.awaited:
            self._open.remove(batch)
            if batch.answers:
                self._write(b"[%s]\n" % b",".join(answer.rstrip() for answer in batch.answers))


def _is_call(entry: object) -> bool:
    """Whether it is a notification, or a request that the daemon will answer under its id."""
    return (
        isinstance(entry, dict)
        and entry.get("jsonrpc") == "2.0"
        and isinstance(entry.get("method"), str)
        and type(entry.get("id", 0)) in (int, str)
    )
