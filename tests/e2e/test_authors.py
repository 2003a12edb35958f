"""What `diff`, `stage` and `undo` by client say and leave out, in the cases that a quiet day does not have."""

import json
import os
import pty
import subprocess

import pytest

from support.daemon import EDITD
from support.shell import repository, shell
from support.work import numbered

TEXT = numbered(30)


@pytest.fixture(autouse=True)
def started(daemon, work):
    repository(work, {"a": TEXT, "b": TEXT.replace("says", "has")})
    daemon.client(work.root, "starter").checkpoint()


def change(client, path, number, new):
    return client.edit(path=path, old_string=f"line {number:04}", new_string=new)


def staged(work, path):
    return work.git("show", f":{path}").decode()


def rows(client, name, **more):
    lines = client.diff(client=name, **more)["diff"].splitlines()
    return [" ".join(line.split()[:-2]) for line in lines if line[:1] in "+-" and line[:3] not in ("+++", "---")]


@pytest.fixture
def guessed(daemon, client, work):
    """An agent that has changed a line of `a` with its shell, and perhaps line 9 of it too."""

    def run(command, meanwhile):
        call = {"session_id": str(work.root), "cwd": str(work.root), "tool_name": "Bash", "tool_use_id": command}
        for event in ("PreToolUse", "PostToolUse"):
            payload = {**call, "hook_event_name": event, "tool_input": {"command": command}}
            daemon.cli("hook", "claude", cwd=work.root, stdin=json.dumps(payload).encode())
            shell(work, meanwhile if event == "PreToolUse" else ":")

    run(*["sed -i 's/line 0005/own/' a"] * 2)
    run("make", "sed -i 's/line 0009/guessed/' a")
    return client.history(limit=1)["entries"][0]["maybe"][0], run


def on_terminal(daemon, work, answers, *words):
    ours, theirs = pty.openpty()
    with open(ours, "wb", buffering=0) as keys, open(theirs, "rb") as terminal:
        keys.write(answers)
        streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE}
        return subprocess.run([EDITD, *words], cwd=work.root, env=daemon.env, timeout=60, **streams)


def test_what_is_only_maybe_its_own_is_named_and_can_be_included(client, work, guessed):
    name, _ = guessed
    maybe = [{"path": "a", "change_id": client.history(limit=1)["entries"][0]["change_id"]}]
    assert (client.diff(client=name[:4])["clients"], client.diff(client=name)["maybe"]) == ([name], maybe)
    assert rows(client, name, maybe=True) == ["-line 0005", "+own", "-line 0009", "+guessed"]
    assert (client.stage(client=name)["maybe"], staged(work, "a")) == (maybe, TEXT.replace("line 0005", "own"))
    assert (client.undo(client=name)["maybe"], staged(work, "a")) == (maybe, TEXT)
    assert "maybe" in client.refused("not_found", "undo", client=name).message
    assert "maybe" not in client.undo(client=name, maybe=True) and work.text("a") == TEXT


def test_a_refusal_that_maybe_would_lift_says_so(daemon, client, work, guessed):
    name, run = guessed
    run("make again", "sed -i s/own/other/ a")
    for command in ("stage", "undo"):
        done = daemon.cli(command, "--client", name, cwd=work.root)
        assert done.returncode and b"--maybe" in done.stderr
    client.stage(client=name, maybe=True)
    assert work.git("diff") == b""


def test_an_author_who_is_corrected_counts_at_once(client, guessed):
    assert rows(client, "me") == []
    client.assign(to="me", paths=["a"])
    assert rows(client, "me") == ["-line 0009", "+guessed"]


def test_a_terminal_is_asked_about_maybe_and_about_committed_work(daemon, work, guessed):
    name, _ = guessed
    on_terminal(daemon, work, b"n\n", "stage", "--client", name)
    assert "guessed" not in staged(work, "a")
    assert b"+guessed" in on_terminal(daemon, work, b"y\n", "diff", "--no-pager", "--client", name).stdout
    work.git("commit", "-qm", "own")
    assert on_terminal(daemon, work, b"y\nn\n", "undo", "--client", name).returncode == 1
    assert "guessed" in work.text("a")
    on_terminal(daemon, work, b"y\ny\n", "undo", "--client", name)
    assert work.text("a") == TEXT


def test_work_in_a_secret_or_a_submodule_is_named(client, work):
    shell(work, "git init -q lib && echo .env > .gitignore")
    for path in (".env", "key.pem", "lib/file"):
        client.write(path=path, content="text\n")
    for reply in (client.diff(client="me"), client.stage(client="me")):
        assert ([one["path"] for one in reply["skipped"]], reply["files"]) == ([".env", "key.pem", "lib/file"], [])


