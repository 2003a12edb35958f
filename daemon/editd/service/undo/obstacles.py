"""Why `undo` and `restore` leave a file alone: it has no copy, or its name has changed between file and folder."""

import os
import stat
from collections.abc import Collection

from editd.core.edit.draft import Draft
from editd.core.text.version import is_folder
from editd.service.change import naming
from editd.service.change.plan import Plan, Target
from editd.system.history.records import ref_of
from editd.system.subtree import and_above, walk

NO_COPY_NOW = "there is no copy of it as it is now, so it stays"
NO_COPY_THEN = "there is no copy of it as it was"
ARRIVED = "it was ignored or skipped before, or was renamed from a file with no copy, so it stays"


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
        are_alike = len({ref_of(draft.state) for draft in drafts if draft.state}) == 1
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
    if is_folder(draft.found) and not is_folder(draft.state) and moving.isdisjoint(and_above(draft.real)):
        for real, is_subfolder in walk(draft.real, moving):
            if not is_subfolder and (real not in plan.drafts or plan.drafts[real].state):
                return f"it is a folder now, and {plan.client.name_of(real)} stays in it"
    return None


def _is_other_than_folder(real: str) -> bool:
    try:
        return not stat.S_ISDIR(os.lstat(real).st_mode)
    except OSError:
        return False
