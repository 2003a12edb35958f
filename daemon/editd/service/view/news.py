"""Tells an agent who has changed the files that it relies on.

Hosts do not show notifications to models, so news rides on the agent's next tool result or hook. It is a courtesy, and
lifts no guard: the agent stays behind until it reads the file.
"""

import asyncio
import contextlib
import json
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

from editd.core.bounded import Bounded
from editd.core.diff import diff
from editd.core.edit.sight import MISSING, NO_VERSION, is_expected
from editd.core.text.version import PARTIAL, Version, hash_in
from editd.protocol.errors import Refusal
from editd.protocol.replies import NewsItem
from editd.service.clients.client import Client
from editd.service.clients.sights import MAX_FILES_PER_CLIENT, Sights
from editd.service.files.events import DISK, ChangeEvent, Source
from editd.service.files.files import text_of
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View

MAX_DIFF_BYTES = 2000
MAX_FILES = 100  # At one time. The others wait for the next.

_MAX_LOGGED_FILES = 50_000
_MAX_DIFFED_FILE_BYTES = 4 << 20
_MIN_DIFF_BYTES = 40


class _Change(NamedTuple):
    """The latest change of a file. The earlier fields are of the latest change before it by another author."""

    number: int
    by: str
    hash: str | None  # What the file became, if the event said so.
    earlier_number: int = 0
    earlier_by: str = DISK


class _Found(NamedTuple):
    """An item of news, with the two versions between which its diff would lie."""

    item: NewsItem
    real: str
    known: str
    version: Version | None


@dataclass
class _Reader:
    """How far one client has got with the news."""

    number: int = 0  # Of the last change in the log that was looked at.
    waiting: dict[str, str] = field(default_factory=dict)  # Files that may be news, each with its author.
    claimed: dict[str, str] = field(default_factory=dict)  # For files of which it has a hash but no text: that hash.
    # For each file that it was told of, the version that it knew then.
    told: Bounded[str, str] = field(default_factory=lambda: Bounded(MAX_FILES_PER_CLIENT))


