"""How `diff` and `blame` grow with the length of the history, and what a review costs beside git."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmark import backup, sources
from benchmark.calls import SIZE
from benchmark.lab import Lab
from benchmark.report import Row, compared
from benchmark.sources import Marks
from benchmark.timing import alternate, check, timed

_PLACES = 10


class _Workspace:
    """One file that two clients have changed in turn, each on lines of its own."""

    def __init__(self, lab: Lab, changes: int) -> None:
        self._marks = Marks(lab.file(sources.module_of(SIZE)), _PLACES)
        daemon = lab.daemon()
        clients = [daemon.client(self._marks.file.parent) for _ in range(2)]
        self._client = clients[0]
        self._client.call("checkpoint", name="start")
        for number in range(changes):
            clients[number % 2].edit(self._marks.file, *self._marks.next_edit())
        self._marks.verify()

    def diff(self) -> float:
        seconds, reply = timed(lambda: self._client.call("diff", since="start", client="me"))
        check(reply["files"][0]["added"] == _PLACES // 2 and not reply["entangled"], "the diff has one client's lines")
        return seconds

    def blame(self) -> float:
        self._client.call("forget", path="nothing")  # This drops what the daemon keeps of the last blame.
        seconds, reply = timed(lambda: self._client.call("blame", path=self._marks.file.name))
        check(len(reply["lines"]) == _PLACES, "blame knows every changed line")
        return seconds


def scaling(lab: Lab) -> Iterator[Row]:
    few = lab.scaled(1000)
    workspaces = [_Workspace(lab, 10 * few), _Workspace(lab, few)]
    measures: dict[str, Callable[[_Workspace], float]] = {"diff --client": _Workspace.diff, "blame": _Workspace.blame}
    for name, measure in measures.items():
        long, short = alternate([partial(measure, workspace) for workspace in workspaces], 3)
        yield compared(f"`{name}` after {10 * few:,} changes to one file", long, f"after {few:,}", short, 12)


def asked_again(lab: Lab) -> Iterator[Row]:
    root, count = backup.large_repository(lab)
    daemon, edits = lab.daemon(), lab.scaled(2000)
    clients = [daemon.client(root) for _ in range(2)]
    clients[0].call("checkpoint")
    files = [f"d{number // 100}/f{number}.py" for number in range(0, count, count // 50)]
    for number in range(edits):
        turn, file = divmod(number, len(files))
        clients[turn % 2].call("write", path=files[file], content=f"\nstep_{number} = {number}\n", append=True)
    ours = partial(clients[0].call, "diff", client="me")
    check(len(ours()["files"]) == len(files) and len(clients[0].call("overview")["agents"]) == 2, "all work is listed")
    ways = [ours, partial(clients[0].call, "overview"), partial(backup.git, lab, root, "diff")]
    diffs, overviews, gits = alternate([lambda way=way: timed(way)[0] for way in ways], 20)
    for name, samples in (("diff --client", diffs), ("overview", overviews)):
        measure = f"`{name}` asked again, in {count:,} files after {edits:,} edits to {len(files)}"
        yield compared(measure, samples, "`git diff`", gits, 2)
