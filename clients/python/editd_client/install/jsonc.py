"""Sets and removes members of JSON with comments, and leaves every other character as it is.

A member of an array has its index as its key. To set the index after the last is to append.
"""

import json
import re
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n]*+|/\*.*?\*/"
_COMMENTS = re.compile(f"{_STRING}|({_COMMENT}|\\A\ufeff)", re.DOTALL)
_LAST_COMMAS = re.compile(rf"{_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[\]}}])", re.DOTALL)
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()

Keys = tuple[str | int, ...]


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None


class _Container(NamedTuple):
    start: int
    members: list[_Member]
    close: int


def parse(text: str) -> Any:
    """The value, or ValueError. Comments, last commas and a BOM are allowed, and no value at all means {}."""
    plain = _blanked(_LAST_COMMAS, _blanked(_COMMENTS, text))
    return json.loads(plain) if plain.strip() else {}


def put(text: str, keys: Keys, value: object) -> str:
    if not _blanked(_COMMENTS, text).strip():
        text += _line_break(text) * (text.lstrip("\ufeff")[-1:] not in ("", "\n")) + "{}" + _line_break(text)
    owner, member, depth = _find(text, keys)
    for key in reversed(keys[depth + 1 :]):
        value = [value] if isinstance(key, int) else {key: value}
    if member is None:
        return _append(text, owner, keys[depth], value)
    return text[: member.value_start] + _spelled(text, value, _indent_at(text, member.start)) + text[member.end :]


def remove(text: str, keys: Keys) -> str:
    owner, member, depth = _find(text, keys)
    if member is None or depth < len(keys) - 1:
        return text
    text = _cut(text, owner, member)
    return text if isinstance(keys[-1], int) else remove(text, keys)  # A name may be there twice.


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces stand in for the pattern's group, so that positions and line numbers stay true."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _find(text: str, keys: Keys) -> tuple[_Container, _Member | None, int]:
    """The deepest object or array on the way to `keys`, its member for the next key, and that key's index."""
    bare = _blanked(_COMMENTS, text)
    plain = _blanked(_LAST_COMMAS, bare)
    start, depth = plain.index("{"), 0
    while True:
        owner = _container(bare, plain, start)
        member = next((member for member in reversed(owner.members) if member.key == keys[depth]), None)
        if member is None or depth == len(keys) - 1 or plain[member.value_start] not in "{[":
            return owner, member, depth
        start, depth = member.value_start, depth + 1


def _container(bare: str, plain: str, start: int) -> _Container:
    members: list[_Member] = []
    at = _skip(bare, start + 1)
    while bare[at] not in "}]":
        key, value_start = len(members), at
        if bare[start] == "{":
            key, key_end = _DECODER.raw_decode(plain, at)
            value_start = _skip(bare, bare.index(":", key_end) + 1)
        end = _DECODER.raw_decode(plain, value_start)[1]
        after = _skip(bare, end)
        members.append(_Member(key, at, value_start, end, after if bare[after] == "," else None))
        at = _skip(bare, after + 1) if bare[after] == "," else after
    return _Container(start, members, at)


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at


def _append(text: str, owner: _Container, key: str | int, value: object) -> str:
    last = owner.members[-1] if owner.members else None
    at = len(text[: owner.close].rstrip())
    is_one_line = "\n" not in text[owner.start : owner.close]
    label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
    if last and is_one_line:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        outer = _indent_at(text, owner.start)
        indent = _indent_at(text, last.start) if last else outer + _indent_unit(text)
        added = f"{_line_break(text)}{indent}{label}{_spelled(text, value, indent)}"
        added += (_line_break(text) + outer) * is_one_line
    if last is None:
        return text[:at] + added + text[at:]
    if last.comma is None:
        return text[: last.end] + "," + text[last.end : at] + added + text[at:]
    return text[:at] + added + "," + text[at:]


def _cut(text: str, owner: _Container, member: _Member) -> str:
    head, tail = text[: member.start], text[member.end :]
    if member.comma is not None:
        tail = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(owner.members) > 1 and (comma := owner.members[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    if len(head.rstrip()) == owner.start + 1 and tail.lstrip().startswith(("}", "]")):
        return head.rstrip() + tail.lstrip()
    # The line break before the member may end a comment, so it goes only if another follows.
    ends_line = tail.lstrip(" \t").startswith(("\r", "\n"))
    return (head.rstrip() if ends_line or "\n" not in head[len(head.rstrip()) :] else head) + tail


def _spelled(text: str, value: object, indent: str) -> str:
    return json.dumps(value, indent=_indent_unit(text), ensure_ascii=False).replace("\n", _line_break(text) + indent)


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    found = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    return found[0] if found else "  "


def _line_break(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
