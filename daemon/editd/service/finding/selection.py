"""The files that a path, a folder or a glob stands for."""

import os
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from editd.core.find.filters import Anchored, Filter
from editd.core.find.globs import Glob, escape, is_glob, split_glob
from editd.protocol.errors import Refusal
from editd.service.tasks.threads import in_scan_thread, in_thread
from editd.service.view.snapshots import Snapshot
from editd.service.watch.workspace import Workspace
from editd.system import paths
from editd.system.tree import MAX_ENTRIES, Tree, walk

_A_STEP = 20_000  # Paths that a thread walks or filters before it is asked whether the request still stands.


class Selection(NamedTuple):
    """Sorted real paths, all at or beneath `top`. Some may be symlinks, FIFOs and the like, or be gone by now."""

    top: str
    reals: list[str]
    folders: Sequence[str] = ()  # Those that match too, if they were asked for.
    keep: Callable[[list[str]], list[str]] | None = None  # Which of any paths beneath `top` the globs let through.
    entered: Sequence[str] = ()  # The ignored folders that were named, and so searched.
    is_complete: bool = True  # False if there are more entries than a tree holds.

    @property
    def is_one_file(self) -> bool:
        """Whether a file was named outright."""
        return self.reals == [self.top]


async def select(
    snapshot: Snapshot,
    path: str,
    folder: str | None = None,
    *,
    any_depth: bool = False,
    globs: Sequence[str] = (),
    exclude: Sequence[str] = (),
    with_folders: bool = False,
) -> Selection:
    """What exists under that very name comes before a glob. A name that means nothing selects nothing.

    A glob that starts with `!` stands for all other files. `globs` and `exclude` narrow the result, as a `Filter`.
    """
    client = snapshot.client
    folder = folder or client.root
    real = client.resolve(path if folder == client.root else os.path.join(folder, path))
    top, glob = real, None
    if not os.path.isdir(real):
        if os.path.lexists(real) or real in snapshot.view.buffers.modified_under(real) or real in snapshot.earlier:
            is_excluded = Filter(client.root, os.path.dirname(real), globs, exclude).excludes(real)
            return Selection(real, [] if is_excluded else [real])
        any_depth &= "/" not in path.rstrip("/")
        if path.startswith("!"):
            top, exclude = folder, [*exclude, path]
        elif is_glob(path) or "\\" in path or any_depth:
            lead, rest = _split(folder, path)
            top, glob = client.resolve(lead), Glob(rest, any_depth=any_depth)
        else:
            return Selection(real, [])
    narrowing = await in_thread(Filter, client.root, top, globs, exclude) if globs or exclude else None
    return await beneath(snapshot, top, glob, narrowing, with_folders=with_folders)


async def for_grep(
    snapshot: Snapshot,
    path: str | None,
    glob: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    *,
    may_be_suffix: bool = False,
) -> Selection:
    """The files that grep searches. A missing path is refused, unless it `may_be_suffix` of some file's path."""
    path, globs, exclude = path or ".", glob or (), exclude or ()
    chosen = await select(snapshot, path, any_depth=True, globs=globs, exclude=exclude)
    if chosen.is_one_file:
        await snapshot.current(chosen.top)  # A scan would pass over a file that cannot be read.
    if chosen.reals or is_glob(path) or path.startswith("!") or os.path.lexists(real := snapshot.client.resolve(path)):
        return chosen
    if may_be_suffix and not path.startswith(("/", "./", "../")):
        chosen = await select(snapshot, f"**/{escape(path)}", globs=globs, exclude=exclude)
    if not chosen.reals:
        raise await snapshot.view.missing(snapshot.client, real)
    return chosen


async def beneath(
    snapshot: Snapshot,
    top: str,
    glob: Glob | None = None,
    narrowing: Filter | None = None,
    *,
    with_folders: bool = False,
) -> Selection:
    """What is beneath a real folder, with files that exist only in an editor or the snapshot.

    What is ignored is left out, except in an ignored folder that is `top`, or that a glob names outright.
    """
    tree = await tree_of(snapshot, top)
    naming = [*([Anchored(top, glob)] if glob else ()), *(narrowing.wanted if narrowing else ())]
    entered = _named_ignored_folders(tree, top, naming)
    reals, folders = tree.sorted_files_under(top), tree.folders_under(top) if with_folders else []
    walked = await _walk(entered)
    removed = (real for real, was in snapshot.earlier.items() if was.state and paths.is_within(real, top))
    unlisted = [real for real, is_folder in walked if not is_folder] + [
        real
        for real in {*snapshot.view.buffers.modified_under(top), *removed}
        if not tree.lists(real) and (tree.admits(real) or any(paths.is_within(real, folder) for folder in entered))
    ]
    if unlisted:
        reals = await in_thread(lambda: sorted({*reals, *unlisted}))
    if with_folders:
        folders = list({*folders, *entered, *(real for real, is_folder in walked if is_folder)} - {top})

    def keep(some: list[str]) -> list[str]:
        some = glob.listed_among(some, len(top)) if glob else some
        return [real for real in some if narrowing.passes(real)] if narrowing else some

    if glob or narrowing:
        reals, folders = await _in_steps(keep, reals), await _in_steps(keep, folders)
    is_complete = not tree.is_full and len(walked) < MAX_ENTRIES
    return Selection(top, reals, folders, keep, entered, is_complete)


async def tree_of(snapshot: Snapshot, real: str) -> Tree:
    """The up-to-date tree that holds a path."""
    workspace = workspace_of(snapshot, real)
    await workspace.list_all(snapshot.client.progress)
    return workspace.tree


def workspace_of(snapshot: Snapshot, real: str) -> Workspace:
    client = snapshot.client
    return snapshot.view.workspaces.use(client, client.root_of(real) or client.root)


async def real_folder(snapshot: Snapshot, directory: str | None) -> str:
    client = snapshot.client
    real = client.resolve(directory or ".")
    if not os.path.lexists(real):
        raise await snapshot.view.missing(client, real)
    if not os.path.isdir(real):
        raise Refusal("invalid_params", f"{client.name_of(real)} is not a folder. Pass a folder as directory.")
    return real


def _named_ignored_folders(tree: Tree, top: str, globs: list[Anchored]) -> list[str]:
    if tree.ignores_folder(top):
        return [top]
    names = {name for glob in globs for name in glob.glob.plain_names}
    named = (
        [real for real in tree.folders_named(names, top) if any(glob.names(real) for glob in globs)] if names else []
    )
    return list(filter(tree.ignores_folder, named))


async def _walk(folders: list[str]) -> list[tuple[str, bool]]:
    entries = islice(walk(folders), MAX_ENTRIES)
    found: list[tuple[str, bool]] = []
    while folders and (some := await in_scan_thread(lambda: list(islice(entries, _A_STEP)))):
        found += some
    return found


async def _in_steps(keep: Callable[[list[str]], list[str]], reals: list[str]) -> list[str]:
    kept = []
    for at in range(0, len(reals), _A_STEP):
        kept += await in_thread(keep, reals[at : at + _A_STEP])
    return kept


def _split(folder: str, pattern: str) -> tuple[str, str]:
    """As `split_glob`, but the client's way to its root is no glob, even through a folder named `[old]`."""
    if pattern.startswith(f"{folder}/"):
        pattern = pattern[len(folder) :].lstrip("/")
    lead, rest = split_glob(pattern)
    return os.path.join(folder, lead), rest
