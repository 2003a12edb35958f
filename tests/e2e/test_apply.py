import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.work import numbered

TEXT = numbered(60)


def contents(work):
    return {name: (work.data(name), (work.root / name).stat().st_mode) for name in work.names()}


def test_ops_run_in_order_and_all_or_none(client, work):
    for name in "abc":
        work.put(name, f"{name}\n")
    ops = [
        {"op": "move", "path": "a", "to": "d/a"},
        {"op": "move", "path": "b", "to": "a"},
        {"op": "edit", "path": "d/a", "old_string": "a", "new_string": "A"},
        {"op": "write", "path": "e", "content": "e\n"},
        {"op": "delete", "path": "e"},
        {"op": "delete", "path": "c"},
    ]
    before = contents(work)
    data = client.refused("not_found", "apply", ops=[*ops, {"op": "edit", "path": "c", "old_string": "c"}]).data
    assert (data["index"], data["path"]) == (6, "c")
    assert client.apply(ops=ops, dry_run=True)["status"] == "would_apply"
    assert (contents(work), (work.root / "d").exists()) == (before, False)
    statuses = {file["path"]: file["status"] for file in client.apply(ops=ops)["files"]}
    assert statuses == {"a": "updated", "d/a": "created", "b": "deleted", "c": "deleted"}
    assert {name: work.text(name) for name in work.names()} == {"a": "b\n", "d/a": "A\n"}
    client.undo()
    assert contents(work) == before


def test_a_move_takes_the_very_file_or_symlink(client, work):
    inode = work.put("a", b"\0binary").stat().st_ino
    (work.root / "link").symlink_to("nowhere")
    client.refused("exists", "apply", ops=[{"op": "move", "path": "a", "to": "link"}])
    client.apply(ops=[{"op": "move", "path": "a", "to": "b"}, {"op": "move", "path": "link", "to": "d/link"}])
    assert ((work.root / "b").stat().st_ino, os.readlink(work.root / "d/link")) == (inode, "nowhere")


def test_a_deleted_symlink_is_not_followed_by_a_later_op(client, work):
    work.put("target", "kept")
    (work.root / "link").symlink_to("target")
    client.apply(ops=[{"op": "delete", "path": "link"}, {"op": "write", "path": "link", "content": "file"}])
    assert (work.text("target"), work.text("link")) == ("kept", "file")


def test_a_name_cannot_become_both_a_file_and_a_folder(client, work):
    client.refused("not_a_file", "apply", ops=[{"op": "write", "path": path, "content": ""} for path in ("a", "a/b")])
    assert list(work.root.iterdir()) == []


def test_known_hashes_guard_files_changed_or_not(client, work):
    work.put("a", "1")
    work.put("basis", "1")
    known = {name: client.claim(name) for name in ("a", "basis")}
    ops = [{"op": "edit", "path": "a", "old_string": str(n), "new_string": str(n + 1)} for n in (1, 2)]
    work.put("basis", "2")
    assert client.refused("stale", "apply", ops=ops, known_hashes=known).data["path"] == "basis"
    (file,) = client.apply(ops=ops, known_hashes=known | {"basis": client.claim("basis")})["files"]
    assert (work.text("a"), file["content_hash"]) == ("3", client.claim("a"))


def test_ops_under_one_stale_claim_are_rebased_in_turn(client, work):
    work.put("a", TEXT)
    op = {"op": "edit", "path": "a", "known_hash": client.claim("a")}
    work.put("a", "theirs\n" + TEXT)
    client.apply(ops=[op | {"start_line": 3, "end_line": 4}, op | {"start_line": 5, "end_line": 5, "new_string": "5"}])
    assert work.text("a").split("\n")[3:5] == ["5", "line 0006 says something"]


def test_an_ops_own_dry_run_writes_nothing(client, work):
    assert client.apply(ops=[{"op": "write", "path": "a", "content": "", "dry_run": True}])["dry_run"]
    assert work.names() == []


