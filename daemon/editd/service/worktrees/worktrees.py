"""Finds the worktree that a request is about, and tells an agent what its change means for the others."""

import contextlib
import os
import shlex
from collections.abc import Collection, Iterable

from editd.protocol import worktrees
from editd.protocol.declare import Record
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.clients.client import Client
from editd.service.history.history import History, number_of
from editd.service.worktrees.overlaps import Overlaps
from editd.system import paths
from editd.system.history import Query

# These consult a whole workspace, whatever their paths are. Any other method finds each path's workspace by itself.
_OF_RECORD = {"history", "show", "undo", "restore", "forget"}  # Only these reach a worktree that has been removed.
_OF_WORKSPACE = {
    *_OF_RECORD,
    "diff",
    "blame",
    "stage",
    "unstage",
    "undo_hunks",
    "assign",
    "plan_commit",
    "check",
    "references",
    "rename",
}


class Worktrees:
    """The package's first lines have the rules."""

    def __init__(self, history: History, backups: Backups, overlaps: Overlaps) -> None:
        self._history, self._backups, self._overlaps = history, backups, overlaps

    async def client_for(self, client: Client, method: str, asked: Record) -> Client:
        """The client itself, or its stand-in in the worktrees that the request leads into."""
        if method not in _OF_WORKSPACE:
            return client
        former = self._backups.former_worktrees(client) if method in _OF_RECORD else []
        roots = _roots_of(client, await self._places(client, asked), former)
        if set(roots) <= set(client.roots):
            return client
        served = client.within(sorted(roots, key=lambda root: root != client.root))
        for root in filter(self._backups.has_had_backup, roots):
            self._backups.open(served, root)
        return served

    async def after_request(self, client: Client, served: Client, method: str, reals: Collection[str]) -> list[str]:
        """As `after_change`, for a request that has changed those files."""
        notes = await self.after_change(client, reals)
        for root in served.roots if method in _OF_RECORD else ():
            known = self._history.backed_up.get(root)
            was_linked = known and known.repository and not paths.is_within(known.repository, root)
            if was_linked and os.path.isdir(root) and not worktrees.at(root):
                notes.append(_how_to_revive(root))
        return notes

    async def after_change(self, client: Client, reals: Collection[str]) -> list[str]:
        """Starts the backup wherever an agent has changed files, and returns what it is to be told."""
        if not (client.is_agent and reals):
            return []
        notes = []
        for root in _roots_of(client, reals):
            self._backups.open(client, root)
            if root not in client.roots and root not in client.worktrees_changed and root in client.worktrees():
                client.worktrees_changed.add(root)
                notes.append(
                    f"This change was made in the worktree {root}, and yours is {client.root}. "
                    "If you meant your own, take it back, and use a path within yours."
                )
        return notes + await self._overlaps.after_change(client, reals)

    async def _places(self, client: Client, asked: Record) -> list[str]:
        given = vars(asked)
        if named := given.get("paths") or ([given["path"]] if given.get("path") else []):
            return list(map(client.entry_of, named))
        with contextlib.suppress(Refusal):  # The handler says what is wrong with it.
            if id := given.get("change_id"):
                return [
                    file.real for change in await self._history.find(Query(id=number_of(id))) for file in change.files
                ]
        return []


def _roots_of(client: Client, reals: Iterable[str], former: Collection[str] = ()) -> list[str]:
    """Of a worktree that was removed and has come back as a plain folder, only one outside the root counts."""
    gone = [root for root in former if not (os.path.lexists(root) and client.reaches(root))]
    folders = {real if real in gone or os.path.isdir(real) else os.path.dirname(real) for real in reals}
    roots = (
        next((root for root in gone if paths.is_within(one, root)), None) or client.root_of(one) for one in folders
    )
    return sorted(set(filter(None, roots)))


def _how_to_revive(root: str) -> str:
    folder, spare = shlex.quote(root), shlex.quote(f"{root}.new")
    return (
        f"{root} is no longer a worktree, only a folder. To make it one again, with its files as they are, run this in "
        f"the repository: git worktree add --no-checkout {spare} BRANCH && mv {spare}/.git {folder} && rmdir {spare} "
        f"&& git worktree repair {folder} && git -C {folder} reset -q"
    )
