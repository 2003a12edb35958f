"""Reads and writes git's index. It blocks, and raises GitError."""

import os
import stat
import tempfile
from collections.abc import Collection, Mapping
from typing import NamedTuple

from editd.core.edit.reviewing import git_mode
from editd.core.text import encodings
from editd.core.text.version import State
from editd.system import git
from editd.system.history import committed
from editd.system.history.committed import Blob


class Staged(NamedTuple):
    """What the index has of some files, by real path."""

    states: dict[str, State]  # As a checkout would write them.
    unmerged: set[str]


def read(top: str, reals: Collection[str]) -> Staged:
    """Those of `reals` that have a filter must have been left out."""
    blobs, unmerged = {}, set()
    for entry in git.fields(git.run(top, "ls-files", "--stage", "-z")):
        facts, _, path = entry.partition("\t")
        mode, name, stage = facts.split()
        if (real := f"{top}/{path}") in reals and stage != "0":
            unmerged.add(real)
        elif real in reals and stat.S_IFMT(int(mode, 8)) in (stat.S_IFREG, stat.S_IFLNK):
            blobs[real] = Blob(name, int(mode, 8), 0)
    found = committed.contents(top, blobs)
    return Staged({real: State(version, blobs[real].mode) for real, version in found if version}, unmerged)


def filtered(top: str, reals: Collection[str]) -> set[str]:
    """The files with a `filter` attribute, such as LFS's. editd runs no filter."""
    names = b"".join(os.fsencode(real) + b"\0" for real in reals)
    fields = git.fields(git.run(top, "check-attr", "-z", "--stdin", "filter", stdin=names)) if reals else []
    return {
        real for real, value in zip(fields[::3], fields[2::3], strict=True) if value not in ("unspecified", "unset")
    }


def write(top: str, states: Mapping[str, State | None]) -> None:
    """Changes all of those entries of the index, or none. None removes one."""
    names = _store_blobs(top, {real: state for real, state in states.items() if state})
    nothing = "0" * (64 if git.run(top, "rev-parse", "--show-object-format").strip() == b"sha256" else 40)
    entries = (
        f"{git_mode(state) if state else 0} {names.get(real, nothing)}\t{os.path.relpath(real, top)}\0"
        for real, state in sorted(states.items(), key=lambda entry: entry[1] is not None)
    )
    git.run(top, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)))


def _store_blobs(top: str, states: Mapping[str, State]) -> dict[str, str]:
    """A file that git might convert takes a call of its own. The rest share one."""
    names, plain = {}, list[str]()
    with tempfile.TemporaryDirectory(prefix="editd-") as folder:
        for real, (version, mode) in states.items():
            data = version.data
            if stat.S_ISREG(mode) and (b"\r" in data or b"$Id" in data or 0 in data or not encodings.is_utf8(data)):
                path = f"--path={os.path.relpath(real, top)}"
                names[real] = git.run(top, "hash-object", "-w", "--stdin", path, stdin=data).decode().strip()
            else:
                with open(f"{folder}/{len(plain)}", "wb") as file:
                    file.write(data)
                plain.append(real)
        listed = os.fsencode("".join(f"{folder}/{number}\n" for number in range(len(plain))))
        stored = git.run(top, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed)
    return names | dict(zip(plain, stored.decode().split(), strict=True))
