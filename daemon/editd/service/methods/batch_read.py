"""`batch_read`."""

import asyncio
import contextlib
import json
import os

from editd.core.read.reading import Reading
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.read import hand_over, prepare
from editd.service.methods.registry import handles
from editd.service.view import selection
from editd.service.view.snapshots import Snapshot
from editd.system import disk

BUDGET = "budget"
BYTES_A_TOKEN = 4


@handles(methods.BATCH_READ)
async def batch_read(hub: Hub, client: Client, asked: params.BatchRead) -> replies.BatchRead:
    with hub.snapshots.take(client) as snapshot:
        batch = await _gather(hub, snapshot, asked)
    files = [await hand_over(hub, client, real, reading) for real, reading in batch.readings.items()]
    return {"files": files, "skipped": [{"path": path, "reason": reason} for path, reason in batch.skipped.items()]}


async def _gather(hub: Hub, snapshot: Snapshot, asked: params.BatchRead) -> "_Batch":
    batch = _Batch(hub, snapshot, asked)
    for path in dict.fromkeys([*(asked.priority or ()), *asked.paths]):
        try:
            await batch.add(path)
        except Refusal as refusal:
            batch.skipped[path] = refusal.kind
        except OSError as error:
            batch.skipped[path] = disk.refusal_for(error, path).kind
    return batch


class _Batch:
    def __init__(self, hub: Hub, snapshot: Snapshot, asked: params.BatchRead) -> None:
        self._hub, self._snapshot, self._client = hub, snapshot, snapshot.client
        self._limits = hub.settings.limits
        self._room = min(asked.max_total_tokens * BYTES_A_TOKEN, self._limits.message_bytes // 2)
        self._tried: set[str] = set()
        self._claims: dict[str, str] = {}
        for path, known_hash in (asked.known_hashes or {}).items():
            with contextlib.suppress(Refusal):
                self._claims[self._client.resolve(path)] = known_hash
        self.readings: dict[str, Reading] = {}
        self.skipped: dict[str, str] = {}

    async def add(self, path: str) -> None:
        chosen = await selection.select(self._snapshot, path)
        if chosen.is_one_file:
            return await self._read(chosen.top, is_named=True)
        if not chosen.reals:
            self.skipped[path] = "not_found"
            return self._note_gone(path)
        for real in chosen.reals:
            if len(self._tried) >= self._limits.operations:  # The list of what was skipped costs tokens too.
                self.skipped[path] = BUDGET
                break
            if not os.path.islink(real):
                await self._read_listed(real)
        return None

    def _note_gone(self, path: str) -> None:
        """As with `read`, finding a file gone counts as having seen it."""
        real = self._client.resolve(path)
        if real in self._client.sights and not os.path.lexists(real):
            self._client.sights.saw(real, None)
            self._hub.claims.drop(self._client, real)

    async def _read_listed(self, real: str) -> None:
        try:
            await self._read(real, is_named=False)
        except Refusal as refusal:
            self.skipped[self._client.name_of(real)] = refusal.kind

    async def _read(self, real: str, *, is_named: bool) -> None:
        if real in self.readings or (real in self._tried and not is_named):
            return
        self._tried.add(real)
        await asyncio.sleep(0)  # Small files are read on the event loop, which other clients need too.
        name = self._client.name_of(real)
        found, asked = await self._snapshot.current(real), params.Read(path=name, known_hash=self._claims.get(real))
        if found.state is None and not is_named:
            return
        reading = await prepare(self._hub, self._client, real, found, asked)
        if reading.reply.get("binary") and not is_named:
            return
        if (size := _size(reading.reply)) > self._room:
            self.skipped[name] = BUDGET
        else:
            self._room -= size
            self.readings[real] = reading


def _size(reply: replies.Read) -> int:
    """About what it takes as JSON."""
    return len(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))
