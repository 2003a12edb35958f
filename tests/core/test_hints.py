import pytest

from editd.core.edit import anchors
from editd.core.text.text import Text
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.protocol.params import Replacement
from support.work import numbered

CASES = [
    ("\treturn total(x)", "    return total(x)", "file has tabs"),
    ("    return total(x)", "\treturn total(x)", "file has spaces"),
    ("if x:\n    go(x)", "if x:\n  go(x)", "indentation"),
    ("go(x)  \nstop(x)", "go(x)\nstop(x)", "trailing space"),
    ("go(x)", "go(x) ", "trailing space"),
    ("say(“hi”)", 'say("hi")', "curly"),
    ("it's fine", "it’s fine", "curly"),
    ("say('hi')", 'say("hi")', "single or double quotes"),
    ("total\u00a0=\u00a01", "total = 1", "no-break"),
    ("go(x)\nstop(x)", "    41\tgo(x)\n    42\tstop(x)", "line numbers"),
    ("go(x)\nstop(x)", "41: go(x)\n42: stop(x)", "line numbers"),
    ("go(x)\nstop(x)", "41→go(x)\n42→stop(x)", "line numbers"),
    (r'split("\d+")', r'split("\\d+")', "backslashes"),
    ("go(x)\nstop(x)", r"go(x)\nstop(x)", "backslashes"),
    ("total  =  1", "total = 1", "spaces within"),
    ("go(x)\n\nstop(x)", "go(x)\nstop(x)", "blank lines"),
    ("cafe\u0301 = 1", "café = 1", "normal form"),
    ("Total = 1", "total = 1", "case"),
    ("receive(parcel)", "recieve(parcel)", "'receive(parcel)' where you have 'recieve(parcel)'"),
    ("\tsay(“hi”)", '    say("hi")', "quotes and indentation"),
    ("名前 = 太郎", "名前  = 太郎", "spaces within"),
]


def miss(content, **edit):
    with pytest.raises(Refusal) as caught:
        anchors.locate(Text.of(Version(content.encode())), Replacement(**edit), False)
    assert caught.value.kind == "no_match"
    return caught.value


@pytest.mark.parametrize("after", [10, 20_000])
@pytest.mark.parametrize("eol", ["\n", "\r\n"])
@pytest.mark.parametrize(("in_file", "anchor", "named"), CASES)
def test_a_near_miss_shows_the_closest_text_and_names_the_difference(in_file, anchor, named, eol, after):
    refusal = miss((numbered(40) + in_file + "\n" + numbered(after)).replace("\n", eol), old_string=anchor)
    assert named in refusal.message
    assert refusal.data["closest"] == {"line": 41, "text": in_file.replace("\n", eol)}


def test_among_like_lines_the_one_with_the_same_words_is_closest():
    assert miss(numbered(9000), old_string="line  8765 says something").data["closest"]["line"] == 8765


def test_an_anchor_with_crlf_in_an_lf_file_is_explained():
    assert "line ends" in miss("one\ntwo\n", old_string="one\r\ntwo").message


def test_a_missing_final_break_is_explained():
    assert "final line break" in miss("one\ntwo", old_string="two\n").message


def test_a_match_outside_the_scope_is_pointed_out():
    refusal = miss(numbered(9), old_string="line 0007", end_line=3)
    assert ("outside the scope" in refusal.message, refusal.data["closest"]["line"]) == (True, 7)


def test_an_edit_that_seems_made_is_pointed_out():
    assert "already" in miss("limit = 20\n", old_string="most = 10", new_string="limit = 20").message


def test_nothing_is_offered_when_nothing_is_near():
    assert "closest" not in miss(numbered(9), old_string="qqqq(zzzz)").data


def test_the_closest_text_in_a_huge_line_is_short():
    refusal = miss("a," * 500_000 + "total=1;" + "b," * 500_000, old_string="total = 1;")
    assert "total=1;" in refusal.data["closest"]["text"]
    assert len(refusal.data["closest"]["text"]) < 1000
