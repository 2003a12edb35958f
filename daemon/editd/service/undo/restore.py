"""`restore` and `show`: files as they were at a point."""

import contextlib
import os
import sqlite3
import stat
from functools import partial
from typing import cast

from editd.core.edit import reverting
from editd.core.read import reading
from editd.core.text.version import State, hash_in, is_folder
from editd.protocol import advice, params, replies
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.points import Point, Points
from editd.service.change.commit import Committer
from editd.service.change.plan import ChangeRequest, Plan
from editd.service.clients.client import Client
from editd.service.history.history import History
from editd.service.review.scope import Chooser, chooser, meanings
from editd.service.tasks.threads import in_thread
from editd.service.undo import obstacles
from editd.service.view.current import View
from editd.system import disk
from editd.system.history import Store, Unavailable, manifest, queries
from editd.system.history.queries import Past
from editd.system.history.records import has_copy

_CHANGED = "it has changed since it was last recorded, so there is no copy of it as it is now"
_IGNORED = "it is ignored or a secret, and has changed since then. There is no copy of it, so it stays"
_UNCOVERED = "No backup covered all of that time, so changes by other programs may not have been taken back."
_UNNAMED = "A file that is not on record may have changed since then too, and was not restored."


class Restorer:
    """Puts files back as they were at a point, or shows one as it was then."""

    def __init__(self, history: History, backups: Backups, points: Points, view: View, committer: Committer) -> None:
        self._history, self._backups, self._points = history, backups, points
        self._view, self._committer = view, committer

    async def restore(self, client: Client, asked: params.Restore) -> replies.Restored:
        # Events can miss a change, such as a write through mmap, and a restore must know all that it overwrites.
        point = await self._points.resolve(client, asked.to, is_thorough=True)
        changed = await self._points.changed_since(client, point, client.roots)
        is_chosen = await chooser(self._history, client, asked.paths, changed)
        chosen = {real: past for real, past in changed.items() if is_chosen(real)}
        skipped = {real: reason for real, past in chosen.items() if (reason := _why_not(past))}
        wanted = {real: past for real, past in chosen.items() if real not in skipped}
        unlisted = await self._history.read(manifest.unlisted, client.root)
        since = point.id, self._history.clock.time_of_day(point.id)
        skipped = dict.fromkeys(await in_thread(_changed_among, unlisted, *since, is_chosen), _IGNORED) | skipped
        request = ChangeRequest(
            "restore",
            await in_thread(obstacles.targets_for, wanted),
            asked.dry_run,
            asked.show_diff,
            gives_hashes=False,
            needs_thread=True,
            checks_syntax=False,
            removes_emptied=True,
            force=asked.force,
        )
        try:
            committed = await self._committer.commit(client, request, partial(_put_back, self._history.store, wanted))
        except Unavailable as error:
            raise Refusal("io", str(error)) from None
        status = "would_restore" if asked.dry_run else "restored"
        reply = cast(replies.Restored, committed.reply(status, asked.dry_run))
        reply["skipped"] = [
            {"path": client.name_of(real), "reason": reason}
            for real, reason in sorted((skipped | committed.outcome).items())
        ]
        if hint := await self._why_incomplete(client, point):
            reply.update({"incomplete": True, "hint": hint})
        return reply

    async def show(self, client: Client, asked: params.Show) -> replies.Read:
        reals = meanings(client, asked.path)
        point = await self._points.resolve(client, asked.at)
        real = reals[-1]
        state = await self._state_at(client, point, real)
        if state and stat.S_ISLNK(state.mode):
            real = client.resolve(os.path.join(os.path.dirname(real), os.fsdecode(state.version.data)))
            state = await self._state_at(client, point, real)
        name = client.name_of(real)
        if state is None:
            raise Refusal("not_found", f"{name} did not exist at {asked.at}. {advice.LIST_CHANGES}", path=name)
        page = params.Read(
            path=name, offset=asked.offset, limit=asked.limit, column=asked.column, encoding=asked.encoding
        )
        configured, max_size = partial(disk.configured_charset, real), asked.max_size or client.max_size
        reply = (await in_thread(reading.read, name, state.version, None, None, page, max_size, configured)).reply
        # A hash would pass for a claim on the file as it is now.
        return cast(replies.Read, {key: value for key, value in reply.items() if not key.endswith(("_hash", "_token"))})

    async def _state_at(self, client: Client, point: Point, real: str) -> State | None:
        name = client.name_of(real)
        past = (await self._points.changed_since(client, point, [real])).get(real)
        if past and not past.is_disk_unchanged and not (past.has_arrived and not point.is_commit):
            return await self._points.state(real, past)
        now = (await self._view.current(client, real, as_entry=True)).on_disk
        if point.is_commit and not self._history.is_private(real):
            return now if self._view.workspaces.use(client, client.root).tree.lists(real) else None
        is_known = await self._history.read(_is_followed, real)
        if (past and past.has_arrived) or (now and not is_known):
            message = f"The record does not show what {name} was then: it was ignored, a secret, or not backed up."
            raise Refusal("not_found", f"{message} Read it to see what it is now.", path=name)
        return now

    async def _why_incomplete(self, client: Client, point: Point) -> str | None:
        if not point.is_covered or self._backups.is_failing(client.root):
            return _UNCOVERED
        has_failed = self._history.last_unrecorded(client.root) > point.id
        return _UNNAMED if has_failed or await self._history.read(queries.has_partial, client.root, point.id) else None


