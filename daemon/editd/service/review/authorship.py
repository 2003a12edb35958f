"""The door to the one answer: whose the uncommitted work in a folder is, and one client's work apart from the rest."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from editd.core.authorship import separation
from editd.core.authorship.separation import Run
from editd.core.authorship.weave import Manner, Origin
from editd.core.text.version import State
from editd.protocol import replies, worktrees
from editd.protocol.errors import Refusal
from editd.service.backup.points import Point, Points
from editd.service.clients.client import Client
from editd.service.history.history import History, change_id
from editd.service.review.bases import Base, GitBase, RecordedBase
from editd.service.review.changed_file import ChangedFile, Whose, Work
from editd.service.review.comparer import SECRET, Candidate, Comparer
from editd.service.review.scope import Chooser, chooser
from editd.service.review.statuses import Statuses
from editd.service.review.weaves import Weaves, origin_of
from editd.service.view.current import View
from editd.system import git, paths
from editd.system.git import entries, forms, status
from editd.system.history import DISK, Ref, lineage, queries
from editd.system.history.records import has_copy

_AT_ONCE = 100  # Files whose bases are fetched together.
NESTED = "It is in another repository, such as a submodule."
IGNORED = "git ignores it"
_NO_COPY = "There is no copy of it from before or after a change, so whose its lines are is not known."


class Owners(NamedTuple):
    """Whose some changes are. It is empty if there are none."""

    names: frozenset[str] = frozenset()
    maybe: frozenset[str] = frozenset()  # The agents whose the changes by nobody known may be.
    has_unowned: bool = False  # Some are by nobody known, whether or not they are `maybe` an agent's.
    maybe_of_all: frozenset[str] = frozenset()  # The agents whose all of those may be.

    @classmethod
    def of(cls, origins: Iterable[Origin]) -> "Owners":
        origins = list(origins)
        unowned = [frozenset(origin.maybe) for origin in origins if origin.by in (None, DISK.name)]
        names = frozenset(origin.by for origin in origins if origin.by and origin.by != DISK.name)
        if not unowned:
            return cls(names)
        return cls(names, frozenset.union(*unowned), True, frozenset.intersection(*unowned))


class Uncommitted(NamedTuple):
    """One file that differs from HEAD or is staged. If it has no lines on record, all who changed it since own it."""

    real: str
    source: str | None  # Its name in HEAD, if it has been renamed.
    status: str  # As in `diff`.
    is_tracked: bool  # The index has it.
    owners: Owners  # From HEAD to the file.
    staged: Owners  # From HEAD to the index.
    unstaged: Owners  # From the index to the file.
    compared: ChangedFile | None  # With HEAD, if it differs from that and has lines on record.

    def entangled(self) -> dict[str, Collection[str]]:
        """Blocks. For each owner whose lines are known, those with whom its work is entangled, if any."""
        file = self.compared
        return {name: file.of(Whose(frozenset([name]))).tangles for name in self.owners.names} if file else {}


@dataclass
class Comparison:
    """One look at a base and the files. `works` and `files` block, and go through one file at a time."""

    comparer: Comparer
    history: History
    base: Base
    unsaved: Mapping[str, State]
    is_chosen: Chooser
    root: str
    tangles: list[tuple[str, str, int]] = field(default_factory=list)  # The file, with whom, and the line.
    maybe: list[tuple[str, int]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # Each with the reason.

    def files(self, whose: Whose | None = None) -> Iterator[tuple[Candidate, ChangedFile | Refusal]]:
        candidates = self.comparer.candidates(self.base, self.is_chosen)
        if whose:
            candidates = [one for one in candidates if _concerns(whose, one)]
        try:
            yield from self.comparer.compare(self.base, candidates, self.unsaved)
        except git.GitError as error:
            raise Refusal("io", f"{error} Try again.") from None

    def works(self, whose: Whose | None) -> Iterator[Work]:
        """Everyone's change to each file, or the work of some clients. It notes what it leaves out."""
        for one, file in self.files(whose):
            if isinstance(file, Refusal):
                if whose is None or _concerns(whose, one, self.committed_at(one)):
                    self.skipped[one.real] = file.message
            elif whose is None:
                yield from file.of_everyone()
            else:
                works, tangles, maybe, _ = file.of(whose)
                self.tangles += ((one.real, other, line) for other, line in tangles.items())
                self.maybe += ((one.real, id) for id in maybe)
                if Origin() in file.origins and _has_lost_work(whose, one, self.base.after):
                    self.skipped[one.real] = _NO_COPY
                yield from works
        if whose and isinstance(self.base, GitBase):
            self._skip_outside_git(whose, self.base)

    def owners(self) -> dict[str, Owners]:
        return {one.real: _owners(self, one, file) for one, file in self.files()}

    def left_out(self, client: Client) -> tuple[list[replies.Entangled], list[replies.Maybe], list[replies.Skipped]]:
        name = client.name_of
        return (
            [{"path": name(real), "with": other, "line": line} for real, other, line in self.tangles],
            [{"path": name(real), "change_id": change_id(id)} for real, id in self.maybe],
            [{"path": name(real), "reason": reason} for real, reason in sorted(self.skipped.items())],
        )

    def committed_at(self, one: Candidate) -> int:
        """For a file that has no lines on record. No change to one that the base lacks is committed."""
        return self.base.after if isinstance(self.base, RecordedBase) or self.base.key(one.real) else 0

    def _skip_outside_git(self, whose: Whose, base: GitBase) -> None:
        """Names the work that git's status cannot show: in secrets that it ignores, and in other repositories."""
        touched = self.history.store.read(lineage.touched_by, whose.names, [self.root], only_standing=True)
        top_of, status_of = cache(worktrees.around), cache(_changed_in)
        for real, id in touched.items():
            if real in base.reals or not self.is_chosen(real) or paths.store_in(real):
                continue
            worktree = top_of(os.path.dirname(real))
            if worktree and worktree.top != base.status.top:
                is_other_worktree = worktree.top in worktrees.of_repository(base.status.top)
                if not is_other_worktree and (id > base.after or real in status_of(worktree.top)):
                    self.skipped[real] = NESTED
            elif id > base.after and os.path.lexists(real) and _is_ignored(base, real):
                self.skipped[real] = SECRET if self.history.is_private(real) else IGNORED


