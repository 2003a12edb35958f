"""What can come back does, and what cannot is named."""

import contextlib
import os
import random
import sqlite3
import time

import pytest

from e2e.test_history_store import store, stored_bytes
from support.shell import backup_of, changed, repository, shell, tree
from support.waiting import until
from support.work import Work, numbered

TEXT = numbered(30)
IGNORES = "*.db\n.env\nlocal/\n__pycache__/\n*.log\ntool/\nbuild/*\n"


@pytest.fixture
def client(daemon, work):
    repository(work, {".gitignore": IGNORES, "a": TEXT, "pkg/code": TEXT})
    for name in ("pkg/dev.db", "pkg/__pycache__/a.pyc", "pkg/run.log", "local/ledger", ".env", "build/app"):
        work.put(name, f"SECRET of {name}")
    work.put("tool/CACHEDIR.TAG", "")
    client = daemon.client(work.root)
    client.checkpoint(name="start")
    return client


def skipped(reply):
    return [file["path"] for file in reply.get("skipped", ())]


def is_stored(daemon, text):
    with contextlib.suppress(sqlite3.OperationalError):
        return text.encode() in stored_bytes(daemon)


def test_a_file_is_copied_while_a_log_never_rests_and_a_bare_undo_finds_the_accident(own_daemon, work):
    repository(work, {"src/a": TEXT})
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    with open(work.root / "requests.txt", "ab", buffering=0) as log:
        began = time.monotonic()
        until(lambda: log.write(b"GET /\n") and time.monotonic() > began + 1.2)  # By now it counts as restless.
        work.put("src/new", "an afternoon's work")
        until(lambda: log.write(b"GET /\n") and is_stored(own_daemon, "an afternoon's work"))
        assert time.monotonic() < began + 25  # After 30 s, even the log is recorded.
        shell(work, "rm -r src")
        until(lambda: log.write(b"GET /\n") and backup_of(client, work)["files"] == 0)
        client.undo(anyone=True)
    assert (work.text("src/a"), work.text("src/new")) == (TEXT, "an afternoon's work")


def test_a_long_burst_is_one_change_but_a_version_that_stood_in_it_stays(own_daemon, work):
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    work.put("note", "the first draft")
    numbers = iter(range(10**6))
    until(lambda: work.put(f"made/{next(numbers)}", "x") and is_stored(own_daemon, "the first draft"))
    work.put("note", "the second draft")
    first, *_, last = reversed(client.history(show_diff=True)["entries"])
    assert ("+the first draft" in str(first), "-the first draft" in str(last)) == (True, True)
    assert len(last["files"]) == next(numbers) + 1


def test_a_file_that_is_emptied_and_slowly_filled_is_one_change(client, work):
    shell(work, "(sleep 1; echo late) > a")
    client.undo(anyone=True)
    assert work.text("a") == TEXT


@pytest.mark.parametrize("command", ["rm -r pkg", "mv pkg ..", "git clean -qfdx pkg && rm pkg/code"])
@pytest.mark.parametrize("way", ["undo", "restore"])
def test_the_rest_comes_back_and_only_what_tools_do_not_make_is_named(client, work, command, way):
    shell(work, f"{command}; rm -r tool build")
    reply = client.undo(anyone=True) if way == "undo" else client.restore(to="start")
    assert (work.text("pkg/code"), skipped(reply)) == (TEXT, ["pkg/dev.db"])


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("rm -r local", "local"),
        ("mv local ..", "local"),
        ("rm -r local; mkdir local", "local"),
        ("rm -r local; ln -s .. local", "local"),
        ("rm pkg/dev.db; echo empty > pkg/dev.db", "pkg/dev.db"),
        ("echo > .env", ".env"),
    ],
)
def test_a_bare_undo_stops_at_a_loss_and_names_the_change_before_it(client, daemon, work, command, name):
    good = client.write(path="a", content="good")["change_id"]
    shell(work, command)
    refusal = client.refused("not_found", "undo", anyone=True)
    assert (skipped(refusal.data), refusal.data["previous"], work.text("a")) == ([name], good, "good")
    assert good in refusal.message and not is_stored(daemon, "SECRET of")
    assert skipped(client.restore(to="start")) == [name]


