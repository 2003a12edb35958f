"""Keeps clients' labels in memory, and stores each one once its client has a record."""

import threading

from editd.core.bounded import Bounded
from editd.system.history import Store, labels

_MAX_LABELS = 5000


class Labels:
    """Safe in any thread. The store itself drops a label with the last record of its client."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._by_name: Bounded[str, str] = Bounded(_MAX_LABELS)
        self._stored: Bounded[str, tuple[str, int]] = Bounded(_MAX_LABELS)  # Each with `Store.prunings` as it was then.

    def get(self, name: str) -> str | None:
        with self._lock:
            return self._by_name.get(name)

    def note(self, name: str, label: str) -> None:
        with self._lock:
            self._by_name[name] = label

    def is_due(self, name: str) -> bool:
        """Whether the client has a label that the store may lack."""
        with self._lock:
            return name in self._by_name and self._stored.get(name) != (self._by_name[name], self._store.prunings)

    def load(self) -> None:
        """Blocks."""
        for name, label in self._store.read(labels.load).items():
            self.note(name, label)

    def store(self, name: str) -> None:
        """Blocks."""
        label, prunings = self.get(name), self._store.prunings
        if label and self.is_due(name) and self._store.write(labels.put, name, label):
            with self._lock:
                self._stored[name] = label, prunings
