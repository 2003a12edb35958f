"""`overview`: every agent's uncommitted work in a repository's worktrees, and what is nobody's."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter

from editd.protocol import params, replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.points import COMMIT, Points
from editd.service.clients.client import Client
from editd.service.history.history import History
from editd.service.review.authorship import Authorship, Comparison, Owners
from editd.service.review.changed_file import Whose, described
from editd.system import paths
from editd.system.history import queries


class Overviewer:
    """`running` gives the running agents by name."""

    def __init__(
        self,
        history: History,
        backups: Backups,
        points: Points,
        authorship: Authorship,
        running: Callable[[], Mapping[str, Client]],
        overlaps: Callable[[Client], Awaitable[list[replies.Overlap]]],
    ) -> None:
        self._history, self._backups, self._points = history, backups, points
        self._authorship, self._running, self._overlaps = authorship, running, overlaps

    async def overview(self, client: Client, _: params.Nothing) -> replies.Overview:
        """A worktree that cannot be looked at is named in the hint, and hides none of the others."""
        tops, running = client.worktrees() or [client.root], self._running()
        agents = {
            name: _entry(name, other.root, other)
            for name, other in running.items()
            if any(paths.are_nested(other.root, top) for top in tops)
        }
        unowned, notes = list[str](), list[str]()
        for top in sorted(tops, key=lambda top: top != client.root):
            there = client if top == client.root else client.within([top])
            try:
                owners = await self._owners(there)
                unowned += (client.name_of(real) for real, one in owners.items() if one.has_unowned)
                if names := sorted({name for one in owners.values() for name in one.names | one.maybe}):
                    notes += await self._add_work(there, [_get(agents, name, top, running) for name in names])
            except Refusal as refusal:
                notes.append(f"The work in {top} is not listed. {refusal.message}")
        for name, agent in agents.items():
            agent["label"] = agent["label"] or self._history.labels.get(name)
        listed = sorted(agents.values(), key=lambda agent: (not agent["running"], agent["name"]))
        reply: replies.Overview = {"agents": listed, "unowned": unowned, "overlaps": await self._overlaps(client)}
        if notes:
            reply.update({"incomplete": True, "hint": " ".join(dict.fromkeys(notes))})
        return reply

    async def _owners(self, there: Client) -> dict[str, Owners]:
        """Outside a repository, all that is on record counts as uncommitted."""
        self._history.require_enabled()
        if self._backups.roots.has_had_backup(there.root):
            self._backups.open(there, there.root)
            await self._backups.settle(there)
        if worktrees.top_of(there.root):
            found = await self._authorship.uncommitted(there.root)
            return {file.real: file.owners if any(file.owners) else file.staged for file in found}
        comparison = await self._authorship.since(there, await self._points.resolve(there, COMMIT), None)
        return await self._history.run(comparison.owners)

    async def _add_work(self, there: Client, agents: list[replies.AgentWork]) -> list[str]:
        point = await self._points.resolve(there, COMMIT)
        comparison = await self._authorship.since(there, point, None)
        for agent in agents:
            await self._history.run(partial(_add, there, comparison, agent))
        was_pruned = await self._history.read(queries.was_pruned, [agent["name"] for agent in agents], point.id)
        return ["Some changes are no longer on record, so they are listed as nobody's."] * was_pruned


def _entry(name: str, root: str, running: Client | None) -> replies.AgentWork:
    return {
        "name": name,
        "label": running.label if running else None,
        "running": running is not None,
        "root": running.root if running else root,
        "files": [],
        "maybe": [],
        "entangled": [],
    }


def _get(agents: dict[str, replies.AgentWork], name: str, top: str, running: Mapping[str, Client]) -> replies.AgentWork:
    return agents.setdefault(name, _entry(name, top, running.get(name)))


def _add(client: Client, comparison: Comparison, agent: replies.AgentWork) -> None:
    own = replace(comparison, tangles=[], maybe=[], skipped={})
    works = own.works(Whose(frozenset([agent["name"]])))
    agent["files"] += sorted((described(client.name_of(work.real), work) for work in works), key=itemgetter("path"))
    entangled, maybe, skipped = own.left_out(client)
    agent["entangled"] += entangled
    agent["maybe"] += maybe
    if skipped:
        agent.setdefault("skipped", []).extend(skipped)
