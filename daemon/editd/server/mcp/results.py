"""Replies as MCP results. Text follows its header verbatim, because JSON-escaped source costs 15% more tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from editd.protocol.errors import Refusal
from editd.protocol.replies import NewsItem
from editd.server import jsonrpc
from editd.server.mcp.compact import compacted, has_list
from editd.server.mcp.trimming import Json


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

    def size(self, reply: Json) -> int:
        """The bytes of text in the result, with a line break between blocks, and with the fields for news."""
        return sum(_utf8_size(text) + 1 for text in self._texts(reply, {"stale_files": [], "news": []}))

    def has_plain_lines(self, reply: Json) -> bool:
        """Whether laying out the reply takes a step in Python for each entry of a list, which may be long."""
        return self.is_compact and has_list(self.tool, reply)

    def _is(self, tool: str) -> bool:
        return self.tool == tool and not self.is_refusal

    def _texts(self, reply: Json, news: Json) -> list[str]:
        if self._is("read_image"):
            head: Json = {name: reply[name] for name in ("path", "hint") if name in reply}
            return [_text(head | news)] if news or "hint" in head else []
        if self.is_compact and not self.is_refusal:
            reply = compacted(self.tool, reply)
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
