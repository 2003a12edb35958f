"""The methods that list, review and take back what is on record."""

import time
from functools import partial

from editd.core.edit import draft
from editd.core.text.version import is_folder
from editd.protocol import methods, params, replies
from editd.service.backup import points
from editd.service.clients.client import Client
from editd.service.files.files import text_of
from editd.service.history.history import History, change_id, number_of
from editd.service.hub import Hub
from editd.service.methods.registry import forward, handles
from editd.service.review.scope import authors_named, meanings
from editd.service.tasks.requests import protect_from_cancel
from editd.system import paths
from editd.system.history import Query, Recorded, RecordedFile, checkpoints, manifest
from editd.system.history.records import Note

_MAX_DIFF_BYTES = 16 << 20  # Of one reply. A burst may have changed a whole tree.
_MAX_NOT_KEPT = 100

forward(methods.UNDO, lambda hub: hub.undoer.undo)
forward(methods.RESTORE, lambda hub: hub.restorer.restore)
forward(methods.SHOW, lambda hub: hub.restorer.show)
forward(methods.DIFF, lambda hub: hub.reviewer.diff)
forward(methods.BLAME, lambda hub: hub.reviewer.blame)
forward(methods.UNDO_HUNKS, lambda hub: hub.reviewer.undo_hunks)
forward(methods.STAGE, lambda hub: hub.stager.stage)
forward(methods.UNSTAGE, lambda hub: hub.unstager.unstage)
forward(methods.PLAN_COMMIT, lambda hub: hub.commit_planner.plan)
forward(methods.OVERVIEW, lambda hub: hub.overviewer.overview)
forward(methods.ASSIGN, lambda hub: hub.assigner.assign)


@handles(methods.HISTORY)
async def history(hub: Hub, client: Client, asked: params.History) -> replies.History:
    reach = client.reach()
    under = meanings(client, asked.path) if asked.path else reach
    number = None if asked.change_id is None else number_of(asked.change_id)
    after = (await hub.points.resolve(client, asked.since)).id if asked.since else 0
    if not asked.since:
        await hub.backups.settle(client)
    authors = await authors_named(hub.clients, hub.history, client, asked.client) if asked.client else None
    if authors and not authors.names:
        return {"entries": [], "hint": authors.hint}
    found = await hub.history.find(Query(under, authors and authors.names, number, after, limit=asked.limit))
    listing = _Listing(hub.history, client, reach, under if asked.show_diff else [])
    reply: replies.History = {"entries": await hub.history.run(lambda: [listing.entry(change) for change in found])}
    if listing.diff_bytes > _MAX_DIFF_BYTES:
        reply["hint"] = "There were too many diffs, so the later files have none. Ask for one path or one change."
    if hub.backups.is_failing(client.root):
        failing = "The backup is failing, so other programs' changes may be missing here. Run editd doctor."
        reply["hint"] = f"{failing} {reply.get('hint', '')}".strip()
    if asked.checkpoints:
        since = found[-1].id if len(found) == asked.limit else after
        named = await hub.history.read(checkpoints.newest, client.root, since, asked.limit)
        reply["checkpoints"] = [{"name": name, "time": hub.history.time_of(id)} for name, id in named]
    return reply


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


@handles(methods.FORGET)
async def forget(hub: Hub, client: Client, asked: params.OnePath) -> replies.Forgotten:
    reals = meanings(client, asked.path)
    await hub.backups.settle(client)
    protect_from_cancel()
    for real in reals:
        hub.files.cache.clear(real)  # Or the next outside change would record the text again.
    counts = [await hub.backups.forget(real) for real in reals]
    hub.authorship.comparer.forget()
    return {"path": client.name_of(reals[0]), "forgotten": sum(counts)}


class _Listing:
    """Turns changes into a reply's entries, in a thread. It names only files within `reach`."""

    def __init__(self, history: History, client: Client, reach: list[str], with_diffs: list[str]) -> None:
        self._history, self._client, self._reach, self._with_diffs = history, client, reach, with_diffs
        self.diff_bytes = 0

    def entry(self, change: Recorded) -> replies.Entry:
        author = change.author
        files = sorted(change.files, key=lambda file: file.real) if change.is_outside else change.files
        entry: replies.Entry = {
            "change_id": change_id(change.id),
            "time": self._history.time_of(change.id),
            "by": author.name,
            "method": author.method,
            "files": [self._file(change, file) for file in files if _is_among(file, self._reach)],
        }
        if change.is_undone:
            entry["undone"] = True
        if author.is_inferred:
            entry["inferred"] = True
        if author.maybe:
            entry["maybe"] = list(author.maybe)
        if any(file.note is Note.UNSAVED for file in files):
            entry["on_disk"] = False
        return entry

    def _file(self, change: Recorded, file: RecordedFile) -> replies.RecordedFile:
        name = self._client.name_of(file.real)
        listed: replies.RecordedFile = {"path": name, "status": draft.status_of(file.before, file.after)}
        if not file.is_kept:
            listed["kept"] = False
        if file.note is Note.UNSAVED:
            listed["on_disk"] = False
        if file.is_undone:
            listed["undone"] = True
        # A burst may have any number of files, so only those that were asked about get a diff.
        wants_diff = _is_among(file, self._with_diffs) if change.is_outside else bool(self._with_diffs)
        if wants_diff and self.diff_bytes <= _MAX_DIFF_BYTES and (diff := self._diff(name, file)) is not None:
            listed["diff"] = diff
            self.diff_bytes += len(diff)
        return listed

    def _diff(self, name: str, file: RecordedFile) -> str | None:
        if self._history.is_private(file.real):
            return None  # It may have been stored before it counted as a secret.
        before, after = map(self._history.store.state, (file.before, file.after))
        if (file.before and not before) or (file.after and not after) or is_folder(before or after):
            return None
        return draft.unified(name, before, after, partial(text_of, file.real))


def _is_among(file: RecordedFile, folders: list[str]) -> bool:
    return any(paths.is_within(file.real, folder) for folder in folders)
