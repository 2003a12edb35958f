"""Gives up on an editor that has stopped answering."""

import asyncio
import time
from collections.abc import Callable

_TIMEOUTS_UNTIL_GIVING_UP = 3


class Silence:
    """Counts the time from a request that an editor leaves unanswered until the editor is next heard from.

    A connection can outlive its person: code-server keeps an extension running for hours after its browser window has
    closed, and a Neovim may be suspended. Once editd has given up, clients work on the disk as if the editor were
    closed. Its buffers are still followed, so what they missed is merged into them if it comes back.
    """

    def __init__(self, timeout_s: float, on_change: Callable[[], None]) -> None:
        """`on_change` is called whenever `is_given_up` has changed."""
        self.is_given_up = False
        self._limit_s, self._on_change = timeout_s * _TIMEOUTS_UNTIL_GIVING_UP, on_change
        self._timer: asyncio.TimerHandle | None = None
        self._began = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began if self._timer else 0.0

    @property
    def seconds_left(self) -> float:
        return max(self._limit_s - self.seconds, 0.0)

    def expect_answer(self) -> None:
        if self._timer is None:
            self._began = time.monotonic()
            self._timer = asyncio.get_running_loop().call_later(self._limit_s, self._set_given_up, True)

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self.is_given_up:
            self._set_given_up(False)

    def _set_given_up(self, is_given_up: bool) -> None:
        self.is_given_up = is_given_up
        self._on_change()
