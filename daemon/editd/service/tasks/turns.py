"""Locks by key, granted in order of arrival. docs/internals/architecture.md says who takes which."""

import asyncio
from collections.abc import Hashable, Iterable


class Turns:
    """A lock for each key, granted in order of arrival.

    `async with turns.take(keys)` joins the queues of all those keys in one step, so two turns cannot deadlock. Only
    the last turn of each queue is stored: a newcomer waits for that one, which has waited for the one before it.
    """

    def __init__(self) -> None:
        self._last: dict[Hashable, asyncio.Future[None]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._last

    async def all_taken(self) -> None:
        """Returns once nobody has or awaits a turn."""
        await asyncio.sleep(0)  # A request that has just been started queues first.
        while self._last:
            await asyncio.wait(set(self._last.values()))

    def take(self, keys: Iterable[Hashable]) -> "Turn":
        return Turn(self._last, set(keys))


class Turn:
    """One place in the queues of some keys, taken on entering it."""

    def __init__(self, last: dict[Hashable, asyncio.Future[None]], keys: set[Hashable]) -> None:
        self._last, self._keys = last, keys

    @property
    def is_last(self) -> bool:
        """For a turn that has queued: whether no other has queued behind it."""
        return all(self._last.get(key) is self._over for key in self._keys)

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
