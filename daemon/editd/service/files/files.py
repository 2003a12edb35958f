"""The disk, seen through the cache."""

import asyncio
import contextlib
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from editd.core.text.text import Text
from editd.core.text.version import State, Version, hash_in
from editd.protocol.errors import Refusal
from editd.protocol.settings import Limits
from editd.service.files.cache import Cache, CachedFile
from editd.service.files.events import DISK, ChangeEvent, ChangeStream, Source
from editd.service.tasks.threads import SMALL, offload
from editd.service.tasks.turns import Turns
from editd.system import disk, paths
from editd.system.disk import Loaded, Stamp
from editd.system.saving.spool import Spooled

_LEASE_TRIES, _LEASE_PAUSE_S = 100, 0.005


def text_of(real: str, version: Version, encoding: str | None = None) -> Text:
    """A version of that file, decoded. The file's .editorconfig counts."""
    return Text.of(version, encoding, partial(disk.configured_charset, real))


class Files:
    """Loads files, and publishes an event whenever one differs from its cached version.

    Every load checks the file itself, so the cache is never believed on its own. `editor_that_saved` names the editor
    whose buffer a file's new version is, if there is one.
    """

    def __init__(
        self, limits: Limits, events: ChangeStream, editor_that_saved: Callable[[str, Version | None], str | None]
    ) -> None:
        self.limits = limits
        self._events, self._editor_that_saved = events, editor_that_saved
        self.cache = Cache(limits.cache_bytes, self._on_drop)
        self.turns = Turns()  # Held for a save or a slow load, so that no version is seen out of order.
        self.reported: set[str] = set()  # Files that the watcher has reported, and that are yet to be compared.
        self._bypassing: set[str] = set()

    async def load(self, real: str) -> State | None:
        """What is on disk now: a file, a symlink, or nothing. It may raise a Refusal or an OSError."""
        if real not in self.turns and ((stamp := disk.look(real)) is None or stamp.size <= SMALL):
            try:
                # Comparing a small file costs little more than its stat, and needs no trust in timestamps.
                if (cached := self.cache.use(real)) and cached.stamp == stamp and disk.confirms(real, cached):
                    return cached.state
                return self._found(real, stamp and self._read(real, stamp, may_wait=False))
            except BlockingIOError:
                pass
        for _ in range(_LEASE_TRIES):
            try:
                return await self._load_in_turn(real)
            except BlockingIOError:  # Another program holds a lease. Neither the loop nor a thread sleeps on it.
                await asyncio.sleep(_LEASE_PAUSE_S)
        return await self._load_in_turn(real)

    def peek(self, real: str) -> Loaded | None:
        """A regular file as it is now, or None if it cannot be had. Safe in any thread; it leaves the cache alone."""
        if trusted := self.trusted(real):
            return trusted
        try:
            stamp = disk.look(real)
            return self._read(real, stamp) if stamp and stat.S_ISREG(stamp.mode) else None
        except Refusal:
            return None
        except OSError as error:
            if paths.is_transient(error):
                raise
            return None

    def adopt(self, real: str, entry: CachedFile | None, loaded: Loaded) -> None:
        """Caches what `peek` found, unless the cache has moved on from `entry`, which it held before."""
        if real not in self.turns and self.cache.entry(real) is entry:
            self._found(real, loaded)

    async def refresh(self, real: str) -> bool:
        """Loads a file that may have changed. Returns whether it has grown past the size limit."""
        self.reported.discard(real)
        try:
            await self.load(real)
        except Refusal as refusal:
            if refusal.kind == "too_large":
                self._stop_tracking(real)
                return True
            self._found(real, None)
        except NotADirectoryError:
            self._found(real, None)
        except OSError:
            self._stop_tracking(real)
        return False

    def on_change(self, event: ChangeEvent) -> None:
        if event.source is Source.AUTHOR and (entry := self.cache.entry(event.real)) and entry.by == DISK:
            self.cache.put(event.real, entry.loaded, event.by)

    def trusted(self, real: str) -> Loaded | None:
        """The cached file, if its stamp alone shows that it has not changed. Safe in any thread."""
        loaded = entry.loaded if (entry := self.cache.entry(real)) else None
        return loaded if loaded and loaded.is_settled and disk.still_has(real, loaded.stamp) else None

    def is_arriving(self, real: str) -> bool:
        """Whether a load or a save is under way that will put the file in the cache."""
        return real in self.turns and real not in self._bypassing

    @contextlib.contextmanager
    def bypassing_cache(self, reals: Iterable[str]) -> Iterator[None]:
        """Surrounds a large save, so that those of its files which are not cached stay so."""
        uncached = {real for real in reals if not ((entry := self.cache.entry(real)) and entry.loaded)}
        for real in uncached:  # One that is cached as missing would be loaded as soon as the watcher reports it.
            self.cache.retire(real)
        self._bypassing |= uncached
        try:
            yield
        finally:
            self._bypassing -= uncached

    def saved(self, real: str, before: State | None, loaded: Loaded | None, by: str, change_id: int) -> list[str]:
        """Caches and publishes a save. Returns the other cached names that it changed, being hard links to the file."""
        links = self.cache.links_to(loaded.stamp) if before and loaded and loaded.stamp.links > 1 else []
        for name, earlier in {**dict(links), real: before}.items():
            if name in self._bypassing or (loaded and isinstance(loaded.state.version, Spooled)):
                self.cache.retire(name)
            else:
                self.cache.put(name, loaded, by)
            self._events.publish(
                ChangeEvent(name, Source.SAVE, by, earlier, loaded.state if loaded else None, change_id)
            )
        return [name for name, _ in links if name != real]

    async def _load_in_turn(self, real: str) -> State | None:
        async with self.turns.take([real]):
            if (stamp := disk.look(real)) is None:
                return self._found(real, None)
            trusted = self.trusted(real) if stamp.size > SMALL else None
            return self._found(real, trusted or await offload(stamp.size, self._read, real, stamp, may_wait=False))

    def _read(self, real: str, stamp: Stamp, *, may_wait: bool = True) -> Loaded | None:
        state = entry.state if (entry := self.cache.entry(real)) else None
        return disk.load(real, stamp, self.limits.file_bytes, state.version if state else None, may_wait=may_wait)

    def _found(self, real: str, loaded: Loaded | None) -> State | None:
        entry, state = self.cache.entry(real), loaded.state if loaded else None
        if entry is None:
            # Published first: the watcher's pending events concern a file that was not cached, and count as they are.
            self._events.publish(ChangeEvent(real, Source.FIRST_LOAD, after=state))
            self.cache.put(real, loaded, DISK)
        elif hash_in(entry.state) == hash_in(state):
            self.cache.put(real, loaded, entry.by)
        else:
            by = self._editor_that_saved(real, state.version if state else None) or DISK
            self.cache.put(real, loaded, by)
            self._events.publish(ChangeEvent(real, Source.OUTSIDE, by, entry.state, state))
        return state

    def _stop_tracking(self, real: str) -> None:
        if entry := self.cache.entry(real):
            self.cache.retire(real)
            self._events.publish(ChangeEvent(real, Source.DROPPED, before=entry.state))

    def _on_drop(self, real: str, entry: CachedFile) -> None:
        if real in self.reported:  # Nothing is left to compare the file with, so the watcher is believed.
            self._events.publish(ChangeEvent(real, Source.DROPPED, before=entry.state))
