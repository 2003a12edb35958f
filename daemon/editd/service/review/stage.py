"""`stage`: puts one client's work, and nothing else, into git's index."""

import os
from functools import cache, partial

from editd.core.edit import draft, reviewing
from editd.core.text.version import State
from editd.protocol import params, replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.history.history import History
from editd.service.review import work
from editd.service.review.changed_files import entangled, state_now, text_of
from editd.service.review.scope import authors_named, chooser
from editd.service.review.work import Base
from editd.service.tasks.cancellation import protect_from_cancel
from editd.service.tasks.threads import in_thread
from editd.service.tasks.turns import Turns
from editd.service.view.current import View
from editd.system import git
from editd.system.git import entries, forms, head
from editd.system.history import lineage, queries

_MAX_NAMED = 10


class Stager:
    """Stages one client's work at a time in each repository."""

    def __init__(self, history: History, backups: Backups, view: View, clients: Clients, turns: Turns) -> None:
        self._history, self._backups, self._view = history, backups, view
        self._clients, self._turns = clients, turns

    async def stage(self, client: Client, asked: params.Stage) -> replies.Staged:
        """The work is measured against the index itself, so what is staged already stays, whoever's it is."""
        if (top := worktrees.top_of(client.root)) is None:
            raise Refusal(
                "invalid_params", f"{client.root} is in no git repository, so there is no index to stage into."
            )
        await self._backups.settle(client)
        name = (await authors_named(self._clients, self._history, client, asked.client)).only()
        try:
            async with self._turns.take([("index", top)]):
                return await _Staging(self._history, self._view, client, top, name).run(asked)
        except git.GitError as error:
            raise Refusal("io", f"{error} Nothing was staged. Try again when git has finished.") from None


class _Staging:
    """One run of `stage`."""

    def __init__(self, history: History, view: View, client: Client, top: str, name: str) -> None:
        self._history, self._view = history, view
        self._client, self._top, self._name = client, top, name
        self._states: dict[str, State | None] = {}
        self._reply: replies.Staged = {"status": "staged", "client": name, "files": [], "skipped": []}
        self._entangled: list[replies.Entangled] = []

    async def run(self, asked: params.Stage) -> replies.Staged:
        client = self._client
        top_of = cache(worktrees.top_of)
        touched = await self._history.read(lineage.touched_by, [self._name], client.root)
        chosen = set(filter(await chooser(self._history, client, asked.paths), touched))
        nested = await in_thread(lambda: {real for real in touched if top_of(os.path.dirname(real)) != self._top})
        self._skip(chosen & nested, "it is in another repository, such as a submodule")
        filtered = await in_thread(forms.filtered, self._top, touched - nested)
        index = await in_thread(entries.in_index, self._top)
        blobs = {real: index.blobs[real] for real in (touched - nested - filtered) & index.blobs.keys()}
        found = await in_thread(lambda: dict(forms.checked_out(self._top, blobs)))
        staged = {real: State(version, blobs[real].mode) for real, version in found.items()}
        self._refuse(chosen & index.unmerged, "has a merge conflict. Resolve it")
        moved_at = await in_thread(head.moved_at, self._top)
        base = Base(staged.get, moved_at or 0, is_a_time=False)
        recent = await self._history.read(queries.changed_since, base.after, [client.root]) if filtered else {}
        self._refuse(
            chosen & filtered & recent.keys(), "has a filter, such as LFS's. Stage it with git add, or name other paths"
        )
        listed = set(await self._view.workspaces.files_under(client, client.root))
        for real in sorted(chosen - nested - filtered):
            await self._add(real, base, real in listed or real in staged)
        self._refuse_entangled()
        if await self._history.read(queries.was_pruned, [self._name], base.after):
            self._reply["incomplete"] = True
        if asked.dry_run:
            self._reply["status"] = "would_stage"
        elif self._states:
            protect_from_cancel()
            kept = {real: state for real, state in self._states.items() if state}
            await in_thread(lambda: entries.write(self._top, self._states | forms.to_git(self._top, kept)))
        return self._reply

    async def _add(self, real: str, base: Base, is_listed: bool) -> None:
        history = self._history
        now = await state_now(
            self._view, self._client, real, with_unsaved=bool(await history.read(queries.unsaved, real))
        )
        found = await history.run(partial(work.of_clients, history.store, [self._name], real, base, now))
        old, new = found.base, found.base_with_work
        if not is_listed:
            return self._skip({real} if new else set(), "git ignores it")
        self._entangled += entangled(self._client, real, found)
        if reviewing.differ(old, new):
            self._states[real] = new
            added, removed = await in_thread(reviewing.counts, old, new, partial(text_of, real))
            path, status = self._client.name_of(real), draft.status_of(old, new)
            self._reply["files"].append({"path": path, "status": status, "added": added, "removed": removed})
        return None

    def _skip(self, reals: set[str], reason: str) -> None:
        self._reply["skipped"] += ({"path": self._client.name_of(real), "reason": reason} for real in sorted(reals))

    def _refuse(self, reals: set[str], problem: str) -> None:
        if reals:
            name = self._client.name_of(min(reals))
            raise Refusal("invalid_params", f"Nothing was staged: {name} {problem}.", path=name)

    def _refuse_entangled(self) -> None:
        if found := self._entangled:
            places = ", ".join(f"{one['path']}:{one['line']} with {one['with']}" for one in found[:_MAX_NAMED])
            more = f", and in {len(found) - _MAX_NAMED} more places" if len(found) > _MAX_NAMED else ""
            raise Refusal(
                "overlap",
                f"Nothing was staged: {self._name}'s work is entangled with another's at {places}{more}. "
                "Name the other paths, and stage these with git add -p.",
                entangled=found,
            )