def test_a_loss_while_nobody_watched_is_named(own_daemon, work):
    repository(work, {".gitignore": IGNORES})
    work.put("local/ledger", "rent")
    own_daemon.start().client(work.root).checkpoint()
    own_daemon.kill()
    shell(work, "rm -r local")
    (entry,) = own_daemon.start().client(work.root).history()["entries"]
    assert entry["files"] == [{"path": "local", "status": "deleted", "kept": False}]


def test_an_ignored_file_that_came_and_went_since_the_checkpoint_is_no_loss(client, work):
    work.put("scratch.db", "x")
    client.history()
    os.unlink(work.root / "scratch.db")
    assert client.history()["entries"] == []


@pytest.mark.parametrize("command", ["echo new > x.db; mv x.db pkg/dev.db", "mv pkg/dev.db ..; mv ../dev.db pkg"])
def test_an_ignored_file_that_is_saved_by_a_rename_or_is_put_back_at_once_is_no_loss(client, work, command):
    shell(work, command)
    assert client.history()["entries"] == []


def test_what_was_there_at_the_checkpoint_counts_though_it_is_ignored_only_since(own_daemon, work):
    repository(work, {".gitignore": ""})
    client = own_daemon.configure("[history]\nbackup_file_bytes = 1000\n").start().client(work.root)
    for name, text in (("dump", "x" * 2000), ("drafts/one", "mine")):
        work.put(name, text)
    client.checkpoint()
    work.put(".gitignore", "dump\ndrafts/\n")
    client.history()
    shell(work, "rm -r dump drafts")
    assert (skipped(client.undo(anyone=True)), work.text("drafts/one")) == (["dump"], "mine")


def test_a_secret_that_is_not_ignored_is_a_loss_however_new_it_is(client, work):
    work.put("site.pem", "x")
    assert changed(client.history()["entries"][0]) == {"site.pem": "created"}
    os.unlink(work.root / "site.pem")
    assert skipped(client.refused("not_found", "undo", anyone=True).data) == ["site.pem"]


def test_a_folder_that_stops_being_ignored_is_no_loss_and_is_not_in_the_way_of_an_undo(client, work):
    client.write(path=".gitignore", content=IGNORES.replace("local/", ""))
    assert "local" not in [name for entry in client.history()["entries"] for name in changed(entry)]
    client.undo(anyone=True)
    assert (work.text(".gitignore"), work.text("local/ledger")) == (IGNORES, "SECRET of local/ledger")


def test_a_restore_names_the_ignored_files_that_differ_but_their_changes_stop_no_undo(client, work):
    client.write(path="a", content="bad")
    shell(work, "echo more >> pkg/dev.db; echo new > new.db; echo more >> pkg/run.log; echo x > local/other")
    client.undo(anyone=True)
    assert (work.text("a"), skipped(client.restore(to="start"))) == (TEXT, ["new.db", "pkg/dev.db"])


def test_what_a_moved_folder_carries_is_no_loss(client, work):
    before = tree(work)
    client.apply(ops=[{"op": "move", "path": "pkg", "to": "lib"}])
    assert [entry["by"] for entry in client.history()["entries"]] == [client.name]
    assert (skipped(client.undo(anyone=True)), tree(work)) == ([], before)


def test_a_secret_does_not_keep_the_rest_of_a_change_from_being_undone(client, work):
    client.apply(ops=[{"op": "write", "path": name, "content": "new", "append": True} for name in ("a", ".env")])
    assert (skipped(client.undo()), work.text("a")) == ([".env"], TEXT)


def test_only_precious_files_refuse_a_recursive_delete(client, work):
    assert "dev.db" in client.refused("protected", "delete", path="pkg", recursive=True).message
    os.unlink(work.root / "pkg/dev.db")
    before = work.names()
    client.delete(path="pkg", recursive=True, dry_run=True)
    assert work.names() == before
    for name in ("pkg", "tool", "build"):
        client.delete(path=name, recursive=True)
        assert not (work.root / name).exists()
    client.undo(client=client.name)
    assert work.text("pkg/code") == TEXT


