"""What the history needs to know of a git repository: when HEAD moved, and which files git has as they are."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from editd.system import git, paths
from editd.system.disk import Stamp

_REFLOG_TAIL = 16 << 10
_REFLOG_LINE = re.compile(rb"([0-9a-f]{40,}) ([0-9a-f]{40,}) .*> (\d+) [-+]\d+\t?(.*)")
_INDEX_ENTRY = re.compile(rb"([^\0]*)\0  ctime: .*\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+)\t.*\n")


class Move(NamedTuple):
    """HEAD's move to another commit."""

    time: int  # Microseconds since 1970, by the clock that stamps files.
    is_commit: bool = False

    def is_after(self, moment: float) -> bool:
        """That clock is coarse. A checkout moves HEAD just after it has written files; a commit writes none."""
        return self.time > moment or (self.time == moment and not self.is_commit)


def top_of(folder: str) -> str | None:
    """The top of the worktree that holds `folder`."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder


def last_move(root: str) -> Move | None:
    """Read from git's own files, since it is asked after every burst. `git reset --hard` alone is no move."""
    if (top := top_of(root)) is None:
        return None
    own = _own_folder(top)
    branch = paths.read_small(f"{own}/HEAD", 4096).removeprefix("ref: ").rstrip("\n")
    if not branch:  # Some sandboxes put an empty `.git` in each folder that can be written.
        return None
    pointers = (f"{own}/HEAD", f"{paths.git_folder(top)}/{branch}", f"{own}/reftable/tables.list")
    pointed_at = max(map(_written_at, pointers))
    entries = [found for line in _tail(f"{own}/logs/HEAD").splitlines() if (found := _REFLOG_LINE.fullmatch(line))]
    for entry in reversed(entries):
        if entry[1] != entry[2]:
            # The log has only seconds. The files that say where HEAD points are more exact.
            time = pointed_at if entry is entries[-1] else min(pointed_at, (int(entry[3]) + 1) * 10**6)
            return Move(time, entry[4].startswith(b"commit"))
    return Move(pointed_at) if pointed_at and not entries else None


def is_at_work(root: str) -> bool:
    """Whether a git command is changing the worktree, which it may do with long pauses."""
    top = top_of(root)
    return top is not None and os.path.lexists(f"{_own_folder(top)}/index.lock")


def unchanged_in_git(root: str, stamps: Mapping[str, Stamp]) -> set[str]:
    """Those of the files that are as HEAD has them, going by the index's record of their size and time."""
    index = git.ask(root, "ls-files", "-z", "--debug")
    staged = index and git.ask(root, "diff-index", "--cached", "-z", "--name-only", "--relative", "HEAD", "--")
    if not index or staged is None:
        return set()
    # A file that was written in the same tick as the index may have been written again without showing it.
    unchanged, indexed_at = set(), _written_at(f"{_own_folder(top_of(root) or root)}/index")
    for entry in _INDEX_ENTRY.finditer(index):
        stamp = stamps.get(real := f"{root}/{os.fsdecode(entry[1])}")
        size, mtime_ns = int(entry[4]), int(entry[2]) * 10**9 + int(entry[3])
        if stamp and (stamp.size, stamp.mtime_ns) == (size, mtime_ns) and mtime_ns // 1000 < indexed_at:
            unchanged.add(real)
    return unchanged - {f"{root}/{name}" for name in git.fields(staged)}


def _own_folder(top: str) -> str:
    """Where git keeps this worktree's HEAD and index."""
    return os.path.join(top, paths.read_small(f"{top}/.git", 4096).removeprefix("gitdir: ").rstrip("\n") or ".git")


def _written_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns // 1000
    except (OSError, ValueError):
        return 0


def _tail(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _REFLOG_TAIL))
            return file.read(_REFLOG_TAIL)
    except OSError:
        return b""
