"""A connected editor: its name, its folders and its open files."""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from editd.core.buffer.buffer import Buffer
from editd.core.buffer.mirror import Mirror
from editd.protocol import params, worktrees
from editd.protocol.errors import Refusal
from editd.service.buffers.buffers import Buffers
from editd.service.buffers.document import Document, EditorProfile
from editd.service.buffers.editor_link import EditorDeclined, EditorLink
from editd.service.buffers.open_file import FileServices, OpenFile
from editd.service.buffers.review_signal import ReviewSignal
from editd.service.buffers.silence import Silence
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.tasks.background import CoalescedTask
from editd.service.tasks.threads import in_thread
from editd.service.watch.refresher import POLL_S, Refresher
from editd.service.watch.workspaces import Workspaces
from editd.system import paths
from editd.system.git import head

_MAX_FILES = 10_000
_MAX_FOLDERS = 32
_COMMITS_PAUSE_S = 2.0
_AGENTS_PAUSE_S = 0.1  # So that a shell command, which joins and leaves, is not shown.


class EditorServices(NamedTuple):
    """The parts of the service that an editor uses."""

    clients: Clients
    workspaces: Workspaces
    refresher: Refresher
    buffers: Buffers
    for_files: FileServices


class Opening(NamedTuple):
    """What a plugin says of a buffer that it opens. `Document` explains the last two."""

    modified: bool
    file_time: str | None
    saved_text: bytes | None


