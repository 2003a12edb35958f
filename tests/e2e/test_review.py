"""diff, blame, stage and undo -p, against real git."""

import os
import shutil
import subprocess

import pytest

from lsp.raw import RawEditor
from support.daemon import EDITD
from support.work import numbered

TEXT = numbered(30)


@pytest.fixture(autouse=True)
def repository(work):
    work.git("init", "-q")
    for name in ("a", "b", "src/c"):
        work.put(name, TEXT)
    commit(work, "-A")


@pytest.fixture
def editd(daemon, work):
    return lambda *words, **more: daemon.cli(*words, cwd=more.pop("cwd", work.root), **more)


def commit(work, *added):
    if added:
        work.git("add", *added)
    work.git("commit", "-qm", "step", "--allow-empty")


def change(client, path, number, new):
    return client.edit(path=path, old_string=f"line {number:04}", new_string=new)


def staged(work, path):
    return work.git("show", f":{path}").decode()


def tree_of_index(work):
    return work.git("write-tree")


@pytest.fixture
def two(client, other, work):
    client.checkpoint(name="start")
    change(client, "a", 20, "first")
    change(other, "a", 21, "beta")
    client.edit(path="a", old_string="first", new_string="alpha")
    change(other, "b", 5, "beta")


@pytest.mark.parametrize("since", ["commit", "start"])
def test_every_kind_of_work_is_a_patch_that_git_applies_and_equals_what_is_staged(client, other, work, two, since):
    client.write(path='new dir/é "q".txt', content="no break")
    client.write(path="empty", content="")
    client.apply(ops=[{"op": "move", "path": "src/c", "to": "src/d"}])
    change(client, "src/d", 1, "moved")
    change(other, "src/d", 9, "beta")
    client.apply(patch="diff --git a/b b/b\nold mode 100644\nnew mode 100755\n")
    reply = other.diff(client=client.name, since=since)
    assert [(file["path"], file["status"], file["added"], file["removed"]) for file in reply["files"]] == [
        ("a", "updated", 1, 1),
        ("b", "updated", 0, 0),
        ("empty", "created", 0, 0),
        ('new dir/é "q".txt', "created", 1, 0),
        ("src/c", "deleted", 0, 30),
        ("src/d", "created", 30, 0),
    ]
    work.git("apply", "--cached", stdin=reply["diff"].encode())
    assert (staged(work, "a"), staged(work, "b")) == (TEXT.replace("line 0020", "alpha"), TEXT)
    assert staged(work, "src/d") == TEXT.replace("line 0001", "moved")
    applied = tree_of_index(work)
    work.git("reset", "-q")
    other.stage(client="alpha")
    assert tree_of_index(work) == applied
    theirs = other.diff(client="me", since=since, paths=["src/d"])
    assert ([file["path"] for file in theirs["files"]], theirs["entangled"]) == (["src/d"], [])
    assert theirs["diff"].startswith("diff --git a/src/c b/src/c\n") and "moved" not in theirs["diff"]
    other.stage(client="me")
    assert work.git("diff") == b""


def test_the_whole_diff_is_what_git_sees(client, work, two):
    work.put("untracked", "new\n")
    work.put("binary", b"\0\1")
    (work.root / "src/c").unlink()
    (work.root / "link").symlink_to("a")
    reply = client.diff()
    assert [file["path"] for file in reply["files"]] == ["a", "b", "binary", "link", "src/c", "untracked"]
    work.git("apply", "--cached", stdin=reply["diff"].encode())
    assert work.git("status", "--porcelain", "--no-renames").split(b"\n")[:-1] == [
        *(b"M  a", b"M  b", b"A  link", b"D  src/c", b"A  untracked", b"?? binary")
    ]
    assert [file["path"] for file in client.diff(paths=["src"])["files"]] == ["src/c"]


def test_work_stays_apart_after_anothers_is_committed(client, other, work, two):
    client.stage(client="beta")
    commit(work)
    assert other.diff(client="me")["files"] == []
    work.git("apply", "--cached", stdin=other.diff(client="alpha")["diff"].encode())
    assert work.git("diff") == b""


