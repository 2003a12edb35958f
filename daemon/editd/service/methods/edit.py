"""`edit`, `batch_edit` and `edit_preview`."""

from functools import partial
from itertools import islice
from typing import cast

from editd.core.edit import anchors, editing, excerpts
from editd.core.edit.draft import binary
from editd.core.text import encodings, lines
from editd.core.text.text import Text, given, is_binary
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.commit import Committed
from editd.service.change.plan import Target
from editd.service.change.request import ChangeRequest
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.methods.write import one_file_reply
from editd.service.tasks.threads import offload
from editd.system import disk

_PREVIEWED_LINES = 1000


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


@handles(methods.EDIT_PREVIEW)
async def edit_preview(hub: Hub, client: Client, asked: params.EditPreview) -> replies.Preview:
    anchors.check_order(asked.start_line, asked.end_line)
    encoding = encodings.named(asked.encoding)
    real = client.resolve(asked.path)
    name = client.name_of(real)
    if (state := (await hub.view.current(client, real)).state) is None:
        raise await hub.view.missing(client, real)
    configured = partial(disk.configured_charset, real)
    if is_binary(state.version.data, encoding, configured):
        raise binary(name)
    preview = await offload(
        len(state.version.data), lambda: _preview(name, Text.of(state.version, encoding, configured), asked)
    )
    if preview["found"] or "closest" in preview:
        client.sights.listed(real, state.version.hash)
    return preview


async def _commit(
    hub: Hub, client: Client, method: str, asked: params.Edit | params.BatchEdit, passes: int, size: int
) -> Committed[editing.Outcome]:
    encodings.named(asked.encoding)
    target = Target(client.resolve_to_change(asked.path), asked.known_hash)
    parses = isinstance(asked, params.Edit) and asked.symbol is not None
    request = ChangeRequest(
        method, [target], asked.dry_run, asked.show_diff, passes, size, needs_thread=parses, warns=True
    )
    return await hub.committer.commit(
        client, request, lambda plan: editing.edit(plan.drafts[target.real], plan.basis(target), asked)
    )


def _reply(committed: Committed[editing.Outcome], asked: params.Edit | params.BatchEdit) -> replies.Edited:
    reply = cast(replies.Edited, one_file_reply(committed, asked.dry_run))
    reply["status"] = "would_edit" if asked.dry_run else "edited"
    reply["replaced"], reply["line_numbers"], _ = committed.outcome
    reply["diff_state"] = "full" if asked.show_diff else "omitted"
    return reply


def _preview(name: str, text: Text, asked: params.EditPreview) -> replies.Preview:
    anchor, within = given(asked.old_string), anchors.scope(text, asked.start_line, asked.end_line)
    found = anchors.matches(text, anchor, within, asked.exact, overlapping=True)
    spans = list(islice(found, _PREVIEWED_LINES))
    numbers = list(lines.numbers(text.body, (start for start, _ in spans)))
    shown = zip(numbers[: anchors.LISTED], spans, strict=False)
    reply: replies.Preview = {
        "path": name,
        "found": bool(spans),
        "match_count": len(spans) + anchors.count_rest(found),
        "line_numbers": numbers,
        "context": [{"line": line, "snippet": excerpts.around_match(text.body, *span)} for line, span in shown],
    }
    if not spans:
        miss = anchors.no_match(text, anchor, b"", within, asked.exact)
        reply["hint"] = miss.message
        if "closest" in miss.data:
            reply["closest"] = miss.data["closest"]
    return reply
