"""Tells which agent or sub-agent makes a call, so that each has a guard of its own."""

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from editd.core.bounded import Bounded
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.hooks.agents import Agent, Agents, Relay
from editd.service.hooks.events import HookEvent, Relayed
from editd.system import paths

_MAX_SUB_AGENTS = 1000
_MAX_ANNOUNCED = 64


class Caller(NamedTuple):
    """An agent, or one of its sub-agents."""

    agent: Agent
    sub_agent: str | None


class _Announced(NamedTuple):
    caller: Caller
    call_id: str | None
    call: Relayed
    cwd: str


class Callers:
    """Gives each sub-agent a client with its parent's name, and with sights of its own.

    All of a host's agents share its relay. Codex names the caller in each call's `_meta`. In Claude Code and opencode a
    "before" hook announces the call, which is then known by its id, or else by its tool and arguments.
    """

    def __init__(self, agents: Agents, clients: Clients) -> None:
        self._agents, self._clients = agents, clients
        self._sub_agents: Bounded[tuple[str, str], Client] = Bounded(_MAX_SUB_AGENTS, on_drop=clients.leave)
        self._announced: deque[_Announced] = deque(maxlen=_MAX_ANNOUNCED)

    def client_of(self, caller: Caller) -> Client:
        return self._acting_for(caller.agent.client, caller.sub_agent)

    def announce(self, caller: Caller, event: HookEvent, call: Relayed) -> None:
        self._announced.append(_Announced(caller, event.call_id, call, event.cwd))

    def of_call(self, client: Client, meta: object, tool: str, arguments: object) -> Client:
        """The client that makes a tool call which came through the relay of `client`."""
        if (relay := self._agents.relay_of(client)) is None:
            return client
        meta = meta if isinstance(meta, dict) else {}
        session, thread = meta.get("sessionId"), meta.get("threadId")
        if isinstance(session, str) and isinstance(thread, str):
            parent = _parent(relay, self._agents.find("codex", session))
            return self._acting_for(parent, None if thread == session else thread)
        if found := self._take_announced(relay, meta, Relayed(tool, arguments if isinstance(arguments, dict) else {})):
            acting = self._acting_for(_parent(relay, found.caller.agent), found.caller.sub_agent)
            acting.cwd = paths.real(found.cwd)
            return acting
        return client

    def on_leave(self, client: Client) -> None:
        """Ends what a client's sub-agents hold. Their sights stay, in case it comes back."""
        if client.agent is None and client not in self._sub_agents.values():
            for sub_agent in [each for each in self._sub_agents.values() if each.name == client.name]:
                self._clients.leave(sub_agent)

    def _take_announced(self, relay: Relay, meta: Mapping[str, Any], call: Relayed) -> _Announced | None:
        """The latest that fits, since an earlier one may have been refused before it got here."""
        call_id = meta.get("claudecode/toolUseId")
        fitting = [
            each
            for each in self._announced
            if (each.call_id == call_id if call_id else each.call == call)
            and each.caller.agent.belongs_with(relay.host, relay.process, relay.client.joined_root)
        ]
        if not fitting:
            return None
        self._announced.remove(fitting[-1])
        return fitting[-1]

    def _acting_for(self, parent: Client, sub_agent: str | None) -> Client:
        if sub_agent is None:
            return parent
        key = parent.name, sub_agent
        client = self._sub_agents.get(key) or Client(parent.name, parent.kind, parent.roots)
        self._sub_agents[key] = client
        client.path_env, client.cwd = parent.path_env, parent.cwd
        return client


def _parent(relay: Relay, agent: Agent | None) -> Client:
    """A second relay of one agent stays a client of its own. A relay that serves several agents acts for each."""
    own = relay.client
    if (
        agent is None
        or agent.has_ended
        or agent.client.root not in (own.root, *own.worktrees())
        or (agent.relay and relay.agent is None)
    ):
        return own
    agent.client.path_env = own.path_env
    return agent.client
