"""The files of a workspace that are not ignored, with a watch on each of their folders."""

import contextlib
import enum
import os
import stat
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from editd.protocol import worktrees
from editd.system import paths
from editd.system.ignores import Ignores, is_never_listed, steps_down
from editd.system.linux.watcher import Watcher

MAX_ENTRIES = 2_000_000
_MAX_RELISTED = 1000  # When more files than this have come or gone, sorting anew is quicker.
_ENTRIES_AT_ONCE = 64
_ANY_NAME = "\x01"  # Only a pattern that matches every name matches this one.


class Cause(enum.Enum):
    """Why a file entered or left the listing."""

    FIRST_SCAN = enum.auto()
    DISK = enum.auto()  # It came or went, perhaps with its folder.
    RULE = enum.auto()  # It is ignored now, or no longer.


class _Kind(NamedTuple):
    is_folder: bool
    is_ignored: bool


_FILE, _FOLDER = _Kind(False, False), _Kind(True, False)


class _Folder:
    """The names in one folder. "File" stands for anything but a folder."""

    __slots__ = ("cause", "files", "others")

    def __init__(self, cause: Cause) -> None:
        self.cause = cause  # Of what its next scan finds.
        self.files: set[str] = set()
        self.others: dict[str, _Kind] = {}  # Folders, and ignored entries.

    def kind_of(self, name: str) -> _Kind | None:
        return _FILE if name in self.files else self.others.get(name)


