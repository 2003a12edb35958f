"""`grep`: the lines that match a pattern."""

import asyncio
import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, takewhile
from string import digits
from typing import NamedTuple

from editd.core.find import dialects
from editd.core.find import grep as rules
from editd.core.find.globs import is_glob
from editd.core.find.pattern import Pattern
from editd.core.text.version import Version
from editd.protocol import advice, params, replies
from editd.service.finding import misses, selection
from editd.service.finding.scan import Batch, Scan, body_of
from editd.service.finding.selection import Selection
from editd.service.finding.sieve import MIN_FILES, Sieve
from editd.service.tasks.threads import in_thread, offload
from editd.service.view.showing import Shown, show
from editd.service.view.snapshots import Snapshot
from editd.system.stopper import Stopped, Stopper

_SECONDS = 60
_REPLY_BYTES = 8 << 20
_BYTES_A_LINE = 16  # Besides its text.
_MAX_MATCHES = _REPLY_BYTES // _BYTES_A_LINE
_MAX_UNDECODED = 16  # Files that are kept to explain an empty result.
_GUESSED_BYTES = 64 << 10
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]|\\[xupP]")


class _Found(NamedTuple):
    real: str
    hash: str
    total: int
    body: bytes = b""
    offsets: Sequence[int] = ()
    numbers: Sequence[int] = ()  # Of their lines.


async def grep(snapshot: Snapshot, asked: params.Grep) -> replies.Grep:
    with Stopper() as stopper:
        pattern = await in_thread(partial(_pattern, asked, stopper))
        with Sieve(snapshot, pattern) as sieve:
            await sieve.start_early(asked.path)
            chosen = await selection.for_grep(snapshot, asked.path, asked.glob, asked.exclude, may_be_suffix=True)
            deadline = asyncio.get_running_loop().call_later(_SECONDS, stopper.stop)
            try:
                search = _Grep(snapshot, asked, pattern, chosen)
                return await search.run(sieve if len(chosen.reals) >= MIN_FILES else None)
            finally:
                deadline.cancel()


def _pattern(asked: params.Grep, stopper: Stopper) -> Pattern:
    return Pattern(
        asked.pattern,
        fixed=asked.fixed_string,
        case_sensitive=asked.case_sensitive,
        word=asked.word,
        multiline=asked.multiline,
        runner=stopper,
    )