def test_an_undo_leaves_work_in_a_submodule_unless_it_is_named(client, work):
    shell(work, "git clone -q . lib && git submodule -q add ./lib lib")
    for path in ("a", "lib/a"):
        change(client, path, 5, "alpha")
    reply = client.undo(client="me")
    assert ([one["path"] for one in reply["skipped"]], work.text("a")) == (["lib/a"], TEXT)
    assert "submodule" in client.refused("not_found", "undo", client="me").data["skipped"][0]["reason"]
    assert "alpha" in work.text("lib/a")
    assert "skipped" not in client.undo(client="me", paths=["lib"])
    assert work.text("lib/a") == TEXT


def test_a_change_is_assigned_by_its_path_after_a_stash_and_a_rename(client, work):
    for command in ("echo more >> a", "git -c user.name=t -c user.email=t@example.com stash -q", "git stash pop -q"):
        shell(work, command)
        client.history()
    client.apply(ops=[{"op": "move", "path": "a", "to": "c"}])
    client.assign(to="me", paths=["c"])
    client.stage(client="me")
    assert staged(work, "c") == TEXT + "more\n"
    assert client.assign(to="me", paths=["c"])["assigned"] == []


@pytest.mark.parametrize("by_hunk", [False, True])
def test_an_undo_takes_just_its_lines_out_of_the_index(client, other, work, by_hunk):
    change(client, "a", 5, "alpha")
    change(other, "a", 6, "beta")
    client.write(path="new", content="x\n")
    client.apply(ops=[{"op": "move", "path": "b", "to": "c"}])
    work.git("add", "-A")
    change(other, "a", 20, "later")
    hunks = [hunk["id"] for file in client.diff(client="me", hunks=True)["files"] for hunk in file["hunks"]]
    reply = client.undo_hunks(client="me", hunks=hunks) if by_hunk else client.undo(client="me")
    assert (reply["unstaged"], work.git("status", "-s")) == (["a", "b", "c", "new"], b"MM a\n")
    assert staged(work, "a") == TEXT.replace("line 0006", "beta")


def test_a_locked_index_does_not_keep_the_files_from_being_undone(client, work):
    change(client, "a", 5, "alpha")
    client.stage(client="me")
    work.put(".git/index.lock", "")
    reply = client.undo(client="me")
    assert (work.text("a"), reply["still_staged"], "locked" in reply["hint"]) == (TEXT, ["a"], True)


def test_work_that_is_stashed_is_not_called_undone(client, work):
    change(client, "a", 5, "alpha")
    work.git("stash")
    change(client, "b", 5, "alpha")
    assert [one["path"] for one in client.undo(client="me")["skipped"]] == ["a"]
    work.git("stash", "pop")
    client.undo(client="me")
    assert work.git("status", "-s") == b""


def test_work_that_a_restore_brought_back_can_be_undone_again(client, other, work):
    change(client, "a", 5, "alpha")
    other.checkpoint(name="with")
    other.undo(client=client.name)
    other.restore(to="with")
    assert (rows(other, "me"), rows(client, "me")) == ([], ["-line 0005", "+alpha"])
    other.undo(client=client.name)
    assert work.text("a") == TEXT


@pytest.mark.parametrize("setting", ["git config core.autocrlf true", "echo '* text=auto' > .git/info/attributes"])
def test_line_ends_are_gits_in_the_index_and_the_files_on_disk(client, other, work, setting):
    change(other, "b", 1, "so that the answer is kept")
    rows(other, "me")
    shell(work, setting)
    work.put("a", crlf := TEXT.replace("\n", "\r\n"))
    change(client, "a", 5, "alpha")
    change(other, "a", 6, "beta")
    assert (rows(client, "disk"), "\r" in client.diff()["diff"]) == ([], False)
    client.stage(client="me")
    assert staged(work, "a") == TEXT.replace("line 0005", "alpha")
    client.undo(client="me")
    assert (work.data("a").decode(), staged(work, "a")) == (crlf.replace("line 0006", "beta"), TEXT)
    client.undo_hunks(hunks=[hunk["id"] for hunk in client.diff(hunks=True)["files"][0]["hunks"]])
    assert work.data("a").decode() == crlf


def test_a_mode_counts_only_where_git_tracks_it(client, work):
    assert client.diff()["files"] == []
    (work.root / "b").chmod(0o755)
    assert [file["path"] for file in client.diff()["files"]] == ["b"]
    work.git("config", "core.filemode", "false")
    assert client.diff()["files"] == []
    change(client, "b", 5, "alpha")
    client.stage(client="me")
    assert (work.git("ls-files", "-s", "b")[:6], work.git("diff")) == (b"100644", b"")


