"""What work is measured against: git's HEAD, git's index, or a point in the record."""

import stat
from collections.abc import Collection, Hashable, Mapping
from typing import Protocol

from editd.core.text.version import State
from editd.protocol.errors import Refusal
from editd.system import disk
from editd.system.git import forms
from editd.system.git.entries import MAX_COMPARED_BYTES
from editd.system.git.forms import Form
from editd.system.git.status import Status
from editd.system.history import Store
from editd.system.history.queries import Past

_FILTERED = "git would have to run a filter on it, such as LFS's."


class Base(Protocol):
    """The files that may differ from the base, and what it has of each. Its methods may block."""

    after: int  # Changes with a greater id came after it. git's may have some of those, and lack earlier ones.
    tracks_modes: bool

    @property
    def reals(self) -> Collection[str]: ...

    def key(self, real: str) -> Hashable:
        """Equal for equal states. None if the base lacks the file, or it is not among `reals`."""

    def form(self, real: str) -> Form:
        """How the file's bytes become the base's. It refuses a file that cannot be compared."""

    def states(self, reals: Collection[str]) -> Mapping[str, State]:
        """Of those that it has, and that can be read."""


class GitBase:
    """HEAD or the index, in git's form."""

    def __init__(self, status: Status, moved_at: int, *, is_index: bool = False) -> None:
        self.status, self.after, self.tracks_modes = status, moved_at, status.tracks_modes
        self._blobs = {real: one.in_index if is_index else one.in_head for real, one in status.files.items()}

    @property
    def reals(self) -> Collection[str]:
        return self._blobs.keys()

    def key(self, real: str) -> Hashable:
        return self._blobs.get(real)

    def form(self, real: str) -> Form:
        if (form := self.status.files[real].form).has_filter:
            raise Refusal("invalid_params", _FILTERED)
        return form

    def states(self, reals: Collection[str]) -> Mapping[str, State]:
        blobs = {real: blob for real in reals if (blob := self._blobs.get(real))}
        return forms.states(self.status.top, blobs, MAX_COMPARED_BYTES)


class RecordedBase:
    """The files as they were on disk at a point."""

    tracks_modes = True

    def __init__(self, store: Store, pasts: Mapping[str, Past], after: int) -> None:
        self._store, self._pasts, self.after = store, pasts, after

    @property
    def reals(self) -> Collection[str]:
        return self._pasts.keys()

    def key(self, real: str) -> Hashable:
        if (past := self._pasts.get(real)) and past.is_disk_unchanged:  # Only its unsaved text has changed.
            return disk.look(real)
        return past.then if past and past.then and not stat.S_ISDIR(past.then.mode) else None

    def form(self, real: str) -> Form:
        if (past := self._pasts[real]).has_arrived:
            raise Refusal("not_found", "It was ignored or had no copy at that point.")
        if not past.kept:
            raise Refusal("not_found", f"There is no copy of it as it was. {past.why_no_copy}")
        return Form()

    def states(self, reals: Collection[str]) -> Mapping[str, State]:
        return {real: state for real in reals if self.key(real) and (state := self._state(real))}

    def _state(self, real: str) -> State | None:
        if (past := self._pasts[real]).is_disk_unchanged:
            return (
                (stamp := disk.look(real)) and (loaded := disk.load(real, stamp, MAX_COMPARED_BYTES)) and loaded.state
            )
        return self._store.state(past.then)
