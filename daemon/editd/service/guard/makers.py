"""Tells whether an agent has made a precious file itself. The record cannot, since it leaves out ignored files.

A file is the agent's if it was both born and last written during calls of that agent which could write it. A save
through a new inode gives a file a new birth, so each call notes which of the files that it names were there before it
and were not the agent's. For example, `cp .env.example .env` makes the agent's file, until a person types a key into
it. `sed -i` on the person's `.env` leaves it the person's.

What is known here ends with the daemon.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from editd.core.bounded import Bounded
from editd.core.shell.reading import Effect, Reading, Target
from editd.service.files.events import ChangeEvent, Source
from editd.service.history.secrets import Secrets
from editd.system.linux import birth

_MAX_CALLS, _MAX_TARGETS, _MAX_SAVING = 2000, 100, 1000
_MAKING = (Effect.CREATE, Effect.REPLACE, Effect.APPEND)
_NEVER = 1 << 62


@dataclass
class Writing:
    """One call of the agent `name`. Times are in microseconds since 1970."""

    name: str
    targets: tuple[Target, ...]
    is_opaque: bool
    leaves_jobs: bool
    foreign: frozenset[str]
    began: int
    ended: int = _NEVER

    def names(self, real: str) -> bool:
        return any(target.effect in _MAKING and target.covers(real) for target in self.targets)

    def may_write(self, real: str) -> bool:
        return self.is_opaque or any(target.covers(real) for target in self.targets)


class Makers:
    """A call counts only once it has ended with an "after", since a person may have declined it."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._ended: deque[Writing] = deque(maxlen=_MAX_CALLS)
        self._saving: Bounded[tuple[str, str], Writing] = Bounded(_MAX_SAVING)

    def begin(self, name: str, reading: Reading) -> Writing:
        targets = reading.targets[:_MAX_TARGETS]
        files = (target.path for target in targets if not target.is_tree and os.path.isfile(target.path))
        foreign = frozenset(real for real in files if not self._has_made(name, real))
        is_opaque = reading.is_opaque and len(reading.targets) <= _MAX_TARGETS
        return Writing(name, targets, is_opaque, reading.leaves_jobs, foreign, birth.now())

    def end(self, writing: Writing) -> None:
        writing.ended = time.time_ns() // 1000
        self._ended.append(writing)

    def begin_saves(self, name: str, reals: Iterable[str]) -> None:
        """An edit tool is about to change these files. Each call ends with the event that names its author."""
        for real in islice(reals, _MAX_SAVING):
            self._saving[name, real] = self.begin(name, Reading(targets=(Target(real, effect=Effect.REPLACE),)))

    def on_change(self, event: ChangeEvent) -> None:
        if event.source in (Source.SAVE, Source.AUTHOR) and (writing := self._saving.pop((event.by, event.real), None)):
            self.end(writing)

    def of(self, name: str) -> Callable[[str], bool]:
        """Says of a file whether that agent has made it. That may be asked in any thread."""
        return partial(self._has_made, name)

    def _has_made(self, name: str, real: str) -> bool:
        """A secret is the agent's only if a call named it: a person may paste one while the agent's tests run."""
        try:
            written = os.lstat(real).st_ctime_ns // 1000
        except OSError:
            return False
        born = birth.of(real) or written
        later = [call for call in self._ended.copy() if call.ended >= born]
        at_birth = [call for call in later if call.began <= born and real not in call.foreign]
        naming = {call.name for call in at_birth if call.names(real)}
        possible = () if real in self._secrets else (call.name for call in at_birth if call.may_write(real))
        return name in (naming or possible) and any(
            call.name == name
            and call.began <= written
            and real not in call.foreign
            and (call.may_write(real) if written <= call.ended else call.leaves_jobs and call.names(real))
            for call in later
        )
