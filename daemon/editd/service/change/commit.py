"""Runs a change from its turn to its report."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from editd.core.edit import reporting
from editd.core.edit.draft import Draft
from editd.core.text.version import hash_in
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.protocol.replies import Changed
from editd.service.change.formatting import format_draft
from editd.service.change.landing import Landed, Lander
from editd.service.change.plan import Plan
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.clients.reservations import Reservations
from editd.service.counters import Counters
from editd.service.history.history import change_id
from editd.service.tasks.cancellation import protect_from_cancel
from editd.service.tasks.threads import SMALL, in_thread
from editd.service.tasks.turns import Turns
from editd.service.view.current import View
from editd.service.view.invalidator import Invalidator
from editd.system import disk
from editd.system.saving import Interference

T = TypeVar("T")

_NO_VERSION = ""
_ATTEMPTS = 6
_CONTENDED_AFTER = 2
_MAX_INLINE_REPORT_BYTES = 64 << 10


class Committed(NamedTuple, Generic[T]):
    """What the method's function returned, and what the reply says of each file."""

    outcome: T
    files: list[Changed]
    change_id: str | None


class _Report:
    """What the reply says of each draft. It is worked out once, wherever `make` is first called."""

    def __init__(self, drafts: list[Draft], request: ChangeRequest) -> None:
        self._drafts, self._request = drafts, request
        self._files: dict[str, Changed] | None = None

    def make(self) -> dict[str, Changed]:
        if self._files is None:
            dry_run, show_diff = self._request.dry_run, self._request.show_diff
            self._files = {draft.real: reporting.report(draft, dry_run, show_diff) for draft in self._drafts}
        return self._files


@dataclass
class Committer:
    """Every change to a file goes through `commit`. A method only names its files, and says what to make of them."""

    turns: Turns
    view: View
    reservations: Reservations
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
        plan = Plan(client, self.view, self.reservations)
        for target in request.targets:
            await plan.open(target)
        size = (plan.size + request.size) * request.passes
        is_slow = request.needs_thread or plan.may_rebase
        outcome = await in_thread(make, plan) if is_slow or size > SMALL else make(plan)
        plan.check()
        touched = [draft for draft in plan.drafts.values() if draft.is_touched and not draft.only_passed_through]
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
        files = _merged(report.make(), formatted, landed)
        if not request.dry_run:
            self._note_shown(plan, request, files, landed)
        return Committed(outcome, list(files.values()), change_id(landed.number) if landed else None)

    async def _format(self, client: Client, drafts: list[Draft]) -> dict[str, Changed]:
        wanted = (draft for draft in drafts if draft.wants_format and draft.state)
        return {draft.real: await format_draft(client, draft, self.formatting) for draft in wanted}

    def _note_shown(self, plan: Plan, request: ChangeRequest, files: dict[str, Changed], landed: Landed | None) -> None:
        """Notes what the caller knows now that it has this reply."""
        client = plan.client
        for real, said in files.items():
            draft = plan.drafts[real]
            client.sights.saw(real, _NO_VERSION if draft.caller_is_behind else hash_in(draft.state))
            for link in landed.links.get(real, ()) if landed else ():
                if not client.sights.is_behind(link, hash_in(draft.found)):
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
