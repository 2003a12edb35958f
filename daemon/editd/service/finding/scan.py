"""Runs a job on many files, each as `read` would give it, in threads and in steps."""

import asyncio
import contextlib
import os
import stat
import time
from bisect import bisect_left
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Generic, TypeAlias, TypeVar

from editd.core.find import grep
from editd.core.text.version import Version
from editd.protocol import params, replies
from editd.protocol.errors import Refusal
from editd.service.files.cache import CachedFile
from editd.service.finding.selection import Selection, select
from editd.service.finding.sieve import Sieve
from editd.service.tasks.threads import SMALL, in_scan_thread
from editd.service.view.snapshots import Snapshot
from editd.system import disk, paths
from editd.system.disk import Loaded

T = TypeVar("T")

Batch: TypeAlias = list[tuple[str, Version]]  # Real paths of regular files, with their versions.
_Fresh: TypeAlias = tuple[str, CachedFile | None, Loaded]  # What was read, and what the cache held before.

_FILES_A_STEP, _SIEVED_A_STEP = 512, 4096
# A scan can stop only between batches, so they grow only while the job is quick. Large ones pass the GIL less often.
_FIRST_BATCH_BYTES, _MAX_BATCH_BYTES = 32 << 10, 2 << 20
_QUICK_S = 0.05
_ADOPTED_AT_ONCE = 16
_TOO_MANY_TO_CACHE = 20_000  # With more files, memory is better spent on their signatures.


def body_of(real: str, version: Version) -> bytes | None:
    """The text that finding looks through, or None for a binary file."""
    return grep.searchable(version, partial(disk.configured_charset, real))


def is_undecoded(real: str, version: Version) -> bool:
    """Whether the file seems to hold text that `body_of` does not give, or not all of it."""
    return grep.is_undecoded(version, partial(disk.configured_charset, real))


def each(job: Callable[[str, Version], T | None]) -> Callable[[Batch], Iterable[T]]:
    """A job for batches, from one for a single file. A result of None is dropped."""
    return lambda batch: (result for real, version in batch if (result := job(real, version)) is not None)


def _is_among(real: str, sorted_reals: list[str]) -> bool:
    at = bisect_left(sorted_reals, real)
    return sorted_reals[at : at + 1] == [real]


