"""Who added and who removed each line that a file has ever had.

A weave takes in a file's versions in order. It never forgets a line: one that leaves the file stays in its place,
*dead*, so that it is recognised if it comes back. Each run of lines that one change replaces is a *stroke*. A line
points to the stroke that added it, which says who wrote it. Its *fate* points to the strokes that have taken it away or
brought it back.

For example, A replaces the line `old` by `new`. Then B stashes that, and pops it:

| After | `old` is | `new` is |
|---|---|---|
| A's edit | dead: `removed` by A | alive |
| B's stash | alive: `removed` by A, `returned` by B | dead: `withdrawn` by B |
| B's pop | dead: `removed` by A | alive |

So to *remove* a line is new work, and to *withdraw* it only takes back the change that added it. The pop leaves no
trace of itself or of the stash.

Nobody tells the weave that a change was a stash or a pop. Unless it was a deliberate edit, `advance` tries in turn:

1. The file has had this very version. Each line gets the fate that it had then.
2. The version is the file with one recent change of a program taken back, whatever else has happened since, such as a
   rebase. The lines of that change get the fates from before it. A formatter may have run since, in the same command.
3. The version is new, and is compared with the last one. Its new lines are looked for among the dead ones. They return
   only together with those that they left with, since a brace or a blank line alone may as well be new.

A stroke that only formats is marked so. Whose its lines are depends on whether the old ones were committed: see
`writer`. The weave does not know what is committed, so its callers say.
"""

import copy
import enum
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, count, groupby
from typing import NamedTuple

from editd.core.authorship import content, formatting, matching
from editd.core.authorship.matching import Aim, Candidate
from editd.core.diff.diff import Block
from editd.core.text.version import State


class Manner(enum.Enum):
    """How a version came about."""

    EDIT = enum.auto()  # Somebody wrote this text on purpose, with an edit tool.
    PROGRAM = enum.auto()  # A command or an editor's save, which may have written, formatted or only carried text.
    UNDO = enum.auto()  # An undo or a restore, which only carries text.


class Origin(NamedTuple):
    """The change that made a version. `by` is None if it is not on record."""

    by: str | None = None
    change_id: int = 0
    manner: Manner = Manner.PROGRAM
    maybe: tuple[str, ...] = ()  # The agents whose it may be.
    is_checkout: bool = False  # git made it for a move of HEAD, so its lines are committed.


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
    """What has become of a line. With none of the three, it is alive and untouched."""

    withdrawn: Stroke | None = None  # It took back the change that added the line.
    removed: Stroke | None = None  # It deleted or replaced the line.
    returned: Stroke | None = None  # It took back that removal.

    @property
    def remover(self) -> Stroke | None:
        """The stroke because of which the line is dead, if it is."""
        return self.withdrawn or (None if self.returned else self.removed)

    @property
    def is_put_back(self) -> bool:
        """Whether it is alive because a deliberate edit wrote it again."""
        return not self.withdrawn and self.returned is not None and self.returned.origin.manner is Manner.EDIT


class _Step(NamedTuple):
    """One change that the weave has taken in."""

    origin: Origin
    fates_before: dict[Line, Fate]  # Of the lines whose fate it changed.


UNKNOWN = Stroke(Origin())  # It stands for any change that is not on record.
_UNTOUCHED, _NOT_YET_WRITTEN = Fate(), Fate(withdrawn=UNKNOWN)
_RECENT_STEPS = 20


