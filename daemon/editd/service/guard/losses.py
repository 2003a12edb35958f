"""Tells an agent that somebody's command has removed its work.

When another program or agent changes a file that an agent has changed, the file becomes a *suspect* for that agent.
Nothing more is done until its next hook, which compares whose changes the file had before with whose it has now. So a
command that is still running counts, a stash that has been popped does not, and a hook with no suspects costs nothing.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import takewhile

from editd.core.bounded import Bounded
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.clients.client import Client
from editd.service.files.events import DISK, ChangeEvent, Source
from editd.service.guard import denials
from editd.service.history.history import History
from editd.service.review.authorship import Authorship
from editd.service.tasks.background import spawn
from editd.service.watch.workspaces import Workspaces
from editd.system.history import Query, Recorded, lineage, queries
from editd.system.history.records import GIT, has_copy

_MAX_AGENTS, _MAX_FILES, _MAX_CHANGES, _MAX_NOTICES = 1000, 100_000, 20, 5
_OF_PROGRAMS = (Source.OUTSIDE, Source.UNREAD, Source.DROPPED)


def is_command(change: Recorded) -> bool:
    """Whether it may have removed text without a look at it, as an edit cannot."""
    return change.is_outside or change.author.method in ("undo", "restore")


@dataclass
class _Follower:
    """What one agent is yet to be told, and has been."""

    changed: set[str] = field(default_factory=set)
    suspects: set[str] = field(default_factory=set)
    lost: dict[str, set[int]] = field(default_factory=dict)  # By file: its changes that are known to be gone.
    notices: dict[str, set[str]] = field(default_factory=dict)  # Each with the sub-agents that have heard it.


class Losses:
    """It follows the agents that send hooks."""

    def __init__(self, history: History, backups: Backups, workspaces: Workspaces, answer: Authorship) -> None:
        self._history, self._backups, self._workspaces, self._answer = history, backups, workspaces, answer
        self._followers: Bounded[str, _Follower] = Bounded(_MAX_AGENTS)

    def on_join(self, client: Client) -> None:
        """After a restart, an agent is back before its next hook, and may lose work in between."""
        if client.kind == "hook":
            self.follow(client)

    def follow(self, client: Client) -> None:
        if self._followers.use(client.name) is None:
            self._followers[client.name] = follower = _Follower()
            spawn(self._recall(client, follower))

    def forget(self, name: str) -> None:
        self._followers.pop(name, None)

    def on_change(self, event: ChangeEvent) -> None:
        author = self._followers.get(event.by)
        may_be_undo = author is not None and event.source is Source.SAVE
        if may_be_undo or (event.source in _OF_PROGRAMS and event.by == DISK):
            for follower in self._followers.values():
                if event.real in follower.changed:
                    follower.suspects.add(event.real)
        if author:
            author.suspects.discard(event.real)
            if len(author.changed) < _MAX_FILES:
                author.changed.add(event.real)

    async def take(
        self, client: Client, sub_agent: str | None, busy: Callable[[], Collection[str]], deadline: float
    ) -> list[str]:
        """The notices that this caller has not heard. Files that an edit tool is `busy` with wait for the next hook."""
        if (follower := self._followers.get(client.name)) is None:
            return []
        if follower.changed:
            with contextlib.suppress(TimeoutError, OSError):
                async with asyncio.timeout_at(deadline):
                    await self._workspaces.notice_changes(client)
        if follower.suspects and (reals := follower.suspects.difference(busy())):
            await self._examine(client, follower, reals, deadline)
        notices = [notice for notice, heard in follower.notices.items() if sub_agent not in heard]
        for notice in notices[:_MAX_NOTICES]:
            follower.notices[notice].add(sub_agent) if sub_agent else follower.notices.pop(notice)
        return notices[:_MAX_NOTICES]

    async def _recall(self, client: Client, follower: _Follower) -> None:
        """The agent may have changed files before its first hook, or before the daemon's start."""
        if client.name in self._history.authors:
            with contextlib.suppress(Refusal):
                follower.changed.update(await self._history.read(lineage.touched_by, [client.name], client.reach()))

    async def _examine(self, client: Client, follower: _Follower, reals: set[str], deadline: float) -> None:
        """What is not done by the deadline stays a suspect."""
        by_culprits: dict[frozenset[str], list[str]] = defaultdict(list)
        with contextlib.suppress(TimeoutError, Refusal, OSError):
            async with asyncio.timeout_at(deadline):
                await self._backups.settle(client)
                for real in sorted(reals):
                    if culprits := await self._culprits(client.name, real, follower):
                        by_culprits[culprits].append(client.name_of(real))
                    follower.suspects.discard(real)
        for culprits, names in by_culprits.items():
            who = f"A command of {denials.whose(culprits - {DISK})}" if culprits != {DISK} else "Another program"
            who += ", or another program," * (DISK in culprits and len(culprits) > 1)
            notice = (
                f"{who} has removed your changes to {denials.listed(names)}. Tell the user before you make them again: "
                "they may be in `git stash list`, and `editd undo` can bring them back."
            )
            follower.notices[notice] = set()

    async def _culprits(self, name: str, real: str, follower: _Follower) -> frozenset[str]:
        """A person who edits a part of the work is no command. So `disk` counts only if nothing is left of it."""

        def is_by_others_command(change: Recorded) -> bool:
            return is_command(change) and change.author.name != name and change.author.maybe != (name,)

        latest = await self._history.find(Query([real], only_files_under=True, limit=_MAX_CHANGES))
        if not (changes := list(takewhile(is_by_others_command, latest))):
            return frozenset()
        refs = changes[-1].files[0].before, changes[0].files[0].after
        if not all(map(has_copy, refs)):
            return frozenset()
        moves = await self._history.read(queries.moves_after, changes[0].id - 1) if refs[1] is None else ()
        if any(old == real for _, old, _ in moves):  # The work has gone along with the file.
            return frozenset()
        states = await self._history.run(lambda: list(map(self._history.store.state, refs)))
        found = await self._answer.uncommitted_in(real, states)
        had, has = ({origin.change_id for origin in origins if origin.by == name} for origins in found)
        if had - has and any(change.author.method == GIT.method for change in changes):  # Committed work is not lost.
            (earlier,) = await self._answer.uncommitted_in(real, states[:1], "HEAD@{1}")
            had &= {origin.change_id for origin in earlier}
        culprits = {one for change in changes for one in (change.author.name, *change.author.maybe)} - {name}
        if has and culprits == {DISK}:
            return frozenset()
        told, follower.lost[real] = follower.lost.get(real, set()), had - has
        return frozenset(culprits) if had - has - told else frozenset()
