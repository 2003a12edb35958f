"""What each host's payloads become, where the tests in the real hosts cannot bring it about."""

import json

import pytest

from editd_client.hook import claude, codex, copilot, pi

TEXT = "a\nb\n"


@pytest.fixture
def send(daemon, work):
    work.git("init", "-q")

    def run(host, **payload):
        done = daemon.cli("hook", host, cwd=work.root, stdin=json.dumps({"cwd": str(work.root), **payload}).encode())
        assert done.returncode == 0
        return done.stdout

    return run


def authors(client):
    return [entry["by"] for entry in client.history()["entries"]]


def test_the_sub_agent_of_copilots_sub_agent_is_the_top_agents(send, work, client):
    top = str(work.root)
    for name, parent in ((top, None), ("child", top), ("grandchild", "child")):
        who = {"sessionId": name} | ({"agentId": name, "parentAgentId": parent} if parent else {})
        given = {"path": f"{len(name)}.txt", "file_text": TEXT}
        send("copilot", **who, toolName="create", toolArgs=json.dumps(given))
        work.put(given["path"], TEXT)
        send("copilot", **who, toolName="create", toolArgs=json.dumps(given), toolResult={})
    assert len(authors(client)) == 3 and len(set(authors(client))) == 1 and "disk" not in authors(client)


def test_cursors_sub_agent_is_its_parents_and_a_call_that_passes_gets_no_answer(send, work, client):
    top, child = {"conversation_id": str(work.root)}, {"conversation_id": "child", "parent_tool_call_id": "task"}
    assert send("cursor", **top, hook_event_name="preToolUse", tool_name="Task", tool_use_id="task") == b""
    for who, path in ((top, "a.txt"), (child, "b.txt")):
        call = {"tool_name": "Write", "tool_input": {"file_path": path, "content": TEXT}}
        assert send("cursor", **who, **call, hook_event_name="preToolUse") == b""
        work.put(path, TEXT)
        send("cursor", **who, **call, hook_event_name="postToolUse")
    first, second = authors(client)
    assert first == second and first.startswith("cursor")


def test_pi_finds_every_anchor_in_the_old_text(send, work, client):
    work.put("a.txt", TEXT)
    client.checkpoint()
    edits = [{"oldText": "a", "newText": "b"}, {"oldText": "b", "newText": "c"}]
    call = {"session_id": str(work.root), "tool_name": "edit", "tool_input": {"path": "a.txt", "edits": edits}}
    send("pi", **call, hook_event_name="tool_call")
    work.put("a.txt", "b\nc\n")
    send("pi", **call, hook_event_name="tool_result")
    assert authors(client)[0].startswith("pi-")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (TEXT, (TEXT, True)),
        ("a\nb\n\n[Showing lines 1-2 of 9. Use offset=3 to continue.]", ("a\nb", False)),
        ("[Line 1 is 60KB, exceeds 50KB limit. Use bash: sed -n '1p' a | head -c 51200]", None),
    ],
)
def test_pis_notes_are_no_part_of_a_file(text, shown):
    call = {"tool_name": "read", "tool_input": {"path": "a"}, "tool_response": text}
    event = pi.event({"hook_event_name": "tool_result", "session_id": "s", "cwd": "/", **call})
    assert (event and (event["tool"]["text"], event["tool"]["to_end"])) == shown


def test_the_line_at_which_copilot_cuts_a_view_is_not_shown():
    result = {"textResultForLlm": "b\nc\nhalf a li\n\n[Output truncated. Use view_range=[5, ...] to continue reading.]"}
    call = {"toolName": "view", "toolArgs": {"path": "a", "view_range": [2, -1]}, "toolResult": result}
    read = copilot.event({"sessionId": "s", "cwd": "/", **call})["tool"]
    assert (read["first_line"], read["count"], read["text"], read["to_end"]) == (2, 2, "b\nc", False)


def test_a_command_says_whether_it_runs_in_a_sandbox(tmp_path, monkeypatch):
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/", "tool_name": "Bash"}
    call["tool_input"] = {"command": "true"}
    assert codex.event(call)["is_sandboxed"]
    assert not codex.event(call | {"permission_mode": "bypassPermissions"})["is_sandboxed"]

    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    for variable, folder in (("HOME", tmp_path / "user"), ("CLAUDE_PROJECT_DIR", tmp_path / "project")):
        (folder / ".claude").mkdir(parents=True)
        monkeypatch.setenv(variable, str(folder))
    assert not claude.event(call)["is_sandboxed"]
    for folder, enabled in (("user", True), ("project", False)):
        (tmp_path / folder / ".claude/settings.json").write_text(json.dumps({"sandbox": {"enabled": enabled}}))
        assert claude.event(call)["is_sandboxed"] is enabled
