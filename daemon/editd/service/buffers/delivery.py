"""Brings changes into the buffer of an editor with the plugin.

An edit races with the person's keys. On a busy machine its way to the editor takes longer than the pause between two
of them, so an edit that needed the whole text to stand still would never land. It therefore names its *footing*, the
lines that it changes, and the plugin applies it as long as those stand. Typing elsewhere then counts as having come
after the edit, which gives the same text.
"""

import asyncio
import contextlib
import hashlib
import math
import os
import time

from editd.core.buffer import display
from editd.core.buffer.mirror import Mirror
from editd.core.text import encodings
from editd.core.text.text import is_binary
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.buffers.document import Document
from editd.service.buffers.editor_link import BufferEdits, EditorDeclined, Footing
from editd.service.buffers.notices import BufferNotices
from editd.service.tasks.background import CoalescedTask
from editd.service.tasks.threads import in_thread, offload
from editd.service.tasks.turns import Turns
from editd.system.disk import identity

# The editor's share of the time-out. The rest is for its answer, so that an edit made in time is known to be made.
_IN_TIME = 2 / 3
_MAX_RELOAD_EDITS = _MAX_FOOTING_LINES = 1000
_MAX_WAITS = 5  # For the answer of an editor that is slow, but has reported typing since it was asked.
_EARLIER = -1  # As a version: one that the buffer is past.
_RETRY_PAUSE_S = 0.1
_MERGED_BYTES_A_SECOND = 2e6  # While a conflict lasts, so that each keystroke does not cost a merge.


