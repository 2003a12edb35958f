"""Remembers which texts do not parse, so that a run of edits to a broken file does not parse it again and again.

A change is reported only if the text parsed before it. A text that is known to be broken therefore needs no check, and
if the change leaves the fault alone, the next version is known to be broken too.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple

import xxhash

from editd.core.bounded import Bounded
from editd.core.diff.diff import common_ends
from editd.core.text import lines

_KEPT = 1024


class Fault(NamedTuple):
    """The first error in a text. Only a change between `start` and `end` could mend it."""

    line: int
    message: str
    start: int
    end: int


class TextChange(NamedTuple):
    """Two bodies, with the lengths of their common start and end. A new file's `before` is None."""

    before: bytes | None
    after: bytes
    prefix: int
    suffix: int

    @staticmethod
    def between(before: bytes | None, after: bytes) -> "TextChange":
        return TextChange(before, after, *common_ends(before or b"", after))

    def changed_lines(self) -> tuple[bytes, bytes]:
        """The whole lines that hold all differences, before and after."""
        start = lines.start_of(self.after, self.prefix)
        old, new = (
            body[start : lines.end_of(body, len(body) - self.suffix)] for body in (self.before or b"", self.after)
        )
        return old, new


class Verdicts:
    """What one parser has said of recent texts, by their hash. Any thread may call."""

    def __init__(self, fault_in: Callable[[bytes], Fault | None]) -> None:
        self._fault_in = fault_in
        self._known: Bounded[int, Fault | None] = Bounded(_KEPT)
        self._lock = threading.Lock()

    def of(self, body: bytes | None) -> Fault | None:
        """The fault in `body`, which is parsed unless it is known. A missing file has none."""
        if body is None:
            return None
        with self._lock:
            if (key := xxhash.xxh3_64_intdigest(body)) in self._known:
                return self._known[key]
        fault = self._fault_in(body)
        self.remember(body, fault)
        return fault

    def known_fault(self, body: bytes | None) -> Fault | None:
        """The fault in `body`, if it is known to have one."""
        with self._lock:
            return None if body is None else self._known.get(xxhash.xxh3_64_intdigest(body))

    def new_fault(self, change: TextChange) -> Fault | None:
        """The fault in the new text, if the old one had none."""
        if self.stays_broken(change) or (fault := self.of(change.after)) is None:
            return None
        return None if self.of(change.before) else fault

    def stays_broken(self, change: TextChange) -> bool:
        """Whether the old text is known to have a fault that the change cannot have mended. It parses nothing."""
        before, after, prefix, suffix = change
        fault = self.known_fault(before)
        if before is None or fault is None:
            return False
        if len(before) - suffix < fault.start and _keeps_nesting(before, after, prefix, suffix):
            growth = len(after) - len(before)
            old_lines, new_lines = (body.count(b"\n", prefix, len(body) - suffix) for body in (before, after))
            fault = Fault(fault.line + new_lines - old_lines, fault.message, fault.start + growth, fault.end + growth)
        elif prefix <= fault.end:
            return False
        self.remember(after, fault)
        return True

    def remember(self, body: bytes, fault: Fault | None) -> None:
        with self._lock:
            self._known[xxhash.xxh3_64_intdigest(body)] = fault


def _keeps_nesting(before: bytes, after: bytes, prefix: int, suffix: int) -> bool:
    """Whether the change opens and closes no bracket, string, comment or #if, so later text means the same."""
    old, new = (body[max(prefix - 1, 0) : len(body) - suffix + 1] for body in (before, after))
    return unpaired(old) == unpaired(new) and not any(mark in old or mark in new for mark in b"\"'`/#\\")


def unpaired(text: bytes) -> list[int]:
    """How many more opening than closing brackets there are, of each kind."""
    return [text.count(pair[:1]) - text.count(pair[1:]) for pair in (b"()", b"[]", b"{}")]
