"""Guards a built-in edit, write or patch before it is made, and finds out afterwards what it has changed."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from editd.core.bounded import BoundedEach
from editd.core.edit.draft import Draft
from editd.core.edit.sight import MISSING
from editd.core.text.version import State, size_of
from editd.protocol.errors import Refusal
from editd.service.change.permissions import Permissions
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, Source
from editd.service.hooks import denials, outcomes
from editd.service.hooks.callers import Caller
from editd.service.hooks.events import Cell, Change, HookEvent
from editd.service.hooks.outcomes import Made
from editd.service.hooks.steps import ToolStep, steps_of
from editd.service.tasks.threads import SMALL, offload
from editd.service.view.current import View
from editd.system import disk

_DENYING = ("protected", "reserved", "unsaved")
_MAX_CALLS, _MAX_STATES = 64, 4


@dataclass
class _Call:
    """A call that was not denied. `states` has what each of its files has held since, the latest first."""

    steps: list[ToolStep]
    states: dict[str, list[State | None]]

    @property
    def is_whole(self) -> bool:
        """Whether it discards a text. Its result then says nothing of what it started from."""
        return any(step.is_whole for step in self.steps)


class Edits:
    """Remembers each call from its "before" to its "after", which may wait long for a person's approval."""

    def __init__(self, view: View, permissions: Permissions) -> None:
        self._view, self._permissions = view, permissions
        self._calls: BoundedEach[Caller, Hashable, _Call | None] = BoundedEach(_MAX_CALLS)  # None once it has ended.

    async def before(self, caller: Caller, client: Client, event: HookEvent, change: Change) -> str | None:
        """The reason to deny the call, if there is one."""
        try:
            steps = _resolved(client, event.cwd, change)
            for real in _files_of(steps):
                self._permissions.require_changeable(client, real)
            steps, drafts = await self._open(client, steps, must_be_saved=True)
        except Refusal as refusal:
            return refusal.message if refusal.kind in _DENYING else None
        if denial := await offload(_work(drafts), denials.denial_of, steps, drafts):
            for real, sight in denial.sights.items():
                client.sights[real] = sight
            return denial.message
        states = {real: [draft.found] for real, draft in drafts.items()}
        self._calls[_key(caller, event, change)] = _Call(steps, states)
        return None

    async def after(self, caller: Caller, client: Client, event: HookEvent, change: Change) -> list[Made]:
        """The files that now hold what the call would make."""
        key = _key(caller, event, change)
        if key in self._calls and self._calls[key] is None:
            return []
        call = self._calls.get(key) or await self._unannounced(client, event, change)
        # A host may run an agent's edits of one file side by side, and then only their joint result can be seen.
        together = {
            other_key: other
            for other_key, other in self._calls.items()
            if other and other_key[0] == caller and other.states.keys() == call.states.keys() and not other.is_whole
        }
        self._calls[key] = None
        steps, drafts = await self._open(client, call.steps, must_be_saved=False)
        if len(together) > 1 and key in together and steps == call.steps:
            joint = [step for other in together.values() for step in other.steps]
            earliest = {real: states[-1:] for real, states in next(iter(together.values())).states.items()}
            if found := await offload(_work(drafts), outcomes.made_by, joint, earliest, drafts):
                for other_key in together:
                    self._calls[other_key] = None
                return found
        states = outcomes.with_original(call.states, change)
        return await offload(_work(drafts), outcomes.made_by, steps, states, drafts, isinstance(change, Cell))

    def drop(self, caller: Caller, event: HookEvent, change: Change) -> None:
        """The call has failed."""
        self._calls.pop(_key(caller, event, change), None)

    def files(self) -> set[str]:
        """The files of the calls that have not ended."""
        return {real for call in self._calls.values() if call for real in call.states}

    def end_turn(self, has_ended: Callable[[Caller], bool]) -> None:
        for key in [key for key in self._calls if has_ended(key[0])]:
            del self._calls[key]

    def on_change(self, event: ChangeEvent) -> None:
        if event.source in (Source.SAVE, Source.OUTSIDE):
            for call in self._calls.values():
                if call and (states := call.states.get(event.real)):
                    *later, at_before = states  # The state at the "before" is kept however many follow it.
                    states[:] = [*[event.after, *later][:_MAX_STATES], at_before]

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
            if drafts[real].caller_is_behind and sight.known != MISSING:
                drafts[real].known = await self._view.version(real, sight.known)
        return [step for step in steps if step.path in drafts and step.source in drafts], drafts

    async def _unannounced(self, client: Client, event: HookEvent, change: Change) -> _Call:
        """With no "before", an edit may have started from the text that the agent last saw."""
        call = _Call(_resolved(client, event.cwd, change), {})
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
