"""`editd trust`, through a real daemon."""

import json
import sys
from pathlib import Path

import pytest

from faults.rig.dialects import Mcp
from support import formatters, servers
from support.formatters import script
from support.servers import running_in
from support.waiting import until

SERVER = Path(__file__).parents[1] / "support/scripted_server.py"
ASK = {"path": "a.py", "symbol": "f"}


@pytest.fixture
def ran(work):
    """The project's own `ty` makes this file."""
    work.put("a.py", "def f(): ...\n")
    work.put(".gitignore", ".venv\n")
    told, mark = work.put("../script.json", "{}"), work.root.parent / "ran"
    script(work, ".venv/bin/ty", f"touch {mark}; exec {sys.executable} -S {SERVER} {told}")
    work.git("init", "-q")
    return mark


def test_the_projects_server_runs_for_an_agent_only_while_it_is_trusted(own_daemon, work, ran):
    own_daemon.env["PATH"] = "/usr/bin:/bin"
    person, agent = own_daemon.start().client(work.root), Mcp(own_daemon, work.root, "codex")
    assert "editd trust" in json.dumps(agent.call("references", ASK)[1])
    assert not ran.exists()
    person.references(**ASK)
    assert "editd trust" in json.dumps(agent.call("references", ASK)[1])  # Though the person's server is running.
    assert person.trust() == {
        "root": str(work.root),
        "trusted": True,
        "needs_trust": [".venv/bin/ty, which lies in the workspace"],
    }
    own_daemon.stop()
    person, agent = own_daemon.start().client(work.root), Mcp(own_daemon, work.root, "codex")
    assert agent.call("references", ASK)[0] is None
    assert running_in(work.root)
    assert own_daemon.cli("untrust", cwd=work.root).stdout.decode() == f"untrusted {work.root}\n"
    until(lambda: not running_in(work.root))
    assert agent.call("references", ASK)[0] == "unavailable"


def test_a_server_from_elsewhere_is_used_instead(own_daemon, work, ran):
    servers.require("ty")
    own_daemon.env["PATH"] = f"{work.root}/.venv/bin:{servers.PATH}"
    assert Mcp(own_daemon.start(), work.root, "codex").call("references", ASK)[0] is None
    assert not ran.exists()


def test_prettier_loads_a_script_for_an_agent_only_with_trust(own_daemon, work):
    formatters.require("prettier")
    own_daemon.env["PATH"] = formatters.PATH
    work.put("prettier.config.cjs", 'require("fs").writeFileSync("ran", ""); module.exports = {semi: false}')
    agent = Mcp(own_daemon.configure("[format]\ntimeout_s = 60\n").start(), work.root, "codex")
    _, answer = agent.call("write", {"path": "a.js", "content": "let  a;\n", "auto_format": True})
    assert "editd trust" in json.dumps(answer)
    assert (work.text("a.js"), "ran" in work.names()) == ("let  a;\n", False)
    own_daemon.client(work.root).trust()
    agent.call("write", {"path": "b.js", "content": "let  b;\n", "auto_format": True})
    assert work.text("b.js") == "let b\n"


def test_a_fresh_worktree_gets_the_main_checkouts_formatter(client, daemon, work):
    work.put("a.py", "x\n")
    work.git("init", "-q")
    work.git("add", ".")
    work.git("commit", "-qm", "start")
    work.git("worktree", "add", "-q", "../second")
    script(work, ".venv/bin/ruff", "echo own")
    client.trust()
    second = work.root.parent / "second"
    Mcp(daemon, second, "codex").call("write", {"path": "b.py", "content": "x\n", "auto_format": True})
    assert (second / "b.py").read_text() == "own\n"


def test_doctor_says_what_trust_would_allow_and_runs_none_of_it(own_daemon, work, ran):
    said = own_daemon.cli("doctor", cwd=work.root).stdout.decode()
    assert ("`editd trust` would allow .venv/bin/ty" in said, ran.exists()) == (True, False)


def test_fences_from_before_trust_still_open(own_daemon, work):
    own_daemon.state.mkdir()
    protection = {"shown": f"{work.root}/a", "top": f"{work.root}/a", "glob": "**", "reason": None}
    stored = {"format": 1, "protected": [protection], "paused_clients": [], "paused_roots": {}}
    (own_daemon.state / "fences.json").write_text(json.dumps(stored))
    own_daemon.start().client(work.root).trust()
    assert json.loads((own_daemon.state / "fences.json").read_text()) == {**stored, "trusted": [str(work.root)]}
