"""Which files are recorded by name only, and never copied."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from editd.core.find.globs import Glob
from editd.protocol import settings
from editd.system import paths
from editd.system.history import marks
from editd.system.linux import birth

_MAX_MARKS = 10_000
_MAX_REMEMBERED_NAMES = 256
_EDITORS_COPY = re.compile(r"(.+?)(?:\.~\d+~|~|\.bak|\.orig)|#(.+)#|(\..+)\.sw[a-p]", re.DOTALL)


class Secrets:
    """Knows a secret by its name, and follows it to a harmless one through a move, a hard link or a symlink.

    What it learns is kept as marks, which hold no name. `save` stores one, or removes it if its value is None. All
    methods are safe in any thread.
    """

    def __init__(
        self, patterns: Sequence[str], known: Mapping[str, str], save: Callable[[str, str | None], None]
    ) -> None:
        # The built-in patterns describe files. A user's own may also mean a folder, with all that is in it.
        built_in = settings.History().secrets
        secret = [pattern for pattern in patterns if not pattern.startswith("!")]
        self._by_name = _one_of(pattern for pattern in secret if pattern in built_in)
        self._by_path = [Glob(pattern, any_depth=True) for pattern in secret if pattern not in built_in]
        exceptions = [(pattern[1:], pattern in built_in) for pattern in patterns if pattern.startswith("!")]
        self._harmless_names = _one_of(pattern for pattern, is_built_in in exceptions if is_built_in)
        self._harmless_paths = [Glob(pattern, any_depth=True) for pattern, is_built_in in exceptions if not is_built_in]
        self._marks, self._save = dict(known), save
        self.is_named = lru_cache(_MAX_REMEMBERED_NAMES)(self._is_named)  # One edit asks several times.

    def __contains__(self, real: str) -> bool:
        return self.is_named(real) or (bool(self._marks) and self._is_marked(real))

    def _is_marked(self, real: str) -> bool:
        return marks.key_of(marks.SECRET_PATH, real) in self._marks or any(map(self._is_marked, _originals(real)))

    def _is_named(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        if any(map(self._is_named, _originals(path))):
            return True
        is_secret = (bool(self._by_path) and _any(self._by_path, path)) or bool(
            self._by_name(name) and not self._harmless_names(name)
        )
        return is_secret and not _any(self._harmless_paths, path)

    def add(self, real: str) -> None:
        if not self.is_named(real):
            self._put(marks.key_of(marks.SECRET_PATH, real), "")

    def note_move(self, source: str, real: str) -> None:
        if source in self:
            self.add(real)

    def discard(self, real: str) -> None:
        """The secret has left that path."""
        self._put(marks.key_of(marks.SECRET_PATH, real), None)

    def note_link(self, path: str, real: str) -> None:
        """A client has reached `real` through a symlink at `path`."""
        if self.is_named(path):
            self.add(real)

    def remember(self, real: str) -> None:
        """Notes a secret's inode, to know it under another name. Of a symlink, it notes the target."""
        with contextlib.suppress(OSError):
            found = os.lstat(real)
            if stat.S_ISLNK(found.st_mode):
                self.add(paths.real(real))
            elif stat.S_ISREG(found.st_mode):
                self._put(_inode_key(found), str(birth.of(real) or found.st_mtime_ns))

    def recognise(self, real: str) -> bool:
        """Whether the file is a secret, also if that shows only in its inode."""
        if self._marks and real not in self:
            with contextlib.suppress(OSError):
                found = os.lstat(real)
                if (born := self._marks.get(_inode_key(found))) and born == str(birth.of(real) or found.st_mtime_ns):
                    self.add(real)
        return real in self

    def _put(self, key: str, value: str | None) -> None:
        if self._marks.get(key) == value:
            return
        if value is None:
            self._marks.pop(key, None)
        else:
            self._marks[key] = value
        self._save(key, value)
        if len(self._marks) > _MAX_MARKS:  # Old inodes go first: each rewrite of a secret leaves one behind.
            keys = list(self._marks)
            self._put(next((key for key in keys if key.startswith(marks.SECRET_INODE)), keys[0]), None)


def _originals(path: str) -> list[str]:
    """The files of which this may be an editor's copy. Vim calls that of both `x` and `.x` `.x.swp`."""
    folder, _, name = path.rpartition("/")
    if not (copy := _EDITORS_COPY.fullmatch(name)):
        return []
    return [f"{folder}/{name}" for name in (*copy.groups(), copy[3] and copy[3][1:]) if name]


def _one_of(built_in: Iterable[str]) -> Callable[[str], object]:
    """Every file of every change is tested, so these few plain globs become one quick pattern."""
    table = str.maketrans({".": r"\.", "*": ".*", "{": "(?:", ",": "|", "}": ")"})
    return re.compile("|".join(pattern.translate(table) for pattern in built_in) or "/", re.DOTALL).fullmatch


def _any(globs: list[Glob], path: str) -> bool:
    return any(glob.lists(path) for glob in globs)


def _inode_key(found: os.stat_result) -> str:
    return marks.key_of(marks.SECRET_INODE, f"{found.st_dev} {found.st_ino}")
