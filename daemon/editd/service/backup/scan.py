"""Records one batch: compares its files with the manifest, copies those that differ, and logs each difference.

It blocks. A file is looked at in three steps: what the store knows of it is read first, then the file, and last the
finding is written, unless the store has moved on meanwhile.
"""

import errno
import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from editd.core.text.version import State, Version, hash_in, size_of
from editd.protocol.errors import Refusal
from editd.service.backup import placeholders
from editd.service.backup.batch import Batch, Listing
from editd.service.backup.filling import OUT_OF_RESOURCES, Copier, Copy
from editd.service.backup.tool_made import is_tool_made
from editd.service.history.history import History
from editd.system import disk, paths, subtree
from editd.system.disk import Stamp
from editd.system.git import entries
from editd.system.history import DISK, RecordedFile, Ref, changes, checkpoints, manifest, marks, queries, versions
from editd.system.history.manifest import NO_STAMP, Entry, Summary
from editd.system.history.records import Note, ref_of
from editd.system.history.store import ROW_BYTES
from editd.system.linux import birth

_LOOKED_UP_AT_ONCE = 500
_NEW_FILES_AT_ONCE, _NEW_BYTES_AT_ONCE = 300, 16 << 20  # Further new files get their copies after the batch.


@dataclass
class Outcome:
    """What a scan leaves to its tracker."""

    summary: Summary
    again: list[str] = field(default_factory=list)  # Files that are to be pending again.
    # Files with several hard links, each with its device and inode. They can change with no event under this name.
    linked: dict[str, tuple[int, int]] = field(default_factory=dict)
    forgotten: set[str] = field(default_factory=set)
    lacks_copies: bool = False


class Departure(NamedTuple):
    """A file that has left its name. It may turn up in a later batch, as when it is renamed twice."""

    real: str
    ref: Ref


class _File(NamedTuple):
    """What the store knows of a file, and what has that name now."""

    real: str
    entry: Entry | None
    latest: tuple[int, RecordedFile] | None = None  # Only looked up if there is no entry, as is the next.
    forgotten_as: str | None = None
    stamp: Stamp | None = None

    @property
    def recorded_at(self) -> int:
        return self.entry.change if self.entry else self.latest[0] if self.latest else 0


class _Finding(NamedTuple):
    """What to write for one file."""

    file: _File
    entry: Entry | None
    record: RecordedFile | None = None
    copy: Copy | None = None
    cached: Version | None = None  # What the record starts from, if only the cache had that.
    earlier: RecordedFile | None = None  # It goes into a change of its own, just before.


class _Later(Exception):
    """The file is to be pending again."""


