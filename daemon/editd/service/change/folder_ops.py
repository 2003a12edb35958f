"""The ops of `apply` that move or delete a folder.

Each file in the folder that a search would list gets a draft, so it is guarded and recorded like any other. The rest
(ignored files, secrets, files past the size limit, FIFOs) has none. It is *carried*: a move takes it along unread, by
renaming the folder. A delete is refused because of it, unless tools make it again or git has it as it is.
"""

import os
import stat
from collections.abc import Container, Sequence
from typing import NamedTuple

from editd.core.edit import writing
from editd.core.edit.draft import Basis, Draft
from editd.core.text.version import is_folder
from editd.protocol.errors import Kind, Refusal
from editd.protocol.settings import Settings
from editd.service.backup import precious
from editd.service.change.plan import Plan, Target
from editd.service.clients.client import Client
from editd.service.history.history import History
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.system import disk, paths, subtree

_SHARE_OF_HISTORY = 4  # One change may record this fraction of history.max_bytes. More could be pruned at once.
_NAMED = 5


class _Reason(NamedTuple):
    """Why a file is carried."""

    kind: Kind
    words: str
    is_precious: bool = True


_IGNORED = _Reason("protected", "ignored")
_NOT_KEPT = _Reason("protected", "a secret, or the history is off")
_SPECIAL = _Reason("protected", "not a readable file")
_TOO_LARGE = _Reason("too_large", "too large for the history")


class _FolderOp(NamedTuple):
    number: int  # Its index among all the ops.
    source: str
    target: str | None  # None for a delete.