@pytest.mark.parametrize(
    "name",
    ["#.env#", "secrets.yaml~", ".id_rsa.swp", "site.pem.bak", "credentials.json.orig~", ".netrc.swp", "id_rsa.~2~"],
)
def test_an_editors_copy_of_a_secret_is_a_secret(client, daemon, work, name):
    work.put(name, f"TOKEN in {name}")
    client.checkpoint()
    assert not is_stored(daemon, f"TOKEN in {name}")


@pytest.mark.parametrize("name", [".env", "site.pem"])
def test_a_secret_that_came_inside_a_new_folder_stays_one_when_it_is_renamed(client, daemon, work, name):
    Work(work.root.parent / "new").put(name, f"TOKEN of a new {name}")
    os.rename(work.root.parent / "new", work.root / "new")
    client.glob(pattern="*")
    os.rename(work.root / "new" / name, work.root / "new/settings")
    work.put("new/settings~", f"TOKEN of a new {name}")
    client.checkpoint()
    assert not is_stored(daemon, f"TOKEN of a new {name}")


@pytest.mark.parametrize("name", [".jj", ".hg", ".svn"])
def test_another_tools_store_is_left_alone(client, work, name):
    work.put(f"{name}/store", "line 0001")
    client.replace(pattern="line 0001", replacement="first")
    assert name in client.refused("protected", "write", path=f"{name}/store", content="").message
    client.restore(to="start")
    assert (work.text(f"{name}/store"), work.text("a")) == ("line 0001", TEXT)


def test_large_files_take_no_room_from_small_ones_and_a_skipped_file_is_copied_later(own_daemon, work):
    repository(work, {"a": TEXT})
    client = own_daemon.configure("[history]\nbackup_bytes = 1000000\n").start().client(work.root)
    client.checkpoint(name="start")
    for n in range(11):
        work.put(f"out/{n}", f"{n}".ljust(100_000 - n))
    client.history()
    work.put("new", TEXT * 3)
    assert [file["path"] for file in client.checkpoint()["not_kept"]] == ["out/0", "out/1"]
    shell(work, "rm out/[2-9]")
    until(lambda: backup_of(client, work) == {"ready": True, "files": 5, "skipped": 0})
    assert (skipped(client.restore(to="start")), work.names()) == ([], ["a"])


def test_large_projects_make_room_for_a_small_one_and_builds_prune_no_note(own_daemon, tmp_path):
    own_daemon.configure("[history]\nmax_bytes = 4000000\n").start()
    chance, (small, *large) = random.Random(1), (Work(tmp_path.resolve() / str(n)) for n in range(4))
    builders = [own_daemon.client(work.root) for work in large]
    for work, builder in zip(large, builders, strict=True):
        for n in range(4):
            work.put(f"{n}", chance.randbytes(300_000))
        builder.checkpoint()
    small.put("notes", "the only copy")
    client = own_daemon.client(small.root)
    assert client.checkpoint(name="start")["skipped"] == 0
    os.unlink(small.root / "notes")
    client.history()
    for n in range(30):
        shell(large[0], "rm -f *")
        large[0].put(f"main.{n}.js", chance.randbytes(280_000))
        builders[0].checkpoint()
    assert (skipped(client.restore(to="start")), small.text("notes")) == ([], "the only copy")
    assert sum(file.stat().st_size for file in own_daemon.state.glob("history.db*")) <= 4_000_000


def test_a_file_from_the_checkpoints_own_instant_is_kept_and_one_from_just_after_is_not(client, work):
    for n in range(25):
        older = Work(work.root.parent).put(f"older-{n}", "mine")
        client.checkpoint(name="good")
        work.put("newer", "made")
        older.rename(work.root / older.name)
        assert (skipped(client.restore(to="good")), (work.root / "newer").exists()) == ([older.name], False)


