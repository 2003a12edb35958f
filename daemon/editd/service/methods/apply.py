"""`apply`: several files, all or none."""

from collections.abc import Callable
from typing import NamedTuple

from editd.core.edit import anchors, editing, patch, writing
from editd.core.edit.patch import hunks
from editd.core.edit.patch.model import FilePatch
from editd.core.text import encodings
from editd.core.text.text import given
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.commit import Committed
from editd.service.change.plan import Plan, Target, tag_with_op
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.tasks.threads import offload


class _PlannedOp(NamedTuple):
    targets: list[Target]
    make: Callable[[Plan], object]


@handles(methods.APPLY)
async def apply(hub: Hub, client: Client, asked: params.Apply) -> replies.Applied:
    if bool(asked.ops) == (asked.patch is not None):
        raise Refusal("invalid_params", "Give either ops, with at least one op, or patch.")
    resolver = _Resolver(client, asked.known_hashes or {})
    if asked.patch is None:
        steps = [_op_step(resolver, index, op) for index, op in enumerate(_checked(asked.ops or []))]
    else:
        steps = [_patch_step(resolver, index, file) for index, file in enumerate(await _parsed(hub, asked.patch))]
    targets = [target for step in steps for target in step.targets]
    indexes = {target.real: target.op for target in reversed(targets)}
    guards = [Target(real, known, True, True, indexes.get(real)) for real, known in resolver.claims.items()]

    def make(plan: Plan) -> None:
        for guard in guards:
            with tag_with_op(guard.op, client.name_of(guard.real)):
                plan.drafts[guard.real].require_current(plan.basis(guard))
        for index, step in enumerate(steps):
            with tag_with_op(index, client.name_of(step.targets[0].real)):
                step.make(plan)

    # An op's own dry_run or show_diff counts for the whole: ignoring the first would write what was not meant to be.
    dry_run, show_diff = (
        getattr(asked, flag) or any(getattr(op.params, flag, False) for op in asked.ops or ())
        for flag in ("dry_run", "show_diff")
    )
    committed = await hub.committer.commit(
        client, ChangeRequest("apply", [*targets, *guards], dry_run, show_diff, needs_thread=True, warns=True), make
    )
    return multi_file_reply(committed, "would_apply" if dry_run else "applied", dry_run)


def multi_file_reply(committed: Committed[None], status: str, dry_run: bool) -> replies.Applied:
    """The reply to a change of several files."""
    reply: replies.Applied = {"status": status, "files": committed.files}
    if committed.change_id:
        reply["change_id"] = committed.change_id
    if dry_run:
        reply["dry_run"] = True
    if warned := [file for file in committed.files if "warning" in file]:
        others = f" {len(warned) - 1} more files have a warning." if len(warned) > 1 else ""
        reply["warning"] = f"{warned[0]['path']}: {warned[0]['warning']}{others}"
    return reply


class _Resolver:
    def __init__(self, client: Client, known_hashes: dict[str, str]) -> None:
        self._client = client
        self._entries: set[str] = set()
        self.claims = {client.resolve(path): known for path, known in known_hashes.items()}

    def target(self, index: int, path: str, known_hash: str | None = None, *, as_entry: bool = False) -> Target:
        with tag_with_op(index, path):
            if self._entries and not as_entry:  # A symlink that an earlier op removed is no longer followed.
                as_entry = self._client.entry_of(path) in self._entries
            real = self._client.resolve_to_change(path, as_entry=as_entry)
        if as_entry:
            self._entries.add(real)
        return Target(real, known_hash or self.claims.get(real), as_entry, op=index)


def _checked(ops: list[params.Op]) -> list[params.Op]:
    for index, op in enumerate(ops):
        with tag_with_op(index, op.params.path):
            encodings.named(getattr(op.params, "encoding", None))
            if isinstance(op.params, params.Edit):
                anchors.check_mode(op.params)
    return ops


def _op_step(resolver: _Resolver, index: int, op: params.Op) -> _PlannedOp:
    asked = op.params
    assert isinstance(asked, params.Edit | params.Write | params.Delete | params.Move)
    first = resolver.target(index, asked.path, asked.known_hash, as_entry=op.op in ("delete", "move"))
    if isinstance(asked, params.Edit):
        return _PlannedOp([first], lambda plan: editing.edit(plan.drafts[first.real], plan.basis(first), asked))
    if isinstance(asked, params.Write):
        return _PlannedOp([first], lambda plan: writing.write(plan.drafts[first.real], plan.basis(first), asked))
    if isinstance(asked, params.Delete):
        return _PlannedOp(
            [first], lambda plan: writing.delete(plan.drafts[first.real], plan.basis(first), asked.on_stale)
        )
    to = resolver.target(index, asked.to, as_entry=True)
    return _PlannedOp(
        [first, to], lambda plan: writing.move(plan.drafts[first.real], plan.drafts[to.real], plan.basis(first))
    )


async def _parsed(hub: Hub, text: str) -> list[FilePatch]:
    files = await offload(16 * len(text), patch.parse, given(text))
    if len(files) > (most := hub.settings.limits.operations):
        raise Refusal("too_large", f"The patch has {len(files)} files, and the limit is {most}. Split it.")
    return files


def _patch_step(resolver: _Resolver, index: int, file: FilePatch) -> _PlannedOp:
    as_entry = file.old != file.new and not file.is_copy
    old, new = (resolver.target(index, path, as_entry=as_entry) if path else None for path in (file.old, file.new))
    targets = [target for target in (old, new) if target]

    def make(plan: Plan) -> None:
        hunks.apply(file, old and plan.drafts[old.real], new and plan.drafts[new.real], plan.basis(targets[0]))

    return _PlannedOp(targets, make)
