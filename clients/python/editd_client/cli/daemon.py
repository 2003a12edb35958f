"""status and stop. Neither starts a daemon."""

from editd.protocol import VERSION, locations, replies
from editd_client import lifecycle
from editd_client.cli import clients
from editd_client.cli.colors import BOLD, Paint
from editd_client.cli.grammar import Values
from editd_client.cli.job import print_json
from editd_client.cli.streams import out, say
from editd_client.cli.tables import duration, files, size, table
from editd_client.errors import Unreachable
from editd_client.versions import is_older

_PATIENCE_S = 10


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
        *([clients.described(client, paint) for client in found["clients"]] or [["no clients"]]),
        [paint(BOLD, heading), *rows] if rows else ["no workspaces"],
    ]
    return "\n\n".join("\n".join(part) for part in parts) + "\n"
