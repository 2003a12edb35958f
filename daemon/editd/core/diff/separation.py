"""Separates one author's work on a file from everyone else's, given the file's weave and a base version.

Strokes belong together if one removed a line that the other added since the base. A group with one author is that
author's work. A group with several is entangled, and so are lines that were put into the middle of another author's new
lines, because the base has no place for them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from editd.core.diff import diff
from editd.core.diff.weave import Origin, Stroke, Weave, WovenLine, fewest_changes
from editd.core.text import lines

_MAX_SLID = 100


class Tangle(NamedTuple):
    """Where an author's work cannot be told from that of `other`, who is None if unknown."""

    line: int  # In the latest text, from 1.
    other: str | None


class Separated(NamedTuple):
    """One author's share of the way from the base to the latest text."""

    base_with_work: bytes
    latest_without_work: bytes
    tangles: list[Tangle]


class _Row(NamedTuple):
    """A line of the base, of the latest text, of both or of neither."""

    line: WovenLine
    is_in_base: bool

    @property
    def stroke(self) -> Stroke | None:
        """The stroke by which the base and the latest text differ in this line, if they do."""
        if self.is_in_base:
            return self.line.removed
        return None if self.line.removed else self.line.added or _UNKNOWN


_UNKNOWN = Stroke(Origin())


def separate(weave: Weave, base: bytes | None, author: str) -> Separated:
    """With `base` None, the weave's first version is the base. Otherwise the base may be any mix of its versions."""
    rows = (
        [_Row(line, line.added is None) for line in weave.all_lines()] if base is None else list(_fitted(weave, base))
    )
    others = _others_by_stroke(rows, author)
    with_work, without_work, tangles, number = [], [], dict[str | None, int](), 1
    for row in rows:
        stroke = row.stroke
        is_authors = stroke in others and not others[stroke]
        if stroke and others.get(stroke):
            for other in others[stroke]:
                tangles.setdefault(other, number)
        is_live = row.line.removed is None
        if is_live if is_authors else row.is_in_base:
            with_work.append(row.line.text)
        if row.is_in_base if is_authors else is_live:
            without_work.append(row.line.text)
        number += is_live
    return Separated(_joined(with_work), _joined(without_work), [Tangle(at, other) for other, at in tangles.items()])


def _others_by_stroke(rows: list[_Row], author: str) -> dict[Stroke, set[str | None]]:
    """For each stroke in a group that the author has a part in: the group's other authors."""
    linked: dict[Stroke, list[Stroke]] = {stroke: [] for row in rows if (stroke := row.stroke)}
    for line, is_in_base in rows:
        if line.removed and not is_in_base:
            linked.setdefault(line.removed, []).append(line.added or _UNKNOWN)
            if line.added:  # Not the other way for unknown lines, which have nothing to do with one another.
                linked.setdefault(line.added, []).append(line.removed)
    needs = dict(_insertions_within(rows))
    others: dict[Stroke, set[str | None]] = {}
    for stroke in linked:
        if stroke.origin.by == author and stroke not in others:
            group = _reachable(stroke, linked)
            names = {member.origin.by for member in (*group, *(needs[one] for one in group if one in needs))}
            others.update(dict.fromkeys(group - {_UNKNOWN}, names - {author}))
    return others


def _reachable(start: Stroke, linked: dict[Stroke, list[Stroke]]) -> set[Stroke]:
    group, waiting = {start}, [start]
    while waiting:
        new = set(linked.get(waiting.pop(), ())) - group
        group |= new
        waiting += new
    return group


def _insertions_within(rows: list[_Row]) -> Iterator[tuple[Stroke, Stroke]]:
    """Each stroke whose new lines lie between two new lines of one stroke by another author, with that stroke."""
    new_lines: list[Stroke] = []
    last_at: dict[Stroke, int] = {}
    for row in rows:
        if row.is_in_base:
            continue
        if stroke := row.stroke:
            if stroke is not _UNKNOWN:
                between = new_lines[last_at.get(stroke, len(new_lines)) + 1 :]
                yield from ((inner, stroke) for inner in between if inner.origin.by != stroke.origin.by)
            last_at[stroke] = len(new_lines)
            new_lines.append(stroke)


def _fitted(weave: Weave, base: bytes) -> Iterator[_Row]:
    """The weave's lines, with those marked that the base has. After a partial commit it is no version on record."""
    old, live, every = lines.split(base), weave.live, list(weave.all_lines())
    places = [index for index, line in enumerate(every) if line.removed is None] + [len(every)]
    at = 0
    for block in _slid(fewest_changes(old, [line.text for line in live]), old, live):
        start, end = places[block.new_start - 1] + 1 if block.new_start else 0, places[block.new_end]
        yield from (_Row(line, line.removed is None) for line in every[at:start])
        yield from _block_rows(every[start:end], old[block.old_start : block.old_end])
        at = end
    yield from (_Row(line, line.removed is None) for line in every[at:])


def _block_rows(between: list[WovenLine], gone: list[bytes]) -> Iterator[_Row]:
    """Finds the base's lines that are `gone` among the dead lines `between` two kept ones, the latest deaths first."""
    dead = [index for index, line in enumerate(between) if line.removed]
    found: dict[int, int] = {}
    for number in reversed(range(len(gone))):
        if (
            place := next((at for at in reversed(range(len(dead))) if between[dead[at]].text == gone[number]), -1)
        ) >= 0:
            found[number] = dead[place]
            del dead[place:]
        elif len(gone) * len(dead) > _MAX_SLID**3:
            break
    at = 0
    for number, text in enumerate(gone):
        if number in found:
            yield from (_Row(line, False) for line in between[at : found[number]])
            at = found[number] + 1
        yield _Row(between[found[number]] if number in found else WovenLine(text, removed=_UNKNOWN), True)
    yield from (_Row(line, False) for line in between[at:])


def _slid(blocks: list[diff.Block], old: list[bytes], live: list[WovenLine]) -> Iterator[diff.Block]:
    """A diff may place added or removed lines anywhere among equal ones. Each goes where the weave has it."""
    floor = 0
    for block, following in zip(blocks, [*(later.old_start for later in blocks[1:]), len(old)], strict=False):
        i, j, k, m = block
        choices = [block]
        for step, room in ((-1, i - floor), (1, following - j)) if i == j or k == m else ():
            for shift in range(step, step * (min(room, _MAX_SLID) + 1), step):
                edge = min(shift, shift - step)  # The line that leaves the block must equal the one that joins it.
                if not (live[k + edge].text == live[m + edge].text if i == j else old[i + edge] == old[j + edge]):
                    break
                choices.append(diff.Block(i + shift, j + shift, k + shift, m + shift))
        best = min(choices, key=lambda choice: _misfit(choice, old, live))
        floor = best.old_end
        yield best


def _misfit(block: diff.Block, old: list[bytes], live: list[WovenLine]) -> int:
    """How badly the block fits the strokes: by strokes that it cuts in two, and lines that it cannot account for."""
    i, j, k, m = block
    if k == m:
        dead = {line.text for line in live[k].dead_before} if k < len(live) else set(old[i:j])
        return sum(text not in dead for text in old[i:j])
    cuts = sum(0 < at < len(live) and live[at - 1].added is live[at].added for at in (k, m))
    return cuts + sum(line.added is None for line in live[k:m])


def _joined(texts: list[bytes]) -> bytes:
    """A last line without a break may have come to stand before others."""
    return b"".join(text if text.endswith(b"\n") else text + b"\n" for text in texts[:-1]) + b"".join(texts[-1:])
