"""The safety net under every workspace: which have a backup, and where each outside change is recorded."""

import asyncio
import contextlib
import os
from collections.abc import Collection, Container, Sequence
from functools import partial

from editd.core.text.version import hash_in
from editd.protocol import replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.tracker import Command, Tracker
from editd.service.backup.trackers import Trackers
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, Source
from editd.service.history.history import Coverage, History
from editd.service.tasks.threads import in_thread, spawn
from editd.service.watch.workspace import Workspace
from editd.service.watch.workspaces import Workspaces
from editd.system import paths
from editd.system.git import head
from editd.system.history import DISK, Author, FileChange, Query, changes, checkpoints
from editd.system.history.records import GIT
from editd.system.linux import birth
from editd.system.linux.watcher import WatchEvent, WatchKind

_LAST_WORK_S = 2  # What a daemon that is stopping gives its open bursts.
_NOT_STARTED = "It is not a git worktree, and no agent or editor has opened it. Run editd checkpoint to start one."
_OF_OTHER_PROGRAMS = (Source.OUTSIDE, Source.UNREAD, Source.DROPPED)


class Backups:
    """Starts each workspace's backup, hands each event to the tracker of its file, and says who made a change."""

    def __init__(self, history: History, workspaces: Workspaces, cache: Container[str]) -> None:
        self._history, self._workspaces, self._cache = history, workspaces, cache
        self._trackers = Trackers(history, workspaces)
        history.outside = self

    def on_join(self, client: Client) -> None:
        """A script that only passes through a folder that is not a repository starts no backup, but resumes one."""
        client.on_symlink = self._history.secrets.note_link
        for root in client.roots:
            if client.kind != "native" or root in self._history.backed_up or _is_in_repository(root):
                self._workspaces.use(client, root)
                self.start(root)
        self._trackers.use(client.root)

    def start(self, root: str) -> None:
        """Starts the backup of an open workspace, if it may have one."""
        tracker = self._trackers.use(root)
        if tracker and not tracker.has_backup and self.why_none(root) is None:
            self._history.store.open_roots |= {root}
            self._history.backed_up.add(root)
            tracker.start_backup()

    def why_none(self, root: str) -> str | None:
        """Why a workspace cannot have a backup, as a sentence."""
        if not (self._history.is_enabled and self._history.store.limits.backup):
            return "The backup is off. Set history.enabled and history.backup in config.toml, and run editd stop."
        if _holds_home(root):
            return f"{root} is a home folder or above one, so it gets no backup. Use a project's folder as the root."
        if "/.git/" in f"{root}/" or self._history.is_own(root):
            return f"{root} belongs to git or to editd, so it gets no backup. Use a project's folder as the root."
        return None

    def status(self, root: str) -> replies.Backup:
        tracker = self._trackers.get(root)
        if not (tracker and tracker.has_backup):
            return {"ready": False, "files": 0, "skipped": 0, "off": self.why_none(root) or _NOT_STARTED}
        recorder = tracker.recorder
        files, skipped = (recorder.summary.files, recorder.summary.skipped) if recorder.summary else (0, 0)
        return {"ready": recorder.is_ready, "files": files, "skipped": skipped + len(recorder.forgotten)}

    def is_failing(self, root: str) -> bool:
        """After `settle`: whether the workspace's backup could not record what has changed."""
        return any(tracker.has_backup and not tracker.recorder.is_ready for tracker in self._trackers.holding(root))

    def covering_root(self, folder: str) -> str | None:
        """The innermost workspace around a folder that has a backup."""
        return next((tracker.root for tracker in self._trackers.holding(folder) if tracker.has_backup), None)

    def roots_around(self, folders: Collection[str]) -> set[str]:
        """Those folders, and the open workspaces that hold one of them."""
        return {*folders, *(tracker.root for folder in folders for tracker in self._trackers.holding(folder))}

    def opened_at(self, root: str) -> int:
        return tracker.opened_at if (tracker := self._trackers.get(root)) else self._history.new_id()

    async def settle(self, client: Client, *, is_thorough: bool = False) -> None:
        """Returns once every change in the client's roots that was complete before the call is on record."""
        self._history.require_enabled()
        await self._workspaces.notice_changes(client)
        self._trackers.use(client.root)
        for _ in range(2):  # A scan may fail, or leave a file to the next one.
            trackers = [tracker for root in client.roots for tracker in self._trackers.overlapping(root)]
            for tracker in trackers:
                await tracker.end_burst(client.progress, is_thorough=is_thorough)
            for tracker in trackers:
                await tracker.recorder.wait(client.progress)
            if not any(tracker.is_behind for tracker in trackers):
                return
            is_thorough = False

    async def checkpoint(self, client: Client, name: str) -> None:
        """Names the present state of the client's workspace, once all of it is copied."""
        if reason := self.why_none(client.root):
            raise Refusal("not_found", reason)
        self._workspaces.use(client, client.root)
        self.start(client.root)
        await self.settle(client)
        store, tracker = self._history.store, self._trackers.get(client.root)
        if not (tracker and tracker.recorder.is_ready):
            raise Refusal("io", f"The backup could not be made. {store.problem or 'Try again.'}")
        put = partial(store.write, checkpoints.put, client.root, name, self._history.new_id(), tracker.seen_until)
        tracker.recorder.summary = await self._history.run(put)

    async def mark(self, root: str, name: str) -> None:
        """Sets a checkpoint without waiting for any copy to be made."""
        self.start(root)
        if self.covering_root(root):
            await self._end_bursts(root)
            self._history.write_later(checkpoints.put, root, name, self._history.new_id(), None)

    def record_as(self, author: Author, files: Sequence[FileChange]) -> None:
        """Records outside changes whose author is known, as one change. A burst that has them gives them up."""
        files = [file for file in files if hash_in(file.before) != hash_in(file.after)]
        if not (files and self._history.is_enabled):
            return
        root = os.path.dirname(files[0].real)
        for file in files:
            if tracker := self._trackers.owner(file.real):
                root = tracker.root
                tracker.give_up(file.real, file.before)
        self._history.record_later(root, author, files)

    async def begin_command(self, root: str, name: str, copy_until: float) -> Command:
        """Ends the burst so far. Until `end_command`, what changes is taken for the work of that agent's shell.

        What the command removes before it is copied is lost. So this waits for the backup to record the earlier
        bursts, but no longer than `copy_until`, a time on the event loop's clock.
        """
        await self._end_bursts(root)
        recorders = [tracker.recorder for tracker in self._trackers.overlapping(root)]
        sealed = [burst for recorder in recorders for burst in recorder.sealed]
        if copying := [recorder for recorder in recorders if recorder.sealed and not recorder.is_starting]:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(copy_until):
                    for recorder in copying:
                        await recorder.wait()
            await self._end_bursts(root)  # What changed during the wait is not the command's either.
        command = Command(root, name, birth.now(), [burst for burst in sealed if not burst.recorded.is_set()])
        for tracker in self._trackers.overlapping(root):
            for other in tracker.commands:
                if other.name != name:
                    other.overlapping.add(name)
                    command.overlapping.add(other.name)
            tracker.commands.append(command)
        return command

    async def end_command(self, command: Command) -> list[str]:
        """Returns the files that changed, or none if recording them has to wait for the first backup."""
        try:
            await self._end_bursts(command.root)
        finally:
            for tracker in self._trackers:
                tracker.commands = [other for other in tracker.commands if other is not command]
        if not command.bursts:
            return []
        labelling = spawn(self._label(command))
        is_starting = any(tracker.recorder.is_starting for tracker in self._trackers.overlapping(command.root))
        return [] if is_starting else await asyncio.shield(labelling)

    async def forget(self, real: str) -> int:
        count = await self._history.run(lambda: self._history.store.forget(real))
        for tracker in self._trackers.overlapping(real):
            if tracker.has_backup:  # This brings its counts up to date.
                await tracker.end_burst(is_thorough=True)
                await tracker.recorder.wait()
        return count

    def overtake(self, reals: Collection[str]) -> Coverage:
        backups, overtaken, links = {}, {}, {}
        for real in reals:
            tracker = self._trackers.owner(real)
            if tracker is None:
                continue
            if others := tracker.other_names(real):
                links[real] = others
            for name in (real, *others):
                if tracker.has_backup:
                    backups[name] = tracker.backup_id
                if name not in overtaken and (earlier := tracker.overtake(name)):
                    overtaken[name] = earlier
        return Coverage(backups, overtaken, links)

    def attribute(self, real: str, hash: str, by: str) -> None:
        tracker, author = self._trackers.owner(real), Author(by, changes.SAVE)
        versions = tracker.open.cached.get(real) if tracker and tracker.open else None
        if versions and hash_in(versions.last) == hash:
            self.record_as(author, [FileChange(real, versions.before_last_write, versions.last)])
        elif self._history.is_enabled:
            spawn(self._take_over(tracker, real, hash, author))

    def on_change(self, event: ChangeEvent) -> None:
        real, source, history = event.real, event.source, self._history
        if source is Source.LOST:
            for tracker in self._trackers.overlapping(real):
                if tracker.has_backup:
                    tracker.touch(None)
        elif source is Source.SAVE:
            if (event.before is None or event.after is None) and (owner := self._trackers.owner(real)):
                owner.recheck(real)  # So that `status` counts it.
        elif source in _OF_OTHER_PROGRAMS and history.is_enabled and not history.is_own(real):
            if owner := self._trackers.owner(real):
                self._add_to_burst(owner, event)
            elif source is Source.OUTSIDE and event.before and not self._trackers.holding(real):
                history.record_later(os.path.dirname(real), DISK, [FileChange(real, event.before, event.after)])

    def on_watch_event(self, workspace: Workspace, event: WatchEvent) -> None:
        """Looks at what the change stream leaves out: modes, ignored secrets, and files whose bytes are the same."""
        kind, real, secrets = event.kind, event.real, self._history.secrets
        if not self._history.is_enabled or kind in (WatchKind.WRITTEN, WatchKind.CLOSED):
            return
        if secrets.recognise(real):
            secrets.remember(real)
        elif (tracker := self._trackers.owner(real)) and tracker.has_backup and not self._history.is_own(real):
            if kind is WatchKind.ATTRIBUTES and not self._history.is_being_saved(real):
                tracker.touch(real)
            elif real in self._cache:
                tracker.recheck(real)

    def poll(self) -> None:
        self._trackers.poll()

    async def close(self) -> None:
        trackers = list(self._trackers)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WORK_S):
                for tracker in trackers:
                    tracker.seal()
                for tracker in trackers:
                    if not tracker.recorder.is_starting:
                        await tracker.recorder.wait()
        for tracker in trackers:
            tracker.recorder.stop()

    def _add_to_burst(self, tracker: Tracker, event: ChangeEvent) -> None:
        real = event.real
        if event.source is Source.UNREAD and self._history.is_being_saved(real):
            tracker.recheck(real)  # A large save passes the cache by, so its own events are reported like this.
            return
        burst = tracker.touch(real)
        if real in self._history.secrets:
            return
        if event.source is Source.UNREAD and not burst.is_whole and real not in burst.cached:
            burst.unread.add(real)
        elif event.source is Source.DROPPED and tracker.has_backup and real not in burst.cached:
            burst.add_versions(real, event.before, None)
        elif event.source is Source.OUTSIDE:
            versions = burst.add_versions(real, event.before, event.after)
            if event.by != DISK.name and (event.before or tracker.has_backup):
                file = FileChange(real, versions.before_last_write, event.after)
                self.record_as(Author(event.by, changes.SAVE), [file])

    async def _take_over(self, tracker: Tracker | None, real: str, hash: str, author: Author) -> None:
        if tracker:
            if tracker.open and real in tracker.open:
                tracker.seal()
            await tracker.recorder.wait()
        self._history.write_later(changes.take_over, real, hash, author)

    async def _end_bursts(self, root: str) -> None:
        """It waits for no first listing of a tree, and for no copy."""
        for tracker in self._trackers.overlapping(root):
            if tracker.recorder.is_starting:
                tracker.workspace.drain()
                tracker.seal()
            else:
                with contextlib.suppress(OSError):
                    await tracker.end_burst()

    async def _label(self, command: Command) -> list[str]:
        for burst in command.bursts:
            await burst.recorded.wait()
        is_git = (await in_thread(head.moved_at, command.root) or 0) > command.started
        if command.overlapping:
            author = (GIT if is_git else DISK)._replace(maybe=tuple(sorted({command.name, *command.overlapping})))
        else:
            author = Author(command.name, GIT.method if is_git else "shell", is_inferred=True)
        ids = [burst.id for burst in command.bursts]
        self._history.authors.add(author.name)
        self._history.write_later(changes.relabel, ids, author)
        try:
            found = [change for id in ids for change in await self._history.find(Query(id=id))]
        except Refusal:
            return []
        return list(dict.fromkeys(file.real for change in found for file in change.files))


def _is_in_repository(root: str) -> bool:
    """A home folder that is a repository of dotfiles does not make each folder in it a project."""
    top = worktrees.top_of(root)
    return top is not None and not _holds_home(top)


def _holds_home(folder: str) -> bool:
    return paths.is_within(paths.real(os.path.expanduser("~")), folder) or os.path.dirname(folder) == "/home"
