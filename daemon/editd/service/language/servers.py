"""All servers: one for each workspace and language, whichever clients use it."""

from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent
from editd.service.language.server import Server
from editd.service.view.current import View
from editd.system import paths
from editd.system.language.catalog import Catalog, Language

_MAX_SERVERS = 12


class Servers:
    """Finds a file's server, and passes each change on to the servers of the workspaces that hold the file.

    Past a number of servers, those that were used longest ago are stopped early.
    """

    def __init__(self, chosen: settings.Servers, view: View) -> None:
        self.catalog = Catalog(chosen)
        self._settings, self._view = chosen, view
        self._servers: dict[tuple[str, Language], Server] = {}

    def language_of(self, client: Client, real: str) -> Language | None:
        return self.catalog.language_of(real, client.root_of(real) or client.root)

    def server_for(self, client: Client, real: str) -> Server:
        """Take its turn before awaiting anything else: a server that is not in use may be dropped."""
        root = client.root_of(real) or client.root
        if not (language := self.catalog.language_of(real, root)):
            raise Refusal("unavailable", self.catalog.why_none(client.name_of(real)))
        if (root, language) not in self._servers:
            self._make_room()
            self._servers[root, language] = Server(language, root, self.catalog, self._view, self._settings)
        return self._servers[root, language]

    def on_change(self, event: ChangeEvent) -> None:
        for server in self._servers.values():
            if paths.are_nested(event.real, server.root):
                server.on_change(event)

    def _make_room(self) -> None:
        idle = (server for server in self._servers.values() if not server.is_in_use)
        for server in sorted(idle, key=lambda server: (server.is_running, server.used_at)):
            if len(self._servers) >= _MAX_SERVERS or not server.is_running:
                self._servers.pop((server.root, server.language)).stop()
