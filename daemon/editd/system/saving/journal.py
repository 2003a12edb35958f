"""The journal: what each save under way is about to do, so that a crash can be cleaned up.

Each save borrows a slot, a file in the journal folder that its daemon keeps locked. It is synced only when a crash
could leave more than a temporary file. In format 2, a slot holds:

- a header: the format, the phase, the number of moves that were started, and the intent's length and XXH3;
- the `Intent`, in MessagePack;
- the old and the new bytes of each file that is rewritten in place.

Format 1 is still read. It has no moves, and keeps those bytes within the intent.
"""

import contextlib
import enum
import fcntl
import os
import struct
from collections.abc import Iterable, Iterator

import msgspec
import xxhash

from editd.system.saving import calls

FORMAT = 2
_HEADER = struct.Struct("<BBIQQ")
_HEADER_1 = struct.Struct("<BBQQ")
_PROGRESS = struct.Struct("<BI")  # The header's phase and count, which are written again as the save goes on.


class Phase(enum.IntEnum):
    """How far a save has come, and so what recovery has to do."""

    IDLE = 0
    PREPARING = 1  # Remove temporary files and new folders, then take back the moves.
    DONE = 2  # Remove temporary files, and finish the folders.
    SWITCHING = 3  # Take the files back, then go on as for PREPARING.
    MOVING = 4  # Take back the moves. The last one that was started may not have happened.
    MOVING_ENTRIES = 5  # The same, but the last one goes entry by entry, and may be half done.


class JournalEntry(msgspec.Struct):
    """One file or symlink, under the name that it has after the moves."""

    path: bytes
    temporary: str
    inode: int | None  # Of the old file.
    before: str | None  # The two versions' hashes.
    after: str | None
    rewrite: tuple[bytes, bytes, int] | None = None  # Format 1, in place: the old bytes, the new ones, the old mode.
    # In place: where its bytes start, counted from the intent's end; the old size; the new size; the old mode.
    in_place: tuple[int, int, int, int] | None = None


class Move(msgspec.Struct):
    """One rename. Its paths are those that hold once the moves before it are made."""

    source: bytes
    target: bytes
    folders: list[bytes]  # To be created for it, outermost first.


class Intent(msgspec.Struct, omit_defaults=True):
    """All that a save is about to do."""

    entries: list[JournalEntry]
    folders: list[bytes]  # To be created, outermost first.
    moves: list[Move] = []
    emptied: list[bytes] = []  # Folders to remove if they end up empty, innermost first.
    discarded: list[bytes] = []  # Folders that were moved out of the way. They go, with their empty subfolders.
    modes: list[tuple[bytes, int]] = []  # Folders' final modes, innermost first.

    @property
    def can_tear(self) -> bool:
        """Whether a crash could leave it half done."""
        is_one_swap = len(self.entries) == 1 and self.entries[0].in_place is None
        return not is_one_swap or bool(self.moves or self.emptied or self.modes)

    @property
    def reals(self) -> list[str]:
        """The files and folders that taking it back may change."""
        moved = (path for move in self.moves for path in (move.source, move.target))
        return [os.fsdecode(path) for path in (*(entry.path for entry in self.entries), *moved)]


class Slot:
    """One save's file in the journal."""

    def __init__(self, path: str, descriptor: int) -> None:
        self.path, self.descriptor = path, descriptor
        self.phase, self.moved = Phase.IDLE, 0
        self._can_tear = True
        self._texts_start = 0

    def begin(self, intent: Intent, texts: Iterable[bytes]) -> None:
        self._can_tear = intent.can_tear
        self.phase, self.moved = Phase.MOVING if intent.moves else Phase.PREPARING, 0
        body = msgspec.msgpack.encode(intent)
        start = _HEADER.pack(FORMAT, self.phase, 0, len(body), xxhash.xxh3_64_intdigest(body)) + body
        calls.write_all(self.descriptor, start, 0)
        end = len(start)
        for text in texts:
            calls.write_all(self.descriptor, text, end)
            end += len(text)

    def mark(self, phase: Phase, moved: int | None = None) -> None:
        if self._can_tear:
            moved = self.moved if moved is None else moved
            calls.write_all(self.descriptor, _PROGRESS.pack(phase, moved), 1)
            os.fdatasync(self.descriptor)
            self.phase, self.moved = phase, moved

    def read(self) -> Intent | None:
        """None if the slot is idle or damaged."""
        header = os.pread(self.descriptor, _HEADER.size, 0).ljust(_HEADER.size, b"\0")
        if header[0] == 1:
            (_, phase, size, digest), start = _HEADER_1.unpack_from(header), _HEADER_1.size
        else:
            (_, phase, self.moved, size, digest), start = _HEADER.unpack(header), _HEADER.size
        body = os.pread(self.descriptor, min(size, os.fstat(self.descriptor).st_size), start)
        self._texts_start = start + size
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            if phase != Phase.IDLE and xxhash.xxh3_64_intdigest(body) == digest:
                self.phase = Phase(phase)
                return msgspec.msgpack.decode(body, type=Intent)
        return None

    def texts(self, entry: JournalEntry) -> tuple[bytes, bytes, int] | None:
        """The old bytes, the new ones and the old mode of a file that is rewritten in place."""
        if entry.in_place is None:
            return entry.rewrite
        offset, old_size, new_size, mode = entry.in_place
        start = self._texts_start + offset
        return os.pread(self.descriptor, old_size, start), os.pread(self.descriptor, new_size, start + old_size), mode

    def clear(self) -> None:
        if self._can_tear:
            os.ftruncate(self.descriptor, 0)  # It may hold a file's text.
        else:
            calls.write_all(self.descriptor, bytes([Phase.IDLE]), 1)

    def abandon(self) -> None:
        """Leaves it as it is, for recovery."""
        calls.close(self.descriptor)


class Journal:
    """The folder of slots. A slot is used again and again, because creating one costs a sync."""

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
def abandoned(path: str) -> Iterator[Slot | None]:
    """The slot, unless it is in use. It is removed if the block succeeds."""
    with contextlib.ExitStack() as stack:
        try:
            descriptor = stack.enter_context(open(path, "r+b")).fileno()
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.pread(descriptor, 1, 0) <= bytes([FORMAT])  # A newer editd's slot is left for that one.
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        yield Slot(path, descriptor) if is_ours else None
        if is_ours:
            os.unlink(path)
