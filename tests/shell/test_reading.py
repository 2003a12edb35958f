"""What a reading says beyond the files that change: git's reach, the kinds of targets, and its bounds."""

from types import SimpleNamespace

import pytest

from editd.core.shell.reading import Effect, Relation, Uncommitted

WORK = {
    "a.txt": Uncommitted.UNSTAGED,
    "src/util.py": Uncommitted.UNSTAGED,
    "b.txt": Uncommitted.STAGED,
    "notes.txt": Uncommitted.UNTRACKED,
    "src/todo.cfg": Uncommitted.UNTRACKED,
    ".env": Uncommitted.IGNORED,
}


def reached(scratch, *reaches):
    return {
        name
        for name, kind in WORK.items()
        if any(reach and kind in reach.kinds and reach.covers(str(scratch.root / name)) for reach in reaches)
    }


def texts(scratch):
    return {name: path.read_text() if (path := scratch.root / name).exists() else None for name in WORK}


@pytest.mark.parametrize(
    "command",
    """git reset --hard; git reset; git reset --soft other; git checkout .; git checkout HEAD .; git checkout a.txt
    git checkout -f other; git checkout other; git switch --discard-changes other; git restore src; git restore -S .
    git restore -SW :/; git -C src restore .; cd src && git restore ../a.txt; git restore '*.py'; git restore . ':!src'
    git clean -fd; git clean -fdx; git clean -fX; git clean -n; git clean -d; git clean -fdx -e '*.cfg'
    git -C src clean -f
    git rm -f a.txt; git rm --cached c.txt; bash -c '(cd src && git reset --hard)'; git stash
    git stash -u; git stash -a
    git stash -k; git stash push -- src; git stash save a.txt; git stash list; echo 'git reset --hard'
    mkdir new && cd new && git init && git reset --hard; cd gone || git reset --hard; cd gone && git reset --hard
    set -a && . ./.env && git checkout .; git stash -S; git stash -Sk""".replace("\n    ", "; ").split("; "),
)
def test_the_work_that_git_removes_is_what_its_calls_reach(scratch, command):
    calls, before = scratch.read(command).git, texts(scratch)
    scratch.run(command)
    lost = {name for name, text in texts(scratch).items() if text != before[name]}
    assert reached(scratch, *(call.takes_away if "stash" in command else call.discards for call in calls)) == lost


