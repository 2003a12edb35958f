"""The workspaces in use. Each is watched from its first client until some time after its last."""

import contextlib
import os
import time
from collections.abc import Container, Iterable, Iterator

from editd.protocol import settings
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, ChangeStream, Source
from editd.service.watch.refresher import Refresher
from editd.service.watch.workspace import RawListener, Workspace
from editd.system import paths, subtree

_MAX_LINGERING = 8  # Each takes one of the user's inotify instances, of which there are usually 128.


class Workspaces:
    """Opens a workspace when a client first uses its root, and closes it some time after the last has left.

    Roots may lie within one another, so a change goes to the feed of every workspace that holds the file.
    """

    def __init__(
        self, chosen: settings.Workspace, cache: Container[str], refresher: Refresher, events: ChangeStream
    ) -> None:
        self._settings, self._cache, self._refresher, self._events = chosen, cache, refresher, events
        self._open: dict[str, Workspace] = {}
        self._users: dict[str, set[Client]] = {}
        self._left_at: dict[str, float] = {}
        # They get each event of a file, ignored or not, before it is handled.
        self.raw_listeners: list[RawListener] = []

    def __iter__(self) -> Iterator[Workspace]:
        return iter(list(self._open.values()))

    def get(self, root: str) -> Workspace | None:
        return self._open.get(root)

    def use(self, client: Client, root: str) -> Workspace:
        if root not in self._open:
            parts = self._cache, self._refresher, self._events, self.raw_listeners
            self._open[root] = Workspace(root, self._settings.ignore, *parts)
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
        for root, users in list(self._users.items()):  # An agent may make and remove any number of worktrees.
            if not os.path.isdir(root) and not any(user.joined_root == root for user in users):
                del self._users[root]
                self._left_at[root] = time.monotonic()
        for root, left_at in list(self._left_at.items()):
            if time.monotonic() - left_at > self._settings.linger_s:
                self._close(root)
        for workspace in self:
            workspace.check_root()
            workspace.check_rules()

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
        """Reloads changed files that are cached or claimed, without waiting for a scan."""
        self.use(client, client.root).drain()
        self._refresher.recheck(client.root, self.covers)
        await self._refresher.catch_up(client.reach())

    def read_waiting_events(self) -> None:
        """The event loop may come to a request before it comes to events that were there first."""
        for workspace in list(self._open.values()):
            if (watching := workspace.tree.watcher) and watching.is_readable():
                workspace.read_events()

    def covers(self, real: str) -> bool:
        return any(workspace.covers(real) for workspace in self._open.values())

    def holding(self, real: str) -> list[Workspace]:
        return [workspace for root, workspace in self._open.items() if paths.is_within(real, root) and real != root]

    @contextlib.contextmanager
    def filling(self, reals: Iterable[str]) -> Iterator[None]:
        """Surrounds a large save. A folder that it makes would report each of its files several times over."""
        new: dict[Workspace, set[str]] = {}
        for folder in {above for parent in set(map(os.path.dirname, reals)) for above in subtree.and_above(parent)}:
            for workspace in self.holding(folder):
                if not os.path.lexists(folder):
                    new.setdefault(workspace, set()).add(folder)
        for workspace, folders in new.items():
            workspace.being_filled |= folders
        try:
            yield
        finally:
            for workspace, folders in new.items():
                with contextlib.suppress(OSError):  # Its next event finds that out.
                    workspace.end_filling(folders)

    def on_change(self, event: ChangeEvent) -> None:
        """Writes the feeds. A workspace has already put the events that it published itself into its own."""
        real, source = event.real, event.source
        if source is Source.FIRST_LOAD:
            for workspace in self.holding(real):
                workspace.drain()
        elif source in (Source.SAVE, Source.OUTSIDE, Source.DROPPED):
            before, after = event.before, event.after
            is_update = source is Source.SAVE and bool(before and after and before.mode == after.mode)
            for workspace in self.holding(real):
                workspace.record(real, event.by, is_update=is_update)
        elif source is Source.AUTHOR:
            for workspace in self.holding(real):
                workspace.feed.attribute(real, event.by)

    def _close(self, root: str) -> None:
        del self._left_at[root]
        self._open.pop(root).stop()
