"""`check`, and `check: true` on a change: gives each changed file to its server, and puts the verdicts together."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from editd.core.code.prose import is_code_file
from editd.core.text.version import State, hash_in, is_folder
from editd.protocol import params, replies
from editd.protocol.errors import Refusal
from editd.service.change.commit import commits_so_far
from editd.service.clients.client import Client
from editd.service.finding import selection
from editd.service.history.history import number_of
from editd.service.language.baselines import Baseline, Baselines
from editd.service.language.comparison import FileEdit
from editd.service.language.diagnosis import Diagnosis, Question
from editd.service.language.documents import document_of
from editd.service.language.server import NoAnswer
from editd.service.language.servers import Servers
from editd.service.language.turn import ChangeStart
from editd.service.tasks.background import log_failure
from editd.service.tasks.requests import stop_blocking
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.service.view.snapshots import Snapshots
from editd.system import paths
from editd.system.language.connection import ServerDeclined
from editd.system.language.session import Problem

_MAX_ERRORS = 50
_MAX_UNCHECKED = 20
_MAX_MESSAGE = 500
_APPROXIMATE = (
    "{} cannot follow imports of a file that is not on disk. In uses of the files that come or go, "
    "a preview may miss errors, and old errors may be listed as new."
)


class Transition(NamedTuple):
    """What a path held before, and holds after."""

    before: State | None
    after: State | None


@dataclass
class _Verdict:
    errors: list[tuple[str, Problem]] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    has_failed: bool = False

    def leave_out(self, reals: Iterable[str], why: str) -> None:
        self.unchecked += reals
        self.hints.append(why)


class Checker:
    """A server's failure is a status in the reply, and never a refusal: the change that is checked has been made."""

    def __init__(self, servers: Servers, view: View, snapshots: Snapshots, baselines: Baselines) -> None:
        self._servers, self._view, self._snapshots, self._baselines = servers, view, snapshots, baselines

    async def with_check(self, client: Client, change: Awaitable[Any], renamed: tuple[str, str] | None = None) -> Any:
        """Makes a change, and adds its `check` to the reply."""
        began_at = time.monotonic()
        reply = await change
        drafts = commits_so_far()
        stop_blocking()
        origin = ChangeStart(began_at, number_of(reply["change_id"]) if "change_id" in reply else None)
        changes = {draft.real: Transition(draft.found, draft.state) for draft in drafts if draft.found or draft.state}
        return {**reply, "check": await self._compare(client, changes, Question(origin, renamed=renamed))}

    async def check(self, client: Client, asked: params.Check) -> replies.Check:
        await self._view.workspaces.catch_up(client)
        baseline = await (
            self._baselines.at_point(client, asked.since)
            if asked.since
            else self._baselines.before_first_change(client)
        )
        required, focus = await self._select(client, asked.paths, baseline) if asked.paths else (set(), None)
        changes = {}
        for real in {*baseline.states, *required}:
            changes[real] = Transition(None, None)  # It is listed as unchecked, unless it has a server and can be read.
            if self._servers.language_of(client, real):
                with contextlib.suppress(Refusal):
                    now = (await self._view.current(client, real, as_entry=True)).state
                    changes[real] = Transition(baseline.states.get(real, now), now)
                    if real not in required and hash_in(now) == hash_in(baseline.states[real]):
                        del changes[real]
        stop_blocking()
        reply = await self._compare(client, changes, Question(focus=focus))
        if baseline.hints:
            reply["hint"] = " ".join(filter(None, (reply.get("hint"), *baseline.hints)))
        return reply

    async def _select(self, client: Client, given: list[str], baseline: Baseline) -> tuple[set[str], set[str]]:
        """The files to check even if they have not changed, and all that the paths stand for, deleted ones included."""
        required, focus = set(), set()
        with self._snapshots.take(client) as snapshot:
            for path in given:
                chosen, real = await selection.select(snapshot, path, any_depth=True), client.resolve(path)
                found = {*chosen.reals, *(changed for changed in baseline.states if paths.is_within(changed, real))}
                if not (found or os.path.isdir(real)):
                    raise await self._view.missing(client, real)
                required.update(await in_thread(self._one_for_each_server, client, chosen.reals))
                focus |= found
        return required, focus

    def _one_for_each_server(self, client: Client, reals: list[str]) -> list[str]:
        """A change elsewhere may have broken these files, so their servers are asked. With none, the reply says so."""
        code_last = sorted(reals, key=is_code_file)
        by_language = {self._servers.catalog.language_of(real, client.root): real for real in code_last}
        return [real for language, real in by_language.items() if language or len(by_language) == 1]

    async def _compare(self, client: Client, changes: Mapping[str, Transition], question: Question) -> replies.Check:
        verdict = _Verdict()
        groups = await self._by_server(client, changes)
        unserved = groups.pop(None, {})
        wanted = [edits for edits in groups.values() if any(map(question.is_about, edits))]
        if code := [real for real in unserved if question.is_about(real) and is_code_file(real)]:
            verdict.leave_out(code, self._why_unserved(client, min(code)))
        elif not wanted and any(map(question.is_about, unserved)):
            verdict.hints.append("Only prose, data or configuration is concerned, so no server was asked.")
        await asyncio.gather(*(self._try(client, edits, question, verdict) for edits in wanted))
        return _reply(client, verdict)

    def _why_unserved(self, client: Client, real: str) -> str:
        if self._servers.language_of(client, real):
            return f"{client.name_of(real)} is not text, is too large or cannot be read, so no server was shown it."
        return self._servers.catalog.why_none(client.name_of(real))

    async def _by_server(self, client: Client, changes: Mapping[str, Transition]) -> dict[object, dict[str, FileEdit]]:
        """The edits that go to one server together. Under None are those that none can take."""
        groups: dict[object, dict[str, FileEdit]] = {}
        for real, states in changes.items():
            if any(states) and all(is_folder(state) for state in states if state):
                continue
            edit = FileEdit(None, None)
            if language := self._servers.language_of(client, real):
                edit = FileEdit(await document_of(real, states.before), await document_of(real, states.after))
            is_text = edit.after is not None or (edit.before is not None and states.after is None)
            groups.setdefault((client.root_of(real), language) if is_text else None, {})[real] = edit
        return groups

    async def _try(self, client: Client, edits: dict[str, FileEdit], question: Question, verdict: _Verdict) -> None:
        try:
            await self._ask(client, edits, question, verdict)
        except Refusal as refusal:
            verdict.has_failed |= isinstance(refusal, NoAnswer)
            verdict.leave_out(edits, refusal.message)
        except Exception as error:
            log_failure("check", error)
            verdict.has_failed = True
            verdict.leave_out(edits, f"The check failed with {type(error).__name__}. Try again.")

    async def _ask(self, client: Client, edits: dict[str, FileEdit], question: Question, verdict: _Verdict) -> None:
        first = next(iter(edits))
        server = self._servers.server_for(client, first)
        try:
            async with server.turn(client, first) as turn:
                with self._snapshots.take(client) as snapshot:
                    diagnosis = Diagnosis(server, turn, snapshot, edits)
                    try:
                        await diagnosis.run(question)
                    finally:
                        verdict.errors += (error for error in diagnosis.errors if client.root_of(error[0]))
                doubtful = edits.keys() if turn.session.loading.trouble else turn.passed_over & edits.keys()
                if unseen := [*filter(question.is_about, doubtful), *diagnosis.unseen]:
                    verdict.leave_out(unseen, await turn.session.why_passed_over())
        except ServerDeclined as declined:
            if declined.is_unsupported:
                raise Refusal("unavailable", f"{server.name} lacks pull diagnostics, so it cannot check.") from None
            raise NoAnswer(f"{server.name} failed: {declined}") from None
        if diagnosis.inactive:
            real, line = min(diagnosis.inactive.items())
            where = f"{client.name_of(real)}:{line}"
            why = f"The change concerns code under a condition that is off, as at {where}. {server.name} skips that."
            verdict.leave_out(diagnosis.inactive, why)
        if diagnosis.is_approximate:
            verdict.hints.append(_APPROXIMATE.format(server.name))
        if turn.language.caveat:
            verdict.hints.append(turn.language.caveat)


