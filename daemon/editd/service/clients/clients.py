"""Who is connected, under which name."""

import os
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from editd.protocol import params
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.system import paths

if TYPE_CHECKING:
    from editd.service.hub import Hub

_RESUMABLE, _RESUMABLE_FILES = 256, 20_000
_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,64}-[0-9a-f]{4,16}")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Clients:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._connected: dict[str, Client] = {}
        self._departed: OrderedDict[str, OrderedDict[str, str | None]] = OrderedDict()  # What each had seen.
        self.listeners: list[Callable[[], None]] = []  # Told whenever a client joins or leaves.

    def __iter__(self) -> Iterator[Client]:
        return iter(list(self._connected.values()))

    def __len__(self) -> int:
        return len(self._connected)

    def join(self, hello: params.Hello, kind: str) -> Client:
        """`kind` is "native", "mcp" or "editor"."""
        roots = [real_folder(root) for root in (hello.root, *(hello.roots or ()))]
        client = Client(self._hub, self._name_for(hello), kind, roots, hello.path_env)
        client.seen = self._departed.pop(client.name, client.seen)
        client.wants_progress = hello.progress
        self._connected[client.name] = client
        self._hub.workspaces.use(client, client.root)
        self._changed()
        return client

    def leave(self, client: Client) -> None:
        if self._connected.get(client.name) is not client:
            return
        del self._connected[client.name]
        while len(self._departed) >= _RESUMABLE or sum(map(len, self._departed.values())) > _RESUMABLE_FILES:
            self._departed.popitem(last=False)
        # The client is part of a cycle with its connection, and may wait long for the collector.
        self._departed[client.name], client.seen = client.seen, OrderedDict()
        self._hub.claims.drop_all(client)
        self._hub.reservations.release(client)
        self._hub.subscriptions.end(client)
        self._hub.workspaces.leave(client)
        self._changed()

    def _name_for(self, hello: params.Hello) -> str:
        if hello.resume and _NAME.fullmatch(hello.resume) and hello.resume not in self._connected:
            return hello.resume
        stem = _UNPRINTABLE.sub("?", hello.name[:64])
        for size in (2, 2, 3, 4, 8):
            name = f"{stem}-{os.urandom(size).hex()}"
            if not (name in self._connected or name in self._departed or name in self._hub.history.authors):
                break
        return name

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()


def real_folder(root: str) -> str:
    try:
        if os.path.isabs(root) and os.path.isdir(real := paths.real(root)):
            return real
    except ValueError:
        pass
    raise Refusal("invalid_params", f"{root[:200]!r} is not the absolute path of a folder. Pass one as the root.")
