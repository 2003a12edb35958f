"""Numbers changes, records them, and answers questions about them without holding up the event loop."""

import asyncio
import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

from editd.core.bounded import Bounded
from editd.core.text.version import Version, is_folder, size_of
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.service.history.labels import Labels
from editd.service.history.secrets import Secrets
from editd.service.tasks.threads import in_thread
from editd.system import paths, subtree
from editd.system.git import head
from editd.system.history import (
    Author,
    Change,
    FileChange,
    Query,
    Recorded,
    Store,
    Unavailable,
    Undoes,
    manifest,
    marks,
    queries,
)
from editd.system.history.clock import Clock
from editd.system.history.records import Missed

P = ParamSpec("P")
T = TypeVar("T")

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_MAX_QUEUED_BYTES = 256 << 20
_MAX_UNRECORDED = 1000


def change_id(number: int) -> str:
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _DIGITS[digit] + digits
    return digits


def number_of(change_id: str) -> int:
    """0, which no change has, if it is malformed."""
    return int(change_id, 36) if 0 < len(change_id) <= 12 and set(change_id) <= set(_DIGITS) else 0


def head_moved_at(clock: Clock, folder: str) -> int:
    """Blocks. When git's HEAD last moved, as a place in the log, or 0 if that is not known."""
    moment = head.moved_at(folder) or 0
    # A moment in the future is from before the clock was set back, when ids were still times of day.
    return clock.id_at(moment) if 0 < moment <= clock.time_of_day(clock.now()) else moment


class Place(NamedTuple):
    """A change's place in the log, and how the backups stood with its files when it got that. See `Change`."""

    id: int
    root: str
    reals: Collection[str]
    backups: Mapping[str, int]
    missed: Mapping[str, Missed]
    links: Mapping[str, Sequence[str]]  # The other names of a file with hard links, which the rest covers too.


@dataclass
class _Queue:
    """One thread writes, in order, all that no client is waiting for."""

    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "history"))
    bytes: int = 0
    last: asyncio.Future[None] | None = None


