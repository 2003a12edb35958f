"""The socket file, and the lock that allows one daemon for it."""

import contextlib
import fcntl
import os
import socket
import stat
import time

from editd.protocol import locations

_HANDOVER_S = 30  # How long an earlier daemon may take to finish its changes.


class SocketUnusable(Exception):
    """The message says why, and what to do."""


class Endpoint:
    """The daemon's listening socket. Making one takes the lock, and waits while an earlier daemon finishes."""

    def __init__(self, path: str, activated: socket.socket | None) -> None:
        self._activated = activated
        self._bound: os.stat_result | None = None
        self.path: str = activated.getsockname() if activated else path
        if not activated and (problem := locations.socket_problem(path)):
            raise SocketUnusable(problem)
        try:
            self._lock()
        except OSError as error:
            raise SocketUnusable(f"{self.path}.lock cannot be used ({error.strerror}). Check its folder.") from None

    def listen(self) -> socket.socket:
        if self._activated:
            return self._activated
        listening = socket.socket(socket.AF_UNIX)
        try:
            with contextlib.suppress(FileNotFoundError):
                if not stat.S_ISSOCK(os.lstat(self.path).st_mode):
                    raise SocketUnusable(
                        f"{self.path} is not a socket. Remove it, or set EDITD_SOCKET to another path."
                    )
                os.unlink(self.path)  # Left by a daemon that was killed.
            listening.bind(self.path)
            os.chmod(self.path, 0o600)
            self._bound = os.lstat(self.path)
        except OSError as error:
            raise SocketUnusable(f"{self.path} cannot be listened on ({error.strerror}). Check its folder.") from None
        return listening

    def is_in_place(self) -> bool:
        try:
            return self._bound is None or os.path.samestat(os.lstat(self.path), self._bound)
        except OSError as error:
            return not isinstance(error, FileNotFoundError)

    def remove(self) -> None:
        """systemd's socket stays, and so does one that has taken this one's place."""
        if self._bound and self.is_in_place():
            with contextlib.suppress(OSError):
                os.unlink(self.path)

    def _lock(self) -> None:
        """The descriptor stays open, and the lock held, until the process ends."""
        os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        if not self._activated and (problem := locations.socket_problem(self.path)):  # Someone else may have made it.
            raise SocketUnusable(problem)
        descriptor = os.open(self.path + ".lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        deadline = time.monotonic() + _HANDOVER_S
        while True:
            is_locked = _try_lock(descriptor)
            if (not self._activated and self._is_live()) or (not is_locked and time.monotonic() > deadline):
                raise SocketUnusable(f"A daemon is already running on {self.path}. Use it, or end it with editd stop.")
            if is_locked:
                return
            time.sleep(0.02)

    def _is_live(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(self.path)
            except OSError as error:
                return isinstance(error, BlockingIOError)
        return True


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
