"""Large files, and what work on them does to other clients."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmark import processes, sources
from benchmark.calls import SIZE
from benchmark.lab import Lab
from benchmark.report import Row, compared, mb, ms, ratio_row, spread
from benchmark.sources import Marks
from benchmark.timing import Samples, alternate, check, timed

MB = 1_000_000


def near_miss(lab: Lab) -> Iterator[Row]:
    marks = Marks(lab.file(sources.text_of(5 * MB)), 1)
    client = lab.daemon().client(marks.file.parent)
    lines = marks.expected().split("\n")
    at = lines.index(f"        {sources.mark(0, 0)}")
    real = "\n".join(lines[at : at + 4])
    anchors = {"tabs for spaces": real.replace("    ", "\t"), "a misspelling": real.replace("mark_0", "makr_0")}
    for fault, anchor in anchors.items():

        def trial(anchor: str = anchor) -> float:
            seconds, error = timed(lambda: client.error("edit", path=marks.file.name, old_string=anchor, new_string=""))
            check(error["data"].get("closest", {}).get("line") == at + 1, f"the hint names line {at + 1}: {error}")
            return seconds

        (samples,) = alternate([trial], lab.scaled(50))
        yield Row(f"Near-miss hint in 5 MB: {fault}", spread(samples), target="≤ 100 ms", met=samples.median <= 0.1)
    marks.verify()


def large_edit(lab: Lab) -> Iterator[Row]:
    daemon = lab.daemon()
    files = [Marks(lab.file(sources.text_of(size * MB)), 3) for size in (50, 5)]
    large, small = alternate([marks.trial(daemon.client(marks.file.parent).edit) for marks in files], lab.scaled(30))
    for marks in files:
        marks.verify()
    yield compared("Edit of 50 MB", large, "of 5 MB", small, 12)


def rebase_memory(lab: Lab) -> Iterator[Row]:
    """The other client's edits lie near both ends, so that no common start or end makes the comparison short."""
    marks, daemon = Marks(lab.file(sources.text_of(19 * MB)), 9), lab.daemon()
    path, size = marks.file.name, marks.file.stat().st_size
    client, other = daemon.client(marks.file.parent), daemon.client(marks.file.parent)
    idle = processes.rss(daemon.process.pid)
    claim = client.call("read", path=path)["file_hash"]
    edits = [{"old_string": old, "new_string": new} for old, new in (marks.next_edit(0), marks.next_edit(8))]
    other.call("batch_edit", path=path, edits=edits)
    old, new = marks.next_edit(4)
    seconds, reply = timed(lambda: client.call("edit", path=path, old_string=old, new_string=new, known_hash=claim))
    check(reply.get("rebased") and reply["missed"].count("\n+ ") == 2, "the edit is rebased over two others")
    marks.verify()
    peak = processes.peak_rss(daemon.process.pid) - idle
    measure = "Peak memory of a rebased edit, above the daemon's before it read the file"
    yield ratio_row(measure, f"{mb(peak)}, in {ms(seconds)}", f"the file: {mb(size)}", peak / size, 5)


def _reads_during(read: Callable[[], float], work: Callable[[], object], seconds: float) -> Samples:
    def repeat() -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            work()

    samples = Samples()
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(repeat)
        while not busy.done():
            samples.append(read())
        busy.result()
    return samples


def read_while_busy(lab: Lab) -> Iterator[Row]:
    text, tree = sources.module_of(SIZE), lab.folder()
    small, marks = lab.file(text), Marks(lab.file(sources.text_of(50 * MB)), 3)
    sources.copy_library(tree, 50 * MB)
    daemon = lab.daemon()
    reader, writer, finder = (daemon.client(root) for root in (small.parent, marks.file.parent, tree))

    def read() -> float:
        seconds, reply = timed(lambda: reader.call("read", path=small.name))
        check(reply["content"] == text, "the whole text is sent")
        return seconds

    def grep() -> None:
        reply = finder.call("grep", pattern=r"\w+Warning\(", output="count", max_files=MB)
        check(reply["complete"] and reply["total_matches"], "the whole tree is searched")

    for doing, work in (("greps", grep), ("edits", marks.trial(writer.edit))):
        (idle,) = alternate([read], 2000)
        busy = _reads_during(read, work, lab.scaled(10))
        own = f"99th percentile {ms(busy.p99)}, slowest {ms(max(busy))}"
        measure = f"Read of 20 KB while another client {doing} 50 MB"
        yield ratio_row(measure, own, f"idle: {spread(idle)}", busy.p99 / idle.median, 20)
    marks.verify()
