"""Protected paths, paused agents, forced releases, and what `status` says of each client."""

import json
import os

import pytest

from faults.rig.dialects import Mcp
from lsp.raw import RawEditor
from support.waiting import until


def write(agent, path):
    """The kind of the refusal, or None."""
    return agent.call("write", {"path": path, "content": os.urandom(4).hex(), "on_stale": "overwrite"})[0]


@pytest.fixture
def agent(daemon, work):
    return Mcp(daemon, work.root, "codex")


def test_a_protected_path_refuses_every_change_by_an_agent_and_nobody_elses(client, agent, work):
    work.put("db/schema.sql", "one\n")
    work.put("free", "free\n")
    (work.root / "link").symlink_to("db/schema.sql")
    agent.call("edit", {"path": "db/schema.sql", "old_string": "one", "new_string": "two"})
    assert client.protect(paths=["db", "*.lock"], reason="ask first")["protected"] == ["db", "**/*.lock"]
    for method, params in (
        ("edit", {"path": "link", "old_string": "two", "new_string": "three"}),
        ("delete", {"path": "db/schema.sql"}),
        ("write", {"path": "deep/down/a.lock", "content": ""}),
        ("write_text_file", {"file_path": "db/new.sql", "content": ""}),
        ("apply", {"ops": [{"op": "move", "path": "free", "to": "db/free"}]}),
        ("apply", {"ops": [{"op": "move", "path": "db/schema.sql", "to": "out"}]}),
        ("apply", {"ops": [{"op": "move", "path": "db", "to": "out"}]}),
        ("undo", {}),
    ):
        kind, answer = agent.call(method, params)
        assert kind == "protected" and "ask first" in json.dumps(answer), method
    assert (work.text("db/schema.sql"), write(agent, "dbx")) == ("two\n", None)
    assert client.write(path="db/schema.sql", content="mine\n")["status"] == "updated"


def test_unprotect_takes_a_folder_for_all_in_it_and_says_what_stays(client, agent):
    client.protect(paths=["a/one", "a/*.sql", "b/"])
    assert "part of b" in client.unprotect(paths=["b/inner"])["hint"]
    assert "was not protected" in client.unprotect(paths=["c"])["hint"]
    assert client.unprotect(paths=["a"]) == {"protected": ["b"], "reasons": {}}
    assert (write(agent, "a/one"), write(agent, "b/inner")) == (None, "protected")


def test_fences_outlive_the_daemon(own_daemon, work):
    client = own_daemon.start().client(work.root)
    client.protect(paths=["caf\udce9"])
    client.pause()
    own_daemon.kill()
    agent, client = Mcp(own_daemon.start(), work.root), own_daemon.client(work.root)
    assert write(agent, "free") == "protected"
    client.unpause()
    assert (write(agent, "free"), client.protect(paths=[])["protected"]) == (None, ["caf\udce9"])


def test_a_damaged_fence_file_is_reported(own_daemon, work):
    own_daemon.state.mkdir()
    (own_daemon.state / "fences.json").write_text('{"protected": 3}')
    assert b"nothing is protected" in own_daemon.start().cli("status", cwd=work.root).stderr


def test_one_agent_or_a_whole_workspace_is_paused(daemon, client, agent, work, tmp_path):
    (tmp_path / "other").mkdir()
    second, stranger = Mcp(daemon, work.root, "gemini"), Mcp(daemon, tmp_path / "other", "codex")
    assert [name[:6] for name in client.pause(client="codex")["paused"]] == ["codex-"]
    assert [write(each, "a") for each in (agent, second, stranger)] == ["protected", None, None]
    assert agent.call("read", {"path": "a"})[0] is None
    assert "gemini" in client.pause(client="nobody")["hint"]
    assert client.pause()["all"]
    late = Mcp(daemon, work.root, "late")
    client.unpause(client="gemini")
    assert [write(each, "a") for each in (agent, second, late, stranger)] == ["protected", None, "protected", None]
    assert client.write(path="mine", content="")["status"] == "created"
    assert client.unpause() == {"paused": []}
    assert [write(each, "a") for each in (agent, late)] == [None, None]


def test_only_a_person_ends_anothers_reservation(client, other, agent):
    other.reserve(paths=["src/", "docs/"])
    assert agent.call("release", {"force": True})[0] == "invalid_params"
    assert client.release(paths=["src/a.py"])["released"] == []
    assert client.release(paths=["src/a.py"], force=True)["released"] == ["src/"]
    assert (write(agent, "src/a.py"), write(agent, "docs/a")) == (None, "reserved")
    assert client.release(force=True)["released"] == ["docs/"]


def test_status_says_what_each_client_is_doing(daemon, work):
    client = daemon.client(work.root, label="Fix the login")
    client.reserve(paths=["b"])
    for name in "aba":
        client.write(path=name, content=os.urandom(4).hex())
    (described,) = (each for each in client.status()["clients"] if each["name"] == client.name)
    assert (described["pid"], described["cwd"], described["changed"]) == (os.getpid(), os.getcwd(), 2)
    assert (described["last"]["method"], described["last"]["path"], described["reserved"]) == ("write", "a", ["b"])
    editor = RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {}})
    editor.open(work.put("typed", "old\n"), "new\n", modified=True)
    until(lambda: any(each.get("unsaved") == ["typed"] for each in client.status()["clients"]))
    shown = daemon.cli("status", cwd=work.root).stdout.decode()
    for words in ('"Fix the login"', "last     write a,", "changed  2 files", "reserved b", "unsaved  typed"):
        assert words in shown


def test_the_commands_take_paths_from_the_current_folder(daemon, agent, work):
    work.git("init", "-q")
    folder = work.put("src/a.py", "").parent
    assert daemon.cli("protect", "a.py", "--reason", "mine", cwd=folder).stdout == b"protected a.py (mine)\n"
    assert daemon.cli("protect", cwd=work.root).stdout == b"protected src/a.py (mine)\n"
    assert daemon.cli("unprotect", ".", cwd=folder).returncode == 0
    assert daemon.cli("pause", "codex", cwd=folder).stdout.startswith(b"paused codex-")
    assert [daemon.cli("pause", name, cwd=folder).returncode for name in ("nobody", "")] == [1, 2]
    assert daemon.cli("unpause", "--client", "codex", cwd=folder).returncode == 0
    assert write(agent, "src/a.py") is None
