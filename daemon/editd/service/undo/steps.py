"""Turns the changes that an `undo` means into steps, and makes those in a plan. All of it blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from editd.core.authorship.weave import Origin
from editd.core.edit import reverting
from editd.core.edit.draft import Draft
from editd.core.text.version import State, size_of
from editd.protocol.errors import Refusal
from editd.service.backup import points
from editd.service.change.plan import Plan
from editd.service.review.scope import Chooser
from editd.service.undo import obstacles
from editd.service.undo.folders import FoldersBack
from editd.system import paths, subtree
from editd.system.history import Recorded, RecordedFile, Ref, Store, Undoes, queries
from editd.system.history.records import Note, has_copy, is_folder_ref

_Part = tuple[int, str]  # One file of one change: the change's id, and the path that the file had in it.


@dataclass
class Step:
    """Takes one file back from `after` to `before`. It stands for one change, or for several in a row."""

    change: Recorded  # The latest of them.
    real: str  # Where the file is now, after any moves by others.
    before: Ref | None
    after: Ref | None
    parts: list[_Part]
    moved_from: str | None = None
    # These three are for an undo by lines: see `lines.py`.
    by_lines: Callable[[Draft], list["Blocked"]] | None = None  # It makes the step, in place of `before` and `after`.
    is_only_move: bool = False  # Another step has dealt with the text.
    in_the_way: Origin | None = None


class Blocked(NamedTuple):
    """A step that could not be made, or only in part. `reason` is a clause."""

    step: Step
    reason: str


@dataclass
class Steps:
    """The steps, newest first, and the files that have none because they cannot be taken back."""

    changes: Sequence[Recorded]
    steps: list[Step] = field(default_factory=list)
    skipped: dict[_Part, str] = field(default_factory=dict)
    carried: set[_Part] = field(default_factory=set)  # Those that are undone with no step, as by their folder's.
    back: FoldersBack = field(default_factory=FoldersBack)

    @property
    def reals(self) -> set[str]:
        return {real for step in self.steps for real in (step.real, step.moved_from) if real} | self.back.reals

    def undoes(self, blocked: Sequence[Blocked]) -> Undoes:
        """A change is undone once no file of it is left that could still be taken back."""
        taken = self.carried.union(part for step in self.steps for part in step.parts) - {
            part for one in blocked for part in one.step.parts
        }
        whole, files = [], list[_Part]()
        for change in self.changes:
            standing = [(change.id, file.real) for file in change.files if not file.is_undone]
            done = [part for part in standing if part in taken]
            if (done or not standing) and all(part in taken or part in self.skipped for part in standing):
                whole.append(change.id)
            else:
                files += done
        return Undoes(tuple(whole), tuple(files))


def steps_for(store: Store, changes: Sequence[Recorded], is_chosen: Chooser) -> Steps:
    found, ids = Steps(changes), {change.id for change in changes}
    later_moves: dict[str, list[tuple[int, str]]] = {}
    for id, old, new in store.read(queries.moves_after, changes[-1].id) if changes else ():
        if id not in ids:
            later_moves.setdefault(old, []).append((id, new))
    last_step: dict[str, Step] = {}
    for change in changes:
        was_ignored, now_at = _ignored_before(store, change), {}
        folders = {
            file.real for file in change.files if file.moved_from and is_folder_ref(file.after) and is_chosen(file.real)
        }
        for file, source in _with_sources(change):
            real = _followed(file.real, change.id, later_moves) if file.after else file.real
            names = [file.real, *([source.real] if source else ())]
            if file.is_undone or paths.store_in(real) or not any(map(is_chosen, (real, *names))):
                continue
            if source and not has_copy(file.after) and not folders.isdisjoint(subtree.and_above(file.real)):
                found.carried.update((change.id, name) for name in names)
                continue
            now_at[file.real] = real
            step = Step(change, real, (source or file).before, file.after, [(change.id, name) for name in names])
            step.moved_from = source and source.real
            if reason := _why_not(step, file.note is Note.ARRIVED or (file.real in was_ignored and not source)):
                found.skipped |= dict.fromkeys(step.parts, reason)
            elif (later := last_step.get(real)) and later.before == step.after and not (source or later.moved_from):
                later.before = step.before  # So that many edits in a row are taken back without their versions.
                later.parts += step.parts
            else:
                found.steps.append(step)
                last_step.update(dict.fromkeys((real, *names), step))
        found.back.add(change, now_at)
    return found


def make_steps(store: Store, found: Steps, max_bytes: int, plan: Plan) -> list[Blocked]:
    """Only one step's versions are in memory at a time. `max_bytes` bounds all together, and so the time."""
    blocked, size = [], 0
    last = {step.moved_from or step.real: step for step in found.steps}
    for step in (step for step in found.steps if not (step.moved_from and is_folder_ref(step.after))):
        draft, reason = plan.drafts[step.moved_from or step.real], None
        if step.by_lines:
            blocked += step.by_lines(draft)
            size += size_of(draft.found, draft.state)
        elif step.is_only_move:  # A file that the client created has no name to go back to.
            reason = reverting.move_back(plan.drafts[step.real], draft) if plan.drafts[step.real].state else None
        else:
            before, after = states_of(store, step)
            size += size_of(before, after)
            reason = reverting.move_back(plan.drafts[step.real], draft) if step.moved_from else None
            reason = reason or reverting.revert(draft, before, after, is_strict=not step.change.is_outside)
        if size > max_bytes:
            message = "That is too much to undo at once. Undo some paths first, or use restore."
            raise Refusal("too_large", message, size=size, limit=max_bytes)
        blocked += [Blocked(step, reason)] if reason else []
        if last[draft.real] is step:
            plan.spool(draft)
    latest = {step.real: step for step in reversed(found.steps)} | last
    for real, reason in (*found.back.make(plan).items(), *obstacles.withdraw_obstructed(plan).items()):
        blocked.append(Blocked(latest.get(real, found.steps[0]), reason))
    for step, _ in blocked:
        if not plan.drafts[step.real].is_changed:
            obstacles.withdraw(plan.drafts[step.real])
    reverting.pair_moves(plan.drafts.values())
    return blocked


