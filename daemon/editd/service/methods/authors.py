"""Whom a `client` parameter means: a full name, the start of one, or "me"."""

import contextlib
from typing import NamedTuple

from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.system import paths

_MAX_LISTED = 20


class Authors(NamedTuple):
    """The names that a `client` parameter fits, among all those `known` in the workspace."""

    word: str
    names: list[str]
    known: list[str]

    @property
    def hint(self) -> str:
        """What to say if it fits none."""
        return f"No client here has a name that starts with {self.word[:80]!r}. There are: {_listed(self.known)}."

    def only(self) -> str:
        """The one name, for a method that must not act on several clients' work."""
        if not self.names:
            raise Refusal("not_found", self.hint, hint=self.hint)
        if len(self.names) > 1:
            message = f"{self.word[:80]!r} fits {len(self.names)} clients: {_listed(self.names)}. Name one in full."
            raise Refusal("ambiguous", message, match_count=len(self.names), clients=self.names[:_MAX_LISTED])
        return self.names[0]


async def authors_named(hub: Hub, client: Client, word: str, *, needs_history: bool = True) -> Authors:
    """Only clients that are connected to the caller's workspace, or have records in it, count. A full name wins."""
    if word == "me":
        return Authors(word, [client.name], [client.name])
    known = await names_here(hub, client, needs_history=needs_history)
    return Authors(word, [word] if word in known else [name for name in known if name.startswith(word)], known)


async def names_here(hub: Hub, client: Client, *, needs_history: bool) -> list[str]:
    """Without `needs_history`, the connected clients will do if the history is off or has failed."""
    reach = client.reach()
    near = (other for other in hub.clients if any(paths.is_within(root, top) for root in other.roots for top in reach))
    names = {client.name, *(other.name for other in near)}
    with contextlib.nullcontext() if needs_history else contextlib.suppress(Refusal):
        names.update(await hub.history.authors_within(reach))
    return sorted(names)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MAX_LISTED]) + (
        f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    )
