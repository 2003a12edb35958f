"""Whether a client may change a path just now."""

import os
from collections.abc import Iterable

from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.fences import Fences
from editd.service.clients.reservations import Reservations
from editd.system import paths


class Permissions:
    """The one check for every way of changing a file. The path's place is checked earlier, when it is resolved."""

    def __init__(self, fences: Fences, reservations: Reservations | None, may_make_root: bool = False) -> None:
        self._fences, self._reservations, self._may_make_root = fences, reservations, may_make_root

    def require_changeable(self, client: Client, real: str) -> None:
        # Saving would make a missing root again, as a parent.
        may_lack_root = not (self._may_make_root or os.access(real, os.F_OK))
        if may_lack_root and (root := client.root_of(real)) and not os.path.isdir(root):
            message = f"The workspace {root} has been moved or deleted. Start again in the folder where it is now."
            raise Refusal("not_found", message)
        self.require_unfenced(client, real)

    def require_unfenced(self, client: Client, real: str) -> None:
        self._fences.require_open(client, real)
        if self._reservations and (held := self._reservations.covering(real, client)):
            raise held.refusal(client.name_of(real))

    def require_unpaused(self, client: Client, places: Iterable[str]) -> None:
        """For a command that may write at or beneath those paths."""
        if any(self._fences.is_paused(client, real) for real in (client.root, *places)):
            message = "The user has paused you, and this command may change files. Change none, and tell the user."
            raise Refusal("protected", message, paused=True)

    def fenced_near(self, client: Client, folder: str) -> set[str]:
        """The tops of the protections and others' reservations that may cover something in a folder."""
        held = self._reservations.of_others(client) if self._reservations else []
        reserved = (one.scope.top for one in held if paths.are_nested(one.scope.top, folder))
        return {*reserved, *(one.top for one in self._fences.protected_near([folder]))}

    def for_change(self, method: str, *, is_forced: bool) -> "Permissions":
        """A forced change passes reservations, and one that takes changes back may bring a whole workspace back."""
        return Permissions(self._fences, None if is_forced else self._reservations, method in ("undo", "restore"))
