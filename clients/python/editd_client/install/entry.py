"""editd's entry among a host's MCP servers, and the approval of its tools."""

import re
from typing import Any

from editd_client.install.config import Config
from editd_client.install.hosts import Host
from editd_client.install.jsonc import Keys
from editd_client.install.program import chosen_places, portable_program, program
from editd_client.root import HOST_WORKSPACE

_COMPACT = "--compact"
# Codex keeps these from a server unless it is told otherwise, while its hooks get them.
_PLACE_VARIABLES = ["EDITD_SOCKET", "EDITD_STATE_DIR", "XDG_RUNTIME_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME"]
_APPROVALS: dict[str, dict[str, Any]] = {"codex": {"default_tools_approval_mode": "approve"}, "gemini": {"trust": True}}
_CLAUDE_ALLOWED, _CLAUDE_RULE = ("permissions", "allow"), "mcp__editd"

# Codex waits a second for its servers, and then goes on without them. `required = true` in the entry would make it wait
# too, but also keep it from starting whenever editd cannot.
_GRACE_KEY = "mcp_optional_startup_grace_ms"
_GRACE_LINE = f"{_GRACE_KEY} = 10000 # Set by editd setup, so that editd's tools are there in the first turn."


def command_line(config: Config, host: Host) -> list[str] | None:
    """What the entry runs, or None if there is none."""
    if (entry := config.get(_keys(host), dict)) is None:
        return None
    if not entry.get("command"):
        raise ValueError("another kind of server is named editd in it")
    command, arguments = entry["command"], entry.get("args")
    words = command if isinstance(command, list) else [command, *(arguments if isinstance(arguments, list) else ())]
    return [str(word) for word in words]


def add(config: Config, host: Host, *, approve: bool) -> None:
    """An entry that is there keeps its options, and one that wraps `editd mcp`, as ssh does, keeps its command."""
    keys, found = _keys(host), command_line(config, host)
    if found is None:
        config.put(keys, _new_entry(host))
    elif not _is_wrapper(found):
        _renew(config, host, found[1:])
    if host.name == "codex" and config.get((_GRACE_KEY,)) is None:
        config.text = _GRACE_LINE + ("\r\n" if "\r\n" in config.text else "\n") + config.text
    for key, value in _APPROVALS.get(host.name, {}).items() if approve else ():
        config.put((*keys, key), value)


def remove(config: Config, host: Host) -> None:
    config.remove(_keys(host))
    config.text = re.sub(rf"(?m)^{re.escape(_GRACE_LINE)}\r?\n", "", config.text)


def approve_in_claude(settings: Config) -> None:
    """Claude Code keeps approvals beside its hooks, not in the entry."""
    if _CLAUDE_RULE not in (settings.get(_CLAUDE_ALLOWED, list) or ()):
        settings.append(_CLAUDE_ALLOWED, _CLAUDE_RULE)


def withdraw_approval_in_claude(settings: Config) -> None:
    if _CLAUDE_RULE in (allowed := settings.get(_CLAUDE_ALLOWED, list) or []):
        settings.remove((*_CLAUDE_ALLOWED, allowed.index(_CLAUDE_RULE)), emptied=2)


def _is_wrapper(words: list[str]) -> bool:
    """Whether `mcp` comes later than as the first argument, as in `ssh HOST editd mcp` or `sh -c 'editd mcp'`."""
    return words[1:2] != ["mcp"] and "mcp" in " ".join(words).split()


def _keys(host: Host) -> Keys:
    return {"codex": "mcp_servers", "opencode": "mcp"}.get(host.name, "mcpServers"), "editd"


def _new_entry(host: Host) -> dict[str, Any]:
    kind = {"claude": "stdio", "cursor": "stdio", "copilot": "stdio", "opencode": "local"}.get(host.name)
    entry = ({"type": kind} if kind else {}) | _running(host, [*_arguments(host), _COMPACT]) | _options(host)
    if (places := chosen_places()) and not host.project:
        entry["environment" if host.name == "opencode" else "env"] = places
    return entry


def _renew(config: Config, host: Host, arguments: list[str]) -> None:
    if arguments[:1] != ["mcp"] or arguments == _arguments(host):
        arguments = [*_arguments(host), _COMPACT]
    keys = _keys(host)
    for key, value in _running(host, arguments).items():
        config.put((*keys, key), value)
    for key, value in _options(host).items():
        found = config.get((*keys, key))
        if key == "env_vars" and isinstance(found, list):
            config.put((*keys, key), [*found, *(item for item in value if item not in found)])
        elif found is None:
            config.put((*keys, key), value)


def _arguments(host: Host) -> list[str]:
    """Cursor does not promise to start a server in the project's folder."""
    return ["mcp", "--root", HOST_WORKSPACE] if host.name == "cursor" else ["mcp"]


def _running(host: Host, arguments: list[str]) -> dict[str, Any]:
    editd = portable_program() if host.project else program()
    return {"command": [editd, *arguments]} if host.name == "opencode" else {"command": editd, "args": arguments}


def _options(host: Host) -> dict[str, Any]:
    """Claude Code and pi would otherwise hide the tools behind a search, and start their first turn without them."""
    options: dict[str, dict[str, Any]] = {
        "claude": {"alwaysLoad": True},
        "codex": {"env_vars": _PLACE_VARIABLES},
        "copilot": {"tools": ["*"]},
        "pi": {"exposure": "direct"},
    }
    return options.get(host.name, {})
