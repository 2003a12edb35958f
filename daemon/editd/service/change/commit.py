"""Runs a change from its turn to its report."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from editd.core.edit.draft import Draft
from editd.core.text.version import hash_in
from editd.protocol.errors import Refusal
from editd.service.change.buffer_edits import Typing
from editd.service.change.groups import Groups, may_share
from editd.service.change.landing import Lander
from editd.service.change.plan import ChangeRequest, Plan
from editd.service.change.planner import Committed, Planner, Wanted
from editd.service.clients.client import Client
from editd.service.tasks.requests import protect_from_cancel
from editd.service.tasks.threads import in_thread
from editd.service.tasks.turns import Turns
from editd.service.view.current import View
from editd.service.view.showing import Shown, show
from editd.system import disk
from editd.system.saving import Interference

__all__ = ["Committed", "Committer", "collect_commits", "commits_so_far"]

T = TypeVar("T")

_ATTEMPTS = 6
# VS Code takes an edit only in a pause between keys that is longer than the way to its window. So a change waits for
# one, for less long than a host waits for a tool.
_ATTEMPTS_WHILE_TYPING, _MAX_TYPING_S = 24, 40.0
_CONTENDED_AFTER = 2
_MAX_INLINE_FILES = 1000  # Looking at more files than this would hold up the event loop.
_observed: ContextVar[list[Draft] | None] = ContextVar("observed", default=None)


class Committer:
    """Every change to a file goes through `commit`. A method only names its files, and says what to make of them."""

    def __init__(self, turns: Turns, planner: Planner, lander: Lander, view: View) -> None:
        self._turns, self._planner, self._lander = turns, planner, lander
        self._view = view
        self._groups = Groups(turns, planner, lander, self._commit_alone)

    async def commit(self, client: Client, request: ChangeRequest, make: Callable[[Plan], T]) -> Committed[T]:
        """`make` is pure, and may run in a thread and more than once. A change that has its turn finishes."""
        wanted, reals = Wanted(client, request, make), {target.real for target in request.targets}
        identities = map(disk.identity, reals)
        try:
            keys = await in_thread(set, identities) if len(reals) > _MAX_INLINE_FILES else set(identities)
            # A file with hard links takes turns under another key than its path, and shares no save.
            if may_share(request) and keys == reals and request.targets[0].real in self._turns:
                committed = await self._groups.join(wanted)
            else:
                async with self._turns.take(keys):
                    protect_from_cancel()
                    committed = await self._commit_alone(wanted)
        except Refusal as refusal:
            raise await self._completed(client, refusal, reals) from None
        for draft in committed.drafts if client.agent and not request.dry_run else ():
            if draft.is_changed:
                hashes = hash_in(draft.found), hash_in(draft.state)
                client.sights.note_own(draft.real, *hashes, is_fetched=request.brings_back or bool(draft.moved_from))
        show(*committed.shown)  # Here, since a group concludes its changes in a task of its own.
        if (observed := _observed.get()) is not None:
            observed += (draft for draft in committed.drafts if draft.is_touched or draft.is_changed)
        return committed

    async def _commit_alone(self, wanted: Wanted[T]) -> Committed[T]:
        disturbed: list[str] = []  # For each attempt that failed, the file that someone else got to first.
        began, may_retry = time.monotonic(), True
        while may_retry:
            planned = await self._planner.plan(wanted)
            plan, request = planned.plan, planned.request
            if request.dry_run or not (plan.changed or request.undoes):
                return await self._planner.conclude(planned, None)
            contended = disturbed if len(disturbed) >= _CONTENDED_AFTER else ()
            try:
                # A small report is mostly the syntax check. The loop makes it while the save waits for the disk.
                landed = await self._lander.land(plan, request, contended, meanwhile=planned.report.make)
            except Interference as interference:
                disturbed.append(interference.real or request.targets[0].real)
                by, may_retry = "another program", len(disturbed) < _ATTEMPTS
                if isinstance(interference, Typing):
                    by = "the user's typing"
                    may_retry = len(disturbed) < _ATTEMPTS_WHILE_TYPING and time.monotonic() - began < _MAX_TYPING_S
            else:
                return await self._planner.conclude(planned, landed)
        name = wanted.client.name_of(disturbed[-1])
        message = f"{name} keeps being changed by {by}, so nothing was saved. Read it, and try again."
        raise Refusal("stale", message, path=name)

    async def _completed(self, client: Client, refusal: Refusal, reals: set[str]) -> Refusal:
        """Does for a refusal what `core` cannot: adds the hashes that it shows, or looks for close paths."""
        named = {client.name_of(real): real for real in reals}
        for data in (refusal.data, *refusal.data.get("failures", ())):
            if "content_hash" in data and (real := named.get(data.get("path", ""))):
                show(Shown(real, "hash", claim={"content_hash": data["content_hash"]}))
        if refusal.kind == "not_found" and (real := named.get(refusal.data.get("path", ""))):
            return await self._view.missing(client, real, refusal)
        return refusal


def collect_commits() -> list[Draft]:
    """Starts the list of the current request, which gets the drafts of each commit that it makes."""
    _observed.set(drafts := list[Draft]())
    return drafts


def commits_so_far() -> list[Draft]:
    return _observed.get() or []
