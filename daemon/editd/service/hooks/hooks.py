"""Answers the events of agent hosts."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from itertools import chain

from editd.protocol.replies import NewsItem
from editd.service.backup.backups import HOOK_WAIT_S, Backups
from editd.service.change.permissions import Permissions
from editd.service.clients.activity import Activities
from editd.service.clients.client import Client
from editd.service.files.events import DISK
from editd.service.guard.guard import Guard
from editd.service.hooks.agents import Agent, Agents
from editd.service.hooks.callers import Caller, Callers
from editd.service.hooks.commands import Commands
from editd.service.hooks.edits import Edits
from editd.service.hooks.events import METHODS, Change, HookEvent, Read, Relayed, Shell, Verdict
from editd.service.hooks.reads import Reads
from editd.service.view.current import View
from editd.service.view.news import News
from editd.service.worktrees.worktrees import Worktrees
from editd.system import paths

_MAX_NEWS_BYTES = 5000
_MAX_S = 1.75 * HOOK_WAIT_S  # An answer that comes after `editd hook` has given up is lost.


class Hooks:
    """Finds the client that an event comes from, and hands the event to the rules for its kind of tool."""

    def __init__(
        self,
        agents: Agents,
        callers: Callers,
        view: View,
        permissions: Permissions,
        backups: Backups,
        news: News,
        activities: Activities,
        worktrees: Worktrees,
        guard: Guard,
    ) -> None:
        self._agents, self._callers, self._view = agents, callers, view
        self._backups, self._news, self._activities = backups, news, activities
        self._worktrees, self._reads = worktrees, Reads(view, callers.receipts)
        self._guard, self.commands = guard, Commands(backups, self._reads, guard)
        self.edits = Edits(view, permissions, backups, guard.writes)
        self._answering: list[str] = []  # The root of each event that is being answered.

    async def answer(self, event: HookEvent, pid: int) -> Verdict:
        """`pid` is that of `editd hook`. A Refusal or an OSError means that editd has nothing to say."""
        event = self._agents.with_top_session(event)
        if event.moment in ("stop", "end") and self._agents.find(event.host, event.session) is None:
            return {}
        caller = Caller(self._agents.sender_of(event, pid), event.sub_agent)
        own = self._callers.client_of(caller, event)
        earlier_root = own.root
        own.follow(paths.real(event.cwd))
        if own.root != earlier_root and self._backups.roots.has_had_backup(own.root):
            self._backups.open(own, own.root)
        client = own.for_hook()
        if method := METHODS.get(type(event.tool)):
            path = getattr(event.tool, "path", None)
            self._activities.note_call(client.name, method, path and os.path.join(event.cwd, path))
        self._answering.append(root := client.root)
        self._guard.losses.follow(client)
        deadline = asyncio.get_running_loop().time() + _MAX_S
        try:
            verdict = await self._apply_rules(caller, client, event, pid, deadline)
            if event.moment == "before":
                self._news.before_call(client)
            if "denial" in verdict or event.takes_context:
                verdict = _adding(
                    verdict, await self._guard.losses.take(client, caller.sub_agent, self.edits.files, deadline)
                )
            return verdict
        finally:
            self._answering.remove(root)
            self.commands.note_event(caller)

    def may_name_author(self, root: str) -> bool:
        """Whether a host's call is under way in that folder, at whose end a change may get its author."""
        places = chain(self._answering, self.commands.roots(), self.edits.files())
        return any(paths.are_nested(place, root) for place in places)

    def on_end(self, agent: Agent) -> None:
        self._end_turn(lambda caller: caller.agent is agent)
        self._guard.losses.forget(agent.client.name)

    async def _apply_rules(
        self, caller: Caller, client: Client, event: HookEvent, pid: int, deadline: float
    ) -> Verdict:
        match event.tool:
            case None:
                await self._between_turns(caller, client, event)
            case Relayed() as call if event.moment == "before":
                self._callers.announce(caller, event, call)
            case Read() as read if event.moment != "before":
                await self._reads.after_read(client, event.cwd, read, has_failed=event.moment == "failed")
            case Shell() as shell if event.moment == "before":
                if denial := await self.commands.before(caller, client, event, shell, pid, deadline):
                    return {"denial": f"editd stopped this command, and none of it was run. {denial}"}
            case Shell() as shell:
                changed = await self.commands.after(caller, client, event, shell)
                return _telling(await self._worktrees.after_change(client, changed))
            case change if isinstance(change, Change):
                return await self._around_change(caller, client, event, change, deadline)
        return {}

    async def _between_turns(self, caller: Caller, client: Client, event: HookEvent) -> None:
        agent = caller.agent
        if event.attached:
            await self._reads.at_prompt(client, event.cwd, event.attached)
        if event.moment not in ("start", "compact") and (ending := self._end_turn(caller.__eq__)):
            await asyncio.wait(ending, timeout=HOOK_WAIT_S / 2)
        if caller.sub_agent:
            return
        if event.moment == "prompt":
            self._guard.repeats.on_prompt(agent.client.name)
        if event.moment == "end":
            self._agents.end(agent)
        elif event.moment == "prompt" and (number := self._agents.count_prompt(agent, event)):
            await self._backups.mark(agent.client, f"{agent.client.name}/{number}")

    def _end_turn(self, has_ended: Callable[[Caller], bool]) -> list[asyncio.Task[object]]:
        return [*self.edits.end_turn(has_ended), *self.commands.end_turn(has_ended)]

    async def _around_change(
        self, caller: Caller, client: Client, event: HookEvent, change: Change, deadline: float
    ) -> Verdict:
        if event.moment == "before":
            denial = await self.edits.before(caller, client, event, change)
            return {"denial": f"editd stopped this call, and nothing was changed. {denial}"} if denial else {}
        if event.moment == "failed":
            self.edits.drop(caller, event, change)
            return {}
        made = await self.edits.after(caller, client, event, change)
        notes = [note for file in made for note in file.notes]
        notes += await self._worktrees.after_change(client, [file.real for file in made])
        with contextlib.suppress(TimeoutError, OSError):  # A file that changed a moment ago is news too.
            async with asyncio.timeout_at(deadline):
                await self._view.workspaces.notice_changes(client)
        return _telling([*notes, *map(_in_words, await self._news.take(client, _MAX_NEWS_BYTES))])


def _telling(notes: list[str]) -> Verdict:
    return {"context": "\n".join(f"editd: {note}" for note in notes)} if notes else {}


def _adding(verdict: Verdict, notices: list[str]) -> Verdict:
    texts = (_telling(notices).get("context"), verdict.get("context"))
    return {**verdict, "context": "\n".join(filter(None, texts))} if notices else verdict


def _in_words(item: NewsItem) -> str:
    what = "deleted" if item.get("deleted") else "changed"
    told = f"{item['path']} was {what} by {'another program' if item['by'] == DISK else item['by']} since you read it."
    return f"{told}\n{item['diff']}" if "diff" in item else told
