"""Runs a change from its turn to its report."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from editd.core.edit import learning, reporting
from editd.core.edit.draft import Draft
from editd.core.edit.sight import Learned
from editd.core.text.version import hash_in
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.protocol.replies import Changed
from editd.service.change.formatting import format_draft
from editd.service.change.landing import Landed, Lander
from editd.service.change.permissions import Permissions
from editd.service.change.plan import Plan
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.counters import Counters
from editd.service.files.events import DISK
from editd.service.history.history import History, change_id
from editd.service.tasks.cancellation import protect_from_cancel
from editd.service.tasks.threads import SMALL, in_thread
from editd.service.tasks.turns import Turns
from editd.service.view import showing
from editd.service.view.current import View
from editd.service.view.invalidator import Invalidator
from editd.system import disk
from editd.system.history import Query
from editd.system.saving import Interference

T = TypeVar("T")

_RECENT_S, _MAX_RECENT = 3600, 50
_ATTEMPTS = 6
_CONTENDED_AFTER = 2
_MAX_INLINE_REPORT_BYTES = 64 << 10


class Committed(NamedTuple, Generic[T]):
    """What the method's function returned, and what the reply says of each file."""

    outcome: T
    files: list[Changed]
    change_id: str | None


class _Report:
    """What the reply says of each draft, and what the caller then knows. `make` works it out once, in any thread."""

    def __init__(self, drafts: list[Draft], request: ChangeRequest) -> None:
        self._drafts, self._request = drafts, request
        self.files: dict[str, Changed] = {}
        self.learned: dict[str, Learned] = {}

    def make(self) -> None:
        request = self._request
        for draft in self._drafts[len(self.learned) :]:
            said = self.files[draft.real] = reporting.report(draft, request.dry_run, request.show_diff, request.warns)
            self.learned[draft.real] = learning.after_change(draft, "missed" in said)


@dataclass
class Committer:
    """Every change to a file goes through `commit`. A method only names its files, and says what to make of them."""

    turns: Turns
    view: View
    history: History
    permissions: Permissions
    lander: Lander
    invalidator: Invalidator
    formatting: settings.Format
    counters: Counters

    async def commit(self, client: Client, request: ChangeRequest, make: Callable[[Plan], T]) -> Committed[T]:
        """`make` is pure, and may run in a thread and more than once. A change that has its turn finishes."""
        reals = {target.real for target in request.targets}
        try:
            async with self.turns.take(map(disk.identity, reals)):
                protect_from_cancel()
                for attempt in range(_ATTEMPTS):
                    with contextlib.suppress(Interference):
                        return await self._attempt(client, request, make, attempt >= _CONTENDED_AFTER)
        except Refusal as refusal:
            raise await self._completed(client, refusal, reals) from None
        name = client.name_of(request.targets[0].real)
        message = f"{name} keeps changing under someone else's hands, so nothing was saved. Read it, and try again."
        raise Refusal("stale", message, path=name)

    async def _attempt(
        self, client: Client, request: ChangeRequest, make: Callable[[Plan], T], is_contended: bool
    ) -> Committed[T]:
        plan = Plan(client, self.view, self.permissions)
        for target in request.targets:
            await plan.open(target)
        size = (plan.size + request.size) * request.passes
        is_slow = request.needs_thread or plan.may_rebase
        outcome = await in_thread(make, plan) if is_slow or size > SMALL else make(plan)
        plan.check()
        touched = [draft for draft in plan.drafts.values() if draft.is_touched and not draft.only_passed_through]
        if request.warns:
            await self._warn_of_overwrites(client, request, plan)
        formatted = await self._format(client, touched)
        report = _Report(touched, request)
        if is_slow or size > _MAX_INLINE_REPORT_BYTES or request.show_diff:
            await in_thread(report.make)
        landed = None
        if not request.dry_run and (plan.changed or request.undoes):
            # A small report is mostly the syntax check. The loop makes it while the save waits for the disk.
            asyncio.get_running_loop().call_soon(report.make)
            landed = await self.lander.land(plan, request, is_contended)
            self.counters.changes += 1
        report.make()
        files = _merged(report.files, formatted, landed)
        if not request.dry_run:
            self._note_shown(plan, request, report, landed)
        return Committed(outcome, list(files.values()), change_id(landed.number) if landed else None)

    async def _format(self, client: Client, drafts: list[Draft]) -> dict[str, Changed]:
        wanted = (draft for draft in drafts if draft.wants_format and draft.state)
        return {draft.real: await format_draft(client, draft, self.formatting) for draft in wanted}

    async def _warn_of_overwrites(self, client: Client, request: ChangeRequest, plan: Plan) -> None:
        """Two agents that each create `helpers.py` know nothing of each other, so no guard tells the second one."""
        for target in request.targets:
            draft = plan.drafts[target.real]
            is_replaced = draft.found and draft.state and draft.trail is None and draft.caller_holds_all
            is_unread = draft.sight.unread is None and target.known_hash is None
            if is_replaced and is_unread and draft.is_changed and (other := await self._recent_author(client, draft)):
                draft.slips.append(
                    f"this replaced a file that you never read, and that {other} changed within the hour"
                )

    async def _recent_author(self, client: Client, draft: Draft) -> str | None:
        with contextlib.suppress(Refusal):  # The history is off, or has failed.
            since = int((time.time() - _RECENT_S) * 1e6)
            changes = await self.history.find(Query([draft.real], after=since, limit=_MAX_RECENT))
            return next((change.by for change in changes if change.by not in (client.name, DISK)), None)
        return None

    def _note_shown(self, plan: Plan, request: ChangeRequest, report: _Report, landed: Landed | None) -> None:
        """Notes what the caller knows now that it has this reply."""
        client = plan.client
        for real, said in report.files.items():
            draft = plan.drafts[real]
            showing.keep(self.view, client, real, report.learned[real])
            for link in landed.links.get(real, ()) if landed else ():
                if link in client.sights and not client.sights[link].is_behind(hash_in(draft.found)):
                    client.sights.saw(link, hash_in(draft.state))
            if draft.state is None:
                self.invalidator.drop(client, real)
            elif request.gives_hashes:
                self.invalidator.give(client, real, said)
            self.counters.rebases += bool(said.get("rebased"))

    async def _completed(self, client: Client, refusal: Refusal, reals: set[str]) -> Refusal:
        """Does for a refusal what `core` cannot: notes the hash that it hands out, or looks for close paths."""
        real = next((real for real in reals if client.name_of(real) == refusal.data.get("path")), None)
        if real and "content_hash" in refusal.data:
            self.invalidator.give(client, real, {"content_hash": refusal.data["content_hash"]})
        if real and refusal.kind == "not_found":
            return await self.view.missing(client, real, refusal)
        return refusal


def _merged(files: dict[str, Changed], formatted: dict[str, Changed], landed: Landed | None) -> dict[str, Changed]:
    """Adds to each file's report what the formatter and the landing have to say."""
    for real, said in formatted.items():
        files[real] = {**said, **files[real]}
    for real, on_disk in landed.on_disk.items() if landed else ():
        files[real].update({"source": "buffer", "on_disk": on_disk})
    return files
