"""What a running request tells its connection: that it can no longer be cancelled, or need no longer be waited for."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

on_unblock: ContextVar[Callable[[], None]] = ContextVar("on_unblock", default=lambda: None)
_protected: WeakSet[asyncio.Task[Any]] = WeakSet()


def protect_from_cancel(task: asyncio.Task[Any] | None = None) -> None:
    """Lets a request, by default the current one, run to its end. A change calls it once it has its turn."""
    if task := task or asyncio.current_task():
        _protected.add(task)


def cancel_unless_protected(task: asyncio.Task[Any]) -> None:
    if task not in _protected:
        task.cancel()


def stop_blocking() -> None:
    """Lets later requests start. Call it when all that is left is to wait for another program, and to reply."""
    on_unblock.get()()
