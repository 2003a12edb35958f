"""`reserve` and `release`."""

from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.reservations import Reservation
from editd.service.clients.scopes import scope_of
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.tasks.threads import offload

_BYTES_A_COMPARISON = 5000  # Comparing two globs takes about as long as scanning this much text.


@handles(methods.RESERVE)
async def reserve(hub: Hub, client: Client, asked: params.Reserve) -> replies.Reserved:
    if not asked.paths or asked.ttl_s <= 0:
        raise Refusal("invalid_params", "Give at least one path or glob, and a ttl_s above 0.")
    reservations = hub.reservations
    wanted = {path: scope_of(client, path) for path in asked.paths}

    def check(others: list[Reservation]) -> None:
        for held in others:
            if clash := next((path for path, scope in wanted.items() if scope.overlaps(held.scope)), None):
                raise held.refusal(clash)

    checked: set[Reservation] = set()
    while others := [held for held in reservations.of_others(client) if held not in checked]:
        await offload(len(others) * len(wanted) * _BYTES_A_COMPARISON, check, others)
        checked.update(others)
    reservations.take(client, wanted, asked.reason, asked.ttl_s)
    return {"reserved": list(wanted)}


@handles(methods.RELEASE)
async def release(hub: Hub, client: Client, asked: params.Release) -> replies.Released:
    scopes = None if asked.paths is None else [scope_of(client, path) for path in asked.paths]
    released = hub.reservations.release(client, None if scopes is None else [scope.glob for scope in scopes])
    if asked.force:
        released += hub.reservations.release_others(client, [scope_of(client, ".")] if scopes is None else scopes)
    return {"released": released}
