"""Paths that one client keeps others from changing."""

import asyncio
import os
from collections.abc import Callable
from typing import NamedTuple

from editd.core.find.globs import Glob, escape, is_glob, split_glob
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.system import paths

MAX_PER_CLIENT = 5000


class Scope(NamedTuple):
    """A glob of real paths, all of which lie at or beneath `top`."""

    top: str
    glob: Glob

    def overlaps(self, other: "Scope") -> bool:
        is_near = paths.is_within(self.top, other.top) or paths.is_within(other.top, self.top)
        return is_near and self.glob.overlaps(other.glob)

    def covers(self, real: str) -> bool:
        return self.glob.matches(real) or self.glob.pattern == real + "/"


class Reservation(NamedTuple):
    """One client's hold on one path or glob, until `expiry` fires."""

    holder: Client
    scope: Scope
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


def scope_of(client: Client, pattern: str, *, any_depth: bool = False) -> Scope:
    """A client's path or glob, as a glob of real paths."""
    if any_depth and "/" not in pattern.rstrip("/") and pattern not in (".", ".."):
        pattern = "**/" + pattern
    if is_glob(pattern) and not os.path.lexists(os.path.join(client.root, pattern)):
        folder, rest = split_glob(pattern)
        top = client.resolve(folder)
        return Scope(top, Glob(f"{escape(top)}/{rest}"))
    real = client.resolve(pattern)
    return Scope(real, Glob(escape(real) + ("/" if os.path.isdir(real) or pattern.endswith("/") else "")))


class Reservations:
    """Every client's reservations. They are also listed by their top folder, so that a change looks only at those
    that lie above its own file.
    """

    def __init__(self) -> None:
        self._held: dict[Client, dict[str, Reservation]] = {}  # By glob pattern.
        self._by_top: dict[str, set[Reservation]] = {}
        self.listeners: list[Callable[[], None]] = []  # Told whenever a reservation begins or ends.

    def covering(self, real: str, besides: Client | None = None) -> Reservation | None:
        top, own = real, besides and besides.name
        while self._by_top:
            for held in self._by_top.get(top, ()):
                if held.holder.name != own and held.scope.covers(real) and held.seconds_left > 0:
                    return held
            if top == "/":
                break
            top = top.rpartition("/")[0] or "/"
        return None

    def of_others(self, client: Client) -> list[Reservation]:
        others = (some.values() for holder, some in self._held.items() if holder.name != client.name)
        return [held for some in others for held in some if held.seconds_left > 0]

    def take(self, client: Client, wanted: dict[str, Scope], reason: str | None, seconds: float) -> None:
        """Adds or renews reservations. The caller has checked that nobody else's are in the way."""
        mine = self._held.setdefault(client, {})
        if len(mine.keys() | {scope.glob.pattern for scope in wanted.values()}) > MAX_PER_CLIENT:
            raise Refusal("too_large", f"A client can hold {MAX_PER_CLIENT} reservations. Use globs, or release some.")
        for name, scope in wanted.items():
            pattern = scope.glob.pattern
            if renewed := mine.get(pattern):
                self._unlist(renewed)
            expiry = asyncio.get_running_loop().call_later(seconds, self._end, client, [pattern])
            mine[pattern] = Reservation(client, scope, name, reason and reason[:500], expiry)
            self._by_top.setdefault(scope.top, set()).add(mine[pattern])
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
            self._unlist(held)
        if not mine:
            self._held.pop(client, None)
        if ended:
            self._changed()
        return [held.name for held in ended]

    def _unlist(self, held: Reservation) -> None:
        held.expiry.cancel()
        self._by_top[held.scope.top].remove(held)
        if not self._by_top[held.scope.top]:
            del self._by_top[held.scope.top]

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()
