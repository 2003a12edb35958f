"""What HEAD and the index have, in git's own form of each file. Everything but `unchanged` raises GitError."""

import hashlib
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from stat import S_IFLNK, S_ISLNK, S_ISREG
from typing import NamedTuple

from editd.core.edit.reviewing import git_mode
from editd.core.text.version import State
from editd.protocol import worktrees
from editd.system import paths
from editd.system.disk import Stamp
from editd.system.git import program, sources

SUBMODULE = 0o160000
MAX_COMPARED_BYTES = 64 << 20  # A larger blob is not read to compare it with a file.

_BATCH_BYTES = 8 << 20
_INDEX_ENTRY = re.compile(rb"([^\0]*)\0  ctime: .*\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+)\t.*\n")


class Blob(NamedTuple):
    """One file of a commit or of the index."""

    name: str  # git's hash.
    mode: int


class Index(NamedTuple):
    """The index's files, less submodules."""

    blobs: dict[str, Blob]  # For a file with a merge conflict, our side.
    unmerged: set[str]
    sparse: set[str]  # What a sparse checkout leaves out.


def name_of(data: bytes, algorithm: str) -> str:
    """The hash that git gives a blob."""
    digest = hashlib.new(algorithm, b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def head_commit(top: str) -> str | None:
    """None before the first commit."""
    return program.run(top, "rev-parse", "--verify", "--quiet", "HEAD", ok=(0, 1)).decode().strip() or None


def in_commit(top: str, commit: str, under: Sequence[str] = ()) -> dict[str, Blob]:
    """Its files at or beneath those paths, or all, less submodules."""
    listed = _listed(top, "ls-tree", "-r", "-z", commit, "--", *under)
    return {real: Blob(name, int(mode, 8)) for real, (mode, kind, name) in listed if kind == "blob"}


def in_head(top: str, under: Sequence[str] = ()) -> dict[str, Blob]:
    """As `in_commit`, less what a sparse checkout leaves out."""
    if not (commit := head_commit(top)):
        return {}
    sparse = in_index(top, under).sparse
    return {real: blob for real, blob in in_commit(top, commit, under).items() if real not in sparse}


def in_index(top: str, under: Sequence[str] = ()) -> Index:
    index = Index({}, set(), set())
    for real, (tag, mode, name, stage) in _listed(top, "ls-files", "--stage", "-t", "-z", "--", *under):
        if stage != "0":
            index.unmerged.add(real)
        if tag == "S":
            index.sparse.add(real)
        if stage in ("0", "2") and int(mode, 8) != SUBMODULE:
            index.blobs[real] = Blob(name, int(mode, 8))
    return index


def submodules(top: str) -> list[str]:
    listed = _listed(top, "ls-files", "--stage", "-z")
    return [real for real, (mode, *_) in listed if int(mode, 8) == SUBMODULE]


def sides_in(facts: str) -> tuple[Blob | None, Blob | None]:
    """The old and the new side of one entry of a diff with `--raw`. None stands for no file, or a submodule."""
    old_mode, new_mode, old, new, _ = facts.removeprefix(":").split()
    return _blob(old, int(old_mode, 8)), _blob(new, int(new_mode, 8))


def folder_around(top: str, reals: Collection[str]) -> list[str]:
    """An `under` that covers all of the files, and spares git the rest of a large repository."""
    folder = os.path.commonpath([os.path.dirname(min(reals)), os.path.dirname(max(reals))])
    return [folder] if paths.is_within(folder, top) else []


def read(top: str, names: Iterable[str], most: int | None = None) -> Iterator[tuple[str, bytes]]:
    """Each blob with its bytes. It leaves out those larger than `most`, and those that a partial clone lacks."""
    batch, total = list[tuple[str, int]](), 0
    for name, *facts in map(str.split, _about(top, "--batch-check", set(names)).decode().splitlines()):
        if facts[0] == "blob" and (most is None or int(facts[1]) <= most):
            batch.append((name, int(facts[1])))
            total += int(facts[1])
        if total >= _BATCH_BYTES:
            yield from _read_batch(top, batch)
            batch, total = [], 0
    yield from _read_batch(top, batch)


def having(top: str, states: Mapping[str, State]) -> list[str]:
    """Those of the files, given in git's form, whose very bytes the repository has as a blob."""
    algorithm = program.run(top, "rev-parse", "--show-object-format").decode().strip() if states else ""
    names = {real: name_of(state.version.data, algorithm) for real, state in states.items()}
    lines = _about(top, "--batch-check", set(names.values())).decode().splitlines()
    found = {name for name, kind, *_ in map(str.split, lines) if kind == "blob"}
    return [real for real, name in names.items() if name in found]


def tracks_modes(top: str) -> bool:
    return program.is_true(program.settings(top, r"^core\.filemode$").get("core.filemode", "true"))


def modes(top: str, files: Mapping[str, Blob], now: Mapping[str, int]) -> dict[str, int]:
    """git knows at most whether a file may be run. Its other permissions stay as they are `now`."""
    is_tracked = tracks_modes(top)
    return {real: _mode(blob, now.get(real), is_tracked) for real, blob in files.items()}


def unchanged(folder: str, stamps: Mapping[str, Stamp]) -> set[str]:
    """Those of the files that are as HEAD has them, by the index's record of their size and time. In doubt, none.

    They are looked up in the worktree around `folder`.
    """
    if not (stamps and (worktree := worktrees.around(folder))):
        return set()
    top, under = worktree.top, folder_around(worktree.top, stamps)
    # A file that was written in the same tick as the index may have been written again without showing it.
    found, indexed_at = set(), sources.written_at(f"{worktree.own}/index")
    try:
        index = program.run(top, "ls-files", "-z", "--debug", "--", *under)
        staged = program.run(top, "diff-index", "--cached", "-z", "--name-only", "HEAD", "--", *under)
    except program.GitError:
        return set()
    for entry in _INDEX_ENTRY.finditer(index):
        stamp = stamps.get(real := os.path.join(top, os.fsdecode(entry[1])))
        size, mtime_ns = int(entry[4]), int(entry[2]) * 10**9 + int(entry[3])
        if stamp and (stamp.size, stamp.mtime_ns) == (size, mtime_ns) and mtime_ns // 1000 < indexed_at:
            found.add(real)
    return found - {os.path.join(top, name) for name in program.fields(staged)}


def write_blobs(top: str, states: Mapping[str, State]) -> dict[str, str]:
    """Stores files that are in git's form, and gives each one's hash."""
    with tempfile.TemporaryDirectory(prefix="editd-") as folder:
        for number, state in enumerate(states.values()):
            with open(f"{folder}/{number}", "wb") as file:
                file.write(state.version.data)
        listed = os.fsencode("".join(f"{folder}/{number}\n" for number in range(len(states))))
        names = program.run(top, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed).decode().split()
    return dict(zip(states, names, strict=True))


def write(top: str, states: Mapping[str, State | None]) -> None:
    """Changes all of those entries of the index, or none. The states are in git's form, and None removes an entry."""
    kept = {real: state for real, state in states.items() if state}
    names = write_blobs(top, kept)
    nothing = "0" * (64 if program.run(top, "rev-parse", "--show-object-format").strip() == b"sha256" else 40)
    # Removals come first, since a file may take a folder's place.
    lines = [f"0 {nothing}\t{paths.relative(real, top)}\0" for real in states if real not in kept]
    for real, state in kept.items():
        lines.append(f"{git_mode(state)} {names[real]}\t{paths.relative(real, top)}\0")
    program.run(top, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)))


