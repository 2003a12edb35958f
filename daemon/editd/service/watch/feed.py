"""What changed in one workspace, between clocks."""

import os
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

MAX_NOTES = 200_000


class Note(NamedTuple):
    existed: bool
    exists: bool
    by: str

    @property
    def kind(self) -> Literal["created", "modified", "deleted"]:
        return "deleted" if not self.exists else "modified" if self.existed else "created"


class Feed:
    """Time advances only when a clock is handed out, so a file that changes all the time takes one note a clock."""

    def __init__(self) -> None:
        self.listeners: set[Callable[[], None]] = set()
        self.reset()

    def reset(self) -> None:
        """Makes every earlier clock void."""
        self._epoch = os.urandom(4).hex()
        self._oldest = 0
        self._periods: deque[dict[str, Note]] = deque([{}])
        self._kept = 0
        self._wake()

    def clock(self) -> str:
        if self._periods[-1]:
            self._periods.append({})
        return f"c{self._epoch}:{self._oldest + len(self._periods) - 1}"

    def is_noted(self, real: str) -> bool:
        return real in self._periods[-1]

    def record(self, real: str, note: Note) -> None:
        self._kept += not self.is_noted(real)
        _merge(self._periods[-1], real, note)
        while self._kept > MAX_NOTES:
            if len(self._periods) == 1:
                return self.reset()
            self._kept -= len(self._periods.popleft())
            self._oldest += 1
        return self._wake()

    def since(self, clock: str) -> dict[str, Note] | None:
        """None if that cannot be known."""
        epoch, _, tick = clock.partition(":")
        if epoch != f"c{self._epoch}" or not (tick.isascii() and tick.isdigit() and len(tick) < 20):
            return None
        if not 0 <= (first := int(tick) - self._oldest) < len(self._periods):
            return None
        notes: dict[str, Note] = {}
        for index in range(first, len(self._periods)):
            for real, note in self._periods[index].items():
                _merge(notes, real, note)
        return {real: note for real, note in notes.items() if note.existed or note.exists}

    def _wake(self) -> None:
        for listener in self.listeners:
            listener()


def _merge(notes: dict[str, Note], real: str, note: Note) -> None:
    notes[real] = note._replace(existed=notes[real].existed) if real in notes else note
