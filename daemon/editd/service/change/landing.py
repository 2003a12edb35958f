"""Lands a finished plan: in editors' buffers, on disk and in the history, all or none."""

import contextlib
from functools import partial
from typing import NamedTuple

from editd.core.diff import rebase
from editd.core.edit.draft import Draft
from editd.core.text.text import is_binary
from editd.core.text.version import State, Version, hash_in, size_of
from editd.protocol.errors import Refusal
from editd.service.change.plan import Plan
from editd.service.history.history import change_id
from editd.service.tasks.threads import SMALL, in_save_thread, offload
from editd.service.view.current import current
from editd.system import disk
from editd.system.disk import Loaded
from editd.system.history import Change, FileChange
from editd.system.saving import Interference, Step

_REVERT_ATTEMPTS = 10


class Landed(NamedTuple):
    number: int
    on_disk: dict[str, bool]  # For each file whose change went into a buffer.


async def land(plan: Plan, method: str, undoes: tuple[int, ...], is_contended: bool) -> Landed:
    """It raises Interference if the plan's basis has moved."""
    hub, changed = plan.client.hub, plan.changed
    landing = _Landing(plan, method, undoes, is_contended)
    with hub.locks.switching() if len(changed) > 1 else contextlib.nullcontext():
        try:
            await landing.edit_buffers()
            async with hub.files.turns.take(draft.real for draft in changed):
                number = await landing.save()
        except (Refusal, Interference):
            await landing.revert_buffers()
            raise
    hub.counters.changes += 1
    return Landed(number, landing.on_disk)


class _Landing:
    def __init__(self, plan: Plan, method: str, undoes: tuple[int, ...], is_contended: bool) -> None:
        self._plan, self._method, self._undoes, self._is_contended = plan, method, undoes, is_contended
        self.on_disk: dict[str, bool] = {}
        self._hub, self._by = plan.client.hub, plan.client.name
        self._buffered = [draft for draft in plan.changed if plan.found[draft.real].is_buffer]
        self._edited: list[Draft] = []
        self._steps = [_step(draft) for draft in plan.changed if draft not in self._buffered]
        self._pins = contextlib.ExitStack()
        self._carried: list[Step] = []  # Buffers' changes, made to the disk's text as well.

    async def edit_buffers(self) -> None:
        for draft in self._buffered:
            assert draft.found and draft.state
            on_disk, overlay = self._plan.found[draft.real]
            if on_disk and overlay and overlay.takes_disk_changes:
                state = await offload(size_of(on_disk) + SMALL, _carry, draft, draft.found, draft.state, on_disk)
                self._carried += [Step(draft.real, on_disk, state)] if state else []
        for draft in self._buffered:
            assert draft.found and draft.state
            if not await self._hub.buffers.edit(draft.real, draft.found.version, draft.state.version, self._by):
                raise Interference
            self._edited.append(draft)

    async def revert_buffers(self) -> None:
        stuck = [draft.name for draft in reversed(self._edited) if not await self._revert(draft)]
        if stuck:
            message = f"The change failed, and could not be taken out of the editor again. Read {', '.join(stuck)}."
            raise Refusal("editor_timeout", message, path=stuck[0])

    async def save(self) -> int:
        for draft in self._plan.changed:
            self._hub.history.settle(draft.real)
        number = self._hub.history.new_id(self._by)
        try:
            with self._hub.workspaces.events_paused(step.real for step in self._steps[:1]):
                saved = await in_save_thread(partial(self._save_and_record, number), self._pins.close)
        except OSError as error:
            with self._plan.tag_with_op(error.filename):
                raise disk.refusal_for(error, self._plan.client.name_of(error.filename)) from None
        for step, loaded in saved:
            for link in self._hub.files.saved(step.real, step.before, loaded, self._by):
                if not self._plan.client.is_behind(link, hash_in(step.before)):
                    self._plan.client.saw(link, hash_in(step.after))
        for draft in self._buffered:
            assert draft.state
            self._hub.files.cache.remember(draft.real, draft.state.version)
            self._hub.claims.changed(draft.real, draft.state.version.hash, self._by)
            self.on_disk[draft.real] = any(step.real == draft.real for step, _ in saved)
        for draft in self._plan.changed:
            self._hub.buffers.landed(draft.real, draft.found, draft.state, self._by, change_id(number))
        return number

    def _save_and_record(self, number: int) -> list[tuple[Step, Loaded | None]]:
        saved = [(step, _as_saved(step)) for step in self._save()]
        records = {draft.real: FileChange(draft.real, draft.found, draft.state) for draft in self._buffered}
        for step, loaded in saved:
            records[step.real] = FileChange(step.real, step.before, loaded.state if loaded else None)
        kept = [records[draft.real] for draft in self._plan.changed if not self._is_secret(draft)]
        self._hub.history.record(Change(number, self._by, self._method, kept, self._undoes, len(kept) < len(records)))
        return saved

    def _save(self) -> list[Step]:
        for step in self._steps[:1]:
            disk.pin(step.real, self._pins)
        if self._carried:
            # A buffer's change stands without its copy on disk, so that copy must not be what fails the save.
            with contextlib.suppress(Interference, OSError, Refusal):
                self._hub.saver.save(self._steps + self._carried)
                return self._steps + self._carried
        if self._steps:
            self._hub.saver.save(self._steps, contended=self._is_contended)
        return self._steps

    def _is_secret(self, draft: Draft) -> bool:
        return any(file and self._hub.history.is_secret(file.real) for file in (draft, draft.moved_from))

    async def _revert(self, draft: Draft) -> bool:
        assert draft.found and draft.state
        for _ in range(_REVERT_ATTEMPTS):
            found = await current(self._plan.client, draft.real)
            now = found.state if found.is_buffer else None
            back = now and await offload(size_of(now) + SMALL, _carry, draft, draft.state, draft.found, now)
            if not (now and back):
                return False
            if await self._hub.buffers.edit(draft.real, now.version, back.version, self._by):
                return True
        return False


def _step(draft: Draft) -> Step:
    source = draft.moved_from
    if source is None or source is draft or source.found is None:
        return Step(draft.real, draft.found, draft.state)
    is_rename = source.state is None and source.found == draft.state
    return Step(draft.real, draft.found, draft.state, source.real, is_rename)


def _carry(draft: Draft, before: State, after: State, onto: State) -> State | None:
    """`onto` with the change from `before` to `after`, if it has the very lines that the change touches."""
    if is_binary(onto.version.data, draft.encoding):
        return None
    old, new, text = (draft.text_of(state.version) for state in (before, after, onto))
    try:
        splices = rebase.merge(old.body, new.body, text.body)
        text.check_new(b"".join(splice.new for splice in splices))
        carried = State(Version(text.spliced(splices)), onto.mode)
    except (rebase.Conflict, Refusal):
        return None
    return carried if hash_in(carried) != hash_in(onto) else None


def _as_saved(step: Step) -> Loaded | None:
    """What the cache holds of a saved file until the next load checks it."""
    if step.after is None:
        return None
    stamp = None
    with contextlib.suppress(OSError):
        stamp = disk.look(step.real)
    stamp = stamp or disk.Stamp(0, 0, 0, 0, 0, 0, step.after.mode)
    return Loaded(step.after if step.before else step.after._replace(mode=stamp.mode), stamp)
