"""What an editor says to the daemon."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from lsprotocol import types

from editd.core.buffer.mirror import Counting, Mirror, Position, TextEdit, Units
from editd.protocol import VERSION
from editd.server.lsp import incoming
from editd.server.lsp.incoming import parse, path_in, text_in
from editd.server.lsp.link import LspLink
from editd.server.lsp.recovery import Recovery
from editd.server.lsp.review import Review
from editd.service.buffers.editor import Editor, Opening
from editd.service.hub import Hub
from editd.system import paths

_UNITS: dict[str, Units] = {"utf-8": "utf-8", "utf-16": "utf-16", "utf-32": "utf-32"}
# LSP ends a line at a lone CR too, but these editors count it as a character.
_LF_ONLY = {"neovim", "helix", "eglot", "emacs"}


class Handlers:
    """One editor's handlers, from its `initialize` on."""

    def __init__(self, hub: Hub, link: LspLink, params: object) -> None:
        self._hub = hub
        asked = parse(incoming.Initialize, params)
        name = (asked.client_info or incoming.ClientInfo()).name
        capabilities = asked.capabilities or incoming.Capabilities()
        offered = (capabilities.general or incoming.General()).position_encodings or ()
        plugin = capabilities.experimental.get("editd") if isinstance(capabilities.experimental, dict) else None
        if isinstance(plugin, dict):
            link.has_plugin = True
            link.follows_disk, link.answers_ping = plugin.get("followsDisk") is True, plugin.get("answersPing") is True
        self._units: Units = next((_UNITS[units] for units in offered if units in _UNITS), "utf-16")
        self._is_lf_only = link.has_plugin or name.lower() in _LF_ONLY
        self._folders = _paths(asked.workspace_folders or [incoming.Located(asked.root_uri or "")])
        resume = plugin.get("resume") if isinstance(plugin, dict) else None
        self.editor = Editor(hub.for_editors, link, name, self._folders, resume)
        self._recovery = Recovery(hub, self.editor, link)

    def leave(self) -> None:
        self._recovery.close()
        self.editor.leave()

    def table(self) -> dict[str, Callable[[Any], object]]:
        return {
            types.TEXT_DOCUMENT_DID_OPEN: self._did_open,
            types.TEXT_DOCUMENT_DID_CHANGE: self._did_change,
            types.TEXT_DOCUMENT_DID_SAVE: self._did_save,
            types.TEXT_DOCUMENT_DID_CLOSE: self._did_close,
            types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: self._did_change_folders,
            types.WORKSPACE_DID_DELETE_FILES: self._did_delete,
            **self._recovery.table(),
            **Review(self._hub, self.editor).table(),
        }

    def introduction(self) -> types.InitializeResult:
        incremental = types.TextDocumentSyncKind.Incremental
        folders = types.WorkspaceFoldersServerCapabilities(supported=True, change_notifications=True)
        capabilities = types.ServerCapabilities(
            position_encoding=self._units,
            text_document_sync=types.TextDocumentSyncOptions(open_close=True, change=incremental, save=True),
            workspace=types.WorkspaceOptions(workspace_folders=folders),
            experimental={
                "editd": {"maxMessageBytes": self._hub.settings.limits.message_bytes, "name": self.editor.profile.name}
            },
        )
        return types.InitializeResult(capabilities, types.ServerInfo("editd", VERSION))

    def _did_open(self, params: object) -> None:
        said = parse(incoming.DidOpen, params)
        document = said.text_document
        if path := path_in(document.uri):
            with contextlib.suppress(OSError, RecursionError):  # No client could name such a path either.
                saved = None if said.saved_text is None else text_in(said.saved_text, self._units)
                opening = Opening(said.modified, said.file_time, saved)
                self.editor.open(document.uri, path, self._mirror(document.text), document.version, opening)

    def _did_change(self, params: object) -> None:
        said = parse(incoming.DidChange, params)
        if not (file := self.editor.files.get(said.text_document.uri)):
            return
        mirror = file.buffer.mirror
        for change in said.content_changes:
            if change.range is None:
                mirror = self._mirror(change.text)
            else:
                start, end = (Position(at.line, at.character) for at in (change.range.start, change.range.end))
                mirror = mirror.edited(TextEdit(start, end, text_in(change.text, self._units)))
        if mirror.size > self._hub.settings.limits.file_bytes:
            self.editor.close(file.uri)
        else:
            file.change(
                mirror, said.text_document.version or 0, said.modified if self.editor.profile.has_plugin else None
            )

    def _did_save(self, params: object) -> None:
        if file := self.editor.files.get(parse(incoming.AboutDocument, params).text_document.uri):
            file.save()

    def _did_close(self, params: object) -> None:
        self.editor.close(parse(incoming.AboutDocument, params).text_document.uri)

    def _did_change_folders(self, params: object) -> None:
        event = parse(incoming.DidChangeFolders, params).event
        removed = set(_paths(event.removed))
        kept = [folder for folder in self._folders if folder not in removed]
        self._folders = list(dict.fromkeys([*kept, *_paths(event.added)]))
        self.editor.work_in(self._folders)

    def _did_delete(self, params: object) -> None:
        for path in _paths(parse(incoming.DidDeleteFiles, params).files):
            self._recovery.removals.excuse(os.path.join(paths.real(os.path.dirname(path)), os.path.basename(path)))

    def _mirror(self, text: str) -> Mirror:
        return Mirror.of(text_in(text, self._units), Counting(self._units, not self._is_lf_only))


def _paths(folders: list[incoming.Located]) -> list[str]:
    return [path for folder in folders if (path := path_in(folder.uri))]
