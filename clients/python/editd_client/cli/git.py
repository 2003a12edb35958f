"""Runs git as the user would: with their config, hooks and signing. Only `editd commit` needs that."""

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from editd.protocol.worktrees import Worktree
from editd_client.errors import IOFailure

_LOCK_PATIENCE_S = 10
_SUBMODULE = "160000"
# These would lead git away from the worktree that the daemon has answered for.
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Entry(NamedTuple):
    """One file of a tree or an index."""

    mode: str
    blob: str


Entries = dict[str, Entry | None]  # By path from the top. None stands for no file.


class Git:
    """git at the top of one worktree, with some variables of its own."""

    def __init__(self, worktree: Worktree, **variables: str) -> None:
        self.worktree, self._variables = worktree, variables
        self.env = {name: value for name, value in os.environ.items() if name not in _PLACES} | variables

    def using(self, **variables: str) -> "Git":
        return Git(self.worktree, **(self._variables | variables))

    def configured_like(self, other: "Git") -> "Git":
        """Some settings depend on the git folder, such as those of one worktree, or of an `includeIf`."""
        own, wanted = (dict(map(_setting, git.fields("config", "-z", "--list"))) for git in (self, other))
        missing = [(key, value) for key, value in wanted.items() if own.get(key) != value]
        variables, count = dict[str, str](), int(self.env.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(missing, count):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return self.using(**variables, GIT_CONFIG_COUNT=str(count + len(missing))) if missing else self

    def run(self, *words: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        """In a session of its own, so that Ctrl-C leaves no step half done."""
        done = subprocess.run(
            ["git", *words],
            input=stdin,
            capture_output=True,
            cwd=self.worktree.top,
            env=self.env,
            start_new_session=True,
        )
        if done.returncode not in ok:
            raise IOFailure(f"git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def ask(self, *words: str) -> str:
        """One answer, or "" if git has none."""
        return os.fsdecode(self.run(*words, ok=(0, 1))).removesuffix("\n")

    def fields(self, *words: str) -> list[str]:
        """For a command with -z."""
        return os.fsdecode(self.run(*words)).split("\0")[:-1]

    def commit_of(self, name: str) -> str:
        return self.ask("rev-parse", "--verify", "--quiet", name)

    def differences(self, *words: str) -> tuple[Entries, Entries]:
        """Both sides of each file that `diff-tree` or `diff-index` lists."""
        found = self.fields(words[0], "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", *words[1:], "--")
        sides = Entries(), Entries()
        for facts, path in zip(found[::2], found[1::2], strict=True):
            old_mode, new_mode, old, new, _ = facts[1:].split()
            for side, entry in zip(sides, (Entry(old_mode, old), Entry(new_mode, new)), strict=True):
                side[path] = entry if int(entry.mode) else None
        return sides

    def unstaged(self) -> list[str]:
        """The files that differ from the index, and those that it lacks and git does not ignore."""
        return self.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")

    def bare_text(self, entry: Entry | None) -> bytes | None:
        """A file without what a formatter changes."""
        if entry is None or entry.mode == _SUBMODULE:
            return entry and entry.blob.encode()
        return self.run("cat-file", "blob", entry.blob).translate(bytes.maketrans(b"'", b'"'), b" \t\r\n,;()")

    def empty_tree(self) -> str:
        return self.ask("hash-object", "-t", "tree", "--stdin")

    def put(self, entries: Mapping[str, Entry | None]) -> None:
        """Changes the index. Removals come first, since a file may take a folder's place."""
        nothing = Entry("0", "0" * len(self.empty_tree()))
        ordered = sorted(entries.items(), key=lambda item: item[1] is not None)
        lines = "".join(f"{' '.join(entry or nothing)}\t{path}\0" for path, entry in ordered)
        self.run("update-index", "-z", "--index-info", stdin=os.fsencode(lines))

    def with_copy_of_index(self, path: str) -> "Git":
        """The copy keeps what git knows of files' times, and what a sparse checkout leaves out."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(f"{self.worktree.own}/index", path)
        return self.using(GIT_INDEX_FILE=path)

    @contextlib.contextmanager
    def index_locked(self) -> Iterator[None]:
        """Takes git's own lock, and waits a while for a git that has it."""
        lock, deadline = f"{self.worktree.own}/index.lock", time.monotonic() + _LOCK_PATIENCE_S
        while True:
            with contextlib.suppress(FileExistsError):
                os.close(os.open(lock, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666))
                break
            if time.monotonic() > deadline:
                raise IOFailure(f"Another git has locked the index, with {lock}. Try again when it has finished.")
            time.sleep(0.02)
        try:
            yield
        finally:
            os.unlink(lock)


def _setting(field: str) -> tuple[str, str]:
    key, has_value, value = field.partition("\n")
    return key, value if has_value else "true"
