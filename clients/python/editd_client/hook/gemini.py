"""Gemini CLI. Its payloads have no call id, and do not tell sub-agents apart."""

from editd_client.hook import forms
from editd_client.hook.forms import Json, member

MOMENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "PreCompress": "compact",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
TELLING = ("SessionStart", "BeforeAgent", "AfterTool")
_CHANGING = "replace|write_file|run_shell_command"
# The automatic `PreCompress` comes before every turn of the model, whether or not anything is then compressed.
MATCHERS = {"before": f"^({_CHANGING})$", "after": f"^({_CHANGING}|read_file)$", "compact": "manual"}

_PART_NOTICE, _PART_START = "\nIMPORTANT: The file content has been truncated.", "--- FILE CONTENT (truncated) ---\n"
_ATTACHED = "--- Content from referenced files ---"
_APPENDED = "\n\n--- Newly Discovered Project Context ---\n"
_LONGEST_OUTPUT, _KEPT_HEAD = 40_000, 8000  # After the hook, a longer output loses its middle.


def event(payload: Json) -> Json | None:
    if payload.get("trigger") == "auto" or (found := forms.common_event(payload, MOMENTS, TELLING, _tool)) is None:
        return None
    if found["prompt"]:
        prompt, _, text = found["prompt"].partition(_ATTACHED)
        found |= {"prompt": prompt, "attached": forms.attached(forms.between(text, "Content from @", ":\n"), text)}
    return found | {"moment": "failed"} if member(payload, "tool_response", "error") else found


def answer(payload: Json, verdict: Json) -> Json:
    if denial := verdict.get("denial"):
        return {"decision": "deny", "reason": denial}
    return forms.common_answer(payload, verdict)


def _tool(payload: Json) -> Json | None:
    given, shown = payload["tool_input"], member(payload, "tool_response", "llmContent")
    text = shown if isinstance(shown, str) else None
    original = member(payload, "tool_response", "returnDisplay", "originalContent") or None
    match payload["tool_name"]:
        case "read_file":
            return _read(given, text)
        case "replace":
            return forms.edit(
                given["file_path"], [{**given, "replace_all": given.get("allow_multiple", False)}], original
            )
        case "write_file":
            return forms.write(given["file_path"], given["content"], original)
        case "run_shell_command":
            output = text[:_KEPT_HEAD] if text and len(text) > _LONGEST_OUTPUT else text
            return forms.shell(given["command"], given.get("dir_path"), output)
    return None


def _read(given: Json, text: str | None) -> Json:
    path, first, last = given["file_path"], given.get("start_line") or 1, given.get("end_line")
    if text is None:
        return forms.read(path, first, last and last - first + 1)
    is_part, text = text.startswith(_PART_NOTICE), text.partition(_APPENDED)[0]
    text = text.partition(_PART_START)[2] if is_part else text
    return forms.read(path, first, text.count("\n") + 1, text, to_end=not is_part and last is None)
