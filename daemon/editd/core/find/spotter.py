"""Looks for clues in a file's bytes with Hyperscan, which is several times quicker than RE2.

Hyperscan never sees the caller's pattern, only short runs of bytes. So dialects cannot differ, and time is linear.
"""

import math
import threading

from editd.core.find.clues import Clues, Run


class Spotter:
    """Looks for the rarest run of each choice, of which none may be empty. Any thread may use it."""

    def __init__(self, clues: Clues) -> None:
        import hyperscan

        self._hyperscan = hyperscan
        self._database = hyperscan.Database()
        expressions = list({_expression(max(runs, key=_rarity)) for runs in clues})
        self._database.compile(expressions=expressions, flags=hyperscan.HS_FLAG_SINGLEMATCH)
        self._per_thread = threading.local()

    def may_match(self, data: bytes) -> bool:
        if not hasattr(self._per_thread, "scratch"):
            self._per_thread.scratch = self._hyperscan.Scratch(self._database)
        try:
            self._database.scan(data, _stop, scratch=self._per_thread.scratch)
        except self._hyperscan.ScanTerminated:
            return True
        return False


def _stop(*match: object) -> bool:
    return True


def _rarity(run: Run) -> float:
    return sum(math.log(128 / len(values)) for values in run)


def _expression(run: Run) -> bytes:
    return b"".join(b"[%s]" % b"".join(rb"\x%02x" % value for value in values) for values in run)
