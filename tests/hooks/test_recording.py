"""What the history holds after built-in edits, shell commands and prompts."""

import json

import pytest

from hooks.fakes import Claude, Denied, Gemini
from support.waiting import until

TEXT = "one\ntwo\nthree\n"


@pytest.fixture(autouse=True)
def _backed_up(start, work, request):
    work.put("a.txt", TEXT)
    work.put("b.txt", TEXT)
    request.getfixturevalue("client").checkpoint()  # A client starts the backup, so the files come first.


@pytest.fixture
def log(client):
    """Oldest first: the start of each author's name, the method, and the files."""

    def entries():
        found = reversed(client.history()["entries"])
        return [(e["by"].split("-")[0], e["method"], *sorted(file["path"] for file in e["files"])) for e in found]

    return entries


def test_built_in_changes_are_the_agents_and_can_be_undone(agent, work, client, log):
    agent.edit("a.txt", "two", "TWO")
    agent.write("new.txt", "new\n")
    assert [(by, path) for by, _, path in log()] == [(agent.name, "a.txt"), (agent.name, "new.txt")]
    client.undo(client=agent.name)
    assert (work.names(), work.text("a.txt")) == (["a.txt", "b.txt"], TEXT)


def test_an_after_that_comes_late_still_names_the_agent(claude, work, log):
    call = claude.before_write("a.txt", "mine\n")
    work.put("a.txt", "mine\n")
    assert log()[0][0] == "disk"
    claude.after(call)
    assert log() == [("claude", "write", "a.txt")]


def test_other_bytes_are_not_the_agents(agent, work, log):
    agent.read("a.txt")
    call = agent.before_edit("a.txt", "two", "TWO")
    work.put("a.txt", "one\nTWO\nTHEIR\n")
    agent.after(call)
    assert [by for by, *_ in log()] == ["disk"]
    with pytest.raises(Denied):
        agent.write("a.txt", "mine\n")


def test_a_change_just_before_an_edit_is_not_undone_with_it(claude, work, client):
    work.put("a.txt", "one\ntwo\nTHEIR\n")
    claude.edit("a.txt", "one", "ONE")
    client.undo(client=claude.name)
    assert work.text("a.txt") == "one\ntwo\nTHEIR\n"


def test_a_before_with_no_after_holds_nothing(claude, client, log):
    claude.before_write("a.txt", "mine\n")
    client.write(path="a.txt", content="theirs\n")
    assert log() == [("alpha", "write", "a.txt")]


def test_a_write_that_waited_for_approval_tells_what_it_replaced(codex, work, client):
    codex.read("a.txt")
    call = codex.before_write("a.txt", "mine\n")
    client.edit(path="a.txt", old_string="three", new_string="THEIR")
    work.put("a.txt", "mine\n")
    assert "+THEIR" in codex.after(call)
    client.undo(client="codex")
    assert work.text("a.txt") == "one\ntwo\nTHEIR\n"


def test_the_text_that_the_host_found_is_what_the_edit_started_from(claude, work, client):
    call = claude.before_edit("a.txt", "one", "ONE")
    work.put("a.txt", "ONE\ntwo\nTHEIR\n")
    claude.after(call, {"originalFile": "one\ntwo\nTHEIR\n"})
    client.undo(client="claude")
    assert work.text("a.txt") == "one\ntwo\nTHEIR\n"


def test_edits_that_overlap_in_one_file_are_all_the_agents(claude, work, log):
    claude.read("a.txt")
    calls = [claude.before_edit("a.txt", "one", "ONE"), claude.before_edit("a.txt", "three", "THREE")]
    work.put("a.txt", "ONE\ntwo\nTHREE\n")
    assert [claude.after(call) for call in calls] == ["", ""]
    assert log() == [("claude", "edit", "a.txt")]


def test_a_hook_that_is_set_up_twice_acts_once(claude, work, client, log):
    for _ in range(2):
        claude.prompt(prompt_id="same")
    call = claude.before_edit("a.txt", "two", "TWO")
    claude.hook("PreToolUse", **call)
    work.put("a.txt", "one\nTWO\nthree\n")
    for _ in range(2):
        claude.after(call, {"originalFile": TEXT})
    assert log() == [("claude", "edit", "a.txt")]
    client.refused("not_found", "show", path="a.txt", at=client.history()["entries"][0]["by"] + "/2")