def test_a_files_age_decides_however_long_after_the_checkpoint_it_gets_its_name(client, work):
    older = [Work(work.root.parent).put(f"older-{n:02}", "mine") for n in range(30)]
    client.checkpoint(name="good")
    with open(work.root / "part", "ab", buffering=0) as download:
        for file in older:  # This spans several of the daemon's polls, and the download never rests.
            download.write(b"more")
            file.rename(work.root / file.name)
            time.sleep(0.08)
    os.rename(work.root / "part", work.root / "whole")
    assert (skipped(client.restore(to="good")), "whole" in work.names()) == ([file.name for file in older], False)


def test_a_time_means_the_same_for_changes_that_nobody_watched(own_daemon, work):
    repository(work, {"a": "1", "b": "1"})
    own_daemon.start().client(work.root).checkpoint()
    own_daemon.kill()
    shell(work, "sleep 0.02; echo good > a; echo good > early; echo good > both; sleep 0.02")
    moment = time.time()
    shell(work, "sleep 0.02; rm b; echo bad > late; echo bad >> both")
    client = own_daemon.start().client(work.root)
    reply = client.restore(to=time.strftime("%FT%T", time.gmtime(moment)) + f"{moment % 1:.6f}Z"[1:])
    assert (work.names(), work.text("a"), skipped(reply)) == (["a", "b", "both", "early"], "good\n", ["both"])


def after_the_clock_has_been_set_back(own_daemon, work):
    client = own_daemon.start().client(work.root)
    client.checkpoint()
    client.write(path="a", content="good")
    own_daemon.stop()
    with store(own_daemon) as db:  # As if all of that had happened while the clock was an hour ahead.
        for table, column in (("changes", "id"), ("files", "change"), ("manifest", "change"), ("checkpoints", "id")):
            db.execute(f"UPDATE {table} SET {column} = {column} + 3600000000")
    return own_daemon.start().client(work.root)


def test_an_age_means_the_same_after_the_clock_has_been_set_back(own_daemon, work):
    client = after_the_clock_has_been_set_back(own_daemon, work)
    began = time.monotonic()
    shell(work, "sleep 0.3; echo bad > a")
    client.restore(to=f"{time.monotonic() - began - 0.1:.3f}s")
    assert work.text("a") == "good"
    assert client.history()["entries"][0]["time"] < time.strftime("%FT%T", time.gmtime(time.time() + 60))


def test_work_counts_as_committed_after_the_clock_has_been_set_back(own_daemon, work):
    repository(work, {"b": TEXT})
    client = after_the_clock_has_been_set_back(own_daemon, work)
    client.edit(path="b", old_string="0001", new_string="mine")
    shell(work, "sleep 0.02")  # The clock that stamps files is coarse.
    work.git("commit", "-qam", "mine")
    assert client.undo(client="me").get("committed") == ["b"]


def test_work_is_later_than_a_commit_from_before_the_clock_was_set_back(own_daemon, work):
    repository(work, {".env": "A=1\n"})
    os.utime(work.root / ".git/refs/heads/main", (time.time() + 3590,) * 2)
    client = after_the_clock_has_been_set_back(own_daemon, work)
    client.edit(path=".env", old_string="1", new_string="2")
    assert skipped(client.diff(client="me")) == [".env"]


def test_a_subscription_counts_from_its_start_after_the_clock_has_been_set_back(own_daemon, work):
    client = after_the_clock_has_been_set_back(own_daemon, work)
    client.write(path="b", content="1\n")
    client.subscribe(counts=True)
    client.write(path="b", content="1\n2\n")
    assert [change.get("added") for change in client.pushed("files/changed")["changes"]] == [1]


@pytest.mark.parametrize("is_watched", [False, True])
def test_the_record_follows_a_renamed_workspace(own_daemon, work, is_watched):
    work.put("notes", "mine")
    client = own_daemon.start().client(work.root)
    client.checkpoint(name="start")
    client.write(path="a", content="new")
    if not is_watched:
        own_daemon.stop()
        own_daemon.start()
    moved = Work(work.root.rename(work.root.with_name("shop")))
    moved.put("notes", "")
    client = own_daemon.client(moved.root)
    assert [changed(entry) for entry in client.history()["entries"]] == [{"notes": "updated"}, {"a": "created"}]
    assert (skipped(client.restore(to="start")), moved.names(), moved.text("notes")) == ([], ["notes"], "mine")
    assert not work.root.exists()


