"""What a save is asked to do, and how it can end other than in success or an OSError."""

import stat
from typing import NamedTuple

from editd.core.text.version import State


class Step(NamedTuple):
    """What one name holds before a save and after it: a file, a symlink, a folder or nothing.

    A folder with a `source` is that folder, renamed. What it holds comes along, unless another step says otherwise.
    A folder that is to go stays if it is not empty by then.
    """

    real: str
    before: State | None
    after: State | None
    source: str | None = None  # For a move: the old name, whose owner and attributes come along.
    is_rename: bool = False  # The source goes away unchanged, so its very inode can come along.

    @property
    def is_update(self) -> bool:
        """Whether a regular file stays that same file, which can therefore be rewritten in place."""
        before, after = self.before, self.after
        return bool(before and after and not self.source and stat.S_ISREG(before.mode) and stat.S_ISREG(after.mode))


class Interference(Exception):
    """Another program changed the file, or was about to. Nothing was saved."""

    def __init__(self, real: str | None = None) -> None:
        self.real = real


class NotReplaceable(Exception):
    """A new file cannot stand in for this one, so it has to be rewritten in place."""
