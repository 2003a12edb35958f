"""Replies as `editd mcp --compact` gives them: lists as plain lines, and no fields that say nothing."""

import json
from collections.abc import Callable, Iterator

from editd.server.mcp.trimming import Json

# Fields that say nothing when they are empty or 0. Elsewhere, as in `errors`, an empty list is the answer.
_USUALLY_EMPTY = ("failed", "failures", "skipped")


def compacted(tool: str, reply: Json) -> Json:
    """The tool's list, if it has one of those below, becomes the reply's `content`."""
    reply = {name: value for name, value in reply.items() if _says_something(name, value)}
    if has_list(tool, reply):
        field, as_lines = _LISTS[tool]
        reply["content"] = "".join(line for entry in reply.pop(field) for line in as_lines(entry))
    return reply


def has_list(tool: str, reply: Json) -> bool:
    return tool in _LISTS and _LISTS[tool][0] in reply


def _says_something(name: str, value: object) -> bool:
    return name != "diff_state" and (bool(value) or name not in _USUALLY_EMPTY)


def _grep_lines(file: Json) -> Iterator[str]:
    """As ripgrep prints them with --heading and --line-number, with --files-with-matches, or with --count."""
    count = f":{file['count']}" if "count" in file else ""
    yield f"{_on_one_line(file['path'])}{count}\n"
    if "lines" in file:
        yield from (f"{line}\n" for line in file["lines"])
        yield f"… {file['omitted']['lines']} more lines\n\n" if "omitted" in file else "\n"


def _glob_lines(match: Json) -> Iterator[str]:
    yield f"{_on_one_line(match['path'])}\n"


def _outline_lines(definition: Json) -> Iterator[str]:
    yield f"{definition['line']}-{definition['end_line']} {definition['kind']} {_on_one_line(definition['name'])}\n"


def _on_one_line(name: str) -> str:
    """A name with a line break or bytes that are not UTF-8 is written as a JSON string."""
    return name if name.isprintable() and not name.startswith('"') else json.dumps(name)


_LISTS: dict[str, tuple[str, Callable[[Json], Iterator[str]]]] = {
    "grep": ("files", _grep_lines),
    "glob": ("matches", _glob_lines),
    "read": ("outline", _outline_lines),
}
