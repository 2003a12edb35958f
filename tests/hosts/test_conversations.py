"""What a model has really seen, and who it is, as real hosts compact, cut, fork and resume its conversation."""

import contextlib
import json
import shutil
import subprocess

import pytest

from hosts.rig.hosts import HOSTS, TASK, AppServer
from support.waiting import until
from support.work import numbered

pytestmark = pytest.mark.hosts

TEXT = "one\ntwo\nthree\n"
ATTACHING = {
    "claude": ([], f"{TASK} @a.txt"),
    "gemini": ([], f"{TASK} @a.txt"),
    "opencode": (["--file", "a.txt"], TASK),
    "pi": (["@a.txt"], TASK),
}


def authors(sandbox):
    return [entry["by"] for entry in sandbox.ask("log")["entries"] if entry["by"] != "disk"]


def commit(work):
    """A change that is committed is guarded only by what the agent is known to have read."""
    work.git("add", "-A")
    work.git("commit", "-qm", "Save")


@pytest.mark.parametrize("name", HOSTS)
def test_a_resumed_session_keeps_its_name(set_up, sandbox, work, name):
    host = set_up(name).start()
    host.write("a.txt", TEXT)
    host.finish()
    host.resume().editd("write", path="b.txt", content=TEXT)
    host.write("c.txt", TEXT)
    host.finish()
    assert len(authors(sandbox)) == 3 and len(set(authors(sandbox))) == 1
    assert "mcp-client" not in authors(sandbox)[0]


@pytest.mark.parametrize("name", [name for name in HOSTS if name != "gemini"])
def test_after_a_compaction_nothing_counts_as_shown(set_up, sandbox, work, name):
    for path in ("a.txt", "b.txt"):
        work.put(path, TEXT)
    commit(work)
    for path in ("a.txt", "b.txt"):
        sandbox.editd("edit", path, "--old", "two", "--new", "THEIR", "--name", "other")
    host = set_up(name).start()
    host.editd("read", path="a.txt")
    host.editd("read", path="b.txt")
    assert "updated" in host.editd("write", path="b.txt", content="mine\n")
    host.compact()
    assert "stale" in host.editd("write", path="a.txt", content="mine\n") and "THEIR" in work.text("a.txt")
    host.finish()


@pytest.mark.parametrize("name", ATTACHING)
def test_an_agent_falls_behind_on_a_file_that_came_with_its_prompt(set_up, sandbox, work, name):
    work.put("a.txt", "as attached\nkept\n")
    words, prompt = ATTACHING[name]
    host = set_up(name).start(".", *words, prompt=prompt)
    assert "as attached" in json.dumps(host.conversation.request())
    work.put("a.txt", "THEIR\nkept\n")
    commit(work)
    assert "stale" in host.editd("write", path="a.txt", content="mine\n") and "THEIR" in work.text("a.txt")
    (agent,) = sandbox.ask("status")["clients"]
    assert "greenhouse" in agent["label"] and "attached" not in agent["label"]
    host.finish()


@pytest.mark.parametrize("has_hooks", [True, False])
def test_what_codex_cut_from_a_scripts_output_is_not_shown(set_up, work, has_hooks):
    text = numbered(1000)
    for path in ("a.txt", "b.txt"):
        work.put(path, text)
    host = set_up("codex", *["--no-hooks"] * (not has_hooks)).start()
    host.editd("read", path="a.txt")
    work.put("a.txt", text + "THEIR\n")
    commit(work)

    read = "exec_command({cmd: `cat ${path}`, login: false})" if has_hooks else "mcp__editd__read({path})"
    script = f"for (const path of ['a.txt', 'b.txt']) text(await tools.{read})"
    told = host.use("exec", script)
    assert "truncated" in told and "THEIR" not in told.replace("+THEIR", "")
    assert "stale" in host.editd("write", path="a.txt", content="mine\n")

    assert "THEIR" in host.use("exec", script.replace(", 'b.txt'", ""))
    assert "updated" in host.editd("write", path="a.txt", content="mine\n")
    host.finish()


def test_a_forked_sub_agent_does_not_erase_what_its_parent_had_not_seen(set_up, work):
    work.put("a.txt", TEXT)
    host = set_up("codex").start()
    host.read("a.txt")
    work.put("a.txt", "THEIR\n")
    commit(work)
    with host.sub_agent() as child:
        assert "+THEIR" in child.write("a.txt", "mine\n") and work.text("a.txt") == "THEIR\n"
    host.finish()


