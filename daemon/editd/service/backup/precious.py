"""Which files are precious: the backup does not copy them, git does not have them, and tools do not make them again."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, takewhile

from editd.core.shell.reading import Area
from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.tool_made import is_file_name, is_tool_made
from editd.service.backup.tracker import Tracker
from editd.service.backup.trackers import Trackers
from editd.service.history.history import History
from editd.service.tasks.threads import in_thread
from editd.system import disk, paths, subtree
from editd.system.git import entries
from editd.system.history import manifest
from editd.system.tree import Tree

_MAX_SEARCH_S = 1.0
_MAX_A_FOLDER = 20  # So many of an ignored folder's files are enough to show that it is precious.


def ignored_folders(tree: Tree, real: str) -> set[str]:
    """The `ignored` for questions about what is at or beneath `real`."""
    beneath = list(tree.ignored_under(real))
    around = (folder for folder in subtree.and_above(real) if paths.is_within(folder, tree.root))
    holding = {os.path.dirname(entry) for entry, _ in beneath}
    return {*(entry for entry, is_folder in beneath if is_folder), *filter(tree.ignores_folder, {*around, *holding})}


def among(root: str, uncopied: Iterable[str], ignored: Container[str]) -> list[str]:
    """Blocks. The precious ones among files that have no copy."""
    is_tools = cache(lambda folder: folder in ignored and is_tool_made(root, folder, True, ignored))
    stamps = {
        real: stamp
        for real in uncopied
        if not (is_tool_made(root, real, False, ignored) or any(map(is_tools, subtree.and_above(real))))
        and (stamp := disk.look(real))
    }
    return sorted(stamps.keys() - entries.unchanged(root, stamps))


class Precious:
    """Answers for any workspace that has a backup."""

    def __init__(self, history: History, trackers: Trackers) -> None:
        self._history, self._trackers = history, trackers

    def may_be(self, real: str) -> bool:
        """A quick first look, which rules out most files."""
        tracker = self._trackers.backup_around(real)
        return tracker is not None and (not tracker.lists(real) or self._lacks_copy(real))

    async def within(
        self, areas: Sequence[Area], spared: Callable[[str], bool], *, only_ignored: bool = False
    ) -> list[str]:
        """Precious files in those areas that are not `spared`: of each ignored folder, a few."""
        searches: dict[Tracker, _Search] = {}
        for area in areas:
            within = (one for one in self._trackers if one.has_backup and paths.is_within(one.root, area.path))
            for tracker in {
                *filter(None, [self._trackers.backup_around(area.path)]),
                *(within if area.is_tree else ()),
            }:
                if tracker not in searches:
                    await tracker.workspace.list_all()
                    searches[tracker] = _Search(tracker.workspace.tree, spared)
                listed = [] if only_ignored else await self._listed_without_copy(tracker, area)
                searches[tracker].add(area, listed, with_stores=not only_ignored)
        return sorted({real for search in searches.values() if search for real in await in_thread(search.run)})

    def _lacks_copy(self, real: str) -> bool:
        """Whether a listed file will get no copy, whatever room there is."""
        with contextlib.suppress(OSError):
            return (
                real in self._history.secrets or os.lstat(real).st_size > self._history.store.limits.backup_file_bytes
            )
        return False

    async def _listed_without_copy(self, tracker: Tracker, area: Area) -> list[str]:
        """Until the first copies are made, the manifest does not show which files will find no room."""
        tree, top = tracker.workspace.tree, max(area.path, tracker.root, key=len)
        if not tree.has_folder(top) and tree.lists(top) and self._lacks_copy(top):
            return [top]
        if not (tree.lists(top) or (area.is_tree and tree.has_folder(top))):
            return []
        if not tracker.recorder.is_ready:
            return await in_thread(list, filter(self._lacks_copy, list(tree.files_under(top))))
        with contextlib.suppress(Refusal):
            if tree.has_folder(top) or (tracker.recorder.summary and tracker.recorder.summary.skipped):
                return list(filter(tree.lists, await self._history.read(manifest.uncopied, top)))
        return []


class _Search:
    """Looks for the precious files in some areas of one workspace, other than those that are `spared`.

    `add` runs on the event loop, and takes from the tree what `run` needs in a thread. An empty file and a symlink hold
    nothing to lose. A whole `.git` does, and is given as one file.
    """

    def __init__(self, tree: Tree, spared: Callable[[str], bool]) -> None:
        self._tree, self._spared = tree, spared
        self._ignored: set[str] = set()
        self._starts: list[tuple[Area, str]] = []

    def add(self, area: Area, listed: Iterable[str], *, with_stores: bool) -> None:
        """`listed` are the files there that have no copy, though they are not ignored."""
        tree, top = self._tree, max(area.path, self._tree.root, key=len)
        starts = list(listed)
        if tree.has_folder(top):
            starts += (real for real, _ in tree.ignored_under(top) if area.is_tree)
        elif not (tree.lists(top) or paths.store_in(top) or tree.admits(top, os.path.isdir(top))):
            starts.append(top)
        if with_stores and area.is_tree and area.only is None:
            stores = (top, *(f"{top}/{name}" for name in paths.STORES))
            starts += (real for real in stores if os.path.basename(real) in paths.STORES and os.path.isdir(real))
        if starts:
            self._ignored |= ignored_folders(tree, top)
            self._starts += ((area, start) for start in starts)

    def __bool__(self) -> bool:
        return bool(self._starts)

    def run(self) -> list[str]:
        deadline, found = time.monotonic() + _MAX_SEARCH_S, list[str]()
        for area, start in self._starts:
            files = (real for real in self._files(start, area.is_tree, deadline) if area.covers(real))
            found += islice(filter(self._is_loss, files), _MAX_A_FOLDER)
        return among(self._tree.root, found, self._ignored)

    def _files(self, start: str, is_tree: bool, deadline: float) -> Iterator[str]:
        if not os.path.isdir(start) or os.path.islink(start) or os.path.basename(start) in paths.STORES:
            yield start
            return
        waiting = [start] if is_tree else []
        while waiting and time.monotonic() < deadline:
            folder = waiting.pop()
            if not (is_tool_made(self._tree.root, folder, True, self._ignored) or worktrees.is_inner(folder)):
                with contextlib.suppress(OSError), os.scandir(folder) as listing:
                    for entry in takewhile(lambda _: time.monotonic() < deadline, listing):
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(entry.path)
                        else:
                            yield entry.path

    def _is_loss(self, real: str) -> bool:
        with contextlib.suppress(OSError):
            status = os.lstat(real)
            holds_text = stat.S_ISDIR(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_size > 0)
            return holds_text and not is_file_name(os.path.basename(real)) and not self._spared(real)
        return False
