"""Compares files with the manifest, copies those that differ, and records the differences as one change.

The first backup, a burst of outside changes, and what happened while nobody watched are all this one scan. It runs
beside clients' saves and takes no file's turn. Instead, a finding is written only if no change to the file has been
recorded since the survey, and none is under way. Otherwise the file is left to the next scan.
"""

import contextlib
import math
import os
import stat
from collections.abc import Collection

from editd.core.text.version import State
from editd.protocol.errors import Refusal
from editd.system import disk
from editd.system.backup.budget import Budget
from editd.system.backup.findings import Copy, Finding, Writer
from editd.system.backup.order import Order, Outcome
from editd.system.backup.survey import OUT_OF_RESOURCES, Survey, Suspect
from editd.system.disk import Loaded, Stamp
from editd.system.git import entries, head
from editd.system.history import manifest, versions
from editd.system.history.manifest import Entry
from editd.system.history.records import DISK, GIT, Note, RecordedFile, Ref, ref_of
from editd.system.history.store import Store
from editd.system.linux import birth

_MIN_BASE_BYTES = 16 << 10  # A smaller file is stored whole, which is quicker than fetching its last version.
_MAX_COMPARED_BYTES = 64 << 20
_NO_STAMP = 0  # No file has this digest, so the next scan takes the file for changed.


class _Later(Exception):
    """The file is left to the next scan."""


