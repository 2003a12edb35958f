"""Tells git's part of a change from the rest, where HEAD moved and the file did not end up as the new commit has it.

`git pull --autostash` and `git switch - && git stash pop` leave a file with another commit's lines and uncommitted ones
too. Those of the commit are not the work of whoever ran the command, and an undo of that agent must leave them alone.

All of it blocks.
"""

from collections.abc import Iterator, Sequence

from editd.core.authorship import content
from editd.core.diff.rebase import Conflict, merge
from editd.core.text import splice
from editd.core.text.version import State, Version
from editd.system.git.head import Rewrites
from editd.system.history import RecordedFile, Store, attribution, versions
from editd.system.history.records import Author, Note, ref_of

_MAX_BYTES = 2 << 20
_AT_ONCE = 50


def split_off(
    store: Store, rewrites: Rewrites, id: int, author: Author, files: Sequence[RecordedFile]
) -> Iterator[str]:
    """Gives the files whose record in the change `id` now has only git's part. Any rest is a later one by `author`."""
    files = [one for one in files if one.real in rewrites.paths and one.is_kept and one.note is Note.NONE]
    files = [one for one in files if one.after and not one.moved_from]
    for start in range(0, len(files), _AT_ONCE):
        batch = {file.real: file for file in files[start : start + _AT_ONCE]}
        for real, (old, new) in rewrites.first_and_last(batch, _MAX_BYTES).items():
            file = batch[real]
            before, after = store.state(file.before), store.state(file.after)
            if not (after and (between := _with_gits_change(before, after, old, new))):
                continue
            if between.version.hash != after.version.hash:
                store.write(versions.keep, between.version)
                if not store.write(attribution.split, id, file._replace(before=ref_of(between)), author):
                    continue
            yield real


def _with_gits_change(before: State | None, after: State, old: Version | None, new: Version) -> State | None:
    """`before` with git's change from `old` to `new`, if `after` shows that change. After a soft reset it does not."""
    if not (before and old):
        return None if before or old else State(new, after.mode)
    if not content.has_lines(before, after) or old.hash == new.hash:
        return None
    try:
        merge(new.data, old.data, after.version.data)  # It can be taken back only if it is there.
        made = merge(old.data, new.data, before.version.data)
    except Conflict:
        return None
    return State(Version(splice.apply(before.version.data, made)), before.mode) if made else None
