import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editd.core.find.grep import LINE_BYTES, Pattern, listing
from editd.core.find.grep_shortcuts import shortcuts
from editd.protocol.errors import Refusal


def grep(pattern, text, context=0, **options):
    body = text.encode() if isinstance(text, str) else text
    return list(listing(body, list(Pattern(pattern, **options).matches(body)), context, 1000))


def test_context_lines_are_shown_once():
    assert grep("x", "a\nb\nx\nc\nx x\nx\nd\ne", 1) == ["2-b", "3:x", "4-c", "5:x x", "6:x", "7-d"]


def test_a_match_stays_within_its_line():
    assert grep(r"a\s+b|a[^x]b", "a\nb\na b\n") == ["3:a b"]


def test_no_line_follows_the_last_break():
    assert grep("^$", "a\n\nb\n") == ["2:"]
    assert grep("$", "a\nb") == ["1:a", "2:b"]
    assert grep("^", "") == []


def test_fixed_strings_and_case():
    assert grep("É(.)\\E", "x\né(.)\\e\n", fixed=True, case_sensitive=False) == ["2:é(.)\\e"]
    assert grep("(?i)todo", "TODO\n") == ["1:TODO"]


def test_bytes_that_do_not_decode_hide_nothing():
    assert grep("b", b"\xe9b\xff\n") == ["1:\ufffdb\ufffd"]


def test_a_long_line_is_cut_around_its_match_between_characters():
    (line,) = grep("needle", "€" * 9000 + "needle" + "€" * 9000)
    assert re.fullmatch("1:…€+needle€+…", line)
    assert len(line.encode()) < LINE_BYTES + 20


def test_many_false_leads_lose_no_match():
    assert grep(r"^Error", "an Error\nError\n" * 50) == [f"{n}:Error" for n in range(2, 101, 2)]


@pytest.mark.parametrize("pattern", ["(", "a(?=b)", r"(a)\1", "*", "a{2000}", "(?i)*"])
def test_a_bad_pattern_is_refused_with_the_reason(pattern):
    with pytest.raises(Refusal, match=r"not valid \(\w"):
        Pattern(pattern)


def test_a_shortcut_starts_at_a_rare_character():
    assert shortcuts(r"\w+Warning\(") == [r"Warning\("]
    assert shortcuts(r"\b(TODO|FIXME)\b") == ["TODO", "FIXME"]
    assert shortcuts(r"TODO|\d+") == shortcuts(r"(TODO)?") == []


atoms = st.sampled_from(["a", "B", "é", " ", ".", r"\.", "[aB]", "[^a|]", "[](]", r"\(", r"\|"])
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner | st.sampled_from(["^", "$"]), min_size=2, max_size=4).map("".join)
        | st.lists(inner, min_size=2, max_size=3).map("|".join)
        | st.builds("{}{}){}".format, st.sampled_from(["(", "(?:", "(?i:"]), inner, st.sampled_from(["", "?", "{0,2}"]))
        | st.builds("{}{}".format, atoms, st.sampled_from(["*", "+", "?", "{2}", "*?"]))
    ),
    max_leaves=8,
)


@settings(max_examples=400)
@given(expressions, st.lists(st.text("aBbé .(|", max_size=6), max_size=8))
def test_the_same_lines_match_as_with_re(pattern, lines):
    expected = [f"{n}:{line}" for n, line in enumerate(lines, 1) if re.search(pattern, line)]
    assert grep(pattern, "".join(line + "\n" for line in lines)) == expected


@settings(max_examples=400)
@given(
    expressions | st.sampled_from([r"\Aa", r"a\z", "(?-m:^a)", "^$", "a$"]),
    st.lists(st.text("aBé \r\n", max_size=6).map(str.encode), max_size=6),
)
def test_texts_match_together_as_they_do_alone(expression, bodies):
    pattern = Pattern(expression)
    together = {index: list(matches) for index, _, matches in pattern.among(bodies)}
    for index, body in enumerate(bodies):
        assert together.get(index, []) == list(pattern.matches(body.replace(b"\r\n", b"\n")))
