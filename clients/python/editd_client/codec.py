"""JSON lines.

A hook starts at every tool call of an agent. jiter loads in a millisecond, whereas `json` loads `re`, which nearly
doubles Python's start. So `json` is loaded only for what jiter refuses: deep nesting, and the lone surrogates that
stand for the bytes of a file name that is not UTF-8.
"""

from __future__ import annotations

import os

import jiter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def encode(value: object) -> bytes:
    """One line, with its line break. A lone surrogate becomes its JSON escape."""
    try:
        return jiter.to_json(value, allow_inf_nan=False, fallback=_path_as_text) + b"\n"
    except (UnicodeEncodeError, RecursionError):
        import json

        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_path_as_text)
        return text.encode("utf-8", "backslashreplace") + b"\n"


def decode(line: bytes) -> Any:
    """The value of a line, or ValueError."""
    try:
        return jiter.from_json(line, cache_mode="keys")
    except ValueError:
        import json

    try:
        return json.loads(line.decode())
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _path_as_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"{type(value).__name__} cannot be sent to editd. Pass text, numbers, lists and dicts.")
