"""`write` and `delete`."""

from typing import Any

from editd.core.edit import writing
from editd.core.text import encodings
from editd.protocol import methods, params, replies
from editd.service.change.commit import Committed
from editd.service.change.plan import Target
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.apply import commit_ops
from editd.service.methods.registry import handles


@handles(methods.WRITE)
async def write(hub: Hub, client: Client, asked: params.Write) -> replies.Changed:
    reply = one_file_reply(await commit_write(hub, client, methods.WRITE.name, asked, gives_hashes=True), asked.dry_run)
    reply["diff_state"] = "full" if asked.show_diff else "omitted"
    return reply


@handles(methods.DELETE)
async def delete(hub: Hub, client: Client, asked: params.Delete) -> replies.Changed:
    if asked.recursive:
        as_op = params.Apply(ops=[params.Op(op="delete", params=asked)])
        return one_file_reply(await commit_ops(hub, client, "delete", as_op), asked.dry_run)
    target = Target(client.resolve_to_change(asked.path, as_entry=True), asked.known_hash, as_entry=True)
    request = ChangeRequest("delete", [target], asked.dry_run)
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
        method, [target], asked.dry_run, asked.show_diff, 1, len(asked.content), gives_hashes, warns=True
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
