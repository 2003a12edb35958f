"""`read`."""

from functools import partial

from editd.core.edit.draft import not_found
from editd.core.read import reading
from editd.core.read.reading import Reading
from editd.core.text import encodings
from editd.core.text.version import PARTIAL, Claim
from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.methods.registry import handles
from editd.service.tasks.threads import SMALL, offload
from editd.service.view.current import current, with_similar
from editd.system import disk


@handles(methods.READ)
async def read(client: Client, asked: params.Read) -> replies.Read:
    encodings.named(asked.encoding)
    real = client.resolve(asked.path)
    return hand_over(client, real, await prepare(client, real, asked))


async def prepare(client: Client, real: str, asked: params.Read) -> Reading:
    """The reply to a read. The client holds nothing of it until it is handed over."""
    found, name = await current(client, real), client.name_of(real)
    if (state := found.state) is None:
        client.saw(real, None)
        client.hub.claims.drop(client, real)
        raise await with_similar(client, real, not_found(name))
    version = state.version
    claim = Claim.parse(asked.known_hash) if asked.known_hash else None
    wants_diff = claim and claim.is_whole and claim.hash != version.hash and not reading.asks_for_range(asked)
    claimed = await client.hub.files.version(real, claim.hash) if claim and wants_diff else None
    work = len(version.data) + (SMALL if claimed or asked.outline else 0)
    max_size, configured = asked.max_size or client.max_size, partial(disk.configured_charset, real)
    result = await offload(work, reading.read, name, version, claim, claimed, asked, max_size, configured)
    if found.is_buffer:
        result.reply["source"] = "buffer"
    return result


def hand_over(client: Client, real: str, result: Reading, *, with_hash: bool = True) -> replies.Read:
    reply, counters = result.reply, client.hub.counters
    if result.form != "outline":
        client.saw(real, reply.get("content_hash") or reply["file_hash"].removeprefix(PARTIAL))
    if with_hash:
        client.hub.files.give(client, real, reply)
    counters.reads[result.form] += 1
    counters.bytes_saved += result.bytes_saved
    return reply
