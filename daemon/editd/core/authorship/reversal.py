"""A file without one author's changes, and git's index without what an undo took back.

An author's lines go, in whatever form they have been given since, and what it removed comes back, others' uncommitted
lines too. If it took back another's change, as `git reset --hard` does, that change is made again, unless this would
remove another's uncommitted line or a whole file. Text that it only carried there and back has no trace of it.

A stroke is *blocked*, and stays, if a stroke that stays has replaced some of its lines. One that only formatted
those lines then stays without a word, since they are the other's now.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import NamedTuple

from editd.core.authorship import content
from editd.core.authorship.separation import IsMine, Row, placed
from editd.core.authorship.weave import UNKNOWN, Line, Manner, Origin, Stroke, Weave, writer
from editd.core.text.version import State


class Commit(NamedTuple):
    """The file as git's HEAD has it. Changes with a greater id than `after` are later than that."""

    state: State | None = None
    after: int = 0


class Reversal(NamedTuple):
    """The file's lines afterwards, and what became of the author's changes."""

    lines: list[bytes]
    undone: set[Origin]
    committed: set[Origin]  # Those of them that the commit seems to have.
    blocked: dict[Origin, Origin]  # Each with the change that is in its way.
    away: set[Origin]  # A program has taken them out of the file, and may bring them back.


def reverse(
    weave: Weave, is_mine: IsMine, commit: Commit, *, spares_committed: bool = False, is_strict: bool = False
) -> Reversal:
    """With `is_strict`, a stroke is also blocked by another's lines in the middle of its own."""
    in_commit = {row.line for row in placed(weave, commit.state)}
    weave = weave.given_commit(in_commit, commit.after)
    run = _Run(weave, is_mine, in_commit, commit.after)
    mine = [stroke for stroke in weave.strokes() if is_mine(stroke.origin)]
    wanted = [stroke for stroke in mine if run.is_work(stroke) and not (spares_committed and stroke in run.committed)]
    blocked: dict[Stroke, Origin] = {}
    while True:
        run.choose([stroke for stroke in wanted if stroke not in blocked], blocked)
        if not (found := dict(run.obstacles(is_strict))):
            break
        blocked |= {stroke: blocked.get(other, other.origin) for stroke, other in found.items()}
    undone = [stroke for stroke in wanted if stroke in run.chosen]
    return Reversal(
        [line.text for line in weave.lines if run.is_left(line)],
        {stroke.origin for stroke in undone},
        {stroke.origin for stroke in undone if stroke in run.committed and run.has_effect(stroke)},
        {stroke.origin: other for stroke, other in blocked.items() if is_mine(stroke.origin) and not stroke.formats},
        {stroke.origin for stroke in mine if run.is_away(stroke)},
    )


