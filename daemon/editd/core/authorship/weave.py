"""Who added and who removed each line that a file has ever had.

A weave takes in a file's versions in order. Each run of lines that one change replaces is a *stroke*. A line that is
removed stays in the weave, dead, in its place, so that it can be known again. Its author never changes. Its *fate*
does:

| Fate | The line is | Example |
|---|---|---|
| none | alive | |
| `removed` | dead | An edit replaced it |
| `removed` and `returned` | alive | A stash took that edit back |
| `withdrawn` | dead | A stash took back the edit that added it |

A pop clears `withdrawn` and `returned`, and so leaves no trace of either itself or the stash. It is known in three
ways:

1. A change that is not a deliberate edit, and gives a version that the file has had, gives each line the fate that it
   had then.
2. So does one that exactly takes back a program's recent change, whatever else has happened since, such as a rebase.
3. Otherwise new lines are looked for among the dead ones. They return only together with those that they left with,
   since a brace or a blank line alone may as well be new.

A stroke that only formats is marked so. Whose its lines are depends on whether the old ones were committed: see
`writer`.
"""

import copy
import enum
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass
from itertools import accumulate, count, groupby
from typing import NamedTuple

from editd.core.authorship import content, formatting, matching
from editd.core.authorship.matching import Aim, Candidate
from editd.core.diff.diff import Block
from editd.core.text.version import State


class Manner(enum.Enum):
    """How a version came about."""

    WRITTEN = enum.auto()  # By a deliberate edit.
    FOUND = enum.auto()  # By a program or an editor's save, which may have written, formatted or only carried text.
    TAKEN_BACK = enum.auto()  # By an undo or a restore, which only carry text.


class Origin(NamedTuple):
    """The change that made a version. `by` is None if it is not on record."""

    by: str | None = None
    change_id: int = 0
    manner: Manner = Manner.FOUND
    maybe: tuple[str, ...] = ()  # The agents whose it may be.


@dataclass(eq=False, slots=True)
class Stroke:
    """One change's replacement of the lines `old` by `new`. Those that it brought back are among the new ones."""

    origin: Origin
    old: tuple["Line", ...] = ()
    new: tuple["Line", ...] = ()
    formats: bool = False


@dataclass(eq=False, slots=True)
class Line:
    """`added` is None for a line of the first version."""

    text: bytes
    added: Stroke | None = None


class Fate(NamedTuple):
    """What has become of a line."""

    withdrawn: Stroke | None = None
    removed: Stroke | None = None
    returned: Stroke | None = None

    @property
    def remover(self) -> Stroke | None:
        """The stroke because of which the line is dead, if it is."""
        return self.withdrawn or (None if self.returned else self.removed)

    @property
    def is_put_back(self) -> bool:
        """Whether it is alive because a deliberate edit wrote it again."""
        return not self.withdrawn and self.returned is not None and self.returned.origin.manner is Manner.WRITTEN


UNKNOWN = Stroke(Origin())
_STANDING, _UNBORN = Fate(), Fate(UNKNOWN)
_RECENT_STEPS = 20

_Step = tuple[Origin, dict[Line, Fate]]  # A change, and the fates that it replaced.


