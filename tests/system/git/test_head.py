"""HEAD's moves, and what they did to the files."""

import os
import random
import subprocess

import pytest

from editd.system.git import head
from editd.system.linux import birth
from support.shell import repository
from support.work import Work


@pytest.fixture
def top(work, each_git):
    """On `main`. The branch `other` has changed a, removed b and added c."""
    repository(work, {"a": "1\n", "b": "1\n", "same": "1\n"})
    run(work, "switch -qc other", "rm -q b")
    commit(work, a="2\n", c="2\n")
    run(work, "switch -q main")
    return str(work.root)


def run(work, *commands):
    for command in commands:
        work.git(*command.split())


def commit(work, *options, **files):
    for name, text in files.items():
        work.put(name, text)
    run(work, "add -A")
    work.git("commit", "-qm", "work", *options)


def names(rewrites):
    return sorted(map(os.path.basename, rewrites.paths))


def test_each_kind_of_move_names_its_files_and_their_bytes(work, top):
    commit(work, mine="1\n")
    start = work.git("rev-parse", "HEAD").decode()
    work.put("../patch", work.git("format-patch", "-1", "--stdout", "other"))
    for command in ("merge other", "pull --no-rebase . other", "cherry-pick other", "am ../patch", "rebase other"):
        before = head.position(top)
        run(work, command, "gc -q")
        found = head.rewrites_since(top, before)
        assert names(found) == ["a", "b", "c", *["mine"] * command.startswith("rebase")], command
        assert found.has_made(f"{top}/a", b"2\n") and found.has_made(f"{top}/b", None)
        wrong = {"a": b"1\n", "b": b"1\n", "c": None, "same": b"1\n"}
        assert not any(found.has_made(f"{top}/{name}", data) for name, data in wrong.items())
        assert found.position == head.position(top) != before
        run(work, f"reset --hard {start}")
        assert head.rewrites_since(top, found.position).has_made(f"{top}/a", b"1\n")


def test_other_writes_of_refs_are_no_moves(work, top):
    before = head.position(top), head.moved_at(top)
    upkeep = ("tag v1", "reset --hard", "pack-refs --all", "switch -c new", "gc", "reflog expire --expire=now --all")
    for command in (*upkeep, "reset --hard"):
        run(work, command)
        assert (head.position(top), head.moved_at(top)) == before, command
    head._latest_look.cache_clear()  # As in the next daemon.
    assert names(head.rewrites_since(top, before[0])) == []


def test_a_commit_moves_head_and_rewrites_nothing(work, top):
    before, started = head.position(top), birth.now()
    commit(work, a="3\n")
    commit(work, "--amend", a="4\n")
    written = work.put("a", "5\n").stat().st_mtime_ns // 1000
    run(work, "reset --hard", "tag v1")
    found = head.rewrites_since(top, before)
    assert names(found) == [] and found.position != before
    assert started <= head.moved_at(top) <= written


def test_no_process_starts_while_git_has_written_nothing(work, top, monkeypatch):
    before = head.position(top)
    work.put("a", "3\n")
    monkeypatch.setattr(subprocess, "run", None)
    assert head.rewrites_since(top, before).position == head.position(top) == before
    assert head.moved_at(top) and not head.is_at_work(top)


def test_from_any_earlier_position_the_moves_since_are_found(work, top, each_git, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2100000000 +0000")  # Entries of the reflog then repeat exactly.
    rng, positions, rewritten = random.Random(each_git), [], []

    def files():
        return {(name, work.data(name)) for name in work.names()}

    for step in range(14):
        positions.append(head.position(top))
        before = files()
        command = rng.choice(
            ["switch -q main", "switch -q other", "switch -q other", "switch -q main", "reset --hard", ""]
        )
        run(work, command) if command else commit(work, **{f"new{step}": "1"})
        rewritten.append({name for name, _ in before ^ files()} if command else set())
    for step, position in enumerate(positions):
        assert names(head.rewrites_since(top, position)) == sorted(set().union(*rewritten[step:]))


def test_it_works_before_the_first_commit_and_with_sha256(work, each_git, tmp_path):
    top, origin = str(work.root), Work(tmp_path / "origin")
    assert (head.position(top), head.moved_at(top)) == ("", None)
    for each in (work, origin):
        run(each, "init -q --object-format=sha256")
    unborn = head.position(top), head.position(str(origin.root))
    assert head.moved_at(top) is None
    commit(origin, a="1")
    assert names(head.rewrites_since(str(origin.root), unborn[1])) == []
    run(work, "pull -q ../origin")
    pulled = head.rewrites_since(top, unborn[0])
    assert pulled.has_made(f"{top}/a", b"1")
    run(work, "switch --orphan empty")
    assert head.rewrites_since(top, pulled.position).has_made(f"{top}/a", None)
    assert names(head.rewrites_since(top, "nonsense")) == []


def test_without_a_reflog_a_commit_is_still_told_from_a_checkout(work, each_git):
    run(work, "init -q", "config core.logAllRefUpdates false")
    repository(work, {"a": "1"})
    top = str(work.root)
    before = head.position(top)
    commit(work, a="2")
    committed = head.rewrites_since(top, before)
    assert names(committed) == [] and head.moved_at(top)
    run(work, "reset --hard HEAD~")
    assert head.rewrites_since(top, committed.position).has_made(f"{top}/a", b"1")


def test_a_linked_worktree_has_its_own_moves(work, top, tmp_path):
    linked = Work(tmp_path.resolve() / "linked")
    work.git("worktree", "add", linked.root)
    before = head.position(top), head.position(str(linked.root))
    run(linked, "merge other")
    assert head.position(top) == before[0]
    assert names(head.rewrites_since(str(linked.root), before[1])) == ["a", "b", "c"]


def test_bytes_are_compared_in_their_checkout_form(work, top):
    work.put(".git/info/attributes", "a eol=crlf\nc filter=lfs\n")
    before = head.position(top)
    run(work, "switch other")
    found = head.rewrites_since(top, before)
    assert [found.has_made(f"{top}/a", data) for data in (work.data("a"), b"2\n")] == [True, False]
    assert found.has_made(f"{top}/c", b"whatever the filter made")


def test_a_signed_commit_starts_no_program_of_the_repository(work, top, tmp_path):
    program = work.put("../gpg", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    signature = b"\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n"
    signed = work.git("cat-file", "commit", "other").replace(b"\n\n", signature, 1)
    name = work.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=signed).decode().strip()
    run(work, f"reset -q --hard {name}", "config log.showSignature true", f"config gpg.program {program}")
    assert head.position(top).startswith(name) and not (tmp_path / "ran").exists()
    run(work, "log -1")
    assert (tmp_path / "ran").exists()
