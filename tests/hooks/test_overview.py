"""`overview`, the top of `editd status`, and how long labels are kept."""

import sqlite3

import pytest

from hooks.fakes import Claude
from support.waiting import until
from support.work import numbered


@pytest.fixture(autouse=True)
def _committed(start, work):
    for name in "abc":
        work.put(f"{name}.txt", numbered(9))
    work.git("add", ".")
    work.git("commit", "-qm", "Start")


def by_label(reply):
    return {one["label"]: (one["running"], [file["path"] for file in one["files"]]) for one in reply["agents"]}


def stored(daemon):
    with sqlite3.connect(f"file:{daemon.state}/history.db?mode=ro", uri=True) as db:
        return sorted(label for (label,) in db.execute("SELECT label FROM labels"))


def test_it_shows_each_agents_work_in_every_worktree(start, daemon, client, work, tmp_path):
    work.git("worktree", "add", "-q", str(tmp_path / "task"))
    work.git("worktree", "add", "-q", str(tmp_path / "unseen"))
    (tmp_path / "unseen/a.txt").write_text("by hand\n")
    first, second, idle = start(Claude), start(Claude, "../task"), start(Claude)
    first.prompt("Mend the login"), second.prompt("Add a tax"), idle.prompt("Think")
    first.edit("a.txt", "line 0001", "first"), first.edit("b.txt", "line 0001", "first")
    second.edit("a.txt", "line 0009", "second")
    client.edit(path="b.txt", old_string="first", new_string="script")
    first.shell("python3 -c \"open('made.txt', 'w').write('made')\"")
    second.quit()
    idle.before_shell("sleep 60")
    reply = client.overview()
    assert by_label(reply) == {
        "Mend the login": (True, ["a.txt"]),
        "Think": (True, []),
        "Add a tax": (False, [f"{tmp_path.resolve()}/task/a.txt"]),
        None: (False, []),
    }
    (mender,) = (one for one in reply["agents"] if one["label"] == "Mend the login")
    diff = client.diff(client=mender["name"])
    assert all(mender[field] == diff[field] != [] for field in ("files", "maybe", "entangled"))
    assert reply["unowned"] == ["made.txt", f"{tmp_path.resolve()}/unseen/a.txt"]
    shown = daemon.cli("status", cwd=work.root).stdout.decode()
    rows = {line.split("  ")[-1].strip(): " ".join(line.split()[1:]) for line in shown.split("\n\n")[0].splitlines()}
    assert rows["Add a tax"] == "not running 1 file +1 -1 ../task Add a tax"
    assert rows["Think"].startswith("in a command for")
    assert "'s: made.txt\n" in shown and shown.count("are entangled: b.txt") == 1 and "memory" not in shown
    assert "memory" in daemon.cli("status", "--all", cwd=work.root).stdout.decode()


def test_status_outside_a_project_watches_nothing(daemon, client, tmp_path):
    assert b"memory" in daemon.cli("status", cwd=tmp_path).stdout
    assert str(tmp_path.resolve()) not in [one["root"] for one in client.status()["workspaces"]]


def test_a_folder_that_is_no_repository_has_an_overview_too(daemon, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    client = daemon.client(folder, label="Script")
    client.checkpoint()
    client.write(path="a.txt", content="a\n")
    (folder / "b.txt").write_text("b\n")
    assert (by_label(reply := client.overview()), reply["unowned"]) == ({"Script": (False, ["a.txt"])}, ["b.txt"])


def test_without_a_history_it_has_the_running_agents_and_says_what_is_missing(own_daemon, start, work):
    start(Claude, daemon=own_daemon.configure("[history]\nenabled = false\n").start()).prompt("Think")
    reply = own_daemon.client(work.root).overview()
    assert by_label(reply) == {"Think": (True, [])} and reply["incomplete"] and "No history" in reply["hint"]


def test_labels_outlast_a_restart_and_go_with_their_agents_records(own_daemon, start, work):
    own_daemon.start()
    staying, gone, unsure, idle = agents = [start(Claude, daemon=own_daemon) for _ in range(4)]
    for agent, task in zip(agents, ("Staying", "Gone", "Unsure", "Idle"), strict=True):
        agent.prompt(task)
    staying.edit("a.txt", "line 0001", "one"), gone.edit("b.txt", "line 0001", "one")
    unsure.shell("python3 -c \"open('made.txt', 'w').write('made')\"")
    gone.quit(), unsure.quit(), idle.quit()
    own_daemon.stop()
    assert stored(own_daemon) == ["Gone", "Staying", "Unsure"]
    client = own_daemon.start().client(work.root)
    expected = {"Staying": (True, ["a.txt"]), "Gone": (False, ["b.txt"]), "Unsure": (False, [])}
    assert by_label(client.overview()) == expected
    staying.prompt("A later prompt")
    client.forget(path="a.txt"), client.forget(path="b.txt")
    assert stored(own_daemon) == ["Unsure"]
    assert not any(b"Gone" in file.read_bytes() for file in own_daemon.state.glob("history.db*"))
    staying.edit("c.txt", "line 0001", "one")
    until(lambda: stored(own_daemon) == ["Staying", "Unsure"])
    own_daemon.stop()
    with sqlite3.connect(own_daemon.state / "history.db") as db:
        db.execute("UPDATE changes SET id = id - 1000 * 86400000000")
    own_daemon.start().stop()
    assert stored(own_daemon) == []
