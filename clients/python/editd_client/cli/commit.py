"""`editd commit`: commits one client's work with the user's own git, and leaves all other work where it is.

The daemon says what the work is, as blobs on top of HEAD. The rest happens here, in this order:

1. Wait for this worktree's other `editd commit`, if there is one. Its hooks may have set this client's work aside.
2. Put HEAD and the work into a private index, and run `git commit` on that, so that hooks, the editor and signing work.
   With `--branch`, git also gets a private HEAD.
3. Look at what git made. A commit on top of another HEAD than the plan's would take that one's changes back, and a hook
   may have added others' work. Either commit is withdrawn. In the first case, start again.
4. Bring the shared index up to the new HEAD, or the next plain commit would take the work out again.

git's own lock on the index is held only for step 4, so others can use git while the hooks run. Once git has started,
a signal ends git and not this process, which still does steps 3 and 4 for any commit that was made.
"""

import contextlib
import fcntl
import os
import select
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from editd.protocol import replies, worktrees
from editd_client.cli.colors import YELLOW
from editd_client.cli.diffstat import diffstat
from editd_client.cli.git import Entries, Entry, Git
from editd_client.cli.grammar import Usage, Values, require_filled
from editd_client.cli.job import Job, print_json
from editd_client.cli.questions import may_ask, show_maybe, with_maybe
from editd_client.cli.recovery import show_skipped
from editd_client.cli.shared_index import bring_up_to_date
from editd_client.cli.streams import out, say
from editd_client.errors import EditdError, Exists, InvalidParams, IOFailure, NoChange, Overlap, Stale

_ATTEMPTS = 3
_HOOK_PATIENCE_S = 30
# A gc would see only the private index, and could prune what others have staged.
_NO_GC = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")
_SCRATCH = "editd-commit"  # In the worktree's git folder.
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_UNDER_WAY_FILES = {
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase or git am",
    "MERGE_HEAD": "A merge",
    "SQUASH_MSG": "A squashing merge",
    "sequencer": "A cherry-pick or revert",
}
_UNDER_WAY_REFS = {"CHERRY_PICK_HEAD": "A cherry-pick", "REVERT_HEAD": "A revert"}


class _Request(NamedTuple):
    messages: list[str]
    branch: str | None


class _HeadMoved(Exception):
    """Somebody else has committed meanwhile, and nothing of this attempt is left."""


def commit(values: Values) -> None:
    require_filled(values)
    request = _Request(values.pop("message", []), values.pop("branch", None))
    job = Job(values)
    if "client" not in job.params and not job.is_agent:
        raise Usage(
            "Say whose work to commit, as in: editd commit --client codex -m MESSAGE. `editd status` lists the names."
        )
    job.params.setdefault("client", "me")
    if not (request.messages or may_ask(job) or job.params.get("dry_run")):
        raise Usage("Give the message with -m. Only a terminal gets git's editor.")
    git = Git(_worktree(job, values.get("paths", ())))
    _require_possible(git, request.branch)
    if may_ask(job):
        with_maybe(job, "plan_commit", {"dry_run": True})
    if job.params.get("dry_run"):
        _show(job, _plan(job), {"status": "would_commit"})
    else:
        _show(job, *_commit(job, git, request))


def _plan(job: Job) -> replies.CommitPlan:
    plan: replies.CommitPlan = job.call("plan_commit", job.params)
    if not plan["files"]:
        _say_what_is_left_out(job, plan)
        where = " in those paths" if "paths" in job.params else ""
        left_out = {"maybe": plan["maybe"], "skipped": plan["skipped"]}
        raise NoChange(
            f"Nothing was committed: there is no uncommitted work by {job.who(plan['client'])}{where}.", left_out
        )
    return plan


def _worktree(job: Job, words: Sequence[str]) -> worktrees.Worktree:
    """The root's, unless the paths lead into another of its repository's."""
    tops = sorted(worktrees.of_repository(job.root), key=len, reverse=True)
    reals = (os.path.join(os.path.realpath(os.path.dirname(word)), os.path.basename(word)) for word in words)
    named = {
        next((top for top in tops if f"{os.path.normpath(real)}/".startswith(f"{top}/")), job.root) for real in reals
    }
    if len(named) > 1:
        raise InvalidParams("Those paths lie in several worktrees. Commit in one at a time.")
    if (worktree := worktrees.around(named.pop() if named else job.root)) is None:
        raise InvalidParams(f"{job.root} is in no git repository, so nothing can be committed.")
    return worktree


