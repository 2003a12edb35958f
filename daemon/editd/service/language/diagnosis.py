"""One server's verdict on a change: its errors with the new texts, less those with the old ones."""

import os
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.finding import selection
from editd.service.finding.scan import Scan, each
from editd.service.language import imports, inactive
from editd.service.language.comparison import FileEdit, Problems, new_problems
from editd.service.language.documents import as_document
from editd.service.language.server import Server, still_loading
from editd.service.language.turn import ChangeStart, ServerTurn
from editd.service.tasks.threads import in_thread
from editd.service.view.snapshots import Snapshot
from editd.system.language.document import ServerText
from editd.system.language.session import Problem

_Texts = Mapping[str, ServerText | None]  # None stands for a file that is not there.
_FEW_FILES = 20  # If more are far from the change, the near ones get a round of their own.
_FILES_A_ROUND = 250
_MAX_SINGLE_PULLS = 20  # From a server that can also check the whole project. With more, that may well be quicker.
_TS_CONFIG = re.compile(r"/[tj]sconfig[^/]*\.json$")
_UNRESOLVED = re.compile(
    r"imported module `([\w.]+)`|^Module `[\w.]+` has no member `(\w+)`"  # ty's words, and then pyright's.
    r'|^Import "([\w.]+)" could not be|^"(\w+)" is unknown import symbol'
)


class Question(NamedTuple):
    """What a check asks beyond its edits."""

    origin: ChangeStart | None = None  # If the edits are one change.
    focus: Collection[str] | None = None  # Only errors in these files count, and those that their edits caused.
    renamed: tuple[str, str] | None = None

    def is_about(self, real: str) -> bool:
        return self.focus is None or real in self.focus


