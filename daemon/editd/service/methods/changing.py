"""The methods that change files. Each names its files, and gives `commit` a pure function from `editd.core.edit`."""

from functools import partial
from typing import Any, cast

from editd.core.edit import anchors, editing, writing
from editd.core.text import encodings
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.commit import Committed
from editd.service.change.plan import ChangeRequest, Target
from editd.service.change.replace import replace
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import forward, handles

forward(methods.APPLY, lambda hub: hub.applier.apply)
forward(methods.REPLACE, lambda hub: partial(replace, hub.snapshots, hub.committer))


@handles(methods.EDIT)
async def edit(hub: Hub, client: Client, asked: params.Edit) -> replies.Edited:
    anchors.check_mode(asked)
    return _reply(await _commit(hub, client, "edit", asked, 1, len(asked.new_string)), asked)


@handles(methods.BATCH_EDIT)
async def batch_edit(hub: Hub, client: Client, asked: params.BatchEdit) -> replies.Edited:
    if not asked.edits:
        raise Refusal("invalid_params", "edits is empty. Give at least one {old_string, new_string}.")
    for index, entry in enumerate([] if asked.partial else asked.edits):
        try:
            anchors.check_mode(entry)
        except Refusal as refusal:
            raise refusal.at("edits", index) from None
    size = sum(len(entry.new_string) for entry in asked.edits)
    committed = await _commit(hub, client, "batch_edit", asked, len(asked.edits), size)
    failures = committed.outcome.failures
    reply = _reply(committed, asked)
    reply.update({"succeeded": len(asked.edits) - len(failures), "failed": len(failures), "failures": failures})
    return reply


async def _commit(
    hub: Hub, client: Client, method: str, asked: params.Edit | params.BatchEdit, passes: int, size: int
) -> Committed[editing.EditOutcome]:
    encodings.named(asked.encoding)
    target = Target(client.resolve_to_change(asked.path), asked.known_hash)
    parses = isinstance(asked, params.Edit) and asked.symbol is not None
    request = ChangeRequest(
        method, [target], asked.dry_run, asked.show_diff, passes, size, needs_thread=parses, warns=True, call=asked
    )
    return await hub.committer.commit(
        client, request, lambda plan: editing.edit(plan.drafts[target.real], plan.basis(target), asked)
    )


def _reply(committed: Committed[editing.EditOutcome], asked: params.Edit | params.BatchEdit) -> replies.Edited:
    reply = cast(replies.Edited, one_file_reply(committed, asked.dry_run))
    reply["status"] = "would_edit" if asked.dry_run else "edited"
    reply["replaced"], reply["line_numbers"], _ = committed.outcome
    reply["diff_state"] = "full" if asked.show_diff else "omitted"
    return reply


@handles(methods.WRITE)
async def write(hub: Hub, client: Client, asked: params.Write) -> replies.Changed:
    reply = one_file_reply(await commit_write(hub, client, methods.WRITE.name, asked, gives_hashes=True), asked.dry_run)
    reply["diff_state"] = "full" if asked.show_diff else "omitted"
    return reply


@handles(methods.DELETE)
async def delete(hub: Hub, client: Client, asked: params.Delete) -> replies.Changed:
    if asked.recursive:
        as_op = params.Apply(ops=[params.Op(op="delete", params=asked)])
        return one_file_reply(await hub.applier.commit_ops(client, "delete", as_op), asked.dry_run)
    target = Target(client.resolve_to_change(asked.path, as_entry=True), asked.known_hash, as_entry=True)
    request = ChangeRequest("delete", [target], asked.dry_run, call=asked)
    committed = await hub.committer.commit(
        client, request, lambda plan: writing.delete(plan.drafts[target.real], plan.basis(target), asked.on_stale)
    )
    return one_file_reply(committed, asked.dry_run)


async def commit_write(
    hub: Hub, client: Client, method: str, asked: params.Write, *, gives_hashes: bool
) -> Committed[None]:
    encodings.named(asked.encoding)
    target = Target(client.resolve_to_change(asked.path), asked.known_hash)
    request = ChangeRequest(
        method, [target], asked.dry_run, asked.show_diff, 1, len(asked.content), gives_hashes, warns=True, call=asked
    )
    return await hub.committer.commit(
        client, request, lambda plan: writing.write(plan.drafts[target.real], plan.basis(target), asked)
    )


def one_file_reply(committed: Committed[Any], dry_run: bool) -> replies.Changed:
    """The reply to a change of one file."""
    (reply,) = committed.files
    if committed.change_id:
        reply["change_id"] = committed.change_id
    if dry_run:
        reply["dry_run"] = True
    return reply