def _require_possible(git: Git, branch: str | None) -> None:
    found = [what for name, what in _UNDER_WAY_FILES.items() if os.path.exists(f"{git.worktree.own}/{name}")]
    found += (what for name, what in _UNDER_WAY_REFS.items() if git.commit_of(name))
    if found:
        raise InvalidParams(f"{found[0]} is under way, so nothing was committed. Finish or abort it with git first.")
    if branch is None:
        return
    ref = f"refs/heads/{branch}"
    if branch.startswith("-") or branch in ("HEAD", "@") or git.ask("check-ref-format", "--normalize", ref) != ref:
        raise InvalidParams(f"{branch!r} cannot be the name of a branch. Choose another.")
    if git.commit_of(ref) or git.ask("symbolic-ref", "-q", "HEAD") == ref:
        raise Exists(f"The branch {branch} exists, so nothing was committed. Name a new one.")


def _commit(job: Job, git: Git, request: _Request) -> tuple[replies.CommitPlan, dict[str, Any]]:
    with _turn(git, is_quiet=job.as_json) as scratch:
        for _ in range(_ATTEMPTS):
            _require_possible(git, request.branch)
            with contextlib.suppress(_HeadMoved):
                return _Attempt(job, git, request, scratch).run()
    raise Stale("Others keep committing meanwhile, so nothing was committed. Try again.")


