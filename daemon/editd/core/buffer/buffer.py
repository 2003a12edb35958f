"""One buffer of one editor, and how it stands to its file.

*Modified*: it holds text that the person has not saved. A plugin says so. Over plain LSP it is so when the text shows
neither the file, nor a version that the file had since, nor what it showed when last opened, saved or reloaded. Text
that was unsaved in an earlier buffer, as before a rename, is still unsaved when it is opened.

*Behind*: the file has had changes, the `missed` ones, that the buffer lacks. A buffer can be either, both or neither.
"""

from typing import NamedTuple

from editd.core.buffer import display
from editd.core.buffer.closed import UnsavedOrigin
from editd.core.buffer.display import Display
from editd.core.buffer.mirror import Mirror
from editd.core.text.version import Version

_MAX_MISSED = 16
_MAX_MISSED_BYTES = 32 << 20


class MissedChange(NamedTuple):
    """A change to the file that a buffer lacks. None is a missing file, or a `before` that is not known."""

    before: Version | None
    after: Version | None
    by: str | None  # None if nobody is known to have made it.
    is_outside: bool


class Overwrite(NamedTuple):
    """The file became what the buffer holds, while the buffer still lacked the `earlier` changes."""

    version: Version
    earlier: list[MissedChange]


class Unsaved(NamedTuple):
    """A text as the editor would save it. `is_certain` is false where its encoding is a last resort."""

    version: Version
    display: Display
    is_certain: bool