def _blob(name: str, mode: int) -> Blob | None:
    return None if mode in (0, SUBMODULE) else Blob(name, mode)


def _listed(top: str, *words: str) -> Iterator[tuple[str, list[str]]]:
    for entry in program.fields(program.run(top, *words)):
        facts, _, path = entry.partition("\t")
        yield os.path.join(top, path), facts.split()


def _about(top: str, option: str, names: Collection[str]) -> bytes:
    return program.run(top, "cat-file", option, "--buffer", stdin="\n".join(names).encode()) if names else b""


def _read_batch(top: str, batch: list[tuple[str, int]]) -> Iterator[tuple[str, bytes]]:
    output, at = _about(top, "--batch", [name for name, _ in batch]), 0
    for name, size in batch:
        if not output.startswith(header := f"{name} blob {size}\n".encode(), at):
            raise program.GitError(f"git has just lost the object {name}.")
        at += len(header) + size + 1
        yield name, output[at - size - 1 : at - 1]


def _mode(blob: Blob, now: int | None, is_tracked: bool) -> int:
    if S_ISLNK(blob.mode):
        return S_IFLNK | 0o777
    if now is None or not S_ISREG(now):
        return blob.mode
    if not is_tracked or bool(now & 0o100) == bool(blob.mode & 0o100):
        return now
    return now | (now & 0o444) >> 2 if blob.mode & 0o100 else now & ~0o111
