"""Who `editd` is on a command line, and `assign`."""

import json

import pytest

from hooks.fakes import Denied
from support.daemon import EDITD
from support.wire import Refused
from support.work import numbered


@pytest.fixture
def editd(daemon, work):
    def run(*words):
        done = daemon.cli(*words, cwd=work.root)
        return done.returncode, (done.stdout + done.stderr).decode()

    return run


@pytest.fixture(autouse=True)
def _committed(start, work, editd):
    for name in "abc":
        work.put(f"{name}.txt", numbered(9))
    work.git("add", ".")
    work.git("commit", "-qm", "Start")
    assert editd("checkpoint", "start")[0] == 0


def name_of(host):
    return json.loads(host.editd("stage --client me --dry-run --json")[1])["client"]


def log(client):
    entries = client.history()["entries"][::-1]
    return [(entry["by"], *entry.get("maybe", ()), [file["path"] for file in entry["files"]]) for entry in entries]


def test_a_command_in_an_agents_shell_is_recorded_once_and_as_the_agents(agent, client):
    agent.write("own.txt", "own\n")
    name = log(client)[0][0]
    assert agent.editd("replace 'line 0001' one a.txt --name someone")[0] == 0
    assert agent.editd("edit b.txt --old 'line 0001' --new one && python3 -c pass")[0] == 0
    assert agent.editd("delete c.txt && python3 -c pass")[0] == 0
    assert log(client) == [(name, [path]) for path in ("own.txt", "a.txt", "b.txt", "c.txt")]


def test_a_child_of_the_host_between_commands_and_a_stranger_during_one_are_the_person(claude, client, editd):
    claude.prompt()
    assert claude.exchange(None, f"{EDITD} replace 'line 0001' one a.txt", "")[0] == 0
    call = claude.before_shell("make")
    assert editd("replace", "line 0001", "one", "b.txt")[0] == 0
    claude.after(call, claude.printed(""))
    assert log(client) == [("cli-user", ["a.txt"]), ("cli-user", ["b.txt"])]
    assert editd("log", "--oneline", "--client", "you")[1].count(" you replace ") == 2
    assert " you " in editd("blame", "a.txt")[1]
    assert " you " not in (shown := claude.editd("log --oneline")[1]) and " cli-user " in shown


def test_pausing_by_a_prefix_does_not_pause_the_person(claude, editd):
    claude.prompt()
    editd("pause", "cl")
    assert editd("replace", "line 0001", "one", "a.txt")[0] == 0


def test_an_agents_shell_is_bound_as_the_agent_is(claude, editd, work):
    editd("protect", "a.txt")
    assert "protected" in claude.editd("replace line row a.txt")[1] and "row" not in work.text("a.txt")
    assert claude.editd("protect") == (0, "protected a.txt\n")
    forbidden = (
        "unprotect a.txt",
        "protect b.txt",
        "pause",
        "unpause",
        "trust",
        "untrust",
        "log --forget a.txt",
        "release --force",
    )
    for words in (*forbidden, "trust", "untrust", """call unprotect '{"paths": ["a.txt"]}'"""):
        status, said = claude.editd(words)
        assert status == 1 and "Only the user" in said, words


def test_a_bare_undo_in_an_agents_shell_is_of_its_own_latest_change(claude, client, work):
    claude.edit("a.txt", "line 0001", "agent")
    client.edit(path="b.txt", old_string="line 0001", new_string="later")
    assert claude.editd("undo")[0] == 0
    assert "agent" not in work.text("a.txt") and "later" in work.text("b.txt")


def test_the_shell_leaves_the_agents_relay_and_reservations_alone(claude, client):
    relay, helper = claude.relay(), claude.sub_agent()
    relay.call("reserve", paths=["a.txt"])
    call = helper.before("mcp__editd__reserve", paths=["b.txt"])
    relay.call("reserve", {"claudecode/toolUseId": call["tool_use_id"]}, paths=["b.txt"])
    assert claude.editd("replace 'line 0001' one a.txt")[0] == 0
    (listed,) = (one for one in client.status()["clients"] if one["name"] == log(client)[0][0])
    assert (listed["kind"], sorted(listed["reserved"])) == ("mcp", ["a.txt", "b.txt"])


