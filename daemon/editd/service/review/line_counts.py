"""Adds counts of changed lines to a subscription's batches, for a person who watches."""

import contextlib
import os
import sqlite3
from functools import partial

from editd.core.bounded import Bounded
from editd.core.edit import reviewing
from editd.core.text.version import State
from editd.protocol import replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.files.files import Files, text_of
from editd.service.history.history import History
from editd.service.tasks.threads import in_thread
from editd.system.history import Ref, manifest, queries

_MAX_FILES, _MAX_FILE_BYTES = 100, 1 << 20


class LineCounter:
    """Compares each file with what it was in its last batch, or else when the subscription began.

    It never asks the history to settle, which would cut a burst of outside changes in two.
    """

    def __init__(self, history: History, files: Files, client: Client) -> None:
        self._history, self._files, self._client = history, files, client
        self._began = history.clock.now()
        self._last: Bounded[str, State | None] = Bounded(_MAX_FILES)
        self._has_forgotten = False

    async def add_to(self, batch: replies.Changes) -> None:
        """A file whose earlier text is not known gets no counts."""
        for change in batch["changes"][:_MAX_FILES]:
            with contextlib.suppress(Refusal, OSError):
                await self._count(change)
        for change in batch["changes"][_MAX_FILES:]:
            self._last.pop(os.path.join(self._client.root, change["path"]), None)
            self._has_forgotten = True

    async def _count(self, change: replies.FileChange) -> None:
        real = os.path.join(self._client.root, change["path"])
        is_known = real in self._last or change["kind"] == "created"
        before = self._last.pop(real, None) if is_known or self._has_forgotten else await self._at_start(real)
        loaded = await in_thread(self._files.peek, real)
        now = loaded and loaded.state
        if (now is None and change["kind"] != "deleted") or (now and now.version.size > _MAX_FILE_BYTES):
            self._has_forgotten = True
            return
        self._has_forgotten |= len(self._last) == _MAX_FILES
        self._last[real] = now
        if is_known or before:
            change["added"], change["removed"] = await in_thread(reviewing.counts, before, now, partial(text_of, real))

    async def _at_start(self, real: str) -> State | None:
        store = self._history.store
        return await self._history.run(lambda: store.state(store.read(_ref_at, real, self._began)))


def _ref_at(db: sqlite3.Connection, real: str, id: int) -> Ref | None:
    past = queries.changed_since(db, id, [real]).get(real)
    if past and not past.is_disk_unchanged:
        return past.then
    return entry.ref if (entry := manifest.entry(db, real)) else None