class VersionLost(Exception):
    """A version that the record names is no longer stored, or is damaged."""

    def __init__(self, change: int) -> None:
        self.change = change


def states_of(store: Store, step: Step) -> tuple[State | None, State | None]:
    before, after = store.state(step.before), store.state(step.after)
    if (step.before and not before) or (step.after and not after):
        raise VersionLost(step.change.id)
    return before, after


def _with_sources(change: Recorded) -> Iterator[tuple[RecordedFile, RecordedFile | None]]:
    """Each file, last first. One that was moved comes with the record of its old name, which then has no turn."""
    gone = {file.real: file for file in change.files if file.after is None}
    # Format 1 did not note moves, but the same bytes under a new name are one.
    by_ref = {file.before: file for file in gone.values() if file.is_kept and not is_folder_ref(file.before)}
    named = {file.moved_from for file in change.files}
    sources = {}
    for file in change.files:
        if file.before is None and file.note is not Note.ARRIVED:
            alike = by_ref.get(file.after) if not change.is_outside else None
            old = file.moved_from or (alike.real if alike and alike.real not in named else "")
            if source := gone.pop(old, None):
                sources[file.real] = source
    for file in reversed(change.files):
        if file.after or file.real in gone:
            yield file, sources.get(file.real)


def _followed(real: str, after: int, moves: dict[str, list[tuple[int, str]]]) -> str:
    while move := next((move for move in moves.get(real, ()) if move[0] > after), None):
        after, real = move
    return real


def _ignored_before(store: Store, change: Recorded) -> set[str]:
    """Files that seem new in an outside change only because it stopped ignoring them."""
    if not change.is_outside:
        return set()
    new = [file.real for file in change.files if file.before is None]
    return points.ignored_by(store, {file.real: file.before for file in change.files}, new)


def _why_not(step: Step, has_arrived: bool) -> str | None:
    if has_arrived:
        return obstacles.ARRIVED
    if not has_copy(step.before):
        return obstacles.NO_COPY_THEN
    return None if has_copy(step.after) else obstacles.NO_COPY_NOW
