"""Points, `restore` and `show`."""

import os
import pty
import subprocess
from datetime import UTC, datetime

import pytest

from lsp.raw import RawEditor
from support.daemon import EDITD
from support.shell import repository, shell, tree
from support.work import Work, numbered

TEXT = numbered(30)


def skipped(reply):
    return [file["path"] for file in reply["skipped"]]


def test_each_kind_of_point(client, work):
    work.put("a", "0")
    client.checkpoint(name="named")
    first = client.write(path="a", content="1")["change_id"]
    between = datetime.now(UTC).isoformat()
    second = client.write(path="a", content="2")["change_id"]
    points = ["named", first, between, second, "0s", "commit"]
    assert [client.show(path="a", at=point)["content"] for point in points] == ["0", "0", "1", "1", "2", "0"]
    assert [len(client.history(since=point)["entries"]) for point in points] == [2, 2, 1, 1, 0, 2]
    for point in ("1d", "2001-01-01", "2001-13-45", "9" * 400 + "d", "zzzzzzzzzz", "\ud800"):
        client.refused("not_found", "restore", to=point)
    assert "named" in client.refused("not_found", "history", since="nmaed").message


@pytest.mark.parametrize("name", ["commit", "10m", "2026-01-01", "a:b", "a\nb", "x" * 101])
def test_a_checkpoints_name_cannot_be_taken_for_another_point(client, name):
    client.refused("invalid_params", "checkpoint", name=name)


def test_a_checkpoint_belongs_to_its_workspace_and_moves_when_set_again(daemon, client, work, tmp_path):
    for text in "12":
        work.put("a", text)
        client.checkpoint(name="here")
    work.put("a", "3")
    assert client.show(path="a", at="here")["content"] == "2"
    daemon.client(Work(tmp_path.resolve() / "other").root).refused("not_found", "restore", to="here")


def test_show_is_cut_like_a_read_and_gives_no_hash(client, work):
    work.put("a", TEXT)
    work.put("unchanged", "same")
    (work.root / "link").symlink_to("a")
    client.checkpoint(name="then")
    shell(work, "rm a; echo new > b")
    page = client.show(path="link", at="then", max_size=100)
    assert (page["content"], page["next_offset"]) == (numbered(4), 5)
    assert not [key for key in page if "hash" in key or "token" in key]
    assert client.show(path="unchanged", at="then")["content"] == "same"
    client.refused("not_found", "show", path="b", at="then")
    client.refused("outside_root", "show", path="../a", at="then")


def test_restore_keeps_to_its_paths_and_a_dry_run_writes_nothing(client, work):
    for name in ("src/a.py", "src/b.txt", "src2/c.py", "d.py"):
        work.put(name, "old")
    client.checkpoint(name="then")
    shell(work, "rm -r src; echo new | tee src2/c.py d.py")
    plan = client.restore(to="then", paths=["src"], dry_run=True, show_diff=True)
    assert (plan["status"], "change_id" in plan, work.names()) == ("would_restore", False, ["d.py", "src2/c.py"])
    assert [(file["path"], "+old" in file["diff"]) for file in plan["files"]] == [
        ("src/a.py", True),
        ("src/b.txt", True),
    ]
    assert [file["path"] for file in client.restore(to="then", paths=["src*/*.py"])["files"]] == [
        "src/a.py",
        "src2/c.py",
    ]
    assert client.restore(to="then", paths=["src2"]) == {"status": "restored", "files": [], "skipped": []}
    client.refused("outside_root", "restore", to="then", paths=[".."])


def test_restore_respects_a_reservation_and_then_changes_nothing(client, other, work):
    for name in "ab":
        work.put(name, "old")
    client.checkpoint(name="then")
    shell(work, "echo new | tee a b")
    other.reserve(paths=["b"])
    client.refused("reserved", "restore", to="then")
    assert work.text("a") == "new\n"
    client.restore(to="then", force=True)
    assert work.text("b") == "old"


@pytest.mark.parametrize("method", ["restore", "undo"])
@pytest.mark.parametrize(
    "command",
    [
        "rm .gitignore",
        "sed -i s/d/D/ data.db; rm .gitignore",
        "mv data.db precious",
        "mv large precious",
        "mv ../outside precious",
        "git add -f data.db",
    ],
)
def test_a_file_that_was_not_created_since_is_never_removed(own_daemon, work, method, command):
    repository(work, {".gitignore": "*.db\n", "large": "x" * 2000})
    work.put("data.db", "data")
    work.put("../outside", "outside")
    client = own_daemon.configure("[history]\nbackup_file_bytes = 1000\n").start().client(work.root)
    client.checkpoint(name="then")
    shell(work, f"{command}; echo junk > junk")
    survivor = "precious" if "precious" in command else "data.db"
    reply = client.restore(to="then") if method == "restore" else client.undo(anyone=True)
    assert (survivor in skipped(reply), survivor in work.names()) == (True, True)
    assert (".gitignore" in work.names(), "junk" in work.names()) == (True, False)


