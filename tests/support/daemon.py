"""A real daemon with a home, socket and state folder of its own."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

from support.waiting import PATIENCE, until
from support.wire import Wire

EDITD = str(Path(sys.executable).with_name("editd"))
SERVE = (sys.executable, "-P", "-m", "editd")


class Daemon:
    def __init__(self, home):
        self.home = Path(home)
        (self.home / "run").mkdir(mode=0o700, exist_ok=True)
        self.address = self.home / "run/editd.sock"
        self.state = self.home / "state"
        self.log = self.home / "serve.log"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "EDITD_", "DBUS_"))}
        self.env = {
            **inherited,
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.home / "run"),
            "XDG_CONFIG_HOME": str(self.home / "config"),
            "EDITD_SOCKET": str(self.address),
            "EDITD_STATE_DIR": str(self.state),
        }
        self.process = None
        self.wires = []

    def configure(self, toml):
        """Writes config.toml, for the next start."""
        file = self.home / "config/editd/config.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(toml)
        return self

    def start(self, command=SERVE, **popen):
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log, umask=0o022, **popen)
        until(lambda: self.process.poll() is not None or self.pid())
        assert self.process.poll() is None, self.log.read_text()
        return self

    def pid(self):
        """The process that listens on this private socket, whether a test or a client started it."""
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(self.address)) != 0:
                return None
            return struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]

    def connect(self):
        self.wires.append(Wire(self.address))
        return self.wires[-1]

    def client(self, root, name="alpha", **hello):
        wire = self.connect()
        wire.name = wire.hello(root=str(root), name=name, **hello)["client"]
        return wire

    def disconnect(self):
        while self.wires:
            self.wires.pop().close()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        if (pid := self.pid()) and pid != os.getpid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            until(lambda: self.pid() != pid)

    def cli(self, *words, cwd, stdin=b"", env=None):
        command, env = [EDITD, *map(str, words)], {**self.env, **(env or {})}
        return subprocess.run(command, input=stdin, cwd=cwd, env=env, capture_output=True, timeout=PATIENCE)


def reads_of(daemon):
    return int(Path(f"/proc/{daemon.pid()}/io").read_text().split("syscr:")[1].split()[0])
