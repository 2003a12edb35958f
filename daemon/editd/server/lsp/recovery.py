"""The requests with which a plugin shows the history and takes changes back, and the notice of removed work."""

import stat
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from editd.protocol.errors import Refusal
from editd.server.jsonrpc import Json
from editd.server.lsp import incoming, wording
from editd.server.lsp.incoming import file_in, parse
from editd.server.lsp.link import LspLink
from editd.server.lsp.wording import counted, listed, phrase, with_message
from editd.service.buffers.editor import Editor
from editd.service.clients.client import Client
from editd.service.guard.removals import Removal, Removals
from editd.service.history.history import change_id, number_of
from editd.service.hub import Hub
from editd.service.methods import call
from editd.service.review.scope import meanings
from editd.system import paths
from editd.system.history import DISK, Query, Recorded, RecordedFile, checkpoints
from editd.system.history.records import is_folder_ref

_MAX_IN_QUESTION = 10
_VERBS = {"undo": "Undid changes in", "restore": "Restored", "save": "Saved"}


class Recovery:
    """Each request names by its `uri` a workspace folder, or a file in one."""

    def __init__(self, hub: Hub, editor: Editor, link: LspLink) -> None:
        self._hub, self._editor, self._link = hub, editor, link
        self.removals = Removals(
            hub.history, hub.backups, hub.authorship, lambda: editor.client, self._is_person, self._show_removals
        )
        if link.has_plugin:
            hub.buffers.listeners.append(self.removals.on_change)

    def close(self) -> None:
        self.removals.stop()
        if self._link.has_plugin:
            self._hub.buffers.listeners.remove(self.removals.on_change)

    def table(self) -> dict[str, Callable[[Any], Awaitable[object]]]:
        return {
            "editd/history": self._history,
            "editd/timeline": self._timeline,
            "editd/change": self._change,
            "editd/undo": self._undo,
            "editd/restore": self._restore,
            "editd/bringBack": self._bring_back,
        }

    async def _history(self, params: object) -> Json:
        path = file_in(parse(incoming.Located, params))
        return await self._call(path, "history", path=path, show_diff=True, limit=50)

    async def _timeline(self, params: object) -> Json:
        asked, history = parse(incoming.Timeline, params), self._hub.history
        with self._editor.reaching(path := file_in(asked)) as client, self._editor.review_signal.reviewing():
            await self._hub.backups.settle(client)
            under, root = meanings(client, path), client.root_of(paths.real(path)) or client.root
            found = await history.find(Query(under, limit=asked.limit + 1))
            named = await history.read(checkpoints.newest, root, 0, asked.limit + 1)
            others = [top for top in self._hub.backups.roots.others_within(client) if not paths.is_within(root, top)]
        dated = [(id, self._checkpoint(name)) for name, id in named]
        for change in found:
            if not (others and all(any(paths.is_within(file.real, top) for top in others) for file in change.files)):
                dated.append((change.id, _entry(root, change)))
        oldest = found[-1].id if len(found) > asked.limit else 0
        latest = sorted((one for one in dated if one[0] > oldest), key=lambda one: -one[0])
        entries = [{"time": history.time_of(id), **entry} for id, entry in latest[: asked.limit]]
        notes = ["The backup is failing, so changes may be missing here. Run `editd doctor`."]
        return {
            "entries": entries,
            "hasMore": bool(oldest) or len(latest) > asked.limit,
            "notes": notes * self._hub.backups.is_failing(root),
        }

    def _checkpoint(self, name: str) -> Json:
        agent, _, number = name.rpartition("/")
        label = self._hub.history.labels.get(agent) or ""
        is_known = label or agent in self._hub.history.authors or any(one.name == agent for one in self._hub.clients)
        if not (is_known and number.isdigit()):
            return {"point": name, "title": name, "summary": "checkpoint"}
        # Only the start of the first prompt is stored, and must not pass for the text of a later one.
        summary = f"task: {label}" if label and number != "1" else label
        return {"point": name, "title": f"Prompt {number} to {agent}", "summary": summary}

    async def _change(self, params: object) -> Json:
        asked = parse(incoming.AboutEntry, params)
        path = file_in(asked)
        if not asked.change_id:
            with self._editor.reaching(path) as client:
                since = await call(self._hub, _around(client, path), "diff", {"since": asked.point or ""})
            return {"diff": since["diff"] or "Nothing has changed since then.\n"}
        with self._editor.reaching(path) as client:
            listing = await call(self._hub, client, "history", {"change_id": asked.change_id, "show_diff": True})
            found = await self._hub.history.find(Query(id=number_of(asked.change_id)))
        if not (listing["entries"] and found):
            raise Refusal("not_found", "That change is no longer on record. Look at the history again.")
        diffs = {file["path"]: file.get("diff") for file in listing["entries"][0]["files"]}
        reply: Json = {"diff": "".join(_shown(client, found[0], diffs))}
        if "hint" in listing:
            reply["diff"] += wording.sentence(listing["hint"]) + "\n"
        if len(reals := sorted(file.real for file in _files_of(found[0]) if not file.is_undone)) > 1:
            reply["question"] = f"Undo this change in {counted(len(reals))}?"
            names = listed(list(map(client.name_of, reals)), _MAX_IN_QUESTION)
            reply["message"] = f"It is one change to {names}. Later work on them stays."
            reply["hasFile"] = paths.real(path) in reals
        return reply

    async def _undo(self, params: object) -> Json:
        asked = parse(incoming.Undo, params)
        if not asked.change_id:
            raise Refusal("invalid_params", "Name the change to undo.")
        path = file_in(asked)
        reply = await self._call(path, "undo", change_id=asked.change_id, paths=[path] if asked.only_file else None)
        return with_message(reply, f"Undid the change in {listed(wording.paths_in(reply['files'])) or 'no file'}.")

    async def _restore(self, params: object) -> Json:
        asked = parse(incoming.Restore, params)
        path = file_in(asked)
        with self._editor.reaching(path) as client:
            is_root = paths.real(path) in client.roots
            wanted = {"to": asked.point, "paths": None if is_root else [path], "dry_run": asked.dry_run}
            reply = await call(self._hub, _around(client, path), "restore", wanted)
        names = wording.paths_in(reply["files"])
        if not names:
            return with_message(reply, "The files are already as they were then.")
        if not asked.dry_run:
            return with_message(reply, f"Restored {listed(names)}.")
        done = (
            f"This takes back everyone's later changes to {listed(names, _MAX_IN_QUESTION)}, and can itself be undone."
        )
        return with_message(reply, done) | {"question": f"Restore {counted(len(names))}?"}

    async def _bring_back(self, params: object) -> Json:
        removal, client = self.removals.find(number_of(parse(incoming.Removed, params).change_id)), self._editor.client
        if not (removal and client):
            raise Refusal("not_found", "That work is back already, or has changed since. Look at the history.")
        reals, most = removal.reals, self._hub.settings.limits.operations
        is_whole = len(reals) == len(removal.change.files)
        reply: Json = {"files": [], "conflicts": [], "skipped": []}
        for some in [None] if is_whole else [reals[at : at + most] for at in range(0, len(reals), most)]:
            wanted = {"change_id": change_id(removal.change.id), "paths": some, "skip_conflicts": True}
            done = await call(self._hub, client, "undo", wanted)
            for name in ("files", "conflicts", "skipped"):
                reply[name] += done.get(name, ())
            if done.get("incomplete"):
                reply["incomplete"] = True
        names = wording.paths_in(file for file in reply["files"] if not file["path"].endswith("/"))
        reply = with_message(reply, f"Brought back {listed(names) or 'nothing'}.")
        if reply["conflicts"]:
            reply["message"] += " To get that back too, restore to before the removal in the history."
        return reply

    async def _call(self, about: str, method: str, **given: object) -> Json:
        with self._editor.reaching(about) as client:
            return await call(self._hub, client, method, given)

    def _is_person(self, name: str) -> bool:
        return name == self._editor.profile.name or wording.is_person(name)

    def _show_removals(self, removals: list[Removal]) -> None:
        if client := self._editor.client:
            self._link.show_removals([_notice(client, removal) for removal in removals])


