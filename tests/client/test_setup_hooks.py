"""The hooks and approvals that `editd setup` installs."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editd_client.hook import HOSTS
from editd_client.install import jsonc
from support.daemon import EDITD

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": "config/opencode/plugins/editd.js",
    "copilot": ".copilot/hooks/editd.json",
    "pi": ".pi/agent/extensions/editd.js",
    "cursor": ".cursor/hooks.json",
}
USERS_HOOKS = """{
  "version": 1,
  "mcpServers": {},
  "permissions": {"allow": ["Read"]},
  "hooks": {
    // mine
    "SessionStart": [
      {"hooks": [{"type": "command", "command": "editd hook claude | tee log"}]}, /* why */
    ],
    "stop": [{"command": "editd checkpoint"}],
    "Notification": []
  }
}
"""


@pytest.fixture
def setup(alone, tmp_path):
    return lambda *words: alone("setup", *words, env={"PATH": str(tmp_path)})


@pytest.fixture
def put(own_daemon):
    def write(name, text):
        (path := own_daemon.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot", "cursor"])
def test_the_users_hooks_stay_first_and_removing_restores_every_byte(setup, put, host):
    path = put(FILES[host], USERS_HOOKS)
    setup(host, "--approve")
    added = path.read_text()
    hooks = jsonc.parse(added)["hooks"]
    assert f"hook {host} 2>" in added
    assert all(hooks[event][: len(own)] == own for event, own in jsonc.parse(USERS_HOOKS)["hooks"].items())
    assert b"already" in setup(host).stdout and path.read_text() == added
    setup(host, "--remove")
    assert path.read_text() == USERS_HOOKS


def test_a_hook_that_shares_a_group_with_the_users_is_renewed_and_removed_alone(setup, put):
    group = [{"command": "/old/editd hook claude --name me"}, {"command": "mine"}]
    path = put(FILES["claude"], json.dumps({"hooks": {"Stop": [{"hooks": group}]}}))
    setup("claude")
    (renewed,) = json.loads(path.read_text())["hooks"]["Stop"]
    assert f"{EDITD} hook claude --name me" in renewed["hooks"][0]["command"]
    setup("claude", "--remove")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}


def test_hooks_can_be_left_out_and_approval_must_be_asked_for(setup, own_daemon):
    def everything():
        return "".join(file.read_text() for file in own_daemon.home.rglob("*") if file.is_file())

    marks = ('"mcp__editd"', 'approval_mode = "approve"', '"trust": true')
    assert setup(*HOSTS, "--no-hooks").returncode == 0
    assert not any(mark in everything() for mark in (*marks, " hook "))
    setup(*HOSTS, "--approve")
    assert all(mark in everything() for mark in (*marks, *(f" hook {host}" for host in HOSTS)))
    setup("--remove")
    assert "editd" not in everything()


@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho 'no such command' >&2; exit 2\n"])
@pytest.mark.parametrize(("host", "event"), [("claude", "PreToolUse"), ("copilot", "preToolUse")])
def test_a_missing_or_older_editd_denies_nothing(setup, own_daemon, work, program, host, event):
    setup(host)
    (group,) = json.loads((own_daemon.home / FILES[host]).read_text())["hooks"][event]
    if program:
        work.put("editd", program).chmod(0o755)
    command = group.get("hooks", [group])[0]["command"].replace(EDITD, str(work.root / "editd"))
    done = subprocess.run(command, shell=True, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize(
    ("host", "text"), [("claude", '{"hooks": {"Stop": {}}}'), ("opencode", "// mine\n"), ("pi", "// mine\n")]
)
def test_a_hooks_file_that_is_not_understood_leaves_the_whole_host_alone(setup, put, own_daemon, host, text):
    path = put(FILES[host], text)
    done = setup(host)
    assert done.returncode == 1 and bytes(path) in done.stderr
    assert [(file, file.read_text()) for file in own_daemon.home.rglob("*") if file.is_file()] == [(path, text)]


def test_opencodes_config_with_comments_is_the_one_that_is_used(setup, put):
    path = put("config/opencode/opencode.jsonc", "// mine\n{}\n")
    setup("opencode")
    assert jsonc.parse(path.read_text())["mcp"]["editd"]["command"] == [EDITD, "mcp", "--compact"]
    assert not path.with_suffix(".json").exists()


def test_a_hook_that_would_miss_calls_or_block_them_is_mended(setup, put, alone):
    hook = {"command": f"{EDITD} hook cursor", "matcher": "Write", "failClosed": True}
    path = put(FILES["cursor"], json.dumps({"version": 1, "hooks": {"preToolUse": [hook]}}))
    assert b"failClosed" in alone("doctor").stdout
    setup("cursor")
    (mended,) = json.loads(path.read_text())["hooks"]["preToolUse"]
    assert "Shell" in mended["matcher"] and not mended["failClosed"]


def test_it_says_that_codex_must_trust_the_hooks(setup):
    assert b"/hooks in Codex" in setup("codex").stdout


_GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", "/*c,]*/", ' //c"\n', " //c\n  "])


@given(st.integers(0, 3), st.booleans(), st.data())
def test_jsonc_appends_and_removes_one_item_and_keeps_the_comments(count, last_comma, data):
    tokens = [token for item in range(count) for token in (str(item), ",")][: None if last_comma else -1]
    text = "".join(token + data.draw(_GAPS) for token in ["{", '"s"', ":", "[", *tokens, "]", "}"])
    added = jsonc.put(text, ("s", count), {"x": [1]})
    items = [*range(count), {"x": [1]}]
    assert jsonc.parse(added) == {"s": items} and added.count("c") == text.count("c")
    del items[index := data.draw(st.integers(0, count))]
    assert jsonc.parse(jsonc.remove(added, ("s", index))) == {"s": items}