def test_what_the_shell_reads_is_not_shown_to_the_agent_but_what_it_changes_is_known(claude, client, work):
    claude.read("a.txt"), claude.read("b.txt")
    client.edit(path="a.txt", old_string="line 0001", new_string="other")
    assert claude.editd("write a.txt --content mine")[0] == 3
    claude.editd("read a.txt | wc -l")
    with pytest.raises(Denied):
        claude.write("a.txt", "mine\n")
    claude.editd("replace 'line 0001' one b.txt")
    claude.write("b.txt", "mine\n")
    assert claude.editd("write b.txt --content newer")[0] == 0 and work.text("b.txt") == "newer"


@pytest.mark.parametrize("other", ["sleep 5", "make test", "editd log"])
def test_two_agents_of_one_host_are_told_apart(claude, client, other):
    second = claude.other_session()
    names = name_of(claude), name_of(second)
    for busy, acting, path in ((second, claude, "a.txt"), (claude, second, "b.txt")):
        call = busy.before_shell(other)
        assert acting.editd(f"replace 'line 0001' one {path}")[0] == 0
        busy.after(call, busy.printed(""))
    assert log(client) == [(names[0], ["a.txt"]), (names[1], ["b.txt"])] and names[0] != names[1]


def test_the_same_command_by_two_agents_of_one_host_goes_by_the_session_or_is_refused(claude, client):
    second, command = claude.other_session(), f"{EDITD} replace 'line 0001' one a.txt"
    name = name_of(claude)
    claude.before_shell(command), second.before_shell(command)
    status, _, errors = claude.exchange(None, command, "")
    assert status == 1 and "share a host" in errors
    assert claude.exchange(None, f"SOME_SESSION_ID={claude.session} {command}", "")[0] == 0
    assert log(client) == [(name, ["a.txt"])]


def test_a_person_assigns_uncommitted_changes_by_disk(claude, client, editd, work):
    name = name_of(claude)
    claude.shell("python3 -c pass; echo committed | python3 -c \"open('a.txt', 'a').write(input())\"")
    work.git("commit", "-qam", "More")
    client.edit(path="a.txt", old_string="line 0001", new_string="alpha")
    claude.shell("python3 -c \"[open(name, 'a').write('made') for name in ('a.txt', 'b.txt')]\"")
    assert editd("assign", "claude", "a.txt") == (0, f"assigned a.txt to {name}\n")
    expected = [("disk", name, ["a.txt"]), (client.name, ["a.txt"]), ("disk", name, ["b.txt"]), (name, ["a.txt"])]
    assert sorted(log(client)) == sorted(expected)
    assert editd("assign", "claude", "c.txt")[0] == 1 and editd("assign", "claude")[0] == 2


def test_a_change_or_some_of_its_files_go_to_another_author_and_can_still_be_undone(client, other, work):
    ops = [{"op": "move", "path": "a.txt", "to": "z.txt"}, {"op": "write", "path": "new.txt", "content": "new\n"}]
    id = client.apply(ops=ops)["change_id"]
    assert client.blame(path="new.txt")["lines"][0]["by"] == client.name
    assert client.assign(to="beta", change_id=id, paths=["z.txt"])["assigned"] == ["a.txt", "z.txt"]
    assert client.assign(to="disk", change_id=id)["assigned"] == ["new.txt"]
    assert client.blame(path="new.txt")["lines"][0]["by"] == "disk"
    client.undo(client=other.name)
    assert work.names() == ["a.txt", "b.txt", "c.txt", "new.txt"]
    for given in ({"to": "nobody", "change_id": id}, {"to": "beta", "change_id": "zzzzzzzzzz"}, {"to": "beta"}):
        with pytest.raises(Refused):
            client.assign(**given)


def test_an_agent_only_takes_what_is_maybe_its_own(claude, client, work):
    name = name_of(claude)
    work.put("persons.txt", "mine\n")
    claude.shell("python3 -c \"open('made.txt', 'w').write('made')\"")
    for words in ("me persons.txt", "disk made.txt", "alpha made.txt"):
        assert "may only take" in claude.editd(f"assign {words}")[1]
    status, said = claude.editd("assign me .")
    assert status == 0 and "persons.txt are not marked" in said
    assert log(client) == [("disk", ["persons.txt"]), (name, ["made.txt"])]
