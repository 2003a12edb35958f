"""What it costs to have editd there: start, memory, idle time."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmark import processes, sources
from benchmark.agents import Agent
from benchmark.calls import SIZE
from benchmark.lab import Lab, end
from benchmark.report import Row, compared, mb, number, ratio_row
from benchmark.sources import Marks
from benchmark.timing import alternate, check, timed

AGENTS = 8


def host_ready(lab: Lab) -> Iterator[Row]:
    root = lab.file(sources.module_of(SIZE)).parent

    def trial(start: Callable[[], Agent]) -> float:
        seconds, agent = timed(start)
        check(agent.host.tools, "tools are listed")
        end(agent.host.process)
        return seconds

    starts = [partial(lab.daemon().agent, root), *(partial(lab.agent, peer, root) for peer in lab.peers)]
    own, *theirs = alternate([partial(trial, start) for start in starts], lab.scaled(40))
    for peer, samples in zip(lab.peers, theirs, strict=True):
        yield compared("MCP host ready, daemon running", own, peer.name, samples, peer.target(0.125))


def eight_agents(lab: Lab) -> Iterator[Row]:
    root = lab.folder()

    def memory(start: Callable[[], Agent], *more: int) -> int:
        agents = [start() for _ in range(AGENTS)]
        for index, agent in enumerate(agents):
            (file := root / f"agent_{index}.py").write_text(sources.module_of(SIZE))
            marks = Marks(file, 3)
            for _ in range(10):
                agent.read(file)
                agent.edit(file, *marks.next_edit())
            marks.verify()
        size = processes.pss([*more, *(agent.host.process.pid for agent in agents)])
        for agent in agents:
            end(agent.host.process)
        return size

    daemon = lab.daemon()
    own = memory(partial(daemon.agent, root), daemon.process.pid)
    for peer in lab.peers:
        theirs = memory(partial(lab.agent, peer, root))
        measure = "Memory (PSS) of 8 agents after 10 reads and edits each, daemon included"
        yield ratio_row(measure, mb(own), f"{peer.name}: {mb(theirs)}", own / theirs, peer.target(0.33))


def idle(lab: Lab) -> Iterator[Row]:
    root, daemon = lab.folder(), lab.daemon()
    sources.copy_library(root, 1)
    agent = daemon.agent(root)
    for name in list(sources.modules())[:40]:
        agent.read(root / "lib0" / name)
    time.sleep(3)
    seconds, before = lab.scaled(30), processes.cpu_seconds(daemon.process.pid)
    time.sleep(seconds)
    percent = 100 * (processes.cpu_seconds(daemon.process.pid) - before) / seconds
    check(before > 0 and percent >= 0, "the kernel counts each thread's time, and no thread ends meanwhile")
    check(daemon.client(root).call("status")["workspaces"][0]["watching"], "the workspace is watched")
    yield Row(
        "Idle daemon, an agent holding 40 claims", f"{number(percent)}% of a core", target="< 0.1%", met=percent < 0.1
    )
