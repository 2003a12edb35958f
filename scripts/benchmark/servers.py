"""An edit with `check`, beside the same language server with nothing in between."""

import itertools
import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmark import processes, sources
from benchmark.agents import Agent
from benchmark.lab import Daemon, Lab, end
from benchmark.peers import Unavailable
from benchmark.report import Row, compared, mb, ratio_row
from benchmark.timing import alternate, check, timed
from benchmark.wire import Json

AGENTS = 8
_TY = Path(__file__).resolve().parents[2] / ".tools/servers/bin/ty"
_SETTINGS = f'[servers]\ntimeout_s = 60\n"*.py" = [{json.dumps(str(_TY))}, "server"]\n'
_ONE_RULE = '[rules]\nall = "ignore"\nmissing-argument = "error"\n'  # It leaves the project nearly free of errors.
_PACKAGES = ("asyncio", "concurrent", "email", "http", "logging", "multiprocessing", "urllib")
_MIN_LINES = 30_000
# The change: a function that other modules call gains a parameter, and loses it again.
_FILE, _SIGNATURES = "asyncio/events.py", ("def get_running_loop():", "def get_running_loop(strict):")


class BareServer:
    """ty, with the least that an LSP client must do to learn a project's errors."""

    def __init__(self, lab: Lab, root: Path) -> None:
        self._root, self._numbers = root, itertools.count(1)
        self._process: subprocess.Popen[bytes] = lab.start([str(_TY), "server"], lab.env, root)
        features = {"relatedInformation": True}
        self._request(
            "initialize",
            workspaceFolders=[{"uri": root.as_uri(), "name": "bare"}],
            capabilities={"textDocument": {"diagnostic": features, "publishDiagnostics": features}},
            initializationOptions={"diagnosticMode": "workspace"},
        )
        self._send(method="initialized", params={})
        opened = {**self._name(), "languageId": "python", "text": (root / _FILE).read_text()}
        self._send(method="textDocument/didOpen", params={"textDocument": opened})

    def errors_with(self, text: str) -> Counter[tuple[str, str]]:
        changed = {"textDocument": self._name(), "contentChanges": [{"text": text}]}
        self._send(method="textDocument/didChange", params=changed)
        files = self._request("workspace/diagnostic", previousResultIds=[])["items"]
        return Counter(
            (file["uri"], item["message"]) for file in files for item in file["items"] if item["severity"] == 1
        )

    def _name(self) -> Json:
        return {"uri": (self._root / _FILE).as_uri(), "version": next(self._numbers)}

    def _send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        data = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        assert self._process.stdin
        while data:
            data = data[self._process.stdin.write(data) :]

    def _request(self, method: str, **params: object) -> Json:
        self._send(id=next(self._numbers), method=method, params=params)
        while "method" in (message := self._receive()):
            pass
        return dict(message["result"])

    def _receive(self) -> Json:
        output = self._process.stdout
        assert output
        size, body = int(output.readline().partition(b":")[2]), b""
        output.readline()
        while len(body) < size:
            check(data := output.read(size - len(body)), "ty stays running")
            body += data
        return dict(json.loads(body))