def test_codexs_threads_are_agents_of_their_own_without_hooks(set_up, sandbox, work):
    work.put("a.txt", TEXT)
    with contextlib.closing(AppServer(set_up("codex"))) as server:
        first, second = server.new_thread(), server.new_thread()
        with server.turn(first) as codex:
            codex.editd("edit", path="a.txt", old_string="one", new_string="FIRST")
        with server.turn(second) as codex:
            codex.editd("edit", path="a.txt", old_string="three", new_string="SECOND")
        with server.turn(first) as codex:
            assert "stale" in codex.editd("write", path="a.txt", content="mine\n")
        assert {each["name"] for each in sandbox.ask("status")["clients"]} == set(authors(sandbox))
    assert len(set(authors(sandbox))) == 2 and work.text("a.txt") == "FIRST\ntwo\nSECOND\n"


@pytest.mark.parametrize("trusts_hooks", [True, False])
def test_a_reverted_thread_keeps_its_name_and_loses_what_it_read(set_up, sandbox, work, trusts_hooks):
    work.put("a.txt", TEXT)
    commit(work)
    sandbox.editd("edit", "a.txt", "--old", "two", "--new", "THEIR", "--name", "other")
    with contextlib.closing(AppServer(set_up("codex"))) as server:
        with server.turn(thread := server.new_thread(trusts_hooks)) as codex:
            codex.editd("write", path="b.txt", content=TEXT)
        with server.turn(thread) as codex:
            codex.editd("read", path="a.txt")
        server.revert_last_turn(thread)
        with server.turn(thread) as codex:
            assert "stale" in codex.editd("write", path="a.txt", content="mine\n")
            codex.editd("write", path="c.txt", content=TEXT)
    later, earlier, _ = authors(sandbox)
    assert later == earlier


def test_what_opencode_read_is_not_shown_after_a_revert(set_up, sandbox, work):
    work.put("a.txt", TEXT)
    commit(work)
    sandbox.editd("edit", "a.txt", "--old", "two", "--new", "THEIR", "--name", "other")
    host, url = set_up("opencode"), "http://127.0.0.1:4096"

    def ask(path, body=None):
        script = "fetch(process.argv[1], JSON.parse(process.argv[2])).then((got) => got.text()).then(console.log)"
        posting = {"method": "POST", "headers": {"content-type": "application/json"}, "body": json.dumps(body)}
        words = [shutil.which("node"), "-e", script, url + path, json.dumps(posting if body else {})]
        return json.loads(sandbox.start(words, stdout=subprocess.PIPE).communicate(timeout=60)[0])

    server = sandbox.start([host.command("", ())[0], "serve", "--port=4096"], env=host.env, stdout=subprocess.PIPE)
    with server.stdout:
        next(line for line in server.stdout if b"listening" in line)
        host.start(".", f"--attach={url}").read("a.txt")
        host.finish()
        session = ask("/session")[0]["id"]
        ask(f"/session/{session}/revert", {"messageID": ask(f"/session/{session}/message")[0]["info"]["id"]})
        assert "THEIR" in host.start(".", f"--attach={url}", f"--session={session}").write("a.txt", "mine\n")
        host.finish()
    assert "THEIR" in work.text("a.txt")
    sandbox.close()
    server.wait(60)


def test_the_placeholders_of_claude_codes_sandbox_are_not_on_record(set_up, sandbox, work):
    work.put("a.txt", TEXT)
    commit(work)
    host = set_up("claude")
    settings = json.loads((sandbox.home / ".claude/settings.json").read_text())
    settings["sandbox"] = {"enabled": True, "enableWeakerNestedSandbox": True}
    sandbox.configure(".claude/settings.json", settings)
    sandbox.env["TMPDIR"] = "/run/custom"  # It makes sockets there, and the test's own folder is too long a path.
    host.start().conversation.request()
    call = host.conversation.begin("Bash", {"command": "until [ -e .git/go ]; do sleep 0.1; done; env sh -c : > b.txt"})
    until((work.root / ".bashrc").exists)
    sandbox.editd("checkpoint")
    work.put(".git/go", "")
    host.conversation.result(call)
    host.finish()
    assert [file["path"] for entry in sandbox.ask("log")["entries"] for file in entry["files"]] == ["b.txt"]
