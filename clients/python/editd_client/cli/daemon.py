"""The commands about the daemon itself: serve, status, stop, warm, clear and stats. status and stop start none."""

import os
import sys
from datetime import UTC, datetime

from editd.protocol import VERSION, locations, replies
from editd_client import lifecycle
from editd_client.cli.colors import BOLD, DIM, RED, Paint
from editd_client.cli.grammar import Values
from editd_client.cli.job import Job, print_json
from editd_client.cli.streams import out, say
from editd_client.cli.tables import duration, files, size, table
from editd_client.errors import Unreachable
from editd_client.versions import is_older

_PATIENCE_S = 10
_KINDS = {"mcp": "agent", "hook": "agent", "native": "script"}
_MAX_LISTED = 5


def status(values: Values) -> None:
    address = locations.socket_path()
    if (found := lifecycle.status(address, _PATIENCE_S)) is None:
        raise _not_running(address)
    if values.get("json"):
        print_json(found)
        return
    if is_older(found["version"], VERSION):
        out(f"editd {found['version']}, pid {found['pid']}. The next request replaces it with {VERSION}.\n")
        return
    out(_described(found, address, Paint(values.get("color", "auto"))))
    for problem in filter(None, (found.get("history_problem"), found.get("fence_problem"))):
        say(problem)


def stop(values: Values) -> None:
    address = locations.socket_path()
    if not lifecycle.stop(address):
        raise _not_running(address)
    if values.get("json"):
        print_json({})


def _not_running(address: str) -> Unreachable:
    return Unreachable(f"The daemon is not running on {address}. The first command that needs it starts it.")


def _backup(workspace: replies.WorkspaceStatus) -> str:
    backup = workspace["backup"]
    if "off" in backup:
        return "none"
    skipped = f", {backup['skipped']} skipped" if backup["skipped"] else ""
    return files(backup["files"]) + skipped if backup["ready"] else "not ready"


def _described(found: replies.Status, address: str, paint: Paint) -> str:
    cached = f"{files(found['cache']['files'])}, {size(found['cache']['bytes'])}"
    summary = [
        f"editd {found['version']}, pid {found['pid']}, up {duration(found['uptime_s'])}",
        f"socket  {address}",
        f"memory  {size(found['memory_bytes'])}",
        f"cache   {cached}",
    ]
    workspaces = [(each["root"], "yes" if each["watching"] else "no", _backup(each)) for each in found["workspaces"]]
    heading, *rows = table([("WORKSPACE", "WATCHED", "BACKUP"), *workspaces])
    parts = [
        summary,
        *([_client_lines(client, paint) for client in found["clients"]] or [["no clients"]]),
        [paint(BOLD, heading), *rows] if rows else ["no workspaces"],
    ]
    return "\n\n".join("\n".join(part) for part in parts) + "\n"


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


def warm(values: Values) -> int | None:
    return Job(values).answer("warm", lambda job, reply: out(f"loaded {files(reply['files'])}\n"))


def clear(values: Values) -> int | None:
    return Job(values).answer("clear", lambda job, reply: out(f"dropped {files(reply['files'])}\n"))


def stats(values: Values) -> int | None:
    return Job(values).answer("stats", _show_stats)


def _show_stats(job: Job, reply: replies.Stats) -> None:
    rows: list[tuple[str, ...]] = [
        ("reads", _tally(reply["reads"])),
        ("saved", f"{size(reply['bytes_saved'])}, about {reply['tokens_saved']} tokens"),
        ("changes", f"{reply['changes']}, of which {reply['rebases']} rebased"),
        ("refusals", _tally(reply["refusals"])),
    ]
    out("".join(line + "\n" for line in table(rows)))


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"


def serve(values: Values) -> None:
    """The daemon takes over this process, since systemd passes its socket to this pid."""
    os.execve(sys.executable, [sys.executable, "-P", "-m", "editd"], {**os.environ, "PYTHONUTF8": "1"})
