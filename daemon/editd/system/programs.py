"""Finds a project's tools, such as formatters and language servers: in its own environment first, then on PATH."""

import os
from collections.abc import Iterator, Sequence

_PROJECT_BINS = ("node_modules/.bin", ".venv/bin", "venv/bin")

Command = Sequence[str]


def folders_above(real: str, root: str) -> list[str]:
    """The file's folders that exist, nearest first, up to the root or the top of its worktree."""
    folder = os.path.dirname(real)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    folders = [folder]
    inside = os.path.commonpath([real, root]) == root
    while folder != root and (inside or not os.path.exists(f"{folder}/.git")):
        if folder == "/":  # In no project: programs in the folders above are a stranger's.
            return folders[:1]
        folders.append(folder := os.path.dirname(folder))
    return folders


def installed(candidates: Sequence[Command], folders: list[str], path: str) -> Iterator[Command]:
    """Each candidate with its program's full path: those in the project's `folders`, then those on `path`."""
    project = [f"{folder}/{name}" for folder in folders for name in _PROJECT_BINS]
    for places in (project, [place for place in path.split(":") if os.path.isabs(place)]):
        for name, *words in candidates:
            name = os.path.expanduser(name)
            for place in [folders[-1]] if "/" in name else places:
                if os.path.isfile(program := os.path.join(place, name)) and os.access(program, os.X_OK):
                    yield [program, *words]


def environment(path_env: str | None) -> dict[str, str]:
    """The daemon's own, with the client's PATH, and without systemd's variables, which are for the daemon alone."""
    env = {key: value for key, value in os.environ.items() if not key.startswith(("NOTIFY_", "LISTEN_", "WATCHDOG_"))}
    return {**env, "PATH": path_env or env.get("PATH", os.defpath), "NO_COLOR": "1"}