class Authorship:
    """Whoever asks settles the backup first, or else outside changes that are still pending count as nobody's."""

    def __init__(
        self, history: History, points: Points, view: View, weaves: Weaves, statuses: Statuses, max_bytes: int
    ) -> None:
        self._history, self._points, self._view = history, points, view
        self.weaves, self._statuses = weaves, statuses
        self.comparer = Comparer(history, weaves, max_bytes)

    async def uncommitted(
        self, folder: str, under: Collection[str] | None = None, wanted: Callable[[str, bool], bool] | None = None
    ) -> list[Uncommitted]:
        """The files on disk beneath a folder of a worktree, or only those at or beneath the real paths `under`.

        `wanted` chooses among them too, by the real path and whether something of the file is staged.
        """

        def is_chosen(real: str) -> bool:
            file = found.files.get(real)
            is_staged = file is None or file.is_unmerged or file.in_head != file.in_index
            is_under = under is None or any(paths.is_within(real, top) for top in under)
            return is_under and (wanted is None or wanted(real, is_staged))

        found, moved_at = await self._statuses.of(folder, [])
        head, index = (
            Comparison(self.comparer, self._history, GitBase(found, moved_at, is_index=is_index), {}, is_chosen, folder)
            for is_index in (False, True)
        )
        return await self._history.run(partial(_uncommitted, found, head, index))

    async def uncommitted_lines(self, real: str, state: State) -> list[Run]:
        """Whose the lines of that state of a file are that HEAD lacks. Lines that are not on record are left out."""
        return await self._history.run(partial(self._uncommitted_lines, real, state))

    async def uncommitted_in(
        self, real: str, states: Sequence[State | None], revision: str | None = None
    ) -> list[frozenset[Origin]]:
        """For each of those states of a file, the changes since HEAD or a `revision` of which it has something."""
        return await self._history.run(partial(self._uncommitted_in, real, states, revision))

    async def uncommitted_in_each(
        self, folder: str, versions: Mapping[str, Sequence[Ref | None]]
    ) -> dict[str, list[frozenset[Origin]]]:
        """As `uncommitted_in`, for recorded versions of many files, with a few git processes for all of them.

        `folder` is the caller's workspace. A file is left out unless all of those versions have a copy.
        """
        by_top, top_of = dict[str | None, list[str]](), cache(worktrees.top_of)
        for real, refs in versions.items():
            if all(map(has_copy, refs)):
                by_top.setdefault(top_of(os.path.dirname(real)), []).append(real)
        found: dict[str, list[frozenset[Origin]]] = {}
        for top, reals in by_top.items():
            is_narrower = top and paths.is_within(folder, top) and all(paths.is_within(one, folder) for one in reals)
            known = (await self._statuses.of(folder if is_narrower else top, reals))[0] if top else None
            found |= await self._history.run(partial(self._uncommitted_in_each, known, {r: versions[r] for r in reals}))
        return found

    async def since(self, client: Client, point: Point, asked: list[str] | None) -> Comparison:
        """Of the files, folders and globs `asked` for in the client's workspace."""
        if point.is_commit:
            return await self.with_git(client, asked, is_index=False)
        pasts = await self._points.changed_since(client, point, [client.root])
        base = RecordedBase(self._history.store, pasts, point.id)
        return await self._comparison(client, base, await self.unsaved(client), asked)

    async def with_git(self, client: Client, asked: list[str] | None, *, is_index: bool) -> Comparison:
        self._view.workspaces.use(client, client.root)
        unsaved = await self.unsaved(client)
        base = GitBase(*await self._statuses.of(client.root, list(unsaved)), is_index=is_index)
        return await self._comparison(client, base, unsaved, asked)

    def blame(self, real: str, state: State) -> list[Run]:
        """Blocks."""
        return separation.blame(self.weaves.of_text(real, state), partial(in_head, real))

    def _uncommitted_lines(self, real: str, state: State) -> list[Run]:
        return separation.blame(self.weaves.of_text(real, state), partial(in_head, real), only_uncommitted=True)

    def _uncommitted_in(
        self, real: str, states: Sequence[State | None], revision: str | None
    ) -> list[frozenset[Origin]]:
        base, form = in_head(real, revision), forms.Form()
        with contextlib.suppress(git.GitError):
            form = forms.of(top, [real])[real] if base and (top := worktrees.top_of(os.path.dirname(real))) else form
        files = (ChangedFile(self.weaves, real, None, base, state, form, tracks_modes=False) for state in states)
        return [file.standing() for file in files]

    def _uncommitted_in_each(
        self, known: status.Status | None, versions: Mapping[str, Sequence[Ref | None]]
    ) -> dict[str, list[frozenset[Origin]]]:
        found, files = {}, known.files if known else {}
        reals = [real for real in versions if not (real in files and files[real].form.has_filter)]
        for start in range(0, len(reals), _AT_ONCE):
            batch = reals[start : start + _AT_ONCE]
            blobs = {real: blob for real in batch if real in files and (blob := files[real].in_head)}
            try:
                bases = forms.states(known.top, blobs) if known and blobs else {}
            except git.GitError as error:
                raise Refusal("io", f"{error} Try again.") from None
            for real in batch:
                form = files[real].form if real in files else forms.Form()
                compare = partial(ChangedFile, self.weaves, real, None, bases.get(real), form=form, tracks_modes=False)
                found[real] = [compare(self._history.store.state(ref)).standing() for ref in versions[real]]
        return found

    async def _comparison(
        self, client: Client, base: Base, unsaved: Mapping[str, State], asked: list[str] | None
    ) -> Comparison:
        is_chosen = await chooser(self._history, client, asked, base.reals)
        return Comparison(self.comparer, self._history, base, unsaved, is_chosen, client.root)

    async def unsaved(self, client: Client) -> dict[str, State]:
        """The unsaved texts that clients have changed."""
        found = {}
        for real in list(self._view.buffers.modified_under(client.root)):
            if await self._history.read(queries.unsaved, real) and (
                state := (await self._view.current(client, real)).state
            ):
                found[real] = state
        return found


