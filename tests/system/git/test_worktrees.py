"""The rule for what is a repository, against git's own answer."""

import os
import shutil
import subprocess

from editd.protocol import worktrees
from editd_client.root import find_root
from support.shell import repository
from support.work import Work

LAYOUTS = """
git clone -q main plain && mkdir -p plain/a/b
git init -q unborn
git init -q --object-format=sha256 sha256
git init -q plain/nested
git init -q --separate-git-dir=apart.git apart
git init -q --separate-git-dir=relative.git relative && printf 'gitdir: ../relative.git\\r\\n' > relative/.git
git init -q symlinked && mv symlinked/.git symlinked.git && ln -s ../symlinked.git symlinked/.git
git -C main worktree add -q ../linked
git -C main worktree add -q --detach inner
git -C main worktree add -q ../near && echo 'gitdir: ../main/.git/worktrees/near' > near/.git
echo ../../../../near/.git > main/.git/worktrees/near/gitdir
git -C main worktree add -q ../pruned && rm -r main/.git/worktrees/pruned
git -C main -c protocol.file.allow=always submodule -q add "$PWD/plain" 'mod; "ule"'
git -C main/mod* worktree add -q ../../of-module
git clone -q --bare main bare.git && git -C bare.git worktree add -q ../of-bare
git clone -q --bare main hub/.bare && echo 'gitdir: ./.bare' > hub/.git && git -C hub worktree add -q branch
git clone -q --bare main dotted/.git
git init -q elsewhere && git -C elsewhere config core.worktree "$PWD/plain/a"
mkdir -p empty/.git plain/empty/.git plain/headonly/.git && cp plain/.git/HEAD plain/headonly/.git
for part in HEAD objects refs; do git init -q plain/no-$part; rm -r plain/no-$part/.git/$part; done
git init -q plain/bad-head && echo nonsense > plain/bad-head/.git/HEAD
git init -q plain/bad-ref && echo 'ref: main' > plain/bad-ref/.git/HEAD
"""


def by_git(folder):
    asked = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
    done = subprocess.run(["git", "rev-parse", *asked], cwd=folder, capture_output=True, text=True)
    found = done.stdout.splitlines()
    return found if done.returncode == 0 and folder.is_relative_to(found[0]) else None


def test_each_layout_is_what_git_takes_it_for(work, each_git):
    repository(Work(work.root / "main"), {"file": "1"})
    subprocess.run(["sh", "-ec", LAYOUTS], cwd=work.root, check=True)
    folders = [*work.root.glob("*"), *work.root.glob("*/[!.]*"), work.root / "plain/a/b"]
    answers = {}
    for folder in filter(os.path.isdir, folders):
        if ".git" not in folder.parent.name:
            found = worktrees.around(str(folder))
            answers[folder] = found and [found.top, found.own, found.shared]
            assert answers[folder] == by_git(folder), folder
    assert sum(map(bool, answers.values())) > 20

    def tops(name):
        return sorted(os.path.relpath(top, work.root) for top in worktrees.of_repository(str(work.root / name)))

    assert tops("main") == tops("near") == ["linked", "main", "main/inner", "near"]
    assert tops("of-module") == ['main/mod; "ule"', "of-module"]
    assert [tops(name) for name in ("of-bare", "apart", "hub", "plain/a")] == [["of-bare"], ["apart"], [], []]


def test_a_git_file_that_git_gives_up_at_is_passed_over(work, monkeypatch):
    repository(work, {})
    for name, text in {"empty": "", "junk": "x\0y", "dangling": "gitdir: /nowhere\n"}.items():
        work.put(f"{name}/.git", text)
    os.mkfifo(work.put("fifo/a", "").with_name(".git"))
    for name in ("empty", "junk", "dangling", "fifo"):
        monkeypatch.chdir(work.root / name)
        assert find_root() == str(work.root)


def test_a_folder_cannot_make_itself_a_repositorys_worktree(work, tmp_path):
    repository(work, {})
    work.git("worktree", "add", "-q", tmp_path / "linked")
    copy = str(shutil.copytree(tmp_path / "linked", tmp_path.resolve() / "copy"))
    assert worktrees.of_repository(copy) == [copy]
