"""Chooses how each file of a save is changed, and keeps the journal around the attempt."""

import errno
import logging
import os
import threading
from collections.abc import Callable, Container, Sequence

from editd.protocol.errors import Refusal
from editd.system.saving import calls, recovery
from editd.system.saving.attempt import Attempt
from editd.system.saving.journal import Journal, Slot
from editd.system.saving.layout import Layout
from editd.system.saving.step import Interference, NotReplaceable, Step
from editd.system.subtree import and_above

log = logging.getLogger(__name__)

# Each file that turns out not to be replaceable starts the save anew. After this many, the rest are taken to be alike.
_MAX_RESTARTS = 8


class Saver:
    """Carries out saves, and cleans up after interrupted ones.

    It is safe in any thread, as long as no two saves at once touch one file.
    """

    def __init__(self, state_folder: str) -> None:
        self._journal = Journal(os.path.join(state_folder, "journal"))
        self._rescued = os.path.join(state_folder, "rescued")
        self._recovering = threading.Lock()
        # Files and folders that recovery has yet to take back, with their slots. Saves there are refused until then,
        # because recovery would undo them too.
        self._unfinished: dict[str, str] = {}
        self._is_recovery_due = False

    def recover(self) -> None:
        with self._recovering:
            self._is_recovery_due = False
            try:
                self._unfinished = recovery.recover(self._journal.slots(), self._rescued)
            except OSError as error:
                log.error("The journal in %s cannot be read (%s).", self._journal.folder, calls.reason(error))

    def save(
        self,
        steps: Sequence[Step],
        *,
        contended: Container[str] = (),
        on_progress: Callable[[int, int], None] | None = None,
        on_sync: Callable[[], object] = lambda: None,
    ) -> None:
        """An OSError has the real path of the file that failed as its `filename`.

        A file that is `contended` is rewritten in place: under a write lease, that always gets through.
        `on_progress` is given the number of files done and their total, after each batch but the last.
        `on_sync` is called before each wait for new files to reach the disk.
        """
        if self._is_recovery_due or self._unfinished:
            self._require_recovered(steps)
        layout = Layout(steps)
        in_place = {
            step.real for step in layout.steps if step.is_update and (step.real in contended or layout.is_linked(step))
        }
        restarts = 0
        while True:
            attempt = Attempt(layout, in_place, self._rescued, on_progress, on_sync)
            try:
                return self._journalled(attempt)
            except NotReplaceable:
                in_place.add(attempt.current)
                if (restarts := restarts + 1) == _MAX_RESTARTS:
                    in_place.update(step.real for step in layout.steps if step.is_update)
            except Interference:
                raise Interference(attempt.current) from None
            except OSError as error:
                raise OSError(error.errno, error.strerror, attempt.current) from error

    def _require_recovered(self, steps: Sequence[Step]) -> None:
        if self._is_recovery_due or self._blocked(steps):
            self.recover()
        if blocked := self._blocked(steps):
            real, slot = blocked
            reason = f"an earlier save cannot be taken back (see the log; to give that up, remove {slot})"
            raise OSError(errno.EIO, reason, real)

    def _blocked(self, steps: Sequence[Step]) -> tuple[str, str] | None:
        """The first file that recovery may yet change, and the slot that says so."""
        slots = ((step.real, self._unfinished.get(real)) for step in steps for real in and_above(step.real))
        return next(((real, slot) for real, slot in slots if slot), None)

    def _journalled(self, attempt: Attempt) -> None:
        slot = self._begin(attempt)
        try:
            attempt.run(slot)
        except Exception as error:
            if attempt.may_have_changed:
                raise _not_taken_back(attempt.current) from error
            raise
        finally:
            if slot and attempt.is_tidy:
                self._journal.give_back(slot)
            elif slot:
                self._leave_to_recovery(slot, attempt)

    def _begin(self, attempt: Attempt) -> Slot | None:
        slot = None
        try:
            slot = self._journal.borrow()
            slot.begin(attempt.intent, attempt.texts())
        except OSError as error:
            if slot:
                self._journal.give_back(slot)
            if attempt.intent.can_tear:
                raise OSError(error.errno, f"{error.strerror} (the journal, in {self._journal.folder})") from error
            return None  # One rename is atomic without it, so a full state folder does not stop editing.
        return slot

    def _leave_to_recovery(self, slot: Slot, attempt: Attempt) -> None:
        with self._recovering:
            slot.abandon()
            self._is_recovery_due = True
            if attempt.needs_taking_back:
                self._unfinished |= dict.fromkeys(attempt.intent.reals, slot.path)


def _not_taken_back(real: str) -> Refusal:
    return Refusal(
        "io",
        f"The disk failed while {os.path.basename(real)} was saved, and again when that was taken back, so the change "
        "may be there, or a part of it. Check the disk, then read each file before you try again.",
    )
