"""GitHub Copilot CLI. Its payloads have no call id, and only their fields tell which event they are of."""

from editd_client import codec
from editd_client.hook import forms
from editd_client.hook.forms import Json, member

MOMENTS = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before",
    "postToolUse": "after",
    "postToolUseFailure": "failed",
    "preCompact": "compact",
    "agentStop": "stop",
    "sessionEnd": "end",
}
TELLING = ("sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "postToolUseFailure")
_CHANGING = "edit|create|str_replace_editor|apply_patch|bash"
MATCHERS = {"before": f"{_CHANGING}|editd-.*", "after": f"{_CHANGING}|view"}

# The first of these fields that a payload has names its event.
_EVENTS = {
    "toolResult": "postToolUse",
    "error": "postToolUseFailure",
    "toolName": "preToolUse",
    "prompt": "userPromptSubmitted",
    "source": "sessionStart",
    "trigger": "preCompact",
    "stopReason": "agentStop",
    "reason": "sessionEnd",
}
_TOO_LARGE, _CUT = "File too large to read at once (", "\n\n[Output truncated. Use view_range="


def event(payload: Json) -> Json | None:
    parent = payload.get("parentAgentId")
    common = {
        **payload,
        "hook_event_name": next(name for field, name in _EVENTS.items() if field in payload),
        "session_id": parent or payload["sessionId"],
        "agent_id": parent and payload["agentId"],
        "prompt_id": str(payload.get("timestamp", "")),
    }
    return forms.common_event(common, MOMENTS, TELLING, _tool)


def answer(payload: Json, verdict: Json) -> Json:
    if denial := verdict.get("denial"):
        return {"permissionDecision": "deny", "permissionDecisionReason": denial}
    return {"additionalContext": verdict["context"]}


def _tool(payload: Json) -> Json | None:
    name, given, shown = payload["toolName"], payload["toolArgs"], member(payload, "toolResult", "textResultForLlm")
    if isinstance(given, str):
        given = codec.decode(given.encode()) if given.startswith("{") else {"input": given}
    match given["command"] if name == "str_replace_editor" else name:
        case "view":
            return _read(given, shown)
        case "edit" | "str_replace":
            return forms.edit(given["path"], [{"old_string": given["old_str"], "new_string": given.get("new_str", "")}])
        case "create":
            return forms.write(given["path"], given["file_text"])
        case "apply_patch":
            return forms.patch(given["input"])
        case "bash":
            return forms.shell(given["command"], None, payload.get("error") or shown)
        case _ if name.startswith("editd-"):
            return forms.relayed(name.removeprefix("editd-"), given)
    return None


def _read(given: Json, text: str | None) -> Json | None:
    first, last = given.get("view_range") or (1, -1)
    if text is None:
        return forms.read(given["path"], first, None)
    if _CUT in text:
        text, last = text.rpartition(_CUT)[0].rpartition("\n")[0], 0  # Its last line is cut too.
    if text.startswith(_TOO_LARGE) or not (text or last):
        return None
    return forms.read(given["path"], first, text.count("\n") + 1, text, to_end=last == -1)
