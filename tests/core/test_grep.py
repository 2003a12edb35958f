import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editd.core.find import programs
from editd.core.find.dialects import likely_cause
from editd.core.find.grep import LINE_BYTES, line_numbers, listing
from editd.core.find.pattern import Pattern
from editd.core.text.version import Version
from editd.protocol.errors import Refusal


def grep(pattern, text, context=0, **options):
    body = text.encode() if isinstance(text, str) else text
    bare, matches = Pattern(pattern, **options).in_lines(body)
    offsets = list(matches)
    return list(listing(bare, offsets, line_numbers(Version(body), bare, offsets), context, 1000)) if offsets else []


def found(pattern, text, **options):
    body = text.encode()
    return [body[slice(*spans[0])].decode() for spans in Pattern(pattern, **options).occurrences(body)]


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


@pytest.mark.parametrize("pattern", ["(", "a(?=b)", r"(a)\1", "*", "a{2000}", "(?i)*", "[a-z&&[^x]]"])
def test_a_bad_pattern_is_refused_with_the_reason(pattern):
    with pytest.raises(Refusal, match=r"not valid \(\w"):
        Pattern(pattern)


@pytest.mark.parametrize("pattern", ["x", r"x\b", r"\w\s\d"])
def test_leads_that_lie_close_together_lose_no_line(pattern):
    assert grep(pattern, "x 1x 1x 1\r\n\r\n" * 400) == [f"{n}:x 1x 1x 1" for n in range(1, 800, 2)]


def test_kept_line_counts_give_the_same_numbers_in_any_order():
    body = b"".join(b"x" * (n * n % 97) + b"\n" for n in range(600))
    version = Version(body)
    for last in (5000, 4096, 5119, 5120, 20_000, 9000, len(body) - 1):
        offsets = [*range(0, last, 511), last]
        assert line_numbers(version, body, offsets) == [body.count(b"\n", 0, at) + 1 for at in offsets]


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


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\bÄnderung\b", "Änderung xÄnderung Änderungß (Änderung)", ["Änderung"] * 2),
        (r"\bcaf\b", "café caf", ["caf"]),
        (r"\<файл\>", "файлы файл профайл", ["файл"]),
        (r"\<-|-\>", "a-b", []),
        (r"\b(größe|größer)\b", "größer", ["größer"]),
        (r"\bé.*\b", "é über ;", ["é über"]),
        (r"\w+", "नमस्ते a_1", ["नमस्ते", "a_1"]),
        (r"[^\W\d]+", "é1ü", ["é", "ü"]),
        (r"\d\s\d", "٣\u00a04", ["٣\u00a04"]),
        (r"\S+", "a\u3000b", ["a", "b"]),
        (r"\u00e9\u{fc}[\U000000df]", "éüß", ["éüß"]),
        (r"\Q\w|\E", r"a \w|", [r"\w|"]),
        (r"(?i)\bSTRASSE\b|\bÖL\b", "öl", ["öl"]),
    ],
)
def test_classes_and_boundaries_know_unicode(pattern, text, expected):
    assert found(pattern, text) == expected
    assert bool(grep(pattern, text)) == bool(expected)


def test_a_word_has_no_word_character_on_either_side():
    assert found("get|get_all", "get_all forget get éget", word=True) == ["get_all", "get"]
    assert found("-x", "a-x -x -xy", fixed=True, word=True) == ["-x"]
    assert found("f(", "f(x) f()", fixed=True, word=True) == ["f("]


def test_a_class_that_is_too_large_with_unicode_still_matches_ascii():
    pattern = Pattern(r"\w{900}")
    assert list(pattern.in_lines("é ".encode() + b"a" * 900)[1]) == [3]
    assert pattern.fell_back_to_ascii


def test_a_match_across_lines_shows_each_of_them():
    assert grep(r"b\n+c|e\n", "a\nb\n\nc d\ne\nf", multiline=True) == ["2:b", "3:", "4:c d", "5:e"]
    assert grep(r"a|$", "a a\nb", multiline=True) == ["1:a a", "2:b"]


