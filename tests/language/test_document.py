"""Positions, as a server counts them."""

import re

from hypothesis import given
from hypothesis import strategies as st

from editd.system.language.document import ServerText, path_of, uri_of
from editd.system.language.messages import Position

PIECES = st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r ", b"\xff", *map(str.encode, "é😀\u2028")]), max_size=20)


@given(PIECES, PIECES)
def test_a_position_counts_utf16_units_in_the_text_that_is_shown(head, tail):
    before = b"".join(head)
    document = ServerText(before + b"".join(tail))
    lines = re.split("\r\n|\r|\n", ServerText(before).text())
    position = Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
    assert (document.position(len(before)), document.offset(position)) == (position, len(before))


def test_a_position_never_lands_in_a_character_or_a_line_end():
    document = ServerText("😀\r\nb".encode())
    assert [document.offset(Position(*at)) for at in ((0, 1), (0, 9), (7, 0))] == [0, 4, 7]


def test_any_name_survives_as_a_uri():
    assert path_of(uri_of(name := "/a b/é#?%20\udcff.py")) == name
    assert [path_of(uri) for uri in ("untitled:1", "file://host/a", "file:///a%00", "file://[")] == [None] * 4
