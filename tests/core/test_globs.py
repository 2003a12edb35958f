import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editd.core.find.globs import Glob, escape, is_glob, split_glob
from editd.protocol.errors import Refusal


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("*.py", ["a.py", ".hidden.py", "new\nline.py"], ["src/a.py", "a.pyc"]),
        ("**/*.py", ["a.py", "a/b/c.py", ".git/x.py"], ["a.js"]),
        ("src/**", ["src/a", "src/a/b"], ["src", "srcs/a"]),
        ("a/**/b", ["a/b", "a/x/y/b", "a/b/c"], ["a/xb"]),
        ("src", ["src", "src/a/b.py"], ["srcs/a", "x/src/a"]),
        ("./src//", ["src/a"], ["src"]),
        ("?.c", ["a.c", "é.c"], ["ab.c", ".c"]),
        ("*.{ts,js}", ["a.ts", "a.js"], ["a.rs"]),
        ("a{,.{b,c}}", ["a", "a.b", "a.c"], ["a."]),
        ("{src,lib/x}/*.py", ["src/a.py", "lib/x/a.py"], ["lib/a.py"]),
        ("*.{py}", ["a.py"], ["a.p"]),
        ("{{name}}/*.py", ["{{name}}/a.py"], ["other/a.py"]),
        ("[a-c][!x]", ["ay", "cz"], ["dy", "ax", "a/"]),
        ("a[+-9]b", ["a.b"], ["a/b"]),
        ("[z-a]", ["[z-a]"], ["m"]),
        ("[]x]", ["]", "x"], ["y"]),
        ("app/[id]/*.tsx", ["app/[id]/page.tsx", "app/i/page.tsx"], ["app/id/page.tsx"]),
        ("a[b", ["a[b"], ["ab"]),
        ("a{b,c", ["a{b,c"], ["ab"]),
        (r"\*.py", ["*.py"], ["a.py"]),
        ("/top/*.py", ["/top/a.py"], ["/other/top/a.py"]),
    ],
)
def test_what_a_glob_matches(pattern, yes, no):
    glob = Glob(pattern)
    assert [path for path in yes + no if glob.matches(path)] == yes


def test_any_depth_frees_only_patterns_without_a_slash():
    assert Glob("*.py", any_depth=True).matches("a/b/c.py")
    assert Glob("build/", any_depth=True).matches("a/build/c")
    assert not Glob("b/*.py", any_depth=True).matches("a/b/c.py")
    assert not Glob("./*.py", any_depth=True).matches("a/c.py")


def test_a_final_wildcard_covers_folders_but_does_not_list_them():
    assert Glob("src/*").matches("src/a/b")
    assert not Glob("src/*").lists("src/a/b")
    assert all(Glob(pattern).lists("src/a/b") for pattern in ("src", "*/a", "src/*/", "{src,lib}", "**"))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("src/*.py", "src/*.js", False),
        ("**/*.py", "**/*.js", False),
        ("**/*.py", "README.md", False),
        ("src/a*", "src/b*", False),
        ("src/**", "lib/**", False),
        ("[ab].c", "[ab]x.c", False),
        ("[ab]*", "c*", False),
        ("src/**", "**/*.py", True),
        ("src", "src/a/b.py", True),
        ("conf.d", "conf.d/*.py", True),
        ("conf.d/", "**/*.py", True),
        ("a*", "*b", True),
        ("src/*.py", "**/*.py", True),
        ("*.{py,js}", "a.js", True),
        ("app/[id]/a", escape("app/[id]/a"), True),
    ],
)
def test_overlap(left, right, expected):
    assert Glob(left).overlaps(Glob(right)) == Glob(right).overlaps(Glob(left)) == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("src/a/*.py", ("src/a", "*.py")),
        ("*.py", ("", "*.py")),
        ("/*.py", ("/", "*.py")),
        ("/a/{b/c,d}/e", ("/a", "{b/c,d}/e")),
        ("src/a.py", ("src", "a.py")),
        ("src/", ("", "src/")),
        ("../..", ("../..", "**")),
        ("/", ("/", "**")),
    ],
)
def test_split(pattern, expected):
    assert split_glob(pattern) == expected


def test_is_glob():
    assert all(map(is_glob, ["*.py", "a?", "[ab]", "{a,b}"]))
    assert not any(map(is_glob, ["src/a.py", "a[b", "a}{b"]))


@pytest.mark.parametrize("pattern", ["{a,b}" * 40, "x" * 5000, "{" * 2000 + "}" * 2000])
def test_an_explosive_glob_is_refused(pattern):
    with pytest.raises(Refusal) as caught:
        Glob(pattern)
    assert caught.value.kind == "invalid_params"


def test_many_wildcards_do_not_backtrack():
    assert not Glob("*a" * 60 + "b").matches("a" * 250)
    assert not Glob("**/a/" * 60 + "b").matches("a/" * 250 + "a")


names = st.text("ab", min_size=1, max_size=4)
parts = st.lists(st.sampled_from(["a", "b", "*", "?", "[a]", "[!a]"]), min_size=1, max_size=4).map("".join)
patterns = st.lists(parts | st.just("**"), min_size=1, max_size=3).map("/".join)


@given(parts, names)
def test_one_name_matches_as_in_fnmatch(pattern, name):
    assert Glob(pattern).matches(name) == fnmatch.fnmatchcase(name, pattern)


@given(patterns, patterns, st.lists(names, min_size=1, max_size=4).map("/".join))
def test_globs_that_share_a_path_overlap(left, right, path):
    assert Glob(left).overlaps(Glob(right)) or not (Glob(left).matches(path) and Glob(right).matches(path))


@given(st.text("ab/*?[]{},!^-\\.&~|", max_size=12))
def test_any_text_is_a_glob_and_can_be_escaped(text):
    name = "x" + text.replace("/", "")
    assert Glob(text).overlaps(Glob("**"))
    assert Glob(text).matches(name) or not Glob(text).lists(name)
    assert Glob(escape(name)).lists(name)
