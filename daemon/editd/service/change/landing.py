"""Lands a finished plan: in editors' buffers, on disk and in the history, all or none."""

import asyncio
import contextlib
import os
import stat
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple, TypeVar

from editd.core.edit.draft import Draft
from editd.core.text.version import State, folder_state, hash_in, is_folder
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.change.buffer_edits import BufferEdits
from editd.service.change.loading import SLICE
from editd.service.change.plan import ChangeRequest, Plan
from editd.service.files.events import ChangeEvent, ChangeStream, Source
from editd.service.history.history import History, Place
from editd.service.tasks.threads import in_save_thread, in_thread
from editd.service.view.current import Current, View
from editd.service.view.snapshots import Snapshots
from editd.system import disk
from editd.system.disk import Loaded
from editd.system.history import Author, FileChange
from editd.system.saving import Interference, Saver, Step, calls
from editd.system.saving.folders import sweep
from editd.system.subtree import and_above

T = TypeVar("T")

_Saved = dict[str, tuple[Step, Loaded | None]]  # By real path: each step that was made, and the file that it left.

_NO_FILE = Current(None, None)


class Landed(NamedTuple):
    """What became of a change."""

    number: int
    on_disk: dict[str, bool]  # For each file whose change went into a buffer: whether it also reached the disk.
    links: dict[str, list[str]]  # For each saved file: its other names, by hard links, that changed with it.


class _Landing(NamedTuple):
    """One change on its way through the steps."""

    plan: Plan
    request: ChangeRequest
    contended: Sequence[str]
    on_sync: Callable[[], object]
    changed: list[Draft]
    buffered: list[Draft]
    steps: list[Step]  # For the files that have no unsaved text.
    copies: list[Step]  # The buffers' changes, made to the text on disk as well.


class Lander:
    """Makes a plan real, in steps: edit the buffers, save the files, record the change, publish its events.

    Saving and recording run in one thread, one after the other. If the save fails, the buffers are put back.
    """

    def __init__(
        self, saver: Saver, view: View, snapshots: Snapshots, history: History, backups: Backups, events: ChangeStream
    ) -> None:
        self._saver, self._view, self._snapshots = saver, view, snapshots
        self._history, self._backups, self._events = history, backups, events

    async def land(
        self, plan: Plan, request: ChangeRequest, contended: Sequence[str], meanwhile: Callable[[], None]
    ) -> Landed:
        """It raises Interference if a file has changed since the plan was made.

        The loop calls `meanwhile` whenever the save starts to wait for the disk. Any sooner, the two would take the GIL
        from each other at each of the save's system calls.
        """
        changed = plan.changed
        edits = BufferEdits(plan, changed, self._view)
        listing = partial(steps_for, plan, request.removes_emptied)
        steps = await in_thread(listing) if plan.is_large else listing()
        on_sync = partial(asyncio.get_running_loop().call_soon_threadsafe, meanwhile)
        landing = _Landing(
            plan, request, contended, on_sync, changed, edits.drafts, steps, await edits.copies_for_disk()
        )
        found = {draft.real: _NO_FILE if is_folder(draft.found) else plan.found[draft.real] for draft in changed}
        files = self._view.files
        with self._snapshots.switching(found) if len(found) > 1 else contextlib.nullcontext():
            try:
                await edits.make()
                async with files.turns.take(found):
                    if not plan.is_large:
                        return await self._store_and_publish(landing)
                    with files.bypassing_cache(found), self._view.workspaces.filling(found):
                        return await self._store_and_publish(landing)
            except (Refusal, Interference):
                await edits.revert()
                raise

    @contextlib.asynccontextmanager
    async def land_together(
        self, real: str, changes: Sequence[tuple[Plan, ChangeRequest]], meanwhile: Callable[[], None]
    ) -> AsyncIterator[Callable[[], Landed]]:
        """Saves edits of one file at once, each of which was planned on the result of the one before.

        It gives a function that publishes the next of them. It raises Interference or OSError if nothing was saved.
        """
        drafts, files = [plan.drafts[real] for plan, _ in changes], self._view.files
        on_sync = partial(asyncio.get_running_loop().call_soon_threadsafe, meanwhile)

        def save_and_record() -> disk.Stamp:
            self._saver.save([Step(real, drafts[0].found, drafts[-1].state)], on_sync=on_sync)
            for (plan, request), draft, place in zip(changes, drafts, places, strict=True):
                author = Author(plan.client.name, request.method)
                self._history.record(place, author, [FileChange(real, draft.found, draft.state)])
            return _stamp(real, 0)

        def publish_next() -> Landed:
            (plan, _), draft, place = next(unpublished)
            assert draft.state and stamp
            links = files.saved(real, draft.found, Loaded(draft.state, stamp), plan.client.name, place.id)
            return Landed(place.id, {}, {real: links})

        async with files.turns.take([real]):
            places = [self._backups.intake.begin_save(plan.client.root, [real]) for plan, _ in changes]
            unpublished = zip(changes, drafts, places, strict=True)
            try:
                stamp = await self._in_save_thread(real, save_and_record) if changes else None
                yield publish_next
            finally:
                for place in places:
                    self._history.end(place)

    async def _store_and_publish(self, landing: _Landing) -> Landed:
        place = self._backups.intake.begin_save(landing.plan.client.root, [draft.real for draft in landing.changed])
        try:
            return await self._publish(landing, place.id, await self._store(landing, place))
        finally:
            self._history.end(place)

    async def _store(self, landing: _Landing, place: Place) -> _Saved:
        try:
            first = landing.steps[0].real if landing.steps else None
            return await self._in_save_thread(first, partial(self._save_and_record, landing, place))
        except OSError as error:
            raise landing.plan.refusal_for(error) from None

    async def _in_save_thread(self, real: str | None, save: Callable[[], T]) -> T:
        """Puts two things off until the reply is on its way.

        One is freeing the old blocks of `real`, which takes as long as a sync. The other is the save's own events, each
        of which would wake the loop, which would take the GIL from the save.
        """
        pinned: int | None = None

        def pin_and_save() -> T:
            nonlocal pinned
            pinned = disk.pin(real) if real else None
            return save()

        def unpin() -> None:
            if pinned is not None:
                calls.close(pinned)

        workspaces = self._view.workspaces.holding(real) if real else []
        for workspace in workspaces:
            workspace.pause_events()
        try:
            return await in_save_thread(pin_and_save, unpin)
        finally:
            for workspace in workspaces:
                workspace.resume_events()

    def _save_and_record(self, landing: _Landing, place: Place) -> _Saved:
        changed = {draft.real for draft in landing.changed}
        saved = {step.real: (step, _as_saved(step)) for step in self._save(landing) if step.real in changed}
        if landing.request.swept:
            emptied = [step.real for step in landing.steps if is_folder(step.before) and not step.after]
            sweep(landing.request.swept, emptied)
        files = [_file_change(draft, saved) for draft in landing.changed]
        author = Author(landing.plan.client.name, landing.request.method)
        self._history.record(place, author, files, landing.request.undoes, swept=landing.request.swept)
        return saved

    def _save(self, landing: _Landing) -> list[Step]:
        save = partial(self._saver.save, on_progress=partial(landing.plan.progress, "saving"), on_sync=landing.on_sync)
        if landing.copies:
            # A buffer's change is valid without its copy on disk, so that copy must not be what fails the save.
            with contextlib.suppress(Interference, OSError, Refusal):
                save(landing.steps + landing.copies)
                return landing.steps + landing.copies
        if landing.steps:
            save(landing.steps, contended=landing.contended)
        return landing.steps

    async def _publish(self, landing: _Landing, number: int, saved: _Saved) -> Landed:
        by, files = landing.plan.client.name, self._view.files
        if landing.plan.is_large or any(is_folder(step.before) for step in landing.steps):
            # The watcher's reports of these files must come first, or they would blame the disk.
            for workspace in self._view.workspaces:
                workspace.drain()
        links = {}
        for count, (step, loaded) in enumerate(saved.values(), 1):
            before, after = _file(step.before), loaded if _file(step.after) else None
            if before or after:
                links[step.real] = files.saved(step.real, before, after, by, number)
            if count % SLICE == 0:
                await asyncio.sleep(0)
        for draft in landing.buffered:
            assert draft.state
            files.cache.remember(draft.real, draft.state.version)
            self._events.publish(ChangeEvent(draft.real, Source.BUFFER_EDIT, by, draft.found, draft.state, number))
        return Landed(number, {draft.real: draft.real in saved for draft in landing.buffered}, links)


