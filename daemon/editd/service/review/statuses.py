"""Keeps git's status of each folder that is asked about, so that asking again starts no git process.

git looks at the whole tree once. From then on the change stream says which files to add, until HEAD or a rule
changes, or events are lost. A folder that no workspace watches is looked at anew each time.
"""

import threading
from dataclasses import dataclass, field

from editd.core.bounded import Bounded
from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.service.files.events import ChangeEvent, Source
from editd.service.history.history import head_moved_at
from editd.service.tasks.threads import in_thread
from editd.service.watch.workspace import Workspace
from editd.service.watch.workspaces import Workspaces
from editd.system import git, paths
from editd.system.git import status
from editd.system.git.status import Status
from editd.system.history.clock import Clock
from editd.system.linux.watcher import WatchEvent, WatchKind

_MAX_FOLDERS, _MAX_SUSPECTS = 16, 1000
_RULES = ("/.gitignore", "/.gitattributes", "/.git")


@dataclass
class _Followed:
    """The event loop adds to `suspects` and sets `is_lost`. The thread that holds the lock takes them."""

    workspace: Workspace | None
    status: Status | None = None
    suspects: set[str] = field(default_factory=set)
    is_lost: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


class Statuses:
    """Listens to every change, at the cost of one comparison for each folder that it follows."""

    def __init__(self, workspaces: Workspaces, clock: Clock) -> None:
        self._workspaces, self._clock = workspaces, clock
        self._followed = Bounded[str, _Followed](_MAX_FOLDERS)

    async def of(self, folder: str, also: list[str]) -> tuple[Status, int]:
        """The status, which includes the files `also`, and when HEAD last moved."""
        workspace = next((one for one in self._workspaces if one.tree.has_folder(folder)), None)
        if workspace:
            await workspace.catch_up()
        followed = self._followed.use(folder)
        if not (followed and workspace and followed.workspace is workspace and workspace.is_watched):
            followed = self._followed[folder] = _Followed(workspace)
        followed.suspects.update(also)
        try:
            return await in_thread(_updated, followed, folder, self._clock)
        except git.GitError as error:
            raise Refusal("io", f"git cannot say what has changed: {error} Try again, or use another point.") from None

    def on_change(self, event: ChangeEvent) -> None:
        if event.source not in (Source.FIRST_LOAD, Source.TYPING, Source.AUTHOR):
            self._note(event.real, is_lost=event.source is Source.LOST)

    def on_watch_event(self, workspace: Workspace, event: WatchEvent) -> None:
        """The change stream leaves out a change of mode."""
        if event.kind is WatchKind.ATTRIBUTES and workspace.tree.lists(event.real):
            self._note(event.real, is_lost=False)

    def _note(self, real: str, *, is_lost: bool) -> None:
        is_rule = real.endswith(_RULES)
        for folder, followed in self._followed.items():
            is_beneath = paths.is_within(real, folder)
            if is_rule or (is_lost and (is_beneath or paths.is_within(folder, real))):
                followed.is_lost = True
            elif is_beneath and not followed.is_lost:
                followed.suspects.add(real)
                followed.is_lost = len(followed.suspects) > _MAX_SUSPECTS


def _updated(followed: _Followed, folder: str, clock: Clock) -> tuple[Status, int]:
    with followed.lock:
        known, followed.status = followed.status, None  # So that a failure leaves nothing half done.
        if (worktree := worktrees.around(folder)) is None:
            raise git.GitError(f"{folder} is in no repository.")
        if known is None or followed.is_lost or known.top != worktree.top:
            followed.is_lost = False
            known = status.of(worktree, folder)
        else:
            known = known.renewed(worktree)
        followed.status = known.including([followed.suspects.pop() for _ in range(len(followed.suspects))])
        return followed.status, head_moved_at(clock, known.top)
