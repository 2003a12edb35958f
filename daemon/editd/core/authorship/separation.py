"""Divides the real difference between a base and a file among its authors.

The lines that differ are those of a shortest diff of the two, so nothing is invented. Only filler, such as a brace,
that one author removed and another added beside it counts on both sides, or neither's patch would be whole. The weave
is asked which stroke added or removed each line. Strokes form one *part* if one replaced lines that the other added
since the base. So a replacement stays whole, and the parts together are the whole difference.

A part is the work of whoever made all of its strokes, and is entangled if several did. A stroke that only formats
counts only in a part that has no others. A part also *needs* another if the base has no place for it without that: its
lines are in the middle of the other's, or in a file that the other created.
"""

import math
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, groupby, takewhile
from typing import NamedTuple

from rapidfuzz import fuzz, process

from editd.core.authorship import content
from editd.core.authorship.weave import UNKNOWN, Fate, Line, Manner, Origin, Stroke, Weave, writer
from editd.core.text.version import State, Version

IsMine = Callable[[Origin], bool]

_ALIKE_PERCENT, _MAX_JUDGED_LINES = 60, 20


@dataclass(eq=False)
class Part:
    """Changed lines that can only be had together. `line` is where they start in the file, from 1."""

    origins: set[Origin] = field(default_factory=set)
    needs: set["Part"] = field(default_factory=set)
    line: int = 0
    added: int = 0
    removed: int = 0

    def others(self, is_mine: IsMine) -> set[Origin]:
        """The changes that keep it from being one author's alone."""
        return {origin for part in (self, *self.needs) for origin in part.origins if not is_mine(origin)}


class Row(NamedTuple):
    """A line of the base, of the file, or of both. Only in the last case it has no part."""

    text: bytes  # In the base's form.
    line: Line
    is_in_base: bool
    part: Part | None = None


class Difference(NamedTuple):
    """The rows from the base to the file."""

    rows: list[Row]
    parts: list[Part]

    def base_with(self, parts: Collection[Part]) -> list[bytes]:
        return [row.text for row in self.rows if row.is_in_base != (row.part in parts)]

    def file_without(self, parts: Collection[Part]) -> list[bytes]:
        """In the file's own form."""
        return [row.line.text for row in self.rows if not row.part or row.is_in_base == (row.part in parts)]


def separate(weave: Weave, base: State | None, now: State | None, base_made_by: float = math.inf) -> Difference:
    """`now` is the weave's latest version in the base's form, which may have other line ends.

    Changes with a greater id than `base_made_by` are later than the base.
    """
    texts, living = content.lines_in(base), content.lines_in(now)
    known = _located(weave, base, texts, living)
    weave = weave.given_commit(known, base_made_by)
    if texts and not living:  # Whatever others did to its lines before, the whole file went with one change.
        part = Part({weave.deletion().origin}, line=1, removed=sum(map(content.is_text, texts)))
        return Difference([Row(text, Line(text), True, part) for text in texts], [part])
    found = weave.find(texts, living, known)
    _keep_braces_apart(weave, found, known)
    rows, in_base = list(_rows(weave, texts, living, found, known)), set(known)
    strokes, groups = _strokes(weave, rows), _Groups()
    _explain_displaced(weave, rows, strokes, in_base, groups)
    _link(weave, list(filter(None, strokes)), in_base, in_base.union(filter(None, found)), groups)
    parts, number = groups.parts(), 1
    for at, (row, stroke) in enumerate(zip(rows, strokes, strict=True)):
        is_text = content.is_text(row.text)
        if stroke:
            part = parts[stroke]
            part.line = part.line or number
            part.added += is_text and not row.is_in_base
            part.removed += is_text and row.is_in_base
            rows[at] = row._replace(part=part)
        number += is_text and not (stroke and row.is_in_base)
    _note_needs(rows)
    return Difference(rows, list(dict.fromkeys(row.part for row in rows if row.part)))


def placed(weave: Weave, state: State | None) -> list[Row]:
    """The lines of a version in git's form, as lines of the weave. One that the file never had gets a new one."""
    texts = content.lines_in(state)
    has_crlf = state is not None and b"\r\n" in state.version.data
    living = [line.text if has_crlf else line.text.replace(b"\r\n", b"\n") for line in weave.live]
    return [Row(text, line, True) for text, line in zip(texts, _located(weave, state, texts, living), strict=True)]


def origins_between(weave: Weave, old: State | None, new: State | None) -> set[Origin]:
    """The changes by which one version in git's form differs from another. The file need not have had either."""
    if old and not new:
        return {weave.deletion().origin}
    before, after = ({row.line for row in placed(weave, state)} for state in (old, new))
    shared = {line.text for line in before if line.added is UNKNOWN} & {line.text for line in after}
    strokes = [writer(line, before) for line in after - before if not (line.added is UNKNOWN and line.text in shared)]
    for line in before - after:
        if not (line.added is UNKNOWN and line.text in shared):
            strokes.append(weave.fate(line).remover or weave.fate(line).removed)
    real = [stroke or UNKNOWN for stroke in strokes if not (stroke and stroke.formats)]
    return {stroke.origin for stroke in real or filter(None, strokes)}


