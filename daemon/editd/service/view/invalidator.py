"""Tells clients when a file no longer has the hash that they were given."""

import contextlib

from editd.core.text.version import State, hash_in
from editd.protocol.errors import Refusal
from editd.protocol.replies import Hashed
from editd.service.buffers.buffers import Buffers
from editd.service.clients.claims import Claims
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, Source
from editd.service.files.files import Files
from editd.service.tasks.background import spawn
from editd.service.tasks.turns import Turns
from editd.system.disk import identity


class Invalidator:
    """Compares claims with what `read` would give now, after each change event and whenever a hash is handed out."""

    def __init__(self, claims: Claims, files: Files, buffers: Buffers, turns: Turns) -> None:
        self._claims, self._files, self._buffers, self._turns = claims, files, buffers, turns
        self._typed: dict[str, str] = {}  # Files whose typing is yet to be looked at, with the editor's name.

    def give(self, client: Client, real: str, reply: Hashed) -> None:
        """Notes the hash in a reply. The file may have changed while the reply was being made."""
        if not (given := reply.get("content_hash") or reply.get("file_hash")):
            return
        self._claims.give(client, real, given)
        entry = self._files.cache.entry(real)
        if entry and (real in self._buffers or not (entry.loaded and given.endswith(entry.loaded.state.version.hash))):
            hash, editor = self._as_read(real, entry.state)
            self._claims.changed(real, hash, editor or entry.by)

    def drop(self, client: Client, real: str) -> None:
        """The client knows that its hash is stale: the file is gone, or it has changed the file itself."""
        self._claims.drop(client, real)

    def on_change(self, event: ChangeEvent) -> None:
        real, source = event.real, event.source
        if source in (Source.SAVE, Source.OUTSIDE, Source.FIRST_LOAD):
            self._claims.changed(real, self._as_read(real, event.after)[0], event.by)
        elif source is Source.BUFFER_EDIT:
            self._claims.changed(real, hash_in(event.after), event.by)
        elif source is Source.TYPING and real in self._claims:
            if real not in self._typed:
                spawn(self._after_typing(real))
            self._typed[real] = event.by

    def _as_read(self, real: str, on_disk: State | None) -> tuple[str | None, str | None]:
        """The hash that a read would give, and the editor that has unsaved text, if one has."""
        overlay = self._buffers.overlay(real, on_disk.version if on_disk else None)
        return overlay.version.hash if overlay and overlay.version else hash_in(on_disk), overlay and overlay.editor

    async def _after_typing(self, real: str) -> None:
        # In the file's turn, so that a client's change that is half-way into the buffer is not blamed on the editor.
        async with self._turns.take([identity(real)]):
            editor = self._typed.pop(real)
            if real in self._claims:
                with contextlib.suppress(Refusal, OSError):
                    await self._buffers.catch_up(real)
                    self._claims.changed(real, self._as_read(real, await self._files.load(real))[0], editor)
