"""Replays a file's records into a weave."""

import stat
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from editd.core.diff.weave import Manner, Origin, Run, Weave, blame
from editd.core.text.version import Version
from editd.service.files.events import DISK
from editd.system.history import Ref, Store, lineage, versions
from editd.system.history.lineage import Revision
from editd.system.history.records import GIT

_MANNERS = {"undo": Manner.TAKEN_BACK, "restore": Manner.TAKEN_BACK} | dict.fromkeys(
    ("disk", "shell", "git", "save"), Manner.FOUND
)
_UNKNOWN = Origin()
_BATCH = 100  # Revisions whose versions are fetched with one query.
_MAX_KEPT_FILES, _MAX_KEPT_BYTES = 16, 256 << 10


def author_of(revision: Revision) -> str:
    """What git does to files, as in a branch switch, is not the work of the agent that ran it."""
    return DISK if revision.author.method == GIT.method else revision.author.name


class Replay:
    """Takes a weave through one file's revisions. `lines_of` gives the text of a version whose lines count."""

    def __init__(self, store: Store, lines_of: Callable[[Version], bytes], first: Version | None) -> None:
        self._store, self._lines_of = store, lines_of
        self.weave = Weave(lines_of(first) if first else b"")
        self._latest = first
        self._differences: dict[tuple[str, str], versions.Packed] = {}
        self.done: list[Revision] = []

    def run(self, revisions: Sequence[Revision]) -> None:
        for start in range(0, len(revisions), _BATCH):
            batch = revisions[start : start + _BATCH]
            hashes = [after.hash for revision in batch if (after := revision.file.after) and after.hash]
            self._differences = self._store.read(versions.small_differences, hashes)
            for revision in batch:
                self._take(revision)
        self._differences = {}

    def finish(self, now: Version | None) -> Weave:
        """The file may have changed since its last record, or have unsaved text."""
        if (self._latest and self._latest.hash) != (now and now.hash):
            self.weave.advance(self._lines_of(now) if now else b"", _UNKNOWN)
            self._latest = now
        return self.weave

    def _take(self, revision: Revision) -> None:
        self.done.append(revision)
        # Without the text before it, a change would get the blame for all that is not on record.
        is_known = self._go_to(revision.file.before, _UNKNOWN)
        manner = _MANNERS.get(revision.author.method, Manner.WRITTEN)
        self._go_to(revision.file.after, Origin(author_of(revision), revision.id, manner) if is_known else _UNKNOWN)

    def _go_to(self, ref: Ref | None, origin: Origin) -> bool:
        """Returns False if there is no copy of that version."""
        if ref is None or stat.S_ISDIR(ref.mode):
            self.weave.advance(b"", origin)
            self._latest = None
        elif ref.hash is None or ref.hash != (self._latest and self._latest.hash):
            if (version := self._version(ref.hash) if ref.hash else None) is None:
                return False
            self.weave.advance(self._lines_of(version), origin)
            self._latest = version
        return True

    def _version(self, hash: str) -> Version | None:
        """Most versions are stored as a difference from the one before, which spares reading their whole chain."""
        latest = self._latest
        step = latest and self._differences.get((hash, latest.hash))
        return (latest and step and versions.unpack(latest.data, [step], hash)) or self._store.version(hash)


class Blamer:
    """Keeps the latest replays, since an editor asks about a file again after each change to it. Safe in any thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: OrderedDict[str, Replay] = OrderedDict()
        self._lock = threading.Lock()

    def blame(self, real: str, now: Version, lines_of: Callable[[Version], bytes]) -> list[Run]:
        revisions = self._store.read(lineage.of, real)
        if not revisions:
            return []
        with self._lock:
            replay = self._kept.pop(real, None)
        if replay is None or replay.done != revisions[: len(replay.done)]:
            replay = Replay(self._store, lines_of, None)
        replay.run(revisions[len(replay.done) :])
        runs = blame(replay.finish(now))
        if now.size <= _MAX_KEPT_BYTES and revisions[-1].file.after and revisions[-1].file.after.hash == now.hash:
            with self._lock:
                self._kept[real] = replay
                if len(self._kept) > _MAX_KEPT_FILES:
                    self._kept.popitem(last=False)
        return runs

    def forget(self) -> None:
        with self._lock:
            self._kept.clear()
