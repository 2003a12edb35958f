"""`search`: the files that are most about some words.

A workspace's index is made on first use, brought up to date by each search, and goes with the workspace.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from weakref import WeakKeyDictionary

from editd.core.find import grep, syntax, words
from editd.core.find.pattern import Pattern
from editd.core.text import lines
from editd.core.text.version import Version
from editd.protocol import params, replies
from editd.service.finding import misses, selection
from editd.service.finding.scan import Scan, body_of, each, is_undecoded
from editd.service.finding.selection import Selection
from editd.service.tasks.threads import in_thread
from editd.service.view.showing import Shown, show
from editd.service.view.snapshots import Snapshot
from editd.service.watch.workspace import Workspace
from editd.system import paths
from editd.system.search_index import FILE_BYTES, SearchIndex

_MAX_MATCHES = 1000
_PREVIEW_BYTES = 200
_indexes: WeakKeyDictionary[Workspace, SearchIndex] = WeakKeyDictionary()
_turns: WeakKeyDictionary[Workspace, asyncio.Lock] = WeakKeyDictionary()


async def search(snapshot: Snapshot, asked: params.Search) -> replies.Search:
    folder = await selection.real_folder(snapshot, asked.directory)
    if not (wanted := words.asked(asked.query)):
        return {"matches": [], "complete": True, "hint": "The query has no word. To find symbols, use grep."}
    client, workspace = snapshot.client, selection.workspace_of(snapshot, folder)
    async with _index_of(workspace) as index:
        chosen = await selection.beneath(snapshot, folder)
        scan = Scan(snapshot, chosen, each(partial(_update, index, workspace.root)))
        is_whole = dict(await scan.all("index"))
        await in_thread(index.keep_only, is_whole, folder)
        scores = dict(await in_thread(index.rank, wanted, is_whole, min(asked.k, _MAX_MATCHES)))

    def describe(real: str, version: Version) -> tuple[str, str, replies.SearchMatch]:
        body = (body_of(real, version) or b"")[:FILE_BYTES]
        place = words.best_place(body, wanted)
        score, line = float(f"{scores[real]:.4g}"), lines.number(body, place)
        match: replies.SearchMatch = {"path": client.name_of(real), "score": score, "line": line}
        if asked.show_preview:
            match["preview"] = grep.excerpt(body, place, _PREVIEW_BYTES).strip()
        return real, version.hash, match

    described = await Scan(snapshot, Selection(folder, list(scores)), each(describe)).all("search")
    for real, hash, _ in described:
        show(Shown(real, "listing", hash))
    cut = misses.some_names(client, (real for real, whole in is_whole.items() if not whole))
    gaps = misses.joined(
        misses.passed_over(client, chosen, scan), cut and f"Not all of {cut} is indexed. Use grep there."
    )
    reply: replies.Search = {"matches": [match for _, _, match in described], "complete": not gaps}
    if hint := gaps if described else misses.joined(gaps, await _why_nothing(snapshot, chosen, asked.query, wanted)):
        reply["hint"] = hint
    return reply


async def _why_nothing(snapshot: Snapshot, chosen: Selection, query: str, wanted: list[str]) -> str:
    undecoded = Scan(snapshot, chosen, each(lambda real, version: real if is_undecoded(real, version) else None))
    pattern = await in_thread(
        partial(Pattern, "|".join(map(syntax.escape, wanted))[:1000].rstrip("|"), case_sensitive=False)
    )
    return misses.joined(
        None if query.isascii() else misses.not_decoded(snapshot.client, await undecoded.all("search")),
        await misses.in_unlisted(snapshot, chosen, pattern.occurs_in),
    )


def _update(index: SearchIndex, root: str, real: str, version: Version) -> tuple[str, bool] | None:
    """Indexes a text file, if it has changed, and says whether all of it is in the index."""
    if not index.has(real, version.hash):
        if (body := body_of(real, version)) is None:
            return None
        index.add(real, version.hash, paths.relative(real, root), body)
    return real, index.is_whole(real)


@contextlib.asynccontextmanager
async def _index_of(workspace: Workspace) -> AsyncIterator[SearchIndex]:
    """Searches take turns, so that several first ones build the index only once."""
    async with _turns.setdefault(workspace, asyncio.Lock()):
        if (index := _indexes.get(workspace)) is None or index.is_worn:
            index = _indexes[workspace] = SearchIndex()
        yield index


def drop_index(workspace: Workspace) -> None:
    _indexes.pop(workspace, None)
