"""The disk, seen through the cache. Every load checks the file itself; whoever finds a change announces it here."""

import os
import stat
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from editd.core.text.version import State, Version, hash_in
from editd.protocol.errors import Refusal
from editd.protocol.replies import Hashed
from editd.service.files.cache import Cache, CachedFile
from editd.service.tasks.locks import Turns
from editd.service.tasks.threads import SMALL, in_thread
from editd.system import disk, paths
from editd.system.disk import Loaded, Stamp

if TYPE_CHECKING:
    from editd.service.clients.client import Client
    from editd.service.hub import Hub

DISK = "disk"


class Event(NamedTuple):
    """A file's bytes on disk have changed."""

    real: str
    before: State | None
    after: State | None
    by: str
    is_outside: bool  # It did not come through the commit path.


class Files:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._limit = hub.settings.limits.file_bytes
        self.cache = Cache(hub.settings.limits.cache_bytes, self._on_drop)
        self.turns = Turns()  # Held for a save or a long load, so that no version is seen out of order.
        self.listeners: list[Callable[[Event], None]] = []

    async def load(self, real: str) -> State | None:
        """What is on disk now: a file, a symlink, or nothing. It may raise a Refusal or an OSError."""
        if real not in self.turns:
            stamp = disk.look(real)
            if stamp is None or stamp.size <= SMALL:
                # Hashing a small file costs little more than its stat, and needs no trust in timestamps.
                return self._found(real, stamp and self._read(real, stamp))
        async with self.turns.take([real]):
            stamp = disk.look(real)
            if stamp is None or stamp.size <= SMALL:
                return self._found(real, stamp and self._read(real, stamp))
            return self._found(real, self.trusted(real) or await in_thread(self._read, real, stamp))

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

    async def refresh(self, real: str) -> None:
        """Looks at a file that may have changed."""
        try:
            await self.load(real)
        except Refusal as refusal:
            if refusal.kind != "too_large":
                self._found(real, None)
                return
            self._lose_track(real)
            self._hub.claims.changed(real, "", DISK)
        except NotADirectoryError:
            self._found(real, None)
        except OSError:
            self._lose_track(real)  # Its claims stand until it can be read again.

    def give(self, client: "Client", real: str, reply: Hashed) -> None:
        """Notes the hash in a reply. The file may have changed while the reply was being made."""
        self._hub.claims.give(client, real, reply)
        given, entry = reply.get("content_hash") or reply.get("file_hash", ""), self.cache.entry(real)
        if entry and not (entry.loaded and given.endswith(entry.loaded.state.version.hash)):
            overlay = self._hub.buffers.overlay(real, entry.state.version if entry.state else None)
            self._tell_claimants(real, entry.state, overlay.editor if overlay else entry.by)

    def trusted(self, real: str) -> Loaded | None:
        """The cached file, if its stamp alone shows that it has not changed. Safe in any thread."""
        loaded = entry.loaded if (entry := self.cache.entry(real)) else None
        return loaded if loaded and loaded.is_settled and disk.still_has(real, loaded.stamp) else None

    async def version(self, real: str, hash: str) -> Version | None:
        """An earlier version of this very file, if it is held."""
        if not hash:
            return None
        return self.cache.version(real, hash) or await self._hub.history.version(real, hash)

    def saved(self, real: str, before: State | None, loaded: Loaded | None, by: str) -> list[str]:
        """Returns the other names in the cache that the change has reached, being hard links to the same file."""
        links = self.cache.links_to(loaded.stamp) if before and loaded and loaded.stamp.links > 1 else []
        for name, earlier in {**dict(links), real: before}.items():
            self.cache.put(name, loaded, by)
            self._announce(Event(name, earlier, loaded.state if loaded else None, by, False))
        return [name for name, _ in links if name != real]

    def _read(self, real: str, stamp: Stamp) -> Loaded | None:
        state = entry.state if (entry := self.cache.entry(real)) else None
        return disk.load(real, stamp, self._limit, state.version if state else None)

    def _found(self, real: str, loaded: Loaded | None) -> State | None:
        entry, state = self.cache.entry(real), loaded.state if loaded else None
        if entry is None:
            # Events so far concern a file that was not held, and must be taken as they are, not compared with this.
            self._hub.workspaces.drain(real)
            self.cache.put(real, loaded, DISK)
            self._tell_claimants(real, state, DISK)
        elif hash_in(entry.state) == hash_in(state):
            self.cache.put(real, loaded, entry.by)
        else:
            by = self._hub.buffers.author_of(real, state.version if state else None) or DISK
            self.cache.put(real, loaded, by)
            self._announce(Event(real, entry.state, state, by, True))
        return state

    def _lose_track(self, real: str) -> None:
        if entry := self.cache.entry(real):
            self.cache.retire(real)
            self._hub.workspaces.record(real, entry.loaded is not None, True, DISK)

    def _on_drop(self, real: str, entry: CachedFile) -> None:
        if self._hub.refresher.is_awaited(real):  # There is nothing left to compare it with, so the event is believed.
            self._hub.workspaces.record(real, entry.loaded is not None, os.path.lexists(real), DISK)

    def _announce(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)
        self._tell_claimants(event.real, event.after, event.by)

    def _tell_claimants(self, real: str, state: State | None, by: str) -> None:
        overlay = self._hub.buffers.overlay(real, state.version if state else None)
        self._hub.claims.changed(real, overlay.version.hash if overlay and overlay.version else hash_in(state), by)
