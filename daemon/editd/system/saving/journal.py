"""The journal: what each save under way is about to do, so that a crash can be cleaned up.

Each save borrows a slot, a file in the journal folder that its daemon keeps locked. A slot is a header (format, phase,
length, XXH3 of the rest) and an `Intent` in MessagePack. It is synced only when a crash could leave more than a
temporary file: for several files, or a rewrite in place.
"""

import contextlib
import enum
import fcntl
import os
import struct
from collections.abc import Iterator

import msgspec
import xxhash

from editd.system.saving import calls

FORMAT = 1
_HEADER = struct.Struct("<BBQQ")


class Phase(enum.IntEnum):
    IDLE = 0
    PREPARING = 1  # Recovery removes temporary files and new folders, and touches nothing else.
    DONE = 2  # It removes temporary files.
    SWITCHING = 3  # It takes the files back.


class JournalEntry(msgspec.Struct):
    path: bytes
    temporary: str
    inode: int | None  # Of the old file.
    before: str | None  # The two versions' hashes.
    after: str | None
    rewrite: tuple[bytes, bytes, int] | None = None  # In place: the old bytes, the new ones and the old mode.


class Intent(msgspec.Struct):
    entries: list[JournalEntry]
    folders: list[bytes]  # To be created, outermost first.

    @property
    def can_tear(self) -> bool:
        return len(self.entries) > 1 or self.entries[0].rewrite is not None

    @property
    def reals(self) -> list[str]:
        return [os.fsdecode(entry.path) for entry in self.entries]


class Slot:
    def __init__(self, path: str, descriptor: int) -> None:
        self.path, self.descriptor = path, descriptor
        self._can_tear = False

    def begin(self, intent: Intent) -> None:
        self._can_tear = intent.can_tear
        body = msgspec.msgpack.encode(intent)
        header = _HEADER.pack(FORMAT, Phase.PREPARING, len(body), xxhash.xxh3_64_intdigest(body))
        calls.write_all(self.descriptor, b"".join((header, body)), 0)

    def mark(self, phase: Phase) -> None:
        if self._can_tear:
            calls.write_all(self.descriptor, bytes([phase]), 1)
            os.fdatasync(self.descriptor)

    def clear(self) -> None:
        if self._can_tear:
            os.ftruncate(self.descriptor, 0)  # It may hold a file's text.
        else:
            calls.write_all(self.descriptor, bytes([Phase.IDLE]), 1)

    def abandon(self) -> None:
        """Leaves it as it is, for recovery."""
        calls.close(self.descriptor)


class Journal:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._free: list[Slot] = []

    def borrow(self) -> Slot:
        while True:
            try:
                slot = self._free.pop()
            except IndexError:
                slot = self._create()
            try:
                if os.fstat(slot.descriptor).st_nlink:
                    return slot
            except OSError:
                slot.abandon()
                raise
            slot.abandon()  # Someone removed the state folder, or a recovery took a slot that was not yet locked.

    def give_back(self, slot: Slot) -> None:
        try:
            calls.twice(slot.clear)
        except OSError:
            slot.abandon()
        else:
            self._free.append(slot)

    def slots(self) -> list[str]:
        try:
            return [os.path.join(self.folder, name) for name in sorted(os.listdir(self.folder))]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _create(self) -> Slot:
        for folder in (os.path.dirname(self.folder), self.folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        path = os.path.join(self.folder, os.urandom(8).hex())
        slot = Slot(path, os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
        try:
            fcntl.flock(slot.descriptor, fcntl.LOCK_EX)
            parent = os.open(self.folder, os.O_RDONLY)
            try:
                calls.sync_folder(parent)
            finally:
                calls.close(parent)
        except OSError:
            slot.abandon()
            raise
        return slot


@contextlib.contextmanager
def abandoned(path: str) -> Iterator[tuple[Phase, Intent] | None]:
    """What a slot holds, unless it is in use. It is removed if the block succeeds."""
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open(path, "rb"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            data = file.read()
        except (BlockingIOError, FileNotFoundError):
            data = None
        if data is None or data[:1] > bytes([FORMAT]):  # A newer editd's slot is left for that one.
            yield None
        else:
            yield _parse(data)
            os.unlink(path)


def _parse(data: bytes) -> tuple[Phase, Intent] | None:
    _, phase, size, digest = _HEADER.unpack_from(data.ljust(_HEADER.size, b"\0"))
    body = data[_HEADER.size : _HEADER.size + size]
    with contextlib.suppress(ValueError, msgspec.DecodeError):
        if phase != Phase.IDLE and xxhash.xxh3_64_intdigest(body) == digest:
            return Phase(phase), msgspec.msgpack.decode(body, type=Intent)
    return None
