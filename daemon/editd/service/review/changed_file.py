"""One file's difference from a base, and whose each part of it is. All of it blocks.

A file that has been renamed is compared with what the base has under its old name, its `source`. The rename is the work
of whoever made it. Anyone else's lines are a patch for the old name, so that they can be committed without it.
"""

import math
import stat
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from editd.core.authorship import content, separation, shares
from editd.core.authorship.separation import Difference
from editd.core.authorship.weave import Manner, Origin, Weave
from editd.core.edit import draft, reviewing
from editd.core.edit.reviewing import Piece, differ
from editd.core.text.version import State, Version
from editd.protocol import replies
from editd.service.files.files import text_of
from editd.service.review.weaves import Weaves, origin_of
from editd.system.git.forms import Form
from editd.system.history import DISK
from editd.system.history.lineage import Lineage


class Whose(NamedTuple):
    """The clients whose work is taken as one. With `maybe`, so is what only may be theirs."""

    names: frozenset[str]
    maybe: bool = False

    def owns(self, origin: Origin) -> bool:
        return origin.by in self.names or (self.maybe and self.may_own(origin))

    def may_own(self, origin: Origin) -> bool:
        return not self.names.isdisjoint(origin.maybe)

    def left_out(self, origins: Iterable[Origin]) -> list[int]:
        """The changes that `maybe` would add."""
        return sorted({origin.change_id for origin in origins if self.may_own(origin) and not self.owns(origin)})


class Work(NamedTuple):
    """A change to one file: as a patch in the base's form, and as what undoing it leaves in the file's own form."""

    real: str
    patched: str  # The name that the patch is for, which differs if somebody else has renamed the file.
    base: State | None
    base_with_work: State | None
    now_without_work: State | None
    now: State | None


class Works(NamedTuple):
    """One author's work on a file. A rename is two."""

    works: Sequence[Work] = ()
    tangles: dict[str, int] = {}  # noqa: RUF012 (the others from whose work more cannot be told, each with a line)
    maybe: Sequence[int] = ()
    counts: tuple[int, int] = (0, 0)  # The lines that it adds and removes, apart from a rename.


class Source(NamedTuple):
    """The name that the base has for a renamed file, and the changes that led from it."""

    real: str
    movers: frozenset[Origin]
    is_gone: bool  # Else another file has taken that name.


