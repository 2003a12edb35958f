"""Recognises the empty files that a host's sandbox keeps in the workspace while a command runs.

To stop a command from making a file such as `.bashrc`, the sandbox mounts something over that name. A mount needs a
file, so it makes an empty one, read-only in all but old versions, and removes that afterwards.
"""

import os
import stat

from editd.core.text.version import Version
from editd.system.disk import Stamp
from editd.system.history import RecordedFile

_SHELLS = {".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile"}
_GUARDED = {*_SHELLS, ".gitconfig", ".gitmodules", ".ripgreprc", ".mcp.json", ".vscode", ".idea"}
_EMPTY = Version(b"").hash


def is_sure(name: str, stamp: Stamp) -> bool:
    """Whether a new file, with that path below the root, is not even worth a record."""
    return stamp.size == 0 and _is_read_only(stamp.mode) and "/." in name


def may_be(file: RecordedFile) -> bool:
    """Whether a record may be of a placeholder's coming or going. It is then nobody's, unless a command names it."""
    if (file.before and file.after) or (ref := file.before or file.after) is None or ref.hash != _EMPTY:
        return False
    folder, name = os.path.split(file.real)
    return _is_read_only(ref.mode) or name in _GUARDED or folder.endswith("/.claude")


def _is_read_only(mode: int) -> bool:
    return stat.S_ISREG(mode) and not mode & 0o222
