"""Makes any result fit the host's size, and says in it how to get the rest.

Handlers that send a file's text stop at the client's `max_size` by themselves. Every other long reply is cut here.
"""

import re
from bisect import bisect_right
from typing import Any, NamedTuple

from editd.server.jsonrpc import Json
from editd.server.mcp.results import Form
from editd.server.mcp.trimming import HASHES, has_lost_text, hash_of, marked, trimmed

MAX_LINE_NUMBERS = 1000
DEFAULT = 100_000

# The hosts that cut a long result, by their names in `clientInfo`: a size that is safe, and the smallest that one cuts.
_CUTTING_HOSTS = {"(claude-code|codex|gemini|opencode).*": (30_000, 40_000), "copilot-cli|pi": (18_000, 20_000)}
_MIN_RESULT = 1000  # Less would not hold a first line that says what was left out.
_MIN_HEADER, _MAX_HEADER = 500, 1000
_STEPS = 128  # The search for the largest cut that fits tries multiples of this fraction of its range.
_MAX_SHRINKAGE = 16  # A compact list can be this many times shorter than its JSON.

_LISTS = ("files", "matches", "leftovers", "failures", "skipped")  # Those whose entries can show a file.

_ASK_FOR_LESS = "For the rest, ask for fewer files at once."
_HOW_TO_GET_THE_REST = {
    "read": "For the rest, pass next_offset as offset.",
    "batch_read": "Read the other files one by one.",
    "edit_preview": "For the rest, pass start_line and end_line.",
    "grep": 'For the rest, narrow path or the pattern, or pass output "paths" to find the files first.',
    "glob": "For the rest, narrow the pattern, or list one directory at a time.",
    "search": "For the rest, search one directory at a time.",
    "changes": "For the rest, use glob or git status.",
    "history": "For the rest, pass a change_id, path or client. `editd log` in a shell is not cut.",
    "check": "For the rest, pass paths.",
    "references": "For the rest, grep for the name in one folder at a time.",
}


class Sizes(NamedTuple):
    """`max_size` is in bytes. `host_cuts_at` is where the host itself cuts a result, if it is known to."""

    max_size: int
    host_cuts_at: int | None = None

    @classmethod
    def for_host(cls, name: str, chosen: int | None) -> "Sizes":
        """`chosen` is the relay's --max-size. Whoever sets it knows the host's limit, and may have raised it."""
        known = (cls(*sizes) for names, sizes in _CUTTING_HOSTS.items() if re.fullmatch(names, name.lower()))
        return cls(chosen) if chosen else next(known, cls(DEFAULT))

    @property
    def result(self) -> int:
        """For all of a result's text."""
        return max(self.max_size, _MIN_RESULT)

    @property
    def text(self) -> int:
        """For a page of a file's text, which leaves room for the first line."""
        header = min(max(self.max_size // 20, _MIN_HEADER), _MAX_HEADER)
        return min(self.max_size, self.result - header)

    def of_read(self, max_size: int, is_outline: bool) -> int:
        """A read's own `max_size` is that of its text, so the first line comes on top."""
        return max(max_size, _MIN_RESULT) if is_outline else max_size + _MAX_HEADER

    def is_cut_by_host(self, size: int) -> bool:
        return self.host_cuts_at is not None and size > self.host_cuts_at


def with_fewer_line_numbers(reply: Json) -> Json:
    """An edit lists where each of its matches was, and there may be a million."""
    numbers = reply.get("line_numbers", ())
    if len(numbers) <= MAX_LINE_NUMBERS:
        return reply
    return marked(reply, {**reply, "line_numbers": numbers[:MAX_LINE_NUMBERS]})


def fitted(form: Form, reply: Json, room: int) -> Json:
    """As much of `reply` as takes at most `room` bytes in this form."""
    roughly = trimmed(reply, _MAX_SHRINKAGE * room)  # Each try below then costs little, however large the reply.

    def cut_to(size: int) -> Json:
        return _with_advice(form, reply, trimmed(roughly, size))

    most = room
    while most < _MAX_SHRINKAGE * room and form.size(cut_to(most)) <= room:
        most *= 2
    sizes = range(0, most, most // _STEPS)
    too_large_from = bisect_right(sizes, room, lo=1, key=lambda size: form.size(cut_to(size)))
    return cut_to(sizes[too_large_from - 1])


def for_host_to_cut(reply: Json) -> Json:
    """A read that asked for more than its host passes on gets the text, but no hash that would vouch for it."""
    hint = "Your host may cut this result, so it has no hash and does not count as read. Leave out max_size."
    return {**{name: value for name, value in reply.items() if name not in HASHES}, "hint": hint}


def cut_files(whole: Json, part: Json) -> dict[str, Any]:
    """The files whose text or entry is in `whole` but not in `part`, each with what is left of its entry."""
    cut = {}
    for name in ("", *_LISTS):
        kept = _listed(part, name)
        for path, entry in _listed(whole, name).items():
            if path not in kept or has_lost_text(entry, kept[path]):
                cut[path] = kept.get(path, {})
    return cut


def hashed_files(reply: Json) -> set[str]:
    return {name for name, entry in _entries(reply).items() if hash_of(entry)}


def _entries(reply: Json) -> dict[str, Json]:
    """What a reply says of each file that it is about, by path: the reply itself, or an entry of its list."""
    return _listed(reply, "") | _listed(reply, "files") | _listed(reply, "matches")


def _listed(reply: Json, name: str) -> dict[str, Json]:
    """The entries of the list of that name, by path. With no name, the reply itself."""
    listed = reply.get(name) if name else [reply]
    return {
        path: entry
        for entry in (listed if isinstance(listed, list) else ())
        if isinstance(entry, dict) and (path := entry.get("path") or entry.get("file_path"))
    }


def _with_advice(form: Form, whole: Json, part: Json) -> Json:
    hints = (part.get("hint"), "This result was cut to fit.", _advice(form, whole, part))
    part = {**part, "truncated": True, "hint": " ".join(filter(None, hints))}
    if "clock" in part:
        part["reset"] = True  # The list is incomplete, and the next one starts after it.
    if "outline" in part and (rest := whole["outline"][len(part["outline"]) :]):
        # Where one line holds more definitions than fit, the next part must still move on.
        part["next_offset"] = max(rest[0]["line"], whole["outline"][0]["line"] + 1)
    return part


def _advice(form: Form, whole: Json, part: Json) -> str:
    if form.is_refusal:
        if has_lost_text(whole, part):
            return "So it has no content_hash: read the file before you change it."
        return "If it lists failures, mend those and try again to see the rest."
    if "content" in whole:
        return "Read the file in smaller parts, with offset and limit."
    if "change_id" not in whole:
        return _HOW_TO_GET_THE_REST.get(form.tool, _ASK_FOR_LESS)
    if any("missed" in entry for entry in _entries(whole).values()):
        return "The change itself is whole. Read a rebased file that has no missed here, to see others' changes."
    return "The change itself is whole: history with its change_id and a path shows each file."
