"""The LSP that editd speaks with one running server."""

import asyncio
import contextlib
import itertools
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from editd.protocol import VERSION
from editd.system.language import messages
from editd.system.language.catalog import Language
from editd.system.language.connection import ServerConnection, ServerDeclined, ServerFailure, brief
from editd.system.language.document import ServerText, path_of, uri_of
from editd.system.language.loading import Loading
from editd.system.language.messages import Position, TextEdit

_CREATED, _CHANGED, _DELETED = 1, 2, 3
_ERROR = 1
_GOODBYE_S = 1
_COMPLAINS_WITHIN_S = 3
_CAPABILITIES = {
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "workspaceEdit": {"documentChanges": True},
    },
    # With relatedInformation, a server keeps other files' line numbers out of its messages.
    "textDocument": {
        "diagnostic": {"relatedInformation": True},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True},
        "definition": {},
        "implementation": {},
        "typeDefinition": {},
        "references": {},
        "rename": {"prepareSupport": True},
    },
}
_REPORTS = {
    "waits": {},
    "status": {"experimental": {"serverStatusNotification": True}},
    "progress": {"experimental": {"serverStatusNotification": True}, "window": {"workDoneProgress": True}},
}


class Problem(NamedTuple):
    """An error in a file. `line` counts from 1."""

    line: int
    code: str
    message: str


class Place(NamedTuple):
    """A position in a file, as a server counts it."""

    real: str
    position: Position


