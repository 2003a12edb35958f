"""The files that may differ from HEAD or from the index, and what git has of each. It raises GitError.

Only `of` looks at the whole tree. While HEAD and the rules stay as they are, a caller that knows which files have
changed since keeps the answer up to date with `including`. Any other file is as HEAD has it, so after a change of the
index it is enough to ask what is staged. That does not hold where git has been told to overlook some files.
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
    rules: Sources
    index_file: Sources
    files: Mapping[str, Tracking]
    overlooks: bool = False  # Some file is marked as unchanged, or is outside a sparse checkout.

    def renewed(self, worktree: Worktree) -> "Status":
        """After what git itself has done since."""
        if self.rules.have_changed() or head.position(self.top) != self.position:
            return of(worktree, self.folder)
        if not self.index_file.have_changed():
            return self
        if self.overlooks or not self.commit:
            return of(worktree, self.folder)
        index, staged, files = _index_of(worktree), _staged(self.top, self.commit, self.folder), {}
        for real, file in self.files.items():
            in_head, in_index, is_unmerged = staged.get(real, (file.in_head, file.in_head, False))
            # A file that git no longer tracks may be an ignored one.
            if not (is_unmerged or file.is_unmerged) and (in_head or in_index or not file.in_index):
                files[real] = Tracking(in_head, in_index, file.form)
        status, asked = self._replace(index_file=index, files=files), {*self.files, *staged} - files.keys()
        return status._asking(asked, {real: staged[real] for real in asked & staged.keys()})

    def including(self, reals: Collection[str]) -> "Status":
        """With those of the files that git would look at, whether or not they differ."""
        return self._asking({real for real in reals if real not in self.files}, {})

    def _asking(self, reals: set[str], staged: Mapping[str, "_Staged"]) -> "Status":
        if len(reals) > _MAX_PATHSPECS:
            tags = _listed(self.top, [self.folder])
            return self._with({real: tags[real] for real in reals & tags.keys()}, staged)
        return self._with(_listed(self.top, reals), staged) if reals else self

    def _with(self, tags: Mapping[str, str], staged: Mapping[str, "_Staged"]) -> "Status":
        overlooks = self.overlooks or any(map(_is_overlooked, tags.values()))
        reals = {*staged, *(real for real, tag in tags.items() if not _is_overlooked(tag))} - self.files.keys()
        tracked = [real for real in reals if tags.get(real) != "?"]
        index = entries.Index({}, set(), set())
        if tracked:
            index = entries.in_index(self.top, tracked if len(tracked) <= _MAX_PATHSPECS else [self.folder])
        files = dict(self.files)
        for real, form in forms.of(self.top, reals - index.sparse).items():
            blob = index.blobs.get(real)
            in_head = staged[real].in_head if real in staged else blob if self.commit else None
            if in_head or blob or tags.get(real) == "?" or real in index.unmerged:  # Else it is a submodule.
                files[real] = Tracking(in_head, blob, form, real in index.unmerged)
        return self._replace(files=files, overlooks=overlooks)


class _Staged(NamedTuple):
    in_head: Blob | None
    in_index: Blob | None
    is_unmerged: bool


def of(worktree: Worktree, folder: str) -> Status:
    top, rules, index = worktree.top, Sources(), _index_of(worktree)
    shared = (f"{worktree.shared}/{name}" for name in ("config", "info/exclude", "info/attributes"))
    for file in (*shared, *listing.user_configs()):
        rules.add(file)
    position, commit = head.position(top), entries.head_commit(top)
    status = Status(top, folder, commit, entries.tracks_modes(top), position, rules, index, {})
    if not commit:
        return status._with(_listed(top, [folder]), {})
    return status._with(_listed(top, [folder], only_changed=True), _staged(top, commit, folder))


def _index_of(worktree: Worktree) -> Sources:
    sources = Sources()
    sources.add(f"{worktree.own}/index")
    return sources


def _listed(top: str, under: Collection[str], *, only_changed: bool = False) -> dict[str, str]:
    """Each file with git's tag, which is "?" for an untracked one. A name that ends in a slash is a repository."""
    output = program.run(
        top, "ls-files", "-z", "-v", "--cached", *["--modified"] * only_changed, *_OTHERS, "--", *under
    )
    found = (one for one in program.fields(output) if not (one.endswith("/") or (only_changed and one[0] == "H")))
    return {os.path.join(top, one[2:]): one[0] for one in found}


def _is_overlooked(tag: str) -> bool:
    """A small letter means that git has been told to take the file for unchanged."""
    return tag.islower() or tag == "S"


def _staged(top: str, commit: str, folder: str) -> dict[str, _Staged]:
    """The files that the index has otherwise than HEAD."""
    options = ("--cached", "-z", "--raw", "--no-abbrev", "--no-renames")
    output = program.fields(program.run(top, "diff-index", *options, commit, "--", folder))
    return {
        os.path.join(top, path): _Staged(*entries.sides_in(facts), is_unmerged=facts.endswith("U"))
        for facts, path in zip(output[::2], output[1::2], strict=True)
    }
