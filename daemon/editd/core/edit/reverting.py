"""The rules of taking a change back while keeping what came after it."""

import stat
from collections.abc import Collection

from editd.core.diff import rebase
from editd.core.edit.draft import Draft
from editd.core.text import encodings
from editd.core.text.text import Text, comparable
from editd.core.text.version import State, Version, hash_in, is_folder


def revert(draft: Draft, before: State | None, after: State | None, *, is_strict: bool = True) -> str | None:
    """Takes back as much as it can of the change from `before` to `after`. If not all, it says why, as a clause.

    If `is_strict`, a file that was made read-only since is refused, and one that is already put back is a conflict.
    """
    now = draft.state
    if is_folder(now) and not (is_folder(before) or is_folder(after)):
        now = None  # Whether the folder can give way is known only once the files in it have been dealt with.
    if is_strict and now and after and now.mode != after.mode and not is_folder(now):
        draft.changeable()
    draft.is_touched = True
    if before and after and now:
        conflict = _revert_bytes(draft, before, after, now)
        if draft.state and before.mode != after.mode == now.mode and not conflict:
            draft.state = draft.state._replace(mode=before.mode)
        return conflict
    if hash_in(now) == hash_in(after):
        draft.state = before
    elif hash_in(now) != hash_in(before) or (is_strict and not is_folder(before or after)):
        return "it was deleted" if now is None else "it has other content now"
    return None


def move_back(moved: Draft, origin: Draft) -> str | None:
    """Gives a file its earlier name, with all that was done to it since. If it cannot, it says why, as a clause."""
    if moved.state is None:
        return "it was deleted"
    if origin.state is not None and (is_folder(moved.state) or not is_folder(origin.state)):
        return f"{origin.name} exists again"
    origin.state, origin.moved_from = moved.state, moved.moved_from or (moved if moved.found else None)
    moved.state = moved.moved_from = None
    origin.is_touched = moved.is_touched = True
    return None


def pair_moves(drafts: Collection[Draft]) -> None:
    """Takes bytes that leave one file and appear in another for a move, so that the file's attributes go with them."""
    sources = {draft.moved_from for draft in drafts}
    gone = (draft for draft in drafts if draft.state is None and draft not in sources and not is_folder(draft.found))
    left = {draft.found.version.hash: draft for draft in gone if draft.found}
    for draft in drafts:
        is_new = draft.found is None and draft.moved_from is None
        source = left.pop(draft.state.version.hash, None) if draft.state and is_new else None
        if source and source.found and draft.state and source.found.mode == draft.state.mode:
            draft.state, draft.moved_from = source.found, source


def _revert_bytes(draft: Draft, before: State, after: State, now: State) -> str | None:
    is_same_kind = stat.S_IFMT(now.mode) == (stat.S_IFMT(after.mode) or stat.S_IFREG)
    if now.version.hash == after.version.hash and is_same_kind:
        keeps_kind = stat.S_IFMT(before.mode) in (0, stat.S_IFMT(now.mode))
        draft.state = State(before.version, now.mode) if keeps_kind else before
        return None
    if before.version.hash == after.version.hash:
        return None if is_same_kind else "it is another kind of file now"
    if any(draft.is_binary(state.version) or stat.S_ISLNK(state.mode) for state in (before, after, now)):
        return "it is not text, and has other content now"
    old, new, text = comparable(*(_as_lines(draft.text_of(state.version)) for state in (before, after, now)))
    if not old.bom == new.bom == text.bom:
        return "its encoding has changed"
    splices, conflicts = rebase.merge_hunks(new.body, old.body, text.body)
    if splices:
        draft.state = State(Version(text.spliced(splices)), now.mode)
    return str(conflicts[0]) if conflicts else None


def _as_lines(text: Text) -> Text:
    """Its bytes as they are, whatever each version declares. Only UTF-16 and -32 must be decoded to show lines."""
    return text if encodings.unit(text.encoding or encodings.UTF8) > 1 else Text(text.version, None)
