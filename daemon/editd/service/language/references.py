"""`references`: the lines that use a symbol."""

from editd.core.text import lines
from editd.protocol import params, replies
from editd.service.clients.client import Client
from editd.service.language.documents import listing
from editd.service.language.lookup import Lookup, Symbol, looking_up
from editd.service.language.servers import Servers
from editd.service.tasks.ordering import stop_blocking
from editd.service.tasks.threads import in_thread
from editd.service.view.showing import Shown, show
from editd.service.view.snapshots import Snapshots
from editd.system.language.session import Place

_MAX_LINES = 1000


async def references(
    servers: Servers, snapshots: Snapshots, client: Client, asked: params.References
) -> replies.References:
    symbol = Symbol(client.resolve(asked.path), asked.symbol, asked.line)
    stop_blocking()
    async with looking_up(servers, snapshots, client, symbol) as lookup:
        place, definition = await lookup.locate()
        places = [found for found in await lookup.references(place) or [place] if client.root_of(found.real)]
        reals = {found.real for found in places}
        await lookup.open_too(reals - lookup.open.keys())
        await lookup.turn.find_excluded(lookup.open.keys() - (reals - {symbol.real}))
    files, is_all = await in_thread(_listing, lookup, places)
    for real in files:
        show(Shown(real, "listing", lookup.open[real].hash))
    line = definition.position.line + 1
    if document := lookup.open.get(definition.real):
        line = lines.number(document.body, document.offset(definition.position))
    reply: replies.References = {
        "definition": {"path": client.name_of(definition.real), "line": line},
        "complete": is_all and lookup.is_complete and not lookup.turn.passed_over,
        "files": list(files.values()),
    }
    if excluded := sorted(map(client.name_of, lookup.turn.passed_over)):
        reply["hint"] = f"The project's configuration excludes {', '.join(excluded[:5])}. Look there with grep."
    elif not reply["complete"]:
        reply["hint"] = "The name is in too many places to search or list them all. Use grep, folder by folder."
    return reply


def _listing(lookup: Lookup, places: list[Place]) -> tuple[dict[str, replies.GrepFile], bool]:
    offsets: dict[str, list[int]] = {}
    for real, position in sorted(places):
        if document := lookup.open.get(real):
            offsets.setdefault(real, []).append(document.offset(position))
    return listing(lookup.client, ((real, lookup.open[real], offsets[real]) for real in offsets), _MAX_LINES)
