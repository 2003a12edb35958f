"""What files were before each client's first change, for a `check` that names no point. It needs no history."""

import itertools
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from editd.core.bounded import Bounded
from editd.core.text.version import is_folder, size_of
from editd.service.files.events import ChangeEvent, Source

_MAX_ENTRIES = 20_000
_MAX_BYTES = 8 << 20
_MAX_CLIENTS = 10_000
_BY_CLIENTS = (Source.SAVE, Source.BUFFER_EDIT)


class _Entry(NamedTuple):
    number: int
    event: ChangeEvent  # Without `after`.


class Start(NamedTuple):
    """A client's first change."""

    number: int
    change_id: int


class ChangeLog:
    """A list of changes in memory, with the earlier text of each file that has a server.

    Only a file's first change after a client's start matters, so repeated ones are not listed. When the list is full
    its oldest entries go, and `is_whole` says so.
    """

    def __init__(self, has_server: Callable[[str], bool]) -> None:
        self._has_server = has_server
        self._numbers = itertools.count()
        self._starts: Bounded[str, Start] = Bounded(_MAX_CLIENTS)
        self._entries: deque[_Entry] = deque()
        self._listed: set[tuple[str, Source, str]] = set()  # Each file, source and author since the latest start.
        self._bytes = 0
        self._lost_at = -1

    def on_change(self, event: ChangeEvent) -> None:
        real, source, by = event.real, event.source, event.by
        if source in _BY_CLIENTS and by not in self._starts and event.change_id is not None:
            self._add_start(by, event.change_id)
        if not self._starts or source in (Source.TYPING, Source.FIRST_LOAD, Source.AUTHOR) or event[:3] in self._listed:
            return
        if source is Source.LOST:
            self._lost_at = next(self._numbers)
        elif self._has_server(real):
            self._add(event._replace(after=None))
        elif source in _BY_CLIENTS and not (is_folder(event.before) or is_folder(event.after)):
            self._add(event._replace(before=None, after=None))

    def start_of(self, client: str) -> Start | None:
        return self._starts.get(client)

    def is_whole(self, start: Start) -> bool:
        """Whether every change since then is listed."""
        return self._lost_at < start.number

    def since(self, start: Start, is_wanted: Callable[[ChangeEvent], bool]) -> dict[str, ChangeEvent]:
        """The first change since then of each file that has a wanted one."""
        events = [entry.event for entry in self._entries if entry.number > start.number]
        first: dict[str, ChangeEvent] = {}
        for event in events:
            earliest = first.setdefault(event.real, event)
            # Of a change to both the disk and a buffer, the buffer is what clients saw.
            if event.source is Source.BUFFER_EDIT and event.change_id == earliest.change_id:
                first[event.real] = event
        return {event.real: first[event.real] for event in events if is_wanted(event)}

    def _add_start(self, client: str, change_id: int) -> None:
        self._starts[client] = Start(next(self._numbers), change_id)
        self._listed.clear()

    def _add(self, event: ChangeEvent) -> None:
        self._entries.append(_Entry(next(self._numbers), event))
        self._listed.add(event[:3])
        self._bytes += size_of(event.before)
        while len(self._entries) > _MAX_ENTRIES or self._bytes > _MAX_BYTES:
            number, oldest = self._entries.popleft()
            self._listed.discard(oldest[:3])
            self._bytes -= size_of(oldest.before)
            self._lost_at = max(self._lost_at, number)