class ServerSession:
    """Makes requests, and keeps track of which text of which file the server has open.

    For an open file the server uses the text that it was shown, and for any other it reads the disk. Each request
    raises ServerDeclined or ServerFailure, and waits for as long as its caller does.

    A question waits for the server to finish loading, but only until `patience`. After that it is asked all the same,
    and `was_loading` says that the answer may lack anything.
    """

    def __init__(self, language: Language, root: str) -> None:
        self.language = language
        self.root = root
        self._versions = itertools.count(1)
        self.connection = ServerConnection(self._answer)
        self.open: dict[str, ServerText] = {}  # The one shown last comes last.
        self.checks_project = False  # One request gives the errors of all files.
        self._prepares_renames = False
        self._token_types: list[str] = []
        self.loading = Loading(language.readiness)
        self.patience, self.was_loading = math.inf, False
        self._pushes: dict[str, tuple[int, asyncio.Future[messages.Pushed | None]]] = {}  # Awaited, with a version.
        self._manifest_errors: dict[str, str] = {}
        self._has_loaded = asyncio.Event()  # It has answered for a file, or has said why it cannot.
        self.connection.on_failure = self._end_waits

    async def initialize(self) -> None:
        params = {
            "processId": os.getpid(),
            "clientInfo": {"name": "editd", "version": VERSION},
            "rootUri": uri_of(self.root),
            "workspaceFolders": self._folders(),
            "initializationOptions": self.language.options,
            "capabilities": _CAPABILITIES | _REPORTS[self.language.readiness],
        }
        try:
            reply = await self.connection.request("initialize", params, messages.Initialized)
        except ServerDeclined as declined:
            raise self.connection.fail(f"refused to start ({declined})") from None
        self.checks_project = getattr(reply.capabilities.diagnostic_provider, "workspace_diagnostics", False)
        self._prepares_renames = getattr(reply.capabilities.rename_provider, "prepare_provider", False)
        if tokens := reply.capabilities.semantic_tokens_provider:
            self._token_types = tokens.legend.token_types
        self.connection.notify("initialized", {})

    async def end(self) -> None:
        """Gives the server a moment to remove its temporary files, and then kills it."""
        with contextlib.suppress(TimeoutError, ServerDeclined, ServerFailure):
            async with asyncio.timeout(_GOODBYE_S):
                await self.connection.request("shutdown", msgspec.UNSET, Any)
                self.connection.notify("exit")
                await self.connection.ended.wait()
        self.connection.fail("was stopped")

    def show(self, real: str, document: ServerText) -> None:
        earlier = self.open.pop(real, None)
        self.open[real] = document
        if not earlier:
            self._send_open(real)
        if earlier.body != document.body if earlier else self.language.overlooks_opening:
            name = {"uri": uri_of(real), "version": next(self._versions)}
            changed = {"textDocument": name, "contentChanges": [{"text": document.text()}]}
            self.connection.notify("textDocument/didChange", changed)

    def close(self, real: str) -> None:
        if self.open.pop(real, None):
            self.connection.notify("textDocument/didClose", _about(real))

    def report_disk(self, created: Iterable[str], changed: Iterable[str], deleted: Iterable[str]) -> None:
        kinds = ((_DELETED, deleted), (_CREATED, created), (_CHANGED, changed))
        if changes := [{"uri": uri_of(real), "type": kind} for kind, reals in kinds for real in reals]:
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    async def problems_in(self, real: str) -> list[Problem] | None:
        """None for a file that is in no build."""
        try:
            found = await (self._pushed_for(real) if self.language.only_pushes else self._pulled_for(real))
        except ServerDeclined as declined:
            if self.is_about_build(declined):
                return None
            raise
        is_unlinked = self.language.not_in_project and any(self.language.not_in_project == d.code for d in found)
        return None if is_unlinked else _problems(found)

    async def inactive_lines(self, real: str) -> set[int]:
        """The lines of an open file, from 1, that are under a condition which is off. Empty ones may be missing."""
        if self.language.inactive == "diagnostics":
            ranges = (one.range for one in await self._pulled_for(real) if one.code == "inactive-code")
            return {line + 1 for one in ranges for line in range(one.start.line, one.end.line + 1)}
        if "comment" not in self._token_types:  # clangd gives this type to such lines, and not to comments.
            return set()
        tokens = await self._ask("textDocument/semanticTokens/full", _about(real), messages.Tokens)
        typed = zip(itertools.accumulate(tokens.data[::5]), tokens.data[3::5], strict=False)
        return {line + 1 for line, kind in typed if kind == self._token_types.index("comment")}

    def is_about_build(self, declined: ServerDeclined) -> bool:
        """Whether the server declined because the file is in no build."""
        return bool(self.language.not_in_project and self.language.not_in_project in str(declined))

    async def why_passed_over(self) -> str:
        """A sentence on why the server does not see some files."""
        name = self.language.name
        if self.language.manifests:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_loaded.wait(), _COMPLAINS_WITHIN_S)
        if not (error := next(iter(self._manifest_errors.values()), self.loading.trouble)):
            why = f"{name} does not see all of the code: the project's configuration or build leaves some out."
            return f"{why} {self.language.also_left_out}".rstrip()
        error = brief(error.rpartition("stderr: ")[2]).rstrip(".")
        advice = " Install a newer Go: editd downloads no toolchain." if "requires go >=" in error else ""
        return f"{name} could not load the project: {error}.{advice}"

    async def problems_in_project(self) -> dict[str, list[Problem]]:
        # A server holds this request open while it has nothing new to say, as in a project without errors.
        # An earlier result for a file that does not exist gives it something to take back.
        params = {"previousResultIds": [{"uri": uri_of(f"{self.root}/.editd-no-such-file"), "value": "0"}]}
        reply = await self._ask("workspace/diagnostic", params, messages.ProjectReport)
        return {real: found for file in reply.items if (found := _problems(file.items)) and (real := path_of(file.uri))}

    async def definitions(self, place: Place, kind: str = "definition") -> list[Place]:
        shape = list[messages.Location] | messages.Location | None
        reply = await self._ask(f"textDocument/{kind}", _at(place), shape)
        return _places([reply] if isinstance(reply, messages.Location) else reply)

    async def references(self, place: Place) -> list[Place]:
        params = {**_at(place), "context": {"includeDeclaration": True}}
        return _places(await self._ask("textDocument/references", params, list[messages.Location] | None))

    async def rename(self, place: Place, new_name: str) -> Mapping[str, list[TextEdit]]:
        """The edits for each URI. There are none if the server will not rename what stands there."""
        # Without this question, ty renames the uses of a built-in such as `print`.
        if self._prepares_renames and not await self._ask("textDocument/prepareRename", _at(place), Any):
            return {}
        params = {**_at(place), "newName": new_name}
        reply = await self._ask("textDocument/rename", params, messages.WorkspaceEdit | None)
        if reply is None or reply.document_changes is None:
            return (reply and reply.changes) or {}
        edits: dict[str, list[TextEdit]] = {}
        for change in reply.document_changes:
            if change.text_document is None:
                raise ServerDeclined(0, "the rename would also create, move or delete files")
            edits.setdefault(change.text_document.uri, []).extend(change.edits)
        return edits

    async def _ask(self, method: str, params: object, shape: Any) -> Any:
        """A server may begin to load just as it is asked, so an answer that comes during loading is asked for again.

        One that comes twice stands, since the work that the server reports may be the request's own.
        """
        earlier: object = msgspec.UNSET
        while True:
            self.was_loading |= not await self.loading.wait(self.patience)
            try:
                answer = await self.connection.request(method, params, shape)
            except ServerDeclined as declined:
                if self.loading.is_over or self.was_loading or earlier == declined.args:
                    raise
                earlier = declined.args
                continue
            if self.loading.is_over or self.was_loading or answer == earlier:
                self._has_loaded.set()
                return answer
            earlier = answer

    async def _pulled_for(self, real: str) -> list[messages.Diagnostic]:
        return (await self._ask("textDocument/diagnostic", _about(real), messages.DiagnosticReport)).items or []

    async def _pushed_for(self, real: str) -> list[messages.Diagnostic]:
        """Opens the file anew. After a mere change, the first push may rest on headers as they were before."""
        if real not in self.open:
            return []
        self.connection.notify("textDocument/didClose", _about(real))
        coming = asyncio.Future[messages.Pushed | None]()
        self._pushes[real] = (self._send_open(real), coming)
        try:
            if self.connection.failure or not (pushed := await coming):
                raise ServerFailure(self.connection.failure)
        finally:
            self._pushes.pop(real, None)
        return pushed.diagnostics

    def _send_open(self, real: str) -> int:
        version, text = next(self._versions), self.open[real].text()
        opened = {"uri": uri_of(real), "version": version, "languageId": self.language.id_of(real), "text": text}
        self.connection.notify("textDocument/didOpen", {"textDocument": opened})
        return version

    def _hear_push(self, pushed: messages.Pushed) -> None:
        real = path_of(pushed.uri) or ""
        version, coming = self._pushes.get(real, (None, None))
        if coming and version == pushed.version and not coming.done():
            coming.set_result(pushed)
        if os.path.basename(real) in self.language.manifests:
            self._manifest_errors.pop(real, None)
            if errors := _problems(pushed.diagnostics):
                self._manifest_errors[real] = errors[0].message
                self._has_loaded.set()

    def _end_waits(self) -> None:
        self.loading.abandon()
        for _, coming in self._pushes.values():
            if not coming.done():
                coming.set_result(None)

    def _folders(self) -> list[dict[str, str]]:
        return [{"uri": uri_of(self.root), "name": "workspace"}]

    def _answer(self, method: str, params: msgspec.Raw) -> object:
        if self.language.readiness != "waits":
            self.loading.hear(method, params)
        if method == "textDocument/publishDiagnostics" and (self._pushes or self.language.manifests):
            self._hear_push(msgspec.json.decode(params, type=messages.Pushed))
        if method == "workspace/configuration":
            items = msgspec.json.decode(params, type=messages.ConfigurationRequest).items
            return [self.language.options if item.section == self.language.section else None for item in items]
        if method == "workspace/applyEdit":
            return {"applied": False}
        return self._folders() if method == "workspace/workspaceFolders" else None


def _about(real: str) -> dict[str, object]:
    return {"textDocument": {"uri": uri_of(real)}}


def _at(place: Place) -> dict[str, object]:
    return {**_about(place.real), "position": place.position}


def _places(locations: list[messages.Location] | None) -> list[Place]:
    return [Place(real, one.range.start) for one in locations or () if (real := path_of(one.uri))]


def _problems(diagnostics: list[messages.Diagnostic] | None) -> list[Problem]:
    errors = (one for one in diagnostics or () if one.severity in (_ERROR, None))
    return sorted(Problem(one.range.start.line + 1, str(one.code), one.message) for one in errors)
