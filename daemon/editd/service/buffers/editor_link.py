"""What the service needs of an editor's connection. The LSP dialect provides it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from editd.core.buffer.marks import Mark
from editd.core.buffer.mirror import Mirror, TextEdit


class Footing(NamedTuple):
    """All that some edits rest on. While a buffer has that many line breaks and those lines, the edits fit it."""

    breaks: int
    lines: dict[int, bytes]


class BufferEdits(NamedTuple):
    """Edits, and the text that they are for."""

    version: int
    digest: str
    edits: list[TextEdit]
    footing: Footing | None = None


class Notices(NamedTuple):
    """What is shown in a buffer, as it was at `version`."""

    version: int
    mirror: Mirror
    marks: Sequence[Mark]
    warnings: Sequence[str]
    waiting: Sequence[str] = ()  # The clients whose changes are in the buffer and not yet on disk.
    is_behind: bool = False  # A save would drop a change that the file has.


class EditorDeclined(Exception):
    """The editor answered with an error, and has changed nothing."""


class EditorLink(Protocol):
    """Messages to one editor. A request raises Declined, or ConnectionError if the editor leaves without answering."""

    pid: int
    has_plugin: bool
    follows_disk: bool
    answers_ping: bool

    async def ping(self) -> None: ...

    async def edit(self, uri: str, edits: BufferEdits, deadline: float) -> bool: ...

    async def reload(self, uri: str, file_digest: str, edits: BufferEdits | None) -> bool: ...

    def accept(self, uri: str, file_digest: str) -> None: ...

    def show(self, uri: str, notices: Notices) -> None: ...

    def warn(self, message: str) -> None: ...

    def name_agents(self, names: list[str]) -> None: ...

    def outdate_review(self) -> None: ...

    async def drain(self) -> None:
        """Waits while the editor is behind in reading."""

    async def catch_up(self) -> None:
        """Waits until what the editor has sent so far has been taken in."""
