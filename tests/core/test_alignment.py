"""The alignment, against a plain table of all shortest diffs."""

import random
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from editd.core.diff import alignment

few_lines = st.lists(st.sampled_from([b"a", b"b", b"c", b"x", b"x"]), max_size=9)


def agreed_places(a, b):
    @cache
    def shortest(i, j):
        """Every longest set of kept pairs for a[i:] and b[j:]."""
        if i == len(a) or j == len(b):
            return {frozenset()}
        options = shortest(i + 1, j) | shortest(i, j + 1)
        if a[i] == b[j]:
            options |= {rest | {(i, j)} for rest in shortest(i + 1, j + 1)}
        most = max(map(len, options))
        return {option for option in options if len(option) == most}

    return dict(frozenset.intersection(*shortest(0, 0)))


def places(a, b):
    return {line: line + shift for start, end, shift in alignment.kept_runs(a, b) for line in range(start, end)}


@settings(max_examples=1500)
@given(few_lines, few_lines)
def test_a_line_is_kept_exactly_if_all_shortest_diffs_agree(a, b):
    assert places(a, b) == agreed_places(a, b)


def test_leaving_out_lines_of_one_side_changes_nothing(monkeypatch):
    monkeypatch.setattr(alignment, "_QUICK_STEPS", -2)
    chance = random.Random(1)
    for _ in range(500):
        a = chance.choices([b"a", b"b", b"x", b"old"], k=chance.randrange(9))
        b = chance.choices([b"a", b"b", b"x", b"new"], k=chance.randrange(9))
        assert places(a, b) == agreed_places(a, b)


def test_a_large_rewrite_elsewhere_keeps_the_other_lines():
    a = [b"%d" % n for n in range(20_000)]
    b = a[:100] + [b"new %d" % n for n in range(7000)] + a[5000:]
    assert places(a, b)[5000] == 7100


def test_past_the_bound_there_is_no_answer():
    a = [b"%d" % n for n in range(1600)]
    assert alignment.kept_runs([b"top", *a], [b"top", *reversed(a)]) is None
