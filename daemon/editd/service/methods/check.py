"""`check`, and `check: true` on a change."""

import contextlib
import os
import time
from collections.abc import Awaitable
from typing import Any, NamedTuple

from editd.core.text.version import State, hash_in
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, Source
from editd.service.history.history import number_of
from editd.service.hub import Hub
from editd.service.language.checker import Transition
from editd.service.language.observing import observe_commits
from editd.service.language.trial import Question
from editd.service.language.turn import Origin
from editd.service.methods.registry import handles
from editd.service.tasks.ordering import stop_blocking
from editd.service.view import selection
from editd.system import paths

_NO_CHANGE_YET = "This client has changed nothing yet. To check changes by other means, pass since, such as commit."
_NO_COPY = "editd has no earlier copy of {}, so all errors there count as new."
_LOST = "Some changes since then are not on record, so errors that they caused may be missing. Pass since."


class _Past(NamedTuple):
    """The files that have changed since a point, as they were then. Only those with a server have their state."""

    states: dict[str, State | None]
    hint: str = ""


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
    past = await (_since_point(hub, client, asked.since) if asked.since else _since_first_change(hub, client))
    named, focus = await _select(hub, client, asked.paths, past) if asked.paths else (set(), None)
    changes = {}
    for real in {*past.states, *named}:
        now = None
        if hub.servers.language_of(client, real):
            with contextlib.suppress(Refusal):  # It is then listed as unchecked.
                now = (await hub.view.current(client, real, as_entry=True)).state
                if real in named or hash_in(now) != hash_in(past.states[real]):
                    changes[real] = Transition(past.states.get(real, now), now)
                continue
        changes[real] = Transition(None, None)
    stop_blocking()
    reply = await hub.checker.check(client, changes, Question(focus=focus))
    if past.hint:
        reply["hint"] = f"{past.hint} {reply.get('hint', '')}".strip()
    return reply


async def _select(hub: Hub, client: Client, given: list[str], past: _Past) -> tuple[set[str], set[str]]:
    """The files that were named outright, and all that the paths stand for, deleted ones included."""
    named, focus = set(), set()
    with hub.snapshots.take(client) as snapshot:
        for path in given:
            chosen, real = await selection.select(snapshot, path, any_depth=True), client.resolve(path)
            found = {*chosen.reals, *(changed for changed in past.states if paths.is_within(changed, real))}
            if not (found or os.path.isdir(real)):
                raise await hub.view.missing(client, real)
            named |= {real} if chosen.is_one_file else set()
            focus |= found
    return named, focus


async def _since_first_change(hub: Hub, client: Client) -> _Past:
    if not (start := hub.change_log.start_of(client.name)):
        return _Past({}, _NO_CHANGE_YET)

    def is_wanted(event: ChangeEvent) -> bool:
        is_code_here = paths.is_within(event.real, client.root) and hub.servers.language_of(client, event.real)
        return bool(is_code_here or (event.by == client.name and client.root_of(event.real)))

    events = hub.change_log.since(start, is_wanted)
    states = {real: event.before for real, event in events.items()}
    unread = [real for real, event in events.items() if event.source is Source.UNREAD and os.path.lexists(real)]
    is_whole = hub.change_log.is_whole(start)
    return _Past(states, _no_copy(client, unread) if is_whole else _LOST)


async def _since_point(hub: Hub, client: Client, since: str) -> _Past:
    raise Refusal("not_found", f"The history has no point {since[:100]!r}. Leave out since.")


def _no_copy(client: Client, reals: list[str]) -> str:
    return _NO_COPY.format(", ".join(map(client.name_of, sorted(reals)[:5]))) if reals else ""
