"""What changed in one workspace, between clocks."""

import os
import time
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

from editd.service.files.events import DISK

MAX_NOTES = 200_000


class FeedEntry(NamedTuple):
    """What became of one file. "Exists" means "is listed"."""

    existed: bool
    exists: bool
    by: str | None = None  # Its last writer. A cached file has none until its bytes are seen to differ.
    was_ignored: bool = False  # For a part of the time, in which a change would have gone unnoticed.

    @property
    def kind(self) -> Literal["created", "modified", "deleted"]:
        return "deleted" if not self.exists else "modified" if self.existed else "created"

    @property
    def is_anonymous(self) -> bool:
        return self.by in (None, DISK)


class Changes(NamedTuple):
    """One note for each file that has changed since a clock."""

    notes: dict[str, FeedEntry]
    since_ns: int  # The time of day when the clock was first handed out.


class Feed:
    """Time advances only when a clock is handed out, so a file that changes all the time takes one note a clock."""

    def __init__(self) -> None:
        self.listeners: set[Callable[[], None]] = set()
        self.reset()

    def reset(self) -> None:
        """Makes every earlier clock void."""
        self._epoch = os.urandom(4).hex()
        self._oldest = 0
        self._periods: deque[dict[str, FeedEntry]] = deque([{}])
        self._starts: deque[int] = deque()  # Of each period whose clock has been handed out.
        self._kept = 0
        self._wake()

    def clock(self) -> str:
        if self._periods[-1]:
            self._periods.append({})
        while len(self._starts) < len(self._periods):
            self._starts.append(time.time_ns())
        return f"c{self._epoch}:{self._oldest + len(self._periods) - 1}"

    def record_writer(self, real: str, by: str, is_listed: bool) -> None:
        """Notes that a file's bytes have changed, or who it was that removed it."""
        if is_listed or real in self._periods[-1]:
            self.record(real, FeedEntry(is_listed, is_listed, by))

    def record(self, real: str, note: FeedEntry) -> None:
        self._kept -= len(self._periods[-1])
        _merge(self._periods[-1], real, note)
        self._kept += len(self._periods[-1])
        while self._kept > MAX_NOTES:
            if len(self._periods) == 1:
                return self.reset()
            self._kept -= len(self._periods.popleft())
            self._starts.popleft()
            self._oldest += 1
        return self._wake()

    def attribute(self, real: str, by: str) -> None:
        """Names the writer in the file's latest note, if that has none. It is no new change."""
        period = next((period for period in reversed(self._periods) if real in period), None)
        if period and period[real].is_anonymous:
            period[real] = period[real]._replace(by=by)

    def since(self, clock: str) -> Changes | None:
        """None if that cannot be known."""
        epoch, _, tick = clock.partition(":")
        if epoch != f"c{self._epoch}" or not (tick.isascii() and tick.isdigit() and len(tick) < 20):
            return None
        if not 0 <= (first := int(tick) - self._oldest) < len(self._starts):
            return None
        notes: dict[str, FeedEntry] = {}
        for index in range(first, len(self._periods)):
            for real, note in self._periods[index].items():
                _merge(notes, real, note)
        return Changes(notes, self._starts[first])

    def _wake(self) -> None:
        for listener in self.listeners:
            listener()


def _merge(notes: dict[str, FeedEntry], real: str, note: FeedEntry) -> None:
    if earlier := notes.pop(real, None):
        note = FeedEntry(earlier.existed, note.exists, note.by or earlier.by, note.was_ignored or earlier.was_ignored)
    if note.existed or note.exists:
        notes[real] = note
