"""The folders that have had a backup, also those that have been renamed or removed since."""

import contextlib
import os
from collections.abc import Callable
from itertools import islice

from editd.protocol import worktrees
from editd.service.clients.client import Client
from editd.service.history.history import History
from editd.system import paths, subtree
from editd.system.history import manifest
from editd.system.linux import birth

_MAX_NEIGHBOURS = 1000


class Roots:
    """A folder is known by its inode and its time of birth, which a rename keeps. Its record then gets the new name."""

    def __init__(self, history: History) -> None:
        self._history, self._known = history, history.backed_up
        self.on_rename: list[Callable[[str, str], None]] = []

    def has_had_backup(self, root: str) -> bool:
        """Under this name or an earlier one."""
        return root in self._known or self._earlier_name(root, birth.identity(root)) is not None

    def follows(self, root: str) -> bool:
        """Whether a rename takes the record along. That of a plain folder within a backup is a change to that one."""
        is_worktree = root in self._known and self._known[root].repository
        return bool(is_worktree) or not any(one != root and paths.is_within(root, one) for one in self._known)

    def note(self, root: str) -> None:
        """Call it before anything is recorded of a folder that may be new at that name."""
        now, before = manifest.Folder.at(root), self._known.get(root)
        if now.identity and not (before and before.identity == now.identity):
            if before and self.follows(root) and (aside := _neighbour(root, before.identity)):
                self._rename(root, aside)
            if earlier := self._earlier_name(root, now.identity):
                self._rename(earlier, root)
        before = self._known.get(root, now)
        self._known[root] = manifest.Folder(now.identity or before.identity, now.repository or before.repository)

    def former_worktrees(self, client: Client) -> list[str]:
        """Those of the client's repository that have a backup, and are no worktrees any more."""
        tops = client.worktrees()
        shared = found.shared if tops and (found := worktrees.at(tops[0])) else None
        return [root for root, known in self._known.items() if known.repository == shared and root not in tops]

    def others_within(self, client: Client) -> list[str]:
        """The worktrees that lie in the client's roots and are no part of them, with those that have been removed."""
        gone = (root for root in self.former_worktrees(client) if not os.path.lexists(root))
        others = (top for top in (*client.worktrees(), *gone) if top not in client.roots)
        return [top for top in others if any(paths.is_within(top, root) for root in client.roots)]

    def _earlier_name(self, root: str, identity: str) -> str | None:
        alike = (one for one, known in self._known.items() if identity and known.identity == identity and one != root)
        gone = (one for one in alike if birth.identity(one) != identity)  # Or else it is a bind mount.
        return next(filter(self.follows, gone), None)

    def _rename(self, old: str, new: str) -> None:
        self._history.write_later(manifest.rename, old, new)
        for root in [root for root in self._known if paths.is_within(root, old)]:
            self._known[subtree.moved(root, old, new)] = self._known.pop(root).moved(old, new)
        for listener in self.on_rename:
            listener(old, new)


def _neighbour(root: str, identity: str) -> str | None:
    """Where a folder has gone that was put aside for another, as by `mv shop shop.old && git clone`."""
    with contextlib.suppress(OSError), os.scandir(os.path.dirname(root)) as entries:
        for entry in islice(entries, _MAX_NEIGHBOURS if identity else 0):
            if birth.identity(entry.path) == identity:
                return entry.path
    return None
