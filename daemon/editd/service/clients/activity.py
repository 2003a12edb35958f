"""What each client has been doing, for `status`."""

import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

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
        self._by_name: OrderedDict[str, Activity] = OrderedDict()

    def of(self, name: str) -> Activity:
        if (activity := self._by_name.get(name)) is None:
            activity = self._by_name[name] = Activity()
            if len(self._by_name) > _MAX_CLIENTS:
                self._by_name.popitem(last=False)
        self._by_name.move_to_end(name)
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
