"""LSP's framing: headers, an empty line, and a body of `Content-Length` bytes."""

from typing import Any

from editd.core.text import encodings
from editd.protocol.errors import PARSE_ERROR, Refusal
from editd.protocol.settings import Limits
from editd.server import jsonrpc
from editd.server.connection import Connection, TooLong

_MAX_HEADER_BYTES = 1024
_MAX_HEADERS = 16


class BadFrame(Exception):
    """The next message cannot be found, so the connection ends after `error` is sent."""

    def __init__(self, error: dict[str, Any]) -> None:
        self.error = error


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


async def read_message(connection: Connection, limits: Limits) -> Any:
    """It raises EOFError, BadFrame, or BadMessage for a body that is not JSON within the limits."""
    size = await _read_headers(connection)
    if size > limits.message_bytes:
        message = f"The message has more than {limits.message_bytes} bytes. Raise limits.message_bytes in config.toml."
        raise BadFrame(Refusal("too_large", message).as_error())
    body = await connection.read_exactly(size)
    if not body.isascii() and not encodings.is_utf8(body):
        # Neovim sends the bytes of a buffer as they are. As escapes they pass through JSON.
        body = body.decode("utf-8", "surrogateescape").encode("utf-8", "backslashreplace")
    return jsonrpc.decode(body, limits)


async def _read_headers(connection: Connection) -> int:
    size = None
    for _ in range(_MAX_HEADERS):
        try:
            line = await connection.read_line(_MAX_HEADER_BYTES)
        except TooLong:
            break
        if not line.endswith(b"\n"):
            raise EOFError
        name, colon, value = line.partition(b":")
        if line.isspace() and size is not None:
            return size
        if name.strip().lower() == b"content-length":
            size = int(value) if value.strip().isdigit() else None
        elif not colon:
            break
    raise BadFrame({"code": PARSE_ERROR, "message": "Start a message with Content-Length: SIZE and an empty line."})
