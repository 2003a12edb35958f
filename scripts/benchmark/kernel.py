"""grep and glob on a very large tree: Debian's linux-source-6.1, without the last rule of its .gitignore."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark import processes
from benchmark.finding import wait_for_signatures
from benchmark.lab import Lab
from benchmark.peers import Unavailable
from benchmark.report import Row, compared, mb, ms, ratio_row
from benchmark.timing import alternate, check, timed
from benchmark.wire import Native

VARIABLE = "BENCH_LINUX_TREE"
RARE = ("kvm_vcpu_reload_apic_access_page", "tcp_rcv_established")
OTHERS = (r"\w+_timeout_ms\(", "(?i)deprecated since", "TODO|FIXME|XXX", "[0-9]{4}-[0-9]{2}-[0-9]{2}", r"\d{3}\s\w{40}")
GLOBS = ("**/*.rs", "**/Kconfig", "**/*.c")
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
    _ripgrep(root, RARE[0])  # Fills the kernel's page cache.
    theirs, expected = _ripgrep(root, RARE[0])
    daemon = lab.daemon()
    connecting, client = timed(partial(daemon.client, root))
    first = connecting + _grep(client, RARE[0], expected)
    yield ratio_row("Linux: the first grep", ms(first), f"ripgrep: {ms(theirs)}", first / theirs, 3)
    signing, _ = timed(partial(wait_for_signatures, daemon))
    yield Row("Linux: signing the files afterwards, in the background", ms(signing))

    def ripgrep_time(pattern: str) -> float:
        return _ripgrep(root, pattern)[0]

    for pattern in (*RARE, *OTHERS):
        _, expected = _ripgrep(root, pattern)
        own, other = alternate([partial(_grep, client, pattern, expected), partial(ripgrep_time, pattern)], rounds)
        measure = f"Linux: warm grep for `{pattern}`, {len(expected):,} lines"
        yield compared(measure, own, "ripgrep", other, 0.2 if pattern in RARE else 2)
    for pattern in GLOBS:
        own, other = alternate([partial(_glob, client, pattern), lambda: _list_files(root)[0]], rounds)
        yield compared(f"Linux: glob `{pattern}`", own, "rg --files", other, 0.5)
    memory = processes.rss(daemon.process.pid)
    yield Row("Linux: the daemon's memory after those", mb(memory), target="≤ 400 MB", met=memory <= 400e6)