class History:
    """The log of changes. To record a save: `begin` on the loop, `record` in any thread, and `end` on the loop."""

    def __init__(self, chosen: settings.History, state_folder: str) -> None:
        self.is_enabled = chosen.enabled
        self.store = Store(state_folder, chosen)
        self.clock = self.store.clock
        self.authors: set[str] = set()
        self.labels = Labels(self.store)
        self.backed_up: dict[str, manifest.Folder] = {}  # The roots that have had a backup.
        # By root and author: the latest change that is not stored.
        self._unrecorded = Bounded[tuple[str, str], int](_MAX_UNRECORDED)
        self.state_folder = paths.real(state_folder)
        self._saving: dict[str, int] = {}  # By file: the latest save of it that is not yet recorded.
        self._unrecorded_lock = threading.Lock()
        self._queue = _Queue()
        self.secrets = Secrets(chosen.secrets, self._open() if chosen.enabled else {}, self.save_mark)

    def is_own(self, real: str) -> bool:
        """Whether the file is in editd's state folder. Recording the store's changes would never end."""
        return paths.is_within(real, self.state_folder)

    def is_private(self, real: str) -> bool:
        return self.is_own(real) or real in self.secrets

    @property
    def is_recording(self) -> bool:
        """Whether a change that is made now can be expected to be recorded, and so to be undoable."""
        return self.is_enabled and not self.store.is_failing

    def is_being_saved(self, real: str) -> bool:
        """Whether a client's change has the file, or a folder around it. Safe in any thread."""
        return bool(self._saving) and (
            real in self._saving or any(map(self._saving.__contains__, subtree.and_above(real)))
        )

    def begin(self, place: Place) -> None:
        self._saving.update(dict.fromkeys(place.reals, place.id))

    def record(
        self,
        place: Place,
        author: Author,
        files: Sequence[FileChange],
        undoes: Undoes | None = None,
        *,
        swept: Collection[str] = (),
        is_late: bool = False,
    ) -> None:
        """It records secrets by name only, and never raises: the change has been made."""
        self.authors.add(author.name)
        if not self.is_enabled:
            return
        files = _with_links(files, place.links) if place.links else files
        kept = [file for file in files if not self.is_own(file.real)]
        partial_in = place.root if len(kept) < len(files) else None
        change = Change(
            place.id, author, kept, undoes, partial_in, self._secrets_among(kept), place.backups, place.missed, swept
        )
        try:
            self.store.record(change, is_late=is_late)
        except Unavailable:
            self.note_unrecorded(place.root, author.name, place.id)
        if self.labels.is_due(author.name):
            with contextlib.suppress(Unavailable):
                self.labels.store(author.name)

    def note_author(self, name: str, label: str | None = None) -> None:
        """For a client that may have records though it has made no change itself, or that has a new label."""
        if label:
            self.labels.note(name, label)
        if self.is_enabled and self.labels.is_due(name):
            with contextlib.suppress(RuntimeError):  # The daemon is stopping.
                self._enqueue(partial(self.labels.store, name))

    def end(self, place: Place) -> None:
        for real in place.reals:
            if self._saving.get(real) == place.id:
                del self._saving[real]

    def record_late(self, place: Place, author: Author, files: Sequence[FileChange]) -> None:
        """Records what another program has done. Queries that are made after this call see it."""
        size = sum(size_of(file.before, file.after) for file in files)
        if self._queue.bytes + size > _MAX_QUEUED_BYTES:
            return self.note_unrecorded(place.root, author.name, place.id)

        def finish(_: object) -> None:
            self._queue.bytes -= size

        self._queue.bytes += size
        return self._enqueue(partial(self.record, place, author, files, is_late=True)).add_done_callback(finish)

    def note_unrecorded(self, root: str, by: str, id: int) -> None:
        with self._unrecorded_lock:
            self._unrecorded[root, by] = id

    def last_unrecorded(self, root: str, by: str | None = None) -> int:
        """The latest change that could not be stored: by that author, or else in that workspace."""
        with self._unrecorded_lock:
            return max(
                (id for key, id in self._unrecorded.items() if (key[1] == by if by else key[0] == root)), default=0
            )

    def time_of(self, id: int) -> str:
        return datetime.fromtimestamp(self.clock.time_of_day(id) / 1e6, UTC).isoformat(timespec="milliseconds")

    def write_later(
        self, job: Callable[Concatenate[sqlite3.Connection, P], object], *arguments: P.args, **named: P.kwargs
    ) -> None:
        """Queries that are made after this call see its result. A failure shows only in `status`."""
        self._enqueue(partial(self.store.write, job, *arguments, **named))

    def poll(self) -> None:
        if self.is_enabled and self.store.is_due():
            self._queue.thread.submit(self.store.expire)

    async def catch_up(self) -> None:
        """Returns once all that is queued has been written."""
        if (last := self._queue.last) and not last.done():
            await asyncio.wait([last])

    async def run(self, job: Callable[[], T]) -> T:
        """Runs a job on the store in a thread, after all that is queued. It refuses if the store cannot be used."""
        self.require_enabled()
        await self.catch_up()
        try:
            return await in_thread(job)
        except Unavailable as error:
            raise Refusal("io", str(error)) from None

    async def read(
        self, job: Callable[Concatenate[sqlite3.Connection, P], T], *arguments: P.args, **named: P.kwargs
    ) -> T:
        return await self.run(lambda: self.store.read(job, *arguments, **named))

    async def find(self, query: Query) -> list[Recorded]:
        return await self.read(queries.find, query)

    async def authors_within(self, folders: list[str]) -> list[str]:
        return await self.read(queries.authors, folders)

    async def version(self, real: str, hash: str) -> Version | None:
        """An earlier version of this very file, if it is stored."""
        if not self.is_private(real):
            with contextlib.suppress(Refusal):
                return await self.read(queries.version_of, real, hash)
        return None

    def require_enabled(self) -> None:
        if not self.is_enabled:
            raise Refusal("not_found", "No history is kept. Set history.enabled in config.toml, and run editd stop.")

    def close(self) -> None:
        self._queue.thread.shutdown()
        self.store.close()

    def _open(self) -> dict[str, str]:
        """Reads what has to be in memory from the start, and returns the marks of secrets."""
        for _ in range(2):  # A damaged store is set aside by the first attempt.
            with contextlib.suppress(Unavailable):
                clock = self.clock.resume(self.store.read(queries.last_id), self.store.read(marks.get, marks.CLOCK))
                self.store.write(marks.put, marks.CLOCK, clock)
                self.store.expire()
                self.authors.update(self.store.read(queries.authors))
                self.labels.load()
                self.backed_up.update(self.store.read(manifest.roots))
                return self.store.read(marks.load, marks.SECRET_PATH) | self.store.read(marks.load, marks.SECRET_INODE)
        return {}

    def _secrets_among(self, files: Sequence[FileChange]) -> set[str]:
        """A secret stays one under its new name."""
        for file in files:
            if file.moved_from and file.moved_from in self.secrets:
                self.secrets.add(file.real)
        secrets = {
            file.real for file in files if file.real in self.secrets and not is_folder(file.before or file.after)
        }
        for file in files if secrets else ():
            if file.after is None:
                self.secrets.discard(file.real)
        return secrets

    def save_mark(self, key: str, value: str | None) -> None:
        """It does not wait. None removes the mark."""
        if self.is_enabled:
            with contextlib.suppress(RuntimeError):  # The daemon is stopping.
                self._queue.thread.submit(self.store.write, marks.put, key, value)

    def _enqueue(self, job: Callable[[], object]) -> asyncio.Future[None]:
        def run() -> None:
            with contextlib.suppress(Unavailable):
                job()

        self._queue.last = asyncio.get_running_loop().run_in_executor(self._queue.thread, run)
        return self._queue.last


def _with_links(files: Sequence[FileChange], links: Mapping[str, Sequence[str]]) -> list[FileChange]:
    """Blocks. A file that was written in place has changed under each name that it still has."""
    by_name = {file.real: file for file in files}
    for file in files:
        if file.before and file.after and not (file.is_buffer_only or file.moved_from):
            for name in links.get(file.real, ()):
                with contextlib.suppress(OSError):
                    if os.path.samestat(os.lstat(file.real), os.lstat(name)):
                        by_name.setdefault(name, file._replace(real=name))
    return list(by_name.values())