class ChangedFile:
    """`base` is what the base has, under the source's name if there is one. Answers are worked out once."""

    def __init__(
        self,
        weaves: Weaves,
        real: str,
        source: Source | None,
        base: State | None,
        now: State | None,
        form: Form,
        *,
        tracks_modes: bool,
        base_made_by: float = math.inf,
    ) -> None:
        self._weaves, self._form, self._tracks_modes, self._base_made_by = weaves, form, tracks_modes, base_made_by
        self.real, self.source, self.base, self.now = real, source, base, now
        self._works: dict[Whose, Works] = {}

    @cached_property
    def now_in_base_form(self) -> State | None:
        if self.now is None or stat.S_ISLNK(self.now.mode):
            return self.now
        data = self._in_base_form(self.now.version.data)
        return self.now if data == self.now.version.data else State(Version(data), self.now.mode)

    @cached_property
    def differs(self) -> bool:
        return self.source is not None or differ(self.base, self._with_base_mode(self.now_in_base_form))

    @cached_property
    def weave(self) -> Weave:
        if self._form.encoding:  # Its lines are known only in git's form.
            return self._weaves.weave(self.real, self.now, self._form.encoding, self._in_base_form)
        return self._weaves.weave(self.real, self.now)

    @cached_property
    def difference(self) -> Difference:
        if not self.differs:
            return Difference([], [])
        return separation.separate(self.weave, self._comparable_base, self.now_in_base_form, self._base_made_by)

    @cached_property
    def origins(self) -> frozenset[Origin]:
        """The changes that the difference is made of."""
        if self.differs and not self._weaves.lineage(self.real).revisions:
            return frozenset([Origin()])
        parts = (part.origins for part in self.difference.parts)
        return frozenset().union(*parts, self.source.movers if self.source else ())

    def standing(self) -> frozenset[Origin]:
        """Those of the `origins` of which something is left."""
        return self.origins - separation.wiped_out(self.weave, self.difference) if self.origins else self.origins

    def of_everyone(self) -> list[Work]:
        """As git sees it without looking for renames."""
        now = self._with_base_mode(self.now_in_base_form)
        return self._moved(now, self._in_file_form(self.base), None) if self.source else [self._whole(now)]

    def of(self, whose: Whose) -> Works:
        if whose not in self._works:
            is_concerned = any(whose.owns(origin) or whose.may_own(origin) for origin in self.origins)
            self._works[whose] = self._share(whose) if is_concerned else Works()
        return self._works[whose]

    def _share(self, whose: Whose) -> Works:
        real, source, base = self.real, self.source, self._comparable_base
        share = shares.share_of(real, self.difference, base, self.now_in_base_form, whose.owns)
        patched, tangles = self._with_base_mode(share.base_with_work), dict(share.tangles)
        without = self._without(share.parts)
        other_movers = [origin for origin in source.movers if not whose.owns(origin)] if source else []
        if source and not other_movers:
            is_alone = len(share.parts) == len(self.difference.parts)
            works = self._moved(patched, without if is_alone else None, None if is_alone else without)
        elif source and not source.is_gone:
            works, tangles = [], dict.fromkeys(other_movers if share.parts else (), 1) | tangles
        else:
            works = [Work(real, source.real if source else real, self.base, patched, without, self.now)]
        if source and 0 < len(other_movers) < len(source.movers):
            tangles = dict.fromkeys(other_movers, 1) | tangles
        by_name = {origin.by or DISK.name: line for origin, line in sorted(tangles.items(), key=lambda one: -one[1])}
        works = [work for work in works if differ(work.base, work.base_with_work)]
        counts = sum(part.added for part in share.parts), sum(part.removed for part in share.parts)
        return Works(works, dict(sorted(by_name.items(), key=lambda one: one[1])), whose.left_out(self.origins), counts)

    def _whole(self, now: State | None) -> Work:
        return Work(self.real, self.real, self.base, now, self._in_file_form(self.base), self.now)

    def _moved(self, patched: State | None, at_source: State | None, left: State | None) -> list[Work]:
        """Undoing both leaves `at_source` under the old name, and `left` under the new."""
        assert self.source is not None
        old, real = self.source.real, self.real
        if not self.source.is_gone:
            return [Work(real, real, None, patched, left, self.now)]
        return [Work(old, old, self.base, None, at_source, None), Work(real, real, None, patched, left, self.now)]

    def _without(self, parts: Collection[separation.Part]) -> State | None:
        if not parts:
            return self.now
        if self.now is None:  # What comes back with a deleted file includes others' uncommitted lines.
            revisions = self._weaves.lineage(self.real).revisions
            deleted = {origin for part in parts for origin in part.origins}
            last = (one.file.before for one in reversed(revisions) if origin_of(one) in deleted and not one.file.after)
            return self._weaves.store.state(next(last, None)) or self._in_file_form(self.base)
        if self._form.encoding or not content.has_lines(self.base, self.now):
            others = [part for part in self.difference.parts if part not in parts]
            left = shares.state_between(self.difference.base_with(others), self.now_in_base_form, self.base)
            return self._in_file_form(left)
        return shares.file_without(self.difference, parts, self.base, self.now)

    @property
    def _comparable_base(self) -> State | None:
        """Where git does not track modes, a file has the base's whatever its own is."""
        return self.base if self._tracks_modes else _with_mode_of(self.base, self.now)

    def _with_base_mode(self, state: State | None) -> State | None:
        if self._tracks_modes or state is None:
            return state
        return _with_mode_of(state, self.base or State(state.version, stat.S_IFREG | 0o644))

    def _in_base_form(self, data: bytes) -> bytes:
        return self._form.to_git(data, self.base.version.data if self.base else b"")

    def _in_file_form(self, state: State | None) -> State | None:
        """With the line ends and the permissions that the file has, as far as the base leaves them open."""
        if state is None or stat.S_ISLNK(state.mode):
            return state and State(state.version, stat.S_IFLNK | 0o777)
        form, now = self._form, self.now
        if now and form.is_text and not form.encoding and b"\n" in now.version.data:
            form = form._replace(wants_crlf=b"\r\n" in now.version.data)
        is_alike = (
            now and stat.S_ISREG(now.mode) and not (self._tracks_modes and (now.mode ^ state.mode) & stat.S_IXUSR)
        )
        return State(Version(form.to_checkout(state.version.data)), now.mode if now and is_alike else state.mode)


def described(name: str, work: Work) -> replies.DiffFile:
    old, new = work.base, work.base_with_work
    added, removed = reviewing.counts(old, new, partial(text_of, work.real))
    return {"path": name, "status": draft.status_of(old, new), "added": added, "removed": removed}


def pieces_of(name: str, work: Work) -> list[Piece]:
    return reviewing.pieces(name, work.now_without_work, work.now, partial(text_of, work.real))


def moves_in(record: Lineage) -> list[tuple[str, Origin]]:
    """The names that the file had before this one, latest first, each with the change that took it from there.

    A move that is taken back leaves no trace, and one that a program repeats is still that of whoever made it first.
    """
    way: list[tuple[str, Origin]] = []
    first: dict[tuple[str, str], Origin] = {}
    for revision in record.revisions:
        if old := revision.file.moved_from:
            names, origin = [name for name, _ in way], origin_of(revision)
            if revision.file.real in names:
                del way[names.index(revision.file.real) :]
                continue
            if origin.manner is Manner.EDIT or (old, revision.file.real) not in first:
                first[old, revision.file.real] = origin
            way.append((old, first[old, revision.file.real]))
    return way[::-1]


def _with_mode_of(state: State | None, other: State | None) -> State | None:
    are_files = state and other and stat.S_ISREG(state.mode) and stat.S_ISREG(other.mode)
    return State(state.version, other.mode) if state and other and are_files else state
