"""The same through the command line, the SDK and MCP."""

import json
import subprocess

import pytest

import editd_client
from support.daemon import EDITD
from support.servers import PATH, numbers, places, require


@pytest.fixture(autouse=True)
def _project(work, monkeypatch):
    require("ty")
    monkeypatch.setenv("PATH", PATH)
    work.put("src/lib.py", "def wrap() -> None: ...\n")
    work.put("src/app.py", "from lib import wrap\n\nwrap()  # wrap\n")
    work.git("init", "-q")
    work.git("add", ".")
    work.git("commit", "-qm", "start")


def test_the_command_line_prints_like_a_compiler_and_like_grep(daemon, work):
    def run(*words):
        done = daemon.cli(*words, cwd=work.root / "src", env={"PATH": PATH})
        return done.returncode, done.stdout.decode().splitlines()

    uses = ["app.py:1:from lib import wrap", "app.py:3:wrap()  # wrap", "lib.py:1:def wrap() -> None: ..."]
    assert run("references", "lib.py", "wrap") == (0, uses)
    renamed = ["renamed 2 places in app.py", "renamed 1 place in lib.py"]
    assert run("rename", "lib.py", "wrap", "clip") == (
        0,
        [*renamed, "The old name remains here:", "app.py:3:clip()  # wrap"],
    )
    assert run("check") == (0, [])
    status, (edited, error) = run("edit", "lib.py", "--old", "()", "--new", "(width: int)", "--check")
    assert (status, edited, error[:10]) == (0, "edited lib.py", "app.py:3: ")
    assert run("check") == (1, [error])


def test_the_sdk_has_the_methods_and_the_refusal(daemon, work):
    with editd_client.Client(work.root, socket=daemon.address, start=False) as client:
        assert numbers(client.references("src/lib.py", "wrap")["files"]) == {"src/app.py": [1, 3], "src/lib.py": [1]}
        assert client.rename("src/lib.py", "wrap", "clip")["replaced"] == 3
        assert places(client.batch_edit("src/lib.py", [["()", "(a)"]], check=True)["check"]) == [("src/app.py", 3)]
        assert places(client.check()) == [("src/app.py", 3)]
        client.write("a.cob", "X")
        with pytest.raises(editd_client.Unavailable):
            client.references("a.cob", "X")


def test_an_mcp_result_with_many_errors_fits_and_keeps_their_number(daemon, work):
    work.put("src/many.py", "from lib import wrap\n" + "wrap()\n" * 200)
    edit = {"path": "src/lib.py", "old_string": "()", "new_string": "(width)", "check": True}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "edit", "arguments": edit}},
    ]
    sent = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    command, env = [EDITD, "mcp", "--max-size", "2000"], {**daemon.env, "PATH": PATH}
    done = subprocess.run(command, input=sent, text=True, capture_output=True, cwd=work.root, env=env)
    text = json.loads(done.stdout.splitlines()[-1])["result"]["content"][0]["text"]
    check = json.loads(text)["check"]
    assert (len(text) <= 2000, check["total"], places(check)[0]) == (True, 201, ("src/app.py", 3))
