"""Spares a search of many files those that cannot match."""

from editd.core.find.clues import Clues, apply_to
from editd.core.find.pattern import Pattern
from editd.core.find.spotter import Spotter
from editd.core.text.version import Version
from editd.service.files.files import Files
from editd.service.finding.selection import Selection, workspace_of
from editd.service.tasks.threads import in_scan_thread
from editd.service.view.snapshots import Snapshot
from editd.service.watch.workspace import Workspace
from editd.system import plain_files

MIN_FILES = 500  # Fewer are quick to search one by one, which needs no trust in the watch.
_FILES_A_STEP = 20_000


class Sieve:
    """Has two stages. Signatures rule files out without a look at the disk. Of the rest, a file that is not cached is
    searched for the pattern's clues before it is loaded, which takes much longer.

    Both speak only of what is on disk. The scan sees to unsaved text and to its snapshot.
    """

    def __init__(self, workspace: Workspace, files: Files, clues: Clues, spotter: Spotter) -> None:
        self._workspace, self._files, self._clues, self._spotter = workspace, files, clues, spotter
        self._signatures, self._tree = workspace.signatures, workspace.tree
        self._is_watched = workspace.is_watched
        self._file_bytes = files.limits.file_bytes
        self._candidates: list[str] = []

    @staticmethod
    def of(snapshot: Snapshot, chosen: Selection, pattern: Pattern) -> "Sieve | None":
        """None for few files, or without clues. Selecting the files has brought the workspace up to date."""
        if len(chosen.reals) < MIN_FILES or not pattern.spotter:
            return None
        return Sieve(workspace_of(snapshot, chosen.top), snapshot.view.files, pattern.clues, pattern.spotter)

    async def narrow(self, reals: list[str]) -> list[str]:
        """The first stage. It keeps the order."""
        if not self._is_watched:
            return reals
        await self._signatures.check_new_links()
        for at in range(0, len(reals), _FILES_A_STEP):
            some = reals[at : at + _FILES_A_STEP]
            self._candidates += await in_scan_thread(self._signatures.may_hold, some, self._clues.choices)
        return self._candidates

    def unchanged(self, reals: list[str]) -> dict[str, Version]:
        """The cached files of which the watch shows that they are still as cached. Safe in any thread."""
        entries = zip(reals, map(self._files.cache.entry, reals), strict=True) if self._is_watched else ()
        vouches_for = self._signatures.vouches_for
        return {
            real: loaded.state.version
            for real, entry in entries
            if entry and (loaded := entry.loaded) and loaded.is_settled and vouches_for(real, loaded.stamp)
        }

    def rules_out(self, real: str, has_room: bool) -> bool:
        """The second stage. It blocks. While the cache `has_room`, a file that its signature let through is left to be
        cached, since it will be let through again.
        """
        if (has_room and real in self._signatures) or not self._tree.lists_regular(real):
            return False
        read = plain_files.read(real, self._file_bytes)
        return read is not None and not self._spotter.may_match(read.data) and apply_to(read.data)

    def prepare_next_search(self) -> None:
        if self._signatures is self._workspace.signatures:
            self._signatures.sign_soon(self._candidates, self._file_bytes)
