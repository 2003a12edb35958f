"""Each host: how it is kept offline and started, and what its tools are called."""

import contextlib
import copy
import itertools
import json
import shutil
import subprocess
import threading
from pathlib import Path

import tomlkit

from hosts.rig import apis
from hosts.rig.model import Model

_MODULES = Path(__file__).resolve().parents[3] / ".tools/hosts/node_modules"
_KEY = "not-a-real-key"
TASK, SUBTASK = apis.TASK, "Water the seedlings"


def _installed(pattern):
    found = sorted(_MODULES.glob(pattern))
    assert found, f"{pattern} is not installed. Run scripts/install-hosts."
    return found[0]


class Host:
    """A subclass gives `api`, `configure`, `command` and its tools. Each tool returns what the model was told."""

    resuming = ("--continue",)
    harmless = "bash", {"command": "true", "description": "Run"}
    full = 990_000  # Tokens.

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.model = Model(sandbox.listen(), *self.api)
        self.env = self.configure()

    def start(self, folder=".", *words, prompt=TASK):
        """Returns at once. The first tool waits for the host. `words` go on its command line."""
        self.model.conversations.clear()
        self.conversation = self.model.converse(TASK)
        self.folder = self.sandbox.work.root / folder
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = self.sandbox.start(self.command(prompt, words), folder, self.env, **pipes)
        self._watch = threading.Thread(target=self._await_exit, daemon=True)
        self._watch.start()
        return self

    def finish(self):
        self.conversation.end()
        self._watch.join(60)
        assert self.process.returncode == 0

    def resume(self, prompt=TASK):
        """Starts the host again, in the session that has finished."""
        return self.start(".", *self.resuming, prompt=prompt)

    def use(self, tool, arguments):
        return self.conversation.result(self.conversation.begin(tool, arguments))

    def compact(self):
        """The model claims that the conversation is very long, and is then asked for a summary."""
        self.conversation.begin(*self.harmless, tokens=self.full)
        for _ in range(20):  # Copilot goes on while it waits for the summary.
            if apis.LAST_WORDS in json.dumps(self.conversation.request()):
                return
            self.conversation.begin(*self.harmless)
        raise AssertionError(f"{self.name} did not compact")

    @contextlib.contextmanager
    def sub_agent(self, **options):
        child = copy.copy(self)
        child.conversation = self.model.converse(SUBTASK)
        call = self.delegate(**options)
        yield child
        child.report()
        self.conversation.result(call)

    def report(self):
        """Ends a sub-agent's work."""
        self.conversation.end()

    def _await_exit(self):
        output = self.process.communicate()[0].decode(errors="replace")
        for conversation in self.model.conversations:
            conversation.requests.put(f"{self.name} has ended: {output[-2000:]}")