def _file_change(draft: Draft, saved: _Saved) -> FileChange:
    """What changed on disk, or for a change that went only into a buffer, what changed there."""
    if draft.real not in saved:
        return FileChange(draft.real, draft.found, draft.state, is_buffer_only=True)
    step, loaded = saved[draft.real]
    return FileChange(step.real, step.before, loaded.state if loaded else None, step.source)


def _file(state: State | None) -> State | None:
    """To the cache and to listeners, a folder is no file."""
    return None if is_folder(state) else state


def _as_saved(step: Step) -> Loaded | None:
    """What the cache holds of a saved file until the next load checks it."""
    if step.after is None:
        return None
    stamp = _stamp(step.real, step.after.mode)
    return Loaded(step.after if step.is_update else step.after._replace(mode=stamp.mode), stamp)


def _stamp(real: str, mode: int) -> disk.Stamp:
    """If the saved file cannot be looked at, a stamp with that mode which no file has."""
    try:
        stamp = disk.look(real)
    except OSError:
        stamp = None
    return stamp or disk.Stamp(0, 0, 0, 0, 0, 0, mode)


def steps_for(plan: Plan, removes_emptied: bool) -> list[Step]:
    """The steps of the save, for all but the files with unsaved text. Safe in any thread."""
    changed = plan.changed
    # When a folder moves, even a file that ends up as it was may have to be put back or replaced.
    has_folders = any(is_folder(draft.found) or is_folder(draft.state) for draft in changed)
    drafts = plan.drafts.values() if has_folders else changed
    steps = [_step(draft) for draft in drafts if not plan.found[draft.real].is_buffer]
    return steps + list(_emptied(plan, changed)) if removes_emptied else steps


def _step(draft: Draft) -> Step:
    source = draft.moved_from
    if not (source and source.found and draft.state) or (source is draft and not is_folder(draft.state)):
        return Step(draft.real, draft.found, draft.state)
    is_unchanged = hash_in(source.found) == hash_in(draft.state) and source.found.mode == draft.state.mode
    return Step(draft.real, draft.found, draft.state, source.real, is_unchanged and source.state is None)


def _emptied(plan: Plan, changed: Sequence[Draft]) -> Iterator[Step]:
    """Removals of the folders above what is removed. The saver leaves each one that is not empty."""
    folders: set[str] = set()
    for parent in {os.path.dirname(draft.real) for draft in changed if draft.state is None}:
        folders.update(takewhile((plan.client.root_of(parent) or parent).__ne__, and_above(parent)))
    for real in folders - plan.drafts.keys() - set(plan.client.roots):
        stamp = disk.look(real)
        if stamp and stat.S_ISDIR(stamp.mode) and os.access(os.path.dirname(real), os.W_OK):
            yield Step(real, folder_state(stamp.mode), None)
