"""`editd hook` itself: it is silent when it has nothing to say, and never exits with anything but 0."""

import json
import os
import signal
import subprocess
import sys

import pytest

from editd_client.hook import HOSTS


@pytest.fixture
def denied_payload(work):
    """A write into .git, in a form that every host's hook would deny if it took the payload for its own."""
    work.git("init", "-q")
    given = {"file_path": str(work.root / ".git/config"), "content": "x"}
    call = {"tool_name": "Write", "tool_input": given, "tool_use_id": "1"}
    return {"session_id": str(work.root), "cwd": str(work.root), "hook_event_name": "PreToolUse", **call}


@pytest.fixture
def hook(own_daemon, work):
    def run(payload, *words):
        stdin = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = own_daemon.cli("hook", *words, cwd=work.root, stdin=stdin)
        assert done.returncode == 0
        return done.stdout

    return run


@pytest.mark.parametrize("host", HOSTS)
def test_nonsense_gets_no_answer(hook, denied_payload, own_daemon, host):
    odd = [
        {"tool_input": None},
        {"cwd": "/missing"},
        {"session_id": []},
        {"hook_event_name": "New"},
        {"tool_name": "New"},
    ]
    odd += [{"tool_input": {"file_path": path, "content": "\ud800"}} for path in (5, "a\0b", ".", "\ud800")]
    for payload in (b"", b"\xff{", b"[]", b"{}", *({**denied_payload, **change} for change in odd)):
        assert hook(payload, host) == b""
    log = own_daemon.state / "daemon.log"
    assert not log.exists() or "Traceback" not in log.read_text()


@pytest.mark.parametrize("words", [(), ("unknown",), ("claude", "--nope"), ("claude", "extra")])
def test_a_mistake_on_the_command_line_is_no_denial(hook, denied_payload, words):
    assert hook(denied_payload, *words) == b""


def test_a_daemon_that_cannot_start_or_does_not_answer_lets_the_host_go_on(hook, denied_payload, own_daemon):
    own_daemon.configure("nonsense")
    assert hook(denied_payload, "claude") == b""
    own_daemon.configure("").start()
    assert b"deny" in hook(denied_payload, "claude")
    os.kill(own_daemon.pid(), signal.SIGSTOP)
    assert hook(denied_payload, "claude") == b""


def test_cursor_is_answered_by_its_own_hook_and_not_by_claudes(hook, denied_payload, work):
    cursors = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": [str(work.root)], "cwd": ""}
    answer = json.loads(hook({**denied_payload, **cursors, "hook_event_name": "preToolUse"}, "cursor"))
    assert answer["permission"] == "deny" and ".git" in answer["agent_message"]
    assert hook({**denied_payload, **cursors, "cwd": str(work.root)}, "claude") == b""


def test_an_agent_can_be_given_a_name(hook, denied_payload, own_daemon):
    hook(denied_payload, "claude", "--name", "reviewer")
    assert [each["name"].split("-")[0] for each in own_daemon.connect().status()["clients"]] == ["reviewer"]


def test_it_loads_no_slow_module():
    code = "import sys; b = set(sys.modules); import editd_client.main, editd_client.hook.command; "
    code += "".join(f"import editd_client.hook.{host}; " for host in HOSTS) + "print(*set(sys.modules) - b)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "editd_client.link" in loaded
    assert not {"json", "re", "typing", "enum", "socket", "subprocess", "editd_client.cli.commands"} & set(loaded)
    assert "editd_client.errors" not in loaded
