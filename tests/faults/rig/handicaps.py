"""Inside the daemon's process: a poorer kernel or filesystem. Each notes in the trace when it has an effect."""

import contextlib
import ctypes
import errno
import fcntl
import os
import stat

from editd.service.backup.filling import Copier, Filling
from editd.service.backup.scan import Scan
from editd.service.watch import signatures
from editd.system import disk
from editd.system.git.listing import Repository
from editd.system.history import Store
from editd.system.linux import files, watcher
from editd.system.saving import Saver, calls
from faults.rig.injection import failure
from support.waiting import until

TICK_NS = 2_000_000_000
MAX_WATCHES = 3


def _failing(name, note):
    def fail(*arguments, **named):
        note()
        raise failure(name)

    return fail


def no_renameat2(note):
    files.rename_with = _failing("EINVAL", note)


def no_links(note):
    os.link = _failing("EPERM", note)


def no_leases(note):
    real, fail = fcntl.fcntl, _failing("EINVAL", note)
    fcntl.fcntl = lambda file, command, *rest: (fail if command == fcntl.F_SETLEASE else real)(file, command, *rest)


def small_batches(note):
    """A save of a few files then closes and reopens them, as one of thousands does."""
    real, calls.BATCH = calls.batches, 2

    def batches(items):
        if len(items) > calls.BATCH:
            note()
        return real(items)

    calls.batches = batches


def no_folder_renames(note):
    """As on overlayfs, for a folder of a lower layer."""
    real, fail = calls.move, _failing("EXDEV", note)

    def move(folder, old, *new):
        is_folder = stat.S_ISDIR(os.lstat(old, dir_fd=folder).st_mode)
        return (fail if is_folder else real)(folder, old, *new)

    calls.move = move


def coarse_timestamps(note):
    real = disk.stamp_of

    def stamp_of(found):
        note()
        mtime, ctime = (time - time % TICK_NS for time in (found.st_mtime_ns, found.st_ctime_ns))
        return real(found)._replace(mtime_ns=mtime, ctime_ns=ctime)

    disk.stamp_of = stamp_of


def _refusing(number, note):
    note()
    ctypes.set_errno(number)
    return -1


def few_watches(note):
    real, granted = watcher.inotify_add_watch, set()

    def add_watch(descriptor, folder, mask):
        if folder not in granted and len(granted) >= MAX_WATCHES:
            return _refusing(errno.ENOSPC, note)
        granted.add(folder)
        return real(descriptor, folder, mask)

    watcher.inotify_add_watch = add_watch


def no_inotify(note):
    watcher.inotify_init = lambda: _refusing(errno.EMFILE, note)


def gates(note):
    """A step of the daemon's waits for as long as the test keeps the file `gate-NAME` in the home folder."""

    def add(name, owner, function):
        real, gate = getattr(owner, function), os.path.expanduser(f"~/gate-{name}")

        def gated(*arguments, **named):
            with contextlib.suppress(FileNotFoundError):
                os.chmod(gate, 0o700)  # Tells the test that the step has come.
                until(lambda: not os.access(gate, os.F_OK))
            return real(*arguments, **named)

        setattr(owner, function, gated)

    add("list", Repository, "__init__")
    add("survey", Scan, "_differing")
    add("copy", Scan, "_record")
    add("write", Copier, "write")
    add("fill", Filling, "run")
    add("sign", signatures, "_signature_of")
    add("save", Saver, "save")
    add("record", Store, "record")