def wiped_out(weave: Weave, difference: Difference) -> set[Origin]:
    """The changes whose lines a program has all removed, and not just reworded.

    Such a change is still a part of the difference if it had replaced lines of the base, but its work is gone.
    """
    in_base = {row.line for row in difference.rows if row.is_in_base}
    written: dict[Origin, list[Line]] = {}
    for line in weave.lines:
        remover = weave.fate(line).remover
        is_reformatted = remover and remover.formats  # The formatter's lines are judged in its place.
        if content.is_telling(line.text) and not is_reformatted and (stroke := writer(line, in_base)):
            written.setdefault(stroke.origin, []).append(line)

    def is_wiped(line: Line) -> bool:
        remover = weave.fate(line).remover
        if remover is None or remover.origin.manner is Manner.EDIT:
            return False
        texts = [new.text.strip() for new in remover.new]
        return not process.extractOne(line.text.strip(), texts, scorer=fuzz.ratio, score_cutoff=_ALIKE_PERCENT)

    gone = (origin for origin, lines in written.items() if not any(map(weave.is_alive, lines)))
    return {origin for origin in gone if all(map(is_wiped, written[origin][:_MAX_JUDGED_LINES]))}


class Run(NamedTuple):
    """Lines `start` to `end`, from 1, that one change wrote."""

    start: int
    end: int
    origin: Origin


def blame(weave: Weave, committed: Callable[[], State | None], *, only_uncommitted: bool = False) -> list[Run]:
    """Lines whose change is not on record are left out. `committed` is asked only if the answer depends on it."""
    lines = [line for line in weave.live if content.is_text(line.text)]
    strokes = [line.added for line in lines]
    if only_uncommitted or any((line.added and line.added.formats) or weave.fate(line).returned for line in lines):
        in_base = {row.line for row in placed(weave, committed())}
        removers = _removers(weave, in_base)
        for at, line in enumerate(lines):
            is_new = line not in in_base and _is_new_work(line, weave.fate(line), removers)
            strokes[at] = weave.fate(line).returned if is_new else writer(line, in_base)
            strokes[at] = None if only_uncommitted and line in in_base else strokes[at]
    runs, number = [], 1
    for origin, together in groupby(strokes, lambda stroke: stroke.origin if stroke else None):
        size = len(list(together))
        if origin and origin.by is not None:
            runs.append(Run(number, number + size - 1, origin))
        number += size
    return runs


def _located(weave: Weave, state: State | None, texts: list[bytes], living: list[bytes]) -> list[Line]:
    """The file may have had that version, perhaps with other line ends. A partial commit is a mix of several."""
    if (lines := weave.lines_of(state)) is None and state and content.has_lines(state):
        lines = weave.lines_of(State(Version(state.version.data.replace(b"\n", b"\r\n")), state.mode))
    if lines is None:
        lines = [line or Line(text, UNKNOWN) for line, text in zip(weave.find(texts, living), texts, strict=True)]
    return lines


def _keep_braces_apart(weave: Weave, found: list[Line | None], known: list[Line]) -> None:
    """Puts the `known` lines in `found` where a diff is shorter only by taking one author's filler for another's."""
    in_base = set(known)
    for agrees, run in groupby(range(len(found)), lambda at: found[at] is known[at] and weave.is_alive(known[at])):
        numbers = [] if agrees else list(run)
        taken = {at: line for at in numbers if (line := found[at]) and line is not known[at] and weave.is_alive(line)}
        if not taken or not all(map(_is_filler, taken.values())):
            continue
        strokes = {writer(line, in_base) for line in taken.values()} | {weave.fate(known[at]).remover for at in taken}
        is_mixed = len({stroke and (stroke.origin.by, stroke.formats) for stroke in strokes}) > 1
        if is_mixed and any(content.is_telling(known[at].text) for at in numbers):
            for at in numbers:
                found[at] = None if known[at].added is UNKNOWN else known[at]


def _is_filler(line: Line) -> bool:
    """Whether it is a brace or a blank line, or lies within a statement or block that was written with it."""
    if not (content.is_telling(line.text) or line.text == content.EXISTS):
        return True
    above = takewhile(lambda other: other is not line, line.added.new if line.added else ())
    return any(content.is_telling(other.text) and _depth(other) < _depth(line) for other in above)


def _depth(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip())


def _rows(
    weave: Weave, texts: list[bytes], living: list[bytes], found: list[Line | None], known: list[Line]
) -> Iterator[Row]:
    """In the weave's order. A line of the base that has no place in that comes as early as it can."""
    numbers = {line: number for number, line in enumerate(found) if line}
    alive, at = dict(zip(weave.live, living, strict=True)), 0
    for line in (*weave.lines, None):
        while at < len(found) and found[at] is None:
            yield Row(texts[at], Line(texts[at], UNKNOWN) if weave.is_alive(known[at]) else known[at], True)
            at += 1
        if line and line in numbers:
            yield Row(texts[at], line, True)
            at += 1
        elif line and line in alive:
            yield Row(alive[line], line, False)


