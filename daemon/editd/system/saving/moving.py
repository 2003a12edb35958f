"""The part of a save that concerns folders: the moves that come first, and the tidying that comes last.

The journal counts the moves that were started, so taking them back needs no guessing, even if two folders swap names.
"""

import errno
import os
from collections.abc import Sequence

from editd.system import paths, subtree
from editd.system.saving import calls, metadata, rescue
from editd.system.saving.folders import Folders
from editd.system.saving.journal import Intent, Move, Phase, Slot
from editd.system.saving.step import Interference


def make(move: Move, slot: Slot, folders: Folders) -> None:
    source, target = os.fsdecode(move.source), os.fsdecode(move.target)
    slot.mark(Phase.MOVING, slot.moved + 1)
    for real in move.folders:
        folders.make(os.fsdecode(real))
    try:
        _rename(source, target, folders)
    except FileExistsError:
        raise Interference from None
    except OSError as error:
        # overlayfs, and so a container, cannot rename a folder that came with the image. It can rename its files.
        if error.errno != errno.EXDEV or not folders.is_there(source):
            raise
        slot.mark(Phase.MOVING_ENTRIES)
        _move_entries(source, target, folders)
    folders.sync()
    folders.close()
    if folders.has(source):
        raise Interference


def take_back(moves: Sequence[Move], slot: Slot, folders: Folders, rescued: str) -> None:
    """Reverses the moves that were started. Nothing that someone has put at an old name since is replaced."""
    may_not_have_happened = slot.phase is Phase.MOVING
    for move in reversed(moves[: slot.moved]):
        source, target = os.fsdecode(move.source), os.fsdecode(move.target)
        is_set_aside = paths.is_temporary(os.path.basename(target))
        folders.close()
        if folders.has(target) and (is_set_aside or not (may_not_have_happened and folders.has(source))):
            slot.mark(Phase.MOVING_ENTRIES)
            _move_back(target, source, folders)
            if is_set_aside and folders.has(target):
                rescue.keep_entry(source, target, rescued)
        folders.remove_empty(map(os.fsdecode, reversed(move.folders)))
        folders.sync()
        slot.mark(Phase.MOVING_ENTRIES, slot.moved - 1)
        may_not_have_happened = False


def require_emptied(real: str) -> None:
    """Checks that a folder which was moved out of the way holds no file besides those that the save removes."""
    if not all(is_folder or paths.is_temporary(os.path.basename(held)) for held, is_folder in subtree.walk(real)):
        raise Interference


def finish(intent: Intent, folders: Folders) -> None:
    """Removes the folders that are to go, and sets the others' modes. The old files are gone by now."""
    for top in map(os.fsdecode, intent.discarded):
        folders.remove_empty(folder for folder, _, _ in os.walk(top, topdown=False))
    folders.remove_empty(map(os.fsdecode, intent.emptied))
    for path, mode in intent.modes:
        if folders.is_there(real := os.fsdecode(path)):
            metadata.set_mode(folders.open(real), mode)


def _rename(source: str, target: str, folders: Folders) -> None:
    calls.move(*folders.entry(source), *folders.entry(target))
    for real in (source, target):
        folders.changed(os.path.dirname(real))


def _move_back(source: str, target: str, folders: Folders) -> None:
    if not folders.is_there(os.path.dirname(target)):
        return
    try:
        _rename(source, target, folders)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.EXDEV):
            raise
        if folders.is_there(source):
            _move_entries(source, target, folders)
    folders.sync()
    folders.close()


def _move_entries(source: str, target: str, folders: Folders) -> None:
    """Moves a folder by making each of its subfolders anew. An entry whose new name is taken stays where it is."""
    waiting, emptied = [(source, target)], []
    while waiting:
        old, new = waiting.pop()
        if folders.make(new, 0o700):
            metadata.copy(folders.open(old), folders.open(new), os.fstat(folders.open(old)).st_mode)
        elif not folders.is_there(new):
            continue
        emptied.append(old)
        with os.scandir(folders.open(old)) as listing:
            entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing]
        for name, is_folder in entries:
            pair = os.path.join(old, name), os.path.join(new, name)
            if is_folder:
                waiting.append(pair)
            elif not folders.has(pair[1]):
                _rename(*pair, folders)
    folders.remove_empty(reversed(emptied))
