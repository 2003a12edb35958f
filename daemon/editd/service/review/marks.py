"""The marks that an editor shows on clients' lines that are not yet committed."""

import contextlib
import os
import stat
from functools import partial

from editd.core.buffer.marks import Blamed, Credit, Mark
from editd.core.text.version import State, Version
from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.service.history.history import History, change_id
from editd.service.review.authorship import Authorship
from editd.system import git
from editd.system.git import entries, forms
from editd.system.history import DISK
from editd.system.history.changes import SAVE
from editd.system.history.lineage import Revision
from editd.system.history.records import GIT

_NOT_WORK = (DISK.method, GIT.method, SAVE, "undo", "restore")


class Marker:
    """Asks without settling the history, so that opening a file never cuts a burst of changes in two."""

    def __init__(self, history: History, authorship: Authorship) -> None:
        self._history, self._authorship = history, authorship

    async def blame(self, real: str, version: Version, since: float) -> Blamed:
        """The lines of `version` from clients' changes after the time `since`. Without a history there are none."""
        with contextlib.suppress(Refusal):
            marks = await self._history.run(partial(self._marks, real, version, since))
            return Blamed(marks, partial(_in_head, real))
        return Blamed([], partial(_in_head, real))

    def _marks(self, real: str, version: Version, since: float) -> list[Mark]:
        revisions = self._authorship.weaves.lineage(real).revisions
        clock = self._history.clock
        after = clock.id_at(int(since * 1e6))
        wanted = {revision.id for revision in revisions if _is_work(revision) and revision.id > after}
        if not wanted:
            return []
        last = revisions[-1].file.after
        runs = self._authorship.blame(real, State(version, last.mode if last else stat.S_IFREG | 0o644))
        return [
            Mark(start - 1, end, Credit(by, change_id(id), clock.time_of_day(id) / 1e6))
            for start, end, (by, id, *_) in runs
            if by and id in wanted
        ]


def _is_work(revision: Revision) -> bool:
    return revision.author.method not in _NOT_WORK and revision.author.name != DISK.name


def _in_head(real: str) -> Version | None:
    if (top := worktrees.top_of(os.path.dirname(real))) is None:
        return None
    with contextlib.suppress(git.GitError):
        return dict(forms.checked_out(top, entries.in_head(top, [real]))).get(real)
    return None
