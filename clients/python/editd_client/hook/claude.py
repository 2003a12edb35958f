"""Claude Code."""

import os

from editd_client import codec
from editd_client.hook import forms
from editd_client.hook.forms import Json, member

MOMENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "failed",
    "SubagentStop": "stop",
    "Stop": "stop",
    "SessionEnd": "end",
}
TELLING = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure")
_CHANGING = "Edit|MultiEdit|Write|NotebookEdit|Bash"
MATCHERS = {
    "before": f"^({_CHANGING}|mcp__editd__.*)$",
    "after": f"^({_CHANGING}|Read)$",
    "failed": f"^({_CHANGING}|Read)$",
}

_PREVIEW = 2000  # What the model is shown of a command's output, if that was too long and went to a file.

answer = forms.common_answer


def event(payload: Json) -> Json | None:
    if _is_foreign(payload) or (found := forms.common_event(payload, MOMENTS, TELLING, _tool)) is None:
        return None
    mentioned = [word[1:].partition("#")[0] for word in (found["prompt"] or "").split() if word.startswith("@")]
    is_command = found["moment"] == "before" and payload["tool_name"] == "Bash"
    return found | {
        "attached": forms.attached(mentioned),
        "is_fork": payload.get("agent_type") == "fork",
        "is_sandboxed": is_command and not payload["tool_input"].get("dangerouslyDisableSandbox") and _has_sandbox(),
    }


def _has_sandbox() -> bool:
    """The payload does not say, so this goes by the settings. The most specific file decides."""
    project = os.environ.get("CLAUDE_PROJECT_DIR", ".") + "/.claude"
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    for path in (f"{project}/settings.local.json", f"{project}/settings.json", f"{user}/settings.json"):
        try:
            with open(path, "rb") as file:
                enabled = member(codec.decode(file.read()), "sandbox", "enabled")
        except (OSError, ValueError):
            continue
        if enabled is not None:
            return bool(enabled)
    return False


def _is_foreign(payload: Json) -> bool:
    """Cursor, Codex and Copilot can run the hooks in Claude Code's settings. Only Claude Code sends a `prompt_id`."""
    has_their_field = payload.keys() & {"cursor_version", "conversation_id", "turn_id", "timestamp"}
    is_from_codex = "/rollout-" in (payload.get("transcript_path") or "")
    return bool(has_their_field or is_from_codex) and "prompt_id" not in payload


def _tool(payload: Json) -> Json | None:
    given, response = payload["tool_input"], payload.get("tool_response")
    original = member(response, "originalFile")
    match payload["tool_name"]:
        case "Read" if member(response, "type") != "file_unchanged":
            return _read(given, member(response, "file") or {})
        case "Edit":
            return forms.edit(given["file_path"], [given], original)
        case "MultiEdit":
            return forms.edit(given["file_path"], given["edits"], original)
        case "Write":
            return forms.write(given["file_path"], given["content"], original)
        case "NotebookEdit":
            return {"type": "cell", "path": given["notebook_path"]}
        case "Bash":
            output = payload.get("error") or member(response, "stdout")
            is_cut = member(response, "persistedOutputPath")
            return forms.shell(given["command"], None, output[:_PREVIEW] if is_cut else output)
        case name if name.startswith("mcp__editd__"):
            return forms.relayed(name.removeprefix("mcp__editd__"), given)
    return None


def _read(given: Json, shown: Json) -> Json:
    first, count = given.get("offset") or 1, shown.get("numLines", given.get("limit"))
    to_end = count is None or first + count > shown.get("totalLines", first + count)
    return forms.read(given["file_path"], first, count, shown.get("content"), to_end)
