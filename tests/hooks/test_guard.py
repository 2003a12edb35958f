"""What a "before" hook denies, and what it lets through."""

import os

import pytest

from hooks.fakes import Denied
from lsp.raw import RawEditor
from support.work import numbered

TEXT = "one\ntwo\nthree\n"


def is_denied(before, *arguments):
    try:
        before(*arguments)
    except Denied:
        return True
    return False


def test_a_write_that_is_behind_is_denied_once_with_the_diff(agent, work):
    file = work.put("a.txt", TEXT)
    agent.read("a.txt")
    stamp = file.stat()
    work.put("a.txt", "one\ntwo\nTHEIR\n")
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    with pytest.raises(Denied, match=r"(?s)a\.txt has changed.*-three\n\+THEIR"):
        agent.write("a.txt", "mine\n")
    agent.write("a.txt", "mine\nTHEIR\n")


def test_an_agents_own_changes_never_put_it_behind(agent, work):
    work.put("a.txt", TEXT)
    agent.read("a.txt")
    assert agent.edit("a.txt", "two", "TWO") == agent.write("a.txt", "1\n") == agent.write("a.txt", "2\n") == ""


def test_a_change_too_large_to_show_needs_a_read(claude, work):
    work.put("a.txt", numbered(3000))
    claude.read("a.txt")
    work.put("a.txt", numbered(1500) + numbered(1500, "other"))
    for _ in range(2):
        with pytest.raises(Denied, match=r"too large to show.*lines 1501 to 3000"):
            claude.write("a.txt", "mine\n")
        claude.read("a.txt", 1400, 1000)
    claude.read("a.txt", 2400, 1000)
    claude.write("a.txt", "mine\n")


def test_a_denial_that_says_the_file_is_gone_counts_as_shown(claude, work):
    file = work.put("a.txt", TEXT)
    claude.read("a.txt")
    file.unlink()
    with pytest.raises(Denied, match="deleted"):
        claude.write("a.txt", "mine\n")
    claude.write("a.txt", "mine\n")


def test_an_edit_goes_ahead_while_its_anchor_is_there_and_the_agent_stays_behind(agent, work):
    work.put("a.txt", TEXT)
    agent.read("a.txt")
    work.put("a.txt", "one\ntwo\nTHEIR\n")
    assert "+THEIR" in agent.edit("a.txt", "two", "TWO")
    with pytest.raises(Denied, match="THEIR"):
        agent.write("a.txt", "mine\n")


@pytest.mark.parametrize("theirs", ["a = 2\nb()\n", "if c:\n    a = 1\n    b()\n"])
def test_an_anchor_that_no_longer_matches_exactly_is_denied(agent, work, theirs):
    work.put("a.py", "a = 1\nb()\n")
    agent.read("a.py")
    work.put("a.py", theirs)
    with pytest.raises(Denied, match="no longer"):
        agent.before_edit("a.py", "a = 1\nb()", "a = 1\nd()")


def test_a_missing_anchor_is_the_hosts_business_if_nobody_changed_the_file(claude, work):
    work.put("a.txt", TEXT)
    claude.read("a.txt")
    assert not is_denied(claude.before_edit, "a.txt", "absent", "x")
    work.put("a.txt", TEXT + "THEIR\n")
    assert is_denied(claude.before_edit, "a.txt", "absent", "x")


def test_an_anchor_matches_across_crlf(agent, work):
    work.put("a.txt", "one\r\ntwo\r\n")
    agent.read("a.txt")
    work.put("a.txt", "one\r\ntwo\r\nmore\r\n")
    assert not is_denied(agent.before_edit, "a.txt", "one\ntwo", "1\n2")
    assert is_denied(agent.before_edit, "a.txt", "one\nmore", "1\n2")


def test_a_read_counts_for_the_text_that_was_shown_and_not_for_a_later_one(claude, work):
    work.put("a.txt", "one\nTHEIR\n")
    claude.read("a.txt", shown="one\ntwo\n")
    with pytest.raises(Denied, match="THEIR"):
        claude.write("a.txt", "mine\n")


@pytest.mark.parametrize("later", ["one\ntwo\n", "one\ntwo\nthree\nfour\n", "other\n"])
def test_so_does_a_read_in_the_shell(codex, work, later):
    work.put("a.txt", TEXT)
    call = codex.before_shell("cat a.txt")
    work.put("a.txt", later)
    codex.after(call, TEXT)
    with pytest.raises(Denied):
        codex.write("a.txt", "mine\n")


@pytest.mark.parametrize(
    ("command", "shows_line_20"),
    [
        ("cat -n sub/a.txt", True),
        ("cd sub && sed -n '18,22p' a.txt", True),
        ("nl -ba sub/a.txt | sed -n 20p", True),
        ("head -20 sub/a.txt; echo done", True),
        ("tail -n 11 sub/a.txt", True),
        ("tail -n 10 sub/a.txt", False),
        ("head sub/a.txt", False),
        ("cat sub/a.txt > /dev/null", False),
        ("cat sub/a.txt | wc -l", False),
        ("true || cat sub/a.txt", False),
    ],
)
def test_a_shell_read_lifts_the_guard_if_it_shows_the_change(codex, work, command, shows_line_20):
    work.put("sub/a.txt", numbered(30))
    codex.read("sub/a.txt")
    work.put("sub/a.txt", numbered(30).replace("line 0020", "THEIR 20"))
    codex.shell(command)
    if shows_line_20:
        codex.write("sub/a.txt", "mine\n")
    else:
        with pytest.raises(Denied):
            codex.write("sub/a.txt", "mine\n")


