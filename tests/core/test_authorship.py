"""Whose each line is, in single cases and against a model that knows every line's author."""

import itertools
import os
import random
import re
from collections import Counter

import pytest
from rapidfuzz.distance import Indel

from editd.core.authorship import content
from editd.core.authorship.formatting import is_formatting
from editd.core.authorship.reversal import Commit, reverse, unstaged
from editd.core.authorship.separation import blame, separate
from editd.core.authorship.weave import Manner, Origin, Weave
from editd.core.text.version import State, Version

SEEDS = int(os.environ.get("EDITD_TEST_SEEDS", 70))
HARD_SEEDS = 637, 671, 796, 1301, 1347, 1357, 1537, 1813, 1890


def state(data):
    return None if data is None else State(Version(data), 0o100644)


def text(words):
    """A line for each word. `_` is a blank line, and `~` a space."""
    return words and "".join(f"{word}\n" for word in words.split()).replace("_", "").replace("~", " ").encode()


def joined(lines):
    found = content.state_of(lines, 0o100644, lambda hash: None)
    return found and found.version.data


def woven(first, *steps):
    """Each step is an author and the next text. `A$` is a command in A's shell, and `A<` an undo by A."""
    weave = Weave(state(text(first)))
    for number, (by, words) in enumerate(steps, 1):
        manner = {"<": Manner.UNDO, "$": Manner.PROGRAM}.get(by[-1], Manner.EDIT)
        weave.advance(state(text(words)), Origin(by.rstrip("<$"), number, manner))
    return weave


def share(weave, author, base):
    """The base with the author's work, and those with whom more of it is entangled."""

    def is_mine(origin):
        return origin.by == author

    difference = separate(weave, state(base), state(joined([line.text for line in weave.live])))
    mine = [part for part in difference.parts if any(map(is_mine, part.origins))]
    others = {origin.by for part in mine for origin in part.others(is_mine)}
    return joined(difference.base_with([part for part in mine if not part.others(is_mine)])), others


def undone(weave, author, base):
    reversal = reverse(weave, lambda origin: origin.by == author, Commit(state(base)))
    return joined(reversal.lines), {other.by for other in reversal.blocked.values()}


SHARES = {
    "neighbours": ("1 2 3 4", [("A", "1 a 3 4"), ("B", "1 a b 4"), ("A", "1 aa b 4")], "1 aa 3 4", ""),
    "a replaced line": ("1 2 3", [("A", "1 a 3 x"), ("B", "1 b 3 x")], "1 2 3 x", "B"),
    "a replaced addition": ("1 2", [("B", "1 b 2"), ("A", "1 a 2")], "1 2", "B"),
    "the outer block": ("1 2", [("A", "1 a1 a2 2"), ("B", "1 a1 b a2 2")], "1 a1 a2 2", ""),
    "the inner block": ("1 2", [("B", "1 b1 b2 2"), ("A", "1 b1 a b2 2")], "1 2", "B"),
    "another's new file": (None, [("B", "b"), ("A", "b a")], None, "B"),
    "an undone change": ("1 2 3", [("A", "1 a 3"), ("B", "1 b 3"), ("C<", "1 a 3")], "1 a 3", ""),
    "an edit that is put back": ("1 2 3", [("A", "1 a 3"), ("B", "1 b 3"), ("B", "1 a 3")], "1 a 3", ""),
    "a line written again": ("1 2 3", [("A", "1 a 3"), ("C$", "1 2 3"), ("B", "1 a 3")], "1 2 3", ""),
    "a change after a reset": ("1 2 3", [("B", "1 3"), ("C$", "1 2 3"), ("A$", "1 a 3")], "1 a 3", ""),
    "a revert, stashed": ("1 b", [("B", "1"), ("B", "1 b"), ("A$", "1"), ("C$", "1 b"), ("C$", "1")], "1", ""),
    "a removal, stashed": ("1 b", [("G$", "1"), ("B", "1 b"), ("A$", "1"), ("C$", "1 b"), ("C$", "1")], "1", ""),
    "a body by chance": ("1 f: ~x 2", [("B", "1 f: ~x g: ~x 2"), ("A", "1 g: ~x 2")], "1 2", ""),
    "a brace by chance": ("1 2", [("B", "1 } 2"), ("C$", "1 2"), ("A$", "1 a } 2")], "1 a } 2", ""),
    "a line cut from the block": ("1", [("A", "1 a1 a2"), ("B$", "1 a1")], "1 a1", ""),
    "formatting in a stretch": ("x=1 2", [("A", "x=1 a=1 2"), ("F$", "x~=~1 a~=~1 2")], "x=1 a~=~1 2", ""),
    "wrapping": ("g( ) 1", [("A", "f(a,b) g( ) 1"), ("F$", "f( a, b, ) g() 1")], "f( a, b, ) g( ) 1", ""),
    "blank lines within": ("1", [("A", "1 a1 a2"), ("F$", "1 a1 _ a2")], "1 a1 _ a2", ""),
    "a formatted pop": ("1 2", [("A", "1 a=1"), ("B$", "1 2"), ("C$", "1 a~=~1")], "1 a~=~1", ""),
    "a new file's formatted pop": (None, [("A", "a=1"), ("B$", None), ("C$", "a~=~1")], "a~=~1", ""),
    "an edit of a formatted line": ("x=1 2", [("F$", "x~=~1 2"), ("A", "a 2")], "a 2", ""),
    "a program's real change": ("1", [("A", "1 f"), ("F$", "1 f()")], "1", "F"),
    "a deliberate indent": ("1", [("A", "1 a"), ("B", "1 ~a")], "1", "B"),
    "an edit that is formatted": ("1 2", [("A", "a=1 1 2"), ("B", "a~=~1 1 2 b")], "a~=~1 1 2", ""),
    "two authors in one line": ("1", [("A", "1 f(a,"), ("B", "1 f(a, b)"), ("F$", "1 f(a,b)")], "1", "B"),
}


