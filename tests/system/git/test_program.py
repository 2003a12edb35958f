import os

import pytest

from editd.system.git import program as git


@pytest.fixture
def repository(work, each_git):
    work.git("init")
    work.put("a.txt", "a\n")
    work.git("add", "a.txt")
    return str(work.root)


def test_it_gives_what_git_prints(repository):
    assert git.fields(git.run(repository, "ls-files", "-z")) == ["a.txt"]
    assert git.run(repository, "cat-file", "--batch", stdin=b":a.txt\n").endswith(b" blob 2\na\n\n")


def test_no_program_of_the_repository_runs(repository, work, tmp_path):
    mark = tmp_path / "ran"
    program = work.put(".git/hooks/post-index-change", f"#!/bin/sh\ntouch {mark}\n")
    program.chmod(0o755)
    work.put(".gitattributes", "* filter=x\n")
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge"):
        work.git("config", key, str(program))
    work.git("config", "filter.x.required", "true")
    work.put("a.txt", "b\n")
    git.run(repository, "ls-files", "-m")
    git.run(repository, "update-index", "a.txt")
    assert git.run(repository, "cat-file", "--filters", ":a.txt") == b"b\n"
    assert not mark.exists()
    work.git("hash-object", "a.txt")
    assert mark.exists()


def test_only_plumbing_is_allowed(repository):
    with pytest.raises(ValueError, match="programs"):
        git.run(repository, "diff")


def test_inherited_variables_do_not_redirect_it(repository, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    monkeypatch.setenv("GIT_INDEX_FILE", "/nowhere")
    assert git.run(repository, "ls-files") == b"a.txt\n"


def test_there_is_no_answer_without_git_or_without_a_repository(repository, tmp_path, monkeypatch):
    with pytest.raises(git.GitError, match="not a git repository"):
        git.run(str(tmp_path), "ls-files")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(git.GitError, match="could not be started"):
        git.run(repository, "ls-files")


def test_a_git_that_hangs_is_ended(repository, work):
    (work.root / ".git/index").unlink()
    os.mkfifo(work.root / ".git/index")
    with pytest.raises(git.GitError, match="took more than"):
        git.run(repository, "ls-files", timeout=0.2)
