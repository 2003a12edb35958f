"""JSON-RPC batches, which MCP has in its revision 2025-03-26 alone.

The relay takes a batch apart and gathers the answers. The daemon sees single messages, so a request in a batch is
ordered, cancelled and sent again after a restart like any other.
"""

from __future__ import annotations

from editd_client import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Batch = tuple[list[object], list[bytes]]  # The ids of its requests that have no answer yet, and the answers.

_MAX_MESSAGES = 1000
# The code is spelt out, because importing protocol.errors would slow every relay's start.
_INVALID = {"code": -32600, "message": "An entry of this batch is no JSON-RPC message. Correct it."}


class Batches:
    """The batches that are not yet fully answered. `write` sends a line to the host."""

    def __init__(self, write: Callable[[bytes], None], unfinished: list[Batch]) -> None:
        self._write = write
        self.unfinished = unfinished

    def split(self, line: bytes) -> list[bytes]:
        """The messages for the daemon. A line that is no usable batch goes on as it is, and the daemon refuses it."""
        try:
            entries = codec.decode(line)
        except ValueError:
            return [line]
        if not isinstance(entries, list) or not 0 < len(entries) <= _MAX_MESSAGES:
            return [line]
        awaited, answers, messages = [], [], []
        for entry in entries:
            if _is_call(entry):
                messages.append(codec.encode(entry))
                awaited += [entry["id"]] if "id" in entry else []
            elif not (isinstance(entry, dict) and entry.keys() & {"result", "error"}):
                answers.append(codec.encode({"jsonrpc": "2.0", "id": None, "error": _INVALID}))
        self.unfinished.append((awaited, answers))
        self._send_finished()
        return messages

    def answer(self, request_id: object, line: bytes | None) -> None:
        """Sends an answer to the host, with its batch if it belongs to one. A cancelled request has no `line`."""
        for awaited, answers in self.unfinished:
            if request_id in awaited:
                awaited.remove(request_id)
                answers += [line] if line else []
                self._send_finished()
                return
        if line:
            self._write(line)

    def _send_finished(self) -> None:
        for awaited, answers in self.unfinished:
            if answers and not awaited:
                self._write(b"[%s]\n" % b",".join(answer.rstrip() for answer in answers))
        self.unfinished = [batch for batch in self.unfinished if batch[0]]


def _is_call(entry: object) -> bool:
    """Whether it is a notification, or a request that the daemon will answer under its id."""
    return (
        isinstance(entry, dict)
        and entry.get("jsonrpc") == "2.0"
        and isinstance(entry.get("method"), str)
        and type(entry.get("id", 0)) in (int, str)
    )
