"""Sets and removes keys of TOML, and keeps its comments and layout."""

import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from editd_client.install.jsonc import Keys

_HEADER = re.compile(r"\s*\[(.+?)\]\s*(#.*)?\s*\Z")


def parse(text: str) -> Any:
    return tomllib.loads(text)


def put(text: str, keys: Keys, value: object) -> str:
    table = _nested(keys, value)
    if isinstance(value, dict):
        # A new table goes last, where it cannot come between another one and the comment above it.
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        appended = text + _with_line_ends_of(text, gap + tomlkit.dumps(table))
        if _is_toml(appended):
            return appended
    document = tomlkit.parse(text)
    owner = _owner(document, keys)
    if isinstance(value, dict) and isinstance(owner, InlineTable):
        value = _inline(value)
    owner[keys[-1]] = value
    return _with_line_ends_of(text, tomlkit.dumps(document))


def remove(text: str, keys: Keys) -> str:
    """tomlkit counts the comment above the next table as part of this one, so a plain table is cut by lines."""
    document = tomlkit.parse(text)
    del _owner(document, keys)[keys[-1]]
    rewritten = tomlkit.dumps(document)
    cut = _without_table(text, keys)
    return cut if _is_toml(cut) and is_same(parse(cut), parse(rewritten)) else rewritten


def _without_table(text: str, keys: Keys) -> str:
    kept: list[str] = []
    inside = False
    for line in re.split(r"(?<=\n)", text):
        if header := _HEADER.match(line):
            named = tuple(part.strip(" \t\"'") for part in header[1].split("."))
            inside = named[: len(keys)] == keys and _is_toml("".join(kept))  # If not, this is within a string.
            if inside and kept and kept[-1].isspace():
                kept.pop()
        if not inside or line.isspace() or line.lstrip().startswith("#"):
            kept.append(line)
    return "".join(kept)


def is_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """An empty table counts as none, since TOML need not spell out the parent of other tables."""
    return {key: value for key, value in one.items() if value != {}} == {k: v for k, v in other.items() if v != {}}


def _owner(document: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        document = document[key]
    return document


def _nested(keys: Keys, value: object) -> dict[str, Any]:
    return {str(keys[0]): _nested(keys[1:], value) if keys[1:] else value}


def _inline(values: dict[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update({key: _inline(value) if isinstance(value, dict) else value for key, value in values.items()})
    return table


def _is_toml(text: str) -> bool:
    try:
        parse(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _with_line_ends_of(original: str, text: str) -> str:
    is_crlf = 0 < original.count("\r\n") == original.count("\n")
    return re.sub(r"\r?\n", "\r\n", text) if is_crlf else text
