"""What the parts of an open file share: which buffer it is, and of which editor."""

from dataclasses import dataclass

from editd.core.buffer.buffer import Buffer
from editd.core.buffer.mirror import Mirror
from editd.service.buffers.editor_link import EditorLink
from editd.service.buffers.silence import Silence


@dataclass
class EditorProfile:
    """An editor's name, what it can do, and the way to reach it."""

    name: str
    link: EditorLink
    has_plugin: bool
    follows_disk: bool  # Its plugin can reload a buffer, and accept a change on disk as known.
    silence: Silence


@dataclass
class Document:
    """One buffer of one editor."""

    editor: EditorProfile
    uri: str
    real: str
    buffer: Buffer
    is_open: bool = True
    saved: Mirror | None = None  # The text of a save that was reported, and is not yet found on disk.

    @property
    def size(self) -> int:
        return max(self.buffer.mirror.size, len(self.buffer.disk.data) if self.buffer.disk else 0)
