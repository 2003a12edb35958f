import random

import pytest

from editd.core.diff.rebase import Conflict, Rebase, merge, merge_hunks
from editd.core.text import splice
from editd.core.text.splice import Splice


def text(words):
    """A line for each word. `_` is a blank line, and each leading `.` a level of indentation."""
    return "".join(word.replace(".", "    ").strip("_") + "\n" for word in words.split()).encode()


def merged(base, mine, theirs, **options):
    return splice.apply(text(theirs), merge(text(base), text(mine), text(theirs), **options))


def edited(base, old, new, theirs):
    start = text(base).index(text(old))
    carried = Rebase(text(base), text(theirs)).carry([Splice(start, start + len(text(old)), text(new))])
    return splice.apply(text(theirs), carried)


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "result"),
    [
        ("a b c", "A b c", "a b C", "A b C"),
        ("a b c", "a B c", "a b C", "a B C"),
        ("a b c", "a c", "new a b c", "new a c"),
        ("a b c", "a b new c", "A b c", "A b new c"),
        ("a b c", "a b new c", "a B c", "a B new c"),
        ("a b c", "a b new c", "a b C", "a b new C"),
        ("a b c", "a b new c", "a b C1 C2", "a b new C1 C2"),
        ("a b count d", "a b new count d", "a b counts more", "a b new counts more"),
        ("a b", "a", "a b appended", "a appended"),
        ("f .x", "f .x .y", "renamed .x", "renamed .x .y"),
        ("f .x _ g .y", "f .x .log _ g .y", "f .x _ g .y .log", "f .x .log _ g .y .log"),
        ("a b", "same b", "a same", "same same"),
        ("C .m _ _ g", "C .m _ .n _ _ g", "C .m _ _ f _ _ g", "C .m _ .n _ _ f _ _ g"),
        ("f .x", "@cache f .x", "g .x", "@cache g .x"),
        ("a b", "a b end", "top a b", "top a b end"),
        ("a b", "top a b", "a b end", "top a b end"),
        ("f x g x", "f x g X", "e x f x g x", "e x f x g X"),
    ],
)
def test_changes_to_different_lines_merge(base, mine, theirs, result):
    assert merged(base, mine, theirs) == text(result)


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
        ("a b c", "a b new c", "a c"),
        ("a b c d", "a b new c d", "a b one two"),
        ("f _ g", "f _ mine _ g", "f _ theirs _ g"),
        ("f .x .end", "f .x .end _ g .y .end", "f .x .other .lines"),
    ],
)
def test_a_doubtful_merge_is_a_conflict(base, mine, theirs):
    with pytest.raises(Conflict):
        merged(base, mine, theirs, allow_alike=True)


@pytest.mark.parametrize(
    ("base", "one", "other"),
    [
        ("keep .save _ purge .check", "keep .save _ purge .check .wipe", "keep .save"),
        ("keep .save _ purge .check", "keep .save _ purge .check .wipe", "keep .save _ other .run"),
        ("keep .save purge .check last", "keep .save purge .check .wipe LAST", "keep .save last"),
        ("keep .end purge .end last", "keep .end purge .end .wipe last", "keep .end last"),
        ("purge .check _ last", "purge .check _ .wipe _ last", "_ last"),
        ("[keep] a=1 [purge] b=2", "[keep] a=1 [purge] b=2 c=3", "[keep] a=1"),
        ("purge .check last .run", "@cache purge .check last .run", "last .run"),
        ("one .a .b .c two .a .b .c", "one .a .B .c two .a .b .c", "two .a .b .c one .a .b .c"),
        ("one .a .b .c two .a .b .c", "one .a .B .c two .a .b .c", "two .a .b .c three .a .b .c"),
    ],
)
def test_no_line_ends_up_in_another_block(base, one, other):
    for mine, theirs in ((one, other), (other, one)):
        with pytest.raises(Conflict):
            merged(base, mine, theirs, allow_alike=True)


@pytest.mark.parametrize(
    ("base", "one", "other"),
    [
        ("a b", "A new b", "a new B"),
        ("os re sys", "os json re sys", "os re json sys"),
        ("f .x _ g .y", "new .z _ f .x _ g .y", "f .x _ g .y _ new .z"),
    ],
)
def test_text_that_both_sides_added_is_not_doubled(base, one, other):
    for mine, theirs in ((one, other), (other, one)):
        with pytest.raises(Conflict, match="added already"):
            merged(base, mine, theirs, allow_alike=True)


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "result"),
    [
        ("a b c d e", "A b C d e", "A b c d E", "A b C d E"),
        ("a b c", "b C", "b c", "b C"),
        ("a b c", "A B c", "A b c", "A B c"),
        ("[docs] old", "[docs] new _ [up] tool", "[docs] old _ [up] tool", "[docs] new _ [up] tool"),
        ("f _ g", "f _ both _ mine _ g", "f _ both _ g", "f _ both _ mine _ g"),
        ("a b c", "A b c both", "a b c both theirs", "A b c both theirs"),
    ],
)
def test_a_change_made_alike_merges_only_where_that_is_allowed(base, mine, theirs, result):
    assert merged(base, mine, theirs, allow_alike=True) == text(result)
    with pytest.raises(Conflict, match="same change"):
        merged(base, mine, theirs)


