"""Finding text, and the tokens that reading costs."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from benchmark import processes, sources
from benchmark.agents import Agent
from benchmark.lab import Daemon, Lab
from benchmark.peers import Unavailable
from benchmark.report import Row, compared, mb, ratio_row
from benchmark.timing import alternate, check, timed
from benchmark.wire import Native

PATTERNS = (
    "ThreadPoolExecutor",
    "import socket",
    r"def \w+_timeout\(",
    "(?i)deprecated since",
    r"\w+Warning\(",
    r"^class \w+Error",
    "TODO|FIXME|XXX",
    "[0-9]{4}-[0-9]{2}-[0-9]{2}",
)
ENCODING = "o200k_base"
_ALL = 1_000_000

Places = set[tuple[str, int]]


def _ripgrep(root: Path, pattern: str) -> tuple[float, Places]:
    command = ["rg", "--no-config", "--no-ignore", "--line-number", "--null", "--regexp", pattern, "."]
    seconds, output = timed(lambda: subprocess.check_output(command, cwd=root))
    found = (line.partition(b"\0") for line in output.split(b"\n")[:-1])
    return seconds, {(path.decode()[2:], int(rest.partition(b":")[0])) for path, _, rest in found}


def _grep(client: Native, pattern: str) -> tuple[float, Places]:
    seconds, reply = timed(lambda: client.call("grep", pattern=pattern, max_matches=_ALL, max_files=_ALL))
    return seconds, {(file["path"], int(line.partition(":")[0])) for file in reply["files"] for line in file["lines"]}


def _checked(search: Callable[[], tuple[float, Places]], expected: Places) -> float:
    seconds, places = search()
    check(places and places == expected, f"both find the same lines, but they differ in {places ^ expected}")
    return seconds


def wait_for_signatures(daemon: Daemon) -> None:
    """After its first search, the daemon signs the files in the background. A warm search comes after that."""

    def is_idle() -> bool:
        before = processes.cpu_seconds(daemon.process.pid)
        time.sleep(0.3)
        return processes.cpu_seconds(daemon.process.pid) - before < 0.01

    check(any(is_idle() for _ in range(2000)), "the daemon comes to rest")  # Linux may take minutes.


def grep(lab: Lab) -> Iterator[Row]:
    if not shutil.which("rg"):
        raise Unavailable("install ripgrep")
    root = lab.folder()
    size = sources.copy_library(root, 30_000_000)
    time.sleep(2.5)  # The daemon reads a file anew for as long as its timestamp is too recent to trust.
    daemon = lab.daemon()
    _grep(client := daemon.client(root), PATTERNS[0])
    wait_for_signatures(daemon)
    for pattern in PATTERNS:
        _, expected = _ripgrep(root, pattern)
        searches = partial(_grep, client, pattern), partial(_ripgrep, root, pattern)
        own, theirs = alternate([partial(_checked, search, expected) for search in searches], lab.scaled(50))
        yield compared(f"Warm grep of {mb(size)} for `{pattern}`, {len(expected):,} lines", own, "ripgrep", theirs, 0.5)


@cache
def _tokenizer() -> Callable[[str], list[int]]:
    import bpe_openai

    return partial(bpe_openai.get_encoding(ENCODING).encode, disallowed_special=())


def tokens(text: str) -> int:
    return len(_tokenizer()(text))


def _second_reading(lab: Lab, start: Callable[[Path], Agent]) -> int:
    """Another agent makes the changes, so the reader cannot know them from the replies to its own edits."""
    root = lab.folder()
    texts = [text for text in sources.modules_of_code() if len(text) < 90_000][:40]
    files = [root / f"module_{index}.py" for index in range(40)]
    for file, text in zip(files, texts, strict=True):
        file.write_text(sources.with_marks(text, 1))
    reader, writer = start(root), start(root)
    for file in files:
        reader.read(file)
    for file in files[::8]:
        writer.edit(file, sources.mark(0, 0), sources.mark(0, 1))
    replies = [reader.read_again(file) for file in files]
    check([sources.mark(0, 1) in reply for reply in replies] == [n % 8 == 0 for n in range(40)], "each change is seen")
    return sum(map(tokens, replies))


def second_reading(lab: Lab) -> Iterator[Row]:
    own = _second_reading(lab, lab.daemon().agent)
    for peer in lab.peers:
        theirs = _second_reading(lab, partial(lab.agent, peer))
        measure = f"Tokens ({ENCODING}) in the replies to reading 40 files again, 5 changed"
        yield ratio_row(measure, f"{own:,}", f"{peer.name}: {theirs:,}", own / theirs, peer.target(0.05))


def tool_list(lab: Lab) -> Iterator[Row]:
    root = lab.folder()

    def size(agent: Agent) -> tuple[int, str]:
        count = tokens(json.dumps(agent.host.tools, separators=(",", ":"), ensure_ascii=False))
        return count, f"{count:,} for {len(agent.host.tools)} tools"

    count, own = size(lab.daemon().agent(root))
    beside = "; ".join(f"{peer.name}: {size(lab.agent(peer, root))[1]}" for peer in lab.peers)
    yield Row(f"Tokens ({ENCODING}) in `tools/list`", own, beside, target="< 2,600", met=count < 2600)
