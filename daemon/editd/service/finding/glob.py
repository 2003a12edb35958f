"""`glob`: the files whose names match."""

import os
import stat
from collections.abc import Iterable
from itertools import islice

from editd.core.find.globs import is_glob
from editd.protocol import advice, params, replies
from editd.service.clients.client import Client
from editd.service.finding import misses, selection
from editd.service.finding.selection import Selection
from editd.service.tasks.threads import in_thread
from editd.service.view.snapshots import Snapshot
from editd.system import paths
from editd.system.tree import Tree

_MAX_MATCHES = 100_000


async def glob(snapshot: Snapshot, asked: params.Glob) -> replies.Glob:
    folder = await selection.real_folder(snapshot, asked.directory)
    chosen = await _select(snapshot, asked, folder)
    tree, unsaved = (
        selection.workspace_of(snapshot, chosen.top).tree,
        set(snapshot.view.buffers.modified_under(chosen.top)),
    )
    reply = await in_thread(_reply, snapshot, asked, chosen, tree, unsaved)
    if not reply["matches"] and (hint := await _why_nothing(snapshot, asked, chosen, folder)):
        reply["hint"] = hint
    return reply


async def _select(snapshot: Snapshot, asked: params.Glob, folder: str) -> Selection:
    """With `folders`, `packages/*/` means those folders themselves, as it does in a shell."""
    if asked.folders and asked.pattern.endswith("/") and is_glob(asked.pattern):
        chosen = await selection.select(snapshot, asked.pattern.rstrip("/"), folder, with_folders=True)
        return chosen._replace(reals=[])
    return await selection.select(snapshot, asked.pattern, folder, with_folders=asked.folders)


def _reply(snapshot: Snapshot, asked: params.Glob, chosen: Selection, tree: Tree, unsaved: set[str]) -> replies.Glob:
    name_of, cache = snapshot.client.name_of, snapshot.view.files.cache

    def is_cached(real: str) -> bool:
        entry = cache.entry(real)
        return bool(entry and entry.loaded)

    reals: Iterable[str] = (
        sorted(chosen.reals + [f"{real}/" for real in chosen.folders]) if asked.folders else chosen.reals
    )
    reals = filter(is_cached, reals) if asked.cached_only else reals
    found = (real for real in reals if real[-1] == "/" or real in unsaved or _was_file(snapshot, tree, real))
    matches: list[replies.GlobMatch] = [
        {"path": name_of(real), "cached": is_cached(real)} for real in islice(found, min(asked.limit, _MAX_MATCHES))
    ]
    if next(found, None) is None and chosen.is_complete:
        return {"matches": matches, "complete": True}
    return {"matches": matches, "complete": False, "hint": f"More files match. {advice.MORE_NAMES}"}


async def _why_nothing(snapshot: Snapshot, asked: params.Glob, chosen: Selection, folder: str) -> str | None:
    if not chosen.reals:
        hint = await misses.of_names(snapshot, chosen, folder, asked.pattern)
        if hint or asked.folders or not chosen.keep:
            return hint
        folders = (await selection.tree_of(snapshot, chosen.top)).folders_under(chosen.top)
        return f"Only folders match. {advice.FOLDERS}" if await in_thread(chosen.keep, folders) else None
    if asked.cached_only:
        return f"Files match, but none is cached. {advice.UNCACHED}"
    return f"Only symlinks or special files match: {misses.some_names(snapshot.client, chosen.reals)}."


def _was_file(snapshot: Snapshot, tree: Tree, real: str) -> bool:
    is_file = tree.lists_regular(real) or _is_file(snapshot.client, real)
    was = snapshot.earlier.get(real)
    return is_file if was is None else was.state is not None


def _is_file(client: Client, real: str) -> bool:
    """A symlink counts if the client can read a file through it."""
    try:
        mode = os.lstat(real).st_mode
    except OSError:
        return False
    if stat.S_ISLNK(mode):
        return client.root_of(paths.real(real)) is not None and os.path.isfile(real)
    return stat.S_ISREG(mode)
