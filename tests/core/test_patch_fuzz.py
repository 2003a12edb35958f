"""The patch parsers refuse or succeed on anything, and apply editd's own diffs exactly."""

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from editd.core.diff import diff
from editd.core.edit import patch
from editd.core.edit.draft import Basis, Draft
from editd.core.edit.patch import hunks
from editd.core.text.version import State, Version
from editd.protocol.errors import Refusal

LINES = [
    *("diff --git a/a b/a", 'diff --git "a/\\303" "b/\\303"', "diff --git ", "--- a/a", "+++ b/a", "--- /dev/null"),
    *("+++ /dev/null", '--- "a/\\', "--- ", "+++ ", "@@ -1 +1 @@", "@@ -1,2 +1,2 @@", "@@ -0,0 +1 @@", "@@", "@@ x"),
    *("@@ -9999999999 +1,0 @@", " x", " y", "-x", "+z", "+", "-", "", "\r", "\\ No newline at end of file", "-- "),
    *("new file mode 100644", "deleted file mode 100644", "new mode 100755", "rename from a", "rename to b"),
    *("copy from a", "copy to b", "rename to /dev/null", "Binary files differ", "prose", "```", "*** Begin Patch"),
    *("*** End Patch", "*** Add File: b", "*** Add File:", "*** Update File: a", "*** Delete File: a"),
    *("*** Move to: b", "*** End of File"),
]
OPENINGS = ["", "--- a/a\n+++ b/a\n", "diff --git a/a b/a\n", "*** Begin Patch\n*** Update File: a\n"]


def applied(text, old):
    drafts = {"a": Draft("/a", "a", State(Version(old), 0o100644), 1 << 20)}
    for file in patch.parse(text.encode()):
        pair = [name and drafts.setdefault(name, Draft(name, name, None, 1 << 20)) for name in (file.old, file.new)]
        hunks.apply(file, *pair, Basis())
    return drafts["a"].state


@settings(max_examples=2000)
@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(LINES), max_size=8), st.booleans())
def test_any_patch_applies_or_is_refused(opening, lines, is_closed):
    text = opening + "\n".join(lines) + "\n*** End Patch" * is_closed
    try:
        state = applied(text, b"x\ny\n")
    except Refusal as refusal:
        assert refusal.kind != "invalid_params" or 1 <= refusal.data["line"] <= text.count("\n") + 1
    else:
        assert state is None or isinstance(state.version.data, bytes)


bodies = st.lists(st.sampled_from(["a\n", "b\n", "\n", "é", "-- x\n", "++ y\n", "- \n", "@@\n"]), max_size=30).map(
    "".join
)


@settings(max_examples=700)
@given(bodies, bodies, st.sampled_from(["\n", "\r\n"]))
def test_a_diff_of_editd_applies_exactly(old, new, eol):
    assume(old != new)
    old, new = old.replace("\n", eol).encode(), new.replace("\n", eol).encode()
    assert applied(diff.unified("a", old, new), old).version.data == new
