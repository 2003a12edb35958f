"""The files that may differ from HEAD or from the index, and what git has of each. It raises GitError.

Only `of` looks at the whole tree. While HEAD, the index and the rules stay as they are, a caller that knows which files
have changed since keeps the answer up to date with `including`.
"""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from editd.protocol.worktrees import Worktree
from editd.system.git import entries, forms, head, listing, program
from editd.system.git.entries import Blob
from editd.system.git.forms import Form
from editd.system.git.sources import Sources

_MAX_PATHSPECS = 200
_OTHERS = ("--others", "--exclude-standard")


class Tracking(NamedTuple):
    """What git has of one file. An untracked one has neither blob."""

    in_head: Blob | None
    in_index: Blob | None
    form: Form
    is_unmerged: bool = False


class Status(NamedTuple):
    """Of the files beneath `folder`, less those that git ignores and those in other repositories."""

    top: str
    folder: str
    commit: str | None  # HEAD's.
    tracks_modes: bool
    position: str
    sources: Sources
    files: Mapping[str, Tracking]

    @property
    def is_outdated(self) -> bool:
        return self.sources.have_changed() or head.position(self.top) != self.position

    def including(self, reals: Collection[str]) -> "Status":
        """With those of the files that git would look at, whether or not they differ."""
        if not (new := [real for real in reals if real not in self.files]):
            return self
        if len(new) > _MAX_PATHSPECS:
            return self._with(_listed(self.top, "--cached", [self.folder]), {}, only=set(new))
        return self._with(_listed(self.top, "--cached", new), {})

    def _with(
        self, tags: Mapping[str, str], staged: Mapping[str, Blob | None], only: Collection[str] | None = None
    ) -> "Status":
        reals = {real for real in (*tags, *staged) if real not in self.files and (only is None or real in only)}
        tracked = [real for real in reals if tags.get(real) != "?"]
        index = entries.Index({}, set(), set())
        if tracked:
            index = entries.in_index(self.top, tracked if len(tracked) <= _MAX_PATHSPECS else [self.folder])
        files = dict(self.files)
        for real, form in forms.of(self.top, reals - index.sparse).items():
            blob = index.blobs.get(real)
            in_head = staged.get(real, blob) if self.commit else None
            if in_head or blob or tags.get(real) == "?" or real in index.unmerged:  # Else it is a submodule.
                files[real] = Tracking(in_head, blob, form, real in index.unmerged)
        return self._replace(files=files)


def of(worktree: Worktree, folder: str) -> Status:
    top, sources = worktree.top, Sources()
    shared = (f"{worktree.shared}/{name}" for name in ("config", "info/exclude", "info/attributes"))
    for file in (f"{worktree.own}/index", *shared, *listing.user_configs()):
        sources.add(file)
    position, commit = head.position(top), entries.head_commit(top)
    status = Status(top, folder, commit, entries.tracks_modes(top), position, sources, {})
    tags = _listed(top, "--modified" if commit else "--cached", [folder])
    return status._with(tags, _staged(top, commit, folder) if commit else {})


def _listed(top: str, which: str, under: Collection[str]) -> dict[str, str]:
    """Each file with git's tag, which is "?" for an untracked one. A name that ends in a slash is a repository."""
    found = program.fields(program.run(top, "ls-files", "-z", "-v", which, *_OTHERS, "--", *under))
    # A small letter means that git has been told to take the file for unchanged.
    return {os.path.join(top, one[2:]): one[0] for one in found if not (one.endswith("/") or one[0].islower())}


def _staged(top: str, commit: str, folder: str) -> dict[str, Blob | None]:
    """What HEAD has of each file that the index has otherwise."""
    options = ("--cached", "-z", "--raw", "--no-abbrev", "--no-renames")
    output = program.fields(program.run(top, "diff-index", *options, commit, "--", folder))
    found = {}
    for facts, path in zip(output[::2], output[1::2], strict=True):
        mode, _, name, *_ = facts.removeprefix(":").split()
        found[os.path.join(top, path)] = None if int(mode, 8) in (0, entries.SUBMODULE) else Blob(name, int(mode, 8))
    return found
