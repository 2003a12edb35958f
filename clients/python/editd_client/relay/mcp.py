"""`editd mcp`: carries MCP between a host and the daemon, and hides the daemon's restarts.

Only whole lines pass, and neither direction ever waits for the other. Each request is kept until it is answered. If
the daemon goes away, a change that it may have received is answered as of unknown outcome, and the rest are sent
again.

A relay connects once, as it starts, and loads none of editd's modules after that. When it has a request and no link, it
starts itself anew with its state (`restart.py`). So a stopped daemon stays stopped, and after an upgrade the new daemon
meets a new relay.
"""

from __future__ import annotations

import _socket
import os
import select
import time

from editd.protocol import RELAY_PREFIX, locations
from editd_client import codec
from editd_client.cli.grammar import Usage
from editd_client.connect import ATTEMPTS, connect
from editd_client.errors import EditdError, outcome_unknown
from editd_client.link import PATIENCE_S, Link, unreachable
from editd_client.relay import answers, restart
from editd_client.relay.batches import Batches
from editd_client.relay.host import Host
from editd_client.root import find_root, search_path, wire_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from editd_client.cli.grammar import Values

_BACKLOG_BYTES = 64 << 20  # In each direction. Past it, the relay stops reading from the side that is ahead.
_RESPONSE = b'{"jsonrpc":"2.0","id":'
_REVISION_WITH_BATCHES = "2025-03-26"
_GONE = select.POLLERR | select.POLLHUP | select.POLLNVAL


class Message:
    """A line from the host. `id` is None unless it is a request."""

    def __init__(self, line: bytes, attempts: int = 0) -> None:
        self.line = line
        self.sent = False
        self.attempts = attempts
        try:
            body = codec.decode(line)
        except ValueError:
            body = None  # The daemon words the error.
        self.method = _member(body, "method", str)
        self.id = _member(body, "id", int | float | str) if self.method else None
        params = _member(body, "params", dict)
        self.tool = _member(params, "name", str) if self.method == "tools/call" else None
        self.revision = _member(params, "protocolVersion", str) if self.method == "initialize" else None
        self.cancels = (
            _member(params, "requestId", int | float | str) if self.method == "notifications/cancelled" else None
        )


def _member(body: Any, name: str, kind: Any) -> Any:
    value = body.get(name) if isinstance(body, dict) else None
    return value if isinstance(value, kind) else None


def _answered_id(line: bytes) -> object:
    """Only the start of a response is parsed, however long the rest."""
    if not line.startswith(_RESPONSE):
        return None
    try:
        return codec.decode(line[len(_RESPONSE) : line.index(b',"', len(_RESPONSE))])
    except ValueError:  # The id is text that ends in a comma.
        return codec.decode(line)["id"]


