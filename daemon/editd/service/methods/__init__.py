"""The handlers, one module a method family. Importing a module registers its handlers.

A handler gets the hub, the client and its typed parameters, and returns a reply or raises a Refusal. Most only
name the part that answers (`forward`). The others resolve paths, ask a part or two, and shape the reply.
"""

from typing import Any

from editd.protocol import arguments
from editd.protocol.declare import Method, Record
from editd.protocol.errors import Refusal
from editd.protocol.methods import METHODS, PROTECT
from editd.service.change.commit import collect_commits
from editd.service.clients.client import Client
from editd.service.hooks.folder_warning import folder_warning, with_warning
from editd.service.hub import Hub
from editd.service.language.checker import wants_check
from editd.service.methods import changing, control, finding, history, language, status, text  # noqa: F401
from editd.service.methods.registry import HANDLERS
from editd.service.tasks.background import log_failure
from editd.service.view import showing
from editd.system import disk


async def call(hub: Hub, client: Client, method: str, given: object) -> dict[str, Any]:
    """For a dialect that sends every reply whole: runs a method, and notes what its reply or its refusal shows."""
    shown = showing.collect()
    try:
        reply = await run(hub, client, method, given)
    except Refusal:
        await showing.note(hub.view, hub.invalidator, client, shown, {})
        raise
    await showing.note(hub.view, hub.invalidator, client, shown, {})
    return reply


async def run(hub: Hub, client: Client, method: str, given: object) -> dict[str, Any]:
    """Runs a method on arguments as they came over the wire. It raises nothing but a Refusal."""
    warning = left_out = None
    try:
        declared = METHODS[method]
        if not declared.changes:  # A change waits for a turn of the event loop anyway.
            hub.workspaces.read_waiting_events()
        params = arguments.parse(declared.params, given, hub.settings.limits.operations, client.has_entry)
        if client.is_agent:
            _require_agents_right(declared, params)
        hub.activities.note_call(client.name, method, getattr(params, "path", None))
        warning = folder_warning(client, params)
        served = await hub.worktrees.client_for(client, method, params)
        left_out = await hub.worktrees.left_out(served, method, params)
        work = HANDLERS[method](hub, served, params)
        drafts = collect_commits()
        reply: dict[str, Any] = await (hub.checker.with_check(served, work) if wants_check(params) else work)
        if drafts and not reply.get("dry_run"):
            for note in await hub.worktrees.after_request(client, served, method, [draft.real for draft in drafts]):
                reply = with_warning(reply, note)
    except Exception as error:
        refusal = _refusal_for(method, error)
        hub.counters.refusals[refusal.kind] += 1
        refusal.message += f" {left_out}" if left_out else ""
        raise (refusal.adding(warning=warning) if warning else refusal) from None
    for note in filter(None, (warning, left_out)):
        reply = with_warning(reply, note)
    return reply


def _require_agents_right(method: Method[..., Any], params: Record) -> None:
    if getattr(params, "force", False):
        raise Refusal("invalid_params", "Only the user may use force. Leave it out, and wait or ask the user.")
    only_lists = method is PROTECT and not vars(params)["paths"]
    if method.for_person and not only_lists:
        raise Refusal("invalid_params", f"Only the user may {method.name}. Ask the user if it is needed.")


def _refusal_for(method: str, error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError):
        return disk.refusal_for(error, method)
    if isinstance(error, MemoryError):
        return Refusal("too_large", "The daemon ran out of memory for this request. Ask for less at once.")
    log_failure(method, error)
    return Refusal("io", f"editd has a bug: {type(error).__name__} in {method}. Read the file before you try again.")
