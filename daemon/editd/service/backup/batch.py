"""What is known of a file until it is recorded, and the batches in which that happens."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from editd.core.text.version import State
from editd.system.history import DISK, Author, RecordedFile

_RESTLESS_US = 10**6


@dataclass(slots=True, eq=False)
class Pending:
    """One file that may have changed. The ids are those of its first and its latest event."""

    created_since: int  # A time of day. A file that is older than this, and new to the manifest, was not created.
    first_id: int
    last_id: int
    is_reported: bool = False  # Otherwise it is only due for a look, as after a client's save.
    is_unread: bool = False  # It changed before the cache had it.
    was_listed: bool = False  # When it was queued.
    was_removed: bool = False  # Of an ignored file. Another may have its name by now.
    # What the cache has seen of it, if anything:
    first: State | None = None
    before_last_write: State | None = None
    last: State | None = None
    is_cached: bool = False

    @property
    def is_restless(self) -> bool:
        """Such a file, like a log, keeps no burst open, and has its place in the log by its first event."""
        return self.is_reported and self.last_id - self.first_id > _RESTLESS_US

    @property
    def place(self) -> int:
        return self.first_id if self.is_restless else self.last_id

    @property
    def earlier_text(self) -> State | None:
        """What the file was before it changed, if the cache had that."""
        return None if self.is_unread else self.first

    def note_versions(self, before: State | None, after: State | None) -> None:
        """Programs remove or empty a file, then fill it. Such steps are one write."""
        is_step = after is not None and (before is None or after.version.data.startswith(before.version.data))
        if not self.is_cached:
            self.first, self.is_cached, is_step = before, True, False
        self.before_last_write, self.last = self.before_last_write if is_step else before, after


@dataclass(eq=False)
class Batch:
    """Files that are recorded together. The root among them stands for every file."""

    id: int  # Its slot in the log.
    files: dict[str, Pending]
    author_of: Callable[[RecordedFile], Author] = lambda file: DISK
    has_backup: bool = True
    is_start: bool = False  # It has all that happened while nobody watched, or is the first backup.
    burst: list[int] | None = None  # If it ends a burst: the ids of all of that burst's batches.
    outrun_at: int | None = None  # A time of day. What happens after it belongs to a later batch.
    recorded: asyncio.Event = field(default_factory=asyncio.Event)


class Listing(NamedTuple):
    """What the workspace's tree says of a batch's files."""

    listed: set[str]  # Those that a search would list.
    ignored: set[str]  # The outermost ignored files and folders at or above the others.
    ignored_folders: set[str]  # Those of the folders around them in which everything is ignored.
    inner_roots: list[str]  # Workspaces within this one that have backups of their own.
    at: int  # The time of day, by the precise clock, which no file's own times are ahead of.
