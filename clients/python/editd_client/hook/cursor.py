"""Cursor, going by its documentation. It has not been tried in Cursor itself.

To let a call through without approving it, the hook prints nothing. Cursor blocks a call for an answer that lacks a
`permission`, such as `{}`. It takes no answer at all for a failure of the hook, which blocks only with `failClosed`.
"""

from editd_client.hook import forms
from editd_client.hook.forms import Json

MOMENTS = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before",
    "postToolUse": "after",
    "postToolUseFailure": "failed",
    "afterFileEdit": "after",
    "preCompact": "compact",
    "stop": "stop",
    "sessionEnd": "end",
}
TELLING = ("sessionStart", "postToolUse")
_TOOLS = "Read|Write|Delete|Shell"
MATCHERS = {"before": f"{_TOOLS}|Task", "after": _TOOLS, "failed": _TOOLS}


def event(payload: Json) -> Json | None:
    common = {
        **payload,
        "session_id": payload["conversation_id"],
        "cwd": payload.get("cwd") or payload["workspace_roots"][0],
        "prompt_id": payload.get("generation_id"),
    }
    # A sub-agent's events name only the call that started it, so that call is announced as the sub-agent's parent.
    if started_by := payload.get("parent_tool_call_id"):
        common |= {"session_id": started_by, "agent_id": payload["conversation_id"]}
    if payload.get("tool_name") == "Task" and payload["hook_event_name"] == "preToolUse":
        common |= {"hook_event_name": "sessionStart", "agent_id": payload["tool_use_id"]}
        return forms.common_event(common, MOMENTS, (), _tool)
    return forms.common_event(common, MOMENTS, TELLING, _tool)


def answer(payload: Json, verdict: Json) -> Json:
    if denial := verdict.get("denial"):
        return {"permission": "deny", "agent_message": denial, "user_message": denial.partition("\n")[0]}
    return {"additional_context": verdict["context"]}


def _tool(payload: Json) -> Json | None:
    if payload["hook_event_name"] == "afterFileEdit":
        return forms.edit(payload["file_path"], payload["edits"])
    given = payload["tool_input"]
    match payload["tool_name"]:
        case "Read":
            return forms.read(given["file_path"], given.get("offset"), given.get("limit"))
        case "Write" if "content" in given:
            return forms.write(given["file_path"], given["content"])
        case "Write":
            return forms.edit(given["file_path"], [given] if "old_string" in given else [])
        case "Delete":
            return {"type": "delete", "path": given["file_path"]}
        case "Shell":
            return forms.shell(given["command"], given.get("working_directory"), None)
    return None
