"""`undo`: one more change, which takes earlier ones back."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import cast

from editd.core.edit import reverting
from editd.core.edit.draft import Draft
from editd.core.text.version import State
from editd.protocol import advice, params, replies
from editd.protocol.errors import Refusal
from editd.protocol.settings import Settings
from editd.service.backup.backups import Backups
from editd.service.backup.points import Point
from editd.service.change.commit import Committed, Committer
from editd.service.change.plan import ChangeRequest, Plan
from editd.service.clients.client import Client
from editd.service.history.history import History, change_id
from editd.service.review.authorship import Authorship
from editd.service.review.changed_file import Whose
from editd.service.review.scope import Chooser
from editd.service.review.unstaging import Unstager
from editd.service.tasks.threads import in_thread
from editd.service.tasks.turns import Turns
from editd.service.undo import obstacles
from editd.service.undo.choice import Choices, not_kept
from editd.service.undo.lines import LinesBack
from editd.service.undo.steps import Blocked, Step, Steps, VersionLost, make_steps, states_of, steps_for
from editd.service.view.current import View
from editd.system.history import DISK, Query, Recorded, Ref, Store, Unavailable, Undoes, queries

_LIMIT_IN_FILES = 16  # An undo goes through at most this many times `limits.file_bytes`.
_MAX_SUSPECTS = 200
# Beyond so many conflicts, the file's latest change is named without checking that it is the one.
_MAX_INVESTIGATED = 50
_IN_SUBMODULE = "it is in a submodule. To undo the work there too, name that path"


class _InTheWay(Exception):
    def __init__(self, blocked: list[Blocked]) -> None:
        self.blocked = blocked


class Undoer:
    """Takes back the chosen changes as one change, or says which later change is in the way."""

    def __init__(
        self,
        settings: Settings,
        history: History,
        backups: Backups,
        view: View,
        choices: Choices,
        turns: Turns,
        committer: Committer,
        authorship: Authorship,
        unstager: Unstager,
    ) -> None:
        self._settings, self._history, self._backups = settings, history, backups
        self._view, self._choices, self._turns = view, choices, turns
        self._committer, self._authorship, self._unstager = committer, authorship, unstager

    async def undo(self, client: Client, asked: params.Undo) -> replies.Undone:
        is_bare = not (asked.change_id or asked.client or asked.since or asked.paths)
        # Clients with different roots can reach the same change, and it must not be undone twice.
        async with self._turns.take(("undo", root) for root in self._backups.roots_around(client.reach())):
            chosen, is_chosen, is_incomplete, work, in_submodules = await self._choices.choose(client, asked)
            changes = [change for change in chosen if change.files or not change.is_partial]
            if chosen and not changes:
                raise not_kept(chosen[0].id)
            steps = await self._history.run(lambda: steps_for(self._history.store, changes, is_chosen))
            lines = work and await self._by_lines(client, *work, steps, is_chosen)
            if lines:
                lines.skipped |= dict.fromkeys(in_submodules, _IN_SUBMODULE)
            left_out = _left_out(client, lines)
            if steps.skipped and not steps.steps:
                earlier = await self._choices.before(client, asked, changes[0].id) if is_bare else None
                raise _nothing_kept(client, steps, earlier)
            if work and lines and not steps.steps:
                raise _no_work(client, min(work[0].names), lines, asked, is_incomplete)
            if asked.paths and not steps.steps:
                raise Refusal("not_found", f"No change to those paths is left to undo. {advice.LIST_CHANGES}")
            committed, undoes = await self._commit(client, asked, steps, left_out)
        status = "would_undo" if asked.dry_run else "undone"
        reply = cast(replies.Undone, committed.reply(status, asked.dry_run))
        if lines:
            await self._unstager.follow(client, committed.drafts, reply)
            if left_out:
                reply["maybe"] = left_out
            if lines.committed:
                reply["committed"] = sorted(map(client.name_of, lines.committed))
        undone = {*undoes.whole, *(id for id, _ in undoes.files)}
        reply["undid"] = [change_id(change.id) for change in changes if change.id in undone]
        ids = {change.id for change in changes}
        if skipped := [
            *(change_id(one.id) for one in chosen if one.id not in ids),
            *_skipped_files(client, steps, lines),
        ]:
            reply["skipped"] = cast(list[str | replies.Skipped], skipped)
        if committed.outcome or asked.skip_conflicts:
            reply["conflicts"] = await self._conflicts(client, committed.outcome, ids)
        is_lost = any(reason != obstacles.ARRIVED for reason in steps.skipped.values())
        if is_incomplete or is_lost or any(change.is_partial for change in changes):
            reply["incomplete"] = True
        return reply

    async def _by_lines(
        self, client: Client, whose: Whose, point: Point, steps: Steps, is_chosen: Chooser
    ) -> LinesBack:
        lines = LinesBack(self._history, self._authorship, whose, point, await self._authorship.unsaved(client))
        try:
            await self._history.run(partial(lines.rewrite, steps, client.roots, is_chosen))
        except VersionLost as lost:
            raise not_kept(lost.change) from None
        return lines

    async def _commit(
        self, client: Client, asked: params.Undo, steps: Steps, maybe: list[replies.Maybe]
    ) -> tuple[Committed[list[Blocked]], Undoes]:
        store, undoes = self._history.store, Undoes()
        max_bytes = _LIMIT_IN_FILES * self._settings.limits.file_bytes

        def make(plan: Plan) -> list[Blocked]:
            blocked = make_steps(store, steps, max_bytes, plan)
            if blocked and not asked.skip_conflicts:
                raise _InTheWay(blocked)
            taken = steps.undoes(blocked)
            undoes.whole, undoes.files = taken.whole, taken.files
            return blocked

        await steps.back.list_contents(self._view, self._history, client, steps.reals, self._settings.limits.file_bytes)
        reals = steps.reals
        await in_thread(_require_within_reach, client, reals)
        is_sweeping = bool(steps.changes) and all(
            change.is_outside or change.author.method == "restore" for change in steps.changes
        )
        request = ChangeRequest(
            "undo",
            await in_thread(obstacles.targets_for, reals),
            asked.dry_run,
            asked.show_diff,
            gives_hashes=len(reals) <= self._settings.limits.operations,
            undoes=undoes,
            needs_thread=True,
            checks_syntax=not is_sweeping,
            carried=steps.back.carried,
            removes_emptied=is_sweeping or bool(steps.back.folders),
            force=asked.force,
        )
        try:
            return await self._committer.commit(client, request, make), undoes
        except _InTheWay as refused:
            raise await self._refusal(client, refused.blocked, {change.id for change in steps.changes}, maybe) from None
        except VersionLost as lost:
            raise not_kept(lost.change) from None
        except Unavailable as error:
            raise Refusal("io", str(error)) from None

    async def _refusal(
        self, client: Client, blocked: list[Blocked], ids: set[int], maybe: list[replies.Maybe]
    ) -> Refusal:
        conflicts = await self._conflicts(client, blocked, ids)
        first, (step, reason) = conflicts[0], blocked[0]
        message = f"Change {change_id(step.change.id)} cannot be undone in {client.name_of(step.real)}: {reason}."
        if "change_id" in first:
            message += f" Change {first['change_id']} by {first['by']} is in the way."
        elif self._view.buffers.modified_under(step.real):
            message += " Its unsaved text in an editor may be in the way."
        else:
            message += " A change that is not on record is in the way."
        if len(conflicts) > 1:
            message += f" There are {len(conflicts)} conflicts in all."
        if {one["change_id"] for one in maybe} & {conflict.get("change_id") for conflict in conflicts}:
            message += f" Some of what is in the way may be that client's. {advice.INCLUDE_MAYBE} Otherwise:"
        facts = {**first, "conflicts": conflicts, **({"maybe": maybe} if maybe else {})}
        return Refusal("stale", f"{message} {advice.SKIP_CONFLICTS}", **facts)

    async def _conflicts(self, client: Client, blocked: Sequence[Blocked], ids: set[int]) -> list[replies.Conflict]:
        """One for each file and change in the way. A step that only follows on a blocked one adds none."""
        unsaved = {real for root in client.roots for real in self._view.buffers.modified_under(root)}

        def find() -> list[replies.Conflict]:
            found: dict[str, dict[int, replies.Conflict]] = {}
            for number, (step, _) in enumerate(blocked):
                known = found.setdefault(step.real, {})
                culprit, is_proven = _in_the_way(self._history.store, step, ids, number < _MAX_INVESTIGATED)
                if step.real in unsaved and not is_proven:
                    culprit = None  # The person's typing is as likely, and is on no record.
                if is_proven or not known:
                    conflict: replies.Conflict = {"path": client.name_of(step.real), "by": DISK.name}
                    if culprit:
                        conflict.update({"change_id": change_id(culprit.id), "by": culprit.author.name})
                    known[culprit.id if culprit else 0] = conflict
            return [conflict for known in found.values() for conflict in known.values()]

        return await self._history.run(find)


def _require_within_reach(client: Client, reals: Collection[str]) -> None:
    if outside := next((real for real in reals if not client.reaches(real)), None):
        message = f"{outside} lies outside the workspace, {client.root}. Undo only some paths, or undo from above both."
        raise Refusal("outside_root", message, path=outside)


def _left_out(client: Client, lines: LinesBack | None) -> list[replies.Maybe]:
    return [
        {"path": client.name_of(real), "change_id": change_id(id)} for real, id in sorted(lines.maybe if lines else ())
    ]


def _no_work(client: Client, name: str, lines: LinesBack, asked: params.Undo, is_incomplete: bool) -> Refusal:
    message = "No change to those paths is left to undo." if asked.paths else f"{name[:80]} has no change here to undo."
    facts: dict[str, object] = {}
    if is_incomplete:
        facts["incomplete"] = True
        message += " But the record is incomplete: some of its changes may be missing."
    if lines.skipped:
        facts["skipped"] = _skipped_files(client, Steps([]), lines)
        real, reason = min(lines.skipped.items())
        message += f" As for {client.name_of(real)}, {reason}."
    if maybe := _left_out(client, lines):
        facts["maybe"] = maybe
        more = f" and {len(maybe) - 1} more" if len(maybe) > 1 else ""
        message += f" A change of {maybe[0]['path']}{more} may be {name[:80]}'s. {advice.INCLUDE_MAYBE}"
    return Refusal("not_found", f"{message} {advice.LIST_CHANGES}", **facts)


def _skipped_files(client: Client, steps: Steps, lines: LinesBack | None = None) -> list[replies.Skipped]:
    reasons = dict(lines.skipped if lines else {})
    reasons |= {real: reason for (_, real), reason in steps.skipped.items()}
    return [{"path": client.name_of(real), "reason": reason} for real, reason in sorted(reasons.items())]


def _nothing_kept(client: Client, steps: Steps, earlier: Recorded | None) -> Refusal:
    """`earlier` is the change that a bare undo does not go on to, since that may be good work."""
    (id, real), reason = min(steps.skipped.items(), key=lambda item: (-item[0][0], item[0][1]))
    skipped = _skipped_files(client, steps)
    more = f" The same goes for {len(skipped) - 1} more of its files." if len(skipped) > 1 else ""
    message = f"Change {change_id(id)} cannot be undone. What {client.name_of(real)} needs is not kept: {reason}.{more}"
    facts: dict[str, object] = {"change_id": change_id(id), "skipped": skipped, "incomplete": True}
    if earlier:
        facts["previous"] = change_id(earlier.id)
        message += f" The change before it is {change_id(earlier.id)}, by {earlier.author.name}."
    return Refusal("not_found", f"{message} {advice.NAME_CHANGE}", **facts)


def _in_the_way(store: Store, step: Step, ids: set[int], may_investigate: bool) -> tuple[Recorded | None, bool]:
    """The first later change after which the step no longer fits, or else the likeliest. The flag says which it is."""
    if step.in_the_way:
        return store.read(queries.by_id, step.in_the_way.change_id, step.real), True
    under = [step.real, *([step.moved_from] if step.moved_from else ())]
    later = store.read(queries.find, Query(under, after=step.change.id, only_standing=True, only_files_under=True))
    suspects = [change for change in reversed(later) if change.id not in ids]
    if may_investigate and not (step.moved_from or step.by_lines):
        fits = partial(_fits, store, *states_of(store, step))
        for change in suspects[:_MAX_SUSPECTS]:
            if any(file.real == step.real and fits(file.before) and not fits(file.after) for file in change.files):
                return change, True
    return suspects[-1] if suspects else None, False


def _fits(store: Store, before: State | None, after: State | None, ref: Ref | None) -> bool:
    state = store.state(ref)
    return (state is not None or ref is None) and not reverting.revert(Draft("", "", state, 0), before, after)
