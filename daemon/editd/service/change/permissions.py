"""Whether a client may change a path just now."""

from editd.service.clients.client import Client
from editd.service.clients.reservations import Reservations


class Permissions:
    """The one check for every way of changing a file. The path's place is checked earlier, when it is resolved."""

    def __init__(self, reservations: Reservations) -> None:
        self._reservations = reservations

    def require_changeable(self, client: Client, real: str) -> None:
        if held := self._reservations.covering(real, besides=client):
            raise held.refusal(client.name_of(real))
