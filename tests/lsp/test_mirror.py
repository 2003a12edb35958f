"""The mirror and the marks, against simple models."""

import re
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from editd.core.buffer import marks, mirror
from editd.core.buffer.marks import Credit
from editd.core.buffer.mirror import Counting, Mirror, Position, TextEdit

texts = st.lists(st.sampled_from(["a", "b", "é", "😀", "\n", "\n", "\r\n", "\r", "\x0c", "\u2028"]), max_size=30).map(
    "".join
)
countings = st.builds(Counting, st.sampled_from(["utf-8", "utf-16", "utf-32"]), st.booleans())


def position(text, index, counting):
    lines = re.split("\r\n|\n|\r" if counting.breaks_at_cr else "\n", text[:index])
    unit = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}[counting.units]
    return Position(len(lines) - 1, len(lines[-1].encode(unit[0])) // unit[1])


@given(texts, countings, st.data())
def test_edits_land_where_an_editor_means_them(text, counting, data):
    with mock.patch.object(mirror, "_PIECE", 3):
        held = Mirror.of(text.encode(), counting)
        for _ in range(5):
            places = st.sampled_from([n for n in range(len(text) + 1) if text[max(n - 1, 0) : n + 1] != "\r\n"])
            (start, end), new = sorted([data.draw(places), data.draw(places)]), data.draw(texts)
            held = held.edited(TextEdit(position(text, start, counting), position(text, end, counting), new.encode()))
            text = text[:start] + new + text[end:]
            assert held.text.decode() == text


@given(texts, texts, st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_the_edits_to_a_target_give_that_target(old, new, units):
    held = Mirror.of(old.encode(), Counting(units))
    for edit in reversed(held.edits_to(new.encode())):
        held = held.edited(edit._replace(new=edit.new.decode().encode()))
    assert held.text.decode() == new


def test_an_edit_leaves_the_rest_of_its_line_alone():
    edits = Mirror.of("😀 one two\n".encode(), Counting()).edits_to("😀 1 two\n".encode())
    assert edits == [TextEdit(Position(0, 3), Position(0, 6), b"1")]


def test_a_position_past_the_end_is_the_end():
    held = Mirror.of(b"ab\r\ncd", Counting())
    assert held.edited(TextEdit(Position(0, 99), Position(0, 99), b"!")).text == b"ab!\r\ncd"
    assert held.edited(TextEdit(Position(1, 1), Position(99, 0), b"!")).text == b"ab\r\nc!"


@given(st.lists(st.lists(st.integers(0, 9), unique=True).map(sorted), min_size=2, max_size=5))
def test_a_mark_stays_on_lines_that_its_author_wrote(steps):
    lines, found = [], []
    for author, numbers in enumerate(steps):
        old = {line[0]: line for line in lines}
        new = [old.get(number, (number, author)) for number in numbers]
        before, after = ("".join(f"{line}\n" for line in some).encode() for some in (lines, new))
        lines, found = new, marks.after_change(found, before, after, Credit(str(author), "id", 0))
    for index, (_, author) in enumerate(lines):
        assert any(mark.start <= index < mark.end and int(mark.author.by) >= author for mark in found)
