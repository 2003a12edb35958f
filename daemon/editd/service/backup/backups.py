"""Which workspaces have a backup, and which of them each event, save and question concerns."""

import asyncio
import contextlib
import os
import sqlite3
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from functools import partial

from editd.core.shell.reading import Area, Reading
from editd.core.text.version import hash_in
from editd.protocol import replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup import authors, precious
from editd.service.backup.authors import Command
from editd.service.backup.tracker import Tracker, quietly
from editd.service.backup.trackers import Trackers
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, ChangeStream, Source
from editd.service.history.history import History, Place
from editd.service.tasks.threads import in_thread, spawn
from editd.service.watch.workspace import Workspace
from editd.service.watch.workspaces import Workspaces
from editd.system import paths
from editd.system.history import (
    DISK,
    Author,
    FileChange,
    RecordedFile,
    attribution,
    changes,
    checkpoints,
    manifest,
    queries,
)
from editd.system.linux import birth
from editd.system.linux.watcher import WatchEvent, WatchKind

HOOK_WAIT_S = 2.0  # Half of what `editd hook` waits for an answer.

_LAST_WORK_S = 2  # What a daemon that is stopping gives its pending files.
_NOT_STARTED = "It is not a git worktree, and no agent or editor has opened it. Run editd checkpoint to start one."
_NOT_READ = (WatchKind.ATTRIBUTES, WatchKind.LISTED)  # After these the cache does not compare the file.
_OF_OTHER_PROGRAMS = (Source.OUTSIDE, Source.UNREAD, Source.DROPPED)


