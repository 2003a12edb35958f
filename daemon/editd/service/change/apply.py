"""`apply`: several files and folders, all or none. Each op names some paths, and says what to make of their drafts."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from editd.core.edit import anchors, editing, patch, writing
from editd.core.edit.patch import hunks
from editd.core.edit.patch.model import FilePatch
from editd.core.text import encodings
from editd.core.text.text import given
from editd.core.text.version import is_folder
from editd.protocol import advice, params, replies
from editd.protocol.errors import Refusal
from editd.protocol.settings import Settings
from editd.service.change.commit import Committed, Committer
from editd.service.change.failures import Failures
from editd.service.change.folder_ops import FolderOps, holds_folder
from editd.service.change.loading import SLICE
from editd.service.change.plan import ChangeRequest, Plan, Target
from editd.service.clients.client import Client
from editd.service.tasks.threads import offload
from editd.system.paths import STORES
from editd.system.subtree import and_above, moved


class _PlannedOp(NamedTuple):
    targets: list[Target]
    make: Callable[[Plan], object]


class Ops:
    """Resolves each op's paths as they will be once the ops before it are made, and later makes the ops in order.

    An op that fails at either stage is noted and left out, so that the refusal can list every one.
    """

    def __init__(self, client: Client, folders: FolderOps, claims: dict[str, str]) -> None:
        self._client, self._claims = client, claims
        self._planned: dict[int, _PlannedOp] = {}
        self.folders = folders
        self._links: set[str] = set()  # Symlinks that an earlier op removed, and that are no longer followed.
        self._parents: set[str] = set()  # The folders above what earlier ops named.
        self.failures = Failures()

    def add(self, index: int, op: params.Op | FilePatch) -> None:
        """`op` may be one file's part of a patch."""
        with self.failures.of(index, op.params.path if isinstance(op, params.Op) else op.old or op.new or ""):
            planned = self._op(index, op.params) if isinstance(op, params.Op) else self._file_patch(index, op)
            self._planned[index] = planned
            for target in planned.targets:
                self._parents.update(and_above(os.path.dirname(target.real)))

    async def targets(self) -> list[Target]:
        named = [target for planned in self._planned.values() for target in planned.targets]
        contents = await self.folders.list_contents(named)
        return [target._replace(takes_folder=True) for target in named + contents] if self.folders else named

    def make(self, plan: Plan) -> None:
        for index, planned in self._planned.items():
            if index not in plan.failures:
                plan.unlisted.difference_update(target.real for target in planned.targets)
                with plan.failures.of(index, self._client.name_of(planned.targets[0].real)):
                    planned.make(plan)

    def _op(self, index: int, asked: params.OnePath) -> _PlannedOp:
        if isinstance(asked, params.Delete | params.Move):
            return self._removal(index, asked)
        assert isinstance(asked, params.Edit | params.Write)
        encodings.named(asked.encoding)
        if isinstance(asked, params.Edit):
            anchors.check_mode(asked)
        file = self._target(index, asked.path, asked.known_hash)
        if isinstance(asked, params.Edit):
            return _PlannedOp([file], lambda plan: editing.edit(plan.drafts[file.real], plan.basis(file), asked))
        return _PlannedOp([file], lambda plan: writing.write(plan.drafts[file.real], plan.basis(file), asked))

    def _removal(self, index: int, asked: params.Delete | params.Move) -> _PlannedOp:
        bare = asked.path.rstrip("/") or "/"
        real = self._beneath_removed_link(bare) or self._client.entry_of(bare)
        is_on_folder = self.folders.is_folder_by_now(real) or real in self._parents
        paths = [asked.path, asked.to] if isinstance(asked, params.Move) else [asked.path]
        if is_on_folder:
            paths = [path.rstrip("/") or "/" for path in paths]
        targets = [self._target(index, path, as_entry=True)._replace(takes_folder=True) for path in paths]
        source = targets[0] = targets[0]._replace(known_hash=asked.known_hash or targets[0].known_hash)
        if isinstance(asked, params.Move):
            if is_on_folder:
                self.folders.add(index, source.real, targets[1].real)
                self._parents.update([moved(parent, source.real, targets[1].real) for parent in self._parents])
            return _PlannedOp(targets, partial(self._move, index, source, targets[1]))
        if is_on_folder and asked.recursive:
            self.folders.add(index, source.real, None)
        return _PlannedOp(targets, partial(self._delete, index, source, asked))

    def _move(self, index: int, source: Target, target: Target, plan: Plan) -> None:
        old, new = plan.drafts[source.real], plan.drafts[target.real]
        if index in self.folders and holds_folder(plan, old):
            _require_no_claim(source)
            self.folders.move(plan, old, new)
        elif is_folder(old.state):
            raise Refusal("stale", f"{old.name} has just become a folder. Try again.")
        elif is_folder(new.state):
            raise Refusal("not_a_file", f"{new.name} is a folder. Give the file's whole new path.", path=new.name)
        else:
            writing.move(old, new, plan.basis(source))

    def _delete(self, index: int, target: Target, asked: params.Delete, plan: Plan) -> None:
        draft = plan.drafts[target.real]
        if index in self.folders and holds_folder(plan, draft):
            _require_no_claim(target)
            self.folders.delete(plan, index, draft, asked.on_stale)
        elif is_folder(draft.state):
            raise Refusal("not_a_file", f"{draft.name} is a folder. {advice.RECURSIVE}")
        else:
            writing.delete(draft, plan.basis(target), asked.on_stale)

    def _file_patch(self, index: int, file: FilePatch) -> _PlannedOp:
        as_entry = file.old != file.new and not file.is_copy
        old, new = (self._target(index, path, as_entry=as_entry) if path else None for path in (file.old, file.new))
        targets = [target for target in (old, new) if target]

        def make(plan: Plan) -> None:
            hunks.apply(file, old and plan.drafts[old.real], new and plan.drafts[new.real], plan.basis(targets[0]))

        return _PlannedOp(targets, make)

    def _target(self, index: int, path: str, known_hash: str | None = None, *, as_entry: bool = False) -> Target:
        if real := self._beneath_removed_link(path):
            as_entry = True
        else:
            real = self._client.resolve_to_change(path, as_entry=as_entry)
        if as_entry and os.path.islink(real):
            self._links.add(real)
        return Target(real, known_hash or self._claims.get(real), as_entry, op=index)

    def _beneath_removed_link(self, path: str) -> str | None:
        """The real path, if `path` is or leads through one of `_links`. Otherwise it is resolved as usual."""
        names = path.split("/") if self._links else []
        for count in range(1, len(names) + 1):
            if (link := self._client.entry_of("/".join(names[:count]) or "/")) in self._links:
                self._client.entry_of(path)  # It refuses what cannot be a path.
                if {"", ".", "..", *STORES} & {name.lower() for name in names[count:]}:
                    message = f"{path} leads through a symlink that an earlier op removes. Write the path plainly."
                    raise Refusal("invalid_params", message)
                return os.path.join(link, *names[count:])
        return None