@pytest.mark.parametrize(
    "command",
    [
        ["diff", "--cached", "-M"],
        ["diff", "--cached", "-U0"],
        ["diff", "--cached", "--no-prefix", "--no-renames"],
        ["diff", "--cached", "--src-prefix=before/", "--dst-prefix=new/"],
        ["diff", "--cached", "--src-prefix=b/", "--dst-prefix=a/"],
        ["diff", "--cached", "-C", "--find-copies-harder"],
        ["-c", "diff.mnemonicPrefix", "-c", "core.quotePath=false", "diff", "--cached"],
        ["format-patch", "-1", "--stdout"],
    ],
)
def test_whatever_git_writes_applies(client, work, command):
    work.git("init")
    before = {"a": TEXT, "b/old name": numbered(20, "b"), "run": "x\n", "crlf": "1\r\n2\r\n", "mixed": "1\r\n2\n3\r\n"}
    before |= {
        "gone": "gone",
        "empty": "",
        "open": "1\n2",
        "bom": "\ufeff1\n",
        "-- x": "-- a\n",
        "kept": numbered(9, "k"),
    }
    for name, text in before.items():
        work.put(name, text)
    work.git("add", "-A")
    work.git("commit", "-m", "first")
    work.git("rm", "gone", "empty", "b/old name")
    after = {"a": "top\n" + TEXT.replace("0030", "x") + "end", 'b/né "w"': numbered(21, "b"), "crlf": "1\r\nx\r\n2\r\n"}
    after |= {"mixed": "1\r\nx\ny\n3\r\n", "open": "1\n2\n", "bom": "\ufeff2\n", "-- x": "++ b\n", "new.sh": "#!\n"}
    for name, text in (after | {"new empty": "", "copy": numbered(10, "k")}).items():
        work.put(name, text)
    for name in ("run", "new.sh"):
        (work.root / name).chmod(0o755)
    wanted = contents(work)
    work.git("add", "-A")
    work.git("commit", "-m", "second\n\n- a list\n+ of things")
    patch = work.git(*command, *(["HEAD~"] if "--cached" in command else [])).decode()
    work.git("reset", "--hard", "HEAD~")
    client.apply(patch=patch)
    assert contents(work) == wanted


HEAD = "--- a/a\n+++ b/a\n"
BEGIN = "*** Begin Patch\n*** Update File: a\n"
FUNCTIONS = "def f():\n    go\n\ndef g():\n    go\n"


@pytest.mark.parametrize(
    ("before", "patch", "after"),
    [
        ("1\n\n3\n", HEAD + "@@ -7,9 +7,1 @@\n 1\n\n-3\n+x\n\n", "1\n\nx\n"),
        ("1\n2\n3\n", HEAD + "@@ -1 +1 @@\n-1\n+x\n 2\n-3\n+y", "x\n2\ny\n"),
        ("1\n2\n", "Here it is:\n```diff\n" + HEAD + "@@ ... @@\n-2\n+x\n```\n- Done.\n", "1\nx\n"),
        ("1\n2\n", (HEAD + "@@ -1 +1 @@\n-1\n+x\n").replace("\n", "\r\n"), "x\n2\n"),
        ("x\n2\n3\nx\n", HEAD + "@@ -3 +3 @@\n-x\n+y\n", "x\n2\n3\ny\n"),
        ("ax\nx\n", HEAD + "@@ -1 +1 @@\n-x\n+y\n", "ax\ny\n"),
        (FUNCTIONS, BEGIN + "@@ def g():\n-    go\n+    stop\n*** End Patch", FUNCTIONS[:-3] + "stop\n"),
        ("x\nx\n", BEGIN + "@@\n-x\n+y\n*** End of File\n*** End Patch", "x\ny\n"),
        ("a\r\nb\r\n", HEAD + "@@ -1,2 +1,3 @@\n a\r\n+n\n b\r\n", "a\r\nn\r\nb\r\n"),
        ("x\nx\nx\n", BEGIN + "@@ -2,1 +2,1 @@\n-x\n+y\n*** End Patch", "x\ny\nx\n"),
        ("1\n2\n3\n", BEGIN + "\n@@\n-1\n+a\n\n@@\n-3\n+c\n\n*** End Patch", "a\n2\nc\n"),
        ("1\n2", BEGIN + " 1\n-2\n+x\n*** End Patch", "1\nx"),
        ("1\r\n2", BEGIN + " 2\n+3\n*** End Patch", "1\r\n2\r\n3"),
    ],
)
def test_patches_as_models_write_them_apply(client, work, before, patch, after):
    work.put("a", before)
    client.apply(patch=patch)
    assert work.text("a") == after


