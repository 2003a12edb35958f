"""A file as clients see it: an editor's unsaved text if there is any, else the disk."""

import os
import stat
from typing import NamedTuple

from editd.core.edit.draft import not_found
from editd.core.text.version import State, Version
from editd.protocol.errors import Refusal
from editd.service.buffers.buffers import Buffers, Overlay
from editd.service.clients.client import Client
from editd.service.files.files import Files
from editd.service.history.history import History
from editd.service.tasks.threads import in_thread
from editd.service.watch.workspaces import Workspaces
from editd.system import disk, paths

_UNSAVED_MODE = stat.S_IFREG | 0o644


class Current(NamedTuple):
    """A file on disk, and the unsaved text that editors have of it. `state` is what a client sees."""

    on_disk: State | None
    overlay: Overlay | None

    @property
    def is_buffer(self) -> bool:
        return self.overlay is not None and self.overlay.version is not None

    @property
    def state(self) -> State | None:
        if self.overlay and self.overlay.version:
            return State(self.overlay.version, self.on_disk.mode if self.on_disk else _UNSAVED_MODE)
        return self.on_disk


class View:
    """Loads a file for a client, with any unsaved text laid over it, and finds its earlier versions."""

    def __init__(self, files: Files, buffers: Buffers, history: History, workspaces: Workspaces) -> None:
        self.files, self.buffers, self.workspaces = files, buffers, workspaces
        self._history = history

    async def current(self, client: Client, real: str, *, as_entry: bool = False) -> Current:
        """With `as_entry`, a symlink is meant itself."""
        if real in self.buffers:
            await self.buffers.catch_up(real)
        try:
            on_disk = await self.files.load(real)
        except OSError as error:
            raise disk.refusal_for(error, client.name_of(real)) from None
        if on_disk and stat.S_ISLNK(on_disk.mode) and not as_entry:
            raise Refusal("not_a_file", f"{client.name_of(real)} is a loop of symlinks. Name a regular file.")
        overlay = self.buffers.overlay(real, on_disk.version if on_disk else None)
        if overlay and overlay.version:
            self.files.cache.remember(real, overlay.version)
        return Current(on_disk, overlay)

    def is_secret(self, real: str) -> bool:
        return real in self._history.secrets

    async def version(self, real: str, hash: str | None) -> Version | None:
        """A version of this very file, if the cache or the history holds it."""
        if not hash:
            return None
        return self.files.cache.version(real, hash) or await self._history.version(real, hash)

    async def missing(self, client: Client, real: str, refusal: Refusal | None = None) -> Refusal:
        """The `not_found` refusal for a path, or the given one, with close paths added."""
        refusal = refusal or not_found(client.name_of(real))
        root = client.root_of(real) or client.root
        workspace = self.workspaces.use(client, root)
        await workspace.list_some()
        namesakes = workspace.tree.named(os.path.basename(real))
        close = await in_thread(paths.similar, real, root, namesakes)
        similar = [client.name_of(path) for path in close if path != real]
        message = refusal.message + (f" Close paths: {', '.join(similar)}." if similar else "")
        return Refusal("not_found", message, **refusal.data, similar=similar)