class Scan:
    """One run over one batch. Another thread may read `done`, to show progress, and set `is_stopped`.

    `departures` are by inode, and are handed from each scan to the next.
    """

    def __init__(
        self, history: History, root: str, batch: Batch, listing: Listing, departures: MutableMapping[int, Departure]
    ) -> None:
        self._history, self._store, self._root = history, history.store, root
        self._batch, self._listing, self._departures = batch, listing, departures
        self._backup, self._is_whole = manifest.backup_id(root), root in batch.files
        self._began = birth.now()
        self._is_real: dict[str, bool] = {}
        self._in_git: set[str] = set()
        self._by_inode: dict[int, _File] = {}  # Files that have changed or gone. A new name may be one of them.
        self._new_files = self._new_bytes = self.done = 0
        self.is_stopped = False

    def run(self) -> Outcome:
        """It raises Unavailable if the store fails, and OSError if descriptors or memory run out."""
        store, root, batch = self._store, self._root, self._batch
        summary = None if self._is_whole else store.read(manifest.summary, root)
        self._summary = summary = summary or store.write(manifest.start, root, batch.id, manifest.Folder.at(root))
        self._outcome, self._is_first = Outcome(summary), not summary.is_complete
        if batch.is_start and summary.is_outrun:
            store.write(changes.open_change, batch.id + 1, DISK, root)
        if files := self._differing():
            self._record(files)
        if not self.is_stopped and (self._is_whole or not self._is_first):
            store.write(manifest.mark_seen, root, self._began)
        self._outcome.summary = store.read(manifest.summary, root) or summary
        return self._outcome

    def _differing(self) -> list[_File]:
        """The files that may differ from the manifest, going by their stamps alone."""
        listing, reals = self._listing, set(self._batch.files)
        if self._is_whole:
            reals |= {*listing.listed, *self._known_under(self._root)}
            reals.update(real for real in listing.ignored if not self._is_tool_made(real, is_folder=False))
        files, differing, uncommitted = list(self._looked_at(reals - {self._root})), [], {}
        if not self._is_whole:  # What was in a folder before that became ignored has no events of its own.
            folders = (file.real for file in files if file.entry and file.entry.is_folder)
            files += self._looked_at({real for one in folders for real in self._known_under(one)} - reals)
        for file in files:
            real, entry, _, _, stamp = file
            if stamp and stamp.links > 1 and real in listing.listed:
                self._outcome.linked[real] = stamp.device, stamp.inode
            is_same = stamp and entry and entry.is_surely(stamp) and entry.backup == self._backup
            if not (is_same and entry and not entry.unlisted and self._is_copied(real)):
                differing.append(file)
            if self._is_whole and stamp and not (is_same and entry and entry.in_git):
                uncommitted[real] = stamp
        if uncommitted and any(file.real in listing.listed for file in differing):
            self._in_git = entries.unchanged(self._root, uncommitted)
            self._store.write(manifest.mark_in_git, self._in_git.difference(file.real for file in differing))
        return differing

    def _known_under(self, folder: str) -> list[str]:
        return self._store.read(manifest.paths_under, folder)

    def _looked_at(self, among: Iterable[str]) -> Iterator[_File]:
        theirs = [self._history.state_folder, *self._listing.inner_roots]
        reals = sorted(real for real in among if not any(paths.is_within(real, one) for one in theirs))
        for start in range(0, len(reals), _LOOKED_UP_AT_ONCE):
            for file in [] if self.is_stopped else self._store.read(_known, reals[start : start + _LOOKED_UP_AT_ONCE]):
                try:
                    yield file._replace(stamp=self._stamp(file.real))
                except OSError as error:  # Its folder is closed or unreadable, which says nothing about the file.
                    if error.errno in OUT_OF_RESOURCES:
                        raise

    def _stamp(self, real: str) -> Stamp | None:
        """Of a file, a symlink or an ignored folder. A name beneath a folder that has become a symlink is gone."""
        folder = os.path.dirname(real)
        if folder not in self._is_real:
            self._is_real[folder] = paths.real(folder) == folder
        try:
            stamp = disk.look(real) if self._is_real[folder] else None
        except OSError as error:
            if error.errno in (errno.ENOTDIR, errno.ELOOP):
                return None
            raise
        kind = stamp and stat.S_IFMT(stamp.mode)
        is_kept = kind in (stat.S_IFREG, stat.S_IFLNK) or (kind == stat.S_IFDIR and real in self._listing.ignored)
        return stamp if is_kept else None

    def _is_tool_made(self, real: str, *, is_folder: bool) -> bool:
        ignored = ({real} & self._listing.ignored) | ({os.path.dirname(real)} & self._listing.ignored_folders)
        return is_tool_made(self._root, real, is_folder, ignored)

    def _is_copied(self, real: str) -> bool:
        return real in self._listing.listed and real not in self._history.secrets

    def _record(self, files: list[_File]) -> None:
        secrets = self._history.secrets
        for file in files:
            if file.stamp and secrets.is_named(file.real):  # First, so that its other names are known for secrets.
                secrets.remember(file.real)
            if file.entry and file.entry.hash and not (file.stamp and file.entry.has_stamp(file.stamp)):
                self._by_inode[file.entry.inode] = file
                if not (file.stamp and file.stamp.inode == file.entry.inode):
                    self._departures[file.entry.inode] = Departure(file.real, file.entry.ref)
        files.sort(key=lambda file: (file.stamp.size if file.stamp else 0, file.real))
        self._copier, findings = Copier(self._store, self._root), list[_Finding]()
        for self.done, file in enumerate(files):
            if self.is_stopped:
                break
            try:
                findings += filter(None, [self._examine(file)])
            except _Later:
                self._outcome.again.append(file.real)
            if self._copier.is_due(len(findings)):
                self._copier.write(self._write, findings)
        self._copier.write(self._write, findings)
        if self._by_inode and not self._is_first:
            self._store.write(changes.pair_moves, self._batch.id)

    def _examine(self, file: _File) -> _Finding | None:
        real, entry, _, forgotten_as, stamp = file
        if not paths.STORES.isdisjoint(real.split("/")):  # An earlier release copied those of other tools than git.
            return entry and _Finding(file, None)
        is_secret = self._history.secrets.recognise(real)
        if stamp and forgotten_as == str(manifest.digest(stamp)):
            self._outcome.forgotten.add(real)
            return None
        if self._is_first and not entry and real in self._listing.listed and not is_secret:
            return self._first_entry(file)
        if stamp and not entry and placeholders.is_sure(real.removeprefix(self._root), stamp):
            return None
        if file.recorded_at >= self._batch.id or self._history.is_being_saved(real):
            raise _Later
        if stamp and not is_secret and real in self._listing.listed:
            return self._listed(file, stamp)
        if stamp:
            return self._unlisted(file, stamp, is_secret)
        return self._gone(file, is_secret)

    def _first_entry(self, file: _File) -> _Finding | None:
        """The first backup logs no change. A file that has changed since it began is left to the next batch."""
        stamp, began = file.stamp, min(self._listing.at, self._batch.outrun_at or self._listing.at)
        if stamp and stamp.ctime_ns // 1000 <= began:
            return _Finding(file, self._entry_for(file, stamp))
        self._outcome.again.append(file.real)
        if file.latest:  # A client's save may be all that has happened to it.
            known = file.latest[1].after
            return known and _Finding(file, Entry(self._backup, *known, 0, change=file.recorded_at))
        mode, inode = (stamp.mode, stamp.inode) if stamp else (stat.S_IFREG, 0)
        return _Finding(file, Entry(self._backup, None, mode, 0, inode, NO_STAMP))

    def _listed(self, file: _File, stamp: Stamp) -> _Finding | None:
        real, old, latest, forgotten_as, _ = file
        new, cached = self._entry_for(file, stamp), self._cached(file)
        is_same = old and (old.has_stamp(stamp) or (old.stamp is None and not self._is_reported(real)))
        if old and is_same and not (old.hash or old.unlisted or cached):
            return _Finding(file, new) if new != old else None
        copy = None
        if old or latest or self._may_copy_new(stamp):
            try:
                new, copy = self._copier.read(real, stamp, new, old, is_wanted=cached is not None)
            except (BlockingIOError, Refusal, FileNotFoundError):  # It is leased, or has just become something else.
                raise _Later from None
        if (outrun_at := self._batch.outrun_at) and (
            stamp.ctime_ns // 1000 > outrun_at or not disk.still_has(real, stamp)
        ):
            return self._missed(file)
        if old and old.is_folder and not self._counts(old):
            record = self._new_name(real, new)
        elif old and old.unlisted and not (old.hash or old.change or old.is_folder):
            record = RecordedFile(real, None, new.ref, note=Note.ARRIVED)  # It has only stopped being ignored.
        elif old or forgotten_as:
            record = RecordedFile(real, ref_of(cached) or (old.ref if old else Ref(None, new.mode)), new.ref)
        else:
            record = self._new_name(real, new)
        if (new.hash and record.before == new.ref) or (not old and latest and latest[1].after == new.ref):
            return _Finding(file, new, None, copy) if new != old or copy else None
        record = record._replace(time=self._time_of(file, record))
        return _Finding(file, new._replace(change=self._batch.id), record, copy, cached and cached.version)

    def _unlisted(self, file: _File, stamp: Stamp, is_secret: bool) -> _Finding | None:
        """An ignored file or folder, or a secret. Only its name is kept."""
        real, old, ignored = file.real, file.entry, self._listing.ignored
        is_folder = stat.S_ISDIR(stamp.mode)
        if real not in ignored and real not in self._listing.listed:
            # Within an ignored folder only a copy from before stays. Or it is newer than the listing, and has an event.
            if not (old and old.backup == self._backup and not ignored.isdisjoint(subtree.and_above(real))):
                return None
        elif not (old and old.hash) and self._is_tool_made(real, is_folder=is_folder):
            return old and _Finding(file, None)
        digest = manifest.digest_of_folder(real) if is_folder else manifest.digest(stamp)
        new = Entry(self._backup, None, stamp.mode, stamp.size, stamp.inode, digest, unlisted=self._batch.id)
        if old is None and real in self._listing.listed and not self._is_first and self._is_created(real):
            record = RecordedFile(real, None, new.ref)  # A secret that git would take. Only ignored files come unnamed.
            return _Finding(
                file, new._replace(change=self._batch.id), record._replace(time=self._time_of(file, record))
            )
        if old is None:
            return _Finding(file, new)
        # A file that was skipped, and is ignored now, must not pass for one that has only just come.
        since = old.unlisted or (self._batch.id if old.hash else self._summary.started)
        new = new._replace(change=old.change, unlisted=since)
        is_changed = old.stamp is not None and old.stamp & ~manifest.SETTLED != digest
        if is_changed and (is_secret or old.hash or self._is_replaced(real, old, new)) and self._counts(old):
            record = RecordedFile(real, Ref(None if is_secret else old.hash, old.mode), new.ref)
            record = record._replace(time=self._time_of(file, record))
            return _Finding(file, new._replace(change=self._batch.id), record)
        new = new._replace(hash=None if is_secret else old.hash)
        return _Finding(file, new) if new != old else None

    def _is_replaced(self, real: str, old: Entry, new: Entry) -> bool:
        """Whether the ignored file that had this name is lost.

        Programs write such files all day, in place or by renaming a new one over them. That does not count. It does if
        the file was removed first, or if an older file has taken its name.
        """
        if old.is_folder or new.is_folder:
            return True
        if self._is_created(real):
            return real in self._batch.files and self._batch.files[real].was_removed
        return old.inode != new.inode

    def _gone(self, file: _File, is_secret: bool) -> _Finding | None:
        real, old, pending = file.real, file.entry, self._batch.files.get(file.real)
        if old and old.is_folder and os.path.isdir(real) and old.stamp == manifest.digest_of_folder(real):
            return _Finding(file, None)  # It has only stopped being ignored.
        if is_secret:
            self._history.secrets.discard(real)
            record = old and RecordedFile(real, Ref(None, old.mode), None, time=pending.last_id if pending else 0)
            return old and _Finding(file, None, record if self._counts(old) else None)
        if self._batch.outrun_at and pending and pending.was_listed and pending.is_reported:
            return self._missed(file)
        if old is None:
            if not (pending and pending.first and file.recorded_at < pending.first_id) or file.forgotten_as:
                return None
            if file.latest and file.latest[1].before == ref_of(pending.first) and not file.latest[1].after:
                return None  # The cache reports a removal later than the watcher does.
            # It came and went. But a client has read it, and may want it back.
            came = RecordedFile(real, None, ref_of(pending.first), time=pending.first_id)
            went = RecordedFile(real, came.after, None, time=pending.last_id)
            return _Finding(file, None, went, None, pending.first.version, came)
        cached = self._cached(file)
        record = RecordedFile(real, ref_of(cached) or old.ref, None, time=pending.last_id if pending else 0)
        return _Finding(file, None, record if self._counts(old) else None, None, cached and cached.version)

    def _missed(self, file: _File) -> _Finding | None:
        """The batch was outrun, and the file is no longer what it was when it was queued."""
        real, old, pending = file.real, file.entry, self._batch.files.get(file.real)
        self._outcome.again.append(real)
        if not (pending and pending.is_reported and pending.was_listed):
            return None
        new = Entry(self._backup, None, old.mode if old else stat.S_IFREG, 0, stamp=NO_STAMP, change=self._batch.id)
        note = self._new_name(real, new).note if file.stamp and not old else Note.NONE
        return _Finding(file, new, RecordedFile(real, old and old.ref, new.ref, note=note, time=pending.last_id))

    def _is_reported(self, real: str) -> bool:
        return real in self._batch.files and self._batch.files[real].is_reported

    def _counts(self, old: Entry) -> bool:
        """An ignored file that has come since the latest checkpoint is no loss, unless the log has it already."""
        return bool(old.hash or old.change) or not 0 < self._latest_checkpoint < old.unlisted

    @cached_property
    def _latest_checkpoint(self) -> int:
        return next((id for _, id in self._store.read(checkpoints.newest, self._root, 0, 1)), 0)

    def _cached(self, file: _File) -> State | None:
        """What the file was, if the backup has no copy of that and the cache has."""
        pending = self._batch.files.get(file.real)
        is_needed = pending and file.entry and not file.entry.hash and file.recorded_at < pending.first_id
        return pending.earlier_text if pending and is_needed else None

    def _entry_for(self, file: _File, stamp: Stamp) -> Entry:
        """With no copy."""
        old = file.entry
        in_git = file.real in self._in_git or bool(old and old.in_git and old.has_stamp(stamp))
        digest = manifest.digest(stamp)
        return Entry(self._backup, None, stamp.mode, stamp.size, stamp.inode, digest, file.recorded_at, in_git)

    def _may_copy_new(self, stamp: Stamp) -> bool:
        self._new_files += 1
        self._new_bytes += stamp.size
        is_within_bounds = self._new_files <= _NEW_FILES_AT_ONCE and self._new_bytes <= _NEW_BYTES_AT_ONCE
        return is_within_bounds or stamp.inode in self._by_inode

    def _is_created(self, real: str) -> bool:
        pending = self._batch.files.get(real) or self._batch.files.get(self._root)
        since = self._summary.seen if self._batch.is_start or not pending else pending.created_since
        return birth.is_since(real, since)

    def _new_name(self, real: str, new: Entry) -> RecordedFile:
        """A file that the manifest lacks was created, was moved here from one with a copy, or has only arrived.

        The old name of a moved file may be in this batch, in a later one, or in an earlier one.
        """
        if self._is_created(real):
            return RecordedFile(real, None, new.ref)
        if source := self._by_inode.get(new.inode):
            return RecordedFile(real, None, new.ref, source.real if source.stamp is None and new.size else None)
        if (name := self._copied_by_inode.get(new.inode)) and not self._has_inode(name, new.inode):
            return RecordedFile(real, None, new.ref)
        return RecordedFile(real, None, new.ref, self._earlier_name(real, new.inode), Note.ARRIVED)

    @cached_property
    def _copied_by_inode(self) -> dict[int, str]:
        return self._store.read(manifest.copied_by_inode, self._root)

    def _has_inode(self, real: str, inode: int) -> bool:
        """In doubt, it has."""
        try:
            return (stamp := self._stamp(real)) is not None and stamp.inode == inode
        except OSError:
            return True

    def _earlier_name(self, real: str, inode: int) -> str | None:
        """The name that the file left in an earlier batch, if nothing has been recorded under that name since."""
        left = self._departures.get(inode)
        if left is None or left.real == real or not (latest := self._store.read(queries.latest, left.real)):
            return None
        return left.real if latest[1].before == left.ref else None

    def _time_of(self, file: _File, record: RecordedFile) -> int:
        """That of its latest event. If nobody was watching, that of its last write, unless it may only have moved."""
        if pending := self._batch.files.get(file.real):
            return pending.last_id
        written = file.stamp.ctime_ns // 1000 if file.stamp and not record.moved_from else 0
        id = self._store.clock.id_at(written)
        return id if self._batch.is_start and written > self._summary.seen and id < self._batch.id else 0

    def _write(self, db: sqlite3.Connection, findings: list[_Finding]) -> None:
        for file, entry, record, copy, cached, earlier in findings:
            real = file.real
            if _is_outdated(db, file) or (record and self._history.is_being_saved(real)):
                self._outcome.again.append(real)
                continue
            if cached:
                versions.keep(db, cached)
                changes.add_copy(db, real, cached.hash)
            if copy:
                versions.keep(db, *copy)
            if entry:
                manifest.put(db, real, entry)
                self._outcome.lacks_copies |= not (entry.hash or entry.unlisted)
            else:
                manifest.remove(db, real)
            if earlier:
                changes.add_file(db, self._batch.id - 1, self._batch.author_of(earlier), earlier)
            if record:
                changes.add_to_slot(db, self._batch.id, self._batch.author_of(record), record)
            if file.forgotten_as:
                marks.put(db, marks.key_of(marks.FORGOTTEN, real), None)


