"""Where HEAD is, and what its moves did to the files. HEAD has moved only if it names another commit.

git's reflog lists the moves. A *position* is HEAD's commit, with enough of the latest move to find that in the reflog
again, though `git gc` may have dropped entries since. The moves after it are the new ones. What the reflog does not
explain is one more move, straight to HEAD's commit.

Files' stamps are only a reason to ask git again, and their times only refine the reflog's whole seconds.

Nothing here raises GitError. If git cannot answer, the position is "", and no file counts as rewritten.
"""

import contextlib
import os
import re
import time
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile
from stat import S_ISLNK
from typing import NamedTuple

from editd.core.text.version import Version
from editd.protocol import worktrees
from editd.protocol.worktrees import Worktree
from editd.system import paths
from editd.system.git import entries, forms, program
from editd.system.git.entries import Blob
from editd.system.git.program import GitError
from editd.system.git.sources import Sources, written_at

_MAX_CONVERTED_BYTES = 64 << 20
_MAX_SYMBOLIC_REFS = 5  # git's own limit.
_REFLOG_ENTRY = re.compile(r"(\w+) .*?@\{(\d+)\} (.*)", re.DOTALL)
# The commit, and of the latest move its second, its checksum, and how many moves just like it came before.
_POSITION = re.compile(r"([0-9a-f]*):(\d+):([0-9a-f]*):(\d+)", re.ASCII)


class _Move(NamedTuple):
    commit: str  # Where it led. "" stands for a branch with no commit yet.
    second: int
    reason: str  # Such as "commit (amend): Mend it", or "checkout: moving from a to b".

    @property
    def is_commit(self) -> bool:
        return self.reason.startswith("commit")

    @property
    def checksum(self) -> str:
        return f"{zlib.crc32(ascii(tuple(self)).encode()):x}"


@dataclass
class Rewrites:
    """What the moves of HEAD since a position did to the files. Commits and amends do nothing to them."""

    position: str  # The new one.
    _top: str = ""
    _algorithm: str = ""
    # For each file, what it was before the first move and after each one. None stands for no file.
    _first: dict[str, Blob | None] = field(default_factory=dict)
    _given: dict[str, list[Blob | None]] = field(default_factory=dict)  # The latest comes first.

    @property
    def paths(self) -> Collection[str]:
        """The real paths that the moves would write or remove."""
        return self._given.keys()

    def has_made(self, real: str, data: bytes | None) -> bool:
        """Whether a move gave the file those bytes, or for None removed it. With a filter, any bytes count.

        The first call asks git about all of `paths` at once, so it blocks.
        """
        if real not in self._given:
            return False
        if (names := self._checked_out.get(real, ())) is None:
            return True
        if data is None:
            return None in self._given[real]
        return entries.name_of(data, self._algorithm) in names

    def first_and_last(self, reals: Collection[str], most: int) -> dict[str, tuple[Version | None, Version]]:
        """Those of `paths` as a checkout had them before the moves, and has them after. It blocks.

        It leaves out a file that is gone afterwards, has a filter, or has more than `most` bytes.
        """
        firsts = {real: blob for real in reals if (blob := self._first[real])}
        lasts = {real: blob for real in reals if (blob := self._given[real][0])}
        try:
            old, new = (dict(forms.checked_out(self._top, blobs, most)) for blobs in (firsts, lasts))
        except GitError:
            return {}
        return {real: (old.get(real), new[real]) for real in new if real in old or real not in firsts}

    @cached_property
    def _checked_out(self) -> dict[str, set[str] | None]:
        """For each file, the names that its checkout forms would have as blobs, or None if it has a filter."""
        found: dict[str, set[str] | None] = {}
        converted: dict[str, list[tuple[forms.Form, set[str]]]] = {}
        with contextlib.suppress(GitError):
            for real, form in forms.of(self._top, self._given).items():
                names = set[str]()
                found[real] = None if form.has_filter else names
                for blob in filter(None, () if form.has_filter else self._given[real]):
                    if form.changes_checkout and not S_ISLNK(blob.mode):
                        converted.setdefault(blob.name, []).append((form, names))
                    else:
                        names.add(blob.name)
            for name, data in entries.read(self._top, converted, _MAX_CONVERTED_BYTES):
                for form, names in converted[name]:
                    names.add(entries.name_of(form.to_checkout(data), self._algorithm))
        return found


