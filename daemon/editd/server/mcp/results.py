"""Replies as MCP results. Text follows its header verbatim, because JSON-escaped source costs 15% more tokens."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from editd.protocol.errors import Refusal
from editd.protocol.replies import NewsItem
from editd.server import jsonrpc
from editd.server.jsonrpc import Json

# Fields that say nothing when they are empty or 0. Elsewhere, as in `errors`, an empty list is the answer.
_USUALLY_EMPTY = ("failed", "failures", "skipped")
_NEWS_FIELDS_BYTES = len(',"stale_files":[],"news":[]')


class Form(NamedTuple):
    """How one tool's reply, or its refusal, is laid out in blocks for one host."""

    tool: str
    is_compact: bool = False
    is_refusal: bool = False

    def result(self, reply: Json, news: Sequence[NewsItem] = ()) -> Json:
        fields = {"stale_files": [item["path"] for item in news], "news": news} if news else {}
        blocks = [{"type": "text", "text": text} for text in self._texts(reply, fields)]
        if self._is("read_image"):
            blocks.insert(0, {"type": "image", "data": reply["data"], "mimeType": reply["mime"]})
        return {"content": blocks, "isError": self.is_refusal}

    def laid_out(self, reply: Json) -> tuple[Json, int]:
        """The result, and the bytes of its text, with a line break between blocks and with the fields for news."""
        result, size = self.result(reply), _NEWS_FIELDS_BYTES
        for block in result["content"]:  # Beside an image, news comes in a block that names it.
            size += _utf8_size(block["text"] if "text" in block else _text({"path": reply["path"]})) + 1
        return result, size

    def size(self, reply: Json) -> int:
        return self.laid_out(reply)[1]

    def has_plain_lines(self, reply: Json) -> bool:
        """Whether laying out the reply takes a step in Python for each entry of a list, which may be long."""
        return self.is_compact and _has_list(self.tool, reply)

    def _is(self, tool: str) -> bool:
        return self.tool == tool and not self.is_refusal

    def _texts(self, reply: Json, news: Json) -> list[str]:
        if self._is("read_image"):
            head: Json = {name: reply[name] for name in ("path", "hint") if name in reply}
            return [_text(head | news)] if news or "hint" in head else []
        if self.is_compact and not self.is_refusal:
            reply = _compacted(self.tool, reply)
        if self._is("batch_read"):
            head = {name: value for name, value in reply.items() if name != "files"}
            return [_text(head | news), *map(_text, reply["files"])]
        return [_text(reply | news)]


def as_reply(refusal: Refusal) -> Json:
    return {"kind": refusal.kind, "message": refusal.message, **refusal.data}


def _text(reply: Json) -> str:
    head = dict(reply)
    body = head.pop("content") if "content" in head else head.pop("diff", None)
    line = jsonrpc.encode(head).decode()
    return line if body is None else f"{line}\n{body}"


def _utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def _compacted(tool: str, reply: Json) -> Json:
    """For `--compact`: no fields that say nothing, and the tool's list as plain lines in `content`."""
    reply = {name: value for name, value in reply.items() if _says_something(name, value)}
    if _has_list(tool, reply):
        field, as_lines = _LISTS[tool]
        reply["content"] = "".join(line for entry in reply.pop(field) for line in as_lines(entry))
    return reply


def _has_list(tool: str, reply: Json) -> bool:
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