def _strokes(weave: Weave, rows: list[Row]) -> list[Stroke | None]:
    """The stroke of each row that differs. Lines of unknown origin have one for each run of changed lines."""
    alive = set(weave.live)
    removers = _removers(weave, (row.line for row in rows if row.is_in_base))
    found: list[Stroke | None] = []
    unknown = Stroke(Origin())
    for _, line, is_in_base, _ in rows:
        if is_in_base and line in alive:
            unknown = Stroke(Origin()) if found and found[-1] else unknown
            found.append(None)
            continue
        fate = weave.fate(line)
        stroke = fate.remover if is_in_base else fate.returned if _is_new_work(line, fate, removers) else line.added
        found.append(unknown if stroke in (None, UNKNOWN) else stroke)
    return found


def _removers(weave: Weave, in_base: Iterable[Line]) -> set[Stroke]:
    """The strokes that have taken away more of the base than braces and blank lines."""
    return {stroke for line in in_base if (stroke := weave.fate(line).remover) and content.is_telling(line.text)}


def _is_new_work(line: Line, fate: Fate, removers: Container[Stroke]) -> bool:
    """Whether it was work to bring the line back: in place of the base's lines, or from before the record."""
    return fate.returned is not None and (fate.returned in removers or (fate.is_put_back and line.added is None))


class _Groups:
    """Sets of strokes that belong together."""

    def __init__(self) -> None:
        self._of: dict[Stroke, list[Stroke]] = {}

    def join(self, one: Stroke, other: Stroke) -> None:
        small, large = sorted((self._of.setdefault(stroke, [stroke]) for stroke in (one, other)), key=len)
        if small is not large:
            large += small
            self._of.update(dict.fromkeys(small, large))

    def parts(self) -> dict[Stroke, Part]:
        found: dict[Stroke, Part] = {}
        for stroke, group in self._of.items():
            if stroke not in found:
                latest = max(group, key=lambda one: one.origin.change_id)
                origins = {one.origin for one in group if not one.formats} or {latest.origin}
                found.update(dict.fromkeys(group, Part(origins)))
        return found


def _link(weave: Weave, waiting: list[Stroke], exact: set[Line], in_base: set[Line], groups: _Groups) -> None:
    """Joins each stroke with those that made the lines that it replaced, and with those that removed all of its own."""
    seen = set()
    while waiting:
        if (stroke := waiting.pop()) in seen:
            continue
        seen.add(stroke)
        groups.join(stroke, stroke)
        if not exact.isdisjoint(stroke.new):
            continue  # The base has some of it, and so is past the lines that it replaced.
        old = [line for line in stroke.old if line not in in_base and not content.is_incidental(line.text)]
        linked = [line.added or Stroke(Origin()) for line in old if not weave.is_alive(line)]
        if stroke.origin.manner is not Manner.EDIT and any(line.added is not stroke for line in stroke.new):
            linked = []  # What it took back is gone without a trace.
        if stroke.old and not any(map(weave.is_alive, stroke.new)):
            linked += filter(None, (fate.removed for fate in map(weave.fate, stroke.new) if not fate.withdrawn))
        for other in linked:
            groups.join(stroke, other)
        waiting += linked


def _explain_displaced(
    weave: Weave, rows: list[Row], strokes: list[Stroke | None], known: set[Line], groups: _Groups
) -> None:
    """A shortest diff may show a line as moved that nobody touched. It goes with all that happened around it."""
    places = dict(zip(weave.lines, count()))

    def is_undisputed(at: int) -> bool:
        return strokes[at] is None and rows[at].line in known

    for undisputed, run in [(key, list(run)) for key, run in groupby(range(len(rows)), is_undisputed)]:
        displaced = [at for at in run if not rows[at].is_in_base and rows[at].line in known]
        if undisputed or not displaced:
            continue
        start = places[rows[run[0] - 1].line] + 1 if run[0] else 0
        end = places[rows[run[-1] + 1].line] if run[-1] + 1 < len(rows) else len(weave.lines)
        changed = (line for line in weave.lines[start:end] if (line in known) != weave.is_alive(line))
        causes = [cause for line in changed if (cause := weave.fate(line).remover or line.added)]
        for cause in causes:
            groups.join(causes[0], cause)
        for at in run if causes else ():
            strokes[at] = strokes[at] and causes[0]


def _note_needs(rows: list[Row]) -> None:
    creator = next((row.part for row in rows if row.text == content.EXISTS and not row.is_in_base), None)
    added: list[Part] = []
    last_at: dict[Part, int] = {}
    for text, _, is_in_base, part in rows:
        if part and creator and part is not creator:
            part.needs.add(creator)
        if not part:
            added, last_at = [], {}
        elif not is_in_base and content.is_text(text):
            for inner in added[last_at.get(part, len(added)) + 1 :]:
                inner.needs.add(part)
            last_at[part] = len(added)
            added.append(part)
    for part in {row.part for row in rows if row.part}:
        waiting = list(part.needs)
        while waiting:
            more = waiting.pop().needs - part.needs - {part}
            part.needs |= more
            waiting += more
