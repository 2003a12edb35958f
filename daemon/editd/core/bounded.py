"""The mappings for caches and tables that must not grow without end."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, MutableMapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")
Owner = TypeVar("Owner")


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

    def drop_all(self) -> None:
        for value in self._entries.values():
            self._on_drop(value)
        self._entries.clear()
        self.weight = 0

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


class BoundedEach(MutableMapping[tuple[Owner, K], V]):
    """A `Bounded` for each owner, so that a busy owner pushes out only its own entries. Keys are (owner, key).

    Whoever uses it removes an owner's entries when that owner is gone.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._owners: dict[Owner, Bounded[K, V]] = {}

    def __setitem__(self, key: tuple[Owner, K], value: V) -> None:
        self._owners.setdefault(key[0], Bounded(self._most))[key[1]] = value

    def __delitem__(self, key: tuple[Owner, K]) -> None:
        del self._owners[key[0]][key[1]]
        if not self._owners[key[0]]:
            del self._owners[key[0]]

    def __getitem__(self, key: tuple[Owner, K]) -> V:
        return self._owners[key[0]][key[1]]

    def __iter__(self) -> Iterator[tuple[Owner, K]]:
        return ((owner, key) for owner, entries in self._owners.items() for key in entries)

    def __len__(self) -> int:
        return sum(map(len, self._owners.values()))