class Diagnosis:
    """Both states are shown in one turn, as texts over the present disk. So others' changes are in both or neither."""

    def __init__(self, server: Server, turn: ServerTurn, snapshot: Snapshot, edits: Mapping[str, FileEdit]) -> None:
        self._server, self._turn, self._snapshot, self._edits = server, turn, snapshot, edits
        self._language = turn.language
        self._opens_files = not self._language.checks_closed_files  # While it is being asked about them.
        self._old = {real: edit.before for real, edit in edits.items()}
        self._new = {real: edit.after for real, edit in edits.items()}
        self.errors: list[tuple[str, Problem]] = []  # The new ones so far, which stand even if time runs out.
        self.is_approximate = False  # The server could not follow imports of a file that is not on disk.
        self.unseen: set[str] = set()  # Other files that may depend on the change, and that the server does not read.
        self.inactive: dict[str, int] = {}  # For each file, its first line that matters and that is not compiled.

    async def run(self, question: Question) -> None:
        await self._turn.find_excluded(real for real, document in self._new.items() if document)
        near, far = await self._dependants()
        for reals in _rounds(near, far):
            await self._judge(reals, question)
        if self._language.imports == "go" and self._turn.passed_over:
            await self._judge_other_builds(question)
        if self._language.inactive:
            await self._find_inactive(near | far, question)
        self._turn.forget_answers()

    async def _judge(self, reals: list[str], question: Question) -> None:
        errors = await self._new_errors(reals, question)
        if self._turn.session.was_loading:
            raise still_loading(self._language.name)
        self.errors += errors

    async def _judge_other_builds(self, question: Question) -> None:
        """gopls checks a file for another system, such as a_windows.go, only while it is open."""
        bodies = await self._bodies(sorted(self._turn.passed_over - self._edits.keys()))
        users: set[str] = set()
        for real, edit in self._edits.items():
            before, after = (document.body if document else b"" for document in edit)
            users |= await in_thread(imports.go_users, real, before, after, bodies) if bodies else set()
        if users:
            self._turn.passed_over -= users
            self._opens_files = True
            await self._judge(sorted(users), question)
            self.unseen = users & self._turn.passed_over

    async def _find_inactive(self, reals: set[str], question: Question) -> None:
        """A server calls code clean that is under an `#if` or a `#[cfg]` which is off."""
        shown = {real: document for real, document in self._new.items() if document}
        documents = {**await self._documents(sorted(reals - self._edits.keys())), **shown}
        edits = {real: edit for real, edit in self._edits.items() if question.is_about(real)}
        for real, at_stake in (await in_thread(inactive.lines_at_stake, edits, documents)).items():
            await self._turn.show({**shown, real: documents[real]})
            if off := at_stake & await self._turn.session.inactive_lines(real):
                self.inactive[real] = min(off)

    async def _new_errors(self, reals: list[str], question: Question) -> list[tuple[str, Problem]]:
        edits, old, new = self._edits, self._old, self._new
        if not (after := await self._problems(new, reals, self._language.as_deleted)):
            return []
        before = self._turn.problems_before(question.origin) if question.origin else None
        if before is None:
            deleted = (real for real in edits if not new[real])
            before = await self._problems(old, {*after, *deleted}, self._language.as_uncreated)
        found = await in_thread(lambda: list(new_problems(before, after, edits, question.renamed)))
        if all(question.is_about(real) for real, _ in found):
            return found
        focused = {real: edit for real, edit in edits.items() if question.is_about(real)}
        unfocused = {**new, **{real: old[real] for real in focused}}
        without = await self._problems(unfocused, after.keys(), self._language.as_uncreated)
        caused = await in_thread(lambda: set(new_problems(without, after, focused)))
        return [error for error in found if question.is_about(error[0]) or error in caused]

    async def _problems(self, texts: _Texts, reals: Collection[str], as_missing: bytes) -> Problems:
        """The errors of at least `reals`, while the edited files have these texts."""
        stand_in = ServerText(as_missing)
        missing = {real for real, document in texts.items() if document is None}
        shown = {real: document or stand_in for real, document in texts.items() if document or os.path.isfile(real)}
        if self._asks_about_project(reals):
            await self._turn.show(shown)
            in_project = await self._turn.session.problems_in_project()
            found: Problems = {real: problems for real, problems in in_project.items() if real not in missing}
            await self._turn.remember(texts, found)
        else:
            answers = self._turn.answers_about(shown)
            if unasked := [real for real in reals if real not in missing and real not in answers]:
                closed = sorted(set(unasked) - texts.keys()) if self._opens_files else []
                await self._turn.show({**await self._documents(closed), **shown})
                await self._turn.pull(unasked, answers)
            found = {real: answers[real] for real in reals if real not in missing and answers.get(real)}
            await self._turn.remember(texts, None)
        if self._language.imports_from_disk and (unreal := [real for real in shown if not os.path.exists(real)]):
            self.is_approximate = True
            return _without_failed_imports(found, unreal)
        return found

    def _asks_about_project(self, reals: Collection[str]) -> bool:
        """ty goes over the whole project again after any change, so a few files are quicker to ask about singly."""
        are_few = 0 < len(reals) <= _MAX_SINGLE_PULLS and all(map(self._server.serves, reals))
        return self._turn.session.checks_project and not (are_few and self._language.checks_closed_files)

    async def _dependants(self) -> tuple[set[str], set[str]]:
        """The files to ask about one by one: those nearest to the change, and all others that may depend on it."""
        if self._turn.session.checks_project:
            return set(), set()
        listed = await selection.beneath(self._snapshot, self._server.root)
        if not listed.is_complete:
            raise Refusal("unavailable", "The workspace has too many files to check. Open a folder within it.")
        served = listed._replace(reals=await in_thread(self._served, listed.reals))
        if self._language.imports == "es":
            # tsc judges a closed file by any loaded project that holds it, and only an open one always by its own.
            self._opens_files = await in_thread(_has_several_projects, listed.reals)
            components = {real for real in listed.reals if real.endswith(imports.COMPONENTS)}.difference(served.reals)
            read = served._replace(reals=[*served.reals, *components])
            files = dict(await Scan(self._snapshot, read, each(_imports_of)).all("check"))
            near, far = await in_thread(self._importers, files)
            self.unseen = components & (near | far)
            return near - components, far - components
        if self._language.imports == "include":
            bodies = await self._bodies(served.reals)
            return set(self._edits), await in_thread(imports.includers, self._edits, bodies) - self._edits.keys()
        reals = set(served.reals)
        if self._language.imports == "python":
            bodies = await self._bodies(served.reals)
            reals = await in_thread(imports.python_importers, self._edits, bodies)
        folders = set(map(os.path.dirname, self._edits))
        near = {*self._edits, *(real for real in reals if os.path.dirname(real) in folders)}
        return near, reals - near

    async def _documents(self, reals: list[str]) -> dict[str, ServerText]:
        if not reals:
            return {}
        chosen = selection.Selection(self._server.root, reals)
        scan = Scan(self._snapshot, chosen, each(lambda real, version: (real, as_document(real, version))))
        return {real: document for real, document in await scan.all("check") if document}

    async def _bodies(self, reals: list[str]) -> dict[str, bytes]:
        return {real: document.body for real, document in (await self._documents(reals)).items()}

    def _served(self, reals: list[str]) -> list[str]:
        return [real for real in reals if self._server.serves(real) and not os.path.islink(real)]

    def _importers(self, files: dict[str, imports.Imports]) -> tuple[set[str], set[str]]:
        for real, edit in self._edits.items():
            versions = [imports.imports_in(document.body) for document in edit if document]
            files[real] = versions[-1]._replace(is_global=any(version.is_global for version in versions))
        return imports.affected(self._edits, files)


def _rounds(near: set[str], far: set[str]) -> list[list[str]]:
    """The files in groups, each of which is judged in full before the next, so that a timeout keeps its errors."""
    if len(far) <= _FEW_FILES:
        near, far = near | far, set()
    parts = (sorted(near), sorted(far))
    return [part[at : at + _FILES_A_ROUND] for part in parts for at in range(0, len(part), _FILES_A_ROUND)] or [[]]


def _has_several_projects(reals: list[str]) -> bool:
    return sum(1 for real in reals if _TS_CONFIG.search(real)) > 1


def _imports_of(real: str, version: Version) -> tuple[str, imports.Imports] | None:
    if "imports" not in version.facts:
        document = as_document(real, version)
        found = document and imports.imports_in(document.body)
        version.facts["imports"] = (
            found._replace(is_global=False) if found and real.endswith(imports.COMPONENTS) else found
        )
    return (real, version.facts["imports"]) if version.facts["imports"] else None


def _without_failed_imports(problems: Problems, unreal: list[str]) -> Problems:
    """Leaves out what a server says only because these files are not on disk: that nothing can import them."""
    names = set()
    for real in unreal:
        while not os.path.exists(real):
            real, name = os.path.split(real)
            names.add(os.path.basename(real) if name.startswith("__init__.") else name.partition(".")[0])

    def is_false(real: str, problem: Problem) -> bool:
        match = _UNRESOLVED.search(problem.message)
        module = match[match.lastindex or 0] if match else ""
        return bool(names.intersection(module.split("."))) or (module.startswith(".") and real in unreal)

    return {real: [one for one in found if not is_false(real, one)] for real, found in problems.items()}
