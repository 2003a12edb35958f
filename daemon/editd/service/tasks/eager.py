"""Starts a coroutine at once, and makes a task of it only if it has to wait. Python 3.12 has this built in."""

import asyncio
from collections.abc import Coroutine, Generator
from typing import Any

from editd.service.tasks.threads import spawn

_HANDED_ON = object()


def start_eagerly(work: Coroutine[Any, Any, None]) -> asyncio.Task[None] | None:
    """Returns None if `work` has finished. Until it first waits, `work` must not use `asyncio.timeout`."""
    try:
        awaited = work.send(None)
    except StopIteration:
        return None
    return spawn(_Started(work, awaited))


class _Started(Coroutine[Any, Any, None]):
    """A coroutine that has already run to its first wait. The task's first step is told what it waits for."""

    def __init__(self, work: Coroutine[Any, Any, None], awaited: object) -> None:
        self._work, self._awaited = work, awaited

    def send(self, value: Any) -> Any:
        awaited, self._awaited = self._awaited, _HANDED_ON
        return self._work.send(value) if awaited is _HANDED_ON else awaited

    def throw(self, *error: Any) -> Any:
        self._awaited = _HANDED_ON
        return self._work.throw(*error)

    def close(self) -> None:
        self._work.close()

    def __await__(self) -> Generator[Any, None, None]:
        raise TypeError("Await its task instead.")
