"""Whose turn it is."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_OPTIMISTIC_TRIES = 2


class Turns:
    """First come, first served, by key. A turn queues for all of its keys in one step, so turns cannot deadlock."""

    def __init__(self) -> None:
        self._last: dict[Hashable, asyncio.Future[None]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._last

    async def all_taken(self) -> None:
        """Returns once nobody has or awaits a turn."""
        await asyncio.sleep(0)  # A request that has just been started queues first.
        while self._last:
            await asyncio.wait(set(self._last.values()))

    def take(self, keys: Iterable[Hashable]) -> "_Turn":
        return _Turn(self._last, set(keys))


class _Turn:
    def __init__(self, last: dict[Hashable, asyncio.Future[None]], keys: set[Hashable]) -> None:
        self._last, self._keys = last, keys

    async def __aenter__(self) -> None:
        self._over: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._earlier = {self._last[key] for key in self._keys if key in self._last}
        self._last.update(dict.fromkeys(self._keys, self._over))
        if self._earlier:
            try:
                await asyncio.wait(self._earlier)
            except BaseException:
                self._leave()
                raise

    async def __aexit__(self, *exception: object) -> None:
        self._leave()

    def _leave(self, _: object = None) -> None:
        # A turn that was cancelled while it waited still stands between those before it and those after.
        for earlier in self._earlier:
            if not earlier.done():
                return earlier.add_done_callback(self._leave)
        for key in self._keys:
            if self._last[key] is self._over:
                del self._last[key]
        return self._over.set_result(None)


class Locks:
    """Changes take turns by file. Readers of many files take no lock, and run again if they may have seen half."""

    def __init__(self) -> None:
        self.changes = Turns()
        self._gate = Turns()
        self._admitted: set[asyncio.Future[None]] = set()
        self._switching: set[asyncio.Future[None]] = set()
        self._switches = 0

    @contextlib.asynccontextmanager
    async def several_files(self) -> AsyncIterator[None]:
        """Surrounds a change to several files, from before it takes its turn."""
        async with self._gate.take([None]):
            pass
        with _among(self._admitted):
            yield

    @contextlib.contextmanager
    def switching(self) -> Iterator[None]:
        """Surrounds the time in which some of those files are new and some are old."""
        self._switches += 1
        with _among(self._switching):
            yield

    async def consistently(self, job: Callable[[], Awaitable[T]]) -> T:
        """The result of a run of `job` that overlapped no change to several files."""
        for _ in range(_OPTIMISTIC_TRIES):
            if self._switching:
                await asyncio.wait(self._switching)
            if not self._switching:
                before = self._switches
                result = await job()
                if before == self._switches:
                    return result
        async with self._gate.take([None]):
            if self._admitted:
                await asyncio.wait(self._admitted)
            return await job()


@contextlib.contextmanager
def _among(group: set[asyncio.Future[None]]) -> Iterator[None]:
    group.add(mine := asyncio.get_running_loop().create_future())
    try:
        yield
    finally:
        group.discard(mine)
        mine.set_result(None)
