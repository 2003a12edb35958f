"""The daemon's state, wired together."""

import asyncio
import time
from functools import partial

from editd.protocol.settings import Settings
from editd.service.backup.backups import Backups
from editd.service.backup.points import Points
from editd.service.buffers.buffers import Buffers
from editd.service.buffers.editor import EditorServices
from editd.service.buffers.open_file import FileServices
from editd.service.change.apply import Applier
from editd.service.change.commit import Committer
from editd.service.change.folder_ops import FolderOps
from editd.service.change.landing import Lander
from editd.service.change.permissions import Permissions
from editd.service.change.planner import Planner
from editd.service.clients.activity import Activities
from editd.service.clients.claims import Claims
from editd.service.clients.clients import Clients
from editd.service.clients.fences import Fences
from editd.service.clients.reservations import Reservations
from editd.service.counters import Counters
from editd.service.files.events import ChangeEvent, ChangeStream, Source
from editd.service.files.files import Files
from editd.service.guard.guard import Guard
from editd.service.history.history import History
from editd.service.hooks.agents import Agents
from editd.service.hooks.callers import Callers
from editd.service.hooks.hooks import Hooks
from editd.service.hooks.names import Names
from editd.service.hooks.receipts import Receipts
from editd.service.language.baselines import Baselines
from editd.service.language.change_log import ChangeLog
from editd.service.language.checker import Checker
from editd.service.language.rename import Renamer
from editd.service.language.servers import Servers
from editd.service.reading.reader import Reader
from editd.service.review.assign import Assigner
from editd.service.review.authorship import Authorship
from editd.service.review.commit_plan import CommitPlanner
from editd.service.review.marks import Marker
from editd.service.review.overview import Overviewer
from editd.service.review.review import Reviewer
from editd.service.review.stage import Stager
from editd.service.review.statuses import Statuses
from editd.service.review.unstaging import Unstager
from editd.service.review.weaves import Weaves
from editd.service.tasks.turns import Turns
from editd.service.undo.choice import Choices
from editd.service.undo.restore import Restorer
from editd.service.undo.undo import Undoer
from editd.service.view.current import View
from editd.service.view.invalidator import Invalidator
from editd.service.view.news import News
from editd.service.view.snapshots import Snapshots
from editd.service.watch.refresher import POLL_S, Refresher
from editd.service.watch.subscriptions import Subscriptions
from editd.service.watch.workspaces import Workspaces
from editd.service.worktrees.overlaps import Overlaps
from editd.service.worktrees.worktrees import Worktrees
from editd.system.saving import Saver

_IDLE_POLL_S = 1.5


