"""Tells a plugin that the review which it shows may be out of date."""

import asyncio
from collections.abc import Callable

_AFTER_CLIENT_S = 0.3
# A review ends the burst of outside changes that is under way, so it is asked for only once the burst is over.
_AFTER_QUIET_S = 1.0


class ReviewSignal:
    """Signals once for each review that was asked for, so a plugin that shows none is never disturbed."""

    def __init__(self, send: Callable[[], None]) -> None:
        self._send = send
        self._is_wanted = self._is_for_client = False
        self._timer: asyncio.TimerHandle | None = None

    def arm(self) -> None:
        self._is_wanted = True

    def note_change(self, *, by_client: bool) -> None:
        if self._is_wanted and not self._is_for_client:
            if self._timer:
                self._timer.cancel()
            self._is_for_client = by_client
            delay = _AFTER_CLIENT_S if by_client else _AFTER_QUIET_S
            self._timer = asyncio.get_running_loop().call_later(delay, self._signal)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._is_wanted, self._is_for_client = None, False, False

    def _signal(self) -> None:
        self.stop()
        self._send()
