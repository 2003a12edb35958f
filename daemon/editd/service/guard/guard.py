"""The guard's parts, built together."""

from collections.abc import Callable, Collection

from editd.service.backup.backups import Backups
from editd.service.change.permissions import Permissions
from editd.service.files.events import ChangeEvent
from editd.service.guard.commands import CommandGuard
from editd.service.guard.losses import Losses
from editd.service.guard.makers import Makers
from editd.service.guard.owners import Owners
from editd.service.guard.repeats import Repeats
from editd.service.guard.writes import WriteGuard
from editd.service.history.history import History
from editd.service.review.authorship import Authorship
from editd.service.watch.workspaces import Workspaces


class Guard:
    """`running` gives the names of the agents that are running."""

    def __init__(
        self,
        history: History,
        backups: Backups,
        workspaces: Workspaces,
        permissions: Permissions,
        authorship: Authorship,
        running: Callable[[], Collection[str]],
    ) -> None:
        owners, self.makers, self.repeats = Owners(history, backups, authorship), Makers(history), Repeats()
        self.commands = CommandGuard(permissions, workspaces, backups, owners, self.makers, self.repeats, running)
        self.writes = WriteGuard(backups, owners, self.makers, self.repeats)
        self.losses = Losses(history, backups, workspaces, authorship)

    def on_change(self, event: ChangeEvent) -> None:
        self.makers.on_change(event)
        self.losses.on_change(event)
