"""The text toolset: the same engine, under the names that some agents already use."""

import sys
from typing import Any, cast

from editd.core.edit import editing
from editd.core.edit.draft import binary
from editd.protocol import methods, params, replies
from editd.protocol.errors import Refusal
from editd.service.change.plan import ChangeRequest, Target
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods import changing
from editd.service.methods.registry import handles


@handles(methods.READ_TEXT_FILE)
async def read_text_file(hub: Hub, client: Client, asked: params.ReadTextFile) -> replies.TextRead:
    bounds = asked.line_range or [1, -1]
    if len(bounds) != 2 or bounds[0] < 0 or (bounds[1] != -1 and bounds[1] < max(bounds[0], 1)):
        raise Refusal("invalid_params", "Pass line_range as [first, last], from 1, where a last of -1 is the end.")
    first, last = max(bounds[0], 1), bounds[1]
    real = client.resolve(asked.file_path)
    part = params.Read(
        path=asked.file_path,
        offset=first,
        limit=None if last == -1 else last - first + 1,
        column=asked.column,
        # A host cannot take any size. Other callers get all of the lines that they name.
        max_size=sys.maxsize if asked.line_range and client.kind != "mcp" else None,
        line_numbers=asked.include_line_numbers,
    )
    reading = await hub.reader.prepare(client, real, await hub.view.current(client, real), part)
    if reading.form == "binary":
        raise binary(client.name_of(real))
    reply = hub.reader.hand_over(real, reading, with_hash=False)
    if "next_offset" in reply:
        column = f" and column {reply['next_column']}" if "next_column" in reply else ""
        reply["hint"] = f"For the rest, pass line_range [{reply['next_offset']}, {last}]{column}."
    return cast(replies.TextRead, _renamed(reply, replies.TextRead))


@handles(methods.STR_REPLACE)
async def str_replace_in_text_file(hub: Hub, client: Client, asked: params.StrReplace) -> replies.TextChanged:
    if asked.occurrence < 1 and asked.occurrence != -1:
        raise Refusal("invalid_params", f"occurrence is {asked.occurrence}. Pass 1 or more, or -1 for all.")
    target = Target(client.resolve_to_change(asked.file_path))
    request = ChangeRequest(
        methods.STR_REPLACE.name, [target], size=len(asked.new_str), gives_hashes=False, warns=True, call=asked
    )
    committed = await hub.committer.commit(
        client, request, lambda plan: editing.replace_occurrence(plan.drafts[target.real], asked)
    )
    reply = cast(replies.TextChanged, _renamed(changing.one_file_reply(committed, False), replies.TextChanged))
    reply["replacements"], reply["changes"] = committed.outcome
    del reply["status"]
    return reply


@handles(methods.WRITE_TEXT_FILE)
async def write_text_file(hub: Hub, client: Client, asked: params.WriteTextFile) -> replies.TextChanged:
    whole = params.Write(path=asked.file_path, content=asked.content, overwrite=asked.overwrite)
    committed = await changing.commit_write(hub, client, methods.WRITE_TEXT_FILE.name, whole, gives_hashes=False)
    return cast(replies.TextChanged, _renamed(changing.one_file_reply(committed, False), replies.TextChanged))


def _renamed(reply: replies.Read | replies.Changed, form: type) -> dict[str, Any]:
    """The fields of `reply` that this toolset's `form` has."""
    return {
        "file_path": reply["path"],
        **{name: value for name, value in reply.items() if name in form.__annotations__},
    }