class Weave:
    """`lines` has every line in order, and `live` those of the latest version. Only `advance` changes it."""

    def __init__(self, first: State | None) -> None:
        self.key = content.key_of(first)
        self._texts = content.lines_in(first)
        self.live = [Line(text) for text in self._texts]
        self.lines = self.live[:]
        self._live_places = list(range(len(self.live)))  # Where each of `live` is in `lines`.
        self._fates: dict[Line, Fate] = {}
        self._ever_dead: set[bytes] = set()  # The texts of the lines that have left at some time.
        self._steps: list[_Step] = []
        self._steps_at = {self.key: 0}  # For each version, how many steps had been made when the file last had it.

    def copy(self) -> "Weave":
        """One that can advance while this one stays."""
        other = copy.copy(self)
        other._fates, other._steps, other._steps_at = dict(self._fates), self._steps[:], dict(self._steps_at)
        other.lines, other._ever_dead = self.lines[:], set(self._ever_dead)
        return other

    def given_commit(self, committed: Iterable[Line], committed_by: float) -> "Weave":
        """The weave as it reads if those lines were committed by the time of the change `committed_by`.

        A command that deletes a line which was added and committed earlier gives a version that the file has had. So it
        looks like a stash, and a later stash and pop look like its pop and a second stash. But a stash takes no
        committed line away. The first who withdrew such a line did the work, and whoever did so again only carried it.
        """
        corrected = {}
        for line in committed:
            if line.added and (fate := self.fate(line)).withdrawn:
                since = line.added.origin.change_id if line.added.origin.is_checkout else committed_by
                earlier = (step.fates_before.get(line, _UNTOUCHED).withdrawn for step in self._steps)
                later = (one for one in earlier if one and one.origin.change_id > since and not one.origin.is_checkout)
                if first := next(later, None):
                    corrected[line] = fate._replace(withdrawn=first)
        if not corrected:
            return self
        other = self.copy()
        other._fates.update(corrected)
        return other

    def fate(self, line: Line) -> Fate:
        return self._fates.get(line, _UNTOUCHED)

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
        then = self._fates_at(content.key_of(state))
        return None if then is None else self._alive_with(then)

    def find(self, texts: list[bytes], living: list[bytes], expected: list[Line] | None = None) -> list[Line | None]:
        """Which line each of another version's `texts` is. `living` are the living lines' texts in that version's form.

        With `expected`, the answer keeps as many living lines as a shortest diff does, and is else nearest to that.
        """
        blocks = matching.doubtful(living, texts) if expected is None else self._disputed(living, texts, expected)
        aim = Aim.SHORTEST if expected else Aim.ANY_VERSION
        found: list[Line | None] = []
        at, places = 0, self._places()
        for block in blocks:
            found += self.live[at : block.old_start]
            matched = self._match(block, living, texts, places, aim, expected=expected)
            found += map(matched.get, range(block.new_start, block.new_end))
            at = block.old_end
        return [*found, *self.live[at:]]

    def advance(self, state: State | None, origin: Origin) -> None:
        """Makes `state` the latest version."""
        if (key := content.key_of(state)) == self.key:
            return
        texts, earlier = content.lines_in(state), None
        if self._may_go_back(state, origin):
            earlier = self._known_version(key) or self._without_a_recent_change(texts)
            earlier = earlier or self._formatted_after_a_pop(texts, origin)
        self._steps.append(_Step(origin, {}))
        if earlier:
            self._go_back(earlier.fates_before, origin, taken_back=earlier.origin)
            self._texts = [line.text for line in self.live]
        if self._texts != texts:
            self._take_new_version(texts, origin)
        self.key, self._texts, self._steps_at[key] = key, texts, len(self._steps)

    def _set(self, line: Line, fate: Fate, was: Fate | None = None) -> None:
        self._steps[-1].fates_before.setdefault(line, was or self.fate(line))
        self._fates[line] = fate
        if fate.remover:
            self._ever_dead.add(line.text)

    def _places(self) -> dict[Line, int]:
        """Where the living lines are in `lines`. `_match` adds the few dead ones that it considers."""
        return dict(zip(self.live, self._live_places, strict=True))

    # Cases 1 and 2: the file goes back to what it was

    def _may_go_back(self, state: State | None, origin: Origin) -> bool:
        """All deletions give the same version. So a program's is new work, unless one has just undone the last."""
        if state is None and origin.manner is Manner.PROGRAM and (returned := self.fate(self.live[0]).returned):
            return returned.origin.manner is Manner.PROGRAM and returned.origin == self._steps[-1].origin
        return origin.manner is not Manner.EDIT

    def _known_version(self, key: content.Key) -> _Step | None:
        """All steps since the file last had that version, as one. It has the origin of the first."""
        then = self._fates_at(key)
        return None if then is None else _Step(self._steps[self._steps_at[key]].origin, then)

    def _fates_at(self, key: content.Key) -> dict[Line, Fate] | None:
        """The fates in that version of the lines whose fate has changed since."""
        if key not in self._steps_at:
            return None
        then: dict[Line, Fate] = {}
        for step in reversed(self._steps[self._steps_at[key] :]):
            then.update(step.fates_before)
        return then

    def _without_a_recent_change(self, texts: list[bytes]) -> _Step | None:
        """The step that gives the texts if it alone is taken back. Sizes are compared first, which is quicker."""
        growth = sum(map(len, texts)) - sum(map(len, self._texts))
        for step in self._recent_steps():
            then = step.fates_before
            its_growth = sum(len(line.text) * ((not then[line].remover) - self.is_alive(line)) for line in then)
            if growth == its_growth and [line.text for line in self._alive_with(then)] == texts:
                return step
        return None

    def _formatted_after_a_pop(self, texts: list[bytes], origin: Origin) -> _Step | None:
        """The latest step that has withdrawn text, if the texts are a formatted form of the file without that step."""
        for step in self._recent_steps() if origin.manner is Manner.PROGRAM else ():
            away = (line for line, fate in step.fates_before.items() if not fate.remover and self.fate(line).withdrawn)
            if any(content.is_telling(line.text) for line in away):
                popped = [line.text for line in self._alive_with(step.fates_before)]
                return step if formatting.only_formats(popped, texts) else None
        return None

    def _recent_steps(self) -> Iterator[_Step]:
        """Latest first, without deliberate edits, and without the lines that were alive before and are so now."""
        for origin, fates in reversed(self._steps[-_RECENT_STEPS:]):
            if origin.manner is not Manner.EDIT:
                yield _Step(
                    origin, {line: fate for line, fate in fates.items() if fate.remover or not self.is_alive(line)}
                )

    def _alive_with(self, fates: dict[Line, Fate]) -> list[Line]:
        return [line for line in self.lines if fates.get(line, self.fate(line)).remover is None]

    def _go_back(self, then: dict[Line, Fate], origin: Origin, taken_back: Origin) -> None:
        """Makes each line alive or dead as it was `then`. Each run of lines that come or go is one stroke."""

        def stays(line: Line) -> bool:
            return self.is_alive(line) and then.get(line, _UNTOUCHED).remover is None

        live: list[Line] = []
        for do_stay, run in groupby(self.lines, stays):
            lines, stroke = list(run), Stroke(origin)
            if not do_stay:
                stroke.old = tuple(filter(self.is_alive, lines))
            for line in filter(then.__contains__, lines):
                self._set(line, _fate_on_going_back(then[line], self.fate(line), stroke, taken_back))
            stroke.new = tuple(filter(self.is_alive, lines))
            live += stroke.new
        self.live, places = live, dict(zip(self.lines, count()))
        self._live_places = [places[line] for line in live]

    # Case 3, and any deliberate edit: a new version

    def _take_new_version(self, texts: list[bytes], origin: Origin) -> None:
        places = self._places()
        blocks, returning = self._compare(texts, origin, places)
        live, strokes, insertions, at = list[Line](), list[Stroke](), list[tuple[int, Line]](), 0
        for block, formats in self._with_formatting(blocks, texts, returning, origin):
            stroke = Stroke(origin, tuple(self.live[block.old_start : block.old_end]), formats=formats)
            numbers = range(block.new_start, block.new_end)
            stroke.new = tuple(returning.get(number) or Line(texts[number], stroke) for number in numbers)
            strokes.append(stroke)
            insertions += _insertions(stroke, self._place_before(block, places), places)
            live += (*self.live[at : block.old_start], *stroke.new)
            at = block.old_end
        self.live = live + self.live[at:]
        self._insert(insertions, places)
        self._set_fates(strokes, known=places)

    def _place_before(self, block: Block, places: dict[Line, int]) -> int:
        """In `lines`: right after the living line above the block."""
        return places[self.live[block.old_start - 1]] + 1 if block.old_start else 0

    def _insert(self, insertions: list[tuple[int, Line]], places: dict[Line, int]) -> None:
        """Puts new lines into `lines`, in their order. All places are from before the first goes in."""
        starts, new_places = list(accumulate((place for place, _ in insertions), max)), dict[Line, int]()
        for inserted, (start, (_, line)) in enumerate(zip(starts, insertions, strict=True)):
            new_places[line] = start + inserted
            self.lines.insert(start + inserted, line)
            self._set(line, _UNTOUCHED, was=_NOT_YET_WRITTEN)
        self._live_places = [
            new_places[line] if (place := places.get(line)) is None else place + bisect_right(starts, place)
            for line in self.live
        ]

    def _compare(
        self, texts: list[bytes], origin: Origin, places: dict[Line, int]
    ) -> tuple[list[Block], dict[int, Line]]:
        """The blocks that differ from the living lines, and the dead lines that return, by their index in `texts`."""

        def may_return(line: Line) -> bool:
            """A deliberate edit writes its lines anew, unless it puts back what its own author's edit removed."""
            removal = (self.fate(line).remover or UNKNOWN).origin
            return origin.manner is not Manner.EDIT or (removal.by, removal.manner) == (origin.by, Manner.EDIT)

        aim = Aim.SHORTEST if origin.manner is Manner.EDIT else Aim.RETURNS
        blocks, returning = list[Block](), dict[int, Line]()
        for whole in matching.doubtful(self._texts, texts):
            matched = self._match(whole, self._texts, texts, places, aim, may_return)
            changed = self._changed_blocks(whole, matched)
            if origin.manner is not Manner.UNDO:
                real = {
                    line for block, dead in changed.items() for line in self._without_coincidences(block, dead.values())
                }
                if len(real) < sum(map(len, changed.values())):  # A living line may have given way to one of the rest.
                    matched = self._match(whole, self._texts, texts, places, aim, real.__contains__)
                    changed = self._changed_blocks(whole, matched)
            for block, dead in changed.items():
                blocks.append(block)
                returning |= dead
        return blocks, returning

    def _changed_blocks(self, whole: Block, matched: dict[int, Line]) -> dict[Block, dict[int, Line]]:
        """What lies between the living lines that were matched, each block with its matches among the dead."""
        old_numbers = dict(zip(self.live[whole.old_start : whole.old_end], count(whole.old_start)))
        kept = [(old_numbers[line], number) for number, line in matched.items() if line in old_numbers]
        return {
            block: {number: matched[number] for number in range(block.new_start, block.new_end) if number in matched}
            for block in matching.blocks_around(kept, whole)
        }

    def _without_coincidences(self, block: Block, dead: Collection[Line]) -> list[Line]:
        """Those of a block's matches with dead lines that really are those lines.

        A *group* is the lines that one stroke added and one stroke took away. What a stroke took away has surely come
        back if two telling lines of a group match, or one and the whole group. Braces and blank lines alone return only
        as a whole group, in a block with nothing new.
        """
        groups: dict[tuple[Stroke, Stroke | None], list[Line]] = {}
        for line in dead:
            groups.setdefault((self.fate(line).remover or UNKNOWN, line.added), []).append(line)
        sizes = {remover: Counter(line.added for line in remover.old) for remover in {key[0] for key in groups}}
        sure_removers, found = set[Stroke](), list[Line]()
        for (remover, adder), lines in groups.items():
            is_whole = len(lines) >= sizes[remover][adder]
            telling = sum(content.is_telling(line.text) for line in lines)
            if telling >= (1 if is_whole else 2) or remover.origin.by is None:
                sure_removers.add(remover)
            elif is_whole and len(dead) == block.new_end - block.new_start:
                found += lines
        return found + [line for line in dead if (self.fate(line).remover or UNKNOWN) in sure_removers]

    def _with_formatting(
        self, blocks: list[Block], texts: list[bytes], returning: Container[int], origin: Origin
    ) -> list[tuple[Block, bool]]:
        """The blocks, cut finer, each with whether it only formats.

        An edit may have been followed by a formatter. But one that changes nothing but form was meant as it is. A
        change that brings lines back is no formatter's.
        """
        is_edit = origin.manner is Manner.EDIT
        unformatted = [(block, False) for block in blocks]
        brings_back = any(number in returning for block in blocks for number in range(block.new_start, block.new_end))
        if origin.manner is Manner.UNDO or brings_back or (is_edit and len(blocks) == 1):
            return unformatted
        found = list(formatting.units(self._texts, texts, blocks, whole=is_edit))
        if not is_edit:
            return self._with_blank_lines(found)
        return unformatted if all(formats for _, formats in found) else found

    def _with_blank_lines(self, found: list[tuple[Block, bool]]) -> list[tuple[Block, bool]]:
        """Blank lines that are put between two lines of one author are a new form of the second."""
        replaced = {block.old_start for block, _ in found if block.old_start < block.old_end}
        for at, (block, formats) in enumerate(found):
            start = block.old_start
            if formats and start == block.old_end and 0 < start < len(self.live) and start not in replaced:
                above, below = (writer(line, ()) for line in self.live[start - 1 : start + 1])
                if above and below and above.origin.by == below.origin.by:
                    found[at] = block._replace(old_end=start + 1, new_end=block.new_end + 1), True
        return found

    def _set_fates(self, strokes: list[Stroke], known: Container[Line]) -> None:
        """Of the lines that a change's strokes took away or brought back. A line that is not `known` is new."""
        gone = {line: stroke for stroke in strokes for line in stroke.old}
        back = {line: stroke for stroke in strokes for line in stroke.new if line in known}
        redone = [line.added for line in back if self.fate(line).withdrawn]
        for line, stroke in back.items():
            removed = self.fate(line).removed
            self._set(line, Fate(removed=removed, returned=removed and stroke))
        self._redo([*redone, *self._adopt_moved_lines(strokes, known)], gone)
        writes_nothing = bool(back) and all(line in known for stroke in strokes for line in stroke.new)
        for line, stroke in gone.items():
            fate, manner = self.fate(line), stroke.origin.manner
            if not self.is_alive(line):
                continue  # A stroke that was redone has removed it.
            if self._repeats_removal(stroke, fate, gone, known):
                self._redo([fate.removed], gone)
                self._set(line, Fate(removed=fate.removed))
            elif line.added and (manner is Manner.UNDO or (writes_nothing and manner is Manner.PROGRAM)):
                self._set(line, Fate(withdrawn=stroke))
            else:
                self._set(line, Fate(removed=stroke))

    def _repeats_removal(self, stroke: Stroke, fate: Fate, gone: Container[Line], known: Container[Line]) -> bool:
        """Whether a stroke that takes away a returned line does just what the first removal did, as a pop does."""
        if not (fate.removed and fate.returned) or stroke.origin.manner is Manner.EDIT:
            return False
        if stroke.origin.manner is Manner.UNDO:
            return fate.removed.origin.by is not None
        return (
            bool(self.live)
            and fate.returned.origin.manner is Manner.PROGRAM
            and all(line in known or line.added is not stroke for line in stroke.new)
            and all(line in gone or not self.is_alive(line) for line in fate.removed.old)
            and all(self.is_alive(line) or self.fate(line).removed for line in fate.removed.new)
        )

    def _adopt_moved_lines(self, strokes: list[Stroke], known: Container[Line]) -> list[Stroke]:
        """Finds withdrawn strokes that return at another place, as after a rebase, and makes the new lines theirs."""
        if not strokes or strokes[0].origin.manner is Manner.EDIT:
            return []
        withdrawn: dict[Stroke, list[Line]] = {}
        for line, fate in self._fates.items():
            if line.added and fate.withdrawn and fate.withdrawn is not UNKNOWN and not fate.removed:
                withdrawn.setdefault(line.added, []).append(line)
        by_first_text = {
            lines[0].text: (adder, lines)
            for adder, lines in withdrawn.items()
            if any(content.is_telling(line.text) for line in lines)
        }
        found = []
        for stroke in (one for one in strokes if by_first_text and not one.formats):
            for at, first in enumerate(stroke.new):
                adder, lines = by_first_text.get(first.text, (UNKNOWN, []))
                copies = [one for one in stroke.new[at : at + len(lines)] if one.added is stroke and one not in known]
                if lines and [line.text for line in copies] == [line.text for line in lines]:
                    del by_first_text[first.text]
                    for old, new in zip(lines, copies, strict=True):
                        new.added = adder
                        self._set(old, _NOT_YET_WRITTEN)
                    found.append(adder)
        return found

    def _redo(self, waiting: list[Stroke | None], gone: Container[Line]) -> None:
        """With a withdrawn stroke's lines come back its removals, and the strokes that it built on."""
        seen = set()
        while waiting:
            if (stroke := waiting.pop()) is None or stroke in seen:
                continue
            seen.add(stroke)
            for line in stroke.old:
                fate = self.fate(line)
                if fate.removed is stroke and (line in gone or fate.withdrawn):
                    if fate.withdrawn:
                        waiting.append(line.added)
                    self._set(line, Fate(removed=stroke))
            for line in stroke.new:
                # A later stroke that only deleted some of these lines has none of its own by which to be recognised.
                if (fate := self.fate(line)).withdrawn and fate.removed and not fate.removed.new:
                    waiting.append(fate.removed)

    # Finding a version's lines in the weave

    def _disputed(self, living: list[bytes], texts: list[bytes], expected: list[Line]) -> list[Block]:
        """The blocks outside of which a diff keeps just the expected lines."""
        agreed = [(old, new) for old, new in matching.equal_pairs(living, texts) if self.live[old] is expected[new]]
        return list(matching.blocks_around(agreed, Block(0, len(living), 0, len(texts))))

    def _match(
        self,
        block: Block,
        living: list[bytes],
        texts: list[bytes],
        places: dict[Line, int],
        aim: Aim,
        may_return: Callable[[Line], bool] = lambda line: True,
        expected: list[Line] | None = None,
    ) -> dict[int, Line]:
        """The lines, living or dead, that a block's texts are, by their index in `texts`.

        In a tie, a living line goes before a dead one. Among the living, one of the first version goes first and one
        that has returned last. Among the dead, the one that left last goes first.
        """
        old, new = slice(block.old_start, block.old_end), slice(block.new_start, block.new_end)
        if not texts[new]:
            return {}
        start = self._place_before(block, places)
        end = places[self.live[block.old_end]] if block.old_end < len(self.live) else len(self.lines)
        wanted = {text: text for text in texts[new]}  # By the text that a dead line may have for it.
        if living is not self._texts:  # The texts are in git's form, which may have LF for the file's CRLF.
            wanted = {text[:-1] + b"\r\n": text for text in wanted if content.is_text(text)} | wanted
        alive, candidates = dict(zip(self.live[old], living[old], strict=True)), dict[Line, Candidate]()
        # A line that is changed again and again leaves many dead ones in one place.
        are_new = self._ever_dead.isdisjoint(wanted)
        for place, line in (
            ((places[one], one) for one in alive) if are_new else enumerate(self.lines[start:end], start)
        ):
            if line in alive:
                preference = 0 if self.fate(line).returned else 0.5 if line.added else 1
                candidates[line] = Candidate(alive[line], True, 0, line.added, preference)
            elif line.text in wanted and may_return(line):
                places[line], left_at = place, (self.fate(line).remover or UNKNOWN).origin.change_id
                candidates[line] = Candidate(wanted[line.text], False, 0, line.added, left_at)
        ranks = dict(zip(sorted({one.preference for one in candidates.values()}), count()))
        scaled = [
            one if one.is_alive else one._replace(preference=ranks[one.preference] / len(ranks))
            for one in candidates.values()
        ]
        lines, numbers = list(candidates), dict(zip(candidates, count()))
        hoped = {at: numbers.get(line, -1) for at, line in enumerate(expected[new])} if expected else {}
        pairs = matching.best_pairs(matching.ranked(scaled, wanted, aim), texts[new], hoped)
        return {block.new_start + at: lines[number] for at, number in pairs.items()}


