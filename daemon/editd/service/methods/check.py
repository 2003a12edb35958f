"""`check`, and `check: true` on a change."""

import contextlib
import os
import time
from collections.abc import Awaitable, Sequence
from typing import Any, NamedTuple

from editd.core.text.version import State, hash_in
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, Source
from editd.service.history.history import change_id, number_of
from editd.service.hub import Hub
from editd.service.language.change_log import Start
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
_LOST = "Changes by other programs since then may not be on record. To include them, pass since: commit."


class _Past(NamedTuple):
    """The files that have changed since a point, as they were then. Only those with a server have their state."""

    states: dict[str, State | None]
    without_copy: Sequence[str] = ()  # These are taken as new.
    is_whole: bool = True  # No changed file can be missing.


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
    start = hub.change_log.start_of(client.name)
    past = await (_since_point(hub, client, asked.since) if asked.since else _since_start(hub, client, start))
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
    hints = (
        reply.get("hint"),
        not (asked.since or start) and _NO_CHANGE_YET,
        past.without_copy and _NO_COPY.format(", ".join(map(client.name_of, sorted(past.without_copy)[:5]))),
        not past.is_whole and _LOST,
    )
    if hint := " ".join(hint for hint in hints if isinstance(hint, str)):
        reply["hint"] = hint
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


async def _since_start(hub: Hub, client: Client, start: Start | None) -> _Past:
    """From the log in memory. The backup fills its gaps, such as the earlier text of a file that a shell changed."""
    if start is None:
        return _Past({})

    def is_wanted(event: ChangeEvent) -> bool:
        is_code_here = paths.is_within(event.real, client.root) and hub.servers.language_of(client, event.real)
        return bool(is_code_here or (event.by == client.name and client.root_of(event.real)))

    events = hub.change_log.since(start, is_wanted)
    states = {real: event.before for real, event in events.items()}
    unread = {real for real, event in events.items() if event.source is Source.UNREAD}
    is_whole = hub.change_log.is_whole(start)
    if unread or not is_whole:
        with contextlib.suppress(Refusal):  # The history is off, or has lost that change.
            recorded = await _since_point(hub, client, change_id(start.change_id))
            if recorded.is_whole:
                code = {real: state for real, state in recorded.states.items() if hub.servers.language_of(client, real)}
                return recorded._replace(states={real: states[real] for real in states.keys() - unread} | code)
    return _Past(states, [real for real in unread if os.path.lexists(real)], is_whole)


async def _since_point(hub: Hub, client: Client, since: str) -> _Past:
    point = await hub.points.resolve(client, since)
    states: dict[str, State | None] = {}
    without_copy = []
    for real, past in (await hub.points.changed_since(client, point, [client.root])).items():
        states[real] = None
        if hub.servers.language_of(client, real):
            try:
                states[real] = await hub.points.state(real, past)
            except Refusal:
                without_copy.append(real)
    return _Past(states, without_copy, point.is_covered)
