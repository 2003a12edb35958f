"""Spares a search of many files those that cannot match. The answer is the same without it.

Signatures come first, and rule files out without a look at the disk. ripgrep, if it is installed, then reads what is
left on every core, in one of two ways:

- A file that has a signature is known to be small enough, regular and UTF-8, so ripgrep gets its name.
- If many files have none, ripgrep walks their folder, which lets it pass over whatever is not such a file. In a
  workspace that is still being listed, the walk starts at once, and runs beside the listing.

Without ripgrep, the pattern is tried on a file's bare bytes, which takes half as long as loading the file.

All of this speaks only of what is on disk. The scan sees to unsaved text and to its snapshot.
"""

import asyncio
import contextlib
import os
from functools import partial
from typing import Self

from editd.core.find.grep import is_own_body
from editd.core.find.pattern import Pattern
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.finding.selection import Selection, workspace_of
from editd.service.tasks.threads import in_scan_thread, in_thread, spawn
from editd.service.view.snapshots import Snapshot
from editd.system import plain_files, ripgrep
from editd.system.ripgrep import Ripgrep
from editd.system.stopper import Stopped

MIN_FILES = 500  # Fewer are quick to search one by one, which needs no trust in the watch.
_MIN_NAMED = 24  # Fewer are loaded in the time that ripgrep takes to start.
_FILES_A_STEP = 20_000
_SECONDS_A_FILE = 0.0002  # A walk is cut short once the scan would have been through its files.
_THREADS = max(len(os.sched_getaffinity(0)) // 2, 1)  # Of each ripgrep that gets names. A scan runs two at once.


class Sieve:
    """For one search. Use it in a `with` block, which ends its processes."""

    def __init__(self, snapshot: Snapshot, pattern: Pattern) -> None:
        self._snapshot, self._files, self._pattern = snapshot, snapshot.view.files, pattern
        self._workspace = workspace_of(snapshot, snapshot.client.root)
        self._signatures, self._is_watched = self._workspace.signatures, False
        self._candidates: list[str] = []
        self._by_name: Ripgrep | None = None
        self._walker: Ripgrep | None = None
        self._walk: asyncio.Task[set[str]] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for searcher in filter(None, (self._by_name, self._walker)):
            searcher.stop()
        if self._timer:
            self._timer.cancel()

    async def start_early(self, path: str | None) -> None:
        """Call it before the files are selected."""
        with contextlib.suppress(Refusal):  # It may be a glob.
            top = self._snapshot.client.resolve(path or ".")
            if os.path.isdir(top) and workspace_of(self._snapshot, top).is_listing:
                await self._start_walk(top)

    async def narrow(self, chosen: Selection) -> list[str]:
        """The files that no signature rules out, in their order. Selecting has brought the workspace up to date."""
        self._workspace = workspace_of(self._snapshot, chosen.top)
        self._signatures, self._is_watched = self._workspace.signatures, self._workspace.is_watched
        reals, unsigned = chosen.reals, len(chosen.reals)
        if self._is_watched:
            await self._signatures.check_new_links()
            reals, unsigned = self._candidates, 0
            for at in range(0, len(chosen.reals), _FILES_A_STEP):
                unsigned += await in_scan_thread(self._add_candidates, chosen.reals[at : at + _FILES_A_STEP])
        if unsigned >= MIN_FILES and not self._walk:
            await self._start_walk(chosen.top)
        if self._walker:
            self._timer = asyncio.get_running_loop().call_later(unsigned * _SECONDS_A_FILE, self._walker.stop)
        self._by_name = await self._ripgrep() if len(reals) >= _MIN_NAMED else None
        return reals

    async def cleared(self, reals: list[str], *, may_wait: bool) -> set[str]:
        """Those of some candidates that were read and have no match. A walk counts only if it `may_wait` for that."""
        walked = (await asyncio.shield(self._walk)).intersection(reals) if self._walk and may_wait else set()
        if self._by_name:
            return walked | await in_scan_thread(self._clear_by_name, self._by_name, reals, walked)
        return await in_scan_thread(self._clear_here, reals) if may_wait and not self._walk else walked

    def unchanged(self, reals: list[str]) -> dict[str, Version]:
        """The cached files of which the watch shows that they are still as cached. Safe in any thread."""
        entries = zip(reals, map(self._files.cache.entry, reals), strict=True) if self._is_watched else ()
        vouches_for = self._signatures.vouches_for
        return {
            real: loaded.state.version
            for real, entry in entries
            if entry and (loaded := entry.loaded) and loaded.is_settled and vouches_for(real, loaded.stamp)
        }

    def prepare_next_search(self) -> None:
        if self._signatures is self._workspace.signatures:
            self._signatures.sign_soon(self._candidates, self._files.limits.file_bytes)

    def _add_candidates(self, reals: list[str]) -> int:
        """Returns how many of them have no signature."""
        kept = self._signatures.may_hold(reals, self._pattern.clues)
        self._candidates += kept
        return len(kept) - len(self._signatures.plain(kept))

    def _clear_by_name(self, searcher: Ripgrep, reals: list[str], done: set[str]) -> set[str]:
        plain = self._signatures.plain(reals) if self._is_watched else []
        named = [real for real in plain if real not in done and real not in self._files.cache]
        return searcher.clear_files(named, _THREADS) if len(named) >= _MIN_NAMED else set()

    def _clear_here(self, reals: list[str]) -> set[str]:
        cleared, cache, limit = set(), self._files.cache, self._files.limits.file_bytes
        with contextlib.suppress(Stopped):
            for real in filter(self._workspace.tree.lists_regular, reals):
                read = None if real in cache else plain_files.read(real, limit)
                if read and is_own_body(read.data) and not self._pattern.occurs_in(read.data):
                    cleared.add(real)
        return cleared

    async def _start_walk(self, top: str) -> None:
        if walker := await self._ripgrep():
            self._walker = walker
            self._walk = spawn(in_scan_thread(partial(walker.clear_folder, top, self._files.limits.file_bytes)))

    async def _ripgrep(self) -> Ripgrep | None:
        client, pattern = self._snapshot.client, self._pattern
        workspaces = [*client.reach(), *(workspace.root for workspace in self._snapshot.view.workspaces)]

        def prepare() -> Ripgrep | None:
            program = ripgrep.installed(client.path_env or os.environ.get("PATH", os.defpath), workspaces)
            return Ripgrep(program, pattern.superset) if program and pattern.superset else None

        return await in_thread(prepare)
