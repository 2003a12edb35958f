"""The one way to run git. It blocks, so call it in a thread.

A repository's config can name programs: hooks, a file monitor, filters, and transports that fetch a missing object.
None of them runs here. Only plumbing commands are allowed, since others can also start a pager or a diff driver.
"""

import os
import subprocess
from collections.abc import Collection

TIMEOUT_S = 60.0

_READING = {"cat-file", "check-attr", "config", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse"}
# These may read a file of the worktree through its filter. Writing the index does so for recently changed files.
_FILTERING = {"apply", "diff-index", "hash-object", "read-tree", "update-index"}
_FILTERING_OPTIONS = {"--filters", "--textconv", "--modified", "-m"}

_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}")  # Before git 2.35, "false" would be a monitor's name.
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
# These say where the user's config is. Any other GIT_ variable was meant for the program that started the daemon.
_INHERITED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class GitError(Exception):
    """git is missing, took too long, or failed, as it does outside a repository and in one that it distrusts."""


def run(folder: str, *words: str, stdin: bytes = b"", timeout: float = TIMEOUT_S, ok: Collection[int] = (0,)) -> bytes:
    """What `git WORDS` prints in `folder`. Paths are literal. An exit status that is not `ok` is a GitError."""
    if words[0] not in _READING | _FILTERING or (words[0] == "diff-index" and "--cached" not in words):
        raise ValueError(f"git {words[0]} could run a repository's programs")
    may_filter = words[0] in _FILTERING or not _FILTERING_OPTIONS.isdisjoint(words)
    settings = [*_SETTINGS, *(_without_filters(folder) if may_filter else ())]
    command = ["git", "-C", folder, *(word for setting in settings for word in ("-c", setting)), *words]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _INHERITED}
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, cwd="/", env=env | _VARIABLES, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise GitError(f"git {words[0]} took more than {timeout:g} s.") from None
    except OSError as error:
        raise GitError(f"git could not be started: {error.strerror}.") from None
    if done.returncode not in ok:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git {words[0]} failed: {reason or f'status {done.returncode}'}")
    return done.stdout


def ask(folder: str, *words: str, stdin: bytes = b"", timeout: float = TIMEOUT_S) -> bytes | None:
    """As `run`, for a caller that can do without git: None if it gave no answer."""
    try:
        return run(folder, *words, stdin=stdin, timeout=timeout)
    except GitError:
        return None


def fields(output: bytes) -> list[str]:
    """The entries that a command prints with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def _without_filters(folder: str) -> list[str]:
    """git has no switch for all filters, so each configured one is emptied."""
    names = fields(run(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=(0, 1)))
    drivers = {name.rpartition(".")[0] for name in names}
    if any("=" in driver for driver in drivers):
        raise GitError('A filter with "=" in its name cannot be turned off. Rename it in git\'s config.')
    return [f"{driver}.{key}=" for driver in drivers for key in ("clean", "smudge", "process", "required")]
