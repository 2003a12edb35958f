"""The methods that say what is going on: `status`, `stats`, and the feed of changes."""

import os
import time
from datetime import UTC, datetime

from editd.protocol import VERSION, methods, params, replies
from editd.service.clients.client import Client
from editd.service.clients.scopes import scope_of
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.reading.batch import BYTES_A_TOKEN
from editd.service.review.line_counts import LineCounter
from editd.service.watch import subscriptions
from editd.system.linux import processes

_FORMS = ("whole", "part", "unchanged", "diff", "outline", "binary")


def status(hub: Hub) -> replies.Status:
    hub.agents.poll()
    reply: replies.Status = {
        "version": VERSION,
        "pid": os.getpid(),
        "uptime_s": round(time.monotonic() - hub.started_at, 3),
        "clients": [_described(hub, client) for client in hub.clients],
        "workspaces": [
            {"root": workspace.root, "watching": workspace.is_watched, "backup": hub.backups.status(workspace.root)}
            for workspace in hub.workspaces
        ],
        "cache": {"files": hub.files.cache.files, "bytes": hub.files.cache.bytes},
        "memory_bytes": processes.own_memory(),
    }
    if problem := hub.history.store.problem:
        reply["history_problem"] = problem
    if hub.fences.problem:
        reply["fence_problem"] = hub.fences.problem
    if silent := hub.buffers.silent_editors():
        reply["silent_editors"] = [
            {
                "name": editor.name,
                "pid": editor.link.pid,
                "silent_s": round(editor.silence.seconds, 1),
                "unsaved": sorted(hub.buffers.unsaved_in(editor.name)),
            }
            for editor in silent
        ]
    return reply


def _described(hub: Hub, client: Client) -> replies.ClientStatus:
    activity = hub.activities.of(client.name)
    described: replies.ClientStatus = {
        "name": client.name,
        "root": client.root,
        "kind": client.kind,
        "label": client.label,
        "pid": client.pid,
        "cwd": client.cwd or (processes.folder_of(client.pid) if client.pid else None),
        "last": None,
        "changed": len(activity.changed),
        "reserved": hub.reservations.names_held_by(client.name),
    }
    if last := activity.last:
        when = datetime.fromtimestamp(last.time, UTC).isoformat(timespec="milliseconds")
        described["last"] = {"method": last.method, "path": last.path and client.name_of(last.path), "time": when}
    if hub.fences.is_paused(client):
        described["paused"] = True
    if (seconds := hub.hooks.commands.seconds_in_command(client.name)) is not None:
        described["command_s"] = round(seconds, 1)
    if unsaved := hub.buffers.unsaved_in(client.name):
        described["unsaved"] = sorted(map(client.name_of, unsaved))
    return described


@handles(methods.STATS)
async def stats(hub: Hub, client: Client, _: params.Nothing) -> replies.Stats:
    counters = hub.counters
    return {
        "reads": {form: counters.reads[form] for form in _FORMS},
        "bytes_saved": counters.bytes_saved,
        "tokens_saved": counters.bytes_saved // BYTES_A_TOKEN,
        "changes": counters.changes,
        "rebases": counters.rebases,
        "refusals": dict(counters.refusals),
    }


@handles(methods.CHANGES)
async def changes(hub: Hub, client: Client, asked: params.Changes) -> replies.Changes:
    return subscriptions.changes(client, await hub.workspaces.catch_up(client), asked.since, None)


@handles(methods.SUBSCRIBE)
async def subscribe(hub: Hub, client: Client, asked: params.Subscribe) -> replies.Clock:
    globs = [scope_of(client, path, any_depth=True).glob for path in asked.paths] if asked.paths else None
    workspace = await hub.workspaces.catch_up(client)
    extend = LineCounter(hub.history, hub.files, client).add_to if asked.counts else None
    return {"clock": hub.subscriptions.begin(client, workspace, globs, extend)}


@handles(methods.UNSUBSCRIBE)
async def unsubscribe(hub: Hub, client: Client, _: params.Nothing) -> replies.Empty:
    hub.subscriptions.end(client)
    return {}
