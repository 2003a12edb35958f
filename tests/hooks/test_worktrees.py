"""Each worktree is a workspace of its own, and an agent's root follows it from one to another."""

import re

import pytest

from hooks.fakes import Claude, Denied
from support.shell import repository, shell
from support.work import Work, numbered

TEXT = numbered(30)
INNER = ".claude/worktrees/job"


@pytest.fixture(autouse=True)
def _repository(work, client):
    repository(work, {"a": TEXT, "src/b": TEXT})
    client.checkpoint(name="start")


@pytest.fixture
def agent(daemon, work):
    agent = Claude(daemon, work.root)
    yield agent
    agent.quit()


@pytest.fixture(params=[INNER, "../job"], ids=["inner", "beside"])
def place(request):
    return request.param


@pytest.fixture
def job(work, place):
    shell(work, f"git worktree add -q {place}")
    return Work((work.root / place).resolve())


def in_folder(agent, work):
    return agent._changed(folder=work.root)


def found(reply):
    return sorted(file["path"] for file in reply["files"])


@pytest.mark.parametrize("rules", ["", ".claude/\n"], ids=["listed", "ignored"])
def test_no_search_enters_an_inner_worktree_unless_a_path_leads_there(client, work, rules):
    work.put(".gitignore", rules)
    work.put(".claude/notes", "line 0001")
    shell(work, f"git worktree add -q {INNER}")
    assert found(client.grep(pattern="line 0001", path=".claude")) == [".claude/notes"]
    assert found(client.grep(pattern="line 0001", path=INNER)) == [f"{INNER}/a", f"{INNER}/src/b"]
    client.replace(pattern="line 0002", replacement="main")
    client.replace(pattern="line 0003", replacement="job", path=INNER)
    assert (work.text("a"), work.text(f"{INNER}/a")) == (
        TEXT.replace("line 0002", "main"),
        TEXT.replace("line 0003", "job"),
    )


def test_making_and_removing_an_inner_worktree_changes_nothing_in_the_root(client, work):
    shell(work, f"git worktree add -q {INNER}")
    assert (client.history()["entries"], client.diff()["files"]) == ([], [])
    shell(work, f"git worktree remove {INNER}")
    assert (client.history()["entries"], client.restore(to="start")["skipped"]) == ([], [])


@pytest.mark.parametrize("place", [".claude/worktrees/coverage", "../.cache/job"], ids=["inner", "beside"])
def test_the_name_of_a_worktree_does_not_make_its_files_those_of_a_tool(client, job):
    job.put("src/.env", "KEY=1")
    assert "src/.env" in client.refused("protected", "delete", path=str(job.root / "src"), recursive=True).message
    assert job.text("src/.env") == "KEY=1"


def test_the_root_of_a_sub_agent_follows_it_and_its_parents_stays(agent, work, job):
    relay, helper = agent.relay(), in_folder(agent.sub_agent(), job)
    for caller, text in ((helper, "job"), (agent, "main"), (in_folder(agent, job), "entered"), (agent, "left")):
        call = caller.before("mcp__editd__write", path="a", content=text, append=True)
        assert "warning" not in relay.call("write", {"claudecode/toolUseId": call["tool_use_id"]}, **call["tool_input"])
    assert [re.findall("[a-z]+", one.text("a")[len(TEXT) :].replace("\n", "")) for one in (work, job)] == [
        ["mainleft"],
        ["jobentered"],
    ]


def test_the_first_change_in_another_worktree_is_made_and_told_once(agent, job):
    told = [agent.write(job.root / name, "new") for name in ("one", "two")]
    assert (str(job.root) in told[0], told[1], job.text("one")) == (True, "", "new")