def record_cached(history: History, batch: Batch) -> None:
    """For a workspace with no backup. Only a file that was cached can be recorded there, and no creation."""
    history.store.write(_record_cached, history, batch)
    history.store.note_growth(sum(size_of(one.first, one.last) + ROW_BYTES for one in batch.files.values()))


def _record_cached(db: sqlite3.Connection, history: History, batch: Batch) -> None:
    for real, pending in sorted(batch.files.items()):
        first, last, latest = pending.first, pending.last, queries.latest(db, real)
        is_taken = history.is_being_saved(real) or (latest and latest[0] >= batch.id)
        if first and hash_in(first) != hash_in(last) and not is_taken:
            versions.keep(db, first.version)
            if last:
                versions.keep(db, last.version, first.version)
            record = RecordedFile(real, ref_of(first), ref_of(last), time=pending.last_id)
            changes.add_to_slot(db, batch.id, batch.author_of(record), record)


def _known(db: sqlite3.Connection, reals: Sequence[str]) -> Iterable[_File]:
    known = manifest.entries(db, reals)
    return [
        _File(real, known[real])
        if real in known
        else _File(real, None, queries.latest(db, real), marks.get(db, marks.key_of(marks.FORGOTTEN, real)))
        for real in reals
    ]


def _is_outdated(db: sqlite3.Connection, file: _File) -> bool:
    """Whether a change to the file has been recorded since it was looked up. A removal leaves no entry to show that."""
    now, then = manifest.entry(db, file.real), file.entry
    if now and then:
        return now.change != then.change
    return now != then or queries.latest(db, file.real) != file.latest