def test_stage_keeps_what_is_staged_and_can_be_repeated(client, work, two):
    work.put("b.new", work.text("b") + "mine\n").rename(work.root / "b")
    work.git("add", "b")
    client.stage(client="me")
    client.edit(path="a", old_string="alpha", new_string="again")
    assert [file["path"] for file in client.stage(client="me")["files"]] == ["a"]
    assert client.stage(client="me")["files"] == []
    assert (staged(work, "a"), staged(work, "b")) == (TEXT.replace("line 0020", "again"), work.text("b"))


def test_a_name_with_brackets_means_that_file_alone(client, work):
    for name in ("[id].tsx", "i.tsx"):
        client.write(path=name, content=TEXT)
    assert [file["path"] for file in client.stage(client="me", paths=["[id].tsx"])["files"]] == ["[id].tsx"]


def test_entangled_work_is_left_out_and_stages_nothing(client, other, work, editd, two):
    other.edit(path="a", old_string="alpha", new_string="both")
    reply = client.diff(client="beta")
    assert (reply["entangled"], "both" in reply["diff"]) == ([{"path": "a", "with": client.name, "line": 20}], False)
    before, done = tree_of_index(work), editd("stage", "--client", "beta")
    assert (done.returncode, f"a:20 with {client.name}" in done.stderr.decode()) == (1, True)
    assert tree_of_index(work) == before
    assert editd("stage", "--client", "beta", "b").returncode == 0
    other.undo()
    assert client.diff(client="beta")["entangled"] == []


def test_stage_converts_line_ends_and_passes_over_what_git_would(client, work):
    work.put(".gitattributes", "*.bat text eol=crlf\n*.big filter=lfs\n")
    work.put(".gitignore", "*.log\n")
    work.put("run.bat", "one\r\ntwo\r\n")
    commit(work, "-A")
    client.edit(path="run.bat", old_string="two", new_string="2")
    client.write(path="out.log", content="x\n")
    assert client.stage(client="me")["skipped"] == [{"path": "out.log", "reason": "git ignores it"}]
    assert (staged(work, "run.bat"), work.git("diff")) == ("one\n2\n", b"")
    client.write(path="data.big", content="x\n")
    assert "filter" in client.refused("invalid_params", "stage", client="me").message


def test_a_prefix_means_all_for_diff_and_is_ambiguous_for_stage(daemon, client, work, two):
    change(daemon.client(work.root), "a", 2, "twin")
    assert client.diff(client="alpha")["files"][0]["added"] == 2
    client.refused("ambiguous", "stage", client="alpha")
    assert client.name in client.diff(client="nobody")["hint"]


def test_stage_works_before_the_first_commit_and_refuses_outside_a_repository(client, work):
    shutil.rmtree(work.root / ".git")
    client.write(path="new", content="x\n")
    client.refused("invalid_params", "stage", client="me")
    work.git("init", "-q")
    client.stage(client="me")
    assert work.git("ls-files") == b"new\n"


def authors(client, path):
    return [(run["start"], run["end"], run["by"]) for run in client.blame(path=path)["lines"]]


def test_blame_follows_moves_undos_outside_changes_and_typing(daemon, client, other, work, two):
    other.delete(path="a", on_stale="overwrite")
    other.undo()
    other.apply(ops=[{"op": "move", "path": "a", "to": "moved"}])
    assert authors(client, "moved") == [(20, 20, client.name), (21, 21, other.name)]
    work.put("moved", "top\n" + work.text("moved"))
    assert authors(client, "moved") == [(1, 1, "disk"), (21, 21, client.name), (22, 22, other.name)]
    editor = RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {}})
    editor.open(work.root / "moved", "typed\n" + work.text("moved").replace("beta", "mine"), modified=True)
    assert authors(client, "moved") == [(2, 2, "disk"), (22, 22, client.name)]
    assert authors(client, "src/c") == []
    client.refused("not_found", "blame", path="a")


def test_blame_counts_the_lines_of_any_encoding(daemon, work):
    work.put("wide", TEXT.encode("utf-16"))
    commit(work, "-A")
    client = daemon.client(work.root)
    client.checkpoint()
    change(client, "wide", 7, "Ċ")
    assert authors(client, "wide") == [(7, 7, client.name)]


