"""What counts as shown, and who an agent is, as its host compacts, cuts and resumes its conversation."""

import json
import os
import socket

import pytest

from hooks.fakes import Claude, Codex, Denied, Gemini
from support.waiting import until

TEXT = "one\ntwo\nthree\n"


def authors(client):
    return [entry["by"] for entry in client.history()["entries"] if entry["by"] != "disk"]


@pytest.fixture
def theirs(start, work, client):
    """A file with another client's uncommitted change."""
    work.put("a.txt", TEXT)
    work.git("add", "-A")
    work.git("commit", "-qm", "Start")
    client.edit(path="a.txt", old_string="two", new_string="THEIR")


@pytest.mark.parametrize(
    ("kind", "event", "fields", "forgets"),
    [
        (Claude, "SessionStart", {"source": "compact"}, True),
        (Claude, "SessionStart", {"source": "clear"}, True),
        (Claude, "SessionStart", {"source": "compact", "agent_id": "another"}, False),
        (Codex, "SessionStart", {"source": "resume"}, True),
        (Gemini, "PreCompress", {"trigger": "manual"}, True),
        (Gemini, "PreCompress", {"trigger": "auto"}, False),
    ],
)
def test_only_its_own_compaction_takes_back_what_an_agent_read(start, theirs, kind, event, fields, forgets):
    agent = start(kind)
    agent.read("a.txt")
    agent.hook(event, **fields)
    if forgets:
        with pytest.raises(Denied, match="THEIR"):
            agent.write("a.txt", "mine\n")
    agent.write("a.txt", "mine\n")


def test_a_compacted_agent_still_falls_behind(claude, work):
    work.put("a.txt", TEXT)
    claude.read("a.txt")
    claude.hook("SessionStart", source="compact")
    work.put("a.txt", "THEIR\n")
    work.git("add", "-A")
    work.git("commit", "-qm", "Theirs")
    with pytest.raises(Denied, match="has changed since"):
        claude.write("a.txt", "mine\n")


def test_a_session_has_not_seen_what_the_one_before_it_read(claude, theirs):
    claude.relay()
    claude.read("a.txt")
    claude.hook("SessionEnd", reason="clear")
    with pytest.raises(Denied, match="THEIR"):
        claude.other_session().write("a.txt", "mine\n")


def test_a_new_window_is_a_compaction_for_a_thread_without_hooks(codex, theirs):
    relay, meta = codex.relay(), {"sessionId": codex.session, "threadId": codex.session}
    relay.call("read", meta | {"windowId": "0"}, path="a.txt")
    assert relay.call("write", meta | {"windowId": "1"}, path="a.txt", content="mine\n")["kind"] == "stale"
    relay.call("read", meta | {"windowId": "1"}, path="a.txt")
    assert relay.call("write", meta | {"windowId": "1"}, path="a.txt", content="mine\n")["status"] == "updated"


@pytest.mark.parametrize("printed", ["whole", "quoted", "cut", "nothing"])
def test_a_scripts_read_counts_only_if_the_script_printed_it(codex, theirs, work, tmp_path, printed):
    (transcript := tmp_path / "rollout.jsonl").write_text("{}\n")
    codex.more, text = {"transcript_path": str(transcript)}, work.text("a.txt")
    codex.read("a.txt")
    output = {"whole": text, "quoted": json.dumps({"output": text}), "cut": "one\n…three\n", "nothing": ""}[printed]
    entry = {"payload": {"type": "custom_tool_call_output", "output": [{"type": "input_text", "text": output}]}}
    transcript.write_text("{}\n" + json.dumps(entry) + '\n{"payload": {"type": "function_call_output"')
    if printed in ("cut", "nothing"):
        with pytest.raises(Denied, match="THEIR"):
            codex.write("a.txt", "mine\n")
    codex.write("a.txt", "mine\n")


