"""A connected editor: its name, its folders and its open files."""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from typing import Any

from editd.core.buffer.buffer import Buffer
from editd.core.buffer.mirror import Mirror
from editd.protocol import params
from editd.protocol.errors import Refusal
from editd.service.buffers.editor_link import EditorLink
from editd.service.buffers.open_file import OpenFile
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods import call
from editd.service.tasks.coalesced import CoalescedTask
from editd.service.watch.refresher import POLL_S
from editd.system import disk, paths

_MAX_FILES = 10_000
_MAX_FOLDERS = 32
_AGENTS_PAUSE_S = 0.1  # So that a shell command, which joins and leaves, is not shown.


class Editor:
    def __init__(self, hub: Hub, link: EditorLink, name: str, folders: list[str], *, plugin: bool, follows_disk: bool):
        self.hub, self.link = hub, link
        self.has_plugin, self.follows_disk = plugin, follows_disk
        self.files: dict[str, OpenFile] = {}
        self._stem = "".join(filter(str.isprintable, name))[:40] or "editor"
        self.name = f"{self._stem}-{os.urandom(3).hex()}"
        self._client: Client | None = None
        self._agents: list[str] = []
        self._naming_agents = CoalescedTask(self._name_agents)
        self._timer = asyncio.get_running_loop().call_later(POLL_S, self._poll)
        hub.clients.listeners.append(self._naming_agents.wake)
        hub.reservations.listeners.append(self._on_reservations)
        self.work_in(folders)

    def leave(self) -> None:
        self._timer.cancel()
        self._naming_agents.stop()
        self.hub.clients.listeners.remove(self._naming_agents.wake)
        self.hub.reservations.listeners.remove(self._on_reservations)
        for uri in list(self.files):
            self.close(uri)
        self.work_in([])

    def work_in(self, folders: list[str]) -> None:
        """Has `folders` watched. Files elsewhere are mirrored all the same, and polled."""
        if self._client:
            self.hub.clients.leave(self._client)
            self._client = None
        if roots := [folder for folder in folders[:_MAX_FOLDERS] if _is_project(folder)]:
            self._client = self._join(roots)
            self.name = self._client.name
            for root in self._client.roots:
                self.hub.workspaces.use(self._client, root)

    def open(self, uri: str, path: str, mirror: Mirror, version: int, modified: bool, file_time: str | None) -> None:
        self.close(uri)
        if len(self.files) >= _MAX_FILES:
            return
        real = paths.real(path)
        is_current = file_time == _file_time(real) if self.follows_disk else None
        buffer = Buffer(mirror, version, modified if self.has_plugin else None, is_current)
        self.files[uri] = OpenFile(self, uri, real, buffer)
        self._naming_agents.wake()

    def close(self, uri: str) -> None:
        if file := self.files.pop(uri, None):
            file.close()

    async def history(self, path: str) -> dict[str, Any]:
        with self._reaching(path) as client:
            return await call(client, "history", {"path": path, "show_diff": True, "limit": 50})

    async def undo(self, path: str, change_id: str) -> dict[str, Any]:
        if not change_id:
            raise Refusal("invalid_params", "Name the change to undo.")
        with self._reaching(path) as client:
            return await call(client, "undo", {"change_id": change_id})

    def _join(self, roots: list[str]) -> Client:
        return self.hub.clients.join(
            params.Hello(root=roots[0], roots=roots[1:], name=self._stem, resume=self.name), "editor"
        )

    @contextlib.contextmanager
    def _reaching(self, path: str) -> Iterator[Client]:
        """A client that reaches `path`, which may lie outside the editor's folders."""
        real = paths.real(path)
        if self._client and self._client.root_of(real):
            yield self._client
            return
        around = [client.root for client in self.hub.clients if paths.is_within(real, client.root)]
        visitor = self._join([min(around, key=len, default=os.path.dirname(real))])
        try:
            yield visitor
        finally:
            self.hub.clients.leave(visitor)

    def _poll(self) -> None:
        hub = self.hub
        self._timer = asyncio.get_running_loop().call_later(POLL_S, self._poll)
        for file in self.files.values():
            file.notices.expire()
            if not hub.workspaces.covers(file.real) and not hub.files.trusted(file.real):
                hub.refresher.schedule(file.real)

    def _on_reservations(self) -> None:
        for file in self.files.values():
            file.notices.refresh()

    async def _name_agents(self) -> None:
        if not self.has_plugin:
            return
        await asyncio.sleep(_AGENTS_PAUSE_S)
        await self.link.drain()
        agents = sorted(client.name for client in self.hub.clients if client.kind != "editor" and self._is_near(client))
        if agents != self._agents:
            self._agents = agents
            self.link.name_agents(agents)

    def _is_near(self, client: Client) -> bool:
        folders = self._client.roots if self._client else []
        if any(paths.is_within(client.root, folder) for folder in folders):
            return True
        mine = [*folders, *(file.real for file in self.files.values())]
        return any(paths.is_within(path, root) for path in mine for root in client.roots)


def _is_project(folder: str) -> bool:
    """An editor is often started in the home folder, which is too large to watch for that reason alone."""
    return os.path.isdir(folder) and not paths.is_within(paths.real(os.path.expanduser("~")), paths.real(folder))


def _file_time(real: str) -> str:
    with contextlib.suppress(OSError):
        if stamp := disk.look(real):
            return f"{stamp.mtime_ns:010}"
    return ""
