"""Inside the daemon's process: makes chosen system calls of a save or a recovery go wrong.

A test leaves a list of faults in the file `armed`, which the next save takes. They strike one after another, each at
the nth of its calls since the one before. Every call is noted in the file `trace`, with what was done to it.
"""

import contextlib
import errno
import fcntl
import json
import os
import signal
import threading
from typing import NamedTuple

from editd.system.linux import files
from editd.system.saving import Saver
from support.waiting import until

WRITES = ("write", "pwrite")
SYNCS = ("fsync", "fdatasync")
NAMING = ("open", "rename", "rename_with", "link", "symlink", "unlink", "mkdir", "rmdir")
CHANGING = (*WRITES, *SYNCS, *NAMING, "ftruncate", "fchmod", "fchown", "setxattr", "removexattr")
EVERY = (*CHANGING, "close", "pread", "lseek", "stat", "lstat", "fstat", "readlink", "listxattr", "getxattr")
EVERY += ("fcntl", "flock")

_OWNERS = {"rename_with": files, "fcntl": fcntl, "flock": fcntl}


class Fault(NamedTuple):
    # An errno's name, "short" (half a write), "crash", "pause" (SIGSTOP), or "stall": only that save waits, until the
    # test arms something else, and then fails.
    action: str
    nth: int = 1
    among: tuple[str, ...] = EVERY
    lasts: bool = False  # It strikes every later call too, until the test arms something else.


class Injector:
    def __init__(self, home):
        self._armed = os.path.join(home, "armed")
        self._trace = open(os.path.join(home, "trace"), "ab", buffering=0)  # noqa: SIM115
        self._faults, self._count = [], 0
        self._thread = threading.local()
        self._counting = threading.Lock()  # A save waits for its syncs in several threads.

    def install(self):
        for name in EVERY:
            owner = _OWNERS.get(name, os)
            setattr(owner, name, self._faulty(name, getattr(owner, name)))
        Saver.save, Saver.recover = self._watched(Saver.save), self._watched(Saver.recover)

    def note(self, name, action):
        self._trace.write(f"{name} {action}\n".encode())

    def _watched(self, method):
        def watched(*arguments, **named):
            with contextlib.suppress(FileNotFoundError), open(self._armed) as file:
                self._faults, self._count = [Fault(*fault) for fault in json.load(file)], 0
                os.remove(self._armed)
            self._thread.is_saving = True
            try:
                return method(*arguments, **named)
            finally:
                self._thread.is_saving = False

        return watched

    def _faulty(self, name, call):
        def faulty(*arguments, **named):
            if not (getattr(self._thread, "is_saving", False) or threading.current_thread().name.startswith("sync_")):
                return call(*arguments, **named)
            with self._counting:
                action = self._action_for(name)
                self.note(name, action or "-")
            if action in ("crash", "pause"):
                signal.raise_signal(signal.SIGKILL if action == "crash" else signal.SIGSTOP)
            elif action == "stall":
                until(lambda: os.access(self._armed, os.F_OK))
                raise failure("EIO")
            elif action == "short":
                descriptor, data, *offset = arguments
                return call(descriptor, data[: (len(data) + 1) // 2], *offset)
            elif action:
                if name == "close":  # Linux frees the descriptor even when close fails.
                    call(*arguments)
                raise failure(action)
            return call(*arguments, **named)

        return faulty

    def _action_for(self, name):
        if not self._faults or name not in (fault := self._faults[0]).among:
            return None
        self._count += 1
        if self._count < fault.nth:
            return None
        if not fault.lasts:
            self._faults, self._count = self._faults[1:], 0
        return fault.action


def failure(name):
    number = getattr(errno, name)
    return OSError(number, os.strerror(number))
