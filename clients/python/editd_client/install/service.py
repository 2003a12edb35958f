"""`editd service`."""

import os

from editd.protocol import locations, settings
from editd_client import lifecycle
from editd_client.cli.grammar import Values
from editd_client.cli.streams import out, say
from editd_client.errors import EditdError
from editd_client.install import files, systemd
from editd_client.install.systemd import SERVICE, SOCKET, systemctl

WITHOUT_SYSTEMD = "No systemd user session is running here. None is needed: clients start the daemon themselves."


def service(values: Values) -> int:
    if values["action"] == "install":
        return _install(enable=not values.get("no_enable"))
    return _uninstall() if values["action"] == "uninstall" else _status()


def _install(enable: bool) -> int:
    address = locations.socket_path()
    if problem := locations.socket_problem(address):
        raise EditdError(problem)
    if enable and not systemd.is_available():
        raise EditdError(f"{WITHOUT_SYSTEMD} --no-enable writes the unit files all the same.")
    if enable:
        _check_settings()
    for name, text in systemd.unit_texts().items():
        path = systemd.unit_folder() / name
        if (old := files.load(path)) != os.fsencode(text):
            files.save(path, os.fsencode(text), old)
        out(f"wrote {path}\n")
    if enable:
        _take_over(address)
        out(f"systemd now runs editd on {address}\n")
    return 0


def _check_settings() -> None:
    """With a mistake in them, a working daemon would be swapped for one that cannot start."""
    try:
        settings.load(locations.settings_path())
    except settings.SettingsError as error:
        raise EditdError(str(error)) from None


def _take_over(address: str) -> None:
    systemctl("daemon-reload")
    with lifecycle.turn(address):  # Keeps clients from starting another daemon in the gap.
        systemctl("stop", SOCKET, SERVICE, check=False)
        lifecycle.stop(address)
        systemctl("reset-failed", SOCKET, SERVICE, check=False)
        systemctl("enable", "--now", SOCKET, SERVICE)


def _uninstall() -> int:
    installed = [name for name in (SOCKET, SERVICE) if os.path.lexists(systemd.unit_folder() / name)]
    if not installed:
        say("The service is not installed.")
        return 0
    has_systemd = systemd.is_available()
    if has_systemd:
        systemctl("disable", "--now", *installed)
    for name in installed:
        for path in (*systemd.unit_folder().glob(f"*.wants/{name}"), systemd.unit_folder() / name):
            path.unlink(missing_ok=True)
            out(f"removed {path}\n")
    if has_systemd:
        systemctl("daemon-reload")
    say("From now on, clients start the daemon themselves.")
    return 0


def _status() -> int:
    has_systemd = systemd.is_available()
    states = {}
    for name in (SOCKET, SERVICE):
        path = systemd.unit_folder() / name
        if not path.exists():
            out(f"{name}: not installed\n")
            continue
        states[name] = systemd.state(name) if has_systemd else ("written", "inactive")
        out(f"{name}: {', '.join(states[name])} ({path})\n")
    if not has_systemd:
        say(WITHOUT_SYSTEMD)
    is_listening = SOCKET in states and states[SOCKET][1] == "active"
    return 0 if is_listening and SERVICE in states and states[SERVICE][1] != "failed" else 1
