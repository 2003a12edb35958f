"""Checks that the names which a change creates, removes and moves fit the disk and one another. Safe in any thread."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from editd.core.edit.draft import Draft
from editd.core.text.version import is_folder
from editd.protocol import advice
from editd.protocol.errors import Refusal
from editd.system import disk, paths
from editd.system.subtree import and_above, walk


def problems(drafts: Mapping[str, Draft], changed: Sequence[Draft]) -> Iterator[tuple[Draft, Refusal]]:
    """Each draft that cannot be saved as it is, with the reason."""
    moves = [draft for draft in changed if is_folder(draft.state) and draft.moved_from]
    moving = {end.real for draft in moves for end in (draft, draft.moved_from) if end}
    checked: set[tuple[str, bool]] = set()
    for draft in changed:
        parent = os.path.dirname(draft.real)
        if moving and not moving.isdisjoint(and_above(parent)):
            continue  # Its folder takes it along.
        try:
            if not (draft.found and draft.state) and (parent, draft.may_create_parents) not in checked:
                _require_parent(draft, parent, drafts)
                checked.add((parent, draft.may_create_parents))
            if is_folder(draft.found) and draft.state and not is_folder(draft.state):
                _require_emptied(draft, drafts, moving)
        except Refusal as refusal:
            yield draft, refusal
    if len(drafts) > 1:
        yield from _beneath_files(drafts)
        for first, draft in further_links(changed):
            message = f"{first.name} and {draft.name} are hard links to one file. Make all its changes under one name."
            yield draft, Refusal("invalid_params", message, path=draft.name)


def _require_parent(draft: Draft, folder: str, drafts: Mapping[str, Draft]) -> None:
    """Creating or removing a name needs a folder that can be written."""
    name = draft.name
    makers = (other for other in drafts.values() if other.state and other.may_create_parents)
    if not (
        os.path.isdir(folder)
        or draft.may_create_parents
        or any(paths.is_within(other.real, folder) for other in makers)
    ):
        raise Refusal("not_found", f"The folder of {name} does not exist. {advice.CREATE_PARENTS}", path=name)
    while os.path.islink(folder) or not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise Refusal("permission", f"The folder of {name} is read-only. Choose another, or make it writable.")


def _require_emptied(draft: Draft, drafts: Mapping[str, Draft], moving: set[str]) -> None:
    """A file can take a folder's name only if the change deals with every file in that folder."""
    for real, is_subfolder in () if draft.real in moving else walk(draft.real, moving):
        if not (is_subfolder or real in drafts):
            held = draft.name + real.removeprefix(draft.real)
            raise Refusal("exists", f"{draft.name} is a folder that holds {held}. Move that away.", path=draft.name)


def _beneath_files(drafts: Mapping[str, Draft]) -> Iterator[tuple[Draft, Refusal]]:
    one_in_each_folder = {os.path.dirname(real): draft for real, draft in drafts.items() if draft.state}
    for parent, draft in one_in_each_folder.items():
        for above in map(drafts.get, and_above(parent)):
            if above and above.state and not is_folder(above.state):
                message = f"{above.name} would be both a file and the folder of {draft.name}. Rename one."
                yield draft, Refusal("not_a_file", message)


def further_links(changed: Iterable[Draft]) -> Iterator[tuple[Draft, Draft]]:
    """For each draft that rewrites the same file as an earlier one, through a hard link: the first one, and it."""
    rewritten = [draft for draft in changed if draft.found and draft.state and not draft.moved_from]
    by_file: dict[Hashable, Draft] = {}
    for draft in rewritten if len(rewritten) > 1 else ():
        if (first := by_file.setdefault(disk.identity(draft.real), draft)) is not draft:
            yield first, draft
