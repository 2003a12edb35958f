"""`plan_commit`: one client's work as git's blobs. The command line commits them, since hooks are programs."""

from collections.abc import Mapping

from editd.core.edit.reviewing import git_mode
from editd.core.text.version import State
from editd.protocol import params, replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.clients.fences import Fences
from editd.service.history.history import History
from editd.service.review.authorship import Authorship, Owners
from editd.service.review.scope import authors_named
from editd.service.review.stage import Entries, Stager
from editd.service.tasks.threads import in_thread
from editd.system import git, paths
from editd.system.git import entries


class CommitPlanner:
    """Changes nothing but git's store of objects."""

    def __init__(
        self,
        history: History,
        backups: Backups,
        authorship: Authorship,
        stager: Stager,
        clients: Clients,
        fences: Fences,
    ) -> None:
        self._history, self._backups, self._authorship = history, backups, authorship
        self._stager, self._clients, self._fences = stager, clients, fences

    async def plan(self, client: Client, asked: params.Stage) -> replies.CommitPlan:
        if (top := worktrees.top_of(client.root)) is None:
            raise Refusal("invalid_params", f"{client.root} is in no git repository, so nothing can be committed.")
        if len(client.roots) > 1 and asked.paths:
            raise Refusal("invalid_params", "Those paths lie in several worktrees. Commit in one at a time.")
        await self._backups.settle(client)
        name = await self._name(client, asked.client)
        work = await self._stager.entries(client, name, asked.paths, maybe=asked.maybe, on_index=False)
        work.require_separable("committed")
        reply: replies.CommitPlan = {
            "client": name,
            "top": top,
            "head": work.head,
            "files": work.files,
            "maybe": work.maybe,
            "skipped": work.skipped,
        }
        if work.is_incomplete:
            reply["incomplete"] = True
        if work.states and not asked.dry_run:
            try:
                reply["entries"] = await in_thread(_written, top, work.states)
                await self._add_index(client, work, asked.maybe, reply)
            except git.GitError as error:
                raise Refusal("io", f"{error} Nothing was committed.") from None
        return reply

    async def _name(self, client: Client, word: str) -> str:
        if not client.is_agent:
            return (await authors_named(self._clients, self._history, client, word)).only()
        if self._fences.is_paused(client):
            message = "The user has paused you, so nothing was committed. Change nothing, and tell the user."
            raise Refusal("protected", message, paused=True)
        if word != "me" and not client.name.startswith(word):
            message = f"You are {client.name}, and may commit only your own work. Name nobody, or ask the user."
            raise Refusal("invalid_params", message)
        return client.name

    async def _add_index(self, client: Client, work: Entries, maybe: bool, reply: replies.CommitPlan) -> None:
        """For the files of which something is staged: the index with the work in it, and what is the client's alone."""
        reals = sorted({*work.states, *(client.entry_of(file["path"]) for file in work.files)})
        staged = [file for file in await self._authorship.uncommitted(client.root, reals) if any(file.staged)]
        if not staged:
            return
        own = (file for file in staged if file.staged == Owners(frozenset([work.name])))
        reply["own_staged"] = [paths.relative(file.real, work.top) for file in own]
        on_index = await self._stager.entries(client, work.name, reals, maybe=maybe, on_index=True)
        left_out = [one["path"] for one in on_index.entangled] + [one["path"] for one in on_index.skipped]
        doubtful = set(map(client.entry_of, left_out))
        states = {real: state for real, state in on_index.states.items() if real not in doubtful}
        reply["index_entries"] = await in_thread(_written, work.top, states)
        index = await in_thread(entries.in_index, work.top, entries.folder_around(work.top, reals))
        for real in set(reals) & index.blobs.keys() - states.keys() - doubtful:
            blob = index.blobs[real]
            entry: replies.GitEntry = {
                "path": paths.relative(real, work.top),
                "mode": f"{blob.mode:o}",
                "blob": blob.name,
            }
            reply["index_entries"].append(entry)


def _written(top: str, states: Mapping[str, State | None]) -> list[replies.GitEntry]:
    names = entries.write_blobs(top, {real: state for real, state in states.items() if state})
    return [
        {"path": paths.relative(real, top), "mode": git_mode(state), "blob": names[real]}
        if state
        else {"path": paths.relative(real, top)}
        for real, state in states.items()
    ]