def wants_check(asked: object) -> bool:
    """An op's own `check` counts for the whole `apply`."""
    ops = getattr(asked, "ops", None) or ()
    return getattr(asked, "check", False) or (bool(ops) and any(wants_check(op.params) for op in ops))


def _reply(client: Client, verdict: _Verdict) -> replies.Check:
    errors = sorted(verdict.errors)
    reply: replies.Check = {
        "status": "timeout" if verdict.has_failed else "no_server" if verdict.unchecked else "complete",
        "errors": [
            {"path": client.name_of(real), "line": problem.line, "message": _short(problem.message)}
            for real, problem in errors[:_MAX_ERRORS]
        ],
        "total": len(errors),
    }
    if unchecked := sorted(set(verdict.unchecked)):
        reply["unchecked"] = [client.name_of(real) for real in unchecked[:_MAX_UNCHECKED]]
    if len(unchecked) > _MAX_UNCHECKED:
        verdict.hints.append(f"Only {_MAX_UNCHECKED} of the {len(unchecked)} unchecked files are listed.")
    if verdict.hints:
        reply["hint"] = " ".join(verdict.hints)
    return reply


def _short(message: str) -> str:
    """Without the notes that ty adds after an empty line."""
    message = message.partition("\n\n")[0]
    return message if len(message) <= _MAX_MESSAGE else message[:_MAX_MESSAGE] + "…"
