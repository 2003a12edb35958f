"""The shell commands that agents are running. The backup judges by their text which changes are theirs."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

from editd.core.bounded import Bounded
from editd.core.shell.reader import read_command
from editd.core.shell.reading import Reading
from editd.protocol import worktrees
from editd.service.backup.authors import Command
from editd.service.backup.backups import HOOK_WAIT_S, Backups
from editd.service.clients.client import Client
from editd.service.guard.denials import Place
from editd.service.guard.guard import Guard
from editd.service.guard.makers import Writing
from editd.service.hooks import shells
from editd.service.hooks.callers import Caller
from editd.service.hooks.events import HookEvent, Shell
from editd.service.hooks.reads import Planned, Reads
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import in_thread
from editd.system import paths
from editd.system.history import RecordedFile
from editd.system.linux import processes
from editd.system.shell_disk import ShellDisk

MAX_COMMAND_S = 600.0
_MAX_RUNNING = 64  # For each agent or sub-agent.
_MAX_CALLERS = 1000

_Key = tuple[Caller, Hashable]


class _Running(NamedTuple):
    client: Client
    command: Command | None  # None if it writes nothing.
    reads: list[Planned]
    timer: asyncio.TimerHandle
    reading: Reading
    writing: Writing | None


class Commands:
    """A command ends with its "after", with its agent's turn, or after `MAX_COMMAND_S`. Its text is not kept.

    Only an "after" shows that it has run at all: a person may have declined it.
    """

    def __init__(self, backups: Backups, reads: Reads, guard: Guard) -> None:
        self._backups, self._reads, self._guard = backups, reads, guard
        self._running: dict[_Key, _Running] = {}
        self._heard = Bounded[Caller, None](_MAX_CALLERS)
        self._disk = ShellDisk()

    def note_event(self, caller: Caller) -> None:
        """If a caller's very first event is an "after", the "before" went to an earlier daemon."""
        self._heard[caller] = None

    async def before(
        self, caller: Caller, client: Client, event: HookEvent, shell: Shell, pid: int, deadline: float
    ) -> str | None:
        """The reason to deny the command, if there is one. `pid` is that of `editd hook`."""
        key, reading = _key(caller, event, shell), await self._read(event, shell)
        reads, command = await self._reads.before_command(client, reading.reads), None
        writing, guard = None, self._guard.commands
        if reading.may_write:
            if denial := guard.forbids(client, reading):
                return denial
            # The guard comes second, since it needs the record to be up to date.
            command = await self._backups.begin_command(client.name, reading, self._roots(client, event, reading))
            call = caller.sub_agent, _folder(event, shell), shell.command.strip()
            try:
                denial = await guard.stops(client, reading, call, partial(_place, client, event, shell, pid), deadline)
            except BaseException:
                self._withdraw(command)
                raise
            if denial:
                self._withdraw(command)
                return denial
            writing = self._guard.makers.begin(client.name, reading)
        self._end(key)
        timer = asyncio.get_running_loop().call_later(MAX_COMMAND_S, self._end, key)
        self._running[key] = _Running(client, command, reads, timer, reading, writing)
        if len(own := [each for each in self._running if each[0] == caller]) > _MAX_RUNNING:
            self._end(own[0])
        return None

    async def after(self, caller: Caller, client: Client, event: HookEvent, shell: Shell) -> list[str]:
        """Returns the files that have become the agent's, if that is known in time."""
        key = _key(caller, event, shell)
        running = self._running.get(key)
        ending = self._end(key, has_run=True)
        if ending and running and running.command and not self._backups.is_starting(running.command):
            await asyncio.wait([ending], timeout=HOOK_WAIT_S)
        if running:
            unrecorded = [
                target.path
                for target in running.reading.targets
                if target.is_named and client.sights[target.path].known and self._backups.precious.may_be(target.path)
            ]
            await self._reads.after_own_writes(client, filter(self._guard.makers.of(client.name), unrecorded))
            reads = running.reads
        else:
            reading = await self._read(event, shell)
            if reading.may_write and caller not in self._heard:
                roots = self._roots(client, event, reading)
                suspecting = spawn(self._backups.suspect_command(client.name, reading, roots, MAX_COMMAND_S))
                await asyncio.wait([suspecting], timeout=HOOK_WAIT_S)
            reads = await self._reads.before_command(client, reading.reads)
        await self._reads.after_command(client, reads, shell.output)
        return ending.result() if ending and ending.done() else []

    def owner_of(self, pid: int) -> Client | None:
        """The agent in whose shell that `editd` runs."""
        running = [shells.RunningCommand(key[0], one.client, one.reading) for key, one in self._running.items()]
        return shells.owner_of(pid, running)

    def seconds_in_command(self, name: str) -> float | None:
        """For how long the agent's oldest command has been running."""
        limits = [running.timer.when() for running in self._running.values() if running.client.name == name]
        return asyncio.get_running_loop().time() - min(limits) + MAX_COMMAND_S if limits else None

    def roots(self) -> set[str]:
        """The workspaces in which a command that may write is running."""
        return {root for running in self._running.values() if running.command for root in running.command.roots}

    def end_turn(self, has_ended: Callable[[Caller], bool]) -> list[asyncio.Task[list[str]]]:
        """Returns the tasks that record those commands' changes."""
        return [ending for key in list(self._running) if has_ended(key[0]) and (ending := self._end(key))]

    async def _read(self, event: HookEvent, shell: Shell) -> Reading:
        given = shell.command, _folder(event, shell), self._disk
        return await in_thread(read_command, *given) if "git" in shell.command else read_command(*given)

    def _roots(self, client: Client, event: HookEvent, reading: Reading) -> list[str]:
        """The workspaces that the command runs in or writes to, with the worktrees in a folder that it removes."""
        places = {paths.real(event.cwd), *reading.folders, *(target.path for target in reading.targets)}
        trees = [target.path for target in reading.targets if target.is_tree and target.is_named]
        within = (
            [top for top in client.worktrees() if any(paths.is_within(top, tree) for tree in trees)] if trees else []
        )
        return self._backups.open_around(client, {*within, *places}) or self._backups.open_around(client, [client.root])

    def _withdraw(self, command: Command) -> None:
        command.reading = Reading()
        self._backups.end_command(command, has_run=False)

    def _end(self, key: _Key, *, has_run: bool = False) -> asyncio.Task[list[str]] | None:
        if (running := self._running.pop(key, None)) is None:
            return None
        running.timer.cancel()
        if has_run and running.writing:
            self._guard.makers.end(running.writing)
            self._guard.commands.after(running.reading)
        judging = running.command and self._backups.end_command(running.command, has_run=has_run)
        return spawn(_note_own(running.client, running.reading, judging)) if judging else None


