"""Paths that one client keeps others from changing."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from editd.core.find.globs import Glob, is_glob
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.scopes import Scope, ScopeIndex
from editd.service.tasks.threads import offload

MAX_PER_CLIENT = 5000
_BYTES_A_COMPARISON = 5000  # Comparing two globs takes about as long as scanning this much text.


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


class Reservations:
    """Every client's reservations. Each ends when it is released, when its time is up, or when its holder leaves."""

    def __init__(self) -> None:
        self._held: dict[Client, dict[str, Reservation]] = {}  # By glob pattern.
        self._index: ScopeIndex[Reservation] = ScopeIndex()
        self.listeners: list[Callable[[], None]] = []  # Told whenever a reservation begins or ends.

    def covering(self, real: str, besides: Client | None = None) -> Reservation | None:
        if not self._held:
            return None
        own = besides and besides.name
        found = self._index.covering(real)
        return next((held for held in found if held.holder.name != own and held.seconds_left > 0), None)

    def names_held_by(self, name: str) -> list[str]:
        return [held.name for holder, some in self._held.items() if holder.name == name for held in some.values()]

    def of_others(self, client: Client) -> list[Reservation]:
        others = (some.values() for holder, some in self._held.items() if holder.name != client.name)
        return [held for some in others for held in some if held.seconds_left > 0]

    async def take(self, client: Client, wanted: dict[str, Scope], reason: str | None, seconds: float) -> None:
        """Adds or renews reservations, all or none. It refuses if somebody else's is in the way."""

        def check(others: list[Reservation]) -> None:
            for held in others:
                if clash := next((path for path, scope in wanted.items() if scope.overlaps(held.scope)), None):
                    raise held.refusal(clash)

        checked: set[Reservation] = set()
        while others := [held for held in self.of_others(client) if held not in checked]:
            await offload(len(others) * len(wanted) * _BYTES_A_COMPARISON, check, others)
            checked.update(others)
        mine = self._held.setdefault(client, {})
        if len(mine.keys() | {scope.glob.pattern for scope in wanted.values()}) > MAX_PER_CLIENT:
            raise Refusal("too_large", f"A client can hold {MAX_PER_CLIENT} reservations. Use globs, or release some.")
        for name, scope in wanted.items():
            pattern = scope.glob.pattern
            if renewed := mine.get(pattern):
                self._unlist(renewed)
            expiry = asyncio.get_running_loop().call_later(seconds, self._end, client, [pattern])
            mine[pattern] = Reservation(client, scope, name, reason and reason[:500], expiry)
            self._index.add(mine[pattern], scope)
        self._changed()

    def release(self, client: Client, globs: list[Glob] | None = None) -> list[str]:
        """Ends the reservations that `globs` name or cover, or all. It returns their names."""
        mine = self._held.get(client, {})
        if globs is None:
            return self._end(client, list(mine))
        named = {glob.pattern for glob in globs}
        wide = [glob for glob in globs if glob.pattern not in mine or is_glob(glob.pattern) or glob.pattern[-1] == "/"]
        return self._end(client, [held for held in mine if held in named or any(glob.matches(held) for glob in wide)])

    def release_others(self, client: Client, scopes: list[Scope]) -> list[str]:
        """Ends the other clients' reservations that overlap one of `scopes`. It returns their names."""
        ended = [held for held in self.of_others(client) if any(scope.overlaps(held.scope) for scope in scopes)]
        return [name for held in ended for name in self._end(held.holder, [held.scope.glob.pattern])]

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
        self._index.remove(held, held.scope)

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()
