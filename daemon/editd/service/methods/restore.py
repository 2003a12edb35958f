"""`checkpoint`, `restore` and `show`."""

import os
import stat
import time
from collections.abc import Collection
from functools import partial
from typing import cast

from editd.core.edit import reverting
from editd.core.read import reading
from editd.core.text.version import State, hash_in, is_folder
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.backup import points
from editd.service.backup.points import Point
from editd.service.change.plan import Plan
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.history.history import change_id
from editd.service.hub import Hub
from editd.service.methods import putting_back
from editd.service.methods.apply import multi_file_reply
from editd.service.methods.registry import handles
from editd.service.tasks.threads import in_thread
from editd.system import disk, paths
from editd.system.history import Store, Unavailable, manifest, queries
from editd.system.history.queries import Past
from editd.system.history.records import has_copy

_MAX_NOT_KEPT = 100
_CHANGED = "it has changed since it was last recorded, so there is no copy of it as it is now"
_IGNORED = "it is ignored now, so its changes are not on record"
_UNCOVERED = "No backup covered all of that time, so changes by other programs may not have been taken back."
_UNNAMED = "A file that is not on record, such as a secret, has changed since then too, and was not restored."


@handles(methods.CHECKPOINT)
async def checkpoint(hub: Hub, client: Client, asked: params.Checkpoint) -> replies.Checkpoint:
    name = asked.name or f"checkpoint-{change_id(time.time_ns() // 10**6)}"
    points.require_name(name)
    await hub.backups.checkpoint(client, name)
    backup = hub.backups.status(client.root)
    reply: replies.Checkpoint = {"checkpoint": name, "files": backup["files"], "skipped": backup["skipped"]}
    if backup["skipped"]:
        skipped = await hub.history.read(manifest.without_copy, client.root, _MAX_NOT_KEPT)
        limit = hub.settings.history.backup_file_bytes
        reply["not_kept"] = [
            {"path": client.name_of(real), "reason": "too large" if entry.size > limit else "over the budget"}
            for real, entry in skipped.items()
        ]
    return reply


@handles(methods.RESTORE)
async def restore(hub: Hub, client: Client, asked: params.Restore) -> replies.Restored:
    # Events can miss a change, such as a write through mmap, and a restore must know all that it overwrites.
    point = await hub.points.resolve(client, asked.to, is_thorough=True)
    changed = await hub.points.changed_since(client, point, client.reach() if asked.paths else client.roots)
    is_chosen = await _chooser(hub, client, asked.paths, changed)
    chosen = {real: past for real, past in changed.items() if is_chosen(real)}
    skipped = {real: reason for real, past in chosen.items() if (reason := _why_not(past))}
    wanted = {real: past for real, past in chosen.items() if real not in skipped}
    ignored = await hub.history.read(manifest.unlisted_since, client.root, point.id)
    skipped |= dict.fromkeys(await in_thread(_changed_among, ignored, is_chosen), _IGNORED)
    request = ChangeRequest(
        "restore",
        await in_thread(putting_back.targets_for, wanted),
        asked.dry_run,
        asked.show_diff,
        gives_hashes=False,
        needs_thread=True,
        checks_syntax=False,
        removes_emptied=True,
        force=asked.force,
    )
    try:
        committed = await hub.committer.commit(client, request, partial(_put_back, hub.history.store, wanted))
    except Unavailable as error:
        raise Refusal("io", str(error)) from None
    status = "would_restore" if asked.dry_run else "restored"
    reply = cast(replies.Restored, multi_file_reply(committed, status, asked.dry_run))
    reply["skipped"] = [
        {"path": client.name_of(real), "reason": reason}
        for real, reason in sorted((skipped | committed.outcome).items())
    ]
    if hint := await _why_incomplete(hub, client, point):
        reply.update({"incomplete": True, "hint": hint})
    return reply


@handles(methods.SHOW)
async def show(hub: Hub, client: Client, asked: params.Show) -> replies.Read:
    reals = putting_back.meanings(client, asked.path)
    point = await hub.points.resolve(client, asked.at)
    real = reals[-1]
    state = await _state_at(hub, client, point, real)
    if state and stat.S_ISLNK(state.mode):
        real = client.resolve(os.path.join(os.path.dirname(real), os.fsdecode(state.version.data)))
        state = await _state_at(hub, client, point, real)
    name = client.name_of(real)
    if state is None:
        raise Refusal("not_found", f"{name} did not exist at {asked.at}. List its changes with history.", path=name)
    page = params.Read(path=name, offset=asked.offset, limit=asked.limit, column=asked.column, encoding=asked.encoding)
    configured, max_size = partial(disk.configured_charset, real), asked.max_size or client.max_size
    reply = (await in_thread(reading.read, name, state.version, None, None, page, max_size, configured)).reply
    # A hash would pass for a claim on the file as it is now.
    return cast(replies.Read, {key: value for key, value in reply.items() if not key.endswith(("_hash", "_token"))})


