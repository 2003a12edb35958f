"""Looks for clues with Hyperscan, which is several times quicker than RE2.

Hyperscan never sees the caller's pattern, only short runs of bytes. So dialects cannot differ, and time is linear.
"""

import math
import threading
from typing import Any

from editd.core.find.clues import OTHER_CASES_OF_ASCII, Clues, Run

_MAX_PLACES = 512  # Of all runs together. More could take seconds to compile.
# Trying a line with RE2 costs about as much as letting it scan this many bytes, and taking a match as the second.
_BYTES_A_LEAD, _BYTES_A_MATCH = 1000, 40
_FREE_LEADS, _MAX_LEADS = 16, 20_000


class Spotter:
    """Looks for the rarest run of each choice, of which none may be empty. Any thread may use it."""

    def __init__(self, clues: Clues) -> None:
        import hyperscan

        most = _MAX_PLACES // len(clues.choices)
        wanted = [max(runs, key=_rarity) for runs in clues.choices]
        expressions = {_expression(run[:most]) for run in wanted}
        if clues.ignores_case:
            expressions.update(OTHER_CASES_OF_ASCII)
        self.finds_matches = clues.are_whole and all(len(run) <= most for run in wanted)
        self._spacing = _BYTES_A_MATCH if self.finds_matches else _BYTES_A_LEAD
        self._hyperscan = hyperscan
        self._database = hyperscan.Database()
        self._database.compile(expressions=list(expressions), flags=hyperscan.HS_FLAG_DOTALL)
        self._per_thread = threading.local()

    def may_match(self, data: bytes) -> bool:
        try:
            self._database.scan(data, _stop, 0, None, self._scratch())
        except self._hyperscan.ScanTerminated:
            return True
        return False

    def leads(self, data: bytes) -> tuple[list[int], bool]:
        """The offsets at which clues end, and whether those are all. It gives up once they lie close together."""
        ends: list[int] = []
        try:
            self._database.scan(data, self._note, 0, ends, self._scratch())
        except self._hyperscan.ScanTerminated:
            return ends, False
        return ends, True

    def _note(self, expression: int, start: int, end: int, flags: int, ends: Any) -> bool:
        ends.append(end)
        return len(ends) > _FREE_LEADS + end // self._spacing or len(ends) == _MAX_LEADS

    def _scratch(self) -> Any:
        try:
            return self._per_thread.scratch
        except AttributeError:
            self._per_thread.scratch = self._hyperscan.Scratch(self._database)
            return self._per_thread.scratch


def _stop(*match: object) -> bool:
    return True


def _rarity(run: Run) -> float:
    return sum(math.log(128 / len(values)) for values in run)


def _expression(run: Run) -> bytes:
    return b"".join(b"[%s]" % b"".join(rb"\x%02x" % value for value in values) for values in run)
