"""The files that a path, a folder or a glob stands for."""

import os
from typing import NamedTuple

from editd.core.edit.draft import not_found
from editd.core.find.globs import Glob, is_glob, split_glob
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.tasks.threads import in_thread
from editd.service.view.current import with_similar


class Selection(NamedTuple):
    """Sorted real paths, all at or beneath `top`. Some may be symlinks, FIFOs and the like, or be gone by now."""

    top: str
    reals: list[str]

    @property
    def is_one_file(self) -> bool:
        """Whether a file was named outright."""
        return self.reals == [self.top]


async def select(client: Client, path: str, folder: str | None = None, *, any_depth: bool = False) -> Selection:
    """What exists under that very name comes before a glob. A name that means nothing selects nothing."""
    folder = folder or client.root
    real = client.resolve(path if folder == client.root else os.path.join(folder, path))
    if os.path.isdir(real):
        return await beneath(client, real)
    if os.path.lexists(real) or real in client.hub.buffers.modified_under(real):
        return Selection(real, [real])
    any_depth &= "/" not in path.rstrip("/")
    if not (is_glob(path) or "\\" in path or any_depth):
        return Selection(real, [])
    lead, rest = _split(folder, path)
    return await beneath(client, client.resolve(lead), Glob(rest, any_depth=any_depth))


async def beneath(client: Client, folder: str, glob: Glob | None = None) -> Selection:
    """What is not ignored beneath a real folder, including files that so far exist only in an editor."""
    hub = client.hub
    reals = await hub.workspaces.files_under(client, folder)
    tree = hub.workspaces.use(client, client.root_of(folder) or client.root).tree
    reals += [real for real in hub.buffers.modified_under(folder) if not tree.lists(real) and tree.admits(real)]
    if glob:
        start = len(folder)
        reals = await in_thread(lambda: [real for real in reals if glob.lists(real[start:])])
    return Selection(folder, sorted(reals))


async def real_folder(client: Client, directory: str | None) -> str:
    real = client.resolve(directory or ".")
    if not os.path.lexists(real):
        raise await missing(client, real)
    if not os.path.isdir(real):
        raise Refusal("invalid_params", f"{client.name_of(real)} is not a folder. Pass a folder as directory.")
    return real


async def missing(client: Client, real: str) -> Refusal:
    return await with_similar(client, real, not_found(client.name_of(real)))


def _split(folder: str, pattern: str) -> tuple[str, str]:
    """As `split_glob`, but the client's way to its root is no glob, even through a folder named `[old]`."""
    if pattern.startswith(f"{folder}/"):
        pattern = pattern[len(folder) :].lstrip("/")
    lead, rest = split_glob(pattern)
    return os.path.join(folder, lead), rest