@pytest.mark.parametrize(
    ("kind", "patch", "line"),
    [
        ("ambiguous", HEAD + "@@ -2 +2 @@\n-x\n+y\n", None),
        ("ambiguous", BEGIN + "@@\n-x\n+y\n*** End Patch", None),
        ("no_match", HEAD + "@@ -2 +2 @@\n-2 \n+y\n", None),
        ("no_match", "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n", None),
        ("no_match", HEAD + "@@ -1,0 +2 @@\n+y\n\\ No newline at end of file\n", None),
        ("overlap", HEAD + "@@ -2 +2 @@\n-2\n+y\n@@ -2 +2 @@\n-2\n+z\n", None),
        ("exists", "*** Begin Patch\n*** Add File: a\n+y\n*** End Patch", None),
        ("not_found", "*** Begin Patch\n*** Delete File: b\n*** End Patch", None),
        ("outside_root", "--- /dev/null\n+++ b/../b\n@@ -0,0 +1 @@\n+y\n", None),
        ("invalid_params", HEAD + "@@ -1,3 +1,3 @@\n-x\n+y\n2\n-x\n+y\n", 6),
        ("invalid_params", HEAD + "@@ -1 +1 @@\n-x\n+y\n2\n-x\n+y\n", 7),
        ("invalid_params", HEAD + "@@ -x +y @@\n-x\n", 3),
        ("invalid_params", "@@ -1 +1 @@\n-x\n", 1),
        ("invalid_params", BEGIN + "@@\n-2\n+y\n", 5),
        ("invalid_params", "just words", 1),
    ],
)
def test_a_patch_that_does_not_fit_changes_nothing(client, work, kind, patch, line):
    work.put("a", "x\n2\nx\n")
    assert client.refused(kind, "apply", patch=patch).data.get("line") == line
    assert (work.names(), work.text("a")) == (["a"], "x\n2\nx\n")


def test_no_client_reads_half_of_an_apply(client, other, work):
    names = [f"f{n}" for n in range(8)]

    def write(turn):
        other.apply(ops=[{"op": "write", "path": name, "content": f"{turn}\n"} for name in names])

    write(0)
    seen = set()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [write(turn) for turn in range(1, 60)])
        while not writing.done():
            together = {file["content"] for file in client.batch_read(paths=names)["files"]}
            found = {file["lines"][0] for file in client.grep(pattern=".")["files"]}
            in_turn = [int(client.read(path=name)["content"]) for name in names]
            assert (len(together), len(found), in_turn) == (1, 1, sorted(in_turn))
            seen |= together
        writing.result()
    assert (len(seen) > 1, {work.text(name) for name in names}) == (True, {"59\n"})


def test_a_copy_starts_from_the_file_as_it_was_before_the_patch(client, work):
    work.put("a", "1\n").chmod(0o755)
    client.apply(patch=HEAD + "@@ -1 +1 @@\n-1\n+2\ndiff --git a/a b/b\ncopy from a\ncopy to b\n")
    assert contents(work) == {"a": (b"2\n", 0o100755), "b": (b"1\n", 0o100755)}


def test_a_hunk_from_line_0_creates_a_missing_file(client, work):
    client.apply(patch=HEAD + "@@ -0,0 +1 @@\n+new\n")
    assert work.text("a") == "new\n"


def test_a_later_op_sees_the_folder_of_an_earlier_one(client, work):
    write = {"op": "write", "content": ""}
    client.apply(ops=[write | {"path": "d/a"}, write | {"path": "d/b", "create_parents": False}])
    assert work.names() == ["d/a", "d/b"]


