"""The parts of an event as the daemon takes them, and what several hosts' payloads and answers have in common."""

from __future__ import annotations

Json = dict[str, "Any"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def read(path: str, first_line: int | None, count: int | None, text: str | None = None, to_end: bool = False) -> Json:
    """`text` is what the host showed of the file, without line numbers. It is None if the host does not say."""
    return {"type": "read", "path": path, "first_line": first_line or 1, "count": count, "text": text, "to_end": to_end}


def edit(path: str, replacements: list[Json], original: str | None = None) -> Json:
    """A replacement has `old_string`, `new_string` and perhaps `replace_all`. `original` is what the host found."""
    return {"type": "edit", "path": path, "replacements": replacements, "original": original}


def write(path: str, content: str, original: str | None = None) -> Json:
    return {"type": "write", "path": path, "content": content, "original": original}


def patch(text: str) -> Json:
    return {"type": "patch", "text": text}


def shell(command: str, folder: str | None, output: str | None) -> Json:
    """`output` is as much as the model is shown."""
    return {"type": "shell", "command": command, "folder": folder or ".", "output": output}


def relayed(tool: str, arguments: Json) -> Json:
    """A call of one of editd's own tools, which is about to arrive through the relay."""
    return {"type": "relayed", "name": tool, "arguments": arguments}


def member(value: object, *keys: str) -> Any:
    """What lies at `keys` in nested objects, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def attached(paths: list[str], text: str = "") -> Json | None:
    """Files that come with a prompt. `text` holds as much of them as the model is known to be shown."""
    return {"paths": paths, "text": text} if paths else None


def between(text: str, start: str, end: str) -> list[str]:
    """What stands after each `start`, up to the next `end`."""
    return [part.partition(end)[0] for part in text.split(start)[1:] if end in part]


def common_event(
    payload: Json, moments: dict[str, str], telling: tuple[str, ...], tool_in: Callable[[Json], Json | None]
) -> Json | None:
    """The event in a payload of the form that Claude Code, Codex and Gemini CLI share."""
    if (moment := moments.get(payload["hook_event_name"])) is None:
        return None
    if moment == "start" and payload.get("source") in ("compact", "clear"):
        moment = "compact"
    is_about_tool = moment in ("before", "after", "failed")
    tool = tool_in(payload) if is_about_tool else None
    if is_about_tool and tool is None:
        return None
    return {
        "moment": moment,
        "session": payload["session_id"],
        "sub_agent": payload.get("agent_id"),
        "cwd": payload["cwd"],
        "prompt": payload.get("prompt") if moment == "prompt" else None,
        "prompt_id": payload.get("prompt_id") or payload.get("turn_id") or payload.get("timestamp"),
        "call_id": payload.get("tool_use_id"),
        "tool": tool,
        "takes_context": payload["hook_event_name"] in telling,
    }


def common_answer(payload: Json, verdict: Json) -> Json:
    if denial := verdict.get("denial"):
        said = {"permissionDecision": "deny", "permissionDecisionReason": denial}
    else:
        said = {"additionalContext": verdict["context"]}
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **said}}