def test_a_patch_is_one_change(codex, work, client, log):
    patch = ["*** Update File: a.txt", "*** Move to: c.txt", "@@", "-two", "+TWO", "*** Delete File: b.txt"]
    call = codex.before_patch(*patch)
    work.put("c.txt", "one\nTWO\nthree\n")
    for name in ("a.txt", "b.txt"):
        (work.root / name).unlink()
    codex.after(call)
    assert log() == [("codex", "apply", "a.txt", "b.txt", "c.txt")]
    client.undo(client="codex")
    assert {name: work.text(name) for name in work.names()} == {"a.txt": TEXT, "b.txt": TEXT}


def test_an_edit_whose_anchor_has_plain_quotes_for_curly_ones_is_the_agents(claude, work, client, log):
    client.write(path="a.txt", content="It’s “one”.\n")
    call = claude.before_edit("a.txt", '"one"', '"two"')
    work.put("a.txt", "It’s “two”.\n")
    claude.after(call)
    assert log()[-1] == ("claude", "edit", "a.txt")


@pytest.mark.parametrize(
    ("rows", "result"),
    [
        ([" it's one - or\xa0so", "-two", "+TWO"], "it’s one — or so\nTWO\nthree\n"),
        (["-three", "+THREE", " "], "it’s one — or so\ntwo\nTHREE\n"),
    ],
    ids=["plain marks", "a blank line for the end"],
)
def test_a_patch_that_codex_matches_loosely_is_the_agents(codex, work, client, log, rows, result):
    client.write(path="a.txt", content="it’s one — or so\ntwo\nthree\n")
    call = codex.before_patch("*** Update File: a.txt", "@@", *rows)
    work.put("a.txt", result)
    codex.after(call)
    assert log()[-1] == ("codex", "apply", "a.txt")


def test_a_notebooks_cell_is_recorded(claude, work, log):
    def notebook(*sources):
        work.put("n.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": [line]} for line in sources]}))

    notebook("a", "b")
    for sources in (("a", "new", "b"), ("all", "other")):
        call = claude.before("NotebookEdit", notebook_path=str(work.root / "n.ipynb"), new_source="new")
        notebook(*sources)
        claude.after(call)
    assert [by for by, *_ in log()] == ["disk", "claude", "disk"]


def test_the_model_hears_of_a_repeated_import(claude, work):
    work.put("a.py", "import os\nimport re\n")
    assert "line 3, `import os`" in claude.edit("a.py", "import re\n", "import re\nimport os\n")


def test_the_model_hears_of_broken_syntax(claude, work):
    work.put("a.py", "x = 1\ny = 2\n")
    assert "a.py" in (told := claude.edit("a.py", "y = 2", "y = (2")) and "syntax_error" in told and "line 2" in told


def test_the_model_hears_once_of_files_that_others_changed(agent, client):
    agent.read("b.txt")
    client.edit(path="b.txt", old_string="two", new_string="THEIR")
    told = agent.edit("a.txt", "one", "ONE")
    assert "b.txt" in told and client.name in told and "+THEIR" in told
    assert agent.edit("a.txt", "two", "TWO") == ""


def test_a_command_is_one_inferred_change_and_its_text_is_not_stored(agent, daemon, work, client, log):
    agent.read("a.txt")
    agent.shell("echo more >> a.txt && rm b.txt # s3cret-word")
    assert log() == [(agent.name, "shell", "a.txt", "b.txt")] and client.history()["entries"][0]["inferred"]
    assert not any(b"s3cret-word" in file.read_bytes() for file in daemon.home.rglob("*") if file.is_file())
    agent.write("a.txt", "mine\n")  # It is not behind on its own change.
    client.undo(client=agent.name)
    assert work.text("a.txt") == work.text("b.txt") == TEXT


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize("accident", ["git clean -fdq", "sed -i d a.txt new/*"])
def test_what_was_saved_just_before_a_command_comes_back(agent, work, client, accident, is_cached):
    agent.prompt()
    saved = {name: f"the user's {name}\n" for name in ("a.txt", *(f"new/{n}.txt" for n in range(100)))}
    if is_cached:
        client.warm(paths=["a.txt"])
    for name, text in saved.items():
        work.put(name, text)
    agent.insist(accident)
    client.undo(client=agent.name)
    assert {name: work.text(name) for name in saved} == saved


def test_commands_of_two_agents_that_overlap_are_nobodys(start, work, client):
    agents = start(Claude), start(Gemini)
    calls = [agent.before_shell("make") for agent in agents]
    work.put("a.txt", "made\n")
    for agent, call in zip(agents, calls, strict=True):
        agent.after(call)
    (entry,) = client.history()["entries"]
    assert entry["by"] == "disk" and sorted(name.split("-")[0] for name in entry["maybe"]) == ["claude", "gemini"]
    assert [each["changed"] for each in client.status()["clients"] if each["name"] in entry["maybe"]] == [0, 0]
    assert {run["by"] for run in client.blame(path="a.txt")["lines"]} == {"disk"}


