"""What a scan is told, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from editd.core.text.version import State
from editd.system.history.manifest import Summary


class Order(NamedTuple):
    """What to scan. Times are in microseconds since 1970."""

    root: str
    id: int  # Of the change, if anything has changed.
    listed: Sequence[str]  # Files that a search would list.
    unlisted: Sequence[str]  # Files that it would not: they are gone, or ignored by now.
    listed_at: int
    listed_exactly_at: int  # A file's ctime can be ahead of the coarse clock, but never of the precise one.
    seen_until: int | None  # A file that is older than this, and new to the manifest, was not created. None: as stored.
    is_whole: bool  # Every file of the workspace is among them.
    cached: Mapping[str, State | None]  # Earlier versions that the cache had, for files that have no copy.
    glimpsed: Mapping[str, State | None]  # Versions that a client read in the middle of the burst.
    is_being_recorded: Callable[[str], bool]  # Whether a change to a file has begun, and is not yet on record.
    is_in_later_burst: Callable[[str], bool]
    is_stopped: Callable[[], bool]

    def is_busy(self, real: str) -> bool:
        """Whether a save, or a later scan, is going to deal with the file."""
        return self.is_being_recorded(real) or self.is_in_later_burst(real)


@dataclass
class Outcome:
    """What a scan leaves for its caller."""

    summary: Summary
    is_first: bool  # It made the workspace's first backup.
    deferred: list[str] = field(default_factory=list)  # Files that are left to the next scan.
    # Files with several hard links, each with its device and inode. They can change with no event under this name.
    linked: dict[str, tuple[int, int]] = field(default_factory=dict)
    forgotten: set[str] = field(default_factory=set)
