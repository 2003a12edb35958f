"""Each file's weave, replayed from its records. All of it blocks, and is safe in any thread.

A weave is kept, and later only takes in what is new. But the record can also change behind it: an author is learnt
late, the batches of a burst become one change, a buffer is saved. So a kept weave is used only if the steps that it has
taken are still the first steps of the record. What changes late is nearly always at the end, so the weave from before
the latest outside changes is kept too. A weave that has been handed out is never advanced, only its copy.
"""

import stat
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from editd.core.authorship import content
from editd.core.authorship.weave import Manner, Origin, Weave
from editd.core.bounded import Bounded
from editd.core.text.version import State, Version
from editd.service.files.files import text_of
from editd.system.history import DISK, Ref, Store, lineage, versions
from editd.system.history.changes import SAVE
from editd.system.history.lineage import Lineage, Revision
from editd.system.history.records import ASSIGNED, GIT, Note, has_copy

_MANNERS = {"undo": Manner.UNDO, "restore": Manner.UNDO} | dict.fromkeys(
    (DISK.method, "shell", GIT.method, SAVE, ASSIGNED), Manner.PROGRAM
)
_BATCH = 200  # Steps whose versions are fetched with one query.
_MAX_LINES, _MAX_REVISIONS = 300_000, 50_000  # A line of a weave takes about 150 bytes, and a revision 600.

Convert = Callable[[bytes], bytes]
_Step = tuple[Ref | None, Origin]


class _Replay(NamedTuple):
    """A weave that has taken the first so many steps."""

    taken: int
    weave: Weave
    latest: Version | None


class _Kept(NamedTuple):
    lineage: Lineage
    steps: list[_Step]
    replays: tuple[_Replay, ...]  # The longest is last.


def has_other_lines(real: str, state: State) -> bool:
    """Whether a reader is shown lines that git does not see, as in UTF-16 or with CR for a break."""
    if stat.S_ISLNK(state.mode) or (text := text_of(real, state.version)).is_binary:
        return False
    return not content.has_lines(state) or text.body.count(b"\n") != state.version.data.count(b"\n")


def origin_of(revision: Revision) -> Origin:
    """What git does to files for a move of HEAD is not the work of the agent that ran it."""
    name, method, _, maybe = revision.author
    if method == GIT.method:
        return Origin(DISK.name, revision.id, is_checkout=True)
    return Origin(name, revision.id, _MANNERS.get(method, Manner.EDIT), maybe)


class Weaves:
    """The daemon's one cache of lineages and weaves."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._lock = threading.Lock()
        self._lineages = Bounded[str, tuple[int, Lineage]](_MAX_REVISIONS, lambda kept: len(kept[1].revisions) + 1)
        self._kept = Bounded[tuple[str, str], _Kept](_MAX_LINES, lambda kept: len(kept.replays[-1].weave.lines) + 10)

    def lineage(self, real: str) -> Lineage:
        """The very same value for as long as the file's record stays as it is."""
        writes = self.store.writes
        with self._lock:
            read_at, known = self._lineages.use(real) or (-1, None)
        if known and read_at == writes:
            return known
        found = self.store.read(lineage.of, real, known)
        with self._lock:
            self._lineages[real] = writes, found
        return found

    def weave(self, real: str, now: State | None, form: str = "", convert: Convert | None = None) -> Weave:
        """It ends in `now`, which the record may lack. With `convert`, it has each version in the named `form`."""
        record = self.lineage(real)
        with self._lock:
            kept = self._kept.use((real, form))
        if kept is None or kept.lineage is not record:
            kept = self._replayed(record, kept, convert)
            with self._lock:
                self._kept[real, form] = kept
        weave, now = kept.replays[-1].weave, _converted(now, convert)
        if not record.revisions:
            return Weave(now)
        if weave.key != content.key_of(now):
            weave = weave.copy()
            weave.advance(now, Origin())
        return weave

    def of_text(self, real: str, now: State) -> Weave:
        """One whose lines are those that a reader is shown, in any encoding."""
        if not has_other_lines(real, now):
            return self.weave(real, now)
        return self.weave(real, now, "text", lambda data: text_of(real, Version(data)).body)

    def forget(self) -> None:
        with self._lock:
            self._lineages.clear()
            self._kept.clear()

    def _replayed(self, record: Lineage, kept: _Kept | None, convert: Convert | None) -> _Kept:
        steps = _steps(record.revisions)
        valid = [one for one in kept.replays if kept.steps[: one.taken] == steps[: one.taken]] if kept else []
        valid = [one for one in valid if one.taken]
        firm = len(steps)
        while firm > 1 and steps[firm - 1][1].by in (None, DISK.name):
            firm -= 1
        replays = [one for one in valid if one.taken <= firm][-1:] or [self._first(steps, convert)]
        replays = [self._advanced(replays[0], steps[:firm], convert)]
        replays.append(self._advanced(max((*replays, *valid), key=lambda one: one.taken), steps, convert))
        return _Kept(record, steps, tuple(replays))

    def _first(self, steps: Sequence[_Step], convert: Convert | None) -> _Replay:
        first = self.store.state(steps[0][0]) if steps else None
        return _Replay(min(len(steps), 1), Weave(_converted(first, convert)), first and first.version)

    def _advanced(self, replay: _Replay, steps: Sequence[_Step], convert: Convert | None) -> _Replay:
        if replay.taken >= len(steps):
            return replay
        weave, latest, is_known = replay.weave.copy(), replay.latest, True
        for start in range(replay.taken, len(steps), _BATCH):
            batch = steps[start : start + _BATCH]
            # Most versions are stored as a difference from the one before, which spares reading their whole chain.
            packed = self.store.read(versions.small_differences, [ref.hash for ref, _ in batch if ref and ref.hash])
            for ref, origin in batch:
                version = self._version(ref.hash, latest, packed) if ref and ref.hash else None
                if ref is None or version:
                    state = State(version, ref.mode) if version and ref else None
                    # Without the text before it, a change would get the blame for all that is not on record.
                    weave.advance(_converted(state, convert), origin if is_known else Origin())
                    latest = version
                is_known = ref is None or version is not None
        return _Replay(len(steps), weave, latest)

    def _version(
        self, hash: str, latest: Version | None, packed: dict[tuple[str, str], versions.Packed]
    ) -> Version | None:
        if latest and latest.hash == hash:
            return latest
        step = latest and packed.get((hash, latest.hash))
        return (latest and step and versions.unpack(latest.data, [step], hash)) or self.store.version(hash)


def _steps(revisions: Sequence[Revision]) -> list[_Step]:
    """The states that the file went through, each with the change that led to it."""
    steps: list[_Step] = []
    for at, revision in enumerate(revisions):
        file = revision.file
        before, after = (None if ref and stat.S_ISDIR(ref.mode) else ref for ref in (file.before, file.after))
        # A save starts from the disk's text, but goes on from the buffer's.
        goes_on = revision.author.method == SAVE and at > 0 and not revisions[at - 1].file.is_on_disk
        if not steps or not (goes_on or steps[-1][0] == before):
            # What a buffer had beyond the record was typed by whoever then saved it.
            saves = (one for one in revisions[at:] if one.author.method == SAVE)
            saver = next(saves, None) if steps and file.note is Note.SAVED_LATER else None
            steps.append((before, origin_of(saver) if saver else Origin()))
        is_known = has_copy(before) and file.note is not Note.ARRIVED
        steps.append((after, origin_of(revision) if is_known else Origin()))
    return steps


def _converted(state: State | None, convert: Convert | None) -> State | None:
    return State(Version(convert(state.version.data)), state.mode) if state and convert else state
