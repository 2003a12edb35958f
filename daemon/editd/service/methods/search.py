"""`search`."""

from functools import partial

from editd.core.find import grep, words
from editd.core.text import lines
from editd.core.text.version import Version
from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.tasks.threads import in_thread
from editd.service.view import indexes, selection
from editd.service.view.scan import Scan, body_of, each
from editd.service.view.selection import Selection
from editd.service.view.snapshots import Snapshot
from editd.system import paths
from editd.system.search_index import FILE_BYTES, SearchIndex

_MAX_MATCHES = 1000
_PREVIEW_BYTES = 200


@handles(methods.SEARCH)
async def search(hub: Hub, client: Client, asked: params.Search) -> replies.Search:
    folder = await selection.real_folder(hub.view, client, asked.directory)
    if not (wanted := words.asked(asked.query)):
        return {"matches": [], "complete": True}
    with hub.snapshots.take(client) as snapshot:
        return await _search(snapshot, folder, wanted, min(asked.k, _MAX_MATCHES))


async def _search(snapshot: Snapshot, folder: str, wanted: list[str], most: int) -> replies.Search:
    client = snapshot.client
    workspace = snapshot.view.workspaces.use(client, client.root_of(folder) or client.root)
    async with indexes.use(workspace) as index:
        chosen = await selection.beneath(snapshot, folder)
        scan = Scan(snapshot, chosen, each(partial(_update, index, workspace.root)))
        is_whole = dict(await scan.all("index"))
        await in_thread(index.keep_only, is_whole, folder)
        scores = dict(await in_thread(index.rank, wanted, is_whole, most))

    def describe(real: str, version: Version) -> replies.SearchMatch:
        body = (body_of(real, version) or b"")[:FILE_BYTES]
        place = words.best_place(body, wanted)
        return {
            "path": client.name_of(real),
            "score": float(f"{scores[real]:.4g}"),
            "line": lines.number(body, place),
            "preview": grep.excerpt(body, place, _PREVIEW_BYTES).strip(),
        }

    matches = await Scan(snapshot, Selection(folder, list(scores)), each(describe)).all("search")
    return {"matches": matches, "complete": all(is_whole.values()) and not scan.too_large}


def _update(index: SearchIndex, root: str, real: str, version: Version) -> tuple[str, bool] | None:
    """Indexes a text file, if it has changed, and says whether all of it is in the index."""
    if not index.has(real, version.hash):
        if (body := body_of(real, version)) is None:
            return None
        index.add(real, version.hash, paths.relative(real, root), body)
    return real, index.is_whole(real)
