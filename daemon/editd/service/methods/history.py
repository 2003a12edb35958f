"""`history` and `forget`."""

from datetime import UTC, datetime
from functools import partial

from editd.core.edit import draft
from editd.core.text.text import Text
from editd.core.text.version import State
from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.history.history import change_id, number_of
from editd.service.hub import Hub
from editd.service.methods.authors import authors_named
from editd.service.methods.registry import handles
from editd.service.tasks.cancellation import protect_from_cancel
from editd.service.tasks.threads import in_thread
from editd.system import disk, paths
from editd.system.history import Query, Recorded, RecordedFile


@handles(methods.HISTORY)
async def history(hub: Hub, client: Client, asked: params.History) -> replies.History:
    reach = client.reach()
    under = _meanings(client, asked.path) if asked.path else reach
    number = None if asked.change_id is None else number_of(asked.change_id)
    await hub.workspaces.notice_changes(client)
    authors = await authors_named(hub, client, asked.client) if asked.client else None
    if authors and not authors.names:
        return {"entries": [], "hint": authors.hint}
    queries = [Query(under, by, number, limit=asked.limit) for by in (authors.names if authors else [None])]
    found = sorted([change for query in queries for change in await hub.history.find(query)], reverse=True)
    del found[asked.limit :]
    return {"entries": [await _entry(hub, client, change, reach, asked.show_diff) for change in found]}


@handles(methods.FORGET)
async def forget(hub: Hub, client: Client, asked: params.OnePath) -> replies.Forgotten:
    reals = _meanings(client, asked.path)
    await hub.workspaces.notice_changes(client)
    protect_from_cancel()
    counts = [await hub.history.forget(real) for real in reals]
    for real in reals:
        hub.files.cache.clear(real)  # Or the next outside change would record the text again.
    return {"path": client.name_of(reals[0]), "forgotten": sum(counts)}


async def states(hub: Hub, file: RecordedFile) -> tuple[State | None, State | None] | None:
    """The file before and after a change, or None if one of those versions is no longer held."""
    found: list[State | None] = []
    for hash, mode in ((file.before, file.before_mode), (file.after, file.after_mode)):
        version = await hub.view.version(file.real, hash) if hash else None
        if hash and version is None:
            return None
        found.append(State(version, mode) if version else None)
    return found[0], found[1]


def _meanings(client: Client, path: str) -> list[str]:
    """A symlink has a history of its own, besides that of its target."""
    return list(dict.fromkeys([client.resolve(path), client.resolve(path, as_entry=True)]))


async def _entry(hub: Hub, client: Client, change: Recorded, reach: list[str], show_diff: bool) -> replies.Entry:
    files: list[replies.RecordedFile] = []
    for file in change.files:
        if any(paths.is_within(file.real, root) for root in reach):
            name = client.name_of(file.real)
            files.append({"path": name, "status": draft.status_of(file.before, file.after)})
            if show_diff and (both := await states(hub, file)):
                text_of = partial(Text.of, configured=partial(disk.configured_charset, file.real))
                files[-1]["diff"] = await in_thread(draft.unified, name, *both, text_of)
    time = datetime.fromtimestamp(change.id / 1e6, UTC).isoformat(timespec="milliseconds")
    entry: replies.Entry = {
        "change_id": change_id(change.id),
        "time": time,
        "by": change.by,
        "method": change.method,
        "files": files,
    }
    if change.is_undone:
        entry["undone"] = True
    return entry
