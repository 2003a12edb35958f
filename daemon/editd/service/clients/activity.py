"""What each client has been doing, for `status`."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from editd.core.bounded import Bounded
from editd.service.clients.client import Client

_MAX_CLIENTS = 2000
_MAX_FILES = 100_000


class Call(NamedTuple):
    """A request or a hook. `path` is as the client gave it."""

    method: str
    path: str | None
    time: float


@dataclass
class Activity:
    """One client's latest call, and the real paths of the files that it has changed."""

    last: Call | None = None
    changed: set[str] = field(default_factory=set)


class Activities:
    """Kept by name, so that an agent's sub-agents and its later connections count as the agent."""

    def __init__(self) -> None:
        self._by_name: Bounded[str, Activity] = Bounded(_MAX_CLIENTS)

    def of(self, name: str) -> Activity:
        if (activity := self._by_name.use(name)) is None:
            activity = self._by_name[name] = Activity()
        return activity

    def note_call(self, name: str, method: str, path: str | None) -> None:
        self.of(name).last = Call(method, path, time.time())

    def note_changed(self, name: str, reals: Iterable[str]) -> None:
        if len(changed := self.of(name).changed) < _MAX_FILES:
            changed.update(reals)

    def on_leave(self, client: Client) -> None:
        """A command or script is not waited for, so that a loop of them cannot push the agents out."""
        if not client.is_agent:
            self._by_name.pop(client.name, None)
