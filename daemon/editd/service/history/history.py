"""What is recorded, and when."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from editd.core.find.globs import Glob
from editd.core.text.version import State, Version, hash_in, size_of
from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.service.files.events import DISK, ChangeEvent, Source
from editd.service.tasks.threads import in_thread
from editd.system.history import Change, FileChange, Query, Recorded, Store, Unavailable

T = TypeVar("T")

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_SETTLING_S = 0.25
_MAX_QUEUED_BYTES = 256 << 20


class _Unsettled(NamedTuple):
    before: State | None
    after: State | None
    by: str
    timer: asyncio.TimerHandle


def change_id(number: int) -> str:
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _DIGITS[digit] + digits
    return digits


def number_of(change_id: str) -> int:
    """0, which no change has, if it is malformed."""
    return int(change_id, 36) if 0 < len(change_id) <= 12 and set(change_id) <= set(_DIGITS) else 0


class History:
    """Numbers changes, records those of other programs, and answers questions without holding up the event loop."""

    def __init__(self, chosen: settings.History, state_folder: str) -> None:
        self._is_enabled = chosen.enabled
        self._secrets = [Glob(pattern, any_depth=True) for pattern in chosen.secrets]
        self.store = Store(state_folder, chosen)
        self.authors, self._last_id = self.store.open() if self._is_enabled else (set[str](), 0)
        self.unrecorded: dict[str, int] = {}  # Each author's latest change that the store failed to take.
        # One thread takes outside changes and queries in order, so that a query sees all that came before it.
        self._queue = ThreadPoolExecutor(1, "history")
        self._queued_bytes = 0
        self._unsettled: dict[str, _Unsettled] = {}

    def is_secret(self, real: str) -> bool:
        return any(secret.lists(real) for secret in self._secrets)

    def new_id(self, by: str) -> int:
        self.authors.add(by)
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        return self._last_id

    def record(self, change: Change) -> None:
        """Safe in any thread."""
        if self._is_enabled:
            try:
                self.store.record(change)
            except Unavailable:
                self.unrecorded[change.by] = change.id

    def settle(self, real: str) -> None:
        """Records the file's outside change now, because a client has seen its result."""
        if unsettled := self._unsettled.pop(real, None):
            before, after, by, timer = unsettled
            timer.cancel()
            if hash_in(before) != hash_in(after) and self._queued_bytes < _MAX_QUEUED_BYTES:
                method = "disk" if by == DISK else "save"
                self._enqueue(Change(self.new_id(by), by, method, [FileChange(real, before, after)]))

    def attribute(self, real: str, hash: str, by: str) -> None:
        """An outside change that led to `hash` has turned out to be an editor's save."""
        unsettled = self._unsettled.get(real)
        if unsettled and hash_in(unsettled.after) == hash:
            self._unsettled[real] = unsettled._replace(by=by)
        elif self._is_enabled:
            self.authors.add(by)
            self._queue.submit(self.store.attribute, real, hash, DISK, by)

    def poll(self) -> None:
        if self._is_enabled and self.store.is_due():
            self._queue.submit(self.store.expire)

    async def find(self, query: Query) -> list[Recorded]:
        return await self._ask(self.store.find, query)

    async def authors_within(self, folders: list[str]) -> list[str]:
        return await self._ask(self.store.authors, folders)

    async def forget(self, real: str) -> int:
        return await self._ask(self.store.forget, real)

    async def version(self, real: str, hash: str) -> Version | None:
        if self._is_enabled and not self.is_secret(real):
            with contextlib.suppress(Unavailable):
                return await in_thread(self.store.version, real, hash)
        return None

    def close(self) -> None:
        self._settle_all()
        self._queue.shutdown()
        self.store.close()

    async def _ask(self, question: Callable[[Any], T], argument: object) -> T:
        if not self._is_enabled:
            raise Refusal("not_found", "No history is kept. Set history.enabled in config.toml, and run editd stop.")
        self._settle_all()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._queue, question, argument)
        except Unavailable as error:
            raise Refusal("io", str(error)) from None

    def _settle_all(self) -> None:
        for real in list(self._unsettled):
            self.settle(real)

    def _enqueue(self, change: Change) -> None:
        size = size_of(change.files[0].before, change.files[0].after)
        self._queued_bytes += size

        def done(_: object) -> None:
            self._queued_bytes -= size

        asyncio.get_running_loop().run_in_executor(self._queue, self.record, change).add_done_callback(done)

    def on_change(self, event: ChangeEvent) -> None:
        """Programs remove or empty a file, then fill it. Such steps in quick succession are one change."""
        if not (event.source is Source.OUTSIDE and self._is_enabled) or self.is_secret(event.real):
            return
        earlier = self._unsettled.get(event.real)
        if earlier and _is_step(earlier.after, event.after):
            self._unsettled[event.real] = earlier._replace(after=event.after, by=event.by)
            return
        self.settle(event.real)
        if event.before is not None:
            timer = asyncio.get_running_loop().call_later(_SETTLING_S, self.settle, event.real)
            self._unsettled[event.real] = _Unsettled(event.before, event.after, event.by, timer)


def _is_step(between: State | None, after: State | None) -> bool:
    return after is not None and (between is None or after.version.data.startswith(between.version.data))
