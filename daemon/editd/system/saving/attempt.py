"""One try at a save: prepare every file, switch every file, sync, and on any failure take it all back."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from editd.core.text.version import hash_in
from editd.system import paths
from editd.system.saving import calls
from editd.system.saving.journal import Intent, JournalEntry, Phase, Slot
from editd.system.saving.rewrite import Rewrite
from editd.system.saving.step import Interference, Step
from editd.system.saving.swap import Swap

log = logging.getLogger(__name__)


class Attempt:
    def __init__(self, steps: Sequence[Step], inodes: dict[str, int], in_place: set[str]) -> None:
        self._steps = steps
        self._closing = contextlib.ExitStack()
        self._folders: dict[str, int] = {}
        self._created: list[str] = []
        self._parts: dict[str, Swap | Rewrite] = {}
        self._is_marking_done = False
        self.current = steps[0].real
        self.is_tidy = True  # Nothing is left for recovery to do.
        self.is_marked_switching = False  # The journal may tell recovery to take the files back.
        self.may_have_changed = False  # It failed, and so did taking it back.
        missing = {folder for step in steps if not step.before for folder in _missing_folders(step.real)}
        self.intent = Intent(
            [_entry(step, inodes.get(step.real), step.real in in_place) for step in steps],
            [os.fsencode(folder) for folder in sorted(missing)],
        )

    def run(self, slot: Slot | None) -> None:
        with self._closing:
            try:
                self._change(slot)
            except BaseException:
                self._take_back(slot)
                raise
            for part in self._parts.values():
                self._tidily(part.finish)

    def _change(self, slot: Slot | None) -> None:
        try:
            self._prepare()
            self._mark(slot, Phase.SWITCHING)
            self._switch()
        except FileNotFoundError:  # The file or its folder has just been removed.
            raise Interference from None
        self._is_marking_done = True
        self._mark(slot, Phase.DONE)

    def _prepare(self) -> None:
        for step, entry in zip(self._steps, self.intent.entries, strict=True):
            self.current, closing = step.real, self._closing
            folder = self._folder(os.path.dirname(step.real), create=step.before is None)
            part = Rewrite(step, folder, closing) if entry.rewrite else Swap(step, folder, entry.temporary, closing)
            self._parts[step.real] = part
            part.prepare()

    def _switch(self) -> None:
        for real, part in self._parts.items():
            self.current = real
            part.switch()
        self._sync_folders()
        for real, part in self._parts.items():
            self.current = real
            part.verify()

    def _sync_folders(self) -> None:
        for descriptor in self._folders.values():
            calls.sync_folder(descriptor)

    def _mark(self, slot: Slot | None, phase: Phase) -> None:
        if slot and self.intent.can_tear:
            self.is_marked_switching = True
            slot.mark(phase)
            self.is_marked_switching = phase is Phase.SWITCHING

    def _folder(self, real: str, *, create: bool) -> int:
        if real not in self._folders:
            if create and not os.path.lexists(real):
                parent = self._folder(os.path.dirname(real), create=True)
                with contextlib.suppress(FileExistsError):
                    os.mkdir(os.path.basename(real), dir_fd=parent)
                    self._created.append(real)
            self._folders[real] = calls.open_folder(real)
            self._closing.callback(calls.close, self._folders[real])
        return self._folders[real]

    def _take_back(self, slot: Slot | None) -> None:
        # If the journal may say "done", a crash half-way back would be final. Recovery goes by whatever it says.
        if self._is_marking_done and not self._tidily(partial(self._mark, slot, Phase.SWITCHING)):
            self.may_have_changed = True
            return
        for part in reversed(self._parts.values()):
            if self._tidily(part.take_back):
                self._tidily(part.finish)
            else:
                self.may_have_changed = True
        for real in reversed(self._created):
            self._tidily(partial(calls.remove_if_empty, self._folders[os.path.dirname(real)], os.path.basename(real)))
        if self.is_marked_switching and self.is_tidy and self._tidily(self._sync_folders):
            self._tidily(partial(self._mark, slot, Phase.PREPARING))

    def _tidily(self, action: Callable[[], object]) -> bool:
        try:
            calls.twice(action)
        except OSError as error:
            if self.is_tidy:
                log.error("A save near %s could not be tidied up (%s). The next save will.", self.current, error)
            self.is_tidy = False
            return False
        return True


def _entry(step: Step, inode: int | None, in_place: bool) -> JournalEntry:
    entry = JournalEntry(
        os.fsencode(step.real), paths.temporary_name(), inode, hash_in(step.before), hash_in(step.after)
    )
    if in_place and step.before and step.after:
        entry.rewrite = (step.before.version.data, step.after.version.data, step.before.mode)
    return entry


def _missing_folders(real: str) -> Iterator[str]:
    while not os.path.lexists(real := os.path.dirname(real)):
        yield real