class Claude(Host):
    name = "claude"
    api = "/v1/messages", apis.anthropic_messages
    harmless = "Bash", {"command": "true"}

    def configure(self):
        allowed = ["Read", "Edit", "Write", "NotebookEdit", "Bash", "Agent"]
        self.sandbox.configure(".claude/settings.json", {"permissions": {"allow": allowed}})
        return {
            "ANTHROPIC_API_KEY": _KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def command(self, prompt, words):
        program = _installed("@anthropic-ai/claude-code-linux-*64/claude")
        return [program, "--permission-mode=default", *words, "-p", prompt]

    def read(self, path):
        return self.use("Read", {"file_path": str(self.folder / path)})

    def edit(self, path, old, new):
        return self.use("Edit", {"file_path": str(self.folder / path), "old_string": old, "new_string": new})

    def write(self, path, text):
        return self.use("Write", {"file_path": str(self.folder / path), "content": text})

    def shell(self, command):
        return self.use("Bash", {"command": command})

    def editd(self, tool, **arguments):
        return self.use(f"mcp__editd__{tool}", arguments)

    def delegate(self, **more):
        job = {"subagent_type": "general-purpose", "description": "Help", "prompt": SUBTASK, "run_in_background": False}
        return self.conversation.begin("Agent", job | more)


class Codex(Host):
    name = "codex"
    api = "/responses", apis.openai_responses
    harmless = "exec", "text(1)"
    resuming = "resume", "--last"
    trust = ("--dangerously-bypass-hook-trust",)  # Without a terminal there is no `/hooks`, where a person would.

    def configure(self):
        online = ("apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates", "api_key_model_discovery")
        provider = {"name": "scripted", "base_url": self.model.url, "wire_api": "responses", "env_key": "SCRIPTED_KEY"}
        config = {
            "model_provider": "scripted",
            "web_search": "disabled",
            "check_for_update_on_startup": False,
            "model_providers": {"scripted": provider},
            "projects": {str(self.sandbox.work.root): {"trust_level": "trusted"}},
            "features": dict.fromkeys(online, False),
            "analytics": {"enabled": False},
        }
        self.sandbox.configure(".codex/config.toml", tomlkit.dumps(config))
        return {"SCRIPTED_KEY": _KEY}

    def command(self, prompt, words):
        program = _installed("@openai/codex-linux-*/vendor/*/bin/codex")
        return [program, "exec", "--sandbox=workspace-write", *self.trust, *words, prompt]

    def read(self, path):
        return self.shell(f"cat {path}")

    def edit(self, path, old, new):
        return self.patch(f"*** Update File: {path}", "@@", *_signed("-", old), *_signed("+", new))

    def write(self, path, text):
        return self.patch(f"*** Add File: {path}", *_signed("+", text))

    def patch(self, *lines):
        return self._script("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"]))

    def shell(self, command):
        return self._script("exec_command", {"cmd": command, "login": False})

    def editd(self, tool, **arguments):
        return self._script(f"mcp__editd__{tool}", arguments)

    def delegate(self):
        self.use("collaboration.spawn_agent", {"task_name": "help", "message": SUBTASK, "fork_turns": "none"})
        return self.conversation.begin("collaboration.wait_agent", {"timeout_ms": 120_000})

    def _script(self, tool, argument):
        """Codex's model calls tools from JavaScript."""
        return self.use("exec", f"const result = await tools.{tool}({json.dumps(argument)}); text(result);")


