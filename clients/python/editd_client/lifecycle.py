"""Starts, stops and replaces the daemon."""

import contextlib
import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import IO, cast

from editd.protocol import VERSION, locations, replies
from editd_client.errors import Unreachable
from editd_client.link import PATIENCE_S, Link, dial, silent
from editd_client.versions import is_older

# What describes the client's own situation (its systemd unit, the git hook that runs it) would mislead the daemon.
_NOT_INHERITED = (
    *("LISTEN_", "NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM", "INVOCATION_ID"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
)


def start(address: str) -> Link:
    with turn(address):
        return dial(address) or _launch(address)


def status(address: str, seconds: float = PATIENCE_S) -> replies.Status | None:
    """None if no daemon is running."""
    if (link := dial(address)) is None:
        return None
    with contextlib.closing(link):
        try:
            return cast(replies.Status, link.ask("status", {}, seconds))
        except ConnectionError:
            return None
        except (TimeoutError, ValueError):
            raise silent(address) from None


def stop(address: str) -> bool:
    """Returns once the daemon is gone, and says whether there was one."""
    if (link := dial(address)) is None:
        return False
    with contextlib.closing(link), contextlib.suppress(ConnectionError):
        try:
            pid = link.ask("status", {})["pid"]
            _shut_down(link)
            _await_exit(pid)
        except (TimeoutError, ValueError):
            raise silent(address) from None
    return True


def replace_older(address: str) -> None:
    with turn(address) as note:
        found = status(address)
        if found is None or not is_older(found["version"], VERSION) or note.read() == f"{found['pid']} {VERSION}":
            return
        stop(address)
        (dial(address) or _launch(address)).close()
        # If systemd starts an older installation, that one is noted and kept, or every command would restart it.
        if (found := status(address)) and is_older(found["version"], VERSION):
            note.truncate(0)
            note.write(f"{found['pid']} {VERSION}")


@contextlib.contextmanager
def turn(address: str) -> Iterator[IO[str]]:
    """Makes clients that would start or replace the daemon do so one at a time."""
    with _turn_file(address) as file:
        deadline = time.monotonic() + PATIENCE_S
        # Past the deadline the holder is stuck. Going on is safe: the daemon's own lock admits only one.
        while not _locked(file) and time.monotonic() < deadline:
            time.sleep(0.005)
        file.seek(0)
        yield file


def _turn_file(address: str) -> IO[str]:
    try:
        os.makedirs(os.path.dirname(address), mode=0o700, exist_ok=True)
        if problem := locations.socket_problem(address):
            raise Unreachable(problem)
        return open(address + ".start", "a+", opener=lambda path, flags: os.open(path, flags, 0o600))
    except OSError as error:
        raise Unreachable(
            f"The socket folder {os.path.dirname(address)} cannot be used ({error.strerror}). "
            "Set EDITD_SOCKET to a path in a private folder."
        ) from None


def _locked(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _launch(address: str) -> Link:
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    env |= {"EDITD_SOCKET": address, "EDITD_STATE_DIR": locations.state_folder(), "PYTHONUTF8": "1"}
    command = [sys.executable, "-P", "-m", "editd_client.launch"]
    try:
        done = subprocess.run(
            command, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True
        )
    except OSError as error:
        raise Unreachable(f"{sys.executable} cannot be run ({error.strerror}). Restart this client.") from None
    if link := dial(address):
        return link
    reason = done.stderr.decode(errors="replace").strip()
    raise Unreachable(reason or "The daemon ended as soon as it had started. Run `editd serve` to see why.")


def _shut_down(link: Link) -> None:
    with contextlib.suppress(ConnectionError):
        link.ask("shutdown", {})
        deadline = time.monotonic() + PATIENCE_S
        while True:
            link.read_line(deadline)


def _await_exit(pid: int) -> None:
    """The daemon closes its connections first, and frees its lock and store only as it exits."""
    deadline = time.monotonic() + PATIENCE_S
    while _is_running(pid):
        if time.monotonic() > deadline:
            raise Unreachable(f"The daemon (pid {pid}) is still finishing its work. Wait, or end it with kill -9.")
        time.sleep(0.005)


def _is_running(pid: int) -> bool:
    """Asks /proc, since conda's Python has no `os.pidfd_open`. A zombie has ended once its other threads have."""
    try:
        with open(f"/proc/{pid}/status", "rb") as file:
            status = file.read()
    except OSError:
        return False
    return not (b"\nState:\tZ" in status and b"\nThreads:\t1\n" in status)
