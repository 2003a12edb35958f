"""Codex. It reads with its shell, and changes files with patches."""

import os

from editd_client import codec
from editd_client.hook import forms
from editd_client.hook.forms import Json

MOMENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostCompact": "compact",
    "SubagentStart": "start",
    "SubagentStop": "stop",
    "Stop": "stop",
    "SessionEnd": "end",
}
TELLING = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
MATCHERS = {"before": "^(apply_patch|Bash|mcp__editd__.*)$", "after": "^(apply_patch|Bash)$"}

_OUTPUT_MARK = b'_call_output"'  # It ends the type of a transcript's entry that holds a tool's output.
_TAIL_BYTES, _LATEST_OUTPUTS = 4 << 20, 4

answer = forms.common_answer


def event(payload: Json) -> Json | None:
    if (found := forms.common_event(payload, MOMENTS, TELLING, _tool)) is None:
        return None
    is_parents = payload["hook_event_name"] == "SubagentStop"
    if payload.get("source") == "resume":
        found["moment"] = "compact"  # That is all that it says of a thread that was reverted to an earlier turn.
    return found | {
        "transcript": _transcript(payload.get("agent_transcript_path" if is_parents else "transcript_path")),
        "is_fork": True,
        "is_sandboxed": payload.get("permission_mode") != "bypassPermissions",
    }


def _transcript(path: str | None) -> Json | None:
    """The latest outputs as the model got them. A hook has each call's own result, which a script may not pass on."""
    try:
        with open(path or "", "rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            tail = file.read()
    except OSError:
        return None
    outputs: list[tuple[int, str]] = []
    end = tail.rfind(b"\n") + 1
    while len(outputs) < _LATEST_OUTPUTS and (at := tail.rfind(_OUTPUT_MARK, 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, at) + 1
        if (text := _output_in(tail[end : tail.index(b"\n", at)])) is not None:
            outputs.append((start + end, text))
    return {"size": start + len(tail), "outputs": outputs}


def _output_in(entry: bytes) -> str | None:
    try:
        output = codec.decode(entry)["payload"]["output"]
        return output if isinstance(output, str) else "\n".join(part.get("text", "") for part in output)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _tool(payload: Json) -> Json | None:
    if payload.get("tool_target_is_remote"):
        return None
    match payload["tool_name"]:
        case "apply_patch":
            return forms.patch(payload["tool_input"]["command"])
        case "Bash":
            output = payload.get("tool_response")
            return forms.shell(payload["tool_input"]["command"], None, output if isinstance(output, str) else None)
        case name if name.startswith("mcp__editd__"):
            return forms.relayed(name.removeprefix("mcp__editd__"), payload["tool_input"])
    return None