class FolderOps:
    """The folder ops of one request. `add` each in order, then `list_contents`, then `move` or `delete` in the plan."""

    def __init__(self, settings: Settings, state_folder: str, view: View, history: History, client: Client) -> None:
        self._state_folder, self._view, self._history, self._client = state_folder, view, history, client
        self._ops: list[_FolderOp] = []
        self._room = settings.history.max_bytes // _SHARE_OF_HISTORY
        self._drafted: dict[str, int | None] = {}  # With the index of the op that needs the draft.
        self._reasons: dict[str, _Reason] = {}  # For each carried file, by its name after the ops so far.
        self._carried_by: dict[int, dict[str, _Reason]] = {}
        self.carried: list[Target] = []  # The old and new names of what the moves carry.
        self.swept: list[str] = []  # What the deletes carry. They are refused if any of it is precious.

    def __len__(self) -> int:
        return len(self._ops)

    def __contains__(self, index: int) -> bool:
        return index in self._carried_by

    def is_folder_by_now(self, real: str) -> bool:
        """Whether a folder on disk has that name, once the moves so far are made."""
        return _is_real_folder(self._origins(real)[-1])

    def add(self, index: int, source: str, target: str | None) -> None:
        name = self._client.name_of(source)
        if any(paths.is_within(kept, source) for kept in (*self._client.reach(), self._state_folder)):
            raise Refusal("protected", f"{name} is or holds a workspace's root or editd's state. Name a folder in it.")
        if target and paths.is_within(target, source):
            raise Refusal("invalid_params", f"{name} cannot be moved into itself. Move it to another name first.")
        self._ops.append(_FolderOp(index, source, target))
        self._carried_by[index] = {}

    async def list_contents(self, named: Sequence[Target]) -> list[Target]:
        """The targets that the ops need besides the `named` ones: what is in the folders, under all its names."""
        if not self._ops:
            return []
        listed: set[str] = set()
        ignored: set[str] = set()  # Folders.
        roots: set[str] = set()
        for op in self._ops:
            origin = self._origins(op.source, op.number)[-1]
            listed.update(await self._view.workspaces.files_under(self._client, origin))
            tree = self._view.workspaces.use(self._client, self._client.root_of(origin) or self._client.root).tree
            roots.add(tree.root)
            ignored.update(precious.ignored_folders(tree, origin))
            for folder in filter(None, (origin, op.target)):
                self._drafted.update(dict.fromkeys(self._view.buffers.modified_under(folder), op.number))
        for target in named:
            self._drafted.update(dict.fromkeys(self._origins(target.real, target.op), target.op))
        await in_thread(self._sort_contents, listed)
        if self._reasons and self._history.is_recording and not all(op.target for op in self._ops):
            await in_thread(self._find_spare, roots, ignored)
        await in_thread(self._follow_moves)
        others = self._drafted.keys() - {target.real for target in named}
        return [Target(real, as_entry=True, op=self._drafted[real]) for real in sorted(others)]

    def move(self, plan: Plan, source: Draft, target: Draft) -> None:
        for draft in _at_or_beneath(plan, target.real):
            writing.require_absent(draft, f"`to` is the new name of {source.name} itself, and must be free.")
        for draft in _at_or_beneath(plan, source.real):
            if (moved := plan.drafts.get(subtree.moved(draft.real, source.real, target.real))) is None:
                assert plan.failures, "a name that could not be opened is counted against the op that needs it"
                continue
            _unlist(plan, draft, moved)
            is_writable, draft.is_writable = draft.is_writable, True  # A read-only file moves with its folder.
            writing.move(draft, moved, Basis())
            moved.configured, draft.is_writable = draft.configured, is_writable
        plan.unlisted -= {source.real, target.real}

    def delete(self, plan: Plan, index: int, folder: Draft, on_stale: str) -> None:
        if carried := {real: reason for real, reason in self._carried_by[index].items() if reason.is_precious}:
            some = [f"{self._client.name_of(real)} ({carried[real].words})" for real in sorted(carried)[:_NAMED]]
            more = f" and {len(carried) - _NAMED} more" if len(carried) > _NAMED else ""
            raise Refusal(
                carried[min(carried)].kind,
                f"{folder.name} holds what undo could not bring back: {', '.join(some)}{more}. "
                "If that is meant to go, remove it with a shell command first.",
            )
        for draft in _at_or_beneath(plan, folder.real):
            _unlist(plan, draft)
            writing.delete(draft, Basis(), on_stale)
        plan.unlisted.discard(folder.real)

    def _origins(self, real: str, index: int | None = None) -> list[str]:
        """`real` as op `index` names it, then each earlier name that it had. The last is its name on disk."""
        names = [real]
        for op in reversed(self._ops):
            if op.target and (index is None or op.number < index) and paths.is_within(names[-1], op.target):
                names.append(subtree.moved(names[-1], op.target, op.source))
        return names

    def _sort_contents(self, listed: Container[str]) -> None:
        """Decides for each thing in the folders whether it gets a draft or is carried."""
        for op in self._ops:
            origin = self._origins(op.source, op.number)[-1]
            try:
                for real, is_subfolder in subtree.walk(origin) if _is_real_folder(origin) else ():
                    if real in self._drafted or real in self._reasons or (is_subfolder and op.target):
                        continue
                    if not is_subfolder and (reason := self._reason_to_carry(op, real, real in listed)):
                        self._reasons[real] = reason
                    else:
                        self._drafted[real] = op.number
            except OSError as error:
                raise disk.refusal_for(error, self._client.name_of(error.filename)).adding(index=op.number) from None

    def _find_spare(self, roots: set[str], ignored: set[str]) -> None:
        """Marks the carried files that would be no loss. Each is judged in its own workspace, the innermost one."""
        left = set(self._reasons)
        for root in sorted(roots, key=len, reverse=True):
            inside = {real for real in left if paths.is_within(real, root)}
            left -= inside
            for real in inside.difference(precious.among(root, inside, ignored)):
                self._reasons[real] = self._reasons[real]._replace(is_precious=False)

    def _follow_moves(self) -> None:
        """Gives a draft to each later name of what has one, and notes what each op carries."""
        for op in self._ops:
            inside = [real for real in self._reasons if paths.is_within(real, op.source)]
            self._carried_by[op.number] = carried = {real: self._reasons.pop(real) for real in inside}
            if op.target:
                self._reasons.update((_after(op, real), reason) for real, reason in carried.items())
                self.carried += (Target(name, op=op.number) for real in carried for name in (real, _after(op, real)))
            else:
                self.carried += (Target(real, op=op.number) for real in carried)
                self.swept += carried
        names = set(self._drafted)
        while names:
            added = set()
            for op in self._ops:
                later = {_after(op, real) for real in names if op.target and paths.is_within(real, op.source)}
                names |= later
                added |= later - self._drafted.keys()
                self._drafted.update(dict.fromkeys(later - self._drafted.keys(), op.number))
            names = set(filter(os.path.lexists, added))  # Something else has that name at first, and may move too.

    def _reason_to_carry(self, op: _FolderOp, real: str, is_listed: bool) -> _Reason | None:
        history = self._history
        if not (history.is_recording or op.target) or history.is_private(real) or history.is_private(_after(op, real)):
            return _NOT_KEPT
        if not is_listed:
            return _IGNORED
        if (stamp := disk.look(real)) is None:
            return None
        if not (stat.S_ISLNK(stamp.mode) or (stat.S_ISREG(stamp.mode) and os.access(real, os.R_OK))):
            return _SPECIAL
        if stamp.size > min(self._room, self._view.files.limits.file_bytes):
            return _TOO_LARGE
        self._room -= stamp.size
        return None


def holds_folder(plan: Plan, draft: Draft) -> bool:
    """Whether a draft's name is a folder by now, if only because an earlier op has created a file beneath it."""
    return is_folder(draft.state) or (draft.state is None and bool(_at_or_beneath(plan, draft.real)))


def _is_real_folder(real: str) -> bool:
    return os.path.isdir(real) and paths.real(real) == real


def _after(op: _FolderOp, real: str) -> str:
    return subtree.moved(real, op.source, op.target or op.source)


def _at_or_beneath(plan: Plan, folder: str) -> list[Draft]:
    return [draft for real, draft in plan.drafts.items() if draft.state and paths.is_within(real, folder)]


def _unlist(plan: Plan, *names: Draft) -> None:
    """The reply names the folder, and of its files only those that another op has changed."""
    if not names[0].is_touched or names[0].real in plan.unlisted:
        plan.unlisted.update(draft.real for draft in names if not draft.is_touched)
