"""The guard through hooks: git among several agents, precious files, fences, whole writes and slips."""

import json
import re
import subprocess

import pytest

from hooks.fakes import Claude, Denied
from support.waiting import until
from support.work import numbered

TEXT = numbered(30)
CODE = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(30))
LAZY = "def step_0():\n    return 9\n\n\n# ... rest of the file unchanged ...\n"
SECRET = "MAIL_KEY=made-up-1\nPAY_KEY=made-up-2\n"
# Builds, clean-ups, stashes and commits, beside the person's .env, data and notes. The agent has changed a.txt.
DAY = r"""
git status && git diff --stat
mkdir -p build dist node_modules/x && echo o > build/a.o && echo js > dist/app.js && echo js > node_modules/x/i.js
rm -rf build dist node_modules
python3 -c 'import os; os.mkdir("__pycache__"); open("__pycache__/a.pyc", "w").write("x")'
find . -name '*.pyc' -delete; find . -name __pycache__ -type d -exec rm -rf {} +
echo PORT=1 >> .env
[ -f .env ] || cp a.txt .env
if [ ! -d data ]; then rm -rf data; fi
cp a.txt .env.test && sed -i s/line/row/ .env.test
echo A=1 > .env.test
rm .env.test
python3 -c 'import os; os.mkdir("tmp"); open("tmp/out.json", "w").write("{}")'
echo again > tmp/out.json
rm -r tmp
echo 1 > data/try.csv
rm data/try.csv
echo x > run.log; rm -f run.log *.tmp
git stash -q
git stash pop -q
git stash -qu && git reset -q --hard && git stash pop -q
git checkout -qb topic
git add a.txt && git commit -qm "$(printf 'Work\n\nMore words')"
sed -i s/line/row/ b.txt
git checkout -q -- b.txt
python3 -c 'open("b.txt", "a").write("generated\n")'
git restore .
echo draft > src/draft.txt
git clean -fq src
git mv c.txt d.txt
git reset -q --hard
git rm -q c.txt && git commit -qm Less
git reset -q --soft HEAD~
git reset -q --hard
git switch -q main && sed -i 's/line 0003/other/' a.txt && git commit -qam Other
git merge -q topic || true
git merge --abort
git rebase -q topic || true
git checkout -q --theirs a.txt
git rebase --abort
git cherry-pick -n topic || true
git reset -q --hard
chmod +x b.txt; head -c 9000000 /dev/zero > big.bin
git checkout -q . && rm big.bin
git worktree add -q ../side topic && cp .env ../side/.env
git worktree remove -f ../side
mv .env .env.old && cp a.txt .env && mv .env.old .env
git add -A && git commit -qm All
""".strip().split("\n")


@pytest.fixture
def project(start, work, client):
    for name in ("a.txt", "b.txt", "c.txt", "src/d.txt"):
        work.put(name, TEXT.replace("something", name))
    work.put("code.py", CODE)
    work.put(".gitignore", ".env*\ndata/\ntmp/\nbuild/\ndist/\nnode_modules/\n*.log\n")
    work.git("config", "user.name", "test"), work.git("config", "user.email", "test@example.com")
    work.git("add", "-A"), work.git("commit", "-qm", "start"), work.git("branch", "-M", "main")
    work.put(".env", SECRET), work.put("data/ledger.csv", "rent,900\n")
    client.checkpoint()


@pytest.fixture
def two(project, claude, codex):
    claude.edit("a.txt", "line 0003", "first")
    codex.edit("b.txt", "line 0003 says b.txt", "second")
    return claude, codex


def denial(call, *arguments):
    with pytest.raises(Denied) as denied:
        call(*arguments)
    return str(denied.value)


def test_a_lone_agents_day_has_no_denial(project, work, claude):
    work.put("NOTES.md", "the person's\n")
    claude.edit("a.txt", "line 0003", "agent")
    for command in DAY:
        call = claude.before_shell(command)
        subprocess.run(["bash", "-c", command], cwd=work.root, check=True, capture_output=True)
        assert claude.after(call) == "", command
    assert "made-up" in work.text(".env") and work.text("data/ledger.csv") and work.text("NOTES.md")


