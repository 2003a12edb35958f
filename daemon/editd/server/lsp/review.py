"""The requests with which a plugin lists uncommitted work, and acts on one owner's part of it."""

import os
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from pygls.exceptions import JsonRpcInvalidParams

from editd.core.text.text import shown
from editd.core.text.version import State
from editd.protocol import replies, worktrees
from editd.protocol.authors import PERSON
from editd.protocol.errors import Refusal
from editd.server.jsonrpc import Json
from editd.server.lsp import incoming, wording
from editd.server.lsp.incoming import file_in, parse
from editd.server.lsp.wording import counted, listed, phrase, who, whose, with_message
from editd.service.backup.points import COMMIT
from editd.service.buffers.editor import Editor
from editd.service.clients.client import Client
from editd.service.files.files import text_of
from editd.service.history.history import change_id
from editd.service.hub import Hub
from editd.service.methods import call
from editd.service.review import listing
from editd.service.review.authorship import Comparison
from editd.service.review.changed_file import ChangedFile, Whose
from editd.service.review.listing import Owner, Row
from editd.service.tasks.threads import in_thread
from editd.system.history import DISK, queries
from editd.system.paths import are_nested

_MAX_FILES = 1000  # Of one owner.


class Review:
    """Each request names a worktree by its `uri`, and is about the work there since the last commit."""

    def __init__(self, hub: Hub, editor: Editor) -> None:
        self._hub, self._editor = hub, editor

    def table(self) -> dict[str, Callable[[Any], Awaitable[object]]]:
        return {
            "editd/review": self._review,
            "editd/before": self._before,
            "editd/undoHunks": self._undo_hunks,
            "editd/stage": partial(self._change_index, "stage"),
            "editd/unstage": partial(self._change_index, "unstage"),
            "editd/planCommit": self._plan_commit,
            "editd/assign": self._assign,
        }

    async def _review(self, params: object) -> Json:
        folder = file_in(parse(incoming.Located, params))
        with self._editor.rooted_at(folder) as client, self._editor.review_signal.reviewing():
            self._editor.reviewed.update(client.worktrees())
            tops, running = client.worktrees() or [client.root], self._hub.agents.running()
            rows, notes = dict[tuple[str, Owner], list[Row]](), list[str]()
            for top in sorted(tops, key=lambda top: top != client.root):
                try:
                    found = await self._rows(client if top == client.root else client.within([top]), notes)
                except Refusal as refusal:
                    notes.append(
                        f"The work in {os.path.basename(top)} is not listed. {wording.sentence(refusal.message)}"
                    )
                else:
                    rows |= {(top, owner): some for owner, some in found.items() if _is_listed(owner)}
            for name in running.keys() - {owner.name for _, owner in rows}:
                if any(are_nested(running[name].root, top) for top in tops):
                    rows[client.root_of(running[name].root) or client.root, Owner(name)] = []
            overlaps = await self._hub.overlaps.of_repository(client) if self._hub.history.is_recording else []
            groups = [self._group(client, running, overlaps, *key, some) for key, some in rows.items()]
        if any(len(some) > _MAX_FILES for some in rows.values()):
            notes.append(f"Only the first {_MAX_FILES} files of each are listed. `editd diff` shows all the changes.")
        groups.sort(key=lambda group: ("worktree" in group, not group["connected"], group["title"]))
        return {
            "agents": [group for group in groups if "maybe" not in group],
            "unowned": [group for group in groups if "maybe" in group],
            "notes": list(dict.fromkeys(notes)),
        }

    async def _rows(self, there: Client, notes: list[str]) -> dict[Owner, list[Row]]:
        """It goes through the files once, where `overview` and a `diff` for each agent would several times."""
        hub = self._hub
        if hub.backups.roots.has_had_backup(there.root):
            hub.backups.open(there, there.root)
        comparison, staged = await self._compare(there, None), []
        if worktrees.top_of(there.root):
            staged = await hub.authorship.uncommitted(there.root, wanted=lambda real, is_staged: is_staged)
        found = await hub.history.run(partial(listing.rows_in, comparison, {one.real: one for one in staged}))
        names = [owner.name for owner in found if owner.name]
        if await hub.history.read(queries.was_pruned, names, comparison.base.after):
            notes.append("Some changes are no longer on record, so they are listed as nobody's.")
        return found

    async def _compare(self, client: Client, paths: list[str] | None) -> Comparison:
        return await self._hub.authorship.since(client, await self._hub.points.resolve(client, COMMIT), paths)

    def _group(
        self,
        client: Client,
        running: Collection[str],
        everyones: list[replies.Overlap],
        top: str,
        owner: Owner,
        rows: list[Row],
    ) -> Json:
        name = owner.name or DISK.name
        present = next((other for other in self._hub.clients if other.name == name), None)
        is_connected = name in running or (present is not None and not present.is_agent)
        is_paused = present is not None and self._hub.fences.is_paused(present)
        overlaps = {
            os.path.join(top, one["path"]): [other for other in one["agents"] if other != name]
            for one in everyones
            if name in one["agents"]
        }
        files = [_file(top, row, overlaps.get(row.real) or overlaps.get(row.source or "")) for row in rows[:_MAX_FILES]]
        group: Json = {
            "name": name,
            "title": who(name),
            "label": (present and present.label) or self._hub.history.labels.get(name),
            "connected": is_connected,
            "paused": is_paused,
            "root": Path(top).as_uri(),
            "inGit": worktrees.top_of(top) is not None,
            "files": files,
        }
        if top != client.root:
            group["worktree"] = os.path.basename(top)
        if states := {row.staged for row in rows} - {None}:
            group["staged"] = "all" if states == {"all"} and all(row.staged for row in rows) else "part"
        if owner.name is None:
            group["maybe"] = list(owner.maybe)
            group["title"] = f"Maybe {' or '.join(owner.maybe)}" if owner.maybe else "Nobody's"
        group["summary"] = phrase(
            is_paused and "paused",
            owner.name not in (None, PERSON) and not is_connected and "ended",
            "worktree" in group and f"in worktree {group['worktree']}",
            group["label"] or (counted(len(rows)) if rows else "no changes"),
            any("overlaps" in file for file in files) and "overlaps",
            _STAGED.get(group.get("staged")),
        )
        return group

    async def _before(self, params: object) -> Json:
        asked = parse(incoming.AboutWork, params)
        if not asked.paths or len(asked.paths) > 1:
            raise JsonRpcInvalidParams("Name one file in paths.")
        with self._editor.rooted_at(file_in(asked)) as client:
            real = client.resolve(asked.paths[0], as_entry=True)
            comparison = await self._compare(client, asked.paths)
            states = await self._hub.history.run(partial(_without, comparison, real, asked.agent))
            if not states:
                states = [(await self._hub.view.current(client, real, as_entry=True)).state]
        if (state := next(filter(None, states), None)) is None:
            return {"text": ""}
        text = await in_thread(text_of, real, state.version)
        if text.is_binary:
            raise Refusal("binary", f"{os.path.basename(real)} is not text, so there are no lines to compare.")
        return {"text": await in_thread(shown, text.body)}

    async def _undo_hunks(self, params: object) -> Json:
        asked = parse(incoming.AboutWork, params)
        reply = await self._act(
            "undo_hunks", asked, hunks=[id for one in asked.hunks for id in one.split(listing.JOINER)]
        )
        where = listed(wording.paths_in(reply["files"]))
        return with_message(reply, f"Undid {counted(len(asked.hunks), 'change')} by {who(asked.agent)} in {where}.")

    async def _change_index(self, method: str, params: object) -> Json:
        asked = parse(incoming.AboutWork, params)
        reply = await self._act(method, asked)
        done = (
            f"{reply['status'].capitalize()} {whose(asked.agent)} work in {listed(wording.paths_in(reply['files']))}."
        )
        return with_message(reply, done if reply["files"] else f"There was nothing to {method}.")

    async def _plan_commit(self, params: object) -> Json:
        asked = parse(incoming.AboutWork, params)
        reply = await self._act("plan_commit", asked, dry_run=True)
        if not reply["files"]:
            raise Refusal(
                "no_change", with_message(reply, f"There is no work by {who(asked.agent)} to commit.")["message"]
            )
        return with_message(reply, f"Commits {whose(asked.agent)} work in {listed(wording.paths_in(reply['files']))}.")

    async def _assign(self, params: object) -> Json:
        """It gives only the changes that were listed."""
        asked, given = parse(incoming.Assign, params), set[str]()
        with self._editor.rooted_at(file_in(asked)) as client:
            for id in dict.fromkeys(asked.change_ids):
                wanted = {"to": asked.agent, "change_id": id, "paths": asked.paths}
                given.update((await call(self._hub, client, "assign", wanted))["assigned"])
        done = f"The changes to {listed(sorted(given))} are now {whose(asked.agent)} work."
        return {"assigned": sorted(given), "message": done if given else "Nothing was assigned. Look again."}

    async def _act(self, method: str, asked: incoming.AboutWork, **more: object) -> Json:
        with self._editor.rooted_at(file_in(asked)) as client:
            return await call(self._hub, client, method, {"client": asked.agent, "paths": asked.paths, **more})