def _around(client: Client, path: str) -> Client:
    """The client in only that one of its folders which holds `path`."""
    return client.within([client.root_of(paths.real(path)) or client.root])


def _notice(client: Client, removal: Removal) -> dict[str, str]:
    author = removal.change.author
    by = wording.who(author.name) + (f", maybe a command of {' or '.join(author.maybe)}," if author.maybe else "")
    owners = sorted({wording.who(name) for names in removal.owners.values() for name in names - {DISK.name}})
    work = f"uncommitted work by {listed(owners)}" if owners and owners != [by] else "uncommitted work"
    where = listed(sorted(map(client.name_of, removal.owners)))
    if author.name == DISK.name:
        by = by[0].upper() + by[1:]
    return {"changeId": change_id(removal.change.id), "message": f"{by} removed {work} in {where}."}


def _files_of(change: Recorded) -> list[RecordedFile]:
    """A moved file counts once, and a folder only if there is nothing else."""
    moved = {file.moved_from for file in change.files}
    files = [file for file in change.files if file.after or file.real not in moved]
    return [file for file in files if not is_folder_ref(file.before or file.after)] or files


def _shown(client: Client, change: Recorded, diffs: dict[str, str | None]) -> Iterator[str]:
    """The diffs of a change, which are given by name, and in words what a diff would not show."""
    befores = {file.real: file.before for file in change.files}
    for file in sorted(_files_of(change), key=lambda file: file.real):
        if (name := client.name_of(file.real)) not in diffs:
            continue  # It lies in another workspace.
        old, new, diff = file.before, file.after, diffs[name]
        if file.moved_from:
            source, old = client.name_of(file.moved_from), befores.get(file.moved_from)
            yield f"Moved {source} to {name}.\n"
            diff = None if old and new and old.hash == new.hash else (diffs.get(source) or "") + (diff or "")
        has_new_mode = old and new and old.mode != new.mode
        if old and new and has_new_mode:
            yield f"Changed the mode of {name} from {stat.filemode(old.mode)} to {stat.filemode(new.mode)}.\n"
        if diff:
            yield diff
        elif not (file.moved_from or has_new_mode):
            yield f"{_verb(file)} {name}." + " There is no copy of its text." * (not file.is_kept) + "\n"


