"""What `editd doctor` looks at in the agent hosts' settings."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from editd_client.install import entry, hooks
from editd_client.install.checks import Finding
from editd_client.install.config import Config, reason
from editd_client.install.hosts import Host, found_names, hosts
from editd_client.install.setup import TRUST_IN_CODEX, TRUST_IN_GEMINI


def agent_hosts(root: Path) -> Iterator[Finding]:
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
    for program in sorted(programs):
        yield _program(config, host, "hooks", program)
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


def _program(config: Config, host: Host, part: str, program: str) -> Finding:
    if "${" in program or shutil.which(program):
        return Finding("ok", f"{host.name}'s {part}: {config.path}")
    return Finding("problem", f"{config.path} runs {program}, which is not there. Run: {host.setup_command}")
