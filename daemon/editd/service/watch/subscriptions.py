"""Answers "what changed?", when asked or as it happens."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable

from editd.core.find.globs import Glob
from editd.protocol import replies
from editd.service.clients.client import Client
from editd.service.files.events import DISK
from editd.service.tasks.background import spawn
from editd.service.watch.feed import Changes, FeedEntry
from editd.service.watch.workspace import Workspace
from editd.system.tree import Tree

Extend = Callable[[replies.Changes], Awaitable[None]]  # Adds to a batch before it is sent.

# A batch goes out once events have paused this long, or have gone on that long.
_QUIET_S = 0.05
_MAX_DELAY_S = 1.0
_TICK_NS = 10_000_000  # A file's timestamps may lag this far behind the time of day.


def changes(client: Client, workspace: Workspace, since: str | None, globs: list[Glob] | None) -> replies.Changes:
    found = Changes({}, 0) if since is None else workspace.feed.since(since)
    reply: replies.Changes = {"clock": workspace.feed.clock(), "changes": []}
    if found is None or (since is not None and not workspace.is_watched):
        reply["reset"] = True
    if found:
        for real, note in sorted(found.notes.items()):
            is_wanted = globs is None or any(glob.matches(real) for glob in globs)
            if is_wanted and _has_changed(workspace.tree, real, note, found.since_ns):
                reply["changes"].append({"path": client.name_of(real), "kind": note.kind, "by": note.by or DISK})
    return reply


def _has_changed(tree: Tree, real: str, note: FeedEntry, since_ns: int) -> bool:
    """A file has not changed just because an ignore rule has."""
    if not note.exists:
        return not (tree.hides(real) and os.path.lexists(real))
    if note.by or not note.was_ignored:
        return bool(note.by) or not note.existed
    try:
        return os.lstat(real).st_ctime_ns >= since_ns - _TICK_NS
    except OSError:
        return False


class Subscriptions:
    """For each subscriber, a task that waits for the feed to move, and then pushes what `changes` would say.

    A host writes a file before its hook says who did. So a batch with a change by an unknown program also waits while
    `may_name_author` is true of the workspace's root, but no longer than any other batch may.
    """

    def __init__(self, may_name_author: Callable[[str], bool]) -> None:
        self._may_name_author = may_name_author
        self._pushers: dict[Client, asyncio.Task[None]] = {}

    def begin(self, client: Client, workspace: Workspace, globs: list[Glob] | None, extend: Extend | None) -> str:
        self.end(client)
        clock = workspace.feed.clock()
        self._pushers[client] = spawn(self._push(client, workspace, clock, globs, extend))
        return clock

    def end(self, client: Client) -> None:
        if pusher := self._pushers.pop(client, None):
            pusher.cancel()

    async def _push(
        self, client: Client, workspace: Workspace, clock: str, globs: list[Glob] | None, extend: Extend | None
    ) -> None:
        changed = asyncio.Event()
        workspace.feed.listeners.add(changed.set)
        changed.set()  # Something may have changed before this task started.
        try:
            while True:
                await changed.wait()
                latest = time.monotonic() + _MAX_DELAY_S
                while (changed.is_set() or self._awaits_author(workspace, clock)) and time.monotonic() < latest:
                    changed.clear()
                    await asyncio.sleep(_QUIET_S)
                await client.drain()  # A client that does not read costs one clock, not a queue.
                await workspace.catch_up()
                changed.clear()
                batch = changes(client, workspace, clock, globs)
                clock = batch["clock"]
                if extend:
                    await extend(batch)
                if batch["changes"] or batch.get("reset"):
                    client.notify("files/changed", batch)
        finally:
            workspace.feed.listeners.discard(changed.set)

    def _awaits_author(self, workspace: Workspace, clock: str) -> bool:
        found = workspace.feed.since(clock) if self._may_name_author(workspace.root) else None
        return found is not None and any(note.is_anonymous for note in found.notes.values())
