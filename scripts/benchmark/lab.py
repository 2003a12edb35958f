"""A temporary folder with private daemons and workspaces. Every process that it starts ends with it."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark.agents import Agent, ClaimingAgent
from benchmark.peers import Peer, Peers
from benchmark.timing import check, until
from benchmark.wire import Mcp, Native

EDITD = str(Path(sys.executable).with_name("editd"))


class Lab(contextlib.ExitStack):
    def __init__(self, peers: Peers, quick: bool) -> None:
        super().__init__()
        self._peers = peers
        self.quick = quick
        self._top = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="editd-bench-"))).resolve()
        self._numbers = itertools.count()
        self.env = self.private_environment()

    @property
    def peers(self) -> list[Peer]:
        return self._peers.all

    def scaled(self, count: int) -> int:
        return max(3, count // 10) if self.quick else count

    def folder(self) -> Path:
        folder = self._top / str(next(self._numbers))
        folder.mkdir(mode=0o700)
        return folder

    def file(self, text: str) -> Path:
        """A Python file in a workspace of its own."""
        file = self.folder() / "sample.py"
        file.write_text(text, encoding="utf-8")
        return file

    def private_environment(self) -> dict[str, str]:
        home = self.folder()
        unwanted = ("XDG_", "EDITD_", "DBUS_", "PYTHONPATH", "RIPGREP_")
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(unwanted)},
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "XDG_CONFIG_HOME": str(home / "config"),
            "EDITD_SOCKET": str(home / "editd.sock"),
            "EDITD_STATE_DIR": str(home / "state"),
        }

    def start(self, command: list[str], env: dict[str, str], cwd: Path | None = None) -> "subprocess.Popen[bytes]":
        with open(f"{env['HOME']}/log", "ab") as log:
            pipe = subprocess.PIPE
            process = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=log, bufsize=0, start_new_session=True
            )
        self.callback(end, process)
        return process

    def daemon(self, settings: str = "") -> "Daemon":
        return Daemon(self, settings)

    def agent(self, peer: Peer, root: Path) -> Agent:
        return Agent(Mcp(self.start(peer.command(root), self.env)))


def end(process: "subprocess.Popen[bytes]") -> None:
    with process:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


class Daemon:
    def __init__(self, lab: Lab, settings: str) -> None:
        self._lab = lab
        self.env = lab.private_environment()
        self.state = Path(self.env["EDITD_STATE_DIR"])
        config = Path(self.env["XDG_CONFIG_HOME"], "editd/config.toml")
        config.parent.mkdir(parents=True)
        config.write_text(settings)
        self.process = lab.start([sys.executable, "-P", "-m", "editd"], self.env)
        lab.callback(self._check_log)
        until(self._listens, "the daemon listens")

    def client(self, root: Path, path_env: str | None = None) -> Native:
        client = Native(self.env["EDITD_SOCKET"], str(root), path_env)
        self._lab.callback(client.socket.close)
        return client

    def agent(self, root: Path) -> Agent:
        return ClaimingAgent(Mcp(self._lab.start([EDITD, "mcp", "--root", str(root)], self.env)))

    def _listens(self) -> bool:
        check(self.process.poll() is None, f"the daemon starts, but it said: {self._log()}")
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.env["EDITD_SOCKET"]) == 0

    def _log(self) -> str:
        return Path(self.env["HOME"], "log").read_text(errors="replace")[-3000:]

    def _check_log(self) -> None:
        check("Traceback" not in self._log(), f"the daemon logs no crash, but it said: {self._log()}")
