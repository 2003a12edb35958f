"""status and overview. status starts no daemon."""

import os
from datetime import UTC, datetime

from editd.protocol import VERSION, locations, replies, worktrees
from editd.protocol.authors import PERSON
from editd_client import lifecycle
from editd_client.cli.colors import BOLD, DIM, RED, Paint
from editd_client.cli.daemon import not_running
from editd_client.cli.grammar import Values
from editd_client.cli.job import Job, print_json
from editd_client.cli.streams import out, say
from editd_client.cli.tables import duration, files, size, table
from editd_client.errors import EditdError
from editd_client.root import wire_name
from editd_client.versions import is_older

_PATIENCE_S = 10
_KINDS = {"mcp": "agent", "hook": "agent", "native": "script"}
_MAX_LISTED = 5
_MAX_TASK = 40


def status(values: Values) -> None:
    address, wants_all = locations.socket_path(), values.pop("all", False)
    if (found := lifecycle.status(address, _PATIENCE_S)) is None:
        raise not_running(address, "editd overview starts it, and shows each agent's uncommitted work.")
    if values.get("json"):
        return print_json(found)
    if is_older(found["version"], VERSION):
        return out(f"editd {found['version']}, pid {found['pid']}. The next request replaces it with {VERSION}.\n")
    job, parts, notes = None, [], [found.get("history_problem"), found.get("fence_problem")]
    try:
        if _is_workspace((here := Job(values, start=False)).root, found):
            reply = here.call("overview", {})
            job, parts = here, _overview(here, reply, found["clients"])
            notes.append(reply.get("hint"))
    except (EditdError, FileNotFoundError) as error:  # What the daemon itself says still helps.
        notes.append(f"There is no overview of this folder. {getattr(error, 'strerror', error)}")
    paint = Paint(values.get("color", "auto"))
    if job and not wants_all:
        parts += _details(job, found)
    else:
        parts += [_client_lines(client, paint) for client in found["clients"]] or [["no clients"]]
        parts += _workspaces(found, paint), _daemon(found, address)
    _print(parts)
    for note in dict.fromkeys(filter(None, notes)):
        say(note)
    return None


def overview(values: Values) -> int | None:
    def show(job: Job, reply: replies.Overview) -> None:
        _print(_overview(job, reply, job.call("status", {})["clients"]))
        if "hint" in reply:
            say(reply["hint"])

    return Job(values).answer("overview", show)


def _is_workspace(root: str, found: replies.Status) -> bool:
    """A look at the status must not make the daemon watch a home folder, or any other that is no project."""
    if any(each["root"] == wire_name(root) for each in found["workspaces"]):
        return True
    return worktrees.top_of(root) is not None and root != os.path.realpath(os.path.expanduser("~"))


def _print(parts: list[list[str]]) -> None:
    out("\n\n".join("\n".join(part) for part in parts if part) + "\n")


def _overview(job: Job, reply: replies.Overview, clients: list[replies.ClientStatus]) -> list[list[str]]:
    connected, root = {client["name"]: client for client in clients}, wire_name(job.root)
    rows = [("AGENT", "STATE", "UNCOMMITTED", "WORKTREE", "TASK")]
    notes = []
    for agent in reply["agents"]:
        name, label = job.who(agent["name"]), agent["label"] or ""
        task = label if len(label) <= _MAX_TASK or not os.isatty(1) else label[: _MAX_TASK - 3] + "..."
        where = "" if agent["root"] == root else _printable(os.path.relpath(agent["root"], wire_name(os.getcwd())))
        rows.append((name, _state(agent, connected.get(agent["name"])), _amount(agent["files"]), where, task))
        if maybe := _paths(job, [one["path"] for one in agent["maybe"]]):
            notes.append((f"maybe {name}'s:", maybe))
        for other in dict.fromkeys(one["with"] for one in agent["entangled"]):
            tangled = _paths(job, [one["path"] for one in agent["entangled"] if one["with"] == other])
            notes.append((f"{' and '.join(sorted((name, job.who(other))))} are entangled:", tangled))
    if reply["unowned"]:
        notes.append(("by nobody known:", _paths(job, reply["unowned"])))
    for overlap in reply["overlaps"]:
        notes.append((f"{' and '.join(overlap['agents'])} would not merge:", _printable(overlap["path"])))
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    lines = table(list(zip(*columns, strict=True)))
    shown = [job.paint(BOLD, lines[0]), *lines[1:]] if lines else ["No agent is running or has uncommitted work here."]
    return [shown, [" ".join(note) for note in dict.fromkeys(notes)]]