class Backups:
    """The door to the backup. An author who is learnt late is stored from here, and published as `Source.AUTHOR`."""

    def __init__(self, history: History, workspaces: Workspaces, cache: Container[str], events: ChangeStream) -> None:
        self._history, self._workspaces, self._cache, self._events = history, workspaces, cache, events
        self._trackers = Trackers(history, workspaces)
        self._judging: dict[asyncio.Task[list[RecordedFile]], Command] = {}
        self.on_checkpoint: list[Callable[[list[str]], object]] = []  # They get its workspaces.

    def on_join(self, client: Client) -> None:
        """A script that only passes through a folder that is not a repository starts no backup, but resumes one."""
        client.on_symlink = self._history.secrets.note_link
        for root in client.roots:
            if client.kind != "native" or self.has_had_backup(root) or paths.project_around(root):
                self.open(client, root)
        self._trackers.use(client.root)

    def start(self, root: str) -> None:
        """Starts the backup of an open workspace, if it may have one."""
        tracker = self._trackers.use(root)
        if tracker and not tracker.has_backup and self.why_none(root) is None:
            self._history.store.open_roots |= {root}
            now, known = manifest.Folder.at(root), self._history.backed_up
            known[root] = now._replace(repository=now.repository or known.get(root, now).repository)
            tracker.start_backup()

    def open(self, client: Client, root: str) -> None:
        """Watches a workspace for as long as the client stays, and starts its backup."""
        self._workspaces.use(client, root)
        self.start(root)

    def has_had_backup(self, root: str) -> bool:
        """Under this name or an earlier one."""
        known = self._history.backed_up
        return root in known or (
            bool(identity := birth.identity(root)) and identity in (one.identity for one in known.values())
        )

    def former_worktrees(self, client: Client) -> list[str]:
        """Those of the client's repository that have a backup, and are no worktrees any more."""
        tops = client.worktrees()
        shared = found.shared if tops and (found := worktrees.at(tops[0])) else None
        return [
            root for root, known in self._history.backed_up.items() if known.repository == shared and root not in tops
        ]

    def others_within(self, client: Client) -> list[str]:
        """The worktrees that lie in the client's roots and are no part of them, with those that have been removed."""
        gone = (root for root in self.former_worktrees(client) if not os.path.lexists(root))
        others = (top for top in (*client.worktrees(), *gone) if top not in client.roots)
        return [top for top in others if any(paths.is_within(top, root) for root in client.roots)]

    def why_none(self, root: str) -> str | None:
        """Why a workspace cannot have a backup, as a sentence."""
        if not (self._history.is_enabled and self._history.store.limits.backup):
            return "The backup is off. Set history.enabled and history.backup in config.toml, and run editd stop."
        if paths.holds_home(root):
            return f"{root} is a home folder or above one, so it gets no backup. Use a project's folder as the root."
        if owner := paths.store_in(root) or (self._history.is_own(root) and "editd"):
            return f"{root} belongs to {owner.lstrip('.')}, so it gets no backup. Use a project's folder as the root."
        return None

    def status(self, root: str) -> replies.Backup:
        tracker = self._trackers.get(root)
        if not (tracker and tracker.has_backup):
            return {"ready": False, "files": 0, "skipped": 0, "off": self.why_none(root) or _NOT_STARTED}
        files, skipped = (tracker.summary.files, tracker.summary.skipped) if tracker.summary else (0, 0)
        return {"ready": tracker.is_ready, "files": files, "skipped": skipped + len(tracker.forgotten)}

    def is_failing(self, root: str) -> bool:
        """After `settle`: whether the workspace's backup could not record what has changed."""
        return any(tracker.has_backup and not tracker.is_recording for tracker in self._trackers.holding(root))

    def covering_root(self, folder: str) -> str | None:
        """The innermost workspace around a folder that has a backup."""
        return tracker.root if (tracker := self._backup_around(folder)) else None

    def may_be_precious(self, real: str) -> bool:
        """A quick first look, which rules out most files."""
        tracker = self._backup_around(real)
        return tracker is not None and (not tracker.lists(real) or self._lacks_copy(real))

    async def precious(
        self, areas: Sequence[Area], spared: Callable[[str], bool], *, only_ignored: bool = False
    ) -> list[str]:
        """Precious files in those areas that are not `spared`: of each ignored folder, a few. See `precious.Search`."""
        searches: dict[Tracker, precious.Search] = {}
        for area in areas:
            within = (one for one in self._trackers if one.has_backup and paths.is_within(one.root, area.path))
            for tracker in {*filter(None, [self._backup_around(area.path)]), *(within if area.is_tree else ())}:
                if tracker not in searches:
                    await tracker.workspace.list_all(quietly)
                    searches[tracker] = precious.Search(tracker.workspace.tree, spared)
                listed = [] if only_ignored else await self._listed_without_copy(tracker, area)
                searches[tracker].add(area, listed, with_stores=not only_ignored)
        return sorted({real for search in searches.values() if search for real in await in_thread(search.run)})

    def roots_around(self, folders: Collection[str]) -> set[str]:
        """Those folders, and the open workspaces that hold one of them."""
        return {*folders, *(tracker.root for folder in folders for tracker in self._trackers.holding(folder))}

    def opened_at(self, root: str) -> int:
        return tracker.opened_at if (tracker := self._trackers.get(root)) else self._history.clock.now()

    async def settle(self, client: Client, *, is_thorough: bool = False) -> None:
        """Returns once every change in the client's roots that was complete before the call is on record."""
        self._history.require_enabled()
        await self._workspaces.notice_changes(client)
        own = self._trackers.use(client.root)
        if own and own.workspace.has_moved_away and not client.came_for_gone_root:
            message = f"The workspace {client.root} has been moved. Start again in the folder where it is now."
            raise Refusal("not_found", message)
        for _ in range(2):  # A scan may fail, or leave a file to the next one.
            trackers = self._overlapping(client.roots)
            for tracker in trackers:
                await tracker.flush(client.progress, is_thorough=is_thorough)
            for tracker in trackers:
                await tracker.wait(client.progress)
            if not any(tracker.is_behind for tracker in trackers):
                break
            is_thorough = False
        ended = self._judging.items()
        if judging := [task for task, command in ended if set(self._overlapping(command.roots)).intersection(trackers)]:
            await asyncio.wait(judging)

    async def checkpoint(self, client: Client, name: str) -> None:
        """Names the present state of each of the repository's worktrees that has a backup, once all is copied."""
        if reason := self.why_none(client.root):
            raise Refusal("not_found", reason)
        roots = list(dict.fromkeys([client.root, *filter(self.has_had_backup, client.worktrees())]))
        for root in roots:
            self.open(client, root)
        for tracker in self._overlapping(roots):
            tracker.fill()
        await self.settle(client)
        id = await self._draw_line(self._overlapping(roots), None)
        recording = [one for one in map(self._trackers.get, roots) if one and one.is_recording]
        if not (recording and recording[0].root == client.root):
            raise Refusal("io", f"The backup could not be made. {self._history.store.problem or 'Try again.'}")
        for tracker in recording:
            tracker.note_checkpoint()
        await self._history.run(
            partial(self._history.store.write, checkpoints.put, [one.root for one in recording], name, id)
        )
        for listener in self.on_checkpoint:
            listener(roots)

    async def mark(self, client: Client, name: str) -> None:
        """Sets a checkpoint for a hook, which waits for no first backup, and opens no other worktree."""
        self.open(client, client.root)
        if self.covering_root(client.root):
            roots = list({client.root, *(top for top in client.worktrees() if self.covering_root(top) == top)})
            trackers = self._overlapping(roots)
            id = await self._draw_line(trackers, HOOK_WAIT_S, for_copies=False)
            for tracker in trackers:
                tracker.note_checkpoint()
            self._history.write_later(checkpoints.put, roots, name, id)
            for listener in self.on_checkpoint:
                listener(roots)

    async def begin_command(self, name: str, reading: Reading, roots: Collection[str]) -> Command:
        """What the command removes before it is copied is lost, so this waits for the copies as long as a hook may."""
        command, trackers = Command(name, reading, roots), self._overlapping(roots)
        await self._draw_line(trackers, HOOK_WAIT_S)
        for tracker in trackers:  # What changed during the wait is not the command's either.
            if tracker.has_news:
                tracker.flush_known()
            command.is_blind |= tracker.is_starting
            for other in tracker.commands:
                if other.name != name and other not in command.others:
                    other.others.append(command)
                    command.others.append(other)
            tracker.commands += (command,)
        command.began = self._history.clock.new_id()
        return command

    def end_command(self, command: Command, *, has_run: bool) -> asyncio.Task[list[RecordedFile]]:
        """The task gives the files that have become the agent's. Without `has_run`, none do."""
        task = spawn(self._judge(command, has_run))
        self._judging[task] = command
        task.add_done_callback(self._judging.pop)
        return task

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

    async def forget(self, real: str) -> int:
        count = await self._history.run(lambda: self._history.store.forget(real))
        for tracker in self._trackers.overlapping(real):
            if tracker.has_backup:  # This brings its counts up to date.
                await tracker.flush(is_thorough=True)
                await tracker.wait()
        return count

    def on_change(self, event: ChangeEvent) -> None:
        real, source, history = event.real, event.source, self._history
        if source is Source.LOST:
            for tracker in self._trackers.overlapping(real):
                if tracker.has_backup:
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

    def _on_file_event(self, real: str, kind: WatchKind) -> None:
        history = self._history
        if is_secret := real in history.secrets if kind is WatchKind.CLOSED else history.secrets.recognise(real):
            history.secrets.remember(real)
        if is_secret or kind is WatchKind.IGNORED:
            tracker = self._trackers.naming(real)
            if tracker and not precious.is_tool_made(tracker.root, real, False):
                (tracker.look_at if history.is_being_saved(real) else tracker.touch)(real)
        elif kind is not WatchKind.CLOSED and (tracker := self._trackers.owner(real)) and tracker.has_backup:
            # The cache reports a removal only later, and it may be half of a move.
            is_change = kind in _NOT_READ or (kind is WatchKind.REMOVED and real in self._cache)
            if is_change and not history.is_being_saved(real):
                tracker.touch(real)
            elif real in self._cache:
                tracker.look_at(real)

    def poll(self) -> None:
        self._trackers.poll()

    async def close(self) -> None:
        trackers = list(self._trackers)
        for tracker in trackers:
            if os.path.isdir(tracker.root):
                tracker.flush_known()
        await _wait([tracker for tracker in trackers if not tracker.is_starting], _LAST_WORK_S, for_copies=False)
        for tracker in trackers:
            tracker.stop()

    def _backup_around(self, real: str) -> Tracker | None:
        return next((tracker for tracker in self._trackers.holding(real) if tracker.has_backup), None)

    def _lacks_copy(self, real: str) -> bool:
        """Whether a listed file will get no copy, whatever room there is."""
        with contextlib.suppress(OSError):
            return (
                real in self._history.secrets or os.lstat(real).st_size > self._history.store.limits.backup_file_bytes
            )
        return False

    async def _listed_without_copy(self, tracker: Tracker, area: Area) -> list[str]:
        """Until the first copies are made, the manifest does not show which files will find no room."""
        tree, top = tracker.workspace.tree, max(area.path, tracker.root, key=len)
        if not tree.has_folder(top) and tree.lists(top) and self._lacks_copy(top):
            return [top]
        if not (tree.lists(top) or (area.is_tree and tree.has_folder(top))):
            return []
        if not tracker.is_ready:
            return await in_thread(list, filter(self._lacks_copy, list(tree.files_under(top))))
        with contextlib.suppress(Refusal):
            if tree.has_folder(top) or (tracker.summary and tracker.summary.skipped):
                return list(filter(tree.lists, await self._history.read(manifest.uncopied, top)))
        return []

    def _overlapping(self, roots: Iterable[str]) -> list[Tracker]:
        return list(dict.fromkeys(tracker for root in roots for tracker in self._trackers.overlapping(root)))

    async def _draw_line(self, trackers: list[Tracker], most_s: float | None, *, for_copies: bool = True) -> int:
        """Returns an id that is after all that has changed so far, and before all that changes once this returns.

        Files' times come from a coarse clock. Only once that has ticked does a birth time tell on which side a file is.
        """
        for tracker in trackers:
            with contextlib.suppress(OSError):  # Its scan then fails too, and is repeated later.
                await tracker.flush(may_wait=most_s is None)
        id = self._history.clock.new_id()
        if not await _wait(trackers, most_s, for_copies=for_copies):
            for tracker in trackers:
                tracker.outrun()
            await self._history.catch_up()
        moment = self._history.clock.time_of_day(self._history.clock.now() if most_s else id)
        while birth.now() <= moment:  # noqa: ASYNC110 (there is no event for that)
            await asyncio.sleep(0.0005)
        for tracker in trackers:
            with contextlib.suppress(OSError):
                await tracker.catch_up(may_wait=False)
        return id

    async def _judge(self, command: Command, has_run: bool) -> list[RecordedFile]:
        trackers = [tracker for tracker in self._trackers if command in tracker.commands]
        try:
            for tracker in trackers:
                with contextlib.suppress(OSError):
                    await tracker.flush(may_wait=False)
        finally:
            command.ended = self._history.clock.new_id()
            for tracker in trackers:
                tracker.commands = tuple(other for other in tracker.commands if other is not command)
        await _wait(trackers, None)
        try:
            files = await self._history.run(partial(authors.end_command, self._history.store, command, has_run))
        except Refusal:
            return []
        finally:
            command.others = []
        self.announce(command.name, dict.fromkeys(file.real for file in files))
        return files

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

    async def _give_save(self, tracker: Tracker | None, real: str, hash: str, author: Author) -> None:
        if tracker:
            tracker.flush_known()
            await tracker.wait(for_copies=False)
        self._history.write_later(_give_latest, real, hash, author)


async def _wait(trackers: Collection[Tracker], most_s: float | None, *, for_copies: bool = True) -> bool:
    """Says whether their queues were done in time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(most_s):
            for tracker in trackers:
                if most_s is None or not tracker.is_waited_out:
                    await tracker.wait(for_copies=for_copies)
                elif not tracker.is_starting:
                    await tracker.wait(for_copies=False)
            return not any(most_s and tracker.is_starting for tracker in trackers)
    return False


def _give_latest(db: sqlite3.Connection, real: str, hash: str, author: Author) -> None:
    if (latest := queries.latest(db, real)) and (after := latest[1].after) and after.hash == hash:
        change = queries.by_id(db, latest[0], real)
        if change and change.is_outside:
            attribution.give(db, change.id, [real], author)
