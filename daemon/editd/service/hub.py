"""The daemon's state, wired together."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field

from editd.protocol.settings import Settings
from editd.service.buffers.buffers import Buffers
from editd.service.clients.claims import Claims
from editd.service.clients.clients import Clients
from editd.service.clients.reservations import Reservations
from editd.service.files.files import Files
from editd.service.history.history import History
from editd.service.tasks.locks import Locks
from editd.service.watch.refresher import POLL_S, Refresher
from editd.service.watch.subscriptions import Subscriptions
from editd.service.watch.workspaces import Workspaces
from editd.system.saving import Saver

_IDLE_POLL_S = 1.5


@dataclass
class Counters:
    reads: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    bytes_saved: int = 0
    changes: int = 0
    rebases: int = 0


class Hub:
    def __init__(self, settings: Settings, state_folder: str) -> None:
        self.settings = settings
        self.state_folder = state_folder
        self.started_at = time.monotonic()
        self.stopping = asyncio.Event()
        self.counters = Counters()
        self.saver = Saver(state_folder)
        self.locks = Locks()
        self.claims = Claims()
        self.reservations = Reservations()
        self.subscriptions = Subscriptions()
        self.clients = Clients(self)
        self.files = Files(self)
        self.refresher = Refresher(self)
        self.workspaces = Workspaces(self)
        self.history = History(self)
        self.buffers = Buffers(self)

    def poll(self) -> float:
        """All periodic work, on one timer, so that an idle daemon wakes seldom. Returns the seconds until the next."""
        self.workspaces.poll()
        self.history.poll()
        return POLL_S if self.refresher.poll() else _IDLE_POLL_S
