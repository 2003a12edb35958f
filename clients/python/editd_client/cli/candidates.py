"""The words that a shell offers for a client, a change or a point. It starts no daemon, and prints no error."""

import contextlib

from editd_client.errors import EditdError
from editd_client.root import find_root, wire_name
from editd_client.session import Session

_PATIENCE_S = 2
_MAX_CHANGES = 30
_MAX_LOOKED_AT = 300


def candidates(kind: str) -> list[str]:
    with contextlib.suppress(EditdError, OSError):
        root = wire_name(find_root(None))
        session = Session({"root": root, "name": "cli"}, lambda method, params: None, start=False, timeout=_PATIENCE_S)
        if kind == "clients":
            return _clients(session, root)
        history = session.call("history", {"limit": _MAX_CHANGES, "checkpoints": True})
        changes = [entry["change_id"] for entry in history["entries"]]
        return changes if kind == "changes" else ["commit", *(one["name"] for one in history["checkpoints"]), *changes]
    return []


def _clients(session: Session, root: str) -> list[str]:
    names = {client["name"] for client in session.call("status", {})["clients"] if client["root"] == root}
    with contextlib.suppress(EditdError):  # The history may be off.
        names.update(entry["by"] for entry in session.call("history", {"limit": _MAX_LOOKED_AT})["entries"])
    return sorted(names - {session.name})
