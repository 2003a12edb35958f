"""Each agent's name, count of prompts and host, kept across restarts so that it goes on as the same agent."""

import contextlib
import os
from typing import NamedTuple

import msgspec

from editd.core.bounded import Bounded
from editd.service.tasks.background import CoalescedTask
from editd.service.tasks.threads import in_thread
from editd.system import paths
from editd.system.linux.processes import Process

_MAX_AGENTS = 256


class Known(NamedTuple):
    """What is kept of one session."""

    name: str
    prompts: int
    root: bytes = b""
    process: Process | None = None  # Its host, until the session ends.


class Names:
    """`agents.json` in the state folder. It is a convenience: without it, an agent gets a new name."""

    def __init__(self, state_folder: str) -> None:
        self._path = os.path.join(state_folder, "agents.json")
        self._saving = CoalescedTask(self._save)
        self._known: Bounded[str, Known] = Bounded(_MAX_AGENTS)
        with contextlib.suppress(ValueError):
            self._known.update(msgspec.json.decode(paths.read_small(self._path), type=dict[str, Known]))

    def items(self) -> list[tuple[str, Known]]:
        return list(self._known.items())

    def get(self, session: str) -> Known | None:
        return self._known.get(session)

    def put(self, session: str, known: Known) -> None:
        if self._known.get(session) != known:
            self._saving.wake()
        self._known[session] = known

    async def _save(self) -> None:
        await in_thread(_replace, self._path, msgspec.json.encode(dict(self._known)))


def _replace(path: str, data: bytes) -> None:
    with contextlib.suppress(OSError):
        with open(path + ".new", "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        os.replace(path + ".new", path)
