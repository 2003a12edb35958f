"""Fixtures for the clients: an MCP host, a terminal, and daemons of other versions."""

import contextlib
import itertools
import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

from support.daemon import EDITD
from support.waiting import PATIENCE


@pytest.fixture(autouse=True)
def _no_real_host_config(monkeypatch):
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
        "PI_CODING_AGENT_DIR",
        "DBUS_SESSION_BUS_ADDRESS",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def needs():
    """The path of a program. Where it is missing the test is skipped, except in CI."""

    def find(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def editd(daemon, work):
    """Runs the command line against the shared daemon."""
    return lambda *words, cwd=".", **more: daemon.cli(*words, cwd=work.root / cwd, **more)


@pytest.fixture
def alone(own_daemon, work):
    """Runs the command line with a home and a socket of its own, and no daemon yet."""
    return lambda *words, **more: own_daemon.cli(*words, cwd=work.root, **more)


@pytest.fixture
def private(own_daemon, monkeypatch):
    """Makes `own_daemon` the one that an SDK client in this process reaches or starts."""
    for name, value in own_daemon.env.items():
        monkeypatch.setenv(name, value)
    return own_daemon


@pytest.fixture
def as_version():
    """The command for the real daemon, calling itself another version."""
    code = "import runpy, editd.protocol as p; p.VERSION = {!r}; runpy.run_module('editd', run_name='__main__')"
    return lambda version: (sys.executable, "-P", "-c", code.format(version))


@pytest.fixture
def spawn(work):
    """Starts editd with pipes, and ends it after the test."""
    with contextlib.ExitStack() as stack:

        def start(daemon, *words, **popen):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = subprocess.Popen([EDITD, *words], cwd=work.root, **{"env": daemon.env, **pipes, **popen})
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def on_terminal(daemon, spawn):
    """Runs editd with a terminal for its output, and returns what that showed."""

    def run(*words, **env):
        ours, theirs = pty.openpty()
        env = {**daemon.env, "TERM": "xterm", "NO_COLOR": "", **env}
        process = spawn(daemon, *words, stdout=theirs, stderr=theirs, env=env)
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
        assert process.wait(PATIENCE) == 0, shown
        return shown.decode()

    return run


class Host:
    def __init__(self, process):
        self.process = process
        self.ids = itertools.count(1)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, request_id=None, **params):
        request_id = next(self.ids) if request_id is None else request_id
        self.write(json.dumps({"method": method, "params": params, "jsonrpc": "2.0", "id": request_id}).encode())
        return request_id

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def call(self, method, **params):
        request_id = self.send(method, **params)
        reply = self.receive()
        assert reply["id"] == request_id, reply
        return reply["result"]

    def initialize(self):
        me = {"name": "host", "version": "1"}
        self.call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        self.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')
        return self

    def send_tool(self, name, /, **arguments):
        return self.send("tools/call", name=name, arguments=arguments)

    def tool(self, name, /, **arguments):
        return self.unpacked(self.call("tools/call", name=name, arguments=arguments))

    @staticmethod
    def unpacked(result):
        head, _, text = result["content"][0]["text"].partition("\n")
        return {**json.loads(head), "text": text, "isError": result.get("isError", False)}


@pytest.fixture
def relay(spawn):
    """Starts `editd mcp`, and returns its host, which has said nothing yet."""
    return lambda daemon, *options: Host(spawn(daemon, "mcp", *options))
