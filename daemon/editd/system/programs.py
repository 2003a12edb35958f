"""Finds a project's tools, such as formatters and language servers: in its own environment first, then on PATH."""

import contextlib
import os
import signal
from collections.abc import Iterator, Sequence

from editd.protocol import worktrees
from editd.system import paths

_PROJECT_BINS = ("node_modules/.bin", ".venv/bin", "venv/bin")
# systemd's variables are for the daemon alone. The others lead into the project in which it happened to be started.
_NOT_INHERITED = (
    *("NOTIFY_", "LISTEN_", "WATCHDOG_"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH", "NODE_PATH", "NODE_OPTIONS"),
)
_SET = {"NO_COLOR": "1", "RUSTUP_AUTO_INSTALL": "0"}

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
    """Each candidate with its program's full path: those in the project's `folders`, then those on `path`.

    A fresh worktree has no environment yet, so the main checkout's counts as the project's too.
    """
    tops = worktrees.of_repository(folders[-1])[:1]
    project = [f"{folder}/{name}" for folder in dict.fromkeys([*folders, *tops]) for name in _PROJECT_BINS]
    for places in (project, [place for place in path.split(":") if os.path.isabs(place)]):
        for name, *words in candidates:
            name = os.path.expanduser(name)
            for place in [folders[-1]] if "/" in name else places:
                if os.path.isfile(program := os.path.join(place, name)) and os.access(program, os.X_OK):
                    yield [program, *words]


def outside_projects(path: str, top: str) -> str:
    """A PATH without the folders in which a project could have put a program: those in `top`, and any environment's.

    The daemon may have been started from a shell with an active environment. A home folder is no project.
    """
    is_project = not paths.is_within(os.path.expanduser("~"), top)
    places = (os.path.normpath(place) for place in path.split(":") if os.path.isabs(place))
    kept = (one for one in places if not (one.endswith(_PROJECT_BINS) or (is_project and paths.is_within(one, top))))
    return ":".join(kept) or os.defpath


def environment(path: str) -> dict[str, str]:
    """The daemon's own, with the given PATH."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    return {**env, **_SET, "PATH": path}


def kill_group(leader: int) -> None:
    """Kills a program that leads a process group, with all that it has started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
