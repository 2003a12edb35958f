"""What systemd tells a service through its environment, and how the service answers. See sd_notify(3)."""

import contextlib
import os
import socket

_FIRST_DESCRIPTOR = 3


class Supervisor:
    """It takes its variables out of the environment, so that a formatter does not inherit them."""

    def __init__(self) -> None:
        take, pid = os.environ.pop, str(os.getpid())
        count, is_mine = take("LISTEN_FDS", "0"), take("LISTEN_PID", "") == pid
        self.socket = socket.socket(fileno=_FIRST_DESCRIPTOR) if is_mine and count != "0" else None
        if self.socket:
            self.socket.set_inheritable(False)
        microseconds, is_mine = take("WATCHDOG_USEC", ""), take("WATCHDOG_PID", pid) == pid
        self.watchdog_s = int(microseconds) / 1e6 if is_mine and microseconds.isdigit() else 0.0
        self._address = take("NOTIFY_SOCKET", "")
        found = os.fstat(2)
        self.logs_to_journal = take("JOURNAL_STREAM", "") == f"{found.st_dev}:{found.st_ino}"
        take("LISTEN_FDNAMES", None)

    def notify(self, state: str) -> None:
        if self._address:
            address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(state.encode(), socket.MSG_DONTWAIT, address)
