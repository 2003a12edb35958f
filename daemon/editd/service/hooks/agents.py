"""Makes one client of an agent's hooks and its relay."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from editd.core.bounded import Bounded
from editd.protocol import params
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.clients import KEPT_S, Clients, as_label, real_folder
from editd.service.hooks.events import HookEvent
from editd.service.hooks.names import Known, Names
from editd.system import paths
from editd.system.linux import processes
from editd.system.linux.processes import Process

_MAX_AGENTS = 1000
_LABEL_LENGTH = 60


@dataclass(eq=False)
class Relay:
    """A connected `editd mcp`. `host` is the name in its MCP `clientInfo`. `name` and `label` are its options."""

    client: Client
    host: str
    process: Process | None
    name: str | None
    label: str | None
    on_client: Callable[[Client], object]  # Tells its connection which client it is, at first and after a change.
    agent: "Agent | None" = None

    @property
    def is_free(self) -> bool:
        return self.agent is None or self.agent.has_ended


@dataclass(eq=False)
class Agent:
    """One session of a host. `client` is its relay's, or else one of the kind "hook"."""

    host: str
    session: str
    client: Client
    process: Process | None = None
    relay: Relay | None = None
    had_relay: bool = False  # Since its session last started or was resumed.
    has_hooks: bool = False
    has_ended: bool = False
    label: str | None = None
    prompts: int = 0
    last_prompt: int | None = None  # A hash of the latest event, if that was a prompt with an id.
    heard_at: float = 0.0

    def belongs_with(self, host: str, process: Process | None, root: str) -> bool:
        """Whether a relay with these facts comes from the same host as this agent."""
        overlap = paths.are_nested(root, self.client.joined_root) or root in self.client.worktrees()
        return process is not None and process == self.process and host.lower().startswith(self.host) and overlap


