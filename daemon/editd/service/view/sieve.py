"""Spares a search of many files those that cannot match."""

from functools import cached_property

from editd.core.find.clues import Clues
from editd.core.find.spotter import Spotter
from editd.service.tasks.threads import in_scan_thread
from editd.service.view.selection import Selection, workspace_of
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

    def __init__(self, workspace: Workspace, clues: Clues, file_bytes: int) -> None:
        self._workspace, self._clues, self._file_bytes = workspace, clues, file_bytes
        self._signatures, self._tree = workspace.signatures, workspace.tree
        self._has_clues = all(clues)
        self._candidates: list[str] = []

    @staticmethod
    def of(snapshot: Snapshot, chosen: Selection, clues: Clues) -> "Sieve | None":
        """None for few files. Selecting the files has brought the workspace up to date."""
        if len(chosen.reals) < MIN_FILES:
            return None
        return Sieve(workspace_of(snapshot, chosen.top), clues, snapshot.view.files.limits.file_bytes)

    async def narrow(self, reals: list[str]) -> list[str]:
        """The first stage. It keeps the order."""
        if not (self._has_clues and self._workspace.is_watched):
            return reals
        await self._signatures.check_new_links()
        for at in range(0, len(reals), _FILES_A_STEP):
            some = reals[at : at + _FILES_A_STEP]
            self._candidates += await in_scan_thread(self._signatures.may_hold, some, self._clues)
        return self._candidates

    def rules_out(self, real: str) -> bool:
        """The second stage. It blocks."""
        read = self._has_clues and self._tree.lists_regular(real) and plain_files.read(real, self._file_bytes)
        return not self._spotter.may_match(read[0]) if read else False

    def prepare_next_search(self) -> None:
        if self._signatures is self._workspace.signatures:
            self._signatures.sign_soon(self._candidates, self._file_bytes)

    @cached_property
    def _spotter(self) -> Spotter:
        return Spotter(self._clues)
