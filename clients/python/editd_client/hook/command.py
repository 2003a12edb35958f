"""Runs one hook. Whatever goes wrong, it says nothing and exits with 0, since hosts take other statuses for denials."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` spends its time on building enums.
import os
import sys
import time

from editd.protocol import HOOK_PREFIX, locations
from editd_client import codec
from editd_client.link import dial
from editd_client.root import find_root, wire_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

LIMIT_S = 8  # For all of it, a daemon's start included.
_ANSWER_S = 4


def hook(values: dict[str, Any]) -> NoReturn:
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.alarm(LIMIT_S)
    try:
        _run(values["host"], values.get("name"))
    finally:
        os._exit(0)  # This drops any exception, and saves the interpreter's shutdown.


def _run(host: str, name: str | None) -> None:
    dialect = __import__(f"editd_client.hook.{host}", fromlist=["event"])
    payload = codec.decode(sys.stdin.buffer.read())
    if (event := dialect.event(payload)) is None:
        return
    verdict = _ask({**event, "host": host, "name": name, "root": _root_of(event["cwd"])})
    if verdict.get("denial") and verdict.get("context"):
        verdict["denial"] += "\n" + verdict["context"]
    if verdict.get("denial") or (verdict.get("context") and event["takes_context"]):
        sys.stdout.buffer.write(codec.encode(dialect.answer(payload, verdict)))
        sys.stdout.buffer.flush()


def _root_of(cwd: str) -> str:
    """A command may have removed the folder. That is no reason to drop the event of an agent that has its root."""
    try:
        os.chdir(cwd.encode(errors="surrogateescape"))
    except FileNotFoundError:
        return cwd
    return wire_name(find_root())


def _ask(event: dict[str, Any]) -> Any:
    address = locations.socket_path()
    if (link := dial(address)) is None:
        if event["moment"] in ("stop", "end"):
            return {}  # A new daemon would have nothing to end.
        from editd_client import lifecycle

        link = lifecycle.start(address)
    deadline = time.monotonic() + _ANSWER_S
    link.send(HOOK_PREFIX + codec.encode(event), deadline)
    return codec.decode(link.read_line(deadline))
