"""Runs the commands of docs/walkthrough.md in one shell, and compares their output with the blocks that follow them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from faults.rig.dialects import Mcp

TOP = Path(__file__).parents[2]
PIECES = re.compile(r"(?ms)^```(\w+)\n(.*?)^```$|^<!-- (.*?) -->$")
MOVING = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "COPILOT_HOME",
    "PI_CODING_AGENT_DIR",
    "PIPX_",
    "GIT_",
    "UV_",
)
DONE = "-- done --\n"


def codex_hook(daemon, event, tool, command):
    call = {"tool_name": tool, "tool_input": {"command": command}}
    payload = json.dumps({"session_id": "1", "cwd": str(daemon.home / "shop"), "hook_event_name": event, **call})
    hook = [daemon.home / ".local/bin/editd", "hook", "codex"]
    return subprocess.check_output(hook, input=payload, env=daemon.env, text=True)


def let_agents_work(daemon):
    """Codex uses its own tool. Claude Code's edit is then made on a version that it has not seen."""
    file, net, gross = daemon.home / "shop/prices.py", "def net(price):\n    return ", "def gross(price):\n    return "
    rows = ["*** Update File: prices.py", "@@ def gross(price):", "-    return price", "+    return price * 1.2"]
    patch = "\n".join(["*** Begin Patch", *rows, "*** End Patch"])
    codex_hook(daemon, "PreToolUse", "apply_patch", patch)
    claude = Mcp(daemon, daemon.home / "shop", "claude-code")
    claude.call("read", {"path": "prices.py"})
    file.write_text(file.read_text().replace(gross + "price", gross + "price * 1.2"))
    codex_hook(daemon, "PostToolUse", "apply_patch", patch)
    edit = {"path": "prices.py", "old_string": net + "price", "new_string": net + "round(price, 2)"}
    assert claude.call("edit", edit)[0] is None


def let_codex_commit(daemon):
    answer = codex_hook(daemon, "PreToolUse", "Bash", "git commit -am 'Add tax'")
    return json.loads(answer)["hookSpecificOutput"]["permissionDecisionReason"]


def in_general(text):
    """Without its line breaks, and the random ends of names."""
    return re.sub(r"-[0-9a-f]{4}\b", "", text).split()


@pytest.mark.timeout(600)
def test_the_walkthrough_does_what_it_says(own_daemon):
    home = own_daemon.home
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/pipx").symlink_to(Path(sys.executable).with_name("pipx"))
    (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
    env = {name: value for name, value in own_daemon.env.items() if not name.startswith(MOVING)}
    env["PATH"] = f"{home}/.local/bin:{os.defpath}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    outputs, compared = [], 0
    with subprocess.Popen(["bash", "-e"], cwd=TOP, env=env, text=True, **pipes) as shell:
        for language, text, scene in PIECES.findall((TOP / "docs/walkthrough.md").read_text()):
            if language == "sh":
                print(f"{{\n{text}}} </dev/null; echo {DONE}", file=shell.stdin, flush=True)
                outputs.append("")
                while (line := shell.stdout.readline()) != DONE:
                    assert line, f"{text}failed with:\n{outputs[-1]}"
                    outputs[-1] += line
            elif language:
                assert text in outputs[-1] or in_general(text) == in_general(outputs[-1])
                compared += 1
            elif scene == "The agents work.":
                let_agents_work(own_daemon)
            else:
                outputs.append(let_codex_commit(own_daemon))
    assert compared == 5
    committed = subprocess.check_output(["git", "show", "HEAD:prices.py"], cwd=home / "shop", env=env, text=True)
    assert "* 1.2" in committed and "round" not in committed
