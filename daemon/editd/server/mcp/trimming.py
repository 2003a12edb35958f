"""Cuts a reply down to about a given size, whichever method it is from.

Room is shared fairly: small fields and entries stay whole, and the large ones split the rest. A list keeps its first
entries, and a text its first lines. Each object that lost something says `truncated`, and counts in `omitted` the
entries that each of its lists lost. An object whose text was cut loses the hash that would vouch for that text.
"""

from typing import Any

from editd.core.text.version import PARTIAL
from editd.server import jsonrpc
from editd.server.jsonrpc import Json

HASHES = ("content_hash", "file_hash", "coverage_token")

_SMALL_FIELD_BYTES = 64  # Up to this size a field is always kept.
_MIN_SHARE_BYTES = 1000  # Rather than cut every entry to less than this, a list drops its last entries.
_MIN_ENTRY_BYTES = 300
_TEXTS = ("content", "diff")
_WHOLE_OR_ABSENT = ("path", "file_path", "missed")  # A part of one of these would mislead.
_ABOUT_THE_TEXT = (*HASHES, "lines", "next_offset", "next_column")


def size_of(value: object) -> int:
    return len(jsonrpc.encode(value))


def trimmed(whole: Json, room: int) -> Json:
    """`room` is in bytes of JSON. The small fields and the marks of a cut come on top of it."""
    sizes = {name: len(name) + 4 + size_of(value) for name, value in whole.items()}
    kept = {}
    for index, name in enumerate(sorted(whole, key=sizes.__getitem__)):
        share = room if name in _WHOLE_OR_ABSENT else room // (len(whole) - index)
        if sizes[name] <= max(share, _SMALL_FIELD_BYTES):
            kept[name] = whole[name]
            room -= sizes[name]
        elif name not in _WHOLE_OR_ABSENT:
            kept[name] = _cut(name, whole[name], max(share, 0))
            room -= size_of(kept[name])
    return marked(whole, {name: kept[name] for name in whole if name in kept})


def marked(whole: Json, part: Json) -> Json:
    """`part`, with the fields that say how it falls short of `whole`."""
    if part == whole:
        return whole
    part = {**part, "truncated": True}
    omitted = dict(whole.get("omitted", {}))
    for name, value in whole.items():
        if isinstance(value, list) and (count := len(value) - len(part[name])):
            omitted[name] = omitted.get(name, 0) + count
    if omitted:
        part["omitted"] = omitted
    if "complete" in part:
        part["complete"] = False
    if has_lost_text(whole, part):
        part = {name: value for name, value in part.items() if name not in _ABOUT_THE_TEXT}
    if "missed" in whole and "missed" not in part and hash_of(whole):
        part["file_hash"] = PARTIAL + hash_of(whole)  # As from any rebase whose `missed` is left out.
    return part


def hash_of(entry: Json) -> str:
    """The version that an entry gives a hash of, or ""."""
    return str(entry.get("content_hash") or entry.get("file_hash", "")).removeprefix(PARTIAL)


def has_lost_text(whole: Json, part: Json) -> bool:
    """Whether the caller misses text that it has not seen. The diff of its own change is no such text."""
    shows_others_changes = "is_diff" in whole or "kind" in whole  # A read, or a refusal.
    names = ("content", "missed", "diff") if shows_others_changes else ("content", "missed")
    return any(whole.get(name) != part.get(name) for name in names)


def _cut(name: str, value: Any, room: int) -> Any:
    if isinstance(value, dict):
        return trimmed(value, room)
    if isinstance(value, list):
        return _first_entries(value, room)
    return _first_lines(value, room) if name in _TEXTS else _both_ends(value, room)


def _first_entries(entries: list[Any], room: int) -> list[Any]:
    entries = entries[: room // 8 + 1]
    sizes = [size_of(entry) + 1 for entry in entries]
    share = max(_fair_share(sizes, room), _MIN_SHARE_BYTES)
    kept = []
    for entry, size in zip(entries, sizes, strict=True):
        if isinstance(entry, dict) and size > min(share, room) >= _MIN_ENTRY_BYTES:
            part = trimmed(entry, min(share, room))
            if part.get("path") != entry.get("path"):
                break
            entry, size = part, min(size_of(part), share, room)
        if size > room:
            break
        kept.append(entry)
        room -= size
    return kept


def _fair_share(sizes: list[int], room: int) -> int:
    """The largest size to which all entries can be capped so that they fit together."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return max(sizes, default=0)


def _first_lines(text: str, room: int) -> str:
    start = text[:room].encode(errors="replace")[:room].decode(errors="ignore")
    return start if start == text else start[: start.rfind("\n") + 1] or start


def _both_ends(text: str, room: int) -> str:
    """A message says at its end what to do next."""
    half = max(room, _SMALL_FIELD_BYTES) // 2
    return text if len(text) <= 2 * half else f"{text[:half]}…{text[-half:]}"
