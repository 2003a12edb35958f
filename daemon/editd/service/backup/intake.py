"""Hands each event, save and late author to the tracker whose file it concerns."""

import os
import sqlite3
from collections.abc import Collection, Container, Iterable, Sequence

from editd.core.text.version import hash_in
from editd.service.backup.roots import Roots
from editd.service.backup.tool_made import is_tool_made
from editd.service.backup.tracker import Tracker
from editd.service.backup.trackers import Trackers
from editd.service.files.events import ChangeEvent, ChangeStream, Source
from editd.service.history.history import History, Place
from editd.service.tasks.background import spawn
from editd.service.watch.workspace import Workspace
from editd.system.history import DISK, Author, FileChange, attribution, changes, queries
from editd.system.linux.watcher import WatchEvent, WatchKind

_NOT_READ = (WatchKind.ATTRIBUTES, WatchKind.LISTED)  # After these the cache does not compare the file.
_OF_OTHER_PROGRAMS = (Source.OUTSIDE, Source.UNREAD, Source.DROPPED)


class Intake:
    """An author who is learnt late is stored from here, and published as `Source.AUTHOR`."""

    def __init__(
        self, history: History, trackers: Trackers, roots: Roots, cache: Container[str], events: ChangeStream
    ) -> None:
        self._history, self._trackers, self._roots, self._cache, self._events = history, trackers, roots, cache, events

    def on_change(self, event: ChangeEvent) -> None:
        real, source, history = event.real, event.source, self._history
        if source is Source.LOST:
            for tracker in self._trackers.overlapping(real):
                if tracker.has_backup:
                    self._roots.note(tracker.root)  # It may be another folder now.
                    tracker.touch(tracker.root)
        elif source is Source.SAVE:
            if (event.before is None or event.after is None) and (owner := self._trackers.owner(real)):
                owner.look_at(real)  # So that `status` counts it.
        elif source in _OF_OTHER_PROGRAMS and history.is_enabled and not history.is_own(real):
            if owner := self._trackers.owner(real):
                self._on_outside_change(owner, event)
            elif source is Source.OUTSIDE and event.before and not self._trackers.holding(real):
                files = [FileChange(real, event.before, event.after)]
                history.record_late(self._place(os.path.dirname(real), [real]), DISK, files)

    def on_watch_event(self, workspace: Workspace, event: WatchEvent) -> None:
        """Looks at what the change stream leaves out: modes, ignored files, and files whose bytes are the same."""
        kind, real, history = event.kind, event.real, self._history
        if not history.is_enabled or history.is_own(real):
            return
        if own := self._trackers.get(workspace.root):
            own.note_open(real, kind)
            if event.source and own.has_backup and self._trackers.owner(event.source) is own:
                own.note_move(event.source, real, event.is_folder)
        if event.source and not event.is_folder:
            history.secrets.note_move(event.source, real)
        if not (event.is_folder or kind is WatchKind.WRITTEN):
            self._on_file_event(real, kind)

    def begin_save(self, root: str, reals: Collection[str]) -> Place:
        """Gives a client's change its place in the log. `History.record` and `History.end` follow."""
        place = self._place(root, reals)
        self._history.begin(place)
        return place

    def attribute(self, author: Author, files: Sequence[FileChange]) -> None:
        """Those steps, which another program has made, were that author's."""
        files = [file for file in files if hash_in(file.before) != hash_in(file.after)]
        if files and self._history.is_enabled:
            owner = self._trackers.owner(files[0].real)
            root = owner.root if owner else os.path.dirname(files[0].real)
            self._history.record_late(self._place(root, [file.real for file in files]), author, files)
        if author.method != changes.SAVE:
            self.announce(author.name, (file.real for file in files))

    def attribute_save(self, real: str, hash: str, editor: str) -> None:
        """The outside change that led to `hash` has turned out to be that editor's save."""
        tracker, author = self._trackers.owner(real), Author(editor, changes.SAVE)
        pending = tracker and tracker.pending(real)
        if pending and pending.is_cached and hash_in(pending.last) == hash:
            self.attribute(author, [FileChange(real, pending.before_last_write, pending.last)])
        elif self._history.is_enabled:
            self._history.authors.add(editor)
            spawn(self._give_save(tracker, real, hash, author))

    def announce(self, by: str, reals: Iterable[str]) -> None:
        """Tells every part that follows changes whose the latest ones of these files are."""
        self._history.authors.add(by)
        self._history.note_author(by)
        for real in reals:
            self._events.publish(ChangeEvent(real, Source.AUTHOR, by))

    def _on_file_event(self, real: str, kind: WatchKind) -> None:
        history = self._history
        if is_secret := real in history.secrets if kind is WatchKind.CLOSED else history.secrets.recognise(real):
            history.secrets.remember(real)
        if is_secret or kind is WatchKind.IGNORED or (kind is WatchKind.REMOVED and not self._trackers.owner(real)):
            self._on_uncopied_file(real, kind)
        elif kind is not WatchKind.CLOSED and (tracker := self._trackers.owner(real)) and tracker.has_backup:
            # The cache reports a removal only later, and it may be half of a move.
            is_change = kind in _NOT_READ or (kind is WatchKind.REMOVED and real in self._cache)
            if is_change and not history.is_being_saved(real):
                tracker.touch(real)
            elif real in self._cache:
                tracker.look_at(real)

    def _on_uncopied_file(self, real: str, kind: WatchKind) -> None:
        """For an ignored file or a secret, of which the backup keeps only the name."""
        tracker = self._trackers.naming(real)
        if tracker is None or is_tool_made(tracker.root, real, False):
            return
        if self._history.is_being_saved(real):
            tracker.look_at(real)
        else:
            tracker.touch(real).was_removed |= kind is WatchKind.REMOVED

    def _on_outside_change(self, tracker: Tracker, event: ChangeEvent) -> None:
        real, secrets = event.real, self._history.secrets
        if event.source is Source.UNREAD and self._history.is_being_saved(real):
            tracker.look_at(real)  # A large save passes the cache by, so its own events are reported like this.
        elif real in secrets:
            secrets.remember(real)
            tracker.touch(real)
        elif event.source is Source.OUTSIDE:
            pending = tracker.note_versions(real, event.before, event.after)
            if event.by != DISK.name and (event.before or tracker.has_backup):
                self.attribute(
                    Author(event.by, changes.SAVE), [FileChange(real, pending.before_last_write, event.after)]
                )
        elif not (pending := tracker.touch(real)).is_cached:
            if event.source is Source.UNREAD:
                pending.is_unread = True
            elif tracker.has_backup:
                tracker.note_versions(real, event.before, None)

    def _place(self, root: str, reals: Collection[str]) -> Place:
        """A change is numbered after every outside change to its files."""
        backups, missed, links = {}, {}, {}
        for real in reals:
            if (tracker := self._trackers.owner(real)) is None:
                continue
            if others := tracker.other_names(real):
                links[real] = others
            for name in (real, *others):
                if tracker.has_backup:
                    backups[name] = tracker.backup_id
                if name not in missed and (earlier := tracker.hand_over(name)):
                    missed[name] = earlier
        names = {*reals, *(name for others in links.values() for name in others)} if links else reals
        return Place(self._history.clock.new_id(), root, names, backups, missed, links)

    async def _give_save(self, tracker: Tracker | None, real: str, hash: str, author: Author) -> None:
        if tracker:
            tracker.flush_known()
            await tracker.recorder.wait(for_copies=False)
        self._history.write_later(_give_latest, real, hash, author)


def _give_latest(db: sqlite3.Connection, real: str, hash: str, author: Author) -> None:
    if (latest := queries.latest(db, real)) and (after := latest[1].after) and after.hash == hash:
        change = queries.by_id(db, latest[0], real)
        if change and change.is_outside:
            attribution.give(db, change.id, [real], author)
