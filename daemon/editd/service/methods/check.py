"""`check`, and `check: true` on a change."""

import contextlib
import os
import time
from collections.abc import Awaitable
from typing import Any

from editd.core.text.version import hash_in
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.history.history import number_of
from editd.service.hub import Hub
from editd.service.language.checker import Transition
from editd.service.language.observing import observe_commits
from editd.service.language.past import Past
from editd.service.language.trial import Question
from editd.service.language.turn import Origin
from editd.service.methods.registry import handles
from editd.service.tasks.ordering import stop_blocking
from editd.service.tasks.threads import in_thread
from editd.service.view import selection
from editd.system import paths


def wants_check(asked: object) -> bool:
    """An op's own `check` counts for the whole `apply`."""
    ops = getattr(asked, "ops", None) or ()
    return getattr(asked, "check", False) or any(wants_check(op.params) for op in ops)


async def with_check(hub: Hub, client: Client, change: Awaitable[Any], renamed: tuple[str, str] | None = None) -> Any:
    """Makes a change, and adds its `check` to the reply."""
    began_at = time.monotonic()
    with observe_commits() as drafts:
        reply = await change
    stop_blocking()
    origin = Origin(began_at, number_of(reply["change_id"]) if "change_id" in reply else None)
    changes = {draft.real: Transition(draft.found, draft.state) for draft in drafts if draft.found or draft.state}
    return {**reply, "check": await hub.checker.check(client, changes, Question(origin, renamed=renamed))}


@handles(methods.CHECK)
async def check(hub: Hub, client: Client, asked: params.Check) -> replies.Check:
    await hub.workspaces.catch_up(client)
    past = await (hub.pasts.at_point(client, asked.since) if asked.since else hub.pasts.before_first_change(client))
    required, focus = await _select(hub, client, asked.paths, past) if asked.paths else (set(), None)
    changes = {}
    for real in {*past.states, *required}:
        changes[real] = Transition(None, None)  # It is listed as unchecked, unless it has a server and can be read.
        if hub.servers.language_of(client, real):
            with contextlib.suppress(Refusal):
                now = (await hub.view.current(client, real, as_entry=True)).state
                changes[real] = Transition(past.states.get(real, now), now)
                if real not in required and hash_in(now) == hash_in(past.states[real]):
                    del changes[real]
    stop_blocking()
    reply = await hub.checker.check(client, changes, Question(focus=focus))
    if past.hints:
        reply["hint"] = " ".join(filter(None, (reply.get("hint"), *past.hints)))
    return reply


async def _select(hub: Hub, client: Client, given: list[str], past: Past) -> tuple[set[str], set[str]]:
    """The files to check even if they have not changed, and all that the paths stand for, deleted ones included."""
    required, focus = set(), set()
    with hub.snapshots.take(client) as snapshot:
        for path in given:
            chosen, real = await selection.select(snapshot, path, any_depth=True), client.resolve(path)
            found = {*chosen.reals, *(changed for changed in past.states if paths.is_within(changed, real))}
            if not (found or os.path.isdir(real)):
                raise await hub.view.missing(client, real)
            required.update(await in_thread(_one_for_each_server, hub, client, chosen.reals))
            focus |= found
    return required, focus


def _one_for_each_server(hub: Hub, client: Client, reals: list[str]) -> list[str]:
    """A change elsewhere may have broken these files, so their servers are asked. With none, the reply must say so."""
    by_language = {hub.servers.catalog.language_of(real, client.root): real for real in reversed(reals)}
    return [real for language, real in by_language.items() if language or len(by_language) == 1]
