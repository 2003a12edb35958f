"""Tells in which agent's shell an `editd` command runs.

It is in an agent's shell if it descends from that agent's host while one of the agent's commands runs. One host may run
commands of several agents at once. Then it is told from their text, or from a session's id in its environment.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from editd.core.shell.reading import Reading
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.hooks.callers import Caller
from editd.system.linux import processes


class RunningCommand(NamedTuple):
    """A shell command between its hooks."""

    caller: Caller
    client: Client
    reading: Reading


def owner_of(pid: int, running: Sequence[RunningCommand]) -> Client | None:
    """It refuses if the process belongs to one of several agents, and nothing shows to which."""
    for ancestor in processes.ancestors_of(pid) if running else ():
        if found := [one for one in running if one.caller.agent.process == ancestor]:
            return _choose(pid, found)
    return None


def _choose(pid: int, found: list[RunningCommand]) -> Client:
    if len(found) > 1:
        words, values = processes.arguments_of(pid), set(processes.variables_of(pid).values())
        signs: tuple[Callable[[RunningCommand], bool], ...] = (
            lambda one: bool(one.reading.editd_calls) or one.reading.is_opaque,
            lambda one: any(_fits(call, words) for call in one.reading.editd_calls),
            lambda one: one.caller.agent.session in values,
            lambda one: one.caller.sub_agent in values,
        )
        for shows in signs:
            found = list(filter(shows, found)) or found
    if len(names := sorted({one.client.name for one in found})) > 1:
        message = (
            f"This command may be that of {' or '.join(names)}, which share a host. Nothing was done: send it again."
        )
        raise Refusal("ambiguous", message, match_count=len(names), clients=names)
    return found[-1].client


def _fits(call: Sequence[str | None], words: Sequence[str]) -> bool:
    """Whether a process with those words may be that call, in which None stands for any number of unknown words."""
    if None not in call:
        return list(words[len(words) - len(call) :]) == list(call)
    rest = iter(words)
    return all(word in rest for word in call if word is not None)