class Scan:
    """One run over the files of an `Order`. `done` and `total` may be read from another thread, to show progress."""

    def __init__(self, store: Store, order: Order) -> None:
        self._store, self._order = store, order
        self._backup = manifest.backup_id(order.root)
        self._author = DISK
        self._in_git: Collection[str] = ()
        # Files with a copy that have changed or gone, by what they were. A new name may be one of them, moved.
        self._by_inode: dict[int, Suspect] = {}
        self._by_content: dict[Ref, Suspect] = {}
        self.done = self.total = 0

    def run(self) -> Outcome:
        """It raises Unavailable if the store fails, and OSError if descriptors or memory run out."""
        order, store = self._order, self._store
        summary = store.write(manifest.start, order.root, order.id)
        self._is_first = not summary.is_complete
        self._outcome = outcome = Outcome(summary, self._is_first)
        self._seen_until = outcome.summary.seen if order.seen_until is None else order.seen_until
        survey = Survey(store, self._backup, order.is_stopped)
        survey.add(order.listed, are_listed=True)
        survey.add(order.unlisted, are_listed=False)
        outcome.linked = survey.linked
        if survey.suspects:
            self._budget = Budget(store, order.root, outcome.summary.bytes)
            self._prepare(survey)
            self._compare_all(survey.suspects)
        if not order.is_stopped() and (order.is_whole or not self._is_first):
            store.write(manifest.mark_seen, order.root, order.listed_at)
        outcome.summary = store.read(manifest.summary, order.root) or outcome.summary
        return outcome

    def _prepare(self, survey: Survey) -> None:
        """Finds out what only all suspects together show: who made the change, and what to copy first."""
        suspects, root = survey.suspects, self._order.root
        changed = [one for one in suspects if not (one.entry and one.stamp and one.entry.has_stamp(one.stamp))]
        for one in changed:
            if one.entry and one.entry.hash:
                self._by_inode[one.entry.inode] = self._by_content[one.entry.ref] = one
        outside = [one for one in changed if one.entry is None or one.entry.stamp is not None] or changed
        moved_at = head.moved_at(root) if outside and not self._is_first else None
        if moved_at and moved_at > min(_changed_at(one, self._seen_until) for one in outside):
            self._author = GIT
        if self._order.is_whole or self._author is GIT:
            stamps = {one.real: one.stamp for one in suspects if one.stamp}
            self._in_git = entries.unchanged(root, stamps | survey.uncommitted)
            self._store.write(manifest.mark_in_git, survey.uncommitted.keys() & self._in_git)
        # What git lacks comes first. If not all fit, so do small files, since that covers the most.
        is_tight = sum(one.stamp.size for one in suspects if one.stamp) > self._budget.left
        suspects.sort(key=lambda one: (one.real in self._in_git, is_tight and _size(one), one.real))

    def _compare_all(self, suspects: list[Suspect]) -> None:
        writer = Writer(self._store, self._order, self._outcome, self._author, self._budget)
        self.total = len(suspects)
        for self.done, suspect in enumerate(suspects):
            if self._order.is_stopped():
                break
            try:
                if finding := self._compare(suspect):
                    writer.add(finding)
            except _Later:
                self._outcome.deferred.append(suspect.real)
        writer.flush()

    def _compare(self, suspect: Suspect) -> Finding | None:
        real, stamp, is_listed, entry, latest, forgotten_as = suspect
        if (entry.change if entry else latest[0] if latest else 0) >= self._order.id:
            raise _Later  # A later change has this file, so what has happened to it since belongs to a later one still.
        if not self._is_first and self._order.is_busy(real):
            raise _Later
        if entry and stamp and not is_listed:
            return Finding(suspect, entry._replace(unlisted=self._order.listed_at))
        if stamp and forgotten_as == str(manifest.digest(stamp)):
            self._outcome.forgotten.add(real)
            return None
        if self._is_first and not entry and is_listed:
            return self._first_copy(suspect)
        if not (stamp or entry) and (glimpsed := self._order.glimpsed.get(real)):
            # It came and went within the burst. But a client has read it, and may want it back.
            came, went = RecordedFile(real, None, ref_of(glimpsed)), RecordedFile(real, ref_of(glimpsed), None)
            return Finding(suspect, None, went, (Copy(glimpsed.version),), came)
        new, copy = self._read(suspect, stamp) if stamp else (None, None)
        cached = None if entry and entry.hash else self._order.cached.get(real)
        record = self._record(suspect, new, cached)
        if record and new:
            new = new._replace(change=self._order.id)
        copies = (*([Copy(cached.version)] if cached and record else ()), *([copy] if copy else ()))
        return Finding(suspect, new, record, copies) if record or new != entry or forgotten_as else None

    def _first_copy(self, suspect: Suspect) -> Finding:
        """The first backup records no change. If it comes too late for a file, the next scan records one."""
        stamp, latest = suspect.stamp, suspect.latest
        is_as_listed = stamp is not None and stamp.ctime_ns // 1000 <= self._order.listed_exactly_at
        with contextlib.suppress(_Later):
            new, copy = self._read(suspect, stamp) if stamp and (is_as_listed or latest) else (None, None)
            if is_as_listed or (latest and latest[1].after == (new and new.ref)):  # Or its change is on record.
                return Finding(suspect, new, None, (copy,) if copy else ())
        self._outcome.deferred.append(suspect.real)
        digest = manifest.digest(stamp) if stamp and is_as_listed else _NO_STAMP
        return Finding(suspect, Entry(self._backup, None, stamp.mode if stamp else stat.S_IFREG, 0, stamp=digest))

    def _read(self, suspect: Suspect, stamp: Stamp) -> tuple[Entry, Copy | None]:
        """The file's new entry, and its copy if it may have one."""
        real, old, limits = suspect.real, suspect.entry, self._store.limits
        in_git, was_kept = real in self._in_git, bool(old and old.hash)
        if old and old.has_stamp(stamp):
            in_git |= old.in_git
        bare = Entry(self._backup, None, stamp.mode, stamp.size, stamp.inode, manifest.digest(stamp), 0, in_git)
        bare = bare._replace(change=old.change) if old else bare
        growth = stamp.size - (old.size if old and was_kept else 0)
        is_small = stamp.size <= limits.backup_file_bytes
        has_room = (is_small and self._budget.take(growth, not in_git)) or real in self._order.cached
        if not (has_room or was_kept) or not (loaded := _load(real, stamp, limits.backup_file_bytes)):
            return bare, None
        version, digest = loaded.state.version, manifest.digest(loaded.stamp) | loaded.is_settled
        kept = bare._replace(hash=version.hash, mode=loaded.state.mode, size=version.size, stamp=digest)
        if not has_room and old and old.hash != version.hash:
            return bare, None
        if self._store.read(versions.find, version.hash):
            return kept, Copy(version)
        base = self._store.version(old.hash) if old and old.hash and stamp.size >= _MIN_BASE_BYTES else None
        packed = versions.pack(version, base)
        if not self._budget.take_in_store(0 if was_kept else len(packed.data), not in_git) and not was_kept:
            return bare, None
        return kept, Copy(version, base, packed)

    def _record(self, suspect: Suspect, new: Entry | None, cached: State | None) -> RecordedFile | None:
        """What to put in the log for a file that now has the entry `new`, if it has changed."""
        real, stamp, _, old, latest, forgotten_as = suspect
        after = new.ref if new else None
        if cached:
            before = ref_of(cached)
        elif old:
            before = old.ref
            if not old.hash and stamp and (old.stamp is None or old.has_stamp(stamp)):
                return None
        elif self._is_first:
            return None
        elif forgotten_as:
            before = after and Ref(None, after.mode)
        elif latest and latest[1].after == after:
            return None  # It was saved through editd while no backup covered it.
        else:
            return new and self._new_name(real, new)
        return RecordedFile(real, before, after) if before != after or (after and not after.hash) else None

    def _new_name(self, real: str, new: Entry) -> RecordedFile:
        """A file that the manifest lacks was created, was moved here from one with a copy, or has only arrived."""
        is_created = birth.is_since(real, self._seen_until)
        source = None if is_created else self._by_inode.get(new.inode)
        source = source or self._by_content.get(new.ref)
        moved_from = source.real if source and source.stamp is None and new.size else None
        return RecordedFile(real, None, new.ref, moved_from, Note.NONE if is_created or source else Note.ARRIVED)


def _load(real: str, stamp: Stamp, limit: int) -> Loaded | None:
    """None if the file cannot be read, or is too large even to be compared."""
    if stamp.size > (limit := max(limit, _MAX_COMPARED_BYTES)):
        return None
    try:
        loaded = disk.load(real, stamp, limit, may_wait=False)
    except (BlockingIOError, Refusal):  # It is leased, or has just turned into something else.
        raise _Later from None
    except OSError as error:
        if error.errno in OUT_OF_RESOURCES:
            raise
        return None
    if loaded is None:
        raise _Later
    return loaded


def _size(suspect: Suspect) -> int:
    return suspect.stamp.size if suspect.stamp else 0


def _changed_at(suspect: Suspect, not_before: int) -> float:
    """When the file changed. If it is gone, or has only moved with its folder, a folder above it shows that."""
    real, changed_at = suspect.real, suspect.stamp.ctime_ns // 1000 if suspect.stamp else -1
    while changed_at < not_before:
        if real == "/":
            return math.inf
        real = os.path.dirname(real)
        with contextlib.suppress(OSError):
            changed_at = os.lstat(real).st_ctime_ns // 1000
    return changed_at
