"""Tells whether an agent has made a precious file itself. The record of changes cannot, since it lacks ignored files.

A file is the agent's if it was both born and last written during calls of that agent which could write it. A save
through a new inode gives a file a new birth, so each call notes which of the files that it names were there before it
and were not the agent's. For example, `cp .env.example .env` makes the agent's file, until a person types a key into
it. `sed -i` on the person's `.env` leaves it the person's.

The latest calls are stored as marks, so that they outlast a restart. They have digests in place of paths.
"""

import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

import msgspec

from editd.core.bounded import Bounded
from editd.core.edit.draft import Draft
from editd.core.shell.reading import Effect, Reading, Target
from editd.service.files.events import ChangeEvent, Source
from editd.service.history.history import History
from editd.system import subtree
from editd.system.history import Unavailable, marks
from editd.system.linux import birth

_MAX_CALLS, _MAX_TARGETS, _MAX_SAVING = 2000, 100, 1000
_MAKING = (Effect.CREATE, Effect.REPLACE, Effect.APPEND)
_NEVER = 1 << 62


class Writing(msgspec.Struct, array_like=True):
    """One call of the agent `name`. Times are in microseconds since 1970, and places are as `_place` gives them."""

    name: str
    making: frozenset[str]  # The places where it says that it makes files.
    targets: frozenset[str]
    foreign: frozenset[str]
    moved: frozenset[int]  # The births of the agent's own files that it renames.
    is_opaque: bool
    leaves_jobs: bool
    began: int
    ended: int = _NEVER

    @property
    def key(self) -> str:
        return f"{marks.WRITING}{self.ended}"

    def names(self, places: set[str]) -> bool:
        return not self.making.isdisjoint(places)

    def may_write(self, places: set[str]) -> bool:
        return self.is_opaque or not self.targets.isdisjoint(places)


class Makers:
    """A call counts only once it has ended with an "after", since a person may have declined it."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._ended = deque[Writing]()
        self._saving: Bounded[tuple[str, str], Writing] = Bounded(_MAX_SAVING)
        with contextlib.suppress(Unavailable, msgspec.DecodeError):
            stored = history.store.read(marks.load, marks.WRITING) if history.is_enabled else {}
            self._ended += (msgspec.json.decode(value, type=Writing) for value in stored.values())

    def begin(self, name: str, reading: Reading) -> Writing:
        targets = {target: _place(target.path, target.is_tree) for target in reading.targets[:_MAX_TARGETS]}
        making = frozenset(place for target, place in targets.items() if target.effect in _MAKING)
        files = {target.path for target in targets if os.path.isfile(target.path)}
        own = set(filter(self.of(name), files))
        sources = own.intersection(target.path for target in targets if target.effect is Effect.MOVE_AWAY)
        foreign, moved = frozenset(map(_place, files - own)), frozenset(filter(None, map(birth.of, sources)))
        is_opaque = reading.is_opaque and len(reading.targets) <= _MAX_TARGETS
        return Writing(
            name, making, frozenset(targets.values()), foreign, moved, is_opaque, reading.leaves_jobs, birth.now()
        )

    def end(self, writing: Writing) -> None:
        writing.ended = time.time_ns() // 1000
        if writing.is_opaque or writing.targets:
            self._ended.append(writing)
            self._history.save_mark(writing.key, msgspec.json.encode(writing).decode())
        while len(self._ended) > _MAX_CALLS:
            self._history.save_mark(self._ended.popleft().key, None)

    def begin_saves(self, name: str, drafts: Iterable[Draft]) -> None:
        """An edit tool is about to change these files. Each call ends with the event that names its author."""
        for draft in islice(drafts, _MAX_SAVING):
            targets = [Target(draft.real, effect=Effect.REPLACE)]
            targets += [Target(draft.moved_from.real, effect=Effect.MOVE_AWAY)] if draft.moved_from else []
            self._saving[name, draft.real] = self.begin(name, Reading(targets=tuple(targets)))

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
        own = _place(real)
        later = [call for call in self._ended.copy() if call.ended >= born and own not in call.foreign]
        places = {own, *(_place(path, is_tree=True) for path in subtree.and_above(real))} if later else set()
        at_birth = [call for call in later if call.began <= born or born in call.moved]
        naming = {call.name for call in at_birth if call.names(places)}
        possible = () if real in self._history.secrets else (call.name for call in at_birth if call.may_write(places))
        return name in (naming or possible) and any(
            call.name == name
            and call.began <= written
            and (call.may_write(places) if written <= call.ended else call.leaves_jobs and call.names(places))
            for call in later
        )


def _place(real: str, is_tree: bool = False) -> str:
    return marks.key_of("/" * is_tree, real)
