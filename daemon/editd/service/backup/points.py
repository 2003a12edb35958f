"""Points: what a word such as `10m` or a checkpoint's name means, and what files were then."""

import os
import re
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from editd.core.find.gitignore import IgnoreRules
from editd.core.text.version import State
from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.commit_point import differences_from_head
from editd.service.clients.client import Client
from editd.service.history.history import History, head_moved_at, number_of
from editd.service.tasks.threads import in_thread
from editd.service.watch.workspaces import Workspaces
from editd.system import paths
from editd.system.history import Query, Recorded, Ref, Store, checkpoints, manifest, queries
from editd.system.history.changes import slot_of
from editd.system.history.clock import Clock
from editd.system.history.queries import Past
from editd.system.history.records import GIT
from editd.system.linux import birth

COMMIT = "commit"

_AGE = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)([smhd])", re.ASCII)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?", re.ASCII)
_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff:]{1,100}")
_MAX_LISTED = 10


class Point(NamedTuple):
    """A place in the log: changes with a greater `id` came after it."""

    id: int
    is_commit: bool = False  # Then `id` is only when HEAD last moved, and files are as HEAD has them.
    is_covered: bool = True  # A backup has been running since, so every outside change after it is on record.
    is_time: bool = False  # Then it may lie in the middle of a change.


def require_name(name: str) -> None:
    """Refuses a name for a checkpoint that could be taken for another kind of point."""
    if not _NAME.fullmatch(name) or name == COMMIT or _AGE.fullmatch(name) or _DATE.fullmatch(name):
        raise Refusal(
            "invalid_params",
            "A checkpoint's name has at most 100 characters and no colon, and is not an age, a date or 'commit'. "
            "Choose another, such as before-refactor.",
        )


class Points:
    """Resolves a point, and unwinds the log to it. The caller settles the workspace first, or `resolve` does."""

    def __init__(self, history: History, backups: Backups, workspaces: Workspaces) -> None:
        self._history, self._backups, self._workspaces = history, backups, workspaces

    async def resolve(self, client: Client, word: str, *, is_thorough: bool = False) -> Point:
        await self._backups.settle(client, is_thorough=is_thorough)
        history, root = self._history, client.root
        covering_root, opened_at = self._backups.covering_root(root), self._backups.opened_at(root)
        start, backed_up_from = await history.read(_starts, root, covering_root, opened_at)
        is_time = False
        if word == COMMIT:
            if worktrees.top_of(root) is not None:
                return Point(await in_thread(head_moved_at, history.clock, root), is_commit=True)
            id: int | None = start
        elif id := await history.read(checkpoints.find, root, word):
            return Point(id, is_covered=backed_up_from is not None)
        elif (id := _moment(history.clock, word)) is not None:
            is_time = True
            if id < start:
                message = (
                    f"The record of this workspace starts at {history.time_of(start)}, after {word}. Use a later point."
                )
                raise Refusal("not_found", message)
        elif found := await history.find(Query(client.reach(), id=number_of(word), with_unnamed=True)):
            # What git did beside a move of HEAD, such as discarding other files' changes, is in the same slot.
            id = (slot_of(found[0].id) if found[0].author.method == GIT.method else found[0].id) - 1
        if id is None:
            raise await self._unknown(root, word)
        return Point(id, is_covered=backed_up_from is not None and backed_up_from <= id, is_time=is_time)

    async def changed_since(self, client: Client, point: Point, under: Sequence[str]) -> dict[str, Past]:
        """The files at or beneath those real paths that differ from what they were at the point, or may."""
        if point.is_commit:
            listed = await self._workspaces.files_under(client, client.root)
            return await self._history.run(lambda: differences_from_head(self._history, client.root, under, listed))
        others = [
            top
            for top in self._backups.roots.others_within(client)
            if not any(paths.is_within(one, top) for one in under)
        ]
        found = await self._history.run(lambda: _unwound(self._history.store, point, under))
        if others:
            return {real: past for real, past in found.items() if not any(paths.is_within(real, top) for top in others)}
        return found

    async def uncommitted(self, client: Client, point: Point, changes: list[Recorded]) -> list[Recorded]:
        """The changes with only the files in which they came after HEAD's version. The others count as undone."""
        differing = await self.changed_since(client, point, [client.root])
        reals = {file.real for change in changes for file in change.files} & differing.keys()
        since = await self._history.read(lambda db: {r: _committed_at(db, r, differing[r], point) for r in reals})
        found = []
        for change in changes:
            files = [
                f._replace(is_undone=f.is_undone or change.id <= since.get(f.real, change.id)) for f in change.files
            ]
            if not all(file.is_undone for file in files):
                found.append(change._replace(files=files))
        return found

    async def state(self, real: str, past: Past) -> State | None:
        """A file as it was at the point, or None if it was missing. It refuses if there is no copy."""
        if past.then is None:
            return None
        if state := await self._history.run(lambda: self._history.store.state(past.then)):
            return state
        message = f"There is no copy of {os.path.basename(real)} as it was then. {past.why_no_copy} Try another point."
        raise Refusal("not_found", message)

    async def _unknown(self, root: str, word: str) -> Refusal:
        names = [name for name, _ in await self._history.read(checkpoints.newest, root, 0, _MAX_LISTED)]
        known = f" The latest checkpoints: {', '.join(names)}." if names else ""
        return Refusal(
            "not_found",
            f"{word[:100]!r} is no point in this workspace's record. Give a checkpoint, a change's id, an ISO time, "
            f"an age such as 10m, or commit.{known}",
            checkpoints=names,
        )


