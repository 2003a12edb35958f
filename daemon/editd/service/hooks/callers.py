"""Tells which agent or sub-agent makes a call, so that each has a guard of its own."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from editd.core.bounded import Bounded, BoundedEach
from editd.core.edit.sight import Sight
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.hooks.agents import Agent, Agents, Relay
from editd.service.hooks.events import HookEvent, Relayed
from editd.service.hooks.receipts import Receipts
from editd.system import paths

_MAX_SUB_AGENTS = 1000
_MAX_ANNOUNCED = 64  # For each caller.


class Caller(NamedTuple):
    """An agent, or one of its sub-agents."""

    agent: Agent
    sub_agent: str | None


class _Announced(NamedTuple):
    call_id: str | None
    call: Relayed
    cwd: str


class Callers:
    """Gives each sub-agent a client with its parent's name, and with sights of its own. It keeps each caller's sights
    true to what its host reports of the model's conversation: a fork, a compaction, or a script's output.

    All of a host's agents share its relay. Codex names the caller in each call's `_meta`. In the other hosts a "before"
    hook announces the call, which is then known by its id, or else by its tool and arguments.
    """

    def __init__(self, agents: Agents, clients: Clients, receipts: Receipts) -> None:
        self._agents, self._clients, self.receipts = agents, clients, receipts
        self._sub_agents: Bounded[tuple[str, str], Client] = Bounded(_MAX_SUB_AGENTS, on_drop=clients.leave)
        self._announced: BoundedEach[Caller, int, _Announced] = BoundedEach(_MAX_ANNOUNCED)
        self._numbers = itertools.count()
        self._windows: Bounded[str, object] = Bounded(_MAX_SUB_AGENTS)  # Each Codex thread's latest context window.

    def client_of(self, caller: Caller, event: HookEvent) -> Client:
        client = self._acting_for(caller.agent.client, caller.sub_agent, is_fork=event.is_fork)
        if event.transcript:
            self.receipts.on_transcript(client.sights, event.transcript)
        if event.moment == "compact":
            self.receipts.on_compaction(client.sights)
        elif event.moment == "stop":
            self._drop_announced(caller.__eq__)
        return client

    def announce(self, caller: Caller, event: HookEvent, call: Relayed) -> None:
        self._announced[caller, next(self._numbers)] = _Announced(event.call_id, call, event.cwd)

    def of_call(self, client: Client, meta: object, tool: str, arguments: object) -> Client:
        """The client that makes a tool call which came through the relay of `client`."""
        if (relay := self._agents.relay_of(client)) is None:
            return client
        meta = meta if isinstance(meta, dict) else {}
        found = self._take_announced(relay, meta, Relayed(tool, arguments if isinstance(arguments, dict) else {}))
        session, thread = meta.get("sessionId") or meta.get("threadId"), meta.get("threadId")
        if isinstance(session, str) and isinstance(thread, str):
            acting = self._of_thread(relay, session, thread, meta)
        elif found:
            acting = self._acting_for(_parent(relay, found[0].agent), found[0].sub_agent)
        else:
            return client
        if found:
            acting.cwd = paths.real(found[1])
        return acting

    def on_end(self, agent: Agent) -> None:
        self._drop_announced(lambda caller: caller.agent is agent)

    def on_leave(self, client: Client) -> None:
        """Ends what a client's sub-agents hold. Their sights stay, in case it comes back."""
        if client.agent is None and client not in self._sub_agents.values():
            for sub_agent in [each for each in self._sub_agents.values() if each.name == client.name]:
                self._clients.leave(sub_agent)

    def _of_thread(self, relay: Relay, session: str, thread: str, meta: Mapping[str, Any]) -> Client:
        agent = self._agents.of_thread(relay, session)
        client = self._acting_for(_parent(relay, agent), None if thread == session else thread, is_fork=True)
        if isinstance(script := meta.get("itemId"), str):
            self.receipts.on_script(client.sights, script)
        if self._windows.get(thread, window := meta.get("windowId")) != window and not agent.has_hooks:
            self.receipts.on_compaction(client.sights)
        self._windows[thread] = window
        return client

    def _take_announced(self, relay: Relay, meta: Mapping[str, Any], call: Relayed) -> tuple[Caller, str] | None:
        """The caller and its folder, by the latest that fits: an earlier one may have been refused on its way."""
        if not self._announced:
            return None
        call_id = meta.get("claudecode/toolUseId") or meta.get("callId")
        fitting = [
            key
            for key, each in self._announced.items()
            if (each.call_id == call_id if call_id else each.call == call)
            and key[0].agent.belongs_with(relay.host, relay.process, relay.client.joined_root)
        ]
        latest = max(fitting, key=lambda key: key[1], default=None)
        return latest and (latest[0], self._announced.pop(latest).cwd)

    def _drop_announced(self, has_ended: Callable[[Caller], bool]) -> None:
        for key in [key for key in self._announced if has_ended(key[0])]:
            del self._announced[key]

    def _acting_for(self, parent: Client, sub_agent: str | None, *, is_fork: bool = False) -> Client:
        """A fork may hold what its parent had read, so it falls behind on that. None of it counts as shown."""
        if sub_agent is None:
            return parent
        key = parent.name, sub_agent
        if (client := self._sub_agents.get(key)) is None:
            client = Client(parent.name, parent.kind, parent.roots)
            for real, sight in parent.sights.items() if is_fork else ():
                client.sights[real] = Sight(sight.known)
        self._sub_agents[key] = client
        client.path_env, client.cwd = parent.path_env, parent.cwd
        return client


def _parent(relay: Relay, agent: Agent) -> Client:
    """A second relay of one agent stays a client of its own. A relay that serves several agents acts for each."""
    own = relay.client
    if (
        agent.has_ended
        or agent.client.root not in (own.root, *own.worktrees())
        or (agent.relay and relay.agent is None)
    ):
        return own
    agent.client.path_env = own.path_env
    return agent.client
