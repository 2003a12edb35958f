import json
import os
import signal
import subprocess
import sys

import pytest

from support.daemon import EDITD
from support.waiting import PATIENCE
from support.work import numbered

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
PATCH = b"--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n"


@pytest.mark.parametrize("locale", [{}, ASCII_LOCALE])
def test_bytes_pass_untouched_in_any_locale(editd, work, locale):
    data = "é\r\nb\rc\x0c\u2028🙂".encode()
    assert editd("write", "ü.txt", stdin=data, env=locale).stdout == "created ü.txt\n".encode()
    assert editd("read", "ü.txt", env=locale).stdout == work.data("ü.txt") == data
    editd("edit", "ü.txt", "--old", "é", "--new", "-ß", env=locale)
    assert work.data("ü.txt") == data.replace("é".encode(), "-ß".encode())


def test_text_that_is_not_utf8_is_refused(editd, work):
    work.put("a.txt", "one\n")
    piped = editd("write", "a.txt", stdin=b"ok\ncaf\xe9\n")
    assert piped.returncode == 1 and b"line 2" in piped.stderr
    given = editd("edit", "a.txt", "--old", "one", "--new", os.fsdecode(b"\xe9"), "--json", env=ASCII_LOCALE)
    assert json.loads(given.stdout)["data"]["kind"] == "encoding"
    assert work.text("a.txt") == "one\n"


def test_a_file_name_need_not_be_utf8(editd, work):
    name = os.fsdecode(b"caf\xe9.txt")
    assert editd("write", name, stdin=b"one\n").stdout == b"created caf\xe9.txt\n"
    assert editd("read", name).stdout == work.data(name) == b"one\n"


def test_a_closed_stdin_does_not_empty_the_file(daemon, work):
    work.put("a.txt", "one\n")
    done = subprocess.run(["sh", "-c", '"$0" write a.txt <&-', EDITD], cwd=work.root, env=daemon.env)
    assert (done.returncode, work.text("a.txt")) == (1, "one\n")


def test_endless_stdin_is_refused(daemon, spawn):
    with open("/dev/zero", "rb") as zeros:
        process = spawn(daemon, "write", "a.txt", stdin=zeros)
    assert process.wait(PATIENCE) == 1 and b"limit" in process.stderr.read()


def test_read_prints_a_long_file_whole_or_says_that_it_did_not(editd, work):
    data = work.put("a.txt", numbered(50_000) + "x" * 300_000).read_bytes()
    assert editd("read", "a.txt").stdout == data
    part = editd("read", "a.txt", "--max-size", 100)
    assert part.stdout == numbered(4).encode() and b"--offset 5" in part.stderr


def test_read_says_when_its_output_is_not_the_file(editd, work):
    work.put("blob", b"\0\1")
    work.put("old.txt", b"caf\xe9\n")
    assert (editd("read", "blob").returncode, editd("read", "blob").stdout) == (1, b"")
    assert b"--encoding" in editd("read", "old.txt").stderr
    assert editd("read", "old.txt", "--encoding", "latin-1").stdout == "café\n".encode()


def test_a_closed_pipe_is_quiet(daemon, spawn, work):
    work.put("a.txt", numbered(50_000))
    process = spawn(daemon, "read", "a.txt")
    process.stdout.close()
    assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")


def test_a_full_disk_under_stdout_is_reported(daemon, spawn, work):
    work.put("a.txt", "one\n")
    with open("/dev/full", "wb") as full:
        process = spawn(daemon, "read", "a.txt", stdout=full)
    assert (process.wait(PATIENCE), process.stderr.read()) == (1, b"editd: No space left on device.\n")


def test_the_exit_status_tells_refused_from_stale(editd, work):
    work.put("a.txt", numbered(30))
    claim = json.loads(editd("--json", "read", "a.txt").stdout)["content_hash"]
    assert editd("edit", "a.txt", "--old", "line 0007", "--new", "").returncode == 0
    stale = editd("write", "a.txt", "--known-hash", claim, stdin=b"x")
    assert (stale.returncode, stale.stdout) == (3, b"") and b"-line 0007" in stale.stderr
    refused = editd("write", "a.txt", "--no-overwrite", "--json")
    assert (refused.returncode, json.loads(refused.stdout)["data"]["kind"]) == (1, "exists")


def test_a_near_miss_is_shown(editd, work):
    work.put("a.py", "\tretries = 3\n")
    assert editd("edit", "a.py", "--old", "    retries = 3", "--new", "").stderr.endswith(b"retries = 3\n")