def test_a_file_that_has_arrived_stays_so_when_it_is_moved_on(daemon, work):
    repository(work, {".gitignore": "*.db\n"})
    work.put("data.db", "data")
    client = daemon.client(work.root)
    client.checkpoint(name="then")
    for command in ("mv data.db first", "mv first second"):
        shell(work, command)
        client.checkpoint()
    assert ("second" in skipped(client.restore(to="then")), work.text("second")) == (True, "data")


def test_files_that_were_ignored_and_then_removed_come_back(daemon, work):
    repository(work, {"a": "1"})
    work.put("notes/todo", "precious")
    client = daemon.client(work.root)
    client.checkpoint(name="then")
    work.put(".gitignore", "notes/\n")
    assert client.checkpoint()["files"] == 2
    shell(work, "git clean -fdxq")
    client.restore(to="then")
    assert (work.names(), work.text("notes/todo")) == (["a", "notes/todo"], "precious")


def test_a_file_with_no_copy_is_not_overwritten_nor_is_its_folder_replaced(own_daemon, work):
    for name in "abc":
        work.put(name, "old")
    client = own_daemon.configure("[history]\nbackup_file_bytes = 1000\n").start().client(work.root)
    client.checkpoint(name="then")
    shell(work, "seq 1000 > a; rm b c; mkdir b; seq 1000 > b/large; echo 1 > b/small")
    assert skipped(client.restore(to="then")) == ["a", "b", "b/large"]
    assert (work.names(), work.text("a") != "old") == (["a", "b/large", "c"], True)


def test_nothing_is_written_through_a_folder_that_became_a_symlink(client, work, tmp_path):
    work.put("d/a", "old")
    client.checkpoint(name="then")
    elsewhere = Work(tmp_path / "elsewhere")
    elsewhere.put("a", "not ours")
    shell(work, f"rm -r d; ln -s {elsewhere.root} d")
    assert skipped(client.restore(to="then", paths=["d*/a"])) == ["d/a"]
    client.restore(to="then")
    assert (work.text("d/a"), elsewhere.text("a"), (work.root / "d").is_symlink()) == ("old", "not ours", False)


def test_restore_takes_changes_out_of_a_buffer_and_keeps_what_was_typed(daemon, work):
    file, client = work.put("a", TEXT), daemon.client(work.root)
    editor = RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {"followsDisk": True}})
    client.checkpoint(name="then")
    client.edit(path="a", old_string="0002", new_string="on disk")
    editor.open(file, work.text("a"), modified=False)
    editor.type(file, text := work.text("a") + "typed\n", modified=True)
    sent = client.send("edit", {"path": "a", "old_string": "typed", "new_string": "in the buffer"})
    text = editor.take_edit(file, text)
    client.result(sent)
    sent = client.send("restore", {"to": "then"})
    assert editor.take_edit(file, text) == TEXT + "typed\n"
    assert client.result(sent)["skipped"] == []


def test_commit_is_each_file_as_head_has_it(daemon, work):
    attributes = "*.bat eol=crlf\n*.psd filter=lfs\n"
    repository(
        work, {".gitattributes": attributes, "a": "1", "b": "1", "run.bat": "1\r\n", "art.psd": "1", "d/gone": "1"}
    )
    work.put("older", "untracked before the record began")
    client = daemon.client(work.root)
    client.checkpoint()
    client.write(path="a", content="uncommitted")
    client.write(path="b", content="committed")
    work.git("commit", "-qm", "only b", "b")
    shell(work, "rm -r d; echo 2 | tee run.bat art.psd new; chmod +x b")
    assert client.show(path="a", at="commit")["content"] == "1"
    assert skipped(client.restore(to="commit")) == ["art.psd", "older"]
    assert (work.git("status", "-s"), work.data("run.bat")) == (b" M art.psd\n?? older\n", b"1\r\n")


def test_a_restore_says_when_no_backup_covered_the_time(client, work):
    change = client.write(path="a", content="1")["change_id"]
    reply = client.restore(to=change)
    assert (work.names(), reply["incomplete"]) == ([], True)


