"""Random patches, against oracles that share no code with the parsers."""

import difflib
import random
from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from editd.core.diff import diff
from editd.protocol.errors import Refusal
from support.patches import applied, envelope

LINES = [
    *("diff --git a/a b/a", 'diff --git "a/\\303" "b/\\303"', "diff --git ", "--- a/a", "+++ b/a", "--- /dev/null"),
    *("+++ /dev/null", '--- "a/\\', "--- ", "+++ ", "@@ -1 +1 @@", "@@ -1,2 +1,2 @@", "@@ -0,0 +1 @@", "@@", "@@ x"),
    *("@@ -9999999999 +1,0 @@", " x", " y", "-x", "+z", "+", "-", "", "\r", "\\ No newline at end of file", "-- "),
    *("new file mode 100644", "deleted file mode 100644", "new mode 100755", "rename from a", "rename to b"),
    *("copy from a", "copy to b", "rename to /dev/null", "Binary files differ", "prose", "```", "*** Begin Patch"),
    *("*** End Patch", "*** Add File: b", "*** Add File:", "*** Update File: a", "*** Delete File: a"),
    *("*** Move to: b", "*** End of File", " *** End Patch", " *** Update File: a", "+++ b/a\t1970-01-01 00:00:00"),
]
ROWS = ["@@ -1 +1 @@", "@@", " x", " y", "-x", "+z"]
OPENINGS = ["", "--- a/a\n+++ b/a\n@@\n", "diff --git a/a b/a\n", "*** Begin Patch\n*** Update File: a\n"]


def test_any_patch_is_refused_or_does_exactly_what_its_rows_say():
    """Whatever else a patch holds, each `+z` is added, `x` goes only with a `-x`, and `y` stays."""
    chance, outcomes = random.Random(1), Counter()
    for _ in range(10_000):
        opening = chance.choice(OPENINGS)
        rows = [chance.choice(chance.choice((LINES, ROWS, ROWS))) for _ in range(chance.randrange(7))]
        text = opening + "\n".join(rows) + "\n*** End Patch" * opening.startswith("***")
        try:
            files = applied(text, {"a": "x\ny\n"})
        except Refusal as refusal:
            assert refusal.kind != "invalid_params" or 1 <= refusal.data["line"] <= text.count("\n") + 1, text
            outcomes["refused"] += 1
            continue
        is_all_in_hunks = opening.endswith(("@@\n", "File: a\n")) and not {"```", "*** End Patch"} & set(rows)
        if is_all_in_hunks and "a" in files:
            made = Counter("".join(files.values()))
            assert (made["x"], made["y"], made["z"]) == (1 - rows.count("-x"), 1, rows.count("+z")), text
            assert "x" not in files["a"].partition("y")[2], text
            outcomes["checked"] += 1
    assert min(outcomes["refused"], outcomes["checked"]) > 500, outcomes


bodies = st.lists(st.sampled_from(["a\n", "b\n", "\n", "é", "-- x\n", "++ y\n", "- \n", "@@\n"]), max_size=30).map(
    "".join
)


@settings(max_examples=700)
@given(bodies, bodies, st.sampled_from(["\n", "\r\n"]))
def test_a_diff_of_editd_applies_exactly(old, new, eol):
    assume(old != new)
    old, new = old.replace("\n", eol), new.replace("\n", eol)
    assert applied(diff.unified("a", old.encode(), new.encode()), {"a": old}) == {"a": new}


def functions(chance):
    """Functions with unique names, whose bodies are much alike."""
    body = ["    open()\n", "    work()\n", "    close()\n"]
    return [[f"def f{n}():\n", *body[: chance.randint(2, 3)], "\n"] for n in range(chance.randint(2, 6))]


@pytest.mark.parametrize("form", ["unified", "envelope"])
@pytest.mark.parametrize("context", [0, 1, 3])
def test_a_hunk_changes_its_own_function_or_is_refused_whatever_happened_to_the_others(form, context):
    chance, outcomes = random.Random(context), Counter()
    for _ in range(400):
        seen = functions(chance)
        target = chance.choice(seen)
        changed = [line.replace("work", "rest") for line in target]
        old, new = ([line for f in seen for line in (version if f is target else f)] for version in (target, changed))
        header, *rows = list(difflib.unified_diff(old, new, n=context))[2:]
        above = old[: int(header.split()[1].split(",")[0][1:]) - 1]
        heading = next((line.strip() for line in reversed(above) if line.startswith("def")), "")
        if form == "unified":
            patch = f"--- a/a\n+++ b/a\n{header.strip()} {heading}\n" + "".join(rows)
        else:
            patch = envelope("*** Update File: a", f"@@ {heading}", "".join(rows).removesuffix("\n"))
        now = [f for f in seen if chance.random() > 0.2]
        now.insert(chance.randrange(len(now) + 1), ["def added():\n", *target[1:]])
        if chance.random() < 0.3:
            chance.shuffle(now)
        try:
            result = applied(patch, {"a": "".join(map("".join, now))}, is_behind=True)["a"]
        except Refusal:
            outcomes["refused"] += 1
        else:
            assert result == "".join("".join(changed if f is target else f) for f in now) and "rest" in result, patch
            outcomes["applied"] += 1
    assert outcomes["applied"] > 100 and outcomes["refused"] > 20, outcomes
