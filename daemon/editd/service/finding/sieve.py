"""Spares a search of many files those that cannot match. The answer is the same without it.

Signatures come first, and rule files out without a look at the disk. ripgrep, if it is installed, then reads what is
left on every core, in one of two ways:

- A file that has a signature is known to be small enough, regular and UTF-8, so ripgrep gets its name.
- If many files of a folder have none, ripgrep walks it, which lets it pass over whatever is not such a file. In a
  workspace that is still being listed, the walk starts at once, and runs beside the listing.

On any other file the pattern is tried on the bare bytes, which is quicker than loading the file.

All of this speaks only of what is on disk. The scan sees to unsaved text and to its snapshot.
"""

import asyncio
import contextlib
import math
import os
from functools import partial
from typing import Self

from editd.core.find.grep import is_own_body
from editd.core.find.pattern import Pattern
from editd.core.text.version import Version
from editd.protocol.errors import Refusal
from editd.service.finding.selection import Selection, workspace_of
from editd.service.tasks.background import spawn
from editd.service.tasks.threads import in_scan_thread, in_thread
from editd.service.view.snapshots import Snapshot
from editd.system import plain_files, ripgrep
from editd.system.ripgrep import Ripgrep
from editd.system.stopper import Stopped

MIN_FILES = 500  # Fewer are quick to search one by one, which needs no trust in the watch.
_MIN_NAMED = 24  # Fewer are loaded in the time that ripgrep takes to start.
_FILES_A_STEP = 20_000
_WALKED_A_FILE = 4  # A walk that would read more files than this for each that is wanted does not pay.
_SECONDS_A_FILE = 0.001  # A walk is cut short after this: it may be in a large folder that only editd ignores.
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
        beneath = len(self._workspace.tree.sorted_files_under(chosen.top)) if unsigned >= MIN_FILES else math.inf
        walk_pays = beneath <= unsigned * _WALKED_A_FILE
        if walk_pays and not self._walk:
            await self._start_walk(chosen.top)
        if self._walker:
            seconds = unsigned * _SECONDS_A_FILE if walk_pays else 0
            self._timer = asyncio.get_running_loop().call_later(seconds, self._walker.stop)
        self._by_name = await self._ripgrep() if len(reals) >= _MIN_NAMED else None
        return reals

    async def cleared(self, reals: list[str], *, is_first: bool) -> set[str]:
        """Those of some candidates that were read and have no match.

        The first few are often enough for a common pattern, so they wait for no walk, and are not read twice.
        """
        walked = (await asyncio.shield(self._walk)).intersection(reals) if self._walk and not is_first else set()
        return walked | await in_scan_thread(self._clear, reals, walked, is_first)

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

    def _clear(self, reals: list[str], walked: set[str], is_first: bool) -> set[str]:
        rest = [real for real in reals if real not in walked and real not in self._files.cache]
        named, cleared = self._signatures.plain(rest) if self._is_watched else [], set()
        if self._by_name and len(named) >= _MIN_NAMED:
            rest, cleared = list(set(rest).difference(named)), self._by_name.clear_files(named, _THREADS)
        with contextlib.suppress(Stopped):
            cleared.update(() if is_first else filter(self._has_no_match, rest))
        return cleared

    def _has_no_match(self, real: str) -> bool:
        read = self._workspace.tree.lists_regular(real) and plain_files.read(real, self._files.limits.file_bytes)
        return bool(read and is_own_body(read.data) and not self._pattern.occurs_in(read.data))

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
