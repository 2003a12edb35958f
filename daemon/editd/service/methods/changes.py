"""`changes`, `subscribe` and `unsubscribe`."""

from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.clients.scopes import scope_of
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.review.line_counts import LineCounter
from editd.service.watch import subscriptions


@handles(methods.CHANGES)
async def changes(hub: Hub, client: Client, asked: params.Changes) -> replies.Changes:
    return subscriptions.changes(client, await hub.workspaces.catch_up(client), asked.since, None)


@handles(methods.SUBSCRIBE)
async def subscribe(hub: Hub, client: Client, asked: params.Subscribe) -> replies.Clock:
    globs = [scope_of(client, path, any_depth=True).glob for path in asked.paths] if asked.paths else None
    workspace = await hub.workspaces.catch_up(client)
    extend = LineCounter(hub.history, hub.files, client).add_to if asked.counts else None
    return {"clock": hub.subscriptions.begin(client, workspace, globs, extend)}


@handles(methods.UNSUBSCRIBE)
async def unsubscribe(hub: Hub, client: Client, _: params.Nothing) -> replies.Empty:
    hub.subscriptions.end(client)
    return {}
