"""Brings the shared index up to a commit that was made from a private one, and keeps what is staged."""

import os
from collections.abc import Container

from editd_client.cli.git import Entries, Entry, Git
from editd_client.errors import EditdError

_PLAIN_MODES = ("100644", "100755")


class _Conflict(Exception):
    pass


def bring_up_to_date(
    git: Git,
    scratch: str,
    base: str,
    commit: str,
    work: Entries,
    staged: Entries,
    with_work: Entries,
    own: Container[str],
) -> str | None:
    """Returns a warning, if there is one. The commit stands in any case.

    `work` is what was to be committed, which a hook may have changed. `staged` is how the index differed from `base` at
    that time. Of such files, `with_work` has the daemon's index with the work in it, for where git's merge gives up, as
    on neighbouring lines. `own` are those of which only the committer's work was staged.
    """
    old, new = git.differences("diff-tree", base, commit)
    replaced = []
    try:
        with git.index_locked():
            copy = git.with_copy_of_index(path := f"{scratch}/shared")
            staged_now, wanted = copy.differences("diff-index", "--cached", base)[1], Entries()
            for name in new.keys() | with_work.keys():
                is_as_planned = name in staged and name in staged_now and staged[name] == staged_now[name]
                if name not in new:  # The work goes to a file's new name too, if that rename is staged.
                    if is_as_planned and name not in work:
                        wanted[name] = with_work[name]
                elif name not in staged_now or (is_as_planned and name in own):
                    wanted[name] = new[name]
                else:
                    ways = [(old[name], staged_now[name])]
                    if is_as_planned and name in with_work:
                        ways.append((work.get(name, old[name]), with_work[name]))
                    wanted[name], is_whole = _combined(git, scratch, ways, new[name])
                    if not is_whole:
                        lost = staged_now[name]
                        replaced.append(f"{name} (git show {lost.blob[:12]})" if lost else name)
            copy.put(wanted)
            copy.run("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh", ok=(0, 1))
            os.replace(path, f"{git.worktree.own}/index")
    except (EditdError, OSError) as error:
        return (
            f"The index still has the files as they were before this commit. {error} Before the next commit, run: "
            f"git diff --binary {base[:12]} {commit[:12]} | git apply --cached"
        )
    if not replaced:
        return None
    return f"Some of what was staged clashed with the commit, and is staged no more: {', '.join(sorted(replaced))}."


def _combined(
    git: Git, scratch: str, ways: list[tuple[Entry | None, Entry | None]], committed: Entry | None
) -> tuple[Entry | None, bool]:
    """Each way is an ancestor and what is staged on top of it. False says that some of that had to give way."""
    for ancestor, staged in ways:
        try:
            return _merged(git, scratch, ancestor, staged, committed), True
        except _Conflict:
            continue
    if ways[-1][1] is None:
        return None, True  # A staged removal stays one.
    try:
        return _merged(git, scratch, *ways[-1], committed, "--theirs"), False
    except _Conflict:
        return committed, False


def _merged(
    git: Git, scratch: str, ancestor: Entry | None, staged: Entry | None, committed: Entry | None, *options: str
) -> Entry | None:
    if staged in (ancestor, committed) or committed == ancestor:
        return staged if committed == ancestor else committed
    if not (ancestor and staged and committed) or any(
        one.mode not in _PLAIN_MODES for one in (ancestor, staged, committed)
    ):
        raise _Conflict
    sides = {f"{scratch}/staged": staged, f"{scratch}/ancestor": ancestor, f"{scratch}/committed": committed}
    for path, entry in sides.items():
        with open(path, "wb") as file:
            file.write(git.run("cat-file", "blob", entry.blob))
    try:
        text = git.run("merge-file", "--stdout", "--quiet", *options, *sides)
    except EditdError:  # Also for a file that is not text.
        raise _Conflict from None
    blob = git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=text).decode().strip()
    return Entry(staged.mode if committed.mode == ancestor.mode else committed.mode, blob)
