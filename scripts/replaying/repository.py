"""Reads commits and merges from a repository, which it never changes."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_MISSING, _FILES = b"000000", (b"100644", b"100755")
_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder: Path, *words: str, stdin: bytes | None = None) -> "subprocess.CompletedProcess[bytes]":
    """Runs git as if the user had no settings, which could change its diffs."""
    return subprocess.run(["git", "-C", folder, *words], input=stdin, capture_output=True, env=os.environ | _NO_CONFIG)


class Commit(NamedTuple):
    """The files that a commit changes, by name. None is a missing file."""

    id: str
    before: dict[str, str | None]
    after: dict[str, str | None]


class FileMerge(NamedTuple):
    """A file that both parents of a merge changed. `committed` is what the merge commit made of it."""

    name: str
    base: str
    first: str
    second: str
    committed: str | None


class Repository:
    """What is not plain text in UTF-8 is left out: binary files, symlinks and submodules."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def commits(self, most: int, *, is_linear: bool = False) -> Iterator[Commit]:
        """The latest commits that have one parent, or else those of the main line, with a merge as one commit."""
        which = "--first-parent" if is_linear else "--max-parents=1"
        for commit in self._run("rev-list", "--min-parents=1", which, f"-{most}", "HEAD").decode().split():
            before: dict[str, str | None] = {}
            after: dict[str, str | None] = {}
            try:
                for name, (old, new) in self._changes(f"{commit}^", commit).items():
                    before[name], after[name] = self._text(old), self._text(new)
            except ValueError:
                continue
            if before:
                yield Commit(commit, before, after)

    def merges(self) -> Iterator[FileMerge]:
        """Each distinct triple of versions once."""
        seen = set()
        for line in self._run("rev-list", "--min-parents=2", "--max-parents=2", "--parents", "HEAD").splitlines():
            merge, *parents = line.decode().split()
            base = git(self._path, "merge-base", *parents).stdout.decode().strip()
            if not base or base in parents:
                continue
            first, second = (self._changes(base, parent) for parent in parents)
            for name in sorted(first.keys() & second.keys()):
                if (entries := (*first[name], second[name][1])) in seen:
                    continue
                seen.add(entries)
                try:
                    old, one, other = map(self._text, entries)
                except ValueError:
                    continue
                if old is not None and one is not None and other is not None:
                    shown = git(self._path, "cat-file", "blob", f"{merge}:{name}")
                    committed = None if shown.returncode else shown.stdout.decode(errors="replace")
                    yield FileMerge(f"{merge[:10]}:{name}", old, one, other, committed)

    def patch(self, commit: Commit) -> str:
        return self._run("diff-tree", "-p", "-M", f"{commit.id}^", commit.id).decode()

    def _changes(self, old: str, new: str) -> dict[str, tuple[bytes, bytes]]:
        """The mode and blob of each changed file, before and after."""
        fields = self._run("diff-tree", "-r", "-z", old, new).split(b"\0")
        entries = (entry[1:].split() for entry in fields[:-1:2])
        pairs = ((entry[0] + b" " + entry[2], entry[1] + b" " + entry[3]) for entry in entries)
        return dict(zip(map(os.fsdecode, fields[1::2]), pairs, strict=True))

    def _text(self, entry: bytes) -> str | None:
        """Raises ValueError for what is not text."""
        mode, blob = entry.split()
        if mode == _MISSING:
            return None
        found = git(self._path, "cat-file", "blob", blob.decode())
        if mode not in _FILES or found.returncode or b"\0" in found.stdout:
            raise ValueError
        return found.stdout.decode()

    def _run(self, *words: str) -> bytes:
        done = git(self._path, *words)
        if done.returncode:
            raise SystemExit(done.stderr.decode(errors="replace").strip())
        return done.stdout