class _Checking:
    """The change and its reverse in turn, in two copies of the project: one for editd, one for the bare server."""

    def __init__(self, lab: Lab, ty_settings: str = "") -> None:
        (root, self.lines), (bare_root, _) = _project(lab), _project(lab)
        for folder in (root, bare_root):
            (folder / "ty.toml").write_text(ty_settings)
        self._agent, self._bare = lab.daemon(_SETTINGS).agent(root), BareServer(lab, bare_root)
        self._texts = [(bare_root / _FILE).read_text().replace(_SIGNATURES[0], signature) for signature in _SIGNATURES]
        old, new = self._errors = [self._bare.errors_with(text) for text in self._texts]
        self.caused = [(old - new).total(), (new - old).total()]
        self.faulty_files = len({uri for uri, _ in old})
        check(self.caused[1] > 10, "the change breaks the function's callers")
        check(self._bare.errors_with(self._texts[0]) == old, "taking the change back mends them")
        self._turns, self._bare_turns = itertools.cycle((1, 0)), itertools.cycle((1, 0))
        self._others = itertools.count()

    def through_editd(self) -> float:
        breaks = next(self._turns)
        seconds, total = timed(lambda: _edit(self._agent, breaks))
        check(total == self.caused[breaks], "editd reports as many new errors as the bare server finds")
        return seconds

    def after_another_change(self) -> float:
        self._agent.host.tool("write", {"path": "other.py", "content": f"number = {next(self._others)}\n"})
        return self.through_editd()

    def directly(self) -> float:
        breaks = next(self._bare_turns)
        seconds, found = timed(lambda: self._bare.errors_with(self._texts[breaks]))
        check(found == self._errors[breaks], "the server finds the same errors each time")
        return seconds


def checked_edit(lab: Lab) -> Iterator[Row]:
    as_it_is, rounds = _Checking(lab), lab.scaled(60)
    own, theirs = alternate([as_it_is.through_editd, as_it_is.directly], rounds)
    measure = f"Edit with `check` in {as_it_is.lines:,} lines of Python, causing {as_it_is.caused[1]} errors"
    yield compared(measure, own, "ty", theirs, 1.5)
    for checking in (as_it_is, _Checking(lab, _ONE_RULE)):
        own, theirs = alternate([checking.after_another_change, checking.directly], rounds)
        measure = f"The same after an unchecked change, with old errors in {checking.faulty_files} files"
        yield compared(measure, own, "ty", theirs, 1.5)


def shared_server(lab: Lab) -> Iterator[Row]:
    def memory(count: int) -> tuple[int, int]:
        """Of the daemon with all that it has started, and of the relays. Each count makes the same 16 edits."""
        daemon, (root, _) = lab.daemon(_SETTINGS), _project(lab)
        agents = [daemon.agent(root) for _ in range(count)]
        for number in range(2 * AGENTS):
            breaks = 1 - number % 2
            check((_edit(agents[number // 2 % count], breaks) > 10) == breaks, "each agent hears of its errors")
        check(_count_servers(daemon) == 1, "there is one server")
        sizes = processes.pss([daemon.process.pid]), processes.pss(agent.host.process.pid for agent in agents)
        for process in (*(agent.host.process for agent in agents), daemon.process):
            end(process)
        return sizes

    (alone, _), (shared, relays) = memory(1), memory(AGENTS)
    beside = f"one agent's daemon and server, {mb(alone)}, and 8 relays"
    measure = "Memory (PSS) of 8 agents that check, with the daemon and their one server"
    yield ratio_row(measure, mb(shared + relays), beside, (shared + relays) / (alone + relays), 1.2)


def _project(lab: Lab) -> tuple[Path, int]:
    """Packages of Python's standard library as a project of their own, and its number of lines."""
    if not _TY.exists():
        raise Unavailable("ty is missing: run scripts/install-servers")
    root = lab.folder()
    for name in _PACKAGES:
        shutil.copytree(sources.LIBRARY / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    lines = sum(file.read_bytes().count(b"\n") for file in root.rglob("*.py"))
    check(lines >= _MIN_LINES, f"the project has {_MIN_LINES:,} lines")
    return root, lines


def _edit(agent: Agent, breaks: int) -> int:
    """Makes the change or takes it back, and returns the number of new errors."""
    change = {"path": _FILE, "old_string": _SIGNATURES[1 - breaks], "new_string": _SIGNATURES[breaks], "check": True}
    verdict = json.loads(agent.host.tool("edit", change).partition("\n")[0])["check"]
    check(verdict["status"] == "complete", f"the check is complete, but it said: {verdict}")
    return int(verdict["total"])


def _count_servers(daemon: Daemon) -> int:
    return sum(Path(f"/proc/{pid}/exe").resolve() == _TY.resolve() for pid in processes.family(daemon.process.pid))
