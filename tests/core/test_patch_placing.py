"""Where a hunk lands, and which file a patch means."""

import pytest

from editd.protocol.errors import Refusal
from support.patches import applied, envelope

HEAD = "--- a/a\n+++ b/a\n"
GO = "-    go\n+    stop\n"


def defs(*bodies):
    """A function for each body: f0, f1 and so on, with a line for each word."""
    return "".join(f"def f{n}():\n" + "".join(f"    {w}\n" for w in body.split()) for n, body in enumerate(bodies))


def update(hunks):
    return envelope("*** Update File: a", hunks.removesuffix("\n"))


def refusal(patch, before, **options):
    with pytest.raises(Refusal) as caught:
        applied(patch, {"a": before}, **options)
    return caught.value


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (defs("go", "go go", "go"), "@@ def f1():\n" + GO, defs("go", "stop go", "go")),
        (defs("go", "go"), "@@ def f1\n" + GO, defs("go", "stop")),
        (defs("go", "go"), "@@ def f0():\n def f0():\n" + GO, defs("stop", "go")),
        (defs("go a go"), "@@ def f0():\n-    a\n@@ def f0():\n" + GO, defs("go stop")),
        (defs("go", "a go", "go"), "@@\n-    a\n@@\n" + GO, defs("go", "stop", "go")),
        (defs("go", "go"), f"@@\n{GO}@@\n{GO}", defs("stop", "stop")),
        (defs("go", "a go"), f"@@\n{GO}@@\n-    a\n", defs("stop", "go")),
        (defs("go", "go go"), "@@\n def f1():\n@@\n" + GO, defs("go", "stop go")),
        (defs("go", "a"), "@@\n-    a\n@@\n" + GO, defs("stop", "")),
        (defs("go", "go a"), "@@\n-    a\n@@ def f0():\n" + GO, defs("stop", "go")),
        (defs("a", "go"), "@@ def f0():\n     a\n def f1():\n" + GO, defs("a", "stop")),
        (defs("a", "b"), "@@ def f0():\n+    new\n@@\n+    end\n", defs("new a", "b end")),
        (
            "class A:\n def run():\n  go\nclass B:\n def run():\n  go\n",
            "@@ class B:\n@@ def run():\n-  go\n",
            "class A:\n def run():\n  go\nclass B:\n def run():\n",
        ),
        ("x\ny\nx\n", "-x\n+z\n \n", "x\ny\nz\n"),
        ("x\n\nx\n", "-x\n+z\n \n", "z\n\nx\n"),
        ("x\n", " x\n \n+y\n", "x\n\ny\n"),
        ("x\nx\n", "-x\n+y\n  *** End of File\n", "x\ny\n"),
        ("*** End Patch\nx\n", " *** End Patch\n-x\n", "*** End Patch\n"),
        ("x\n*** Delete File: a\n", "-x\n *** Delete File: a\n", "*** Delete File: a\n"),
        ("a\rb\r", " a\n-b\n+c\n", "a\rc\r"),
    ],
)
def test_a_codex_hunk_lands_below_its_heading_and_the_hunk_before(before, hunks, after):
    assert applied(update(hunks), {"a": before}) == {"a": after}


@pytest.mark.parametrize(
    ("kind", "before", "hunks"),
    [
        ("no_match", defs("go", "gone"), "@@ def f1():\n" + GO),
        ("no_match", defs("gone", "go"), "@@ def f0():\n" + GO),
        ("no_match", defs("go"), "@@ def missing():\n" + GO),
        ("no_match", "int a(void)\n{\n    gone\n}\nvoid b(void)\n{\n    go\n}\n", "@@ int a(void)\n" + GO),
        ("no_match", "[a]\nx = 2\n[b]\nx = 1\n", "@@ [a]\n-x = 1\n"),
        ("no_match", "class A:\n x\nclass B:\n def run():\n    go\n", "@@ class A:\n@@ def run():\n" + GO),
        ("no_match", "def r():\n    go\nx\ndef r():\n    gone\n", "@@\n-x\n@@ def r():\n" + GO),
        ("no_match", "x\ny\n", "-x\n \n"),
        ("ambiguous", defs("go", "go"), "@@\n" + GO),
        ("ambiguous", defs("a", "go", "go"), "@@\n-    a\n@@\n" + GO),
        ("ambiguous", defs("go", "go", "a"), "@@\n-    a\n@@\n" + GO),
        ("ambiguous", "def r():\n    go\ndef r():\n    go\n", "@@ def r():\n" + GO),
    ],
)
def test_a_codex_hunk_with_no_certain_place_is_refused(kind, before, hunks):
    assert refusal(update(hunks), before).kind == kind


def test_every_marker_may_have_spaces_around_it():
    patch = "\t*** Begin Patch \n *** Update File: a \n  *** Move to: b\n-1\n+2\n *** Add File: c\n+3\n"
    patch += "  *** Delete File: d\n  *** End Patch  \n"
    assert applied(patch, {"a": "1\n", "d": ""}) == {"b": "2\n", "c": "3\n"}
    patch = envelope("*** Update File: a", "-1", "+2", " *** Update File: b", "@@", "-1", "+3")
    assert applied(patch, {"a": "1\n", "b": "1\n"}) == {"a": "2\n", "b": "3\n"}


