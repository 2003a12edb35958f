"""What goes into the store, and what comes out."""

import enum
import stat
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from editd.core.text.version import State

ID_STEP = 16  # The ids in one slot. See `changes`.


class Author(NamedTuple):
    """Who made a change, and how."""

    name: str
    method: str
    is_inferred: bool = False  # A shell command of that agent named the file.
    maybe: tuple[str, ...] = ()  # Of a change by `disk`: the agents whose commands could have made it.


DISK = Author("disk", "disk")
GIT = Author(DISK.name, "git")  # Of the files that git rewrote for a move of HEAD.
ASSIGNED = "assigned"  # The method of a change of which nothing is known but whose it is.


class Ref(NamedTuple):
    """A file as the record knows it. Without a hash, it existed but there is no copy of it."""

    hash: str | None
    mode: int


def ref_of(state: State | None) -> Ref | None:
    return Ref(state.version.hash, state.mode) if state else None


def has_copy(ref: Ref | None) -> bool:
    """Whether that state can be brought back. A missing file needs no copy."""
    return ref is None or ref.hash is not None


def is_folder_ref(ref: Ref | None) -> bool:
    """Whether it is a folder that a client made, moved or removed. An ignored one has no hash, like any lost file."""
    return ref is not None and ref.hash is not None and stat.S_ISDIR(ref.mode)


class FileChange(NamedTuple):
    """One file of a change that is about to be recorded."""

    real: str
    before: State | None
    after: State | None
    moved_from: str | None = None
    is_buffer_only: bool = False


@dataclass
class Undoes:
    """What an undo takes back: whole changes, and single files of other changes. Planning the undo fills it in."""

    whole: tuple[int, ...] = ()
    files: tuple[tuple[int, str], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.whole or self.files)


class Missed(NamedTuple):
    """What another program may have done to a file that is still to be recorded when a later change to it is."""

    slot: int  # 0 if no change was reported, though the file is due for a look.
    time: int
    first: State | None  # What the file was before, if it was cached.
    is_created: bool  # Whether the file came into being only then. It counts if the manifest lacks the file.
    author_of: Callable[["RecordedFile"], Author]


class Change(NamedTuple):
    """A change whose versions are in hand."""

    id: int
    author: Author
    files: Sequence[FileChange]
    undoes: Undoes | None = None
    partial_in: str | None = None  # The workspace in which it also changed a file that is not recorded.
    secrets: Collection[str] = ()  # The files that are recorded by name only.
    backups: Mapping[str, int] = MappingProxyType({})  # For each file that a backup covers, the id of that backup.
    missed: Mapping[str, Missed] = MappingProxyType({})
    swept: Collection[str] = ()  # Files that went with their folders, unread.


class Note(enum.IntEnum):
    """What is special about one file of a recorded change."""

    NONE = 0
    UNSAVED = 1  # The change went only into an editor's buffer.
    SAVED_LATER = 2  # The same, and the buffer has been saved since. That save has a record of its own.
    ARRIVED = 3  # The file is new to the record but is not new: it was ignored, or was renamed from one with no copy.


class RecordedFile(NamedTuple):
    """One file of a recorded change."""

    real: str
    before: Ref | None
    after: Ref | None
    moved_from: str | None = None
    note: Note = Note.NONE
    is_undone: bool = False  # An undo took back this file of the change, though not the whole change.
    time: int = 0  # When this file changed, if that is not the change's own time.

    @property
    def is_kept(self) -> bool:
        return has_copy(self.before) and has_copy(self.after)

    @property
    def is_on_disk(self) -> bool:
        return self.note not in (Note.UNSAVED, Note.SAVED_LATER)


class Recorded(NamedTuple):
    """A change as the log has it."""

    id: int
    author: Author
    undoes: tuple[int, ...]  # The changes that it took back, wholly or in part.
    is_partial: bool  # It also changed a file that is not recorded.
    is_undone: bool
    files: list[RecordedFile]

    @property
    def is_outside(self) -> bool:
        """Whether it is a burst, whose files were changed at about the same time but perhaps not for one purpose."""
        return self.author.name == DISK.name or self.author.is_inferred


class Query(NamedTuple):
    """Which changes to find. Every field that is given must fit."""

    under: Sequence[str] | None = None  # Files or folders, at least one of which a change touches.
    by: Collection[str] | None = None
    id: int | None = None
    after: int = 0
    before: int = 1 << 62
    only_standing: bool = False  # Not undone.
    without_undos: bool = False
    with_unnamed: bool = False  # Also changes in one of the workspaces `under` that name none of their files.
    only_files_under: bool = False  # Of each change, leave out the files that are not `under`.
    or_maybe: bool = False  # Also changes that are only `maybe` by one of `by`.
    limit: int = -1
