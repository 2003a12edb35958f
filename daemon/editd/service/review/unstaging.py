"""Takes the lines that an undo has just taken back out of git's index too, and leaves all else that is staged."""

import os
from collections.abc import Sequence
from functools import cache, partial

from editd.core.authorship import reversal, shares
from editd.core.edit.draft import Draft
from editd.core.edit.reviewing import differ
from editd.core.text.version import State, is_folder
from editd.protocol import replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.history.history import History, number_of
from editd.service.review.statuses import Statuses
from editd.service.review.weaves import Weaves
from editd.service.tasks.threads import in_thread
from editd.service.tasks.turns import Turns
from editd.system import git, paths
from editd.system.git import entries, forms
from editd.system.git.status import Status


class Unstager:
    """It never fails: the files are undone by then, and the reply says what is left."""

    def __init__(self, history: History, weaves: Weaves, statuses: Statuses, turns: Turns) -> None:
        self._history, self._weaves, self._statuses, self._turns = history, weaves, statuses, turns

    async def follow(self, client: Client, drafts: Sequence[Draft], reply: replies.UndoneHunks) -> None:
        """`reply` is that of the undo which made the `drafts`."""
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