class Buffer:
    """The text in one editor, the file's version on disk, and the changes to the file that the text lacks.

    It is told of typing, saves and changes on disk, and works out reloads, which no editor reports as such.
    """

    def __init__(
        self, mirror: Mirror, version: int, said_modified: bool | None, origin: UnsavedOrigin | None = None
    ) -> None:
        """`said_modified` is None over plain LSP. `origin` is given if the text was unsaved in an earlier buffer."""
        self.mirror = mirror
        self.version = version
        self.said_modified = said_modified
        self.disk: Version | None = None
        self.display: Display | None = None
        self.missed: list[MissedChange] = []
        self.has_disk_version = False  # Whether `set_initial_disk_version` has been called.
        self._origin = origin
        self._first = mirror
        self._opened = self._reloaded = None if origin else mirror  # Texts that are known to hold nothing unsaved.
        self._unsaved: tuple[Mirror, Version | None, Unsaved] | None = None

    @property
    def may_be_modified(self) -> bool:
        """As `is_modified`, without a look at the text."""
        if self.said_modified is None:
            return self.mirror is not self._opened and self.mirror is not self._reloaded
        return self.said_modified

    @property
    def is_modified(self) -> bool:
        if self.said_modified is not None or not self.may_be_modified:
            return self.may_be_modified
        if any(clean and clean.fingerprint == self.mirror.fingerprint for clean in (self._opened, self._reloaded)):
            return False
        return not any(map(self.shows, (self.disk, *(change.after for change in self.missed))))

    @property
    def origin(self) -> UnsavedOrigin:
        """What a later buffer with the same unsaved text needs to know."""
        if self._origin and not self.disk:
            return self._origin
        base = self.missed[0].before if self.missed else self.disk
        is_renamed = all(change.after is None for change in self.missed)  # The file may be gone from the old name.
        return UnsavedOrigin(base.hash if base and is_renamed else None, self.display)

    def shows(self, version: Version | None) -> bool:
        return version is not None and display.display_of(self.mirror.fingerprint, version) is not None

    def shown(self, version: Version | None) -> bytes:
        return (self.display or display.likely_display(version)).shown(version)

    def set_initial_disk_version(self, disk: Version | None, was_read: bool | None, saved: bytes | None) -> None:
        """Compares the text that was opened with the file, and notes whether the buffer is behind from the start.

        `was_read` says whether the editor read this version of the file, if that is known. `saved` is the text that
        the buffer had when it was last unmodified, if that is known.
        """
        self.disk, self.has_disk_version = disk, True
        if disk is None or self._continues_on(disk):
            return
        self.display = display.display_of(self._first.fingerprint, disk)
        if self.display:
            self._opened = self._opened or self._first
        elif saved is not None:
            self.display = display.display_of(display.fingerprint(saved), disk)
            if not display.may_show(saved, disk):
                self.missed.append(MissedChange(display.likely_display(disk, saved).saved(saved), disk, None, True))
        elif not (was_read or (was_read is None and self._may_have_opened(disk))):
            self.missed.append(MissedChange(None, disk, None, True))

    def miss(self, change: MissedChange) -> Overwrite | None:
        """Notes a change to the file. It returns the overwrite, if the change may be this buffer's save."""
        if self.said_modified is None and self.may_be_modified and change.before and self.shows(change.before):
            self.missed.clear()
            self._note_reload(change.before)
        self.disk = change.after
        if change.after and not (change.before or self.missed) and self._continues_on(change.after):
            return None  # The editor told of the rename before it moved the file.
        if change.is_outside and change.after and self.shows(change.after):
            earlier, self.missed = self.missed, []
            self._note_reload(change.after)
            return Overwrite(change.after, earlier)
        self.missed.append(change)
        while len(self.missed) > 2 and self._has_missed_too_much():
            first, second = self.missed[:2]
            joined = MissedChange(
                first.before, second.after, first.by or second.by, first.is_outside or second.is_outside
            )
            self.missed[:2] = [joined]
        return None

    def notice_reload(self) -> None:
        """Finds out whether the text now shows a version that it had missed."""
        shown = next((change.after for change in reversed(self.missed) if self.shows(change.after)), None)
        if shown:
            self.caught_up_to(shown)
            self._note_reload(shown)

    def caught_up_to(self, version: Version | None) -> None:
        ends = [index + 1 for index, change in enumerate(self.missed) if change.after is version]
        del self.missed[: max(ends, default=0)]

    def note_save(self) -> None:
        self._first = self._opened = self._reloaded = self.mirror
        self._origin = None
        self.said_modified = None if self.said_modified is None else False

    def find_save(self, text: bytes) -> Overwrite | None:
        """The missed change that was a save of `text`, although the file does not show it in a way that is known."""
        for index, change in reversed(list(enumerate(self.missed))):
            if change.is_outside and change.after and display.may_show(text, change.after):
                earlier, self.missed = self.missed[:index], self.missed[index + 1 :]
                return Overwrite(change.after, earlier)
        return None

    def taken_back(self, overwrite: Overwrite) -> list[str]:
        """The authors of the changes that an overwrite lacks."""
        saved = self.shown(overwrite.version)
        lost = (
            change.by
            for change in overwrite.earlier
            if change.by and not display.has_change(saved, self.shown(change.before), self.shown(change.after))
        )
        return list(dict.fromkeys(lost))

    def with_change(self, text: bytes, before: Version | None, after: Version) -> bytes | None:
        """`text` with a change to the file merged in. None if it conflicts, or if a save could not keep it.

        Safe in any thread.
        """
        if before and not display.has_same_form(before, after):
            return None
        old, new = self.shown(before), self.shown(after)
        return text if display.has_change(text, old, new) else display.carried(old, new, text, allow_alike=True)

    def unsaved(self) -> Unsaved:
        """The text as the editor would save it. Safe in any thread."""
        mirror, disk, known = self.mirror, self.disk, self._unsaved
        if known and known[0] is mirror and known[1] is disk:
            return known[2]
        text = mirror.text
        if disk and self.said_modified is None:
            text = display.with_ends_of(text, disk)
        way = self.display or display.likely_display(disk, text)
        version = way.saved(text)
        unsaved = Unsaved(version, way, True) if version else Unsaved(Version(text), Display(), False)
        self._unsaved = (mirror, disk, unsaved)
        return unsaved

    def warm(self, disk: Version | None) -> None:
        """Does the work that comparing with `disk` takes, so that it is not done later. Safe in any thread."""
        for mirror in (self._first, self._reloaded, self.mirror):
            if disk and mirror:
                display.display_of(mirror.fingerprint, disk)

    def _continues_on(self, disk: Version) -> bool:
        """Whether the earlier buffer's text was typed on `disk`. If so, this one decodes the file as that one did."""
        if not (self._origin and self._origin.disk_hash == disk.hash):
            return False
        self.display = self._origin.display
        return True

    def _may_have_opened(self, disk: Version) -> bool:
        return bool(self.said_modified) or display.may_show(self._first.text, disk)

    def _note_reload(self, version: Version) -> None:
        self._reloaded, self._unsaved = self.mirror, None
        self.display = display.display_of(self.mirror.fingerprint, version)

    def _has_missed_too_much(self) -> bool:
        size = sum(len(change.after.data) for change in self.missed if change.after)
        return len(self.missed) > _MAX_MISSED or size > _MAX_MISSED_BYTES