@pytest.mark.parametrize(
    "command",
    """git commit -m x; git commit -am x; git commit -m x src; git commit -im x a.txt; git commit --amend --only -m x
    git commit --dry-run -a; git add -A && git commit -m x; git add -u && git commit -m x
    git add -f .env && git commit -m x
    cd src && git add . && git commit -m x; cd src && git add -A && git commit -m x; git add -n . && git commit -m -a
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
)
def test_the_work_that_git_commits_is_what_its_calls_reach(scratch, command):
    calls = scratch.read(command).git
    scratch.run(command)
    committed = set(scratch.run("git diff --name-only other~ HEAD").stdout.split())
    assert reached(scratch, *(reach for call in calls for reach in (call.stages, call.commits))) == committed


def test_a_switch_takes_work_along_and_a_path_does_not(scratch):
    scratch.run("git branch docs && git branch release.x && git pack-refs --all && rm c.txt")
    for word, is_switch in {"docs": True, "release.x": True, "-b new": True, "src": False, "c.txt": False}.items():
        (call,) = scratch.read(f"git checkout {word}").git
        assert (bool(call.takes_along), bool(call.discards)) == (is_switch, not is_switch), word


def test_a_switch_to_the_branch_that_is_checked_out_takes_nothing_along(scratch):
    calls = scratch.read("git switch main && git switch other && git switch main").git
    assert [bool(call.takes_along) for call in calls] == [False, True, True]


@pytest.mark.parametrize(
    "command",
    [
        "git clean -f", "git clean -fx", "git clean -fdX", "git clean -f new", "cd new && git clean -f",
        "git rm -rf src", "[ -f .env ] || cp a.txt .env", "test -e nothing && rm a.txt", "[[ ! -d src ]] || rm a.txt",
        "if [ -d .env ]; then rm a.txt; elif [ -f \"$PWD/.env\" ]; then rm b.txt; else git clean -fdx; fi",
        "rm .env; [ -f .env ] || rm a.txt", "[ -f .env ] || rm a.txt; rm b.txt",
    ],
)  # fmt: skip
def test_a_file_that_the_disk_shows_to_be_spared_is_not_named(scratch, command):
    scratch.run("mkdir -p new/deep; touch new/a new/deep/b new/deep/.env")
    reading, before = scratch.read(command), scratch.files()
    scratch.run(command)
    reaches = [call.discards for call in reading.git if call.discards and call.subcommand == "clean"]
    named = {real for real in before for one in reading.targets if one.effect != Effect.POSSIBLE and one.covers(real)}
    if reaches:
        ignored = {real for real in before if real.endswith((".env", ".o"))}
        untracked = {real for real in before if "/new/" in real or real.endswith(("notes.txt", ".cfg"))} - ignored
        kinds = {Uncommitted.IGNORED: ignored, Uncommitted.UNTRACKED: untracked}
        named &= {real for kind in reaches[0].kinds for real in kinds[kind]}
    assert named == before.keys() - scratch.files().keys()


def test_a_commit_may_take_its_message_from_a_heredoc(scratch):
    (call,) = scratch.read("git commit -a -F - <<'END'\nMend\nEND").git
    assert call.commits.kinds == Uncommitted.TRACKED and call.options["file"] == "-"


def test_what_follows_a_failed_cd_runs_where_the_shell_was(scratch):
    assert scratch.read("cd gone; git reset --hard").git[0].top == str(scratch.root)
    assert scratch.read("make; cd gone; git reset --hard").git[0].top is None
    assert not scratch.read("cd gone && ls").may_write and scratch.read("cd gone && touch a").may_write


@pytest.mark.parametrize(
    ("between", "discards"), [("true", True), ("git stash list", True), ("git stash apply", False)]
)
def test_a_stash_that_is_dropped_at_once_discards(scratch, between, discards):
    stash = scratch.read(f"git stash -u && {between} && git stash drop -q").git[0]
    assert (bool(stash.discards), bool(stash.takes_away)) == (discards, not discards)


def test_a_new_repository_is_not_the_one_around_it(scratch):
    assert scratch.read("cd src && git init && git add -A").git[-1].top == str(scratch.root / "src")
    assert scratch.read("git clone ../x y && cd y && git reset --hard").git[-1].discards is None


def test_a_worktree_is_added_entered_and_removed(scratch):
    tree = str(scratch.base / "tree")
    _, commit = scratch.read("git worktree add -b x ../tree && cd ../tree && git commit -am x").git
    assert (commit.folder, commit.top) == (tree, tree)
    scratch.run("git worktree add ../tree")
    for flag, kinds in (("", Uncommitted.IGNORED), ("-f", ~Uncommitted(0))):
        (call,) = scratch.read(f"git worktree remove {flag} ../tree").git
        assert call.discards.kinds == kinds and call.discards.covers(f"{tree}/a.txt")


@pytest.mark.parametrize(
    ("command", "name", "effect", "is_named"),
    [
        ("echo > .env", ".env", Effect.REPLACE, True),
        ("echo >> .env", ".env", Effect.APPEND, True),
        ("cp -n a.txt .env", ".env", Effect.CREATE, True),
        ("mv .env old", ".env", Effect.MOVE_AWAY, True),
        ("mv --backup=numbered -- a.txt .env", ".env", Effect.CREATE, True),
        ("sudo rm .env", ".env", Effect.REMOVE, True),
        ("rm -r build", "build/out.o", Effect.REMOVE, True),
        ("cd src && npm install left-pad", "package-lock.json", Effect.EDIT, False),
        ("uv run ruff format -n src", "src/app.py", Effect.FORMAT, False),
        ("npx prettier -w web/app.js", "web/app.js", Effect.FORMAT, True),
        ("ruff check -n src/app.py", "src/app.py", Effect.POSSIBLE, False),
        ("mkdir -p src", "src", Effect.POSSIBLE, False),
        ("git checkout .", "a.txt", Effect.GIT_VERSION, False),
    ],
)
def test_a_target_says_how_it_is_written(scratch, command, name, effect, is_named):
    (target,) = (target for target in scratch.read(command).targets if target.covers(str(scratch.root / name)))
    assert (target.effect, target.is_named) == (effect, is_named)


def test_a_costly_question_is_asked_only_if_it_decides(scratch):
    change = SimpleNamespace(existed=True, exists=True, is_mode_only=False)
    reading = scratch.read("sed -i s/a/b/ a.txt; ruff format src; rm -r docs")
    relations = [
        reading.relation(str(scratch.root / name), change) for name in ("a.txt", "docs/api.md", "src/todo.cfg")
    ]
    assert relations == [Relation.NAMES, Relation.COULD, Relation.CANNOT]


def test_jobs_folders_and_editd_are_noted(scratch):
    reading = scratch.read("(cd src && sleep 9 &); /opt/bin/editd undo")
    assert reading.leaves_jobs and reading.editd_calls and not reading.may_write
    assert reading.folders == (str(scratch.root / "src"), str(scratch.root))
    assert scratch.read("editd commit -m x").is_opaque


@pytest.mark.parametrize(
    "command",
    [
        "rg --pre ./x y", "./cat a", "PATH=. cat a", "git -c core.fsmonitor=x status", "git log --out=x", "git push",
        "rm --new-option a", "cat 'a", "ls\n\\rm a", "echo `a` `b`", "cat <<E\n E\nrm a\nE\n`x`",
        "sed -n p $x", "\ud800", "\0",
        pytest.param("echo " + "$(" * 3000 + ")" * 3000, id="deep"),
        pytest.param("touch " + "{a,b}" * 40, id="braces"),
        pytest.param("for a in {1..999}; do for b in {1..999}; do :; done; done", id="loops"),
        pytest.param("a=x; " + "a=$a$a; " * 60 + "rm $a", id="doubling"),
        pytest.param("ls; " * 100_000, id="long"),
    ],
)  # fmt: skip
def test_what_is_not_understood_is_opaque_and_names_nothing(scratch, command):
    reading = scratch.read(command)
    assert reading.is_opaque and not reading.targets
