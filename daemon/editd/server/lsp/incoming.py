"""The parts of editors' messages that the daemon uses.

These are not lsprotocol's types, which drop the plugins' fields, turn a `text` of null into "None", and fail a whole
`initialize` over a capability that is of no interest here.
"""

import os
import re
from typing import Annotated, TypeVar
from urllib.parse import unquote_to_bytes

import msgspec
from pygls.exceptions import JsonRpcInvalidParams

from editd.core.buffer.mirror import Units

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0)]

_FILE_URI = re.compile(r"file:(?://(?:localhost)?(?=/)|(?!//))(/.*)", re.IGNORECASE | re.DOTALL)
_MAX_PATH_LENGTH = 4096


class _Params(msgspec.Struct, rename="camel", frozen=True):
    pass


class Located(_Params, frozen=True):
    """Anything that is named by a URI: a document or a workspace folder."""

    uri: str


class ClientInfo(_Params, frozen=True):
    """Which editor this is."""

    name: str = "editor"


class General(_Params, frozen=True):
    """How the editor can count a line's characters, best first."""

    position_encodings: list[str] | None = None


class Capabilities(_Params, frozen=True):
    """An editor with the plugin says so under `experimental`."""

    general: General | None = None
    experimental: object = None


class Initialize(_Params, frozen=True):
    """The parameters of `initialize`."""

    client_info: ClientInfo | None = None
    capabilities: Capabilities | None = None
    workspace_folders: list[Located] | None = None
    root_uri: str | None = None


class Document(Located, frozen=True):
    """A buffer with all of its text."""

    text: str
    version: int = 0


class DidOpen(_Params, frozen=True):
    """All but the document comes only from a plugin."""

    text_document: Document
    modified: bool = False
    file_time: str | None = None
    saved_text: str | None = None


class Position(_Params, frozen=True):
    """A place in a buffer, from 0, in the units that were agreed."""

    line: Count
    character: Count


class Range(_Params, frozen=True):
    """From `start` up to, but not including, `end`."""

    start: Position
    end: Position


class ContentChange(_Params, frozen=True):
    """New text for a range, or without one for the whole buffer."""

    text: str
    range: Range | None = None


class Versioned(Located, frozen=True):
    """A buffer with the editor's count of its changes."""

    version: int | None = None


class DidChange(_Params, frozen=True):
    """`modified` comes only from a plugin."""

    text_document: Versioned
    content_changes: list[ContentChange]
    modified: bool = True


class AboutDocument(_Params, frozen=True):
    """The parameters of `didSave` and `didClose`."""

    text_document: Located


class FoldersEvent(_Params, frozen=True):
    """The workspace folders that came and went."""

    added: list[Located]
    removed: list[Located]


class DidChangeFolders(_Params, frozen=True):
    """The parameters of `didChangeWorkspaceFolders`."""

    event: FoldersEvent


class DidDeleteFiles(_Params, frozen=True):
    """The parameters of `didDeleteFiles`."""

    files: list[Located]


class Timeline(Located, frozen=True):
    """The parameters of `editd/timeline`."""

    limit: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 100


class AboutEntry(Located, frozen=True):
    """An entry of the timeline: a change, or else a checkpoint."""

    change_id: str | None = None
    point: str | None = None


class Undo(Located, frozen=True):
    """The parameters of `editd/undo`."""

    change_id: str
    only_file: bool = False


class Restore(Located, frozen=True):
    """The parameters of `editd/restore`."""

    point: str
    dry_run: bool = False


class Removed(_Params, frozen=True):
    """The parameters of `editd/bringBack`."""

    change_id: str


class AboutWork(Located, frozen=True):
    """An agent's work in the folder `uri`: all of it, or that in some files or hunks."""

    agent: Annotated[str, msgspec.Meta(min_length=1)]
    paths: list[str] | None = None
    hunks: list[str] = []


class Assign(AboutWork, frozen=True):
    """Changes that are to become the agent's."""

    change_ids: list[str] = []


def parse(kind: type[T], params: object) -> T:
    try:
        return msgspec.convert(params, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise JsonRpcInvalidParams(f"The parameters are wrong ({str(error)[:200]}). Correct them.") from None


def path_in(uri: str) -> str | None:
    """None unless `uri` names a file of this machine."""
    if not (match := _FILE_URI.fullmatch(uri)):
        return None
    path = unquote_to_bytes(text_in(match[1], "utf-8"))
    return os.fsdecode(path) if 0 not in path and len(path) <= _MAX_PATH_LENGTH else None


def file_in(located: Located) -> str:
    if not (path := path_in(located.uri)):
        raise JsonRpcInvalidParams("Only a file has a history. Open one, and try again.")
    return path


def text_in(text: str, units: Units) -> bytes:
    """A lone surrogate keeps its width: it is a raw byte where positions count bytes, and otherwise U+FFFD."""
    try:
        return text.encode("utf-8", "surrogateescape" if units == "utf-8" else "strict")
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
