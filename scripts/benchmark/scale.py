"""How time and memory grow with files, clients and requests."""

import random
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmark import processes, sources
from benchmark.calls import SIZE
from benchmark.lab import Daemon, Lab, end
from benchmark.report import Row, compared, mb, ratio_row
from benchmark.sources import Marks
from benchmark.timing import Samples, check, timed
from benchmark.wire import Native

_NEEDLE = "needle_in_the_last_file"
_PIPELINED = 50


class _Run(NamedTuple):
    first_read: float
    work: float
    memory: int


def _first_read(daemon: Daemon, file: Path, root: Path) -> float:
    """From connecting to holding the text."""
    seconds, reply = timed(lambda: daemon.client(root).call("read", path=str(file)))
    check(reply["content"] == file.read_text(), "the whole text is sent")
    return seconds


def _growth(
    lab: Lab, many: str, few: str, work: str, *trials: Callable[[Daemon], tuple[float, float]]
) -> Iterator[Row]:
    """Each trial gets a fresh daemon, and returns the time of its first read and of its work."""
    runs: tuple[list[_Run], list[_Run]] = [], []
    for _ in range(lab.scaled(7)):
        for taken, trial in zip(runs, trials, strict=True):
            daemon = lab.daemon()
            taken.append(_Run(*trial(daemon), processes.rss(daemon.process.pid)))
            end(daemon.process)
    reads = [Samples(run.first_read for run in taken) for taken in runs]
    times = [Samples(run.work for run in taken) for taken in runs]
    large, small = (statistics.median(run.memory for run in taken) for taken in runs)
    yield compared(f"{many}: first read", reads[0], few, reads[1], 2)
    yield compared(f"{many}: {work}", times[0], few, times[1], 12)
    yield ratio_row(f"{many}: the daemon's memory", mb(large), f"{few}: {mb(small)}", large / small, 12)


def _tree(root: Path, count: int) -> Path:
    """Files of 1 KB of real source, 50 a folder. Returns the last."""
    text = sources.text_of(2_000_000)
    for index in range(count):
        file = root / f"{index // 2500:02}/{index // 50:04}/{index:06}.py"
        if index % 50 == 0:
            file.parent.mkdir(parents=True)
        start = index * 1000 % (len(text) - 1000)
        file.write_text(text[start : start + 1000] + _NEEDLE * (index == count - 1))
    return file


def many_files(lab: Lab) -> Iterator[Row]:
    def trial(root: Path, last: Path, daemon: Daemon) -> tuple[float, float]:
        first_read = _first_read(daemon, last, root)
        seconds, reply = timed(lambda: daemon.client(root).call("grep", pattern=_NEEDLE))
        check(reply["complete"] and reply["total_matches"] == 1, "the last file is found")
        return first_read, seconds

    many, few = lab.scaled(100_000), lab.scaled(10_000)
    trials = [partial(trial, root, _tree(root, count)) for root, count in ((lab.folder(), many), (lab.folder(), few))]
    yield from _growth(lab, f"{many:,} files", f"{few:,}", "first grep", *trials)


def many_clients(lab: Lab) -> Iterator[Row]:
    def trial(count: int, daemon: Daemon) -> tuple[float, float]:
        root = lab.folder()
        for index in range(count):
            (root / f"{index}.py").write_text(sources.module_of(SIZE))
        pairs = [(daemon.client(root), Marks(root / f"{index}.py", 3)) for index in range(count)]
        seconds, _ = timed(lambda: _read_and_edit_at_once(pairs, 10))
        for _, marks in pairs:
            marks.verify()
        return statistics.median(_first_read(daemon, marks.file, root) for _, marks in pairs[:5]), seconds

    yield from _growth(lab, "100 clients", "10", "10 reads and edits each", partial(trial, 100), partial(trial, 10))


def _read_and_edit_at_once(pairs: list[tuple[Native, Marks]], rounds: int) -> None:
    for _ in range(rounds):
        for client, marks in pairs:
            old, new = marks.next_edit()
            client.send("read", {"path": marks.file.name})
            client.send("edit", {"path": marks.file.name, "old_string": old, "new_string": new})
        for client, _ in pairs * 2:
            client.result()


def _mixed_requests(client: Native, names: list[str], marks: Marks, choose: random.Random) -> None:
    """One edit, one refusal, and reads of whole files and of parts."""
    old, new = marks.next_edit()
    client.send("edit", {"path": marks.file.name, "old_string": old, "new_string": new})
    client.send("read", {"path": f"../outside-{choose.random()}"})
    for index in range(_PIPELINED - 2):
        client.send("read", {"path": choose.choice(names), "limit": 20 if index % 8 else None})
    check(sum("error" in client.reply() for _ in range(_PIPELINED)) == 1, "just the one request is refused")


def million_requests(lab: Lab) -> Iterator[Row]:
    marks = Marks(lab.file(sources.module_of(SIZE)), 9)
    root = marks.file.parent
    sources.copy_library(root, 30_000_000)
    names = sorted(str(file.relative_to(root)) for file in root.rglob("*.py"))
    daemon = lab.daemon(f"[limits]\ncache_bytes = {16 << 20}\n")
    requests, choose, sizes = lab.scaled(1_000_000), random.Random(1), []
    for _ in range(100):
        client = daemon.client(root)
        for _ in range(requests // 100 // _PIPELINED):
            _mixed_requests(client, names, marks, choose)
        client.socket.close()
        sizes.append(processes.rss(daemon.process.pid))
    early, late = statistics.median(sizes[20:30]), statistics.median(sizes[90:])
    measure = f"The daemon's memory after {requests:,} requests, with a 16 MiB cache"
    yield ratio_row(measure, mb(late), f"after a quarter: {mb(early)}", late / early, 1.1)
    # What each departed client was shown is kept. With one client that stays, nothing is left to grow.
    client, sizes = daemon.client(root), []
    for _ in range(25):
        for _ in range(requests // 100 // _PIPELINED):
            _mixed_requests(client, names, marks, choose)
        sizes.append(processes.rss(daemon.process.pid))
    marks.verify()
    early, late = statistics.median(sizes[:10]), statistics.median(sizes[15:])
    measure = f"The same, late in {requests // 4:,} more requests by one client"
    yield ratio_row(measure, mb(late), f"early in those: {mb(early)}", late / early, None)
