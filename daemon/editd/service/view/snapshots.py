"""Lets a request read many files without seeing half of a change to several, and without holding that change up."""

import contextlib
from collections.abc import Iterator, Mapping

from editd.service.clients.client import Client
from editd.service.view.current import Current, View


class Snapshot:
    """One request's view of many files. `earlier` has what files were before the changes that overlap the request.

    Look a file up in `earlier` after loading it, never before: a change adds its files there before it touches them.
    """

    def __init__(self, client: Client, view: View) -> None:
        self.client, self.view = client, view
        self.earlier: dict[str, Current] = {}

    async def current(self, real: str) -> Current:
        found = await self.view.current(self.client, real)
        return self.earlier.get(real, found)


class Snapshots:
    """Hands every open snapshot the old state of the files that a change to several is about to switch."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._open: set[Snapshot] = set()
        self._switching: dict[str, Current] = {}  # Two changes never switch one file at once.

    @contextlib.contextmanager
    def take(self, client: Client) -> Iterator[Snapshot]:
        snapshot = Snapshot(client, self._view)
        snapshot.earlier.update(self._switching)
        self._open.add(snapshot)
        try:
            yield snapshot
        finally:
            self._open.remove(snapshot)

    @contextlib.contextmanager
    def switching(self, found: Mapping[str, Current]) -> Iterator[None]:
        """Surrounds the time in which some of these files are new and some are still as they were `found`."""
        self._switching.update(found)
        for snapshot in self._open:
            snapshot.earlier = {**found, **snapshot.earlier}
        try:
            yield
        except BaseException:
            for snapshot in self._open:  # Nothing changed, and what was found may have been outdated.
                snapshot.earlier = {real: was for real, was in snapshot.earlier.items() if was is not found.get(real)}
            raise
        finally:
            for real in found:
                del self._switching[real]