class Relay:
    """One host's connection to whichever daemon is running. The arguments are those that `state` gives."""

    def __init__(self, options: dict[str, Any], **state: Any) -> None:
        self._options = options  # The first line of each link.
        # What the latest daemon has said: which tools only read, and how large a message may be.
        self._greeting = state.get("greeting", {"reads": [], "message_bytes": _BACKLOG_BYTES})
        self._revision: str | None = state.get("revision")
        self._initialize: bytes | None = state.get("initialize")  # The host's line, once it has been accepted.
        self._queue = [Message(*queued) for queued in state.get("queue", ())]
        self._queued_bytes = sum(len(message.line) for message in self._queue)
        self._unanswered: dict[object, Message] = {each.id: each for each in self._queue if each.id is not None}
        self._host = Host(*state.get("host", ()))
        self._batches = Batches(self._host.write, state.get("batches", []))
        self._link: Link | None = None
        # The answer to a malformed line has no id to wait for, so the relay waits for the link's end instead.
        self._sent_malformed = any(message.method is None for message in self._queue)
        self._sending: memoryview | None = None  # What is left of the first in the queue.

    def state(self) -> dict[str, Any]:
        """All of a relay that has no link. The next release reads this, so it holds plain values only."""
        return {
            "options": self._options,
            "greeting": self._greeting,
            "revision": self._revision,
            "initialize": self._initialize,
            "queue": [(message.line, message.attempts) for message in self._queue],
            "batches": self._batches.unfinished,
            "host": self._host.state(),
        }

    def run(self) -> bool:
        """Returns true when it needs a new link, and false when the host is done."""
        host = self._host
        while not host.ended or self._has_more_for_host():
            if self._queue and self._link is None:
                return True
            ready = self._wait()
            if ready.get(1, 0) & _GONE:
                break
            # The daemon comes first, so that no change is sent to one that is known to be dead.
            if self._link and self._link.socket.fileno() in ready:
                self._from_daemon(self._link)
            if 0 in ready:
                for line, is_whole in host.read(self._greeting["message_bytes"]):
                    self._from_host(line, is_whole)
            self._to_daemon()
            host.flush()
        return False

    def _has_more_for_host(self) -> bool:
        return bool(self._unanswered or self._queue or self._host.unwritten or (self._sent_malformed and self._link))

    def _wait(self) -> dict[int, int]:
        poller = select.poll()
        has_room = len(self._host.unwritten) < _BACKLOG_BYTES
        poller.register(1, select.POLLOUT if self._host.unwritten else 0)
        if has_room and not self._host.ended and self._queued_bytes < _BACKLOG_BYTES:
            poller.register(0, select.POLLIN)
        if self._link and has_room:
            poller.register(self._link.socket, select.POLLIN | (select.POLLOUT if self._queue else 0))
        return dict(poller.poll())

    def _from_host(self, line: bytes, is_whole: bool) -> None:
        if not is_whole:
            self._host.write(answers.too_large(line, self._greeting["message_bytes"]))
        elif self._revision == _REVISION_WITH_BATCHES and line.lstrip().startswith(b"["):
            for part in self._batches.split(line):
                self._pass_on(part)
        else:
            self._pass_on(line)

    def _pass_on(self, line: bytes) -> None:
        # On an idle link the line goes first, and is parsed while the daemon works on it.
        unsent = self._send_at_once(line)
        message = Message(line)
        self._sent_malformed |= message.method is None
        self._revision = message.revision or self._revision
        if self._unanswered.pop(message.cancels, None):
            self._batches.answer(message.cancels, None)
        if self._link is None and message.method and message.id is None:
            return  # A notification is no reason to start the daemon.
        if self._link is None and message.method == "ping":
            self._batches.answer(message.id, codec.encode({"jsonrpc": "2.0", "id": message.id, "result": {}}))
            return
        if message.id is not None:
            self._unanswered[message.id] = message
        if unsent is not None and not unsent:
            message.sent = True
            return
        self._sending = unsent or self._sending
        self._queue.append(message)
        self._queued_bytes += len(line)

    def _send_at_once(self, line: bytes) -> memoryview | None:
        """What is left of the line, or None if it has to wait its turn."""
        try:
            return self._link.push(memoryview(line)) if self._link and not self._queue else None
        except OSError:
            return None

    def _to_daemon(self) -> None:
        if self._link is None:
            return
        try:
            while self._queue:
                self._sending = self._link.push(self._sending or memoryview(self._queue[0].line))
                if self._sending:
                    return
                message = self._queue.pop(0)
                message.sent = True
                self._queued_bytes -= len(message.line)
            if self._host.ended:
                self._link.socket.shutdown(_socket.SHUT_WR)  # The daemon answers what it has, and closes.
        except OSError:
            return  # The link's end shows when it is read, after the replies that are still in it.

    def _from_daemon(self, link: Link) -> None:
        link.pull()
        while line := link.next_line():
            if self._is_for_relay(line):
                continue
            request_id = _answered_id(line)
            self._batches.answer(request_id, line)
            self._host.flush()
            request = self._unanswered.pop(request_id, None)
            if request and request.method == "initialize" and "result" in codec.decode(line):
                self._initialize = request.line
        if link.ended:
            link.close()
            self._link = None
            self._requeue()

    def _is_for_relay(self, line: bytes) -> bool:
        if not line.startswith(RELAY_PREFIX):
            return False
        if name := codec.decode(line[len(RELAY_PREFIX) :]).get("client"):
            self._options["resume"] = name
        return True

    def _requeue(self) -> None:
        for request in list(self._unanswered.values()):
            request.attempts += 1
            if request.sent and request.tool and request.tool not in self._greeting["reads"]:
                self._fail(request, outcome_unknown(request.tool))
            elif request.attempts >= ATTEMPTS:
                message = "The daemon went away each time it was sent this request. Run `editd doctor`."
                self._fail(request, unreachable(message))
            request.sent = False
        self._queue = list(self._unanswered.values())
        self._queued_bytes = sum(len(request.line) for request in self._queue)
        self._sending = None

    def _fail(self, request: Message, error: EditdError) -> None:
        del self._unanswered[request.id]
        self._batches.answer(request.id, answers.failure(request.id, request.line, request.tool is not None, error))

    def fail_all(self, problem: Exception) -> None:
        for request in list(self._unanswered.values()):
            self._fail(request, EditdError(str(problem)))
        self._requeue()

    def connect(self) -> None:
        link, greeting = connect(locations.socket_path(), self._greet)
        if "error" in greeting:
            link.close()
            raise Usage(greeting["error"])
        self._link = link
        self._greeting |= greeting

    def _greet(self, link: Link) -> dict[str, Any]:
        deadline = time.monotonic() + PATIENCE_S
        link.send(RELAY_PREFIX + codec.encode(self._options), deadline)
        greeting: dict[str, Any] = codec.decode(link.read_line(deadline).removeprefix(RELAY_PREFIX))
        if "error" not in greeting and self._initialize:
            link.send(self._initialize, deadline)
            while self._is_for_relay(link.read_line(deadline)):
                pass  # The next line is the answer, which the host has had already.
        return greeting


def mcp(values: Values) -> None:
    if state := restart.inherited():
        relay = Relay(**state)
        state.clear()  # It may hold large requests.
        try:
            relay.connect()
        except (EditdError, Usage) as problem:
            relay.fail_all(problem)
    else:
        relay = Relay({**values, "root": wire_name(find_root(values.get("root"))), "path_env": search_path()})
        relay.connect()
    while _run(relay):
        relay.fail_all(restart.start_anew(relay.state()))


def _run(relay: Relay) -> bool:
    was_blocking = os.get_blocking(1)
    os.set_blocking(1, os.isatty(1))  # A terminal is shared with the shell, and never stays full.
    try:
        return relay.run()
    except ConnectionError:
        return False  # The host is gone.
    finally:
        os.set_blocking(1, was_blocking)
