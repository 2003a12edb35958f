"""Cleans up after a crash: a save that was not done is taken back, and temporary files go.

A file that someone has changed since is never overwritten. Its old version is kept in the `rescued` folder.
"""

import contextlib
import logging
import os

from editd.core.text.version import hash_in, hash_of
from editd.protocol.errors import Refusal
from editd.system import disk
from editd.system.saving import calls, journal, metadata, moving, rescue, rewrite
from editd.system.saving.folders import Folders
from editd.system.saving.journal import Intent, JournalEntry, Phase, Slot

log = logging.getLogger(__name__)

_ANY_SIZE = 1 << 31


def recover(slots: list[str], rescued: str) -> dict[str, str]:
    """Returns the files and folders that are still to be taken back, each with its slot."""
    unfinished: dict[str, str] = {}
    for path in slots:
        slot = intent = None
        try:
            with journal.abandoned(path) as slot, contextlib.closing(Folders()) as folders:
                if slot and (intent := slot.read()):
                    _recover(slot, intent, folders, rescued)
        except OSError as error:
            message = "An interrupted save could not be cleaned up (%s). Its journal stays in %s."
            log.error(message, calls.reason(error), path)
            if slot and intent and (slot.phase is Phase.SWITCHING or (intent.moves and slot.phase is not Phase.DONE)):
                unfinished |= dict.fromkeys(intent.reals, path)
    return unfinished


def _recover(slot: Slot, intent: Intent, folders: Folders, rescued: str) -> None:
    if slot.phase not in (Phase.MOVING, Phase.MOVING_ENTRIES):
        for entry in reversed(intent.entries):
            _recover_file(slot, entry, folders, rescued)
        if slot.phase is Phase.DONE:
            moving.finish(intent, folders)
        else:
            folders.remove_empty(map(os.fsdecode, reversed(intent.folders)))
        folders.sync()
    if slot.phase is not Phase.DONE:
        moving.take_back(intent.moves, slot, folders, rescued)


def _recover_file(slot: Slot, entry: JournalEntry, folders: Folders, rescued: str) -> None:
    real = os.fsdecode(entry.path)
    if not folders.is_there(parent := os.path.dirname(real)):
        return
    folder = folders.open(parent)
    if slot.phase is Phase.SWITCHING:
        texts = slot.texts(entry)
        old = _restore(entry, texts, real, folder) if texts else _take_back(entry, real, folder)
        if old is not None:
            rescue.keep_text(real, old, rescued)
    for name in (entry.temporary, calls.spare_for(entry.temporary)):
        if calls.exists(folder, name):  # The disk may be read-only.
            calls.remove(folder, name)
    folders.changed(parent)


def _take_back(entry: JournalEntry, real: str, folder: int) -> bytes | None:
    """Returns the old bytes if they cannot be put back."""
    now, name = _load(real), os.path.basename(real)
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


def _restore(entry: JournalEntry, texts: tuple[bytes, bytes, int], real: str, folder: int) -> bytes | None:
    """As `_take_back`, for a file that was rewritten in place."""
    (old, new, mode), now, name = texts, _load(real), os.path.basename(real)
    if (hash_of(old), hash_of(new)) != (entry.before, entry.after):
        return None  # The journal was cut short, so it was never synced, and the file was never touched.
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
