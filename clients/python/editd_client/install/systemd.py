"""The user's systemd: the text of editd's units, where they go, and systemctl."""

import subprocess
from pathlib import Path

from editd.protocol import locations
from editd_client.errors import EditdError
from editd_client.install.program import program

SOCKET, SERVICE = "editd.socket", "editd.service"
_PATIENCE_S = 120  # systemd itself gives a unit 90 s to start or stop.

_HEADER = "# Written by `editd service install`. Put your own changes in a drop-in: systemctl --user edit {name}\n"

_SOCKET = """\
[Unit]
Description=editd socket

[Socket]
ListenStream={address}
SocketMode=0600
DirectoryMode=0700
RemoveOnStop=yes

[Install]
WantedBy=sockets.target
"""

# No ProtectHome, ProtectSystem, PrivateTmp or UMask: the daemon must see and create files as the user's shell does.
# KillMode=mixed lets a formatter live while the daemon finishes the changes under way.
_SERVICE = """\
[Unit]
Description=editd: shared file reads and changes for agents and editors
Requires=editd.socket
After=editd.socket

[Service]
Type=notify
ExecStart={command} serve
{environment}
Restart=on-failure
WatchdogSec=60
KillMode=mixed
NoNewPrivileges=yes
SyslogIdentifier=editd

[Install]
WantedBy=default.target
Also=editd.socket
"""


def unit_folder() -> Path:
    return Path(locations.config_home(), "systemd/user")


def unit_texts() -> dict[str, str]:
    """The places are those of the installing shell, since the user's systemd has an environment of its own."""
    places = {
        "EDITD_SOCKET": locations.socket_path(),
        "EDITD_STATE_DIR": locations.state_folder(),
        "XDG_CONFIG_HOME": locations.config_home(),
    }
    environment = "\n".join("Environment=" + _quoted(f"{name}={place}") for name, place in places.items())
    units = {
        SOCKET: _SOCKET.format(address=_plain(locations.socket_path())),
        SERVICE: _SERVICE.format(command=_command(program()), environment=environment),
    }
    return {name: _HEADER.format(name=name) + text for name, text in units.items()}


def _command(path: str) -> str:
    if any(mark in path for mark in "\"'\\$"):  # systemd takes these in an argument, but not in a program's name.
        return "/usr/bin/env " + _quoted(path).replace("$", "$$")
    return _quoted(path) if " " in path else _plain(path)


def _quoted(value: str) -> str:
    return '"' + _plain(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _plain(value: str) -> str:
    if not value.isprintable():
        raise EditdError(f"A unit file cannot name {value!r}. Choose a path without control characters.")
    return value.replace("%", "%%")


def is_available() -> bool:
    try:
        systemctl("show-environment")
    except EditdError:
        return False
    return True


def systemctl(*words: str, check: bool = True) -> str:
    command = ["systemctl", "--user", *words]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_PATIENCE_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EditdError(f"`{' '.join(command)}` could not be run: {error}") from None
    if check and done.returncode:
        raise EditdError(f"`{' '.join(command)}` failed: {done.stderr.strip()} See `journalctl --user -u editd`.")
    return done.stdout.strip()


def state(unit: str) -> tuple[str, str]:
    """Whether a unit is enabled, and whether it is active, in systemd's words."""
    return systemctl("is-enabled", unit, check=False), systemctl("is-active", unit, check=False)