async def _note_own(client: Client, reading: Reading, judging: asyncio.Task[list[RecordedFile]]) -> list[str]:
    for file in await judging:
        if file.is_kept and file.real in client.sights:
            hashes = file.before and file.before.hash, file.after and file.after.hash
            client.sights.note_own(file.real, *hashes, is_fetched=not reading.only_edits(file.real))
    return [file.real for file in judging.result()]


def _folder(event: HookEvent, shell: Shell) -> str:
    return os.path.normpath(os.path.join(event.cwd, shell.folder))


def _place(client: Client, event: HookEvent, shell: Shell, pid: int) -> Place:
    folder = paths.real(_folder(event, shell))
    editd = [] if event.is_sandboxed else _words_for_editd(pid)
    return Place(client.name, folder, worktrees.top_of(folder), editd, client.name_of)


def _words_for_editd(pid: int) -> list[str]:
    """A shell has its host's PATH, as the hook does. If editd is not on that, it is started as the hook was."""
    with contextlib.suppress(OSError, ValueError):
        if not shutil.which("editd", path=processes.variables_of(pid).get("PATH", "")):
            words = (arguments := processes.arguments_of(pid))[: arguments.index("hook")]
            return words[-1:] if os.path.isabs(words[-1]) and os.access(words[-1], os.X_OK) else words
    return ["editd"]


def _key(caller: Caller, event: HookEvent, shell: Shell) -> _Key:
    return caller, event.call_id or hash(shell.command)
