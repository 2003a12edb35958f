"""The buffers of connected editors, as the rest of the daemon sees them."""

import contextlib
from typing import TYPE_CHECKING, NamedTuple

from editd.core.text.version import State, Version
from editd.protocol.errors import Refusal
from editd.service.files.files import Event
from editd.system import paths

if TYPE_CHECKING:
    from editd.service.buffers.open_file import OpenFile
    from editd.service.hub import Hub


class Overlay(NamedTuple):
    """A file's unsaved text."""

    version: Version | None  # None if editors disagree.
    editor: str
    takes_edits: bool
    takes_disk_changes: bool


class Buffers:
    def __init__(self, hub: "Hub") -> None:
        self._open: dict[str, list[OpenFile]] = {}
        hub.files.listeners.append(self._on_change)

    def __contains__(self, real: str) -> bool:
        return real in self._open

    def add(self, file: "OpenFile") -> None:
        self._open.setdefault(file.real, []).append(file)

    def remove(self, file: "OpenFile") -> None:
        self._open[file.real].remove(file)
        if not self._open[file.real]:
            del self._open[file.real]

    async def catch_up(self, real: str) -> None:
        """Returns once the typing that was sent so far is in the file's buffers."""
        for file in list(self._open.get(real, ())):
            await file.editor.link.catch_up()
            await file.warm()

    def overlay(self, real: str, disk: Version | None) -> Overlay | None:
        """`disk` must have been loaded just now."""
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

    def author_of(self, real: str, disk: Version | None) -> str | None:
        """The editor whose save an outside change is."""
        return next((file.editor.name for file in self._open.get(real, ()) if disk and file.has_saved(disk)), None)

    async def edit(self, real: str, before: Version, after: Version, by: str) -> bool:
        """Changes the unsaved text, unless it is no longer `before`."""
        modified = self._modified(real)
        if not modified or not await modified[0].delivery.edit(before, after, by):
            return False
        for twin in modified[1:]:
            # The change stands by now. A second editor that misses it merely differs from the first.
            with contextlib.suppress(Refusal):
                await twin.delivery.edit(before, after, by)
        return True

    def landed(self, real: str, before: State | None, after: State | None, by: str, change_id: str) -> None:
        """A client's change is complete, on disk or in buffers."""
        for file in self._open.get(real, ()):
            file.delivery.delivered_for = None
            if after:
                file.notices.mark(before.version if before else None, after.version, by, change_id)

    def _modified(self, real: str) -> "list[OpenFile]":
        return [file for file in self._open.get(real, ()) if file.buffer.is_modified]

    def _on_change(self, event: Event) -> None:
        for file in self._open.get(event.real, ()):
            file.on_disk_change(event)