async def _state_at(hub: Hub, client: Client, point: Point, real: str) -> State | None:
    name = client.name_of(real)
    past = (await hub.points.changed_since(client, point, [real])).get(real)
    if past and not past.is_disk_unchanged and not (past.has_arrived and not point.is_commit):
        return await hub.points.state(real, past)
    now = (await hub.view.current(client, real, as_entry=True)).on_disk
    if point.is_commit and not hub.history.is_private(real):
        return now if hub.workspaces.use(client, client.root).tree.lists(real) else None
    is_known = await hub.history.read(lambda db: bool(manifest.entry(db, real) or queries.latest(db, real)))
    if (past and past.has_arrived) or (now and not is_known):
        message = f"The record does not show what {name} was then: it was ignored, a secret, or not backed up."
        raise Refusal("not_found", f"{message} Read it to see what it is now.", path=name)
    return now


async def _chooser(hub: Hub, client: Client, asked: list[str] | None, known: Collection[str]) -> putting_back.Chooser:
    """Another worktree is someone else's, even if it lies within this one. It counts only if a path leads into it."""
    named = [client.entry_of(path) for path in asked or ()]
    nested = (top for top in client.reach() if top not in client.roots and paths.is_within(top, client.root))
    spared = [top for top in nested if not any(paths.is_within(real, top) for real in named)]
    is_asked = await putting_back.chooser(hub, client, asked, known)
    return lambda real: is_asked(real) and not any(paths.is_within(real, top) for top in spared)


def _why_not(past: Past) -> str | None:
    if past.has_arrived:
        return putting_back.ARRIVED
    if not has_copy(past.then):
        return f"{putting_back.NO_COPY_THEN}. {past.why_no_copy}"
    return None if has_copy(past.now) else putting_back.NO_COPY_NOW


def _changed_among(ignored: dict[str, manifest.Entry], is_chosen: putting_back.Chooser) -> list[str]:
    stamps = {real: disk.look(real) for real in ignored if is_chosen(real) and os.path.lexists(real)}
    return [real for real, stamp in stamps.items() if stamp and not ignored[real].has_stamp(stamp)]


def _put_back(store: Store, wanted: dict[str, Past], plan: Plan) -> dict[str, str]:
    """Returns the files that had to be skipped, with the reasons."""
    skipped = {}
    for real, past in wanted.items():
        draft = plan.drafts[real]
        if reason := _put_one_back(store, plan, real, past):
            skipped[real] = reason
        if reason or not draft.is_changed:
            putting_back.withdraw(draft)
        plan.spool(draft)
    skipped |= putting_back.withdraw_obstructed(plan)
    reverting.pair_moves(plan.drafts.values())
    return skipped


def _put_one_back(store: Store, plan: Plan, real: str, past: Past) -> str | None:
    draft, found = plan.drafts[real], plan.found[real]
    on_disk = None if is_folder(found.on_disk) else found.on_disk
    then = on_disk if past.is_disk_unchanged else points.load(store, past.then)
    if past.then and then is None:
        return putting_back.NO_COPY_THEN
    if not past.is_disk_unchanged and hash_in(on_disk) not in (past.now and past.now.hash, hash_in(then)):
        return _CHANGED
    if found.is_buffer and then:
        # There is no copy of what a person has typed, so only the recorded changes are taken out of it.
        steps = [(points.load(store, file.before), points.load(store, file.after)) for file in reversed(past.unsaved)]
        for before, after in [*steps, (then, on_disk)]:
            if conflict := reverting.revert(draft, before, after, is_strict=False):
                return f"it has unsaved text in an editor, and {conflict}"
    elif then or on_disk:
        draft.state, draft.is_touched = then, True
    return None


async def _why_incomplete(hub: Hub, client: Client, point: Point) -> str | None:
    if not point.is_covered or hub.backups.is_failing(client.root):
        return _UNCOVERED
    has_failed = any(root == client.root and id > point.id for (root, _), id in hub.history.unrecorded.items())
    return _UNNAMED if has_failed or await hub.history.read(queries.has_partial, client.root, point.id) else None
