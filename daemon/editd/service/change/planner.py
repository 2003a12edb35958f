"""What happens to a change before it is saved, and after."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from editd.core.diff import diff
from editd.core.diff.alignment import TooSlow, only_quickly
from editd.core.edit.draft import Draft
from editd.core.text import encodings
from editd.core.text.version import State, hash_in
from editd.protocol import replies, settings
from editd.protocol.errors import Refusal
from editd.protocol.replies import Changed
from editd.service.change.failures import Failures
from editd.service.change.landing import Landed
from editd.service.change.loading import SLICE, Loader
from editd.service.change.permissions import Permissions
from editd.service.change.plan import ChangeRequest, Plan
from editd.service.change.report import Report
from editd.service.clients.client import Client
from editd.service.clients.fences import Fences
from editd.service.counters import Counters
from editd.service.files.events import DISK
from editd.service.history.history import History, change_id
from editd.service.tasks.threads import SMALL, in_thread, offload
from editd.service.view import showing
from editd.service.view.current import View
from editd.service.view.invalidator import Invalidator
from editd.service.view.showing import Shown
from editd.system import formatters
from editd.system.history import Query

T = TypeVar("T")

_RECENT_S, _MAX_RECENT = 3600, 50
_MAX_INLINE_REPORT_BYTES = 64 << 10


class Wanted(NamedTuple, Generic[T]):
    """A change that a client has asked for. `make` is pure, and may run in a thread and more than once."""

    client: Client
    request: ChangeRequest
    make: Callable[[Plan], T]


class PlannedChange(NamedTuple, Generic[T]):
    """A change that has passed every check, and is ready to be saved."""

    plan: Plan
    request: ChangeRequest
    outcome: T
    report: Report
    formatted: dict[str, Changed]


class Committed(NamedTuple, Generic[T]):
    """What the method's function returned, and what the reply says of each file."""

    outcome: T
    files: list[Changed]
    change_id: str | None
    drafts: Sequence[Draft]
    shown: Sequence[Shown]

    def reply(self, status: str, dry_run: bool) -> replies.Applied:
        """The reply to a change of several files."""
        reply: replies.Applied = {"status": status, "files": self.files}
        if self.change_id:
            reply["change_id"] = self.change_id
        if dry_run:
            reply["dry_run"] = True
        if warned := [file for file in self.files if "warning" in file]:
            others = f" {len(warned) - 1} more files have a warning." if len(warned) > 1 else ""
            reply["warning"] = f"{warned[0]['path']}: {warned[0]['warning']}{others}"
        return reply


