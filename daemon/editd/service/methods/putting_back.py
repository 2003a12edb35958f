"""What `undo` and `restore` share: which paths are meant, and names that have changed between file and folder."""

import os
import sqlite3
import stat
from collections.abc import Callable, Collection

from editd.core.edit.draft import Draft
from editd.core.find.globs import Glob, is_glob
from editd.core.text.version import is_folder
from editd.service.change import naming
from editd.service.change.plan import Plan, Target
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.system import paths, subtree
from editd.system.history import queries
from editd.system.subtree import and_above

Chooser = Callable[[str], bool]

NO_COPY_NOW = "there is no copy of it as it is now, so it stays"
NO_COPY_THEN = "there is no copy of it as it was"
ARRIVED = "it was ignored or skipped before, or was renamed from a file with no copy, so it stays"


async def chooser(hub: Hub, client: Client, asked: list[str] | None, known: Collection[str] = ()) -> Chooser:
    """Whether a real path is among the files, folders and globs that were asked for. They need not exist now.

    A name such as `[id].tsx` is no glob if it exists, is on record, or is among the `known` files or above one.
    """
    if asked is None:
        return lambda real: True
    tops = {meaning for path in asked for meaning in meanings(client, path)}
    entries = [client.entry_of(path) for path in asked if is_glob(path)]

    def is_name(db: sqlite3.Connection, entry: str) -> bool:
        return os.path.lexists(entry) or queries.knows(db, entry) or any(paths.is_within(real, entry) for real in known)

    globs = [Glob(client.name_of(entry)) for entry in entries if not await hub.history.read(is_name, entry)]

    def is_chosen(real: str) -> bool:
        return any(above in tops for above in and_above(real)) or any(
            glob.matches(client.name_of(real)) for glob in globs
        )

    return is_chosen


def meanings(client: Client, path: str) -> list[str]:
    """A symlink has a history of its own, besides that of its target, which counts if it is within reach."""
    entry = client.entry_of(path)
    if os.path.islink(entry) and client.root_of(entry) and not client.root_of(paths.real(entry)):
        return [entry]
    return list(dict.fromkeys([client.resolve(path), client.resolve(path, as_entry=True)]))


def targets_for(reals: Collection[str]) -> list[Target]:
    """Blocks. A file or symlink that now stands where one of their folders was is opened too, so it is not followed."""
    folders = {folder for real in reals for folder in and_above(os.path.dirname(real))}
    in_the_way = [folder for folder in folders if folder not in reals and _is_other_than_folder(folder)]
    guards = [Target(folder, as_entry=True, is_guard=True, takes_folder=True) for folder in in_the_way]
    return sorted([*guards, *(Target(real, as_entry=True, takes_folder=True) for real in reals)])


def withdraw_obstructed(plan: Plan) -> dict[str, str]:
    """Leaves alone each file that has no place to go, and says why, as a clause. It looks into folders."""
    obstructed = {}
    moving = {draft.moved_from.real for draft in plan.drafts.values() if draft.moved_from and is_folder(draft.state)}
    for draft in sorted(plan.drafts.values(), key=lambda draft: draft.real):
        if draft.state and draft.is_changed and (reason := _obstacle(plan, draft, moving)):
            obstructed[draft.real] = reason
            if draft.moved_from and draft.moved_from.state is None:
                withdraw(draft.moved_from)
            withdraw(draft)
    return obstructed | _withdraw_links(plan)


def _withdraw_links(plan: Plan) -> dict[str, str]:
    """Hard links are one file. It is put back under its first name, or not at all if its names need different bytes."""
    by_file: dict[str, list[Draft]] = {}
    for first, draft in naming.further_links(draft for draft in plan.drafts.values() if draft.is_changed):
        by_file.setdefault(first.real, [first]).append(draft)
    obstructed = {}
    for drafts in by_file.values():
        are_alike = len({(draft.state.version.hash, draft.state.mode) for draft in drafts if draft.state}) == 1
        for draft in drafts[1:] if are_alike else drafts:
            withdraw(draft)
            if not are_alike:
                other = drafts[1] if draft is drafts[0] else drafts[0]
                obstructed[draft.real] = f"it is a hard link to {other.name} now, and the two differed. Remove one"
    return obstructed


def withdraw(draft: Draft) -> None:
    draft.state, draft.moved_from, draft.is_touched = draft.found, None, False


def _obstacle(plan: Plan, draft: Draft, moving: set[str]) -> str | None:
    for folder in and_above(os.path.dirname(draft.real)):
        if (above := plan.drafts.get(folder)) and above.state and not is_folder(above.state):
            return f"{above.name} is no longer a folder"
    if is_folder(draft.found) and not is_folder(draft.state) and moving.isdisjoint(subtree.and_above(draft.real)):
        for real, is_subfolder in subtree.walk(draft.real, moving):
            if not is_subfolder and (real not in plan.drafts or plan.drafts[real].state):
                return f"it is a folder now, and {plan.client.name_of(real)} stays in it"
    return None


def _is_other_than_folder(real: str) -> bool:
    try:
        return not stat.S_ISDIR(os.lstat(real).st_mode)
    except OSError:
        return False
