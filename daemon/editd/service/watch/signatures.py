"""Trigram signatures of a workspace's files, each kept for as long as the watch shows that its file has not changed."""

import asyncio
import math
import os
import time
from collections.abc import Callable
from itertools import repeat

from editd.core.find import clues, trigrams
from editd.core.find.clues import Choices
from editd.core.find.grep import is_surely_binary
from editd.core.find.trigrams import Signature
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import in_scan_thread
from editd.system import disk, plain_files
from editd.system.linux import watcher

_MAX_BYTES = 128 << 20
_OVERHEAD = 250  # Bytes that Python spends on a signature besides its bits.
_FILES_A_STEP = 128
_CHECKS_A_STEP = 2000
_CHECK_EVERY_S = 30


class Signatures:
    """After a search, files without a signature are signed in the background. Any event for a file drops its signature.

    A change through another hard link makes no event here, so a file that has one gets a signature that rules nothing
    out. A file may gain a link later, or be written through mmap. So the files' stamps are checked now and then too.
    """

    def __init__(self, is_watched_file: Callable[[str], bool]) -> None:
        self._is_watched_file = is_watched_file
        self._known: dict[str, Signature] = {}
        self._stamps: dict[str, int] = {}  # The hash of each signed file's stamp.
        self._bytes = 0
        self._signing: set[str] = set()  # Files that a thread is reading, and for which no event has come since.
        self._worker: asyncio.Task[None] | None = None
        self._checked_at = math.inf
        self._new_links = self._links_checked = 0
        self._is_remote: dict[int, bool] = {}  # By device.

    def forget(self, real: str) -> None:
        self._signing.discard(real)
        if signature := self._known.pop(real, None):
            self._stamps.pop(real, None)
            self._bytes -= _cost(signature)

    def note_new_name(self, real: str) -> None:
        """If it is a hard link, the file may from now on change under its older name without an event."""
        if self._known or self._signing:
            try:
                self._new_links += os.lstat(real).st_nlink > 1
            except OSError:
                return

    async def check_new_links(self) -> None:
        """Call it before `may_hold`."""
        if (count := self._new_links) != self._links_checked:
            self._signing.clear()
            await self._check_stamps()
            self._links_checked = count

    def may_hold(self, reals: list[str], choices: Choices) -> list[str]:
        """The files that no signature rules out, in their order. Safe in any thread."""
        each_needs = list(map(trigrams.needed_bits, choices))
        if not self._known or not all(any(needed.values()) for needed in each_needs):
            return reals
        signatures = list(map(self._known.get, reals, repeat(trigrams.ANYTHING)))
        kept: set[int] = set()
        for needed in each_needs:
            kept.update([at for at, known in enumerate(signatures) if not known.absent & needed[known.order]])
        return [reals[at] for at in sorted(kept)]

    def plain(self, reals: list[str]) -> list[str]:
        """Those that are known to be regular files within the limit, and UTF-8 or binary. Safe in any thread."""
        return [real for real in reals if self._known.get(real, trigrams.ANYTHING) is not trigrams.ANYTHING]

    def vouches_for(self, real: str, stamp: disk.Stamp) -> bool:
        """Whether the file had this stamp when it was signed, and so still has. Safe in any thread."""
        return self._stamps.get(real) == hash(stamp) and self._known.get(real) is not trigrams.ANYTHING

    def sign_soon(self, reals: list[str], limit: int) -> None:
        """Signs those that need it, unless earlier ones are still being signed. `limit` is a file's largest size."""
        if self._worker is None or self._worker.done():
            self._checked_at = min(self._checked_at, time.monotonic())
            self._worker = spawn(self._work(reals, limit))

    def stop(self) -> None:
        if self._worker:
            self._worker.cancel()

    async def _work(self, reals: list[str], limit: int) -> None:
        waiting = await in_scan_thread(lambda: [real for real in reals if real not in self._known])
        for at in range(0, len(waiting), _FILES_A_STEP):
            if self._bytes > _MAX_BYTES:
                break
            some = list(filter(self._is_watched_file, waiting[at : at + _FILES_A_STEP]))
            self._signing = set(some)
            for real, signature, stamp in await in_scan_thread(self._sign_all, some, limit):
                if real in self._signing:
                    self._known[real], self._stamps[real] = signature, stamp
                    self._bytes += _cost(signature)
            self._signing.clear()
        if time.monotonic() - self._checked_at > _CHECK_EVERY_S:
            await self._check_stamps()

    def _sign_all(self, reals: list[str], limit: int) -> list[tuple[str, Signature, int]]:
        return [(real, *self._sign(real, limit)) for real in reals]

    def _sign(self, real: str, limit: int) -> tuple[Signature, int]:
        if not (read := plain_files.read(real, limit)):
            return trigrams.ANYTHING, _stamp_now(real)
        data, found = read
        if found.st_dev not in self._is_remote:
            self._is_remote[found.st_dev] = watcher.is_remote(real)
        makes_events = found.st_nlink == 1 and not self._is_remote[found.st_dev]
        return _signature_of(data) if makes_events else trigrams.ANYTHING, hash(disk.stamp_of(found))

    async def _check_stamps(self) -> None:
        def changed(some: list[str]) -> list[str]:
            return [real for real in some if _stamp_now(real) != self._stamps.get(real)]

        reals = list(self._stamps)
        for at in range(0, len(reals), _CHECKS_A_STEP):
            for real in await in_scan_thread(changed, reals[at : at + _CHECKS_A_STEP]):
                self.forget(real)
        self._checked_at = time.monotonic()


def _signature_of(data: bytes) -> Signature:
    if clues.apply_to(data):
        return trigrams.sign(data)
    return trigrams.NOTHING if is_surely_binary(data) else trigrams.ANYTHING


def _stamp_now(real: str) -> int:
    try:
        return hash(disk.look(real))
    except OSError:
        return 0


def _cost(signature: Signature) -> int:
    return _OVERHEAD + (1 << signature.order) // 8
