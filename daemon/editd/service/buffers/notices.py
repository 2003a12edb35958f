"""What a person is shown in one buffer: marks on the lines that clients changed, and warnings."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeAlias

from editd.core.buffer import marks
from editd.core.buffer.marks import Blamed, Credit, Mark
from editd.core.text.version import Version
from editd.protocol.authors import for_person
from editd.service.buffers.document import Document
from editd.service.buffers.editor_link import Notices
from editd.service.clients.reservations import Reservations
from editd.service.tasks.background import CoalescedTask
from editd.service.tasks.threads import in_thread, offload

_LIFETIME_S = 300.0  # Of a warning, and of a mark over plain LSP, where it is a diagnostic.
_PLUGIN_MARK_LIFETIME_S = 24 * 3600.0
_PAUSE_S = 0.05  # Long enough for a reload, or a save in steps, to finish before a warning would flash.
_BYTES_A_SECOND = 10e6
_MAX_WAITING = 32
_MAX_MARKED_BYTES = 4 << 20  # Placing marks takes a diff after every pause in typing.

Blame: TypeAlias = Callable[[str, Version, float], Awaitable[Blamed]]  # For a file's version, from a time on.


class _Change(NamedTuple):
    before: Version | None
    after: Version
    author: Credit


class BufferNotices:
    """Collects marks and warnings, and sends them to the editor after a short pause, placed in the buffer's text.

    Marks start from the history's blame, which is costly, and are then kept up from each change as it comes.
    """

    def __init__(self, file: Document, reservations: Reservations, blame: Blame) -> None:
        self._reservations, self._blame = reservations, blame
        self._mark_lifetime_s = _PLUGIN_MARK_LIFETIME_S if file.editor.has_plugin else _LIFETIME_S
        self._needs_blame = False
        self.unsaved_authors: dict[str, None] = {}  # The clients whose changes are only in the buffer, in order.
        self._file, self._buffer, self._link = file, file.buffer, file.editor.link
        self._waiting: deque[_Change] = deque(maxlen=_MAX_WAITING)
        self._marks: list[Mark] = []
        self._text = b""  # The text that `_marks` count lines in.
        self._loss: tuple[str, float] | None = None
        self._is_showing = False
        self._publishing = CoalescedTask(self._publish)

    def mark(self, before: Version | None, after: Version, by: str, change_id: str) -> None:
        if len(after.data) <= _MAX_MARKED_BYTES:
            self._waiting.append(_Change(before, after, Credit(by, change_id, time.time())))
        self.withdraw_loss()

    def mark_from_history(self) -> None:
        self._needs_blame = True
        self._publishing.wake()

    def drop_committed(self) -> None:
        if self._marks:
            self.mark_from_history()

    def report_loss(self, authors: list[str]) -> None:
        self._loss = (
            f"A save from this buffer took back changes by {', '.join(map(for_person, authors))}.",
            time.monotonic(),
        )
        self.refresh()

    def withdraw_loss(self) -> None:
        self._loss = None
        self.refresh()

    def refresh(self) -> None:
        if self._waiting or self._marks or self._is_showing or self._warnings():
            self._publishing.wake()

    def expire(self) -> None:
        if self._loss and self._loss[1] < time.monotonic() - _LIFETIME_S:
            self.withdraw_loss()
        oldest = time.time() - self._mark_lifetime_s
        if any(mark.author.time < oldest for mark in self._marks):
            self.refresh()

    def clear(self) -> None:
        self._publishing.stop()
        if self._is_showing:
            self._link.show(self._file.uri, Notices(self._buffer.version, self._buffer.mirror, (), ()))

    async def _publish(self) -> None:
        file, buffer = self._file, self._buffer
        await asyncio.sleep(_PAUSE_S + file.size / _BYTES_A_SECOND)
        await self._take_waiting()
        if self._needs_blame:
            await self._take_blame()
        await self._link.drain()
        version, mirror, placed = buffer.version, buffer.mirror, []
        if self._marks:
            place = marks.nearest if buffer.missed else marks.kept
            placed = await offload(file.size, lambda: place(self._marks, self._text, _with_lf(mirror.text)))
        warnings = self._warnings()
        if file.is_open and (placed or warnings or self._is_showing):
            behind = bool(buffer.disk and self._behind())
            self._link.show(file.uri, Notices(version, mirror, placed, warnings, list(self.unsaved_authors), behind))
            self._is_showing = bool(placed or warnings)

    async def _take_waiting(self) -> None:
        for _ in range(len(self._waiting)):
            change = self._waiting.popleft()
            self._marks, self._text = await offload(len(change.after.data) + len(self._text), self._marked, change)
            await asyncio.sleep(0)
        self._marks = [mark for mark in self._marks if time.time() - mark.author.time < self._mark_lifetime_s]
        self._text = self._text if self._marks else b""

    async def _take_blame(self) -> None:
        buffer, self._needs_blame = self._buffer, False
        if self._file.size > _MAX_MARKED_BYTES:
            return
        is_unsaved = buffer.is_modified and not buffer.missed
        if version := (await offload(self._file.size, buffer.unsaved)).version if is_unsaved else buffer.disk:
            blamed = await self._blame(self._file.real, version, time.time() - self._mark_lifetime_s)
            if blamed.marks or self._marks:
                self._marks, self._text = await in_thread(self._with_blame, blamed, version)

    def _with_blame(self, blamed: Blamed, version: Version) -> tuple[list[Mark], bytes]:
        text = _with_lf(self._buffer.shown(version))
        found = marks.joined(blamed.marks, marks.kept(self._marks, self._text, text))
        return marks.uncommitted(found, _with_lf(self._buffer.shown(blamed.committed())), text), text

    def _marked(self, change: _Change) -> tuple[list[Mark], bytes]:
        before, after = (_with_lf(self._buffer.shown(version)) for version in (change.before, change.after))
        return marks.after_change(marks.kept(self._marks, self._text, before), before, after, change.author), after

    def _warnings(self) -> list[str]:
        warnings = self._behind(), self._loss and self._loss[0], self._reserved(), self._unsaved()
        return [warning for warning in warnings if warning]

    def _unsaved(self) -> str | None:
        authors = ", ".join(map(for_person, self.unsaved_authors))
        return f"Changes by {authors} are not on disk. Save, so that builds and tests see them." if authors else None

    def _behind(self) -> str | None:
        buffer = self._buffer
        if not buffer.missed:
            return None
        if buffer.disk is None:
            return "The file was deleted on disk."
        if buffer.said_modified is False:
            return None  # It is about to be reloaded.
        authors = ", ".join(dict.fromkeys(for_person(change.by) for change in buffer.missed if change.by))
        if authors:
            return f"Behind the disk: {authors} changed this file. Reload it; a save would take that back."
        return "Behind the disk: the file has changed. Reload it; a save would overwrite that."

    def _reserved(self) -> str | None:
        held = self._reservations.covering(self._file.real)
        return held and f"This file is reserved by {held.holder.name}" + (f": {held.reason}" if held.reason else ".")


def _with_lf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n") if b"\r" in text else text
