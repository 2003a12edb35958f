"""The LSP that editd speaks with one running server."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from editd.protocol import VERSION
from editd.system.language import messages
from editd.system.language.catalog import Language
from editd.system.language.connection import ServerConnection, ServerDeclined, ServerFailure
from editd.system.language.document import ServerText, path_of, uri_of
from editd.system.language.messages import Position, TextEdit

_CREATED, _CHANGED, _DELETED = 1, 2, 3
_ERROR = 1
_GOODBYE_S = 1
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
        "publishDiagnostics": {"relatedInformation": True},
        "definition": {},
        "references": {},
        "rename": {"prepareSupport": True},
    },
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
    raises Declined or ServerFailure, and waits for as long as its caller does.
    """

    def __init__(self, language: Language, root: str) -> None:
        self.language = language
        self.root = root
        self._versions = itertools.count(1)
        self.connection = ServerConnection(self._answer)
        self.open: dict[str, ServerText] = {}  # The one shown last comes last.
        self.checks_project = False  # One request gives the errors of all files.
        self._prepares_renames = False

    async def initialize(self) -> None:
        params = {
            "processId": os.getpid(),
            "clientInfo": {"name": "editd", "version": VERSION},
            "rootUri": uri_of(self.root),
            "workspaceFolders": self._folders(),
            "initializationOptions": self.language.options,
            "capabilities": _CAPABILITIES,
        }
        try:
            reply = await self.connection.request("initialize", params, messages.Initialized)
        except ServerDeclined as declined:
            raise self.connection.fail(f"refused to start ({declined})") from None
        self.checks_project = getattr(reply.capabilities.diagnostic_provider, "workspace_diagnostics", False)
        self._prepares_renames = getattr(reply.capabilities.rename_provider, "prepare_provider", False)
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
        if earlier and earlier.body == document.body:
            return
        name = {"uri": uri_of(real), "version": next(self._versions)}
        if earlier:
            changed = {"textDocument": name, "contentChanges": [{"text": document.text()}]}
            self.connection.notify("textDocument/didChange", changed)
        else:
            opened = {**name, "languageId": self.language.id_of(real), "text": document.text()}
            self.connection.notify("textDocument/didOpen", {"textDocument": opened})

    def close(self, real: str) -> None:
        if self.open.pop(real, None):
            self.connection.notify("textDocument/didClose", _about(real))

    def report_disk(self, created: Iterable[str], changed: Iterable[str], deleted: Iterable[str]) -> None:
        kinds = ((_DELETED, deleted), (_CREATED, created), (_CHANGED, changed))
        if changes := [{"uri": uri_of(real), "type": kind} for kind, reals in kinds for real in reals]:
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    async def problems_in(self, real: str) -> list[Problem]:
        return _problems(
            await self.connection.request("textDocument/diagnostic", _about(real), messages.DiagnosticReport)
        )

    async def problems_in_project(self) -> dict[str, list[Problem]]:
        # A server holds this request open while it has nothing new to say, as in a project without errors.
        # An earlier result for a file that does not exist gives it something to take back.
        params = {"previousResultIds": [{"uri": uri_of(f"{self.root}/.editd-no-such-file"), "value": "0"}]}
        reply = await self.connection.request("workspace/diagnostic", params, messages.ProjectReport)
        return {real: found for file in reply.items if (found := _problems(file)) and (real := path_of(file.uri))}

    async def definitions(self, place: Place) -> list[Place]:
        shape = list[messages.Location] | messages.Location | None
        reply = await self.connection.request("textDocument/definition", _at(place), shape)
        return _places([reply] if isinstance(reply, messages.Location) else reply)

    async def references(self, place: Place) -> list[Place]:
        params = {**_at(place), "context": {"includeDeclaration": True}}
        return _places(await self.connection.request("textDocument/references", params, list[messages.Location] | None))

    async def rename(self, place: Place, new_name: str) -> Mapping[str, list[TextEdit]]:
        """The edits for each URI. There are none if the server will not rename what stands there."""
        # Without this question, ty renames the uses of a built-in such as `print`.
        if self._prepares_renames and not await self.connection.request("textDocument/prepareRename", _at(place), Any):
            return {}
        params = {**_at(place), "newName": new_name}
        reply = await self.connection.request("textDocument/rename", params, messages.WorkspaceEdit | None)
        if reply is None or reply.document_changes is None:
            return (reply and reply.changes) or {}
        edits: dict[str, list[TextEdit]] = {}
        for change in reply.document_changes:
            if change.text_document is None:
                raise ServerDeclined(0, "the rename would also create, move or delete files")
            edits.setdefault(change.text_document.uri, []).extend(change.edits)
        return edits

    def _folders(self) -> list[dict[str, str]]:
        return [{"uri": uri_of(self.root), "name": "workspace"}]

    def _answer(self, method: str, params: msgspec.Raw) -> object:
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


def _problems(report: messages.DiagnosticReport) -> list[Problem]:
    errors = (one for one in report.items or () if one.severity in (_ERROR, None))
    return sorted(Problem(one.range.start.line + 1, str(one.code), one.message) for one in errors)
