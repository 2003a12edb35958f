"""What goes into the store, and what comes out."""

from typing import NamedTuple

from editd.core.text.version import State


class FileChange(NamedTuple):
    real: str
    before: State | None
    after: State | None


class Change(NamedTuple):
    id: int  # Microseconds since 1970, made unique.
    by: str
    method: str
    files: list[FileChange]
    undoes: tuple[int, ...] = ()
    is_partial: bool = False  # It also changed a file that is not recorded.


class RecordedFile(NamedTuple):
    real: str
    before: str | None
    before_mode: int
    after: str | None
    after_mode: int


class Recorded(NamedTuple):
    id: int
    by: str
    method: str
    undoes: tuple[int, ...]
    is_partial: bool
    is_undone: bool
    files: list[RecordedFile]


class Query(NamedTuple):
    under: list[str] | None = None  # Files or folders, at least one of which a change touches.
    by: str | None = None
    id: int | None = None
    after: int = 0
    only_standing: bool = False  # Not undone.
    without_undos: bool = False
    limit: int = -1
