"""Files as git's HEAD has them, for the point `commit`."""

import os
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from editd.core.text.version import Version
from editd.system import git

_CONVERTING = ("text", "eol", "crlf", "ident", "working-tree-encoding")
_BATCH_FILES, _BATCH_BYTES = 1000, 8 << 20


class Blob(NamedTuple):
    """One file of a commit."""

    name: str  # git's hash.
    mode: int
    size: int


def blobs(root: str, under: Sequence[str] = ()) -> dict[str, Blob]:
    """By real path, less submodules and what a sparse checkout leaves out. It raises GitError if git cannot say."""
    if not git.run(root, "rev-parse", "--verify", "--quiet", "HEAD", ok=(0, 1)):
        return {}  # Nothing has been committed yet.
    found = {}
    for entry in git.fields(git.run(root, "ls-tree", "-r", "-l", "-z", "HEAD", "--", *under)):
        facts, _, path = entry.partition("\t")
        mode, kind, name, size = facts.split()
        if kind == "blob":
            found[f"{root}/{path}"] = Blob(name, int(mode, 8), int(size) if size.isdigit() else 0)
    for entry in git.fields(git.run(root, "ls-files", "-t", "-z", "--", *under)):
        if entry.startswith("S "):
            found.pop(f"{root}/{entry[2:]}", None)
    return found


def contents(root: str, wanted: dict[str, Blob]) -> Iterator[tuple[str, Version | None]]:
    """Each file as a checkout would write it. One with a filter, such as LFS's, gives None: no filter is ever run."""
    if not wanted:
        return
    paths = b"".join(os.fsencode(real) + b"\0" for real in wanted)
    fields = git.fields(git.run(root, "check-attr", "-z", "--stdin", "filter", *_CONVERTING, stdin=paths))
    attributes: dict[str, dict[str, str]] = {real: {} for real in wanted}
    for real, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if value not in ("unspecified", "unset"):
            attributes[real][name] = value
    settings = git.run(root, "config", "--get-regexp", r"^core\.(autocrlf|eol)$", ok=(0, 1)).lower().splitlines()
    prefers_crlf = any(line.partition(b" ")[2] not in (b"false", b"input", b"lf", b"native") for line in settings)
    batch: dict[str, Blob] = {}
    size = 0
    for real, blob in wanted.items():
        has = attributes[real]
        converts = prefers_crlf or has.get("eol") == "crlf" or "ident" in has or "working-tree-encoding" in has
        if "filter" in has:
            yield real, None
        elif converts and stat.S_ISREG(blob.mode):
            # In a batch, git gives a converted file's size wrongly, so each takes a call.
            yield (
                real,
                Version(git.run(root, "cat-file", "--filters", f"--path={os.path.relpath(real, root)}", blob.name)),
            )
        else:
            batch[real], size = blob, size + blob.size
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield from _read(root, batch)
            batch, size = {}, 0
    yield from _read(root, batch)


def modes(root: str, files: dict[str, Blob], now: dict[str, int]) -> dict[str, int]:
    """git knows at most whether a file may be run. Its other permissions stay as they are `now`."""
    is_tracked = git.run(root, "config", "--type=bool", "core.fileMode", ok=(0, 1)).strip() != b"false"
    return {real: _mode(blob, now.get(real), is_tracked) for real, blob in files.items()}


def _mode(blob: Blob, now: int | None, is_tracked: bool) -> int:
    if stat.S_ISLNK(blob.mode):
        return stat.S_IFLNK | 0o777
    if now is None or not stat.S_ISREG(now):
        return blob.mode
    if not is_tracked or bool(now & 0o100) == bool(blob.mode & 0o100):
        return now
    return now | (now & 0o444) >> 2 if blob.mode & 0o100 else now & ~0o111


def _read(root: str, batch: dict[str, Blob]) -> Iterator[tuple[str, Version | None]]:
    names = "".join(f"{blob.name}\n" for blob in batch.values()).encode()
    output, at = git.run(root, "cat-file", "--batch", stdin=names) if batch else b"", 0
    for real in batch:
        start = output.index(b"\n", at) + 1
        size = output[at:start].split()[-1]  # Or "missing", in a partial clone.
        yield real, Version(output[start : start + int(size)]) if size.isdigit() else None
        at = start + int(size) + 1 if size.isdigit() else start
