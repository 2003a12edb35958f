"""Codex. It reads with its shell, and changes files with patches."""

from editd_client.hook import forms
from editd_client.hook.forms import Json

MOMENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "SubagentStop": "stop",
    "Stop": "stop",
    "SessionEnd": "end",
}
MATCHERS = dict.fromkeys(("before", "after"), "^(apply_patch|Bash)$")

answer = forms.common_answer


def event(payload: Json) -> Json | None:
    return forms.common_event(payload, MOMENTS, _tool)


def _tool(payload: Json) -> Json | None:
    if payload.get("tool_target_is_remote"):
        return None
    match payload["tool_name"]:
        case "apply_patch":
            return forms.patch(payload["tool_input"]["command"])
        case "Bash":
            output = payload.get("tool_response")
            return forms.shell(payload["tool_input"]["command"], None, output if isinstance(output, str) else None)
    return None
