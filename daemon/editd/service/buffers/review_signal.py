"""Tells a plugin that the review which it shows may be out of date."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

_AFTER_CLIENT_S = 0.3
# A review ends the burst of outside changes that is under way, so it is asked for only once the burst is over.
_AFTER_QUIET_S = 1.0
_RESTS_FOR_A_REVIEW = 3  # Times its length, so that busy agents and an open review do not fill a core.
_MAX_REST_S = 10.0


class ReviewSignal:
    """Signals once for each review that was asked for, so a plugin that shows none is never disturbed."""

    def __init__(self, send: Callable[[], None]) -> None:
        self._send = send
        self._rest_s = 0.0
        self._is_wanted = self._is_for_client = False
        self._timer: asyncio.TimerHandle | None = None

    @contextlib.contextmanager
    def reviewing(self) -> Iterator[None]:
        """A change that comes during the review counts, since the review may have missed it."""
        self._is_wanted, began = True, time.monotonic()
        yield
        self._rest_s = (time.monotonic() - began) * _RESTS_FOR_A_REVIEW

    def note_change(self, *, by_client: bool) -> None:
        if self._is_wanted and not self._is_for_client:
            if self._timer:
                self._timer.cancel()
            self._is_for_client = by_client
            delay = max(_AFTER_CLIENT_S if by_client else _AFTER_QUIET_S, min(self._rest_s, _MAX_REST_S))
            self._timer = asyncio.get_running_loop().call_later(delay, self._signal)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._is_wanted, self._is_for_client = None, False, False

    def _signal(self) -> None:
        self.stop()
        self._send()