def in_head(real: str, revision: str | None = None) -> State | None:
    """Blocks. In git's form. None also if git cannot say."""
    try:
        top = worktrees.top_of(os.path.dirname(real))
        blob = (
            top
            and (commit := revision or entries.head_commit(top))
            and entries.in_commit(top, commit, [real]).get(real)
        )
        return forms.states(top, {real: blob}).get(real) if top and blob else None
    except git.GitError:
        return None


def _concerns(whose: Whose, one: Candidate, after: int = 0) -> bool:
    return any(
        revision.id > after
        and (revision.author.name in whose.names or not whose.names.isdisjoint(revision.author.maybe))
        for revision in reversed(one.lineage.revisions)
    )


def _has_lost_work(whose: Whose, one: Candidate, after: int) -> bool:
    return any(not r.file.is_kept and r.id > after and whose.owns(origin_of(r)) for r in one.lineage.revisions)


def _changed_in(top: str) -> Collection[str]:
    try:
        return status.of(worktree, top).files if (worktree := worktrees.at(top)) else ()
    except git.GitError:
        return ()


def _is_ignored(base: GitBase, real: str) -> bool:
    return not os.path.isdir(real) and real not in base.status.including([real]).files


def _uncommitted(found: status.Status, head: Comparison, index: Comparison) -> list[Uncommitted]:
    """A file of which nothing is staged differs from the index just as from HEAD, and is compared once."""
    from_head = {one.real: (one, file) for one, file in head.files()}
    some_staged = {real for real, file in found.files.items() if file.is_unmerged or file.in_head != file.in_index}
    renames = [(one.real, one.source.real) for one, _ in from_head.values() if one.source]
    some_staged.update(name for names in renames for name in names)
    index.is_chosen = lambda real: real in some_staged and head.is_chosen(real)
    from_index = {one.real: (one, file) for one, file in index.files()}
    listed = []
    for real in sorted(from_head.keys() | from_index.keys()):
        one, file = from_head.get(real) or (from_index[real][0], None)
        tracking, source = found.files[real], one.source.real if one.source and file else None
        if file is None and any(other.source and other.source.real == real for other, _ in from_head.values()):
            continue
        owners = _owners(head, one, file)
        unstaged = (
            _owners(index, *from_index[real]) if real in from_index else Owners() if real in some_staged else owners
        )
        staged = Owners()
        if tracking.is_unmerged or any(found.files[name].in_head != found.files[name].in_index for name in one.names):
            later = from_index[real][1] if real in from_index else None
            staged = (None if tracking.is_unmerged else _staged(one, file, later)) or (owners if file else unstaged)
        compared = file if isinstance(file, ChangedFile) else None
        exists = compared.now is not None if compared else os.path.lexists(real)
        status = "deleted" if not exists else "updated" if tracking.in_head else "created"
        is_tracked = tracking.in_index is not None
        listed.append(Uncommitted(real, source, status, is_tracked, owners, staged, unstaged, compared))
    return listed


def _owners(comparison: Comparison, one: Candidate, file: ChangedFile | Refusal | None) -> Owners:
    return Owners.of(origins_in(comparison, one, file) if file else ())


def origins_in(comparison: Comparison, one: Candidate, file: ChangedFile | Refusal) -> Collection[Origin]:
    """Blocks. The changes that a file's difference is made of. If it has no lines on record, all since the base."""
    if not isinstance(file, Refusal):
        return file.origins
    after = comparison.committed_at(one)
    origins = [origin_of(revision) for revision in one.lineage.revisions if revision.id > after]
    return [origin for origin in origins if origin.manner is not Manner.UNDO] or [Origin()]


def _staged(one: Candidate, head: ChangedFile | Refusal | None, index: ChangedFile | Refusal | None) -> Owners | None:
    """`head` and `index` are the file's differences from those. None if the index has all of the first."""
    if not isinstance(index, ChangedFile) or isinstance(head, Refusal):
        return None
    origins = separation.origins_between(index.weave, head.base if head else index.now_in_base_form, index.base)
    is_rename_staged = head and head.source and not index.source
    return Owners.of([*origins, *(one.source.movers if one.source and is_rename_staged else ())])
