"""The methods that keep clients in bounds: reservations, and a person's protections, pauses and trust."""

from editd.core.find.globs import Glob
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.fences import protection_of
from editd.service.clients.scopes import Scope, scope_of
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.review.scope import authors_named, names_here
from editd.service.tasks.threads import in_thread
from editd.system import paths, trust, trust_survey

_MAX_REASON = 500


@handles(methods.PROTECT)
async def protect(hub: Hub, client: Client, asked: params.Protect) -> replies.Protected:
    reason = asked.reason and asked.reason[:_MAX_REASON].encode(errors="replace").decode()
    if wanted := [protection_of(client, path, reason) for path in asked.paths]:
        await hub.fences.protect(wanted)
    return _protected(hub, client)


@handles(methods.UNPROTECT)
async def unprotect(hub: Hub, client: Client, asked: params.Paths) -> replies.Protected:
    """A folder stands for every protection within it."""
    named = [protection_of(client, path) for path in asked.paths]
    standing = hub.fences.protected_near(client.reach())
    ended = {found for found in standing if any(paths.is_within(found.shown, one.shown) for one in named)}
    if ended:
        await hub.fences.unprotect(ended)
    reply = _protected(hub, client)
    for one in named:
        name = client.name_of(one.shown)
        covering = (found for found in standing if Scope(found.top, Glob(found.glob)).covers(one.top))
        if wider := next((found for found in covering if found not in ended), None):
            reply["hint"] = f"{name} is still protected, as part of {client.name_of(wider.shown)}. Unprotect that."
        elif not any(paths.is_within(found.shown, one.shown) for found in ended):
            reply["hint"] = f"{name} was not protected."
    return reply


@handles(methods.PAUSE)
async def pause(hub: Hub, client: Client, asked: params.Pause) -> replies.Paused:
    if asked.client is None:
        await hub.fences.pause([], [client.root])
        return _paused(hub, client)
    authors = await authors_named(hub.clients, hub.history, client, asked.client, needs_history=False)
    await hub.fences.pause(authors.names, [])
    return _paused(hub, client, None if authors.names else authors.hint)


@handles(methods.UNPAUSE)
async def unpause(hub: Hub, client: Client, asked: params.Pause) -> replies.Paused:
    if asked.client is None:
        await hub.fences.unpause(await names_here(hub.clients, hub.history, client, needs_history=False), [client.root])
        return _paused(hub, client)
    authors = await authors_named(hub.clients, hub.history, client, asked.client, needs_history=False)
    await hub.fences.unpause(authors.names, [])
    return _paused(hub, client, None if authors.names else authors.hint)


@handles(methods.TRUST)
async def give_trust(hub: Hub, client: Client, asked: params.Nothing) -> replies.Trust:
    return await _set_trust(hub, client, is_trusted=True)


@handles(methods.UNTRUST)
async def end_trust(hub: Hub, client: Client, asked: params.Nothing) -> replies.Trust:
    return await _set_trust(hub, client, is_trusted=False)


async def _set_trust(hub: Hub, client: Client, *, is_trusted: bool) -> replies.Trust:
    tops = trust.folders_of(client.root)
    await hub.fences.set_trust(tops, is_trusted)
    hub.servers.follow_trust()
    needs = await in_thread(trust_survey.needing_trust, client.root, client.path_env, hub.settings)
    return {"root": tops[0], "trusted": is_trusted, "needs_trust": needs}


def _protected(hub: Hub, client: Client) -> replies.Protected:
    standing = {client.name_of(found.shown): found.reason for found in hub.fences.protected_near(client.reach())}
    return {"protected": list(standing), "reasons": {name: reason for name, reason in standing.items() if reason}}


def _paused(hub: Hub, client: Client, hint: str | None = None) -> replies.Paused:
    reach = client.reach()
    near = (other for other in hub.clients if any(paths.are_nested(other.root, root) for root in reach))
    reply: replies.Paused = {"paused": sorted(other.name for other in near if hub.fences.is_paused(other))}
    if hub.fences.is_root_paused(client.root):
        reply["all"] = True
    if hint:
        reply["hint"] = hint
    return reply


@handles(methods.RESERVE)
async def reserve(hub: Hub, client: Client, asked: params.Reserve) -> replies.Reserved:
    if not asked.paths or asked.ttl_s <= 0:
        raise Refusal("invalid_params", "Give at least one path or glob, and a ttl_s above 0.")
    wanted = {path: scope_of(client, path) for path in asked.paths}
    await hub.reservations.take(client, wanted, asked.reason, asked.ttl_s)
    return {"reserved": list(wanted)}


@handles(methods.RELEASE)
async def release(hub: Hub, client: Client, asked: params.Release) -> replies.Released:
    scopes = None if asked.paths is None else [scope_of(client, path) for path in asked.paths]
    released = hub.reservations.release(client, None if scopes is None else [scope.glob for scope in scopes])
    if asked.force:
        released += hub.reservations.release_others(client, [scope_of(client, ".")] if scopes is None else scopes)
    return {"released": released}
