"""The one way to change a file: take its turn, plan, save, record, and tell.

A method only says which files it concerns, and what it makes of their drafts. If a program or a person changes one
of them before the save, it is planned again on the new text.
"""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from editd.core.edit import reporting
from editd.core.text.version import hash_in
from editd.protocol.errors import Refusal
from editd.protocol.replies import Changed
from editd.service.change.formatting import format_draft
from editd.service.change.landing import land
from editd.service.change.plan import Plan, Target
from editd.service.clients.client import Client
from editd.service.history import history
from editd.service.tasks.threads import SMALL, in_thread, offload
from editd.service.view.current import with_similar
from editd.system import disk
from editd.system.saving import Interference

T = TypeVar("T")

_NO_VERSION = ""
_ATTEMPTS = 6
_CONTENDED_AFTER = 2
_MAX_INLINE_REPORT_BYTES = 64 << 10


class ChangeRequest(NamedTuple):
    method: str
    targets: Sequence[Target]
    dry_run: bool = False
    show_diff: bool = False
    passes: int = 1  # How often planning goes over the text, which decides whether it needs a thread.
    size: int = 0  # Of the text that the request brings.
    gives_hashes: bool = True
    undoes: tuple[int, ...] = ()


class Committed(NamedTuple, Generic[T]):
    outcome: T
    files: list[Changed]
    change_id: str | None


async def commit(client: Client, request: ChangeRequest, make: Callable[[Plan], T]) -> Committed[T]:
    """`make` is pure, and may run in a thread and more than once."""
    locks = client.hub.locks
    reals = {target.real for target in request.targets}
    try:
        async with (
            locks.several_files() if len(reals) > 1 else contextlib.nullcontext(),
            locks.changes.take(map(disk.identity, reals)),
        ):
            for attempt in range(_ATTEMPTS):
                with contextlib.suppress(Interference):
                    return await _attempt(client, request, make, attempt >= _CONTENDED_AFTER)
    except Refusal as refusal:
        raise await _completed(client, refusal, reals) from None
    name = client.name_of(request.targets[0].real)
    message = f"{name} keeps changing under someone else's hands, so nothing was saved. Read it, and try again."
    raise Refusal("stale", message, path=name)


async def _attempt(
    client: Client, request: ChangeRequest, make: Callable[[Plan], T], is_contended: bool
) -> Committed[T]:
    plan = Plan(client)
    for target in request.targets:
        await plan.open(target)
    work = (plan.size + request.size) * request.passes + (SMALL if plan.may_rebase else 0)
    outcome = await offload(work, make, plan)
    plan.check()
    touched = [draft for draft in plan.drafts.values() if draft.is_touched and not draft.only_passed_through]
    formats = {draft.real: await format_draft(client, draft) for draft in touched if draft.wants_format and draft.state}
    files: dict[str, Changed] = {}

    def report() -> None:
        if not files:
            files.update({draft.real: reporting.report(draft, request.dry_run, request.show_diff) for draft in touched})

    # A small report, mostly the syntax check, is made while the save waits for the disk.
    if work > _MAX_INLINE_REPORT_BYTES or request.show_diff:
        await in_thread(report)
    landed = None
    if not request.dry_run and (plan.changed or request.undoes):
        asyncio.get_running_loop().call_soon(report)
        landed = await land(plan, request.method, request.undoes, is_contended)
    report()
    for real, said in formats.items():
        files[real] = {**said, **files[real]}
    for real, on_disk in landed.on_disk.items() if landed else ():
        files[real].update({"source": "buffer", "on_disk": on_disk})
    if not request.dry_run:
        _note(plan, request, files)
    return Committed(outcome, list(files.values()), history.change_id(landed.number) if landed else None)


def _note(plan: Plan, request: ChangeRequest, files: dict[str, Changed]) -> None:
    """Notes what the caller now knows."""
    client, hub = plan.client, plan.client.hub
    for real, said in files.items():
        draft = plan.drafts[real]
        client.saw(real, _NO_VERSION if draft.caller_is_behind else hash_in(draft.state))
        if draft.state is None:
            hub.claims.drop(client, real)
        elif request.gives_hashes:
            hub.files.give(client, real, said)
        hub.counters.rebases += bool(said.get("rebased"))


async def _completed(client: Client, refusal: Refusal, reals: set[str]) -> Refusal:
    """Does for a refusal what `core` cannot: notes the hash that it hands out, or looks for close paths."""
    real = next((real for real in reals if client.name_of(real) == refusal.data.get("path")), None)
    if real and "content_hash" in refusal.data:
        client.hub.files.give(client, real, {"content_hash": refusal.data["content_hash"]})
    if real and refusal.kind == "not_found":
        return await with_similar(client, real, refusal)
    return refusal