class _Run:
    """What the file would be without the `chosen` strokes."""

    def __init__(self, weave: Weave, is_mine: IsMine, in_commit: set[Line], commit_made_by: int) -> None:
        self._weave, self._is_mine, self._in_commit = weave, is_mine, in_commit
        self._withdrawing = {one.origin for line in weave.lines if (one := weave.fate(line).withdrawn)}
        self.committed = self._committed_strokes(commit_made_by)
        self.chosen: set[Stroke] = set()

    def is_work(self, stroke: Stroke) -> bool:
        fate = self._weave.fate
        if stroke.formats and stroke.origin.manner is not Manner.EDIT and any(map(self._is_anothers, stroke.old)):
            return False
        own = [line for line in stroke.new if line.added is stroke]
        if own:
            return any(not (by := fate(line).withdrawn) or self._is_mine(by.origin) for line in own)
        back = [line for line in stroke.new if fate(line).returned is stroke]
        if stroke.origin.manner is Manner.EDIT or not back:
            return True
        if any(line.text == content.EXISTS or self._is_anothers(line) for line in back):
            return False
        removers = filter(None, (fate(line).remover for line in stroke.old))
        if any(remover.origin.change_id < stroke.origin.change_id for remover in removers):
            return False  # It has made an earlier replacement again. Without it, the file would have neither side.
        # To bring back only what a program removed is most likely the repair of an accident.
        removals = {(fate(line).removed or UNKNOWN).origin.manner for line in back}
        return stroke.origin in self._withdrawing or Manner.EDIT in removals

    def is_away(self, stroke: Stroke) -> bool:
        by = [self._weave.fate(line).withdrawn for line in stroke.new if line.added is stroke]
        carriers = [one.origin for one in by if one and one is not UNKNOWN]
        return any(one.manner is Manner.PROGRAM and not self._is_mine(one) for one in carriers)

    def has_effect(self, stroke: Stroke) -> bool:
        lines = (*stroke.old, *stroke.new)
        return any(self.is_left(line) != self._weave.is_alive(line) or line in self._in_commit for line in lines)

    def choose(self, strokes: list[Stroke], blocked: Collection[Stroke]) -> None:
        """With a stroke goes the formatting of its lines."""
        self.chosen = set(strokes)
        while strokes:
            for line in strokes.pop().new:
                later = self._weave.fate(line).remover
                if later and later.formats and later not in self.chosen and later not in blocked:
                    self.chosen.add(later)
                    strokes.append(later)

    def is_left(self, line: Line) -> bool:
        withdrawn, removed, returned = self._weave.fate(line)
        if line.added in self.chosen or (withdrawn and withdrawn not in self.chosen):
            return False
        if not removed or removed in self.chosen:
            return True
        return returned is not None and (
            returned not in self.chosen or (not withdrawn and self._is_anothers(line) and self._weave.is_alive(line))
        )

    def obstacles(self, is_strict: bool) -> Iterator[tuple[Stroke, Stroke]]:
        """Chosen strokes that must stay, each with the stroke that is in its way."""
        weave = self._weave
        left = [line for line in weave.lines if self.is_left(line) and not content.is_incidental(line.text)]
        if left and not any(line.text == content.EXISTS for line in left):
            yield from self._without_a_file(left)
        places = dict(zip(left, count()))
        for stroke in self.chosen:
            if other := self._replacer(stroke) or self._repeater(stroke, left, places):
                yield stroke, other
        if is_strict:
            yield from self._around_others()

    def _without_a_file(self, left: list[Line]) -> Iterator[tuple[Stroke, Stroke]]:
        """Others have added to the file that would go, or have deleted the one to which lines would come back."""
        weave = self._weave
        if weave.live:
            marker, other = weave.live[0], left[0].added or UNKNOWN
            causes = {marker.added, weave.fate(marker).returned}
        else:
            other, causes = weave.deletion(), set(self.chosen)
        yield from ((stroke, other) for stroke in self.chosen if stroke in causes)

    def _replacer(self, stroke: Stroke) -> Stroke | None:
        """A stroke that stays, and has replaced one of its lines or removed all that it put in place of others."""
        fates = [self._weave.fate(line) for line in stroke.new if not content.is_incidental(line.text)]
        later = [by for fate in fates if not fate.withdrawn and (by := fate.remover) and by not in self.chosen]
        later = [by for by in later if by.origin.change_id >= stroke.origin.change_id or by.origin.by is None]
        if stroke.formats and not self._is_mine(stroke.origin):
            later += (by for line in stroke.old if self._is_anothers(line) and (by := writer(line, self._in_commit)))
            return later[0] if later else None
        is_all_gone = stroke.old and len(later) == len(fates)
        return next((by for by in later if by.new or is_all_gone), None)

    def _repeater(self, stroke: Stroke, left: list[Line], places: dict[Line, int]) -> Stroke | None:
        """A later stroke that has written again, in the same place, the lines that would come back."""
        back = [line for line in stroke.old if line in places and not self._weave.is_alive(line)]
        if not any(line.text.strip() for line in back):
            return None
        start, end, size = places[back[0]], places[back[-1]] + 1, len(back)
        for beside in (left[max(start - size, 0) : start], left[end : end + size]):
            are_later = all(line.added and line.added.origin.change_id > stroke.origin.change_id for line in beside)
            if are_later and [line.text for line in beside] == [line.text for line in back]:
                return beside[0].added
        return None

    def _around_others(self) -> Iterator[tuple[Stroke, Stroke]]:
        inner: dict[Stroke, Stroke | None] = {}
        for line in self._weave.live:
            if (stroke := writer(line, self._in_commit)) and stroke in self.chosen:
                if other := inner.get(stroke):
                    yield stroke, other
                inner[stroke] = None
            elif stroke:
                inner = dict.fromkeys(inner, stroke)

    def _is_anothers(self, line: Line) -> bool:
        """Whether it is another author's uncommitted line."""
        stroke = None if line in self._in_commit else writer(line, self._in_commit)
        return stroke is not None and not stroke.formats and not self._is_mine(stroke.origin)

    def _committed_strokes(self, after: int) -> set[Stroke]:
        """Those that made a line of the commit, or one that it replaced, and those whose removal the commit shows."""
        fate, found = self._weave.fate, set[Stroke]()
        waiting = [line for line in self._in_commit if line.added and _speaks_for(line, line.added.new)]
        while waiting:
            if (stroke := waiting.pop().added) and stroke not in found:
                found.add(stroke)
                waiting += stroke.old
        pending, waiting = set[Stroke](), list(self._in_commit)  # Those that changed what the commit still has.
        while waiting:
            stroke = fate(line := waiting.pop()).remover
            if stroke and stroke not in pending and _speaks_for(line, stroke.old):
                pending.add(stroke)
                waiting += (line for line in stroke.new if line.added is stroke)
        for stroke in self._weave.strokes():
            if (
                stroke.origin.change_id < after
                and stroke not in pending
                and not any(map(self._weave.is_alive, stroke.new))
            ):
                # To remove one's own uncommitted lines leaves nothing to commit.
                writers = (writer(line, self._in_commit) for line in stroke.old if fate(line).remover is stroke)
                if any(not (one and self._is_mine(one.origin)) or one in found for one in writers):
                    found.add(stroke)
        return found


