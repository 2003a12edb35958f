"""What the backup copies, and how other programs' changes get on record."""

import os
import random
import signal
import time
from pathlib import Path

import pytest

from lsp.raw import RawEditor
from support.shell import backup_of, changed, repository, shell, tree
from support.waiting import until
from support.work import Work, numbered

TEXT = numbered(30)


def entries(client, **filters):
    return client.history(**filters)["entries"]


def test_a_repository_is_backed_up_unasked_and_left_untouched(daemon, work):
    repository(work, {"a": TEXT, ".gitignore": "*.o\n"})
    work.put("x.o", "ignored")
    stamps = {path: path.lstat().st_mtime_ns for path in (work.root, *work.root.rglob("*"))}
    client = daemon.client(work.root)
    until(lambda: backup_of(client, work)["ready"] is True)
    assert backup_of(client, work) == {"ready": True, "files": 2, "skipped": 0}
    assert client.checkpoint(name="one") == {"checkpoint": "one", "files": 2, "skipped": 0}
    assert {path: path.lstat().st_mtime_ns for path in (work.root, *work.root.rglob("*"))} == stamps
    assert entries(client) == []


def test_another_folder_is_backed_up_for_an_editor_but_not_for_a_script(daemon, client, work):
    work.put("a", TEXT)
    assert "editd checkpoint" in backup_of(client, work)["off"]
    RawEditor(daemon).start(work.root)
    until(lambda: backup_of(client, work)["ready"])


@pytest.mark.parametrize("root", [".", ".."])
def test_a_home_folder_and_those_above_it_get_no_backup(own_daemon, work, root):
    home = Work(work.root / "home")
    home.git("init", "-q")
    own_daemon.env["HOME"] = str(home.root)
    assert (
        "home folder"
        in own_daemon.start().client((home.root / root).resolve()).refused("not_found", "checkpoint").message
    )


def test_the_state_folder_is_never_copied_even_in_a_repository(own_daemon, work):
    repository(work, {"a": TEXT})
    own_daemon.env["EDITD_STATE_DIR"] = str(work.root / "state")
    client = own_daemon.start().client(work.root)
    assert client.checkpoint()["files"] == 1
    client.grep(pattern="line")
    work.put("a", "new")
    assert [changed(entry) for _ in range(3) for entry in entries(client)] == [{"a": "updated"}] * 3


def test_a_burst_ends_at_a_pause_and_not_at_a_read(client, work):
    work.put("a", "0")
    client.checkpoint()
    work.put("a", "1")
    client.read(path="a")
    work.put("b", "1")
    until(lambda: backup_of(client, work)["files"] == 2)  # Nobody has asked about the history.
    os.chmod(work.root / "b", 0o700)
    assert [changed(entry) for entry in entries(client)] == [{"b": "updated"}, {"a": "updated", "b": "created"}]


@pytest.mark.parametrize("is_cached", [False, True])
def test_an_edit_comes_after_the_whole_burst_that_it_overtakes(client, work, is_cached):
    for name in "ab":
        work.put(name, TEXT)
    client.checkpoint()
    if is_cached:
        client.read(path="a")
    shell(work, "sed -i s/0001/sed/ a b; echo new > c")
    edit = {"op": "edit", "old_string": "0002", "new_string": "mine"}
    client.apply(ops=[{**edit, "path": "a"}, {"op": "write", "path": "c", "content": "more", "append": True}])
    assert [(entry["by"], changed(entry)) for entry in entries(client)] == [
        (client.name, {"a": "updated", "c": "updated"}),
        ("disk", {"a": "updated", "b": "updated", "c": "created"}),
    ]
    client.undo(anyone=True)
    client.undo(anyone=True)
    assert (work.names(), work.text("a")) == (["a", "b"], TEXT)


def test_a_clients_changes_are_not_recorded_again_as_the_disks(own_daemon, work):
    repository(work, {"a": TEXT, "b": TEXT})
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    client.edit(path="a", old_string="0001", new_string="one")
    client.write(path="d/new", content="new")
    client.apply(ops=[{"op": "move", "path": "b", "to": "c"}, {"op": "move", "path": "d", "to": "e"}])
    own_daemon.kill()
    assert {entry["by"] for entry in entries(own_daemon.start().client(work.root))} == {client.name}