def test_a_refusal_names_flags_and_leaves_paths_alone(editd, work):
    work.put("a.py", "x = 1\nx = 1\nfind(text, start_line, end)\n")
    twice = editd("edit", "a.py", "--old", "x = 1", "--new", "").stderr
    assert twice.startswith(b"editd: --old matches") and b"--start-line and --end-line" in twice
    assert b"pass --replace-all." in twice
    assert b"replace_all" in editd("edit", "a.py", "--old", "x = 1", "--new", "", "--json").stdout
    assert b"--no-overwrite" in editd("write", "a.py", "--no-overwrite", "--content", "").stderr
    assert b" dry_run/dry_run.py " in editd("edit", "dry_run/dry_run.py", "--old", "a", "--new", "b").stderr
    assert b"dry_run does not exist" in editd("edit", "dry_run", "--old", "a", "--new", "b").stderr
    assert b"--max-size is 0" in editd("read", "a.py", "--max-size", "0").stderr
    assert b"raise --max-matches" in editd("grep", "x", "--max-matches", "1").stderr
    assert b"leave out -E" in editd("replace", "-E", "(", "x").stderr


@pytest.mark.parametrize(
    "words",
    [
        ("replace", "one", "two"),
        ("protect",),
        ("unprotect",),
        ("pause",),
        ("release", "--force"),
        ("restore", "commit"),
        ("undo", "--client"),
        ("stage", "--client", "cli"),
    ],
)
def test_a_scripts_empty_variable_does_not_stand_for_everything(editd, work, words):
    work.put("a.txt", "one\n")
    done = editd(*words, "")
    assert (done.returncode, work.text("a.txt")) == (2, "one\n") and b"is empty" in done.stderr


def test_a_deleted_current_folder_is_named_as_the_fault(daemon, work):
    script = 'mkdir gone; cd gone; rmdir ../gone; "$0" read a.txt'
    done = subprocess.run(["sh", "-c", script, EDITD], cwd=work.root, env=daemon.env, capture_output=True)
    assert done.returncode == 1 and b"current folder" in done.stderr


def test_call_prints_json_whatever_happens(editd, work):
    work.put("a.txt", "one\n")
    assert json.loads(editd("call", "read", "-", stdin=b'{"path": "a.txt"}').stdout)["content"] == "one\n"
    assert json.loads(editd("call", "nothing").stdout)["code"] == -32601
    assert editd("call", "read", "{path}").returncode == 2


def test_paths_go_from_the_current_folder(editd, work):
    work.git("init")
    for name in ("top.py", "[id]/a.py", "[id]/deep/b.py", "i/c.py"):
        work.put(name, "needle\n")
    here = {"cwd": "[id]"}
    assert editd("edit", "../top.py", "--old", "\n", "--new", "s\n", **here).stdout == b"edited ../top.py\n"
    assert editd("grep", "needle", **here).stdout == b"a.py:1:needle\ndeep/b.py:1:needle\n"
    assert editd("grep", "-l", "needle", "*.py", **here).stdout == b"a.py\ndeep/b.py\n"
    assert editd("grep", "-c", "needle", "../*.py", **here).stdout == b"../top.py:1\n"
    assert editd("glob", "*.py", **here).stdout == b"a.py\n"
    assert editd("batch-read", "*.py", **here).stdout == b"==> a.py <==\nneedle\n"
    assert editd("search", "needle", cwd="i").stdout == b"c.py:1:needle\n"


def test_grep_prints_every_match_and_parts_groups_as_ripgrep_does(editd, work):
    work.put("a.txt", numbered(300))
    assert len(editd("grep", "line").stdout.splitlines()) == 300
    lines = editd("grep", "-iC1", "LINE 000[16]").stdout.splitlines()
    assert [line[:8] for line in lines] == [b"a.txt:1:", b"a.txt-2-", b"--", b"a.txt-5-", b"a.txt:6:", b"a.txt-7-"]
    assert b"more" in editd("grep", "line", "--max-matches", 2).stderr


def test_apply_takes_a_file_or_stdin(editd, work):
    work.put("a.txt", "one\n")
    work.put("fix.patch", PATCH)
    assert editd("apply", "fix.patch", "--dry-run").stdout.count(b"+two") == 1
    assert work.text("a.txt") == "one\n"
    assert editd("apply", stdin=PATCH).returncode == 0
    assert work.text("a.txt") == "two\n"
    assert editd("apply", "missing.patch").stderr == b"editd: missing.patch: No such file or directory.\n"


def test_the_other_methods_have_commands(editd, work):
    gif = work.put("a.gif", b"GIF89a\x01\x00\x01\x00\x00\x00\x00;").read_bytes()
    work.put("a.py", "def f():\n    return 1\n")
    assert editd("read-image", "a.gif").stdout == gif
    assert editd("read", "a.py", "--outline").stdout.startswith(b"1-2\t")
    assert editd("edit-preview", "a.py", "--old", "return").stdout.startswith(b"line 2\n")
    assert editd("warm", "a.py").stdout == b"loaded 1 file\n"
    assert editd("clear").stdout.startswith(b"dropped ")
    assert b"refusals" in editd("stats").stdout
    partly = editd("batch-edit", "a.py", "--partial", stdin=b'[["1", "2"], ["nope", ""]]')
    assert b"Edit 1 was left out" in partly.stderr and "return 2" in work.text("a.py")
    clock = editd("changes").stdout.decode().strip()
    assert editd("delete", "a.py").stdout == b"deleted a.py\n"
    assert editd("changes", "--since", clock).stdout.split()[:2] == [b"deleted", b"a.py"]