class AppServer:
    """Codex behind an IDE, where all threads share one relay. It skips hooks, unless a thread trusts them."""

    def __init__(self, codex):
        self._codex, self._ids = codex, itertools.count(1)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        self._process = codex.sandbox.start([codex.command("", ())[0], "app-server"], env=codex.env, **pipes)
        codex.conversation = codex.model.converse(TASK)
        self._call("initialize", clientInfo={"name": "ide", "version": "1"})
        self._send(method="initialized")

    def close(self):
        self._process.communicate(timeout=60)

    def new_thread(self, trusts_hooks=False):
        settings = {"approvalPolicy": "never", "config": {"bypass_hook_trust": trusts_hooks}}
        return self._call("thread/start", **settings)["thread"]["id"]

    def revert_last_turn(self, thread):
        turns = self._call("thread/read", threadId=thread, includeTurns=True)["thread"]["turns"]
        self._call("thread/revert", threadId=thread, beforeTurnId=turns[-1]["id"])

    @contextlib.contextmanager
    def turn(self, thread):
        self._call("turn/start", threadId=thread, input=[{"type": "text", "text": TASK}])
        yield self._codex
        self._codex.conversation.end()
        self._next_with("method", "turn/completed")

    def _call(self, method, **params):
        self._send(id=(id := next(self._ids)), method=method, params=params)
        return self._next_with("id", id)["result"]

    def _send(self, **message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def _next_with(self, key, value):
        return next(message for message in map(json.loads, self._process.stdout) if message.get(key) == value)


def _signed(sign, text):
    return [sign + line for line in text.splitlines()]


class Gemini(Host):
    name = "gemini"
    api = ":streamGenerateContent", apis.gemini_content
    resuming = "--resume", "latest"

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"useRipgrep": False},
        }
        self.sandbox.configure(".gemini/settings.json", settings)
        return {"GEMINI_API_KEY": _KEY, "GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def command(self, prompt, words):
        program = _installed("@google/gemini-cli/bundle/gemini.js")
        return [shutil.which("node"), program, "--model=gemini-2.5-pro", "--approval-mode=yolo", *words, "-p", prompt]

    def read(self, path):
        return self.use("read_file", {"file_path": path})

    def edit(self, path, old, new):
        return self.use("replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit"})

    def write(self, path, text):
        return self.use("write_file", {"file_path": path, "content": text})

    def shell(self, command):
        return self.use("run_shell_command", {"command": command})

    def editd(self, tool, **arguments):
        return self.use(f"mcp_editd_{tool}", {"wait_for_previous": True, **arguments})

    def delegate(self):
        return self.conversation.begin("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK})

    def report(self):
        self.conversation.begin("complete_task", {"result": {"response": "Done."}})


class Opencode(Host):
    name = "opencode"
    api = "/chat/completions", apis.openai_chat
    model_name = "model"  # With "gpt-5", `apply_patch` takes the place of `edit` and `write`.

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url, "apiKey": _KEY},
            "models": {"model": {"limit": {"context": 200_000, "output": 8000}}, "gpt-5": {}},
        }
        config = {"provider": {"scripted": provider}, "enabled_providers": ["scripted"]}
        self.sandbox.configure(".config/opencode/opencode.json", {**config, "lsp": False, "share": "disabled"})
        online = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
        return {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{feature}": "1" for feature in online}}

    def command(self, prompt, words):
        program = _installed("opencode-linux-*64/bin/opencode")
        return [program, "run", "--title=Test", f"--model=scripted/{self.model_name}", prompt, *words]

    def read(self, path):
        return self.use("read", {"filePath": str(self.folder / path)})

    def edit(self, path, old, new):
        return self.use("edit", {"filePath": str(self.folder / path), "oldString": old, "newString": new})

    def write(self, path, text):
        return self.use("write", {"filePath": str(self.folder / path), "content": text})

    def shell(self, command):
        return self.use("bash", {"command": command, "description": "Run"})

    def editd(self, tool, **arguments):
        return self.use(f"editd_{tool}", arguments)

    def delegate(self):
        return self.conversation.begin("task", {"subagent_type": "general", "description": "Help", "prompt": SUBTASK})


class Copilot(Host):
    name = "copilot"
    api = "/chat/completions", apis.openai_chat
    full = 190_000
    model_name = "gpt-5.4"  # It has `apply_patch`. Other models have `edit`, and a `create` that replaces no file.

    def configure(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_API_KEY": _KEY,
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "200000",
            "XDG_CACHE_HOME": "/run/cache",  # It unpacks 235 MB, which go with the sandbox there.
        }

    def command(self, prompt, words):
        program = _installed("@github/copilot-linux-*64/copilot")
        return [program, f"--model={self.model_name}", "--allow-all", *words, "--prompt", prompt]

    def read(self, path):
        return self.use("view", {"path": str(self.folder / path)})

    def edit(self, path, old, new):
        return self.patch(f"*** Update File: {path}", "@@", *_signed("-", old), *_signed("+", new))

    def write(self, path, text):
        removal = [f"*** Delete File: {path}"] if (self.folder / path).exists() else []
        return self.patch(*removal, f"*** Add File: {path}", *_signed("+", text))

    def patch(self, *lines):
        return self.use("apply_patch", {"input": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])})

    def shell(self, command):
        return self.use("bash", {"command": command, "description": "Run"})

    def editd(self, tool, **arguments):
        return self.use(f"editd-{tool}", arguments)

    def delegate(self):
        job = {"agent_type": "general-purpose", "name": "help", "description": "Help", "prompt": SUBTASK}
        return self.conversation.begin("task", {**job, "mode": "sync"})


class Pi(Host):
    name = "pi"
    api = "/chat/completions", apis.openai_chat

    def configure(self):
        provider = {"baseUrl": self.model.url, "api": "openai-completions", "apiKey": _KEY, "models": [{"id": "model"}]}
        self.sandbox.configure(".pi/agent/models.json", {"providers": {"scripted": provider}})
        self.sandbox.configure(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
        return {"PI_OFFLINE": "1"}

    def command(self, prompt, words):
        program = _installed("@earendil-works/pi-coding-agent/dist/bundle/cli.js")
        return [_installed("../node/bin/node"), program, "--model", "scripted/model", *words, "--print", prompt]

    def read(self, path):
        return self.use("read", {"path": path})

    def edit(self, path, old, new):
        return self.use("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})

    def write(self, path, text):
        return self.use("write", {"path": path, "content": text})

    def shell(self, command):
        return self.use("bash", {"command": command})

    def editd(self, tool, **arguments):
        return self.use(f"mcp__editd__{tool}", arguments)


HOSTS = {host.name: host for host in (Claude, Codex, Gemini, Opencode, Copilot, Pi)}
