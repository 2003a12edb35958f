"""A test's side of the launcher: a daemon that can be armed with faults, paused and restarted."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from support.daemon import Daemon
from support.waiting import until
from support.wire import Refused


class Launcher:
    def __init__(self):
        command, tests = [sys.executable, "-m", "faults.rig.launcher"], Path(__file__).parents[2]
        self._process = subprocess.Popen(command, cwd=tests, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())

    def close(self):
        self._process.communicate()


class Forked:
    """As much of `Popen` as `Daemon` uses. The launcher reaps it only when asked, so its id cannot be reused."""

    def __init__(self, launcher, request):
        self._launcher, self._status = launcher, None
        self.pid = launcher.ask(request)

    def state(self):
        return "Z" if self._status is not None else Path(f"/proc/{self.pid}/stat").read_text().rpartition(") ")[2][0]

    def poll(self):
        if self._status is None and self.state() == "Z":
            self._status = self._launcher.ask(self.pid)
        return self._status

    def wait(self, *seconds):
        until(lambda: self.poll() is not None, *seconds)
        return self._status

    def send_signal(self, number):
        if self._status is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class RiggedDaemon(Daemon):
    def __init__(self, home, launcher):
        super().__init__(home)
        self._launcher = launcher
        self._trace = self.home / "trace"
        self._trace.touch()
        self.log.touch()
        self.handicaps, self.limits = (), {}

    def launch(self):
        """Returns whether it came up."""
        self.disconnect()
        request = {"env": self.env, "log": str(self.log), "handicapped": self.handicaps, "limits": self.limits}
        self.process = Forked(self._launcher, request)
        until(lambda: self.process.poll() is not None or self.pid())
        return self.process.poll() is None

    def start(self):
        assert self.launch(), self.log.read_text()
        return self

    def restart(self):
        self.process.kill()
        self.process.wait()
        return self.start()

    def arm(self, *faults):
        """For the next save or recovery. It also empties the trace."""
        os.truncate(self._trace, 0)
        (self.home / "arming").write_text(json.dumps(faults))
        (self.home / "arming").replace(self.home / "armed")

    def trace(self):
        return [tuple(line.split()) for line in self._trace.read_text().splitlines()]

    def struck(self):
        """The calls that a fault has struck."""
        return [name for name, action in self.trace() if action not in ("-", "handicap")]

    def was_handicapped(self):
        return any(action == "handicap" for _, action in self.trace())

    def is_paused(self):
        return self.process.state() == "T"

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        self.wait_until_paused()

    def wait_until_paused(self):
        until(self.is_paused)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


def outcome(client, number):
    """How a request ended: "done", "crashed", or the kind of its refusal."""
    try:
        client.result(number)
    except Refused as refused:
        assert "has a bug" not in refused.message
        return refused.kind
    except ConnectionError:
        return "crashed"
    return "done"
