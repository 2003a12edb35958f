"""The handlers, one module a method family. Importing a module registers its handlers."""

import logging
import traceback
from typing import Any

from editd.protocol import arguments
from editd.protocol.errors import Refusal
from editd.protocol.methods import METHODS
from editd.service.clients.client import Client
from editd.service.methods import (  # noqa: F401
    apply,
    batch_read,
    caching,
    edit,
    glob,
    grep,
    history,
    image,
    read,
    search,
    status,
    text,
    together,
    undo,
    write,
)
from editd.service.methods.registry import HANDLERS
from editd.system import disk

log = logging.getLogger(__name__)


async def call(client: Client, method: str, given: object) -> dict[str, Any]:
    """Runs a method on arguments as they came over the wire. It raises nothing but a Refusal."""
    try:
        params = arguments.parse(METHODS[method].params, given, client.hub.settings.limits.operations)
        reply: dict[str, Any] = await HANDLERS[method](client, params)
    except Exception as error:
        refusal = _refusal_for(method, error)
        client.hub.counters.refusals[refusal.kind] += 1
        raise refusal from None
    return reply


def _refusal_for(method: str, error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError):
        return disk.refusal_for(error, method)
    if isinstance(error, MemoryError):
        return Refusal("too_large", "The daemon ran out of memory for this request. Ask for less at once.")
    # An exception's own message may quote a file, so only its type and place are logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s. Traceback:\n%s", method, type(error).__name__, place)
    return Refusal("io", f"editd has a bug: {type(error).__name__} in {method}. Read the file before you try again.")
