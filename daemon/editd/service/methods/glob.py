"""`glob`."""

import os
import stat
from itertools import islice

from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.files.cache import Cache
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.tasks.threads import in_thread
from editd.service.view import selection
from editd.service.view.snapshots import Snapshot
from editd.system import disk, paths

_MAX_MATCHES = 10_000


@handles(methods.GLOB)
async def glob(hub: Hub, client: Client, asked: params.Glob) -> replies.Glob:
    folder = await selection.real_folder(hub.view, client, asked.directory)
    with hub.snapshots.take(client) as snapshot:
        chosen = await selection.select(snapshot, asked.pattern, folder)
        return await in_thread(_reply, snapshot, chosen.reals, set(hub.buffers.modified_under(chosen.top)))


def _reply(snapshot: Snapshot, reals: list[str], unsaved: set[str]) -> replies.Glob:
    files = (real for real in reals if real in unsaved or _was_file(snapshot, real))
    name_of, cache = snapshot.client.name_of, snapshot.view.files.cache
    matches: list[replies.GlobMatch] = [
        {"path": name_of(real), "cached": _is_cached(cache, real)} for real in islice(files, _MAX_MATCHES)
    ]
    return {"matches": matches, "complete": next(files, None) is None}


def _was_file(snapshot: Snapshot, real: str) -> bool:
    is_file = _is_file(snapshot.client, real)
    was = snapshot.earlier.get(real)
    return is_file if was is None else was.state is not None


def _is_file(client: Client, real: str) -> bool:
    """A symlink counts if the client can read a file through it."""
    try:
        stamp = disk.look(real)
    except OSError:
        return False
    if stamp and stat.S_ISLNK(stamp.mode):
        return client.root_of(paths.real(real)) is not None and os.path.isfile(real)
    return stamp is not None and stat.S_ISREG(stamp.mode)


def _is_cached(cache: Cache, real: str) -> bool:
    entry = cache.entry(real)
    return bool(entry and entry.loaded)
