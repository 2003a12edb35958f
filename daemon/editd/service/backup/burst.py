"""The files that other programs have changed, with no pause in between."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from editd.core.text.version import State, size_of

_MAX_TOUCHED = 200_000


class Versions(NamedTuple):
    """What the cache has seen of a file during a burst."""

    first: State | None
    before_last_write: State | None
    last: State | None

    def then(self, before: State | None, after: State | None) -> "Versions":
        """Programs remove or empty a file, then fill it. Such steps are one write."""
        is_step = after is not None and (before is None or after.version.data.startswith(before.version.data))
        return Versions(self.first, self.before_last_write if is_step else before, after)


@dataclass(eq=False)
class Burst:
    """It is open while events keep coming, then sealed, and at last recorded as one change."""

    seen_until: int | None  # Every earlier change is in an earlier burst. None: since the backup last looked.
    opened_at: float
    id: int = 0  # The time of its latest event.
    last_event_at: float = 0.0
    is_whole: bool = False  # Any file of the workspace may have changed.
    touched: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)  # Those of `touched` that changed before the cache had them.
    rechecked: set[str] = field(default_factory=set)  # Files that are scanned with it, though they had no part in it.
    cached: dict[str, Versions] = field(default_factory=dict)
    cached_bytes: int = 0
    overtaken: set[str] = field(default_factory=set)  # Files that a client's change has since taken over.
    gone: list[str] | None = None  # The touched files that are no longer listed, once that has been asked.
    recorded: asyncio.Event = field(default_factory=asyncio.Event)

    def __contains__(self, real: str) -> bool:
        return self.is_whole or real in self.touched

    def add(self, real: str) -> None:
        if len(self.touched) < _MAX_TOUCHED:
            self.touched.add(real)
        else:
            self.is_whole = True

    def add_versions(self, real: str, before: State | None, after: State | None) -> Versions:
        known = self.cached.get(real)
        self.cached_bytes += 0 if known else size_of(before, after)
        self.cached[real] = known.then(before, after) if known else Versions(before, before, after)
        return self.cached[real]