class Editor:
    """One editor's connection. It is a client for as long as it has a folder, so that the folder is watched.

    It opens and closes files as the editor reports them, polls those that no watch covers, and tells a plugin which
    agents work nearby. While a plugin has unsaved text, it is pinged, to find out whether it still answers.
    """

    def __init__(
        self, services: EditorServices, link: EditorLink, name: str, folders: list[str], resume: object = None
    ) -> None:
        """`resume` is the name that it had in an earlier connection, if it says so."""
        self._services, self._clients, self._link = services, services.clients, link
        self._stem = "".join(filter(str.isprintable, name))[:40] or "editor"
        self.silence = Silence(services.for_files.timeout_s, self._on_silence_changed)
        self.profile = EditorProfile(self._free_name(resume), link, link.has_plugin, link.follows_disk, self.silence)
        self.review_signal = ReviewSignal(link.outdate_review)
        self.files: dict[str, OpenFile] = {}
        self.client: Client | None = None
        self._agents: list[str] = []
        self._naming_agents = CoalescedTask(self._name_agents)
        self._pinging = CoalescedTask(self._ping)
        self._following_commits = CoalescedTask(self._follow_commits)
        self._heads: list[tuple[str, int]] | None = None
        self.reviewed: set[str] = set()  # The worktrees that its reviews have covered.
        self._timer = asyncio.get_running_loop().call_later(POLL_S, self._poll)
        self._clients.on_label.append(self._on_label)
        services.for_files.backups.on_checkpoint.append(self._on_checkpoint)
        self._clients.on_join.append(self._on_clients)
        self._clients.on_leave.append(self._on_clients)
        services.for_files.reservations.listeners.append(self._on_reservations)
        services.buffers.listeners.append(self._on_file_changed)
        self.work_in(folders)

    def leave(self) -> None:
        self._timer.cancel()
        for activity in (self._naming_agents, self._pinging, self._following_commits, self.review_signal):
            activity.stop()
        self._services.buffers.listeners.remove(self._on_file_changed)
        self._clients.on_label.remove(self._on_label)
        self._services.for_files.backups.on_checkpoint.remove(self._on_checkpoint)
        self._clients.on_join.remove(self._on_clients)
        self._clients.on_leave.remove(self._on_clients)
        self._services.for_files.reservations.listeners.remove(self._on_reservations)
        for uri in list(self.files):
            self.close(uri)
        self.silence.end()
        self.work_in([])

    def work_in(self, folders: list[str]) -> None:
        """Watches `folders`. Files elsewhere are mirrored all the same, and polled."""
        if self.client:
            self._clients.leave(self.client)
            self.client = None
        if roots := [folder for folder in folders[:_MAX_FOLDERS] if _is_project(folder)]:
            self.client = self._join(roots)
            self.profile.name, self.client.pid = self.client.name, self._link.pid
            for root in self.client.roots:
                self._services.workspaces.use(self.client, root)

    def open(self, uri: str, path: str, mirror: Mirror, version: int, said: Opening) -> None:
        self.close(uri)
        if len(self.files) >= _MAX_FILES:
            return
        real = paths.real(path)
        if self.profile.has_plugin:
            buffer = Buffer(mirror, version, said.modified)
        else:
            buffer = Buffer(mirror, version, None, self._services.buffers.origin_of(mirror, self.files.values()))
        file = self.files[uri] = OpenFile(
            Document(self.profile, uri, real, buffer, said.file_time, said.saved_text), self._services.for_files
        )
        self._services.buffers.add(file)
        file.announce()
        self._naming_agents.wake()

    def close(self, uri: str) -> None:
        if file := self.files.pop(uri, None):
            self._services.buffers.remove(file)
            file.close()

    def _join(self, roots: list[str]) -> Client:
        return self._clients.join(
            params.Hello(root=roots[0], roots=roots[1:], name=self._stem, resume=self._free_name(self.profile.name)),
            "editor",
        )

    def _free_name(self, wanted: object) -> str:
        is_own = isinstance(wanted, str) and re.fullmatch(rf"{re.escape(self._stem)}-[0-9a-f]{{6}}", wanted)
        is_free = is_own and not any(client.name == wanted for client in self._clients)
        return str(wanted) if is_free else f"{self._stem}-{os.urandom(3).hex()}"

    @contextlib.contextmanager
    def reaching(self, path: str) -> Iterator[Client]:
        """A client that reaches `path`, which may lie outside the editor's folders."""
        real = paths.real(path)
        if self.client and self.client.root_of(real):
            yield self.client
            return
        around = [client.root for client in self._clients if paths.is_within(real, client.root)]
        with self._visiting(min(around, key=len, default=os.path.dirname(real))) as visitor:
            yield visitor

    def rooted_at(self, folder: str) -> contextlib.AbstractContextManager[Client]:
        """A client whose first root is `folder`, which is where a review looks."""
        if self.client and self.client.root == paths.real(folder):
            return contextlib.nullcontext(self.client)
        if not _is_project(folder):
            raise Refusal("invalid_params", f"{folder} is not a project's folder. Open one, and try again.")
        return self._visiting(folder)

    @contextlib.contextmanager
    def _visiting(self, root: str) -> Iterator[Client]:
        visitor = self._join([root])
        try:
            yield visitor
        finally:
            self._clients.leave(visitor)

    def _poll(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(POLL_S, self._poll)
        workspaces, files = self._services.workspaces, self._services.for_files.files
        for file in self.files.values():
            file.notices.expire()
            if not workspaces.covers(file.real) and not files.trusted(file.real):
                self._services.refresher.schedule(file.real)
        if self._link.answers_ping:
            self._pinging.wake()
        if self._link.has_plugin:
            self._following_commits.wake()

    async def _ping(self) -> None:
        if self.silence.seconds or not any(file.buffer.is_modified for file in self.files.values()):
            return
        timeout_s = self._services.for_files.timeout_s
        self.silence.expect_answer()
        with contextlib.suppress(TimeoutError, ConnectionError, EditorDeclined):
            await asyncio.wait_for(self._link.ping(), timeout_s)
        await asyncio.sleep(timeout_s)

    async def _follow_commits(self) -> None:
        """Committing and staging change no file, so no event tells of them."""
        roots = self._followed()
        heads = await in_thread(lambda: [(head.position(root), _index_time(root)) for root in roots])
        if self._heads != heads:  # The first look counts too, since a commit may have come before it.
            self.review_signal.note_change(by_client=False)
            for file in self.files.values():
                file.notices.drop_committed()
        self._heads = heads
        await asyncio.sleep(_COMMITS_PAUSE_S)

    def _followed(self) -> list[str]:
        return sorted(self.reviewed.union(self.client.roots if self.client else ()))

    def _on_label(self, name: str, label: str) -> None:
        self.review_signal.note_change(by_client=False)

    def _on_checkpoint(self, roots: list[str]) -> None:
        for root in roots:
            self._on_file_changed(root, by_client=True)

    def _on_silence_changed(self) -> None:
        for file in self.files.values():
            file.on_silence_changed()

    def _on_file_changed(self, real: str, by_client: bool) -> None:
        if self.client is None or any(paths.is_within(real, root) for root in self._followed()):
            self.review_signal.note_change(by_client=by_client)

    def _on_clients(self, client: Client) -> None:
        self._naming_agents.wake()
        if client.is_agent and (self._is_near(client) or client.root in self.reviewed):
            self.review_signal.note_change(by_client=False)

    def _on_reservations(self) -> None:
        for file in self.files.values():
            file.notices.refresh()

    async def _name_agents(self) -> None:
        if not self.profile.has_plugin:
            return
        await asyncio.sleep(_AGENTS_PAUSE_S)
        await self._link.drain()
        agents = sorted(client.name for client in self._clients if client.kind != "editor" and self._is_near(client))
        if agents != self._agents:
            self._agents = agents
            self._link.name_agents(agents)

    def _is_near(self, client: Client) -> bool:
        folders = self.client.roots if self.client else []
        if any(paths.is_within(client.root, folder) for folder in folders):
            return True
        mine = [*folders, *(file.real for file in self.files.values())]
        return any(paths.is_within(path, root) for path in mine for root in client.roots)


def _index_time(root: str) -> int:
    with contextlib.suppress(OSError):
        if worktree := worktrees.around(root):
            return os.stat(os.path.join(worktree.own, "index")).st_mtime_ns
    return 0


def _is_project(folder: str) -> bool:
    """An editor is often started in the home folder, which is too large to watch for that reason alone."""
    return os.path.isdir(folder) and not paths.holds_home(paths.real(folder))
