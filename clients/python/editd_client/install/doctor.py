"""`editd doctor`. A check changes nothing, and words each problem together with its fix."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from editd.protocol import VERSION, locations, replies, settings
from editd_client import lifecycle
from editd_client.cli.colors import GREEN, RED, YELLOW, Paint
from editd_client.cli.grammar import Values
from editd_client.cli.job import print_json
from editd_client.cli.streams import out
from editd_client.cli.tables import duration, size
from editd_client.errors import EditdError
from editd_client.install import entry, files, hooks, systemd
from editd_client.install.config import Config, reason
from editd_client.install.hosts import Host, found_names, hosts
from editd_client.install.program import program
from editd_client.install.setup import TRUST_IN_CODEX, TRUST_IN_GEMINI
from editd_client.install.systemd import SERVICE, SOCKET
from editd_client.link import dial
from editd_client.plugins import neovim
from editd_client.root import find_root
from editd_client.versions import is_older

_PATIENCE_S = 5
_FEW_WATCHES = 16384
_LITTLE_ROOM = 64 << 20
_REMOTE = ("nfs", "cifs", "smb", "9p", "drvfs", "vboxsf", "virtiofs", "ceph", "afs", "lustre", "fuse.")
_COLORS = {"ok": GREEN, "note": YELLOW, "problem": RED}


class Finding(NamedTuple):
    """One line of the report. Only a problem makes the command fail."""

    level: Literal["ok", "note", "problem"]
    message: str


def doctor(values: Values) -> int:
    root = Path(find_root(values.get("root")))
    findings = [(name, finding) for name, check in _CHECKS.items() for finding in _findings(check, root)]
    if values.get("json"):
        print_json({"findings": [{"check": name, **finding._asdict()} for name, finding in findings]})
    else:
        paint = Paint(values.get("color", "auto"))
        for name, (level, message) in findings:
            out(f"{paint(_COLORS[level], level.ljust(7))}  {name:10}  {message}\n")
    return int(any(finding.level == "problem" for _, finding in findings))


def _findings(check: Callable[[Path], Iterator[Finding]], root: Path) -> Iterator[Finding]:
    try:
        yield from check(root)
    except EditdError as error:
        yield Finding("problem", error.message)
    except OSError as error:
        yield Finding("note", f"This could not be checked: {error}")


def _socket(root: Path) -> Iterator[Finding]:
    address = locations.socket_path()
    if problem := locations.socket_problem(address):
        yield Finding("problem", problem)
    elif os.path.lexists(address) and not stat.S_ISSOCK(os.lstat(address).st_mode):
        yield Finding("problem", f"{address} is not a socket. Move it away, or set EDITD_SOCKET to another path.")
    else:
        yield Finding("ok", address)


def _daemon(root: Path) -> Iterator[Finding]:
    address = locations.socket_path()
    if locations.socket_problem(address) or (link := dial(address)) is None:
        yield Finding("ok", "not running; the first command that needs it starts it")
        return
    listener = link.peer()[0]
    link.close()
    try:
        found = lifecycle.status(address, _PATIENCE_S)
    except EditdError:
        found = None
    if found is None:
        fix = "systemctl --user restart editd" if (systemd.unit_folder() / SOCKET).exists() else f"kill -9 {listener}"
        yield Finding("problem", f"It does not answer. If that lasts, run: {fix}")
        return
    if is_older(found["version"], VERSION):
        yield Finding("problem", f"It is {found['version']}, and this command is {VERSION}. Run: editd stop")
        return
    if found["version"] != VERSION:
        yield Finding("note", f"It is {found['version']}, and this command is {VERSION}. Upgrade this installation.")
    else:
        yield Finding("ok", f"version {VERSION}, pid {found['pid']}")
    for problem in filter(None, (found.get("history_problem"), found.get("fence_problem"))):
        yield Finding("problem", problem)
    yield from map(_silent, found.get("silent_editors", ()))
    for workspace in found["workspaces"]:
        if not workspace["watching"]:
            yield Finding("note", f"{workspace['root']} is not watched. If that lasts, raise the inotify limits.")
        if gap := _not_backed_up(workspace):
            yield Finding("note", gap)


def _silent(editor: replies.SilentEditor) -> Finding:
    return Finding(
        "problem",
        f"The editor {editor['name']} (pid {editor['pid']}) has not answered for {duration(editor['silent_s'])}, so "
        f"agents do not see its unsaved text of {', '.join(editor['unsaved'][:5])}. Go back to it, and save or close.",
    )


def _not_backed_up(workspace: replies.WorkspaceStatus) -> str | None:
    root, backup = workspace["root"], workspace["backup"]
    if "off" in backup:
        return f"In {root}, other programs' changes may be beyond undo. {backup['off']}"
    if not backup["ready"]:
        return f"The backup of {root} is not ready. `editd checkpoint` there waits for it, or says what is wrong."
    if backup["skipped"]:
        advice = "`editd checkpoint` there lists them. Raise history.backup_bytes or history.backup_file_bytes."
        return f"The backup of {root} has no copy of {backup['skipped']} of its files. {advice}"
    return None


def _settings(root: Path) -> Iterator[Finding]:
    path = locations.settings_path()
    try:
        settings.load(path)
    except settings.SettingsError as error:
        yield Finding("problem", str(error))
    else:
        yield Finding("ok", path if os.path.exists(path) else "the defaults")


def _trust(root: Path) -> Iterator[Finding]:
    """The daemon's own rule answers, in a process of its own, since no daemon may be running."""
    command = [sys.executable, "-P", "-m", "editd.system.trust_survey", str(root)]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, cwd="/")
    if done.returncode:
        yield Finding("note", "This could not be checked. Mend the settings first, if they have a problem.")
        return
    found: replies.Trust = json.loads(done.stdout)
    if found["trusted"]:
        yield Finding("ok", f"{found['root']} is trusted, until `editd untrust`")
        yield from (Finding("ok", f"That allows {need}") for need in found["needs_trust"])
    elif found["needs_trust"]:
        yield from (Finding("note", f"For agents, `editd trust` would allow {need}.") for need in found["needs_trust"])
    else:
        yield Finding("ok", "not trusted; no formatter or server was found that needs `editd trust`")