def _entry(root: str, change: Recorded) -> Json:
    files = _files_of(change)
    names = sorted(paths.relative(file.real, root) if paths.is_within(file.real, root) else file.real for file in files)
    if len(files) == 1 and (source := files[0].moved_from) and paths.is_within(source, root):
        names = [f"{paths.relative(source, root)} to {names[0]}"]
    verbs = set(map(_verb, files))
    verb = _VERBS.get(change.author.method) or (verbs.pop() if len(verbs) == 1 else "Changed")
    is_undone = change.is_undone or (bool(change.files) and all(file.is_undone for file in change.files))
    entry = {
        "point": change_id(change.id),
        "changeId": change_id(change.id),
        "title": f"{verb} {listed(names, 1 if len(names) > 2 else 2) or 'files that are not on record'}",
        "summary": phrase(is_undone and "undone", wording.author(change.author)),
        "undone": is_undone,
    }
    if change.author.name != DISK.name and not wording.is_person(change.author.name):
        entry["by"] = change.author.name
    return entry


def _verb(file: RecordedFile) -> str:
    if file.moved_from:
        return "Moved"
    if file.before and file.after:
        return "Changed the mode of" if file.before.hash and file.before.hash == file.after.hash else "Changed"
    return "Deleted" if file.before else "Created"
