"""A large text's lines are made on demand, and behave as the list of a small one does."""

import random

import pytest

from editd.core.diff import alignment, diff, rebase
from editd.core.text import line_index, lines, splice


def texts(chance):
    base = [chance.choice([b"\n", b"  same\n", b"  line %d\r\n" % n, b"top %d\n" % n]) for n in range(40)]
    for _ in range(3):
        text = base.copy()
        for _ in range(chance.randint(0, 3)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 2)] = [b"new %d\n" % chance.randrange(99)] * chance.randint(0, 2)
        yield b"".join(text) + chance.choice([b"", b"", b"end"])


@pytest.mark.parametrize("seed", range(5))
def test_merges_and_diffs_are_right_without_lists(seed, monkeypatch):
    chance = random.Random(seed)
    cases = [tuple(texts(chance)) for _ in range(40)]
    merged = [rebase.merge_hunks(*case) for case in cases]
    monkeypatch.setattr(line_index, "_MAX_SPLIT_BYTES", 0)
    for (base, mine, current), expected in zip(cases, merged, strict=True):
        lazy, listed = line_index.lines_of(base), lines.split(base)
        assert not isinstance(lazy, list)
        assert (list(lazy), lazy[-1], lazy[3:-2]) == (listed, listed[-1], listed[3:-2])
        assert list(line_index.backwards(lazy)) == listed[::-1]
        assert splice.apply(base, diff.splices_between(base, mine)) == mine
        found = rebase.merge_hunks(base, mine, current)
        assert splice.apply(current, found.splices) == splice.apply(current, expected.splices)
        assert list(map(str, found.conflicts)) == list(map(str, expected.conflicts))


def test_a_caller_that_cannot_wait_is_told_when_texts_are_too_different():
    old = [b"%d\n" % n for n in range(200)]
    with alignment.only_quickly():
        assert alignment.kept_runs(old, old[1:]) == [alignment.KeptLines(1, 200, -1)]
        with pytest.raises(alignment.TooSlow):
            alignment.kept_runs(old, old[100:] + old[:90])
    assert alignment.kept_runs(old, old[100:] + old[:90]) == [alignment.KeptLines(100, 200, -100)]
