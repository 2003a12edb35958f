"""Gives a new file the owner, extended attributes and mode of the one that it stands in for."""

import errno
import os
import stat

from editd.system.linux.files import UNSUPPORTED, copy_attributes

_NOT_ALLOWED = (errno.EPERM, errno.EACCES, *UNSUPPORTED)


def copy(source: int, target: int, mode: int) -> bool:
    """False if something could not be kept. The order matters: a new owner clears set-id bits and capabilities."""
    is_kept = True
    for step in (_copy_owner, copy_attributes):
        try:
            step(source, target)
        except OSError as error:
            if error.errno not in _NOT_ALLOWED:
                raise
            is_kept = False
    set_mode(target, mode)
    return is_kept


def set_mode(descriptor: int, mode: int) -> None:
    if stat.S_IMODE(os.fstat(descriptor).st_mode) != stat.S_IMODE(mode):
        os.fchmod(descriptor, stat.S_IMODE(mode))


def _copy_owner(source: int, target: int) -> None:
    old, new = os.fstat(source), os.fstat(target)
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        os.fchown(target, old.st_uid, old.st_gid)
