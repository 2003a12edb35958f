"""Each workspace's search index: made on first use, brought up to date by each search, and gone with the workspace."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakKeyDictionary

from editd.service.watch.workspace import Workspace
from editd.system.search_index import SearchIndex

_indexes: WeakKeyDictionary[Workspace, SearchIndex] = WeakKeyDictionary()
_turns: WeakKeyDictionary[Workspace, asyncio.Lock] = WeakKeyDictionary()


@contextlib.asynccontextmanager
async def use(workspace: Workspace) -> AsyncIterator[SearchIndex]:
    """Searches take turns, so that several first ones build the index only once."""
    async with _turns.setdefault(workspace, asyncio.Lock()):
        if (index := _indexes.get(workspace)) is None or index.is_worn:
            index = _indexes[workspace] = SearchIndex()
        yield index


def drop(workspace: Workspace) -> None:
    _indexes.pop(workspace, None)