def test_a_read_that_the_host_cut_still_starts_the_guard(codex, work):
    work.put("a.txt", text := numbered(3000))
    for _ in range(2):
        codex.after(codex.before_shell("cat a.txt"), f"{text[:5000]}…truncated…{text[-5000:]}")
        work.put("a.txt", text := numbered(3000).replace("line 1500", "THEIR"))
    with pytest.raises(Denied, match="THEIR"):
        codex.write("a.txt", "mine\n")


def test_one_denial_covers_all_the_files_of_a_patch(codex, work):
    for name in "abc":
        work.put(name, TEXT)
        codex.read(name)
        work.put(name, f"{name} is theirs\n")
    patch = ["*** Delete File: a", "*** Update File: b", "@@", "-one", "+1", "*** Update File: d", "*** Move to: c"]
    work.put("d", TEXT)
    with pytest.raises(Denied, match=r"(?s)a is theirs.*b is theirs.*c is theirs"):
        codex.before_patch(*patch)
    codex.before_patch(*patch)


def test_a_denials_diffs_fit_a_host_together_and_one_that_is_left_out_counts_as_unseen(codex, work):
    for name in "ab":
        work.put(name, TEXT)
        codex.read(name)
        work.put(name, numbered(200, f"new{name}"))  # A diff of about 5 KB.
    patch = ["*** Delete File: a", "*** Delete File: b"]
    with pytest.raises(Denied, match=r"(?s)\+newa 0200.*b has changed.*too large to show") as denied:
        codex.before_patch(*patch)
    assert len(str(denied.value)) < 10_000
    with pytest.raises(Denied, match=r"(?s)nothing was changed. b has changed.*\+newb 0200"):
        codex.before_patch(*patch)


def test_a_reserved_file_is_denied_to_others(claude, work, client):
    work.put("a.txt", TEXT)
    client.reserve(paths=["a.txt"], reason="renaming")
    with pytest.raises(Denied, match=f"reserved by {client.name} .renaming"):
        claude.edit("a.txt", "two", "TWO")
    client.release()
    claude.use(claude.relay(), "reserve", paths=["a.txt"])
    claude.edit("a.txt", "two", "TWO")


def test_git_is_protected_and_other_folders_are_left_to_the_host(claude, tmp_path):
    with pytest.raises(Denied, match=r"\.git"):
        claude.write(".git/config", "x\n")
    assert claude.write(str(tmp_path / "outside.txt"), "x\n") == ""


def test_a_file_with_unsaved_text_is_denied(claude, daemon, work):
    editor = RawEditor(daemon).start(work.root)
    editor.open(file := work.put("a.txt", TEXT), TEXT)
    claude.before_edit("a.txt", "two", "TWO")
    editor.type(file, "typed\n" + TEXT)
    with pytest.raises(Denied, match="unsaved changes in plainedit"):
        claude.edit("a.txt", "two", "TWO")


@pytest.mark.parametrize("data", [b"caf\xe9\ntwo\n", b"# coding: latin-1\n\xe9\ntwo\n", "two\n".encode("utf-16")])
def test_a_file_that_is_not_utf8_is_left_to_editds_tools(claude, work, data):
    work.put("a.txt", data)
    with pytest.raises(Denied, match=r"UTF-8.*editd's edit"):
        claude.before_edit("a.txt", "two", "TWO")
    with pytest.raises(Denied, match="UTF-8"):
        claude.before_write("a.txt", "café\n" if b"coding" not in data else "# coding: latin-1\né\n")


def test_text_must_fit_the_encoding_that_a_file_declares(claude, work):
    work.put("a.py", "# coding: latin-1\nx = 'e'\n")
    claude.before_edit("a.py", "'e'", "'f'")
    with pytest.raises(Denied):
        claude.before_edit("a.py", "'e'", "'é'")


def test_what_stays_valid_is_no_damage(claude, work):
    work.put("legacy.txt", b"caf\xe9\n")
    claude.read("legacy.txt")
    assert is_denied(claude.before_write, "legacy.txt", "café\n")
    assert not is_denied(claude.before_write, "legacy.txt", "plain\n")
    work.put("marked.txt", "\ufeffcafé\n")
    assert not is_denied(claude.before_edit, "marked.txt", "café", "thé")


def test_a_protected_file_and_a_paused_agent_are_denied(claude, work, client):
    work.put("a.txt", TEXT)
    client.protect(paths=["a.txt"], reason="generated")
    with pytest.raises(Denied, match="generated"):
        claude.sub_agent().edit("a.txt", "two", "TWO")
    client.unprotect(paths=["a.txt"])
    client.pause(client="claude")
    with pytest.raises(Denied, match="paused"):
        claude.write("new.txt", "x\n")
    client.unpause(client="claude")
    claude.edit("a.txt", "two", "TWO")
