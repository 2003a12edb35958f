"""The shell commands that agents are running. What changes on disk meanwhile is recorded as theirs."""

import asyncio
import os
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from editd.core.shell.reader import read_command
from editd.service.backup.backups import Backups
from editd.service.backup.tracker import Command
from editd.service.clients.client import Client
from editd.service.hooks.callers import Caller
from editd.service.hooks.events import HookEvent, Shell
from editd.service.hooks.reads import Planned, Reads
from editd.service.tasks.threads import spawn
from editd.service.watch.workspaces import Workspaces
from editd.system.shell_disk import ShellDisk

MAX_COMMAND_S = 600.0
_BACKUP_WAIT_S = 2.0  # Half of what `editd hook` waits for an answer.
_MAX_RUNNING = 256

_Key = tuple[Caller, Hashable]


class _Running(NamedTuple):
    command: Command
    reads: list[Planned]
    timer: asyncio.TimerHandle


class Commands:
    """A command ends with its "after", with its agent's turn, or after `MAX_COMMAND_S`. Its text is not kept.

    `on_changed` is told the name of an agent, and the files that its command has changed.
    """

    def __init__(
        self, workspaces: Workspaces, backups: Backups, reads: Reads, on_changed: Callable[[str, list[str]], None]
    ) -> None:
        self._backups, self._reads, self._on_changed = backups, reads, on_changed
        self._workspaces = workspaces
        self._running: dict[_Key, _Running] = {}

    async def before(self, caller: Caller, client: Client, event: HookEvent, shell: Shell) -> None:
        copy_until = asyncio.get_running_loop().time() + _BACKUP_WAIT_S
        key, reads = _key(caller, event, shell), await self._plan_reads(client, event, shell)
        # An agent may have moved on to another worktree of its repository.
        root = client.root_of(os.path.realpath(event.cwd)) or client.root
        self._workspaces.use(client, root)
        self._backups.start(root)
        await self._await_first_backup(caller, client)
        command = await self._backups.begin_command(root, client.name, copy_until)
        self._end(key)
        timer = asyncio.get_running_loop().call_later(MAX_COMMAND_S, self._end, key)
        self._running[key] = _Running(command, reads, timer)
        if len(self._running) > _MAX_RUNNING:
            self._end(next(iter(self._running)))

    async def after(self, caller: Caller, client: Client, event: HookEvent, shell: Shell) -> None:
        key = _key(caller, event, shell)
        running = self._running.get(key)
        if ending := self._end(key):
            await ending
        reads = running.reads if running else await self._plan_reads(client, event, shell)
        await self._reads.after_command(client, reads, shell.output)

    def roots(self) -> set[str]:
        """The workspaces in which a command is running."""
        return {running.command.root for running in self._running.values()}

    def end_turn(self, has_ended: Callable[[Caller], bool]) -> list[asyncio.Task[None]]:
        """Returns the tasks that record those commands' changes."""
        return [ending for key in list(self._running) if has_ended(key[0]) and (ending := self._end(key))]

    async def _await_first_backup(self, caller: Caller, client: Client) -> None:
        """It can take minutes, so only the commands of an agent's very first moments wait for it."""
        left = caller.agent.met_at + _BACKUP_WAIT_S - time.monotonic()
        if left > 0 and self._backups.why_none(client.root) is None and not self._backups.status(client.root)["ready"]:
            await asyncio.wait([spawn(self._backups.settle(client))], timeout=left)

    async def _plan_reads(self, client: Client, event: HookEvent, shell: Shell) -> list[Planned]:
        reading = read_command(shell.command, os.path.join(event.cwd, shell.folder), ShellDisk())
        return await self._reads.before_command(client, reading.reads)

    def _end(self, key: _Key) -> asyncio.Task[None] | None:
        if (running := self._running.pop(key, None)) is None:
            return None
        running.timer.cancel()
        return spawn(self._record(running.command))

    async def _record(self, command: Command) -> None:
        reals = await self._backups.end_command(command)
        if not command.overlapping:
            self._on_changed(command.name, reals)


def _key(caller: Caller, event: HookEvent, shell: Shell) -> _Key:
    return caller, event.call_id or hash(shell.command)
