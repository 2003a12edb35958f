"""Leases: while the daemon holds one on a file, other programs that open the file wait."""

import contextlib
import fcntl
import signal
import time

READ, WRITE = fcntl.F_RDLCK, fcntl.F_WRLCK  # A read lease holds off writers, and a write lease everyone.

_PAUSES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.004)


def take(descriptor: int, kind: int) -> bool | None:
    """Takes a lease: the next program to open the file has to wait until the descriptor is closed.

    False if someone keeps the file open in a way that rules it out. None if there are no leases here.
    """
    for pause in _PAUSES:
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # Ignored by default, where SIGIO would kill.
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, kind)
        except BlockingIOError:
            time.sleep(pause)
        except OSError:
            return None
        else:
            return True
    return False


def is_contested(descriptor: int) -> bool:
    """Whether someone is waiting to write to a file under a read lease."""
    return fcntl.fcntl(descriptor, fcntl.F_GETLEASE) != READ


def end(descriptor: int) -> None:
    with contextlib.suppress(OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
