"""Blame, and one author's share of a file, against a model that knows each line by identity."""

import itertools
import random

import pytest

from editd.core.diff.separation import separate
from editd.core.diff.weave import Manner, Origin, Weave, blame


def text(words):
    return "".join(f"{word}\n" for word in words.replace("_", " _ ").split()).replace("_", "").encode()


def woven(first, *steps):
    """Each step is an author and the next text. `_` is a blank line, and the author `undo` takes back."""
    weave = Weave(text(first))
    for number, (by, words) in enumerate(steps, 1):
        manner = {"undo": Manner.TAKEN_BACK, "disk": Manner.FOUND}.get(by, Manner.WRITTEN)
        weave.advance(text(words), Origin(by, number, manner))
    return weave


def share(weave, author, base=None):
    parts = separate(weave, base and text(base), author)
    return parts.base_with_work, parts.latest_without_work, {tangle.other for tangle in parts.tangles}


def test_neighbouring_lines_are_not_entangled():
    weave = woven("1 2 3 4", ("A", "1 a 3 4"), ("B", "1 a b 4"), ("A", "1 aa b 4"))
    assert share(weave, "A") == (text("1 aa 3 4"), text("1 2 b 4"), set())
    assert share(weave, "B") == (text("1 2 b 4"), text("1 aa 3 4"), set())


def test_changing_anothers_line_entangles_both_until_the_first_is_in_the_base():
    weave = woven("1 2 3 4 5", ("A", "1 a 3 4 5 x"), ("B", "1 b 3 4 5 x"))
    assert share(weave, "A") == (text("1 2 3 4 5 x"), text("1 b 3 4 5"), {"B"})
    assert share(weave, "B") == (text("1 2 3 4 5"), text("1 b 3 4 5 x"), {"A"})
    assert share(weave, "B", "1 a 3 4 5") == (text("1 b 3 4 5"), text("1 a 3 4 5 x"), set())


def test_lines_inside_anothers_block_need_it_but_not_the_other_way_round():
    weave = woven("1 2", ("A", "1 a1 a2 2"), ("B", "1 a1 b a2 2"))
    assert share(weave, "A") == (text("1 a1 a2 2"), text("1 b 2"), set())
    assert share(weave, "B")[::2] == (text("1 2"), {"A"})


@pytest.mark.parametrize("by", ["undo", "disk", "B"])
def test_a_change_that_was_taken_back_entangles_nothing(by):
    weave = woven("1 2 3", ("A", "1 a 3"), ("B", "1 b 3"), (by, "1 a 3"))
    assert share(weave, "A") == (text("1 a 3"), text("1 2 3"), set())
    assert [run.origin.by for run in blame(weave)] == ["B" if by == "B" else "A"]


def test_equal_lines_stay_with_their_author_after_a_partial_commit():
    weave = woven("1 }", ("A", "1 } _ a }"), ("B", "1 } _ a } _ b }"))
    assert share(weave, "A", "1 } _ b }") == (text("1 } _ a } _ b }"), text("1 } _ b }"), set())
    assert share(weave, "B", "1 } _ a }") == (text("1 } _ a } _ b }"), text("1 } _ a }"), set())
    assert share(weave, "B", "1 } _ b }")[::2] == (text("1 } _ b }"), set())


def test_a_last_line_without_a_break_is_never_joined_to_another():
    weave = Weave(b"1\n2")
    weave.advance(b"1\n2\nb\n", Origin("B", 1))
    weave.advance(b"1\n2\nb\na\n", Origin("A", 2))
    assert separate(weave, None, "A").base_with_work == b"1\n2\na\n"


@pytest.mark.parametrize("seed", range(200))
def test_authors_who_keep_to_their_own_lines_can_be_committed_in_any_order(seed):
    chance, ids = random.Random(seed), itertools.count()
    first = [f"o{next(ids)}" for _ in range(12)]
    lines, removers, steps = list(first), {}, []
    for _ in range(chance.randint(1, 15)):
        by, at = chance.choice("ABC"), chance.randrange(len(lines) + 1)
        gone = [line for line in lines[at : at + chance.randrange(2)] if line[0] in ("o", by)]
        if gone or not 0 < at < len(lines) or not lines[at - 1][0] == lines[at][0] != "o":
            removers.update(dict.fromkeys(gone, by))
            lines[at : at + len(gone)] = [f"{by}{next(ids)}" for _ in range(chance.randrange(3))]
            steps.append((by, " ".join(lines)))
    weave = woven(" ".join(first), *steps)
    blamed = {lines[number - 1]: run.origin.by for run in blame(weave) for number in range(run.start, run.end + 1)}
    assert blamed == {line: line[0] for line in lines if line[0] != "o"}
    base, done = None, set()
    for author in chance.sample("ABC", 3):
        parts = separate(weave, base, author)
        base, _ = parts.base_with_work, done.add(author)
        expected = {line for line in first if removers.get(line) not in done} | {x for x in lines if x[0] in done}
        assert (set(base.decode().split()), parts.tangles) == (expected, [])
        assert [line for line in lines if line in expected] == [x for x in base.decode().split() if x in lines]
    assert base == text(" ".join(lines))
