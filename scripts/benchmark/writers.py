"""Several writers on one file."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmark import sources
from benchmark.agents import Agent
from benchmark.calls import SIZE
from benchmark.footprint import AGENTS
from benchmark.lab import Lab, end
from benchmark.report import Row, compared, number, ratio_row
from benchmark.sources import Marks
from benchmark.timing import alternate, check, timed
from benchmark.wire import Refused


class Outcome(NamedTuple):
    lost: int
    refused: int
    seconds: float

    def __str__(self) -> str:
        return f"{self.lost:,} lost, {self.refused:,} refused, {number(self.seconds)} s"


def _write(agent: Agent, file: Path, place: int, edits: int) -> set[str]:
    """Adds lines above the agent's own mark, and returns those that were acknowledged."""
    anchor, acknowledged = sources.mark(place, 0), set()
    for count in range(edits):
        line = f"added_{place}_{count} = 1"
        try:
            agent.edit(file, anchor, f"{line}\n        {anchor}")
        except Refused:
            agent.read(file)
        else:
            acknowledged.add(line)
    return acknowledged


def _race(lab: Lab, start: Callable[[Path], Agent], edits: int) -> Outcome:
    file = lab.file(sources.with_marks(sources.module_of(SIZE), AGENTS))
    agents = [start(file.parent) for _ in range(AGENTS)]
    for agent in agents:
        agent.read(file)
    with ThreadPoolExecutor(AGENTS) as pool:
        seconds, done = timed(lambda: list(pool.map(lambda n: _write(agents[n], file, n, edits), range(AGENTS))))
    for agent in agents:
        end(agent.host.process)
    acknowledged = set().union(*done)
    found = re.findall(r"added_\d+_\d+ = 1", file.read_text())
    check(len(found) == len(set(found)), "no edit is made twice")
    return Outcome(len(acknowledged - set(found)), AGENTS * edits - len(acknowledged), seconds)


def eight_writers(lab: Lab) -> Iterator[Row]:
    edits = lab.scaled(200)
    own = _race(lab, lab.daemon().agent, edits)
    for peer in lab.peers:
        theirs = _race(lab, partial(lab.agent, peer), edits)
        measure, beside = f"8 agents × {edits} edits to one file", f"{peer.name}: {theirs}"
        yield Row(measure, str(own), beside, target="0 lost, 0 refused", met=own.lost == own.refused == 0)
        times = f"{number(own.seconds)} s", f"{peer.name}: {number(theirs.seconds)} s"
        yield ratio_row("The time that those take", *times, own.seconds / theirs.seconds, peer.target(1.5))


def rebased_edit(lab: Lab) -> Iterator[Row]:
    marks = Marks(lab.file(sources.program_of(5000)), 9)
    daemon, path = lab.daemon(), marks.file.name
    client, other = daemon.client(marks.file.parent), daemon.client(marks.file.parent)
    claim = client.call("read", path=path, max_size=1 << 20)["content_hash"]

    def trial(stale: bool) -> float:
        nonlocal claim
        if stale:
            other.edit(marks.file, *marks.next_edit())
        old, new = marks.next_edit()
        seconds, reply = timed(lambda: client.call("edit", path=path, old_string=old, new_string=new, known_hash=claim))
        check(reply.get("rebased", False) == stale, "just the stale edits are rebased")
        claim = reply["content_hash"]
        return seconds

    rebased, plain = alternate([partial(trial, True), partial(trial, False)], lab.scaled(500))
    marks.verify()
    yield compared("Rebased edit in 5,000 lines", rebased, "a plain edit", plain, 2)
