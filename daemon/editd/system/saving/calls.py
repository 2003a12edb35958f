"""The system calls of a save that `os` leaves half done, each with its fallback."""

import contextlib
import errno
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from editd.system import disk
from editd.system.linux import files
from editd.system.linux.files import UNSUPPORTED

T = TypeVar("T")

BATCH = 64  # A save has at most this many folders open, and two descriptors each for this many files.
NO_LINKS = (errno.EPERM, errno.EXDEV, errno.EMLINK, *UNSUPPORTED)

_SYNCS_AT_ONCE = 16
_syncing = ThreadPoolExecutor(_SYNCS_AT_ONCE, "sync")


def batches(items: Sequence[T]) -> list[Sequence[T]]:
    return [items[at : at + BATCH] for at in range(0, len(items), BATCH)]


def sync_together(sync: Callable[[int], None], descriptors: list[int]) -> None:
    """Waits for many syncs at once, so that the filesystem can serve them with one write of its own journal."""

    def sync_share(first: int) -> None:
        for descriptor in descriptors[first::_SYNCS_AT_ONCE]:
            sync(descriptor)

    if len(descriptors) < 2:
        return sync_share(0)
    waiting, started = list(range(min(len(descriptors), _SYNCS_AT_ONCE))), []
    try:
        with contextlib.suppress(RuntimeError):  # No thread can be had, so this one does the rest.
            while len(waiting) > 1:
                started.append(_syncing.submit(sync_share, waiting[-1]))
                waiting.pop()
        for first in waiting:
            sync_share(first)
    finally:
        wait(started)
    for future in started:
        future.result()
    return None


def reason(error: OSError) -> str:
    """For the log, which never holds an exception's own message."""
    return os.strerror(error.errno) if error.errno else type(error).__name__


def spare_for(temporary: str) -> str:
    """The other one of a save's two temporary names."""
    stem = temporary.removesuffix(".tmp")
    return (stem.removesuffix("-old") if stem.endswith("-old") else stem + "-old") + ".tmp"


def exchange(folder: int, temporary: str, name: str) -> str:
    """Gives `name` to the temporary file, and returns the temporary name of the one that had it.

    Where that is not one call, `name` still exists throughout.
    """
    try:
        # In this order, watchers see the name leave and then arrive. VS Code takes the reverse for no change at all.
        files.rename_with(files.EXCHANGE, folder, name, folder, temporary)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    else:
        return temporary
    spare = spare_for(temporary)
    os.link(name, spare, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    try:
        rename(folder, temporary, name)
    except OSError:
        twice(lambda: remove(folder, spare))
        raise
    return spare


def rename(folder: int, old: str, new: str) -> None:
    os.rename(old, new, src_dir_fd=folder, dst_dir_fd=folder)


def rename_new(folder: int, old: str, new: str) -> None:
    """Raises FileExistsError rather than replace `new`. `old` may be left as a second link."""
    try:
        return files.rename_with(files.NO_REPLACE, folder, old, folder, new)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    try:
        return os.link(old, new, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    except OSError as error:
        if error.errno not in NO_LINKS:
            raise
    return _rename_if_free(folder, old, folder, new)


def move(folder: int, old: str, new_folder: int, new: str) -> None:
    """Renames a file or a folder. Raises FileExistsError rather than replace `new`."""
    try:
        return files.rename_with(files.NO_REPLACE, folder, old, new_folder, new)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    return _rename_if_free(folder, old, new_folder, new)


def _rename_if_free(folder: int, old: str, new_folder: int, new: str) -> None:
    if exists(new_folder, new):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    os.rename(old, new, src_dir_fd=folder, dst_dir_fd=new_folder)


def exists(folder: int, name: str) -> bool:
    return os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False)


def remove(folder: int, name: str) -> None:
    try:
        os.unlink(name, dir_fd=folder)
    except FileNotFoundError:
        return


def remove_if_empty(folder: int, name: str) -> None:
    try:
        os.rmdir(name, dir_fd=folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOENT, errno.ENOTDIR, errno.EBUSY):
            raise


def close(descriptor: int) -> None:
    """What was written has been synced by then, so an error here must not turn a finished save into a failure."""
    try:  # noqa: SIM105  # Every save comes here several times, and `suppress` costs more than the call.
        os.close(descriptor)
    except OSError:
        pass


def twice(action: Callable[[], object]) -> None:
    """For a step that must not be left undone because of one passing error."""
    try:
        action()
    except OSError:
        action()


def open_folder(real: str) -> int:
    """Opens a folder, and proves that no part of its path has become a symlink since it was checked."""
    descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if files.path_of(descriptor) != real:
            raise disk.swapped(real)
    except BaseException:
        close(descriptor)
        raise
    return descriptor


def sync_folder(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise


def write_all(descriptor: int, data: bytes | memoryview, offset: int) -> None:
    left = memoryview(data)
    while left:
        written = os.pwrite(descriptor, left, offset)
        left, offset = left[written:], offset + written
