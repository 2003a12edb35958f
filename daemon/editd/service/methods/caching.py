"""`warm` and `clear`."""

from editd.core.text.version import Version
from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.view import indexes, selection
from editd.service.view.scan import Scan, body_of, each
from editd.service.view.selection import Selection


@handles(methods.WARM)
async def warm(hub: Hub, client: Client, asked: params.Warm) -> replies.FileCount:
    with hub.snapshots.take(client) as snapshot:
        selections = [await selection.select(snapshot, path) for path in dict.fromkeys(asked.paths)]
        waiting = list(dict.fromkeys(real for chosen in selections for real in chosen.reals))
        most = asked.max_files or len(waiting)
        loaded: list[str] = []
        while waiting and (room := most - len(loaded)):  # A binary file does not count.
            loaded += await Scan(snapshot, Selection("/", waiting[:room]), each(_if_text)).all("warm")
            del waiting[:room]
    reply: replies.FileCount = {"files": sum(real in hub.files.cache for real in loaded)}
    if waiting:
        reply["complete"] = False
    return reply


def _if_text(real: str, version: Version) -> str | None:
    return None if body_of(real, version) is None else real


@handles(methods.CLEAR)
async def clear(hub: Hub, client: Client, _: params.Nothing) -> replies.FileCount:
    # Changes that wait to be compared with the cached text must reach the feed and the history first.
    await hub.workspaces.notice_changes(client)
    indexes.drop(hub.workspaces.use(client, client.root))
    return {"files": sum(hub.files.cache.clear(root) for root in client.roots)}
