"""What an editor shows of clients' work: the marks on lines that are not yet committed, and who has such work."""

import contextlib
import os
import stat
from functools import partial

from editd.core.buffer.marks import Blamed, Credit, Mark
from editd.core.text.version import State, Version
from editd.protocol import worktrees
from editd.protocol.errors import Refusal
from editd.service.history.history import History, change_id
from editd.service.review.authorship import Authorship, Comparison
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
        wanted = {revision.id for revision in revisions if _is_work(revision) and revision.id > since * 1e6}
        if not wanted:
            return []
        last = revisions[-1].file.after
        runs = self._authorship.blame(real, State(version, last.mode if last else stat.S_IFREG | 0o644))
        return [
            Mark(start - 1, end, Credit(by, change_id(id), id / 1e6))
            for start, end, (by, id, *_) in runs
            if by and id in wanted
        ]


def workers_in(comparison: Comparison) -> list[str]:
    """Blocks. The clients that have changed a file that may differ from the base, the latest first."""
    latest: dict[str, int] = {}
    for one in comparison.comparer.candidates(comparison.base, comparison.is_chosen):
        for revision in filter(_is_work, one.lineage.revisions):
            latest[revision.author.name] = max(revision.id, latest.get(revision.author.name, 0))
    return sorted(latest, key=latest.__getitem__, reverse=True)


def _is_work(revision: Revision) -> bool:
    return revision.author.method not in _NOT_WORK and revision.author.name != DISK.name


def _in_head(real: str) -> Version | None:
    if (top := worktrees.top_of(os.path.dirname(real))) is None:
        return None
    with contextlib.suppress(git.GitError):
        return dict(forms.checked_out(top, entries.in_head(top, [real]))).get(real)
    return None
