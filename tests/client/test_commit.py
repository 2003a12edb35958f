"""`editd commit`, judged by real git."""

import contextlib
import json
import os
import pty
import random
import signal
import subprocess

import pytest

from hooks.fakes import Claude
from support.daemon import EDITD
from support.waiting import PATIENCE, until
from support.work import numbered

TEXT = numbered(12)


def init(work, files=("a.txt", "b.txt", "c.txt")):
    work.git("init", "-q", "-b", "main")
    work.git("config", "user.name", "Owner")
    work.git("config", "user.email", "owner@example.com")
    for name in files:
        work.put(name, TEXT)
    if files:
        work.git("add", ".")
        work.git("commit", "-qm", "Start")


def change(client, path, number, new):
    client.edit(path=path, old_string=f"line {number:04}", new_string=new)


def git(work, *words):
    return work.git(*words).decode()


def hook(work, name, script):
    work.put(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def everything(work):
    """All that a refusal must leave alone."""
    refs = git(work, "for-each-ref"), git(work, "symbolic-ref", "HEAD"), git(work, "ls-files", "--stage")
    leftovers = [name for name in os.listdir(work.root / ".git") if "editd" in name or name.endswith(".lock")]
    return refs, leftovers, {name: work.data(name) for name in work.names()}


def succeeds(done):
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done


@pytest.fixture
def two(daemon, work):
    """alpha and beta have work in a.txt, beta also in b.txt, and the person has staged c.txt."""
    init(work)
    alpha, beta = daemon.client(work.root), daemon.client(work.root, "beta")
    alpha.checkpoint()
    change(alpha, "a.txt", 2, "alpha"), change(beta, "a.txt", 9, "beta"), change(beta, "b.txt", 1, "beta")
    work.put("c.txt", "the person's\n")
    work.git("add", "c.txt")
    return alpha, beta


@pytest.mark.parametrize("seed", range(2))
def test_random_days_commit_exactly_one_clients_work(daemon, work, editd, seed):
    """Each file is slots of lines. A slot has a text in HEAD, the index and the file, and one owner until committed."""
    chance, names, slots = random.Random(seed), ["a.txt", "dir/b c.txt", "é.txt"], range(12)
    init(work, names)
    clients = {name: daemon.client(work.root, name) for name in ("alpha", "beta", "gamma")}
    clients["alpha"].checkpoint()
    head = {(name, slot): TEXT.splitlines(keepends=True)[slot] for name in names for slot in slots}
    index, now, owners = dict(head), dict(head), {}

    def texts(state):
        return {name: "".join(state[name, slot] for slot in slots) for name in names}

    def in_git(where):
        return {name: git(work, "show", f"{where}:{name}") for name in names}

    for step in range(40):
        who, name, roll = chance.choice(sorted(clients)), chance.choice(names), chance.random()
        own = [key for key, owner in owners.items() if owner == who]
        if roll < 0.65:
            key = name, chance.choice(slots)
            if owners.setdefault(key, who) == who:
                new = "".join(f"{who} {step} {count}\n" for count in range(chance.randint(1, 2)))
                clients[who].edit(path=name, old_string=now[key], new_string=new)
                now[key] = new
        elif roll < 0.72:
            work.git("add", name)
            index |= {key: text for key, text in now.items() if key[0] == name}
        elif roll < 0.8:
            clients[who].stage(client=who)
            index |= {key: now[key] for key in own}
        else:
            only = [name] if chance.random() < 0.3 else []
            branch = ["--branch", f"topic-{step}"] if chance.random() < 0.25 else []
            taken = {key: now[key] for key in own if not only or key[0] == name}
            done = editd("commit", "--client", who, "-m", "Work", *branch, *only)
            assert done.returncode == (0 if taken else 1), done.stderr
            if taken and branch:
                assert in_git(branch[1]) == texts(head | taken)
            elif taken:
                head, index = head | taken, index | taken
                owners = {key: owner for key, owner in owners.items() if key not in taken}
            assert (in_git("HEAD"), in_git("")) == (texts(head), texts(index)), (step, done.stderr)
            assert {name: work.text(name) for name in names} == texts(now)


def test_new_removed_and_moved_files_are_committed_and_the_others_stay(two, editd, work):
    alpha, beta = two
    alpha.apply(ops=[{"op": "write", "path": "new/x.txt", "content": "x\n"}])
    beta.write(path="betas.txt", content="y\n")
    result = json.loads(succeeds(editd("commit", "--client", "alpha", "-m", "One", "-m", "Two", "--json")).stdout)
    assert (result["commit"], result["branch"]) == (git(work, "rev-parse", "HEAD").strip(), "main")
    assert git(work, "show", "--name-status", "--format=%an %B") == "Owner One\n\nTwo\n\n\nM\ta.txt\nA\tnew/x.txt\n"
    alpha.apply(ops=[{"op": "move", "path": "new/x.txt", "to": "z.txt"}])
    succeeds(editd("commit", "--client", "alpha", "-m", "Move", cwd="."))
    assert git(work, "ls-tree", "-r", "--name-only", "HEAD").split() == ["a.txt", "b.txt", "c.txt", "z.txt"]
    assert git(work, "status", "--porcelain") == " M a.txt\n M b.txt\nM  c.txt\n?? betas.txt\n"


def test_a_rename_that_the_person_staged_does_not_take_the_work_back_out(two, editd, work):
    work.git("mv", "a.txt", "z.txt")
    succeeds(editd("commit", "--client", "alpha", "-m", "Work"))
    assert git(work, "show", ":z.txt") == git(work, "show", "HEAD:a.txt") == TEXT.replace("line 0002", "alpha")
    assert "a.txt" not in git(work, "ls-files")


def test_a_line_that_the_client_staged_and_then_removed_is_not_left_staged(two, editd, work):
    alpha, _ = two
    change(alpha, "a.txt", 5, "debugging")
    alpha.stage(client="me")
    alpha.edit(path="a.txt", old_string="debugging", new_string="line 0005")
    succeeds(editd("commit", "--client", "alpha", "-m", "Work"))
    assert git(work, "diff", "--cached", "--name-only") == "c.txt\n"


def test_the_index_keeps_conflicts_intents_and_what_a_sparse_checkout_leaves_out(two, editd, work):
    alpha, _ = two
    work.put("far/away.txt", "far\n")
    work.git("add", "far")
    work.git("commit", "-qm", "Far")
    work.git("sparse-checkout", "set", "--cone", "--sparse-index", "near")
    alpha.write(path="new.txt", content="new\n")
    work.put("later.txt", "later\n")
    work.git("add", "-N", "new.txt", "later.txt")
    blob = git(work, "rev-parse", ":b.txt").strip()
    stages = f"0 {'0' * 40}\tb.txt\n" + "".join(f"100644 {blob} {stage}\tb.txt\n" for stage in (1, 2, 3))
    work.git("update-index", "--index-info", stdin=stages.encode())
    assert succeeds(editd("commit", "--client", "alpha", "-m", "Work")).stderr == b""
    assert git(work, "show", "--name-status", "--format=") == "M\ta.txt\nA\tnew.txt\n"
    assert git(work, "status", "--porcelain") == " M a.txt\nUU b.txt\n A later.txt\n"


def test_line_ends_odd_names_and_a_folder_in_a_files_place_are_committed_as_git_would(daemon, editd, work):
    init(work)
    work.git("config", "core.autocrlf", "input")
    alpha = daemon.client(work.root)
    alpha.checkpoint()
    alpha.delete(path="a.txt")
    for name in ("a.txt/inner", "-dash\ttab", "[id].tsx", "caf\udce9"):
        alpha.write(path=name, content="one\r\ntwo\r\n")
    succeeds(editd("commit", "--client", "alpha", "-m", "Work"))
    assert (work.git("status", "--porcelain"), work.git("show", "HEAD:[id].tsx")) == (b"", b"one\ntwo\n")


def test_work_that_a_hook_sets_aside_keeps_its_authors(two, daemon, work):
    """As pre-commit does. The log in between puts the files on record while the work is away."""
    alpha, _ = two
    aside = "git diff > .git/aside && git checkout -q -- ."
    hook(work, "pre-commit", f"{aside} && {EDITD} log >/dev/null && git apply .git/aside")
    before = [one.diff(client="me")["diff"] for one in two]
    with contextlib.closing(Claude(daemon, work.root)) as agent:
        agent.write("own.txt", "own\n")
        assert agent.editd("commit -m Mine")[0] == 0
        assert [one.diff(client="me")["diff"] for one in two] == before
        (entry,) = (one for one in alpha.overview()["agents"] if one["running"])
    assert (entry["files"], entry["maybe"]) == ([], [])


def test_no_gc_runs_on_the_private_index(two, editd, work):
    for key, value in {"gc.autoPackLimit": "1", "gc.autoDetach": "false", "gc.pruneExpire": "now"}.items():
        work.git("config", key, value)
    for name in ("a.txt", "b.txt"):
        work.git("pack-objects", "-q", ".git/objects/pack/pack", stdin=work.git("hash-object", "-w", name))
    succeeds(editd("commit", "--client", "alpha", "-m", "Work"))
    assert git(work, "show", ":c.txt") == "the person's\n"


@pytest.mark.parametrize("is_first", [True, False])
def test_a_branch_and_a_first_commit_work_in_each_git(git_daemon, work, is_first):
    init(work, () if is_first else ("a.txt",))
    git_daemon.client(work.root).write(path="new.txt", content="new\n")
    work.put("staged.txt", "staged\n")
    work.git("add", "staged.txt")
    work.git("config", "extensions.worktreeConfig", "true")
    work.git("config", "--worktree", "user.name", "Only here")
    hook(work, "commit-msg", 'git branch --show-current >> "$1"')
    before, words = git(work, "status", "--porcelain", "--branch"), ("commit", "--client", "alpha", "-m", "Work")
    succeeds(git_daemon.cli(*words, "--branch", "topic/x", cwd=work.root, env={"PATH": os.environ["PATH"]}))
    assert git(work, "status", "--porcelain", "--branch") == before
    succeeds(git_daemon.cli(*words, cwd=work.root, env={"PATH": os.environ["PATH"]}))
    for ref in ("topic/x", "main"):
        assert git(work, "show", "--name-only", "--format=%an %s", ref) == f"Only here Work {ref}\n\nnew.txt\n"
        assert git(work, "rev-list", "--count", ref).strip() == ("1" if is_first else "2")
    assert git(work, "status", "--porcelain") == "A  staged.txt\n"


def test_a_split_index_works_with_a_branch_and_without(two, editd, work):
    work.git("config", "core.splitIndex", "true")
    work.git("update-index", "--split-index")
    succeeds(editd("commit", "--client", "alpha", "-m", "Work", "--branch", "topic"))
    succeeds(editd("commit", "--client", "alpha", "-m", "Work"))
    assert git(work, "show", "topic:a.txt") == git(work, "show", "main:a.txt") == TEXT.replace("line 0002", "alpha")
    assert git(work, "status", "--porcelain") == " M a.txt\n M b.txt\nM  c.txt\n"


def test_a_commit_is_signed(two, editd, work, needs, tmp_path):
    subprocess.run([needs("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (tmp_path / "signers").write_text("owner@example.com " + (tmp_path / "key.pub").read_text())
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": tmp_path / "key"}
    for key, value in (settings | {"gpg.ssh.allowedSignersFile": tmp_path / "signers"}).items():
        work.git("config", key, value)
    succeeds(editd("commit", "--client", "alpha", "-m", "Work"))
    work.git("verify-commit", "HEAD")


@pytest.mark.parametrize(
    ("prepare", "words", "said"),
    [
        (lambda work, beta: hook(work, "pre-commit", "echo lint failed; exit 1"), (), "lint failed"),
        (lambda work, beta: hook(work, "pre-commit", "exit 1"), ("--branch", "new"), "no commit"),
        (lambda work, beta: hook(work, "pre-commit", "git add a.txt"), (), "withdrawn"),
        (lambda work, beta: hook(work, "pre-commit", "git add -A"), ("--branch", "new"), "a.txt, b.txt, c.txt"),
        (lambda work, beta: beta.edit(path="a.txt", old_string="alpha", new_string="both"), (), "entangled"),
        (lambda work, beta: work.put(".git/MERGE_HEAD", work.git("rev-parse", "HEAD")), (), "merge is under way"),
        (lambda work, beta: work.git("update-ref", "REVERT_HEAD", "HEAD"), (), "revert is under way"),
        (lambda work, beta: work.put(".git/rebase-merge/onto", ""), (), "rebase is under way"),
        (lambda work, beta: work.git("branch", "old"), ("--branch", "old"), "exists"),
        (lambda work, beta: None, ("--branch", "a..b"), "cannot be the name"),
        (lambda work, beta: None, ("b.txt",), "no uncommitted work"),
    ],
)
def test_a_refusal_changes_nothing(two, editd, work, prepare, words, said):
    prepare(work, two[1])
    before = everything(work)
    done = editd("commit", "--client", "alpha", "-m", "Work", "--json", *words)
    assert done.returncode == 1 and said in json.loads(done.stdout)["message"]
    assert everything(work) == before


def test_what_a_hook_formats_is_committed_and_the_index_follows(two, editd, work):
    alpha, beta = two
    beta.stage(client="me")
    script = "blob=$(git show :a.txt | sed s/alpha/ALPHA/ | git hash-object -w --stdin)"
    hook(work, "pre-commit", f"{script}; git update-index --cacheinfo 100644,$blob,a.txt")
    succeeds(editd("commit", "--client", alpha.name, "-m", "Work"))
    assert git(work, "show", "HEAD:a.txt") == (committed := TEXT.replace("line 0002", "ALPHA"))
    assert git(work, "show", ":a.txt") == committed.replace("line 0009", "beta")


def test_a_plain_commit_during_the_hooks_is_kept(two, editd, work):
    plain = "env -u GIT_INDEX_FILE git commit -qnm Plain"
    hook(work, "pre-commit", f"test -e .git/once || {{ touch .git/once; {plain}; }}")
    succeeds(editd("commit", "--client", "alpha", "-m", "Work"))
    assert git(work, "log", "-2", "--name-only", "--format=%s").split() == ["Work", "a.txt", "Plain", "c.txt"]
    assert git(work, "diff", "--cached") == ""


def test_a_commit_that_lands_just_before_git_starts_is_not_taken_back(two, editd, work, tmp_path, needs):
    plain = f"env -u GIT_INDEX_FILE {needs('git')} commit -qm Plain"
    once = f'test "$5" != commit || test -e .git/once || {{ touch .git/once; {plain}; }}'
    (tmp_path / "git").write_text(f'#!/bin/sh\n{once}\nexec {needs("git")} "$@"\n')
    (tmp_path / "git").chmod(0o755)
    succeeds(editd("commit", "--client", "alpha", "-m", "Work", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}))
    assert git(work, "log", "-2", "--name-only", "--format=%s").split() == ["Work", "a.txt", "Plain", "c.txt"]


def test_two_commits_at_once_both_succeed(two, daemon, spawn, work):
    waiting = "touch .git/began; until test -e .git/go; do sleep 0.02; done"
    hook(work, "pre-commit", f"git diff > .git/aside; git checkout -q -- .; {waiting}; git apply .git/aside")
    first = spawn(daemon, "commit", "--client", "alpha", "-m", "alpha")
    until((work.root / ".git/began").exists)
    second = spawn(daemon, "commit", "--client", "beta", "-m", "beta")
    assert b"Waiting" in second.stderr.readline()
    work.put("d.txt", "staged meanwhile\n")
    work.git("add", "d.txt")
    work.put(".git/go", "")
    assert (first.wait(PATIENCE), second.wait(PATIENCE)) == (0, 0)
    assert git(work, "log", "-2", "--name-only", "--format=%s").split() == ["beta", "a.txt", "b.txt", "alpha", "a.txt"]
    assert git(work, "status", "--porcelain") == "M  c.txt\nA  d.txt\n"


@pytest.mark.parametrize("name", ["pre-commit", "post-commit"])
def test_ctrl_c_lets_the_hook_clean_up_and_leaves_a_whole_commit_or_none(two, daemon, spawn, work, name):
    clean_up = "sleep 0.2; git ls-files > .git/cleaned; exit 1"
    hook(work, name, f"trap '{clean_up}' INT; touch .git/began; while true; do sleep 0.02; done")
    before = everything(work)
    process = spawn(
        daemon, "commit", "--client", "alpha", "-m", "Work", start_new_session=True, preexec_fn=_hear_ctrl_c
    )
    until((work.root / ".git/began").exists)
    os.killpg(process.pid, signal.SIGINT)
    status = process.wait(PATIENCE)
    assert "a.txt" in work.text(".git/cleaned")
    if name == "pre-commit":
        assert (status, everything(work)) == (130, before)
    else:
        assert (status, git(work, "log", "-1", "--format=%s")) == (0, "Work\n")
        assert git(work, "diff", "--cached", "--name-only") == "c.txt\n"


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A test run in the background has it ignored.


def test_only_a_terminal_gets_the_editor(two, daemon, spawn, editd, work):
    assert editd("commit", "--client", "alpha").returncode == editd("commit", "-m", "Whose?").returncode == 2
    ours, theirs = pty.openpty()
    env = {**daemon.env, "GIT_EDITOR": "test -t 0 && test -t 1 && sed -i '1s/^/Typed/'"}
    process = spawn(daemon, "commit", "--client", "alpha", stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    assert process.wait(PATIENCE) == 0
    os.close(ours), os.close(theirs)
    assert git(work, "show", "--name-only", "--format=%B").split() == ["Typed", "a.txt"]


def test_an_agent_commits_its_own_work_and_hears_of_what_is_only_maybe_its(two, daemon, work):
    with contextlib.closing(Claude(daemon, work.root)) as agent:
        agent.write("own.txt", "own\n")
        agent.shell("python3 -c \"open('made.txt', 'w').write('made')\"")
        assert "only your own" in agent.editd("commit --client beta -m Theirs")[1]
        status, said = agent.editd("commit -m Mine")
        assert status == 0 and "made.txt" in said and "--maybe" in said
        assert agent.editd("commit --maybe -m More")[0] == 0
    assert git(work, "log", "-2", "--name-only", "--format=%s").split() == ["More", "made.txt", "Mine", "own.txt"]


def test_a_terminal_is_asked_about_what_is_only_maybe_the_agents(two, daemon, spawn, work):
    with contextlib.closing(Claude(daemon, work.root)) as agent:
        agent.shell("python3 -c \"open('made.txt', 'w').write('made')\"")
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    process = spawn(daemon, "commit", "--client", "claude", "-m", "Made", stdin=theirs, stderr=theirs)
    assert process.wait(PATIENCE) == 0
    os.close(ours), os.close(theirs)
    assert git(work, "show", "--name-only", "--format=") == "made.txt\n"


def test_a_path_leads_to_another_worktree(two, daemon, editd, work, tmp_path):
    work.git("worktree", "add", "-q", str(tmp_path / "task"))
    change(daemon.client(tmp_path / "task", "gamma"), "a.txt", 1, "gamma")
    succeeds(editd("commit", "--client", "gamma", "-m", "There", "../task/a.txt"))
    assert git(work, "show", "task:a.txt") == TEXT.replace("line 0001", "gamma")
    assert git(work, "-C", "../task", "status", "--porcelain") == ""
