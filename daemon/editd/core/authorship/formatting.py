"""Which changed lines were only formatted.

Two stretches are the same but for formatting if they have the same tokens, leaving out white space, commas, semicolons,
the kind of quotes, and parentheses other than the one that opens a call. A stretch is cut into *units* wherever both
sides end a line at the same token, so that each unit has as few authors as it can.
"""

import re
from collections.abc import Iterator, Sequence

from editd.core.authorship.content import is_text
from editd.core.diff.diff import Block, fewest_changes
from editd.core.text import lines

_KEYWORDS = (
    b"and|as|assert|async|await|case|del|elif|else|except|for|if|import|in|is|not|of|or|raise|return|throw|typeof|while"
    b"|with|yield|default"
)
_WORD = rb"[\w\x80-\xff]+"
_TOKEN = re.compile(rb"\b(?:%s)\b|%s(?:[ \t]*\()?|[^\s,;()]" % (_KEYWORDS, _WORD))
_MEANINGLESS = re.compile(rb"""\\(?=["'`]|\r?\n)|\(\)(?=:\s*\Z)""")  # Escapes, and the `()` of a class.
_ONE_QUOTE = bytes.maketrans(b"'`", b'""')
_MAX_UNIT_LINES = 2000


def is_formatting(old: bytes, new: bytes) -> bool:
    """Whether every stretch in which two texts differ was only formatted."""
    return only_formats(*(lines.split(text.removesuffix(b"\n") + b"\n") for text in (old, new)))


def only_formats(old: list[bytes], new: list[bytes]) -> bool:
    """As `is_formatting`, for lines."""
    return all(formats for _, formats in units(old, new, fewest_changes(old, new), whole=True))


def units(old: list[bytes], new: list[bytes], blocks: Sequence[Block], *, whole: bool) -> Iterator[tuple[Block, bool]]:
    """The blocks, cut into units and the rest, each with whether it is a unit. With `whole`, a block is all or none.

    A diff may have kept a line such as `)` that is really part of a stretch, so a walk may go on into later blocks.
    """
    at = 0
    while at < len(blocks):
        found, last = _walk(old, new, blocks, at)
        if last is not None:
            yield from ((unit, True) for unit in found if old[unit[0] : unit[1]] != new[unit[2] : unit[3]])
        elif whole:
            yield blocks[at], False
        else:
            yield from _peeled(old, new, blocks[at], found)
        at = (at if last is None else last) + 1


def _walk(old: list[bytes], new: list[bytes], blocks: Sequence[Block], at: int) -> tuple[list[Block], int | None]:
    """The units from a block's start on, and the block at or after whose end they rejoin the diff, if they do."""
    i, j, k, m = blocks[at]
    if not any(line.strip() for line in (*old[i:j], *new[k:m])):
        return [blocks[at]], at
    found: list[Block] = []
    while True:
        _, j, _, m = blocks[at]
        if i <= j and k <= m and not any(line.strip() for line in (*old[i:j], *new[k:m])):
            return [*found[:-1], found[-1]._replace(old_end=j, new_end=m)] if found else [blocks[at]], at
        is_last = at + 1 == len(blocks)
        if i - j == k - m > 0 and (is_last or i <= blocks[at + 1].old_start):
            return found, at
        if not is_last and (i > blocks[at + 1].old_start or k > blocks[at + 1].new_start):
            at += 1
        elif (unit := _unit(old, new, i, k)) is None:
            return found, None
        else:
            found.append(unit)
            i, k = unit.old_end, unit.new_end


def _peeled(old: list[bytes], new: list[bytes], block: Block, front: list[Block]) -> Iterator[tuple[Block, bool]]:
    """A block with a real change in it may still begin and end with units."""
    i, j, k, m = block
    for unit in front:
        if unit.old_end > j or unit.new_end > m:
            break
        yield unit, True
        i, k = unit.old_end, unit.new_end
    back, a, b = [], old[i:j][::-1], new[k:m][::-1]
    x = y = 0
    while last := _unit(a, b, x, y, step=-1):
        x, y = last.old_end, last.new_end
        back.append((Block(j - x, j - last.old_start, m - y, m - last.new_start), True))
    if (i, k) != (j - x, m - y):
        yield Block(i, j - x, k, m - y), False
    yield from reversed(back)


def _unit(old: list[bytes], new: list[bytes], i: int, k: int, step: int = 1) -> Block | None:
    """The fewest lines from there on that have the same tokens, at least one, and leave as many parentheses open."""
    sides, ends, depth, seen = (old, new), [i, k], 0, False
    ahead: tuple[list[bytes], list[bytes]] = [], []  # The tokens of one side that the other has not come to.
    while not seen or ahead[0] or ahead[1] or depth:
        # If neither is ahead, a line such as `)` may be all that is missing.
        side = int(bool(ahead[0]) or (not ahead[1] and ends[1] < len(new) and not _tokens(new[ends[1]])))
        if ends[side] >= len(sides[side]) or ends[0] - i + ends[1] - k > _MAX_UNIT_LINES:
            return None
        if not is_text(line := sides[side][ends[side]]):
            return None
        ends[side] += 1
        ahead[side].extend(_tokens(line)[::step])
        depth += (line.count(b"(") - line.count(b")")) * (1 if side else -1)
        shared = min(map(len, ahead))
        if ahead[0][:shared] != ahead[1][:shared]:
            return None
        del ahead[0][:shared], ahead[1][:shared]
        seen = seen or shared > 0
    return Block(i, ends[0], k, ends[1])


def _tokens(line: bytes) -> list[bytes]:
    plain = _MEANINGLESS.sub(b"", line) if b"\\" in line or line.lstrip().startswith(b"class ") else line
    return [token.translate(_ONE_QUOTE, b" \t") for token in _TOKEN.findall(plain)]
