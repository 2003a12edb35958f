"""What /proc says of a process."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path


def pss(pids: Iterable[int]) -> int:
    """The proportional set size of these processes and their descendants, in bytes."""
    return sum(_kilobytes(member, "Pss") for pid in pids for member in family(pid)) * 1024


def rss(pid: int) -> int:
    return _kilobytes(pid, "Rss") * 1024


def peak_rss(pid: int) -> int:
    return int(re.findall(r"^VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[0]) * 1024


def cpu_seconds(pid: int) -> float:
    """The time that its living threads have run. /proc/PID/stat counts too coarsely for an idle process."""
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def _kilobytes(pid: int, field: str) -> int:
    return int(re.findall(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[0])


def family(pid: int) -> Iterator[int]:
    yield pid
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in file.read_text().split():
            yield from family(int(child))