def _require_no_claim(folder: Target) -> None:
    if folder.known_hash:
        raise Refusal("invalid_params", f"A folder has no hash. {advice.HASH_FILES}")


class Applier:
    """Commits a list of ops, or a patch."""

    def __init__(self, settings: Settings, committer: Committer, folder_ops: Callable[[Client], FolderOps]) -> None:
        self._settings, self._committer, self._folder_ops = settings, committer, folder_ops

    async def apply(self, client: Client, asked: params.Apply) -> replies.Applied:
        if bool(asked.ops) == (asked.patch is not None):
            raise Refusal("invalid_params", "Give either ops, with at least one op, or patch.")
        dry_run = _is_set(asked, "dry_run")
        committed = await self.commit_ops(client, "apply", asked)
        return committed.reply("would_apply" if dry_run else "applied", dry_run)

    async def commit_ops(self, client: Client, method: str, asked: params.Apply) -> Committed[None]:
        claims = {client.resolve(path): known for path, known in (asked.known_hashes or {}).items()}
        ops = Ops(client, self._folder_ops(client), claims)
        listed: Sequence[params.Op | FilePatch] = asked.ops or await self._parsed(asked.patch or "")
        for index, op in enumerate(listed):
            ops.add(index, op)
            if (index + 1) % SLICE == 0:
                await asyncio.sleep(0)
        targets = await ops.targets()
        indexes = {target.real: target.op for target in reversed(targets)}
        guards = [Target(real, known, True, True, indexes.get(real)) for real, known in claims.items()]

        def make(plan: Plan) -> None:
            for guard in guards:
                if guard.real in plan.drafts:
                    with plan.failures.of(guard.op, client.name_of(guard.real)):
                        plan.drafts[guard.real].require_current(plan.basis(guard))
            ops.make(plan)

        request = ChangeRequest(
            method,
            [*targets, *guards],
            _is_set(asked, "dry_run"),
            _is_set(asked, "show_diff"),
            needs_thread=True,
            warns=True,
            call=asked,
            carried=ops.folders.carried,
            swept=ops.folders.swept,
            failures=ops.failures,
        )
        return await self._committer.commit(client, request, make)

    async def _parsed(self, text: str) -> list[FilePatch]:
        files = await offload(16 * len(text), patch.parse, given(text))
        if len(files) > (most := self._settings.limits.operations):
            raise Refusal("too_large", f"The patch has {len(files)} files, and the limit is {most}. Split it.")
        return files


def _is_set(asked: params.Apply, flag: str) -> bool:
    """An op's own dry_run or show_diff counts for the whole. Ignoring the first would write what was not meant."""
    return bool(getattr(asked, flag)) or any(getattr(op.params, flag, False) for op in asked.ops or ())
