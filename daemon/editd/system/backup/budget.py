"""Decides which files a backup has room for."""

import sqlite3

from editd.system.history import manifest, pruning, versions
from editd.system.history.database import used_bytes
from editd.system.history.store import Store

_ENTRY_BYTES = 200


class Budget:
    """The room that one scan has, in its workspace's `backup_bytes` and in the backups' share of the whole store.

    The backups of closed workspaces make room in the store. After that, copies of files that git has give way to files
    that it does not have, the largest first.
    """

    def __init__(self, store: Store, root: str, taken: int) -> None:
        self._store, self._root = store, root
        self.left = store.limits.backup_bytes - taken  # In bytes of the files themselves.
        self._share = int(store.limits.max_bytes * pruning.BACKUPS_SHARE)
        self._left_in_store = self._share - store.read(used_bytes)  # An underestimate, until it matters.
        self._is_measured, self._has_unused = False, True
        self._unwritten = 0
        self._spare: dict[str, manifest.Entry] | None = None

    def take(self, growth: int, may_evict: bool) -> bool:
        """Takes room in the workspace's budget, and says whether there was enough."""
        while growth > max(self.left, 0):
            if not (may_evict and self._evict()):
                return False
        self.left -= growth
        return True

    def take_in_store(self, size: int, may_evict: bool) -> bool:
        """The same for compressed bytes that are about to be stored."""
        size += _ENTRY_BYTES
        while size > self._left_in_store:
            if not (self._measure() or self._drop_unused_backup() or (may_evict and self._evict())):
                return False
        self._left_in_store -= size
        self._unwritten += size
        return True

    def note_written(self) -> None:
        """All that has been given room is in the store now."""
        self._unwritten = 0

    def _measure(self) -> bool:
        """Replaces the estimate, unless that is done."""
        if was_estimate := not self._is_measured:
            self._is_measured = True
            self._left_in_store = self._share - self._store.read(manifest.held_bytes) - self._unwritten
        return was_estimate

    def _drop_unused_backup(self) -> bool:
        self._has_unused = self._has_unused and self._store.write(manifest.drop_oldest, self._store.open_roots)
        self._is_measured = not self._has_unused
        return self._has_unused

    def _evict(self) -> bool:
        if self._spare is None:
            self._spare = self._store.read(manifest.spare, self._root)
        if not self._spare:
            return False
        real, entry = self._spare.popitem()
        if freed := self._store.write(_drop_copy, real, entry):
            self.left += entry.size
            self._left_in_store += freed
        return True


def _drop_copy(db: sqlite3.Connection, real: str, entry: manifest.Entry) -> int:
    """Returns the bytes that the copy took."""
    if entry.hash is None or manifest.entry(db, real) != entry:
        return 0
    manifest.put(db, real, entry._replace(hash=None))
    return versions.stored_size(db, entry.hash)