class News:
    """Logs the latest change of each file, and compares the log with a client's sights when asked.

    A file is news while its bytes differ from those that the client knows. It is told once, and again only after the
    client has caught up with it. A client's own change is never news to it, and hides no earlier one by someone else.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        self._log: Bounded[str, _Change] = Bounded(_MAX_LOGGED_FILES)
        self._number = 0
        self._readers: WeakKeyDictionary[Sights, _Reader] = WeakKeyDictionary()

    def on_change(self, event: ChangeEvent) -> None:
        if event.source is Source.LOST:
            return  # The files that clients hold are loaded again, and then have events of their own.
        if event.source is Source.AUTHOR:
            if (change := self._log.get(event.real)) and change.by == DISK:
                self._log[event.real] = change._replace(by=event.by)
                for reader in self._readers.values():
                    if reader.number >= change.number and reader.waiting.get(event.real) == DISK:
                        reader.waiting[event.real] = event.by
            return
        last = self._log.pop(event.real, None) or _Change(0, DISK, None)
        by = last.by if event.source is Source.FIRST_LOAD and last.hash == hash_in(event.after) else event.by
        earlier = (last.earlier_number, last.earlier_by) if by == last.by else (last.number, last.by)
        self._number += 1
        self._log[event.real] = _Change(self._number, by, hash_in(event.after), *earlier)

    def note_stale_claim(self, client: Client, real: str, known_hash: str, by: str) -> None:
        """A claim counts even without text, as after an outline, and even where no event tells of the change."""
        if by == client.name:
            return
        reader = self._readers.setdefault(client.sights, _Reader())
        reader.waiting[real] = by
        reader.told.pop(real, None)  # It has been given a hash since then.
        if client.sights[real].known is None:
            reader.claimed[real] = known_hash.removeprefix(PARTIAL)

    def before_call(self, client: Client) -> None:
        """What other programs have changed until now stays news, though the call may change the same file."""
        self._reader(client)

    def may_have_some(self, client: Client) -> bool:
        return bool(self._reader(client).waiting)

    async def take(
        self, client: Client, room: int = 20_000, besides: Callable[[], Container[str]] = frozenset
    ) -> list[NewsItem]:
        """The news that takes at most `room` bytes as JSON, if each path is given twice. The rest waits.

        `besides` gives the names of files of which the caller itself is about to tell the client.
        """
        files = self._view.files
        if files.reported and any(real not in files.turns for real in files.reported):
            await asyncio.sleep(0)  # A claimed file that was reported just now is loaded in the loop's next turn.
        if not (reader := self._reader(client)).waiting:
            return []
        news: list[_Found] = []
        told_otherwise = besides()
        for real, by in list(islice(reader.waiting.items(), MAX_FILES)):
            current, version = await self._current(client, real)
            if (known := self._untold(client, reader, real, current)) is not None:
                if (name := client.name_of(real)) not in told_otherwise:
                    item: NewsItem = {"path": name, "by": by}
                    if current == MISSING:
                        item["deleted"] = True
                    if (size := _size([item, name])) > room:
                        break
                    room -= size
                    news.append(_Found(item, real, known, version))
                reader.told[real] = known
            reader.waiting.pop(real, None)
            reader.claimed.pop(real, None)
        with contextlib.suppress(Refusal, OSError):  # The history or the disk fails. The names still count.
            await self._add_diffs(news, room)
        return [found.item for found in news]

    def _reader(self, client: Client) -> _Reader:
        """The client's record, in which each file that it has seen and that has changed since is now waiting."""
        reader = self._readers.get(client.sights) or self._readers.setdefault(client.sights, _Reader())
        since, reader.number = reader.number, self._number
        if since == self._number:
            return reader
        recent = list(takewhile(lambda real: self._log[real].number > since, reversed(self._log)))
        for real in reversed(recent):
            change = self._log[real]
            if (known := client.sights[real].known) is None:
                continue
            if known == change.hash and real not in self._view.buffers:
                reader.waiting.pop(real, None)
                reader.told.pop(real, None)
            elif change.by != client.name:
                reader.waiting[real] = change.by
            elif change.earlier_number > since:
                reader.waiting[real] = change.earlier_by
        return reader

    def _untold(self, client: Client, reader: _Reader, real: str, current: str) -> str | None:
        """The hash that the client knows, if the file differs from it and the client has yet to be told so."""
        sight = client.sights[real]
        known = reader.claimed.get(real) if sight.known is None else sight.known
        if known == current or real not in reader.waiting:  # A parallel call of the client's may have taken it.
            return None
        return None if reader.waiting[real] == client.name or reader.told.get(real) == known else known

    async def _current(self, client: Client, real: str) -> tuple[str, Version | None]:
        """The hash that a read would give now, and that version."""
        try:
            state = (await self._view.current(client, real, as_entry=True)).state
        except Refusal:  # It has become a folder, unreadable or too large.
            return NO_VERSION, None
        return (state.version.hash, state.version) if state else (MISSING, None)

    async def _add_diffs(self, news: list[_Found], room: int) -> None:
        """A diff is whole or absent, since a part would hide that more has changed. A secret has none."""
        left = MAX_DIFF_BYTES
        for item, real, known, version in news:
            if min(left, room) < _MIN_DIFF_BYTES or version is None or version.size > _MAX_DIFFED_FILE_BYTES:
                continue
            if self._view.is_secret(real) or (old := await self._view.version(real, known)) is None:
                continue
            changes = await in_thread(_diff, item["path"], real, old, version)
            if changes and (size := len(changes.encode())) <= left and _size({"diff": changes}) <= room:
                item["diff"] = changes
                left, room = left - size, room - _size({"diff": changes})


def _diff(name: str, real: str, old: Version, new: Version) -> str:
    before, after = text_of(real, old), text_of(real, new)
    if before.is_binary or after.is_binary:
        return ""
    return diff.unified(name, old.data if is_expected(old) else before.body, after.body)


def _size(value: object) -> int:
    return len(json.dumps(value))