def test_watch_prints_changes_until_ctrl_c(daemon, spawn, client):
    process = spawn(daemon, "watch", "*.py", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    process.stderr.readline()
    client.write(path="a.txt", content="")
    client.write(path="src/a.py", content="a\nb\n")
    when, *words = process.stdout.readline().decode().split()
    assert (when.count(":"), words) == (2, ["created", "src/a.py", "+2", "by", client.name])
    client.edit(path="src/a.py", old_string="b", new_string="c")
    assert process.stdout.readline().decode().split()[1:5] == ["modified", "src/a.py", "+1", "-1"]
    process.send_signal(signal.SIGINT)
    assert (process.wait(PATIENCE), process.stderr.read()) == (130, b"")


def test_log_reads_like_git_log(editd, client, other):
    first = client.write(path="a.txt", content="one\n")["change_id"]
    other.write(path="b.txt", content="two\n")
    shown = editd("log", "-p", "a.txt").stdout.decode()
    assert shown.startswith(f"change {first}\nAuthor: {client.name}\n") and shown.endswith("+one\n")
    assert editd("log", "-n1").stdout == editd("log", "--client", other.name).stdout != editd("log").stdout
    assert editd("log", "--forget", "a.txt").stdout == b"forgot 1 record of a.txt\n"
    assert editd("log", "a.txt").stdout == b""


def test_a_bare_undo_takes_back_the_latest_change_and_says_which(editd, client, work):
    work.put("a.txt", "one\n")
    change = client.edit(path="a.txt", old_string="one", new_string="two")["change_id"]
    assert editd("undo", "").returncode == 2
    assert b"+one" in editd("undo", "--dry-run").stdout and work.text("a.txt") == "two\n"
    assert editd("undo").stdout.decode().startswith(f"undid change {change} (edit by {client.name}, ")
    assert work.text("a.txt") == "one\n"


def test_undoing_chosen_hunks_says_how_to_take_that_back(editd, client, work):
    client.write(path="a.txt", content="one\n")
    done = editd("undo", "-p", "--show-diff", stdin=b"y\n")
    assert (done.returncode, work.names()) == (0, [])
    editd(*done.stderr.decode().split()[-2:])
    assert work.text("a.txt") == "one\n"


def test_diff_says_when_a_path_names_nothing(editd, work):
    work.put("a.txt", "one\n")
    editd("checkpoint", "start")
    assert b"--since" in editd("diff", "HEAD").stderr
    assert editd("diff", "--since", "start", "a.txt", "*.py").stderr == b""


def test_show_says_when_its_output_is_not_the_file(editd, work):
    work.put("a.txt", numbered(50))
    work.put("old.txt", b"caf\xe9\n")
    editd("checkpoint", "start")
    assert editd("show", "start:a.txt").stderr == b""
    assert b"editd show --offset 5" in editd("show", "start:a.txt", "--max-size", 100).stderr
    assert b"--encoding" in editd("show", "start:old.txt").stderr


def test_restore_takes_its_point_as_an_option_too(editd, work):
    editd("checkpoint", "start")
    editd("write", "a.txt")
    editd("write", "b.txt")
    editd("restore", "--to", "start", "a.txt")
    assert work.names() == ["b.txt"]


def test_colour_and_the_pager_are_for_terminals(editd, on_terminal, work):
    work.put("a.txt", "one\n")
    assert "\x1b[32m+two" in on_terminal("edit", "a.txt", "--old", "one", "--new", "two")
    assert "\x1b" not in on_terminal("log", "-p", "--no-pager", NO_COLOR="1")
    assert on_terminal("log", PAGER="sed s/^/paged:/").startswith("paged:\x1b[33mchange")
    assert editd("log", "-p", env={"PAGER": "false"}).stdout.startswith(b"change")


@pytest.mark.parametrize("words", [("read", "a.txt"), ("mcp",)])
def test_a_read_and_a_relay_load_nothing_slow(daemon, work, words):
    work.put("a.txt", "")
    code = "import sys; b = set(sys.modules); from editd_client.main import main; main(); print(*set(sys.modules) - b)"
    command = [sys.executable, "-c", code, *words]
    done = subprocess.run(command, input="", cwd=work.root, env=daemon.env, capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert "editd_client.link" in loaded
    assert not loaded & {"argparse", "enum", "json", "re", "socket", "subprocess", "typing"}