class Tree:
    """Knows each entry of each folder that is not ignored, and tells `report` whenever a file enters or leaves.

    An event or a scan may be the first to see a change. Either only compares the disk with what is known here, so each
    change is reported once, whatever their order. A new folder waits for its scan, which the owner runs in steps.
    `report_ignored` hears of each outermost ignored entry that comes or goes on disk.
    """

    def __init__(
        self,
        root: str,
        ignores: Ignores,
        watcher: Watcher | None,
        report: Callable[[str, bool, Cause], None],
        report_ignored: Callable[[str], None],
    ) -> None:
        self.root = root
        self.ignores = ignores
        self.watcher = watcher
        self.is_watched = watcher is not None  # Whether every folder has its watch.
        self.size = 0  # Entries of all kinds.
        self.forbidden: set[str] = set()  # Folders that may not be read.
        self._report, self._report_ignored = report, report_ignored
        self._folders = {root: _Folder(Cause.FIRST_SCAN)}
        self._unscanned = {root: None}
        self._updated: set[str] | None = None  # During a scan, the entries that are newer than its directory listing.
        self._irregular: set[str] = set()  # Listed symlinks, FIFOs and the like.
        self._sorted: list[str] | None = None  # All files, as of the last request for them.
        self._relisted: set[str] = set()  # Those that have come or gone since.

    @property
    def needs_scan(self) -> bool:
        return bool(self._unscanned)

    @property
    def is_full(self) -> bool:
        return self.size >= MAX_ENTRIES

    def lists(self, real: str) -> bool:
        folder, _, name = real.rpartition("/")
        known = self._folders.get(folder or "/")
        return known is not None and name in known.files

    def lists_regular(self, real: str) -> bool:
        """Whether it is listed, and is no symlink, FIFO or the like. Safe in any thread."""
        return real not in self._irregular and self.lists(real)

    def has_folder(self, real: str) -> bool:
        return real in self._folders

    def admits(self, real: str, is_folder: bool = False) -> bool:
        """Whether the entry belongs in the tree, whether or not it is there."""
        steps = steps_down(self._nearest_folder(real), real)
        return not any(self.ignores.excludes(entry, is_folder or entry != real) for _, entry in steps)

    def hidden_by(self, real: str) -> str | None:
        """The ignored entry that is `real` or a folder above it, if that is there."""
        folder = self._nearest_folder(real)
        kind = self._folders[folder].kind_of(name := paths.relative(real, folder).partition("/")[0])
        return os.path.join(folder, name) if kind and kind.is_ignored else None

    def hides(self, real: str) -> bool:
        return self.hidden_by(real) is not None

    def ignores_folder(self, real: str) -> bool:
        """Whether a folder is ignored, or all that could be in it is, as by `build/*` beside a `.gitkeep`."""
        if real == self.root or any(map(is_never_listed, paths.relative(real, self.root).split("/"))):
            return False
        if real not in self._folders:
            return not self.admits(real, is_folder=True)
        if not self.ignores.excludes(f"{real}/{_ANY_NAME}", False):
            return False
        hidden = (os.path.basename(file).startswith(".") for file in self.files_under(real))
        return self.ignores.ignores_folder(real) or all(hidden)

    def files_under(self, top: str) -> Iterator[str]:
        for folder in self._folders_under(top):
            stem = folder.rstrip("/") + "/"
            yield from [stem + name for name in self._folders[folder].files]

    def sorted_files_under(self, top: str) -> list[str]:
        """Once the root has been listed, that listing is kept up to date, and serves every folder."""
        if self._sorted is None:
            if top != self.root:
                return sorted(self.files_under(top))
            self._sorted = sorted(self.files_under(top))
        reals = self._sorted
        while self._relisted:
            at = bisect_left(reals, real := self._relisted.pop())
            reals[at : at + (reals[at : at + 1] == [real])] = [real] * self.lists(real)
        stem = top.rstrip("/")
        return reals[bisect_left(reals, stem + "/") : bisect_left(reals, stem + "0")]  # "0" sorts right after "/".

    def folders_under(self, top: str) -> list[str]:
        """Without `top` itself."""
        return list(self._folders_under(top))[1:]

    def folders_named(self, names: set[str], top: str) -> list[str]:
        """Ignored ones too, but none within those."""
        known = ((folder, self._folders[folder].others) for folder in self._folders_under(top))
        return [
            os.path.join(folder, name)
            for folder, others in known
            for name in others.keys() & names
            if others[name].is_folder
        ]

    def ignored_under(self, top: str) -> Iterator[tuple[str, bool]]:
        """The outermost ignored entries, the nearest first, and whether each is a folder."""
        for folder in self._folders_under(top):
            others = self._folders[folder].others.items()
            yield from [(os.path.join(folder, name), kind.is_folder) for name, kind in others if kind.is_ignored]

    def named(self, name: str) -> list[str]:
        return [os.path.join(folder, name) for folder, known in self._folders.items() if name in known.files]

    def update(self, real: str) -> None:
        """Looks at one entry on disk, and at the folders above it that are not yet known."""
        for folder, entry in steps_down(self._nearest_folder(real), real):
            if folder not in self._folders:
                return
            self._set(entry, self._look_at(entry), Cause.DISK)
            if self._updated is not None:
                self._updated.add(entry)

    def remove(self, real: str) -> None:
        """For a folder that has gone, even if another has taken its name."""
        if os.path.dirname(real) in self._folders:
            self._set(real, None, Cause.DISK)

    def rescan(self, folder: str) -> None:
        """Has a folder and all beneath it scanned again, with the ignore files read anew."""
        if folder in self._folders:
            self.ignores.forget(folder)
            self._unscanned[folder] = None

    def next_to_scan(self) -> str:
        folder, _ = self._unscanned.popitem()
        # The watch comes first, so that a file is either listed by the scan or reported later.
        if self.watcher and not self.watcher.watch(folder):
            self.is_watched = False
        return folder

    def scan(self, folder: str) -> Generator[None, None, None]:
        """Brings one folder up to date, a few entries in each step. Events may be handled between the steps."""
        if not (known := self._folders.get(folder)):
            return
        self.ignores.reread(folder)
        self._updated = updated = set[str]()
        unseen = {*known.files, *known.others}
        try:
            entries = _entries_of(folder)
            while self._is_scanning(folder, known) and (some := list(islice(entries, _ENTRIES_AT_ONCE))):
                for entry in some if unseen or updated else self._add_plain_files(folder, known, some):
                    if not self._is_scanning(folder, known):
                        break
                    unseen.discard(entry.name)
                    if entry.path not in updated:
                        self._note_type(entry.path, entry.is_file(follow_symlinks=False))
                        self._set(entry.path, self._kind(entry.path, entry.is_dir(follow_symlinks=False)), known.cause)
                    yield
                yield
        finally:
            self._updated = None
        if self.is_full:
            self.is_watched = False
            self._unscanned.clear()
        elif self._folders.get(folder) is known:
            self._finish_scan(folder, known, unseen)

    def _is_scanning(self, folder: str, known: _Folder) -> bool:
        return self._folders.get(folder) is known and not self.is_full

    def _add_plain_files(self, folder: str, known: _Folder, entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
        """In a first scan, adds the regular files at once if no rule speaks of them. Returns the entries left."""
        files = {entry.name: entry.path for entry in entries if entry.is_file(follow_symlinks=False)}
        if known.cause is not Cause.FIRST_SCAN or not 0 < len(files) < MAX_ENTRIES - self.size:
            return entries
        if any(map(known.kind_of, files)) or self.ignores.may_exclude_any(folder, list(files)):
            return entries
        known.files.update(files)
        self.size += len(files)
        for real in files.values():
            self._relist(real, True, known.cause)
        return [entry for entry in entries if entry.name not in files]

    def _finish_scan(self, folder: str, known: _Folder, unseen: Iterable[str]) -> None:
        known.cause = Cause.DISK
        self.forbidden.discard(folder)
        if not (known.files or known.others or os.access(folder, os.R_OK)):
            self.forbidden.add(folder)
        for name in unseen:
            self.update(os.path.join(folder, name))
        self._unscanned.update(dict.fromkeys(self._subfolders(folder)))

    def _look_at(self, real: str) -> _Kind | None:
        with _unless_unreadable():
            mode = os.lstat(real).st_mode
            self._note_type(real, stat.S_ISREG(mode))
            return self._kind(real, stat.S_ISDIR(mode))
        return None

    def _note_type(self, real: str, is_regular: bool) -> None:
        (self._irregular.discard if is_regular else self._irregular.add)(real)

    def _kind(self, real: str, is_folder: bool) -> _Kind | None:
        if not self.ignores.excludes(real, is_folder):
            return _FOLDER if is_folder else _FILE
        return None if is_never_listed(os.path.basename(real)) else _Kind(is_folder, True)

    def _set(self, real: str, kind: _Kind | None, cause: Cause) -> None:
        folder, _, name = real.rpartition("/")
        known = self._folders[folder or "/"]
        if kind != _FILE:
            self._irregular.discard(real)
        if (was := known.kind_of(name)) == kind:
            return
        if was and kind and was.is_folder == kind.is_folder:
            cause = Cause.RULE
        self.size += (kind is not None) - (was is not None)
        known.files.discard(name)
        known.others.pop(name, None)
        ignored = [real] if (was and was.is_ignored) or (kind and kind.is_ignored) else []
        ignored += (entry for entry, _ in self.ignored_under(real)) if was == _FOLDER else ()
        gone = [real] if was == _FILE else self._drop(real) if was == _FOLDER else []
        if kind == _FILE:
            known.files.add(name)
            self._relist(real, True, cause)
        elif kind:
            known.others[name] = kind
        if kind == _FOLDER:
            self._folders[real], self._unscanned[real] = _Folder(cause), None
        for file in gone:
            self._irregular.discard(file)
            self._relist(file, False, cause)
        for entry in ignored if cause is Cause.DISK else ():
            self._report_ignored(entry)

    def _relist(self, real: str, is_listed: bool, cause: Cause) -> None:
        if self._sorted is not None:
            self._relisted.add(real)
            if len(self._relisted) > _MAX_RELISTED:
                self._sorted, self._relisted = None, set()
        self._report(real, is_listed, cause)

    def _drop(self, top: str) -> list[str]:
        """Removes a folder, and returns the files that were beneath it."""
        gone = list(self.files_under(top))
        for folder in list(self._folders_under(top)):
            known = self._folders.pop(folder)
            self.size -= len(known.files) + len(known.others)
            self._unscanned.pop(folder, None)
            self.forbidden.discard(folder)
            self.ignores.drop(folder)
            if self.watcher:
                self.watcher.unwatch(folder)
        return gone

    def _nearest_folder(self, real: str) -> str:
        """The innermost known folder above `real`. For the root, the root."""
        while real not in (self.root, "/"):
            if (real := real.rpartition("/")[0] or "/") in self._folders:
                break
        return real

    def _subfolders(self, folder: str) -> list[str]:
        stem = folder.rstrip("/") + "/"
        return [stem + name for name, kind in self._folders[folder].others.items() if kind == _FOLDER]

    def _folders_under(self, top: str) -> Iterator[str]:
        waiting = deque([top])
        while waiting:
            if (folder := waiting.popleft()) in self._folders:
                waiting += self._subfolders(folder)
                yield folder


def walk(tops: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """All beneath some folders, ignored or not, and whether each is a folder. The nearest come first. It blocks.

    It enters no other worktree.
    """
    waiting = deque(tops)
    while waiting:
        for entry in () if worktrees.is_inner(folder := waiting.popleft()) else _entries_of(folder):
            if not is_never_listed(entry.name):
                if is_folder := entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                yield entry.path, is_folder


def _entries_of(folder: str) -> Iterator[os.DirEntry[str]]:
    with _unless_unreadable(), os.scandir(folder) as entries:
        yield from entries


@contextlib.contextmanager
def _unless_unreadable() -> Iterator[None]:
    """What is gone or forbidden counts as missing."""
    try:
        yield
    except OSError as error:
        if paths.is_transient(error):
            raise
