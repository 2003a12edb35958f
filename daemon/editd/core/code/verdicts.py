"""What the syntax checks share: a change, a fault, and a memory of which texts parse.

A change is reported only if the old text parses and the new one does not. A check may use a shortcut to stay silent, if
that shows one of the two to be false. A fault that is reported always comes from parsing both texts whole.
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
    """The first error in a text."""

    line: int
    message: str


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
        key = xxhash.xxh3_64_intdigest(body)
        with self._lock:
            if key in self._known:
                return self._known[key]
        fault = self._fault_in(body)
        with self._lock:
            self._known[key] = fault
        return fault

    def new_fault(self, change: TextChange) -> Fault | None:
        """The fault in the new text, if the old one had none."""
        fault = self.of(change.after)
        return None if fault is None or self.of(change.before) else fault


def unpaired(text: bytes) -> list[int]:
    """How many more opening than closing brackets there are, of each kind."""
    return [text.count(pair[:1]) - text.count(pair[1:]) for pair in (b"()", b"[]", b"{}")]