def test_what_happened_while_nobody_watched_is_one_change(own_daemon, work):
    repository(work, {"a": TEXT, "b": TEXT, "same": "1234"})
    client = own_daemon.start().client(work.root)
    client.checkpoint(name="good")
    client.write(path="mine", content="written just before the kill")
    before = tree(work)
    own_daemon.kill()
    shell(work, "rm a mine; chmod +x b; echo new > c; cp -p same was; printf 4321 > same; touch -r was same; rm was")
    client = own_daemon.start().client(work.root)
    statuses = {"a": "deleted", "b": "updated", "c": "created", "mine": "deleted", "same": "updated"}
    assert changed(entries(client)[0]) == statuses
    client.undo(anyone=True)
    assert tree(work) == before


def test_a_burst_in_which_head_moved_is_gits_and_a_bare_undo_leaves_it(daemon, work):
    repository(work, {"a": "1", "b": "1"})
    work.put("a", "2")
    work.git("commit", "-qam", "two")
    client = daemon.client(work.root)
    client.checkpoint()
    client.write(path="b", content="committed")
    work.git("commit", "-qam", "three")
    client.write(path="b", content="uncommitted")
    work.git("reset", "-q", "--hard")
    assert entries(client)[0]["method"] == "disk"
    client.undo(anyone=True)
    work.git("reset", "-q", "--hard", "HEAD~2")
    refusal = client.refused("stale", "undo", anyone=True)
    assert ("git's" in refusal.message, entries(client)[0]["method"]) == (True, "git")
    client.restore(to=refusal.data["change_id"])
    assert (work.text("a"), work.text("b")) == ("2", "uncommitted")


def test_a_file_with_no_copy_is_listed_and_stops_a_bare_undo(own_daemon, work):
    repository(work, {"a": "1", "big": "x" * 2000})
    client = own_daemon.configure("[history]\nbackup_file_bytes = 1000\n").start().client(work.root)
    assert client.checkpoint()["not_kept"] == [{"path": "big", "reason": "too large"}]
    client.write(path="a", content="good")
    os.unlink(work.root / "big")
    assert entries(client)[0]["files"] == [{"path": "big", "status": "deleted", "kept": False}]
    assert "not kept" in client.refused("not_found", "undo", anyone=True).message
    assert work.text("a") == "good"


@pytest.mark.parametrize(("settings", "name"), [("backup = false", "b"), ("", "site.pem")])
def test_a_bare_undo_does_not_pass_over_an_accident_that_is_not_on_record(own_daemon, work, settings, name):
    repository(work, {"a": "1", name: "1"})
    client = own_daemon.configure(f"[history]\n{settings}\n").start().client(work.root)
    client.glob(pattern="*")
    good = client.write(path="a", content="good")["change_id"]
    os.unlink(work.root / name)
    client.refused("not_found", "undo", anyone=True)
    assert [changed(entry) for entry in entries(client)] == [{name: "deleted"}] * (not settings) + [{"a": "updated"}]
    client.undo(change_id=good)


def test_what_git_lacks_is_copied_first_and_later_work_makes_room(own_daemon, work):
    repository(work, {f"clean{n}": f"{n}" * 1000 for n in range(8)} | {"edited": "old", "staged": "old"})
    for name in ("edited", "staged", "untracked"):
        work.put(name, name[0] * 1500)
    work.git("add", "staged")
    client = own_daemon.configure("[history]\nbackup_bytes = 7000\n").start().client(work.root)
    reply = client.checkpoint()
    assert (reply["files"], {file["path"][:5] for file in reply["not_kept"]}) == (5, {"clean"})
    work.put("later", "l" * 2000)
    assert client.checkpoint(name="good")["skipped"] == 8
    assert "no copy of 8" in own_daemon.cli("doctor", cwd=work.root).stdout.decode()
    assert "4 files, 8 skipped" in own_daemon.cli("status", cwd=work.root).stdout.decode()
    shell(work, "rm edited staged untracked later")
    until(lambda: backup_of(client, work) == {"ready": True, "files": 7, "skipped": 1})  # There is room again.
    assert (len(client.restore(to="good")["files"]), work.text("later")) == (4, "l" * 2000)