@dataclass
class Planner:
    """`plan` works a change out without touching anything. Once it has landed, `conclude` makes its reply."""

    view: View
    history: History
    permissions: Permissions
    invalidator: Invalidator
    formatting: settings.Format
    fences: Fences
    counters: Counters
    state_folder: str
    guard: Callable[[Client, object, Sequence[Draft], bool], Awaitable[None]]  # It refuses an agent's accident.

    async def plan(self, wanted: Wanted[T], unsaved: State | None = None) -> PlannedChange[T]:
        """For a change of one file, `unsaved` is what earlier changes that share its save have made of that file."""
        try:
            return await self._plan(wanted, unsaved, wanted.request.needs_thread)
        except TooSlow:
            return await self._plan(wanted, unsaved, needs_thread=True)

    async def _plan(self, wanted: Wanted[T], unsaved: State | None, needs_thread: bool) -> PlannedChange[T]:
        client, request, make = wanted
        may_be_folders = {target.real for target in request.targets if target.takes_folder}
        loader = Loader(client, self.view, self.state_folder, len(request.targets), may_be_folders)
        if unsaved:
            loader.assume(request.targets[0].real, unsaved)
        permissions = self.permissions.for_change(request.method, is_forced=request.force)
        plan = Plan(client, self.view, permissions, loader, Failures(request.failures))
        await plan.open(request.targets, request.carried)
        size = (max(plan.size, plan.earlier_size) + request.size) * request.passes
        if needs_thread or size > SMALL:
            outcome = await in_thread(make, plan)
        else:
            with only_quickly():  # Most rebases are over sooner than a thread could be handed one.
                outcome = make(plan)
        await plan.check()
        if client.is_agent and request.call:
            await self.guard(client, request.call, plan.changed, request.dry_run)
        elif request.warns:
            await self._warn_of_overwrites(client, request, plan)
        report = Report(plan, request)
        to_format = (draft for draft in report.drafts if draft.wants_format and draft.state)
        formatted = {draft.real: await self._format(client, draft) for draft in to_format}
        if formatted:
            await plan.check()
        may_merge = any(draft.caller_is_behind and draft.known for draft in report.drafts)
        if needs_thread or may_merge or size > _MAX_INLINE_REPORT_BYTES or request.show_diff:
            await in_thread(report.make)
        return PlannedChange(plan, request, outcome, report, formatted)

    async def conclude(self, planned: PlannedChange[T], landed: Landed | None) -> Committed[T]:
        """`landed` is None if there was nothing to save."""
        plan, request, outcome, report, formatted = planned
        self.counters.changes += landed is not None
        report.make()
        files = _merged(report.files, formatted, landed)
        shown = [] if request.dry_run else await self._note_own(plan, request, report, landed)
        number = change_id(landed.number) if landed else None
        return Committed(outcome, list(files.values()), number, list(plan.drafts.values()), shown)

    async def _format(self, client: Client, draft: Draft) -> Changed:
        """Returns what the reply says of it. Whatever goes wrong, the draft keeps its unformatted change."""
        said: Changed = {"path": draft.name, "status": ""}
        try:
            text = draft.text()
            if not encodings.is_utf8(text.body):
                raise formatters.FormatError(f"A formatter would damage undecoded bytes. {text.how_to_name_encoding()}")
            root = client.root_of(draft.real) or client.root
            body = await formatters.format_text(
                draft.real, root, text.body, self.fences.caller(client), self.formatting
            )
            body = text.with_own_breaks(body)
            text.check_new(body)
            draft.splice(text, await offload(len(body), diff.splices_between, text.body, body))
            said["formatted"] = True
        except (formatters.FormatError, Refusal) as error:
            said["format_error"] = str(error)
        return said

    async def _warn_of_overwrites(self, client: Client, request: ChangeRequest, plan: Plan) -> None:
        """For a script, which no guard keeps from replacing a file that it has never read."""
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
            since = self.history.clock.now() - int(_RECENT_S * 1e6)
            changes = await self.history.find(
                Query([draft.real], after=since, only_files_under=True, limit=_MAX_RECENT)
            )
            names = (change.author.name for change in changes)
            return next((name for name in names if name not in (client.name, DISK)), None)
        return None

    async def _note_own(self, plan: Plan, request: ChangeRequest, report: Report, landed: Landed | None) -> list[Shown]:
        """Notes what the caller knows from having made the change. Returns what the reply shows besides."""
        client, shown = plan.client, []
        for count, real in enumerate(report.learned, 1):
            draft, said = plan.drafts[real], report.files.get(real)
            showing.keep(self.view, client, real, report.learned[real])
            if request.brings_back and draft.is_changed:
                client.sights[real] = client.sights[real].after_fetching()
            for link in landed.links.get(real, ()) if landed else ():
                if link in client.sights and not client.sights[link].is_behind(hash_in(draft.found)):
                    client.sights.saw(link, hash_in(draft.state))
            claim = said if request.gives_hashes else None
            if draft.state is None or (claim and draft.is_changed):
                self.invalidator.drop(client, real)
            if draft.state and said:
                known = report.learned[real].sight.known or ""
                shown.append(Shown(real, "change", known, claim, missed=report.missed.get(real)))
            self.counters.rebases += bool(said and said.get("rebased"))
            if count % SLICE == 0:
                await asyncio.sleep(0)
        return shown


def _merged(files: dict[str, Changed], formatted: dict[str, Changed], landed: Landed | None) -> dict[str, Changed]:
    """Adds to each file's report what the formatter and the landing have to say."""
    for real, said in formatted.items():
        files[real] = {**said, **files[real]}
    for real, on_disk in landed.on_disk.items() if landed else ():
        files[real].update({"source": "buffer", "on_disk": on_disk})
    return files