def test_two_links_to_one_file_are_not_changed_apart(client, work):
    os.link(work.put("a", "0"), work.root / "b")
    client.refused("invalid_params", "apply", ops=[{"op": "write", "path": name, "content": name} for name in "ab"])
    client.read(path="b")
    client.checkpoint(name="start")
    earlier = client.history()["entries"]
    client.write(path="a", content="1")
    second = client.write(path="b", content="2")
    assert second["status"] == "updated"
    client.undo(change_id=second["change_id"])
    assert (work.text("a"), work.text("b")) == ("1", "1")
    client.restore(to="start")
    assert (work.text("a"), work.text("b")) == ("0", "0")
    assert (work.root / "a").samefile(work.root / "b")
    later = [entry for entry in client.history()["entries"] if entry not in earlier]
    assert [(e["by"], sorted(file["path"] for file in e["files"])) for e in later] == [(client.name, ["a", "b"])] * 4


def test_a_diff_of_two_folders_applies(client, work, tmp_path):
    sides = {"old": {"d/kept": "1\n", "gone": "1\n"}, "new": {"d/kept": "2\n", "d/new file": "3\n"}}
    for side, files in sides.items():
        for name, text in files.items():
            (tmp_path / side / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / side / name).write_text(text)
    for name, text in sides["old"].items():
        work.put(name, text)
    client.apply(patch=subprocess.run(["diff", "-ruN", *sides], cwd=tmp_path, capture_output=True, text=True).stdout)
    assert {name: work.text(name) for name in work.names()} == sides["new"]


@pytest.mark.parametrize("look", [{"method": "read", "path": "a"}, {"method": "grep", "pattern": "go"}], ids=str)
def test_line_numbers_from_before_anothers_change_choose_no_match(client, other, work, look):
    work.put("a", FUNCTIONS)
    asked = dict(look)
    getattr(client, asked.pop("method"))(**asked)
    other.edit(path="a", old_string="def f", new_string="\n\n\ndef f")
    client.refused("ambiguous", "apply", patch=HEAD + "@@ -5 +5 @@\n-    go\n+    stop\n")
    client.refused("stale", "apply", patch=HEAD + "@@ -5,0 +6 @@\n+    more\n")
    client.apply(patch=HEAD + "@@ -5 +5 @@ def g():\n-    go\n+    stop\n")
    assert work.text("a") == "\n\n\n" + FUNCTIONS[:-3] + "stop\n"


def test_undo_does_not_leave_anothers_line_in_the_function_above(client, other, work):
    work.put("a", "def keep():\n    save()\n")
    client.write(path="a", content="\n\ndef purge():\n    check()\n", append=True)
    other.write(path="a", content="    wipe()\n", append=True)
    client.refused("stale", "undo")


def test_the_same_increment_is_stale_in_an_edit_and_in_a_write_that_changes_nothing_else(client, work):
    work.put("a", "count = 1\n" + TEXT)
    claim = {"path": "a", "known_hash": client.claim("a"), "on_stale": "rebase"}
    work.put("a", theirs := "count = 2\n" + TEXT)
    client.refused("stale", "edit", old_string="count = 1", new_string="count = 2", **claim)
    client.refused("stale", "write", content=theirs, **claim)
    client.write(content=theirs + "more\n", **claim)
    assert work.text("a") == theirs + "more\n"


def test_files_that_have_become_links_to_one_file_are_skipped_by_a_restore(client, work):
    a, b = work.put("a", "a"), work.put("b", "b")
    work.put("c", "c")
    client.checkpoint(name="start")
    b.unlink()
    os.link(work.put("a", "new"), b)
    work.put("c", "new")
    assert [file["path"] for file in client.restore(to="start")["skipped"]] == ["a", "b"]
    assert (a.read_text(), b.read_text(), work.text("c")) == ("new", "new", "c")
    b.unlink()
    client.restore(to="start")
    assert (a.read_text(), b.read_text()) == ("a", "b")