def _speaks_for(line: Line, together: Iterable[Line]) -> bool:
    """Which brace or blank line a commit has is a guess. So one counts only if its stroke has nothing more telling."""
    return content.is_telling(line.text) or not any(content.is_telling(other.text) for other in together)


def unstaged(weave: Weave, change_id: int, commit: State | None, index: State | None) -> list[bytes] | None:
    """The index's lines without what the undo `change_id` took back, or None if none of that is staged."""
    changed = weave.changed_by(change_id)
    committed, staged = ({row.line: row for row in placed(weave, state)} for state in (commit, index))
    out, waiting = set(), [line for line in changed if not weave.is_alive(line)]
    while waiting:  # An earlier form of a line may be what is staged.
        if (line := waiting.pop()) not in out and line not in committed and not weave.is_alive(line):
            out.add(line)
            waiting += line.added.old if line.added else ()
    back, has_crlf = dict[Line, Row](), index is not None and b"\r\n" in index.version.data
    for line in (line for line in changed if weave.is_alive(line)):
        forms = _forms(line)
        if not staged.keys().isdisjoint(forms):
            continue
        remover = weave.fate(line).removed or UNKNOWN
        if in_commit := {form: committed[form] for form in forms if form in committed}:
            back |= in_commit
        elif any(new in out and new in staged for new in remover.new):  # It is another's, and was not committed.
            back[line] = Row(line.text if has_crlf else line.text.replace(b"\r\n", b"\n"), line, True)
    return _restaged(weave, staged, out, back) if back or not out.isdisjoint(staged) else None


def index_without(weave: Weave, is_mine: IsMine, commit: State | None, index: State | None) -> list[bytes]:
    """The index's lines without one author's work, which must not be entangled with another's."""
    committed, staged = ({row.line: row for row in placed(weave, state)} for state in (commit, index))

    def is_own(stroke: Stroke | None) -> bool:
        return stroke is not None and is_mine(stroke.origin)

    out = {line for line in staged if line not in committed and is_own(writer(line, committed))}
    gone = (line for line in committed if line not in staged)
    back = {line: committed[line] for line in gone if is_own(weave.fate(line).remover or weave.fate(line).removed)}
    return _restaged(weave, staged, out, back)


def _restaged(weave: Weave, staged: dict[Line, Row], out: set[Line], back: dict[Line, Row]) -> list[bytes]:
    places = dict(zip(weave.lines, count()))
    numbered, place = list[tuple[int, Row]](), -1
    for row in (*staged.values(), *back.values()):
        place = places.get(row.line, place)
        numbered += [] if row.line in out else [(place, row)]
    return [row.text for _, row in sorted(numbered, key=lambda entry: entry[0])]


def _forms(line: Line) -> set[Line]:
    """The line, and those that it was before it was formatted."""
    found, waiting = set[Line](), [line]
    while waiting:
        if (line := waiting.pop()) not in found:
            found.add(line)
            waiting += line.added.old if line.added and line.added.formats else ()
    return found