def test_a_command_is_stopped_once_a_prompt_and_the_owner_is_told_once(two, work):
    claude, codex = two
    told = denial(codex.shell, "cd src && bash -c 'git -C .. reset --hard'")
    assert re.search(r"a\.txt \(by claude-\w+\).*`git restore --staged --worktree -- b\.txt`.*\n.*same command", told)
    denial(codex.shell, "git stash")
    codex.prompt()
    denial(codex.shell, "git stash")
    denial(codex.sub_agent().shell, "git stash")
    codex.before_shell("git stash")
    work.git("stash")  # The command has not ended yet.
    claude.stop()
    context = claude.hook("UserPromptSubmit", prompt="Go on")["hookSpecificOutput"]["additionalContext"]
    assert re.search(r"codex-\w+, or another program, has removed your changes to a\.txt", context)
    assert claude.shell("ls") == ""


def test_the_owner_hears_of_any_command_that_removes_work_and_of_no_other(two, work):
    claude, codex = two
    claude.edit("c.txt", "line 0009 says c.txt\n", "")
    codex.insist("git stash -q && git stash pop -q")
    codex.shell("sed -i 's/line 0020/twenty/' a.txt")
    assert claude.read("b.txt") == ""
    codex.shell("rm a.txt")
    assert "your changes to a.txt." in claude.read("b.txt")
    claude.edit("code.py", "return 3", "return 33")
    work.git("switch", "-c", "topic"), work.git("commit", "-m", "work", "code.py"), work.git("switch", "main")
    assert claude.read("b.txt") == ""
    work.git("checkout", "c.txt")
    assert "Another program has removed your changes to c.txt." in claude.read("b.txt")


@pytest.mark.parametrize("command", ["echo other > a.txt", ": > a.txt", "cp code.py a.txt", "sed -i /first/d a.txt"])
def test_the_owner_hears_when_a_command_writes_over_its_lines(two, command):
    claude, codex = two
    codex.shell(command)
    assert re.search(r"A command of codex-\w+ has removed your changes to a\.txt", claude.read("b.txt"))


def test_the_owner_hears_of_another_agents_undo_and_not_of_its_edit(two):
    claude, codex = two
    codex.edit("a.txt", "line 0020 says a.txt", "second")
    assert claude.read("b.txt") == ""
    codex.editd("undo --client claude")
    assert re.search(r"A command of codex-\w+ has removed your changes to a\.txt", claude.read("b.txt"))


def test_neither_a_rewording_nor_a_rename_removes_work(two):
    claude, codex = two
    codex.shell("sed -i s/says/tells/ a.txt")
    assert claude.read("b.txt") == ""
    codex.shell("mv a.txt z.txt")
    assert claude.read("b.txt") == ""


def test_only_a_running_agents_work_stops_a_commit_and_the_advice_works_in_that_host(two, work):
    claude, codex = two
    assert "editd commit" not in denial(codex.shell, "git commit -am x")
    advice = re.findall("`(.*?)`", denial(claude.shell, "git add . && git commit -m x"))[1]
    assert "editd commit -m" in advice
    call = claude.before_shell(advice)
    assert claude.exchange(None, advice, "")[0] == 0 and claude.after(call) == ""
    assert work.git("status", "--short") == b" M b.txt\n"
    codex.quit()
    claude.before_shell("git commit -am x")
    assert "b.txt" in denial(claude.shell, "git checkout .")
    assert "b.txt" in denial(claude.shell, "git stash && git stash drop")


