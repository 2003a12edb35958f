"""Puts the guard's questions to the one answer about whose work is where. Where that has none, nobody has work."""

import asyncio
import contextlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial

from editd.core.edit.draft import Draft
from editd.protocol.errors import Refusal
from editd.service.backup.backups import Backups
from editd.service.backup.tool_made import is_tool_made
from editd.service.clients.client import Client
from editd.service.guard.accidents import FileWork, Owner, Work
from editd.service.history.history import History
from editd.service.review import authorship
from editd.service.review.authorship import Authorship
from editd.system.history import DISK

WAIT_S = 1.5  # A write may wait twice for the backup, and a hook's answer must come within 4 s.

_MAX_OWNERS = 256


class Owners:
    """What tools make again is no work of `disk`, even where git does not ignore it."""

    def __init__(self, history: History, backups: Backups, answer: Authorship) -> None:
        self._history, self._backups, self._answer = history, backups, answer

    async def of_worktree(self, top: str, wanted: Callable[[str, bool], bool]) -> Work:
        """The backup must be up to date, as it is when a command begins. A renamed file counts under both names."""
        work = {}
        with contextlib.suppress(Refusal):
            for file in await self._answer.uncommitted(top, wanted=wanted):
                if file.is_tracked or file.owners.names or not is_tool_made(top, file.real, False):
                    staged, unstaged = _each(file.staged), _each(file.unstaged)
                    work[file.real] = FileWork(staged, unstaged, file.is_tracked, file.status != "created")
                    if file.source:
                        work.setdefault(file.source, FileWork(staged, frozenset() if staged else unstaged))
        return work

    async def others_in(self, client: Client, drafts: Mapping[Draft, Sequence[int]]) -> dict[Draft, set[str]]:
        """Who else has uncommitted changes on record in those lines of each file. No lines stand for all of it."""
        found = {}
        with contextlib.suppress(Refusal):
            with contextlib.suppress(TimeoutError):  # A first backup may take minutes.
                await asyncio.wait_for(self._backups.settle(client), WAIT_S)
            for draft in await self._history.run(partial(self._changed_by_others, client, drafts)):
                owners = await self._in_lines(draft, drafts[draft])
                if others := {owner.name for owner in owners if not owner.may_be(client.name)}:
                    found[draft] = others
        return found

    def _changed_by_others(self, client: Client, drafts: Iterable[Draft]) -> list[Draft]:
        """This spares git most files."""
        return [
            draft
            for draft in drafts
            if any(one.author.name != client.name for one in self._answer.weaves.lineage(draft.real).revisions)
            and not is_tool_made(client.root_of(draft.real) or client.root, draft.real, False)
        ]

    async def _in_lines(self, draft: Draft, numbers: Sequence[int]) -> set[Owner]:
        assert draft.found is not None
        if not numbers:
            (origins,) = await self._answer.uncommitted_in(draft.real, [draft.found])
        else:
            runs = await self._answer.uncommitted_lines(draft.real, draft.found)
            origins = frozenset(
                origin for first, last, origin in runs if bisect_left(numbers, first) != bisect_left(numbers, last + 1)
            )
        return {Owner(origin.by, origin.maybe) for origin in origins if origin.by}


@lru_cache(_MAX_OWNERS)  # Most files have the same few.
def _each(owners: authorship.Owners) -> frozenset[Owner]:
    unowned = [Owner(DISK.name, tuple(owners.maybe_of_all))] if owners.has_unowned else []
    return frozenset([*map(Owner, owners.names), *unowned])
