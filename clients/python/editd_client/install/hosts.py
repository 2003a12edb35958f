"""The agent hosts, and where each keeps its settings."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from editd.protocol import locations

_SHARED_NAMES = ("copilot", "pi")  # Unrelated programs have these names too, so only their settings count.


class Host(NamedTuple):
    """One host's settings: the user's, or with `project` those of that folder."""

    name: str
    project: Path | None
    folder: Path
    servers_file: Path
    hooks_file: Path

    @property
    def has_settings(self) -> bool:
        return self.folder.is_dir() or self.servers_file.exists()

    @property
    def has_plugin(self) -> bool:
        """Whether it loads a script of editd's, in place of hooks in its settings."""
        return self.hooks_file.suffix == ".js"

    @property
    def setup_command(self) -> str:
        return f"editd setup {self.name}" + " --project" * bool(self.project)


def hosts(project: Path | None) -> list[Host]:
    if project:
        claude, codex, gemini, opencode, copilot, pi, cursor = (
            project / name
            for name in (".claude", ".codex", ".gemini", ".opencode", ".github/copilot", ".pi", ".cursor")
        )
        copilot_servers, copilot_hooks = project / ".github/mcp.json", project / ".github/hooks"
        claude_servers, opencode_servers = project / ".mcp.json", project / "opencode.json"
    else:
        home = Path.home()
        claude = _moved("CLAUDE_CONFIG_DIR") or home / ".claude"
        codex = _moved("CODEX_HOME") or home / ".codex"
        gemini = (_moved("GEMINI_CLI_HOME") or home) / ".gemini"
        opencode, cursor = Path(locations.config_home(), "opencode"), home / ".cursor"
        claude_servers = (_moved("CLAUDE_CONFIG_DIR") or home) / ".claude.json"
        opencode_servers = opencode / "opencode.json"
        copilot, pi = _moved("COPILOT_HOME") or home / ".copilot", _moved("PI_CODING_AGENT_DIR") or home / ".pi/agent"
        copilot_servers, copilot_hooks = copilot / "mcp-config.json", copilot / "hooks"
    if not opencode_servers.exists() and opencode_servers.with_suffix(".jsonc").exists():
        opencode_servers = opencode_servers.with_suffix(".jsonc")
    return [
        Host("claude", project, claude, claude_servers, claude / "settings.json"),
        Host("codex", project, codex, codex / "config.toml", codex / "hooks.json"),
        Host("gemini", project, gemini, gemini / "settings.json", gemini / "settings.json"),
        Host("opencode", project, opencode, opencode_servers, opencode / "plugins/editd.js"),
        Host("copilot", project, copilot, copilot_servers, copilot_hooks / "editd.json"),
        Host("pi", project, pi, pi / "mcp.json", pi / "extensions/editd.js"),
        Host("cursor", project, cursor, cursor / "mcp.json", cursor / "hooks.json"),
    ]


def found_names(project: Path | None) -> set[str]:
    """The hosts that have a command on the PATH, or settings for the user or the project."""
    return {
        host.name
        for host in (*hosts(None), *hosts(project))
        if host.has_settings or (host.name not in _SHARED_NAMES and shutil.which(host.name))
    }


def _moved(variable: str) -> Path | None:
    return Path(os.environ[variable]) if os.environ.get(variable) else None
