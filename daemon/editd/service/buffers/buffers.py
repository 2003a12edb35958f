"""The buffers of connected editors, as the rest of the daemon sees them."""

import contextlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from editd.core.buffer.closed import ClosedBuffers, UnsavedOrigin
from editd.core.buffer.mirror import Mirror
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.buffers.document import EditorProfile
from editd.service.buffers.open_file import OpenFile
from editd.service.files.events import ChangeEvent, Source
from editd.system import paths


class Overlay(NamedTuple):
    """A file's unsaved text."""

    version: Version | None  # None if editors disagree.
    editor: str
    takes_edits: bool
    takes_disk_changes: bool


class Buffers:
    """The open files of all editors, by real path. Several editors may have one file open.

    The unsaved text of an editor that has stopped answering does not count. Each of the `listeners` is told the path of
    any file that has changed, open or not, and whether a client changed it.
    """

    def __init__(self) -> None:
        self._open: dict[str, list[OpenFile]] = {}
        self._closed = ClosedBuffers()
        self.listeners: list[Callable[[str, bool], None]] = []

    def __contains__(self, real: object) -> bool:
        return real in self._open

    def add(self, file: OpenFile) -> None:
        self._open.setdefault(file.real, []).append(file)

    def remove(self, file: OpenFile) -> None:
        self._open[file.real].remove(file)
        if not self._open[file.real]:
            del self._open[file.real]
        if _is_unsaved_over_plain_lsp(file):
            self._closed.remember(file.buffer.mirror, file.buffer.origin)

    def origin_of(self, mirror: Mirror, others: Iterable[OpenFile]) -> UnsavedOrigin | None:
        """Whether a text that is being opened was unsaved: in a closed buffer, or in one of the editor's `others`."""
        twins = (file for file in others if file.buffer.mirror.size == mirror.size and file.buffer.may_be_modified)
        for twin in twins:  # An editor may open the new name before it closes the old one.
            if twin.buffer.mirror.fingerprint == mirror.fingerprint and _is_unsaved_over_plain_lsp(twin):
                self._closed.remember(mirror, twin.buffer.origin)
        return self._closed.take(mirror)

    async def catch_up(self, real: str) -> None:
        """Returns once the typing that was sent so far is in the file's buffers."""
        for file in list(self._open.get(real, ())):
            await file.editor.link.catch_up()
            await file.warm()

    def overlay(self, real: str, disk: Version | None) -> Overlay | None:
        """The file's unsaved text, if it has any. `disk` must have been loaded just now."""
        if real not in self._open:
            return None
        for file in self._open[real]:
            file.see(disk)
        if not (modified := self._modified(real)):
            return None
        names = " and ".join(dict.fromkeys(file.editor.name for file in modified))
        version = modified[0].buffer.unsaved().version
        if any(file.buffer.unsaved().version.hash != version.hash for file in modified[1:]):
            return Overlay(None, names, False, False)
        takes_edits = all(file.editor.has_plugin for file in modified)
        return Overlay(version, names, takes_edits, all(file.takes_disk_changes for file in modified))

    def modified_under(self, folder: str) -> list[str]:
        """The real paths at or beneath `folder` that may have an overlay."""
        inside = (real for real in self._open if paths.is_within(real, folder))
        return [real for real in inside if any(file.buffer.may_be_modified for file in self._open[real])]

    def unsaved_in(self, editor: str) -> list[str]:
        """The real paths of the files that the editor of that name has modified."""
        files = (file for files in self._open.values() for file in files)
        return [file.real for file in files if file.editor.name == editor and file.buffer.is_modified]

    def silent_editors(self) -> list[EditorProfile]:
        """Those that have unsaved text, and that editd has given up on."""
        silent = (file for files in self._open.values() for file in files if file.editor.silence.is_given_up)
        return list({file.editor.name: file.editor for file in silent if file.buffer.is_modified}.values())

    def editor_that_saved(self, real: str, disk: Version | None) -> str | None:
        """The editor whose buffer the file's new version is, if there is one."""
        return next((file.editor.name for file in self._open.get(real, ()) if disk and file.has_saved(disk)), None)

    async def edit(self, real: str, before: Version, after: Version, by: str) -> bool:
        """Changes the unsaved text, unless it is no longer `before`."""
        modified = self._modified(real)
        if not modified or not await modified[0].take_edit(before, after, by):
            return False
        for twin in modified[1:]:
            # The change stands by now. A second editor that misses it merely differs from the first.
            with contextlib.suppress(Refusal):
                await twin.take_edit(before, after, by)
        return True

    def _modified(self, real: str) -> list[OpenFile]:
        files = self._open.get(real, ())
        return [file for file in files if file.buffer.is_modified and not file.editor.silence.is_given_up]

    def on_change(self, event: ChangeEvent) -> None:
        for file in self._open.get(event.real, ()):
            file.on_change(event)
        if event.source not in (Source.TYPING, Source.FIRST_LOAD):
            for listener in self.listeners:
                listener(event.real, event.change_id is not None or event.source is Source.AUTHOR)


def _is_unsaved_over_plain_lsp(file: OpenFile) -> bool:
    return not file.editor.has_plugin and file.buffer.is_modified
