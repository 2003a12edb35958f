"""The part of an `undo` by client that goes by lines, and so gives the same answer as `diff` and `blame`.

A step takes one recorded change back from the version that it led to. That fails once a formatter has been over the
lines, and does harm if the change only carried others' text, as the pop of a stash does. So a file's steps are replaced
by one that removes the client's lines from the file as it is now, and brings back those that it removed. Its moves keep
their steps, which follow.

A file keeps its ordinary steps if it has no lines on record, or if the client's own edits are simply its latest
changes. All of this blocks.
"""

import contextlib
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise

from editd.core.authorship import content, reversal, shares
from editd.core.authorship.reversal import Commit, Reversal
from editd.core.authorship.weave import Manner, Origin
from editd.core.edit.draft import Draft
from editd.core.text.version import State, hash_in
from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.points import Point
from editd.service.history.history import History, head_moved_at
from editd.service.review.authorship import Authorship
from editd.service.review.changed_file import Whose, moves_in
from editd.service.review.scope import Chooser
from editd.service.review.weaves import has_other_lines, origin_of
from editd.service.undo.steps import Blocked, Step, Steps, VersionLost
from editd.system import git, paths
from editd.system.git import entries, forms
from editd.system.history import Recorded, lineage
from editd.system.history.clock import Clock
from editd.system.history.lineage import Lineage, Revision
from editd.system.history.records import is_folder_ref, ref_of

_AWAY = "another program has taken the work out of it, as a stash does. If it comes back, undo again"

_AT_ONCE = 200


@dataclass
class _File:
    """One file under its present name. `revisions` are those after the point that may be the client's."""

    real: str
    lineage: Lineage
    revisions: list[Revision]
    commit: Commit = field(default_factory=Commit)
    name_in_head: str | None = None

    @property
    def names(self) -> list[str]:
        return list(self.lineage.digests)


