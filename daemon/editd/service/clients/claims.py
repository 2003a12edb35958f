"""The hashes that clients were given, so that each hears once when its hash goes stale."""

from collections.abc import KeysView

from editd.core.text.version import PARTIAL
from editd.protocol.replies import Invalidated
from editd.service.clients.client import Client
from editd.service.clients.sights import MAX_FILES_PER_CLIENT


class Claims:
    """The latest hash that each client was given of each file. A claim that goes stale is announced and dropped."""

    def __init__(self) -> None:
        self._by_file: dict[str, dict[Client, str]] = {}
        self._by_client: dict[Client, set[str]] = {}

    def __contains__(self, real: str) -> bool:
        return real in self._by_file

    @property
    def files(self) -> KeysView[str]:
        return self._by_file.keys()

    def give(self, client: Client, real: str, given: str) -> None:
        holders = self._by_file.setdefault(real, {})
        if (held := holders.get(client)) and given in (held, PARTIAL + held):
            return  # A part of a version adds nothing to the whole of it.
        holders[client] = given
        files = self._by_client.setdefault(client, set())
        files.add(real)
        if len(files) > MAX_FILES_PER_CLIENT:
            self.drop(client, files.pop())

    def changed(self, real: str, hash: str | None, by: str) -> None:
        """`hash` is that of what `read` would give now, or None if the file is gone."""
        for client, given in list(self._by_file.get(real, {}).items()):
            if given.removeprefix(PARTIAL) != hash and client.name != by:
                self.drop(client, real)
                notice: Invalidated = {"path": client.name_of(real), "known_hash": given, "by": by}
                if hash is None:
                    notice["deleted"] = True
                client.notify("claims/invalidated", notice)

    def drop(self, client: Client, real: str) -> None:
        self._by_client.get(client, set()).discard(real)
        if (holders := self._by_file.get(real)) and holders.pop(client, None) and not holders:
            del self._by_file[real]

    def drop_all(self, client: Client) -> None:
        for real in self._by_client.pop(client, ()):
            self.drop(client, real)
