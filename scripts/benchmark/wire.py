"""Bare clients for the native dialect and for MCP, so that a measure holds as little of its own time as it can."""

import json
import os
import select
import socket
import subprocess
from collections import deque
from pathlib import Path
from typing import Any

from benchmark.timing import PATIENCE_S, WrongResult, check

Json = dict[str, Any]


class Refused(WrongResult):
    pass


class Lines:
    """Lines from a pipe or a socket, with a bound on the wait."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poller = select.poll()
        self._poller.register(descriptor, select.POLLIN)
        self._lines: deque[bytes] = deque()
        self._rest = b""

    def next(self) -> bytes:
        while not self._lines:
            check(self._poller.poll(PATIENCE_S * 1000), "an answer comes")
            check(data := os.read(self._descriptor, 1 << 16), "the other side stays connected")
            *whole, self._rest = (self._rest + data).split(b"\n")
            self._lines.extend(whole)
        return self._lines.popleft()


class Rpc:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._lines = Lines(incoming)
        self._outgoing = outgoing
        self._count = 0
        self._notifications: deque[Json] = deque(maxlen=100)

    def send(self, method: str, params: Json, *, is_request: bool = True) -> None:
        self._count += 1
        message = {"jsonrpc": "2.0", "method": method, "params": params, **({"id": self._count} if is_request else {})}
        data = json.dumps(message).encode() + b"\n"
        while data:
            data = data[os.write(self._outgoing, data) :]

    def reply(self) -> Json:
        while "method" in (message := json.loads(self._lines.next())):
            self._notifications.append(message)
        return dict(message)

    def result(self) -> Json:
        if "error" in (message := self.reply()):
            raise Refused(str(message["error"])[:300])
        return dict(message["result"])

    def call(self, method: str, /, **params: Any) -> Json:
        self.send(method, params)
        return self.result()

    def error(self, method: str, /, **params: Any) -> Json:
        self.send(method, params)
        check("error" in (message := self.reply()), f"{method} is refused")
        return dict(message["error"])

    def notification(self) -> Json:
        return self._notifications.popleft() if self._notifications else dict(json.loads(self._lines.next()))


class Native(Rpc):
    def __init__(self, address: str, root: str, path_env: str | None = None) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(address)
        super().__init__(self.socket.fileno(), self.socket.fileno())
        self.call("hello", root=root, name="bench", path_env=path_env)

    def edit(self, file: Path, old: str, new: str) -> Json:
        return self.call("edit", path=str(file), old_string=old, new_string=new)


class Mcp(Rpc):
    """A host that has initialised its server and listed the tools."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        super().__init__(process.stdout.fileno(), process.stdin.fileno())
        self.process = process
        host = {"name": "bench", "version": "1"}
        self.call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=host)
        self.send("notifications/initialized", {}, is_request=False)
        self.tools: list[Json] = self.call("tools/list")["tools"]

    def tool(self, name: str, arguments: Json) -> str:
        """The text that the model would see."""
        result = self.call("tools/call", name=name, arguments=arguments)
        text = "\n".join(block.get("text", "") for block in result["content"])
        if result.get("isError"):
            raise Refused(text[:300])
        return text