class LinesBack:
    """Call `rewrite` with the ordinary steps. It also notes what the reply has to say of the client's work."""

    def __init__(
        self, history: History, authorship: Authorship, whose: Whose, point: Point, unsaved: Mapping[str, State]
    ) -> None:
        self._history, self._weaves, self._comparer = history, authorship.weaves, authorship.comparer
        self._whose, self._point, self._unsaved = whose, point, unsaved
        self.maybe: list[tuple[str, int]] = []
        self.committed: set[str] = set()
        self.skipped: dict[str, str] = {}  # Each with the reason.

    def rewrite(self, steps: Steps, roots: list[str], is_chosen: Chooser) -> None:
        files = [file for file in self._files(roots) if any(map(is_chosen, file.names))]
        covered: dict[tuple[int, str], bool] = {}  # For each part, whether it is a move that is still to be taken back.
        own_steps, moves_back = list[Step](), list[Step]()
        planned = {step.parts[0] for step in steps.steps} | steps.carried
        for file in _with_commits(files, self._history.clock):
            own = [one for one in file.revisions if self._whose.owns(origin_of(one))]
            is_skipped = any((one.id, one.file.real) in steps.skipped for one in own)
            if is_skipped or not (found := self._reversal(file, own)):
                self._note_whole_changes(file, own)
                continue
            now, result = found
            movers = {origin for _, origin in moves_in(file.lineage)}
            for one in own:
                origin = origin_of(one)
                is_move = bool(one.file.moved_from) and (origin in movers or origin.manner is Manner.EDIT)
                covered[one.id, one.file.real] = is_move
            self._note_moves(file, movers)
            moves_back += self._moves_without_a_step(file, own, planned)
            self.committed.update([file.real] if result.committed else ())
            if result.away:
                self.skipped[file.real] = _AWAY
            taken = _parts(own, result)
            if result.blocked or ref_of(self._state(file, own, now, result)) != ref_of(now):
                change = Recorded(own[-1].id, own[-1].author, (), False, False, [])
                own_steps.append(step := Step(change, file.real, None, None, taken))
                step.by_lines = partial(self._make, file, own, step)
            else:
                steps.carried.update(taken)
        moves = [step for step in steps.steps if covered.get(step.parts[0])]
        for step in moves:
            step.is_only_move = True
        # A move onto an existing file is two changes of text, and its step stands for both.
        dropped = [step for step in steps.steps if covered.get(step.parts[0]) is False]
        steps.carried.update(part for step in dropped if step.moved_from for part in step.parts[1:])
        rest = [step for step in steps.steps if covered.get(step.parts[0]) is not False]
        steps.steps = sorted(own_steps, key=lambda step: -step.change.id) + rest + moves_back

    def _files(self, roots: list[str]) -> Iterator[_File]:
        """A record belongs to the file that has taken it furthest, and not to a later file of the old name."""
        whose, after = self._whose, 0 if self._point.is_commit else self._point.id
        touched = self._history.store.read(lineage.touched_by, whose.names, roots)
        reals = self._history.store.read(lineage.with_later_names, [real for real, id in touched.items() if id > after])
        records = {real: self._weaves.lineage(real) for real in reals if not paths.store_in(real)}
        moved_at = {
            real: max((r.id for r in one.revisions if r.file.moved_from), default=0) for real, one in records.items()
        }
        claimed = set[tuple[int, str]]()
        for real in sorted(records, key=lambda real: (-moved_at[real], real)):
            revisions = [one for one in records[real].revisions if (one.id, one.file.real) not in claimed]
            claimed.update((one.id, name) for one in revisions for name in (one.file.real, one.file.moved_from) if name)
            if self._point.is_time:  # Of a burst, only what came after that moment.
                revisions = [one for one in revisions if not 0 < one.file.time <= after]
            origins = ((one, origin_of(one)) for one in revisions if one.id > after)
            if revisions := [one for one, origin in origins if whose.owns(origin) or whose.may_own(origin)]:
                yield _File(real, records[real], revisions)

    def _reversal(self, file: _File, own: list[Revision]) -> tuple[State | None, Reversal] | None:
        """None if the file keeps its ordinary steps."""
        try:
            loaded = None if self._history.is_private(file.real) else self._comparer.load(file.real)
        except Refusal:
            return None
        now = self._unsaved.get(file.real) or (loaded.state if loaded else None)
        has_folder = any(is_folder_ref(one.file.before or one.file.after) for one in file.lineage.revisions)
        if has_folder or (has_other_lines(file.real, now) if now else os.path.lexists(file.real)):
            return None
        if own == file.revisions and _are_latest_edits(file, now):
            return None
        known = self._weaves.weave(file.real, now).change_ids()
        if any(one.id not in known and not (one.file.is_kept and _has_same_text(one)) for one in file.revisions):
            return None
        if own != file.revisions:
            wider = self._reverse(file, file.revisions, now)
            movers = (origin for _, origin in moves_in(file.lineage))
            ids = self._whose.left_out([*wider.undone, *wider.blocked, *movers])
            self.maybe += ((file.real, one.id) for one in file.revisions if one.id in ids)
        return now, self._reverse(file, own, now)

    def _reverse(self, file: _File, revisions: Collection[Revision], now: State | None) -> Reversal:
        """Others' lines in the middle of the client's stay. If that would break the syntax, they are in the way."""
        weave, ids = self._weaves.weave(file.real, now), {one.id for one in revisions}

        def is_mine(origin: Origin) -> bool:
            return origin.change_id in ids

        run = partial(reversal.reverse, weave, is_mine, file.commit, spares_committed=self._point.is_commit)
        found = run()
        if now and content.has_lines(now) and not any(map(content.is_whole_file, found.lines)):
            left = shares.state_between(found.lines, now, None)
            return run(is_strict=True) if shares.broken_line(file.real, left, now) else found
        return found

    def _state(self, file: _File, own: list[Revision], now: State | None, result: Reversal) -> State | None:
        """Lines say only whether a file may be run. Its other permissions are taken back change by change."""
        last = next((one.file.before for one in reversed(file.lineage.revisions) if one.file.before), None)
        mode = now.mode if now else last.mode if last else 0
        for before, after in ((one.file.before, one.file.after) for one in reversed(own)):
            if before and after and after.mode == mode and stat.S_IFMT(before.mode) == stat.S_IFMT(mode):
                mode = before.mode
        try:
            return content.state_of(result.lines, mode, self._history.store.version)
        except LookupError:
            if now and result.lines == content.lines_in(now):
                return now
            raise VersionLost(own[-1].id) from None

    def _make(self, file: _File, own: list[Revision], step: Step, draft: Draft) -> list[Blocked]:
        """The file may have changed since `rewrite`, so its lines are found again."""
        now, last = draft.state, own[-1].file.after
        if now and stat.S_ISDIR(now.mode):
            return [Blocked(step, "it is a folder now")]
        if now and last and now.mode != last.mode:
            draft.changeable()
        result = self._reverse(file, own, now)
        draft.state, draft.is_touched = self._state(file, own, now, result), True
        step.parts = _parts(own, result)
        blocked = []
        for one in reversed(own):
            if other := result.blocked.get(origin_of(one)):
                change = step.change._replace(id=one.id, author=one.author)
                reason = "a later change builds on its lines" if now else "it was deleted"
                blocked.append(Blocked(replace(step, change=change, parts=[], in_the_way=other), reason))
        return blocked

    def _moves_without_a_step(
        self, file: _File, own: list[Revision], planned: Collection[tuple[int, str]]
    ) -> Iterator[Step]:
        """A move that has been there and back, as through a stash, may seem undone or committed, and still stand."""
        real, revisions = file.real, {one.id: one for one in own}
        for old, origin in moves_in(file.lineage):
            one = revisions.get(origin.change_id)
            if one is None or (self._point.is_commit and real == file.name_in_head):
                return
            if (one.id, one.file.real) not in planned:
                change = Recorded(one.id, one.author, (), False, False, [])
                yield Step(change, real, None, None, [(one.id, real)], old, is_only_move=True)
            real = old

    def _note_moves(self, file: _File, movers: Collection[Origin]) -> None:
        if file.name_in_head == file.real and not self._point.is_commit:
            own = (origin for origin in movers if self._whose.owns(origin) and origin.change_id > self._point.id)
            self.committed.update(file.real for origin in own if origin.change_id < file.commit.after)

    def _note_whole_changes(self, file: _File, own: list[Revision]) -> None:
        """Without lines, a change is committed if HEAD has moved since, and agrees on whether the file exists."""
        standing = self._history.store.read(lineage.standing, file.revisions)
        self.maybe += ((file.real, one.id) for one in standing if one not in own)
        earlier = [one for one in standing if one in own and one.id < file.commit.after and one.file.is_kept]
        if earlier and not self._point.is_commit and bool(file.name_in_head) == bool(earlier[-1].file.after):
            self.committed.add(file.real)


