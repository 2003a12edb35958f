"""Lets edits that wait for the same file share one save.

An edit that finds its file busy joins a group, which queues for the file's turn as one. In that turn each edit is
planned on the result of the one before, and the last result is saved. Only then is each recorded, published and
answered, in order. A refusal waits for the save too, since it may rest on an edit before it.

If the save fails, nothing has happened, and each edit is made again with a save of its own. The same goes for a change
that turns out to be more than an edit of text on disk.
"""

import asyncio
import contextlib
import stat
from collections import deque
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from editd.core.text.version import State, size_of
from editd.protocol.errors import Refusal
from editd.service.change.landing import Lander
from editd.service.change.plan import ChangeRequest
from editd.service.change.planner import Committed, PlannedChange, Planner, Wanted
from editd.service.tasks.background import start_eagerly
from editd.service.tasks.requests import protect_from_cancel
from editd.service.tasks.turns import Turn, Turns
from editd.system.saving import Interference

T = TypeVar("T")

_MAX_MEMBERS = 16
_MAX_UNSAVED_BYTES = 16 << 20  # Of all the versions that wait for one save.


class _Member(NamedTuple):
    """An edit in a group, with the request's task, which waits for `answer`."""

    wanted: Wanted[Any]
    task: asyncio.Task[Any] | None
    answer: asyncio.Future[Committed[Any]]

    async def answer_with(self, work: Awaitable[Committed[Any]]) -> None:
        try:
            committed = await work
        except Exception as error:
            self.fail(error)
        else:
            if not self.answer.done():
                self.answer.set_result(committed)

    def fail(self, error: Exception) -> None:
        if not self.answer.done():
            self.answer.set_exception(error)


class _Group(NamedTuple):
    real: str
    turn: Turn
    members: list[_Member]


_Step = tuple[_Member, PlannedChange[Any] | Refusal]


def may_share(request: ChangeRequest) -> bool:
    """Whether the request looks like a plain edit of one file. Its plan decides."""
    if len(request.targets) != 1 or request.dry_run or request.undoes or request.carried or request.removes_emptied:
        return False
    (target,) = request.targets
    return not (target.as_entry or target.takes_folder or target.is_guard)


class Groups:
    """The groups that are waiting for their turn. `commit_alone` makes a change with a save of its own."""

    def __init__(
        self,
        turns: Turns,
        planner: Planner,
        lander: Lander,
        commit_alone: Callable[[Wanted[Any]], Awaitable[Committed[Any]]],
    ) -> None:
        self._turns, self._planner, self._lander, self._commit_alone = turns, planner, lander, commit_alone
        self._open: dict[str, _Group] = {}  # By file: the latest group that has not started.

    def join(self, wanted: Wanted[T]) -> Awaitable[Committed[T]]:
        """The request can be cancelled until its group has the turn. It never passes a change that came before it."""
        real = wanted.request.targets[0].real
        member = _Member(wanted, asyncio.current_task(), asyncio.get_running_loop().create_future())
        group = self._open.get(real)
        if group and group.turn.is_last and len(group.members) < _MAX_MEMBERS:
            group.members.append(member)
        else:
            group = self._open[real] = _Group(real, self._turns.take([real]), [member])
            start_eagerly(self._run(group))
        return member.answer

    async def _run(self, group: _Group) -> None:
        async with group.turn:
            if self._open.get(group.real) is group:
                del self._open[group.real]
            waiting = deque(member for member in group.members if not member.answer.cancelled())
            for member in waiting:
                protect_from_cancel(member.task)
            try:
                while waiting:
                    await self._commit_some(group.real, waiting)
            except Exception as error:  # A bug, or no memory. No request may be left waiting.
                for member in group.members:
                    member.fail(error)

    async def _commit_some(self, real: str, waiting: deque[_Member]) -> None:
        """Takes from the queue as many as can share a save, and at least one."""
        steps = await self._plan_together(real, waiting) if len(waiting) > 1 else []
        members = [waiting.popleft() for _ in range(len(steps) or 1)]
        if steps:
            await self._land_together(real, steps)
        for member in members:
            if not member.answer.done():
                await member.answer_with(self._commit_alone(member.wanted))

    async def _plan_together(self, real: str, waiting: deque[_Member]) -> list[_Step]:
        steps: list[_Step] = []
        unsaved: State | None = None
        size = 0
        for member in waiting:
            # An editor must hear of each change as it is made. A client's second change depends on its first reply.
            is_repeated = any(other.wanted.client == member.wanted.client for other in islice(waiting, len(steps)))
            if real in self._planner.view.buffers or is_repeated or size > _MAX_UNSAVED_BYTES:
                break
            try:
                planned = await self._planner.plan(member.wanted, unsaved)
            except Refusal as refusal:
                steps.append((member, refusal))
                continue
            except Exception:  # It comes again when the change is made alone, and then concerns no other.
                break
            if not _is_plain_edit(planned, real):
                break
            steps.append((member, planned))
            unsaved = planned.plan.drafts[real].state
            size += size_of(unsaved)
        return steps

    async def _land_together(self, real: str, steps: list[_Step]) -> None:
        """If the save fails, it answers none of those that can safely be made again."""
        accepted = [(member, planned) for member, planned in steps if isinstance(planned, PlannedChange)]
        changes = [(planned.plan, planned.request) for _, planned in accepted]

        def make_reports() -> None:
            for _, planned in accepted:
                planned.report.make()

        async with contextlib.AsyncExitStack() as stack:
            try:
                publish_next = await stack.enter_async_context(self._lander.land_together(real, changes, make_reports))
            except (Interference, OSError):
                return
            except Refusal as refusal:  # The file may have changed.
                for member, _ in accepted:
                    member.fail(refusal)
                return
            for member, result in steps:
                if isinstance(result, Refusal):
                    member.fail(result)
                else:
                    await member.answer_with(self._planner.conclude(result, publish_next()))
                await asyncio.sleep(0)  # Its reply goes out before the next event makes the reply's hash stale.


def _is_plain_edit(planned: PlannedChange[Any], real: str) -> bool:
    """Whether it changes parts of a regular file on disk, and nothing else.

    A whole new text is left out, because its warning asks the history who changed the file last.
    """
    draft = planned.plan.drafts[real]
    if not (draft.found and draft.state and draft.is_changed) or planned.plan.found[real].overlay:
        return False
    return draft.trail is not None and stat.S_ISREG(draft.found.mode) and draft.found.mode == draft.state.mode
