"""One request's sole use of a server."""

import asyncio
import contextlib
import time
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from editd.core.text.version import hash_in
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent
from editd.service.language.comparison import Problems
from editd.service.language.documents import document_of
from editd.service.view.current import View
from editd.system.language.document import ServerText
from editd.system.language.session import Problem, ServerSession

_MAX_KEPT_OPEN = 16
_MAX_INCLUDED = 20_000
_MAX_STATES_ANSWERED = 8
_PULLS_AT_ONCE = 8
_BROKEN = ServerText(b")\n")

Answers: TypeAlias = dict[str, list[Problem]]  # By real path. A clean file has an empty list.


class ChangeStart(NamedTuple):
    """When a change began, and its id unless it was a dry run."""

    began_at: float
    change_id: int | None


class _Pull(NamedTuple):
    problems: Problems
    ended_at: float


@dataclass
class Memory:
    """What one process has said that spares asking it again."""

    pull: _Pull | None = None  # The errors of the whole project, as it was when the last turn began.
    changes: set[int | None] = field(default_factory=set)  # The ids of those since then. Two say as much as more.
    answers: dict[Hashable, Answers] = field(default_factory=dict)  # Those of unfinished checks, by the texts shown.
    included: set[str] = field(default_factory=set)  # Files that the server is known not to exclude.

    def on_change(self, event: ChangeEvent) -> None:
        if len(self.changes) < 2:
            self.changes.add(event.change_id)
        if event.real.endswith((".toml", ".json", "ignore")) or len(self.included) > _MAX_INCLUDED:
            self.included.clear()


class ServerTurn:
    """Shows the server texts, and asks it for errors.

    Beneath whatever is shown lie the standing texts: editors' unsaved ones, and a few recent files that stay open while
    they are current, because closing a file makes a server check it again.
    """

    def __init__(self, client: Client, view: View, session: ServerSession, memory: Memory) -> None:
        self.client, self.session, self.language = client, session, session.language
        self._view, self._memory = view, memory
        self._standing: dict[str, ServerText] = {}
        self._last_pull, self._changes = memory.pull, set(memory.changes)
        if memory.changes:
            memory.pull, memory.changes, memory.answers = None, set(), {}
        self.passed_over: set[str] = set()  # Files that the server has turned out not to check.

    async def begin(self, unsaved: Iterable[str]) -> None:
        for real in (*list(self.session.open)[-_MAX_KEPT_OPEN:], *unsaved):
            with contextlib.suppress(Refusal):
                found, shown = await self._view.current(self.client, real), self.session.open.get(real)
                if shown and found.state and shown.hash == found.state.version.hash:
                    self._standing[real] = shown
                elif found.is_buffer and (document := await document_of(real, found.state)):
                    self._standing[real] = document
        if self._memory.changes:  # The standing texts may be newer than what the server was last asked about.
            self._last_pull = None
            self.forget_answers()

    def end(self) -> None:
        """Takes back all that was shown."""
        for _ in self._switch_to({}):
            pass

    async def show(self, documents: Mapping[str, ServerText]) -> None:
        """From now on the server sees these texts, and no others that this turn has shown."""
        for _ in self._switch_to(documents):
            await asyncio.sleep(0)

    async def pull(self, reals: Collection[str], answers: Answers) -> None:
        """Adds each file's errors with what is shown now to `answers`, as soon as they come.

        It ends early if the server is still loading.
        """
        waiting = iter(reals)

        async def work() -> None:
            for real in waiting:
                problems = await self.session.problems_in(real)
                if self.session.was_loading:
                    return
                if problems is None:
                    self.passed_over.add(real)
                else:
                    answers[real] = problems

        workers = [asyncio.ensure_future(work()) for _ in range(min(len(reals), _PULLS_AT_ONCE))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    def answers_about(self, documents: Mapping[str, ServerText]) -> Answers:
        """What was pulled while these texts were shown, kept until a file changes or a check comes to its end.

        Showing other texts makes a server start afresh. Without this, a check that is too long for one turn would
        never finish, however often it were tried.
        """
        if len(self._memory.answers) > _MAX_STATES_ANSWERED:
            self.forget_answers()
        state = frozenset((real, document.hash or document.body) for real, document in documents.items())
        return self._memory.answers.setdefault(state, {})

    def forget_answers(self) -> None:
        self._memory.answers = {}

    def problems_before(self, origin: ChangeStart) -> Problems | None:
        """The project's errors just before a change, if they are known and nothing else has changed since."""
        own = set() if origin.change_id is None else {origin.change_id}
        pull = self._last_pull
        return pull.problems if pull and pull.ended_at < origin.began_at and self._changes <= own else None

    async def remember(self, documents: Mapping[str, ServerText | None], in_project: Problems | None) -> None:
        """If the files really have these texts now, keeps them open, and the project's errors for the next change."""
        if len(documents) <= _MAX_KEPT_OPEN and all([await self._is_current(*entry) for entry in documents.items()]):
            self._standing.update({real: document for real, document in documents.items() if document})
            if in_project is not None and not self.session.was_loading:
                self._memory.pull = _Pull(in_project, time.monotonic())

    async def find_excluded(self, reals: Iterable[str]) -> None:
        """Adds to `passed_over` the files that are called clean even when they are shown with a syntax error."""
        if self.language.excludes_silently and (doubtful := set(reals) - self._memory.included):
            await self.show(dict.fromkeys(doubtful, _BROKEN))
            answers: Answers = {}
            await self.pull(doubtful, answers)
            included = {real for real, problems in answers.items() if problems}
            self._memory.included |= included
            self.passed_over |= doubtful - included

    async def _is_current(self, real: str, document: ServerText | None) -> bool:
        try:
            return hash_in((await self._view.current(self.client, real)).state) == (document and document.hash)
        except Refusal:
            return False

    def _switch_to(self, documents: Mapping[str, ServerText]) -> Iterator[None]:
        wanted = {**self._standing, **documents}
        # Opening comes first: a server unloads a project in which nothing is open.
        for real, document in wanted.items():
            if self.session.open.get(real) is not document:
                self.session.show(real, document)
                yield
        for real in self.session.open.keys() - wanted.keys():
            self.session.close(real)
            yield