@pytest.mark.parametrize(("first", "steps", "work", "others"), SHARES.values(), ids=SHARES)
def test_the_share_of_one_author(first, steps, work, others):
    assert share(woven(first, *steps), "A", text(first)) == (text(work), set(others))


UNDOS = {
    "another's line comes back": ("1 2", [("B", "1 b 2"), ("A", "1 a 2")], "1 b 2", ""),
    "a reset": ("1 2 3", [("B", "b 2"), ("A$", "1 2 3")], "b 2", ""),
    "another's pop": ("1 2 3", [("B", "b 2"), ("C$", "1 2 3"), ("A$", "b 2")], "b 2", ""),
    "a repair": ("1 2", [("B", "1 b"), ("C$", "1 junk"), ("A<", "1 b")], "1 b", ""),
    "a repair of formatted lines": (
        "x=1 2",
        [("F$", "x~=~1 2"), ("C$", "x=1 2 junk"), ("A<", "x~=~1 2")],
        "x~=~1 2 junk",
        "",
    ),
    "a file that it brought back": ("1 2", [("C", None), ("A<", "1 2")], "1 2", ""),
    "a formatter's run": ("x=1 2", [("B", "x=1 2 b=1"), ("A$", "x~=~1 2 b~=~1")], "x=1 2 b~=~1", ""),
    "a formatted line that is replaced": ("x=1 2 y=1", [("A$", "x~=~1 2 y~=~1"), ("B", "b 2 y~=~1")], "b 2 y=1", ""),
    "a replaced line": ("1 2 3", [("A", "a 2 3 x"), ("B", "b 2 3 x")], "b 2 3", "B"),
    "a line that is there again": ("1 2 3", [("A", "1 3"), ("B", "1 2 3")], "1 2 3", "B"),
    "a file that is added to": (None, [("A", "a"), ("B", "a b")], "a b", "B"),
    "a file that is deleted": ("1 2", [("A", "1"), ("B", None)], None, "B"),
    "work that was discarded": ("1 2", [("B", "1 b"), ("A", "1 a"), ("C$", "1 2")], "1 2", ""),
}


@pytest.mark.parametrize(("first", "steps", "left", "others"), UNDOS.values(), ids=UNDOS)
def test_the_file_without_one_author(first, steps, left, others):
    assert undone(woven(first, *steps), "A", text(first)) == (text(left), set(others))


def test_a_line_that_is_put_back_after_its_removal_was_committed_is_work():
    weave = woven("1 2 3", ("A", "1 3"), ("A", "1 2 3"), ("B$", "1 3"), ("B$", "1 2 3"))
    assert share(weave, "A", text("1 3")) == (text("1 2 3"), set())


