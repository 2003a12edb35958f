"""editd's hooks in a host's settings, or its plugin for one. The user's own hooks stay as and where they are."""

import json
import re
import shlex
from importlib import resources
from typing import Any

from editd_client.hook import claude, codex, copilot, cursor, gemini
from editd_client.hook.command import LIMIT_S
from editd_client.install.config import Config
from editd_client.install.hosts import Host
from editd_client.install.jsonc import Keys
from editd_client.install.program import chosen_places, portable_program, program

_DIALECTS = {"claude": claude, "codex": codex, "gemini": gemini, "copilot": copilot, "cursor": cursor}
_UNGROUPED = ("copilot", "cursor")  # Their files have a version, and list each event's hooks without groups.
_TIMEOUT_S = LIMIT_S + 2
_CODEX_END_TIMEOUT_S = 3  # It allows no more.
_PLUGIN_MARK = "// editd's plugin for "
_PLUGIN_COMMAND = re.compile(r"^const COMMAND = (\".*\");$", re.MULTILINE)


def add(config: Config, host: Host) -> None:
    if host.has_plugin:
        if config.text and not config.text.startswith(_PLUGIN_MARK):
            raise ValueError("it is not editd's plugin")
        source = resources.files("editd_client.hook").joinpath(f"{host.name}.js").read_text()
        config.text = _PLUGIN_COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(_command(host))};", source)
        return
    if host.name in _UNGROUPED and config.get(("version",)) is None:
        config.put(("version",), 1)
    dialect = _DIALECTS[host.name]
    for event, moment in dialect.MOMENTS.items():
        _add_to_event(config, host, event, dialect.MATCHERS.get(moment))


def remove(config: Config, host: Host) -> None:
    if host.has_plugin:
        config.text = "" if config.text.startswith(_PLUGIN_MARK) else config.text
        return
    # These have a file for hooks alone, and expect the key in it.
    emptied = 1 if host.name in ("codex", *_UNGROUPED) else 2
    for keys in reversed(installed(config, host)):
        is_alone_in_group = host.name not in _UNGROUPED and len(config.get(keys[:-1])) == 1
        config.remove(keys[:3] if is_alone_in_group else keys, emptied=emptied)
    if host.name == "copilot" and "".join(config.text.split()) == '{"version":1,"hooks":{}}':
        config.text = ""  # The file is editd's own.


def installed(config: Config, host: Host) -> list[Keys]:
    """Where editd's hooks are in a JSON file: ("hooks", event, index), and ("hooks", index) more within a group."""
    places: list[tuple[Keys, Any]] = []
    for event, items in (config.get(("hooks",), dict) or {}).items():
        for index, item in enumerate(items if isinstance(items, list) else ()):
            places.append((("hooks", event, index), item))
            if isinstance(item, dict) and isinstance(group := item.get("hooks"), list):
                places += [(("hooks", event, index, "hooks", at), hook) for at, hook in enumerate(group)]
    return [keys for keys, hook in places if isinstance(hook, dict) and _parse(str(hook.get("command")), host)]


def programs(config: Config, host: Host) -> set[str]:
    """Each `editd` that the installed hooks run."""
    if host.has_plugin:
        commands = [json.loads(found) for found in _PLUGIN_COMMAND.findall(config.text)]
    else:
        commands = [config.get((*keys, "command")) for keys in installed(config, host)]
    return {words[0] for command in commands if (words := _parse(command, host))}


def missing_events(config: Config, host: Host) -> list[str]:
    if host.has_plugin:
        return []
    covered = {keys[1] for keys in installed(config, host)}
    return [event for event in _DIALECTS[host.name].MOMENTS if event not in covered]


def are_trusted_in_codex(config: Config, host: Host, users_config: Config) -> bool:
    """Whether the person has ever trusted them. Only Codex can tell whether they have changed since."""
    state = users_config.get(("hooks", "state"), dict) or {}
    for _, event, group, _, index in installed(config, host):
        snake_case = re.sub(r"\B(?=[A-Z])", "_", str(event)).lower()
        noted = state.get(f"{config.path}:{snake_case}:{group}:{index}")
        if not (isinstance(noted, dict) and noted.get("trusted_hash") and noted.get("enabled", True)):
            return False
    return True


def _add_to_event(config: Config, host: Host, event: str, matcher: str | None) -> None:
    """A hook that is there is renewed in its place, because Codex remembers its trust in each hook by position."""
    matching = {"matcher": matcher} if matcher and event != "afterFileEdit" else {}
    if found := [keys for keys in installed(config, host) if keys[1] == event]:
        for keys in found:
            options = _parse(config.get((*keys, "command")), host)[3:]
            config.put((*keys, "command"), _command(host, *options))
            if matching and (len(keys) == 3 or len(config.get(keys[:-1])) == 1):
                config.put((*keys[:3], "matcher"), matcher)
            if config.get((*keys, "failClosed")):
                config.put((*keys, "failClosed"), False)
        return
    hook: dict[str, Any] = {"command": _command(host), "timeout": _timeout(host, event)}
    item = matching | (hook if host.name in _UNGROUPED else {"hooks": [{"type": "command", **hook}]})
    config.append(("hooks", event), item)


def _timeout(host: Host, event: str) -> int:
    if host.name == "gemini":
        return _TIMEOUT_S * 1000
    return _CODEX_END_TIMEOUT_S if (host.name, event) == ("codex", "SessionEnd") else _TIMEOUT_S


def _command(host: Host, *options: str) -> str:
    """Where editd is missing or broken, the hook must neither deny the call nor show an error. Hence `|| true`."""
    places = {} if host.project else chosen_places()
    variables = "".join(f"{name}={shlex.quote(place)} " for name, place in places.items())
    words = [portable_program() if host.project else program(), "hook", host.name, *options]
    return f"{variables}{shlex.join(words)} 2>/dev/null || true"


def _parse(command: str, host: Host) -> list[str]:
    """The words from `editd` on, if the command runs editd's hook and nothing else. Otherwise none."""
    try:
        words = shlex.split(command.removesuffix(" || true").removesuffix(" 2>/dev/null"))
    except ValueError:
        return []
    while words and words[0].startswith("EDITD_"):
        del words[0]
    is_plain = len(words) == 3 or (len(words) == 5 and words[3] == "--name")
    return words if is_plain and words[0].split("/")[-1] == "editd" and words[1:3] == ["hook", host.name] else []