def _state(root: Path) -> Iterator[Finding]:
    folder = Path(locations.state_folder())
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        yield Finding("problem", f"{nearest} is not a writable folder. Mend that, or set EDITD_STATE_DIR.")
    elif nearest == folder and folder.stat().st_uid != os.geteuid():
        yield Finding("problem", f"{folder} has another owner. Run: sudo chown -R {os.geteuid()} {folder}")
    elif nearest == folder and folder.stat().st_mode & 0o077:
        yield Finding("problem", f"{folder} holds old text, and others may look in. Run: chmod 700 {folder}")
    elif (free := shutil.disk_usage(nearest).free) < _LITTLE_ROOM:
        yield Finding("problem", f"Only {size(free)} are free for {folder}. Make room, or set EDITD_STATE_DIR.")
    else:
        yield Finding("ok", str(folder))


def _service(root: Path) -> Iterator[Finding]:
    written = {name: files.load(systemd.unit_folder() / name) for name in (SOCKET, SERVICE)}
    if not any(written.values()):
        yield Finding("ok", "no systemd units; clients start the daemon themselves")
    elif written != {name: os.fsencode(text) for name, text in systemd.unit_texts().items()}:
        yield Finding("problem", "The systemd units do not fit this installation. Run: editd service install")
    elif not systemd.is_available():
        yield Finding("note", "The units are written, but systemd is not running; clients start the daemon themselves.")
    elif systemd.state(SERVICE)[1] == "failed":
        yield Finding("problem", "It failed. See `journalctl --user -u editd`, and then run: editd service install")
    elif (found := systemd.state(SOCKET)) != ("enabled", "active"):
        yield Finding("problem", f"{SOCKET} is {' and '.join(found)}. Run: editd service install")
    else:
        yield Finding("ok", "enabled and listening")


def _plugins(root: Path) -> Iterator[Finding]:
    if neovim.is_outdated(program()):
        yield Finding("note", "Neovim's plugin is from another installation of editd. Run: editd setup nvim")


