"""The parts of a server's messages that editd reads. Decoding checks their shape, and passes over other fields."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

_Count = Annotated[int, Meta(ge=0)]


class _Camel(Struct, rename="camel", frozen=True):
    pass


class Position(_Camel, frozen=True, order=True):
    """Both count from 0, and `character` counts UTF-16 units."""

    line: _Count
    character: _Count


class Range(_Camel, frozen=True):
    start: Position
    end: Position


class Location(_Camel, frozen=True):
    uri: str
    range: Range


class ErrorReply(_Camel, frozen=True):
    code: int
    message: str


class Envelope(_Camel, frozen=True):
    """Any JSON-RPC message. `params` and `result` are decoded once it is known what they should be."""

    id: int | str | None = None
    method: str | None = None
    params: Raw = Raw(b"null")
    result: Raw = Raw()
    error: ErrorReply | None = None


class DiagnosticProvider(_Camel, frozen=True):
    workspace_diagnostics: bool = False


class RenameProvider(_Camel, frozen=True):
    prepare_provider: bool = False


class Legend(_Camel, frozen=True):
    token_types: list[str] = []


class TokensProvider(_Camel, frozen=True):
    legend: Legend = Legend()


class Tokens(_Camel, frozen=True):
    """Five numbers a token. The first is its distance in lines from the one before, and the fourth is its type."""

    data: list[_Count]


class Capabilities(_Camel, frozen=True):
    semantic_tokens_provider: TokensProvider | None = None
    rename_provider: RenameProvider | bool | None = None
    diagnostic_provider: DiagnosticProvider | bool | None = None


class Initialized(_Camel, frozen=True):
    capabilities: Capabilities


class ConfigurationItem(_Camel, frozen=True):
    section: str | None = None


class ConfigurationRequest(_Camel, frozen=True):
    items: list[ConfigurationItem]


class Diagnostic(_Camel, frozen=True):
    range: Range
    message: str
    severity: Literal[1, 2, 3, 4] | None = None
    code: int | str | None = None


class DiagnosticReport(_Camel, frozen=True):
    """No earlier result is ever named, so a report that only says "unchanged" is as wrong as any without `items`."""

    items: list[Diagnostic] | None


class Pushed(_Camel, frozen=True):
    uri: str
    diagnostics: list[Diagnostic]
    version: int | None = None


class Progress(_Camel, frozen=True):
    token: int | str
    value: Any = None


class ServerStatus(_Camel, frozen=True):
    quiescent: bool
    health: str = "ok"
    message: str | None = None


class FileReport(DiagnosticReport, frozen=True):
    uri: str


class ProjectReport(_Camel, frozen=True):
    items: list[FileReport]


class TextEdit(_Camel, frozen=True):
    range: Range
    new_text: str


class DocumentName(_Camel, frozen=True):
    uri: str


class DocumentChange(_Camel, frozen=True):
    """Edits to a file. Without `text_document`, it creates, renames or deletes one."""

    text_document: DocumentName | None = None
    edits: list[TextEdit] = []


class WorkspaceEdit(_Camel, frozen=True):
    changes: dict[str, list[TextEdit]] | None = None
    document_changes: list[DocumentChange] | None = None
