"""What a person is shown in one buffer: marks on the lines that clients changed, and warnings."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from editd.core.buffer import marks
from editd.core.buffer.marks import Author, Mark
from editd.core.text.version import Version
from editd.service.buffers.document import Document
from editd.service.buffers.editor_link import Notices
from editd.service.clients.reservations import Reservations
from editd.service.tasks.coalesced import CoalescedTask
from editd.service.tasks.threads import offload

_LIFETIME_S = 300.0
_PAUSE_S = 0.05  # Long enough for a reload, or a save in steps, to finish before a warning would flash.
_BYTES_A_SECOND = 10e6
_MAX_WAITING = 32
_MAX_MARKED_BYTES = 4 << 20  # Placing marks takes a diff after every pause in typing.


class _Change(NamedTuple):
    before: Version | None
    after: Version
    author: Author


class BufferNotices:
    """Collects marks and warnings, and sends them to the editor after a short pause, placed in the buffer's text."""

    def __init__(self, file: Document, reservations: Reservations) -> None:
        self._reservations = reservations
        self._file, self._buffer, self._link = file, file.buffer, file.editor.link
        self._waiting: deque[_Change] = deque(maxlen=_MAX_WAITING)
        self._marks: list[Mark] = []
        self._text = b""  # The text that `_marks` count lines in.
        self._loss: tuple[str, float] | None = None
        self._is_showing = False
        self._publishing = CoalescedTask(self._publish)

    def mark(self, before: Version | None, after: Version, by: str, change_id: str) -> None:
        if len(after.data) <= _MAX_MARKED_BYTES:
            self._waiting.append(_Change(before, after, Author(by, change_id, time.monotonic())))
        self._loss = None
        self.refresh()

    def report_loss(self, authors: list[str]) -> None:
        self._loss = (f"A save from this buffer took back changes by {', '.join(authors)}.", time.monotonic())
        self.refresh()

    def refresh(self) -> None:
        if self._waiting or self._marks or self._is_showing or self._warnings():
            self._publishing.wake()

    def expire(self) -> None:
        oldest = time.monotonic() - _LIFETIME_S
        if self._loss and self._loss[1] < oldest:
            self._loss = None
            self.refresh()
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
        await self._link.drain()
        version, mirror, placed = buffer.version, buffer.mirror, []
        if self._marks:
            place = marks.nearest if buffer.missed else marks.kept
            placed = await offload(file.size, lambda: place(self._marks, self._text, _with_lf(mirror.text)))
        warnings = self._warnings()
        if file.is_open and (placed or warnings or self._is_showing):
            self._link.show(file.uri, Notices(version, mirror, placed, warnings))
            self._is_showing = bool(placed or warnings)

    async def _take_waiting(self) -> None:
        for _ in range(len(self._waiting)):
            change = self._waiting.popleft()
            self._marks, self._text = await offload(len(change.after.data) + len(self._text), self._marked, change)
            await asyncio.sleep(0)
        self._marks = [mark for mark in self._marks if time.monotonic() - mark.author.time < _LIFETIME_S]
        self._text = self._text if self._marks else b""

    def _marked(self, change: _Change) -> tuple[list[Mark], bytes]:
        before, after = (_with_lf(self._buffer.shown(version)) for version in (change.before, change.after))
        return marks.after_change(marks.kept(self._marks, self._text, before), before, after, change.author), after

    def _warnings(self) -> list[str]:
        return [warning for warning in (self._behind(), self._loss and self._loss[0], self._reserved()) if warning]

    def _behind(self) -> str | None:
        buffer = self._buffer
        if not buffer.missed:
            return None
        if buffer.disk is None:
            return "The file was deleted on disk."
        if buffer.said_modified is False:
            return None  # It is about to be reloaded.
        authors = ", ".join(dict.fromkeys(change.by for change in buffer.missed if change.by))
        if authors:
            return f"Behind the disk: {authors} changed this file. Reload it; a save would take that back."
        return "Behind the disk: the file has changed. Reload it; a save would overwrite that."

    def _reserved(self) -> str | None:
        held = self._reservations.covering(self._file.real)
        return held and f"This file is reserved by {held.holder.name}" + (f": {held.reason}" if held.reason else ".")


def _with_lf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n") if b"\r" in text else text
