"""`read` and `edit_preview`: one file, or parts of it."""

from functools import partial

from editd.core.edit import anchors, editing
from editd.core.edit.draft import binary
from editd.core.read import reading
from editd.core.read.reading import Reading, numbered_within
from editd.core.text import encodings
from editd.core.text.text import Text, is_binary
from editd.core.text.version import PARTIAL, Claim
from editd.protocol import params, replies
from editd.service.clients.client import Client
from editd.service.counters import Counters
from editd.service.tasks.threads import SMALL, in_thread, offload
from editd.service.view.current import Current, View
from editd.service.view.showing import Shown, show
from editd.system import disk


class Reader:
    """Makes the replies that show a file."""

    def __init__(self, view: View, counters: Counters) -> None:
        self._view, self._counters = view, counters

    async def read(self, client: Client, asked: params.Read) -> replies.Read:
        encodings.named(asked.encoding)
        real = client.resolve(asked.path)
        return self.hand_over(real, await self.prepare(client, real, await self._view.current(client, real), asked))

    async def prepare(self, client: Client, real: str, found: Current, asked: params.Read) -> Reading:
        """The reply to a read. The client holds nothing of it until it is handed over."""
        name = client.name_of(real)
        if (state := found.state) is None:
            show(Shown(real, "missing"))
            raise await self._view.missing(client, real)
        version = state.version
        claim = Claim.parse(asked.known_hash) if asked.known_hash else None
        wants_diff = claim and claim.is_whole and claim.hash != version.hash and not reading.asks_for_range(asked)
        claimed = await self._view.version(real, claim.hash) if claim and wants_diff else None
        max_size, configured = asked.max_size or client.max_size, partial(disk.configured_charset, real)
        read_up_to = partial(reading.read, name, version, claim, claimed, asked, configured=configured)
        counts_numbers = asked.line_numbers and client.kind == "mcp"
        work = partial(numbered_within, read_up_to, max_size) if counts_numbers else partial(read_up_to, max_size)
        result = (
            await in_thread(work) if claimed or asked.outline or asked.symbol or len(version.data) > SMALL else work()
        )
        if found.is_buffer:
            result.reply["source"] = "buffer"
        return result

    def hand_over(self, real: str, result: Reading, *, with_hash: bool = True) -> replies.Read:
        reply, counters = result.reply, self._counters
        hash = reply.get("content_hash") or reply["file_hash"].removeprefix(PARTIAL)
        claim = reply if with_hash else None
        show(Shown(real, "listing" if result.form == "outline" else "text", hash, claim, result.part))
        counters.reads[result.form] += 1
        counters.bytes_saved += result.bytes_saved
        return reply

    async def preview(self, client: Client, asked: params.EditPreview) -> replies.Preview:
        anchors.check_order(asked.start_line, asked.end_line)
        encoding = encodings.named(asked.encoding)
        real = client.resolve(asked.path)
        name = client.name_of(real)
        if (state := (await self._view.current(client, real)).state) is None:
            raise await self._view.missing(client, real)
        configured = partial(disk.configured_charset, real)
        if is_binary(state.version.data, encoding, configured):
            raise binary(name)
        reply = await offload(
            len(state.version.data), lambda: editing.preview(name, Text.of(state.version, encoding, configured), asked)
        )
        if reply["found"] or "closest" in reply:
            show(Shown(real, "listing", state.version.hash))
        return reply
