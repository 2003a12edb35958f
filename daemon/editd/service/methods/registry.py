"""Which handler serves which declared method."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from editd.protocol.declare import Method
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.view.snapshots import Snapshot

R = TypeVar("R")
Handler = Callable[[Hub, Client, Any], Awaitable[R]]

HANDLERS: dict[str, Handler[Any]] = {}


def handles(method: Method[..., R]) -> Callable[[Handler[R]], Handler[R]]:
    def register(handler: Handler[R]) -> Handler[R]:
        HANDLERS[method.name] = handler
        return handler

    return register


def forward(method: Method[..., R], part: Callable[[Hub], Callable[[Client, Any], Awaitable[R]]]) -> None:
    """For a method that one part of the hub answers by itself."""
    HANDLERS[method.name] = lambda hub, client, asked: part(hub)(client, asked)


def in_snapshot(method: Method[..., R], answer: Callable[[Snapshot, Any], Awaitable[R]]) -> None:
    """For a method that only looks at many files."""

    @handles(method)
    async def handler(hub: Hub, client: Client, asked: Any) -> R:
        with hub.snapshots.take(client) as snapshot:
            return await answer(snapshot, asked)
