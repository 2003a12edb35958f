"""The text of an editor's buffer, and positions in it.

A mirror is immutable and held in pieces, so that a keystroke copies one piece and a thread can read it while typing
goes on. Its text is UTF-8, apart from raw bytes that an editor passes through.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

from editd.core.buffer import display
from editd.core.diff import diff
from editd.core.text import lines
from editd.core.text.splice import Splice

Units: TypeAlias = Literal["utf-8", "utf-16", "utf-32"]

_PIECE = 1 << 14
_BYTES_IN_UNIT = {"utf-16": 2, "utf-32": 4}


class Position(NamedTuple):
    """Both count from 0. `character` is in the editor's units."""

    line: int
    character: int


class TextEdit(NamedTuple):
    """Replaces what lies between two positions, as in LSP."""

    start: Position
    end: Position
    new: bytes


class Counting(NamedTuple):
    """How an editor counts positions."""

    units: Units = "utf-16"
    breaks_at_cr: bool = False

    def split(self, text: bytes) -> list[bytes]:
        return text.splitlines(keepends=True) if self.breaks_at_cr else lines.split(text)

    def breaks(self, text: bytes) -> int:
        lone = text.count(b"\r") - text.count(b"\r\n") if self.breaks_at_cr else 0
        return text.count(b"\n") + lone

    def width(self, text: bytes) -> int:
        if self.units == "utf-8" or text.isascii():
            return len(text)
        return len(self._wide(text)) // _BYTES_IN_UNIT[self.units]

    def offset(self, line: bytes, character: int) -> int:
        """A position past the end of the line is its end, and one inside a surrogate pair is the pair's start."""
        if line.endswith(b"\n") or self.breaks_at_cr:
            line = line.removesuffix(b"\n").removesuffix(b"\r")
        if self.units == "utf-8" or line.isascii():
            return min(character, len(line))
        before = self._wide(line)[: character * _BYTES_IN_UNIT[self.units]]
        return len(before.decode(f"{self.units}-le", "ignore").encode())

    def _wide(self, text: bytes) -> bytes:
        return text.decode("utf-8", "replace").encode(f"{self.units}-le")


class Mirror:
    """One state of a buffer's text. `edited` gives the next state, and `edits_to` the edits that would make one."""

    def __init__(self, counting: Counting, pieces: Sequence[bytes], breaks: Sequence[int]) -> None:
        self.counting = counting
        self._pieces = pieces  # Each but the last ends in LF.
        self._breaks = breaks
        self.size = sum(map(len, pieces))
        # Not cached_property: its one lock for all instances would let a thread hold up the event loop.
        self._text: bytes | None = None
        self._fingerprint: str | None = None

    @staticmethod
    def of(text: bytes, counting: Counting) -> "Mirror":
        pieces = list(_cut(text)) or [b""]
        return Mirror(counting, pieces, [counting.breaks(piece) for piece in pieces])

    @property
    def text(self) -> bytes:
        if self._text is None:
            self._text = b"".join(self._pieces)
        return self._text

    @property
    def fingerprint(self) -> str:
        if self._fingerprint is None:
            self._fingerprint = display.fingerprint(self.text)
        return self._fingerprint

    @property
    def last_line(self) -> int:
        return sum(self._breaks)

    def edited(self, edit: TextEdit) -> "Mirror":
        (first, start), (last, end) = sorted((self._find(edit.start), self._find(edit.end)))
        pieces = list(_cut(self._pieces[first][:start] + edit.new + self._pieces[last][end:])) or [b""]
        return Mirror(
            self.counting,
            [*self._pieces[:first], *pieces, *self._pieces[last + 1 :]],
            [*self._breaks[:first], *map(self.counting.breaks, pieces), *self._breaks[last + 1 :]],
        )

    def line_width(self, line: int) -> int:
        piece, start = self._find(Position(line, 0))
        return self.counting.width(self._pieces[piece][start : self._find(Position(line, self.size))[1]])

    def edits_to(self, target: bytes) -> list[TextEdit]:
        """Edits that leave alone what they can: a cursor on a changed line then keeps its place."""
        text = self.text
        splices = [_narrowed(text, splice) for splice in diff.splices_between(text, target)]
        offsets = [offset for splice in splices for offset in splice[:2]]
        positions = (
            Position(number - 1, self.counting.width(text[lines.start_of(text, offset) : offset]))
            for offset, number in zip(offsets, lines.numbers(text, offsets), strict=True)
        )
        return [TextEdit(next(positions), next(positions), splice.new) for splice in splices]

    def lines_under(self, edits: Sequence[TextEdit]) -> dict[int, bytes]:
        """The lines that edits from `edits_to` change, by number and without their ends."""
        numbers = set[int]()
        for start, end, new in edits:
            spares_last = end.character == 0 and (new.endswith(b"\n") if new else start.character == 0)
            numbers.update(range(start.line, end.line + (not spares_last)))
        texts = self.text.split(b"\n")
        return {number: texts[number].removesuffix(b"\r") for number in sorted(numbers)}

    def _find(self, position: Position) -> tuple[int, int]:
        """The piece that holds `position`, and the offset in it. A line past the last is the end."""
        first_lines = list(accumulate(self._breaks[:-1], initial=0))
        index = bisect_right(first_lines, position.line) - 1
        held = self.counting.split(self._pieces[index])
        line = position.line - first_lines[index]
        if line >= len(held):
            return index, len(self._pieces[index])
        return index, sum(map(len, held[:line])) + self.counting.offset(held[line], position.character)


def _cut(text: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        # The last piece may be twice the size, or typing would keep splitting small ones off.
        end = len(text) if len(text) - start < 2 * _PIECE else lines.end_of(text, start + _PIECE)
        yield text[start:end]
        start = end


def _narrowed(text: bytes, splice: Splice) -> Splice:
    start, end, new = splice
    old = text[start:end]
    prefix, suffix = diff.common_ends(old, new)
    while prefix and (_inside(old, prefix) or _inside(new, prefix)):
        prefix -= 1
    while suffix and (_inside(old, len(old) - suffix) or _inside(new, len(new) - suffix)):
        suffix -= 1
    return Splice(start + prefix, end - suffix, new[prefix : len(new) - suffix])


def _inside(text: bytes, offset: int) -> bool:
    """Whether `offset` would split a character or a CRLF."""
    return offset < len(text) and (text[offset] & 0xC0 == 0x80 or text[max(offset - 1, 0) : offset + 1] == b"\r\n")
