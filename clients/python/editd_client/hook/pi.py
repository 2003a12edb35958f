"""pi. It has no hook commands, so the extension in pi.js runs this one, with a payload in the common form."""

from editd_client.hook import forms
from editd_client.hook.forms import Json

MOMENTS = {
    "session_start": "start",
    "before_agent_start": "prompt",
    "tool_call": "before",
    "tool_result": "after",
    "tool_error": "failed",
    "session_compact": "compact",
    "session_tree": "compact",
    "agent_settled": "stop",
    "session_shutdown": "end",
}
TELLING = ("before_agent_start", "tool_result", "tool_error")

_ATTACHED_START, _ATTACHED_END = '<file name="', "</file>\n"
_MORE, _LINE_TOO_LONG = " to continue.]", "limit. Use bash: sed -n "

answer = forms.common_answer


def event(payload: Json) -> Json | None:
    found = forms.common_event(payload, MOMENTS, TELLING, _tool)
    if found and payload.get("is_scripted"):
        found["takes_context"] = False
    if found and _ATTACHED_START in (found["prompt"] or ""):
        text, _, prompt = found["prompt"].rpartition(_ATTACHED_END)
        found |= {"prompt": prompt, "attached": forms.attached(forms.between(text, _ATTACHED_START, '">'), text)}
    return found


def _tool(payload: Json) -> Json | None:
    """What a call from a `codemode` script gives goes to that script, and does not count as shown."""
    given, shown, is_scripted = payload["tool_input"], payload.get("tool_response"), payload.get("is_scripted")
    match payload["tool_name"]:
        case "read" if not is_scripted:
            return _read(given, shown or "")
        case "edit":
            edits = [{"old_string": each["oldText"], "new_string": each["newText"]} for each in given["edits"]]
            return forms.edit(given["path"], edits) | {"is_at_once": True}
        case "write":
            return forms.write(given["path"], given["content"])
        case "bash":
            return forms.shell(given["command"], None, "" if is_scripted else shown)
        case name if name.startswith("mcp__editd__"):
            return forms.relayed(name.removeprefix("mcp__editd__"), given)
    return None


def _read(given: Json, text: str) -> Json | None:
    if text.startswith("[Line ") and _LINE_TOO_LONG in text:
        return None
    is_part = text.endswith(_MORE)
    text = text.rpartition("\n\n[")[0] if is_part else text
    return forms.read(given["path"], given.get("offset"), text.count("\n") + 1, text, to_end=not is_part)
