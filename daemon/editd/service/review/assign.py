"""`assign`: a person, or an agent, says whose a change was."""

import sqlite3
from collections.abc import Mapping
from functools import partial

from editd.protocol import advice, params, replies
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.points import COMMIT, Points
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.history.history import History, change_id, number_of
from editd.service.review.authorship import Authorship, Comparison, origins_in
from editd.service.review.scope import Chooser, authors_named, chooser
from editd.service.tasks.requests import protect_from_cancel
from editd.system.history import DISK, Author, Query, Recorded, attribution, lineage
from editd.system.history.changes import SAVE
from editd.system.history.records import ASSIGNED, GIT

_MAX_NAMED = 5

_Wanted = list[tuple[Recorded, set[str]]]  # Changes, each with those of its files that are meant.


class Assigner:
    """Changes only the record's authors, so nothing about it can be undone but by another `assign`."""

    def __init__(
        self, history: History, backups: Backups, points: Points, authorship: Authorship, clients: Clients
    ) -> None:
        self._history, self._backups, self._points = history, backups, points
        self._authorship, self._clients = authorship, clients

    async def assign(self, client: Client, asked: params.Assign) -> replies.Assigned:
        if not (asked.change_id or asked.paths):
            raise Refusal("invalid_params", f"Nothing was named. {advice.NAME_CHANGE_OR_PATHS}")
        if asked.change_id:
            wanted = await self._of_change(client, asked.change_id, asked.paths or None)
        else:
            wanted = await self._uncommitted(client, asked.paths)
        to = asked.to
        if to != DISK.name:
            to = (await authors_named(self._clients, self._history, client, to)).only()
        wanted = [(change, reals) for change, reals in wanted if reals]
        allowed = [one for one in wanted if not client.is_agent or (to == client.name and to in one[0].author.maybe)]
        if wanted and not allowed:
            message = (
                "An agent may only take a change that is marked as maybe its own. Ask the user to assign this one."
            )
            raise Refusal("invalid_params", message)
        for change, reals in allowed:
            if change.undoes and len(reals) < len(change.files):
                raise Refusal("invalid_params", f"Change {change_id(change.id)} is an undo. Assign all of it, or none.")
        protect_from_cancel()
        given = await self._history.run(lambda: self._history.store.write(_give, allowed, to))
        self._backups.intake.announce(to, (real for real, is_latest in given.items() if is_latest))
        reply: replies.Assigned = {"assigned": sorted(map(client.name_of, given)), "to": to}
        if left := sorted({real for _, reals in wanted for real in reals} - given.keys()):
            names = ", ".join(map(client.name_of, left[:_MAX_NAMED]))
            why = "are not marked as maybe yours" if len(allowed) < len(wanted) else "could not be split off"
            reply["hint"] = (
                f"The changes of {names}{' and more' if left[_MAX_NAMED:] else ''} {why}, and stay as they were."
            )
        elif not given:
            what = (
                "is in that change and not undone" if asked.change_id else "has an uncommitted change by disk on record"
            )
            reply["hint"] = f"None of those files {what}. {advice.LIST_CHANGES}"
        return reply

    async def _of_change(self, client: Client, id: str, paths: list[str] | None) -> _Wanted:
        await self._backups.settle(client)
        found = await self._history.find(Query(client.reach(), id=number_of(id)))
        if not found:
            raise Refusal("not_found", f"There is no change {id[:40]} here. {advice.LIST_CHANGES}")
        if found[0].is_undone:
            raise Refusal("not_found", f"Change {id} is undone, so it is nobody's work. {advice.LIST_CHANGES}")
        return [(found[0], _files(client, found[0], await chooser(self._history, client, paths)))]

    async def _uncommitted(self, client: Client, paths: list[str] | None) -> _Wanted:
        """The changes that `diff` finds to be nobody's, and not those that only carried their text, as a pop does."""
        comparison = await self._authorship.since(client, await self._points.resolve(client, COMMIT), paths)
        unowned = await self._history.run(partial(_unowned, comparison))
        found = await self._history.find(Query([client.root], [DISK.name], only_standing=True))
        return [(one, _files(client, one, unowned[one.id].__contains__)) for one in found if one.id in unowned]


def _unowned(comparison: Comparison) -> dict[int, set[str]]:
    """Each change by `disk` that the differences are made of, with the names that its files had then."""
    found: dict[int, set[str]] = {}
    for one, file in comparison.files():
        origins = origins_in(comparison, one, file)
        ids = {origin.change_id for origin in origins if origin.by == DISK.name and not origin.is_checkout}
        for revision in one.lineage.revisions:
            if revision.id in ids:
                found.setdefault(revision.id, set()).add(revision.file.real)
    return found


def _files(client: Client, change: Recorded, is_chosen: Chooser) -> set[str]:
    """Either name of a moved file stands for both."""
    standing = {file.real: file for file in change.files if not file.is_undone and client.root_of(file.real)}
    chosen = set(filter(is_chosen, standing))
    for file in standing.values():
        if file.moved_from in standing and not chosen.isdisjoint(names := {file.real, str(file.moved_from)}):
            chosen |= names
    return chosen


def _give(db: sqlite3.Connection, wanted: _Wanted, to: str) -> Mapping[str, bool]:
    """Says of each file that was given whether the latest change of it now is that author's."""
    given = {
        real for change, reals in wanted for real in attribution.give(db, change.id, reals, _author(change.author, to))
    }
    return {real: lineage.of(db, real).revisions[-1].author.name == to for real in given}


def _author(was: Author, to: str) -> Author:
    """The method stays if it says how the change was made, and not only how its author was found."""
    if was.method in (DISK.method, SAVE, ASSIGNED) or (to == DISK.name and was.method not in (GIT.method, "undo")):
        return DISK if to == DISK.name else Author(to, ASSIGNED)
    return Author(to, was.method)