def test_all_backups_together_stay_within_the_store(own_daemon, tmp_path):
    own_daemon.configure("[history]\nmax_bytes = 2000000\n").start()
    chance, kept = random.Random(1), []
    for number in range(3):
        work = Work(tmp_path.resolve() / str(number))
        for n in range(20):
            work.put(f"f{n}", chance.randbytes(40_000))
        kept.append(own_daemon.client(work.root).checkpoint()["files"])
    assert (kept[0], 0 < kept[1] < 20) == (20, True)
    assert sum(file.stat().st_size for file in own_daemon.state.glob("history.db*")) < 2_000_000
    own_daemon.stop()
    assert own_daemon.start().client(work.root).checkpoint()["files"] == 20  # The unused backups made room.


def test_a_second_worktree_shares_the_copies(own_daemon, work, tmp_path):
    chance = random.Random(1)
    repository(work, {f"f{n}": chance.randbytes(50_000) for n in range(20)})
    work.git("worktree", "add", "-q", str(second := tmp_path.resolve() / "second"))
    for root in (work.root, second):
        assert own_daemon.start().client(root).checkpoint()["files"] == 20
        own_daemon.stop()
    assert 1_000_000 < (own_daemon.state / "history.db").stat().st_size < 1_300_000


def test_a_workspace_within_another_records_each_change_once(daemon, client, work):
    work.put("sub/a", "1")
    inner = daemon.client(work.root / "sub")
    client.checkpoint(name="outer")
    inner.checkpoint(name="inner")
    work.put("sub/a", "2")
    assert len(entries(inner)) == len(entries(client)) == 1
    client.restore(to="outer")
    assert work.text("sub/a") == "1"


def test_a_change_through_a_hard_link_is_seen_under_each_name(client, work, tmp_path):
    os.link(work.put("a", "1"), outside := tmp_path / "outside")
    client.checkpoint()
    outside.write_text("2")
    assert [changed(entry) for entry in entries(client)] == [{"a": "updated"}]


def test_a_clients_change_has_the_names_that_are_still_links_to_its_file(client, work):
    for name in "bc":
        os.link(work.put("a", "1"), work.root / name)
    client.checkpoint()
    shell(work, "rm c; printf 1 > c")
    client.write(path="a", content="2")
    assert [(e["by"], changed(e)) for e in entries(client)] == [(client.name, {"a": "updated", "b": "updated"})]
    client.undo(client=client.name)
    assert [work.text(name) for name in "abc"] == ["1"] * 3


def test_ignored_files_are_not_named_even_when_cached(daemon, work):
    repository(work, {".gitignore": "build/\n*.log\n"})
    work.put("run.log", "1")
    client = daemon.client(work.root)
    client.checkpoint()
    client.read(path="run.log")
    shell(work, "echo 2 > run.log; mkdir build; echo 1 > build/x")
    assert entries(client) == []


def test_an_editors_save_is_its_own_change_and_ends_on_disk_false(daemon, work):
    file, client = work.put("a", TEXT), daemon.client(work.root)
    editor = RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {"followsDisk": True}})
    client.checkpoint()
    editor.open(file, TEXT, modified=False)
    editor.type(file, typed := TEXT + "typed\n", modified=True)
    sent = client.send("edit", {"path": "a", "old_string": "typed", "new_string": "agent"})
    text = editor.take_edit(file, typed)
    assert client.result(sent)["on_disk"] is False
    (entry,) = entries(client)
    assert (entry["on_disk"], entry["files"][0]["on_disk"]) == (False, False)
    shell(work, "echo 1 > other")
    work.put("a", text)
    editor.did("Save", file)
    until(lambda: any(entry["method"] == "save" for entry in entries(client)))
    found = {entry["method"]: entry for entry in entries(client)}
    assert (changed(found["save"]), changed(found["disk"])) == ({"a": "updated"}, {"other": "created"})
    assert "on_disk" not in found["edit"]