def _state(agent: replies.AgentWork, client: replies.ClientStatus | None) -> str:
    if agent["name"] == PERSON:
        return ""
    if client and client["kind"] in ("native", "editor"):
        return _KINDS.get(client["kind"], client["kind"])
    if not (agent["running"] and client):
        return "running" if agent["running"] else "not running"
    doing = f"in a command for {duration(client['command_s'])}" if "command_s" in client else "running"
    return f"paused, {doing}".removesuffix(", running") if client.get("paused") else doing


def _amount(changed: list[replies.DiffFile]) -> str:
    added, removed = sum(file["added"] for file in changed), sum(file["removed"] for file in changed)
    return f"{files(len(changed))} +{added} -{removed}" if changed else "nothing"


def _paths(job: Job, paths: list[str]) -> str:
    return _listed([job.paths.shown(path) for path in dict.fromkeys(paths)])


def _details(job: Job, found: replies.Status) -> list[list[str]]:
    """Of the clients that are connected here, and of a backup that is not whole."""
    root = wire_name(job.root)
    tops = [root, *map(wire_name, worktrees.of_repository(job.root))]
    near = [one for one in found["clients"] if any(_are_nested(one["root"], top) for top in tops)]
    parts = [_client_lines(client, job.paint) for client in near]
    for workspace in found["workspaces"]:
        backup = workspace["backup"]
        if workspace["root"] == root and (backup["skipped"] or not backup["ready"]):
            parts.append([f"backup: {_backup(workspace)}"])
    return parts


def _are_nested(one: str, other: str) -> bool:
    return os.path.commonpath([one, other]) in (one, other)


def _daemon(found: replies.Status, address: str) -> list[str]:
    return [
        f"editd {found['version']}, pid {found['pid']}, up {duration(found['uptime_s'])}",
        f"socket  {address}",
        f"memory  {size(found['memory_bytes'])}",
        f"cache   {files(found['cache']['files'])}, {size(found['cache']['bytes'])}",
    ]


def _workspaces(found: replies.Status, paint: Paint) -> list[str]:
    workspaces = [(each["root"], "yes" if each["watching"] else "no", _backup(each)) for each in found["workspaces"]]
    heading, *rows = table([("WORKSPACE", "WATCHED", "BACKUP"), *workspaces])
    return [paint(BOLD, heading), *rows] if rows else ["no workspaces"]


def _backup(workspace: replies.WorkspaceStatus) -> str:
    backup = workspace["backup"]
    if "off" in backup:
        return "none"
    skipped = f", {backup['skipped']} skipped" if backup["skipped"] else ""
    return files(backup["files"]) + skipped if backup["ready"] else "not ready"


def _client_lines(client: replies.ClientStatus, paint: Paint) -> list[str]:
    label = f'  "{client["label"]}"' if client["label"] else ""
    paused = "  " + paint(RED, "paused") if client.get("paused") else ""
    pid = f", pid {client['pid']}" if client["pid"] else ""
    where = f"{_KINDS.get(client['kind'], client['kind'])}{pid}, in {client['cwd'] or client['root']}"
    details = {
        "last": _last(client["last"]),
        "changed": files(client["changed"]) if client["changed"] else "",
        "reserved": _listed(client["reserved"]),
        "unsaved": _listed(client.get("unsaved", [])),
    }
    lines = [f"  {name:9}{text}" for name, text in details.items() if text]
    return [paint(BOLD, client["name"]) + label + paused, "  " + paint(DIM, where), *lines]


def _last(last: replies.LastCall | None) -> str:
    if last is None:
        return ""
    age = (datetime.now(UTC) - datetime.fromisoformat(last["time"])).total_seconds()
    return f"{last['method']}{' ' + _printable(last['path']) if last['path'] else ''}, {duration(max(age, 0))} ago"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(map(_printable, names[:_MAX_LISTED])) + more


def _printable(name: str) -> str:
    """An agent chose the name, and must not be able to steer the terminal with it."""
    return name[:200] if name.isprintable() else ascii(name[:200])