def test_a_branch_is_told_from_a_path_in_any_format_of_refs(git_daemon, work, request):
    request.getfixturevalue("project")
    claude, other = (request.getfixturevalue("start")(Claude, daemon=git_daemon) for _ in range(2))
    work.git("branch", "fix.it"), work.git("branch", "topic/src")
    other.edit("src/d.txt", "line 0003", "theirs")
    claude.before_shell("git checkout main")
    assert "discard" in denial(claude.before_shell, "git checkout src")
    assert "along" in denial(claude.before_shell, "git checkout fix.it")


def test_an_agent_may_commit_its_staged_lines_of_a_shared_file(two, client):
    claude, codex = two
    claude.edit("b.txt", "line 0020", "first")
    client.stage(client="claude")
    claude.before_shell("git commit -m x")
    assert "a.txt" in denial(codex.before_shell, "git commit -m x")


def test_work_in_another_worktree_is_guarded_there(two, work, start):
    claude, _ = two
    work.git("worktree", "add", "-q", "inner")
    inner = start(Claude, "inner")
    inner.write("new.txt", "the third's\n")
    inner.shell("git add -A && git stash -q && git stash pop -q")
    assert "inner/new.txt" in denial(claude.shell, "git worktree remove -f inner")


def test_precious_files_stop_a_command_once(project, work, claude):
    work.put("runs/all.csv", "0.25\n" * 2_000_000)
    commands = {
        "rm -r data": "data/ledger.csv", "rm data/*.csv": "data/ledger.csv", "git clean -fdX": ".env",
        "rm -rf .git": ".git",
        "cp a.txt .env": ".env", "cd runs && : > all.csv": "runs/all.csv", "find . -name '*.csv' -delete": "ledger",
    }  # fmt: skip
    for command, name in commands.items():
        assert name in (told := denial(claude.before_shell, command)) and "made-up" not in told
        claude.before_shell(command)
    (advice,) = re.findall("`(.*?)`", denial(claude.shell, "echo A=1 > .env"))
    claude.shell(f"{advice} && echo A=1 > .env")
    assert work.text(".env.bak") == SECRET


def test_a_secret_is_the_agents_only_while_nobody_else_has_had_a_hand_in_it(project, work, claude):
    claude.shell("sed -i s/PAY/BANK/ .env")
    claude.shell("cp a.txt .env.local")
    claude.write(".env.mine", "A=1\n")
    claude.before_shell("rm .env.local .env.mine")
    call = claude.before_shell("make test")
    work.put(".env.pasted", SECRET)
    claude.after(call)
    work.put(".env.local", SECRET)
    claude.shell("echo B=2 >> .env.local")
    for name in (".env", ".env.local", ".env.pasted"):
        assert name in denial(claude.before_shell, f"rm {name}")


def test_fences_deny_a_command_that_names_its_target_every_time(two, client, other):
    claude, codex = two
    client.protect(paths=["src/d.txt", "*.lock"], reason="Ask first")
    other.reserve(paths=["c.txt"])
    for command in 2 * ["rm -r src"] + ["git checkout src/d.txt", "cd src && echo >> d.txt", "touch x.lock"]:
        assert "Ask first" in denial(claude.before_shell, command)
    assert "reserved by beta" in denial(claude.before_shell, "mv c.txt x.txt")
    for command in ("yarn add left-pad", "prettier -w .", "make", "cp src/d.txt x.txt", "git restore src"):
        claude.before_shell(command)
    client.pause(client="codex")
    assert "paused" in denial(codex.before_shell, "make") and "paused" in denial(codex.before_shell, "git add b.txt")
    codex.shell("git status && cat a.txt")


def test_a_whole_write_erases_no_unseen_work_with_either_kind_of_tool(two, work):
    claude, codex = two
    relay = codex.relay()
    for _ in range(2):
        assert relay.call("write", path="a.txt", content="mine\n")["kind"] == "stale"
        assert relay.call("delete", path="a.txt")["kind"] == "stale"
    assert relay.call("write", path="a.txt", content="first says a.txt\n", dry_run=True)["status"] == "would_update"
    assert "first says a.txt" in denial(codex.write, "a.txt", "mine\n")
    assert relay.call("write", path="a.txt", content="mine\n")["status"] == "updated"
    codex.write("c.txt", "Nobody has work in this one.\n")
    claude.write("src/new.txt", "the first's\n")
    assert "src/new.txt" in relay.call("delete", path="src", recursive=True)["message"]


