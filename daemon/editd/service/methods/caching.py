"""`warm` and `clear`."""

from editd.core.text.version import Version
from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.view import indexes, selection
from editd.service.view.scan import Scan, body_of, each


@handles(methods.WARM)
async def warm(hub: Hub, client: Client, asked: params.Paths) -> replies.FileCount:
    for path in asked.paths:
        client.resolve(path)  # A request that fails has changed nothing.
    loaded: set[str] = set()
    with hub.snapshots.take(client) as snapshot:
        for path in dict.fromkeys(asked.paths):
            chosen = await selection.select(snapshot, path)
            loaded.update(await Scan(snapshot, chosen, each(_if_text)).all("warm"))
    return {"files": sum(real in hub.files.cache for real in loaded)}


def _if_text(real: str, version: Version) -> str | None:
    return None if body_of(real, version) is None else real


@handles(methods.CLEAR)
async def clear(hub: Hub, client: Client, _: params.Nothing) -> replies.FileCount:
    # Changes that wait to be compared with the cached text must reach the feed and the history first.
    await hub.workspaces.notice_changes(client)
    indexes.drop(hub.workspaces.use(client, client.root))
    return {"files": sum(hub.files.cache.clear(root) for root in client.roots)}
