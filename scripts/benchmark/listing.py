"""The tokens that compact lists cost, beside the commands that an agent would run in a shell."""

import shutil
import subprocess
from collections.abc import Iterator

from benchmark import sources
from benchmark.finding import ENCODING, tokens
from benchmark.lab import EDITD, Lab
from benchmark.peers import Unavailable
from benchmark.report import Row, ratio_row
from benchmark.timing import check
from benchmark.wire import Mcp

_GLOBS = ("**/*.py", "lib0/asyncio/**")
_PATTERNS = ("import socket", r"def \w+_timeout\(", r"^class \w+Error")
_ALL = 1_000_000
_TARGET = 1.1


def compact_lists(lab: Lab) -> Iterator[Row]:
    if not shutil.which("rg"):
        raise Unavailable("install ripgrep")
    root, env = lab.folder(), lab.daemon().env
    sources.copy_library(root, 1)

    def run(*command: str) -> str:
        return subprocess.check_output(command, cwd=root, env=env, stdin=subprocess.DEVNULL, text=True)

    run("git", "init", "--quiet")
    host = Mcp(lab.start([EDITD, "mcp", "--root", str(root), "--compact"], env))
    for glob in _GLOBS:
        listed = run("git", "ls-files", "--others", f":(glob){glob}")
        yield _row(f"`glob {glob}`", host.tool("glob", {"pattern": glob}), "git ls-files", listed)
    for pattern in _PATTERNS:
        found = run("rg", "--no-config", "--heading", "--line-number", "--regexp", pattern)
        result = host.tool("grep", {"pattern": pattern, "max_matches": _ALL, "max_files": _ALL})
        yield _row(f"`grep {pattern}`", result, "rg --heading -n", found)


def _row(call: str, result: str, command: str, output: str) -> Row:
    lines = sorted(filter(None, output.splitlines()))
    check(lines and sorted(filter(None, result.splitlines()[1:])) == lines, f"{call} gives the lines of {command}")
    own, theirs = tokens(result), tokens(output)
    measure = f"Tokens ({ENCODING}) in a compact {call}, {len(lines):,} lines"
    return ratio_row(measure, f"{own:,}", f"`{command}`: {theirs:,}", own / theirs, _TARGET)