def _why_not(past: Past) -> str | None:
    if past.has_arrived:
        return obstacles.ARRIVED if past.now else f"{obstacles.NO_COPY_THEN}. {past.why_no_copy}"
    if not has_copy(past.then):
        return f"{obstacles.NO_COPY_THEN}. {past.why_no_copy}"
    return None if has_copy(past.now) else obstacles.NO_COPY_NOW


def _is_followed(db: sqlite3.Connection, real: str) -> bool:
    """Whether every change of the file is on record."""
    entry = manifest.entry(db, real)
    return not entry.unlisted if entry else queries.latest(db, real) is not None


def _changed_among(unlisted: dict[str, manifest.Entry], id: int, moment: int, is_chosen: Chooser) -> list[str]:
    """Blocks. Those that have come or been written since. What happens inside an ignored folder is not seen."""
    changed = []
    for real, entry in unlisted.items():
        with contextlib.suppress(OSError):
            if is_chosen(real) and (stamp := disk.look(real)):
                is_written = not entry.is_folder and stamp.ctime_ns // 1000 > moment
                if is_written or (entry.unlisted > id and not entry.hash):
                    changed.append(real)
    return changed


def _put_back(store: Store, wanted: dict[str, Past], plan: Plan) -> dict[str, str]:
    """Returns the files that had to be skipped, with the reasons."""
    skipped = {}
    for real, past in wanted.items():
        draft = plan.drafts[real]
        if reason := _put_one_back(store, plan, real, past):
            skipped[real] = reason
        if reason or not draft.is_changed:
            obstacles.withdraw(draft)
        plan.spool(draft)
    skipped |= obstacles.withdraw_obstructed(plan)
    reverting.pair_moves(plan.drafts.values())
    return skipped


def _put_one_back(store: Store, plan: Plan, real: str, past: Past) -> str | None:
    draft, found = plan.drafts[real], plan.found[real]
    on_disk = None if is_folder(found.on_disk) else found.on_disk
    then = on_disk if past.is_disk_unchanged else store.state(past.then)
    if past.then and then is None:
        return obstacles.NO_COPY_THEN
    if not past.is_disk_unchanged and hash_in(on_disk) not in (past.now and past.now.hash, hash_in(then)):
        return _CHANGED
    if found.is_buffer and then:
        # There is no copy of what a person has typed, so only the recorded changes are taken out of it.
        steps = [(store.state(file.before), store.state(file.after)) for file in reversed(past.unsaved)]
        for before, after in [*steps, (then, on_disk)]:
            if conflict := reverting.revert(draft, before, after, is_strict=False):
                return f"it has unsaved text in an editor, and {conflict}"
    elif then or on_disk:
        draft.state, draft.is_touched = then, True
    return None
