"""Recognises unsaved text when a buffer is opened again.

Plain LSP has no message for a rename, a change of language or a restart of the server. The editor closes the buffer
and opens another with the same text, without saying that this text is unsaved.
"""

from typing import NamedTuple

from editd.core.bounded import Bounded
from editd.core.buffer.display import Display
from editd.core.buffer.mirror import Mirror

_MAX_REMEMBERED = 1000


class UnsavedOrigin(NamedTuple):
    """What an earlier buffer knew of its unsaved text."""

    disk_hash: str | None  # Of the version that the text was typed on. None if that was not the file's latest.
    display: Display | None


class ClosedBuffers:
    """The latest texts that were unsaved when their buffers were closed, by fingerprint."""

    def __init__(self) -> None:
        self._origins: Bounded[str, UnsavedOrigin] = Bounded(_MAX_REMEMBERED)

    def remember(self, mirror: Mirror, origin: UnsavedOrigin) -> None:
        if mirror.text.strip():  # Every new file's buffer starts blank.
            self._origins[mirror.fingerprint] = origin

    def take(self, mirror: Mirror) -> UnsavedOrigin | None:
        """The origin of that very text, if it was unsaved. It is then forgotten, until its buffer is closed again."""
        return self._origins.pop(mirror.fingerprint, None) if self._origins else None
