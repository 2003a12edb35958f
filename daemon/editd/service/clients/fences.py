"""What a person keeps agents from doing: protected paths, paused agents, and running a project's code."""

import asyncio
import os
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from editd.core.find.globs import Glob, escape, is_glob, split_glob
from editd.protocol.authors import PERSON
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.clients.scopes import Scope, ScopeIndex, scope_of
from editd.service.tasks.background import spawn
from editd.service.tasks.requests import protect_from_cancel
from editd.service.tasks.threads import in_thread
from editd.system import fence_file, paths, subtree, trust
from editd.system.fence_file import Protection, StoredFences

_MAX_PROTECTED = 5000
_MAX_PAUSED = 1000


class Fences:
    """Protections, pauses and trust. Each change to them is stored before it counts, so they outlive the daemon.

    They are guard rails, not a sandbox: they bind what agents do through editd and through their hosts' hooks.
    """

    def __init__(self, state_folder: str) -> None:
        self._state_folder = state_folder
        self._storing = asyncio.Lock()
        stored, self.problem = fence_file.load(state_folder)
        self._use(stored)

    def require_open(self, client: Client, real: str) -> None:
        """Refuses a change that a fence forbids."""
        if not (self._stored.protected or self._stored.paused_clients or self._stored.paused_roots):
            return
        name = client.name_of(real)
        if self.is_paused(client, real):
            message = f"The user has paused you, so {name} was not changed. Change no files, and tell the user."
            raise Refusal("protected", message, path=name, paused=True)
        if client.is_agent and (found := next(self._protections.covering(real), None)):
            reason = f" ({found.reason})" if found.reason else ""
            raise Refusal(
                "protected",
                f"{name} may not be changed: the user has protected {client.name_of(found.shown)}{reason}. "
                "Do not change it by other means either. Tell the user if it has to change.",
                path=name,
                **({"reason": found.reason} if found.reason else {}),
            )

    def is_paused(self, client: Client, real: str | None = None) -> bool:
        """A paused workspace stops the agents that work in it, and other agents' changes to its files."""
        if client.name in self._stored.paused_clients and client.name != PERSON:
            return True
        places = client.root, client.joined_root, real or "/"
        return client.is_agent and any(
            client.name not in excepted and any(paths.is_within(path, root) for path in places)
            for root, excepted in self._stored.paused_roots.items()
        )

    def is_root_paused(self, root: str) -> bool:
        return any(paths.is_within(root, paused) for paused in self._stored.paused_roots)

    def protected_near(self, roots: list[str]) -> list[Protection]:
        """The protections that may cover a file beneath one of `roots`."""
        return [found for found in self._stored.protected if any(paths.are_nested(found.top, root) for root in roots)]

    def caller(self, client: Client) -> trust.Caller:
        """The client, as far as it decides which programs may run."""
        roots = dict.fromkeys([*client.roots, client.joined_root])
        return trust.caller(client.is_agent, roots, client.path_env, self._stored.trusted)

    def is_trusted(self, root: str) -> bool:
        return any(top in self._stored.trusted for top in trust.folders_of(root))

    async def set_trust(self, tops: list[str], is_trusted: bool) -> None:
        """`tops` are a project's folders, as `trust.folders_of` gives them."""

        def change(stored: StoredFences) -> StoredFences:
            others = [top for top in stored.trusted if top not in tops]
            return replace(stored, trusted=others + tops[:1] if is_trusted else others)

        await self._change(change)

    async def protect(self, wanted: list[Protection]) -> None:
        def change(stored: StoredFences) -> StoredFences:
            protected = {found.shown: found for found in (*stored.protected, *wanted)}
            if len(protected) > _MAX_PROTECTED:
                raise Refusal("too_large", f"At most {_MAX_PROTECTED} paths can be protected. Use folders or globs.")
            return replace(stored, protected=list(protected.values()))

        await self._change(change)

    async def unprotect(self, ended: set[Protection]) -> None:
        await self._change(lambda stored: replace(stored, protected=[p for p in stored.protected if p not in ended]))

    async def pause(self, names: list[str], roots: list[str]) -> None:
        def change(stored: StoredFences) -> StoredFences:
            clients = list(dict.fromkeys([*stored.paused_clients, *names]))[-_MAX_PAUSED:]
            return replace(stored, paused_clients=clients, paused_roots=stored.paused_roots | {r: [] for r in roots})

        await self._change(change)

    async def unpause(self, names: list[str], roots: list[str]) -> None:
        """Ends the pause of those clients, also within a workspace that stays paused, and of those workspaces."""

        def change(stored: StoredFences) -> StoredFences:
            clients = [name for name in stored.paused_clients if name not in names]
            staying = (root for root in stored.paused_roots if not any(paths.is_within(root, top) for top in roots))
            excepted = {root: [*stored.paused_roots[root], *names][-_MAX_PAUSED:] for root in staying}
            return replace(stored, paused_clients=clients, paused_roots=excepted)

        await self._change(change)

    def follow(self, old: str, new: str) -> None:
        """A workspace has been renamed. What restrains agents goes along at once. Trust has to be given anew."""

        moved = partial(subtree.moved, source=old, target=new)

        def followed(one: Protection) -> Protection:
            glob = escape(moved(one.top)) + one.glob.removeprefix(escape(one.top))
            return Protection(moved(one.shown), moved(one.top), glob, one.reason) if moved(one.top) != one.top else one

        def change(stored: StoredFences) -> StoredFences:
            protected = list(map(followed, stored.protected))
            paused = {moved(root): excepted for root, excepted in stored.paused_roots.items()}
            return replace(stored, protected=protected, paused_roots=paused)

        if (now := change(self._stored)) != self._stored:
            self._use(now)
            spawn(self._change(change))

    async def _change(self, change: Callable[[StoredFences], StoredFences]) -> None:
        protect_from_cancel()
        async with self._storing:
            stored = change(self._stored)
            await in_thread(fence_file.store, self._state_folder, stored)
            self._use(stored)
            self.problem = None

    def _use(self, stored: StoredFences) -> None:
        self._stored = stored
        self._protections: ScopeIndex[Protection] = ScopeIndex()
        for found in stored.protected:
            self._protections.add(found, Scope(found.top, Glob(found.glob)))


def protection_of(client: Client, path: str, reason: str | None = None) -> Protection:
    """As in .gitignore, a glob without a slash counts in every folder."""
    if not is_glob(path) or os.path.lexists(os.path.join(client.root, path)):
        scope = scope_of(client, path)
        return Protection(scope.top, scope.top, scope.glob.pattern, reason)
    scope = scope_of(client, path, any_depth=True)
    rest = split_glob(path)[1] if "/" in path.rstrip("/") else f"**/{path}"
    return Protection(os.path.join(scope.top, rest), scope.top, scope.glob.pattern, reason)
