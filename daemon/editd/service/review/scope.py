"""Whose work and which files a request about the record means.

A `client` parameter is a full name, the start of one, or "me". `paths` are files, folders and globs.
"""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Collection
from typing import NamedTuple

from editd.core.find.globs import Glob, is_glob
from editd.protocol.authors import PERSON, YOU
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.clients import Clients
from editd.service.history.history import History
from editd.system import paths
from editd.system.history import queries
from editd.system.subtree import and_above

Chooser = Callable[[str], bool]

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


async def authors_named(
    clients: Clients, history: History, client: Client, word: str, *, needs_history: bool = True
) -> Authors:
    """Only clients that are connected to the caller's workspace, or have records in it, count. A full name wins."""
    if word == "me":
        return Authors(word, [client.name], [client.name])
    known = await names_here(clients, history, client, needs_history=needs_history)
    if word == YOU and not client.is_agent:
        return Authors(word, [PERSON], known)
    return Authors(word, [word] if word in known else [name for name in known if name.startswith(word)], known)


async def names_here(clients: Clients, history: History, client: Client, *, needs_history: bool) -> list[str]:
    """Without `needs_history`, the connected clients will do if the history is off or has failed."""
    reach = client.reach()
    near = (other for other in clients if any(paths.is_within(root, top) for root in other.roots for top in reach))
    names = {client.name, *(other.name for other in near)}
    with contextlib.nullcontext() if needs_history else contextlib.suppress(Refusal):
        names.update(await history.authors_within(reach))
    return sorted(names)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MAX_LISTED]) + (
        f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    )


async def chooser(history: History, client: Client, asked: list[str] | None, known: Collection[str] = ()) -> Chooser:
    """Whether a real path is among the files, folders and globs that were asked for. They need not exist now.

    A name such as `[id].tsx` is no glob if it exists, is on record, or is among the `known` files or above one.
    """
    if asked is None:
        return lambda real: True
    tops = {meaning for path in asked for meaning in meanings(client, path)}
    entries = [client.entry_of(path) for path in asked if is_glob(path)]

    def is_name(db: sqlite3.Connection, entry: str) -> bool:
        return os.path.lexists(entry) or queries.knows(db, entry) or any(paths.is_within(real, entry) for real in known)

    globs = [Glob(client.name_of(entry)) for entry in entries if not await history.read(is_name, entry)]

    def is_chosen(real: str) -> bool:
        return any(above in tops for above in and_above(real)) or any(
            glob.matches(client.name_of(real)) for glob in globs
        )

    return is_chosen


def meanings(client: Client, path: str) -> list[str]:
    """A symlink has a history of its own, besides that of its target, which counts if it is within reach."""
    entry = client.entry_of(path)
    if os.path.islink(entry) and client.root_of(entry) and not client.root_of(paths.real(entry)):
        return [entry]
    return list(dict.fromkeys([client.resolve(path), client.resolve(path, as_entry=True)]))
