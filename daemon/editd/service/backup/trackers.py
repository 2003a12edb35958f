"""The trackers of the open workspaces, and which of them a file belongs to."""

from collections.abc import Iterator

from editd.protocol import worktrees
from editd.service.backup.tracker import Tracker
from editd.service.history.history import History
from editd.service.watch.workspaces import Workspaces
from editd.system import paths


class Trackers:
    """Workspaces may lie within one another. A file belongs to the innermost one whose backup covers it, so that its
    change is recorded once.
    """

    def __init__(self, history: History, workspaces: Workspaces) -> None:
        self._history, self._workspaces = history, workspaces
        self._by_root: dict[str, Tracker] = {}  # The innermost first.

    def __iter__(self) -> Iterator[Tracker]:
        return iter(list(self._by_root.values()))

    def get(self, root: str) -> Tracker | None:
        return self._by_root.get(root)

    def use(self, root: str) -> Tracker | None:
        """The tracker of an open workspace, which is made if need be."""
        workspace = self._workspaces.get(root)
        if (tracker := self._by_root.get(root)) and tracker.workspace is not workspace:
            self._retire(tracker)
        if workspace and root not in self._by_root and self._history.is_enabled:
            self._by_root[root] = Tracker(workspace, self._history, self._inner_roots)
            self._by_root = dict(sorted(self._by_root.items(), key=lambda item: -len(item[0])))
        return self._by_root.get(root)

    def owner(self, real: str) -> Tracker | None:
        """None if no workspace holds the file, or if one with a backup ignores it."""
        holding = self.holding(real)
        for tracker in holding:
            if tracker.has_backup and tracker.lists(real):
                return tracker
        return holding[0] if holding and not holding[0].has_backup else None

    def naming(self, real: str) -> Tracker | None:
        """The one whose backup has the name of an ignored file or a secret."""
        return next((tracker for tracker in self.holding(real) if tracker.has_backup and tracker.root != real), None)

    def backup_around(self, real: str) -> Tracker | None:
        return next((tracker for tracker in self.holding(real) if tracker.has_backup), None)

    def holding(self, real: str) -> list[Tracker]:
        return [tracker for root, tracker in self._by_root.items() if paths.is_within(real, root)]

    def overlapping(self, folder: str) -> list[Tracker]:
        """A worktree has nothing in common with the workspace around it."""
        nested = [tracker for root, tracker in self._by_root.items() if paths.are_nested(folder, root)]
        if len(nested) > 1 and worktrees.is_inner(folder):
            return [tracker for tracker in nested if paths.is_within(tracker.root, folder)]
        return nested

    def poll(self) -> None:
        still_open = set(self._workspaces)
        for tracker in self:
            if tracker.workspace in still_open:
                tracker.poll()
            else:
                self._retire(tracker)

    def _retire(self, tracker: Tracker) -> None:
        """Its workspace has closed. The backup of a workspace around it takes its files over."""
        del self._by_root[tracker.root]
        self._history.store.open_roots -= {tracker.root}
        tracker.flush_known()
        tracker.recorder.stop()
        for outer in self.holding(tracker.root):
            if outer.has_backup and tracker.has_backup:
                outer.touch(outer.root)

    def _inner_roots(self, root: str) -> list[str]:
        inner = (tracker for tracker in self._by_root.values() if tracker.has_backup and tracker.root != root)
        return [tracker.root for tracker in inner if paths.is_within(tracker.root, root)]
