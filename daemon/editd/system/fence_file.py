"""The file that keeps protections, pauses and trust across restarts. docs/internals/history.md has its format."""

import json
import logging
import os

import msgspec

log = logging.getLogger(__name__)

FORMAT = 1


class Protection(msgspec.Struct, frozen=True):
    """One protected path or glob."""

    shown: str  # Absolute, and otherwise as the person wrote it.
    top: str
    glob: str
    reason: str | None = None


class StoredFences(msgspec.Struct, frozen=True):
    """All that the file holds."""

    format: int = FORMAT
    protected: list[Protection] = []
    paused_clients: list[str] = []
    paused_roots: dict[str, list[str]] = {}  # Each with the clients that have been let go on since.
    trusted: list[str] = []  # For each repository, the top of one worktree. For a folder in none, itself.


def load(state_folder: str) -> tuple[StoredFences, str | None]:
    """The fences, and what is wrong if they cannot be read."""
    path = _path(state_folder)
    try:
        with open(path, "rb") as file:
            return msgspec.convert(json.load(file), StoredFences), None
    except (FileNotFoundError, NotADirectoryError):
        return StoredFences(), None
    except (OSError, ValueError):
        problem = f"{path} cannot be read, so nothing is protected, paused or trusted. Mend it, or set those again."
        log.warning("%s", problem)
        return StoredFences(), problem


def store(state_folder: str, fences: StoredFences) -> None:
    """Replaces the file in one step. It is the standard library's JSON, which can hold a name that is not UTF-8."""
    path = _path(state_folder)
    os.makedirs(state_folder, 0o700, exist_ok=True)
    with open(os.open(path + ".new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        stored = msgspec.structs.asdict(fences) | {"protected": list(map(msgspec.structs.asdict, fences.protected))}
        json.dump(stored, file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    os.replace(path + ".new", path)


def _path(state_folder: str) -> str:
    return os.path.join(state_folder, "fences.json")
