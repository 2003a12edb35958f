"""`diff`, `blame` and `undo_hunks`."""

from functools import partial
from operator import itemgetter
from typing import cast

from editd.core.edit import reviewing
from editd.core.edit.reviewing import Piece
from editd.core.text.version import State, hash_in
from editd.protocol import advice, params, replies
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.points import Points
from editd.service.change.commit import Committer
from editd.service.change.plan import ChangeRequest, Plan, Target
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.files.files import text_of
from editd.service.history.history import History, change_id
from editd.service.review.authorship import Authorship, Comparison
from editd.service.review.changed_file import Whose, Work, described, pieces_of
from editd.service.review.scope import authors_named
from editd.service.review.unstaging import Unstager
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.system.history import queries

_MAX_DIFF_BYTES = 16 << 20


class Reviewer:
    """Shows what has changed since a point, and who changed it, and takes hunks of that back."""

    def __init__(
        self,
        history: History,
        backups: Backups,
        points: Points,
        view: View,
        clients: Clients,
        authorship: Authorship,
        committer: Committer,
        unstager: Unstager,
    ) -> None:
        self._history, self._backups, self._points = history, backups, points
        self._view, self._clients, self._authorship = view, clients, authorship
        self._committer, self._unstager = committer, unstager

    async def diff(self, client: Client, asked: params.Diff) -> replies.Diff:
        point = await self._points.resolve(client, asked.since)
        authors = await authors_named(self._clients, self._history, client, asked.client) if asked.client else None
        if authors and not authors.names:
            return {"diff": "", "files": [], "entangled": [], "hint": authors.hint}
        whose = authors and Whose(frozenset(authors.names), asked.maybe)
        comparison = await self._authorship.since(client, point, asked.paths)
        reply = await self._history.run(partial(_diff, client, comparison, whose, asked.hunks))
        if authors:
            reply["clients"] = authors.names
        if "incomplete" not in reply and (
            not point.is_covered or (authors and await self._history.read(queries.was_pruned, authors.names, point.id))
        ):
            reply.update(
                {"incomplete": True, "hint": "The record since that point is not whole, so changes may be missing."}
            )
        return reply

    async def blame(self, client: Client, asked: params.OnePath) -> replies.Blame:
        real = client.resolve(asked.path)
        await self._view.current(client, real)  # It finds an outside change that the watcher has not yet reported.
        await self._backups.settle(client)
        if (state := (await self._view.current(client, real)).state) is None:
            raise await self._view.missing(client, real)
        if await in_thread(lambda: text_of(real, state.version).is_binary):
            raise Refusal(
                "binary",
                f"{asked.path} is binary, so it has no lines. {advice.LIST_CHANGES}",
                path=client.name_of(real),
            )
        runs = await self._history.run(partial(self._authorship.blame, real, state))
        lines: list[replies.BlamedLines] = [
            {"start": start, "end": end, "by": by or "", "change_id": change_id(id), "time": self._history.time_of(id)}
            for start, end, (by, id, *_) in runs
        ]
        return {"path": client.name_of(real), "lines": lines, "hash": state.version.hash}

    async def undo_hunks(self, client: Client, asked: params.UndoHunks) -> replies.UndoneHunks:
        if not asked.hunks:
            raise Refusal("invalid_params", "hunks is empty. Give ids from diff with hunks set.")
        point = await self._points.resolve(client, asked.since)
        authors = await authors_named(self._clients, self._history, client, asked.client) if asked.client else None
        whose = authors and Whose(frozenset(authors.names or [authors.only()]), asked.maybe)
        comparison = await self._authorship.since(client, point, asked.paths)
        wanted, planned = set(asked.hunks), dict[str, tuple[str | None, State | None]]()

        def choose() -> None:
            for work in comparison.works(whose):
                pieces = pieces_of(client.name_of(work.real), work)
                if chosen := [piece for piece in pieces if piece.hunk["id"] in wanted]:
                    wanted.difference_update(piece.hunk["id"] for piece in chosen)
                    planned[work.real] = hash_in(work.now), _without(work, chosen, pieces)

        await self._history.run(choose)
        planned = {client.resolve_to_change(real, as_entry=True): states for real, states in planned.items()}
        if wanted:
            raise Refusal(
                "stale", "The changes are no longer those that were listed, so nothing was undone. Look again."
            )

        def make(plan: Plan) -> None:
            for real, (hash, state) in planned.items():
                file = plan.drafts[real]
                if hash_in(file.state and file.changeable()) != hash:
                    message = f"{file.name} has changed just now, or has unsaved text. Save it, and look again."
                    raise Refusal("stale", message, path=file.name)
                file.state, file.is_touched = state, True

        targets = [Target(real, as_entry=True) for real in planned]
        request = ChangeRequest("undo", targets, asked.dry_run, needs_thread=True, force=asked.force)
        committed = await self._committer.commit(client, request, make)
        reply = cast(replies.UndoneHunks, committed.reply("would_undo" if asked.dry_run else "undone", asked.dry_run))
        await self._unstager.follow(client, committed.drafts, reply)
        return reply


def _diff(client: Client, comparison: Comparison, whose: Whose | None, with_hunks: bool) -> replies.Diff:
    files, patches, room = list[replies.DiffFile](), list[tuple[str, str]](), _MAX_DIFF_BYTES
    for work in comparison.works(whose):
        files.append(file := described(client.name_of(work.real), work))
        if room > 0:
            name, decoded = client.name_of(work.patched), partial(text_of, work.real)
            patches.append((name, reviewing.patch(name, work.base, work.base_with_work, decoded)))
            room -= len(patches[-1][1])
            if with_hunks:
                file["hunks"] = [piece.hunk for piece in pieces_of(file["path"], work)]
    # git takes the line about a binary file for prose only before the first real patch.
    patches.sort(key=lambda patch: (not patch[1].startswith("Binary"), patch[0]))
    entangled, maybe, skipped = comparison.left_out(client)
    files.sort(key=itemgetter("path"))
    reply: replies.Diff = {"diff": "".join(patch for _, patch in patches), "files": files, "entangled": entangled}
    if maybe:
        reply["maybe"] = maybe
    if skipped:
        reply["skipped"] = skipped
    if len(patches) < len(files):
        reply.update({"incomplete": True, "hint": "The diff is too large, so the later files have none. Name paths."})
    return reply


def _without(work: Work, chosen: list[Piece], every: list[Piece]) -> State | None:
    """With its last hunk, a change of the file's mode goes too."""
    return (
        work.now_without_work
        if work.now is None or len(chosen) == len(every)
        else reviewing.taken_back(work.now, chosen)
    )
