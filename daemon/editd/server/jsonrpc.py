"""JSON-RPC messages: reading and decoding them within the limits, and encoding."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import msgspec

from editd.core.text import lines
from editd.protocol import values
from editd.protocol.errors import INVALID_REQUEST, PARSE_ERROR, Refusal
from editd.protocol.settings import Limits
from editd.server.connection import Connection, TooLong
from editd.server.lane import Lane

Id: TypeAlias = int | float | str | None
Json: TypeAlias = dict[str, Any]

_MESSAGES_A_TURN = 8
_LEADING_ID = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*?\s*"id"\s*:\s*(-?\d{1,18}|"[ !#-\[\]-~]*")\s*[,}]')

_decoder = msgspec.json.Decoder()
_encoder = msgspec.json.Encoder()


class _OnlyId(msgspec.Struct):
    id: int | str | None = None


class Request(NamedTuple):
    """A request or a notification. Its parameters have not been checked yet."""

    method: str
    params: Any
    id: Id
    is_notification: bool


class BadMessage(Exception):
    """`error` is the JSON-RPC error to answer it with."""

    def __init__(self, error: dict[str, Any], id: Id = None) -> None:
        self.error, self.id = error, id


def decode(data: bytes, limits: Limits) -> Any:
    openings = lines.count(data, b"[") + lines.count(data, b"{") if len(data) > 2 * limits.nesting else 0
    try:
        values.require_few(data, limits.operations)
    except Refusal as refusal:
        raise BadMessage(refusal.as_error(), _id_in(data)) from None
    try:
        try:
            message = _decoder.decode(data)
        except msgspec.DecodeError:
            # This one lets a lone surrogate through, which can then be refused in its own request's name.
            message = json.loads(data.decode(), parse_constant=_reject)
    except ValueError as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else "bad UTF-8 or a bad number"
        raise BadMessage(_error(PARSE_ERROR, f"The message is not JSON ({reason}). Send one object a line.")) from None
    except RecursionError:
        raise _too_deep(data, limits) from None
    if openings > limits.nesting and _is_deeper(message, limits.nesting):
        raise _too_deep(data, limits)
    return message


def is_response(message: object) -> bool:
    return isinstance(message, dict) and "method" not in message and ("result" in message or "error" in message)


def request(message: object) -> Request:
    id = message.get("id") if isinstance(message, dict) else None
    if isinstance(id, bool) or not isinstance(id, Id):
        raise BadMessage(_error(INVALID_REQUEST, "An id is a string or a number. Correct it."))
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        raise BadMessage(_error(INVALID_REQUEST, 'Send {"jsonrpc": "2.0", "id": …, "method": …, "params": {…}}.'), id)
    return Request(message["method"], message.get("params"), id, "id" not in message)


async def serve(connection: Connection, lane: Lane, limits: Limits, dispatch: Callable[[Any, int], None]) -> None:
    """Gives `dispatch` each line's message and size, and returns once the input has ended and all is answered.

    It answers the lines that cannot be decoded, and reads none while the client's replies or requests are piling up.
    """

    def take(line: bytes) -> None:
        try:
            if not line.isspace():
                dispatch(decode(line, limits), len(line))
        except BadMessage as bad:
            connection.write(failure(bad.id, bad.error) + b"\n")

    def take_if_room(line: bytes) -> bool:
        if has_room := len(line) <= limits.message_bytes and not (connection.is_behind or lane.is_full):
            take(line)
        return has_room

    connection.take_line = take_if_room
    try:
        for number in count(1):
            await connection.drain()
            await lane.wait_for_room()
            try:
                take(await connection.read_line(limits.message_bytes))
            except TooLong as long:
                connection.write(failure(_id_in(long.head), _too_long(limits)) + b"\n")
            if number % _MESSAGES_A_TURN == 0:
                await asyncio.sleep(0)  # A flood never has to wait for input, and would otherwise keep the loop.
    except EOFError:
        await lane.finish()
    finally:
        lane.leave()


def encode(value: object) -> bytes:
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:  # A file name that is not UTF-8.
        return json.dumps(value, separators=(",", ":")).encode()


def success(id: Id, result: object) -> bytes:
    """The relay relies on the order of the first two keys, to find the id without parsing the rest."""
    return encode({"jsonrpc": "2.0", "id": id, "result": result})


def failure(id: Id, error: Mapping[str, Any]) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "error": error})


def notification(method: str, params: Mapping[str, Any]) -> bytes:
    return encode({"jsonrpc": "2.0", "method": method, "params": params})


def _error(code: int, message: str) -> dict[str, Any]:
    return {"code": code, "message": message}


def _reject(constant: str) -> None:
    raise ValueError(constant)


def _too_long(limits: Limits) -> dict[str, Any]:
    message = f"The message has more than {limits.message_bytes} bytes. Send the text in parts, with append."
    return Refusal("too_large", message).as_error()


def _too_deep(data: bytes, limits: Limits) -> BadMessage:
    message = f"The message is nested more than {limits.nesting} deep. Flatten it."
    return BadMessage(_error(PARSE_ERROR, message), _id_in(data))


def _id_in(data: bytes) -> Id:
    """The id of a message that is not parsed, so that its sender does not wait for ever."""
    if match := _LEADING_ID.match(data, 0, 1024):
        id: Id = json.loads(match[1])
        return id
    try:
        return msgspec.json.decode(data, type=_OnlyId).id
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def _is_deeper(message: object, most: int) -> bool:
    level = [message]
    for _ in range(most + 1):
        nested = [value for value in level if isinstance(value, list | dict)]
        if not nested:
            return False
        level = [inner for value in nested for inner in (value.values() if isinstance(value, dict) else value)]
    return True
