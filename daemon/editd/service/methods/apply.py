"""`apply`: several files and folders, all or none."""

import asyncio
from collections.abc import Sequence

from editd.core.edit import patch
from editd.core.edit.patch.model import FilePatch
from editd.core.text.text import given
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.commit import Committed
from editd.service.change.loading import SLICE
from editd.service.change.plan import Plan, Target
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.ops import Ops
from editd.service.methods.registry import handles
from editd.service.tasks.threads import offload


@handles(methods.APPLY)
async def apply(hub: Hub, client: Client, asked: params.Apply) -> replies.Applied:
    if bool(asked.ops) == (asked.patch is not None):
        raise Refusal("invalid_params", "Give either ops, with at least one op, or patch.")
    dry_run = _is_set(asked, "dry_run")
    committed = await commit_ops(hub, client, "apply", asked)
    return committed.reply("would_apply" if dry_run else "applied", dry_run)


async def commit_ops(hub: Hub, client: Client, method: str, asked: params.Apply) -> Committed[None]:
    claims = {client.resolve(path): known for path, known in (asked.known_hashes or {}).items()}
    ops = Ops(hub, client, claims)
    listed: Sequence[params.Op | FilePatch] = asked.ops or await _parsed(hub, asked.patch or "")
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
        carried=ops.folders.carried,
        failures=ops.failures,
    )
    return await hub.committer.commit(client, request, make)


def _is_set(asked: params.Apply, flag: str) -> bool:
    """An op's own dry_run or show_diff counts for the whole. Ignoring the first would write what was not meant."""
    return bool(getattr(asked, flag)) or any(getattr(op.params, flag, False) for op in asked.ops or ())


async def _parsed(hub: Hub, text: str) -> list[FilePatch]:
    files = await offload(16 * len(text), patch.parse, given(text))
    if len(files) > (most := hub.settings.limits.operations):
        raise Refusal("too_large", f"The patch has {len(files)} files, and the limit is {most}. Split it.")
    return files
