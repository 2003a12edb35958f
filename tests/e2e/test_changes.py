import os
import shutil
import subprocess
import time

from support.waiting import until


def since(client, clock):
    reply = client.changes(since=clock)
    assert "reset" not in reply
    return {change["path"]: (change["kind"], change["by"]) for change in reply["changes"]}


def test_each_path_is_listed_once_with_its_net_change_and_last_writer(client, work):
    for name in ("edited", "replaced", "removed", "recreated", "read", "touched", "held"):
        work.put(name, "1")
    client.claim("held")
    clock = client.changes()["clock"]
    work.put("edited", "2")
    client.edit(path="edited", old_string="2", new_string="3")
    client.write(path="new/deep/mine", content="")
    work.put("passing", "2").rename(work.root / "replaced")
    (work.root / "removed").unlink()
    (work.root / "recreated").unlink()
    work.put("recreated", "2")
    work.put("read", "2")
    client.read(path="read")
    subprocess.run(["touch", "touched", "held"], cwd=work.root, check=True)
    os.chmod(work.root / "touched", 0o600)
    assert since(client, clock) == {
        "edited": ("modified", client.name),
        "new/deep/mine": ("created", client.name),
        "replaced": ("modified", "disk"),
        "removed": ("deleted", "disk"),
        "recreated": ("modified", "disk"),
        "read": ("modified", "disk"),
    }
    assert since(client, client.changes()["clock"]) == {}


def test_a_change_that_was_complete_is_never_missed(client, work):
    clock = client.changes()["clock"]
    for n in range(150):
        work.put(f"d{n}/e/a", "")
        reply = client.changes(since=clock)
        assert reply["changes"] == [{"path": f"d{n}/e/a", "kind": "created", "by": "disk"}]
        clock = reply["clock"]


def test_folders_that_move_come_or_go_list_their_files(client, work, tmp_path):
    for name in ("moved/d/a", "out/a", "removed/d/a", "../in/d/a"):
        work.put(name, "")
    client.read(path="moved/d/a")
    clock = client.changes()["clock"]
    (work.root / "moved").rename(work.root / "here")
    (work.root / "out").rename(tmp_path / "out")
    (tmp_path / "in").rename(work.root / "in")
    shutil.rmtree(work.root / "removed")
    kinds = {path: kind for path, (kind, _) in since(client, clock).items()}
    assert kinds == dict.fromkeys(["moved/d/a", "out/a", "removed/d/a"], "deleted") | dict.fromkeys(
        ["here/d/a", "in/d/a"], "created"
    )
    clock = client.changes()["clock"]
    work.put("here/d/a", "2")
    (tmp_path / "out/a").write_text("2")
    assert since(client, clock) == {"here/d/a": ("modified", "disk")}


def test_ignored_files_never_appear_and_new_rules_count_at_once(client, work):
    work.git("init")
    work.put("build/old", "")
    clock = client.changes()["clock"]
    work.put(".gitignore", "build/\n*.log\n")
    for name in ("build/new", "a.log", ".git/x", "d/kept"):
        work.put(name, "")
    client.write(path="build/mine", content="")
    assert since(client, clock).keys() == {".gitignore", "d/kept"}
    work.put(".gitignore", "")
    clock = client.changes()["clock"]
    work.put("build/old", "2")
    assert since(client, clock) == {"build/old": ("modified", "disk")}


def test_a_clock_that_is_not_this_daemons_resets(client):
    for clock in ("nonsense", "c0:0", client.changes()["clock"] + "9"):
        assert client.changes(since=clock)["reset"]


def test_a_subscriber_gets_matching_changes_until_it_unsubscribes(client, work):
    client.subscribe(paths=["*.py"])
    work.put("a.txt", "")
    client.write(path="d/a.py", content="")
    assert client.pushed("files/changed")["changes"] == [{"path": "d/a.py", "kind": "created", "by": client.name}]
    client.unsubscribe()
    work.put("b.py", "")
    client.subscribe()
    work.put("c.txt", "")
    assert [change["path"] for change in client.pushed("files/changed")["changes"]] == ["c.txt"]