_STAGED: dict[str | None, str] = {"all": "staged", "part": "partly staged"}


def _is_listed(owner: Owner) -> bool:
    """What the person has typed and saved is no agent's work, and the editor's own view of git shows it."""
    return owner.name in (None, PERSON) or not wording.is_person(owner.name or "")


def _without(comparison: Comparison, real: str, name: str) -> list[State | None]:
    """Blocks. What undoing that owner's work leaves of the file, under its old name and its new."""
    files = (file for one, file in comparison.files() if isinstance(file, ChangedFile) and real in one.names)
    works = (
        listing.unowned_in(file) if name == DISK.name else file.of(Whose(frozenset([name]))).works for file in files
    )
    return [work.now_without_work for some in works for work in some]


def _file(top: str, row: Row, overlaps: list[str] | None) -> Json:
    source = row.source and listing.name_in(top, row.source)
    size = " ".join(f"{sign}{count}" for sign, count in (("+", row.added), ("-", row.removed)) if count)
    summary = phrase(
        _STAGED.get(row.staged),
        {"created": "new", "deleted": "deleted", "moved": f"moved from {source}"}.get(row.status),
        row.note,
        size,
        row.tangles and "entangled",
        overlaps and f"overlaps with {listed(overlaps)}",
    )
    more = {
        "from": source,
        "staged": row.staged,
        "overlaps": overlaps,
        "changeIds": list(map(change_id, row.change_ids)),
    }
    return {
        "uri": Path(row.real).as_uri(),
        "path": listing.name_in(top, row.real),
        "status": row.status,
        "added": row.added,
        "removed": row.removed,
        "summary": summary,
        "hunks": [hunk._asdict() for hunk in row.hunks],
        "entangled": [{"with": who(other), "line": line} for other, line in row.tangles],
        **{name: value for name, value in more.items() if value},
    }