class Scan(Generic[T]):
    """`job` runs in a thread, on one batch of files at a time.

    `is_enough` says that the caller will stop at these results of one step, so that the step's other files are spared.
    With a `sieve`, the job does not get the files that it rules out.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        selection: Selection,
        job: Callable[[Batch], Iterable[T]],
        is_enough: Callable[[list[T]], bool] = lambda results: False,
        sieve: Sieve | None = None,
    ) -> None:
        self._snapshot, self._client = snapshot, snapshot.client
        self._files, self._limits = snapshot.view.files, snapshot.view.files.limits
        self._batch_bytes = _FIRST_BATCH_BYTES
        self._selection = selection
        self._job = job
        self._is_enough = is_enough
        self._sieve = sieve
        self._unsaved: dict[str, Version] = {}
        self._is_over = False
        # Files that the job does not get: text past the size limit, and those that could not be opened.
        self.too_large: list[str] = []
        self.unreadable: list[str] = []

    async def steps(self, stage: str, threads: int = 1) -> AsyncGenerator[list[T], None]:
        """The results in order, a few files' at a time. Close it to stop early."""
        await self._find_unsaved()
        reals = await self._candidates()
        # The first step is small, since it is often enough for a common pattern.
        size = _SIEVED_A_STEP if self._sieve else _FILES_A_STEP
        starts = [0, *range(_FILES_A_STEP, len(reals), size)] if reals else []
        spans = pairwise([*starts, len(reals)])
        started = (asyncio.ensure_future(self._step(reals[at:end], is_first=not at)) for at, end in spans)
        running = deque(step for _, step in zip(range(threads), started, strict=False))
        try:
            for at in starts:
                results = await running.popleft()
                running.extend(filter(None, [next(started, None)]))
                if at:
                    self._client.progress(stage, at, len(reals))
                yield results
        finally:
            self._is_over = True
            for step in running:
                step.cancel()

    async def all(self, stage: str) -> list[T]:
        async with contextlib.aclosing(self.steps(stage)) as steps:
            return [result async for results in steps for result in results]

    async def _find_unsaved(self) -> None:
        for real in self._snapshot.view.buffers.modified_under(self._selection.top):
            with contextlib.suppress(Refusal):
                found = await self._snapshot.current(real)
                if found.is_buffer and found.state:
                    self._unsaved[real] = found.state.version

    async def _candidates(self) -> list[str]:
        reals = self._selection.reals
        if not self._sieve:
            return reals
        kept = await self._sieve.narrow(self._selection)
        not_on_disk = [real for real in (*self._unsaved, *self._snapshot.earlier) if _is_among(real, reals)]
        return await in_scan_thread(lambda: sorted({*kept, *not_on_disk})) if not_on_disk else kept

    async def _step(self, reals: list[str], *, is_first: bool) -> list[T]:
        async with self._client.scan_slots:
            if self._sieve:
                cleared = await self._sieve.cleared(reals, is_first=is_first)
                cleared.difference_update(self._unsaved, self._snapshot.earlier)
                reals = [real for real in reals if real not in cleared]
            results, fresh = await in_scan_thread(self._work, reals, self._room())
        for count, (real, entry, loaded) in enumerate(fresh, 1):
            if entry or self._room() > loaded.stamp.size:
                self._files.adopt(real, entry, loaded)
            if count % _ADOPTED_AT_ONCE == 0:
                await asyncio.sleep(0)
        return results

    def _room(self) -> int:
        """A scan only fills spare room in the cache: it must not push out versions that clients hold claims to."""
        quarters = 1 if self._sieve and len(self._selection.reals) > _TOO_MANY_TO_CACHE else 3
        return self._limits.cache_bytes * quarters // 4 - self._files.cache.bytes

    def _work(self, reals: list[str], room: int) -> tuple[list[T], list[_Fresh]]:
        results: list[T] = []
        fresh: list[_Fresh] = []
        for batch in self._batches(reals, fresh, room):
            started = time.thread_time()
            results += self._job(batch)
            is_quick = time.thread_time() - started < _QUICK_S
            self._batch_bytes = min(4 * self._batch_bytes, _MAX_BATCH_BYTES) if is_quick else _FIRST_BATCH_BYTES
            if self._is_over or self._is_enough(results):
                break
        return results, fresh

    def _batches(self, reals: list[str], fresh: list[_Fresh], room: int) -> Iterator[Batch]:
        """Adds what the cache should take to `fresh`, up to `room` bytes in all."""
        unchanged = self._sieve.unchanged(reals) if self._sieve else {}
        batch, size = [], 0
        for real in reals:
            if (version := unchanged.get(real)) is None:  # A warm search finds nearly all of its files there.
                if self._is_over:
                    continue
                entry = self._files.cache.entry(real)
                loaded = (entry and self._files.peek(real)) or self._load(real)
                if loaded and (loaded is not entry.loaded if entry else room > loaded.stamp.size):
                    fresh.append((real, entry, loaded))
                    room -= loaded.stamp.size
                version = loaded and loaded.state.version
            if self._snapshot.earlier or self._unsaved:
                version = self._version_of(real, version)
            if version:
                batch.append((real, version))
                if (size := size + version.size) > self._batch_bytes:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

    def _version_of(self, real: str, on_disk: Version | None) -> Version | None:
        if was := self._snapshot.earlier.get(real):
            return was.state.version if was.state and stat.S_ISREG(was.state.mode) else None
        return self._unsaved.get(real) or on_disk

    def _load(self, real: str) -> Loaded | None:
        try:
            stamp = disk.look(real)
            if stamp is None or not stat.S_ISREG(stamp.mode) or (stamp.size > SMALL and disk.is_binary(real)):
                return None
            if stamp.size > self._limits.file_bytes:
                self.too_large.append(real)
                return None
        except OSError as error:
            if paths.is_transient(error):
                raise
        loaded = self._files.peek(real)
        if not loaded and os.path.isfile(real) and not os.path.islink(real):
            self.unreadable.append(real)
        return loaded


async def warm(snapshot: Snapshot, asked: params.Warm) -> replies.FileCount:
    """A scan with no job but to fill the cache."""
    selections = [await select(snapshot, path) for path in dict.fromkeys(asked.paths)]
    waiting = list(dict.fromkeys(real for chosen in selections for real in chosen.reals))
    most = asked.max_files or len(waiting)
    loaded: list[str] = []
    while waiting and (room := most - len(loaded)):  # A binary file does not count.
        loaded += await Scan(snapshot, Selection("/", waiting[:room]), each(_if_text)).all("warm")
        del waiting[:room]
    reply: replies.FileCount = {"files": sum(real in snapshot.view.files.cache for real in loaded)}
    if waiting:
        reply["complete"] = False
    return reply


def _if_text(real: str, version: Version) -> str | None:
    return None if body_of(real, version) is None else real
