"""Hosts that send the real ones' payloads, and do their tools' work simply. tests/hosts runs the real ones."""

import copy
import itertools
import json
import subprocess
import sys
from pathlib import Path

from support.daemon import EDITD

_ids = itertools.count(1)


class Denied(Exception):
    pass


class Relay:
    def __init__(self, host, options):
        self._host, self._id, self._command = host, next(_ids), [EDITD, "mcp", *options]
        me = {"name": host.client_name, "version": "1"}
        self._send(
            id=0, method="initialize", params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me}
        )
        self._send(method="notifications/initialized")

    def call(self, tool, meta=None, **arguments):
        params = {"name": tool, "arguments": arguments, "_meta": meta or {}}
        result = json.loads(self._send(id=next(_ids), method="tools/call", params=params))["result"]
        return json.loads(result["content"][0]["text"].partition("\n")[0])

    def close(self):
        self._host.exchange(self._id, None, None)

    def _send(self, **message):
        return self._host.exchange(self._id, self._command, json.dumps({"jsonrpc": "2.0", **message}))


class Fake:
    """A tool returns the context that its "after" hook added, or raises Denied."""

    events = "PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"
    program = EDITD
    ignores_notices = False  # Otherwise a notice before a call is a failure.

    def __init__(self, daemon, folder):
        self.folder, self.session, self.more = folder, f"session-{next(_ids)}", {}
        command = [sys.executable, "-I", "-S", Path(__file__).with_name("host_process.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=folder, env=daemon.env, text=True, **pipes)

    def quit(self):
        if self.process.returncode is None:
            self.process.communicate()

    close = quit

    def exchange(self, *request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def relay(self, *options):
        return Relay(self, options)

    def sub_agent(self):
        return self._changed(more={"agent_id": f"sub-{next(_ids)}"})

    def other_session(self):
        return self._changed(session=f"session-{next(_ids)}")

    def hook(self, event, **fields):
        payload = {"session_id": self.session, "cwd": str(self.folder), "hook_event_name": event, **self.more, **fields}
        status, output, errors = self.exchange(None, f"{self.program} hook {self.name} || false", json.dumps(payload))
        assert (status, errors) == (0, "")
        return json.loads(output) if output else None

    def prompt(self, text="Go on", **more):
        assert self.hook(self.events[2], prompt=text, **more) is None

    def stop(self):
        assert self.hook(self.events[3]) is None

    def before(self, tool, **given):
        """Returns the call, for `after`."""
        call = {"tool_name": tool, "tool_input": given, **self.call_id()}
        answer = self.hook(self.events[0], **call)
        if answer and not (self.ignores_notices and '"deny"' not in json.dumps(answer)):
            raise Denied(self.denial_in(answer))
        return call

    def after(self, call, response=None):
        answer = self.hook(self.events[1], **call, tool_response=response)
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def call_id(self):
        return {"tool_use_id": f"call-{next(_ids)}"}

    def denial_in(self, answer):
        assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
        return answer["hookSpecificOutput"]["permissionDecisionReason"]

    def edit(self, path, old, new):
        call, file = self.before_edit(path, old, new), self.folder / path
        file.write_bytes(file.read_bytes().replace(old.encode(), new.encode(), 1))
        return self.after(call)

    def write(self, path, text):
        call = self.before_write(path, text)
        (self.folder / path).write_bytes(text.encode())
        return self.after(call)

    def before_shell(self, command):
        return self.before("Bash", command=command)

    def shell(self, command):
        call = self.before_shell(command)
        done = subprocess.run(command, shell=True, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return self.after(call, self.printed(done.stdout.decode(errors="replace")))

    def editd(self, words):
        """Runs editd as a child of the host, between the hooks. Gives its status and all that it printed."""
        call = self.before_shell(command := f"{EDITD} {words}")
        status, output, errors = self.exchange(None, command, "")
        self.after(call, self.printed(output))
        return status, output + errors

    def insist(self, command):
        """Sends a command again if it is stopped."""
        try:
            return self.shell(command)
        except Denied:
            return self.shell(command)

    def _text(self, path):
        return (self.folder / path).read_text(errors="replace")

    def _changed(self, **attributes):
        other = copy.copy(self)
        vars(other).update(attributes)
        return other


class Claude(Fake):
    name, client_name = "claude", "claude-code"

    def read(self, path, offset=1, limit=2000, shown=None):
        lines = (shown or self._text(path)).split("\n")[offset - 1 : offset - 1 + limit]
        call = {
            "tool_name": "Read",
            "tool_input": {"file_path": str(self.folder / path), "offset": offset, "limit": limit},
        }
        return self.after(call, {"type": "text", "file": {"content": "\n".join(lines)}})

    def before_edit(self, path, old, new):
        return self.before("Edit", file_path=str(self.folder / path), old_string=old, new_string=new, replace_all=False)

    def before_write(self, path, text):
        return self.before("Write", file_path=str(self.folder / path), content=text)

    def printed(self, output):
        return {"stdout": output.rstrip(), "stderr": ""}

    def use(self, relay, tool, **arguments):
        call = self.before(f"mcp__editd__{tool}", **arguments)
        return relay.call(tool, {"claudecode/toolUseId": call["tool_use_id"]}, **arguments)


class Codex(Fake):
    name, client_name = "codex", "codex-mcp-client"

    def read(self, path):
        return self.shell(f"cat {path}")

    def before_patch(self, *lines):
        return self.before("apply_patch", command="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))

    def before_edit(self, path, old, new):
        rows = [sign + line for sign, text in (("-", old), ("+", new)) for line in text.splitlines()]
        return self.before_patch(f"*** Update File: {path}", "@@", *rows)

    def before_write(self, path, text):
        return self.before_patch(f"*** Add File: {path}", *("+" + line for line in text.splitlines()))

    def printed(self, output):
        return output

    def use(self, relay, tool, **arguments):
        meta = {"sessionId": self.session, "threadId": self.more.get("agent_id", self.session)}
        return relay.call(tool, meta, **arguments)


class Gemini(Fake):
    name, client_name = "gemini", "gemini-cli-mcp-client"
    events = "BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"

    def call_id(self):
        return {}

    def denial_in(self, answer):
        assert answer["decision"] == "deny"
        return answer["reason"]

    def read(self, path):
        return self.after(
            {"tool_name": "read_file", "tool_input": {"file_path": path}}, {"llmContent": self._text(path)}
        )

    def before_edit(self, path, old, new):
        return self.before("replace", file_path=path, old_string=old, new_string=new, instruction="Edit")

    def before_write(self, path, text):
        return self.before("write_file", file_path=path, content=text)

    def before_shell(self, command):
        return self.before("run_shell_command", command=command)

    def printed(self, output):
        return {
            "llmContent": f"<untrusted_context>\nOutput: {output.strip()}\nProcess Group PGID: 7\n</untrusted_context>"
        }

    def use(self, relay, tool, **arguments):
        return relay.call(tool, **arguments)