def test_a_clients_change_during_a_command_stays_its_own(claude, work, client, log):
    call = claude.before_shell("make | tee a.txt b.txt")
    client.write(path="b.txt", content="theirs\n")
    work.put("a.txt", "made\n")
    claude.after(call)
    assert sorted(log()) == [("alpha", "write", "b.txt"), ("claude", "shell", "a.txt")]


@pytest.mark.parametrize("ending", ["prompt", "stop", "quit"])
def test_a_command_with_no_after_ends_with_the_turn(codex, work, client, log, ending):
    codex.before_shell("echo made > a.txt")
    work.put("a.txt", "made\n")
    getattr(codex, ending)()
    until(lambda: ending != "quit" or not any(one["name"].startswith("codex") for one in client.status()["clients"]))
    work.put("b.txt", "the user's\n")
    found = [(e["by"], [name[:5] for name in e.get("maybe", ())]) for e in client.history()["entries"]]
    assert found == [("disk", []), ("disk", ["codex"])]  # It may never have run.


def test_a_failed_command_ends_too(claude, work, log):
    call = claude.before_shell("make > a.txt")
    work.put("a.txt", "made\n")
    claude.hook("PostToolUseFailure", **call, error="Exit code 2")
    work.put("b.txt", "the user's\n")
    assert [by for by, *_ in log()] == ["claude", "disk"]


def test_a_commit_takes_no_work_from_the_command_that_makes_it(claude, work, log):
    work.git("add", ".")
    work.git("commit", "-qm", "first")
    claude.shell("echo x > a.txt && git -c user.name=a -c user.email=a@example.com commit -qam second")
    assert log() == [("claude", "shell", "a.txt")]


def test_what_an_agent_merges_is_not_its_work(claude, work, client):
    work.git("add", ".")
    work.git("commit", "-qm", "first")
    work.git("worktree", "add", "-q", "-b", "theirs", work.root.parent / "theirs")
    (work.root.parent / "theirs/a.txt").write_text(TEXT + "THEIR\n")
    work.git("-C", "../theirs", "commit", "-qam", "second")
    client.checkpoint(name="start")
    claude.shell("git merge -q theirs")
    claude.edit("b.txt", "two", "TWO")
    assert [file["path"] for file in client.diff(since="start")["files"]] == ["a.txt", "b.txt"]
    assert [file["path"] for file in client.diff(since="start", client="claude")["files"]] == ["b.txt"]
    assert not [run for run in client.blame(path="a.txt")["lines"] if run["by"].startswith("claude")]
    client.undo(client="claude")
    assert (work.text("a.txt"), work.text("b.txt")) == (TEXT + "THEIR\n", TEXT)


def test_blame_names_an_author_that_is_learnt_after_it_was_first_asked(claude, work, client):
    def authors():
        return [(run["start"], run["by"].split("-")[0]) for run in client.blame(path="a.txt")["lines"]]

    call = claude.before_edit("a.txt", "two", "TWO")
    work.put("a.txt", "one\nTWO\nthree\n")
    assert authors() == [(2, "disk")]
    claude.after(call)
    assert authors() == [(2, "claude")]


def test_each_prompt_sets_a_checkpoint(agent, client):
    for word in ("one", "two"):
        agent.prompt()
        agent.edit("a.txt", word, word.upper())
    name = client.history()["entries"][0]["by"]
    assert [client.show(path="a.txt", at=f"{name}/{n}")["content"] for n in (1, 2)] == [TEXT, "ONE\ntwo\nthree\n"]


@pytest.mark.parametrize("is_late", [False, True])
def test_a_file_that_someone_made_just_before_an_edit_is_still_their_creation(claude, work, client, is_late):
    work.put("new.txt", TEXT)
    call = claude.before_edit("new.txt", "two", "TWO")
    work.put("new.txt", "one\nTWO\nthree\n")
    if is_late:
        client.history()
    claude.after(call)
    found = [(entry["by"][:4], entry["files"][0]["status"]) for entry in client.history()["entries"]]
    assert found == [("clau", "updated"), ("disk", "created")]


