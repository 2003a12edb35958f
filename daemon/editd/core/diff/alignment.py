"""Where the lines of one version went in another, as far as that is beyond doubt.

A line is *kept* if every shortest diff (fewest lines deleted and inserted) keeps it, and at the same place. A diff
library gives one shortest diff and cannot say whether others disagree, so this module looks at all of them.

Every shortest diff makes the same numbers of deletions and insertions, P and Q. `ahead[p][q]` is the furthest old line
that p deletions and q insertions reach from the top (Myers's greedy rule), and the same table for the reversed texts
says from where the rest of P and Q reach the bottom. Between the two lies a run of lines that some shortest diff keeps.
The work is (P + 1) * (Q + 1) steps, and it is given up past a bound.
"""

import contextlib
from bisect import bisect_left
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import compress, count, pairwise
from operator import ne
from typing import NamedTuple

from editd.core.text.line_index import Lines, backwards

_QUICK_STEPS = 2_000
_MAX_STEPS = 500_000

_Table = list[list[int]]

_must_be_quick = ContextVar("must_be_quick", default=False)


class TooSlow(Exception):
    """The versions are too different to be compared within `only_quickly`."""


class KeptLines(NamedTuple):
    """Old lines `start` up to `end`, from 0, are kept, and are now `shift` lines further down."""

    start: int
    end: int
    shift: int


@contextlib.contextmanager
def only_quickly() -> Iterator[None]:
    """For a caller that cannot wait: within the block, `kept_runs` raises TooSlow rather than search at length."""
    token = _must_be_quick.set(True)
    try:
        yield
    finally:
        _must_be_quick.reset(token)


def kept_runs_if_quick(old: Lines, new: Lines) -> list[KeptLines] | None:
    """The kept lines in order, or None unless few lines differ."""
    is_near_in_size = abs(len(old) - len(new)) <= _QUICK_STEPS + min(len(old), len(new)) // 8
    return _kept_runs(old, new, _QUICK_STEPS) if is_near_in_size else None


def kept_runs(old: Lines, new: Lines) -> list[KeptLines] | None:
    """The kept lines in order, or None if the versions are too different to tell."""
    if (runs := kept_runs_if_quick(old, new)) is not None:
        return runs
    if _must_be_quick.get():
        raise TooSlow
    old, new = old[:], new[:]
    # A line that only one side has is in no diff's common part, so leaving it out changes nothing.
    shared = set(old).intersection(new)
    in_old, in_new = (list(map(shared.__contains__, side)) for side in (old, new))
    if (runs := _kept_runs(list(compress(old, in_old)), list(compress(new, in_new)), _MAX_STEPS)) is None:
        return None
    return list(_with_lines_put_back(runs, list(compress(count(), in_old)), list(compress(count(), in_new))))


def _with_lines_put_back(runs: list[KeptLines], was: list[int], now: list[int]) -> Iterator[KeptLines]:
    """Turns runs of the shared lines, whose numbers are `was` and `now`, into runs of the whole texts."""
    old_gaps, new_gaps = ([n for n, (a, b) in enumerate(pairwise(side), 1) if b != a + 1] for side in (was, now))
    for start, end, shift in runs:
        cuts = {start, end, *old_gaps[bisect_left(old_gaps, start) : bisect_left(old_gaps, end)]}
        in_new = new_gaps[bisect_left(new_gaps, start + shift) : bisect_left(new_gaps, end + shift)]
        for first, stop in pairwise(sorted(cuts.union(n - shift for n in in_new))):
            yield KeptLines(was[first], was[stop - 1] + 1, now[first + shift] - was[first])


def _kept_runs(a: Lines, b: Lines, most_steps: int) -> list[KeptLines] | None:
    ahead = _reach(a, b, most_steps)
    behind = ahead and _reach(backwards(a), backwards(b), most_steps)
    if not ahead or not behind:
        return None
    last_p, last_q = len(ahead) - 1, len(ahead[0]) - 1
    first = [[len(a) - x for x in reversed(row)] for row in reversed(behind)]
    # Each entry opens or closes a stretch of old lines, which a diff keeps with that shift or (None) deletes.
    edges: list[tuple[int, int, int | None]] = []
    for p in range(last_p + 1):
        for q in range(last_q + 1):
            start, end = first[p][q], ahead[p][q]
            if start < end:
                edges += ((start, 1, q - p), (end, -1, q - p))
            if p < last_p and (deleted := max(first[p + 1][q] - 1, start)) <= end:
                edges += ((deleted, 1, None), (end + 1, -1, None))
    return _undisputed(sorted(edges, key=lambda edge: edge[:2]))


def _undisputed(edges: list[tuple[int, int, int | None]]) -> list[KeptLines]:
    runs: list[KeptLines] = []
    open_now: dict[int | None, int] = {}
    start = 0
    for at, step, shift in edges:
        if at > start and len(open_now) == 1 and (only := next(iter(open_now))) is not None:
            runs.append(KeptLines(start, at, only))
        start = at
        open_now[shift] = open_now.get(shift, 0) + step
        if not open_now[shift]:
            del open_now[shift]
    return runs


def _reach(a: Lines, b: Lines, most_steps: int) -> _Table | None:
    """The table, grown by a row and a column at a time until its last entry is the end of both texts."""
    table: _Table = []
    rows, columns = max(len(a) - len(b), 0) + 1, max(len(b) - len(a), 0) + 1
    while rows * columns <= most_steps + rows + columns:
        table += ([] for _ in range(rows - len(table)))
        for p, row in enumerate(table):
            for q in range(len(row), columns):
                x = max(table[p - 1][q] + 1 if p else 0, row[q - 1] if q else 0)
                x = min(x, len(a), len(b) + p - q)
                y = x - p + q
                row.append(x + _equal_lines(a, x, b, y) if x < len(a) and y < len(b) and a[x] == b[y] else x)
        if table[-1][-1] == len(a):
            return table
        rows, columns = rows + 1, columns + 1
    return None


def _equal_lines(a: Lines, x: int, b: Lines, y: int) -> int:
    most = min(len(a) - x, len(b) - y)
    same, step = 1, 4
    while same < most:
        these, those = a[x + same : x + same + step], b[y + same : y + same + step]
        if these != those:
            return same + next(compress(count(), map(ne, these, those)), most - same)
        same, step = same + step, min(step * 4, 256)
    return most