def test_a_large_restore_can_be_undone(client, work):
    for n in range(300):
        work.put(f"d{n % 7}/f{n}", f"{n}\n" * 20_000)
    before = tree(work)
    client.checkpoint(name="then")
    shell(work, "rm -r d0 d1 d2 d3; mv d4 moved; truncate -s 5 d5/*")
    wrecked = tree(work)
    client.restore(to="then")
    assert tree(work) == before
    client.undo()
    assert tree(work) == wrecked
    assert [entry["method"] for entry in client.history()["entries"]] == ["undo", "restore", "disk"]


def test_the_folders_that_a_vast_restore_makes_are_listed_reviewed_and_watched(client, work):
    repository(work, {f"d{n % 3}/e/f{n}": f"{n}\n" * 2000 for n in range(2100)})
    client.checkpoint(name="then")
    shell(work, "rm -r d*")
    assert len(client.diff(paths=["d0/e/f0"])["files"]) == 1
    assert len(client.restore(to="then")["files"]) == 2100
    work.put("d1/e/new", "later")
    assert [file["path"] for file in client.diff()["files"]] == ["d1/e/new"]
    assert [file["path"] for file in client.history()["entries"][0]["files"]] == ["d1/e/new"]


def test_the_command_line(daemon, work):
    repository(work, {"src/a": "old\n"})

    def editd(*words):
        done = daemon.cli(*words, cwd=work.root / "src")
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    assert editd("checkpoint", "good") == "checkpoint good: 1 file\n"
    moment = datetime.now(UTC).isoformat()
    work.put("src/a", "new\n")
    assert editd("show", "good:a") == editd("show", f"{moment}:a") == "old\n"
    assert ("updated a" in editd("log", "--since", "good"), "checkpoint good" in editd("log")) == (True, True)
    assert (editd("restore", "good", "a"), work.text("src/a")) == ("updated a\n", "old\n")
    assert (
        daemon.cli("show", "a", cwd=work.root).returncode
        == daemon.cli("restore", "good", "", cwd=work.root).returncode
        == 2
    )


@pytest.mark.parametrize(("answer", "status", "names"), [(b"y\n", 0, ["a"]), (b"\n", 1, ["junk"])])
def test_on_a_terminal_a_restore_asks_first(daemon, client, work, answer, status, names):
    work.put("a", "old")
    client.checkpoint(name="good")
    shell(work, "rm a; echo 1 > junk")
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as terminal, open(theirs, "rb"):
        terminal.write(answer)
        command = [EDITD, "restore", "good"]
        done = subprocess.run(command, cwd=work.root, env=daemon.env, stdin=theirs, stdout=theirs, stderr=theirs)
        shown = b""
        while b"[y/N]" not in shown:
            shown += os.read(ours, 4096)
    assert (done.returncode, work.names()) == (status, names)
    assert (b"remove      junk" in shown, b"bring back  a" in shown) == (True, True)


def test_a_worktree_within_the_workspace_is_restored_only_if_it_is_named(daemon, work):
    repository(work, {"a": "old", ".gitignore": "trees/\n"})
    work.git("worktree", "add", "-q", "trees/theirs")
    client, theirs = daemon.client(work.root), daemon.client(work.root / "trees/theirs")
    theirs.checkpoint()
    client.checkpoint(name="then")
    shell(work, "echo new | tee a trees/theirs/a")
    client.restore(to="then")
    assert (work.text("a"), work.text("trees/theirs/a")) == ("old", "new\n")
    client.restore(to="then", paths=["trees/theirs"])
    assert work.text("trees/theirs/a") == "old"


@pytest.mark.parametrize(
    ("method", "asked"), [("restore", {"to": "good"}), ("restore", {"to": "commit"}), ("undo", {"anyone": True})]
)
@pytest.mark.parametrize(("path", "other"), [("[id].tsx", "i.tsx"), ("[id]", "d/page.tsx")])
def test_a_deleted_name_with_brackets_is_no_glob(daemon, work, method, asked, path, other):
    repository(work, dict.fromkeys(["[id].tsx", "[id]/page.tsx", other], "old"))
    client = daemon.client(work.root)
    client.checkpoint(name="good")
    shell(work, f"rm -r '{path}'; printf wanted > {other}")
    assert [file["status"] for file in client.diff(paths=[path])["files"]] == ["deleted"]
    getattr(client, method)(paths=[path], **asked)
    assert (work.text("[id].tsx"), work.text("[id]/page.tsx"), work.text(other)) == ("old", "old", "wanted")
