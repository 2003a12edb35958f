"""What /proc says of processes, and the daemon's own use of memory."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Programs that may stand between a host and the command that it runs.
_WRAPPERS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "busybox", "timeout", "uv", "uvx")
_MAX_WRAPPERS = 8
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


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


def ancestors_of(pid: int) -> Iterator[Process]:
    """Its parent first, and as far up as they can be seen."""
    status = _status(pid)
    while status := status and _status(status.parent):
        yield status.process


def arguments_of(pid: int) -> list[str]:
    return _strings(pid, "cmdline")


def variables_of(pid: int) -> dict[str, str]:
    """The environment with which it was started."""
    return {name: value for name, _, value in (entry.partition("=") for entry in _strings(pid, "environ"))}


def is_running(process: Process) -> bool:
    status = _status(process.pid)
    return status is not None and status.process == process


def folder_of(pid: int) -> str | None:
    try:
        return os.readlink(f"/proc/{pid}/cwd")
    except OSError:
        return None


def processor_ticks(pid: int) -> int:
    """How much a process and those beneath it have computed so far. It grows for as long as they are at work."""
    ticks = 0
    with contextlib.suppress(OSError):
        ticks = sum(map(int, _stat_fields(pid)[11:15]))
        for thread in Path(f"/proc/{pid}/task").iterdir():
            ticks += sum(map(processor_ticks, map(int, (thread / "children").read_bytes().split())))
    return ticks


def own_memory() -> int:
    """The daemon's resident bytes."""
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def release_free_memory() -> None:
    """Gives back the free pages between blocks that are in use. By itself glibc shortens its heap only from the end.

    The cache's texts come and go in all sizes, and small blocks that last settle between them. Without this, the holes
    grow in a long run, while what is in use does not.
    """
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


def release_memory_early() -> None:
    """By itself glibc raises both thresholds, and each thread then keeps the memory of its largest text so far."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        mallopt(_M_TRIM_THRESHOLD, 4 << 20)


def _strings(pid: int, name: str) -> list[str]:
    try:
        return os.fsdecode(Path(f"/proc/{pid}/{name}").read_bytes()).split("\0")[:-1]
    except OSError:
        return []


def _program(pid: int) -> str | None:
    """The name of the executable, which for a script is its interpreter."""
    try:
        return os.path.basename(os.readlink(f"/proc/{pid}/exe")).removesuffix(" (deleted)")
    except OSError:
        return None


def _status(pid: int) -> _Status | None:
    """None for a process that has ended, even if it is yet to be reaped."""
    fields = _stat_fields(pid)
    if not fields or fields[0] in (b"Z", b"X"):
        return None
    return _Status(Process(pid, int(fields[19])), int(fields[1]))


def _stat_fields(pid: int) -> list[bytes]:
    """Those after the name, or none if the process cannot be seen. It raises if the daemon is out of descriptors."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return []
