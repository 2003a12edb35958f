"""`undo`: one more change, which takes earlier ones back."""

from typing import NamedTuple, cast

from editd.core.diff.rebase import Conflict
from editd.core.edit import writing
from editd.core.edit.draft import Draft
from editd.core.text.version import State
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.plan import Plan, Target
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.history.history import change_id, number_of
from editd.service.hub import Hub
from editd.service.methods.apply import multi_file_reply
from editd.service.methods.authors import authors_named
from editd.service.methods.history import states
from editd.service.methods.registry import handles
from editd.service.tasks.threads import in_thread
from editd.system.history import Query, Recorded

_MAX_SUSPECTS = 200
_MAX_BYTES = 1 << 30


class _Reversal(NamedTuple):
    change: Recorded
    real: str
    before: State | None
    after: State | None


class _Blocked(Exception):
    def __init__(self, reversal: _Reversal, conflict: Conflict) -> None:
        self.reversal, self.conflict = reversal, conflict


@handles(methods.UNDO)
async def undo(hub: Hub, client: Client, asked: params.Undo) -> replies.Undone:
    if sum((asked.change_id is not None, asked.client is not None, asked.anyone)) > 1:
        raise Refusal("invalid_params", "Give change_id or client, not both.")
    await hub.workspaces.notice_changes(client)
    async with hub.turns.take([("undo", client.root)]):  # So that no change is undone twice.
        author = asked.client and (await authors_named(hub, client, asked.client)).only()
        chosen = await _all_by(hub, client, author) if author else [await _one(hub, client, asked)]
        changes = [change for change in chosen if not change.is_partial]
        if not changes:
            raise _not_kept(chosen[0].id)
        reversals = await _reversals(hub, client, changes)
        targets = [Target(real, as_entry=True) for real in dict.fromkeys(reversal.real for reversal in reversals)]
        undoes = tuple(change.id for change in changes)
        request = ChangeRequest("undo", targets, asked.dry_run, asked.show_diff, needs_thread=True, undoes=undoes)
        try:
            committed = await hub.committer.commit(client, request, lambda plan: _revert(plan, reversals))
        except _Blocked as blocked:
            raise await _in_the_way(hub, client, blocked, undoes) from None
    reply = cast(
        replies.Undone, multi_file_reply(committed, "would_undo" if asked.dry_run else "undone", asked.dry_run)
    )
    reply["undid"] = [change_id(number) for number in undoes]
    if len(changes) < len(chosen):
        reply["skipped"] = [change_id(change.id) for change in chosen if change.is_partial]
    return reply


async def _one(hub: Hub, client: Client, asked: params.Undo) -> Recorded:
    history = hub.history
    if asked.change_id is not None:
        found = await history.find(Query(id=number_of(asked.change_id)))
        if not found or (found[0].files and not any(client.root_of(file.real) for file in found[0].files)):
            raise Refusal("not_found", f"There is no change {asked.change_id[:40]} here. List them with history.")
        if found[0].is_undone:
            raise Refusal("not_found", f"Change {asked.change_id} is already undone. To redo it, undo its undo.")
        return found[0]
    whose = Query([client.root]) if asked.anyone else Query(by=client.name)
    found = await history.find(whose._replace(only_standing=True, without_undos=True, limit=1))
    if not asked.anyone and (lost := history.unrecorded.get(client.name, 0)) > (found[0].id if found else 0):
        raise _not_kept(lost)
    if not found:
        raise Refusal("not_found", "There is nothing to undo. To undo someone else's change, pass its change_id.")
    return found[0]


async def _all_by(hub: Hub, client: Client, author: str) -> list[Recorded]:
    """What still stands of an author's work, newest first. Its undos of its own changes have already cancelled out."""
    done = await hub.history.find(Query(by=author))
    own, reach = {change.id for change in done}, client.reach()
    within = {change.id for change in await hub.history.find(Query(reach, author))}
    standing = [
        change
        for change in done
        if not change.is_undone
        and (change.id in within or (change.is_partial and not change.files))
        and not (change.undoes and await _rests_on(hub, change, own))
    ]
    if not standing:
        raise Refusal("not_found", f"{author[:80]} has no change here to undo. List its changes with history.")
    return standing


async def _rests_on(hub: Hub, undo: Recorded, own: set[int]) -> bool:
    """Whether an undo took back its own author's work, or an undo of that."""
    if own.issuperset(undo.undoes):
        return True
    undone = [change for number in undo.undoes for change in await hub.history.find(Query(id=number))]
    return any(change.undoes and own.issuperset(change.undoes) for change in undone)


async def _reversals(hub: Hub, client: Client, changes: list[Recorded]) -> list[_Reversal]:
    reversals: list[_Reversal] = []
    hashes: set[str] = set()
    size = 0
    for change in changes:
        for file in change.files:
            name = client.name_of(file.real)
            if client.resolve_to_change(file.real, as_entry=True) != file.real:
                raise Refusal("stale", f"A folder above {name} has become a symlink. Put the folder back first.")
            if (both := await states(hub, file)) is None:
                raise _not_kept(change.id)
            reversals.append(_Reversal(change, file.real, *both))
            size += sum(len(state.version.data) for state in both if state and state.version.hash not in hashes)
            hashes.update(state.version.hash for state in both if state)
            if size > _MAX_BYTES:
                raise Refusal(
                    "too_large", "That is too much to undo at once. Undo the latest changes by change_id first."
                )
    return reversals


def _revert(plan: Plan, reversals: list[_Reversal]) -> None:
    for reversal in reversals:
        try:
            writing.revert(plan.drafts[reversal.real], reversal.before, reversal.after)
        except Conflict as conflict:
            raise _Blocked(reversal, conflict) from None
    writing.pair_moves(plan.drafts.values())


async def _in_the_way(hub: Hub, client: Client, blocked: _Blocked, undoes: tuple[int, ...]) -> Refusal:
    """Names the first later change after which the reversal no longer fits."""
    reversal, name = blocked.reversal, client.name_of(blocked.reversal.real)
    later = await hub.history.find(Query([reversal.real], after=reversal.change.id, only_standing=True))
    suspects = [change for change in reversed(later) if change.id not in undoes]
    message = f"Change {change_id(reversal.change.id)} cannot be undone in {name}: {blocked.conflict}."
    for change in suspects[:_MAX_SUSPECTS]:
        file = next((file for file in change.files if file.real == reversal.real), None)
        if file and (both := await states(hub, file)) and not await in_thread(_fits, reversal, both[1]):
            culprit = change_id(change.id)
            advice = f"Change {culprit} by {change.by} is in the way. Undo that first, or edit the file."
            return Refusal("stale", f"{message} {advice}", path=name, change_id=culprit, by=change.by)
    return Refusal("stale", f"{message} A change that is not on record is in the way. Edit the file.", path=name)


def _fits(reversal: _Reversal, state: State | None) -> bool:
    try:
        writing.revert(Draft(reversal.real, "", state, _MAX_BYTES), reversal.before, reversal.after)
    except (Conflict, Refusal):
        return False
    return True


def _not_kept(number: int) -> Refusal:
    return Refusal(
        "not_found",
        f"The earlier text for change {change_id(number)} is not kept: it holds secrets, was forgotten, or could not "
        "be recorded. Edit the file, or undo another change by its change_id.",
    )
