"""Numbers changes, records them, and answers questions about them without holding up the event loop."""

import asyncio
import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar

from editd.core.text.version import Version, size_of
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.service.history.secrets import Secrets
from editd.service.tasks.threads import in_thread
from editd.system import paths
from editd.system.history import (
    DISK,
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
from editd.system.history.records import ID_STEP, Overtaken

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


class Coverage(NamedTuple):
    """How the backups stand with some files that are about to change. See `Change` for the first two fields."""

    backups: Mapping[str, int]
    overtaken: Mapping[str, Overtaken]
    links: Mapping[str, Sequence[str]]  # The other names of a file with hard links, which the first two cover too.


class OutsideChanges(Protocol):
    """The changes by other programs that have been noticed, and are still to be recorded."""

    def overtake(self, reals: Collection[str]) -> Coverage: ...

    def attribute(self, real: str, hash: str, by: str) -> None: ...


@dataclass
class Ticket:
    """A change's place in the log, from before its files are written until it is recorded."""

    id: int
    root: str
    reals: Collection[str]
    coverage: Coverage
    earlier: set[threading.Event]  # Queued records of these files, which must be written first.
    over: threading.Event | None = None  # Only a queued record has one. Saves of one file take turns anyway.


@dataclass
class _Queue:
    """One thread writes, in order, all that no client is waiting for."""

    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "history"))
    bytes: int = 0
    last: asyncio.Future[None] | None = None


class History:
    """The log of changes. To record one: `begin` on the loop, `record` in any thread, and `end` on the loop."""

    def __init__(self, chosen: settings.History, state_folder: str) -> None:
        self.is_enabled = chosen.enabled
        self.store = Store(state_folder, chosen)
        self.outside: OutsideChanges | None = None
        self.authors: set[str] = set()
        self.backed_up: set[str] = set()  # The roots that have had a backup.
        self.unrecorded: dict[tuple[str, str], int] = {}  # By root and author: the latest change that is not stored.
        self._state_folder = paths.real(state_folder)
        self._last_id = 0
        self._tickets: dict[str, Ticket] = {}  # By file: the latest change of it that is not yet recorded.
        self._queue = _Queue()
        self.secrets = Secrets(chosen.secrets, self._open() if chosen.enabled else {}, self._save_mark)

    def is_own(self, real: str) -> bool:
        """Whether the file is in editd's state folder. Recording the store's changes would never end."""
        return paths.is_within(real, self._state_folder)

    def is_private(self, real: str) -> bool:
        return self.is_own(real) or real in self.secrets

    @property
    def is_recording(self) -> bool:
        """Whether a change that is made now can be expected to be recorded, and so to be undoable."""
        return self.is_enabled and not self.store.is_failing

    def is_being_recorded(self, real: str) -> bool:
        """Safe in any thread."""
        return real in self._tickets

    def is_being_saved(self, real: str) -> bool:
        return real in self._tickets and self._tickets[real].over is None

    def new_id(self) -> int:
        self._last_id = (max(self._last_id, time.time_ns() // 1000) // ID_STEP + 1) * ID_STEP
        return self._last_id

    def begin(self, root: str, reals: Collection[str], id: int | None = None) -> Ticket:
        """A change is numbered after every outside change to its files, unless it is given the `id` of a burst."""
        coverage = self.outside.overtake(reals) if self.outside and id is None else Coverage({}, {}, {})
        if coverage.links:
            reals = {*reals, *chain.from_iterable(coverage.links.values())}
        earlier = {ticket.over for real in reals if (ticket := self._tickets.get(real)) and ticket.over}
        ticket = Ticket(id or self.new_id(), root, reals, coverage, earlier)
        self._tickets.update(dict.fromkeys(reals, ticket))
        return ticket

    def record(self, ticket: Ticket, author: Author, files: Sequence[FileChange], undoes: Undoes | None = None) -> None:
        """It leaves secrets out, and never raises: the change has been made."""
        self.authors.add(author.name)
        if not self.is_enabled:
            return
        for earlier in ticket.earlier:
            earlier.wait()
        backups, overtaken, links = ticket.coverage
        files = _with_links(files, links) if links else files
        kept = self._without_secrets(files)
        partial_in = ticket.root if len(kept) < len(files) else None
        change = Change(ticket.id, author, kept, undoes, partial_in, backups, overtaken)
        try:
            self.store.record(change, may_be_on_record=ticket.over is not None and author != DISK)
        except Unavailable:
            self.note_unrecorded(ticket.root, author.name, ticket.id)

    def end(self, ticket: Ticket) -> None:
        for real in ticket.reals:
            if self._tickets.get(real) is ticket:
                del self._tickets[real]

    def record_later(self, root: str, author: Author, files: Sequence[FileChange], id: int | None = None) -> None:
        """Records a change that another program has made."""
        ticket = self.begin(root, [file.real for file in files], id)
        over = ticket.over = threading.Event()
        size = sum(size_of(file.before, file.after) for file in files)

        def write() -> None:
            try:
                self.record(ticket, author, files)
            finally:
                over.set()

        def finish(_: object) -> None:
            self._queue.bytes -= size
            self.end(ticket)

        self._queue.bytes += size
        if self._queue.bytes > _MAX_QUEUED_BYTES:
            self.note_unrecorded(root, author.name, ticket.id)
            self._enqueue(over.set).add_done_callback(finish)
        else:
            self._enqueue(write).add_done_callback(finish)

    def note_unrecorded(self, root: str, by: str, id: int) -> None:
        self.unrecorded[root, by] = id
        if len(self.unrecorded) > _MAX_UNRECORDED:
            self.unrecorded.pop(next(iter(self.unrecorded)), None)

    def attribute(self, real: str, hash: str, by: str) -> None:
        """An outside change that led to `hash` has turned out to be an editor's save."""
        self.authors.add(by)
        if self.outside:
            self.outside.attribute(real, hash, by)

    def write_later(
        self, job: Callable[Concatenate[sqlite3.Connection, P], object], *arguments: P.args, **named: P.kwargs
    ) -> None:
        """Queries that are made after this call see its result. A failure shows only in `status`."""
        self._enqueue(partial(self.store.write, job, *arguments, **named))

    def poll(self) -> None:
        if self.is_enabled and self.store.is_due():
            self._queue.thread.submit(self.store.expire)

    async def run(self, job: Callable[[], T]) -> T:
        """Runs a job on the store in a thread, after all that is queued. It refuses if the store cannot be used."""
        self.require_enabled()
        if (last := self._queue.last) and not last.done():
            await asyncio.wait([last])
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
                self.store.expire()
                self.authors.update(self.store.read(queries.authors))
                self.backed_up.update(self.store.read(manifest.roots))
                self._last_id = self.store.read(queries.last_id)
                return self.store.read(marks.load, marks.SECRET_PATH) | self.store.read(marks.load, marks.SECRET_INODE)
        return {}

    def _without_secrets(self, files: Sequence[FileChange]) -> list[FileChange]:
        """A secret stays one under its new name."""
        for file in files:
            if file.moved_from and file.moved_from in self.secrets:
                self.secrets.add(file.real)
        kept = [file for file in files if not self.is_private(file.real)]
        for file in files if len(kept) < len(files) else ():
            if file.after is None:
                self.secrets.discard(file.real)
        return kept

    def _save_mark(self, key: str, value: str | None) -> None:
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
