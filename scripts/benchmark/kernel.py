"""grep and glob on a very large tree: Debian's linux-source-6.1, without the last rule of its .gitignore."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark import processes
from benchmark.finding import wait_for_signatures
from benchmark.lab import Lab, end
from benchmark.peers import Unavailable
from benchmark.report import Row, compared, mb, ms
from benchmark.timing import alternate, check, timed
from benchmark.wire import Native

VARIABLE = "BENCH_LINUX_TREE"
RARE = ("kvm_vcpu_reload_apic_access_page", "tcp_rcv_established")
OTHERS = (r"\w+_timeout_ms\(", "(?i)deprecated since", "TODO|FIXME|XXX", "[0-9]{4}-[0-9]{2}-[0-9]{2}", r"\d{3}\s\w{40}")
GLOBS = ("**/*.rs", "**/Kconfig", "**/*.c")
_PATHS = {"": None, ", with no `rg` on its PATH": "/nonexistent"}  # What a client tells the daemon.
_ALL = 1_000_000
_RIPGREP = "rg", "--no-config", "--hidden", "--no-require-git", "--glob=!.git", "--null"


def _ripgrep(root: Path, pattern: str) -> tuple[float, set[tuple[str, int]]]:
    command = [*_RIPGREP, "--line-number", "--regexp", pattern, "."]
    seconds, done = timed(lambda: subprocess.run(command, cwd=root, capture_output=True))
    found = (line.partition(b"\0") for line in done.stdout.split(b"\n")[:-1])
    return seconds, {(path.decode()[2:], int(rest.partition(b":")[0])) for path, _, rest in found}


def _grep(client: Native, pattern: str, expected: set[tuple[str, int]]) -> float:
    seconds, reply = timed(lambda: client.call("grep", pattern=pattern, max_matches=_ALL, max_files=_ALL))
    places = {(file["path"], int(line.partition(":")[0])) for file in reply["files"] for line in file["lines"]}
    check(places == expected, f"both find the same lines, but they differ in {sorted(places ^ expected)[:5]}")
    return seconds


def _list_files(root: Path) -> tuple[float, bytes]:
    return timed(lambda: subprocess.check_output([*_RIPGREP, "--files"], cwd=root))


def _glob(client: Native, pattern: str) -> float:
    seconds, reply = timed(lambda: client.call("glob", pattern=pattern))
    check(reply["matches"], "files are listed")
    return seconds


def search(lab: Lab) -> Iterator[Row]:
    if not os.environ.get(VARIABLE):
        raise Unavailable(f"set {VARIABLE} to an unpacked linux-source-6.1")
    if not shutil.which("rg"):
        raise Unavailable("install ripgrep")
    root, rounds = Path(os.environ[VARIABLE]).resolve(), 1 if lab.quick else 3
    check(_list_files(root)[1].count(b"\0") > 50_000, "the last rule of the tree's .gitignore has been removed")
    _, expected = _ripgrep(root, RARE[0])  # Fills the kernel's page cache.

    def ripgrep_time(pattern: str) -> float:
        return _ripgrep(root, pattern)[0]

    def first_grep(path_env: str | None) -> float:
        """With a new daemon, so that the search competes with the first listing and the first backup."""
        daemon = lab.daemon()
        connecting, client = timed(partial(daemon.client, root, path_env=path_env))
        seconds = connecting + _grep(client, RARE[0], expected)
        end(daemon.process)
        return seconds

    trials = [*(partial(first_grep, path) for path in _PATHS.values()), partial(ripgrep_time, RARE[0])]
    *firsts, other = alternate(trials, rounds)
    for how, own in zip(_PATHS, firsts, strict=True):
        yield compared(f"Linux: the first grep{how}", own, "ripgrep", other, None if how else 2)
    daemon = lab.daemon()
    clients = [daemon.client(root, path_env=path) for path in _PATHS.values()]
    _grep(client := clients[0], RARE[0], expected)
    signing, _ = timed(partial(wait_for_signatures, daemon))
    yield Row("Linux: signing and backing up the files afterwards, in the background", ms(signing))
    for pattern in (*RARE, *OTHERS):
        _, expected = _ripgrep(root, pattern)
        trials = [*(partial(_grep, one, pattern, expected) for one in clients), partial(ripgrep_time, pattern)]
        *warm, other = alternate(trials, rounds)
        for how, own in zip(_PATHS, warm, strict=True):
            measure = f"Linux: warm grep for `{pattern}`, {len(expected):,} lines{how}"
            yield compared(measure, own, "ripgrep", other, None if how else 0.2 if pattern in RARE else 1.5)
    for pattern in GLOBS:
        own, other = alternate([partial(_glob, client, pattern), lambda: _list_files(root)[0]], rounds)
        yield compared(f"Linux: glob `{pattern}`", own, "rg --files", other, 0.5)
    memory = processes.rss(daemon.process.pid)
    yield Row("Linux: the daemon's memory after those", mb(memory), target="≤ 400 MB", met=memory <= 400e6)
