"""Namespaces with loopback only, in which programs run with a new home and none of the test's environment."""

import json
import socket
import subprocess
import sys
from pathlib import Path

from support.daemon import EDITD
from support.waiting import PATIENCE
from support.work import Work

_UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_PREPARE = 'ip link set lo up && mount -t tmpfs tmpfs /run && mkdir -m 700 /run/custom && exec "$@"'


class Sandbox:
    """It needs root. Closing it ends every process in it."""

    def __init__(self, folder):
        self.home, self.work, self.temporary = folder / "home", Work(folder / "work"), folder / "tmp"
        self.home.mkdir()
        self.temporary.mkdir()
        self.work.git("init", "-q")
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "XDG_RUNTIME_DIR": "/run/custom",
            "PATH": "/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        self._keeper, theirs = socket.socketpair()
        self._keeper.settimeout(PATIENCE)
        with theirs:
            keeper = [sys.executable, "-I", Path(__file__).with_name("keeper.py")]
            command = [*_UNSHARE, "sh", "-c", _PREPARE, "sh", *keeper]
            self._unshare = subprocess.Popen(command, stdin=theirs, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
        assert self._keeper.recv(1), "The namespaces could not be made. These tests need root, unshare and ip."

    def close(self):
        self._keeper.close()
        self._unshare.wait(PATIENCE)

    def listen(self):
        """A listening socket on the sandbox's 127.0.0.1."""
        self._keeper.send(b"?")
        return socket.socket(fileno=socket.recv_fds(self._keeper, 1, 1)[1][0])

    def start(self, command, folder=".", env=(), **popen):
        namespaces, cwd = f"/proc/{self._unshare.pid}/ns", self.work.root / folder
        enter = ["nsenter", f"--net={namespaces}/net", f"--mount={namespaces}/mnt"]
        enter += [f"--pid={namespaces}/pid_for_children", "env", f"--chdir={cwd}"]
        env = {**self.env, "PWD": str(cwd), **dict(env)}
        return subprocess.Popen([*enter, *command], env=env, **{"stdin": subprocess.DEVNULL, **popen})

    def editd(self, *words):
        """Runs the command line as the person at the keyboard, and returns its output."""
        with self.start([EDITD, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            output, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, errors
        return output

    def ask(self, *words):
        return json.loads(self.editd(*words, "--json"))

    def configure(self, name, content):
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