class Agents:
    """Pairs each session that sends hooks with a relay that the same host process started, whichever comes first.

    A session that has a name keeps it, also when it is resumed, and a new session takes its relay's. A relay's `--name`
    wins over both. A session takes one relay at a time, and a relay one session: another session gets it only after
    that one has ended. Without a relay of its own, an agent is a client for as long as its host runs. Codex's threads
    are sessions even without hooks. `on_end` is told when a session ends or its host is gone.
    """

    def __init__(self, clients: Clients, names: Names) -> None:
        self._clients, self._names = clients, names
        self._agents: Bounded[tuple[str, str], Agent] = Bounded(_MAX_AGENTS, on_drop=self.end)
        self._tops: Bounded[tuple[str, str], str] = Bounded(_MAX_AGENTS)  # The session of each sub-agent.
        self._relays: dict[Client, Relay] = {}
        self.on_end: list[Callable[[Agent], object]] = []

    def find(self, host: str, session: str) -> Agent | None:
        return self._agents.get((host, session))

    def restore(self) -> None:
        """After a restart: the agents whose hosts still run are back before their next hook."""
        for key, known in self._names.items():
            with contextlib.suppress(Refusal, OSError):
                if known.process and processes.is_running(known.process):
                    host, _, session = key.partition(" ")
                    agent = self._new_agent(host, session, os.fsdecode(known.root), os.fsdecode(known.root))
                    agent.process = known.process
                    self._join_alone(agent, None)

    def running(self) -> dict[str, Client]:
        """By name, the agents whose host or relay is running, and whose session has not ended."""
        self.poll()
        ended = {relay.client for relay in self._relays.values() if relay.agent and relay.agent.has_ended}
        return {client.name: client for client in self._clients if client.is_agent and client not in ended}

    def relay_of(self, client: Client) -> Relay | None:
        return self._relays.get(client)

    def with_top_session(self, event: HookEvent) -> HookEvent:
        """Copilot and Cursor may give a sub-agent's id as the session: its own, or that of the one above it."""
        top = self._tops.get((event.host, event.session), event.session)
        if (sub_agent := event.sub_agent or event.session) == top:
            return msgspec.structs.replace(event, session=top, sub_agent=None)
        self._tops[event.host, sub_agent] = top
        return msgspec.structs.replace(event, session=top, sub_agent=sub_agent)

    def sender_of(self, event: HookEvent, pid: int) -> Agent:
        """The agent that an event comes from, with a client that is connected. `pid` is that of `editd hook`."""
        agent = self.find(event.host, event.session) or self._new_agent(
            event.host, event.session, event.root, event.cwd
        )
        # A host may exit without waiting for its last hooks, and these then have another parent.
        may_be_orphan = agent.process and event.moment in ("failed", "stop", "end")
        self._hear(agent, agent.process if may_be_orphan else processes.starter_of(pid))
        agent.has_hooks = True
        agent.last_prompt = agent.last_prompt if event.moment == "prompt" else None
        if (agent.relay is None or agent.relay.process != agent.process) and (relay := self._free_relay(agent)):
            self._pair(agent, relay)
        elif agent.relay is None and agent.client not in self._clients:
            self._join_alone(agent, event.name)
        return agent

    def of_thread(self, relay: Relay, session: str) -> Agent:
        """The Codex thread that has made a call through that relay. Its hooks may never run."""
        root = relay.client.joined_root
        agent = self.find("codex", session) or self._new_agent("codex", session, root, relay.client.cwd or root)
        is_running = not agent.has_ended and agent.process and processes.is_running(agent.process)
        self._hear(agent, agent.process if is_running else relay.process)
        if agent.relay is None and relay.is_free and agent.client.joined_root == root:
            self._pair(agent, relay)
        elif agent.relay is None and agent.client not in self._clients:
            self._join_alone(agent, relay.name, "mcp")
        return agent

    def join_relay(
        self, hello: params.Hello, host: str, pid: int, name: str | None, on_client: Callable[[Client], object]
    ) -> None:
        """`Clients.join` for a relay. `name` is that of its `--name`."""
        process = processes.starter_of(pid)
        alone = [agent for agent in reversed([*self._agents.values()]) if not (agent.relay or agent.has_ended)]
        resumed = (agent for agent in alone if agent.client.name == hello.resume)
        related = (agent for agent in alone if agent.belongs_with(host, process, paths.real(hello.root)))
        if agent := next(resumed, None) or next(related, None):
            self._clients.leave(agent.client)
            if not (hello.resume or name or agent.had_relay):
                hello = params.Hello(**{**vars(hello), "resume": agent.client.name})
        client = self._clients.join(hello, "mcp")
        client.pid, client.cwd = process.pid if process else pid, processes.folder_of(pid)
        relay = Relay(client, host, process, name, hello.label and as_label(hello.label), on_client)
        self._relays[client] = relay
        on_client(client)
        if agent:
            self._pair(agent, relay)

    def on_leave(self, client: Client) -> None:
        """An agent whose relay goes away keeps its name and what it was shown."""
        if (relay := self._relays.pop(client, None)) and (agent := relay.agent):
            agent.relay = None
            if not agent.has_hooks:  # Nothing else shows that a thread is closed, to be resumed or reverted.
                agent.had_relay = False
                client.sights.forget_text()
            if not agent.has_ended and os.path.isdir(client.joined_root):
                self._join_alone(agent, None)

    def count_prompt(self, agent: Agent, event: HookEvent) -> int | None:
        """The prompt's number, or None if it has been counted: both the user and the project may have hooks."""
        if agent.last_prompt == (mark := hash((event.prompt_id, event.prompt))):
            return None
        agent.last_prompt = mark if event.prompt_id else None
        agent.prompts += 1
        agent.label = agent.label or as_label((event.prompt or "")[:_LABEL_LENGTH])
        self._publish(agent)
        return agent.prompts

    def end(self, agent: Agent) -> None:
        agent.has_ended = True
        self._remember(agent)
        for listener in self.on_end:
            listener(agent)
        self._leave_if_alone(agent)

    def poll(self) -> None:
        """Ends the agents whose hosts are gone. If a host cannot be seen, a day of silence counts as its end."""
        for agent in [agent for agent in self._agents.values() if not (agent.has_ended or agent.relay)]:
            with contextlib.suppress(OSError):  # Out of descriptors, so the next poll decides.
                is_silent = time.monotonic() - agent.heard_at > KEPT_S
                if not processes.is_running(agent.process) if agent.process else is_silent:
                    self.end(agent)

    def _hear(self, agent: Agent, process: Process | None) -> None:
        """A session that had ended, or that was in another process, has been resumed."""
        if agent.has_ended or process != agent.process:
            agent.had_relay = False
            if agent.relay is None and process:
                agent.client.pid = process.pid
        agent.process, agent.has_ended, agent.heard_at = process, False, time.monotonic()
        self._agents.use((agent.host, agent.session))

    def _leave_if_alone(self, agent: Agent) -> None:
        if agent.client in self._clients and agent.client not in self._relays:
            self._clients.leave(agent.client)

    def _new_agent(self, host: str, session: str, root: str, cwd: str) -> Agent:
        """Its client is a stand-in, which only holds the root and any name from before the daemon's restart."""
        name, prompts, *_ = self._names.get(f"{host} {session}") or Known("", 0)
        agent = Agent(host, session, Client(name, "hook", [real_folder(root)]), prompts=prompts)
        agent.client.cwd, agent.label = paths.real(cwd), self._clients.stored_label(name)
        self._agents[host, session] = agent
        return agent

    def _free_relay(self, agent: Agent) -> Relay | None:
        """The newest, unless one has this agent's name."""
        free = [
            relay
            for relay in reversed(self._relays.values())
            if relay.is_free and agent.belongs_with(relay.host, relay.process, relay.client.joined_root)
        ]
        return max(free, key=lambda relay: relay.client.name == agent.client.name, default=None)

    def _pair(self, agent: Agent, relay: Relay) -> None:
        if agent.relay:
            agent.relay.agent = None
        self._leave_if_alone(agent)
        if earlier := relay.agent:
            earlier.relay = None
        own = agent.client.name
        is_wanted = own and not agent.had_relay and relay.name in (None, own.rpartition("-")[0])
        if is_wanted and not any(client.name == own for client in self._clients):
            self._rename(relay, own)
        elif earlier:
            agent.prompts = max(agent.prompts, earlier.prompts)  # Their checkpoints share the relay's name.
            relay.client.sights.forget_text()  # That was shown in another conversation.
        agent.relay, agent.had_relay, relay.agent = relay, True, agent
        self._move(agent, relay.client)

    def _rename(self, relay: Relay, name: str) -> None:
        """Its connection goes on as the client of that name."""
        old = relay.client
        del self._relays[old]
        self._clients.leave(old)
        relay.client = self._clients.join(params.Hello(root=old.joined_root, resume=name, path_env=old.path_env), "mcp")
        relay.client.pid, relay.client.cwd = old.pid, old.cwd
        self._relays[relay.client] = relay
        relay.on_client(relay.client)

    def _join_alone(self, agent: Agent, name: str | None, kind: str = "hook") -> None:
        hello = params.Hello(root=agent.client.joined_root, name=name or agent.host, resume=agent.client.name)
        client = self._clients.join(hello, kind)
        client.pid, client.cwd = agent.process and agent.process.pid, agent.client.cwd
        self._move(agent, client)

    def _move(self, agent: Agent, client: Client) -> None:
        """Makes `client` the agent's, and hands it what the agent has been shown."""
        for real, sight in list(agent.client.sights.items()):
            if real not in client.sights:
                client.sights[real] = sight
        agent.client = client
        self._publish(agent)

    def _publish(self, agent: Agent) -> None:
        self._clients.set_label(agent.client, (agent.relay and agent.relay.label) or agent.label)
        self._remember(agent)

    def _remember(self, agent: Agent) -> None:
        root, process = os.fsencode(agent.client.joined_root), None if agent.has_ended else agent.process
        self._names.put(f"{agent.host} {agent.session}", Known(agent.client.name, agent.prompts, root, process))
