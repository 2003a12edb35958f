"""What a method asks of the commit path, and the files that it concerns, opened as drafts."""

import asyncio
import errno
import stat
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from editd.core.edit.draft import Basis, Draft
from editd.core.edit.sight import MISSING
from editd.core.text.version import Claim, Version, hash_in, is_folder, size_of
from editd.protocol.errors import Refusal
from editd.service.change import naming
from editd.service.change.failures import Failures
from editd.service.change.loading import SLICE, Loader
from editd.service.change.permissions import Permissions
from editd.service.clients.client import Client
from editd.service.tasks.threads import in_thread
from editd.service.view.current import Current, View
from editd.system import disk
from editd.system.history import Undoes


class Target(NamedTuple):
    """A file that a change concerns."""

    real: str
    known_hash: str | None = None
    as_entry: bool = False  # A symlink is meant itself.
    is_guard: bool = False  # It is only checked, not changed.
    op: int | None = None  # The index of the op that names it.
    takes_folder: bool = False  # A folder may have the name, before the change or after it.


class ChangeRequest(NamedTuple):
    """The files that a change concerns, and how it is to be made and reported."""

    method: str
    targets: Sequence[Target]
    dry_run: bool = False
    show_diff: bool = False
    passes: int = 1  # How often planning goes over the text. With the sizes, it decides whether that needs a thread.
    size: int = 0  # Of the text that the request brings.
    gives_hashes: bool = True
    undoes: Undoes | None = None
    needs_thread: bool = False  # Planning may be slow whatever the sizes are.
    warns: bool = False  # The caller wrote the new text, so its likely slips are looked for.
    call: object = None  # The parameters, if an agent's guard is to judge the change.
    force: bool = False  # It passes other clients' reservations.
    checks_syntax: bool = True
    removes_emptied: bool = False  # Folders that the change leaves empty go too.
    carried: Sequence[Target] = ()  # Names that change only because their folder is renamed. They get no draft.
    swept: Sequence[str] = ()  # Files with no copy that are no loss, and go with their folders. Nor do they get one.
    failures: Failures | None = None  # Of ops that could not even be planned. The change is then only checked.

    @property
    def brings_back(self) -> bool:
        """Whether the new text comes from the record, and not from the caller."""
        return self.method in ("undo", "restore")


