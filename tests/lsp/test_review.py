"""What the daemon gives a plugin for a review: each agent's work, marks from the history, and warnings."""

import contextlib

import pytest

from editors import scene
from hooks.fakes import Claude
from lsp.raw import RawEditor
from support.waiting import until
from support.wire import Refused


@pytest.fixture
def file(work, client, other):
    return scene.set_up(work, client, other)


def hunks(review):
    return [(a["name"], f["path"], h["line"]) for a in review["agents"] for f in a["files"] for h in f["hunks"]]


def wait_for_marks(plugin, *wanted):
    def is_wanted(message):
        marks = message["params"]["marks"] if message.get("method") == "editd/marks" else None
        return marks is not None and sorted((mark["firstLine"] + 1, mark["by"]) for mark in marks) == list(wanted)

    return plugin.receive(is_wanted)["params"]


def open_file(plugin, file, text=None):
    plugin.open(file, text or file.read_text(), modified=bool(text), fileTime=str(file.stat().st_mtime_ns))


def test_work_stays_listed_when_a_later_agents_is_committed(file, ask, plugin, client, other, work):
    own = [(client.name, "a.txt", 2), (client.name, "a.txt", 12), (client.name, "b.txt", 3)]
    assert hunks(ask("review")) == [*own, (other.name, "a.txt", 6)]
    open_file(plugin, file)
    wait_for_marks(plugin, (2, client.name), (6, other.name), (12, client.name))
    ask("stage", agent=other.name)
    work.git("commit", "-qm", "theirs")
    plugin.pushed("editd/reviewChanged")
    assert hunks(ask("review")) == own
    wait_for_marks(plugin, (2, client.name), (12, client.name))


def test_new_deleted_and_entangled_files_are_listed(file, ask, client, other):
    client.write(path="[n]ew.txt", content="new\n")
    client.write(path="new.txt", content="not that one\n")
    deleted = client.read(path="b.txt")["content"]
    client.delete(path="b.txt")
    other.edit(path="a.txt", old_string="first", new_string="reworded")
    files = {each["path"]: each for each in ask("review")["agents"][0]["files"]}
    assert (files["[n]ew.txt"]["status"], files["b.txt"]["status"]) == ("created", "deleted")
    assert files["a.txt"]["entangled"] == [{"with": other.name, "line": 2}]
    with pytest.raises(Refused, match="Stage its other files one by one"):
        ask("stage", agent=client.name)
    assert [ask("before", agent=client.name, paths=[path])["text"] for path in ("[n]ew.txt", "b.txt")] == [
        "",
        deleted,
    ]


def test_a_hunk_that_has_changed_since_it_was_listed_is_not_undone(file, ask, client, work):
    hunk = ask("review")["agents"][0]["files"][0]["hunks"][0]
    client.edit(path="a.txt", old_string="first", new_string="better")
    with pytest.raises(Refused, match="Look again"):
        ask("undoHunks", agent=client.name, hunks=[hunk["id"]])
    assert "better" in work.text("a.txt")


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("review", {"uri": "file:///"}),
        ("before", {"agent": "a"}),
        ("stage", {"agent": ""}),
        ("undoHunks", {"agent": "a"}),
    ],
)
def test_a_wrong_request_is_refused(ask, method, params):
    with pytest.raises(Refused):
        ask(method, **params)


def test_an_edit_by_a_hosts_own_tool_is_marked(file, daemon, plugin, client, work):
    open_file(plugin, second := work.root / "b.txt")
    wait_for_marks(plugin, (3, client.name))
    claude = Claude(daemon, work.root)
    try:
        claude.edit("b.txt", "line 0009", "hooked")
    finally:
        claude.quit()
    plugin.type(second, second.read_text(), modified=False)
    wait_for_marks(plugin, (3, client.name), (9, client.history()["entries"][0]["by"]))


def test_changes_that_wait_in_a_buffer_are_named_until_it_is_saved(daemon, client, work):
    plugin = RawEditor(daemon).start(work.root, experimental={"editd": {"followsDisk": False}})
    open_file(plugin, file := work.put("a.txt", "one\ntwo\n"), "one typed\ntwo\n")
    number = client.send("edit", {"path": "a.txt", "old_string": "two", "new_string": "2"})
    text = plugin.take_edit(file, "one typed\ntwo\n")
    client.result(number)
    assert wait_for_marks(plugin, (2, client.name))["waiting"] == [client.name]
    assert "not on disk" in plugin.diagnostics(bool)[0][2]
    work.put("a.txt", text)
    plugin.did("Save", file)
    plugin.diagnostics(lambda found: not found)


def test_an_old_plugin_that_stops_answering_is_given_up_and_named(own_daemon, work):
    daemon = own_daemon.configure("[daemon]\neditor_timeout_s = 0.3").start()
    client, typed = daemon.client(work.root), "one typed\ntwo\nthree\n"
    plugin = RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {}})
    open_file(plugin, file := work.put("a.txt", "one\ntwo\nthree\n"), typed)
    edit = {"path": "a.txt", "old_string": "three", "new_string": "3"}
    client.refused("editor_timeout", "edit", **edit)
    unanswered = plugin.asked("editd/edit")
    (silent,) = until(lambda: client.status().get("silent_editors"))
    client.edit(**edit)
    assert (work.text("a.txt"), silent["unsaved"]) == ("one\ntwo\n3\n", [str(file)])
    assert f"The editor {silent['name']}" in daemon.cli("doctor", cwd=work.root).stdout.decode()

    plugin.post(id=unanswered["id"], result={"applied": False})
    assert plugin.take_edit(file, typed) == "one typed\ntwo\n3\n"
    until(lambda: client.read(path="a.txt")["content"] == "one typed\ntwo\n3\n")
    assert "silent_editors" not in client.status()