@pytest.mark.parametrize(("committed_by", "remover"), [(1, "B"), (3, "D")])
def test_the_first_to_take_a_line_away_after_its_commit_has_removed_it(committed_by, remover):
    weave = woven("1 2", ("A", "1 a 2"), ("B$", "1 2"), ("C$", "1 a 2"), ("D$", "1 2"))
    base = state(text("1 a 2"))
    (part,) = separate(weave, base, state(text("1 2")), committed_by).parts
    assert [origin.by for origin in part.origins] == [remover]
    for by in "BCD":
        left = reverse(weave, lambda origin, by=by: origin.by == by, Commit(base, committed_by)).lines
        assert joined(left) == text("1 a 2" if by == remover else "1 2")


def test_a_committed_file_stays_removed_by_the_first_who_did_so():
    weave = woven(None, ("A", "a"), ("B$", None), ("C$", "a"), ("D$", None))
    (part,) = separate(weave, state(text("a")), None, 1).parts
    assert [origin.by for origin in part.origins] == ["B"]


def test_an_undo_gives_the_index_the_line_that_was_replaced():
    weave = woven("x=1 2", ("F$", "x~=~1 2"), ("B", "x~=~1 2 b"), ("A", "a 2 aa"), ("P<", "x~=~1 2 b"))
    assert joined(unstaged(weave, 4, state(text("x=1 2")), state(text("a 2 aa")))) == text("x=1 2 b")


def test_later_work_is_free_once_the_earlier_is_in_the_base():
    weave = woven("1 2 3", ("A", "1 a 3 x"), ("B", "1 b 3 x"))
    assert share(weave, "B", text("1 a 3")) == (text("1 b 3"), set())


def test_equal_lines_stay_with_their_author_after_a_partial_commit():
    weave = woven("1 }", ("A", "1 } _ a }"), ("B", "1 } _ a } _ b }"))
    assert share(weave, "A", text("1 } _ b }")) == (text("1 } _ a } _ b }"), set())
    assert share(weave, "B", text("1 } _ b }")) == (text("1 } _ b }"), set())


def test_a_pop_is_known_where_the_base_has_moved_its_place():
    weave = woven(
        "1 2 3 4", ("A", "1 a1 a2 2 3 4"), ("B$", "1 2 3 4"), ("git$", "3 4 5 6 1 2"), ("B$", "3 4 5 6 1 a1 a2 2")
    )
    assert share(weave, "A", text("3 4 5 6 1 2")) == (text("3 4 5 6 1 a1 a2 2"), set())
    assert undone(weave, "B", text("3 4 5 6 1 2")) == (text("3 4 5 6 1 a1 a2 2"), set())


def test_to_add_after_a_last_line_without_a_break_does_not_change_that_line():
    weave = Weave(state(b"1\r\n2"))
    weave.advance(state(b"1\r\n2\r\nb"), Origin("B", 1, Manner.EDIT))
    weave.advance(state(b"1\r\n2\r\nb\r\na"), Origin("A", 2, Manner.EDIT))
    assert share(weave, "A", b"1\r\n2") == undone(weave, "B", b"1\r\n2") == (b"1\r\n2\r\na", set())


def test_an_undo_leaves_the_index_without_any_form_of_its_lines_and_with_the_rest():
    weave = woven("1 2 3", ("A", "a 2 3"), ("B", "a 2 b"), ("A", "aa 2 b"), ("P<", "1 2 b"))
    assert joined(unstaged(weave, 4, state(text("1 2 3")), state(text("a 2 own b")))) == text("1 2 own b")
    assert unstaged(weave, 4, state(text("a 2 3")), state(text("a 2 b"))) is None


@pytest.mark.parametrize(
    ("old", "new", "formats"),
    [
        ("x=f(a,'b')", 'x = f(\n    a,\n    "b",\n)\n', True),
        ("if a and \\\n  b:\n", "if (\n    a\n    and b\n):\n", True),
        ("if(x){y('it\\'s')}\r\n", 'if (x) {\n  y("it\'s");\n}\n', True),
        ("class A():\n\n\n  pass\n", "class A:\n    pass\n", True),
        ("const f = x => x\n", "const f = (x) => x;\n", True),
        ("a b\n", "ab\n", False),
        ("x = f\n", "x = f()\n", False),
        ("x = a\n", "x = 'a'\n", False),
        ("import b\nimport a\n", "import a\nimport b\n", False),
        ("a\nb\n", "a\n", False),
        ("f(\n  a\n)\n", "f(\n  a\n", False),
    ],
)
def test_what_counts_as_formatting(old, new, formats):
    assert is_formatting(old.encode(), new.encode()) == is_formatting(new.encode(), old.encode()) == formats