def test_undo_and_restore_change_only_the_callers_worktree(agent, client, daemon, work, job, place):
    agent.edit("a", "0001", "main")
    in_folder(agent, job).shell("sed -i s/0002/job/ a")
    name, id = (client.history()["entries"][0][key] for key in ("by", "change_id"))
    for undo in ({"anyone": True}, {"client": name}, {"anyone": True, "since": "start"}):
        assert found(client.undo(**undo, dry_run=True)) == ["a"]
    assert (found(client.restore(to="start")), "job" in job.text("a")) == (["a"], True)
    there = [INNER + "/a" if place == INNER else str(job.root / "a")]
    assert found(client.undo(client=name, paths=[place], dry_run=True)) == there
    assert found(client.diff(client=name, paths=[place])) == there
    assert (found(client.undo(change_id=id)), job.text("a")) == (there, TEXT)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_removed_worktree_comes_back_when_it_is_named(own_daemon, work, job, place, restarts):
    agent = Claude(own_daemon.start(), work.root)
    in_folder(agent, job).shell("echo findings > report; sed -i s/0002/job/ a")
    agent.quit()
    own_daemon.client(work.root).checkpoint(name="done")
    if restarts:
        own_daemon.stop()
    shell(work, f"git worktree remove --force {place}")
    client = (own_daemon.start() if restarts else own_daemon).client(work.root)
    assert (client.restore(to="done")["files"], job.root.exists()) == ([], False)
    told = own_daemon.cli("restore", "done", place, "--yes", cwd=work.root).stderr.decode()
    assert job.names() == ["a", "report", "src/b"]
    shell(work, re.search("git worktree add .*", told)[0].replace("BRANCH", "job"))
    assert job.git("status", "--short") == b" M a\n?? report\n"


def test_a_command_that_removes_a_worktree_first_has_it_backed_up(agent, client, job, place):
    job.put("notes", "a person's")
    agent.insist(f"rm -r {place}")
    client.undo(anyone=True, paths=[place])
    assert job.text("notes") == "a person's"


def test_another_repository_is_guarded_and_recorded_but_editds_tools_do_not_reach_it(agent, daemon, work):
    library = Work(work.root.with_name("library"))
    repository(library, {"schema": TEXT, "code": TEXT})
    daemon.cli("protect", "schema", cwd=library.root)
    with pytest.raises(Denied, match="protected"):
        agent.edit(library.root / "schema", "0001", "mine")
    agent.shell("cd ../library && rm code")
    assert agent.relay().call("read", path="../library/schema")["kind"] == "outside_root"
    assert daemon.client(library.root).history()["entries"][0]["method"] == "shell"


def test_work_in_another_worktree_is_not_left_out_in_silence(agent, client, daemon, work, job, place):
    in_folder(agent, job).edit("a", "0001", "job")
    there, name = INNER if place == INNER else str(job.root), "claude"
    assert there in client.diff(client=name)["warning"]
    for words in (["diff"], ["stage"], ["undo"], ["commit", "-m", "x"]):
        assert there in daemon.cli(*words, "--client", name, cwd=work.root).stderr.decode()
    assert "warning" not in client.diff(client=name, paths=[place])
    assert "several worktrees" in client.refused("invalid_params", "stage", client=name, paths=[place, "a"]).message
    client.write(path="new", content="")
    later = client.write(path=f"{place}/new", content="")["change_id"]
    assert later in client.undo()["warning"]
    assert (found(client.restore(to=later)), "job" in job.text("a")) == ([f"{there}/new"], True)


def test_a_bare_undo_says_that_the_removal_of_a_worktree_stays(client, daemon, work):
    shell(work, f"git worktree add -q {INNER}")
    client.write(path="new", content="good")
    daemon.client(work.root / INNER).checkpoint()
    shell(work, f"git worktree remove {INNER}")
    assert INNER in client.undo(anyone=True, dry_run=True)["warning"]


def test_a_repository_in_an_ignored_folder_is_recorded_once_an_agent_writes_there(agent, daemon, work):
    work.put(".gitignore", "vendor/\n")
    repository(library := Work(work.root / "vendor"), {"code": TEXT})
    agent.shell("true > a")
    agent.shell("cd vendor && rm code")
    daemon.client(library.root).undo(client="claude")
    assert library.text("code") == TEXT


def test_an_agent_follows_its_renamed_workspace_with_its_record_and_its_protections(agent, client, daemon, work):
    agent.edit("a", "0001", "before")
    client.protect(paths=["src"])
    agent = in_folder(agent, moved := Work(work.root.rename(work.root.with_name("shop"))))
    with pytest.raises(Denied, match="protected"):
        agent.write("src/new", "")
    agent.edit("a", "0002", "after")
    assert [entry["method"] for entry in daemon.client(moved.root).history()["entries"]] == ["edit", "edit"]


def test_a_paused_agent_stays_paused_in_another_worktree(agent, client, job):
    agent.prompt()
    client.pause()
    with pytest.raises(Denied, match="paused"):
        in_folder(agent, job).write("new", "")
    client.unpause()
