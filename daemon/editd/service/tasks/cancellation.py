"""Marks the point in a request after which a client can no longer cancel it."""

import asyncio
from typing import Any
from weakref import WeakSet

_protected: WeakSet[asyncio.Task[Any]] = WeakSet()


def protect_from_cancel(task: asyncio.Task[Any] | None = None) -> None:
    """Lets a request, by default the current one, run to its end. A change calls it once it has its turn."""
    if task := task or asyncio.current_task():
        _protected.add(task)


def cancel_unless_protected(task: asyncio.Task[Any]) -> None:
    if task not in _protected:
        task.cancel()
