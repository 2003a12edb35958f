"""Lets a request tell its connection's queue that later requests need no longer wait for it."""

from collections.abc import Callable
from contextvars import ContextVar

on_unblock: ContextVar[Callable[[], None]] = ContextVar("on_unblock", default=lambda: None)


def stop_blocking() -> None:
    """Call it when all that is left is to wait for another program, and to reply."""
    on_unblock.get()()
