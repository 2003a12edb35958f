"""Finds a text's lines among those that a file has or once had.

Where lines repeat there are several shortest diffs, and the wrong one would give a blank line or a brace to another
author. So each changed block is widened by the lines that could as well be in it, and within that the best match is
searched for in full.
"""

import enum
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from editd.core.authorship.content import is_telling
from editd.core.diff.diff import Block, fewest_changes

_MAX_WIDENING = 50
_MAX_SEARCHED = 40_000  # Candidates times lines. Beyond that, any shortest diff will do.

# What a match is worth. Each outweighs any number of the next that a search can hold.
_PREFERRED, _UNCUT, _FOUND, _EXPECTED, _RANKED = (1 << (12 * power) for power in range(1, 6))


class Aim(enum.Enum):
    """What a search for a text's lines wants most."""

    SHORTEST = enum.auto()  # As many living lines as can be found.
    RETURNS = enum.auto()  # Dead lines too, which a program may have brought back, but living ones in a tie.
    ANY_VERSION = enum.auto()  # Dead lines as much as living ones.


class Candidate(NamedTuple):
    """A line that one of the text's may be."""

    text: bytes
    is_alive: bool
    worth: int  # What its match adds to that of any other. `ranked` sets it.
    run: Hashable  # Lines that were written together are best found together.
    preference: float  # From 0 to 1. It decides what is otherwise a tie.


def equal_pairs(a: list[bytes], b: list[bytes]) -> Iterator[tuple[int, int]]:
    """The indexes of the lines that a diff of the two keeps."""
    i = j = 0
    for block in (*fewest_changes(a, b), Block(len(a), len(a), len(b), len(b))):
        yield from zip(range(i, block.old_start), range(j, block.new_start), strict=True)
        i, j = block.old_end, block.new_end


def blocks_around(pairs: Sequence[tuple[int, int]], whole: Block) -> Iterator[Block]:
    """What lies between the pairs, within `whole`."""
    i, k = whole.old_start, whole.new_start
    for j, m in (*pairs, (whole.old_end, whole.new_end)):
        if (i, k) != (j, m):
            yield Block(i, j, k, m)
        i, k = j + 1, m + 1


def doubtful(a: list[bytes], b: list[bytes]) -> list[Block]:
    """The blocks of a diff, each with the kept lines around it that are in doubt, and one more."""
    blocks, found = fewest_changes(a, b), list[Block]()
    for (i, j, k, m), limit in zip(blocks, [*(block.old_start for block in blocks[1:]), len(a)], strict=False):
        inside, floor = {*a[i:j], *b[k:m]}, found[-1].old_end if found else 0
        up = down = 0
        while up < min(i - floor, _MAX_WIDENING) and (a[i - up - 1] in inside or not is_telling(a[i - up - 1])):
            up += 1
        while down < min(limit - j, _MAX_WIDENING) and (a[j + down] in inside or not is_telling(a[j + down])):
            down += 1
        if up or down:
            up, down = min(up + 1, i - floor), min(down + 1, limit - j)
        i, j, k, m = i - up, j + down, k - up, m + down
        if found and found[-1].old_end == i:
            i, _, k, _ = found.pop()
        found.append(Block(i, j, k, m))
    return found


def ranked(candidates: list[Candidate], texts: Collection[bytes], aim: Aim) -> list[Candidate]:
    """Where dead lines count, a brace or a blank line goes with the lines that it was written with."""
    if aim is Aim.ANY_VERSION:
        return [one._replace(worth=_RANKED * is_telling(one.text)) for one in candidates]
    if aim is Aim.SHORTEST or not any(is_telling(one.text) for one in candidates if not one.is_alive):
        return [one._replace(worth=_RANKED * one.is_alive) for one in candidates]
    telling = [one for one in candidates if is_telling(one.text)]
    leaving = {one.run for one in telling if one.run} - {one.run for one in telling if one.text in texts}

    def worth(one: Candidate) -> int:
        return _RANKED + _EXPECTED * one.is_alive if is_telling(one.text) else -_FOUND // 2 * (one.run in leaving)

    return [one._replace(worth=worth(one)) for one in candidates]


def best_pairs(candidates: Sequence[Candidate], texts: list[bytes], expected: Mapping[int, int]) -> dict[int, int]:
    """For each of the texts that is found, the index of its candidate. `expected` is the answer to be nearest to."""
    wanted, offered = set(texts), {one.text for one in candidates}
    rows = [at for at, one in enumerate(candidates) if one.text in wanted]
    columns = [at for at, text in enumerate(texts) if text in offered]
    if len(rows) * len(columns) > _MAX_SEARCHED:
        return _any_pairs(candidates, texts)
    # `best[r][c]` is the most that the rows from r on and the columns from c on are worth. `paired` has r with c.
    best = [[0] * (len(columns) + 1) for _ in range(len(rows) + 1)]
    paired: dict[tuple[int, int], tuple[int, bool]] = {}
    for r in reversed(range(len(rows))):
        one, here, below = candidates[rows[r]], best[r], best[r + 1]
        is_run = r + 1 < len(rows) and rows[r + 1] == rows[r] + 1 and candidates[rows[r + 1]].run is one.run
        own = one.worth + _FOUND + int((one.is_alive + one.preference) * _PREFERRED)
        for c in reversed(range(len(columns))):
            here[c] = max(below[c], here[c + 1])
            if texts[columns[c]] == one.text:
                onward = paired.get((r + 1, c + 1)) if is_run else None
                uncut = onward[0] + _UNCUT if onward and columns[c + 1] == columns[c] + 1 else -1
                worth = own + _EXPECTED * (expected.get(columns[c]) == rows[r])
                paired[r, c] = worth + max(uncut, below[c + 1]), uncut >= below[c + 1]
                here[c] = max(here[c], paired[r, c][0])
    pairs, r, c, goes_on = {}, 0, 0, False
    while r < len(rows) and c < len(columns):
        if (r, c) in paired and (goes_on or paired[r, c][0] == best[r][c]):
            pairs[columns[c]], goes_on = rows[r], paired[r, c][1]
            r, c = r + 1, c + 1
        elif best[r + 1][c] == best[r][c]:
            r += 1
        else:
            c += 1
    return pairs


def _any_pairs(candidates: Sequence[Candidate], texts: list[bytes]) -> dict[int, int]:
    living = [at for at, one in enumerate(candidates) if one.is_alive]
    kept = [(living[i], k) for i, k in equal_pairs([candidates[at].text for at in living], texts)]
    pairs = {k: at for at, k in kept}
    for i, j, k, m in blocks_around(kept, Block(0, len(candidates), 0, len(texts))):
        dead = [at for at in range(i, j) if not candidates[at].is_alive]
        pairs.update((k + b, dead[a]) for a, b in equal_pairs([candidates[at].text for at in dead], texts[k:m]))
    return dict(sorted(pairs.items()))
