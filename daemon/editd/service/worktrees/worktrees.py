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
from editd.service.clients.clients import Clients
from editd.service.history.history import History, change_id, number_of
from editd.service.review.scope import authors_named
from editd.service.worktrees.overlaps import Overlaps
from editd.system import paths
from editd.system.history import Query, lineage

# These consult a whole workspace, whatever their paths are. Any other method finds each path's workspace by itself.
_OF_RECORD = {"history", "show", "undo", "restore", "forget"}  # Only these reach a worktree that has been removed.
_OF_GIT = {"diff", "stage", "unstage", "undo_hunks", "assign", "plan_commit"}  # One worktree at a time.
_OF_WORKSPACE = {*_OF_RECORD, *_OF_GIT, "blame", "check", "references", "rename"}
_OF_WORK = {"diff", "stage", "plan_commit", "undo", "check"}  # These may be about all of a client's work.


class Worktrees:
    """The package's first lines have the rules."""

    def __init__(self, history: History, backups: Backups, clients: Clients, overlaps: Overlaps) -> None:
        self._history, self._backups, self._clients, self._overlaps = history, backups, clients, overlaps

    async def client_for(self, client: Client, method: str, asked: Record) -> Client:
        """The client itself, or its stand-in in the worktrees that the request leads into."""
        if method not in _OF_WORKSPACE:
            return client
        former = self._backups.roots.former_worktrees(client) if method in _OF_RECORD else []
        roots = _roots_of(client, await self._places(client, method, asked), former)
        if set(roots) <= set(client.roots):
            return client
        if len(roots) > 1 and method in _OF_GIT:
            names = " and ".join(map(client.name_of, roots))
            raise Refusal("invalid_params", f"Those paths lie in several worktrees: {names}. Ask about one at a time.")
        served = client.within(sorted(roots, key=lambda root: root != client.root))
        for root in filter(self._backups.roots.has_had_backup, roots):
            self._backups.open(served, root)
        return served

    async def left_out(self, client: Client, method: str, asked: Record) -> str | None:
        """What to say if a request with no path leaves out work that it might be taken to mean."""
        given = vars(asked)
        if method not in _OF_WORK or given.get("paths") or given.get("change_id"):
            return None
        with contextlib.suppress(Refusal):  # The handler says what is wrong.
            if method == "undo" and not (given.get("client") or given.get("since")):
                return await self._later_change(client, bool(given.get("anyone")))
            if not client.has_other_worktrees() or len(tops := client.reach()) == len(client.roots):
                return None
            is_everyones = method == "diff" or given.get("anyone") or (method == "check" and given.get("since"))
            if word := given.get("client") or (None if is_everyones else "me"):
                names = (await authors_named(self._clients, self._history, client, word)).names
                reals = await self._history.read(lineage.touched_by, names, tops, only_standing=True)
                gone = self._backups.roots.former_worktrees(client)
                if others := [top for top in _roots_of(client, reals, gone) if top not in (*client.roots, *gone)]:
                    return (
                        f"There are also changes by {', '.join(names)} in another worktree, which are left out: "
                        f"{', '.join(map(client.name_of, others))}. To reach them, give that folder as the path."
                    )
        return None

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
        for root in self._backups.open_around(client, set(map(os.path.dirname, reals))):
            if root not in client.roots and root not in client.worktrees_changed and root in client.worktrees():
                client.worktrees_changed.add(root)
                notes.append(
                    f"This change was made in the worktree {root}, and yours is {client.root}. "
                    "If you meant your own, take it back (with undo, name its path), and use a path within yours."
                )
        return notes + await self._overlaps.after_change(client, reals)

    async def _later_change(self, client: Client, is_anyones: bool) -> str | None:
        """For a bare `undo`. The root's log shows the worktrees within it, so their latest change may be meant."""
        gone, tops = self._backups.roots.former_worktrees(client), client.reach()
        if not gone and len(tops) == len(client.roots):
            return None
        await self._backups.settle(client)
        whose = Query([client.root]) if is_anyones else Query([*tops, *gone], [client.name])
        for change in await self._history.find(whose._replace(only_standing=True, without_undos=True, limit=1)):
            roots = _roots_of(client, (file.real for file in change.files), gone)
            if roots and set(roots).isdisjoint(client.roots):
                return (
                    f"The latest change, {change_id(change.id)}, stays, since it is in the worktree "
                    f"{client.name_of(roots[0])}. To take it back, name that change."
                )
        return None

    async def _places(self, client: Client, method: str, asked: Record) -> list[str]:
        given = vars(asked)
        if named := given.get("paths") or ([given["path"]] if given.get("path") else []):
            return list(map(client.entry_of, named))
        with contextlib.suppress(Refusal):  # The handler says what is wrong with it.
            if id := given.get("to" if method == "restore" else "change_id"):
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
