"""What the changed files were at the point from which a `check` counts."""

import contextlib
import os
from collections.abc import Sequence
from typing import NamedTuple

from editd.core.text.version import State
from editd.protocol.errors import Refusal
from editd.service.backup.points import Points
from editd.service.clients.client import Client
from editd.service.files.events import ChangeEvent, Source
from editd.service.history.history import History, change_id
from editd.service.language.change_log import ChangeLog, Start
from editd.service.language.servers import Servers
from editd.system import paths
from editd.system.history import Query

_NO_CHANGE_YET = "This client has changed nothing yet. To check changes by other means, pass since, such as commit."
_NO_COPY = "editd has no earlier copy of {}, so all errors there count as new."
_GAP = "Changes that other programs made since then may not be on record, so their errors may be missing."


class Baseline(NamedTuple):
    """The files that have changed since a point, as they were then. Only those with a server have their state."""

    states: dict[str, State | None]
    hints: Sequence[str] = ()


class Baselines:
    """Finds one in the history, or for a client's own first change in the log in memory, as far as that goes."""

    def __init__(self, servers: Servers, log: ChangeLog, history: History, points: Points) -> None:
        self._servers, self._log, self._history, self._points = servers, log, history, points

    async def at_point(self, client: Client, word: str) -> Baseline:
        point = await self._points.resolve(client, word)
        states: dict[str, State | None] = {}
        without_copy = []
        for real, past in (await self._points.changed_since(client, point, client.roots)).items():
            states[real] = None
            if self._servers.language_of(client, real):
                try:
                    states[real] = await self._points.state(real, past)
                except Refusal:
                    without_copy.append(real)
        return Baseline(states, _hints(client, without_copy, point.is_covered))

    async def before_first_change(self, client: Client) -> Baseline:
        start = self._log.start_of(client.name)
        events = self._log.since(start, lambda event: self._concerns(client, event)) if start else {}
        unread = {real for real, event in events.items() if event.source is Source.UNREAD}
        logged = {real: event.before for real, event in events.items() if real not in unread}
        is_whole = start is None or self._log.is_whole(start)
        with contextlib.suppress(Refusal):  # The history is off, or has lost that change.
            earlier, own = await self._recorded_before(client, start)
            if first := earlier or (start.change_id if start and (unread or not is_whole) else None):
                recorded = await self.at_point(client, change_id(first))
                wanted = (real for real in recorded.states if real in own or self._servers.language_of(client, real))
                states = {**logged, **{real: recorded.states[real] for real in wanted}}
                if earlier or _GAP not in recorded.hints:
                    return Baseline(states, recorded.hints)
        if start is None:
            return Baseline({}, [_NO_CHANGE_YET])
        return Baseline(
            {**logged, **dict.fromkeys(unread)}, _hints(client, list(filter(os.path.lexists, unread)), is_whole)
        )

    def _concerns(self, client: Client, event: ChangeEvent) -> bool:
        """All code in the workspace counts, and of other files only those that the client changed."""
        is_code_here = paths.is_within(event.real, client.root) and self._servers.language_of(client, event.real)
        return bool(is_code_here or (event.by == client.name and client.root_of(event.real)))

    async def _recorded_before(self, client: Client, start: Start | None) -> tuple[int | None, set[str]]:
        """The first id and the files of the client's changes that the log lacks: by hooks, or before a restart."""
        query = Query([client.root], by=[client.name], or_maybe=True)
        changes = await self._history.find(query._replace(before=start.change_id) if start else query)
        return changes[-1].id if changes else None, {file.real for change in changes for file in change.files}


def _hints(client: Client, without_copy: list[str], is_whole: bool) -> list[str]:
    names = ", ".join(map(client.name_of, sorted(without_copy)[:5]))
    return [_NO_COPY.format(names)] * bool(names) + [_GAP] * (not is_whole)
