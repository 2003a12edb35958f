"""Who is connected, under which name."""

import os
import re
import time
from collections import OrderedDict
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from editd.protocol import params
from editd.protocol.authors import PERSON
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.sights import Sights
from editd.system import paths

_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,64}-[0-9a-f]{4,16}")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


KEPT_S = 24 * 3600.0
_MAX_KEPT_FILES = 1_000_000  # Of all departed clients together.
_MAX_LABEL = 200


class _Departed(NamedTuple):
    sights: Sights
    label: str | None
    left_at: float
    files: int


class Clients:
    """Gives each client a unique name, and keeps what it has been shown for a day after its connection ends.

    Parts that hold something for a client add themselves to `on_join` and `on_leave`. `authors` are the names in the
    history, which a new client must not get. A root that is `backed_up` need not exist any more.

    The exception is a *guest*: a command line that goes by a name which is not its alone, the person's or an agent's.
    Nothing that is kept under that name begins or ends with it.
    """

    def __init__(self, authors: Container[str], backed_up: Container[str]) -> None:
        self._authors, self._backed_up = authors, backed_up
        self._connected: dict[str, Client] = {}
        self._guests: set[Client] = set()
        self._departed: OrderedDict[str, _Departed] = OrderedDict()
        self._kept_files = 0
        self._not_packed: dict[str, Sights] = {}
        self.on_label: list[Callable[[str, str], object]] = []  # They get a name and its label.
        self.stored_label: Callable[[str], str | None] = lambda name: None
        self.on_join: list[Callable[[Client], object]] = []
        self.on_leave: list[Callable[[Client], object]] = []

    def __iter__(self) -> Iterator[Client]:
        """An agent is listed once, whatever runs in its shell."""
        return iter([*self._connected.values(), *(guest for guest in self._guests if not guest.agent)])

    def __contains__(self, client: Client) -> bool:
        return self._connected.get(client.name) == client

    def __len__(self) -> int:
        return len(self._connected)

    def join(self, hello: params.Hello, kind: str) -> Client:
        """`kind` is "native", "mcp", "editor", or "hook" for an agent that has no relay."""
        client = self._new(hello, self._name_for(hello), kind)
        if client.name in self._departed:
            client.sights, client.label, _, _ = self._take_departed(client.name)
        self.set_label(client, as_label(hello.label) if hello.label else client.label or self.stored_label(client.name))
        self._connected[client.name] = client
        return self._joined(client)

    def join_shell(self, hello: params.Hello, agent: Client | None) -> Client:
        """For the command line. In an agent's shell it is that agent, whatever it calls itself."""
        if agent is None and hello.name != PERSON:
            return self.join(hello, "native")
        client = self._new(hello, agent.name if agent else PERSON, "native")
        if agent:
            client.agent, client.sights = agent, agent.sights.in_shell
        self._guests.add(client)
        return self._joined(client)

    def set_label(self, client: Client, label: str | None) -> None:
        if label and label != client.label:
            client.label = label
            for listener in self.on_label:
                listener(client.name, label)

    def leave(self, client: Client) -> None:
        """Ends what the client holds. Call it again if the client's requests went on after the first call."""
        self._guests.discard(client)
        if client in self:
            del self._connected[client.name]
            self._keep(client)
        for listener in self.on_leave:
            listener(client)

    def expire(self, now: float) -> None:
        """Packs what departed clients saw. Forgets those that left over a day ago, and the earliest of too many."""
        while self._not_packed:
            self._not_packed.popitem()[1].pack()
        while self._departed:
            name, earliest = next(iter(self._departed.items()))
            if now - earliest.left_at < KEPT_S and self._kept_files <= _MAX_KEPT_FILES:
                return
            self._take_departed(name)

    def _new(self, hello: params.Hello, name: str, kind: str) -> Client:
        roots = [root if self._is_gone(root) else real_folder(root) for root in (hello.root, *(hello.roots or ()))]
        client = Client(name, kind, roots, hello.path_env)
        client.wants_progress = hello.progress
        return client

    def _joined(self, client: Client) -> Client:
        for listener in self.on_join:
            listener(client)
        return client

    def _is_gone(self, root: str) -> bool:
        return root in self._backed_up and not os.path.lexists(root) and paths.real(root) == root

    def _keep(self, client: Client) -> None:
        """A client that was shown nothing needs no record, so passing commands cannot push others out."""
        if files := len(client.sights):
            self._departed[client.name] = _Departed(client.sights, client.label, time.monotonic(), files)
            self._kept_files += files
            self._not_packed[client.name] = client.sights  # Not yet: a series of shell commands comes back at once.

    def _take_departed(self, name: str) -> _Departed:
        departed = self._departed.pop(name)
        self._kept_files -= departed.files
        self._not_packed.pop(name, None)
        return departed

    def _name_for(self, hello: params.Hello) -> str:
        if hello.resume and _NAME.fullmatch(hello.resume) and hello.resume not in self._connected:
            return hello.resume
        stem = _UNPRINTABLE.sub("?", hello.name[:64])
        for size in (2, 2, 3, 4, 8):
            name = f"{stem}-{os.urandom(size).hex()}"
            if not (name in self._connected or name in self._departed or name in self._authors):
                break
        return name


def as_label(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text[:_MAX_LABEL])


def real_folder(root: str) -> str:
    try:
        if os.path.isabs(root) and os.path.isdir(real := paths.real(root)):
            return real
    except ValueError:
        pass
    raise Refusal("invalid_params", f"{root[:200]!r} is not the absolute path of a folder. Pass one as the root.")
