"""The workspaces in use. Each is watched from its first client until some time after its last."""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from editd.service.clients.client import Client
from editd.service.files.files import Event
from editd.service.watch.feed import Note
from editd.service.watch.workspace import Workspace
from editd.system import paths

if TYPE_CHECKING:
    from editd.service.hub import Hub

_MAX_LINGERING = 8  # Each takes one of the user's inotify instances, of which there are usually 128.


class Workspaces:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._open: dict[str, Workspace] = {}
        self._users: dict[str, set[Client]] = {}
        self._left_at: dict[str, float] = {}
        hub.files.listeners.append(self._on_change)

    def __iter__(self) -> Iterator[Workspace]:
        return iter(list(self._open.values()))

    def use(self, client: Client, root: str) -> Workspace:
        if root not in self._open:
            self._open[root] = Workspace(self._hub, root)
        self._users.setdefault(root, set()).add(client)
        self._left_at.pop(root, None)
        return self._open[root]

    def leave(self, client: Client) -> None:
        for root, users in list(self._users.items()):
            users.discard(client)
            if not users:
                del self._users[root]
                self._left_at[root] = time.monotonic()
        for root in list(self._left_at)[:-_MAX_LINGERING]:
            self._close(root)

    def poll(self) -> None:
        for root, left_at in list(self._left_at.items()):
            if time.monotonic() - left_at > self._hub.settings.workspace.linger_s:
                self._close(root)
        for workspace in self:
            workspace.check_root()

    async def files_under(self, client: Client, folder: str) -> list[str]:
        """The real paths of what is not ignored beneath a real folder: files, but also symlinks and the like."""
        workspace = self.use(client, client.root_of(folder) or client.root)
        await workspace.list_all(client.progress)
        return list(workspace.tree.files_under(folder))

    async def catch_up(self, client: Client) -> Workspace:
        workspace = self.use(client, client.root)
        await workspace.catch_up(client.progress)
        return workspace

    async def notice_changes(self, client: Client) -> None:
        """Has held files that changed reloaded, without waiting for a scan."""
        self.use(client, client.root).drain()
        self._hub.refresher.recheck(client.root, only_uncovered=True)
        await self._hub.refresher.catch_up()

    def covers(self, real: str) -> bool:
        return any(workspace.covers(real) for workspace in self._open.values())

    def drain(self, real: str) -> None:
        for workspace in self._holding(real):
            workspace.drain()

    @contextlib.contextmanager
    def events_paused(self, reals: Iterable[str]) -> Iterator[None]:
        """Lets a save's own events queue up. Each would wake the loop, which would take the GIL from the save."""
        workspaces = [workspace for real in reals for workspace in self._holding(real)]
        for workspace in workspaces:
            workspace.pause_events()
        try:
            yield
        finally:
            for workspace in workspaces:
                asyncio.get_running_loop().call_soon(workspace.resume_events)

    def record(self, real: str, existed: bool, exists: bool, by: str) -> None:
        for workspace in self._holding(real):
            workspace.record(real, Note(existed, exists, by))

    def _on_change(self, event: Event) -> None:
        self.record(event.real, event.before is not None, event.after is not None, event.by)

    def _holding(self, real: str) -> list[Workspace]:
        return [workspace for root, workspace in self._open.items() if paths.is_within(real, root) and real != root]

    def _close(self, root: str) -> None:
        del self._left_at[root]
        self._open.pop(root).stop()