def test_a_script_that_was_cut_does_not_put_an_agent_behind_its_own_edit(codex, work, tmp_path):
    work.put("a.txt", TEXT)
    (transcript := tmp_path / "rollout.jsonl").write_text("")
    codex.more = {"transcript_path": str(transcript)}
    codex.read("a.txt")
    codex.edit("a.txt", "two", "MINE")
    work.git("add", "-A")
    work.git("commit", "-qm", "Mine")
    transcript.write_text(json.dumps({"payload": {"type": "function_call_output", "output": "cut"}}) + "\n")
    codex.write("a.txt", "mine\n")


def test_the_text_that_came_with_a_prompt_counts_as_shown(start, theirs, work):
    gemini = start(Gemini)
    gemini.prompt(f"Do @a.txt\n--- Content from referenced files ---\nContent from @a.txt:\n{work.text('a.txt')}")
    gemini.write("a.txt", "mine\n")


@pytest.mark.parametrize("relay_is_first", [True, False])
@pytest.mark.parametrize("has_ended", [True, False])
def test_a_resumed_session_keeps_its_name(start, client, daemon, relay_is_first, has_ended):
    earlier = start(Gemini)
    earlier.relay()
    earlier.write("a.txt", TEXT)
    if has_ended:
        earlier.hook("SessionEnd")
    earlier.quit()
    until(lambda: all(each["kind"] != "mcp" for each in client.status()["clients"]))
    later = start(Gemini)
    later.session = earlier.session
    relay = later.relay() if relay_is_first else None
    later.hook("SessionStart", source="resume")
    (relay or later.relay()).call("write", path="b.txt", content=TEXT)
    later.write("c.txt", TEXT)
    (name,) = set(authors(client))
    assert name.rpartition("-")[0] == "gemini"
    assert [each["name"] for each in client.status()["clients"] if each["name"].startswith("gemini")] == [name]


def test_calls_that_wait_for_approval_outlast_a_busy_agent(claude, work, client, daemon):
    work.put("a.txt", TEXT)
    relay, child = claude.relay(), claude.sub_agent()
    child.read("a.txt")
    write, overwrite = claude.before_write("b.txt", TEXT), {"path": "a.txt", "content": "mine\n"}
    relayed = child.before("mcp__editd__write", **overwrite)
    event = {"host": "claude", "moment": "before", "session": "busy", "root": str(work.root), "cwd": str(work.root)}
    for number in range(70):
        for tool in ({"type": "delete", "path": f"{number}"}, {"type": "relayed", "name": "glob", "arguments": {}}):
            with socket.socket(socket.AF_UNIX) as link:
                link.connect(str(daemon.address))
                link.sendall(b"HOOK " + json.dumps(event | {"tool": tool}).encode() + b"\n")
                assert link.recv(99) == b"{}\n"

    work.put("b.txt", TEXT)
    claude.after(write)
    assert client.history(path="b.txt")["entries"][0]["by"].startswith("claude")
    work.put("a.txt", "THEIR\n")
    work.git("add", "-A")
    work.git("commit", "-qm", "Theirs")
    assert relay.call("write", {"claudecode/toolUseId": relayed["tool_use_id"]}, **overwrite)["kind"] == "stale"


def test_a_sandboxs_placeholders_are_nobodys(claude, work, client):
    client.checkpoint()
    call = claude.before_shell("make; touch .mcp.json")
    for name in (".idea", "guarded.txt"):
        os.close(os.open(work.root / name, os.O_CREAT, 0o444))
    for name in (".bashrc", ".mcp.json", "__init__.py"):
        work.put(name, "")
    claude.after(call)
    found = {
        file["path"]: "own" if entry["by"] != "disk" else "maybe" if entry.get("maybe") else "nobody's"
        for entry in client.history()["entries"]
        for file in entry["files"]
    }
    assert found == {".bashrc": "nobody's", "guarded.txt": "nobody's", ".mcp.json": "own", "__init__.py": "maybe"}
