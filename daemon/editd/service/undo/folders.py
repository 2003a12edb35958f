"""The part of an `undo` that renames folders back.

The recorded files are taken back one by one, like any others. Renaming the folder as well brings back what is not on
record (ignored files, secrets, empty folders), and takes along what has been added to it since.
"""

import os
import stat
from collections.abc import Collection, Mapping

from editd.core.edit import reverting
from editd.core.edit.draft import Draft
from editd.core.text.version import is_folder
from editd.service.change.plan import Plan, Target
from editd.service.clients.client import Client
from editd.service.history.history import History
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.system import disk
from editd.system.history import Recorded
from editd.system.subtree import and_above, moved, walk


class FoldersBack:
    """The folders that get earlier names back. Use `add` for each change, newest first, then `list_contents`."""

    def __init__(self) -> None:
        self.folders: dict[str, str] = {}  # From its name now to its name after the undo.
        self._added: dict[str, str] = {}  # The same for the listed files in them that the undo has no record of.
        self.carried: list[Target] = []  # The old and new names of the other files in them.

    @property
    def reals(self) -> set[str]:
        return {real for names in (self.folders, self._added) for pair in names.items() for real in pair}

    def add(self, change: Recorded, now_at: Mapping[str, str]) -> None:
        """`now_at` has the change's paths that are to be undone, each with where others have moved it since."""
        moves = {
            file.real: file.moved_from
            for file in change.files
            if file.real in now_at and file.moved_from and file.after and stat.S_ISDIR(file.after.mode)
        }
        names_now = {final: now for now, final in self.folders.items()}
        self.folders = {now: _renamed(final, moves) for now, final in self.folders.items()}
        self.folders.update((_renamed(now_at[target], names_now), source) for target, source in moves.items())

    async def list_contents(
        self, view: View, history: History, client: Client, recorded: Collection[str], max_bytes: int
    ) -> None:
        """Sorts what the folders hold besides the `recorded` files: some get drafts, and the rest is carried."""
        for folder in filter(os.path.isdir, self.folders):
            listed = set(await view.workspaces.files_under(client, folder))
            await in_thread(self._sort_contents, history, folder, listed, recorded, max_bytes)
            unsaved = (real for real in view.buffers.modified_under(folder) if real not in recorded)
            self._added.update((real, _renamed(real, self.folders)) for real in unsaved)

    def make(self, plan: Plan) -> dict[str, str]:
        """Call it once the files are taken back. Returns the folders that cannot go back, and why, as a clause."""
        drafts = plan.drafts
        leaving = {now for now in self.folders if is_folder(drafts[now].found)}
        blocked = {now: reason for now in leaving if (reason := _obstacle(plan, drafts[self.folders[now]], leaving))}
        for now, final in self._added.items():
            if reason := drafts[now].state and reverting.move_back(drafts[now], drafts[final]):
                blocked[next(folder for folder in and_above(now) if folder in self.folders)] = reason
        if blocked:
            return blocked
        for old in (drafts[now] for now in leaving if not drafts[now].is_touched):
            old.state, old.is_touched = None, True
        for old, new in ((drafts[now], drafts[self.folders[now]]) for now in leaving):
            new.state, new.moved_from, new.is_touched = old.found, old, True
        return {}

    def _sort_contents(
        self, history: History, folder: str, listed: set[str], recorded: Collection[str], max_bytes: int
    ) -> None:
        for real in (real for real, is_subfolder in walk(folder) if not (is_subfolder or real in recorded)):
            names = real, _renamed(real, self.folders)
            if real in listed and _can_record(history, names, max_bytes):
                self._added.update([names])
            else:
                self.carried += map(Target, names)


def _renamed(real: str, moves: Mapping[str, str]) -> str:
    """Its name after moves that are all made at once. The innermost folder that moves decides."""
    return next((moved(real, above, moves[above]) for above in and_above(real) if above in moves), real)


def _can_record(history: History, names: tuple[str, str], max_bytes: int) -> bool:
    stamp = disk.look(names[0])
    is_file = stamp is not None and (stat.S_ISREG(stamp.mode) or stat.S_ISLNK(stamp.mode))
    fits = stamp is not None and stamp.size <= max_bytes
    return is_file and fits and not any(map(history.is_private, names))


def _obstacle(plan: Plan, final: Draft, leaving: set[str]) -> str | None:
    """A folder that has taken the old name gives way only if the undo deals with all its files."""
    if final.state and not is_folder(final.state):
        return f"{final.name} exists again"
    if is_folder(final.found) and leaving.isdisjoint(and_above(final.real)):
        for real, is_subfolder in walk(final.real, leaving):
            if not (is_subfolder or real in plan.drafts):
                return f"{final.name} exists again, and holds {plan.client.name_of(real)}"
    return None
