"""What a command's git calls would do to whose uncommitted work. It does no I/O.

The calls are acted out in order on a copy of the work, so each finds what the earlier ones leave. In
`git stash && git reset --hard` the reset has nothing to discard, and in `git add -A && git reset --hard` it has the
untracked files too.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from editd.core.shell.reading import GitCall, Reach, Uncommitted
from editd.system.history import DISK


class Owner(NamedTuple):
    """A client, or `disk` with the agents whose work it may be."""

    name: str
    maybe: tuple[str, ...] = ()

    def may_be(self, agent: str) -> bool:
        return agent == self.name or agent in self.maybe


class FileWork(NamedTuple):
    """Whose changes one file has. Those of an untracked file are `unstaged`."""

    staged: frozenset[Owner]
    unstaged: frozenset[Owner]
    is_tracked: bool = True
    is_in_head: bool = True

    @property
    def owners(self) -> frozenset[Owner]:
        return self.staged | self.unstaged


Work = Mapping[str, FileWork]  # By real path.


class Harm(Enum):
    DISCARDS = "discard"
    TAKES_AWAY = "take away"
    TAKES_ALONG = "take along"
    STAGES = "stage"
    COMMITS = "commit"


class Accident(NamedTuple):
    """`theirs` names the owners who would be harmed in each file. `own` has the files that are the agent's alone."""

    harm: Harm
    call: GitCall
    reach: Reach
    theirs: dict[str, set[str]]
    own: Work


def tops_of(call: GitCall) -> list[str]:
    """The worktrees in whose work the call may cause an accident."""
    if call.subcommand == "worktree remove":
        return [area.path for area in call.discards.areas] if call.discards else []
    return [call.top] if call.top and _reaches_of(call) else []


def needed_by(calls: Sequence[GitCall]) -> Callable[[str, bool], bool]:
    """Says whether `find` needs a file's work, by its path and whether some of it is staged.

    A plain commit does not need what is only in the worktree.
    """
    reaches = [reach for call in calls for reach in _reaches_of(call)]
    on_staged = [area for reach in reaches for area in reach.areas]
    on_unstaged = [area for reach in reaches if reach.kinds != Uncommitted.STAGED for area in reach.areas]
    return lambda real, is_staged: any(area.covers(real) for area in (on_staged if is_staged else on_unstaged))


def _reaches_of(call: GitCall) -> list[Reach]:
    """Those in which it may cause an accident. Unstaging causes none."""
    return [reach for reach in (call.discards, call.takes_away, call.takes_along, call.stages, call.commits) if reach]


def find(calls: Sequence[GitCall], work: Mapping[str, Work], agent: str, running: Container[str]) -> list[Accident]:
    """`work` is by the top of each worktree. `running` has the names of the agents that are running."""
    found = []
    for top, files in work.items():
        rehearsal = _Rehearsal(files, agent, running)
        for call in calls:
            if top in tops_of(call) or (top == call.top and not tops_of(call)):
                rehearsal.run(call)
        found += rehearsal.accidents()
    return found


class _Rehearsal:
    """One worktree's work, as the calls so far leave it."""

    def __init__(self, work: Work, agent: str, running: Container[str]) -> None:
        self._first, self._agent, self._running = work, agent, running
        self._files = dict(work)
        self._stashes: list[Work] = []
        self._found: list[Accident] = []

    def run(self, call: GitCall) -> None:
        if call.is_fallback:
            self._put_back(self._first)
        if call.unstages:
            for real, file in self._covered(call.unstages):
                self._files[real] = FileWork(frozenset(), file.owners, file.is_in_head, file.is_in_head)
        if call.stages:
            for real in self._note(Harm.STAGES, call, call.stages):
                file = self._files[real]
                self._files[real] = FileWork(file.owners, frozenset(), True, file.is_in_head)
        if call.commits:
            self._take(self._note(Harm.COMMITS, call, call.commits))
        if call.discards:
            self._take(self._note(Harm.DISCARDS, call, call.discards))
        if call.takes_away:
            self._stashes += filter(None, [self._take(self._note(Harm.TAKES_AWAY, call, call.takes_away))])
        if call.takes_along:
            self._note(Harm.TAKES_ALONG, call, call.takes_along)
        if call.subcommand in ("stash pop", "stash apply") and self._stashes:
            stash = self._stashes.pop().items()
            self._put_back({real: FileWork(frozenset(), file.owners) for real, file in stash})

    def accidents(self) -> list[Accident]:
        """Staging counts only for what stays staged: a commit is an accident of its own, and unstaging mends it."""
        found = []
        for accident in self._found:
            theirs = accident.theirs
            if accident.harm is Harm.STAGES:
                staged = {real: {owner.name for owner in self._files[real].staged} for real in theirs}
                theirs = {real: left for real, names in theirs.items() if (left := names & staged[real])}
            found += [accident._replace(theirs=theirs)] if theirs else []
        return found

    def _covered(self, reach: Reach) -> Iterator[tuple[str, FileWork]]:
        files = [(real, file) for real, file in self._files.items() if file.is_in_head or not reach.spares_new]
        return ((real, file) for real, file in files if reach.covers(real))

    def _note(self, harm: Harm, call: GitCall, reach: Reach) -> Work:
        """Returns the part of each file's work that the call acts on."""
        parts = {real: part for real, file in self._covered(reach) if (part := _part(file, reach)).owners}
        theirs: dict[str, set[str]] = defaultdict(set)
        for real, part in parts.items():
            for owner in part.owners:
                is_other = not owner.may_be(self._agent)
                if is_other and (harm is Harm.DISCARDS or owner.name in self._running):
                    theirs[real].add(owner.name)
        files = ((real, self._first[real]) for real in parts)
        own = {real: file for real, file in files if all(owner.may_be(self._agent) for owner in file.owners)}
        self._found.append(Accident(harm, call, reach, dict(theirs), own))
        return parts

    def _take(self, parts: Work) -> Work:
        for real, part in parts.items():
            file = self._files[real]
            self._files[real] = file._replace(staged=file.staged - part.staged, unstaged=file.unstaged - part.unstaged)
        return parts

    def _put_back(self, parts: Work) -> None:
        for real, part in parts.items():
            file = self._files[real]
            self._files[real] = file._replace(staged=file.staged | part.staged, unstaged=file.unstaged | part.unstaged)


def _part(file: FileWork, reach: Reach) -> FileWork:
    staged = file.staged if Uncommitted.STAGED in reach.kinds else frozenset()
    if reach.is_abort:
        staged = frozenset(owner for owner in staged if owner.name != DISK.name)
    is_reached = (Uncommitted.UNSTAGED if file.is_tracked else Uncommitted.UNTRACKED) in reach.kinds
    return file._replace(staged=staged, unstaged=file.unstaged if is_reached else frozenset())
