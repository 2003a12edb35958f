"""A native client that outlives its connections.

A request is sent again only if that is harmless: it changes nothing, or its last byte never left this process.
"""

from __future__ import annotations

import time

from editd.protocol import locations
from editd_client import codec
from editd_client.connect import ATTEMPTS, connect
from editd_client.link import Link, silent, unreachable
from editd_client.root import search_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Session:
    """For one thread at a time. `notify` gets each notification's method and params as they are read."""

    def __init__(
        self,
        hello: dict[str, Any],
        notify: Callable[[str, dict[str, Any]], None],
        address: str | None = None,
        start: bool = True,
        timeout: float | None = None,
    ) -> None:
        self.address = address or locations.socket_path()
        self.link: Link | None = None
        self.name = ""
        self.is_agent = False  # It is a command line in an agent's shell.
        self._hello = {"path_env": search_path(), **hello}
        self._notify = notify
        self._start = start
        self._timeout = timeout
        self._subscription: dict[str, Any] | None = None
        self._last_id = 0

    def open(self, start: bool = True) -> Link:
        """The link, or a new one if the daemon has gone away."""
        self.catch_up()
        if self.link is None:
            self.link, greeting = connect(self.address, self._greet, self._start and start)
            if self._subscription is not None:
                self._notify("files/changed", {"clock": greeting["clock"], "changes": [], "reset": True})
        return self.link

    def disconnect(self) -> None:
        if self.link:
            self.link.close()
        self.link = None

    def catch_up(self) -> None:
        """Hands on the notifications that have arrived, and drops a link that has ended."""
        while link := self.link:
            while line := link.next_line():
                self._take(line)
            if not link.pull():
                if link.ended:
                    self.disconnect()
                return

    def call(self, method: str, params: Any) -> Any:
        self._last_id += 1
        request = codec.encode({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        for _ in range(ATTEMPTS):
            if reply := self._attempt(method, request):
                break
        else:
            raise unreachable(f"The daemon went away each time it was sent this {method}. Run `editd doctor`.")
        if "error" in reply:
            from editd_client.errors import refusal

            raise refusal(reply["error"])
        if method in ("subscribe", "unsubscribe"):
            self._subscription = params if method == "subscribe" else None
        return reply["result"]

    def _greet(self, link: Link) -> dict[str, Any]:
        hello = {**self._hello, "resume": None if self.is_agent else self.name or None}
        try:
            greeting: dict[str, Any] = link.ask("hello", hello)
        except Exception as error:
            if getattr(error, "kind", "") != "invalid_params" or not hello.pop("shell", False):
                raise
            greeting = link.ask("hello", hello)  # An older daemon has to give its version before it is replaced.
        self.name, self.is_agent = greeting["client"], greeting.get("agent", False)
        return greeting if self._subscription is None else greeting | link.ask("subscribe", self._subscription)

    def _attempt(self, method: str, request: bytes) -> dict[str, Any] | None:
        """The reply, or None if the request should be sent again."""
        link = self.open()
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        sent = False
        try:
            sent = _sent(link, request, deadline)
            # Also after a failed send: the daemon says why before it hangs up on an oversized message.
            while (reply := self._take(link.read_line(deadline))) is None:
                pass
        except BaseException as error:
            self.disconnect()  # After Ctrl-C too, since half a message may be on its way.
            if not isinstance(error, ConnectionError | TimeoutError):
                raise
            if sent and _is_change(method):
                from editd_client.errors import outcome_unknown

                raise outcome_unknown(method) from None
            if isinstance(error, TimeoutError):
                raise silent(self.address) from None
            return None
        return reply

    def _take(self, line: bytes) -> dict[str, Any] | None:
        """The message, if it answers the latest request. One that the daemon could not parse is answered with no id."""
        message: dict[str, Any] = codec.decode(line)
        if "method" in message:
            self._notify(message["method"], message.get("params", {}))
            return None
        return message if message.get("id") in (self._last_id, None) else None


def _is_change(method: str) -> bool:
    """Whether a method must not be repeated. One that only a newer daemon knows might be a change."""
    from editd.protocol.methods import METHODS

    return method not in METHODS or METHODS[method].changes


def _sent(link: Link, request: bytes, deadline: float | None) -> bool:
    try:
        link.send(request, deadline)
    except ConnectionError:
        return False
    return True
