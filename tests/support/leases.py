"""Holds up the daemon's read of a file, as another program's lease does."""

import contextlib
import fcntl
import signal

from support.waiting import until


@contextlib.contextmanager
def leased(path):
    """The file, open for appending. Nobody else can open it until the block ends."""
    with open(path, "a") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default signal would end this process.
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield file


def until_wanted(file):
    """Returns once another process has tried to open the leased file."""
    until(lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
