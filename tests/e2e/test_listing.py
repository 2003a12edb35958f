"""Which files are listed: those that git lists, at once after any change of a rule."""

import os
import random
import shutil

import pytest

from support.work import Work

NAMES = ["a", "b.log", "build", "keep", "é x", "n1"]
PATTERNS = [
    *("*", "!*/", "*.log", "!b.log", "build/", "/build", "!build", "build/*", "build/**", "!build/keep", "**/keep"),
    *("a/**/b.log", "!keep", "/a/a", "[ab]", "é*", "keep/\r", "a ", "*/a", "!/a/", "a/**/", "!a/**/", "n[[:digit:]]"),
]


def listed(client, pattern="**"):
    return [match["path"] for match in client.glob(pattern=pattern)["matches"]]


def by_git(work):
    """git names a nested repository, but not its files."""
    names = set()
    for name in work.git("ls-files", "-co", "--exclude-standard", "-z").decode().split("\0")[:-1]:
        if (work.root / name / ".git").exists():
            names.update(f"{name.rstrip('/')}/{inner}" for inner in by_git(Work(work.root / name)))
        elif (work.root / name).is_file():
            names.add(name)
    return sorted(names)


def rules(chance):
    return "\n".join(chance.sample(PATTERNS, chance.randint(0, 3))) + "\n"


def grow(work, folder, chance, depth):
    if chance.random() < 0.5:
        work.put(folder + ".gitignore", rules(chance))
    for name in NAMES:
        if depth and chance.random() < 0.4:
            grow(work, f"{folder}{name}/", chance, depth - 1)
        else:
            work.put(folder + name, "")


def change_something(work, chance, mine):
    entries = sorted(path for path in work.root.rglob("*") if ".git" not in path.parts)
    folder = Work(chance.choice([work.root, *filter(os.path.isdir, entries)]))
    file = chance.choice([path for path in entries if path.is_file()])
    match chance.randrange(9):
        case 0:
            folder.put(".gitignore", rules(chance))
        case 1:
            folder.put(folder.git("rev-parse", "--git-path", "info/exclude").decode().strip(), rules(chance))
        case 2:
            mine.write_text(rules(chance))
        case 3:
            folder.git("config", "core.excludesFile", chance.choice([str(mine), ""]))
        case 4 | 5:
            Work(file.parent).git("add", "-f", file.name)
        case 6:
            folder.git("rm", "-rfq", "--cached", "--ignore-unmatch", ".")
        case 7 if folder.root != work.root and (folder.root / ".git").exists():
            shutil.rmtree(folder.root / ".git")
        case 7:
            folder.git("init")
        case 8 if file.name != ".gitignore":
            file.unlink()
            (file / "keep").parent.mkdir()
            (file / "keep").touch()


@pytest.mark.parametrize("seed", range(10))
def test_the_listing_is_that_of_git_after_each_change(daemon, work, tmp_path, seed):
    chance = random.Random(seed)
    work.git("init")
    grow(work, "", chance, 2)
    client = daemon.client(work.root)
    for step in range(20):
        assert listed(client) == by_git(work), f"step {step}"
        for _ in range(chance.randint(1, 3)):
            change_something(work, chance, tmp_path / "mine")


def test_a_submodule_has_its_own_rules_even_if_its_parent_ignores_it(work, client):
    inner = Work(work.root / "vendor/engine")
    for name, text in {"lib/core.py": "", "out.o": "", ".gitignore": "*.o\n"}.items():
        inner.put(name, text)
    for words in (["init"], ["add", "."], ["commit", "-m", "start"]):
        inner.git(*words)
    work.git("init")
    work.git("submodule", "add", "./vendor/engine", "vendor/engine")
    work.git("submodule", "absorbgitdirs")
    work.put(".gitignore", "lib/\nvendor/\n")
    work.put("vendor/other", "")
    assert listed(client, "*/**") == ["vendor/engine/.gitignore", "vendor/engine/lib/core.py"]
    inner.git("add", "-f", "out.o")
    assert listed(client) == by_git(work)
    assert "vendor/engine/out.o" in by_git(work)


def test_a_root_inside_a_repository_follows_the_rules_above_it(daemon, work):
    for name in ("a.log", "private", "a.txt"):
        work.put(f"deep/sub/{name}", "")
    work.put(".gitignore", "*.log\n")
    client = daemon.client(work.root / "deep/sub")
    assert listed(client) == ["a.log", "a.txt", "private"]
    work.git("init")
    work.put(".git/info/exclude", "private\n")
    assert listed(client) == ["a.txt"]
    work.put("deep/.gitignore", "!/sub/a.log\n")
    assert listed(client) == ["a.log", "a.txt"]
    work.git("add", "-f", "deep/sub/private")
    assert listed(client) == ["a.log", "a.txt", "private"]


def test_a_root_that_its_repository_ignores_is_listed_by_its_own_rules(daemon, work):
    work.git("init")
    work.put(".gitignore", "*\n")
    for name, text in {"a.py": "", "b.o": "", ".gitignore": "*.o\n"}.items():
        work.put(f"project/{name}", text)
    assert listed(daemon.client(work.root / "project")) == [".gitignore", "a.py"]


def test_a_linked_worktree_has_its_own_index_and_shares_its_excludes(daemon, work, tmp_path):
    work.git("init")
    work.git("commit", "--allow-empty", "-m", "start")
    work.git("worktree", "add", str(tmp_path / "linked"))
    linked = Work(tmp_path / "linked")
    linked.put("a.log", "")
    client = daemon.client(linked.root)
    work.put(".git/info/exclude", "*.log\n")
    assert listed(client) == []
    linked.git("add", "-f", "a.log")
    assert listed(client) == ["a.log"]


def test_the_users_config_and_its_includes_count_at_once(own_daemon, work):
    work.git("init")
    work.put("TAGS", "")
    client, home = own_daemon.start().client(work.root), Work(own_daemon.home)
    home.put("mine", "tags\n")
    home.put(".gitconfig", "[include]\npath = more\n")
    assert listed(client) == ["TAGS"]
    home.put("more", "[core]\nexcludesFile = ~/mine\nignoreCase = true\n")
    assert listed(client) == []


def test_the_ignore_setting_also_leaves_out_tracked_files(own_daemon, work):
    work.git("init")
    work.put("data/big.csv", "")
    work.put("a.txt", "")
    work.git("add", ".")
    assert listed(own_daemon.configure('[workspace]\nignore = ["data/"]\n').start().client(work.root)) == ["a.txt"]


def test_a_warm_search_runs_no_git(own_daemon, work, tmp_path):
    work.git("init")
    calls = tmp_path / "calls"
    Work(tmp_path).put("bin/git", f'#!/bin/sh\necho "$*" >> {calls}\nexec {shutil.which("git")} "$@"\n').chmod(0o755)
    own_daemon.env["PATH"] = f"{tmp_path}/bin:{own_daemon.env['PATH']}"
    client = own_daemon.configure("[history]\nenabled = false\n").start().client(work.root)
    for n in range(5):
        work.put(f"{n}.txt", "")
        assert len(listed(client)) == n + 1
    assert calls.read_text().count("ls-files") == 1


def test_without_git_the_ignore_files_still_count(own_daemon, work, tmp_path):
    work.git("init")
    for name, text in {".git/info/exclude": "b\n", ".gitignore": "a\n", "a": "", "b": "", "c": ""}.items():
        work.put(name, text)
    own_daemon.env["PATH"] = str(tmp_path)
    assert listed(own_daemon.start().client(work.root)) == [".gitignore", "c"]
