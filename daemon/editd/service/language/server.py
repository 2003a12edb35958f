"""One workspace's server for one language: started when needed, kept up to date, and stopped when idle or broken."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Hashable

from editd.protocol import settings
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.fences import Fences
from editd.service.files.events import ChangeEvent, Source
from editd.service.language.turn import Memory, ServerTurn
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import in_thread
from editd.service.view.current import View
from editd.system import paths
from editd.system.language.catalog import Catalog, Language, find_launch, packages_stamp
from editd.system.language.connection import ServerFailure
from editd.system.language.session import ServerSession

_MAX_UNREPORTED = 20_000  # Past this many changed files, starting again is quicker.
_WAIT_FOR_LOADING = 0.8  # This share of the time limit. The rest is for an answer that says what it lacks.


class NoAnswer(Refusal):
    """The server is installed, but it hung, died, sent nonsense or is still loading."""

    def __init__(self, message: str) -> None:
        super().__init__("unavailable", message)


def still_loading(name: str) -> NoAnswer:
    return NoAnswer(f"{name} is still loading the project. Ask again in a while: it goes on meanwhile.")


class Server:
    """Hands out turns, and starts a process for the turn that finds none, or one that has missed changes.

    Changes are only noted as they happen, and reported when the next turn begins. So an unused server costs a change
    nothing, and a server is never told of a change in the middle of a request.
    """

    def __init__(
        self, language: Language, root: str, catalog: Catalog, view: View, fences: Fences, chosen: settings.Servers
    ) -> None:
        self.language, self.root = language, root
        self._catalog = catalog
        self._view, self._fences, self._settings = view, fences, chosen
        self.name = language.name  # That of its fallback, once that has been started instead.
        self._started_as: tuple[bool, bool] | None = None  # What `_standing` gave for the process.
        self._lock = asyncio.Lock()
        self._session: ServerSession | None = None
        self._memory = Memory()
        self._surroundings: object = None  # What the process was started in. None once it has missed changes.
        self._unreported: dict[str, bool] = {}  # Changed files, and whether each may have come or gone.
        self._idle_timer: asyncio.TimerHandle | None = None
        self._users = 0
        self.used_at = time.monotonic()

    @property
    def is_running(self) -> bool:
        return self._session is not None and self._session.connection.failure is None

    @property
    def is_in_use(self) -> bool:
        return self._users > 0

    def serves(self, real: str) -> bool:
        return paths.is_within(real, self.root) and self._catalog.language_of(real, self.root) is self.language

    def on_change(self, event: ChangeEvent) -> None:
        if event.source is Source.FIRST_LOAD or not self._session:
            return
        self._memory.on_change(event)
        if event.source is Source.LOST or len(self._unreported) > _MAX_UNREPORTED:
            self._surroundings = None
        elif event.source not in (Source.TYPING, Source.BUFFER_EDIT):  # Each turn fetches unsaved texts anew.
            stayed = event.before is not None and event.after is not None
            self._unreported[event.real] = not stayed or self._unreported.get(event.real, False)

    @contextlib.asynccontextmanager
    async def turn(self, client: Client, real: str) -> AsyncIterator[ServerTurn]:
        """The wait for the turn and all work in it share one time limit. `real` is a file that needs the server."""
        seconds = self._settings.timeout_s
        patience = asyncio.get_running_loop().time() + seconds * _WAIT_FOR_LOADING
        self._users += 1
        try:
            async with asyncio.timeout(seconds), self._lock:
                session = await self._running_session(client, real)
                session.patience, session.was_loading = patience, False
                self._report_disk(session)
                turn = ServerTurn(client, self._view, session, self._memory)
                try:
                    await turn.begin(filter(self.serves, self._view.buffers.modified_under(self.root)))
                    yield turn
                finally:
                    turn.end()
        except TimeoutError:
            if self._session and not self._session.loading.is_over:
                raise still_loading(self.name) from None
            advice = "Ask again, since its work so far is kept, or raise timeout_s under [servers] in editd's settings."
            raise NoAnswer(f"{self.name} did not finish in {seconds:g} s. {advice}") from None
        except ServerFailure as failure:
            raise NoAnswer(f"{self.name} {failure}. It is started again at the next use.") from None
        finally:
            self._users -= 1
            self._restart_idle_timer()

    def stop(self) -> None:
        if session := self._session:
            self._session, self._unreported = None, {}
            spawn(session.end())

    def follow_trust(self) -> None:
        if self._session and self._started_as and self._started_as[0] != self._fences.is_trusted(self.root):
            self._session.connection.fail("was stopped, because the project's trust has changed")

    def _standing(self, client: Client) -> tuple[bool, bool]:
        """Whether the project is trusted, and whether the client is barred from it. Both can change at any await."""
        return self._fences.is_trusted(self.root), self._fences.caller(client).is_barred_from(self.root)

    async def _running_session(self, client: Client, real: str) -> ServerSession:
        if self._session:
            await self._session.connection.settled()
        workspace = self._view.workspaces.use(client, self.root)
        await workspace.catch_up(client.progress)
        # A workspace that was closed in between is another object. Without a watch, anything may have changed.
        watch: Hashable = workspace if workspace.is_watched else object()
        surroundings = (watch, packages_stamp(self.language, self.root))
        is_current = (surroundings, self._standing(client)) == (self._surroundings, self._started_as)
        if not (self._session and self.is_running and is_current):
            return await self._start(client, real, surroundings)
        return self._session

    async def _start(self, client: Client, real: str, surroundings: object) -> ServerSession:
        self.stop()
        standing = self._standing(client)
        if not (found := await in_thread(find_launch, self.language, real, self.root, self._fences.caller(client))):
            missing = f"{client.name_of(real)} needs the language server {self.language.name}, which was not found."
            raise Refusal("unavailable", f"{missing} {self.language.how_to_install}")
        if standing != self._standing(client):
            return await self._start(client, real, surroundings)
        language, launch = found
        session = self._session = ServerSession(language, self.root)
        self._memory, self._surroundings, self._started_as, self.name = Memory(), surroundings, standing, language.name
        spawn(session.connection.run(launch))
        try:
            await session.initialize()
        except asyncio.CancelledError:
            session.connection.fail("was stopped")
            raise
        return session

    def _report_disk(self, session: ServerSession) -> None:
        unreported, self._unreported = self._unreported, {}
        present = [real for real in unreported if os.path.lexists(real)]
        for real, came_or_went in unreported.items():
            if came_or_went:
                session.close(real)  # A server passes over what it is told of an open file.
        session.report_disk([real for real in present if unreported[real]], present, unreported.keys() - present)

    def _restart_idle_timer(self) -> None:
        self.used_at = time.monotonic()
        if self._idle_timer:
            self._idle_timer.cancel()
        if not self.is_in_use:
            self._idle_timer = asyncio.get_running_loop().call_later(self._settings.idle_s, self._stop_if_unused)

    def _stop_if_unused(self) -> None:
        if not self.is_in_use:
            self.stop()
