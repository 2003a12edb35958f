"""One try at a save: move folders, prepare every file, switch every file, and on any failure take it all back."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from editd.core.text.version import hash_in
from editd.system import paths
from editd.system.saving import calls, moving
from editd.system.saving.folders import Folders
from editd.system.saving.journal import Intent, JournalEntry, Phase, Slot
from editd.system.saving.layout import Layout
from editd.system.saving.rewrite import Rewrite
from editd.system.saving.step import Interference
from editd.system.saving.swap import Swap

log = logging.getLogger(__name__)

_File = Swap | Rewrite
# For more files, one sync of their whole filesystem is quicker, though others' writes are in it.
_MAX_SYNCED_SINGLY = 2000


class Attempt:
    """Takes the files through each stage in batches. A batch is synced at once, and closed before the next is opened.

    A save of one batch keeps its files open throughout. Afterwards, the flags say what is left for recovery.
    """

    def __init__(
        self,
        layout: Layout,
        in_place: set[str],
        rescued: str,
        on_progress: Callable[[int, int], None] | None,
        on_sync: Callable[[], object],
    ) -> None:
        self._layout, self._in_place, self._rescued, self._on_progress = layout, in_place, rescued, on_progress
        self._on_sync = on_sync
        self._folders = Folders()
        self._created: list[str] = []
        self._is_marking_done = False
        self.intent = _intent(layout, in_place)
        self._files = [
            Rewrite(step, self._folders) if entry.in_place else Swap(step, self._folders, entry.temporary)
            for step, entry in zip(layout.steps, self.intent.entries, strict=True)
        ]
        self._is_vast = len(self._files) > _MAX_SYNCED_SINGLY
        self._open: Sequence[_File] = ()  # The batch that may hold descriptors.
        self.current = layout.first  # The name that an error is about.
        self.is_tidy = True  # Nothing is left for recovery to do.
        self.needs_taking_back = False  # The journal may tell recovery to take files or moves back.
        self.may_have_changed = False  # It failed, and so did taking it back.

    def texts(self) -> Iterator[bytes]:
        """What the journal keeps of the files that are rewritten in place, one version at a time."""
        for step in self._layout.steps:
            if step.real in self._in_place:
                yield from (state.version.data for state in (step.before, step.after) if state)

    def run(self, slot: Slot | None) -> None:
        try:
            try:
                self._change(slot)
            except BaseException:
                self._take_back(slot)
                raise
            for file in self._files:
                self._tidy_file(file, file.finish)
            if self.intent.can_tear and self.is_tidy:
                self._tidily(partial(moving.finish, self.intent, self._folders))
        finally:
            self._release()
            self._folders.close()

    def _change(self, slot: Slot | None) -> None:
        try:
            if slot and self.intent.moves:
                self._move(slot)
            self._prepare()
            self._mark(slot, Phase.SWITCHING)
            self._switch()
        except FileNotFoundError:  # The file or its folder has just been removed.
            raise Interference from None
        self._is_marking_done = True
        self._mark(slot, Phase.DONE)

    def _move(self, slot: Slot) -> None:
        self.needs_taking_back = True
        for move in self.intent.moves:
            self.current = os.fsdecode(move.source)
            moving.make(move, slot, self._folders)
        self._mark(slot, Phase.PREPARING)

    def _prepare(self) -> None:
        for real in self._layout.new_folders:
            self.current = real
            if self._folders.make(real, self._layout.modes.get(real, 0o777) | 0o700):
                self._created.append(real)
        for batch in self._batches(0):
            for file in batch:
                self.current = file.real
                file.prepare()
            self._sync(batch, is_later=self._is_vast)
        if self._is_vast:
            self._folders.sync_filesystems({file.parent for file in self._files})

    def _switch(self) -> None:
        for batch in self._batches(1):
            for file in batch:
                self.current = file.real
                self._folders.changed(file.parent)
                file.switch()
            self._sync(batch)
            if not self._is_vast:
                self._folders.sync()
            for file in batch:
                self.current = file.real
                file.verify()
        self._folders.sync()
        for real in self._layout.discarded:
            moving.require_emptied(real)

    def _batches(self, stage: int) -> Iterator[Sequence[_File]]:
        """Each of the two stages counts as half of the progress."""
        total = len(self._files)
        for number, batch in enumerate(calls.batches(self._files)):
            if total > calls.BATCH:
                for file in self._open:
                    file.pause()
                if self._on_progress:
                    self._on_progress((stage * total + number * calls.BATCH) // 2, total)
            self._open = batch
            yield batch

    def _sync(self, batch: Sequence[_File], *, is_later: bool = False) -> None:
        if unsynced := [file.unsynced for file in batch if file.unsynced is not None]:
            if not is_later:
                self._on_sync()
                calls.sync_together(os.fsync, unsynced)
            for file in batch:
                file.synced()

    def _release(self) -> None:
        for file in self._open:
            file.release()

    def _mark(self, slot: Slot | None, phase: Phase) -> None:
        if slot and self.intent.can_tear:
            self.needs_taking_back = True
            slot.mark(phase)
            self.needs_taking_back = phase is Phase.SWITCHING or (phase is Phase.PREPARING and slot.moved > 0)

    def _take_back(self, slot: Slot | None) -> None:
        # If the journal may say "done", a crash half-way back would be final. Recovery goes by whatever it says.
        if self._is_marking_done and not self._tidily(partial(self._mark, slot, Phase.SWITCHING)):
            self.may_have_changed = True
            return
        if not (slot and slot.phase in (Phase.MOVING, Phase.MOVING_ENTRIES)):
            self._take_files_back(slot)
        if slot and self.intent.moves:
            moves = partial(moving.take_back, self.intent.moves, slot, self._folders, self._rescued)
            self.may_have_changed = not (self.is_tidy and self._tidily(moves))

    def _take_files_back(self, slot: Slot | None) -> None:
        held = set(self._open)
        for file in reversed(self._files):
            if self._tidy_file(file, file.take_back):
                self._tidy_file(file, file.finish)
            else:
                self.may_have_changed = True
            if file not in held:
                file.release()
        self._tidily(lambda: self._folders.remove_empty(reversed(self._created)))
        if self.needs_taking_back and self.is_tidy and self._tidily(self._folders.sync):
            self._tidily(partial(self._mark, slot, Phase.PREPARING))

    def _tidy_file(self, file: _File, action: Callable[[], object]) -> bool:
        if not file.is_started:
            return True
        self._folders.changed(file.parent)
        return self._tidily(lambda: self._folders.is_there(file.parent) and action())

    def _tidily(self, action: Callable[[], object]) -> bool:
        """Runs a part of the clean-up. If that fails twice, it is left to recovery."""
        try:
            calls.twice(action)
        except OSError as error:
            if self.is_tidy:
                message = "A save near %s could not be tidied up (%s). The next save will."
                log.error(message, self.current, calls.reason(error))
            self.is_tidy = False
            return False
        return True


def _intent(layout: Layout, in_place: set[str]) -> Intent:
    entries, offset = [], 0
    for step in layout.steps:
        real, before, after = step[:3]
        entry = JournalEntry(
            os.fsencode(real), paths.temporary_name(), layout.inode(step), hash_in(before), hash_in(after)
        )
        if real in in_place and before and after:
            entry.in_place = (offset, before.version.size, after.version.size, before.mode)
            offset += before.version.size + after.version.size
        entries.append(entry)
    return Intent(
        entries,
        [os.fsencode(real) for real in layout.new_folders],
        layout.moves,
        [os.fsencode(real) for real in sorted(layout.emptied, reverse=True)],
        [os.fsencode(real) for real in layout.discarded],
        [(os.fsencode(real), mode) for real, mode in sorted(layout.modes.items(), reverse=True)],
    )