def test_a_block_that_is_cut_short_after_a_quoted_end_is_refused():
    patch = "*** Begin Patch\n*** Update File: a\n-x\n *** End Patch\n-y\n"
    assert "cut short" in refusal(patch, "x\n*** End Patch\ny\n").message


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (defs("p q a go go go"), "@@ -2 +1,0 @@\n-    a\n@@ -5 +4 @@\n" + GO, defs("p q go go stop")),
        (defs("p q a b"), "@@ -2 +1,0 @@\n-    a\n@@ -3,0 +3 @@\n+    new\n", defs("p q b new")),
        (defs("go", "go"), "@@ -2 +2 @@ def f1():\n" + GO, defs("go", "stop")),
        (defs("go", "go go"), "@@ -5 +5 @@ def f1():\n" + GO, defs("go", "go stop")),
        (defs("go", "go"), "@@ -4 +4 @@ def renamed():\n" + GO, defs("go", "stop")),
        (defs("go", "go"), "@@ -4 +4 @@\n" + GO + "@@ -2 +2 @@\n-    go\n", defs("", "stop")),
        ("a\rb\r", "@@ -1 +1 @@\n-a\rb\r\n\\ No newline\n+a\rc\r\n\\ No newline\n", "a\rc\r"),
    ],
)
def test_a_numbered_hunk_goes_by_its_heading_and_then_by_the_offset_so_far(before, hunks, after):
    assert applied(HEAD + hunks, {"a": before}) == {"a": after}


@pytest.mark.parametrize(
    ("kind", "before", "hunks"),
    [
        ("ambiguous", defs("go", "go"), "@@ -2 +2 @@\n" + GO),
        ("ambiguous", defs("go go"), "@@ -2 +2 @@ def f0():\n" + GO),
        ("no_match", defs("go", "gone"), "@@ -2 +2 @@ def f1():\n" + GO),
        ("no_match", defs("go"), "@@ -4 +4 @@ def f1():\n" + GO),
        ("stale", "last\nadded\n", "@@ -1 +1,2 @@\n last\n+added\n"),
        ("stale", "added\nfirst\n", "@@ -1 +1,2 @@\n+added\n first\n"),
    ],
)
def test_a_caller_that_is_behind_gets_nothing_placed_by_guess_or_doubled(kind, before, hunks):
    assert refusal(HEAD + hunks, before, is_behind=True).kind == kind


def test_a_caller_that_is_behind_may_patch_a_function_whose_parameters_changed():
    patch = HEAD + "@@ -9 +9 @@ def f0(old):\n" + GO
    assert applied(patch, {"a": defs("go")}, is_behind=True) == {"a": defs("stop")}


CHANGE, CREATE, REMOVE = "@@ -1 +1 @@\n-1\n+2\n", "@@ -0,0 +1 @@\n+2\n", "@@ -1 +0,0 @@\n-1\n"
NOW, NEVER = "\t2025-03-04 05:06:07.123456789 +0100\n", "\t1969-12-31 19:00:00.000000000 -0500\n"


@pytest.mark.parametrize(
    ("patch", "after"),
    [
        (f"--- old/d/f{NOW}+++ new/d/f{NOW}{CHANGE}", {"d/f": "2\n"}),
        (f"--- d/f.orig  2025-03-04 05:06:07\n+++ d/f  2025-03-04 05:06:07\n{CHANGE}", {"d/f": "2\n"}),
        (f"--- d/f\n+++ d/f\n{CHANGE}", {"d/f": "2\n"}),
        (f"--- old/d/f{NOW}+++ new/d/f{NEVER}{REMOVE}", {}),
        (f"--- old/d/f{NOW}+++ new/d/f{NOW}{REMOVE}", {"d/f": ""}),
        (f"--- old/d/f{NEVER}+++ new/d/f{NEVER}{REMOVE}", {"d/f": ""}),
        (f"--- old/d/f{NOW}+++ new/d/f{NEVER}{CHANGE}", {"d/f": "2\n"}),
        (f"--- x/d/f\n+++ y/d/f\n{CHANGE}--- /dev/null\n+++ y/g\n{CREATE}", {"d/f": "2\n", "g": "2\n"}),
        (f"--- /dev/null\n+++ src/g\n{CREATE}", {"d/f": "1\n", "src/g": "2\n"}),
        (f"diff --git b/g a/g\nnew file mode 100644\n--- /dev/null\n+++ a/g\n{CREATE}", {"d/f": "1\n", "g": "2\n"}),
        (f"diff --git b/g b/g\nnew file mode 100644\n--- /dev/null\n+++ b/g\n{CREATE}", {"d/f": "1\n", "b/g": "2\n"}),
        ("diff --git before/x y new/x y\nnew file mode 100644\n", {"d/f": "1\n", "x y": ""}),
    ],
)
def test_a_prefix_is_dropped_only_where_the_patch_shows_it_to_be_one(patch, after):
    assert applied(patch, {"d/f": "1\n"}) == after


def test_a_file_that_diff_dates_1970_before_is_new():
    assert refusal(f"--- old/a{NEVER}+++ new/a{NOW}{CREATE}", "1\n").kind == "exists"


@pytest.mark.parametrize(
    ("before", "row", "named"),
    [
        ("        return 1\n", "    return 1", "differs only in indentation."),
        ("        return 1\r\n", "    return 1", "differs only in indentation."),
        ("    return 1  \n", "    return 1", "differs only in trailing spaces."),
        ("if x: return 1\n", "return 1", "The closest text is at line 1"),
        ("return 1\n", "return 1\r", "differs only in line ends"),
    ],
)
def test_a_hunk_that_misses_is_told_the_real_difference(before, row, named):
    assert named in refusal(f"{HEAD}@@ -1 +1 @@\n-{row}\n+x\n", before).message
