"""JSON lines, straight on the C half of `json`.

`import json` loads `re`, which alone nearly doubles Python's start, and msgspec takes longer still. A hook starts at
every tool call of an agent, so it can afford neither.
"""

from __future__ import annotations

import _json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Rules:
    strict = True
    parse_float = parse_constant = float
    parse_int = int

    def __getattr__(self, hook: str) -> None:
        """No hook is set. Which ones there are depends on the version of Python."""


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"{type(value).__name__} cannot be sent to editd. Pass text, numbers, lists and dicts.")


_c: Any = _json
_scan = _c.make_scanner(_Rules())
_pieces = _c.make_encoder(None, _plain, _c.encode_basestring, None, ":", ",", False, False, False)


def encode(value: object) -> bytes:
    """One line, with its line break. A lone surrogate becomes its JSON escape."""
    return "".join((*_pieces(value, 0), "\n")).encode("utf-8", "backslashreplace")


def decode(line: bytes) -> Any:
    """The value of a line, or ValueError."""
    text = line.decode().strip(" \t\r\n")
    value, end = leading_value(text)
    if end < len(text):
        raise ValueError("text follows the JSON value")
    return value


def leading_value(text: str) -> tuple[Any, int]:
    """The value with which `text` starts and where it ends, or ValueError."""
    try:
        value, end = _scan(text, 0)
    except (StopIteration, RecursionError, SystemError):  # Python 3.11 cannot word the error without `json` loaded.
        raise ValueError("not JSON") from None
    return value, end