class Day:
    """Three authors at one file. A statement is a word that starts with its author, and has one of several forms."""

    def __init__(self, seed, repeats):
        self.chance, self.ids, self.repeats = random.Random(seed), itertools.count(1), repeats
        self.base = [(self.word("o"), 0) for _ in range(10)]
        self.order = [word for word, _ in self.base]  # Of every statement that there has been.
        self.now, self.removers, self.formatted = dict(self.base), {}, {}
        self.base = dict(self.base)
        self.weave = Weave(state(self.text(self.now)))

    def word(self, by):
        return f"{by}{next(self.ids)}"

    def text(self, statements):
        def written(word, form):
            tail = ["", "}\n", "}\n\n", "\n"][int(word[1:]) % 4] if self.repeats else ""
            return [f"{word}=f('x')\n", f'{word} = f("x")\n', f'{word} = f(\n    "x",\n)\n'][form] + tail

        return "".join(written(word, statements[word]) for word in self.order if word in statements).encode()

    def record(self, by, manner, statements):
        self.weave.advance(
            state(statements and self.text(statements)), Origin(by, next(self.ids), manner, is_checkout=by == "git")
        )

    def edit(self):
        by, words = self.chance.choice("ABC"), [word for word in self.order if word in self.now]
        at = self.chance.randrange(len(words) + 1)
        gone = [w for w in words[at : at + self.chance.randrange(2)] if w in self.base or w[0] == by]
        if len(words) < 4 or (not gone and 0 < at < len(words) and words[at - 1][0] == words[at][0] != by):
            return  # It would be entangled.
        new = [self.word(by) for _ in range(self.chance.randrange(not gone, 3))]
        place = self.order.index((gone or words[at - 1 :])[0]) + 1 if gone or at else 0
        if gone and 0 < at < len(words) - 1 and words[at - 1][0] == words[at + 1][0] not in (by, "o"):
            return
        self.order[place:place] = new
        for word in gone:
            del self.now[word]
            self.formatted.pop(word, None)
            self.removers |= {word: by} if word in self.base else {}
        self.now |= dict.fromkeys(new, 0)
        # A command that gives a version that the file has had cannot be told from a stash. The single cases have that.
        is_command = self.chance.random() < 0.33 and not self.weave.lines_of(state(self.text(self.now)))
        self.record(by, Manner.PROGRAM if is_command else Manner.EDIT, self.now)

    def format(self):
        for word in self.now:
            if self.now[word] < 2 and self.chance.random() < 0.4:
                self.now[word] += 1
                self.formatted |= {word: "F"} if word in self.base else {}
        self.record("F", Manner.PROGRAM, self.now)

    def carry(self):
        """A stash and its pop, a switch and back, a reset or a deletion that is undone."""
        away = self.chance.choice([self.base, self.base, None, {**self.base, self.order[0]: 0}])
        self.record(self.chance.choice("ABC") if away is self.base else "P", Manner.PROGRAM, away)
        self.record(self.chance.choice("ABC"), self.chance.choice([Manner.PROGRAM, Manner.UNDO]), self.now)

    def rebase(self):
        by = self.chance.choice("ABC")
        self.record(by, Manner.PROGRAM, self.base)
        calm = [self.now.get(word) == self.base.get(word) for word in self.order]
        if places := [at for at in range(2, len(calm) - 1) if all(calm[at - 2 : at + 2]) and self.is_based(at)]:
            self.order.insert(self.chance.choice(places), word := self.word("o"))
            self.base[word] = self.now[word] = 0
            self.record("git", Manner.PROGRAM, self.base)
        self.record(self.chance.choice([by, "P"]), Manner.PROGRAM, self.now)

    def is_based(self, at):
        return self.order[at - 1] in self.base and self.order[at] in self.base

    def commit(self):
        by = self.chance.choice("ABC")
        self.base = self.with_work(by)
        self.removers = {word: remover for word, remover in self.removers.items() if remover != by}

    def undo(self):
        """And then the undo is undone."""
        self.record("P", Manner.UNDO, self.without_work(self.chance.choice("ABC")))
        self.record(self.chance.choice("ABCP"), Manner.UNDO, self.now)

    def with_work(self, by):
        kept = {word: form for word, form in self.base.items() if self.removers.get(word) != by}
        return kept | {word: form for word, form in self.now.items() if word[0] == by and word not in self.base}

    def without_work(self, by):
        kept = {word: form for word, form in self.now.items() if word[0] != by or word in self.base}
        return kept | {word: self.base[word] for word, remover in self.removers.items() if remover == by}


def words_in(data):
    return sorted(re.findall(rb"\w\d+", data))