@pytest.mark.parametrize("theirs", ["count=2 b c", "count=2 b C"])
def test_two_increments_are_not_one(theirs):
    with pytest.raises(Conflict, match="same change"):
        merged("count=1 b c", "count=2 b c", theirs, allow_alike=True)


def test_the_hunks_that_fit_are_carried_and_the_others_reported():
    theirs = text("top a b theirs d e f G")
    splices, conflicts = merge_hunks(text("a b c d e f g"), text("A b mine d E f mine"), theirs)
    assert splice.apply(theirs, splices) == text("top A b theirs d E f G")
    assert [conflict.line for conflict in conflicts] == [3, 7]


def test_half_of_a_move_is_not_carried():
    theirs = text("moved a b c theirs d e f")
    splices, conflicts = merge_hunks(text("moved a b c d e f"), text("a b c moved d e F"), theirs)
    assert splice.apply(theirs, splices) == text("moved a b c theirs d e F")
    assert [conflict.line for conflict in conflicts] == [1, 5]


@pytest.mark.parametrize(
    ("base", "old", "new", "theirs"),
    [
        ("os sys", "os", "os re", "os re sys"),
        ("keep .save purge .check", "purge .check", "", "keep .save purge .check .wipe"),
        ("keep .save purge .check last", "last", ".wipe last", "keep .save last"),
        ("f .x g", ".x", ".x new .y", "f .x .more g"),
        ("one .a .b .c two .a .b .c", ".b", ".B", "two .a .b .c one .a .b .c"),
    ],
)
def test_an_edit_neither_doubles_text_nor_puts_a_line_into_another_block(base, old, new, theirs):
    with pytest.raises(Conflict):
        edited(base, old, new, theirs)


def test_an_anchor_orders_two_insertions_at_one_place():
    assert edited("list .a end", "end", ".mine end", "list .a .theirs end") == text("list .a .theirs .mine end")


def test_a_merge_of_functions_keeps_each_line_in_its_function():
    """Both sides change a file of functions at random. What each did to each function gives the expected file."""
    chance, outcomes = random.Random(1), {"merged": 0, "refused": 0}

    def changed(functions, side):
        result = {name: list(body) for name, body in functions.items()}
        for step in range(chance.randint(1, 2)):
            name, action = chance.choice(list(result)), chance.choice(["insert", "edit", "remove", "drop", "add"])
            body, at = result[name], chance.randrange(len(result[name]) + 1)
            if action == "drop":
                del result[name]
            elif action == "add":
                entries = list(result.items())
                entries.insert(chance.randrange(len(entries) + 1), (f"{side}{step}", [f".{side}{step}", ".return"]))
                result = dict(entries)
            else:
                body[at : at + (action != "insert")] = [f".{side}{step}x"] * (action != "remove")
        return result

    def words(functions):
        return " _ ".join(" ".join([name, *body]) for name, body in functions.items())

    def placed(file):
        pairs, name = set(), None
        for line in filter(None, file.decode().split("\n")):
            name = name if line.startswith(" ") else line
            pairs |= {(name, line)} if line.strip() != "return" else set()
        return pairs

    for _ in range(1500):
        base = {f"f{n}": [f".a{n}", f".b{n}", ".return"][: chance.randint(1, 3)] for n in range(4)}
        versions = [words(version) for version in (base, changed(base, "mine"), changed(base, "theirs"))]
        old, mine, theirs = (placed(text(version)) for version in versions)
        try:
            result = placed(merged(*versions, allow_alike=True))
        except Conflict:
            outcomes["refused"] += 1
        else:
            outcomes["merged"] += 1
            assert result == (old & mine & theirs) | (mine - old) | (theirs - old), versions
    assert outcomes["merged"] > outcomes["refused"] > 100


def test_taking_a_line_break_away_touches_the_next_line():
    with pytest.raises(Conflict):
        Rebase(b"a\nb\n", b"a\nnew\nb\n").carry([Splice(1, 2, b" ")])
    with pytest.raises(Conflict):
        Rebase(b"a\n", b"a\nnew\n").carry([Splice(1, 2, b"")])


def test_an_insertion_is_not_joined_to_a_last_line_that_lost_its_break():
    with pytest.raises(Conflict):
        merge(b"a\nb\n", b"a\nb\nc\n", b"a\nb")