def test_work_that_is_undone_and_restored_is_its_agents_again(file, ask, client):
    before = ask("review")
    first, second = before["agents"][0]["files"]
    undone = ask("undoHunks", agent=client.name, hunks=[first["hunks"][1]["id"], second["hunks"][0]["id"]])
    ask("undo", changeId=undone["change_id"])
    assert ask("review") == before


def summaries(review):
    groups = (*review["agents"], *review["unowned"])
    return {(group["title"], file["path"]): file["summary"] for group in groups for file in group["files"]}


def test_a_move_is_one_row_and_is_undone_whole(file, ask, client, work):
    client.apply(ops=[{"op": "move", "path": "b.txt", "to": "c.txt"}])
    _, moved = ask("review")["agents"][0]["files"]
    assert (moved["path"], moved["summary"], len(moved["hunks"])) == ("c.txt", "moved from b.txt · +1 -1", 1)
    assert ask("before", agent=client.name, paths=["c.txt"])["text"] == scene.TEXT
    ask("undoHunks", agent=client.name, paths=["c.txt"], hunks=[moved["hunks"][0]["id"]])
    assert (work.text("b.txt"), (work.root / "c.txt").exists()) == (scene.TEXT, False)


def test_modes_staged_work_and_ended_agents_say_what_they_are(file, daemon, ask, client, other, work):
    work.put("run.sh", "true\n")
    work.git("add", "run.sh")
    work.git("commit", "-qm", "script")
    claude = Claude(daemon, work.root)
    claude.prompt("Make it run")
    claude.shell("chmod +x run.sh")
    claude.quit()
    ask("stage", agent=client.name)
    scene.change(client, "a.txt", 20, "later")
    ended = until(lambda: [one for one in ask("review")["agents"] if not one["connected"]])[0]
    assert ended["summary"] == "ended · Make it run"
    assert summaries(ask("review")) == {
        (client.name, "a.txt"): "partly staged · +3 -3",
        (client.name, "b.txt"): "staged · +1 -1",
        (other.name, "a.txt"): "+1 -1",
        (ended["name"], "run.sh"): "made executable",
    }
    listed = [
        {one["name"]: (one["label"], [each["path"] for each in one["files"]]) for one in answer["agents"]}
        for answer in (ask("review"), client.overview())
    ]
    assert listed[0] == listed[1]
    assert ask("unstage", agent=client.name)["message"] == f"Unstaged {client.name}'s work in a.txt and b.txt."
    assert work.git("diff", "--cached") == b""


def test_work_without_an_owner_has_rows_that_can_be_assigned(file, daemon, ask, client, work):
    work.put("gen.py", "open('made.txt', 'w').write('made\\n')\n")
    with contextlib.ExitStack() as stack:
        stack.callback((claude := Claude(daemon, work.root)).quit)
        claude.shell("python3 gen.py")
    groups = {tuple(group["maybe"]): group for group in ask("review")["unowned"]}
    (name,) = max(groups)
    assert [[each["path"] for each in groups[key]["files"]] for key in ((), (name,))] == [["gen.py"], ["made.txt"]]
    assert ask("before", agent="disk", paths=["made.txt"])["text"] == ""
    ask("assign", agent=name, paths=["made.txt"], changeIds=groups[name,]["files"][0]["changeIds"])
    rows = summaries(ask("review"))
    assert (rows[name, "made.txt"], rows["Nobody's", "gen.py"], len(rows)) == ("new · +1", "new · +1", 5)
    work.put("mine.txt", "mine\n")
    ids = ask("review")["unowned"][0]["files"][1]["changeIds"]
    mine = ask("assign", agent="you", paths=["mine.txt"], changeIds=ids)
    assert mine["message"] == "The changes to mine.txt are now your work."


def test_other_worktrees_and_overlaps_are_listed(file, daemon, ask, work, tmp_path):
    work.git("worktree", "add", "-q", str(side := tmp_path / "side"))
    with contextlib.ExitStack() as stack:
        for folder in (work.root, side):
            stack.callback((claude := Claude(daemon, folder)).quit)
            claude.prompt(f"Work in {folder.name}")
            claude.edit("b.txt", "line 0020", folder.name)
        there = ask("review")["agents"][-1]
        assert there["summary"] == "in worktree side · Work in side · overlaps"
        assert "overlaps with claude" in there["files"][0]["summary"]
        ask("undoHunks", uri=there["root"], agent=there["name"], hunks=[there["files"][0]["hunks"][0]["id"]])
    assert (side / "b.txt").read_text() == scene.TEXT


def test_a_folder_without_git_is_reviewed_in_plain_words(ask, client, work):
    client.write(path="new.txt", content="new\n")
    review = ask("review")
    assert (summaries(review), review["notes"]) == ({(client.name, "new.txt"): "new · +1"}, [])
    assert review["agents"][0]["inGit"] is False
    for method in ("stage", "unstage", "planCommit"):
        with pytest.raises(Refused, match="is in no git repository"):
            ask(method, agent=client.name)
