"""Whether git could merge two versions of a file. It blocks."""

import os
import stat
import tempfile
from pathlib import Path

from editd.core.text.version import State, hash_in
from editd.system import paths
from editd.system.git import entries, program

_CONFLICTS = range(1, 128)  # `git merge-file` exits with their number.
_BINARY = 255


def common_commit(top: str, other_top: str) -> str | None:
    """Where the HEADs of two worktrees parted."""
    one, other = entries.head_commit(top), entries.head_commit(other_top)
    if one == other or not (one and other):
        return other and one
    return program.run(top, "merge-base", one, other, ok=(0, 1)).decode().strip() or None


def is_conflict(top: str, real: str, base: State | None, ours: State | None, theirs: State | None) -> bool:
    """The versions are in git's form. What a merge driver of the repository's own would say is not known."""
    if len({hash_in(base), hash_in(ours), hash_in(theirs)}) < 3:
        return False
    if not (ours and theirs and stat.S_ISREG(ours.mode) and stat.S_ISREG(theirs.mode)):
        return True
    driver = program.fields(program.run(top, "check-attr", "-z", "merge", "--", paths.relative(real, top)))[2]
    if driver not in ("unspecified", "set", "text"):
        return driver in ("unset", "binary")
    with tempfile.TemporaryDirectory(prefix="editd-") as folder:
        files = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for file, state in zip(files, (ours, base, theirs), strict=True):
            Path(file).write_bytes(state.version.data if state else b"")
        try:
            program.run(top, "merge-file", "--quiet", *files)
        except program.GitError as error:
            if error.status != _BINARY and error.status not in _CONFLICTS:
                raise
            return True
    return False
