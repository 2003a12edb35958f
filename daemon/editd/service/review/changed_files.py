"""The files that differ from a point, each with its net change or one client's share of it."""

import stat
from collections.abc import AsyncIterator, Sequence
from functools import partial

from editd.core.text.text import Text
from editd.core.text.version import State, Version
from editd.protocol import replies
from editd.protocol.errors import Refusal
from editd.service.backup.points import Point, Points
from editd.service.clients.client import Client
from editd.service.history.history import History
from editd.service.review import work
from editd.service.review.scope import chooser
from editd.service.review.work import Base, Work
from editd.service.view.current import View
from editd.system import disk
from editd.system.history import lineage
from editd.system.history.queries import Past


def text_of(real: str, version: Version) -> Text:
    return Text.of(version, configured=partial(disk.configured_charset, real))


async def state_now(view: View, client: Client, real: str, *, with_unsaved: bool) -> State | None:
    """What has that very name: a file, a symlink, or nothing, as which a folder counts."""
    try:
        if client.entry_of(real) != real:
            return None  # A folder above it has become a symlink.
        found = await view.current(client, real, as_entry=True)
    except Refusal as refusal:
        if refusal.kind != "not_a_file":
            raise
        return None
    return found.state if with_unsaved else found.on_disk


def entangled(client: Client, real: str, found: Work) -> list[replies.Entangled]:
    return [{"path": client.name_of(real), "with": other, "line": line} for other, line in found.tangles.items()]


class ChangedFiles:
    """Goes through the files one at a time, so that a large change is never all in memory."""

    def __init__(
        self, history: History, points: Points, view: View, client: Client, point: Point, paths: list[str] | None
    ) -> None:
        self._history, self._points, self._view = history, points, view
        self._client, self._point, self._paths = client, point, paths
        self._pasts: dict[str, Past] = {}
        self.skipped: dict[str, str] = {}  # By real path, each with the reason.

    async def each(self, names: Sequence[str] | None) -> AsyncIterator[tuple[str, Work]]:
        """Everyone's change to each file, or the work of the clients with those `names`, taken as one."""
        client = self._client
        self._pasts = await self._points.changed_since(client, self._point, [client.root])
        is_chosen = await chooser(self._history, client, self._paths, self._pasts)
        touched = await self._history.read(lineage.touched_by, names, client.root) if names else self._pasts
        for real in sorted(real for real in self._pasts if real in touched and is_chosen(real)):
            try:
                now = await state_now(self._view, client, real, with_unsaved=bool(self._pasts[real].unsaved))
                yield real, await self._history.run(partial(self._work, real, names, now))
            except Refusal as refusal:
                if refusal.kind == "io":
                    raise
                self.skipped[real] = refusal.message

    def _work(self, real: str, names: Sequence[str] | None, now: State | None) -> Work:
        if not names:
            return work.of_everyone(self._then(real), now)
        base = Base(self._then, self._point.id, not self._point.is_commit)
        return work.of_clients(self._history.store, names, real, base, now)

    def _then(self, real: str) -> State | None:
        past = self._pasts.get(real)
        if past and past.is_disk_unchanged:  # Only its unsaved text has changed.
            return (stamp := disk.look(real)) and (loaded := disk.load(real, stamp, 1 << 31)) and loaded.state
        if past and past.has_arrived and not self._point.is_commit:
            raise Refusal("not_found", "It was ignored or had no copy at that point.")
        if past is None or past.then is None or stat.S_ISDIR(past.then.mode):
            return None
        if (state := self._history.store.state(past.then)) is None:
            raise Refusal("not_found", f"There is no copy of it as it was. {past.why_no_copy}")
        return state
