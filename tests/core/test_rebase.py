import pytest

from editd.core.diff.rebase import Conflict, Rebase, merge
from editd.core.text import splice
from editd.core.text.splice import Splice


def text(words):
    return "".join(word + "\n" for word in words.split()).encode()


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        ("a b c", "A b c", "a b C", "A b C"),
        ("a b c", "a B c", "a b C", "a B C"),
        ("a b c", "a c", "new a b c", "new a c"),
        ("a b c", "a b new c", "A b c", "A b new c"),
        ("a b c", "a b new c", "a B c", "a B new c"),
        ("a b c", "a b new c", "a b C", "a b new C"),
        ("a b c", "a b new c", "a b C1 C2", "a b new C1 C2"),
        ("a b", "a b end", "top a b", "top a b end"),
        ("a b", "top a b", "a b end", "top a b end"),
        ("f x g x", "f x g X", "e x f x g x", "e x f x g X"),
    ],
)
def test_changes_to_different_lines_merge(base, mine, theirs, merged):
    assert splice.apply(text(theirs), merge(text(base), text(mine), text(theirs))) == text(merged)


@pytest.mark.parametrize(
    ("base", "mine", "theirs"),
    [
        ("a b c", "a mine c", "a theirs c"),
        ("a b c", "a mine c", "a c"),
        ("a b c d", "a mine d", "a b new c d"),
        ("a b", "a mine b", "a theirs b"),
        ("a b", "a same b", "a same B"),
        ("a", "a mine", "a theirs"),
        ("", "mine", "theirs"),
        ("x x", "x mine", "x"),
        ("x", "mine", "x x"),
        ("x x", "x", "x y x"),
        ("a b", "A b", "b a"),
        ("a b c d", "a b mine c d", "a d"),
    ],
)
def test_a_doubtful_merge_is_a_conflict(base, mine, theirs):
    with pytest.raises(Conflict):
        merge(text(base), text(mine), text(theirs))


def test_taking_a_line_break_away_touches_the_next_line():
    with pytest.raises(Conflict):
        Rebase(b"a\nb\n", b"a\nnew\nb\n").carry([Splice(1, 2, b" ")])
    with pytest.raises(Conflict):
        Rebase(b"a\n", b"a\nnew\n").carry([Splice(1, 2, b"")])


def test_an_insertion_is_not_joined_to_a_last_line_that_lost_its_break():
    with pytest.raises(Conflict):
        merge(b"a\nb\n", b"a\nb\nc\n", b"a\nb")