def test_thousands_of_changes_arrive_in_few_batches(client, work):
    work.git("init")
    names = {f"d{n % 40}/f{n}" for n in range(3000)}
    work.git("commit", "--allow-empty", "-m", "empty")
    for name in names:
        work.put(name, name)
    work.git("add", "-A")
    work.git("commit", "-m", "full")
    work.git("checkout", "HEAD~")
    client.subscribe()
    work.git("checkout", "-")
    batches = 0
    while names:
        names -= {change["path"] for change in client.pushed("files/changed")["changes"]}
        batches += 1
    assert batches < 30


def test_ignored_folders_are_not_watched_and_watching_ends_after_the_last_client(own_daemon, work):
    work.put(".gitignore", "node_modules/\n")
    for name in ("src/a", "node_modules/x/y/a", ".git/objects/a"):
        work.put(name, "")
    client = own_daemon.configure("[workspace]\nlinger_s = 0.1\n").start().client(work.root)
    client.changes()
    infos = subprocess.run(f"cat /proc/{own_daemon.pid()}/fdinfo/*", shell=True, capture_output=True).stdout
    assert infos.count(b"inotify wd:") == 2
    backup = {"ready": True, "files": 2, "skipped": 0}
    client.checkpoint()
    assert client.status()["workspaces"] == [{"root": str(work.root), "watching": True, "backup": backup}]
    client.close()
    onlooker = own_daemon.connect()
    until(lambda: onlooker.status()["workspaces"] == [])


def test_a_change_is_listed_even_if_its_file_leaves_the_cache_first(client, work):
    work.put("a", "1")
    client.warm(paths=["a"])
    clock = client.changes()["clock"]
    work.put("a", "2")
    client.ping()
    client.clear()
    assert since(client, clock) == {"a": ("modified", "disk")}


def test_deletions_are_listed_while_new_ignore_rules_cause_a_scan(client, work):
    names = [f"d{n % 50}/f{n}" for n in range(1500)]
    for name in names:
        work.put(name, "")
    clock = client.changes()["clock"]
    for n in range(50):
        work.put(".gitignore", f"unrelated{n}\n")
        shutil.rmtree(work.root / f"d{n}")
    assert since(client, clock).keys() == {".gitignore", *names}


def test_a_rule_changes_no_file_but_hides_no_change_either(client, work):
    work.git("init")
    work.put(".gitignore", "*.log\n")
    for name in ("old.log", "edited.txt", "same.txt", "gone.txt"):
        work.put(name, "1")
    until(lambda: time.time() > (work.root / "gone.txt").stat().st_ctime + 0.02)
    clock = client.changes()["clock"]
    work.put("new.log", "")
    work.put(".git/info/exclude", "*.txt\n")
    assert since(client, clock) == {}
    work.put("edited.txt", "2")
    (work.root / "gone.txt").unlink()
    work.put(".git/info/exclude", "")
    work.git("add", "-f", "old.log", "new.log")
    kinds = {path: kind for path, (kind, _) in since(client, clock).items()}
    assert kinds == {"new.log": "created", "edited.txt": "modified", "gone.txt": "deleted"}


def test_a_tracked_file_that_a_pattern_ignores_is_followed_to_its_end(client, work):
    work.git("init")
    work.put(".gitignore", "build/\n")
    work.put("build/kept", "1")
    work.git("add", "-f", "build/kept")
    clock = client.changes()["clock"]
    work.put("build/kept", "2")
    work.put("build/other", "")
    assert since(client, clock) == {"build/kept": ("modified", "disk")}
    work.git("rm", "-f", "build/kept")
    assert since(client, clock) == {"build/kept": ("deleted", "disk")}
