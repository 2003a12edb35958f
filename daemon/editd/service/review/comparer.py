"""Compares files with a base, and keeps each comparison for as long as the file, its record and the base stay."""

import contextlib
import os
import stat
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from editd.core.bounded import Bounded
from editd.core.text.version import State, size_of
from editd.protocol.errors import Refusal
from editd.service.history.history import History
from editd.service.review.bases import Base
from editd.service.review.changed_file import ChangedFile, Source, moves_in
from editd.service.review.weaves import Weaves
from editd.system import disk, paths
from editd.system.disk import Loaded
from editd.system.history.lineage import Lineage
from editd.system.history.records import ref_of

_AT_ONCE = 100  # Files whose bases are fetched together.
_MAX_KEPT_BYTES = 12 << 20  # Of the two sides. Their lines take a few times as much.
SECRET = "It is a secret, so its text is not on record."


class Candidate(NamedTuple):
    """A file that may differ from the base."""

    real: str
    lineage: Lineage
    source: Source | None

    @property
    def names(self) -> list[str]:
        return [self.real, *([self.source.real] if self.source and self.source.is_gone else ())]

    @property
    def in_base(self) -> str:
        return self.source.real if self.source else self.real


class _Kept(NamedTuple):
    lineage: Lineage
    loaded: Loaded | None
    file: ChangedFile


class _Bases:
    """What a base has of some files. They are fetched together, when the first one is needed."""

    def __init__(self, base: Base, reals: list[str]) -> None:
        self._base, self._reals = base, reals
        self._states: Mapping[str, State] | None = None

    def state(self, real: str) -> State:
        if self._states is None:
            self._states = self._base.states(self._reals[self._reals.index(real) :])
        if real not in self._states:
            raise Refusal("not_found", "What it was cannot be read: it is too large, or there is no copy.")
        return self._states[real]


class Comparer:
    """Its methods block, and are safe in any thread."""

    def __init__(self, history: History, weaves: Weaves, max_bytes: int) -> None:
        self._history, self._weaves, self._max_bytes = history, weaves, max_bytes
        self._lock = threading.Lock()
        self._kept = Bounded[Hashable, _Kept](
            _MAX_KEPT_BYTES, lambda kept: size_of(kept.file.base, kept.file.now) + 500
        )

    def candidates(self, base: Base, is_chosen: Callable[[str], bool]) -> list[Candidate]:
        """In order. The old name of a renamed file is none by itself, but chooses the file."""
        found, taken = [], set[str]()
        for real in sorted(base.reals):
            is_new = base.key(real) is None
            if (is_new or is_chosen(real)) and not self._history.is_own(real):
                record = self._weaves.lineage(real)
                source = _source(base, record, taken) if is_new and _is_file(real) else None
                found.append(Candidate(real, record, source))
        gone = {one.source.real for one in found if one.source and one.source.is_gone}
        return [one for one in found if one.real not in gone and any(map(is_chosen, one.names))]

    def compare(
        self, base: Base, candidates: Sequence[Candidate], unsaved: Mapping[str, State]
    ) -> Iterator[tuple[Candidate, ChangedFile | Refusal]]:
        """Those that differ, and those that cannot be compared. `unsaved` stands in for the disk."""
        is_real = cache(lambda folder: paths.real(folder) == folder)
        for start in range(0, len(candidates), _AT_ONCE):
            batch = candidates[start : start + _AT_ONCE]
            bases = _Bases(base, [one.in_base for one in batch])
            for one in batch:
                try:
                    file = self._compared(base, one, bases, unsaved, is_real(os.path.dirname(one.real)))
                    if file.differs:
                        yield one, file
                except Refusal as refusal:
                    yield one, refusal

    def forget(self) -> None:
        self._weaves.forget()
        with self._lock:
            self._kept.clear()

    def load(self, real: str, known: Loaded | None = None) -> Loaded | None:
        """What has that very name: a file, a symlink, or nothing, as which a folder counts."""
        if known and known.is_settled and disk.still_has(real, known.stamp):
            return known
        try:
            stamp = disk.look(real)
            if stamp is None or not (stat.S_ISREG(stamp.mode) or stat.S_ISLNK(stamp.mode)):
                return None
            return disk.load(real, stamp, self._max_bytes, known.state.version if known else None)
        except NotADirectoryError:
            return None
        except OSError as error:
            raise disk.refusal_for(error, os.path.basename(real)) from None

    def _compared(
        self,
        base: Base,
        one: Candidate,
        bases: _Bases,
        unsaved: Mapping[str, State],
        is_in_real_folder: bool,
    ) -> ChangedFile:
        real, form, base_key = one.real, base.form(one.real), base.key(one.in_base)
        if any(map(self._history.is_private, one.names)):
            raise Refusal("not_found", SECRET)
        key = real, one.source, base_key, form, base.tracks_modes
        with self._lock:
            kept = self._kept.use(key)
        loaded = self.load(real, kept.loaded if kept else None) if is_in_real_folder else None
        now = unsaved.get(real) or (loaded and loaded.state)
        if kept and kept.lineage is one.lineage and ref_of(kept.file.now) == ref_of(now):
            file = kept.file
        else:
            then = kept.file.base if kept else bases.state(one.in_base) if base_key else None
            file = ChangedFile(
                self._weaves, real, one.source, then, now, form, tracks_modes=base.tracks_modes, base_made_by=base.after
            )
        if not (kept and kept.file is file and kept.loaded is loaded):
            with self._lock:
                self._kept[key] = _Kept(one.lineage, loaded, file)
        return file


def _source(base: Base, record: Lineage, taken: set[str]) -> Source | None:
    """The latest of a file's earlier names that the base has."""
    moves = moves_in(record)
    for count, (name, _) in enumerate(moves, 1):
        if base.key(name) is not None and name not in taken:
            taken.add(name)
            return Source(name, frozenset(origin for _, origin in moves[:count]), not _is_file(name))
    return None


def _is_file(real: str) -> bool:
    with contextlib.suppress(OSError):
        return not stat.S_ISDIR(os.lstat(real).st_mode)
    return False
