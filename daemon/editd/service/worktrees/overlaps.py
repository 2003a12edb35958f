"""Finds the files that two running agents have changed in two worktrees, in ways that git could not merge.

Both files are compared with the commit at which the two worktrees parted, so committed work counts too. There is an
overlap if the files would conflict, and so would the two agents' own shares of them. A conflict between an agent and a
person's commit on the other branch is therefore none.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice, product
from typing import NamedTuple

from editd.core.bounded import Bounded
from editd.core.text.version import State, hash_in
from editd.protocol import replies
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.history.history import History
from editd.service.review.authorship import Authorship
from editd.service.review.changed_file import ChangedFile, Whose, moves_in
from editd.service.watch.workspaces import Workspaces
from editd.system import git, paths
from editd.system.git import entries, forms, head, merging
from editd.system.history import lineage, queries

_MAX_CHECKED = 200  # Files of one change. The overview has the rest.
_MAX_KEPT = 10_000


class _Side(NamedTuple):
    """One worktree's file."""

    top: str
    real: str
    agents: frozenset[str]  # The running ones that have changed it.
    state: State | None


class _Overlap(NamedTuple):
    name: str  # From a worktree's top.
    agent: str
    other: str
    other_top: str


class Overlaps:
    """`running` gives the names of the running agents."""

    def __init__(
        self, history: History, workspaces: Workspaces, authorship: Authorship, running: Callable[[], Collection[str]]
    ) -> None:
        self._history, self._workspaces, self._authorship, self._running = history, workspaces, authorship, running
        self._told = Bounded[tuple[str, frozenset[str]], None](_MAX_KEPT)
        self._lock = threading.Lock()
        self._pairs = Bounded[object, list[tuple[str, str]]](_MAX_KEPT)

    async def after_change(self, client: Client, reals: Collection[str]) -> list[str]:
        """What to tell an agent of the overlaps that are new."""
        if not client.has_other_worktrees() or len(running := set(self._running())) < 2:
            return []
        notes = []
        with contextlib.suppress(Refusal):  # The history is off.
            for name, agent, other, top in await self._find(client, list(islice(reals, _MAX_CHECKED)), running):
                if agent == client.name and (key := (name, frozenset([agent, other]))) not in self._told:
                    self._told[key] = None
                    notes.append(
                        f"{other} has changed the same part of {name} in the worktree {top}, and git could not merge "
                        "that with yours. Look at its version, and keep clear of it or tell the user."
                    )
        return notes

    async def of_repository(self, client: Client) -> list[replies.Overlap]:
        if len(tops := client.worktrees()) < 2 or len(running := set(self._running())) < 2:
            return []
        touched = await self._history.read(lineage.touched_by, running, tops)
        agents: dict[str, set[str]] = {}
        for found in await self._find(client, touched, running):
            agents.setdefault(found.name, set()).update((found.agent, found.other))
        return [{"path": name, "agents": sorted(names)} for name, names in sorted(agents.items())]

    async def _find(self, client: Client, reals: Collection[str], running: set[str]) -> list[_Overlap]:
        """git never merges a file that it ignores."""
        found = await self._history.run(partial(self._among, client, reals, running))
        return [one for one in found if not self._is_ignored(one.other_top, one.name)]

    def _is_ignored(self, top: str, name: str) -> bool:
        workspace = self._workspaces.get(top)
        return workspace is not None and workspace.tree.hides(os.path.join(top, name))

    def _among(self, client: Client, reals: Collection[str], running: set[str]) -> list[_Overlap]:
        tops, found = client.worktrees(), list[_Overlap]()
        for real in reals:
            if (top := client.root_of(real)) in tops and not self._history.is_private(real):
                with contextlib.suppress(Refusal, git.GitError):  # It is too large, or git cannot say.
                    found += self._of_file(top, real, tops, running)
        return found

    def _of_file(self, top: str, real: str, tops: list[str], running: set[str]) -> Iterator[_Overlap]:
        earlier = (name for name, _ in moves_in(self._authorship.weaves.lineage(real)))
        for name, other_top in product([paths.relative(one, top) for one in (real, *earlier)], tops):
            theirs = self._side(other_top, os.path.join(other_top, name), running) if other_top != top else None
            if theirs and (ours := self._side(top, real, running)):
                key = tuple(
                    (side.real, side.agents, hash_in(side.state), head.position(side.top)) for side in (ours, theirs)
                )
                with self._lock:
                    if (pairs := self._pairs.get(key)) is None:
                        pairs = self._pairs[key] = self._conflicting(name, ours, theirs)
                yield from (_Overlap(name, agent, other, other_top) for agent, other in pairs)

    def _side(self, top: str, real: str, running: set[str]) -> _Side | None:
        """git merges a change into a file that has been renamed, so this follows one."""
        revisions = self._authorship.weaves.lineage(real).revisions
        if (
            revisions
            and not os.path.lexists(real)
            and (last := self._history.store.read(queries.by_id, revisions[-1].id))
        ):
            real = next((file.real for file in last.files if file.moved_from == real), real)
            revisions = self._authorship.weaves.lineage(real).revisions
        if not (agents := running.intersection(revision.author.name for revision in revisions)):
            return None
        loaded = self._authorship.comparer.load(real)
        return _Side(top, real, frozenset(agents), loaded and loaded.state)

    def _conflicting(self, name: str, ours: _Side, theirs: _Side) -> list[tuple[str, str]]:
        top, real = ours.top, os.path.join(ours.top, name)
        commit, form = merging.common_commit(top, theirs.top), forms.of(top, [real])[real]
        if not commit or form.has_filter:
            return []
        base = forms.states(top, entries.in_commit(top, commit, [real])).get(real)
        one, other = (
            ChangedFile(self._authorship.weaves, side.real, None, base, side.state, form, tracks_modes=False)
            for side in (ours, theirs)
        )
        is_conflict = partial(merging.is_conflict, top, real, base)
        if not is_conflict(one.now_in_base_form, other.now_in_base_form):
            return []
        pairs = product(sorted(ours.agents), sorted(theirs.agents))
        return [(a, b) for a, b in pairs if a != b and is_conflict(_share(one, a), _share(other, b))]


def _share(file: ChangedFile, agent: str) -> State | None:
    """The base with that agent's work. What is entangled with others' goes only with all of the file."""
    works = file.of(Whose(frozenset([agent])))
    if works.tangles:
        return file.now_in_base_form
    return works.works[0].base_with_work if works.works else file.base