def test_a_binary_file_is_one_authors_or_entangled(client, other, work):
    work.put("image", b"\0one")
    client.assign(to="me", paths=["image"])
    assert [file["path"] for file in client.stage(client="me", dry_run=True)["files"]] == ["image"]
    work.put("image", b"\0two")
    assert client.diff(client="me")["entangled"] == [{"path": "image", "with": "disk", "line": 1}]
    client.refused("stale", "undo", client="me")


def test_work_whose_patch_would_not_parse_is_entangled(client, other, work):
    work.put("m.py", "def f():\n    one()\n    two()\n")
    shell(work, "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm m")
    other.edit(path="m.py", old_string="def f():\n", new_string="def f():\n  try:\n")
    client.write(path="m.py", content="  finally:\n    three()\n", append=True)
    assert [(one["path"], one["with"]) for one in client.diff(client="me")["entangled"]] == [("m.py", other.name)]


def test_work_in_a_file_that_another_renamed_is_staged_and_undone_without_the_rename(client, work):
    change(client, "a", 5, "alpha")
    os.rename(work.root / "a", work.root / "z")
    client.stage(client="me")
    assert (staged(work, "a"), work.git("ls-files")) == (TEXT.replace("line 0005", "alpha"), b"a\nb\n")
    client.undo(client="me")
    assert (work.text("z"), staged(work, "a")) == (TEXT, TEXT)


def test_a_file_that_is_moved_and_replaced_by_a_new_one_is_all_the_movers(client, work):
    client.apply(ops=[{"op": "move", "path": "a", "to": "z"}])
    client.write(path="a", content="see z\n")
    change(client, "z", 5, "alpha")
    client.stage(client="me")
    assert work.git("status", "-s", "--no-renames") == b"M  a\nA  z\n"
    client.undo(client="me")
    assert (work.names(), work.text("a"), work.git("status", "-s")) == (["a", "b"], TEXT, b"")


def test_an_answer_that_is_kept_follows_new_files_ignore_rules_and_commits(client, work):
    def paths():
        return [file["path"] for file in client.diff()["files"]]

    assert paths() == []
    work.put("d/new", "x\n")
    assert paths() == ["d/new"]
    work.put(".gitignore", "d\n")
    assert paths() == [".gitignore"]
    work.git("add", "-A")
    work.git("commit", "-qm", "ignore")
    assert paths() == []
    (work.root / ".gitignore").unlink()
    assert paths() == [".gitignore", "d/new"]


@pytest.mark.parametrize("undone", ["the agent", "the rename"])
def test_work_follows_a_file_that_is_renamed_and_changed_at_once(client, work, undone):
    change(client, "a", 5, "alpha")
    shell(work, "sed 's/line 0020/mover/' a > z && rm a b && echo other > c")
    assert rows(client, "me") == ["-line 0005", "+alpha"]
    if undone == "the agent":
        client.undo(client="me")
        assert (work.names(), work.text("z")) == (["c", "z"], TEXT.replace("line 0020", "mover"))
    else:
        client.undo(anyone=True)
        assert (work.names(), work.text("a")) == (["a", "b"], TEXT.replace("line 0005", "alpha"))


@pytest.mark.parametrize("encode", [lambda text: text.encode("utf-16"), lambda text: text.replace("\n", "\r").encode()])
def test_work_is_undone_in_a_file_whose_lines_git_does_not_see(client, other, work, encode):
    work.put("a", encode(TEXT))
    change(client, "a", 5, "alpha")
    change(other, "a", 20, "beta")
    client.undo(client="me")
    assert work.data("a") == encode(TEXT.replace("line 0020", "beta"))


def test_a_line_between_an_addition_and_a_removal_is_in_no_hunk(client, work):
    client.write(
        path="a", content=TEXT.replace("line 0005", "new says something\nline 0005").replace(TEXT[125:150], "")
    )
    (file,) = client.diff(client="me", hunks=True)["files"]
    assert (rows(client, "me"), file["added"], len(file["hunks"])) == (["+new", "-line 0006"], 1, 2)


def test_a_rename_that_was_stashed_and_popped_is_undone_as_uncommitted_work(client, work):
    client.apply(ops=[{"op": "move", "path": "a", "to": "z"}])
    for words in (("stash", "-u"), ("stash", "pop")):
        work.git(*words)
        client.history()
    client.undo(client="me", since="commit")
    assert (work.names(), work.git("status", "-s")) == (["a", "b"], b"")
