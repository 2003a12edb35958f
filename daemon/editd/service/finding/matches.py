"""The files that a `replace` will change, and those in which it may miss a match."""

import contextlib
from collections.abc import Iterator

from editd.core.find.grep import guessed_text
from editd.core.find.pattern import Pattern
from editd.core.text.version import Version
from editd.protocol import params
from editd.protocol.errors import Refusal
from editd.service.clients.client import Client
from editd.service.finding import misses, selection
from editd.service.finding.scan import Batch, Scan, body_of, is_undecoded
from editd.service.tasks.threads import in_thread
from editd.service.view.snapshots import Snapshot

MAX_FILES = 10_000


class Matches:
    """The result of one search, which `find` makes. It refuses what it cannot search in full, or names the gaps."""

    def __init__(self, client: Client, asked: params.Replace, pattern: Pattern) -> None:
        self._client, self._asked, self._pattern = client, asked, pattern
        self.hashes: dict[str, str] = {}  # Each file that matches, with the hash that it had.
        self.skipped: dict[str, str] = {}  # Each file that may hold matches which are left, with the reason.
        self.in_ignored: str | None = None  # If none matches: whether ignored files do, as a hint.

    async def find(self, snapshot: Snapshot) -> None:
        chosen = await selection.for_grep(snapshot, self._asked.path, exclude=self._asked.exclude)
        if not chosen.is_complete:
            raise Refusal("too_large", "There are too many files to list them all. Narrow path.")
        scan = Scan(snapshot, chosen, self._look_through)
        async with contextlib.aclosing(scan.steps("searching", threads=2)) as steps:
            async for found in steps:
                self.hashes.update(found)
                if len(self.hashes) > MAX_FILES:
                    raise Refusal("too_large", f"Over {MAX_FILES:,} files match. Do a part at a time, by path.")
        self.skipped |= dict.fromkeys(scan.too_large, "too_large") | dict.fromkeys(scan.unreadable, "permission")
        if self._pattern.fell_back_to_ascii:
            raise Refusal("too_large", r"The pattern is too large for \w, \d and \s to know Unicode. Simplify it.")
        if not self.hashes:
            if chosen.is_one_file and not self.skipped:
                await self._note_if_binary(snapshot, chosen.top)
            self.in_ignored = await misses.in_ignored(snapshot, chosen, self._pattern.occurs_in)

    async def _note_if_binary(self, snapshot: Snapshot, real: str) -> None:
        state = (await snapshot.current(real)).state
        if state and await in_thread(body_of, real, state.version) is None:
            self.skipped[real] = "binary"

    def _look_through(self, batch: Batch) -> Iterator[tuple[str, str]]:
        for real, version in batch:
            if self._pattern.occurs_in(self._body_of(real, version)):
                self._client.resolve_to_change(real)  # Even .git is searched if `path` names it.
                yield real, version.hash

    def _body_of(self, real: str, version: Version) -> bytes:
        """Notes a file whose undecoded bytes may hide a match."""
        body = body_of(real, version) or b""
        if is_undecoded(real, version) and (
            (body and not self._asked.pattern.isascii()) or self._count(guessed_text(version.data)) > self._count(body)
        ):
            self.skipped[real] = "encoding" if body else "binary"
        return body

    def _count(self, body: bytes) -> int:
        return sum(1 for _ in self._pattern.occurrences(body))
