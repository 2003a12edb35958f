"""The one way to run git. It blocks, so call it in a thread.

A repository's config can name programs: hooks, a file monitor, filters, and transports that fetch a missing object.
None of them runs here. Only plumbing commands are allowed, since others can also start a pager or a diff driver.
No plumbing lists a reflog, so `log` is allowed as `REFLOG` has it.
"""

import os
import subprocess
from collections.abc import Collection

from editd.protocol import worktrees
from editd.system import programs

TIMEOUT_S = 60.0
REFLOG = ("log", "--walk-reflogs", "--no-patch", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8")

_READING = {
    "cat-file",
    "check-attr",
    "config",
    "diff-tree",
    "for-each-ref",
    "ls-files",
    "ls-tree",
    "merge-base",
    "merge-file",
    "rev-list",
    "rev-parse",
    "symbolic-ref",
}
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

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_lasting(self) -> bool:
        """Whether git would answer the same again. After a timeout, or with no descriptors left, it might not."""
        return self.__context__ is None or isinstance(self.__context__, FileNotFoundError)


def run(folder: str, *words: str, stdin: bytes = b"", timeout: float = TIMEOUT_S, ok: Collection[int] = (0,)) -> bytes:
    """What `git WORDS` prints in `folder`. Paths are literal. An exit status that is not `ok` is a GitError."""
    is_allowed = words[0] in _READING | _FILTERING or words[: len(REFLOG)] == REFLOG
    if not is_allowed or (words[0] == "diff-index" and "--cached" not in words):
        raise ValueError(f"git {words[0]} could run a repository's programs")
    may_filter = words[0] in _FILTERING or not _FILTERING_OPTIONS.isdisjoint(words)
    overrides = [*_SETTINGS, *(_without_filters(folder) if may_filter else ())]
    command = ["git", "-C", folder, *(word for setting in overrides for word in ("-c", setting)), *words]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _INHERITED}
    env["PATH"] = programs.outside_projects(env.get("PATH", os.defpath), worktrees.top_of(folder) or folder)
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, cwd="/", env=env | _VARIABLES, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise GitError(f"git {words[0]} took more than {timeout:g} s.") from None
    except OSError as error:
        raise GitError(f"git could not be started: {error.strerror}.") from None
    if done.returncode not in ok:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git {words[0]} failed: {reason or f'status {done.returncode}'}", done.returncode)
    return done.stdout


def fields(output: bytes) -> list[str]:
    """The entries that a command prints with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def settings(folder: str, pattern: str) -> dict[str, str]:
    """The config's values for the keys that match, which are in lower case."""
    return dict(map(key_and_value, fields(run(folder, "config", "-z", "--get-regexp", pattern, ok=(0, 1)))))


def key_and_value(field: str) -> tuple[str, str]:
    key, has_value, value = field.partition("\n")
    return key, value if has_value else "true"


def is_true(value: str) -> bool:
    return value.lower() not in ("false", "no", "off", "0", "")


def _without_filters(folder: str) -> list[str]:
    """git has no switch for all filters, so each configured one is emptied."""
    drivers = {key.rpartition(".")[0] for key in settings(folder, r"^filter\.")}
    if any("=" in driver for driver in drivers):
        raise GitError('A filter with "=" in its name cannot be turned off. Rename it in git\'s config.')
    return [f"{driver}.{key}=" for driver in drivers for key in ("clean", "smudge", "process", "required")]