def test_others_hear_who_made_a_built_in_change_and_status_counts_it(claude, codex, work, client):
    for path in ("a.txt", "b.txt"):
        codex.read(path)
    claude.shell("echo more >> b.txt")
    claude.edit("a.txt", "two", "TWO")
    assert codex.write("c.txt", "x\n").count("changed by claude-") == 2
    agents = [each for each in client.status()["clients"] if each["pid"] == claude.process.pid]
    assert [(each["changed"], each["last"]["method"], each["last"]["path"]) for each in agents] == [
        (2, "edit", "a.txt")
    ]


def test_a_call_that_was_never_approved_does_not_widen_a_later_one(codex, work, client):
    codex.before_write("a.txt", "never made\n")
    client.write(path="a.txt", content="theirs\n")
    codex.read("a.txt")
    codex.write("a.txt", "mine\n")
    client.undo(client="codex")
    assert work.text("a.txt") == "theirs\n"


def test_an_edit_that_waited_for_approval_starts_from_what_it_found(codex, work, client):
    call = codex.before_patch("*** Update File: a.txt", "@@", "+last")
    client.edit(path="a.txt", old_string="one", new_string="THEIR")
    work.put("a.txt", "THEIR\ntwo\nthree\nlast\n")
    codex.after(call)
    client.undo(client="codex")
    assert work.text("a.txt") == "THEIR\ntwo\nthree\n"


def test_the_text_that_the_host_found_gets_its_bom_and_line_ends_back(claude, work, client):
    work.put("a.txt", "\ufeffone\r\ntwo\r\n")
    call = claude.before_edit("a.txt", "one", "ONE")
    work.put("a.txt", "\ufeffONE\r\nTHEIR\r\n")
    claude.after(call, {"originalFile": "one\nTHEIR\n"})
    client.undo(client="claude")
    assert work.text("a.txt") == "\ufeffone\r\nTHEIR\r\n"


def _authors(reply):
    return {change["path"]: (change["kind"], change["by"].split("-")[0]) for change in reply["changes"]}


@pytest.mark.parametrize("is_cached", [False, True])
def test_the_feed_names_the_agent(agent, work, client, is_cached):
    work.put("c.txt", TEXT)
    if is_cached:
        client.warm(paths=["a.txt", "b.txt", "c.txt"])
    clock = client.changes()["clock"]
    agent.edit("a.txt", "two", "TWO")
    agent.write("new.txt", "new\n")
    agent.shell("sed -i s/one/ONE/ b.txt; rm c.txt; mkdir d; echo x > d/made.txt")
    work.put("other.txt", TEXT)
    assert _authors(client.changes(since=clock)) == {
        "a.txt": ("modified", agent.name),
        "b.txt": ("modified", agent.name),
        "c.txt": ("deleted", agent.name),
        "d/made.txt": ("created", agent.name),
        "new.txt": ("created", agent.name),
        "other.txt": ("created", "disk"),
    }


def test_the_feed_keeps_a_client_that_wrote_last_during_a_command(claude, work, client):
    clock = client.changes()["clock"]
    call = claude.before_shell("make")
    work.put("a.txt", "made\n")
    client.edit(path="a.txt", old_string="made", new_string="edited")
    claude.after(call, claude.printed(""))
    assert _authors(client.changes(since=clock)) == {"a.txt": ("modified", "alpha")}


def test_a_command_that_does_not_end_holds_back_no_batch_for_good(claude, work, client):
    client.subscribe()
    claude.before_shell("npm run dev")
    work.put("a.txt", "built\n")
    assert _authors(client.pushed("files/changed")) == {"a.txt": ("modified", "disk")}


def test_a_change_of_a_moment_ago_is_news(claude, work):
    work.put("a.txt", "one\n"), work.put("b.txt", "b\n")
    claude.read("a.txt"), claude.read("b.txt")
    call = claude.before_write("a.txt", "mine\n")
    work.put("a.txt", "mine\n"), work.put("b.txt", "NEWS\n")
    assert "+NEWS" in claude.after(call)


def test_an_agents_command_does_not_hide_an_earlier_change_to_its_file(claude, work):
    work.put("a.txt", "one\ntwo\n"), work.put("b.txt", "b\n")
    claude.read("a.txt"), claude.read("b.txt")
    work.put("a.txt", "THEIR\ntwo\n")
    claude.shell("sed -i s/two/TWO/ a.txt")
    assert "+THEIR" in claude.edit("b.txt", "b", "B")


def test_an_agent_is_not_told_of_what_its_own_command_changed(claude, work):
    claude.read("a.txt")
    claude.shell("sed -i s/one/ONE/ a.txt")
    assert work.text("a.txt").startswith("ONE")
    assert "a.txt" not in (claude.edit("b.txt", "two", "TWO") or "")
