"""The one mapping for caches and tables that must not grow without end."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, MutableMapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Bounded(MutableMapping[K, V]):
    """A mapping in order of age. Setting a key or calling `use` makes it the newest, and a plain lookup does not.

    The oldest entries go while the values weigh over `most` in all, where each weighs 1 unless `weigh` says otherwise.
    `on_drop` gets such a value just before it goes. Threads that share one need a lock.
    """

    def __init__(
        self, most: int, weigh: Callable[[V], int] = lambda _: 1, on_drop: Callable[[V], object] = lambda _: None
    ) -> None:
        self._most, self._weigh, self._on_drop = most, weigh, on_drop
        self._entries: OrderedDict[K, V] = OrderedDict()
        self.weight = 0

    def use(self, key: K) -> V | None:
        if key in self._entries:
            self._entries.move_to_end(key)
        return self._entries.get(key)

    def __setitem__(self, key: K, value: V) -> None:
        if key in self._entries:
            del self[key]
        self._entries[key] = value
        self.weight += self._weigh(value)
        while self.weight > self._most:
            oldest = next(iter(self._entries))
            self._on_drop(self._entries[oldest])
            del self[oldest]

    def __delitem__(self, key: K) -> None:
        self.weight -= self._weigh(self._entries.pop(key))

    def __getitem__(self, key: K) -> V:
        return self._entries[key]

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[K]:
        return iter(self._entries)

    def __reversed__(self) -> Iterator[K]:
        return reversed(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