class Hub:
    """Builds each part from the parts that it uses, and connects the listeners. No part knows the hub."""

    def __init__(self, settings: Settings, state_folder: str) -> None:
        self.settings = settings
        self.state_folder = state_folder
        self.started_at = time.monotonic()
        self.stopping = asyncio.Event()
        self.counters = Counters()
        self.saver = Saver(state_folder)
        self.turns = Turns()  # Changes take these, by file.
        self.events = ChangeStream()
        self.claims = Claims()
        self.reservations = Reservations()
        self.fences = Fences(state_folder)
        self.activities = Activities()
        self.buffers = Buffers()
        self.files = Files(settings.limits, self.events, self.buffers.editor_that_saved)
        self.refresher = Refresher(self.files, self.claims, self.buffers)
        self.workspaces = Workspaces(settings.workspace, self.files.cache, self.refresher, self.events)
        self.history = History(settings.history, state_folder)
        self.backups = Backups(self.history, self.workspaces, self.files.cache, self.events)
        self.points = Points(self.history, self.backups, self.workspaces)
        self.clients = Clients(self.history.authors, self.history.backed_up)
        self.view = View(self.files, self.buffers, self.history, self.workspaces)
        self._statuses, weaves = Statuses(self.workspaces, self.history.clock), Weaves(self.history.store)
        self.authorship = Authorship(
            self.history, self.points, self.view, weaves, self._statuses, settings.limits.file_bytes
        )
        self.news = News(self.view)
        self.snapshots = Snapshots(self.view)
        self.servers = Servers(settings.servers, self.view, self.fences)
        self.change_log = ChangeLog(self.servers.catalog.may_serve)
        self.baselines = Baselines(self.servers, self.change_log, self.history, self.points)
        self.checker = Checker(self.servers, self.view, self.snapshots, self.baselines)
        self.invalidator = Invalidator(self.claims, self.files, self.buffers, self.turns)
        lander = Lander(self.saver, self.view, self.snapshots, self.history, self.backups, self.events)
        self.permissions = Permissions(self.fences, self.reservations)
        self.agents = Agents(self.clients, Names(state_folder))
        self.guard = Guard(
            self.history,
            self.backups,
            self.workspaces,
            self.permissions,
            self.authorship,
            self.agents.running,
        )
        planner = Planner(
            self.view,
            self.history,
            self.permissions,
            self.invalidator,
            settings.format,
            self.fences,
            self.counters,
            state_folder,
            self.guard.writes.check,
        )
        self.committer = Committer(self.turns, planner, lander, self.view)
        self.reader = Reader(self.view, self.counters)
        folder_ops = partial(FolderOps, settings, state_folder, self.view, self.history)
        self.applier = Applier(settings, self.committer, folder_ops)
        self.renamer = Renamer(self.servers, self.snapshots, self.checker, self.committer)
        record = self.history, self.backups, self.points
        self.assigner = Assigner(*record, self.authorship, self.clients)
        self.unstager = Unstager(self.history, self.backups, self.authorship, self._statuses, self.clients, self.turns)
        self.reviewer = Reviewer(*record, self.view, self.clients, self.authorship, self.committer, self.unstager)
        self.stager = Stager(self.history, self.backups, self.authorship, self.clients, self.turns)
        choices = Choices(*record, self.clients)
        self.undoer = Undoer(
            settings,
            self.history,
            self.backups,
            self.view,
            choices,
            self.turns,
            self.committer,
            self.authorship,
            self.unstager,
        )
        self.restorer = Restorer(*record, self.view, self.committer)
        for_files = FileServices(
            self.files,
            self.events,
            self.backups,
            self.reservations,
            self.turns,
            settings.daemon.editor_timeout_s,
            Marker(self.history, self.authorship).blame,
        )
        self.for_editors = EditorServices(self.clients, self.workspaces, self.refresher, self.buffers, for_files)
        self.overlaps = Overlaps(self.history, self.workspaces, self.authorship, self.agents.running)
        self.overviewer = Overviewer(*record, self.authorship, self.agents.running, self.overlaps.of_repository)
        self.commit_planner = CommitPlanner(
            self.history, self.backups, self.authorship, self.stager, self.clients, self.fences
        )
        self.receipts = Receipts()
        self.callers = Callers(self.agents, self.clients, self.receipts)
        self.worktrees = Worktrees(self.history, self.backups, self.clients, self.overlaps)
        self.hooks = Hooks(
            self.agents,
            self.callers,
            self.view,
            self.permissions,
            self.backups,
            self.news,
            self.activities,
            self.worktrees,
            self.guard,
        )
        self.subscriptions = Subscriptions(self.hooks.may_name_author)
        self._connect()

    def poll(self) -> float:
        """All periodic work, on one timer, so that an idle daemon wakes seldom. Returns the seconds until the next."""
        self.workspaces.poll()
        self.history.poll()
        self.backups.poll()
        self.agents.poll()
        self.clients.expire(time.monotonic())
        return POLL_S if self.refresher.poll(self.workspaces.covers) else _IDLE_POLL_S

    def _connect(self) -> None:
        self.events.connect(
            self.files.on_change,
            self.workspaces.on_change,  # The tree and the feed come first: the others may ask what is listed.
            self.backups.intake.on_change,  # Before the buffers, which may find that this was an editor's save.
            self.buffers.on_change,  # Before the claims, which are compared with the unsaved text.
            self._note_changed,
            self._statuses.on_change,
            self.news.on_change,
            self.servers.on_change,
            self.change_log.on_change,
            self.hooks.edits.on_change,
            self.guard.on_change,
            self.invalidator.on_change,  # Last, so that a client that is told finds everything up to date.
        )
        self.clients.stored_label = self.history.labels.get
        self.clients.on_label.append(self.history.note_author)
        self.clients.on_join.append(lambda client: self.workspaces.use(client, client.root))
        self.clients.on_join.append(self.backups.on_join)
        self.clients.on_join.append(self.guard.losses.on_join)
        self.backups.roots.on_rename.append(self.fences.follow)
        self.workspaces.raw_listeners += self.backups.intake.on_watch_event, self._statuses.on_watch_event
        self.clients.on_leave += (
            self.activities.on_leave,
            self.claims.drop_all,
            self.reservations.release,
            self.subscriptions.end,
            self.workspaces.leave,
            self.callers.on_leave,
            self.agents.on_leave,  # Last, since an agent whose relay has gone joins again.
        )
        self.agents.on_end += [self.hooks.on_end, self.callers.on_end]

    def _note_changed(self, event: ChangeEvent) -> None:
        if event.change_id or event.source is Source.AUTHOR:
            self.activities.note_changed(event.by, [event.real])
