"""Which hooks, relays and sub-agents are one client."""

import pytest

from hooks.fakes import Claude, Codex, Denied
from support.waiting import until

TEXT = "one\ntwo\nthree\n"


@pytest.fixture
def listed(daemon, work):
    """The agents in this workspace that `status` lists."""
    wire = daemon.connect()
    return lambda: [
        each for each in wire.status()["clients"] if each["root"] == str(work.root) and each["kind"] != "native"
    ]


def authors(client):
    return [entry["by"] for entry in client.history()["entries"] if entry["by"] != "disk"]


@pytest.mark.parametrize("relay_is_first", [True, False])
def test_hooks_and_relay_are_one_client(agent, work, client, listed, relay_is_first):
    work.put("a.txt", TEXT)
    relay = agent.relay() if relay_is_first else None
    agent.read("a.txt")
    relay = relay or agent.relay()
    agent.use(relay, "read", path="a.txt")
    agent.edit("a.txt", "two", "TWO")
    assert agent.use(relay, "write", path="a.txt", content="mine\n")["status"] == "updated"
    agent.write("a.txt", "mine again\n")
    (only,) = listed()
    assert authors(client) == [only["name"]] * 3 and only["name"].startswith(agent.name)


def test_a_built_in_read_guards_editds_write(agent, work):
    relay = agent.relay()
    work.put("a.txt", TEXT)
    agent.read("a.txt")
    work.put("a.txt", "THEIR\n")
    assert agent.use(relay, "write", path="a.txt", content="mine\n")["kind"] == "stale"


def test_a_relays_name_wins_and_the_guard_moves_along(claude, work, listed):
    work.put("a.txt", TEXT)
    claude.read("a.txt")
    claude.relay("--name", "reviewer")
    work.put("a.txt", "THEIR\n")
    with pytest.raises(Denied):
        claude.write("a.txt", "mine\n")
    assert [each["name"].split("-")[0] for each in listed()] == ["reviewer"]


def test_two_relays_of_one_host_are_two_clients(agent, client):
    agent.prompt()
    relays = agent.relay(), agent.relay()
    for number, relay in enumerate(relays):
        agent.use(relay, "write", path=f"{number}.txt", content="x")
    for relay in relays:
        relay.close()
    agent.use(agent.relay(), "write", path="later.txt", content="x")
    assert len(set(authors(client))) == 3


def test_another_hosts_relay_is_another_client(start, listed):
    start(Claude).relay()
    start(Claude).prompt()
    assert len(listed()) == 2


def test_two_sessions_of_one_host_are_guarded_from_each_other(claude, work):
    work.put("a.txt", TEXT)
    relay, second = claude.relay(), claude.other_session()
    claude.read("a.txt")
    second.use(relay, "edit", path="a.txt", old_string="two", new_string="SECOND")
    with pytest.raises(Denied, match="SECOND"):
        claude.write("a.txt", "mine\n")


def test_a_session_that_follows_another_takes_over_the_relay(claude, listed):
    claude.relay()
    claude.prompt("First job")
    claude.hook("SessionEnd", reason="clear")
    claude.other_session().prompt("Second job")
    assert [each["label"] for each in listed()] == ["Second job"]


@pytest.mark.parametrize("kind", [Claude, Codex])
@pytest.mark.parametrize("through_editd", [True, False])
def test_a_parent_does_not_erase_its_sub_agents_edit(start, work, client, kind, through_editd):
    work.put("a.txt", TEXT)
    parent = start(kind)
    relay, child = parent.relay(), parent.sub_agent()
    parent.use(relay, "read", path="a.txt")
    parent.use(relay, "reserve", paths=["a.txt"])
    if through_editd:
        child.use(relay, "edit", path="a.txt", old_string="two", new_string="CHILD")
    else:
        child.edit("a.txt", "two", "CHILD")
    assert parent.use(relay, "write", path="a.txt", content="mine\n")["kind"] == "stale"
    with pytest.raises(Denied, match="CHILD"):
        parent.write("a.txt", "mine\n")
    parent.write("a.txt", "mine\nCHILD\n")
    assert len(authors(client)) == 2 and len(set(authors(client))) == 1


def test_an_agent_is_listed_with_its_first_prompt_while_its_host_runs(claude, daemon, listed):
    claude.prompt("Mend the\nlogin page " + "very " * 20)
    claude.prompt("And more")
    (only,) = listed()
    assert only["label"] == ("Mend the login page " + "very " * 20)[:60]
    claude.relay().close()
    until(lambda: listed() == [only])
    claude.quit()
    assert listed() == []
    assert not any(b"login page" in file.read_bytes() for file in daemon.home.rglob("*") if file.is_file())


def test_a_hook_that_outlives_its_host_does_not_keep_the_agent_running(start, claude, listed):
    claude.prompt()
    claude.quit()
    adopter = start(Claude)
    adopter.session = claude.session
    adopter.stop()
    assert listed() == []


def test_a_hook_starts_the_daemon_and_an_agent_keeps_its_name_across_restarts(start, own_daemon, work):
    claude = start(Claude, daemon=own_daemon)
    for name in ("a.txt", "b.txt"):
        claude.prompt()
        claude.write(name, "x\n")
        until((own_daemon.state / "agents.json").exists)
        assert own_daemon.cli("stop", cwd=work.root).returncode == 0
    client = own_daemon.start().client(work.root)
    first, second = authors(client)
    assert first == second and client.show(path="a.txt", at=f"{first}/2")["content"] == "x\n"


def test_a_path_that_could_start_in_the_hosts_folder_earns_a_warning(start, work):
    for name in ("a.txt", "sub/a.txt", "top.txt"):
        work.put(name, TEXT)
    relay = start(Codex, "sub").relay()
    assert str(work.root / "a.txt") in relay.call("read", path="a.txt")["warning"]
    assert str(work.root / "new.txt") in relay.call("write", path="new.txt", content="x")["warning"]
    patch = "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch\n"
    assert str(work.root / "a.txt") in relay.call("apply", patch=patch)["warning"]
    assert str(work.root / "a.txt") in relay.call("read", path="a.txt")["warning"]
    for path in ("top.txt", "sub/a.txt", str(work.root / "new.txt")):
        assert "warning" not in relay.call("read", path=path)
    assert "warning" not in start(Codex).relay().call("write", path="other.txt", content="x")


def test_a_script_between_the_host_and_its_hook_is_not_taken_for_the_host(claude, work, listed):
    claude.relay()
    claude.program = work.put("wrapper", f'#!/bin/sh\n{claude.program} "$@"\nexit 0\n')
    claude.program.chmod(0o755)
    claude.prompt("Wrapped")
    assert [each["label"] for each in listed()] == ["Wrapped"]


def test_an_agents_very_first_command_can_be_undone(start, own_daemon, work):
    work.put("sub/plan.md", "never committed\n")
    claude = start(Claude, daemon=own_daemon)
    claude.folder = work.root / "sub"
    claude.shell("rm -r ../sub")
    work.put("mine.txt", "the user's\n")
    own_daemon.client(work.root).undo(client="claude")
    assert work.names() == ["mine.txt", "sub/plan.md"]


def test_a_command_in_another_worktree_is_recorded(claude, work, client, daemon, tmp_path):
    work.git("commit", "-qm", "first", "--allow-empty")
    work.git("worktree", "add", "-q", other := tmp_path.resolve() / "other")
    claude.prompt()
    claude.folder = other
    claude.shell("true")
    there = daemon.client(other)
    there.checkpoint()
    claude.shell("echo x > made.txt")
    assert there.history(path="made.txt")["entries"][0]["by"].startswith("claude")
