"""`reserve` and `release`, `changes` and `subscribe`."""

from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.reservations import Reservation, real_glob
from editd.service.methods.registry import handles
from editd.service.tasks.threads import offload
from editd.service.watch import subscriptions

_BYTES_A_COMPARISON = 5000  # Comparing two globs takes about as long as scanning this much text.


@handles(methods.RESERVE)
async def reserve(client: Client, asked: params.Reserve) -> replies.Reserved:
    if not asked.paths or asked.ttl_s <= 0:
        raise Refusal("invalid_params", "Give at least one path or glob, and a ttl_s above 0.")
    reservations = client.hub.reservations
    wanted = {path: real_glob(client, path) for path in asked.paths}

    def check(others: list[Reservation]) -> None:
        for held in others:
            if clash := next((path for path, glob in wanted.items() if glob.overlaps(held.glob)), None):
                raise held.refusal(clash)

    checked: set[Reservation] = set()
    while others := [held for held in reservations.of_others(client) if held not in checked]:
        await offload(len(others) * len(wanted) * _BYTES_A_COMPARISON, check, others)
        checked.update(others)
    reservations.take(client, wanted, asked.reason, asked.ttl_s)
    return {"reserved": list(wanted)}


@handles(methods.RELEASE)
async def release(client: Client, asked: params.SomePaths) -> replies.Released:
    globs = None if asked.paths is None else [real_glob(client, path) for path in asked.paths]
    return {"released": client.hub.reservations.release(client, globs)}


@handles(methods.CHANGES)
async def changes(client: Client, asked: params.Changes) -> replies.Changes:
    return subscriptions.changes(client, await client.hub.workspaces.catch_up(client), asked.since, None)


@handles(methods.SUBSCRIBE)
async def subscribe(client: Client, asked: params.SomePaths) -> replies.Clock:
    globs = [real_glob(client, path, any_depth=True) for path in asked.paths] if asked.paths else None
    return {"clock": client.hub.subscriptions.begin(client, await client.hub.workspaces.catch_up(client), globs)}


@handles(methods.UNSUBSCRIBE)
async def unsubscribe(client: Client, _: params.Nothing) -> replies.Empty:
    client.hub.subscriptions.end(client)
    return {}
