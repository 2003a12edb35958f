"""A file that is open in an editor: what follows when the editor reports something, or the disk changes."""

import asyncio
import contextlib
import os
import time
from typing import TYPE_CHECKING

from editd.core.buffer import display
from editd.core.buffer.buffer import Buffer, Missed, Overwrite
from editd.core.buffer.mirror import Mirror
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.buffers.delivery import Delivery
from editd.service.buffers.notices import BufferNotices
from editd.service.files.files import DISK, Event
from editd.service.tasks.coalesced import CoalescedTask
from editd.service.tasks.threads import SMALL, in_thread, offload, spawn
from editd.system.disk import identity

if TYPE_CHECKING:
    from editd.service.buffers.editor import Editor

# How long before an editor reports a save the file may have been seen to change.
_SAVE_REPORTED_WITHIN_S = 10.0


class OpenFile:
    def __init__(self, editor: "Editor", uri: str, real: str, buffer: Buffer) -> None:
        self.editor, self.uri, self.real, self.buffer = editor, uri, real, buffer
        self.hub = editor.hub
        self.is_open = True
        self.delivery = Delivery(self)
        self.notices = BufferNotices(self)
        self._claims = CoalescedTask(self._tell_claimants)
        self._review = CoalescedTask(self._review_now)
        self._saved: Mirror | None = None  # The text of a save that was reported, and is not yet found on disk.
        self._overwrite: tuple[Overwrite, float] | None = None  # The reverse.
        self.hub.buffers.add(self)
        self._review.wake()
        self._claims.wake()

    @property
    def size(self) -> int:
        return max(self.buffer.mirror.size, len(self.buffer.disk.data) if self.buffer.disk else 0)

    @property
    def takes_disk_changes(self) -> bool:
        """Not while it is behind: the editor would then take the changes that it lacks for known as well."""
        return self.editor.follows_disk and not self.buffer.missed and self.buffer.unsaved().is_certain

    def change(self, mirror: Mirror, version: int, modified: bool | None) -> None:
        buffer = self.buffer
        could_matter = buffer.may_be_modified
        buffer.mirror, buffer.version, buffer.said_modified = mirror, version, modified
        if not modified:
            self.delivery.delivered_for = None
        if buffer.missed and not modified and self.size <= SMALL:
            buffer.notice_reload()  # At once, because the next key would hide it.
        if buffer.missed:
            self._review.wake()
        if (could_matter or buffer.may_be_modified) and self.real in self.hub.claims:
            self._claims.wake()
        self.notices.refresh()

    def save(self) -> None:
        self.buffer.note_save()
        self._saved, self.delivery.delivered_for = self.buffer.mirror, None
        if self._overwrite and time.monotonic() - self._overwrite[1] < _SAVE_REPORTED_WITHIN_S:
            self._own(self._overwrite[0])
        self._review.wake()
        self._claims.wake()

    def close(self) -> None:
        self.is_open = False
        self.hub.buffers.remove(self)
        self.delivery.stop()
        self.notices.clear()
        if self.buffer.may_be_modified:
            self._claims.wake()

    def see(self, disk: Version | None) -> None:
        """Takes a fresh sight of the file, which may have changed with no event if the cache had dropped it."""
        buffer = self.buffer
        if not buffer.has_disk_version:
            buffer.set_initial_disk_version(disk)
            self._review.wake()
        elif (disk and disk.hash) != (buffer.disk and buffer.disk.hash):
            self._miss(Missed(buffer.disk, disk, None, True))

    def has_saved(self, disk: Version) -> bool:
        """Whether an outside change to `disk` is this buffer's save. One that is not modified has to say so."""
        if self._saved:
            return display.may_show(self._saved.text, disk)
        return self.buffer.is_modified and self.buffer.shows(disk)

    def on_disk_change(self, event: Event) -> None:
        before, after = (state.version if state else None for state in (event.before, event.after))
        # An outside change that is found at the first sight of the file came before the editor read it.
        self.see(after if event.is_outside and not self.buffer.has_disk_version else before)
        if after and not event.is_outside and event.by == self.delivery.delivered_for:
            self.buffer.disk = after
            spawn(self.delivery.accept(after))
        elif self.buffer.disk is not after:
            by = None if event.by in (DISK, self.editor.name) else event.by
            self._miss(Missed(before, after, by, event.is_outside), is_own=event.by == self.editor.name)

    async def warm(self) -> None:
        """Has a thread do for a large buffer what `Buffers.overlay` would do on the event loop."""
        buffer = self.buffer
        if self.size > SMALL and buffer.may_be_modified:
            if not self.editor.has_plugin:
                await in_thread(buffer.warm, buffer.disk)
            await in_thread(buffer.unsaved)

    def _miss(self, change: Missed, *, is_own: bool = False) -> None:
        overwrite = self.buffer.miss(change)
        self._overwrite = (overwrite, time.monotonic()) if overwrite else None
        if overwrite and is_own:
            self._own(overwrite)
        self._review.wake()

    def _own(self, overwrite: Overwrite) -> None:
        """The overwrite is this editor's save."""
        self._saved = self._overwrite = None
        self.hub.history.attribute(self.real, overwrite.version.hash, self.editor.name)
        if overwrite.earlier:
            spawn(self._report_losses(overwrite))

    async def _report_losses(self, overwrite: Overwrite) -> None:
        if authors := await in_thread(self.buffer.taken_back, overwrite):
            self.editor.link.warn(
                f"Saving {os.path.basename(self.real)} took back changes by {', '.join(authors)}. "
                "To restore them, undo that save: `editd log` lists it."
            )
            self.notices.report_loss(authors)

    async def _review_now(self) -> None:
        """Compares the buffer with its file."""
        buffer, saved = self.buffer, self._saved
        if saved or not buffer.has_disk_version:
            await self._load()
        if saved and self._saved is saved:
            self._saved = None
            if overwrite := buffer.find_save(saved.text):
                self._own(overwrite)
        if buffer.missed and not buffer.said_modified:
            await offload(self.size, buffer.warm, buffer.disk)
            buffer.notice_reload()
        self.delivery.follow()
        self.notices.refresh()
        if self.size > SMALL:
            await asyncio.sleep(self.size / 100e6)  # Or typing in a large buffer that is behind would fill a core.

    async def _load(self) -> None:
        with contextlib.suppress(Refusal, OSError):  # The buffer of an unreadable file is left as it stands.
            if self.size > SMALL and (state := await self.hub.files.load(self.real)):
                await in_thread(self.buffer.warm, state.version)
            state = await self.hub.files.load(self.real)
            self.see(state.version if state else None)

    async def _tell_claimants(self) -> None:
        hub = self.hub
        if self.real not in hub.claims:
            return
        # In the file's turn, or a client's edit that the editor reports before it answers would pass for typing.
        async with hub.locks.changes.take([identity(self.real)]):
            with contextlib.suppress(Refusal, OSError):
                await self.warm()
                state = await hub.files.load(self.real)
                disk = state.version if state else None
                overlay = hub.buffers.overlay(self.real, disk)
                now = (overlay and overlay.version) or disk
                hub.claims.changed(self.real, now.hash if now else None, self.editor.name)