def ignored_by(store: Store, earlier: Mapping[str, Ref | None], reals: Collection[str]) -> set[str]:
    """Blocks. Those of the files that a .gitignore left out, given what each changed file was `earlier`."""
    ignored: set[str] = set()
    for file, ref in earlier.items():
        if file.endswith("/.gitignore") and (state := store.state(ref)):
            folder, rules = os.path.dirname(file), IgnoreRules(state.version.data)
            beneath = (real for real in reals if paths.is_within(real, folder))
            ignored.update(real for real in beneath if _leave_out(rules, paths.relative(real, folder)))
    return ignored


def _leave_out(rules: IgnoreRules, path: str) -> bool:
    """A file is ignored if it is, or a folder above it."""
    names = os.fsencode(path).split(b"/")
    return any(rules.verdict(b"/".join(names[:depth]), depth < len(names)) for depth in range(1, len(names) + 1))


def _unwound(store: Store, point: Point, under: Sequence[str]) -> dict[str, Past]:
    found = store.read(queries.changed_since, point.id, under, by_time=point.is_time)
    found = {real: past for real, past in found.items() if paths.STORES.isdisjoint(real.split("/"))}
    new = [real for real, past in found.items() if past.then is None and past.now]
    # A file's record has the time of its last write, and it may have been made before that.
    moment = store.clock.time_of_day(point.id)
    older = [real for real in new if point.is_time and (birth.of(real) or moment) < moment]
    moves = store.read(queries.moves_after, point.id) if older else ()
    # The moment may lie after a file's move, and before its last write in the same burst.
    moved = {to for _, old, to in moves if old in found or not any(paths.is_within(old, top) for top in under)}
    ignored = ignored_by(store, {real: past.then for real, past in found.items()}, new)
    for real in ignored.union(set(older).difference(moved)):
        found[real] = found[real]._replace(has_arrived=True)
    return {real: past for real, past in found.items() if past.unsaved or past.then != past.now or not past.kept}


def _committed_at(db: sqlite3.Connection, real: str, past: Past, point: Point) -> int:
    """When the file was last as HEAD has it. If the record never saw it so, that is when HEAD moved."""
    in_head = past.then and past.then.hash
    starts = (id - 1 for id, file in queries.of_file(db, real) if (file.before and file.before.hash) == in_head)
    return next(starts, point.id)


def _starts(db: sqlite3.Connection, root: str, covering_root: str | None, opened_at: int) -> tuple[int, int | None]:
    """When the record of a workspace starts, and when its backup does."""
    backup = manifest.summary(db, covering_root) if covering_root else None
    first = queries.first_id(db, root)
    if backup:
        return min(backup.started, first - 1 if first else backup.started), backup.started
    return max(min(opened_at, first - 1 if first else opened_at), queries.last_pruned(db)), None


def _moment(clock: Clock, word: str) -> int | None:
    """The id of an age or an ISO time. A time without a zone is local."""
    if age := _AGE.fullmatch(word):
        return clock.now() - int(float(age[1]) * _SECONDS[age[2]] * 1e6)
    try:
        return clock.id_at(int(datetime.fromisoformat(word).timestamp() * 1e6)) if _DATE.fullmatch(word) else None
    except (ValueError, OverflowError):
        return None
