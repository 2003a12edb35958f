"""Gets a greeted link to a daemon that is at least as new as this client."""

from __future__ import annotations

import time

from editd.protocol import VERSION
from editd_client.link import PATIENCE_S, Link, dial, silent, unreachable
from editd_client.versions import is_older

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

ATTEMPTS = 4  # For one request. If it is what kills the daemon, it must not do so for ever.
_FIRST_PAUSE_S = 0.005


def connect(address: str, greet: Callable[[Link], dict[str, Any]], start: bool = True) -> tuple[Link, dict[str, Any]]:
    """A link, and the daemon's answer to `greet`, which has its `version`."""
    may_replace = start
    pause = _FIRST_PAUSE_S
    while pause < PATIENCE_S / 4:
        link = dial(address) or _started(address, start)
        if (greeting := _greeted(link, address, greet)) is None:
            time.sleep(pause)  # A daemon that is stopping turns clients away for a while.
            pause *= 2
            continue
        if not (may_replace and is_older(greeting["version"], VERSION)):
            return link, greeting
        from editd_client import lifecycle

        link.close()
        lifecycle.replace_older(address)
        may_replace = False
    raise unreachable(f"The daemon on {address} closes every connection. Run `editd doctor`.")


def _started(address: str, start: bool) -> Link:
    if not start:
        raise unreachable(f"No daemon is running on {address}. `editd serve` starts one.")
    from editd_client import lifecycle

    return lifecycle.start(address)


def _greeted(link: Link, address: str, greet: Callable[[Link], dict[str, Any]]) -> dict[str, Any] | None:
    """None if the daemon was just going away."""
    try:
        return greet(link)
    except BaseException as error:
        link.close()
        if isinstance(error, ConnectionError):
            return None
        if isinstance(error, TimeoutError | ValueError):
            raise silent(address) from None
        raise
