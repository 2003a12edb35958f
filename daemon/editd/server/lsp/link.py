"""What the daemon says to an editor."""

import asyncio
import time
from typing import Any

from lsprotocol import types

from editd.core.buffer.marks import Mark
from editd.core.buffer.mirror import Mirror
from editd.protocol.authors import for_person
from editd.server.connection import Connection
from editd.server.lsp.endpoint import LspEndpoint
from editd.service.buffers.editor_link import BufferEdits, Notices

_MAX_CATCH_UP_S = 1.0  # An editor that never stops sending must not keep its files from being read.


class LspLink:
    """The service's `EditorLink`, in LSP. An editor with the plugin gets edits and marks; any other, diagnostics."""

    def __init__(self, connection: Connection, endpoint: LspEndpoint) -> None:
        self._connection, self._endpoint = connection, endpoint
        self.pid = connection.peer.pid
        self.has_plugin = self.follows_disk = self.answers_ping = False
        self.has_backlog = False  # Messages have arrived that are not yet handled.

    async def ping(self) -> None:
        await self._endpoint.ask("editd/ping", {})

    async def edit(self, uri: str, edits: BufferEdits, deadline: float) -> bool:
        return await self._ask("editd/edit", {"uri": uri, "deadline": int(deadline * 1000), **_edits(edits)})

    async def reload(self, uri: str, file_digest: str, edits: BufferEdits | None) -> bool:
        return await self._ask(
            "editd/reload", {"uri": uri, "fileDigest": file_digest, **(_edits(edits) if edits else {})}
        )

    def accept(self, uri: str, file_digest: str) -> None:
        self._endpoint.notify("editd/accept", {"uri": uri, "fileDigest": file_digest})

    def show(self, uri: str, notices: Notices) -> None:
        version, mirror, marks, warnings, waiting, behind = notices
        shown = [_diagnostic(mirror, 0, 0, types.DiagnosticSeverity.Warning, warning) for warning in warnings]
        if self.has_plugin:
            params = {"uri": uri, "version": version, "marks": list(map(_mark, marks))}
            more = {"waiting": waiting, "behind": behind}
            self._endpoint.notify("editd/marks", params | {name: value for name, value in more.items() if value})
        else:
            hint = types.DiagnosticSeverity.Hint
            shown += (
                _diagnostic(mirror, start, end - 1, hint, f"Changed by {for_person(author.by)}")
                for start, end, author in marks
            )
        self._endpoint.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, types.PublishDiagnosticsParams(uri, shown))

    def warn(self, message: str) -> None:
        warning = types.ShowMessageParams(types.MessageType.Warning, f"editd: {message}")
        self._endpoint.notify(types.WINDOW_SHOW_MESSAGE, warning)

    def name_agents(self, names: list[str]) -> None:
        self._endpoint.notify("editd/agents", {"agents": names})

    def show_removals(self, notices: list[dict[str, str]]) -> None:
        self._endpoint.notify("editd/removals", {"removals": notices})

    def outdate_review(self) -> None:
        self._endpoint.notify("editd/reviewChanged", {})

    async def drain(self) -> None:
        await self._connection.drain()

    async def catch_up(self) -> None:
        until = time.monotonic() + _MAX_CATCH_UP_S
        while (self.has_backlog or self._connection.has_new_input) and time.monotonic() < until:  # noqa: ASYNC110
            await asyncio.sleep(0)  # Each lasts only a turn or two of the loop.

    async def _ask(self, method: str, params: dict[str, Any]) -> bool:
        await self.drain()
        answer = await self._endpoint.ask(method, params)
        if not isinstance(answer, dict) or not isinstance(answer.get("applied"), bool):
            raise ConnectionError  # It has not said what it did, which is as if it had left.
        return bool(answer["applied"])


def _edits(edits: BufferEdits) -> dict[str, Any]:
    listed = [
        {"range": {"start": start._asdict(), "end": end._asdict()}, "newText": new.decode()}
        for start, end, new in edits.edits
    ]
    params = {"version": edits.version, "digest": edits.digest, "edits": listed}
    if footing := edits.footing:
        lines = [{"line": number, "text": text.decode()} for number, text in footing.lines.items()]
        params["footing"] = {"breaks": footing.breaks, "lines": lines}
    return params


def _mark(mark: Mark) -> dict[str, Any]:
    return {
        "firstLine": mark.start,
        "lastLine": mark.end - 1,
        "by": for_person(mark.author.by),
        "changeId": mark.author.change_id,
    }


def _diagnostic(mirror: Mirror, first: int, last: int, level: types.DiagnosticSeverity, text: str) -> types.Diagnostic:
    first, last = min(first, mirror.last_line), min(last, mirror.last_line)
    span = types.Range(types.Position(first, 0), types.Position(last, mirror.line_width(last)))
    return types.Diagnostic(range=span, message=text, severity=level, source="editd")