def position(top: str) -> str:
    """A mark that may be stored. It starts no process while git's files stay as they are."""
    return _look(top).position


def position_before(top: str, moment: int) -> str:
    """The position as the second of that moment began, from the reflog. `moment` is in microseconds."""
    try:
        log, second = _ask(top)[1], moment // 10**6
    except GitError:
        return ""
    if earlier := list(takewhile(lambda move: move.second < second, log)):
        return _position_in(earlier, earlier[-1].commit, "")
    return f":{second - 1}::0" if log else ""


def moved_at(top: str) -> int | None:
    """When HEAD last came to name another commit, in microseconds by the clock that stamps files.

    That clock is coarse. The files that a checkout wrote are older than this; those written after a commit are not.
    """
    return _look(top).moved_at


def is_at_work(top: str) -> bool:
    """Whether a git command is changing the worktree, which it may do with long pauses. It starts no process."""
    with contextlib.suppress(OSError):
        return (worktree := worktrees.around(top)) is not None and os.path.lexists(f"{worktree.own}/index.lock")
    return False


def rewrites_since(top: str, position: str) -> Rewrites:
    now, then = _look(top).position, _POSITION.fullmatch(position)
    if not (now and then and now != position and (worktree := worktrees.around(top))):
        return Rewrites(now or position)
    try:
        commit, log = _ask(worktree.top)
    except GitError:
        return Rewrites(position)
    first, given = dict[str, Blob | None](), dict[str, list[Blob | None]]()
    with contextlib.suppress(GitError):
        for real, old, new in _differences(worktree.top, _rewriting(worktree, then, commit, log)):
            first[real] = old
            given.setdefault(real, []).append(new)
    algorithm = "sha256" if len(commit or then[1]) == 64 else "sha1"
    # HEAD may have moved yet again, so the new position comes from the very answer that the moves do.
    return Rewrites(_position_in(log, commit, now), worktree.top, algorithm, first, given)


class _Look(NamedTuple):
    position: str = ""
    moved_at: int | None = None
    sources: Sources | None = None  # None: ask again.


@lru_cache(maxsize=256)
def _latest_look(top: str) -> list[_Look]:
    return [_Look()]


def _look(top: str) -> _Look:
    (earlier,) = latest = _latest_look(top)
    if earlier.sources and not earlier.sources.have_changed():
        return earlier
    sources = Sources()
    look = _Look(sources=sources)
    if worktree := sources.worktree(top):
        refs = _ref_files(worktree, sources)
        try:
            commit, log = _ask(worktree.top)
        except GitError as error:
            look = look if error.is_lasting else earlier._replace(sources=None)
        else:
            now = _position_in(log, commit, earlier.position)
            if now == earlier.position:
                look = earlier._replace(sources=sources)  # The first look after a move knows its time best.
            else:
                look = _Look(now, _time_of_move(worktree, refs, commit, log), sources)
    latest[0] = look
    return look


def _ref_files(worktree: Worktree, sources: Sources) -> tuple[list[str], list[str]]:
    """HEAD's file with those that it leads to, and the files that hold many refs. All are added to `sources`."""
    own, shared = worktree.own, worktree.shared
    chain = [sources.add(f"{own}/HEAD")]
    while len(chain) <= _MAX_SYMBOLIC_REFS and (text := paths.read_small(chain[-1], 4096)).startswith("ref:"):
        chain.append(sources.add(f"{shared}/{text.removeprefix('ref:').partition(chr(0))[0].strip()}"))
    sources.add(f"{own}/logs/HEAD")
    tables = (f"{shared}/packed-refs", f"{shared}/reftable/tables.list", f"{own}/reftable/tables.list")
    return chain, [sources.add(file) for file in tables]


