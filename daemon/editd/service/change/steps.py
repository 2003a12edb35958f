"""Turns a finished plan into the steps of a save. Safe in any thread."""

import os
import stat
from collections.abc import Iterator, Sequence
from itertools import takewhile

from editd.core.edit.draft import Draft
from editd.core.text.version import folder_state, hash_in, is_folder
from editd.service.change.plan import Plan
from editd.system import disk
from editd.system.saving import Step
from editd.system.subtree import and_above


def steps_for(plan: Plan, removes_emptied: bool) -> list[Step]:
    """For all but the files with unsaved text."""
    changed = plan.changed
    # When a folder moves, even a file that ends up as it was may have to be put back or replaced.
    has_folders = any(is_folder(draft.found) or is_folder(draft.state) for draft in changed)
    drafts = plan.drafts.values() if has_folders else changed
    steps = [_step(draft) for draft in drafts if not plan.found[draft.real].is_buffer]
    return steps + list(_emptied(plan, changed)) if removes_emptied else steps


def _step(draft: Draft) -> Step:
    source = draft.moved_from
    if not (source and source.found and draft.state) or (source is draft and not is_folder(draft.state)):
        return Step(draft.real, draft.found, draft.state)
    is_unchanged = hash_in(source.found) == hash_in(draft.state) and source.found.mode == draft.state.mode
    return Step(draft.real, draft.found, draft.state, source.real, is_unchanged and source.state is None)


def _emptied(plan: Plan, changed: Sequence[Draft]) -> Iterator[Step]:
    """Removals of the folders above what is removed. The saver leaves each one that is not empty."""
    folders: set[str] = set()
    for parent in {os.path.dirname(draft.real) for draft in changed if draft.state is None}:
        folders.update(takewhile((plan.client.root_of(parent) or parent).__ne__, and_above(parent)))
    for real in folders - plan.drafts.keys() - set(plan.client.roots):
        stamp = disk.look(real)
        if stamp and stat.S_ISDIR(stamp.mode) and os.access(os.path.dirname(real), os.W_OK):
            yield Step(real, folder_state(stamp.mode), None)
