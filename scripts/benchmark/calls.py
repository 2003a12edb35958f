"""The everyday calls on a 20 KB source file."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark import sources
from benchmark.agents import Agent
from benchmark.lab import EDITD, Lab
from benchmark.report import Row, compared
from benchmark.timing import alternate, check, timed

SIZE = 20_000


def agents_with_files(lab: Lab, text: str) -> list[tuple[Agent, Path]]:
    """editd's agent, then each peer's, each with a copy of the text."""
    own, *theirs = (lab.file(text) for _ in range(1 + len(lab.peers)))
    others = [(lab.agent(peer, file.parent), file) for peer, file in zip(lab.peers, theirs, strict=True)]
    return [(lab.daemon().agent(own.parent), own), *others]


def mcp_read(lab: Lab) -> Iterator[Row]:
    text = sources.module_of(SIZE)
    last_line = text.splitlines()[-1].strip()

    def trial(agent: Agent, file: Path) -> float:
        seconds, seen = timed(lambda: agent.read(file))
        check(len(seen) >= len(text) - 1 and last_line in seen, "the whole text is sent")
        return seconds

    own, *theirs = alternate([partial(trial, *pair) for pair in agents_with_files(lab, text)], lab.scaled(2000))
    for peer, samples in zip(lab.peers, theirs, strict=True):
        yield compared("Read 20 KB over MCP", own, peer.name, samples, peer.target(0.5))


def unchanged_read(lab: Lab) -> Iterator[Row]:
    file = lab.file(sources.module_of(SIZE))
    client = lab.daemon().client(file.parent)
    claim, name = client.call("read", path=file.name)["content_hash"], file.name

    def read() -> float:
        seconds, reply = timed(lambda: client.call("read", path=name, known_hash=claim))
        check(reply.get("unchanged"), "the reply is 'unchanged'")
        return seconds

    reads, pings = alternate([read, lambda: timed(lambda: client.call("ping"))[0]], lab.scaled(10_000))
    yield compared('Native "unchanged" read', reads, "`ping`", pings, 2)


def command_line(lab: Lab) -> Iterator[Row]:
    text = sources.module_of(SIZE)
    file, daemon = lab.file(text), lab.daemon()

    def trial(command: list[str], expected: str) -> float:
        seconds, output = timed(lambda: subprocess.check_output(command, env=daemon.env, cwd=file.parent, text=True))
        check(output == expected, "the command prints the text")
        return seconds

    trials = [partial(trial, [EDITD, "read", file.name], text), partial(trial, [sys.executable, "-c", "pass"], "")]
    reads, bare = alternate(trials, lab.scaled(100))
    yield compared("`editd read` as a process", reads, "`python -c pass`", bare, 3)
