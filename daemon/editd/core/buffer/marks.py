"""Marks: which lines a client changed, kept with their text as it moves."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from editd.core.diff import diff
from editd.core.diff.diff import Block
from editd.core.text import lines
from editd.core.text.version import Version

MAX_MARKS = 200


class Credit(NamedTuple):
    """Who made a change, and when, in seconds since 1970."""

    by: str
    change_id: str
    time: float


class Mark(NamedTuple):
    """Lines `start` up to `end`, from 0. Where lines were only deleted, it is on the next one."""

    start: int
    end: int
    author: Credit


class Blamed(NamedTuple):
    """The marks that the history gives for a file. `committed` blocks, and reads the file as git's HEAD has it."""

    marks: list[Mark]
    committed: Callable[[], Version | None]


def after_change(marks: Sequence[Mark], old: bytes, new: bytes, author: Credit) -> list[Mark]:
    """The marks in `new`, which `author` made of `old`."""
    blocks = _blocks(old, new)
    made = [Mark(block.new_start, max(block.new_end, block.new_start + 1), author) for block in blocks[:MAX_MARKS]]
    return [*(part for mark in marks for part in _kept_parts(mark, blocks)), *made][-MAX_MARKS:]


def kept(marks: Sequence[Mark], old: bytes, new: bytes) -> list[Mark]:
    """The marks in `new`. A line that differs there loses its mark."""
    blocks = _blocks(old, new) if marks else []
    return [part for mark in marks for part in _kept_parts(mark, blocks)][-MAX_MARKS:]


def nearest(marks: Sequence[Mark], old: bytes, new: bytes) -> list[Mark]:
    """The marks in `new`, which may lack the changes that they stand for: each is where its change would go."""
    blocks = _blocks(old, new) if marks else []
    spans = ((_place(mark.start, blocks)[0], _place(mark.end - 1, blocks)[1], mark.author) for mark in marks)
    return [Mark(start, max(end, start + 1), author) for start, end, author in spans]


def joined(blamed: Sequence[Mark], known: Sequence[Mark]) -> list[Mark]:
    """Adds the `known` marks that blame cannot give: those for deleted lines, or for changes that are not on record."""
    starts = {mark.start for mark in blamed}
    more = (mark for mark in known if mark.start not in starts)
    return sorted([*blamed, *more], key=lambda mark: mark.author.time)[-MAX_MARKS:]


def uncommitted(marks: Sequence[Mark], committed: bytes, text: bytes) -> list[Mark]:
    """The parts of the marks in `text` that lie where it differs from `committed`."""
    spans = [(block.new_start, max(block.new_end, block.new_start + 1)) for block in _blocks(committed, text)]
    parts = (Mark(max(start, mark.start), min(end, mark.end), mark.author) for mark in marks for start, end in spans)
    return [part for part in parts if part.start < part.end][-MAX_MARKS:]


def _blocks(old: bytes, new: bytes) -> list[Block]:
    splices = diff.splices_between(old, new)
    blocks, shift = [], 0
    for splice, number in zip(splices, lines.numbers(old, (splice.start for splice in splices)), strict=True):
        start, removed, added = number - 1, lines.total(old[splice.start : splice.end]), lines.total(splice.new)
        blocks.append(Block(start, start + removed, start + shift, start + shift + added))
        shift += added - removed
    return blocks


def _place(line: int, blocks: list[Block]) -> tuple[int, int]:
    """The new lines that stand where `line` stood."""
    index = bisect_right(blocks, line, key=lambda block: block.old_start)
    block = blocks[index - 1] if index else Block(0, 0, 0, 0)
    if line < block.old_end:
        return block.new_start, block.new_end
    place = line - block.old_end + block.new_end
    return place, place + 1


def _kept_parts(mark: Mark, blocks: list[Block]) -> Iterator[Mark]:
    start = mark.start
    index = bisect_right(blocks, start, key=lambda block: block.old_end)
    while start < mark.end:
        block = blocks[index] if index < len(blocks) else Block(mark.end, mark.end, 0, 0)
        if (end := min(block.old_start, mark.end)) > start:
            place = _place(start, blocks)[0]
            yield Mark(place, place + end - start, mark.author)
        start, index = block.old_end, index + 1
