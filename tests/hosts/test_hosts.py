"""editd in the real hosts, after nothing but `editd setup`. Starting one is slow, so each test tells a story."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from hosts.rig.hosts import HOSTS
from support.daemon import EDITD
from support.work import numbered

pytestmark = pytest.mark.hosts
in_every_host = pytest.mark.parametrize("name", HOSTS)

TEXT = "one\ntwo\nthree\n"


def authors(sandbox, path):
    return [entry["by"] for entry in sandbox.ask("log", path)["entries"]]


def change_in_secret(work, path, text):
    """Keeps the mtime, by which Claude Code would notice the change itself."""
    stamp = (work.root / path).stat()
    os.utime(work.put(path, text), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))


@in_every_host
def test_an_agent_is_one_client_whichever_tools_it_uses(set_up, sandbox, work, name):
    work.put("a.txt", TEXT)
    work.put("plan.md", "never committed\n")
    work.put("app.py", "x = 1\n")
    host = set_up(name).start()

    assert "edited" in host.editd("edit", path="a.txt", old_string="one", new_string="ONE")
    sandbox.editd("checkpoint")
    host.read("a.txt")
    host.edit("a.txt", "two", "TWO")
    assert "updated" in host.editd("write", path="a.txt", content="all new\n")
    host.write("new.txt", "trailing blank \nlast\n")
    host.read("app.py")
    assert "syntax_error" in host.edit("app.py", "x = 1", "x = (1")
    host.shell("rm plan.md; exit 1")

    (agent,) = sandbox.ask("status")["clients"]
    assert agent["name"].startswith(name) and "greenhouse" in agent["label"]
    host.finish()
    assert sandbox.ask("status")["clients"] == []
    assert authors(sandbox, ".") == [agent["name"]] * 6
    work.put("mine.txt", "the user's\n")
    sandbox.editd("undo", "--client", name)
    restored = {"a.txt": TEXT, "app.py": "x = 1\n", "mine.txt": "the user's\n", "plan.md": "never committed\n"}
    assert {path: work.text(path) for path in work.names()} == restored


@in_every_host
def test_built_in_tools_lose_and_damage_nothing(set_up, work, name):
    for path, data in {"a.txt": TEXT, "b.txt": TEXT, "c.py": "a = 1\nb()\n", "latin.txt": b"caf\xe9\ntwo\n"}.items():
        work.put(f"sub/{path}", data)
    work.put("sub/long.txt", numbered(600))
    host = set_up(name).start("sub")
    for path in ("a.txt", "b.txt", "c.py", "latin.txt", "long.txt"):
        host.read(path)

    change_in_secret(work, "sub/a.txt", "one\ntwo\nTHEIR\n")
    assert "+THEIR" in host.write("a.txt", "mine\n") and "THEIR" in work.text("sub/a.txt")
    change_in_secret(work, "sub/b.txt", "NEWS\n")
    assert "+NEWS" in host.write("a.txt", "mine\nTHEIR\n") and work.text("sub/a.txt") == "mine\nTHEIR\n"

    change_in_secret(work, "sub/c.py", indented := "if c:\n    a = 1\n    b()\n")
    host.edit("c.py", "a = 1\nb()", "a = 1\nd()")
    assert work.text("sub/c.py") == indented

    host.edit("latin.txt", "two", "TWO")
    assert work.data("sub/latin.txt") == b"caf\xe9\ntwo\n"

    # The longest diff that counts as shown must reach the model whole.
    change_in_secret(work, "sub/long.txt", numbered(600) + numbered(270, "added"))
    told = host.write("long.txt", "mine\n")
    assert all(f"+added {number:04} " in told for number in range(1, 271))

    assert str(work.root / "a.txt") in host.editd("write", path="a.txt", content="meant for sub\n")
    host.finish()


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "copilot"])
def test_a_parent_does_not_erase_its_sub_agents_work(set_up, sandbox, work, name):
    work.put("a.txt", TEXT)
    work.put("b.txt", TEXT)
    host = set_up(name).start()
    host.editd("read", path="a.txt")
    host.editd("read", path="b.txt")
    with host.sub_agent() as child:
        child.editd("edit", path="a.txt", old_string="two", new_string="CHILD")
        child.read("b.txt")
        child.edit("b.txt", "two", "CHILD")
    for path in ("a.txt", "b.txt"):
        assert "has changed" in host.editd("write", path=path, content="mine\n") and "CHILD" in work.text(path)
    host.finish()
    first, second = authors(sandbox, ".")
    assert first == second and first.startswith(name)


def test_the_work_of_geminis_sub_agent_is_its_parents(set_up, sandbox):
    host = set_up("gemini").start()
    host.write("a.txt", TEXT)
    with host.sub_agent() as child:
        child.write("b.txt", TEXT)
        child.editd("write", path="c.txt", content=TEXT)
    host.finish()
    assert len(authors(sandbox, ".")) == 3 and len(set(authors(sandbox, "."))) == 1


@pytest.mark.parametrize("names", [("claude", "codex"), ("gemini", "opencode"), ("copilot", "pi")])
def test_two_hosts_work_in_one_file_at_once(set_up, sandbox, work, names):
    work.put("a.txt", "first=0\n" + numbered(10) + "second=0\n")
    sandbox.editd("checkpoint")
    one, other = (set_up(name).start() for name in names)
    for host in (one, other):
        host.read("a.txt")
    one.edit("a.txt", "first=0", "first=1")
    assert "+first=1" in other.write("a.txt", "mine\n")
    other.edit("a.txt", "second=0", "second=1")

    def count_up(host, word):
        for step in range(1, 9):
            host.editd("edit", path="a.txt", old_string=f"{word}={step}", new_string=f"{word}={step + 1}")
        host.finish()

    with ThreadPoolExecutor() as pool:
        list(pool.map(count_up, (one, other), ("first", "second")))
    assert work.text("a.txt") == "first=9\n" + numbered(10) + "second=9\n"
    sandbox.editd("undo", "--client", one.name)
    assert work.text("a.txt") == "first=0\n" + numbered(10) + "second=9\n"


@pytest.mark.parametrize("names", [("claude", "codex"), ("gemini", "opencode")])
def test_two_hosts_share_git_without_taking_each_others_work(set_up, sandbox, work, names):
    sandbox.configure(".gitconfig", "[user]\nname = test\nemail = test@example.com\n")
    for path in ("a.txt", "b.txt", "c.txt"):
        work.put(path, TEXT)
    work.git("add", "-A")
    work.git("commit", "-qm", "start")
    work.put(".env", "KEY=made-up\n")
    sandbox.editd("checkpoint")
    one, other = (set_up(name).start() for name in names)
    for host, path in ((one, "a.txt"), (other, "b.txt")):
        host.read(path)
        host.edit(path, "two", host.name)

    assert f"a.txt (by {one.name}" in other.shell("git stash")
    told = one.shell("git commit -am work")
    assert f"b.txt (by {other.name}" in told and work.git("rev-list", "--count", "HEAD") == b"1\n"
    one.shell(re.search(r"(?:with|,) `([^`]*commit[^`]*)`", told)[1])
    assert work.git("show", "--name-only", "--format=") == b"a.txt\n" and other.name in work.text("b.txt")

    assert "made-up" not in one.write(".env", "KEY=\n") + one.shell("rm .env") and work.text(".env") == "KEY=made-up\n"
    assert "b.txt" in one.shell("git reset --hard") and other.name in work.text("b.txt")
    one.shell("git reset --hard")
    assert work.text("b.txt") == TEXT
    assert "removed your changes to b.txt" in other.shell("true")
    one.finish()
    other.finish()


@in_every_host
def test_a_host_starts_and_works_when_editd_cannot(set_up, sandbox, work, name):
    work.put("a.txt", TEXT)
    host = set_up(name)
    sandbox.configure(".config/editd/config.toml", "nonsense")
    host.start().read("a.txt")
    host.edit("a.txt", "two", "TWO")
    host.finish()
    assert work.text("a.txt") == "one\nTWO\nthree\n"


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_slow_start_does_not_miss_the_first_turn(set_up, sandbox, work, name):
    work.put("a.txt", "the text\n")
    host = set_up(name, "--no-hooks")
    file = sandbox.home / {"claude": ".claude.json", "codex": ".codex/config.toml"}[name]
    editd = json.dumps(EDITD)
    slow = work.put("slow", f'#!/bin/sh\nsleep 2\nexec {editd} "$@"\n')
    slow.chmod(0o755)
    file.write_text(file.read_text().replace(editd, json.dumps(str(slow))))
    assert "the text" in host.start().editd("read", path="a.txt")
    host.finish()


@in_every_host
def test_a_command_is_denied_and_an_agent_is_told_of_its_loss(set_up, sandbox, work, name):
    work.put("a.txt", TEXT)
    work.put("b.txt", TEXT)
    work.git("add", "-A")
    work.git("commit", "-qm", "Start")
    sandbox.editd("edit", "a.txt", "--old", "two", "--new", "THEIR", "--name", "other")
    host = set_up(name).start()
    assert "other-" in host.shell("git checkout .") and "THEIR" in work.text("a.txt")
    told = host.shell("git checkout .")
    assert work.text("a.txt") == TEXT or (name == "codex" and "index.lock" in told)  # Its sandbox guards .git.

    host.read("b.txt")
    host.edit("b.txt", "two", "MINE")
    work.git("checkout", ".")
    sandbox.editd("checkpoint")
    assert "removed your changes to b.txt" in host.shell("false")
    host.finish()


@pytest.mark.parametrize("name", ["opencode", "pi"])
def test_a_plugin_passes_on_a_notice_at_a_prompt(set_up, sandbox, name):
    host = set_up(name)
    (plugin,) = sandbox.home.rglob("editd.js")
    answer = json.dumps({"hookSpecificOutput": {"additionalContext": "a notice"}})
    stand_in = json.dumps(f"grep -q greenhouse && echo '{answer}'")
    plugin.write_text(re.sub("const COMMAND = .*", lambda _: f"const COMMAND = {stand_in};", plugin.read_text()))
    assert "a notice" in json.dumps(host.start().conversation.request())
    host.finish()


def test_an_agent_and_its_sub_agent_work_in_their_own_worktrees(set_up, sandbox, work):
    work.put("a.txt", TEXT)
    work.git("add", "-A")
    work.git("commit", "-qm", "Start")
    host = set_up("claude").start()
    with host.sub_agent(isolation="worktree") as child:
        child.editd("replace", pattern="one", replacement="CHILD")
    (childs,) = work.root.glob(".claude/worktrees/*")
    host.editd("replace", pattern="two", replacement="MAIN")
    host.use("ToolSearch", {"query": "select:EnterWorktree"})
    host.use("EnterWorktree", {"name": "entered"})
    host.editd("edit", path="a.txt", old_string="three", new_string="ENTERED")
    host.shell("echo made > b.txt")
    host.finish()
    assert work.text("a.txt") == "one\nMAIN\nthree\n" and (childs / "a.txt").read_text() == "CHILD\ntwo\nthree\n"
    assert work.text(".claude/worktrees/entered/a.txt") == "one\ntwo\nENTERED\n"
    assert authors(sandbox, ".claude/worktrees/entered/b.txt") == authors(sandbox, "a.txt")[:1]


@in_every_host
def test_a_command_in_a_worktree_that_the_agent_made_can_be_undone(set_up, sandbox, work, name):
    work.put("a.txt", TEXT)
    work.git("add", "-A")
    work.git("commit", "-qm", "Start")
    work.git("worktree", "add", "-q", "tree")
    work.put("tree/plan.md", "never committed\n")
    host = set_up(name).start()
    assert "worktree" in host.shell("cd tree && rm plan.md") and not (work.root / "tree/plan.md").exists()
    host.finish()
    sandbox.editd("undo", "--client", name, "tree")
    assert work.text("tree/plan.md") == "never committed\n"


def test_copilots_other_tools_are_guarded_and_recorded(set_up, sandbox, work):
    work.put("latin.txt", b"caf\xe9\ntwo\n")
    work.put("long.txt", numbered(1000))
    host = set_up("copilot")
    host.model_name = "model"
    new, latin, long = (str(work.root / path) for path in ("new.txt", "latin.txt", "long.txt"))
    host.start().use("create", {"path": new, "file_text": TEXT})
    host.use("edit", {"path": new, "old_str": "two", "new_str": "TWO"})
    assert "UTF-8" in host.use("edit", {"path": latin, "old_str": "two", "new_str": "TWO"})
    assert "next_offset" in (told := host.editd("read", path="long.txt")) and "too large" not in told

    work.put("long.txt", numbered(1000) + "THEIR\n")
    assert "too large" in host.use("view", {"path": long})
    assert "truncated" in host.use("view", {"path": long, "view_range": [1, -1]})
    assert "stale" in host.editd("write", path="long.txt", content="mine\n")
    host.finish()
    first, second = authors(sandbox, "new.txt")
    assert first == second and first.startswith("copilot") and work.data("latin.txt") == b"caf\xe9\ntwo\n"


def test_opencodes_patches_are_guarded_and_recorded(set_up, sandbox, work):
    work.put("a.txt", TEXT)
    host = set_up("opencode")
    host.model_name = "gpt-5"
    host.start().read("a.txt")
    work.put("a.txt", "THEIR\n")
    patch = {"patchText": "*** Begin Patch\n*** Add File: a.txt\n+mine\n*** End Patch"}
    assert "+THEIR" in host.use("apply_patch", patch) and work.text("a.txt") == "THEIR\n"
    host.use("apply_patch", patch)
    host.finish()
    assert work.text("a.txt") == "mine\n" and authors(sandbox, "a.txt")[0].startswith("opencode")