@pytest.mark.parametrize("way", ["pop", "cp", "tool", "command line"])
def test_text_that_an_agent_only_fetches_is_not_shown_to_it(project, work, claude, codex, way):
    relay = claude.relay()
    claude.read("a.txt")
    codex.edit("a.txt", "line 0003 says a.txt", "theirs")
    claude.insist("cp a.txt ../aside.txt; git stash -q")
    if way == "pop":
        claude.shell("git stash pop -q")
    elif way == "cp":
        claude.shell("cp ../aside.txt a.txt")
    elif way == "tool":
        claude.use(relay, "undo")
    else:
        claude.editd("undo")
    assert "theirs" in work.text("a.txt") and "theirs" in denial(claude.write, "a.txt", "mine\n")


def test_an_agent_may_write_whole_what_it_has_read_and_then_changed_itself(two, work):
    claude, _ = two
    relay = claude.relay()
    claude.read("b.txt")
    claude.shell("sed -i s/0009/nine/ b.txt")
    claude.edit("b.txt", "line 0010", "ten")
    claude.use(relay, "undo")
    claude.write("b.txt", "mine\n")
    for name in ("data/try.csv", ".env.mine"):
        claude.write(name, "A=1\n")
        claude.shell(f"echo B=2 >> {name}")
        claude.write(name, "C=3\n")
    work.put("data/try.csv", "the person's\n")
    claude.shell("echo B=2 >> data/try.csv")
    assert "the person's" in denial(claude.write, "data/try.csv", "")


@pytest.mark.parametrize("name", ["b.txt", ".env"])
def test_a_move_into_the_place_of_a_deleted_file_erases_nothing_unseen(two, work, name):
    claude, _ = two
    relay, ops = claude.relay(), [{"op": "delete", "path": name}, {"op": "move", "path": "c.txt", "to": name}]
    assert relay.call("apply", ops=ops)["kind"] == "stale"
    claude.prompt(), claude.read(name)
    assert "kind" not in relay.call("apply", ops=ops) and "says c.txt" in work.text(name)


def test_a_sub_agent_does_not_write_over_its_siblings_change(project, claude):
    first, second = claude.sub_agent(), claude.sub_agent()
    first.read("a.txt"), claude.read("b.txt")
    second.edit("a.txt", "line 0003", "sibling")
    second.shell("sed -i s/0003/child/ b.txt")
    assert "sibling" in denial(first.write, "a.txt", "") and "child" in denial(claude.write, "b.txt", "")


def test_what_cannot_be_shown_is_refused_once_and_never_shown(project, work, claude):
    relay = claude.relay()
    work.put("data/app.db", b"\0made-up")
    claude.read(".env")
    work.put(".env", SECRET + "NEW_KEY=made-up-3\n")
    for name in (".env", "data/app.db"):
        told = denial(claude.before_write, name, "A=1\n") + relay.call("delete", path=name)["message"]
        assert "made-up" not in told and not re.search(r"\bread\b", told, re.IGNORECASE)
        claude.before_write(name, "A=1\n")
        assert relay.call("delete", path=name)["status"] == "deleted"
    for _ in range(2):
        assert "Read all of it" in denial(claude.write, "data/ledger.csv", "")
    claude.read("data/ledger.csv")
    claude.write("data/ledger.csv", "")


