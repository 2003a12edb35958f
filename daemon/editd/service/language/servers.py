"""All servers: one for each workspace and language, whichever clients use it."""

from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.fences import Fences
from editd.service.files.events import ChangeEvent
from editd.service.language.server import Server
from editd.service.view.current import View
from editd.system import paths
from editd.system.language.catalog import Catalog, Language

_MAX_SERVERS = 12


class Servers:
    """Finds a file's server, and passes each change on to the servers of the workspaces that hold the file.

    Past a number of servers, those that were used longest ago are stopped early. In a project that is not trusted,
    agents share one server and everyone else another, since the person's may be running the project's code.
    """

    def __init__(self, chosen: settings.Servers, view: View, fences: Fences) -> None:
        self.catalog = Catalog(chosen)
        self._settings, self._view, self._fences = chosen, view, fences
        self._servers: dict[tuple[str, Language, bool], Server] = {}

    def language_of(self, client: Client, real: str) -> Language | None:
        return self.catalog.language_of(real, client.root_of(real) or client.root)

    def server_for(self, client: Client, real: str) -> Server:
        """Take its turn before awaiting anything else: a server that is not in use may be dropped."""
        root = client.root_of(real) or client.root
        if not (language := self.catalog.language_of(real, root)):
            raise Refusal("unavailable", self.catalog.why_none(client.name_of(real)))
        key = (root, language, self._fences.caller(client).is_barred_from(root))
        if key not in self._servers:
            self._make_room()
            self._servers[key] = Server(language, root, self.catalog, self._view, self._fences, self._settings)
        return self._servers[key]

    def follow_trust(self) -> None:
        """Kills the servers that were started under another trust than today's, even in the middle of a request."""
        for server in self._servers.values():
            server.follow_trust()

    def on_change(self, event: ChangeEvent) -> None:
        for server in self._servers.values():
            if paths.are_nested(event.real, server.root):
                server.on_change(event)

    def _make_room(self) -> None:
        idle = [(key, server) for key, server in self._servers.items() if not server.is_in_use]
        for key, server in sorted(idle, key=lambda entry: (entry[1].is_running, entry[1].used_at)):
            if len(self._servers) >= _MAX_SERVERS or not server.is_running:
                self._servers.pop(key).stop()