class Delivery:
    """Sends a buffer a client's edit, a reload, or a change on disk that it lacks."""

    def __init__(self, file: Document, notices: BufferNotices, turns: Turns, timeout_s: float) -> None:
        self._file, self._buffer, self._link = file, file.buffer, file.editor.link
        self._notices, self._turns, self._timeout_s = notices, turns, timeout_s
        self.delivered_for: str | None = None  # The author of a change that the buffer has, and the disk may yet get.
        self._reloading = CoalescedTask(self._reload)
        self._merging = CoalescedTask(self._merge)

    def follow(self) -> None:
        """Brings the buffer up to its file, as far as that can be done without the person."""
        if self._file.editor.has_plugin and self._buffer.missed and not self._file.editor.silence.is_given_up:
            (self._merging if self._buffer.is_modified else self._reloading).wake()

    def stop(self) -> None:
        self._reloading.stop()
        self._merging.stop()

    async def edit(self, before: Version, after: Version, by: str) -> bytes | None:
        """Returns the text that shows `after`, or None if the person has changed the edit's lines since `before`."""
        mirror, unsaved = self._buffer.mirror, self._buffer.unsaved()
        if not self._file.editor.has_plugin:
            return None
        if unsaved.version.hash != before.hash:
            if (planned_on := await offload(len(before.data), unsaved.display.text_for, before)) is None:
                return None
            mirror = Mirror.of(planned_on, mirror.counting)
        target = await offload(len(after.data), unsaved.display.text_for, after)
        if target is None:
            raise self._cannot_encode()
        if not await self._send(mirror, target):
            return None
        self.delivered_for = by
        return target

    async def accept(self, disk: Version) -> None:
        """Tells the editor that its buffer lacks nothing of `disk`."""
        if self._file.editor.follows_disk:
            self._link.accept(self._file.uri, await offload(len(disk.data), _digest, disk.data))

    async def _send(self, mirror: Mirror, target: bytes) -> bool:
        file = self._file
        version = self._buffer.version if self._buffer.mirror is mirror else _EARLIER
        edits = await offload(len(target) + mirror.size, _edits_with_footing, mirror, version, target)
        if edits is None:
            raise self._cannot_encode()
        if not file.is_open or not (self._buffer.mirror is mirror or edits.footing):
            return False
        name, editor = os.path.basename(file.real), file.editor.name
        file.editor.silence.expect_answer()
        try:
            return await self._ask(edits)
        except (TimeoutError, ConnectionError) as error:
            message = f"{editor} did not answer, so {name} may or may not have the change. Read it before you retry."
            if isinstance(error, TimeoutError):
                wait_s = math.ceil(file.editor.silence.seconds_left)
                message += f" If it is still silent in {wait_s} s, reads and changes use the file on disk."
            raise Refusal("editor_timeout", message, editor=editor) from None
        except EditorDeclined:
            message = f"{name} has unsaved changes in {editor}, which takes no edit there. Ask the user to save it."
            raise Refusal("unsaved", message, editor=editor) from None

    async def _ask(self, edits: BufferEdits) -> bool:
        """The time-out is for silence. The deadline stays, so an answer that comes later says that nothing was done."""
        deadline = time.time() + self._timeout_s * _IN_TIME
        answer = asyncio.ensure_future(self._link.edit(self._file.uri, edits, deadline))
        heard = self._buffer.version
        try:
            for _ in range(_MAX_WAITS):
                await asyncio.wait([answer], timeout=self._timeout_s)
                if answer.done():
                    return answer.result()
                if self._buffer.version == heard or self._file.editor.silence.is_given_up:
                    break
            raise TimeoutError
        finally:
            answer.cancel()

    def _cannot_encode(self) -> Refusal:
        name, editor = os.path.basename(self._file.real), self._file.editor.name
        message = f"{editor} holds unsaved text of {name} in another encoding. Ask the user to save it, and try again."
        return Refusal("encoding", message, editor=editor)

    async def _reload(self) -> None:
        buffer, disk = self._buffer, self._buffer.disk
        if not (self._file.editor.follows_disk and buffer.missed and disk) or buffer.is_modified:
            return
        digest = await offload(len(disk.data), _digest, disk.data)
        edits = await offload(self._file.size, self._edits_for_reload, buffer.mirror, buffer.version, disk)
        with contextlib.suppress(EditorDeclined, ConnectionError):
            if await self._link.reload(self._file.uri, digest, edits):
                buffer.caught_up_to(disk)
                self._notices.refresh()

    def _edits_for_reload(self, mirror: Mirror, version: int, disk: Version) -> BufferEdits | None:
        """None if more than the text has changed, so that the editor has to read the file itself."""
        way = display.likely_display(disk)
        was = self._buffer.display or (None if mirror.size else display.Display())
        target = way.text_for(disk) if way == was and not is_binary(disk.data) else None
        if target is None or display.is_crlf(target) != display.is_crlf(mirror.text):
            return None
        edits = _edits(mirror, version, target)
        return edits if edits and len(edits.edits) <= _MAX_RELOAD_EDITS else None

    async def _merge(self) -> None:
        """Merges what the file has gained into the modified buffer, all of it or none, as one undo step.

        After a conflict it tries again when the person types or the file changes, since either may end the conflict.
        """
        buffer = self._buffer
        mirror, disk = buffer.mirror, buffer.disk
        if not (disk and self._is_owed()):
            return
        target = await in_thread(self._merged, mirror, buffer.missed[0].before, disk, buffer.missed[-1].is_outside)
        if target is None:
            await asyncio.sleep(_RETRY_PAUSE_S + self._file.size / _MERGED_BYTES_A_SECOND)
            return
        async with self._turns.take([identity(self._file.real)]):
            if buffer.disk is not disk or not self._is_owed():
                return  # Whatever has changed has also asked for another run.
            with contextlib.suppress(Refusal):
                if target == mirror.text or await self._send(mirror, target):
                    buffer.caught_up_to(disk)
                    if not buffer.missed:
                        await self.accept(disk)
        self._notices.refresh()

    def _is_owed(self) -> bool:
        buffer = self._buffer
        if not (buffer.missed and buffer.is_modified) or self._file.saved:  # A save is not yet told from the others.
            return False
        first, last = buffer.missed[0], buffer.missed[-1]
        is_being_rewritten = last.is_outside and not (last.after and last.after.data)  # As by `program > file`.
        return not is_being_rewritten and not (first.is_outside and first.before is None)

    def _merged(self, mirror: Mirror, base: Version | None, disk: Version, is_outside: bool) -> bytes | None:
        if is_outside and display.may_show(mirror.text, disk):
            return None  # This is the buffer's own save, which the editor is about to report.
        return self._buffer.with_change(mirror.text, base, disk)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _edits_with_footing(mirror: Mirror, version: int, target: bytes) -> BufferEdits | None:
    if (edits := _edits(mirror, version, target)) is None:
        return None
    lines = mirror.lines_under(edits.edits)
    can_be_sent = len(lines) <= _MAX_FOOTING_LINES and all(map(encodings.is_utf8, lines.values()))
    return edits._replace(footing=Footing(mirror.last_line, lines)) if can_be_sent else edits


def _edits(mirror: Mirror, version: int, target: bytes) -> BufferEdits | None:
    """None if they would bring bytes that are not text."""
    edits = mirror.edits_to(target)
    return (
        BufferEdits(version, _digest(mirror.text), edits)
        if all(encodings.is_utf8(edit.new) for edit in edits)
        else None
    )
