"""Calls on files that POSIX lacks."""

import ctypes
import errno
import os
from typing import BinaryIO

NAME_ONLY = os.O_PATH  # Opens anything at once, without the right to read it, and without breaking a lease.
NO_REPLACE, EXCHANGE = 1, 2
UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP)

_libc = ctypes.CDLL(None, use_errno=True)
_renameat2 = getattr(_libc, "renameat2", None)


def path_of(descriptor: int) -> str:
    """The real path that an open file has now."""
    return os.readlink(f"/proc/self/fd/{descriptor}")


def rename_with(flag: int, folder: int, old: str, new_folder: int, new: str) -> None:
    """Renames in one step, with NO_REPLACE or EXCHANGE. Where it cannot, the error is among UNSUPPORTED."""
    if _renameat2 is None:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if _renameat2(folder, os.fsencode(old), new_folder, os.fsencode(new), flag) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def sync_filesystem(descriptor: int) -> None:
    """Waits until all that has been written to the filesystem of an open file is on its disk."""
    if _libc.syncfs(descriptor) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def copy_attributes(source: int, target: int) -> None:
    """Gives `target` the extended attributes of `source`, which include its ACL, and no others."""
    wanted, inherited = _attributes(source), _attributes(target)
    for name in inherited.keys() - wanted.keys():  # Such as the folder's default ACL.
        os.removexattr(target, name)
    for name, value in wanted.items():
        if inherited.get(name) != value:
            os.setxattr(target, name, value)


def _attributes(descriptor: int) -> dict[str, bytes]:
    try:
        names = os.listxattr(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
        return {}
    return {name: os.getxattr(descriptor, name) for name in names}


def memory_file() -> BinaryIO:
    """A file with no name, which needs no disk."""
    return open(os.memfd_create("editd"), "w+b")
