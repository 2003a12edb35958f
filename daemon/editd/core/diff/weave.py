"""Who added and who removed each line that a file has ever had.

A weave replays a file's versions. A line that is removed stays in it, dead, just before the next line that lives. So a
line that an undo brings back is the same line again, with its first author, and a later question can still ask who
removed a line of any earlier version.
"""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel

from editd.core.diff import diff
from editd.core.text import lines

_MAX_COMPARISONS = 1 << 28
_MAX_LOOK_BACK = 50  # Dead lines, beyond twice the number of added ones, among which a returning line is looked for.


class Manner(enum.Enum):
    """How a version came about, which decides who gets the lines that return in it."""

    WRITTEN = enum.auto()  # By a client. It is blamed for them.
    FOUND = enum.auto()  # By a program or a save. A whole block that returns has its first author again.
    TAKEN_BACK = enum.auto()  # By an undo or a restore. Every line that returns has its first author again.


class Origin(NamedTuple):
    """The change that made a version. `by` is None for one that is not on record."""

    by: str | None = None
    change_id: int = 0
    manner: Manner = Manner.FOUND


@dataclass(eq=False, slots=True)
class Stroke:
    """One run of changed lines in one change."""

    origin: Origin


@dataclass(eq=False, slots=True)
class WovenLine:
    """`added` is None for a line of the first version. `blamed` differs from it if a client wrote the line again."""

    text: bytes
    added: Stroke | None = None
    blamed: Stroke | None = None
    removed: Stroke | None = None
    undone_removal: Stroke | None = None  # It counts again if the undo that brought the line back is undone.
    dead_before: list["WovenLine"] = field(default_factory=list)


class Weave:
    """The lines of `text`, which is the latest version so far, and the dead lines between them."""

    def __init__(self, first: bytes) -> None:
        self.text = first
        self._live = [WovenLine(line) for line in (*lines.split(first), b"")]  # The last one stands for the end.

    @property
    def live(self) -> list[WovenLine]:
        return self._live[:-1]

    def all_lines(self) -> Iterator[WovenLine]:
        for line in self._live:
            yield from line.dead_before
            if line.text:
                yield line

    def advance(self, text: bytes, origin: Origin) -> None:
        """Makes `text` the latest version."""
        splices = diff.splices_between(self.text, text)
        numbers = list(lines.numbers(self.text, (splice.start for splice in splices)))
        for (start, end, new), number in zip(reversed(splices), reversed(numbers), strict=True):
            added = lines.split(new)
            for i, j, k, m in reversed(fewest_changes(lines.split(self.text[start:end]), added)):
                self._replace(number - 1 + i, number - 1 + j, added[k:m], Stroke(origin))
        self.text = text

    def _replace(self, first: int, end: int, added: list[bytes], stroke: Stroke) -> None:
        following = len(self._live[end].dead_before)
        gap = self._take_gap(first, end, stroke)
        start = max(len(gap) - 2 * len(added) - _MAX_LOOK_BACK - (end - first), 0)
        returning = _returning(gap, start, added, stroke)
        # New lines go right after those that they replace, and so before the lines that the next living one replaced.
        cut = min(returning.values(), default=len(gap) - following)
        dead, rest = gap, gap[cut:]
        del dead[cut:]
        live, at = [], 0
        for index, text in enumerate(added):
            if index in returning:
                dead += rest[at : returning[index] - cut]
                line, at = rest[returning[index] - cut], returning[index] - cut + 1
                _revive(line, stroke)
            else:
                line = WovenLine(text, stroke, stroke)
            line.dead_before, dead = dead, []
            live.append(line)
        dead += rest[at:]
        self._live[end].dead_before = dead
        self._live[first:end] = live

    def _take_gap(self, first: int, end: int, stroke: Stroke) -> list[WovenLine]:
        """Kills the lines from `first` up to `end`, and returns all dead lines between their living neighbours."""
        gap = self._live[first].dead_before  # Extended in place: a line that is edited again and again has a long one.
        for index in range(first, end):
            line = self._live[index]
            redone = line.undone_removal if stroke.origin.manner is Manner.TAKEN_BACK else None
            line.removed, line.dead_before = redone or stroke, []
            gap.append(line)
            gap += self._live[index + 1].dead_before
        return gap


def _returning(gap: list[WovenLine], start: int, added: list[bytes], stroke: Stroke) -> dict[int, int]:
    """For each added line that is a dead one from `start` on, its index in `gap`."""
    if set(added).isdisjoint([line.text for line in gap[start:]]):
        return {}
    earlier = [(index, line) for index in range(start, len(gap)) if (line := gap[index]).removed is not stroke]
    for _, removed_together in groupby(reversed(earlier), lambda entry: entry[1].removed):
        block = list(removed_together)[::-1]
        if [line.text for _, line in block] == added:
            return {number: index for number, (index, _) in enumerate(block)}
    if stroke.origin.manner is not Manner.TAKEN_BACK:
        # A change that went only into a buffer leaves the text for a moment when the disk is followed.
        earlier = [(index, line) for index, line in earlier if line.removed and line.removed.origin.by is None]
    pairs = equal_pairs([line.text for _, line in earlier], added) if earlier else ()
    return {number: earlier[place][0] for place, number in pairs}


def _revive(line: WovenLine, stroke: Stroke) -> None:
    """Typed text has no author until it is saved, and has by then both come and gone without a record."""
    was_unknown = all(one is not None and one.origin.by is None for one in (line.added, line.removed))
    line.undone_removal = line.removed if stroke.origin.manner is Manner.TAKEN_BACK else None
    line.removed = None
    line.added = stroke if was_unknown else line.added
    line.blamed = stroke if was_unknown or stroke.origin.manner is Manner.WRITTEN else line.blamed


def fewest_changes(a: list[bytes], b: list[bytes]) -> list[diff.Block]:
    """A diff that keeps as many lines as it can. An ordinary one may call a kept line replaced, to get fewer blocks."""
    if set(a).isdisjoint(b):  # As in most small edits.
        return [diff.Block(0, len(a), 0, len(b))] if a or b else []
    if len(a) * len(b) > _MAX_COMPARISONS:
        return diff.blocks_between(a, b)
    blocks: list[diff.Block] = []
    for tag, i, j, k, m in Indel.opcodes(a, b).as_list():
        if tag != "equal" and blocks and (blocks[-1].old_end, blocks[-1].new_end) == (i, k):
            blocks[-1] = blocks[-1]._replace(old_end=j, new_end=m)
        elif tag != "equal":
            blocks.append(diff.Block(i, j, k, m))
    return blocks


def equal_pairs(a: list[bytes], b: list[bytes]) -> Iterator[tuple[int, int]]:
    """The indexes of the lines that a diff of the two keeps."""
    i = j = 0
    for block in (*fewest_changes(a, b), diff.Block(len(a), len(a), len(b), len(b))):
        yield from zip(range(i, block.old_start), range(j, block.new_start), strict=True)
        i, j = block.old_end, block.new_end


class Run(NamedTuple):
    """Lines `start` to `end`, from 1, that one change wrote."""

    start: int
    end: int
    origin: Origin


def blame(weave: Weave) -> list[Run]:
    """Lines whose change is not on record are left out."""
    runs, number = [], 1
    for origin, together in groupby(weave.live, lambda line: line.blamed and line.blamed.origin):
        count = len(list(together))
        if origin and origin.by is not None:
            runs.append(Run(number, number + count - 1, origin))
        number += count
    return runs
