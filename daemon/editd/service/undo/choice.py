"""Which changes an `undo` means."""

import os
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from editd.protocol import advice, params, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.points import Point, Points
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.history.history import History, change_id, number_of
from editd.service.review.changed_file import Whose
from editd.service.review.scope import Chooser, authors_named, chooser
from editd.service.tasks.threads import in_thread
from editd.system import git, paths
from editd.system.git import entries
from editd.system.history import Query, Recorded, lineage, queries
from editd.system.history.records import GIT, Note

_PAGE = 50


class Choice(NamedTuple):
    """The changes to take back, newest first."""

    changes: list[Recorded]
    is_chosen: Chooser  # Which of their files.
    is_incomplete: bool = False  # Some that were meant are no longer on record, or never were.
    work: tuple[Whose, Point] | None = None  # If all of a client's work since a point is meant. Then there may be none.
    in_submodules: Collection[str] = ()  # The files in which that work is left, since `diff` does not show it.


class Choices:
    """Reads the record for the changes that the parameters of an `undo` mean."""

    def __init__(self, history: History, backups: Backups, points: Points, clients: Clients) -> None:
        self._history, self._backups, self._points = history, backups, points
        self._clients = clients

    async def choose(self, client: Client, asked: params.Undo) -> Choice:
        if sum((asked.change_id is not None, asked.client is not None, asked.anyone)) > 1:
            raise Refusal("invalid_params", "Name a change or a client, not both.")
        if asked.change_id is not None and asked.since:
            raise Refusal("invalid_params", "Name a change or a point to go back to, not both.")
        point = await self._points.resolve(client, asked.since) if asked.since else None
        if point is None:
            await self._backups.settle(client)
        is_chosen = await chooser(self._history, client, asked.paths)
        if asked.change_id is not None:
            return Choice([await self._by_id(client, asked.change_id)], is_chosen)
        is_chosen = partial(_is_here, client.roots, self._backups.roots.others_within(client), is_chosen)
        if asked.client or point:
            name = (
                None
                if asked.anyone
                else (await authors_named(self._clients, self._history, client, asked.client or "me")).only()
            )
            choice = await self._all_by(client, name, point or Point(0), is_chosen, asked.maybe)
            if name and (point is None or point.is_commit):
                return await self._without_submodules(client, name, asked.paths or [], choice)
            return choice
        return Choice([await self._latest(client, asked, is_chosen)], is_chosen)

    async def before(self, client: Client, asked: params.Undo, id: int) -> Recorded | None:
        """What a bare `undo` would have meant, had that change not come."""
        is_here = partial(_is_here, client.roots, self._backups.roots.others_within(client), bool)
        return await self._first(_latest_query(client, asked)._replace(before=id), is_here, needs_file=False)

    async def _first(self, query: Query, is_chosen: Chooser, *, needs_file: bool) -> Recorded | None:
        """The newest change with a chosen file that stands, or with no file on record."""
        query = query._replace(limit=1)
        while page := await self._history.find(query):
            for change in page:
                # A file that has arrived with no event has only stopped being ignored, which is no change of it.
                files = [file for file in change.files if file.time or file.note is not Note.ARRIVED]
                if any(is_chosen(one.real) and not one.is_undone for one in files) or not (change.files or needs_file):
                    return change
            query = query._replace(before=page[-1].id, limit=_PAGE)
        return None

    async def _by_id(self, client: Client, id: str) -> Recorded:
        found = await self._history.find(Query(id=number_of(id)))
        if not found or (found[0].files and not any(client.root_of(file.real) for file in found[0].files)):
            raise Refusal("not_found", f"There is no change {id[:40]} here. {advice.LIST_CHANGES}")
        if found[0].is_undone:
            raise Refusal("not_found", f"Change {id} is already undone. To redo it, undo its undo.")
        return found[0]

    async def _latest(self, client: Client, asked: params.Undo, is_chosen: Chooser) -> Recorded:
        """It never passes over a change that it cannot take back: the one before may be work that is wanted."""
        latest = await self._first(_latest_query(client, asked), is_chosen, needs_file=bool(asked.paths))
        lost = self._history.last_unrecorded(client.root, None if asked.anyone else client.name)
        if lost > (latest.id if latest else 0):
            raise not_kept(lost)
        if latest is None:
            raise Refusal("not_found", f"There is nothing to undo. {advice.UNDO_OTHERS}")
        if latest.author.method == GIT.method:
            id = change_id(latest.id)
            raise Refusal(
                "stale",
                f"The latest change, {id}, is git's: HEAD moved with it, and undo does not move HEAD back. Use git for "
                f"that. {advice.UNDO_FILES_ONLY}",
                change_id=id,
                by=latest.author.name,
            )
        return latest

    async def _all_by(
        self, client: Client, author: str | None, point: Point, is_chosen: Chooser, maybe: bool
    ) -> Choice:
        """What still stands of an author's work, or of everyone's. Undos of changes among them have cancelled out."""
        history, by, after = self._history, None if author is None else [author], 0 if point.is_commit else point.id
        found = await history.find(Query(client.roots, by, after=after, with_unnamed=True, or_maybe=True))
        done = [one for one in found if author in (None, one.author.name) or (maybe and one.files)]
        has_outrun = any(one.is_partial and one.author.maybe and not one.is_undone for one in found)
        own = {change.id for change in done}
        standing = [
            change
            for change in done
            if not change.is_undone
            and change.author.method != GIT.method
            and not (change.undoes and await self._rests_on(change, own))
        ]
        if point.is_time:  # Of a burst, only what came after that moment.
            standing = [change for change in map(partial(_since, point.id), standing) if change]
        if point.is_commit:
            standing = await self._points.uncommitted(client, point, standing)
        if not standing and author is None:
            raise Refusal("not_found", f"Nobody has a change here to undo. {advice.LIST_CHANGES}")
        was_pruned = await history.read(queries.was_pruned, by or (), point.id)
        is_incomplete = has_outrun or was_pruned or history.last_unrecorded(client.root, author) > point.id
        return Choice(standing, is_chosen, is_incomplete, (Whose(frozenset(by), maybe), point) if by else None)

    async def _without_submodules(self, client: Client, author: str, named: list[str], choice: Choice) -> Choice:
        """An author's work in a submodule is undone only if a path leads into that."""
        touched = await self._history.read(partial(lineage.touched_by, only_standing=True), [author], client.roots)
        tops = await in_thread(_submodules_with, client.root, list(touched))
        tops = [top for top in tops if not any(paths.is_within(client.entry_of(path), top) for path in named)]
        left = [real for real in touched if choice.is_chosen(real) and any(paths.is_within(real, top) for top in tops)]
        is_chosen = partial(_is_here, client.roots, tops, choice.is_chosen)
        return choice._replace(is_chosen=is_chosen, in_submodules=left)

    async def _rests_on(self, undo: Recorded, own: set[int]) -> bool:
        """Whether an undo took back some of those changes, or an undo of them."""
        if own.issuperset(undo.undoes):
            return True
        undone = [change for number in undo.undoes for change in await self._history.find(Query(id=number))]
        return any(change.undoes and own.issuperset(change.undoes) for change in undone)


