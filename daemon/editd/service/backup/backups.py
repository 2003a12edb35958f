"""Starts backups, and draws the lines in them that checkpoints and agents' commands need."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection, Container, Iterable
from functools import partial

from editd.core.shell.reading import Reading
from editd.protocol import replies
from editd.protocol.errors import Refusal
from editd.service.backup import authors
from editd.service.backup.authors import Command
from editd.service.backup.intake import Intake
from editd.service.backup.precious import Precious
from editd.service.backup.roots import Roots
from editd.service.backup.tracker import Tracker
from editd.service.backup.trackers import Trackers
from editd.service.clients.client import Client
from editd.service.files.events import ChangeStream
from editd.service.history.history import History
from editd.service.tasks.background import spawn
from editd.service.watch.workspaces import Workspaces
from editd.system import paths
from editd.system.history import RecordedFile, checkpoints
from editd.system.linux import birth

HOOK_WAIT_S = 2.0  # Half of what `editd hook` waits for an answer.

_LAST_WORK_S = 2  # What a daemon that is stopping gives its pending files.
_NOT_STARTED = "It is not a git worktree, and no agent or editor has opened it. Run editd checkpoint to start one."


class Backups:
    """The door to the backup."""

    def __init__(self, history: History, workspaces: Workspaces, cache: Container[str], events: ChangeStream) -> None:
        self._history, self._workspaces = history, workspaces
        self._trackers = Trackers(history, workspaces)
        self.roots = Roots(history)
        self.intake = Intake(history, self._trackers, self.roots, cache, events)
        self.precious = Precious(history, self._trackers)
        self._judging: dict[asyncio.Task[list[RecordedFile]], Command] = {}
        self.on_checkpoint: list[Callable[[list[str]], object]] = []  # They get its workspaces.

    def on_join(self, client: Client) -> None:
        """A script that only passes through a folder that is not a repository starts no backup, but resumes one."""
        client.on_symlink = self._history.secrets.note_link
        for root in client.roots:
            if client.kind != "native" or self.roots.has_had_backup(root) or paths.project_around(root):
                self.open(client, root)
        self._trackers.use(client.root)

    def open(self, client: Client, root: str) -> None:
        """Watches a workspace for as long as the client stays, and starts its backup, if it may have one."""
        self._workspaces.use(client, root)
        tracker = self._trackers.use(root)
        if tracker and not tracker.has_backup and self.why_none(root) is None:
            self._history.store.open_roots |= {root}
            self.roots.note(root)
            tracker.start_backup()

    def open_around(self, client: Client, places: Iterable[str]) -> list[str]:
        """Opens the workspaces in which an agent changes something. A repository that those leave out is one too."""
        roots = set[str]()
        for place in places:
            if root := client.root_of(place):
                self.open(client, root)
                roots.add(root)
                tracker = self._trackers.get(root)
                is_left_out = tracker and (not tracker.has_backup or tracker.workspace.tree.hides(place))
                if is_left_out and (top := paths.project_around(place)) and len(top) > len(root):
                    self.open(client, top)
                    roots.add(top)
        return sorted(roots)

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
        recorder = tracker.recorder
        files, skipped = (recorder.summary.files, recorder.summary.skipped) if recorder.summary else (0, 0)
        return {"ready": recorder.is_ready, "files": files, "skipped": skipped + len(recorder.forgotten)}

    def is_failing(self, root: str) -> bool:
        """After `settle`: whether the workspace's backup could not record what has changed."""
        return any(tracker.has_backup and not tracker.recorder.is_recording for tracker in self._trackers.holding(root))

    def covering_root(self, folder: str) -> str | None:
        """The innermost workspace around a folder that has a backup."""
        return tracker.root if (tracker := self._trackers.backup_around(folder)) else None

    def roots_around(self, folders: Collection[str]) -> set[str]:
        """Those folders, and the open workspaces that hold one of them."""
        return {*folders, *(tracker.root for folder in folders for tracker in self._trackers.holding(folder))}

    def opened_at(self, root: str) -> int:
        return tracker.opened_at if (tracker := self._trackers.get(root)) else self._history.clock.now()

    async def settle(self, client: Client, *, is_thorough: bool = False) -> None:
        """Returns once every change in the client's roots that was complete before the call is on record."""
        self._history.require_enabled()
        await self._workspaces.notice_changes(client)
        if (own := self._trackers.use(client.root)) and own.has_moved_away() and not client.came_for_gone_root:
            message = f"The workspace {client.root} has been moved. Start again in the folder where it is now."
            raise Refusal("not_found", message)
        for _ in range(2):  # A scan may fail, or leave a file to the next one.
            trackers = self._overlapping(client.roots)
            for tracker in trackers:
                await tracker.flush(client.progress, is_thorough=is_thorough)
            for tracker in trackers:
                await tracker.recorder.wait(client.progress, for_copies=tracker.recorder.owes_copies)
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
        roots = list(dict.fromkeys([client.root, *filter(self.roots.has_had_backup, client.worktrees())]))
        for root in roots:
            self.open(client, root)
        for tracker in self._overlapping(roots):
            tracker.recorder.fill()
        await self.settle(client)
        id = await self._draw_line(self._overlapping(roots), None)
        recording = [one for one in map(self._trackers.get, roots) if one and one.recorder.is_recording]
        if not (recording and recording[0].root == client.root):
            raise Refusal("io", f"The backup could not be made. {self._history.store.problem or 'Try again.'}")
        for tracker in self._overlapping(roots):
            tracker.note_checkpoint(id)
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
                tracker.note_checkpoint(id)
            self._history.write_later(checkpoints.put, roots, name, id)
            for listener in self.on_checkpoint:
                listener(roots)

    async def begin_command(self, name: str, reading: Reading, roots: Collection[str]) -> Command:
        """What the command removes before it is copied is lost, so this waits for the copies as long as a hook may."""
        command, trackers = Command(name, reading, roots), self._overlapping(roots)
        await self._draw_line(trackers, HOOK_WAIT_S)
        for tracker in trackers:
            if any(batch.outrun_at for batch in tracker.recorder.queue):
                command.outran[tracker.root] = tracker.recorder.is_starting
        for tracker in trackers:  # What changed during the wait is not the command's either.
            if tracker.has_news:
                tracker.flush_known()
            for other in tracker.commands:
                if other.name != name and other not in command.others:
                    other.others.append(command)
                    command.others.append(other)
            tracker.commands += (command,)
        command.began = self._history.clock.new_id()
        if command.outran:
            self._history.write_later(authors.mark_outrun, command)
            await self._history.catch_up()
        return command

    def is_starting(self, command: Command) -> bool:
        """Whether a command's judgement waits for a first listing, for which its "before" has waited in vain."""
        return any(one.recorder.is_starting for one in self._trackers if one.root in command.outran)

    def end_command(self, command: Command, *, has_run: bool) -> asyncio.Task[list[RecordedFile]]:
        """The task gives the files that have become the agent's. Without `has_run`, none do."""
        task = spawn(self._judge(command, has_run))
        self._judging[task] = command
        task.add_done_callback(self._judging.pop)
        return task

    async def suspect_command(self, name: str, reading: Reading, roots: Collection[str], most_s: float) -> None:
        """For the "after" of a command that began under an earlier daemon, at most so many seconds ago."""
        trackers, command = self._overlapping(roots), Command(name, reading, roots)
        now = self._history.clock.now()
        command.began = max(min((one.opened_at for one in trackers), default=now), now - int(most_s * 1e6))
        await self._flush(trackers, may_wait=False)
        command.ended = self._history.clock.new_id()
        await _wait(trackers, None, for_copies=False)
        with contextlib.suppress(Refusal):
            await self._history.run(partial(authors.suspect, self._history.store, command))
        self.intake.announce(name, ())

    async def forget(self, real: str) -> int:
        count = await self._history.run(lambda: self._history.store.forget(real))
        for tracker in self._trackers.overlapping(real):
            if tracker.has_backup:  # This brings its counts up to date.
                await tracker.flush(is_thorough=True)
                await tracker.recorder.wait()
        return count

    def poll(self) -> None:
        self._trackers.poll()

    async def close(self) -> None:
        trackers = list(self._trackers)
        for tracker in trackers:
            if os.path.isdir(tracker.root):
                tracker.flush_known()
        await _wait(
            [tracker for tracker in trackers if not tracker.recorder.is_starting], _LAST_WORK_S, for_copies=False
        )
        for tracker in trackers:
            tracker.recorder.stop()

    def _overlapping(self, roots: Iterable[str]) -> list[Tracker]:
        return list(dict.fromkeys(tracker for root in roots for tracker in self._trackers.overlapping(root)))

    async def _flush(self, trackers: list[Tracker], *, may_wait: bool) -> None:
        """The files of a workspace that has been renamed are not gone."""
        for tracker in trackers:
            with contextlib.suppress(OSError):  # Its scan then fails too, and is repeated later.
                if not (tracker.has_moved_away() and self.roots.follows(tracker.root)):
                    await tracker.flush(may_wait=may_wait)

    async def _draw_line(self, trackers: list[Tracker], most_s: float | None, *, for_copies: bool = True) -> int:
        """Returns an id that is after all that has changed so far, and before all that changes once this returns.

        Files' times come from a coarse clock. Only once that has ticked does a birth time tell on which side a file is.
        """
        await self._flush(trackers, may_wait=most_s is None)
        id = self._history.clock.new_id()
        if not await _wait(trackers, most_s, for_copies=for_copies):
            for tracker in trackers:
                tracker.recorder.outrun()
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
            await self._flush(trackers, may_wait=False)
        finally:
            command.ended = self._history.clock.new_id()
            for tracker in trackers:
                tracker.commands = tuple(other for other in tracker.commands if other is not command)
        for tracker in trackers:
            await tracker.recorder.wait(for_copies=tracker.recorder.owes_copies)
        try:
            files = await self._history.run(partial(authors.end_command, self._history.store, command, has_run))
        except Refusal:
            return []
        finally:
            command.others = []
        self.intake.announce(command.name, dict.fromkeys(file.real for file in files))
        return files


async def _wait(trackers: Collection[Tracker], most_s: float | None, *, for_copies: bool = True) -> bool:
    """Says whether their queues were done in time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(most_s):
            for tracker in trackers:
                if most_s is None or not tracker.recorder.is_waited_out:
                    await tracker.recorder.wait(for_copies=for_copies)
                elif not tracker.recorder.is_starting:
                    await tracker.recorder.wait(for_copies=False)
            return not any(most_s and tracker.recorder.is_starting for tracker in trackers)
    return False
