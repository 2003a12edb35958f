"""Answers "what changed?", when asked or as it happens."""

import asyncio
import time

from editd.core.find.globs import Glob
from editd.protocol import replies
from editd.service.clients.client import Client
from editd.service.tasks.threads import spawn
from editd.service.watch.workspace import Workspace

# A batch goes out once events have paused this long, or have gone on that long.
_QUIET_S = 0.05
_MAX_DELAY_S = 1.0


def changes(client: Client, workspace: Workspace, since: str | None, globs: list[Glob] | None) -> replies.Changes:
    notes = {} if since is None else workspace.feed.since(since)
    reply: replies.Changes = {"clock": workspace.feed.clock(), "changes": []}
    if notes is None or (since is not None and not workspace.is_watched):
        reply["reset"] = True
    for real, note in sorted((notes or {}).items()):
        if globs is None or any(glob.matches(real) for glob in globs):
            is_listed = workspace.tree.lists(real) if note.exists else workspace.tree.admits(real)
            if is_listed:
                reply["changes"].append({"path": client.name_of(real), "kind": note.kind, "by": note.by})
    return reply


class Subscriptions:
    def __init__(self) -> None:
        self._pushers: dict[Client, asyncio.Task[None]] = {}

    def begin(self, client: Client, workspace: Workspace, globs: list[Glob] | None) -> str:
        self.end(client)
        clock = workspace.feed.clock()
        self._pushers[client] = spawn(_push(client, workspace, clock, globs))
        return clock

    def end(self, client: Client) -> None:
        if pusher := self._pushers.pop(client, None):
            pusher.cancel()


async def _push(client: Client, workspace: Workspace, clock: str, globs: list[Glob] | None) -> None:
    stirred = asyncio.Event()
    workspace.feed.listeners.add(stirred.set)
    if workspace.feed.since(clock) != {} or not workspace.is_watched:
        stirred.set()
    try:
        while True:
            await stirred.wait()
            latest = time.monotonic() + _MAX_DELAY_S
            while stirred.is_set() and time.monotonic() < latest:
                stirred.clear()
                await asyncio.sleep(_QUIET_S)
            await client.drain()  # A client that does not read costs one clock, not a queue.
            await workspace.catch_up(lambda stage, done: None)
            stirred.clear()
            batch = changes(client, workspace, clock, globs)
            clock = batch["clock"]
            if batch["changes"] or batch.get("reset"):
                client.notify("files/changed", batch)
    finally:
        workspace.feed.listeners.discard(stirred.set)
