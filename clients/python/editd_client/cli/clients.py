"""What `editd status` says of each client."""

from datetime import UTC, datetime

from editd.protocol import replies
from editd_client.cli.colors import BOLD, DIM, RED, Paint
from editd_client.cli.tables import duration, files

_KINDS = {"mcp": "agent", "hook": "agent", "native": "script"}
_MAX_LISTED = 5


def described(client: replies.ClientStatus, paint: Paint) -> list[str]:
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
