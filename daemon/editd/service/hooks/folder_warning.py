"""Warns of a relative path that a model may have meant from its host's folder, where editd starts at the root."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from editd.core.edit import patch
from editd.protocol.declare import Record
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.hooks.steps import encoded
from editd.system import paths

_PATH_NAMES = ("path", "file_path", "paths", "to", "directory")
_MAX_CHECKED, _MAX_NAMED = 200, 3


def folder_warning(client: Client, asked: Record) -> str | None:
    """Ask before the call is made, since a change may create the file."""
    folder = client.cwd
    if not client.is_agent or folder is None or folder == client.root:
        return None
    relative = [path for path in dict.fromkeys(_paths_in(asked)) if not path.startswith("/")]
    doubtful = [path for path in relative[:_MAX_CHECKED] if _could_mean_other(path, folder, client.root)]
    if not doubtful:
        return None
    used = ", ".join(os.path.normpath(os.path.join(client.root, path)) for path in doubtful[:_MAX_NAMED])
    return (
        f"Relative paths start at {client.root}, not at your folder {folder}, so this call used {used}. "
        "If you meant another file, give its absolute path; undo takes a change back."
    )


def with_warning(reply: Mapping[str, Any], warning: str) -> dict[str, Any]:
    """A reply has one `warning`, so one that is there already is continued."""
    return {**reply, "warning": f"{reply.get('warning', '')} {warning}".lstrip()}


def _could_mean_other(path: str, folder: str, root: str) -> bool:
    """It could if the host's folder has that name, or if the root has not and it could be created in that folder."""
    there = os.path.join(folder, path)
    if os.path.lexists(there):
        return True
    is_new = not os.path.lexists(os.path.join(root, path)) and "*" not in path
    return is_new and paths.is_within(folder, root) and os.path.isdir(os.path.dirname(there))


def _paths_in(asked: object) -> Iterator[str]:
    arguments = vars(asked) if isinstance(asked, Record) else asked if isinstance(asked, dict) else {}
    for value in filter(None, map(arguments.get, _PATH_NAMES)):
        for path in value if isinstance(value, list) else [value]:
            if path and isinstance(path, str):
                yield path
    if isinstance(ops := arguments.get("ops"), list):
        for op in ops:
            yield from _paths_in(op)
    if isinstance(text := arguments.get("patch"), str):
        with contextlib.suppress(Refusal):
            yield from (path for file in patch.parse(encoded(text)) for path in (file.old, file.new) if path)
