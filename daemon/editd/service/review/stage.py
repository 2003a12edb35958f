"""One client's work as git's entries, and `stage`, which puts those into the index."""

from functools import partial
from operator import itemgetter
from typing import NamedTuple

from editd.core.text.version import State
from editd.protocol import advice, params, replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.history.history import History
from editd.service.review.authorship import Authorship, Comparison
from editd.service.review.bases import GitBase
from editd.service.review.changed_file import Whose, described
from editd.service.review.scope import authors_named
from editd.service.tasks.requests import protect_from_cancel
from editd.service.tasks.threads import in_thread
from editd.service.tasks.turns import Turns
from editd.system import git
from editd.system.git import entries
from editd.system.history import queries

_MAX_NAMED = 10


class Entries(NamedTuple):
    """One client's work on top of HEAD or the index, and what is left out of it."""

    name: str
    top: str
    head: str | None  # HEAD's commit, if it has one.
    states: dict[str, State | None]  # By real path, in git's form, as `entries.write` takes them. None is a removal.
    files: list[replies.DiffFile]
    entangled: list[replies.Entangled]
    maybe: list[replies.Maybe]
    skipped: list[replies.Skipped]
    unmerged: list[str]  # The files that it has changed and that have a merge conflict.
    filtered: list[str]  # Those that have a filter. They are among the skipped ones too.
    is_incomplete: bool = False

    def require_separable(self, verb: str) -> None:
        """Refuses work that cannot be had whole, in a message that starts "Nothing was `verb`"."""
        problems = {
            "has a merge conflict. Resolve it": self.unmerged,
            "has a filter, such as LFS's. Stage it with git add, or name other paths": self.filtered,
        }
        for problem, names in problems.items():
            if names:
                raise Refusal("invalid_params", f"Nothing was {verb}: {names[0]} {problem}.", path=names[0])
        if found := self.entangled:
            places = ", ".join(f"{one['path']}:{one['line']} with {one['with']}" for one in found[:_MAX_NAMED])
            more = f", and in {len(found) - _MAX_NAMED} more places" if len(found) > _MAX_NAMED else ""
            tangled = {one["path"] for one in found if one["with"] == "disk"}
            may_lift = any(one["path"] in tangled for one in self.maybe)
            raise Refusal(
                "overlap",
                f"Nothing was {verb}: {self.name}'s work is entangled with another's at {places}{more}. "
                + f"Some changes there may be {self.name}'s. {advice.INCLUDE_MAYBE} Otherwise: " * may_lift
                + advice.STAGE_THE_REST,
                entangled=found,
                **({"maybe": self.maybe} if self.maybe else {}),
            )


class Stager:
    """Stages one client's work at a time in each repository."""

    def __init__(
        self, history: History, backups: Backups, authorship: Authorship, clients: Clients, turns: Turns
    ) -> None:
        self._history, self._backups, self._authorship = history, backups, authorship
        self._clients, self._turns = clients, turns

    async def stage(self, client: Client, asked: params.Stage) -> replies.Staged:
        """The work is measured against the index itself, so what is staged already stays, whoever's it is."""
        if (top := worktrees.top_of(client.root)) is None:
            raise Refusal(
                "invalid_params", f"{client.root} is in no git repository, so there is no index to stage into."
            )
        await self._backups.settle(client)
        name = (await authors_named(self._clients, self._history, client, asked.client)).only()
        async with self._turns.take([("index", top)]):
            work = await self.entries(client, name, asked.paths, maybe=asked.maybe, on_index=True)
            work.require_separable("staged")
            if work.states and not asked.dry_run:
                protect_from_cancel()
                try:
                    await in_thread(entries.write, top, work.states)
                except git.GitError as error:
                    raise Refusal("io", f"{error} Nothing was staged. Try again when git has finished.") from None
        status = "would_stage" if asked.dry_run else "staged"
        reply: replies.Staged = {"status": status, "client": name, "files": work.files, "skipped": work.skipped}
        if work.maybe:
            reply["maybe"] = work.maybe
        if work.is_incomplete:
            reply["incomplete"] = True
        return reply

    async def entries(
        self, client: Client, name: str, paths: list[str] | None, *, maybe: bool, on_index: bool
    ) -> Entries:
        """The work of the client with that full name, in the caller's workspace. The caller settles that first."""
        comparison = await self._authorship.with_git(client, paths, is_index=on_index)
        found = await self._history.run(partial(_entries, client, comparison, name, maybe))
        is_incomplete = await self._history.read(queries.was_pruned, [name], comparison.base.after)
        return found._replace(is_incomplete=is_incomplete)


def _entries(client: Client, comparison: Comparison, name: str, maybe: bool) -> Entries:
    assert isinstance(comparison.base, GitBase)
    status, works = comparison.base.status, list(comparison.works(Whose(frozenset([name]), maybe)))
    states = {work.patched: work.base_with_work for work in works}
    files = sorted((described(client.name_of(work.real), work) for work in works), key=itemgetter("path"))
    concerned = sorted({*states, *comparison.skipped, *(real for real, *_ in comparison.tangles)} & status.files.keys())
    unmerged = [client.name_of(real) for real in concerned if status.files[real].is_unmerged]
    filtered = [client.name_of(real) for real in concerned if status.files[real].form.has_filter]
    return Entries(name, status.top, status.commit, states, files, *comparison.left_out(client), unmerged, filtered)
