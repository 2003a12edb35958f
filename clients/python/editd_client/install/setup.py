"""`editd setup`."""

import difflib
from pathlib import Path

from editd_client import plugins
from editd_client.cli.colors import Paint
from editd_client.cli.grammar import Values
from editd_client.cli.streams import out, say
from editd_client.hook import HOSTS
from editd_client.install import entry, files, hooks
from editd_client.install.config import Config, reason
from editd_client.install.hosts import Host, found_names, hosts
from editd_client.install.program import program
from editd_client.root import find_root

TRUST_IN_CODEX = "Codex skips hooks until you trust them, and again after each change: type /hooks in Codex."
TRUST_IN_GEMINI = "Gemini CLI runs hooks and servers only in a folder that you have trusted."


def setup(values: Values) -> int:
    project = Path(find_root(values.get("root"))) if values.get("project") else None
    names = values.get("hosts") or found_names(project)
    if not names:
        say(f"No agent host was found. Name one of {', '.join(HOSTS)}: editd setup claude")
        return 0 if values.get("remove") else 1
    succeeded = [_set_up(host, values) for host in hosts(project) if host.name in names]
    succeeded += [plugins.set_up(editor, values, program()) for editor in plugins.EDITORS if editor in names]
    return 0 if all(succeeded) else 1


def _set_up(host: Host, values: Values) -> bool:
    """If one of a host's files is not understood, none of them is changed."""
    configs: dict[Path, Config] = {}
    try:
        for path in dict.fromkeys((host.servers_file, host.hooks_file)):
            configs[path] = Config(path)
            (_take_out if values.get("remove") else _put_in)(configs[path], host, values)
        changed = [config for config in configs.values() if config.text != config.original]
        for config in changed:
            path = config.path
            out(f"{host.name}: {_save(config, host, values)}")
    except (OSError, ValueError) as error:
        say(f"{host.name}: {path} was left untouched: {reason(error)}. Mend that, and try again.")
        return False
    if not changed:
        out(f"{host.name}: editd is {'not' if values.get('remove') else 'already'} in {host.servers_file}\n")
    elif not values.get("dry_run"):
        out("".join(f"{host.name}: {step}\n" for step in _next_steps(host, values)))
    return True


def _put_in(config: Config, host: Host, values: Values) -> None:
    if config.path == host.servers_file:
        entry.add(config, host, approve=bool(values.get("approve")))
    if config.path == host.hooks_file and not values.get("no_hooks"):
        hooks.add(config, host)
    if config.path == host.hooks_file and host.name == "claude" and values.get("approve"):
        entry.approve_in_claude(config)


def _take_out(config: Config, host: Host, values: Values) -> None:
    if config.path == host.hooks_file and host.name == "claude":
        entry.withdraw_approval_in_claude(config)
    if config.path == host.hooks_file and not values.get("no_hooks"):
        hooks.remove(config, host)
    if config.path == host.servers_file:
        entry.remove(config, host)


def _save(config: Config, host: Host, values: Values) -> str:
    """Returns what to tell the person."""
    if values.get("dry_run"):
        return f"would change {config.path}\n" + Paint(values.get("color", "auto")).diff(_diff(config))
    if config.path.stem == "editd" and not config.text:
        config.path.unlink()
    else:
        files.save(config.path, config.text.encode(), config.data, 0o666 if host.project else 0o600)
    return f"{'removed editd from' if values.get('remove') else 'set up editd in'} {config.path}\n"


def _next_steps(host: Host, values: Values) -> list[str]:
    steps = [f"Restart {host.name} for this to take effect."]
    if values.get("remove"):
        return steps
    if host.name == "codex" and not values.get("no_hooks"):
        steps.append(TRUST_IN_CODEX)
    if host.name == "gemini":
        steps.append(TRUST_IN_GEMINI)
    if host.name == "gemini" and host.project:
        steps.append(f"It reads these settings only when it is started in {host.project} itself.")
    if host.name in ("copilot", "pi") and host.project:
        steps.append("It reads these settings only in a project that you have trusted.")
    if host.name == "cursor":
        steps.append("The hooks follow Cursor's documentation, and are untested. Approve the tools in its settings.")
    elif host.name == "copilot":
        steps.append("It will ask before it uses editd's tools. To allow them, start it with --allow-tool editd")
    elif not host.has_plugin and not values.get("approve"):
        steps.append(f"It will ask before it uses editd's tools. To allow them: {host.setup_command} --approve")
    return steps


def _diff(config: Config) -> str:
    """Without context, because the neighbouring lines may hold other servers' keys."""
    lines = list(difflib.unified_diff(config.original.splitlines(), config.text.splitlines(), n=0, lineterm=""))
    return "".join(line + "\n" for line in lines[2:])
