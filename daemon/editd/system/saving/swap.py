"""Changes a file by giving its name to a new one. The old file waits under a temporary name until the save is done.

A program that takes no lock can open the old file at any moment before the swap. A read lease makes it wait and
tells us that it came; the swap is then taken back, so that it writes to the file that has the name.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator

from editd.system import disk
from editd.system.linux import leases
from editd.system.saving import calls, metadata
from editd.system.saving.folders import Folders
from editd.system.saving.step import Interference, NotReplaceable, Step

_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_LATECOMER_WAITS = 100


class Swap:
    """One file or symlink that is created, replaced or removed. It can do without its descriptors between stages."""

    def __init__(self, step: Step, folders: Folders, temporary: str) -> None:
        self.real, self._step, self._folders, self._temporary = step.real, step, folders, temporary
        self.parent, self._name = os.path.split(step.real)
        self.unsynced: int | None = None  # The new file, from `prepare` until `synced`.
        self._opened: list[int] = []
        self._old: int | None = None
        self._old_as_prepared: os.stat_result | None = None
        self._new: int | None = None
        self._staged: os.stat_result | None = None
        self._leased: list[int] = []
        self._is_switched = False
        self._is_staged = False

    @property
    def is_started(self) -> bool:
        """Whether there is anything to take back or to remove."""
        return self._is_staged

    @property
    def _folder(self) -> int:
        return self._folders.open(self.parent)

    def prepare(self) -> None:
        before, after = self._step.before, self._step.after
        if before and not stat.S_ISLNK(before.mode):
            self._old = self._open(self._name)
        if after is None:
            return
        with self._or_in_place(errno.EACCES, errno.EPERM, errno.EROFS):
            if stat.S_ISLNK(after.mode):
                os.symlink(after.version.data, os.fsencode(self._temporary), dir_fd=self._folder)
                self._is_staged = True
            elif not self._link_source():
                self._write(after.version.data, after.mode)

    def synced(self) -> None:
        """Closes the new file, which cannot be leased while it is open for writing. A close can still fail, on NFS."""
        if self.unsynced is not None:
            descriptor, self.unsynced = self.unsynced, None
            os.close(descriptor)

    def switch(self) -> None:
        before, after = self._step.before, self._step.after
        if self._old_as_prepared:
            self._reopen_old(self._old_as_prepared)
        if after and not self._step.is_update:
            self._staged = os.stat(self._temporary, dir_fd=self._folder, follow_symlinks=False)
        try:
            if before is None:
                calls.rename_new(self._folder, self._temporary, self._name)
            elif after is None:
                self._guard_old(before.version.data)
                calls.rename(self._folder, self._name, self._temporary)
            else:
                self._guard_new()
                self._guard_old(before.version.data)
                with self._or_in_place(errno.EBUSY, *calls.NO_LINKS):  # A mount point, or no way to swap.
                    self._temporary = calls.exchange(self._folder, self._temporary, self._name)
        except FileExistsError:
            raise Interference from None
        self._is_switched = self._is_staged = True
        self.verify()

    def verify(self) -> None:
        """Checks that the file now under the temporary name is the old one, and that nobody wrote or wants to."""
        if self._old is None or self._step.before is None:
            return
        if self._old in self._leased:
            is_intact = not leases.is_contested(self._old)
        else:
            is_intact = self._step.after is None or disk.holds(self._old, self._step.before.version.data, only=True)
        displaced = os.stat(self._temporary, dir_fd=self._folder, follow_symlinks=False)
        if not is_intact or not os.path.samestat(displaced, os.fstat(self._old)):
            raise Interference

    def take_back(self) -> None:
        if not self._is_switched:
            return
        if self._step.before is None:
            if self._is_ours():
                calls.remove(self._folder, self._name)
        elif self._step.after is None:
            with contextlib.suppress(FileExistsError):
                calls.rename_new(self._folder, self._temporary, self._name)
        elif self._is_ours():
            if self._step.is_update and self._new is None:
                self._new = disk.open_waiting(self.real)
                self._opened.append(self._new)
            self._temporary = calls.exchange(self._folder, self._temporary, self._name)
            self._is_switched = False
            self._pass_on_appends(self._step.after.version.data)
        self._is_switched = False

    def finish(self) -> None:
        calls.remove(self._folder, self._temporary)

    def pause(self) -> None:
        """Releases the descriptors, and remembers which files they were."""
        if self._new is not None:
            self._staged = os.fstat(self._new)
        elif self._old is not None and not self._is_switched:
            self._old_as_prepared = os.fstat(self._old)
        self.release()

    def release(self) -> None:
        for descriptor in self._opened if self.unsynced is None else (*self._opened, self.unsynced):
            calls.close(descriptor)
        self._opened, self._leased = [], []
        self._old = self._new = self.unsynced = None

    def _reopen_old(self, prepared: os.stat_result) -> None:
        self._old = self._open(self._name)
        found = os.fstat(self._old)
        if not os.path.samestat(found, prepared) or found.st_mode != prepared.st_mode:
            raise Interference

    def _open(self, name: str, folder: int | None = None) -> int:
        try:
            descriptor = os.open(name, _READING, dir_fd=self._folder if folder is None else folder)
        except OSError as error:
            raise Interference if error.errno in (errno.ELOOP, errno.EAGAIN) else error from None
        self._opened.append(descriptor)
        return descriptor

    @contextlib.contextmanager
    def _or_in_place(self, *numbers: int) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in numbers and self._step.is_update:
                raise NotReplaceable from error
            raise

    def _link_source(self) -> bool:
        if not (self._step.source and self._step.is_rename):
            return False
        folder, name = self._folders.entry(self._step.source)
        try:
            os.link(name, self._temporary, src_dir_fd=folder, dst_dir_fd=self._folder, follow_symlinks=False)
        except OSError as error:
            if error.errno in calls.NO_LINKS:
                return False
            raise
        self._is_staged = True
        return True

    def _write(self, data: bytes, mode: int) -> None:
        like = self._old
        if self._step.source:
            folder, name = self._folders.entry(self._step.source)
            like = self._open(name, folder)
        elif like is not None and self._step.before and self._step.before.mode == mode:
            mode = os.fstat(like).st_mode  # Keeps a chmod that was made since the file was read.
        first_mode = 0o600 if stat.S_IFMT(mode) else 0o666 | mode
        descriptor = os.open(self._temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, first_mode, dir_fd=self._folder)
        self.unsynced, self._is_staged = descriptor, True
        calls.write_all(descriptor, data, 0)
        if like is not None and stat.S_IFMT(mode):
            if not metadata.copy(like, descriptor, mode) and self._step.is_update:
                raise NotReplaceable
        elif stat.S_IFMT(mode):
            metadata.set_mode(descriptor, mode)

    def _guard_new(self) -> None:
        if self._step.is_update:
            self._new = self._open(self._temporary)
            if leases.take(self._new, leases.READ):
                self._leased.append(self._new)

    def _guard_old(self, data: bytes) -> None:
        if self._old is None:
            if os.readlink(os.fsencode(self._name), dir_fd=self._folder) != data:
                raise Interference
            return
        is_leased = leases.take(self._old, leases.READ)
        if is_leased:
            self._leased.append(self._old)
        elif is_leased is False and self._step.is_update:
            raise NotReplaceable  # Whoever keeps it open, as for a log, would go on writing to the old file.
        if not disk.holds(self._old, data, only=True):
            raise Interference

    def _is_ours(self) -> bool:
        """Whether the name still has what this save put there."""
        try:
            found = os.stat(self._name, dir_fd=self._folder, follow_symlinks=False)
        except FileNotFoundError:
            return False
        if self._new is not None:
            return os.path.samestat(found, os.fstat(self._new))
        assert self._staged is not None
        is_unwritten = (found.st_size, found.st_mtime_ns) == (self._staged.st_size, self._staged.st_mtime_ns)
        # What a program wrote to a renamed file is under the old name too. For an update, `take_back` passes it on.
        return os.path.samestat(found, self._staged) and (is_unwritten or self._step.is_rename or self._step.is_update)

    def _pass_on_appends(self, data: bytes) -> None:
        """Copies to the old file what another program wrote to the new one while that had the name."""
        if self._new is None or (self._new in self._leased and not leases.is_contested(self._new)):
            return
        for descriptor in self._leased:
            leases.end(descriptor)
        for _ in range(_LATECOMER_WAITS):
            if leases.take(self._new, leases.READ) is not False:
                break
        written = disk.read_all(self._new, len(data), len(data) + (64 << 20))
        if written != data:
            is_appended = written.startswith(data)
            flags = os.O_WRONLY | os.O_NOFOLLOW | (os.O_APPEND if is_appended else os.O_TRUNC)
            with open(os.open(self._name, flags, dir_fd=self._folder), "wb") as file:
                file.write(written.removeprefix(data))
