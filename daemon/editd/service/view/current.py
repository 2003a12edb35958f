"""A file as clients see it: an editor's unsaved text if there is any, else the disk."""

import os
import stat
from typing import NamedTuple

from editd.core.text.version import State
from editd.protocol.errors import Refusal
from editd.service.buffers.buffers import Overlay
from editd.service.clients.client import Client
from editd.service.tasks.threads import in_thread
from editd.system import disk, paths

_UNSAVED_MODE = stat.S_IFREG | 0o644


class Current(NamedTuple):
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


async def current(client: Client, real: str, *, as_entry: bool = False) -> Current:
    hub = client.hub
    if real in hub.buffers:
        await hub.buffers.catch_up(real)
    try:
        on_disk = await hub.files.load(real)
    except OSError as error:
        raise disk.refusal_for(error, client.name_of(real)) from None
    if on_disk and stat.S_ISLNK(on_disk.mode) and not as_entry:
        raise Refusal("not_a_file", f"{client.name_of(real)} is a loop of symlinks. Name a regular file.")
    hub.history.settle(real)
    overlay = hub.buffers.overlay(real, on_disk.version if on_disk else None)
    if overlay and overlay.version:
        hub.files.cache.remember(real, overlay.version)
    return Current(on_disk, overlay)


async def with_similar(client: Client, real: str, refusal: Refusal) -> Refusal:
    """Adds close paths to a `not_found`."""
    root = client.root_of(real) or client.root
    workspace = client.hub.workspaces.use(client, root)
    await workspace.list_some()
    namesakes = workspace.tree.named(os.path.basename(real))
    similar = [client.name_of(path) for path in await in_thread(paths.similar, real, root, namesakes) if path != real]
    message = refusal.message + (f" Close paths: {', '.join(similar)}." if similar else "")
    return Refusal("not_found", message, **refusal.data, similar=similar)