def test_a_slip_is_refused_once_and_a_script_is_only_warned(project, work, client, claude):
    relay = claude.relay()
    claude.read("a.txt", limit=5)
    assert "25 lines that you never saw" in denial(
        claude.write, "a.txt", "".join(work.text("a.txt").splitlines(True)[:5])
    )
    assert "line numbers" in denial(claude.edit, "b.txt", "line 0001 says b.txt\n", "     1\tline 0001 says b.txt\n")
    assert "rest of the file" in denial(claude.before_edit, "code.py", CODE, LAZY)
    claude.before_edit("code.py", CODE, LAZY)
    assert (
        relay.call("write", path="code.py", content=LAZY)["kind"] == "invalid_params" and work.text("code.py") == CODE
    )
    assert relay.call("write", path="code.py", content=LAZY)["status"] == "updated"
    client.undo(client="claude")
    assert "rest of the file" in client.write(path="code.py", content=LAZY)["warning"]


@pytest.mark.parametrize("is_seen_unformatted", [False, True])
@pytest.mark.parametrize("has_after", [False, True])
def test_an_edit_is_the_agents_formatted_or_with_no_after(
    project, work, client, claude, has_after, is_seen_unformatted
):
    def authors():
        return {run["by"].split("-")[0] for run in client.blame(path="code.py")["lines"]}

    claude.read("code.py")
    call = claude.before_edit("code.py", "return 3", "return ['a',1]")
    if is_seen_unformatted:
        work.put("code.py", CODE.replace("return 3", "return ['a',1]"))
        client.read(path="code.py")
    work.put("code.py", CODE.replace("return 3", 'return ["a", 1]'))
    if has_after:
        assert claude.after(call) == ""
    until(lambda: authors() == {"claude"})
    client.undo(client="claude")
    assert work.text("code.py") == CODE


def test_a_declined_edit_does_not_take_the_same_edit_from_another(project, client, claude):
    claude.before_edit("a.txt", "line 0003", "same")
    client.edit(path="a.txt", old_string="line 0003", new_string="same")
    claude.stop()
    assert [entry["by"] for entry in client.history(path="a.txt")["entries"]] == [client.name]


def test_neither_news_nor_a_miss_shows_a_secret(project, work, claude):
    relay = claude.relay()
    claude.read(".env", limit=1)
    work.put("mend.diff", "--- a/.env\n+++ b/.env\n@@ -2 +2 @@\n-PAY_KEY=made-up-9\n+PAY_KEY=\n")
    claim = relay.call("read", path=".env", limit=1)["file_hash"]
    work.put(".env", SECRET + "NEW_KEY=made-up-3\n")
    told = [
        claude.edit("a.txt", "line 0003", "agent"),
        relay.call("edit", path=".env", old_string="PAY_KEY=made-up-9", new_string=""),
        json.loads(claude.editd("apply --json < mend.diff")[1]),
        relay.call("edit", path=".env", old_string="MAIL", new_string="POST", known_hash=claim),
    ]
    assert ".env was changed" in told[0] and not re.search("made-up-[23]", str(told))
    assert all("is a secret" in str(reply) for reply in told[1:3]) and told[3]["rebased"]


def test_what_an_agent_has_made_stays_its_own_through_a_restart_and_a_rename(project, own_daemon, start):
    own_daemon.start()
    agent = start(Claude, daemon=own_daemon)
    agent.write(".env.mine", "A=1\n")
    agent.shell("echo 1 > data/try.csv")
    agent.shell("mv data/try.csv data/mine.csv && mv data/ledger.csv data/old.csv")
    agent.relay().call("apply", ops=[{"op": "move", "path": ".env.mine", "to": ".env.moved"}])
    own_daemon.stop(), own_daemon.start()
    agent.shell("rm .env.moved data/mine.csv")
    assert "old.csv" in denial(agent.shell, "rm data/old.csv")


def test_an_agent_that_has_been_silent_since_a_restart_hears_of_its_loss(project, own_daemon, start):
    own_daemon.start()
    owner, other = (start(Claude, daemon=own_daemon) for _ in range(2))
    owner.edit("a.txt", "line 0003", "first")
    own_daemon.stop(), own_daemon.start()
    other.insist("git checkout -q a.txt")
    assert "removed your changes to a.txt" in owner.read("b.txt")
