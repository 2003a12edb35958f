"""What one client has been shown of each file."""

import os
from collections.abc import ItemsView
from functools import cached_property
from typing import NamedTuple

import msgspec
import zstandard

from editd.core.bounded import Bounded
from editd.core.edit.sight import MISSING, Sight

MAX_FILES_PER_CLIENT = 100_000

_MAX_FILES_PER_SHELL = 10_000
_NOTHING = Sight()


class _Tables(NamedTuple):
    read: Bounded[str, Sight]
    listed: Bounded[str, Sight]


class Sights:
    """A `Sight` for each real path. Past the bound, the file that the client has not touched for longest goes.

    Files that were only listed, as by a wide grep, have a bound of their own, and push out none that was read.
    """

    def __init__(self) -> None:
        self._packed: bytes | None = None

    @cached_property
    def _tables(self) -> _Tables:
        packed, self._packed = self._packed, None
        tables = _Tables(Bounded(MAX_FILES_PER_CLIENT), Bounded(MAX_FILES_PER_CLIENT))
        if packed:
            _unpack(packed, tables)
        return tables

    @cached_property
    def in_shell(self) -> "Sights":
        """Those of `editd` in this agent's shell."""
        return _ShellSights(self)

    def pack(self) -> None:
        """Compresses the sights to a small part of their memory. The next use unpacks them."""
        if not self._packed:
            self._packed = _packed(self._tables)
            del self._tables
            vars(self).pop("in_shell", None)

    def __contains__(self, real: str) -> bool:
        return real in self._tables.read or real in self._tables.listed

    def __len__(self) -> int:
        return sum(map(len, self._tables))

    def __getitem__(self, real: str) -> Sight:
        return self._tables.read.get(real) or self._tables.listed.get(real, _NOTHING)

    def __setitem__(self, real: str, sight: Sight) -> None:
        read, listed = self._tables
        table, other = (listed, read) if sight.known is None else (read, listed)
        table[real] = sight
        if real in other:
            del other[real]

    def items(self) -> ItemsView[str, Sight]:
        """The files that the client has read or changed."""
        return self._tables.read.items()

    def forget_text(self) -> None:
        """Nothing counts as shown any more, as after a compaction."""
        read = self._tables.read
        read.update({real: sight.without_text() for real, sight in read.items()})
        vars(self).pop("in_shell", None)

    def saw(self, real: str, hash: str | None) -> None:
        """The client has all of that version, or with None has found the file missing."""
        self[real] = self[real].after_whole(hash)

    def note_own(self, real: str, before: str | None, after: str | None, *, is_fetched: bool) -> None:
        """An agent is not behind on what its own command did. Its line numbers stay those that it had."""
        if (sight := self[real]).known == (before or MISSING):
            sight = sight.knowing(after or MISSING, () if sight.unread == () else None)
            self[real] = sight.after_fetching() if is_fetched else sight


class _ShellSights(Sights):
    """The shell knows what its agent knows. What it prints may go down a pipe, so the agent learns nothing from it.

    Each sight of its own is kept with the agent's of that time, and counts until the agent has a newer one.
    """

    def __init__(self, agents: Sights) -> None:
        super().__init__()
        self._agents = agents
        self._own: Bounded[str, tuple[Sight, Sight]] = Bounded(_MAX_FILES_PER_SHELL)

    def __contains__(self, real: str) -> bool:
        return real in self._own or real in self._agents

    def __getitem__(self, real: str) -> Sight:
        now, found = self._agents[real], self._own.get(real)
        return found[1] if found and found[0] == now else now

    def __setitem__(self, real: str, sight: Sight) -> None:
        self._own[real] = self._agents[real], sight

    def note_own(self, real: str, before: str | None, after: str | None, *, is_fetched: bool) -> None:
        own = self[real]
        self._agents.note_own(real, before, after, is_fetched=is_fetched)
        self[real] = own


def _packed(tables: _Tables) -> bytes:
    """Paths go as bytes, since a file's name need not be Unicode."""
    plain = [{os.fsencode(real): sight for real, sight in table.items()} for table in tables]
    compressed = zstandard.compress(msgspec.msgpack.encode(plain), level=1)
    return bytes(memoryview(compressed))  # A copy, since zstandard's result keeps the memory of its input's size.


def _unpack(packed: bytes, tables: _Tables) -> None:
    plain = msgspec.msgpack.decode(zstandard.decompress(packed), type=list[dict[bytes, Sight]])
    for table, sights in zip(tables, plain, strict=True):
        table.update((os.fsdecode(path), sight) for path, sight in sights.items())
