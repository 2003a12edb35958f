"""Judges an agent's shell command before it runs."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence

from editd.core.bounded import Bounded
from editd.core.shell.reading import Area, Effect, Reading, Target, Uncommitted
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.change.permissions import Permissions
from editd.service.clients.client import Client
from editd.service.guard import accidents, denials
from editd.service.guard.denials import Place
from editd.service.guard.makers import Makers
from editd.service.guard.owners import Owners
from editd.service.guard.repeats import Repeats
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import offload
from editd.service.watch.workspaces import Workspaces
from editd.system import paths

_DESTROYING = (Effect.REMOVE, Effect.REPLACE)
# With these, a folder stands for all that is in it. git writes only the files that differ.
_ON_EACH_FILE = (*_DESTROYING, Effect.MOVE_AWAY, Effect.EDIT, Effect.APPEND, Effect.MODE)
_MAX_WORKTREES = 16
_BYTES_A_FILE = 2000  # Acting out a git call on a file takes about as long as scanning this much text.


class CommandGuard:
    """`running` gives the names of the agents that are running."""

    def __init__(
        self,
        permissions: Permissions,
        workspaces: Workspaces,
        backups: Backups,
        owners: Owners,
        makers: Makers,
        repeats: Repeats,
        running: Callable[[], Collection[str]],
    ) -> None:
        self._permissions, self._workspaces, self._backups = permissions, workspaces, backups
        self._owners, self._makers, self._repeats, self._running = owners, makers, repeats, running
        self._asked: Bounded[str, None] = Bounded(_MAX_WORKTREES)  # Those whose work has been asked for.

    def forbids(self, client: Client, reading: Reading) -> str | None:
        """Why the command may not run however often it is sent, if it crosses a fence or a reservation."""
        try:
            self._permissions.require_unpaused(client, [*reading.folders, *(one.path for one in reading.targets)])
            for target in reading.targets:
                for real in self._named_by(client, target):
                    self._permissions.require_unfenced(client, real)
        except Refusal as refusal:
            return refusal.message
        return None

    async def stops(
        self, client: Client, reading: Reading, call: object, place: Callable[[], Place], deadline: float
    ) -> str | None:
        """Why the command is stopped this once. What is not known by `deadline`, on the loop's clock, stops nothing."""
        tops = list(dict.fromkeys(top for git in reading.git for top in accidents.tops_of(git)))
        areas, ignored = list(_destroyed(reading)), list(_cleaned(reading))
        if not (tops or areas) or self._repeats.was_refused(client.name, call):
            return None
        found: list[accidents.Accident] = []
        precious: list[str] = []
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                precious += await self._backups.precious.within(areas, self._makers.of(client.name))
                precious += await self._backups.precious.within(
                    ignored, self._makers.of(client.name), only_ignored=True
                )
                if tops:  # It goes on after the deadline, so that the next command finds the answer cached.
                    found = await asyncio.shield(spawn(self._accidents(client, reading, tops)))
        if not (found or precious):
            return None
        self._repeats.note_refused(client.name, call)
        told = denials.of_accidents(found, there := place())
        return "\n".join([*told, *([denials.of_precious(precious, there)] if precious else []), denials.AGAIN])

    def after(self, reading: Reading) -> None:
        """Once git has run, it must be asked again what has changed. That is done now, while the model is thinking."""
        for top in {git.top for git in reading.git if git.changes_state}:
            if top and top in self._asked:
                spawn(self._owners.of_worktree(top, lambda real, is_staged: False))

    async def _accidents(self, client: Client, reading: Reading, tops: Sequence[str]) -> list[accidents.Accident]:
        running = self._running()
        if not any(git.discards for git in reading.git) and all(name == client.name for name in running):
            return []
        self._asked.update(dict.fromkeys(tops))
        work = {top: await self._owners.of_worktree(top, accidents.needed_by(reading.git)) for top in tops}
        size = sum(map(len, work.values())) * len(reading.git) * _BYTES_A_FILE
        return await offload(size, accidents.find, reading.git, work, client.name, running)

    def _named_by(self, client: Client, target: Target) -> Iterator[str]:
        """The target's own path, and the files in it if a fence may lie there."""
        if target.is_named and target.only is None:
            yield target.path
        if target.is_named and target.is_tree and target.effect in _ON_EACH_FILE:
            for top in self._permissions.fenced_near(client, target.path):
                inner = max(top, target.path, key=len)
                trees = (one.tree for one in self._workspaces if paths.are_nested(one.root, inner))
                files = (real for tree in trees for real in tree.files_under(max(inner, tree.root, key=len)))
                yield from filter(target.covers, (*[top] * os.path.lexists(top), *files))


def _destroyed(reading: Reading) -> Iterator[Area]:
    """What an earlier part has moved away is no longer there to destroy."""
    moved: list[Target] = []
    for target in reading.targets:
        if target.effect is Effect.MOVE_AWAY:
            moved.append(target)
        elif target.is_named and target.effect in _DESTROYING:
            yield _without(target, tuple(moved)) if moved else target


def _cleaned(reading: Reading) -> Iterator[Area]:
    """Where git removes ignored files. Anything else that it removes is uncommitted work."""
    moved = tuple(target for target in reading.targets if target.effect is Effect.MOVE_AWAY)
    for call in reading.git:
        if call.discards and Uncommitted.IGNORED in call.discards.kinds:
            yield from (_without(area, moved) if moved else area for area in call.discards.areas)


def _without(area: Area, others: Sequence[Area]) -> Area:
    def is_left(path: str) -> bool:
        real = f"{area.path}/{path}"
        return area.covers(real) and not any(other.covers(real) for other in others)

    return Area(area.path, area.is_tree, is_left) if area.is_tree or any(o.covers(area.path) for o in others) else area
