"""The files that a path, a folder or a glob stands for."""

import os
from typing import NamedTuple

from editd.core.find.globs import Glob, is_glob, split_glob
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.service.view.snapshots import Snapshot
from editd.system import paths


class Selection(NamedTuple):
    """Sorted real paths, all at or beneath `top`. Some may be symlinks, FIFOs and the like, or be gone by now."""

    top: str
    reals: list[str]

    @property
    def is_one_file(self) -> bool:
        """Whether a file was named outright."""
        return self.reals == [self.top]


async def select(snapshot: Snapshot, path: str, folder: str | None = None, *, any_depth: bool = False) -> Selection:
    """What exists under that very name comes before a glob. A name that means nothing selects nothing."""
    client = snapshot.client
    folder = folder or client.root
    real = client.resolve(path if folder == client.root else os.path.join(folder, path))
    if os.path.isdir(real):
        return await beneath(snapshot, real)
    if os.path.lexists(real) or real in snapshot.view.buffers.modified_under(real) or real in snapshot.earlier:
        return Selection(real, [real])
    any_depth &= "/" not in path.rstrip("/")
    if not (is_glob(path) or "\\" in path or any_depth):
        return Selection(real, [])
    lead, rest = _split(folder, path)
    return await beneath(snapshot, client.resolve(lead), Glob(rest, any_depth=any_depth))


async def beneath(snapshot: Snapshot, folder: str, glob: Glob | None = None) -> Selection:
    """What is not ignored beneath a real folder, with files that exist only in an editor or the snapshot."""
    client, view = snapshot.client, snapshot.view
    reals = await view.workspaces.files_under(client, folder)
    tree = view.workspaces.use(client, client.root_of(folder) or client.root).tree
    removed = (real for real, was in snapshot.earlier.items() if was.state and paths.is_within(real, folder))
    unlisted = {*view.buffers.modified_under(folder), *removed}
    reals += [real for real in unlisted if not tree.lists(real) and tree.admits(real)]
    if glob:
        start = len(folder)
        reals = await in_thread(lambda: [real for real in reals if glob.lists(real[start:])])
    return Selection(folder, sorted(reals))


async def real_folder(view: View, client: Client, directory: str | None) -> str:
    real = client.resolve(directory or ".")
    if not os.path.lexists(real):
        raise await view.missing(client, real)
    if not os.path.isdir(real):
        raise Refusal("invalid_params", f"{client.name_of(real)} is not a folder. Pass a folder as directory.")
    return real


def _split(folder: str, pattern: str) -> tuple[str, str]:
    """As `split_glob`, but the client's way to its root is no glob, even through a folder named `[old]`."""
    if pattern.startswith(f"{folder}/"):
        pattern = pattern[len(folder) :].lstrip("/")
    lead, rest = split_glob(pattern)
    return os.path.join(folder, lead), rest
