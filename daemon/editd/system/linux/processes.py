"""What /proc says of other processes."""

import os
from typing import NamedTuple

from editd.system import paths

# Programs that may stand between a host and the command that it runs.
_WRAPPERS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "busybox", "timeout", "uv", "uvx")
_MAX_WRAPPERS = 8


class Process(NamedTuple):
    """One process for all time: a later one may get its pid, but not its start as well."""

    pid: int
    started: int  # In clock ticks since boot.


class _Status(NamedTuple):
    process: Process
    parent: int


def starter_of(pid: int) -> Process | None:
    """The program that started `pid`, passing over shells. None if it cannot be seen, as from another pid namespace."""
    status = _status(pid)
    for _ in range(_MAX_WRAPPERS):
        status = status and _status(status.parent)
        if status is None or _program(status.process.pid) not in _WRAPPERS:
            break
    return status.process if status else None


def is_running(process: Process) -> bool:
    status = _status(process.pid)
    return status is not None and status.process == process


def _program(pid: int) -> str | None:
    """The name of the executable, which for a script is its interpreter."""
    try:
        return os.path.basename(os.readlink(f"/proc/{pid}/exe")).removesuffix(" (deleted)")
    except OSError:
        return None


def _status(pid: int) -> _Status | None:
    """None for a process that has ended, even if it is yet to be reaped."""
    fields = paths.read_small(f"/proc/{pid}/stat").rpartition(")")[2].split()
    if not fields or fields[0] in ("Z", "X"):
        return None
    return _Status(Process(pid, int(fields[19])), int(fields[1]))
