"""Takes one client's work, or the lines that an undo has just taken back, out of git's index. All else stays staged."""

import os
from collections.abc import Sequence
from functools import cache, partial

from editd.core.authorship import reversal, shares
from editd.core.edit.draft import Draft
from editd.core.edit.reviewing import differ
from editd.core.text.version import State, is_folder
from editd.protocol import advice, params, replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.history.history import History, number_of
from editd.service.review.authorship import Authorship, Owners, Uncommitted
from editd.service.review.changed_file import Whose, Work, described
from editd.service.review.scope import authors_named, chooser
from editd.service.review.statuses import Statuses
from editd.service.tasks.requests import protect_from_cancel
from editd.service.tasks.threads import in_thread
from editd.service.tasks.turns import Turns
from editd.system import git, paths
from editd.system.git import entries, forms
from editd.system.git.entries import MAX_COMPARED_BYTES
from editd.system.git.status import Status


class Unstager:
    """Changes only the index, and never a file."""

    def __init__(
        self,
        history: History,
        backups: Backups,
        authorship: Authorship,
        statuses: Statuses,
        clients: Clients,
        turns: Turns,
    ) -> None:
        self._history, self._backups, self._authorship, self._weaves = history, backups, authorship, authorship.weaves
        self._statuses, self._clients, self._turns = statuses, clients, turns

    async def unstage(self, client: Client, asked: params.Unstage) -> replies.Staged:
        if (top := worktrees.top_of(client.root)) is None:
            raise Refusal("invalid_params", f"{client.root} is in no git repository, so nothing is staged there.")
        await self._backups.settle(client)
        name = (await authors_named(self._clients, self._history, client, asked.client)).only()
        status = "would_unstage" if asked.dry_run else "unstaged"
        reply: replies.Staged = {"status": status, "client": name, "files": [], "skipped": []}
        async with self._turns.take([("index", top)]):
            staged = [one for one in await self._authorship.uncommitted(client.root) if name in one.staged.names]
            is_chosen = await chooser(self._history, client, asked.paths, [one.real for one in staged])
            chosen = [one for one in staged if any(map(is_chosen, _names(one)))]
            found, _ = await self._statuses.of(client.root, [])
            try:
                states = await self._history.run(partial(self._without, client, found, chosen, reply))
                if states and not asked.dry_run:
                    protect_from_cancel()
                    await in_thread(entries.write, top, states)
            except git.GitError as error:
                raise Refusal("io", f"{error} Nothing was unstaged. Try again when git has finished.") from None
        return reply

    def _without(
        self, client: Client, status: Status, chosen: list[Uncommitted], reply: replies.Staged
    ) -> dict[str, State | None]:
        """The entries of the index without that work. It adds each file to the reply."""
        name, found = reply["client"], dict[str, State | None]()
        files = {real: status.files[real] for one in chosen for real in _names(one)}
        in_head = {real: one.in_head for real, one in files.items() if one.in_head}
        in_index = {real: one.in_index for real, one in files.items() if one.in_index}
        commits, indexes = (forms.states(status.top, blobs, MAX_COMPARED_BYTES) for blobs in (in_head, in_index))
        unread = (in_head.keys() - commits.keys()) | (in_index.keys() - indexes.keys())
        for one in chosen:
            real, path = one.real, client.name_of(one.real)
            if files[real].is_unmerged or not unread.isdisjoint(_names(one)):
                reason = "it has a merge conflict" if files[real].is_unmerged else "it is too large"
                reply["skipped"].append({"path": path, "reason": reason})
            elif one.staged == Owners(frozenset([name])):
                found |= {each: commits.get(each) for each in _names(one)}
            elif one.source or _is_entangled(one, name):
                message = f"Nothing was unstaged: in {path}, {name}'s staged work cannot be told from another's."
                raise Refusal("overlap", f"{message} {advice.UNSTAGE_THE_REST}", path=path)
            else:
                loaded, commit, index = self._authorship.comparer.load(real), commits.get(real), indexes.get(real)
                weave = self._weaves.weave(real, loaded.state if loaded else None)
                lines = reversal.index_without(weave, Whose(frozenset([name])).owns, commit, index)
                found[real] = shares.state_between(lines, index, commit)
        found = {real: state for real, state in sorted(found.items()) if differ(state, indexes.get(real))}
        for real, state in found.items():
            reply["files"].append(
                described(client.name_of(real), Work(real, real, state, indexes.get(real), None, None))
            )
        return found

    async def follow(self, client: Client, drafts: Sequence[Draft], reply: replies.UndoneHunks) -> None:
        """`reply` is that of the undo which made the `drafts`. It never fails, and the reply says what is left."""
        if "change_id" not in reply:
            return
        id = number_of(reply["change_id"])
        for top, some in (await in_thread(_by_worktree, drafts)).items():
            states: dict[str, State | None] = {}
            try:
                async with self._turns.take([("index", top)]):
                    is_own = paths.is_within(client.root, top) and all(
                        paths.is_within(d.real, client.root) for d in some
                    )
                    status, _ = await self._statuses.of(client.root if is_own else top, [])
                    if states := await self._history.run(partial(self._states, status, some, id)):
                        await in_thread(entries.write, top, states)
                        reply.setdefault("unstaged", []).extend(map(client.name_of, sorted(states)))
            except (git.GitError, Refusal) as error:
                why = error.message if isinstance(error, Refusal) else error
                reply.setdefault("still_staged", []).extend(map(client.name_of, sorted(states)))
                reply["hint"] = (
                    f"The files are undone, but git's index is locked or could not be changed, so what was staged of "
                    f"them still is. Take it out with git restore --staged -p. {why}"
                )

    def _states(self, status: Status, drafts: Sequence[Draft], id: int) -> dict[str, State | None]:
        files = {real: one for real, one in status.files.items() if not one.is_unmerged}
        staged = {real for real, one in files.items() if one.in_head != one.in_index}
        sources = (draft.moved_from for draft in drafts if draft.moved_from and not draft.found)
        left = {source.real for source in sources if not source.state}
        found: dict[str, State | None] = {}
        for draft in drafts if staged else ():
            names = [name for name in self._weaves.lineage(draft.real).digests if name in files]
            if draft.real in left or staged.isdisjoint(names):
                continue
            committed = names if draft.state else names[:1]  # What went with a rename is gone from this name.
            in_head = next(({name: blob} for name in committed if (blob := files[name].in_head)), {})
            in_index = next(({name: blob} for name in names if (blob := files[name].in_index)), {})
            commit, index = (
                forms.states(status.top, blobs).get(min(blobs, default="")) for blobs in (in_head, in_index)
            )
            lines = reversal.unstaged(self._weaves.weave(draft.real, draft.state), id, commit, index)
            state = index if lines is None else shares.state_between(lines, index, commit)
            name = min(in_index, default=draft.real)
            if name in left and not files[name].in_head:  # The rename that is undone was staged.
                found |= {name: None, draft.real: state}
            elif differ(state, index):
                found[name] = state
        return found


def _names(file: Uncommitted) -> list[str]:
    """A name that it had counts only if no other file has taken that."""
    return [file.real, *([file.source] if file.source and not os.path.lexists(file.source) else ())]


def _is_entangled(file: Uncommitted, name: str) -> bool:
    """Also if its lines are not known, or another's staged lines rest on them, as in a file that it has created."""
    entangled = file.entangled()
    if name not in entangled or entangled[name]:
        return True
    rests_on_it = any(name in entangled.get(other, ()) for other in file.staged.names)
    return rests_on_it or (file.staged.has_unowned and file.status == "created")


def _by_worktree(drafts: Sequence[Draft]) -> dict[str, list[Draft]]:
    top_of, found = cache(worktrees.top_of), dict[str, list[Draft]]()
    for draft in drafts:
        if (
            draft.is_changed
            and not is_folder(draft.state or draft.found)
            and (top := top_of(os.path.dirname(draft.real)))
        ):
            found.setdefault(top, []).append(draft)
    return found