def test_a_time_just_after_a_burst_is_after_it(client, work):
    work.put("a", "0")
    client.checkpoint()
    work.put("a", "1")
    client.glob(pattern="*")  # By now the daemon has read the events.
    moment = time.time()
    until(lambda: time.time() > moment + 0.002)
    assert (
        client.show(path="a", at=f"{time.strftime('%FT%T', time.gmtime(moment))}{f'{moment % 1:.6f}'[1:]}Z")["content"]
        == "1"
    )


@pytest.mark.parametrize(("command", "changes"), [("echo 2 > a", 1), ("rm a", 2)])
def test_a_file_that_is_read_in_the_burst_that_created_it_still_counts_as_created(client, work, command, changes):
    client.checkpoint(name="then")
    work.put("a", "1")
    client.read(path="a")
    shell(work, command)
    found = entries(client)
    assert (len(found) >= changes, changed(found[-1])) == (True, {"a": "created"})
    if changes == 2:
        client.undo(anyone=True)
        assert work.text("a") == "1"
    client.restore(to="then")
    assert work.names() == []


def test_a_folder_that_is_moved_after_a_commit_is_not_gits_change(daemon, work):
    repository(work, {"d/a": "1"})
    client = daemon.client(work.root)
    client.checkpoint()
    shell(work, "mv d e")
    client.undo(anyone=True)
    assert work.names() == ["d/a"]


def test_events_that_the_daemon_is_late_to_read_stay_in_their_burst(own_daemon, work):
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    work.put("first", "")
    client.glob(pattern="*")
    own_daemon.process.send_signal(signal.SIGSTOP)
    try:
        # More events than the kernel queues, for longer than a pause lasts.
        count, started = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()), time.monotonic()
        while (count := count - 2) > -2 or time.monotonic() < started + 0.6:
            os.utime(work.root / "first")
            work.put("second", "")
        work.put("last", "")
    finally:
        own_daemon.process.send_signal(signal.SIGCONT)
    assert [changed(entry) for entry in entries(client)] == [dict.fromkeys(["first", "last", "second"], "created")]


def test_a_git_command_that_pauses_is_still_one_change(daemon, work):
    repository(work, {".gitattributes": "b filter=slow\n", "a": "1", "b": "1"})
    work.git("config", "filter.slow.smudge", "sleep 1; cat")
    shell(work, "echo 2 | tee a b")
    client = daemon.client(work.root)
    client.checkpoint()
    work.git("reset", "-q", "--hard")
    assert [changed(entry) for entry in entries(client)] == [{"a": "updated", "b": "updated"}]


def test_a_checkout_is_gits_though_an_earlier_burst_is_still_being_recorded(daemon, work):
    repository(work, {"a": "1", **{f"many/{n}": "old" for n in range(1500)}})
    work.put("a", "2"), work.git("commit", "-qam", "second")
    client = daemon.client(work.root)
    client.checkpoint()
    for n in range(1500):
        work.put(f"many/{n}", "new")
    recorded = client.send("history", {"limit": 1})
    daemon.client(work.root).read(path="a")
    work.git("checkout", "-q", "HEAD~")
    client.result(recorded)
    assert [entry["method"] for entry in entries(client, path="a")] == ["git"]


def test_a_checkout_during_the_first_backup_is_gits(daemon, work):
    repository(work, {"a": "1", **{f"many/{n}": "old" for n in range(3000)}})
    work.put("a", "2"), work.git("commit", "-qam", "second")
    client = daemon.client(work.root)
    client.read(path="a")
    work.git("checkout", "-q", "HEAD~")
    assert [entry["method"] for entry in entries(client, path="a")] == ["git"]


def test_an_empty_git_folder_is_no_move_of_head(client, work):
    work.put("a", "1")
    client.checkpoint()
    work.put("a", "2")
    (work.root / ".git").mkdir()
    assert [entry["method"] for entry in entries(client)] == ["disk"]
