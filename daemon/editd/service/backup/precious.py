"""Which files are precious: the backup does not copy them, git does not have them, and tools do not make them again."""

import contextlib
import os
import re
import stat
import time
from collections.abc import Callable, Container, Iterable, Iterator
from fnmatch import translate
from functools import cache
from itertools import islice, takewhile

from editd.core.shell.reading import Area
from editd.protocol import worktrees
from editd.system import disk, paths, subtree
from editd.system.git import entries
from editd.system.tree import Tree

_MAX_SEARCH_S = 1.0
_MAX_A_FOLDER = 20  # So many of an ignored folder's files are enough to show that it is precious.

_FOLDERS = """
    node_modules bower_components .pnpm-store __pycache__ .venv venv .tox .nox .eggs *.egg-info .*_cache .hypothesis
    .ipynb_checkpoints .next .nuxt .svelte-kit .turbo .parcel-cache .vite .angular .astro .docusaurus .cache .gradle
    .dart_tool .zig-cache .stack-work CMakeFiles coverage htmlcov .nyc_output"""
_FOLDERS_IF_IGNORED = "target build _build dist out obj cmake-build-* zig-out"
_FILES = """
    *.pyc *.pyo *.o *.obj *.class *.gcda *.gcno *.log *.swp *.swo *.swx .#* *.tsbuildinfo *-wal *-shm *-journal *.pid
    .coverage .coverage.* coverage.xml .eslintcache .DS_Store Thumbs.db"""
_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")  # A folder that holds one of these is a tool's, whatever its name.

_is_folder_name, _is_ignored_folder_name, _is_file_name = (
    re.compile("|".join(map(translate, names.split()))).match for names in (_FOLDERS, _FOLDERS_IF_IGNORED, _FILES)
)


def is_tool_made(root: str, real: str, is_folder: bool, ignored: Container[str] = ()) -> bool:
    """Whether tools make this file or folder of a workspace again, or one that it lies in. Those are `ignored`."""
    if not is_folder and _is_file_name(os.path.basename(real)):
        return True
    above = subtree.and_above(real if is_folder else os.path.dirname(real))
    folders = list(takewhile(lambda folder: len(folder) > len(root), above))
    names = ((os.path.basename(folder), folder in ignored) for folder in folders)
    if any(_is_folder_name(name) or (is_ignored and _is_ignored_folder_name(name)) for name, is_ignored in names):
        return True
    # A tool's folder may hold the very rule that ignores what is in it.
    return any(os.path.exists(f"{folder}/{marker}") for folder in folders[:2] for marker in _MARKERS)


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


class Search:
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
            return holds_text and not _is_file_name(os.path.basename(real)) and not self._spared(real)
        return False