def test_the_record_and_the_protections_go_with_a_workspace_that_is_put_aside_for_another(client, daemon, work):
    client.protect(paths=["pkg"])
    shell(work, "cd .. && mv work old && git clone -q old work")
    assert daemon.client(work.root).history()["entries"] == []
    old = Work(work.root.with_name("old"))
    old.put("a", "")
    assert (skipped(daemon.client(old.root).restore(to="start")), old.text("a")) == ([], TEXT)
    assert daemon.cli("protect", cwd=old.root).stdout.split() == [b"protected", b"pkg"]


def test_the_rename_of_a_folder_that_a_client_has_as_its_root_stays_a_change_to_the_project(client, daemon, work):
    daemon.client(work.root / "pkg").checkpoint()
    shell(work, "mv pkg lib")
    client.history()
    daemon.client(work.root / "lib").history()
    client.restore(to="start")
    assert work.text("pkg/code") == TEXT


def test_both_names_of_a_cached_file_whose_folder_is_renamed_are_in_one_change(client, work):
    client.read(path="pkg/code")
    os.rename(work.root / "pkg", work.root / "lib")
    work.put("a", "by another program")
    client.glob(pattern="**")
    client.write(path="a", content="more", append=True)  # This ends the burst before the cache has looked again.
    assert changed(client.history()["entries"][1]).items() >= {("pkg/code", "deleted"), ("lib/code", "created")}


@pytest.mark.parametrize(
    "command",
    [
        "mv a b; sleep 0.25; echo more >> b; sleep 0.8",
        "mv a b; echo new > a; sleep 0.25; echo more >> b; sleep 0.8",
        "mv a b; for n in 1 2 3 4; do sleep 0.25; echo $n >> a; done; echo more >> b",
    ],
)
def test_a_rename_is_taken_back_whichever_of_its_names_comes_to_rest_first(client, work, command):
    before = tree(work)
    shell(work, command)
    assert (skipped(client.undo(anyone=True, since="start")), tree(work)) == ([], before)


@pytest.mark.parametrize(("point", "files"), [("start", ["pkg/code"]), ("away", ["back"])])
def test_a_file_that_turns_up_later_under_another_name_is_removed_only_for_a_point_before_it_left(
    client, work, point, files
):
    shell(work, "mv pkg/code ..")
    client.checkpoint(name="away")
    shell(work, "mv ../code back")
    client.restore(to=point)
    assert [name for name in work.names() if name in ("pkg/code", "back")] == files


def test_a_new_file_that_is_renamed_before_it_is_on_record_was_still_created(client, work):
    before, began = tree(work), time.monotonic()
    with open(work.put("part", ""), "ab", buffering=0) as one, open(work.put("new/x", ""), "ab", buffering=0) as other:
        # They never rest, so they stay pending through two of the daemon's polls.
        until(lambda: one.write(b"more") and other.write(b"more") and time.monotonic() > began + 3.2)
        shell(work, "mv part whole; mv new done")
    assert (skipped(client.restore(to="start")), tree(work)) == ([], before)


def test_a_cached_file_that_is_renamed_at_once_is_on_record_once(client, work):
    client.write(path="x", content=TEXT)
    os.rename(work.root / "x", work.root / "y")
    client.write(path="y2", content="")
    client.edit(path="y", old_string="0001", new_string="one")
    assert [changed(entry)["x"] for entry in client.history(path="x")["entries"]] == ["deleted", "created"]


@pytest.mark.parametrize("words", [("undo",), ("restore", "start", "--yes")])
def test_a_deleted_workspace_comes_back_and_the_undo_says_how_to_take_that_back(client, daemon, work, words):
    shell(work, "rm -rf ../work")
    assert b"pkg/code" in daemon.cli("log", "--root", str(work.root), cwd=work.root.parent).stdout
    told = daemon.cli(*words, "--root", str(work.root), cwd=work.root.parent).stderr.decode()
    assert (work.names(), "local" in told) == ([".gitignore", "a", "pkg/code"], True)
    assert f"editd undo {client.history()['entries'][0]['change_id']} --root {work.root}" in told
