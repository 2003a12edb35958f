"""`batch_read`: as many of the files as fit a budget, and a list of the others that is within the budget too."""

import asyncio
import contextlib
import json
import os
from collections.abc import Iterator

from editd.core.read.reading import Reading
from editd.protocol import params, replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.finding import selection
from editd.service.reading.reader import Reader
from editd.service.view.showing import Shown, show
from editd.service.view.snapshots import Snapshot, Snapshots
from editd.system import disk

BUDGET = "budget"
BYTES_A_TOKEN = 4

_HINT = "More files did not fit than can be listed. Ask for fewer at once; glob lists them."
_FRAME_BYTES = len('{"files": [], "skipped": []}')
_OMITTED_BYTES = len(_HINT) + 50
_MIN_SKIPPED_BYTES = 200  # Even the smallest budget gets to hear of a few files.
_MCP_HEADER_BYTES = 400  # Over MCP, a result has room for this much besides a page of `max_size`.


async def batch_read(
    snapshots: Snapshots, reader: Reader, client: Client, asked: params.BatchRead
) -> replies.BatchRead:
    with snapshots.take(client) as snapshot:
        batch = _Batch(reader, snapshot, asked)
        for path in dict.fromkeys([*(asked.priority or ()), *asked.paths]):
            await batch.choose(path)
        await batch.read_chosen()
    files = [reader.hand_over(real, reading) for real, reading in batch.readings.items()]
    skipped, omitted = batch.skipped_that_fit()
    reply: replies.BatchRead = {"files": files, "skipped": skipped}
    if omitted:
        reply.update({"omitted": {"skipped": omitted}, "hint": _HINT})
    elif batch.is_bounded_by_host and any(entry["reason"] == BUDGET for entry in skipped):
        reply["hint"] = "A result holds no more. Ask again for the skipped files."
    return reply


class _Batch:
    """Every chosen file counts as skipped for the budget until it has been read, so room is kept for its name."""

    def __init__(self, reader: Reader, snapshot: Snapshot, asked: params.BatchRead) -> None:
        self._reader, self._snapshot, self._client = reader, snapshot, snapshot.client
        limits = snapshot.view.files.limits
        self._max_files = limits.operations
        self._is_mcp = self._client.kind == "mcp"
        most = self._client.max_size + _MCP_HEADER_BYTES if self._is_mcp else limits.message_bytes // 2
        self._room = min(asked.max_total_tokens * BYTES_A_TOKEN, most) - _FRAME_BYTES
        self.is_bounded_by_host = self._is_mcp and most < asked.max_total_tokens * BYTES_A_TOKEN
        self._claims: dict[str, str] = {}
        for path, known_hash in (asked.known_hashes or {}).items():
            with contextlib.suppress(Refusal):
                self._claims[self._client.resolve(path)] = known_hash
        self._chosen: dict[str, bool] = {}  # Real paths, each with whether it was named outright.
        self._skipped: dict[str, str] = {}  # Names, each with its reason.
        self.readings: dict[str, Reading] = {}

    async def choose(self, path: str) -> None:
        with self._skipping_on_error(path):
            chosen = await selection.select(self._snapshot, path)
            if not chosen.reals:
                self._skipped[path] = "not_found"
                self._note_gone(path)
            for real in chosen.reals:
                if not chosen.is_one_file and len(self._chosen) >= self._max_files:
                    self._skipped[path] = BUDGET
                    break
                if chosen.is_one_file or not os.path.islink(real):
                    self._chosen[real] = chosen.is_one_file or self._chosen.get(real, False)
                    self._skipped[self._client.name_of(real)] = BUDGET

    async def read_chosen(self) -> None:
        for_names = sum(map(_skipped_size, self._skipped))
        most_for_names = self._room // 4
        for real, is_named in self._chosen.items():
            await asyncio.sleep(0)  # Small files are read on the event loop, which other clients need too.
            name = self._client.name_of(real)
            with self._skipping_on_error(name):
                reading = await self._prepare(real, is_named)
                size = self._size(reading.reply) if reading else 0
                if reading and size + min(for_names - _skipped_size(name), most_for_names) > self._room:
                    continue
                if reading:
                    self.readings[real] = reading
                del self._skipped[name]
                self._room, for_names = self._room - size, for_names - _skipped_size(name)

    def skipped_that_fit(self) -> tuple[list[replies.Skipped], int]:
        """Also how many are left out. Those skipped for the budget are left out first, since they tell the least."""
        room, listed = max(self._room, _MIN_SKIPPED_BYTES), dict(self._skipped)
        size = sum(_skipped_size(*entry) for entry in listed.items())
        if size > room:
            by_importance = sorted(listed, key=lambda name: listed[name] == BUDGET)
            for name in reversed(by_importance):
                if size + _OMITTED_BYTES > room:
                    size -= _skipped_size(name, listed.pop(name))
        return [{"path": name, "reason": reason} for name, reason in listed.items()], len(self._skipped) - len(listed)

    @contextlib.contextmanager
    def _skipping_on_error(self, name: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._skipped[name] = refusal.kind
        except OSError as error:
            self._skipped[name] = disk.refusal_for(error, name).kind

    def _note_gone(self, path: str) -> None:
        real = self._client.resolve(path)
        if real in self._client.sights and not os.path.lexists(real):
            show(Shown(real, "missing"))

    async def _prepare(self, real: str, is_named: bool) -> Reading | None:
        """None for a file that a folder or glob brought in, and that is gone or binary."""
        found = await self._snapshot.current(real)
        if found.state is None and not is_named:
            return None
        asked = params.Read(path=real, known_hash=self._claims.get(real))
        reading = await self._reader.prepare(self._client, real, found, asked)
        return reading if is_named or reading.form != "binary" else None

    def _size(self, reply: replies.Read) -> int:
        """Over MCP the text is sent as it is, and not as JSON."""
        if not self._is_mcp:
            return _json_size(reply)
        text = reply.get("content") or reply.get("diff", "")
        return _json_size({**reply, "content": "", "diff": ""}) + len(text.encode(errors="replace"))


def _skipped_size(name: str, reason: str = BUDGET) -> int:
    return _json_size({"path": name, "reason": reason})


def _json_size(value: object) -> int:
    """With the comma and the space that follow it in a list."""
    return len(json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")) + 2
