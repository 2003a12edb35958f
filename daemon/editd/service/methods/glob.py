"""`glob`."""

import os
import stat
from itertools import islice

from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.methods.registry import handles
from editd.service.tasks.threads import in_thread
from editd.service.view import selection
from editd.system import disk, paths

_MAX_MATCHES = 10_000


@handles(methods.GLOB)
async def glob(client: Client, asked: params.Glob) -> replies.Glob:
    folder = await selection.real_folder(client, asked.directory)

    async def listed() -> replies.Glob:
        chosen = await selection.select(client, asked.pattern, folder)
        return await in_thread(_reply, client, chosen.reals, set(client.hub.buffers.modified_under(chosen.top)))

    return await client.hub.locks.consistently(listed)


def _reply(client: Client, reals: list[str], unsaved: set[str]) -> replies.Glob:
    files = (real for real in reals if real in unsaved or _is_file(client, real))
    matches: list[replies.GlobMatch] = [
        {"path": client.name_of(real), "cached": _is_cached(client, real)} for real in islice(files, _MAX_MATCHES)
    ]
    return {"matches": matches, "complete": next(files, None) is None}


def _is_file(client: Client, real: str) -> bool:
    """A symlink counts if the client can read a file through it."""
    try:
        stamp = disk.look(real)
    except OSError:
        return False
    if stamp and stat.S_ISLNK(stamp.mode):
        return client.root_of(paths.real(real)) is not None and os.path.isfile(real)
    return stamp is not None and stat.S_ISREG(stamp.mode)


def _is_cached(client: Client, real: str) -> bool:
    entry = client.hub.files.cache.entry(real)
    return bool(entry and entry.loaded)