def _inotify(root: Path) -> Iterator[Finding]:
    limit = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
    if limit < _FEW_WATCHES:
        fix = "sudo sysctl fs.inotify.max_user_watches=524288"
        yield Finding("problem", f"{limit} watches, at one a folder, are too few for a large workspace. Run: {fix}")
    else:
        yield Finding("ok", f"{limit} watches")


def _filesystem(root: Path) -> Iterator[Finding]:
    kind = filesystem_type(root, Path("/proc/self/mounts").read_text(errors="surrogateescape"))
    if os.statvfs(root).f_flag & os.ST_RDONLY:
        yield Finding("problem", f"{root} is mounted read-only. Remount it to make changes.")
    elif kind.startswith(_REMOTE):
        fix = "Run editd where the files are: ssh HOST editd mcp"
        yield Finding("note", f"{root} is on {kind}, where other machines' changes are noticed late. {fix}")
    else:
        yield Finding("ok", f"{root} is on {kind}")


def filesystem_type(path: Path, mounts: str) -> str:
    kinds = {}
    for line in mounts.splitlines():
        _, point, kind, *_ = line.split(" ")
        kinds[Path(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), point))] = kind
    return next((kinds[folder] for folder in (path, *path.parents) if folder in kinds), "an unknown filesystem")


def _agent_hosts(root: Path) -> Iterator[Finding]:
    if not (names := found_names(root)):
        yield Finding("ok", "none found")
    for users, projects in zip(hosts(None), hosts(root), strict=True):
        if users.name in names:
            yield from _host(users, projects)


def _host(users: Host, projects: Host) -> Iterator[Finding]:
    scopes = [users] if users.folder == projects.folder else [users, projects]
    tools = [finding for host in scopes for finding in _inspect(host, host.servers_file, _tools)]
    hooked = [finding for host in scopes for finding in _inspect(host, host.hooks_file, _hooks)]
    yield from dict.fromkeys(tools + hooked)
    if not (tools and hooked):
        lack = "has no hooks, so its own tools are not guarded" if tools else "does not use editd's tools"
        yield Finding("note", f"{users.name} {lack}. Run: {users.setup_command}")


def _inspect(host: Host, path: Path, check: Callable[[Config, Host], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from check(Config(path), host)
    except (OSError, ValueError) as error:
        yield Finding("problem", f"{path} cannot be read: {reason(error)}. Mend that, and run: {host.setup_command}")


def _tools(config: Config, host: Host) -> Iterator[Finding]:
    if words := entry.command_line(config, host):
        yield _program(config, host, "tools", words[0])


def _hooks(config: Config, host: Host) -> Iterator[Finding]:
    if not (programs := hooks.programs(config, host)):
        return
    for command in sorted(programs):
        yield _program(config, host, "hooks", command)
    if missing := hooks.missing_events(config, host):
        yield Finding("problem", f"{config.path} has no hook for {', '.join(missing)}. Run: {host.setup_command}")
    if host.name == "claude" and config.get(("disableAllHooks",)):
        yield Finding("note", f"disableAllHooks in {config.path} turns editd's hooks off too.")
    if host.name == "cursor" and any(config.get((*keys, "failClosed")) for keys in hooks.installed(config, host)):
        yield Finding("problem", f"failClosed in {config.path} blocks what editd lets pass. Run: {host.setup_command}")
    if host.name == "gemini":
        yield Finding("note", TRUST_IN_GEMINI)
    if host.name == "codex":
        users = next(other for other in hosts(None) if other.name == host.name)
        if not hooks.are_trusted_in_codex(config, host, Config(users.servers_file)):
            yield Finding("note", TRUST_IN_CODEX)


def _program(config: Config, host: Host, part: str, command: str) -> Finding:
    if "${" in command or shutil.which(command):
        return Finding("ok", f"{host.name}'s {part}: {config.path}")
    return Finding("problem", f"{config.path} runs {command}, which is not there. Run: {host.setup_command}")


_CHECKS = {
    "socket": _socket,
    "daemon": _daemon,
    "settings": _settings,
    "state": _state,
    "service": _service,
    "inotify": _inotify,
    "filesystem": _filesystem,
    "trust": _trust,
    "hosts": _agent_hosts,
    "plugins": _plugins,
}
