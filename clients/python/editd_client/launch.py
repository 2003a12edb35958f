"""The short-lived process that starts a daemon for a client, and says on stderr why if that fails.

It ends once the daemon listens. The daemon is then nobody's child: a client need not reap it, and a host that kills
its tree of processes does not take it along.
"""

import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import time

from editd.protocol import locations
from editd_client.link import PATIENCE_S, dial

LOG_BYTES = 1 << 20
COMMAND = [sys.executable, "-P", "-m", "editd", "--exit-when-idle"]


def log_path() -> str:
    return os.path.join(locations.state_folder(), "daemon.log")


def launch(address: str) -> str | None:
    """Returns what went wrong."""
    log = _open_log()
    logged = os.fstat(log).st_size
    child = None
    deadline = time.monotonic() + PATIENCE_S
    while dial(address) is None:
        if time.monotonic() > deadline:
            return f"No daemon listened on {address} within {PATIENCE_S:.0f} s. See {log_path()}."
        if child is None:
            child = None if _is_taken(address) else _spawn(log)
        elif child.poll() is not None:
            if not _is_taken(address):
                return _failure(log, logged)
            child = None
        time.sleep(0.004)
    return None


def _spawn(log: int) -> subprocess.Popen[bytes]:
    """Not `os.posix_spawn`: in a Python built for an old C library, such as conda's, it cannot start a session."""
    return subprocess.Popen(COMMAND, stdout=log, stderr=log, start_new_session=True)


def _is_taken(address: str) -> bool:
    """Whether another daemon holds the socket's lock: it is about to listen, or about to end."""
    try:
        with open(address + ".lock", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _open_log() -> int:
    path = log_path()
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        if os.path.isfile(path) and os.path.getsize(path) > LOG_BYTES:
            os.replace(path, path + ".1")
        return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError:  # A broken state folder must not stop people from editing.
        with tempfile.TemporaryFile() as nameless:
            return os.dup(nameless.fileno())


def _failure(log: int, logged: int) -> str:
    said = os.pread(log, 4000, max(logged, os.fstat(log).st_size - 4000)).decode(errors="replace").strip()
    return "The daemon did not start. " + (said.removeprefix("editd: ") or "Run `editd serve` to see why.")


if __name__ == "__main__":
    # Signals that the client blocks or ignores would stay so in the daemon, and without SIGCHLD no child is waited for.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for inherited in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(inherited, signal.SIG_DFL)
    sys.exit(launch(locations.socket_path()))