def test_occurrences_have_groups_and_keep_crlf_whole():
    pattern = Pattern(r"\b(?P<mark0>é)$\n(x)?(b)\b", multiline=True, groups=True)
    assert list(pattern.occurrences("\r\né\r\nb\r\n".encode())) == [[(2, 7), (2, 4), (-1, -1), (6, 7)]]
    assert (pattern.group_names, pattern.group_count) == ({"mark0": 1}, 3)


def test_an_empty_match_is_found_once_and_never_inside_a_character():
    assert [spans[0] for spans in Pattern("a*").occurrences("aé\n".encode())] == [(0, 1), (3, 3)]


_EDGES = {"": "", r"\b": r"\b", r"\<": r"\b(?=\w)", r"\>": r"\b(?<=\w)"}
_middles = st.lists(
    st.sampled_from(
        [
            "a",
            "é",
            "k",
            "-",
            ".",
            ".*",
            r"\w",
            r"\w+",
            r"\W",
            r"\S+?",
            r"[^\W_]",
            "(a|aé)",
            "(é|-)?",
            "k?",
            "[ak]*",
            "(a|k-)",
        ]
    ),
    min_size=1,
    max_size=3,
).map("".join)


@settings(max_examples=600)
@given(st.sampled_from([*_EDGES]), _middles, st.sampled_from([*_EDGES]), st.booleans(), st.data())
def test_boundaries_at_the_ends_match_as_with_re(first, middle, last, word, data):
    lines = data.draw(st.lists(st.text("aék -—", min_size=1, max_size=6), max_size=6))
    oracle = _EDGES[first] + middle + _EDGES[last]
    oracle = re.compile(rf"(?<!\w){oracle}(?!\w)" if word else oracle)
    pattern = Pattern(first + middle + last, word=word)
    matching = [index for index, line in enumerate(lines) if pattern.occurs_in(line.encode())]
    assert matching == [index for index, line in enumerate(lines) if oracle.search(line)]


@pytest.mark.parametrize("pattern", [r"\bé\b", r"^\w$", "^$", "a.*b"])
def test_windows_lose_no_line(pattern, monkeypatch):
    monkeypatch.setattr(programs, "_STEPS_A_CALL", 2000)
    lines = [["é", "", "a" * (n % 700) + "b", "x", "éé"][n * n % 11 % 5] for n in range(900)] + ["plain"] * 900 + ["é"]
    numbers = [int(line.partition(":")[0]) for line in grep(pattern, "\n".join(lines))]
    assert numbers == [n for n, line in enumerate(lines, 1) if re.search(pattern, line)][:1000]


@pytest.mark.parametrize(
    ("pattern", "says"),
    [
        (r"load\|save", "a|b"),
        (r"[0-9]\+", "Repeat"),
        (r"a\{2\}", "Repeat"),
        ("[:digit:]+", "two pairs"),
        ("/todo/i", "Slashes"),
        (r"\</div\>", "word boundaries"),
        ("$HOME", "end of a line"),
        ("run(x, y)", "group"),
        ("argv[0]", "class"),
        (r"a\r$", "CRLF"),
        (r"\\d+", "backslash"),
        (r"a\nb", "multiline"),
        (r"für\b.*\böl", "Inside"),
    ],
)
def test_a_pattern_in_another_dialect_has_a_likely_cause(pattern, says):
    assert says in likely_cause(pattern)


@pytest.mark.parametrize(
    "pattern",
    ["plain", r"def \w+\(", r"\b(a|b)\b", r"\ba\b|(\bb\b)", r"^\bx\b$", "[[:digit:]_]", "get(All|One)", r"c\+\+"],
)
def test_an_ordinary_pattern_has_none(pattern):
    assert likely_cause(pattern) is None