def test_undo_p_takes_back_the_chosen_hunks_of_one_agent(client, other, work, editd, two):
    change(client, "a", 2, "kept")
    client.write(path="new", content="x\n")
    done = editd("undo", "-p", "--client", "alpha", stdin=b"n\n?\ny\ny\n")
    assert done.returncode == 0 and b"+alpha" in done.stdout and b"+beta" not in done.stdout
    assert work.text("a") == TEXT.replace("line 0002", "kept").replace("line 0021", "beta")
    assert "new" not in work.names()
    assert [(file["path"], file["added"]) for file in client.diff(client="me")["files"]] == [("a", 1)]
    client.undo(change_id=client.history(limit=1)["entries"][0]["change_id"])
    assert "alpha" in work.text("a") and "new" in work.names()


def test_a_hunk_that_has_changed_is_not_undone_but_one_that_has_moved_is(client, other, work, two):
    (hunk,) = client.diff(client="me", hunks=True)["files"][0]["hunks"]
    assert (hunk["line"], hunk["old"][:9], hunk["new"][:5]) == (20, "line 0020", "alpha")
    client.edit(path="a", old_string="alpha", new_string="newer")
    other.refused("stale", "undo_hunks", hunks=[hunk["id"]], client="alpha")
    client.undo()
    change(other, "a", 1, "one\nmore")
    other.undo_hunks(hunks=[hunk["id"]], client="alpha")
    assert work.text("a") == TEXT.replace("line 0001", "one\nmore").replace("line 0021", "beta")


def test_undoing_a_hunk_never_discards_what_a_person_has_typed(daemon, client, work, two):
    (hunk,) = client.diff(client="me", hunks=True)["files"][0]["hunks"]
    editor, saved = RawEditor(daemon).start(work.root, "plugged", experimental={"editd": {}}), work.text("a")
    editor.open(work.root / "a", "typed\n" + saved, modified=True)
    client.refused("stale", "undo_hunks", hunks=[hunk["id"]], client="me")
    assert (client.read(path="a")["content"], work.text("a")) == ("typed\n" + saved, saved)


def test_the_commands_read_like_gits(client, other, work, editd, two):
    assert editd("diff", "--stat").stdout.decode() == (
        " a | 4 ++--\n b | 2 +-\n 2 files changed, 3 insertions(+), 3 deletions(-)\n"
    )
    assert editd("diff", "--client", "alpha", "--stat", "../a", cwd=work.root / "src").stdout.startswith(b" ../a | 2")
    lines = editd("blame", "a").stdout.decode().splitlines()
    assert (len(lines), lines[0].split()[0], lines[19].split()[1]) == (30, "1)", client.name)
    assert len({line.index(")") for line in lines}) == 1
    first, stat, *_ = editd("log", "--oneline", "--stat").stdout.decode().splitlines()
    assert (first.split()[-3:], stat) == ([other.name, "edit", "b"], " b | 2 +-")


def test_the_logs_stat_gives_no_count_for_a_file_without_a_copy(client, work, editd):
    client.apply(ops=[{"op": "write", "path": path, "content": "A=1\n"} for path in (".env", "new")])
    lines = editd("log", "--oneline", "--stat", "--client", client.name).stdout.decode().splitlines()
    assert lines[1:] == [" new | 1 +", " 1 file changed, 1 insertion(+)", "    created .env (no copy)"]


def test_completions_offer_clients_changes_and_checkpoints_as_plain_text(daemon, client, work, two):
    daemon.client(work.root, "$(touch hacked)").write(path="x", content="")
    env = {**daemon.env, "PATH": f"{os.path.dirname(EDITD)}:{os.environ['PATH']}"}

    def offered(line):
        words = line.split(" ")
        script = f'eval "$(editd completions bash)"; COMP_WORDS=("$@"); COMP_CWORD={len(words) - 1}; _editd; '
        command = ["bash", "-c", script + 'printf "%s\\n" "${COMPREPLY[@]}"', "bash", *words]
        return subprocess.run(command, env=env, cwd=work.root, capture_output=True, text=True).stdout.split("\n")[:-1]

    assert offered("editd diff --client al") == offered("editd pause al") == [client.name]
    assert offered("editd restore st") == offered("editd log --since st") == ["start"]
    assert client.history(limit=1)["entries"][0]["change_id"] in offered("editd undo ")
    assert offered("editd stage --client ")[0].startswith("\\$\\(touch") and "hacked" not in work.names()