def _is_here(roots: list[str], others: list[str], is_chosen: Chooser, real: str) -> bool:
    """Whether a chosen file lies in the caller's own worktree."""
    is_within = partial(paths.is_within, real)
    return is_chosen(real) and any(map(is_within, roots)) and not any(map(is_within, others))


def _submodules_with(root: str, reals: list[str]) -> list[str]:
    """Blocks. The repository's submodules, or none if no file lies in another repository."""
    top = worktrees.top_of(root)
    if top is None or all(worktrees.top_of(folder) == top for folder in set(map(os.path.dirname, reals))):
        return []
    try:
        return entries.submodules(top)
    except git.GitError as error:
        raise Refusal("io", f"{error} Nothing was undone. Try again.") from None


def _latest_query(client: Client, asked: params.Undo) -> Query:
    whose = Query([client.root], with_unnamed=True) if asked.anyone else Query(by=[client.name])
    return whose._replace(only_standing=True, without_undos=True)


def _since(moment: int, change: Recorded) -> Recorded | None:
    files = [file._replace(is_undone=file.is_undone or 0 < file.time <= moment) for file in change.files]
    return None if files and all(file.is_undone for file in files) else change._replace(files=files)


def not_kept(number: int) -> Refusal:
    return Refusal(
        "not_found",
        f"The earlier text for change {change_id(number)} is not kept: it holds secrets, was too large, not backed up "
        f"or forgotten, or could not be recorded. {advice.NAME_CHANGE}",
        incomplete=True,
    )
