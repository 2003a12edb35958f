"""The clock of the log, and the one place where it is compared with the time of day.

A change's id is its time, in microseconds since 1970. Ids must only grow, and an age such as `10m` must be a real ten
minutes. So this clock follows the time of day forwards, but not backwards: when that is set back, it runs on, and is
from then on ahead by its `lead`. Times that a person gives or sees, and the times of files, are times of day.
"""

import time

from editd.system.history.records import ID_STEP
from editd.system.linux import birth

_RUSH_US = 10**6  # Many ids in a row can get this far ahead of the clock.


class Clock:
    """Ids are handed out on the event loop. The rest is safe in any thread."""

    def __init__(self) -> None:
        self._booted_at = 0  # By this clock.
        self._last_id = 0

    def resume(self, last_id: int, saved: str | None) -> str:
        """Goes on from an earlier daemon, given what this returned then."""
        boot, _, booted_at = (saved or "").partition(" ")
        self._last_id = last_id
        self._booted_at = max(last_id - birth.since_boot(), int(booted_at) if boot and boot == birth.boot_id() else 0)
        self.now()
        return f"{birth.boot_id()} {self._booted_at}"

    def now(self) -> int:
        of_day, uptime = time.time_ns() // 1000, birth.since_boot()
        self._booted_at = max(self._booted_at, max(of_day, self._last_id - _RUSH_US) - uptime)
        return self._booted_at + uptime

    def new_id(self) -> int:
        self._last_id = (max(self._last_id, self.now()) // ID_STEP + 1) * ID_STEP
        return self._last_id

    @property
    def lead(self) -> int:
        return max(self.now() - time.time_ns() // 1000, 0)

    def time_of_day(self, id: int) -> int:
        return id - self.lead

    def id_at(self, time_of_day: int) -> int:
        return time_of_day + self.lead