class _Grep:
    """One search. Threads find the matches, and the reply is filled in the order of the files until a limit is hit."""

    def __init__(self, snapshot: Snapshot, asked: params.Grep, pattern: Pattern, chosen: Selection) -> None:
        self._snapshot, self._client = snapshot, snapshot.client
        self._asked, self._pattern, self._chosen = asked, pattern, chosen
        self._reply: replies.Grep = {"total_matches": 0, "complete": True, "files": []}
        self._most = min(asked.max_matches, _MAX_MATCHES)
        self._room = _REPLY_BYTES
        self._numbered: list[tuple[str, str]] = []  # The files whose line numbers the reply gives, with their hashes.
        self._undecoded: Batch = []
        self._is_out_of_time = False

    async def run(self, sieve: Sieve | None) -> replies.Grep:
        scan = Scan(self._snapshot, self._chosen, self._look_through, self._is_too_much, sieve)
        async with contextlib.aclosing(scan.steps("grep", threads=2)) as steps:
            async for found in steps:
                lines = sum(len(one.offsets) for one in found) * (1 + 2 * self._asked.context_lines)
                await offload(lines * rules.LINE_BYTES, self._add_all, found)
                if self._is_out_of_time:
                    self._stop(f"It stopped after {_SECONDS} s. Narrow path, or simplify the pattern.")
                if not self._reply["complete"]:
                    break
            else:
                await self._explain(scan)
        for real, hash in self._numbered:
            show(Shown(real, "listing", hash))
        if sieve:
            sieve.prepare_next_search()
        return self._reply

    async def _explain(self, scan: Scan[_Found]) -> None:
        """For a search that ran to its end: what it could not cover, and why it may have found nothing."""
        gaps = misses.passed_over(self._client, self._chosen, scan)
        if self._pattern.fell_back_to_ascii:
            gaps = misses.joined(gaps, r"The pattern is so large that \w, \d and \s matched only ASCII.")
        self._reply["complete"] = not gaps
        with contextlib.suppress(Stopped):
            if hint := gaps if self._reply["files"] else misses.joined(gaps, await self._why_nothing()):
                self._reply["hint"] = hint

    async def _why_nothing(self) -> str:
        asked, snapshot, chosen = self._asked, self._snapshot, self._chosen
        if not chosen.reals:
            return await self._why_no_file()
        if chosen.is_one_file and not self._undecoded and await self._is_binary(chosen.top):
            return "The file is binary, so it was not searched."
        return misses.joined(
            dialects.likely_cause(asked.pattern, fixed=asked.fixed_string, multiline=asked.multiline),
            await in_thread(self._in_undecoded) if self._undecoded else None,
            await misses.in_unlisted(snapshot, chosen, self._pattern.occurs_in),
        )

    async def _why_no_file(self) -> str:
        asked, snapshot, chosen = self._asked, self._snapshot, self._chosen
        globs = asked.glob or [asked.path or "."]
        if asked.exclude or any(glob.startswith("!") for glob in globs):
            return misses.joined("No file is left that is not excluded.", await misses.in_unlisted(snapshot, chosen))
        if not asked.glob and not is_glob(globs[0]):
            return misses.joined("No file is listed there.", await misses.in_unlisted(snapshot, chosen))
        return misses.joined(
            "No file matches the glob.", await misses.of_names(snapshot, chosen, self._client.root, globs[0])
        )

    async def _is_binary(self, real: str) -> bool:
        state = (await self._snapshot.current(real)).state
        return state is not None and await offload(state.version.size, body_of, real, state.version) is None

    def _in_undecoded(self) -> str | None:
        could_match = self._chosen.is_one_file or _BEYOND_ASCII.search(self._asked.pattern)
        guesses = ((real, rules.guessed_text(version.data[:_GUESSED_BYTES])) for real, version in self._undecoded)
        likely = [real for real, text in guesses if self._pattern.occurs_in(text)]
        return misses.not_decoded(self._client, likely or [real for real, _ in self._undecoded if could_match])

    def _look_through(self, batch: Batch) -> Iterable[_Found]:
        try:
            for real, version in batch:
                body = version.data if rules.is_known_as_utf8(version) else self._decode(real, version)
                if found := self._look(real, version, *self._pattern.in_lines(body)):
                    yield found
        except Stopped:
            self._is_out_of_time = True

    def _decode(self, real: str, version: Version) -> bytes:
        body = body_of(real, version)
        has_room = not self._reply["files"] and len(self._undecoded) < _MAX_UNDECODED
        if has_room and rules.stays_undecoded(version, body):
            self._undecoded.append((real, version))
        return body or b""

    def _look(self, real: str, version: Version, body: bytes, matches: Iterator[int]) -> _Found | None:
        if self._asked.output == "matches":
            # One more than fits shows that the reply is not complete.
            if not (offsets := list(islice(matches, self._most - self._reply["total_matches"] + 1))):
                return None
            return _Found(real, version.hash, len(offsets), body, offsets, rules.line_numbers(version, body, offsets))
        count = sum(1 for _ in matches)
        return _Found(real, "", count) if count else None

    def _is_too_much(self, found: list[_Found]) -> bool:
        has_lines = self._asked.output == "matches"
        is_full = len(found) > self._asked.max_files or (has_lines and sum(one.total for one in found) > self._most)
        return is_full or self._is_out_of_time

    def _add_all(self, found: list[_Found]) -> None:
        for one in found:
            if len(self._reply["files"]) == self._asked.max_files:
                self._stop(f"More files match. {advice.MORE_FILES}")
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
        if entry.get("lines"):
            self._numbered.append((found.real, found.hash))
        self._spend(entry["path"])

    def _lines(self, found: _Found) -> tuple[list[str], int]:
        """The lines that fit in the reply, and how many of them match."""
        wanted = self._most - self._reply["total_matches"]
        if found.total > wanted:
            self._stop(f"More lines match. {advice.MORE_LINES}")
        context = self._asked.context_lines
        lines = list(takewhile(self._spend, rules.listing(found.body, found.offsets, found.numbers, context, wanted)))
        return lines, sum(line.lstrip(digits)[0] == ":" for line in lines) if context else len(lines)

    def _spend(self, text: str) -> bool:
        self._room -= len(text) * (1 if text.isascii() else 3) + _BYTES_A_LINE
        if self._room < 0:
            self._stop("The reply is full. Narrow path or the pattern, or ask for less context.")
        return self._room >= 0

    def _stop(self, hint: str) -> None:
        self._reply["complete"], self._reply["hint"] = False, hint