@pytest.mark.parametrize("repeats", [False, True])
def test_every_line_keeps_its_author_through_a_day(repeats):
    for seed in (*range(SEEDS), *HARD_SEEDS):
        day = Day(seed, repeats)
        acts = [day.edit] * 5 + [day.format, day.carry, day.rebase, day.commit, day.undo]
        for _ in range(day.chance.randint(2, 20)):
            day.chance.choice(acts)()
        check(day, seed)


def check(day, seed):
    base, now = day.text(day.base), day.text(day.now)
    difference = separate(day.weave, state(base), state(now))
    assert (joined(difference.base_with(difference.parts)), joined(difference.file_without(difference.parts))) == (
        now,
        base,
    )
    changed = sum(bool(row.part) and content.is_telling(row.text) for row in difference.rows if b'"x",' not in row.text)
    # A diff may show a statement as moved, if that keeps more braces. Those lines count on both of its sides.
    sides = ({row.text for row in difference.rows if row.part and row.is_in_base == side} for side in (False, True))
    moved = sum(bool(re.match(rb"\w\d", line)) for line in set.intersection(*sides)) if day.repeats else 0
    assert changed - 2 * moved == Indel.distance(*(re.findall(rb"\w\d+.*", data) for data in (base, now))), seed
    blamed = {n: run.origin.by for run in blame(day.weave, lambda: state(base)) for n in range(run.start, run.end + 1)}
    for number, line in enumerate(now.decode().splitlines(), 1):
        if (word := re.match(r"\w\d+", line)) and word[0] not in day.base:
            assert blamed.get(number) == word[0][0], seed
    for by in "ABC":
        work, others = share(day.weave, by, base)
        reversal = reverse(
            day.weave, lambda origin, by=by: origin.by == by, Commit(state(base), 1 << 30), spares_committed=True
        )
        left, wanted = joined(reversal.lines), day.text(day.without_work(by))
        if day.repeats and others:  # Which brace is whose is not always decided, but no statement may go astray.
            assert not Counter(words_in(work)) - Counter(words_in(day.text(day.with_work(by) | day.base))), seed
            continue
        assert (words_in(work), others) == (words_in(day.text(day.with_work(by))), set()), (seed, by)
        assert (words_in(left), reversal.blocked) == (words_in(wanted), {}), (seed, by)
        if not day.repeats and not any(form == 2 for form in (*day.now.values(), *day.base.values())):
            assert work == day.text(day.with_work(by)), (seed, by)


def test_whoever_pops_a_stash_on_a_changed_base_has_done_no_work_however_alike_the_lines_are():
    for seed in range(SEEDS):
        chance = random.Random(seed)
        lines, steps = chance.choices("xy}_", k=8), []
        base = " ".join(lines)
        for by in chance.choices("AC", k=3):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(2)] = chance.choices("xy}_", k=chance.randrange(3))
            steps.append((by, " ".join([*lines, "end"])))
        steps += ("B$", f"{base} end"), ("git$", f"{base} end new"), ("B$", f"{steps[-1][1]} new")
        assert share(woven(f"{base} end", *steps), "B", text(f"{base} end new")) == (text(f"{base} end new"), set()), (
            seed
        )


def test_a_stash_does_not_take_the_end_of_one_statement_for_that_of_another():
    first, base = "1 a(x) 2 3 4", "1 a( ~x, ) 2 3 4"
    edits = ("C", "1 a(x) c(x) 3 4"), ("F$", "1 a( ~x, ) c( ~x, ) 3 4"), ("A", "1 a( ~x, ) c( ~x, ) a 4")
    carried = ("B", "1 b c( ~x, ) a 4"), ("P$", base), ("git$", f"{base} 5"), ("P$", "1 b c( ~x, ) a 4 5")
    weave = woven(first, *edits, *carried)
    assert share(weave, "A", text(f"{base} 5")) == (text("1 a( ~x, ) 2 a 4 5"), set())
    assert share(weave, "P", text(f"{base} 5")) == (text(f"{base} 5"), set())


def test_a_stash_takes_a_brace_away_with_its_statement_and_brings_back_the_one_that_was_removed():
    edits = ("C", "1 c _"), ("B", "1 c _ b"), ("A", "1 c _ a } _ b")
    weave = woven("1 2 } _", *edits, ("P$", base := "1 2 } _ b"), ("A$", "1 c _ a } _ b"))
    assert share(weave, "C", text(base)) == (text("1 c _ b"), set())
    assert share(weave, "A", text(base)) == (text("1 2 } _ a } _ b"), set())
