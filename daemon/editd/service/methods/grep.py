"""`grep`."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, takewhile
from string import digits
from typing import NamedTuple

from editd.core.find import grep as rules
from editd.core.find.globs import is_glob
from editd.core.find.grep import Pattern
from editd.protocol import methods, params, replies
from editd.service.clients.client import Client
from editd.service.hub import Hub
from editd.service.methods.registry import handles
from editd.service.tasks.threads import in_thread, offload
from editd.service.view import selection
from editd.service.view.scan import Batch, Scan, body_of
from editd.service.view.snapshots import Snapshot

_SECONDS = 60
_REPLY_BYTES = 8 << 20
_BYTES_A_LINE = 16  # Besides its text.
_MAX_MATCHES = _REPLY_BYTES // _BYTES_A_LINE
_LINE_BREAK = re.compile(r"\n|(?<![\\^])\\n")


class _Found(NamedTuple):
    real: str
    total: int
    body: bytes = b""
    offsets: tuple[int, ...] = ()


@handles(methods.GREP)
async def grep(hub: Hub, client: Client, asked: params.Grep) -> replies.Grep:
    compile_pattern = partial(Pattern, asked.pattern, fixed=asked.fixed_string, case_sensitive=asked.case_sensitive)
    pattern = await in_thread(compile_pattern)
    with hub.snapshots.take(client) as snapshot:
        return await _Grep(snapshot, asked, pattern).run()


class _Grep:
    def __init__(self, snapshot: Snapshot, asked: params.Grep, pattern: Pattern) -> None:
        self._snapshot, self._client, self._asked, self._pattern = snapshot, snapshot.client, asked, pattern
        self._reply: replies.Grep = {"total_matches": 0, "complete": True, "files": []}
        self._most = min(asked.max_matches, _MAX_MATCHES)
        self._room = _REPLY_BYTES
        self._deadline = time.monotonic() + _SECONDS

    async def run(self) -> replies.Grep:
        chosen = await self._select()
        scan = Scan(self._snapshot, chosen, self._look_through, self._is_too_much)
        async with contextlib.aclosing(scan.steps("grep", threads=2)) as steps:
            async for found in steps:
                await offload(sum(len(one.body) for one in found), self._add_all, found)
                if not self._reply["complete"]:
                    return self._reply
                if time.monotonic() > self._deadline:
                    self._stop(f"It stopped after {_SECONDS} s. Narrow path.")
                    return self._reply
        if scan.too_large:
            names = ", ".join(map(self._client.name_of, sorted(scan.too_large)[:5]))
            self._stop(f"Files above the size limit were passed over: {names}. Use another tool on them.")
        elif not chosen.reals:
            self._reply["hint"] = "No file lies there that is not ignored. Name an ignored file outright."
        elif not self._reply["files"] and _LINE_BREAK.search(self._asked.pattern):
            self._reply["hint"] = "A match lies within one line. Look for one of the lines, with context_lines."
        return self._reply

    async def _select(self) -> selection.Selection:
        path = self._asked.path or "."
        chosen = await selection.select(self._snapshot, path, any_depth=True)
        if chosen.is_one_file:
            await self._snapshot.current(chosen.top)  # A scan would pass over a file that cannot be read in silence.
        elif not chosen.reals and not is_glob(path):
            await selection.real_folder(self._snapshot.view, self._client, path)
        return chosen

    def _look_through(self, batch: Batch) -> Iterable[_Found]:
        bodies = [body_of(real, version) or b"" for real, version in batch]
        found = (self._look(batch[index][0], body, matches) for index, body, matches in self._pattern.among(bodies))
        return filter(None, found)

    def _look(self, real: str, body: bytes, matches: Iterator[int]) -> _Found | None:
        if self._asked.output == "matches":
            # One more than fits shows that the reply is not complete.
            offsets = tuple(islice(matches, self._most - self._reply["total_matches"] + 1))
            return _Found(real, len(offsets), body, offsets) if offsets else None
        count = sum(1 for _ in takewhile(lambda _: time.monotonic() < self._deadline, matches))
        return _Found(real, count) if count else None

    def _is_too_much(self, found: list[_Found]) -> bool:
        has_lines = self._asked.output == "matches"
        return len(found) > self._asked.max_files or (has_lines and sum(one.total for one in found) > self._most)

    def _add_all(self, found: list[_Found]) -> None:
        for one in found:
            if len(self._reply["files"]) == self._asked.max_files:
                self._stop("More files match. Narrow path or the pattern, or raise max_files.")
            if not self._reply["complete"]:
                return
            self._add(one)

    def _add(self, found: _Found) -> None:
        entry: replies.GrepFile = {"path": self._client.name_of(found.real)}
        count = found.total
        if self._asked.output == "count":
            entry["count"] = count
        elif self._asked.output == "matches":
            entry["lines"], count = self._lines(found)
        if count or entry.get("lines"):
            self._reply["files"].append(entry)
            self._reply["total_matches"] += count
        self._spend(entry["path"])

    def _lines(self, found: _Found) -> tuple[list[str], int]:
        """The lines that fit in the reply, and how many of them match."""
        wanted = self._most - self._reply["total_matches"]
        if found.total > wanted:
            self._stop("More lines match. Narrow path or the pattern, or raise max_matches.")
        lines = list(
            takewhile(self._spend, rules.listing(found.body, found.offsets, self._asked.context_lines, wanted))
        )
        return lines, sum(line.lstrip(digits)[0] == ":" for line in lines)

    def _spend(self, text: str) -> bool:
        self._room -= len(text) * (1 if text.isascii() else 3) + _BYTES_A_LINE
        if self._room < 0:
            self._stop("The reply is full. Narrow path or the pattern, or ask for less context.")
        return self._room >= 0

    def _stop(self, hint: str) -> None:
        self._reply["complete"], self._reply["hint"] = False, hint
