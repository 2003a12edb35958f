"""`references`: the lines that use a symbol."""

from editd.core.text import lines
from editd.protocol import params, replies
from editd.service.clients.client import Client
from editd.service.language.documents import listing
from editd.service.language.lookup import Lookup, Symbol, looking_up
from editd.service.language.server import still_loading
from editd.service.language.servers import Servers
from editd.service.tasks.requests import stop_blocking
from editd.service.tasks.threads import in_thread
from editd.service.view.showing import Shown, show
from editd.service.view.snapshots import Snapshots
from editd.system.language.session import Place

_MAX_LINES = 1000
_MAX_UNCHECKED = 50


async def references(
    servers: Servers, snapshots: Snapshots, client: Client, asked: params.References
) -> replies.References:
    symbol = Symbol(client.resolve(asked.path), asked.symbol, asked.line)
    stop_blocking()
    async with looking_up(servers, snapshots, client, symbol) as lookup:
        place, definition = await lookup.locate()
        uses = await lookup.uses(place, definition)
        places = [found for found in uses.places if client.reaches(found.real)]
        reals = {found.real for found in places}
        await lookup.open_too(reals - lookup.open.keys())
        await lookup.turn.find_excluded((lookup.open.keys() & lookup.mentions.keys()) - (reals - {symbol.real}))
        unchecked, hints = await _unchecked(lookup)
    files, is_all = await in_thread(_listing, lookup, places)
    for real in files:
        show(Shown(real, "listing", lookup.open[real].hash))
    line = definition.position.line + 1
    if document := lookup.open.get(definition.real):
        line = lines.number(document.body, document.offset(definition.position))
    reply: replies.References = {
        "definition": {"path": client.name_of(definition.real), "line": line},
        "complete": is_all and lookup.is_complete and not unchecked,
        "files": list(files.values()),
    }
    if unchecked:
        reply["unchecked"] = [client.name_of(real) for real in sorted(unchecked)[:_MAX_UNCHECKED]]
        more = f", and in {len(unchecked) - _MAX_UNCHECKED} more" if len(unchecked) > _MAX_UNCHECKED else ""
        hints.append(f"Look with grep in the unchecked files{more}.")
    if not (is_all and lookup.is_complete):
        hints.append("The name is in too many places to search or list them all. Use grep, folder by folder.")
    if hints:
        reply["hint"] = " ".join(hints)
    return reply


async def _unchecked(lookup: Lookup) -> tuple[set[str], list[str]]:
    """The code files that hold the word and for which the server has not answered, and why."""
    session, name = lookup.turn.session, lookup.turn.language.name
    unserved, served = set(lookup.unserved()), lookup.open.keys() & lookup.mentions.keys()
    if session.was_loading:
        return unserved | served, [still_loading(name).message]
    unseen = served if session.loading.trouble else lookup.turn.passed_over
    hints = [await session.why_passed_over()] if unseen else []
    if unserved:
        hints.append(f"{name} does not read files such as {lookup.client.name_of(min(unserved))}.")
    if lookup.unresolved:
        word = lookup.word.decode()
        hints.append(f"For lack of types, {word} may or may not be this one at {lookup.unresolved_lines()}.")
    return unserved | unseen | {place.real for place in lookup.unresolved}, hints


def _listing(lookup: Lookup, places: list[Place]) -> tuple[dict[str, replies.GrepFile], bool]:
    offsets: dict[str, list[int]] = {}
    for real, position in sorted(places):
        if document := lookup.open.get(real):
            offsets.setdefault(real, []).append(document.offset(position))
    return listing(lookup.client, ((real, lookup.open[real], offsets[real]) for real in offsets), _MAX_LINES)
