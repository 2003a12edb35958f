"""opencode. It has no hook commands, so the plugin in opencode.js runs this one, with a payload in the common form."""

from editd_client.hook import forms
from editd_client.hook.forms import Json, member

MOMENTS = {
    "chat.message": "prompt",
    "tool.execute.before": "before",
    "tool.execute.after": "after",
    "tool.error": "failed",
    "session.compacted": "compact",
    "session.idle": "stop",
    "session.deleted": "end",
}
TELLING = ("chat.message", "tool.execute.after")

answer = forms.common_answer


def event(payload: Json) -> Json | None:
    found = forms.common_event(payload, MOMENTS, TELLING, _tool)
    if found and (prompt := found["prompt"]) and prompt[0] == prompt[-1] == '"':  # As `opencode run` quotes it.
        found["prompt"] = prompt[1:-1]
    return found and found | {"attached": forms.attached(payload.get("files", []), payload.get("files_text", ""))}


def _tool(payload: Json) -> Json | None:
    given, response = payload["tool_input"], payload.get("tool_response")
    match payload["tool_name"]:
        case "read":
            shown = member(response, "metadata", "display") or {}
            first, last = given.get("offset") or 1, shown.get("lineEnd")
            count = given.get("limit") if last is None else last - first + 1
            return forms.read(given["filePath"], first, count, shown.get("text"), shown.get("truncated") is False)
        case "edit":
            replacement = {"old_string": given["oldString"], "new_string": given["newString"]}
            return forms.edit(given["filePath"], [{**replacement, "replace_all": given.get("replaceAll", False)}])
        case "write":
            return forms.write(given["filePath"], given["content"])
        case "apply_patch":
            return forms.patch(given["patchText"])
        case "bash":
            return forms.shell(given["command"], given.get("workdir"), member(response, "output"))
        case name if name.startswith("editd_"):
            return forms.relayed(name.removeprefix("editd_"), given)
    return None