class Weave:
    """`lines` has every line in order, and `live` those of the latest version. Only `advance` changes it."""

    def __init__(self, first: State | None) -> None:
        self.key = content.key_of(first)
        self._texts = content.lines_in(first)
        self.live = [Line(text) for text in self._texts]
        self.lines = self.live[:]
        self._live_places = list(range(len(self.live)))  # In `lines`.
        self._fates: dict[Line, Fate] = {}
        self._steps: list[_Step] = []
        self._steps_at = {self.key: 0}  # For each version, how many steps had been made when the file last had it.

    def copy(self) -> "Weave":
        """One that can advance while this one stays."""
        other = copy.copy(self)
        other._fates, other._steps, other._steps_at = dict(self._fates), self._steps[:], dict(self._steps_at)
        other.lines = self.lines[:]
        return other

    def fate(self, line: Line) -> Fate:
        return self._fates.get(line, _STANDING)

    def is_alive(self, line: Line) -> bool:
        return self.fate(line).remover is None

    def strokes(self) -> list[Stroke]:
        """Those that have left a trace, oldest first."""
        found = dict.fromkeys(stroke for line, fate in self._fates.items() for stroke in (line.added, *fate))
        return sorted(filter(None, found), key=lambda stroke: stroke.origin.change_id)

    def change_ids(self) -> set[int]:
        """Of the changes that it has taken in."""
        return {origin.change_id for origin, _ in self._steps}

    def deletion(self) -> Stroke:
        """The stroke that last deleted the file."""
        removers = (self.fate(line).remover or UNKNOWN for line in self.lines if line.text == content.EXISTS)
        return max(removers, key=lambda stroke: stroke.origin.change_id, default=UNKNOWN)

    def changed_by(self, change_id: int) -> list[Line]:
        """The lines that one change brought or took away, and that are still as it left them."""
        earlier = next((fates for origin, fates in reversed(self._steps) if origin.change_id == change_id), {})
        return [line for line, fate in earlier.items() if (fate.remover is None) != self.is_alive(line)]

    def lines_of(self, state: State | None) -> list[Line] | None:
        """The lines of a version, if the file has had it."""
        if (then := self._fates_at(content.key_of(state))) is None:
            return None
        return [line for line in self.lines if then.get(line, self.fate(line)).remover is None]

    def find(self, texts: list[bytes], living: list[bytes], expected: list[Line] | None = None) -> list[Line | None]:
        """Which line each of another version's `texts` is. `living` are the living lines in that version's form.

        With `expected`, the answer is the nearest to that whose living lines are those that a shortest diff keeps.
        """
        blocks = matching.doubtful(living, texts) if expected is None else self._disputed(living, texts, expected)
        found: list[Line | None] = []
        at, places = 0, self._places()
        for block in blocks:
            found += self.live[at : block.old_start]
            pairs = self._pairs(
                block, living, texts, places, None, expected, Aim.SHORTEST if expected else Aim.ANY_VERSION
            )
            found += map(pairs.get, range(block.new_start, block.new_end))
            at = block.old_end
        return [*found, *self.live[at:]]

    def advance(self, state: State | None, origin: Origin) -> None:
        """Makes `state` the latest version."""
        if (key := content.key_of(state)) == self.key:
            return
        texts, then, leaver = content.lines_in(state), None, Origin()
        if self._may_carry(state, origin):
            if (then := self._fates_at(key)) is None:
                then, leaver = self._without_a_recent_change(texts)
            else:
                leaver = self._steps[self._steps_at[key]][0]
        self._steps.append((origin, {}))
        if then is None:
            self._change(texts, origin)
        else:
            self._return_to(then, origin, leaver)
        self.key, self._texts, self._steps_at[key] = key, texts, len(self._steps)

    def _set(self, line: Line, fate: Fate, was: Fate | None = None) -> None:
        self._steps[-1][1].setdefault(line, was or self.fate(line))
        self._fates[line] = fate

    def _places(self) -> dict[Line, int]:
        """Of the living lines. `_pairs` adds the dead ones that it offers, so that a change never costs all of them."""
        return dict(zip(self.live, self._live_places, strict=True))

    # A version that the file has had

    def _may_carry(self, state: State | None, origin: Origin) -> bool:
        """All deletions look alike. A program repeats an earlier one only right after a program has taken that back."""
        if state is None and origin.manner is Manner.FOUND and (returned := self.fate(self.live[0]).returned):
            return returned.origin.manner is Manner.FOUND and returned.origin == self._steps[-1][0]
        return origin.manner is not Manner.WRITTEN

    def _fates_at(self, key: content.Key) -> dict[Line, Fate] | None:
        """The fates in that version of the lines whose fate has changed since."""
        if key not in self._steps_at:
            return None
        then: dict[Line, Fate] = {}
        for _, replaced in reversed(self._steps[self._steps_at[key] :]):
            then.update(replaced)
        return then

    def _without_a_recent_change(self, texts: list[bytes]) -> tuple[dict[Line, Fate] | None, Origin]:
        """A program's change and the fates from before it, if to take back just that gives the texts."""
        growth = sum(map(len, texts)) - sum(map(len, self._texts))
        for origin, fates in reversed(self._steps[-_RECENT_STEPS:]):
            if origin.manner is Manner.WRITTEN:
                continue
            then = {line: fate for line, fate in fates.items() if fate.remover or not self.is_alive(line)}
            if growth == sum(len(line.text) * ((not then[line].remover) - self.is_alive(line)) for line in then):
                lines = (line for line in self.lines if then.get(line, self.fate(line)).remover is None)
                if [line.text for line in lines] == texts:
                    return then, origin
        return None, Origin()

    def _return_to(self, then: dict[Line, Fate], origin: Origin, leaver: Origin) -> None:
        """What did not hold then is taken back by this change, unless it has been taken back already.

        `leaver` is the change that left that version. If this one only closes its round trip, as a pop does, what
        somebody else had withdrawn before stays withdrawn by them.
        """
        is_round_trip = origin.manner is Manner.TAKEN_BACK or (origin.by, origin.manner) == (leaver.by, leaver.manner)
        live: list[Line] = []
        for is_kept, run in groupby(self.lines, lambda line: self._is_kept(line, then)):
            lines, stroke = list(run), Stroke(origin)
            if not is_kept:
                stroke.old = tuple(filter(self.is_alive, lines))
            for line in filter(then.__contains__, lines):
                old, now = then[line], self.fate(line)
                is_others = old.withdrawn and old.withdrawn.origin.by not in (None, leaver.by)
                withdrawn = old.withdrawn and (
                    now.withdrawn or (old.withdrawn if is_round_trip and is_others else stroke)
                )
                if old.removed and not old.returned:
                    self._set(line, Fate(withdrawn, stroke if now.is_put_back and not is_round_trip else old.removed))
                elif is_kept or (old.is_put_back and not withdrawn):
                    self._set(line, old if old.returned else now)
                else:
                    self._set(line, Fate(withdrawn, now.removed, now.removed and (now.returned or stroke)))
            stroke.new = tuple(filter(self.is_alive, lines))
            live += stroke.new
        self.live, places = live, dict(zip(self.lines, count()))
        self._live_places = [places[line] for line in live]

    def _is_kept(self, line: Line, then: dict[Line, Fate]) -> bool:
        return self.is_alive(line) and then.get(line, _STANDING).remover is None

    # A new version

    def _change(self, texts: list[bytes], origin: Origin) -> None:
        places = self._places()
        blocks, returning = self._compare(texts, origin, places)
        live, insertions, at = list[Line](), list[tuple[int, Line]](), 0
        strokes = []
        for (i, j, k, m), formats in self._with_formatting(blocks, texts, returning, origin):
            live += self.live[at:i]
            stroke, at = Stroke(origin, tuple(self.live[i:j]), formats=formats), j
            stroke.new = tuple(returning.get(n) or Line(texts[n], stroke) for n in range(k, m))
            insertions += self._insertions(stroke, places[self.live[i - 1]] + 1 if i else 0, places)
            live += stroke.new
            strokes.append(stroke)
        self.live = live + self.live[at:]
        starts, new = list(accumulate((place for place, _ in insertions), max)), dict[Line, int]()
        for number, (place, (_, line)) in enumerate(zip(starts, insertions, strict=True)):
            new[line] = place + number
            self._set(line, _STANDING, was=_UNBORN)
        for line, place in new.items():
            self.lines.insert(place, line)
        self._live_places = [
            new[line] if (old := places.get(line)) is None else old + bisect_right(starts, old) for line in self.live
        ]
        self._settle(strokes, places)

    def _compare(
        self, texts: list[bytes], origin: Origin, places: dict[Line, int]
    ) -> tuple[list[Block], dict[int, Line]]:
        """The blocks that differ from the living lines, and the dead lines that return in them."""

        def may_return(line: Line) -> bool:
            """A deliberate edit writes its lines anew, unless it puts back what its own author's edit removed."""
            left = (self.fate(line).remover or UNKNOWN).origin
            return origin.manner is not Manner.WRITTEN or (left.by, left.manner) == (origin.by, Manner.WRITTEN)

        aim = Aim.SHORTEST if origin.manner is Manner.WRITTEN else Aim.RETURNS
        blocks, returning = list[Block](), dict[int, Line]()
        for whole in matching.doubtful(self._texts, texts):
            pairs = self._pairs(whole, self._texts, texts, places, may_return, None, aim)
            numbers = {line: n for n, line in enumerate(self.live[whole.old_start : whole.old_end], whole.old_start)}
            kept = [(numbers[line], n) for n, line in pairs.items() if line in numbers]
            for block in matching.blocks_around(kept, whole):
                blocks.append(block)
                dead = {n: pairs[n] for n in range(block.new_start, block.new_end) if n in pairs}
                is_all = len(dead) == block.new_end - block.new_start
                returning |= dead if origin.manner is Manner.TAKEN_BACK else self._convincing(dead, is_all)
        return blocks, returning

    def _convincing(self, dead: dict[int, Line], is_all: bool) -> dict[int, Line]:
        """Those of a block's matches that are no coincidence. `is_all` says that the block has no other lines."""
        together: dict[tuple[Stroke, Stroke | None], dict[int, Line]] = {}
        for number, line in dead.items():
            together.setdefault((self.fate(line).remover or UNKNOWN, line.added), {})[number] = line
        sizes = {left: Counter(line.added for line in left.old) for left in {left for left, _ in together}}
        whole = {key for key, lines in together.items() if len(lines) >= sizes[key[0]][key[1]]}
        telling = {
            key: sum(content.is_telling(line.text) for line in lines.values()) for key, lines in together.items()
        }
        sure = {key[0] for key in together if telling[key] >= (1 if key in whole else 2)}
        return {
            number: line
            for key, lines in together.items()
            if key[0] in sure or key[0].origin.by is None or (is_all and key in whole)
            for number, line in lines.items()
        }

    def _with_formatting(
        self, blocks: list[Block], texts: list[bytes], returning: Container[int], origin: Origin
    ) -> list[tuple[Block, bool]]:
        """An edit may have been followed by a formatter. But one that changes nothing but form was meant as it is."""
        is_written = origin.manner is Manner.WRITTEN
        plain = [(block, False) for block in blocks]
        if origin.manner is Manner.TAKEN_BACK or (is_written and len(blocks) == 1):
            return plain
        found = list(formatting.units(self._texts, texts, blocks, whole=is_written))
        if is_written and all(formats for _, formats in found):
            return plain
        if not any(n in returning for block in blocks for n in range(block.new_start, block.new_end)):
            return self._with_blank_lines(found) if not is_written else found
        return plain

    def _with_blank_lines(self, found: list[tuple[Block, bool]]) -> list[tuple[Block, bool]]:
        """Blank lines that are put between two lines of one author are a new form of the second."""
        starts = {block.old_start for block, _ in found if block.old_start < block.old_end}
        for at, ((i, j, k, m), formats) in enumerate(found):
            if formats and i == j and 0 < i < len(self.live) and i not in starts:
                above, below = (writer(line, ()) for line in self.live[i - 1 : i + 1])
                if above and below and above.origin.by == below.origin.by:
                    found[at] = Block(i, j + 1, k, m + 1), True
        return found

    def _insertions(self, stroke: Stroke, start: int, places: dict[Line, int]) -> Iterator[tuple[int, Line]]:
        """New lines go right after those that they replace, and so before those that the next living line replaced."""
        end = max([start, *(places[line] + 1 for line in stroke.old)])
        for is_old, run in groupby(enumerate(stroke.new), lambda entry: entry[1] in places):
            numbered = list(run)
            if is_old:
                start = places[numbered[-1][1]] + 1
            else:
                following = stroke.new[numbered[-1][0] + 1 :][:1]
                place = min([max(start, end), *(places[line] for line in following)])
                yield from ((place, line) for _, line in numbered)

    def _settle(self, strokes: list[Stroke], earlier: Container[Line]) -> None:
        """Gives their fates to the lines that a change's strokes took away or brought back."""
        gone = {line: stroke for stroke in strokes for line in stroke.old}
        back = {line: stroke for stroke in strokes for line in stroke.new if line in earlier}
        redone = [line.added for line in back if self.fate(line).withdrawn]
        for line, stroke in back.items():
            removed = self.fate(line).removed
            self._set(line, Fate(None, removed, removed and stroke))
        self._redo([*redone, *self._found_elsewhere(strokes, earlier)], gone)
        only_carries = bool(back) and all(line in earlier for stroke in strokes for line in stroke.new)
        for line, stroke in gone.items():
            fate, manner = self.fate(line), stroke.origin.manner
            if not self.is_alive(line):
                continue
            if self._repeats(stroke, fate, gone, earlier):
                self._redo([fate.removed], gone)
                self._set(line, Fate(None, fate.removed))
            elif line.added and (manner is Manner.TAKEN_BACK or (only_carries and manner is Manner.FOUND)):
                self._set(line, Fate(stroke))
            else:
                self._set(line, Fate(None, stroke))

    def _repeats(self, stroke: Stroke, fate: Fate, gone: Container[Line], earlier: Container[Line]) -> bool:
        """Whether a stroke that removes a line again does just what the first removal did."""
        if not (fate.removed and fate.returned) or stroke.origin.manner is Manner.WRITTEN:
            return False
        if stroke.origin.manner is Manner.TAKEN_BACK:
            return fate.removed.origin.by is not None
        return (
            bool(self.live)
            and fate.returned.origin.manner is Manner.FOUND
            and all(line in earlier or line.added is not stroke for line in stroke.new)
            and all(line in gone or not self.is_alive(line) for line in fate.removed.old)
            and all(self.is_alive(line) or self.fate(line).removed for line in fate.removed.new)
        )

    def _found_elsewhere(self, strokes: list[Stroke], earlier: Container[Line]) -> Iterator[Stroke]:
        """A withdrawn stroke may return at another place, if the base has changed. Its new lines there are its own."""
        if not strokes or strokes[0].origin.manner is Manner.WRITTEN:
            return
        away: dict[Stroke, list[Line]] = {}
        for line, fate in self._fates.items():
            if line.added and fate.withdrawn and fate.withdrawn is not UNKNOWN and not fate.removed:
                away.setdefault(line.added, []).append(line)
        telling = (added for added, lines in away.items() if any(content.is_telling(line.text) for line in lines))
        by_first = {away[added][0].text: (added, away[added]) for added in telling}
        for stroke in strokes if by_first else ():
            for at, first in enumerate(() if stroke.formats else stroke.new):
                added, lines = by_first.get(first.text, (UNKNOWN, []))
                copies = [one for one in stroke.new[at : at + len(lines)] if one.added is stroke and one not in earlier]
                if lines and [line.text for line in copies] == [line.text for line in lines]:
                    del by_first[first.text]
                    for old, new in zip(lines, copies, strict=True):
                        new.added = added
                        self._set(old, _UNBORN)
                    yield added

    def _redo(self, strokes: list[Stroke | None], gone: Container[Line]) -> None:
        """With a withdrawn stroke come back its removals, and the strokes that it built on."""
        seen = set()
        while strokes:
            if (stroke := strokes.pop()) is None or stroke in seen:
                continue
            seen.add(stroke)
            for line in stroke.old:
                fate = self.fate(line)
                if fate.removed is stroke and (line in gone or fate.withdrawn):
                    strokes += [line.added] if fate.withdrawn else []
                    self._set(line, Fate(None, stroke))
            for line in stroke.new:
                if (fate := self.fate(line)).withdrawn and fate.removed:
                    strokes += [] if fate.removed.new else [fate.removed]

    # Matching

    def _disputed(self, living: list[bytes], texts: list[bytes], expected: list[Line]) -> list[Block]:
        """The blocks outside of which a diff keeps just the expected lines."""
        agreed = [(i, k) for i, k in matching.equal_pairs(living, texts) if self.live[i] is expected[k]]
        return list(matching.blocks_around(agreed, Block(0, len(living), 0, len(texts))))

    def _pairs(
        self,
        block: Block,
        living: list[bytes],
        texts: list[bytes],
        places: dict[Line, int],
        may_return: Callable[[Line], bool] | None,
        expected: list[Line] | None,
        aim: Aim,
    ) -> dict[int, Line]:
        """The lines that are found for a block's texts, by their index. A dead line may have had another line end."""
        i, j, k, m = block
        if k == m:
            return {}
        start = places[self.live[i - 1]] + 1 if i else 0
        end = places[self.live[j]] if j < len(self.live) else len(self.lines)
        forms = {text: text for text in texts[k:m]}
        if living is not self._texts:
            forms = {text[:-1] + b"\r\n": text for text in forms if content.is_text(text)} | forms
        lines, candidates, alive = [], [], dict(zip(self.live[i:j], living[i:j], strict=True))
        near = enumerate(self.lines[start:end], start)
        for place, line in [one for one in near if one[1].text in forms or one[1] in alive]:
            places[line] = place
            if line in alive:
                preference = 0 if self.fate(line).returned else 0.5 if line.added else 1
                candidates.append(Candidate(alive[line], True, 0, line.added, preference))
            elif line.text in forms and (may_return is None or may_return(line)):
                left = (self.fate(line).remover or UNKNOWN).origin.change_id
                candidates.append(Candidate(forms[line.text], False, 0, line.added, left))
            else:
                continue
            lines.append(line)
        ranks = {left: rank for rank, left in enumerate(sorted({one.preference for one in candidates}))}
        candidates = [c if c.is_alive else c._replace(preference=ranks[c.preference] / len(ranks)) for c in candidates]
        candidates = matching.ranked(candidates, forms, aim)
        numbers = dict(zip(lines, count()))
        hoped = {n: numbers.get(line, -1) for n, line in enumerate(expected[k:m])} if expected else {}
        pairs = matching.best_pairs(candidates, texts[k:m], hoped)
        return {k + n: lines[at] for n, at in pairs.items()}


def writer(line: Line, committed: Collection[Line]) -> Stroke | None:
    """The stroke that wrote a line. Formatting counts only for lines that were committed, or have no other author."""
    waiting, seen = [line], set()
    while waiting:
        if (stroke := waiting.pop().added) and not stroke.formats:
            return stroke
        if stroke and stroke not in seen:
            seen.add(stroke)
            waiting += (old for old in reversed(stroke.old) if old not in committed)
    return line.added