class Plan:
    """One attempt at a change: each file as it was `found`, and the draft that the method makes of it.

    It refuses what the client may not change, both when a file is opened and, in `check`, once the drafts are done.
    The refusals of ops are collected in `failures` until then, so that the caller hears of them all at once.
    """

    def __init__(
        self, client: Client, view: View, permissions: Permissions, loader: Loader, failures: Failures
    ) -> None:
        self.client, self._view, self._permissions, self._loader = client, view, permissions, loader
        self.failures = failures
        self.drafts: dict[str, Draft] = {}
        self.found: dict[str, Current] = {}
        self.unlisted: set[str] = set()  # Files that the reply leaves out, because it names their folder.
        self.changed: list[Draft] = []  # Filled by `check`.
        self._indexes: dict[str, int | None] = {}
        self._claimed: dict[tuple[str, str], Version | None] = {}
        self._loop = asyncio.get_running_loop()
        self._planned = 0

    @property
    def size(self) -> int:
        return sum(size_of(draft.state) for draft in self.drafts.values())

    @property
    def is_large(self) -> bool:
        """Whether some of its versions are in a spool."""
        return self._loader.is_large

    @property
    def earlier_size(self) -> int:
        """Of the largest earlier version that planning may have to compare a file with."""
        earlier = (*self._claimed.values(), *(draft.known for draft in self.drafts.values()))
        return max((version.size for version in earlier if version), default=0)

    async def open(self, targets: Sequence[Target], carried: Sequence[Target]) -> None:
        for count, target in enumerate(targets, 1):
            try:
                await self._open(target)
            except Refusal as refusal:
                self.failures.add(target.op, self.client.name_of(target.real), refusal)
            if count % SLICE == 0:
                self.client.progress("reading", count, len(targets))
                await self._loader.read_ahead(following.real for following in targets[count : count + SLICE])
                await asyncio.sleep(0)
        for count, target in enumerate(carried, 1):
            with self.failures.of(target.op, self.client.name_of(target.real)):
                self._permissions.require_changeable(self.client, target.real)
            if count % SLICE == 0:
                await asyncio.sleep(0)

    def basis(self, target: Target) -> Basis:
        found = self.drafts[target.real].found
        # A claim is about a symlink's target, which the link's removal leaves as it is.
        if target.known_hash is None or (found and stat.S_ISLNK(found.mode) and not target.is_guard):
            return Basis()
        claim = Claim.parse(target.known_hash)
        return Basis(claim, self._claimed.get((target.real, claim.hash)))

    def spool(self, draft: Draft) -> None:
        """For a method that changes many files, after each: keeps the new bytes out of memory, and reports progress."""
        if draft.state and draft.state is not draft.found and not is_folder(draft.state):
            draft.state = self._loader.keep(draft.real, draft.state)
        self._planned += 1
        if self._planned % SLICE == 0:
            self.progress("planning", self._planned, len(self.drafts))

    def progress(self, stage: str, done: int, total: int) -> None:
        """Safe in any thread."""
        if self.client.wants_progress:
            self._loop.call_soon_threadsafe(self.client.progress, stage, done, total)

    async def check(self) -> None:
        """The checks that depend on what the drafts have become. A dry run makes them too."""
        self.changed = [draft for draft in self.drafts.values() if draft.is_changed]
        if len(self.changed) > 1 and any(draft.moved_from and is_folder(draft.state) for draft in self.changed):
            # A file may end up with the bytes that another had under its name. Undo must know not to move it.
            self.changed = [draft for draft in self.drafts.values() if draft.is_changed or _is_renewed(draft)]
        for count, draft in enumerate(self.changed, 1):
            try:
                self._require_allowed(draft)
            except Refusal as refusal:
                self._fail(draft.real, refusal)
            if count % SLICE == 0:
                await asyncio.sleep(0)
        if len(self.drafts) > 1:
            await in_thread(self._check_names)
        elif not all(draft.found and draft.state and not is_folder(draft.found) for draft in self.changed):
            self._check_names()
        if self.failures:
            raise self.failures.refusal()

    def refusal_for(self, error: OSError) -> Refusal:
        """For an error whose `filename` is the real path of one of the files."""
        name = self.client.name_of(error.filename)
        refusal = disk.refusal_for(error, name)
        if error.errno == errno.EXDEV:
            refusal = Refusal("io", f"{name} cannot be moved to another filesystem. Use a shell command.", path=name)
        if self._indexes.get(error.filename) is None:
            return refusal
        self._fail(error.filename, refusal)
        return self.failures.refusal()

    def _fail(self, real: str, refusal: Refusal) -> None:
        """Counts a refusal against the op that names the file. If none does, it is raised."""
        self.failures.add(self._indexes.get(real), self.client.name_of(real), refusal)

    async def _open(self, target: Target) -> None:
        real = target.real
        if not target.is_guard:
            self._permissions.require_changeable(self.client, real)
        if real not in self.drafts:
            await self._load(target)
        overlay = self.found[real].overlay
        if overlay and not target.is_guard and not (overlay.version and overlay.takes_edits):
            raise self._unsaved(real)
        if target.known_hash and (claim := Claim.parse(target.known_hash)).hash != hash_in(self.drafts[real].found):
            self._claimed[real, claim.hash] = await self._view.version(real, claim.hash)

    def _require_allowed(self, draft: Draft) -> None:
        self._permissions.require_changeable(self.client, draft.real)
        is_text_change = draft.found and draft.state and draft.found.mode == draft.state.mode
        if self.found[draft.real].overlay and (draft.moved_from or not is_text_change):
            raise self._unsaved(draft.real)

    def _check_names(self) -> None:
        try:
            for draft, problem in naming.problems(self.drafts, self.changed):
                self._fail(draft.real, problem)
        except OSError as error:
            raise self.refusal_for(error) from None

    def _unsaved(self, real: str) -> Refusal:
        name, overlay = self.client.name_of(real), self.found[real].overlay
        assert overlay is not None
        message = f"{name} has unsaved changes in {overlay.editor}. Ask the user to save it, and try again."
        return Refusal("unsaved", message, path=name, editor=overlay.editor)

    async def _load(self, target: Target) -> None:
        client, real = self.client, target.real
        found = self.found[real] = await self._loader.load(real, as_entry=target.as_entry)
        draft = self.drafts[real] = Draft(
            real,
            client.name_of(real),
            found.state,
            self._view.files.limits.file_bytes,
            found.on_disk is None or is_folder(found.on_disk) or disk.is_writable(real, found.on_disk.mode),
            partial(disk.configured_charset, real),
            client.sights[real],
            is_secret=client.is_agent and self._view.is_secret(real),
        )
        self._indexes[real] = target.op
        if draft.found is None:
            return  # There is nothing to compare an earlier text with.
        if draft.caller_is_behind and draft.sight.known != MISSING:
            draft.known = await self._view.version(real, draft.sight.known)
        elif draft.numbers_are_old and draft.sight.known is None and draft.sight.listed_numbers:
            draft.known = await self._view.version(real, draft.sight.listed_numbers)


def _is_renewed(draft: Draft) -> bool:
    return draft.is_touched and draft.state is not None and not is_folder(draft.state)
