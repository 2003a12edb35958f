"""`read`."""

from functools import partial

from editd.core.read import reading
from editd.core.read.numbering import numbered_within
from editd.core.read.reading import Reading
from editd.core.text import encodings
from editd.core.text.version import PARTIAL, Claim
from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.tasks.threads import SMALL, in_thread
from editd.service.view.current import Current
from editd.service.view.showing import note_parts
from editd.system import disk


@handles(methods.READ)
async def read(hub: Hub, client: Client, asked: params.Read) -> replies.Read:
    encodings.named(asked.encoding)
    real = client.resolve(asked.path)
    return await hand_over(
        hub, client, real, await prepare(hub, client, real, await hub.view.current(client, real), asked)
    )


async def prepare(hub: Hub, client: Client, real: str, found: Current, asked: params.Read) -> Reading:
    """The reply to a read. The client holds nothing of it until it is handed over."""
    name = client.name_of(real)
    if (state := found.state) is None:
        client.sights.saw(real, None)
        hub.claims.drop(client, real)
        raise await hub.view.missing(client, real)
    version = state.version
    claim = Claim.parse(asked.known_hash) if asked.known_hash else None
    wants_diff = claim and claim.is_whole and claim.hash != version.hash and not reading.asks_for_range(asked)
    claimed = await hub.view.version(real, claim.hash) if claim and wants_diff else None
    max_size, configured = asked.max_size or client.max_size, partial(disk.configured_charset, real)
    read_up_to = partial(reading.read, name, version, claim, claimed, asked, configured=configured)
    counts_numbers = asked.line_numbers and client.kind == "mcp"
    work = partial(numbered_within, read_up_to, max_size) if counts_numbers else partial(read_up_to, max_size)
    result = await in_thread(work) if claimed or asked.outline or asked.symbol or len(version.data) > SMALL else work()
    if found.is_buffer:
        result.reply["source"] = "buffer"
    return result


async def hand_over(hub: Hub, client: Client, real: str, result: Reading, *, with_hash: bool = True) -> replies.Read:
    reply, counters = result.reply, hub.counters
    hash = reply.get("content_hash") or reply["file_hash"].removeprefix(PARTIAL)
    if result.form == "outline":
        client.sights.listed(real, hash, gives_hash=True)
    elif result.part:
        await note_parts(hub.view, client, real, *result.part)
    else:
        client.sights.saw(real, hash)
    if with_hash:
        hub.invalidator.give(client, real, reply)
    counters.reads[result.form] += 1
    counters.bytes_saved += result.bytes_saved
    return reply
