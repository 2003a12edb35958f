"""Runs a change from its turn to its report."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from editd.core.edit.draft import Draft
from editd.core.text.version import hash_in
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.protocol.replies import Changed
from editd.service.change.failures import Failures
from editd.service.change.formatting import format_draft
from editd.service.change.landing import Landed, Lander
from editd.service.change.loading import SLICE, Loader
from editd.service.change.permissions import Permissions
from editd.service.change.plan import Plan
from editd.service.change.report import Report
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.counters import Counters
from editd.service.files.events import DISK
from editd.service.history.history import History, change_id
from editd.service.language.observing import report_commit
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
_MAX_INLINE_FILES = 1000  # Looking at more files than this would hold up the event loop.


class Committed(NamedTuple, Generic[T]):
    """What the method's function returned, and what the reply says of each file."""

    outcome: T
    files: list[Changed]
    change_id: str | None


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
    state_folder: str

    async def commit(self, client: Client, request: ChangeRequest, make: Callable[[Plan], T]) -> Committed[T]:
        """`make` is pure, and may run in a thread and more than once. A change that has its turn finishes."""
        reals = {target.real for target in request.targets}
        keys = map(disk.identity, reals)
        disturbed: list[str] = []  # For each attempt that failed, the file that someone else got to first.
        try:
            async with self.turns.take(await in_thread(list, keys) if len(reals) > _MAX_INLINE_FILES else keys):
                protect_from_cancel()
                while len(disturbed) < _ATTEMPTS:
                    try:
                        contended = disturbed if len(disturbed) >= _CONTENDED_AFTER else ()
                        return await self._attempt(client, request, make, contended)
                    except Interference as interference:
                        disturbed.append(interference.real or request.targets[0].real)
        except Refusal as refusal:
            raise await self._completed(client, refusal, reals) from None
        name = client.name_of(disturbed[-1])
        message = f"{name} keeps being changed by another program, so nothing was saved. Read it, and try again."
        raise Refusal("stale", message, path=name)

    async def _attempt(
        self, client: Client, request: ChangeRequest, make: Callable[[Plan], T], contended: Sequence[str]
    ) -> Committed[T]:
        may_be_folders = {target.real for target in request.targets if target.takes_folder}
        loader = Loader(client, self.view, self.state_folder, len(request.targets), may_be_folders)
        permissions = self.permissions.passing_reservations() if request.force else self.permissions
        plan = Plan(client, self.view, permissions, loader, Failures(request.failures))
        await plan.open(request.targets, request.carried)
        size = (plan.size + request.size) * request.passes
        is_slow = request.needs_thread or plan.may_rebase
        outcome = await in_thread(make, plan) if is_slow or size > SMALL else make(plan)
        await plan.check()
        if request.warns:
            await self._warn_of_overwrites(client, request, plan)
        report = Report(plan, request)
        formatted = await self._format(client, report.drafts)
        if formatted:
            await plan.check()
        if is_slow or size > _MAX_INLINE_REPORT_BYTES or request.show_diff:
            await in_thread(report.make)
        landed = None
        if not request.dry_run and (plan.changed or request.undoes):
            # A small report is mostly the syntax check. The loop makes it while the save waits for the disk.
            asyncio.get_running_loop().call_soon(report.make)
            landed = await self.lander.land(plan, request, contended)
            self.counters.changes += 1
        report.make()
        files = _merged(report.files, formatted, landed)
        if not request.dry_run:
            await self._note_shown(plan, request, report, landed)
        report_commit(plan.drafts.values())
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
            changes = await self.history.find(
                Query([draft.real], after=since, only_files_under=True, limit=_MAX_RECENT)
            )
            names = (change.author.name for change in changes)
            return next((name for name in names if name not in (client.name, DISK)), None)
        return None

    async def _note_shown(self, plan: Plan, request: ChangeRequest, report: Report, landed: Landed | None) -> None:
        """Notes what the caller knows now that it has this reply."""
        client = plan.client
        for count, real in enumerate(report.learned, 1):
            draft, said = plan.drafts[real], report.files.get(real)
            showing.keep(self.view, client, real, report.learned[real])
            for link in landed.links.get(real, ()) if landed else ():
                if link in client.sights and not client.sights[link].is_behind(hash_in(draft.found)):
                    client.sights.saw(link, hash_in(draft.state))
            if draft.state is None:
                self.invalidator.drop(client, real)
            elif said and request.gives_hashes:
                self.invalidator.give(client, real, said)
            self.counters.rebases += bool(said and said.get("rebased"))
            if count % SLICE == 0:
                await asyncio.sleep(0)

    async def _completed(self, client: Client, refusal: Refusal, reals: set[str]) -> Refusal:
        """Does for a refusal what `core` cannot: notes the hashes that it hands out, or looks for close paths."""
        named = {client.name_of(real): real for real in reals}
        for data in (refusal.data, *refusal.data.get("failures", ())):
            if "content_hash" in data and (real := named.get(data.get("path", ""))):
                self.invalidator.give(client, real, {"content_hash": data["content_hash"]})
        if refusal.kind == "not_found" and (real := named.get(refusal.data.get("path", ""))):
            return await self.view.missing(client, real, refusal)
        return refusal


def _merged(files: dict[str, Changed], formatted: dict[str, Changed], landed: Landed | None) -> dict[str, Changed]:
    """Adds to each file's report what the formatter and the landing have to say."""
    for real, said in formatted.items():
        files[real] = {**said, **files[real]}
    for real, on_disk in landed.on_disk.items() if landed else ():
        files[real].update({"source": "buffer", "on_disk": on_disk})
    return files
