"""Guards a built-in edit, write or patch before it is made, and finds out afterwards what it has changed.

A call's "after" may never come. So its files are also looked at a moment after another program has changed one, and at
the end of the agent's turn. If an "after" comes later all the same, it is left to find what a formatter did since.
"""

import asyncio
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from editd.core.bounded import BoundedEach
from editd.core.edit.draft import Draft
from editd.core.edit.sight import MISSING
from editd.core.text.version import State, hash_in, size_of
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.change.permissions import Permissions
from editd.service.clients.client import Client
from editd.service.files.events import DISK, ChangeEvent, Source
from editd.service.guard.writes import WriteGuard
from editd.service.hooks import denials, outcomes
from editd.service.hooks.callers import Caller
from editd.service.hooks.events import METHODS, Cell, Change, HookEvent
from editd.service.hooks.outcomes import Made
from editd.service.hooks.steps import Result, ToolStep, steps_of
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import SMALL, offload
from editd.service.view import showing
from editd.service.view.current import View
from editd.system import disk
from editd.system.history import Author, FileChange

_DENYING = ("protected", "reserved", "unsaved")
_MAX_CALLS, _MAX_STATES = 64, 4
_AFTER_IS_LATE_S = 0.3


@dataclass
class _Call:
    """A call that was not denied. `states` has what each of its files has held since, the latest first."""

    client: Client
    change: Change
    steps: list[ToolStep]
    states: dict[str, list[State | None]]
    claimed: set[str] = field(default_factory=set)  # The files whose latest change has an author already.
    made: list[Made] = field(default_factory=list)  # What was recorded before its "after".
    timer: asyncio.TimerHandle | None = None
    is_over: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether it discards a text. Its result then says nothing of what it started from."""
        return any(step.is_whole for step in self.steps)


class Edits:
    """Remembers each call from its "before" to its "after", which may wait long for a person's approval."""

    def __init__(self, view: View, permissions: Permissions, backups: Backups, guard: WriteGuard) -> None:
        self._view, self._permissions, self._backups, self._guard = view, permissions, backups, guard
        self._calls: BoundedEach[Caller, Hashable, _Call | None] = BoundedEach(_MAX_CALLS)  # None once it has ended.

    async def before(self, caller: Caller, client: Client, event: HookEvent, change: Change) -> str | None:
        """The reason to deny the call, if there is one."""
        try:
            steps = _resolved(client, event.cwd, change)
            for real in _files_of(steps):
                self._permissions.require_changeable(client, real)
            whole = {step.path for step in steps if step.is_whole}
            steps, drafts = await self._open(client, steps, must_be_saved=True)
        except Refusal as refusal:
            return refusal.message if refusal.kind in _DENYING else None
        reasons, sights, texts = await offload(_work(drafts), denials.denial_of, steps, drafts)
        room = denials.MAX_DIFF_BYTES - sum(len(reason.encode(errors="replace")) for reason in reasons)
        call = caller.sub_agent, event.cwd, change
        for objection in await self._guard.objections(client, call, texts, sorted(whole - drafts.keys()), room):
            reasons.append(objection.words)
            if objection.shows:
                sights[objection.real] = drafts[objection.real].sight.after_whole(hash_in(drafts[objection.real].found))
        for real, sight in sights.items():
            client.sights[real] = sight
        if reasons:
            return "\n".join(reasons)
        self._guard.expect(client, drafts.values())
        states = {real: [draft.found] for real, draft in drafts.items()}
        self._calls[_key(caller, event, change)] = _Call(client, change, steps, states)
        return None

    async def after(self, caller: Caller, client: Client, event: HookEvent, change: Change) -> list[Made]:
        """Records the files that now hold what the call would make, and returns them."""
        key = _key(caller, event, change)
        if key in self._calls and self._calls[key] is None:
            return []
        call = self._calls.get(key) or await self._unannounced(client, event, change)
        call.is_over = True
        made = await self._made_by(key, call, client, change)
        self._record(client, change, made)
        return [*call.made, *made]

    async def _made_by(self, key: tuple[Caller, Hashable], call: _Call, client: Client, change: Change) -> list[Made]:
        # A host may run an agent's edits of one file side by side, and then only their joint result can be seen.
        together = {
            other_key: other
            for other_key, other in self._calls.items()
            if other
            and other_key[0] == key[0]
            and other.states.keys() == call.states.keys()
            and not (other.is_whole or other.made)
        }
        self._calls[key] = None
        steps, drafts = await self._open(client, call.steps, must_be_saved=False)
        if len(together) > 1 and key in together and steps == call.steps:
            joint = [step for other in together.values() for step in other.steps]
            earliest = {real: states[-1:] for real, states in next(iter(together.values())).states.items()}
            if found := await offload(_work(drafts), outcomes.made_by, joint, earliest, drafts):
                for other_key, other in together.items():
                    self._calls[other_key], other.is_over = None, True
                return found
        states = call.states if call.made else outcomes.with_original(call.states, change)
        return await offload(_work(drafts), outcomes.made_by, steps, states, drafts, isinstance(change, Cell))

    def drop(self, caller: Caller, event: HookEvent, change: Change) -> None:
        """The call has failed."""
        if call := self._calls.pop(_key(caller, event, change), None):
            call.is_over = True

    def files(self) -> set[str]:
        """The files of the calls that have not ended."""
        return {real for call in self._calls.values() if call for real in call.states}

    def end_turn(self, has_ended: Callable[[Caller], bool]) -> list[asyncio.Task[None]]:
        """Returns the tasks that record what those calls have made."""
        ended = [self._calls.pop(key) for key in list(self._calls) if has_ended(key[0])]
        return [spawn(self._without_after(call, is_last_look=True)) for call in ended if call]

    def on_change(self, event: ChangeEvent) -> None:
        for call in self._calls.values():
            if call and (states := call.states.get(event.real)):
                if event.source in (Source.SAVE, Source.OUTSIDE):
                    *later, at_before = states  # The state at the "before" is kept however many follow it.
                    states[:] = [*[event.after, *later][:_MAX_STATES], at_before]
                if event.by != DISK:
                    call.claimed.add(event.real)
                elif event.source in (Source.OUTSIDE, Source.UNREAD):
                    call.claimed.discard(event.real)
                    call.timer = call.timer or asyncio.get_running_loop().call_later(_AFTER_IS_LATE_S, self._look, call)

    def _look(self, call: _Call) -> None:
        call.timer = None
        if not call.is_over:
            spawn(self._without_after(call))

    async def _without_after(self, call: _Call, *, is_last_look: bool = False) -> None:
        """Any change of one cell would fit a notebook's edit, so that needs its "after"."""
        if call.is_over or isinstance(call.change, Cell):
            return
        steps, drafts = await self._open(call.client, call.steps, must_be_saved=False)
        found = await offload(_work(drafts), outcomes.made_by, steps, call.states, drafts)
        passed = call.claimed | {file.real for file in call.made}
        made = [file for file in found if file.real not in passed and hash_in(file.before) != hash_in(file.after)]
        if made and not call.is_over:
            self._record(call.client, call.change, made)
            call.made += made
            call.states.update((file.real, [file.after]) for file in made)
            done = {file.real for file in made}
            left = (step for step in call.steps if step.path not in done)
            call.steps = [*left, *(ToolStep(file.real, file.real, Result) for file in made if file.after)]
        call.is_over |= is_last_look

    def _record(self, client: Client, change: Change, made: list[Made]) -> None:
        files = [FileChange(file.real, file.before, file.after, file.moved_from) for file in made]
        self._backups.intake.attribute(Author(client.name, METHODS[type(change)]), files)
        for file in made:
            showing.keep(self._view, client, file.real, file.learned)

    async def _open(
        self, client: Client, steps: list[ToolStep], *, must_be_saved: bool
    ) -> tuple[list[ToolStep], dict[str, Draft]]:
        """The steps whose files can be loaded, and a draft of each file as it is on disk."""
        drafts = {}
        for real in _files_of(steps):
            try:
                on_disk, overlay = await self._view.current(client, real, as_entry=True)
            except Refusal:
                continue
            name, limit, sight = client.name_of(real), self._view.files.limits.file_bytes, client.sights[real]
            if overlay and must_be_saved:
                way = "Use editd's edit tool, which works on the unsaved text, or ask the user to save it."
                raise Refusal("unsaved", f"{name} has unsaved changes in {overlay.editor}. {way}")
            drafts[real] = Draft(
                real, name, on_disk, limit, configured=partial(disk.configured_charset, real), sight=sight
            )
            drafts[real].is_secret = self._view.is_secret(real)
            if drafts[real].caller_is_behind and sight.known != MISSING:
                drafts[real].known = await self._view.version(real, sight.known)
        return [step for step in steps if step.path in drafts and step.source in drafts], drafts

    async def _unannounced(self, client: Client, event: HookEvent, change: Change) -> _Call:
        """With no "before", an edit may have started from the text that the agent last saw."""
        call = _Call(client, change, _resolved(client, event.cwd, change), {})
        for real in _files_of(call.steps):
            known = None if call.is_whole else await self._view.version(real, client.sights[real].known)
            call.states[real] = [State(known, outcomes.PLAIN_FILE)] if known else []
        return call


def _key(caller: Caller, event: HookEvent, change: Change) -> tuple[Caller, Hashable]:
    """A call whose input was changed after its "before", by a person or another hook, counts as another call."""
    return caller, hash((event.call_id, repr(outcomes.without_original(change))))


def _resolved(client: Client, cwd: str, change: Change) -> list[ToolStep]:
    """The steps with real paths. Those outside the workspace are the host's business."""
    steps = []
    for step in steps_of(change):
        try:
            path, source = (
                client.resolve_to_change(os.path.join(cwd, os.path.expanduser(name)), as_entry=step.is_removal)
                for name in (step.path, step.source)
            )
            steps.append(step._replace(path=path, source=source))
        except Refusal as refusal:
            if refusal.kind in _DENYING:
                raise
    return steps


def _files_of(steps: Iterable[ToolStep]) -> list[str]:
    return list(dict.fromkeys(real for step in steps for real in (step.source, step.path)))


def _work(drafts: Mapping[str, Draft]) -> int:
    """In bytes, for `offload`. Comparing the versions of a file can be slow whatever their size."""
    return sum(2 * size_of(draft.found) + SMALL * bool(draft.known) for draft in drafts.values())
