"""What the parts of an open file share: which buffer it is, and of which editor."""

import contextlib
from dataclasses import dataclass

from editd.core.buffer.buffer import Buffer
from editd.core.buffer.mirror import Mirror
from editd.service.buffers.editor_link import EditorLink
from editd.service.buffers.silence import Silence
from editd.system import disk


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
    file_time: str | None  # The file's mtime when the editor read it, as its plugin said on opening it.
    saved_text: bytes | None  # Or else its text when it was last unmodified. It is dropped once it has been compared.
    is_open: bool = True
    saved: Mirror | None = None  # The text of a save that was reported, and is not yet found on disk.

    @property
    def size(self) -> int:
        return max(self.buffer.mirror.size, len(self.buffer.disk.data) if self.buffer.disk else 0)

    def is_file_as_read(self) -> bool | None:
        """Whether the file is still what the editor read, or None if the editor does not say.

        Ask only after the file is loaded: an earlier answer would not cover a change in between.
        """
        return self.file_time == _file_time(self.real) if self.editor.follows_disk else None


def _file_time(real: str) -> str:
    with contextlib.suppress(OSError):
        if stamp := disk.look(real):
            return f"{stamp.mtime_ns:010}"
    return ""
