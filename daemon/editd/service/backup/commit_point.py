"""The point `commit`: how the workspace differs from git's HEAD."""

import contextlib
import os
import sqlite3
import stat
from collections.abc import Collection, Sequence
from functools import cache

from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.service.history.history import History
from editd.system import disk, git, paths
from editd.system.disk import Stamp
from editd.system.git import entries, forms
from editd.system.history import Ref, manifest, queries, versions
from editd.system.history.queries import Past

_MAX_BYTES = 64 << 20
_MAX_PATHSPECS = 100
_NOT_READ = "git would have to run a filter on it, such as LFS's, or it is too large."


def differences_from_head(
    history: History, root: str, under: Sequence[str], listed: Collection[str]
) -> dict[str, Past]:
    """Blocks. HEAD's versions are put in the store, from which pruning removes them again if no change names them."""
    try:
        return _differences(history, root, under, listed)
    except git.GitError as error:
        raise Refusal("not_found", f"The last commit cannot be read: {error} Use another point.") from None


def _differences(history: History, root: str, under: Sequence[str], listed: Collection[str]) -> dict[str, Past]:
    def is_meant(real: str) -> bool:
        return any(paths.is_within(real, top) for top in under) and not history.is_private(real)

    inner = [top for top in under if paths.is_within(top, root)]
    pathspecs = inner if len(inner) == len(under) <= _MAX_PATHSPECS else [root]
    top_of = cache(worktrees.top_of)
    worktree = top_of(root) or root
    blobs = {real: blob for real, blob in entries.in_head(worktree, pathspecs).items() if is_meant(real)}
    added = [real for real in listed if real not in blobs and is_meant(real)]
    added = [real for real in added if top_of(os.path.dirname(real)) == worktree]  # Not in a submodule.
    stamps = _stamps([*blobs, *added])
    unchanged = entries.unchanged(root, stamps)
    modes = entries.modes(worktree, blobs, {real: stamp.mode for real, stamp in stamps.items()})
    changed = {real: blob for real, blob in blobs.items() if real not in unchanged or modes[real] != stamps[real].mode}
    found = history.store.read(_as_they_are, [*changed, *filter(stamps.__contains__, added)], stamps)
    for real in changed:
        found[real] = found[real]._replace(then=Ref(None, modes[real]), has_arrived=False, why_no_copy=_NOT_READ)
    for real, version in forms.checked_out(worktree, changed, _MAX_BYTES):
        past = found[real]
        if past.then:
            found[real] = past._replace(then=past.then._replace(hash=version.hash))
            if found[real].then != past.now:
                history.store.write(versions.keep, version)
    return {real: past for real, past in found.items() if past.then != past.now or not past.kept}


def _stamps(reals: Sequence[str]) -> dict[str, Stamp]:
    is_real = cache(lambda folder: paths.real(folder) == folder)
    stamps = {}
    for real in reals:
        with contextlib.suppress(OSError):
            stamp = disk.look(real) if is_real(os.path.dirname(real)) else None
            if stamp and (stat.S_ISREG(stamp.mode) or stat.S_ISLNK(stamp.mode)):
                stamps[real] = stamp
    return stamps


def _as_they_are(db: sqlite3.Connection, reals: Sequence[str], stamps: dict[str, Stamp]) -> dict[str, Past]:
    """Each file as if HEAD lacked it. It then counts as created only if the record shows that it was."""
    found = {}
    for real in reals:
        entry = manifest.entry(db, real)
        now = None if real not in stamps else entry.ref if entry else Ref(None, stamps[real].mode)
        found[real] = Past(None, now, not queries.shows_creation(db, real), queries.unsaved(db, real))
    return found
