"""Paths that one client keeps others from changing."""

import asyncio
import os
from collections.abc import Callable
from typing import NamedTuple

from editd.core.find.globs import Glob, escape, is_glob, split_glob
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client

MAX_PER_CLIENT = 5000


class Reservation(NamedTuple):
    holder: Client
    glob: Glob  # Of real paths.
    name: str  # As the holder gave it.
    reason: str | None
    expiry: asyncio.TimerHandle

    @property
    def seconds_left(self) -> float:
        return self.expiry.when() - asyncio.get_running_loop().time()

    def refusal(self, name: str) -> Refusal:
        reason = f" ({self.reason})" if self.reason else ""
        return Refusal(
            "reserved",
            f"{name} is reserved by {self.holder.name}{reason} for up to {self.seconds_left:.0f} s more. "
            "Work on something else, and try again later.",
            path=name,
            holder=self.holder.name,
            **({"reason": self.reason} if self.reason else {}),
        )


def real_glob(client: Client, pattern: str, *, any_depth: bool = False) -> Glob:
    """A client's path or glob, as a glob of real paths."""
    if any_depth and "/" not in pattern.rstrip("/") and pattern not in (".", ".."):
        pattern = "**/" + pattern
    if is_glob(pattern) and not os.path.lexists(os.path.join(client.root, pattern)):
        folder, rest = split_glob(pattern)
        return Glob(f"{escape(client.resolve(folder))}/{rest}")
    real = client.resolve(pattern)
    return Glob(escape(real) + ("/" if os.path.isdir(real) or pattern.endswith("/") else ""))


class Reservations:
    def __init__(self) -> None:
        self._held: dict[Client, dict[str, Reservation]] = {}
        self.listeners: list[Callable[[], None]] = []  # Told whenever a reservation begins or ends.

    def covering(self, real: str, besides: Client | None = None) -> Reservation | None:
        if not self._held:
            return None
        others = self.of_others(besides)
        return next((held for held in others if held.glob.matches(real) or held.glob.pattern == real + "/"), None)

    def of_others(self, client: Client | None) -> list[Reservation]:
        others = (some.values() for holder, some in self._held.items() if holder is not client)
        return [held for some in others for held in some if held.seconds_left > 0]

    def take(self, client: Client, wanted: dict[str, Glob], reason: str | None, seconds: float) -> None:
        """Whether others' reservations are in the way has been checked."""
        mine = self._held.setdefault(client, {})
        if len(mine.keys() | {glob.pattern for glob in wanted.values()}) > MAX_PER_CLIENT:
            raise Refusal("too_large", f"A client can hold {MAX_PER_CLIENT} reservations. Use globs, or release some.")
        for name, glob in wanted.items():
            if renewed := mine.get(glob.pattern):
                renewed.expiry.cancel()
            expiry = asyncio.get_running_loop().call_later(seconds, self._end, client, [glob.pattern])
            mine[glob.pattern] = Reservation(client, glob, name, reason and reason[:500], expiry)
        self._changed()

    def release(self, client: Client, globs: list[Glob] | None = None) -> list[str]:
        """Ends the reservations that `globs` name or cover, or all. It returns their names."""
        mine = self._held.get(client, {})
        if globs is None:
            return self._end(client, list(mine))
        named = {glob.pattern for glob in globs}
        wide = [glob for glob in globs if glob.pattern not in mine or is_glob(glob.pattern) or glob.pattern[-1] == "/"]
        return self._end(client, [held for held in mine if held in named or any(glob.matches(held) for glob in wide)])

    def _end(self, client: Client, patterns: list[str]) -> list[str]:
        mine = self._held.get(client, {})
        ended = [mine.pop(pattern) for pattern in patterns]
        for held in ended:
            held.expiry.cancel()
        if not mine:
            self._held.pop(client, None)
        if ended:
            self._changed()
        return [held.name for held in ended]

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()
