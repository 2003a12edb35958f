"""The files that a change concerns, opened as drafts."""

import contextlib
import os
import stat
from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple

from editd.core.edit.draft import Basis, Draft
from editd.core.edit.sight import MISSING
from editd.core.text.version import Claim, Version, hash_in, size_of
from editd.protocol.errors import Refusal
from editd.service.change.permissions import Permissions
from editd.service.clients.client import Client
from editd.service.view.current import Current, View
from editd.system import disk, paths


class Target(NamedTuple):
    """A file that a change concerns."""

    real: str
    known_hash: str | None = None
    as_entry: bool = False  # A symlink is meant itself.
    is_guard: bool = False  # It is only checked, not changed.
    op: int | None = None  # The index of the op that names it.


_UNTAGGED = contextlib.nullcontext()


def tag_with_op(index: int | None, name: str) -> contextlib.AbstractContextManager[None]:
    """Adds the op's index and path to any Refusal. Without an index it does nothing."""
    return _UNTAGGED if index is None else _tagging(index, name)


@contextlib.contextmanager
def _tagging(index: int, name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.kind, refusal.message, **{"path": name, **refusal.data, "index": index}) from None


class Plan:
    """One attempt at a change: each file as it was `found`, and the draft that the method makes of it.

    It refuses what the client may not change, both when a file is opened and, in `check`, once the drafts are done.
    """

    def __init__(self, client: Client, view: View, permissions: Permissions) -> None:
        self.client, self._view, self._permissions = client, view, permissions
        self.drafts: dict[str, Draft] = {}
        self.found: dict[str, Current] = {}
        self._indexes: dict[str, int | None] = {}
        self._claimed: dict[tuple[str, str], Version | None] = {}

    @property
    def size(self) -> int:
        return sum(size_of(draft.state) for draft in self.drafts.values())

    @property
    def may_rebase(self) -> bool:
        return any(self._claimed.values()) or any(draft.known for draft in self.drafts.values())

    @property
    def changed(self) -> list[Draft]:
        return [draft for draft in self.drafts.values() if draft.is_changed]

    async def open(self, target: Target) -> None:
        client, real = self.client, target.real
        with tag_with_op(target.op, client.name_of(real)):
            if not target.is_guard:
                self._permissions.require_changeable(self.client, real)
            if real not in self.drafts:
                await self._load(target)
            overlay = self.found[real].overlay
            if overlay and not target.is_guard and not (overlay.version and overlay.takes_edits):
                raise self.unsaved(real)
        if target.known_hash and (claim := Claim.parse(target.known_hash)).hash != hash_in(self.drafts[real].found):
            self._claimed[real, claim.hash] = await self._view.version(real, claim.hash)

    def basis(self, target: Target) -> Basis:
        found = self.drafts[target.real].found
        # A claim is about a symlink's target, which the link's removal leaves as it is.
        if target.known_hash is None or (found and stat.S_ISLNK(found.mode) and not target.is_guard):
            return Basis()
        claim = Claim.parse(target.known_hash)
        return Basis(claim, self._claimed.get((target.real, claim.hash)))

    def tag_with_op(self, real: str) -> contextlib.AbstractContextManager[None]:
        return tag_with_op(self._indexes.get(real), self.client.name_of(real))

    def check(self) -> None:
        """The checks that depend on what the drafts have become. A dry run makes them too."""
        for draft in self.changed:
            with self.tag_with_op(draft.real):
                self._permissions.require_changeable(self.client, draft.real)
                is_text_change = draft.found and draft.state and draft.found.mode == draft.state.mode
                if self.found[draft.real].overlay and (draft.moved_from or not is_text_change):
                    raise self.unsaved(draft.real)
                if draft.found is None or draft.state is None:
                    self._require_folder(draft)
        rewritten = [draft for draft in self.changed if draft.found and draft.state and not draft.moved_from]
        if len(rewritten) > 1:
            _require_distinct(rewritten)

    def unsaved(self, real: str) -> Refusal:
        name, overlay = self.client.name_of(real), self.found[real].overlay
        assert overlay is not None
        message = f"{name} has unsaved changes in {overlay.editor}. Ask the user to save it, and try again."
        return Refusal("unsaved", message, path=name, editor=overlay.editor)

    async def _load(self, target: Target) -> None:
        client, real = self.client, target.real
        found = self.found[real] = await self._view.current(client, real, as_entry=target.as_entry)
        draft = self.drafts[real] = Draft(
            real,
            client.name_of(real),
            found.state,
            self._view.files.limits.file_bytes,
            found.on_disk is None or disk.is_writable(real, found.on_disk.mode),
            partial(disk.configured_charset, real),
            client.sights[real],
        )
        if draft.caller_is_behind and draft.sight.known != MISSING:
            draft.known = await self._view.version(real, draft.sight.known)
        self._indexes[real] = target.op

    def _require_folder(self, draft: Draft) -> None:
        """Creating or removing a name needs a folder that can be written."""
        name, folder = draft.name, os.path.dirname(draft.real)
        makers = (other for other in self.drafts.values() if other.state and other.may_create_parents)
        if not (
            os.path.isdir(folder)
            or draft.may_create_parents
            or any(paths.is_within(other.real, folder) for other in makers)
        ):
            raise Refusal("not_found", f"The folder of {name} does not exist. Set create_parents.", path=name)
        while not os.path.isdir(folder):
            if (above := self.drafts.get(folder)) and above.state:
                raise Refusal("not_a_file", f"{above.name} would be both a file and the folder of {name}. Rename one.")
            folder = os.path.dirname(folder)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise Refusal("permission", f"The folder of {name} is read-only. Choose another, or make it writable.")


def _require_distinct(drafts: list[Draft]) -> None:
    first: dict[Hashable, Draft] = {}
    for draft in drafts:
        if (other := first.setdefault(disk.identity(draft.real), draft)) is not draft:
            message = f"{other.name} and {draft.name} are hard links to one file. Make all its changes under one name."
            raise Refusal("invalid_params", message, path=draft.name)