def _ask(top: str) -> tuple[str, list[_Move]]:
    """HEAD's commit, and its reflog from the oldest entry on. That has entries that are no moves, too."""
    if not (commit := entries.head_commit(top)):
        return "", []
    log = program.fields(program.run(top, *program.REFLOG, "-z", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"))
    found = filter(None, map(_REFLOG_ENTRY.fullmatch, reversed(log)))
    return commit, [_Move(entry[1], int(entry[2]), entry[3]) for entry in found]


def _latest_move(log: list[_Move]) -> int:
    return next((at for at in range(len(log) - 1, 0, -1) if log[at].commit != log[at - 1].commit), 0)


def _position_in(log: list[_Move], commit: str, earlier: str) -> str:
    """The `earlier` one stays if it has that commit, unless the reflog shows that HEAD has been away."""
    at, is_logged = _latest_move(log), bool(log) and log[-1].commit == commit
    if earlier.startswith(f"{commit}:") and not (is_logged and at):
        return earlier
    if not is_logged:
        return f"{commit}:{int(time.time()) - 1}::0"
    return f"{commit}:{log[at].second}:{log[at].checksum}:{log[:at].count(log[at])}"


def _time_of_move(worktree: Worktree, refs: tuple[list[str], list[str]], commit: str, log: list[_Move]) -> int | None:
    """The time of a file that the move wrote. If a later command may have written it, the reflog's second bounds it."""
    chain, tables = refs
    is_loose = os.path.exists(chain[-1])
    pointed_at = max(map(written_at, chain if is_loose else chain + tables))
    if not log or log[-1].commit != commit:
        return pointed_at if commit else None
    move = log[at := _latest_move(log)]
    if at < len(log) - 1 or not is_loose:
        made_at = move.is_commit and written_at(f"{worktree.shared}/objects/{commit[:2]}/{commit[2:]}")
        pointed_at = min(pointed_at, made_at or (move.second + 1) * 10**6)
    return pointed_at if move.is_commit else pointed_at + 1


def _rewriting(worktree: Worktree, then: re.Match[str], commit: str, log: list[_Move]) -> list[tuple[str, str]]:
    """The commits before and after each move since the position `then`, less commits and amends."""
    before, second = then[1], int(then[2])
    alike = [at for at, move in enumerate(log) if move.second == second and move.checksum == then[3]]
    moves = log[alike[: int(then[4]) + 1][-1] + 1 :] if alike else [move for move in log if move.second > second]
    if (moves[-1].commit if moves else before) != commit:
        moves.append(_Move(commit, second, "commit" if _seems_committed(worktree, commit, second) else ""))
    steps = zip([before, *(move.commit for move in moves)], moves, strict=False)
    return [(old, move.commit) for old, move in steps if old != move.commit and not move.is_commit]


def _seems_committed(worktree: Worktree, commit: str, second: int) -> bool:
    """Without a reflog: whether the commit is newer than that, and has the message that `git commit` last left here."""
    if not commit:
        return False
    made = os.fsdecode(program.run(worktree.top, "rev-list", "-1", "--format=%ct%n%B", commit, "--")).split("\n")
    message = paths.read_small(f"{worktree.own}/COMMIT_EDITMSG")
    return int(made[1]) > second and made[2].strip() in map(str.strip, message.split("\n"))


def _differences(top: str, steps: list[tuple[str, str]]) -> Iterator[tuple[str, Blob | None, Blob | None]]:
    """Each file that a step changes, with what it was and what it becomes. The latest step comes first."""
    # git gives up at a commit that has been pruned. Only the oldest can have been, so it comes last.
    if pairs := "".join(f"{new} {old}\n" for old, new in reversed(steps) if old and new):
        options = ("--stdin", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--no-commit-id")
        output = program.fields(program.run(top, "diff-tree", *options, stdin=pairs.encode(), ok=(0, 128)))
        for facts, path in zip(output[::2], output[1::2], strict=False):
            if any(sides := entries.sides_in(facts)):
                yield os.path.join(top, path), *sides
    for old, new in steps:
        if not (old and new):
            for real, blob in entries.in_commit(top, old or new).items():
                yield (real, None, blob) if new else (real, blob, None)