def _with_commits(files: list[_File], clock: Clock) -> Iterator[_File]:
    """HEAD can have a client's work only if it has moved since. Few of its files are in memory at a time."""
    top_of, by_top = cache(worktrees.top_of), dict[str | None, list[_File]]()
    for file in files:
        by_top.setdefault(top_of(os.path.dirname(file.real)), []).append(file)
    yield from by_top.pop(None, ())
    for top, some in by_top.items():
        assert top is not None
        moved_at = head_moved_at(clock, top)
        for start in range(0, len(some), _AT_ONCE):
            batch = some[start : start + _AT_ONCE]
            with contextlib.suppress(git.GitError):
                _add_commits(top, moved_at, batch)
            yield from batch


def _add_commits(top: str, moved_at: int, files: list[_File]) -> None:
    names = [name for file in files for name in file.names if paths.is_within(name, top)]
    blobs = entries.in_commit(top, commit, names) if (commit := entries.head_commit(top)) else {}
    states = forms.states(top, {name: blobs[name] for name in names if name in blobs}, entries.MAX_COMPARED_BYTES)
    for file in files:
        file.name_in_head = next((name for name in file.names if name in blobs), None)
        is_untracked = file.name_in_head is None and os.path.lexists(file.real)
        file.commit = Commit(states.get(file.name_in_head or ""), 0 if is_untracked else moved_at)


def _are_latest_edits(file: _File, now: State | None) -> bool:
    own = file.revisions
    return (
        own == file.lineage.revisions[-len(own) :]
        and own[0].id > file.commit.after
        and all(origin_of(one).manner is Manner.EDIT and not one.file.moved_from for one in own)
        and all(earlier.file.after == later.file.before for earlier, later in pairwise(own))
        and (own[-1].file.after and own[-1].file.after.hash) == hash_in(now)
    )


def _has_same_text(revision: Revision) -> bool:
    before, after = revision.file.before, revision.file.after
    return (before and before.hash) == (after and after.hash)


def _parts(own: list[Revision], result: Reversal) -> list[tuple[int, str]]:
    """The records that count as undone. One that only carried text is not among them, nor is a move."""
    staying = {origin.change_id for origin in (*result.blocked, *result.away)}
    undone = {origin.change_id for origin in result.undone}
    return [
        (one.id, one.file.real)
        for one in own
        if (one.id in undone or _has_same_text(one)) and one.id not in staying and not one.file.moved_from
    ]
