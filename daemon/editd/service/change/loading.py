"""Loads the files of one change, in bounded memory however many there are."""

import contextlib
import os
import stat
from collections.abc import Iterable

from editd.core.text.version import State, folder_state
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.tasks.threads import in_thread, offload
from editd.service.view.current import Current, View
from editd.system import disk
from editd.system.saving.spool import Spool, Spooled
from editd.system.subtree import and_above

SLICE = 128  # A loop over files lets other requests be served after this many.

_MAX_HELD_BYTES = 16 << 20
_BYTES_A_FILE = 2000  # What is spent on a version besides its bytes, here and in the cache.
_FEW_FILES = 4  # A change of so few always stays in memory.


class Loader:
    """Loads files through the cache, until the change has grown large.

    From then on its versions go into a spool, and files that are not cached are read in a thread and stay uncached.
    """

    def __init__(self, client: Client, view: View, state_folder: str, count: int, may_be_folders: set[str]) -> None:
        self._client, self._view, self._state_folder = client, view, state_folder
        self._may_spool = count > _FEW_FILES
        self._is_vast = count * _BYTES_A_FILE > _MAX_HELD_BYTES
        self._held_bytes = 0
        self._spool: Spool | None = None
        self._read_ahead: dict[str, State | None] = {}
        self._assumed: dict[str, State] = {}
        self._may_be_folders = may_be_folders
        self._is_beneath_file: dict[str, bool] = {}  # By parent folder.

    @property
    def is_large(self) -> bool:
        return self._is_vast or self._spool is not None

    def assume(self, real: str, state: State) -> None:
        """The file is taken to hold that, whatever is on disk."""
        self._assumed[real] = state

    async def read_ahead(self, reals: Iterable[str]) -> None:
        if self.is_large:
            uncached = [real for real in reals if real not in self._view.files.cache]
            self._read_ahead = await in_thread(self._read_files, uncached)

    async def load(self, real: str, *, as_entry: bool) -> Current:
        if real in self._assumed:
            return Current(self._assumed[real], None)
        if self._may_be_folders and self._lies_beneath_file(real):
            return Current(None, None)
        if real in self._read_ahead and real not in self._view.buffers:
            return Current(self._read_ahead[real], None)
        if real in self._may_be_folders and stat.S_ISDIR(mode := _mode_of(real)):
            return Current(folder_state(mode), None)
        found = await self._view.current(self._client, real, as_entry=as_entry)
        if not (self._may_spool and found.on_disk):
            return found
        return Current(await offload(found.on_disk.version.size, self.keep, real, found.on_disk), found.overlay)

    def keep(self, real: str, state: State) -> State:
        """The same state, in memory while there is room, and otherwise in the spool."""
        if not self._may_spool or isinstance(state.version, Spooled) or real in self._view.buffers:
            return state
        self._held_bytes += state.version.size + _BYTES_A_FILE
        if self._held_bytes <= _MAX_HELD_BYTES:
            return state
        try:
            self._spool = self._spool or Spool(self._state_folder)
            return State(self._spool.keep(state.version), state.mode)
        except OSError as error:
            raise disk.refusal_for(error, f"A large change needs room in {self._state_folder}") from None

    def _read_files(self, reals: list[str]) -> dict[str, State | None]:
        """Regular files, and names that are free. Anything else is left to `load`, which can say what is wrong."""
        states: dict[str, State | None] = {}
        for real in reals:
            with contextlib.suppress(OSError, Refusal):
                if (stamp := disk.look(real)) is None:
                    states[real] = None
                elif stat.S_ISREG(stamp.mode):
                    loaded = disk.load(real, stamp, self._view.files.limits.file_bytes, may_wait=False)
                    states[real] = loaded and self.keep(real, loaded.state)
        return states

    def _lies_beneath_file(self, real: str) -> bool:
        """Whether a name above it is a file or a symlink now, which this change may turn into a folder."""
        parent = os.path.dirname(real)
        if parent not in self._is_beneath_file:
            modes = (_mode_of(above) for above in and_above(parent) if above in self._may_be_folders)
            self._is_beneath_file[parent] = any(mode and not stat.S_ISDIR(mode) for mode in modes)
        return self._is_beneath_file[parent]


def _mode_of(real: str) -> int:
    """0 if it cannot be had."""
    try:
        return os.lstat(real).st_mode
    except OSError:
        return 0