@contextlib.contextmanager
def _turn(git: Git, *, is_quiet: bool) -> Iterator[str]:
    """Gives an empty folder that only this command uses. The lock is on the git folder, and ends with the process."""
    scratch = f"{git.worktree.own}/{_SCRATCH}"
    if os.path.dirname(os.environ.get("GIT_INDEX_FILE", "")) == scratch:
        raise InvalidParams("A hook of `editd commit` cannot run `editd commit`, which would wait for it.")
    lock = os.open(git.worktree.own, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not is_quiet:
                say("Waiting for another `editd commit` in this worktree.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(scratch, ignore_errors=True)
        os.mkdir(scratch)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    finally:
        os.close(lock)


class _Attempt:
    """Steps 2 to 4, from one HEAD."""

    def __init__(self, job: Job, git: Git, request: _Request, scratch: str) -> None:
        self._job, self._git, self._request, self._scratch = job, git, request, scratch
        self._head = git.commit_of("HEAD")  # "" before the first commit.
        self._base = self._head or git.empty_tree()
        self._ref = f"refs/heads/{request.branch}" if request.branch else "HEAD"
        self._caught: list[int] = []
        self._process: subprocess.Popen[bytes] | None = None

    def run(self) -> tuple[replies.CommitPlan, dict[str, Any]]:
        git, branch = self._git, self._request.branch
        if not branch:
            with git.index_locked():  # Better to wait, or to fail, now than after the commit.
                pass
        staged = git.differences("diff-index", "--cached", self._base)[1]
        plan = _plan(self._job)
        if _local(plan["top"]) != git.worktree.top:
            raise InvalidParams(f"Those paths lead to {plan['top']}, so nothing was committed. Run the command there.")
        if (plan["head"] or "") != self._head:
            raise _HeadMoved
        work = _entries(plan["entries"])
        private = git.with_copy_of_index(f"{self._scratch}/index")
        private.run("read-tree", "--reset", "-i", "--no-sparse-checkout", self._base)
        private.put(work)
        with self._signals_passed_on(), self._private_head(private) as committing:
            made = self._make(committing, committing.ask("write-tree"))
            result = {
                "status": "committed",
                "commit": made,
                "branch": branch or git.ask("branch", "--show-current") or None,
            }
            if not branch:
                fallback = _entries(plan.get("index_entries", []))
                own = set(map(_local, plan.get("own_staged", ())))
                if warning := bring_up_to_date(git, self._scratch, self._base, made, work, staged, fallback, own):
                    result["warning"] = warning
        return plan, result

    def _make(self, private: Git, planned: str) -> str:
        """Returns the commit. If it raises, there is none."""
        others = set(private.unstaged())
        status, output = self._run_git(private)
        now = self._git.commit_of(self._ref)
        tree = private.ask("write-tree") if now != self._head else ""
        made = self._find(now, tree) or (now if status == 0 else "")
        if not made:
            if self._caught:
                raise KeyboardInterrupt
            if now != self._head and self._request.messages:
                raise _HeadMoved
            reason = output.strip() or "Its reason, or its hook's, is above."
            raise IOFailure(f"git made no commit. {reason}", {"git_status": status})
        parent = self._git.commit_of(f"{made}^")
        if parent != self._head:
            self._withdraw(made, parent)
            raise _HeadMoved
        if swept := self._swept_in(private, planned, made, others):
            self._withdraw(made, parent)
            raise Overlap(
                f"A hook added others' uncommitted work in {', '.join(swept[:10])}, so the commit was withdrawn. "
                "Commit that work first, or make the hook add only what it changes itself, as lint-staged does.",
                {"paths": swept},
            )
        return made

    def _run_git(self, private: Git) -> tuple[int, str]:
        """With --json, all that git and its hooks print is kept for the error."""
        words = ["git", *_NO_GC, "commit", "--quiet", *(f"--message={message}" for message in self._request.messages)]
        with open(f"{self._scratch}/output", "w+b") as kept:
            # The editor needs the terminal. Otherwise stdout is for the result alone.
            stdout = kept.fileno() if self._job.as_json else 2
            stderr = stdout if self._job.as_json else None
            if self._caught:
                return 1, ""
            ended, held = os.pipe()  # Each hook inherits one end, so the other is readable once all have ended.
            try:
                self._process = subprocess.Popen(
                    words, cwd=private.worktree.top, env=private.env, stdout=stdout, stderr=stderr, pass_fds=[held]
                )
            finally:
                os.close(held)
            if (status := self._process.wait()) < 0:
                # A killed git does not wait for its hook, which needs the private index to put unstaged work back.
                select.select([ended], [], [], _HOOK_PATIENCE_S)
            os.close(ended)
            kept.seek(0)
            return status, kept.read().decode(errors="replace")

    def _find(self, now: str, tree: str) -> str:
        """Others, or a hook, may have committed on top of it already."""
        since = [now, *(["--not", self._head] if self._head else ())]
        listed = (
            self._git.ask("rev-list", "--first-parent", "--format=%T", *since, "--").split() if now and tree else []
        )
        return dict(zip(listed[2::3], listed[1::3], strict=True)).get(tree, "")

    def _swept_in(self, private: Git, planned: str, made: str, others: set[str]) -> list[str]:
        """The files that held more than the work, and that a hook has put into the commit whole."""
        old, new = private.differences("diff-tree", planned, made)
        whole = new.keys() & others and (new.keys() & others).difference(private.unstaged())
        return sorted(path for path in whole if private.bare_text(old[path]) != private.bare_text(new[path]))

    def _withdraw(self, made: str, parent: str) -> None:
        words = (self._ref, parent, made) if parent else ("-d", self._ref, made)
        try:
            self._git.run("update-ref", "-m", "commit: withdrawn by editd", *words)
        except EditdError:
            raise IOFailure(
                f"The commit {made[:12]} holds more than the work, and others came on top. Check it."
            ) from None

    @contextlib.contextmanager
    def _private_head(self, private: Git) -> Iterator[Git]:
        """For --branch, a git folder like a linked worktree's, whose HEAD is the new branch."""
        if not self._request.branch:
            yield private
            return
        git, folder = self._git, f"{self._scratch}/head"
        os.makedirs(f"{folder}/reftable", exist_ok=True)
        for name, text in (("commondir", git.worktree.shared), ("HEAD", "ref: refs/heads/.invalid")):
            with open(f"{folder}/{name}", "wb") as file:
                file.write(os.fsencode(text) + b"\n")
        private.run("update-index", "--no-split-index")  # The rest of a split one is in the real git folder.
        linked = private.using(GIT_DIR=folder, GIT_WORK_TREE=git.worktree.top).configured_like(git)
        linked.run("symbolic-ref", "HEAD", self._ref)
        if self._head:
            git.run("update-ref", "-m", "branch: Created from HEAD", self._ref, self._head, "")
        try:
            yield linked
        finally:
            if self._head and git.commit_of(self._ref) == self._head:
                git.run("update-ref", "-d", self._ref, self._head)

    @contextlib.contextmanager
    def _signals_passed_on(self) -> Iterator[None]:
        def pass_on(number: int, _: object) -> None:
            self._caught.append(number)
            # A terminal sends its keys to git as well, which ignores them while its editor is open.
            if self._process:
                self._process.send_signal(number)

        before = {one: signal.signal(one, pass_on) for one in _SIGNALS if signal.getsignal(one) != signal.SIG_IGN}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _entries(listed: list[replies.GitEntry]) -> Entries:
    return {_local(one["path"]): Entry(one["mode"], one["blob"]) if "blob" in one else None for one in listed}


def _local(name: str) -> str:
    """A name from the wire, as this process spells it."""
    return os.fsdecode(name.encode("utf-8", "surrogateescape"))


def _show(job: Job, plan: replies.CommitPlan, made: dict[str, Any]) -> None:
    if job.as_json:
        shown = ("client", "files", "maybe", "skipped", "incomplete")
        return print_json(made | {name: value for name, value in plan.items() if name in shown})
    stat = diffstat(job, plan["files"])
    if "commit" in made:
        where = f"{job.paint(YELLOW, made['commit'][:12])} on {made['branch'] or 'a detached HEAD'}"
        out(f"Committed the work of {job.who(plan['client'])} as {where}:\n{stat}")
    else:
        out(f"Would commit the work of {job.who(plan['client'])}:\n{stat}")
    _say_what_is_left_out(job, plan)
    return say(made["warning"]) if "warning" in made else None


def _say_what_is_left_out(job: Job, plan: replies.CommitPlan) -> None:
    if job.as_json:
        return
    show_maybe(job, plan["maybe"])
    show_skipped(job, plan["skipped"])
    if "warning" in plan:
        say(plan["warning"])
    if plan.get("incomplete"):
        say("Some of its changes are no longer on record, and so are left out. Check with git diff.")
