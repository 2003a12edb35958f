"""File events, from watchdog's inotify binding.

watchdog's observer is not used. Its threads hand an event on some time after it happened, so nobody can ask "is that
all?" without planting a marker file, and it cannot leave folders out. Here the caller reads the kernel's queue itself:
once `events` returns nothing, every change that was complete before has been seen.
"""

import enum
import errno
import os
import select
from collections.abc import Callable
from ctypes import get_errno
from pathlib import Path
from typing import NamedTuple

from watchdog.observers.inotify_c import InotifyConstants as In
from watchdog.observers.inotify_c import InotifyFD, WatchDescriptor, inotify_add_watch, inotify_init, inotify_rm_watch

_WANTED = In.IN_CREATE | In.IN_DELETE | In.IN_MOVE | In.IN_MODIFY | In.IN_CLOSE_WRITE
_SELF = In.IN_DELETE_SELF | In.IN_MOVE_SELF | In.IN_UNMOUNT
_MASK = _WANTED | _SELF | In.IN_ATTRIB | In.IN_ONLYDIR | In.IN_DONT_FOLLOW | In.IN_EXCL_UNLINK
# Filesystems that others can change without this kernel noticing.
_REMOTE = ("nfs", "cifs", "smb", "9p", "fuse", "virtiofs", "vboxsf", "ceph", "afs", "lustre", "gfs")


class WatchKind(enum.Enum):
    """What happened to a name, as inotify tells it."""

    CREATED = In.IN_CREATE
    MOVED_IN = In.IN_MOVED_TO
    WRITTEN = In.IN_MODIFY
    CLOSED = In.IN_CLOSE_WRITE
    ATTRIBUTES = In.IN_ATTRIB  # Its mode, owner or times were set.
    REMOVED = In.IN_DELETE
    UNWATCHED = In.IN_IGNORED  # A watched folder was deleted, moved or unmounted.
    LOST = In.IN_Q_OVERFLOW
    # These two are the tree's, and not inotify's. An entry may come or go with the folder around it.
    IGNORED = -1  # An ignored file or folder has come or gone.
    LISTED = -2  # A file that is cached has entered or left the listing.


_KINDS: dict[int, WatchKind] = {kind.value: kind for kind in WatchKind} | {In.IN_MOVED_FROM: WatchKind.REMOVED}


class WatchEvent(NamedTuple):
    """One event of the watcher. It is a hint to look at the path, and says nothing of the bytes."""

    kind: WatchKind
    real: str
    is_folder: bool
    source: str | None = None  # The name that it was moved from, if that is watched too.


class Watcher:
    """One inotify queue, with a watch on each folder that it is given.

    The kernel watches a folder, not a name. Several names can lead to one folder, for a moment after a move or for good
    by a bind mount, so an event is given for each of them.

    `descriptor` is readable while there are events, unless they are muted.
    """

    def __init__(self, hides: Callable[[str], bool]) -> None:
        self._hides = hides  # Says which names get no events.
        self._gate = select.epoll(1)
        self.descriptor, self._queue = self._gate.fileno(), inotify_init()
        if self._queue < 0:
            raise OSError(get_errno(), os.strerror(get_errno()))
        os.set_blocking(self._queue, False)
        os.set_inheritable(self._queue, False)
        self._gate.register(self._queue, select.EPOLLIN)
        self._folders: dict[WatchDescriptor, set[str]] = {}
        self._watches: dict[str, WatchDescriptor] = {}
        self._moved: tuple[int, str | None] = (0, None)  # The first half of the latest rename.

    def close(self) -> None:
        self._gate.close()
        os.close(self._queue)

    def is_readable(self) -> bool:
        return bool(self._gate.poll(0, 1))

    def mute(self, is_muted: bool) -> None:
        """One system call, where taking a descriptor out of the event loop and back costs many times that."""
        self._gate.modify(self._queue, 0 if is_muted else select.EPOLLIN)

    def watch(self, folder: str) -> bool:
        """False if the user's limit of watches is reached. A folder that is gone or unreadable needs no watch."""
        watch = inotify_add_watch(self._queue, os.fsencode(folder), _MASK)
        if watch < 0:
            return get_errno() not in (errno.ENOSPC, errno.ENOMEM)
        if self._watches.get(folder, watch) != watch:
            self.unwatch(folder)
        self._folders.setdefault(watch, set()).add(folder)
        self._watches[folder] = watch
        return True

    def unwatch(self, folder: str) -> None:
        if (watch := self._watches.pop(folder, None)) is not None:
            self._folders[watch].remove(folder)
            if not self._folders[watch]:
                del self._folders[watch]
                inotify_rm_watch(self._queue, watch)

    def covers(self, folder: str) -> bool:
        return folder in self._watches

    def events(self) -> list[WatchEvent] | None:
        """The next events, or None if the queue is empty. A file that is exchanged with a hidden one only moves in."""
        try:
            data = os.read(self._queue, 8192)
        except BlockingIOError:
            return None
        events: list[WatchEvent] = []
        hidden_cookie, hidden_at = 0, -1  # Of the latest hidden name, and the length of `events` when a file took one.
        for watch, mask, cookie, raw in InotifyFD._parse_event_buffer(data):
            name, folders = os.fsdecode(raw), self._folders.get(watch, ())
            if mask & In.IN_Q_OVERFLOW:
                events.append(WatchEvent(WatchKind.LOST, "", True))
            elif mask & (_SELF | In.IN_IGNORED):
                is_moved = mask & In.IN_MOVE_SELF
                events += [WatchEvent(WatchKind.UNWATCHED, one, True, one if is_moved else None) for one in folders]
            elif self._hides(name):
                hidden_cookie = cookie
                if cookie and cookie == self._moved[0]:
                    hidden_at = len(events)
            elif name:
                kind, is_folder = _KINDS[mask & _WANTED or In.IN_ATTRIB], bool(mask & In.IN_ISDIR)
                source = self._moved[1] if cookie and cookie == self._moved[0] else None
                reals = [f"{folder.rstrip('/')}/{name}" for folder in folders]
                is_exchange = mask == In.IN_MOVED_TO and cookie == hidden_cookie and hidden_at == len(events) > 0
                if is_exchange and [events[-1].real] == reals and not events[-1].is_folder:
                    events.pop()
                events += [WatchEvent(kind, real, is_folder, source) for real in reals]
                if mask & In.IN_MOVED_FROM and folders:
                    self._moved = cookie, events[-1].real
        return events


def is_remote(real: str) -> bool:
    mounts = [line.split(" ") for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).split("\n") if line]
    above = [mount for mount in mounts if Path(real).is_relative_to(mount[1].replace("\\040", " "))]
    return bool(above) and max(reversed(above), key=lambda mount: len(mount[1]))[2].startswith(_REMOTE)
