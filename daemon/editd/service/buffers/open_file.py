"""A file that is open in an editor: what follows when the editor reports something, or the disk changes."""

import asyncio
import contextlib
import os
import time
from typing import NamedTuple

from editd.core.buffer import display, received
from editd.core.buffer.buffer import MissedChange, Overwrite
from editd.core.buffer.mirror import Mirror
from editd.core.buffer.received import Received
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.buffers.delivery import Delivery
from editd.service.buffers.document import Document
from editd.service.buffers.notices import Blame, BufferNotices
from editd.service.clients.reservations import Reservations
from editd.service.files.events import DISK, ChangeEvent, ChangeStream, Source
from editd.service.files.files import Files
from editd.service.history.history import change_id
from editd.service.tasks.background import CoalescedTask, spawn
from editd.service.tasks.threads import SMALL, in_thread, offload
from editd.service.tasks.turns import Turns

# How long before an editor reports a save the file may have been seen to change.
_SAVE_REPORTED_WITHIN_S = 10.0


class FileServices(NamedTuple):
    """The parts of the service that an open file uses."""

    files: Files
    events: ChangeStream
    backups: Backups
    reservations: Reservations
    turns: Turns
    timeout_s: float
    blame: Blame


class OpenFile:
    """Keeps one buffer's state in step with the editor's reports and with the disk, and publishes the person's typing.

    An editor's save arrives twice, in either order: as its own report, and as an outside change on disk. The two are
    matched here, so that the save gets the editor's name and a save that took back a client's change gets a warning.
    """

    def __init__(self, document: Document, services: FileServices) -> None:
        self._document, self._services = document, services
        self.editor, self.uri, self.real, self.buffer = document.editor, document.uri, document.real, document.buffer
        self.notices = BufferNotices(document, services.reservations, services.blame)
        self.delivery = Delivery(document, self.notices, services.turns, services.timeout_s)
        self._is_taking_edit = False
        self._edit_reached_disk = False  # The client's change that is being delivered was also saved.
        self._received: list[Received] = []
        self._review = CoalescedTask(self._review_now)
        self._overwrite: tuple[Overwrite, float] | None = None  # Found on disk, and not yet reported as a save.
        self._losing: Version | None = None  # What the latest save that took changes back has written.
        self._review.wake()

    @property
    def takes_disk_changes(self) -> bool:
        """Not while it is behind: the editor would then take the changes that it lacks for known as well."""
        return self.editor.follows_disk and not self.buffer.missed and self.buffer.unsaved().is_certain

    def announce(self) -> None:
        """Call it once the file is listed in `Buffers`: a buffer may be modified already when it is opened."""
        if self.buffer.may_be_modified:
            self._publish_typing()

    def on_silence_changed(self) -> None:
        """Its unsaved text has stopped counting, or counts again and may have changes to catch up on."""
        self.announce()
        self._review.wake()

    def _credit(self, by: str) -> None:
        missed = self.buffer.missed
        if missed and missed[-1].by is None:
            missed[-1] = missed[-1]._replace(by=by)
        if self._received and self._received[-1].by is None:
            self._received[-1] = self._received[-1]._replace(by=by)
        self.notices.mark_from_history()

    def change(self, mirror: Mirror, version: int, modified: bool | None) -> None:
        buffer = self.buffer
        could_matter = buffer.may_be_modified
        buffer.mirror, buffer.version, buffer.said_modified = mirror, version, modified
        if not modified:
            self.delivery.delivered_for = None
            self.notices.unsaved_authors.clear()
        if buffer.missed and not modified and self._document.size <= SMALL:
            buffer.notice_reload()  # At once, because the next key would hide it.
        if buffer.missed:
            self._review.wake()
        if (could_matter or buffer.may_be_modified) and not self._is_taking_edit:
            self._publish_typing()
        self.notices.refresh()

    def save(self) -> None:
        self.buffer.note_save()
        self.notices.unsaved_authors.clear()
        if not (self._losing and self.buffer.shows(self._losing)):  # Or else this may be the report of that very save.
            self._losing = None
            self.notices.withdraw_loss()
        self._document.saved_text = None
        self._document.saved, self.delivery.delivered_for = self.buffer.mirror, None
        if self._overwrite and time.monotonic() - self._overwrite[1] < _SAVE_REPORTED_WITHIN_S:
            self._own(self._overwrite[0])
        self._review.wake()
        self._publish_typing()

    def close(self) -> None:
        self._document.is_open = False
        self.delivery.stop()
        self.notices.clear()
        if self.buffer.may_be_modified:
            self._publish_typing()

    def see(self, disk: Version | None) -> None:
        """Notes the version on disk, which may have changed with no event if the cache had dropped the file."""
        buffer = self.buffer
        if not buffer.has_disk_version:
            buffer.set_initial_disk_version(disk, self._document.is_file_as_read(), self._document.saved_text)
            self._document.saved_text = None
            self.notices.mark_from_history()
            self._review.wake()
        elif (disk and disk.hash) != (buffer.disk and buffer.disk.hash):
            self._miss(MissedChange(buffer.disk, disk, None, True))

    def has_saved(self, disk: Version) -> bool:
        """Whether an outside change to `disk` is this buffer's save. One that is not modified has to say so."""
        if self._document.saved:
            return display.may_show(self._document.saved.text, disk)
        return self.buffer.is_modified and self.buffer.shows(disk)

    async def take_edit(self, before: Version, after: Version, by: str) -> bool:
        """Brings a client's change into the buffer. The editor reports that like typing, which it must not pass for."""
        mirror, delivered = self.buffer.mirror, None
        self._is_taking_edit, self._edit_reached_disk = True, False
        try:
            delivered = await self.delivery.edit(before, after, by)
        finally:
            self._is_taking_edit = False
            if self.buffer.mirror is not mirror and self.buffer.mirror.text != delivered:
                self._publish_typing()
        return delivered is not None

    def on_change(self, event: ChangeEvent) -> None:
        before, after = (state.version if state else None for state in (event.before, event.after))
        is_delivered = event.by == self.delivery.delivered_for
        if event.source is Source.OUTSIDE:
            # An outside change that is found at the first load of the file came before the editor read it.
            self.see(before if self.buffer.has_disk_version else after)
            self._receive(before, after, None)
            self._miss_unless_known(before, after, event)
        elif event.source is Source.SAVE and after and is_delivered:  # The buffer's own event follows.
            self.see(before)
            self.buffer.disk, self._edit_reached_disk = after, True
            spawn(self.delivery.accept(after))
        elif event.source is Source.SAVE:
            self.see(before)
            self._miss_unless_known(before, after, event)
            self._mark(before, after, event)
        elif event.source is Source.AUTHOR and event.by != self.editor.name:
            self._credit(event.by)
        elif event.source is Source.BUFFER_EDIT and is_delivered:
            if not self._edit_reached_disk and event.by != self.editor.name:
                self.notices.unsaved_authors[event.by] = None
            self._mark(before, after, event)

    async def warm(self) -> None:
        """Prepares a large buffer's text in a thread, so that `Buffers.overlay` need not do so on the event loop."""
        buffer = self.buffer
        if self._document.size > SMALL and buffer.may_be_modified:
            if not self.editor.has_plugin:
                await in_thread(buffer.warm, buffer.disk)
            await in_thread(buffer.unsaved)

    def _mark(self, before: Version | None, after: Version | None, event: ChangeEvent) -> None:
        self.delivery.delivered_for = None
        is_own = event.by == self.editor.name
        self._receive(before, after, None if is_own else event.by)
        if is_own:  # An undo, whose lines belong to those who first wrote them.
            self.notices.withdraw_loss()
            self.notices.mark_from_history()
        elif after and event.change_id:
            self.notices.mark(before, after, event.by, change_id(event.change_id))

    def _receive(self, before: Version | None, after: Version | None, by: str | None) -> None:
        if before and after:
            self._received = received.with_latest(self._received, Received(before, after, by))

    def _miss_unless_known(self, before: Version | None, after: Version | None, event: ChangeEvent) -> None:
        if self.buffer.disk is not after:
            by = None if event.by in (DISK, self.editor.name) else event.by
            self._miss(
                MissedChange(before, after, by, event.source is Source.OUTSIDE), is_own=event.by == self.editor.name
            )

    def _miss(self, change: MissedChange, *, is_own: bool = False) -> None:
        overwrite = self.buffer.miss(change)
        self._overwrite = (overwrite, time.monotonic()) if overwrite else None
        if overwrite and is_own:
            self._own(overwrite)
        self._review.wake()

    def _own(self, overwrite: Overwrite) -> None:
        """The overwrite is this editor's save."""
        self._document.saved = self._overwrite = None
        self._services.backups.intake.attribute_save(self.real, overwrite.version.hash, self.editor.name)
        saved = overwrite.version.hash
        self._received = [change for change in self._received if change.by or change.after.hash != saved]
        if overwrite.earlier or any(change.by for change in self._received):
            spawn(self._report_losses(overwrite, self._received))

    async def _report_losses(self, overwrite: Overwrite, changes: list[Received]) -> None:
        """A save loses a change that the buffer never had, or one that the person has undone in it."""
        if authors := await in_thread(self.buffer.taken_back, overwrite):
            listing = "the history" if self.editor.has_plugin else "`editd log`"
            advice = f"To restore them, undo that save: {listing} lists it."
        elif authors := await in_thread(received.undone_in, overwrite.version, changes, self.buffer.shown):
            advice = "To keep them, redo and save."
        else:
            return
        self._received = [change for change in self._received if not any(change is told for told in changes)]
        name = os.path.basename(self.real)
        self.editor.link.warn(f"Saving {name} took back changes by {', '.join(authors)}. {advice}")
        self._losing = overwrite.version
        self.notices.report_loss(authors)

    async def _review_now(self) -> None:
        """Compares the buffer with its file."""
        buffer, saved = self.buffer, self._document.saved
        if saved or not buffer.has_disk_version:
            await self._load()
        if saved and self._document.saved is saved:
            self._document.saved = None
            if overwrite := buffer.find_save(saved.text):
                self._own(overwrite)
        if buffer.missed and not buffer.said_modified:
            await offload(self._document.size, buffer.warm, buffer.disk)
            buffer.notice_reload()
        self.delivery.follow()
        self.notices.refresh()
        if self._document.size > SMALL:  # Without a pause, typing in a large buffer that is behind would fill a core.
            await asyncio.sleep(self._document.size / 100e6)

    async def _load(self) -> None:
        with contextlib.suppress(Refusal, OSError):  # The buffer of an unreadable file is left as it stands.
            if self._document.size > SMALL and (state := await self._services.files.load(self.real)):
                await in_thread(self.buffer.warm, state.version)
            state = await self._services.files.load(self.real)
            self.see(state.version if state else None)

    def _publish_typing(self) -> None:
        self._services.events.publish(ChangeEvent(self.real, Source.TYPING, self.editor.name))
