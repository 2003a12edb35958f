"""The one event that says "this file has changed", and the stream that carries it."""

import enum
from collections.abc import Callable
from typing import NamedTuple

from editd.core.text.version import State

DISK = "disk"  # The author of a change by an unknown program.


class Source(enum.Enum):
    """How a change came about, which also says which of `before` and `after` the event has."""

    SAVE = enum.auto()  # A client's change reached the disk. It has both.
    BUFFER_EDIT = enum.auto()  # A client's change went into an editor's unsaved text. It has both.
    TYPING = enum.auto()  # A person changed, saved or dropped unsaved text. It has neither: a keystroke must be cheap.
    OUTSIDE = enum.auto()  # Another program changed a cached file. It has both.
    UNREAD = enum.auto()  # The watcher reported a file that is not cached. It has neither.
    FIRST_LOAD = enum.auto()  # A file entered the cache, and may differ from what was seen of it earlier. `after` only.
    DROPPED = enum.auto()  # A file that may have changed left the cache before it was compared. `before` only.
    LOST = enum.auto()  # Events were lost, so anything beneath the folder `real` may have changed. It has neither.
    AUTHOR = enum.auto()  # No new change: the file's latest one by an unknown program was made by `by`. It has neither.


class ChangeEvent(NamedTuple):
    """One file's change. Where the source gives `before` or `after`, None means that the file was missing."""

    real: str
    source: Source
    by: str = DISK
    before: State | None = None
    after: State | None = None
    change_id: int | None = None  # Of a client's change. The history numbers the others when it records them.


class ChangeStream:
    """Hands each event to every listener at once, on the event loop, in the order in which they were connected.

    A listener must be quick and must not raise: the change has already happened. `Hub` connects them, and says why
    in that order.
    """

    def __init__(self) -> None:
        self._listeners: list[Callable[[ChangeEvent], None]] = []

    def connect(self, *listeners: Callable[[ChangeEvent], None]) -> None:
        self._listeners += listeners

    def publish(self, event: ChangeEvent) -> None:
        for listener in self._listeners:
            listener(event)
