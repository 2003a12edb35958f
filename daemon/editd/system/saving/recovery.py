"""Cleans up after a crash: a save that was switching its files is taken back, and temporary files go.

A file that someone has changed since is never overwritten. Its old version is kept in the `rescued` folder.
"""

import contextlib
import logging
import os
from collections.abc import Iterator

from editd.core.text.version import hash_in
from editd.protocol.errors import Refusal
from editd.system import disk
from editd.system.saving import calls, journal, metadata, rewrite
from editd.system.saving.journal import Intent, JournalEntry, Phase

log = logging.getLogger(__name__)

_ANY_SIZE = 1 << 31


def recover(slots: list[str], rescued: str) -> dict[str, str]:
    """Returns the files that are still to be taken back, each with its slot."""
    unfinished: dict[str, str] = {}
    for slot in slots:
        held = None
        try:
            with journal.abandoned(slot) as held:
                if held:
                    _recover(*held, rescued)
        except OSError as error:
            log.error("An interrupted save could not be cleaned up (%s). Its journal stays in %s.", error, slot)
            if held and held[0] is Phase.SWITCHING:
                unfinished |= dict.fromkeys(held[1].reals, slot)
    return unfinished


def _recover(phase: Phase, intent: Intent, rescued: str) -> None:
    for entry, real in reversed(list(zip(intent.entries, intent.reals, strict=True))):
        with _folder_of(real) as folder:
            if folder is None:
                continue
            if phase is Phase.SWITCHING and (old := _take_back(entry, real, folder)) is not None:
                _rescue(real, old, rescued)
            for name in (entry.temporary, calls.spare_for(entry.temporary)):
                if os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False):  # The disk may be read-only.
                    calls.remove(folder, name)
            calls.sync_folder(folder)
    for created in map(os.fsdecode, reversed(intent.folders) if phase is not Phase.DONE else ()):
        with _folder_of(created) as folder:
            if folder is not None:
                calls.remove_if_empty(folder, os.path.basename(created))


@contextlib.contextmanager
def _folder_of(real: str) -> Iterator[int | None]:
    """None if it is gone, or has become a symlink."""
    try:
        folder = calls.open_folder(os.path.dirname(real))
    except (FileNotFoundError, NotADirectoryError, Refusal):
        folder = None
    try:
        yield folder
    finally:
        if folder is not None:
            calls.close(folder)


def _take_back(entry: JournalEntry, real: str, folder: int) -> bytes | None:
    """Returns the old bytes if they cannot be put back."""
    now, name = _load(real), os.path.basename(real)
    if entry.rewrite:
        return _restore(entry, now, folder, name)
    is_as_saved = hash_in(now and now.state) == entry.after and (now is not None or not os.path.lexists(real))
    for temporary in (entry.temporary, calls.spare_for(entry.temporary)):
        waiting = _load(os.path.join(os.path.dirname(real), temporary))
        if waiting is None or (now and now.stamp.inode == waiting.stamp.inode):
            continue
        if entry.before is None:
            return None  # The new file never got its name, so what has the name is someone else's.
        if _is_old(entry, waiting):
            if not is_as_saved:
                return waiting.state.version.data
            calls.rename(folder, temporary, name)
    if entry.before is None and is_as_saved:
        calls.remove(folder, name)
    return None


def _is_old(entry: JournalEntry, found: disk.Loaded) -> bool:
    """Not every filesystem keeps inode numbers over a restart, and a change of mode keeps the hash."""
    return found.stamp.inode == entry.inode or found.state.version.hash == entry.before != entry.after


def _restore(entry: JournalEntry, now: disk.Loaded | None, folder: int, name: str) -> bytes | None:
    assert entry.rewrite
    old, new, mode = entry.rewrite
    if now and now.state.version.data == old and now.state.mode == mode:
        return None
    if now is None or not rewrite.is_torn(now.state.version.data, old, new):
        return old
    if now.stamp.inode != entry.inode and now.state.version.data == new:
        return old  # Someone made the same change by other means.
    with open(os.open(name, os.O_RDWR | os.O_NOFOLLOW, dir_fd=folder), "rb") as file:
        rewrite.restore(file.fileno(), old)
        with contextlib.suppress(PermissionError):  # Then the save could not change it either.
            metadata.set_mode(file.fileno(), mode)
    return None


def _load(real: str) -> disk.Loaded | None:
    try:
        stamp = disk.look(real)
        return stamp and disk.load(real, stamp, _ANY_SIZE)
    except Refusal:
        return None


def _rescue(real: str, old: bytes, rescued: str) -> None:
    os.makedirs(rescued, 0o700, exist_ok=True)
    copy = os.path.join(rescued, f"{os.urandom(4).hex()}-{os.path.basename(real)[-50:]}")
    with open(os.open(copy, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(old)
        file.flush()
        os.fsync(file.fileno())
    log.warning("%s was changed after an interrupted save, and is left as it is. Its old version is %s.", real, copy)