def _fate_on_going_back(then: Fate, now: Fate, stroke: Stroke, taken_back: Origin) -> Fate:
    """A line's fate once `stroke` has made it alive or dead as it was `then`, before the change `taken_back`.

    The stroke answers for what it changes, with one exception. If it only ends a round trip, as a pop after one's own
    stash or an undo does, then what somebody else had taken away before stays taken away by them.
    """
    by, manner = stroke.origin.by, stroke.origin.manner
    is_round_trip = manner is Manner.UNDO or (by, manner) == (taken_back.by, taken_back.manner)
    withdrawn = None
    if then.withdrawn:
        was_by_another = then.withdrawn.origin.by not in (None, taken_back.by)
        withdrawn = now.withdrawn or (then.withdrawn if is_round_trip and was_by_another else stroke)
    if then.removed and not then.returned:  # To take away what an edit has put back is a new removal.
        return Fate(withdrawn, stroke if now.is_put_back and not is_round_trip else then.removed)
    if not withdrawn and (now.remover is None or then.is_put_back):
        return then if then.returned else now
    return Fate(withdrawn, now.removed, now.removed and (now.returned or stroke))


def _insertions(stroke: Stroke, start: int, places: dict[Line, int]) -> Iterator[tuple[int, Line]]:
    """A place for each new line of a stroke: after those that it replaces, and before the next one that returns."""
    end = max([start, *(places[line] + 1 for line in stroke.old)])
    for are_returning, run in groupby(enumerate(stroke.new), lambda entry: entry[1] in places):
        numbered = list(run)
        last_at, last = numbered[-1]
        if are_returning:
            start = places[last] + 1
        else:
            following = stroke.new[last_at + 1 : last_at + 2]
            place = min([max(start, end), *(places[line] for line in following)])
            yield from ((place, line) for _, line in numbered)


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
